"""What an sdist shows of its build, through the cache."""

import marshal

from torchpin.index.archives.remote import RemoteFile, identity
from torchpin.index.simple.client import PackageIndex
from torchpin.model.build_facts import BuildFacts
from torchpin.model.errors import UnreadableArchive
from torchpin.model.release import DistFile

_SPACE = "build-facts-3"


def build_facts(packages: PackageIndex, file: DistFile) -> BuildFacts:
    """One that cannot be read shows nothing. Raises IndexUnavailable."""
    if stored := packages.store.get(_SPACE, identity(file)):
        return BuildFacts._make(marshal.loads(stored))
    from torchpin.index.archives.build_facts import read_build_facts

    try:
        facts = read_build_facts(RemoteFile(packages.http, file))
    except (UnreadableArchive, RecursionError):
        facts = BuildFacts()
    packages.store.put(_SPACE, identity(file), marshal.dumps(tuple(facts)))
    return facts
