"""What the two scripts for constraints_db/binary share."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from torchpin.files import write_atomically
from torchpin.index.simple.client import PackageIndex
from torchpin.index.simple.config import configured_indexes
from torchpin.index.simple.pages import Link
from torchpin.index.simple.plan import IndexPlan
from torchpin.net.cache import Cache
from torchpin.net.http import Http

PLATFORMS = {"linux-x86_64": "linux.*_x86_64", "windows-x86_64": "win_amd64", "linux-aarch64": "linux.*_aarch64"}


def write_csv(path: Path, rows: Iterable[Sequence[str]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    write_atomically(path, text.getvalue().encode())


def newest_wheel(links: Iterable[Link], platform: str) -> Link | None:
    """For the newest CPython that has the GIL."""
    pattern = re.compile(rf".*-(?:cp|py)3(\d*)-(?!cp\d+t)\w+-.*{PLATFORMS[platform]}\.whl")
    fitting = {
        link.filename: (int(found[1] or 0), link) for link in links if (found := pattern.fullmatch(link.filename))
    }
    return fitting[max(fitting, key=lambda name: (fitting[name][0], name))][1] if fitting else None


def open_index(url: str | None) -> PackageIndex:
    config = configured_indexes()
    plan = IndexPlan.merging(url or config.default.address.for_installer)
    return PackageIndex(Http(connection=config.connection), Cache(), plan)
