"""The names that the torch index itself lists, so that it need not be asked about every package of a project."""

import json
import time

from torchpin.index.simple.client import PackageIndex
from torchpin.index.simple.pages import project_names
from torchpin.net.cache import key_for

_SPACE = "torch-projects-1"
_MAX_BYTES = 1 << 20  # the real list is a hundredth of this; a proxy of all PyPI has nothing to tell


def listed_projects(packages: PackageIndex, url: str) -> frozenset[str]:
    """Empty for a mirror that has no such page. Raises IndexUnavailable."""
    if url.startswith("file:"):
        from torchpin.index.archives.remote import local_path

        return frozenset(folder.name for folder in local_path(url).glob("*/"))
    fetched, names = json.loads(packages.store.get(_SPACE, key_for(url)) or b"[0, []]")
    if not (fetched and packages.is_fresh("", fetched)):
        response = packages.http.get(f"{url}/", {"Accept": "text/html"}, _MAX_BYTES)
        if response.status not in (200, 403, 404, 410):
            raise response.refusal()
        names = project_names(response.body.decode(errors="replace")) if response.status == 200 else []
        packages.store.put(_SPACE, key_for(url), json.dumps([time.time(), names]).encode())
    return frozenset(names)
