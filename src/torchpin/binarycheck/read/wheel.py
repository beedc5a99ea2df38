"""The compiled files of one release, read on demand and cached by content."""

import posixpath
from collections.abc import Mapping, Sequence
from functools import cached_property

from torchpin.binarycheck.keys import facts_digest
from torchpin.binarycheck.known import sonames
from torchpin.binarycheck.read.facts import Facts, facts_of
from torchpin.binarycheck.read.head import has_executable_stack
from torchpin.binarycheck.read.library import read_library
from torchpin.binarycheck.read.tail import read_member
from torchpin.linkcheck.guesses import TEST_FOLDER
from torchpin.linkcheck.loading import BINARY
from torchpin.model.errors import UnreadableArchive
from torchpin.model.ports import Index, Member, Store
from torchpin.model.release import Release
from torchpin.net import stored

LARGEST_WHOLE = 128 << 20  # bytes that are unpacked at once
MOST_FOR_TABLES = 12 << 20  # bytes that are fetched of one large file


def can_be_read(release: Release) -> bool:
    """An sdist has no compiled code yet, and a release without a file only borrows another build's."""
    return release.file is not None and release.file.is_wheel


def stem_of(path: str) -> str:
    """Less the suffix, which changes from release to release."""
    folder, name = posixpath.split(path)
    return posixpath.join(folder, name.partition(".")[0])


class Wheel:
    """For one thread at a time. What cannot be read is left out of `facts`."""

    def __init__(self, release: Release, index: Index, store: Store) -> None:
        self.release = release
        self.name = release.name
        self.facts: dict[str, Facts] = {}
        self.whole: set[str] = set()  # of those, the files that were read in full
        self.is_damaged = False
        self._index = index
        self._store = store

    @cached_property
    def members(self) -> Mapping[str, Member]:
        try:
            return self._index.archive(self.release).members() if can_be_read(self.release) else {}
        except UnreadableArchive:
            self.is_damaged = True
            return {}

    @cached_property
    def sizes(self) -> dict[str, int]:
        """Of the compiled files."""
        return {path: member.size for path, member in self.members.items() if BINARY.search(path)}

    @cached_property
    def by_name(self) -> dict[str, str]:
        return {sonames.name_of(path): path for path in sorted(self.sizes)}

    @cached_property
    def extensions(self) -> list[str]:
        """The files that look like Python modules, smallest first."""
        modules = (path for path in self.sizes if _is_extension(path) and not TEST_FOLDER.search(path))
        return sorted(modules, key=lambda path: (self.sizes[path], path))

    def with_needs(self, path: str) -> list[str]:
        """The file, and those of this wheel that loading it is known to load."""
        found = [path]
        for each in found:
            needed = self.facts[each].needed if each in self.facts else ()
            found += [own for name in needed if (own := self.by_name.get(name)) and own not in found]
        return found

    def read(self, paths: Sequence[str]) -> None:
        """Whole files, of at most LARGEST_WHOLE bytes together."""
        wanted = [path for path in paths if not self._recall(path, "whole")]
        try:
            contents = self._index.archive(self.release).read(wanted) if wanted else {}
        except UnreadableArchive:
            self.is_damaged = True
            return
        for path, content in contents.items():
            self._keep(path, "whole", facts_of(read_library(content), content))
        self.whole.update(paths)

    def read_tables(self, path: str, limit: int = MOST_FOR_TABLES) -> None:
        """Only what the loader reads of a large file, which tells nothing about NumPy."""
        if self._recall(path, "tables"):
            return
        try:
            library = read_member(self._index.archive(self.release), path, limit)
        except UnreadableArchive:
            return
        if library:
            self._keep(path, "tables", facts_of(library))

    def asks_for_executable_stack(self, path: str) -> bool:
        """It costs one small request."""
        if path in self.facts:
            return self.facts[path].executable_stack
        key = self._key(path, "head")
        answer = stored.load(self._store, "binary-facts", key, bool)
        if answer is None:
            try:
                answer = has_executable_stack(self._index.archive(self.release), path)
            except UnreadableArchive:
                return False
            stored.save(self._store, "binary-facts", key, answer)
        return answer

    def _key(self, path: str, how: str) -> str:
        return facts_digest(path, self.members[path].fingerprint, how)

    def _recall(self, path: str, how: str) -> bool:
        known = stored.load(self._store, "binary-facts", self._key(path, how), Facts)
        if known is not None:
            self.facts[path] = known
        return known is not None

    def _keep(self, path: str, how: str, facts: Facts) -> None:
        self.facts[path] = facts
        stored.save(self._store, "binary-facts", self._key(path, how), facts)


def _is_extension(path: str) -> bool:
    *folders, name = path.split("/")
    module, _, suffix = name.partition(".")
    is_tagged = suffix not in ("so", "dll", "dylib") and suffix.endswith(("so", "pyd"))
    is_importable = all(part.isidentifier() for part in (*folders, module))
    return is_importable and (is_tagged or (suffix == "so" and not module.startswith("lib")))
