"""A remote wheel as the files that it would install."""

import re
import threading
from collections.abc import Iterable, Mapping

from msgspec import msgpack
from packaging.utils import canonicalize_name

from torchpin.index.archives.remote import RemoteFile, identity
from torchpin.index.archives.zips import Entry, open_packed, read_directory, read_directory_from, read_members
from torchpin.model.ports import Member, Packed, Store

_SPACE = "wheel-directory-3"
_METADATA = ".dist-info/METADATA"
_DATA_FOLDER = re.compile(r"[^/]+\.data/(?:(?:purelib|platlib)/(.+))?")


class WheelArchive:
    """Implements model.ports.PartialArchive. The directory is cached, so a request is made only to read contents."""

    def __init__(self, remote: RemoteFile, store: Store) -> None:
        self._remote = remote
        self._store = store
        self._lock = threading.Lock()
        self._entries: dict[str, Entry] | None = None

    def members(self) -> Mapping[str, Member]:
        return self._directory()

    def read(self, paths: Iterable[str]) -> Mapping[str, bytes]:
        """Paths that the wheel lacks are left out of the result."""
        names = list(paths)

        def read(directory: dict[str, Entry]) -> dict[str, bytes]:
            wanted = {path: directory[path] for path in names if path in directory}
            contents = read_members(self._remote, wanted.values())
            return {path: contents[entry] for path, entry in wanted.items()}

        # The damage may be in the directory, which has no checksum of its own.
        return self._remote.checked(lambda: read(self._directory()), lambda: read(self._fetch_directory()))

    def packed(self, path: str) -> Packed:
        return open_packed(self._remote, self._directory()[path])

    def _directory(self) -> dict[str, Entry]:
        with self._lock:
            if self._entries is None and (stored := self._store.get(_SPACE, identity(self._remote.file))):
                self._entries = msgpack.decode(stored, type=dict[str, Entry])
            return self._remote.checked(self._fetch_directory) if self._entries is None else self._entries

    def _fetch_directory(self) -> dict[str, Entry]:
        self._entries = entries = _as_installed(read_directory(self._remote))
        self._store.put(_SPACE, identity(self._remote.file), msgpack.encode(entries))
        return entries


def read_wheel_metadata(remote: RemoteFile) -> bytes | None:
    """The METADATA file, or None if the wheel has none."""
    project = canonicalize_name(remote.file.filename.partition("-")[0])

    def find(directory: dict[str, Entry]) -> Entry | None:
        named = (path for path in directory if path.endswith(_METADATA) and path.count("/") == 1)
        return next((directory[path] for path in named if canonicalize_name(path).startswith(f"{project}-")), None)

    def read() -> bytes | None:
        entry = find(read_directory_from(remote, _METADATA)) or find(read_directory(remote))
        return read_members(remote, [entry])[entry] if entry else None

    return remote.checked(read)


def _as_installed(directory: dict[str, Entry]) -> dict[str, Entry]:
    installed = {}
    for path, entry in directory.items():
        if ".data/" in path and (found := _DATA_FOLDER.match(path)):
            path = found[1]  # None for scripts, headers and data, which land outside site-packages
        if path and not path.startswith("/") and "../" not in path:
            installed[path] = entry
    return installed
