"""The bytes of one file on an index, whole or in parts."""

import hashlib
import os
import re
from collections.abc import Callable
from mmap import mmap
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from torchpin.model.errors import Corrupted, IndexUnavailable, UnreadableArchive
from torchpin.model.release import DistFile
from torchpin.net.cache import key_for
from torchpin.net.http import Http
from torchpin.net.response import Response, TooLarge
from torchpin.text import redact

WHOLE_FILE_LIMIT = 64 << 20

_CONTENT_RANGE = re.compile(r"bytes (\d{1,18})-(\d{1,18})/(\d{1,18})")
_MAGIC = (b"PK", b"\x1f\x8b", b"BZh", b"\xfd7zXZ")
UNCOMPRESSED = {"Accept-Encoding": "identity"}  # offsets and hashes are those of the file as stored

T = TypeVar("T")


class Damaged(UnreadableArchive):
    """The bytes at hand are no sound archive. `RemoteFile.checked` finds out whether they were spoilt in transit."""


class TooLargeToHold(UnreadableArchive):
    """The file would have to be read whole, and is over the limit for that."""


def is_archive(start: bytes) -> bool:
    return start.startswith(_MAGIC) or start[257:262] == b"ustar"


def local_path(url: str) -> Path:
    from urllib.request import url2pathname

    parts = urlsplit(url)
    share = f"//{parts.netloc}" if parts.netloc not in ("", "localhost") else ""
    return Path(url2pathname(share + parts.path))


def identity(file: DistFile) -> str:
    """A cache key that changes when the file does. A hash alone will not do: any index could claim it."""
    stamp: object = file.sha256 or file.size
    if file.url.startswith("file:"):
        try:
            status = local_path(file.url).stat()
            stamp = status.st_size, status.st_mtime_ns
        except (OSError, ValueError):
            pass
    address = file.url.partition("?")[0] if file.sha256 else file.url  # a signed query differs each time
    return key_for(address, stamp)


class RemoteFile:
    """Raises IndexUnavailable when the server fails, and UnreadableArchive when the file is past a limit.

    `download` fetches a file that is too large for memory from a server that sends no parts.
    """

    def __init__(self, http: Http, file: DistFile, download: Callable[[DistFile], mmap] | None = None) -> None:
        self.file = file
        self._http = http
        self._download = download
        self._size = file.size
        self._held: tuple[int, bytes | mmap] = (0, b"")  # the tail, or everything, and where it starts
        self._is_local = self._is_verified = file.url.startswith("file:")

    def checked(self, read: Callable[[], T], again: Callable[[], T] | None = None) -> T:
        """The result of `read`; if its bytes were damaged, that of `again` or of `read` on bytes fetched anew.

        Raises Corrupted if those are damaged too, unless the index's hash shows that the file itself is.
        """
        try:
            return read()
        except (Damaged, Corrupted) as error:
            if self._is_verified and isinstance(error, Damaged):
                raise
        self.forget()
        try:
            self.tail(1)
            if self.file.sha256 and self._size is not None and self._size <= WHOLE_FILE_LIMIT:
                self.whole()
            return (again or read)()
        except Damaged as error:
            if self._is_verified:
                raise
            raise Corrupted(f"{error}, also when fetched again") from None

    def forget(self) -> None:
        """Free the bytes that were fetched."""
        self._held = (0, b"")

    def tail(self, length: int) -> tuple[int, bytes]:
        """Where the last `length` bytes start, and those bytes."""
        if self._is_local:
            self._size = self._read_local(0, 0)[1]
        # Some hosts refuse a range counted from the end, and the first byte tells the size as well.
        elif self._size is None and self._fetch(f"-{length}") is None and self._fetch("0-0") is None:
            self._fetch(None)
        assert self._size is not None
        start = max(0, self._size - length)
        content = self.read(start, self._size)
        if len(content) > len(self._held[1]):
            self._held = start, content
        return start, content

    def read(self, start: int, end: int) -> bytes:
        held_from, held = self._held
        if start >= end:
            return b""
        if held_from <= start and end <= held_from + len(held):
            return held[start - held_from : end - held_from]
        if self._size is not None and end > self._size:
            raise Damaged(f"{self.file.filename} is damaged: it points past its own end")
        if self._is_local:
            return self._read_local(start, end - start)[0]
        if start < held_from < end <= held_from + len(held):
            return self.read(start, held_from) + held[: end - held_from]
        got_from, content = self._fetch(f"{start}-{end - 1}", end - start) or self._fetch(None) or (0, b"")
        if got_from > start or got_from + len(content) < end:
            raise IndexUnavailable(f"{redact(self.file.url)} answered with other bytes than those asked for")
        return content[start - got_from : end - got_from]

    def whole(self) -> bytes:
        if self._is_local:
            self._size = self._read_local(0, 0)[1]
        if (self._size or 0) > WHOLE_FILE_LIMIT:
            raise self._too_large()
        if self._is_local:
            self._keep_whole(self._read_local(0, WHOLE_FILE_LIMIT)[0])
        elif len(self._held[1]) != self._size:
            self._fetch(None)
        return self._held[1][:]

    def _fetch(self, span: str | None, length: int = 0) -> tuple[int, bytes | mmap] | None:
        """The range, or without one the whole file. None if the server refuses the range, as Nexus does with 404."""
        headers = {**UNCOMPRESSED, "Range": f"bytes={span}"} if span else UNCOMPRESSED
        try:
            response = self._http.get(self.file.url, headers, max(WHOLE_FILE_LIMIT, length))
        except TooLarge as error:
            if not is_archive(error.start) or (self._size and self._size <= WHOLE_FILE_LIMIT):
                raise
            if self._download is None:
                raise self._too_large() from None
            self._held = 0, self._download(self.file)
            self._size, self._is_verified = len(self._held[1]), True
            return self._held
        if response.status == 200:
            return 0, self._keep_whole(response.body)
        if span and response.status >= 400:
            return None
        if not span or response.status != 206:
            raise response.refusal()
        return self._keep_part(response)

    def _too_large(self) -> TooLargeToHold:
        return TooLargeToHold(f"{self.file.filename} is over {WHOLE_FILE_LIMIT >> 20} MiB and must be read whole")

    def _keep_part(self, response: Response) -> tuple[int, bytes]:
        found = _CONTENT_RANGE.fullmatch(response.headers.get("content-range", ""))
        first, last, size = map(int, found.groups()) if found else (0, -2, 0)
        if len(response.body) != last - first + 1 or self._size not in (None, size):
            raise IndexUnavailable(f"{redact(self.file.url)} sent a part that does not fit the file that is listed")
        self._size = size
        if len(response.body) == size:
            self._keep_whole(response.body)
        elif last + 1 == size and not self._held[1]:
            self._held = first, response.body
        return first, response.body

    def _keep_whole(self, content: bytes) -> bytes:
        if self.file.sha256 and hashlib.sha256(content).hexdigest() != self.file.sha256:
            raise Corrupted(f"{redact(self.file.url)} does not have the hash that the index lists")
        if not self.file.sha256 and not is_archive(content):
            raise IndexUnavailable(f"{redact(self.file.url)} is not an archive, and may be a login page")
        if not self.file.sha256 and self.file.size not in (None, len(content)):
            raise IndexUnavailable(f"{redact(self.file.url)} does not have the size that the index lists")
        self._size, self._held = len(content), (0, content)
        self._is_verified |= bool(self.file.sha256)
        return content

    def _read_local(self, start: int, length: int) -> tuple[bytes, int]:
        """The bytes, and the size of the file."""
        path = local_path(self.file.url)
        try:
            if not path.is_file():
                raise IndexUnavailable(f"{path} is listed but is not a file")
            with path.open("rb") as stream:
                size = os.fstat(stream.fileno()).st_size
                stream.seek(start)
                return stream.read(min(length, size)), size
        except OSError as error:
            raise IndexUnavailable(f"{path} cannot be read: {error.strerror}") from error
