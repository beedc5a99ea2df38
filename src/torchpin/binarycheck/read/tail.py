"""Reads the two ends of a large member of a wheel, where a library keeps its tables, without the middle.

A deflate stream can be entered at the start of any block. What cannot be known there is the 32 KiB before, which later
blocks copy from. So the tail is inflated twice, after two different histories, and bytes that differ are unknown.
"""

import re

from zlib_ng import zlib_ng

from torchpin.binarycheck.read.image import Image
from torchpin.binarycheck.read.library import Library, read_library
from torchpin.model.errors import UnreadableArchive
from torchpin.model.ports import Archive, Packed, PartialArchive

DOWNLOAD_LIMIT = 48 << 20  # of one member
UNPACKED_LIMIT = 512 << 20  # of either end

_SMALL = 2 << 20  # packed: one request for all of it is cheaper than several for parts
_FIRST_HEAD, _FIRST_TAIL = 1 << 17, 1 << 19
_HISTORIES = (b"\x00" * (1 << 15), b"\xff" * (1 << 15))
_MOST_FALSE_STARTS = 64

# The first byte of a block that has its own codes and is not the last. One block in eight starts on a whole byte.
_BLOCK_START = re.compile(b"[%b]" % re.escape(bytes(range(0b100, 30 << 3, 8))))
_BLOCK_HEADER = 512  # holds the longest table of codes


def read_member(archive: Archive, path: str, limit: int = DOWNLOAD_LIMIT) -> Library | None:
    """As `read_library`, at the cost of a few megabytes where the archive can give parts.

    Raises as the archive does, and UnreadableArchive if it would take more than about `limit` bytes.
    """
    if not isinstance(archive, PartialArchive) or archive.members()[path].size <= _SMALL:
        return read_library(archive.read([path])[path])
    return read_library(open_member(archive.packed(path), archive.members()[path].size, limit))


def open_member(packed: Packed, size: int, limit: int = DOWNLOAD_LIMIT) -> Image:
    """A file of `size` bytes that is fetched as it is sliced. Slicing raises UnreadableArchive."""
    return _Deflated(packed, size, limit) if packed.deflated else _Stored(packed)


class _Stored:
    _PAGE = 1 << 18  # a reader asks for one name at a time

    def __init__(self, packed: Packed) -> None:
        self._packed = packed
        self._start, self._held = 0, b""

    def __len__(self) -> int:
        return self._packed.size

    def __getitem__(self, span: slice) -> bytes:
        start, end, _ = span.indices(len(self))
        if end - start > UNPACKED_LIMIT:
            raise UnreadableArchive("a library's tables are too large to read")
        if not self._start <= start <= end <= self._start + len(self._held):
            self._start = start - start % self._PAGE
            self._held = self._packed.read(self._start, min(end + self._PAGE, len(self)))
        return self._held[start - self._start : end - self._start]


class _Deflated:
    def __init__(self, packed: Packed, size: int, limit: int) -> None:
        self._packed = packed
        self._size = size
        self._allowed = limit
        self._inflater = zlib_ng.decompressobj(-zlib_ng.MAX_WBITS)
        self._head, self._head_fetched = bytearray(), 0
        self._packed_tail = b""
        self._tails = (b"", b"")

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: slice) -> bytes:
        start, end, _ = span.indices(self._size)
        while start < end and end > len(self._head):
            tail_start = self._size - len(self._tails[0])
            if start >= tail_start:
                one, other = (tail[start - tail_start : end - tail_start] for tail in self._tails)
                if one == other:
                    return one
            nearer_the_head = end - len(self._head) <= tail_start - start
            if nearer_the_head or self._unfetched() <= _FIRST_TAIL or self._packed.size <= _SMALL:
                self._extend_head(end - len(self._head))
            else:
                self._extend_tail(tail_start - start)
        return bytes(self._head[start:end])

    def _unfetched(self) -> int:
        return self._packed.size - self._head_fetched - len(self._packed_tail)

    def _step(self, missing: int, fetched: int, least: int) -> int:
        """How much more to fetch at one end for `missing` unpacked bytes. How well they are packed is a guess."""
        guess = missing * self._packed.size // self._size
        if not self._allowed or guess > 3 * self._allowed:
            raise UnreadableArchive("a library's tables lie too far from its ends to be read in part")
        step = min(max(least, fetched // 3, min(guess, 2 * fetched)), self._allowed, self._unfetched())
        self._allowed -= step
        return step

    def _extend_head(self, missing: int) -> None:
        if self._unfetched():
            step = self._step(missing, self._head_fetched, _FIRST_HEAD)
            chunk = self._packed.read(self._head_fetched, self._head_fetched + step)
        else:  # the two ends have met
            chunk, self._packed_tail, self._tails = self._packed_tail, b"", (b"", b"")
        self._head_fetched += len(chunk)
        try:
            self._head += self._inflater.decompress(chunk, UNPACKED_LIMIT + 1 - len(self._head))
        except zlib_ng.error as error:
            raise UnreadableArchive(f"a library is damaged: {error}") from error
        if not chunk or len(self._head) > min(self._size, UNPACKED_LIMIT):
            raise UnreadableArchive("a library is too large, or does not have the size that its archive lists")

    def _extend_tail(self, missing: int) -> None:
        end = self._packed.size - len(self._packed_tail)
        step = self._step(missing, len(self._packed_tail), _FIRST_TAIL)
        self._packed_tail = self._packed.read(end - step, end) + self._packed_tail
        self._tails = (b"", b"")  # freed first, as they may be tens of megabytes
        self._tails = _inflate_from_a_block(self._packed_tail, min(self._size, UNPACKED_LIMIT))


def _inflate_from_a_block(stream: bytes, limit: int) -> tuple[bytes, bytes]:
    """Return the stream from the first block found to its end, once for each history. Empty if none is found."""
    view, false_starts = memoryview(stream), 0
    for found in _BLOCK_START.finditer(stream):
        rest = view[found.start() :]
        try:
            _inflate(rest[:_BLOCK_HEADER], _HISTORIES[0], 1)
        except zlib_ng.error:
            continue
        try:
            content, is_whole = _inflate(rest, _HISTORIES[0], limit + 1)
        except zlib_ng.error:
            content, is_whole = b"", False
        if is_whole:
            return content, _inflate(rest, _HISTORIES[1], limit + 1)[0]
        false_starts += 1
        if len(content) > limit or false_starts > _MOST_FALSE_STARTS:
            raise UnreadableArchive("the end of a library is damaged, or too large once unpacked")
    return b"", b""


def _inflate(stream: memoryview, history: bytes, limit: int) -> tuple[bytes, bool]:
    """Also whether the last block ended where the stream does."""
    inflater = zlib_ng.decompressobj(-zlib_ng.MAX_WBITS, history)
    return inflater.decompress(stream, limit), inflater.eof and not inflater.unused_data
