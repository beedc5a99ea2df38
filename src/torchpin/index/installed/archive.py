"""The files of an installed package, wherever they lie."""

import os
import re
import stat
import zlib
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import NamedTuple

from torchpin.model.errors import UnreadableArchive
from torchpin.model.ports import Member, Packed
from torchpin.net.cache import key_for

LARGEST_READ = 4 << 30  # bytes, of one file
CODE = re.compile(r"\.(?:py[icdx]?|so(?:\.[\d.]+)?|dll|dylib)$")

_NOT_MODULES = ("__pycache__", ".dist-info", ".egg-info", ".egg", "EGG-INFO")
# A checkout also holds data sets. These bound the search for namespace packages in folders that have no code.
_DEEPEST_WITHOUT_CODE = 3
_WIDEST_WITHOUT_CODE = 100


class DiskFile(NamedTuple):
    location: str
    size: int
    modified: int  # nanoseconds
    recorded: str = ""  # the hash that its package lists


class DiskArchive:
    """Implements model.ports.PartialArchive. With a `problem`, the package's files could not be found."""

    def __init__(self) -> None:
        self.files: dict[str, DiskFile] = {}  # by the path that each would have in site-packages
        self.problem: str | None = None

    @property
    def stamp(self) -> str:
        """Changes when any file does."""
        return key_for(sorted(self.files.items()), self.problem)

    def members(self) -> Mapping[str, Member]:
        if self.problem:
            raise UnreadableArchive(self.problem)
        return self._members

    def read(self, paths: Iterable[str]) -> Mapping[str, bytes]:
        """Paths that the package lacks are left out of the result."""
        return {path: _part(file, 0, file.size) for path in paths if (file := self.files.get(path))}

    def packed(self, path: str) -> Packed:
        return Packed(self.files[path].size, False, partial(_part, self.files[path]))

    @cached_property
    def _members(self) -> dict[str, Member]:
        return {path: Member(file.size, _checksum(file)) for path, file in self.files.items()}


def _checksum(file: DiskFile) -> int:
    """Reads nothing. The time shows an edit, and the recorded hash which of two packages' files is meant."""
    return zlib.crc32(os.fsencode(f"{file.recorded or file.location} {file.modified}"))


def _part(file: DiskFile, start: int, end: int) -> bytes:
    length = max(0, min(end, file.size) - start)
    if length > LARGEST_READ:
        raise UnreadableArchive(f"{file.location} is over {LARGEST_READ >> 30} GiB")
    try:
        with open(file.location, "rb") as stream:
            stream.seek(start)
            return stream.read(length)
    except OSError as error:
        raise UnreadableArchive(f"{file.location} cannot be read: {error.strerror}") from error


def disk_file(location: str) -> DiskFile | None:
    """None for anything but a plain file, or a link to one."""
    try:
        status = os.stat(location)
    except (OSError, ValueError):
        return None
    return DiskFile(location, status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None


def files_below(folder: str, prefix: str = "", *, checkout: bool = False) -> Iterator[tuple[str, DiskFile]]:
    """Each file with `prefix` and its path from the folder. Of a `checkout`, only what may be imported."""
    pending, linked = [(folder, prefix, 0)], {os.path.realpath(folder)}
    for place, above, without_code in pending:
        try:
            with os.scandir(place) as listing:
                entries = [entry for entry in listing if not entry.name.endswith(_NOT_MODULES)]
        except OSError:
            continue
        folders = [entry for entry in entries if _is_folder(entry)]
        if checkout:
            entries = [entry for entry in entries if CODE.search(entry.name)]
            folders = [entry for entry in folders if entry.name.isidentifier() and not _is_environment(entry.path)]
            without_code = 0 if entries else without_code + 1
            if without_code > _DEEPEST_WITHOUT_CODE or (without_code and len(folders) > _WIDEST_WITHOUT_CODE):
                continue
        yield from ((above + entry.name, file) for entry in entries if (file := disk_file(entry.path)))
        for entry in folders:
            if entry.is_symlink():
                if (real := os.path.realpath(entry.path)) in linked:
                    continue
                linked.add(real)
            pending.append((entry.path, f"{above}{entry.name}/", without_code))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()


def _is_environment(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, mark)) for mark in ("pyvenv.cfg", "conda-meta"))
