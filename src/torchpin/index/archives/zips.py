"""Reads members of a remote zip file with few requests.

zipfile reads one member at a time, and takes a tenth of a second over the directory of a large wheel.
"""

import struct
from collections.abc import Iterable, Iterator

from zlib_ng import zlib_ng

from torchpin.index.archives.remote import Damaged, RemoteFile
from torchpin.index.workers import in_parallel
from torchpin.model.errors import UnreadableArchive
from torchpin.model.ports import Member, Packed

DIRECTORY_LIMIT = 32 << 20
MOST_MEMBERS = 200_000
MEMBER_LIMIT = 128 << 20  # the link check reads extension modules
READ_LIMIT = 256 << 20  # unpacked, in one call

_TAIL = 1 << 17  # past the longest zip comment, and as a rule enough for the directory
_SHORT_TAIL = 1 << 15  # holds the last records of any directory, and the METADATA of a small wheel
_MERGE_GAP = 1 << 17  # cheaper to download than to skip with another request
_SPAN_LIMIT = 16 << 20
_LOCAL_HEADER_LIMIT = 30 + 2 * 0xFFFF
_CENTRAL = struct.Struct("<4s4xHH4xIIIHHH8xI")
_LOCAL = struct.Struct("<4s22xHH")
_OVERFLOW = 0xFFFFFFFF


class Entry(Member, frozen=True):
    start: int  # of the local header
    end: int  # at or after the last byte of data
    packed_size: int
    method: int


def read_directory(remote: RemoteFile) -> dict[str, Entry]:
    """The files in the archive."""
    try:
        start, length = _locate_directory(remote, _TAIL)
        if length > DIRECTORY_LIMIT:
            raise UnreadableArchive(f"{remote.file.filename} has a directory over {DIRECTORY_LIMIT >> 20} MiB")
        entries = _entries(remote.read(start, start + length), start)
    except (struct.error, ValueError) as error:
        raise Damaged(f"{remote.file.filename} is not a sound zip file") from error
    if len(entries) > MOST_MEMBERS:
        raise UnreadableArchive(f"{remote.file.filename} has more than {MOST_MEMBERS:,} members")
    return entries


def read_directory_from(remote: RemoteFile, name_part: str) -> dict[str, Entry]:
    """A short cut: the files listed from the first such name on, within the archive's tail. Empty if it fails."""
    try:
        start, length = _locate_directory(remote, _SHORT_TAIL)
        tail_start, tail = remote.tail(_SHORT_TAIL)
        directory = tail[max(0, start - tail_start) : max(0, start + length - tail_start)]
        record = directory.rindex(b"PK\x01\x02", 0, directory.index(name_part.encode()))
        return _entries(directory[record:], start)
    except (struct.error, ValueError):
        return {}


def read_members(remote: RemoteFile, entries: Iterable[Entry]) -> dict[Entry, bytes]:
    wanted = sorted(set(entries), key=lambda entry: entry.start)
    if any(max(entry.size, entry.packed_size) > MEMBER_LIMIT for entry in wanted):
        raise UnreadableArchive(f"{remote.file.filename} has a member over {MEMBER_LIMIT >> 20} MiB")
    if sum(max(entry.size, entry.packed_size) for entry in wanted) > READ_LIMIT:
        raise UnreadableArchive(f"{remote.file.filename} would unpack to more than {READ_LIMIT >> 20} MiB")

    def read_run(run: list[Entry]) -> dict[Entry, bytes]:
        start = run[0].start
        span = memoryview(remote.read(start, run[-1].end))
        try:
            return {entry: _unpack(span[entry.start - start : entry.end - start], entry) for entry in run}
        except (struct.error, zlib_ng.error, ValueError) as error:
            raise Damaged(f"{remote.file.filename} is damaged: {error}") from error

    return {entry: content for part in in_parallel(read_run, _runs(wanted)) for entry, content in part.items()}


def open_packed(remote: RemoteFile, entry: Entry) -> Packed:
    header = remote.read(entry.start, entry.start + _LOCAL.size)
    try:
        start = entry.start + _header_length(header)
    except (struct.error, ValueError) as error:
        raise Damaged(f"{remote.file.filename} is damaged: {error}") from error
    return Packed(entry.packed_size, _is_deflated(entry), lambda first, end: remote.read(start + first, start + end))


def _entries(directory: bytes, directory_start: int) -> dict[str, Entry]:
    records = sorted(_records(directory))
    ends = [record[0] for record in records[1:]] + [directory_start]
    return {
        name: Entry(size, crc32, offset, min(end, offset + packed + _LOCAL_HEADER_LIMIT), packed, method)
        for (offset, name, packed, size, crc32, method), end in zip(records, ends, strict=False)
        if not name.endswith("/")
    }


def _runs(entries: list[Entry]) -> list[list[Entry]]:
    runs: list[list[Entry]] = []
    for entry in entries:
        if runs and entry.start - runs[-1][-1].end <= _MERGE_GAP and entry.end - runs[-1][0].start <= _SPAN_LIMIT:
            runs[-1].append(entry)
        else:
            runs.append([entry])
    return runs


def _locate_directory(remote: RemoteFile, tail_length: int) -> tuple[int, int]:
    _, tail = remote.tail(tail_length)
    at = tail.rindex(b"PK\x05\x06")
    length, start = struct.unpack_from("<II", tail, at + 12)
    if at >= 20 and tail[at - 20 : at - 16] == b"PK\x06\x07":
        (record,) = struct.unpack_from("<Q", tail, at - 12)
        signature, length, start = struct.unpack("<4s36xQQ", remote.read(record, record + 56))
        if signature != b"PK\x06\x06":
            raise ValueError("no zip64 record")
    return start, length


def _records(directory: bytes) -> Iterator[tuple[int, str, int, int, int, int]]:
    at = 0
    while at < len(directory):
        signature, flags, method, crc32, packed, size, name_length, extra_length, comment_length, offset = (
            _CENTRAL.unpack_from(directory, at)
        )
        if signature != b"PK\x01\x02":
            raise ValueError("no directory record")
        name_end = at + _CENTRAL.size + name_length
        raw_name = directory[at + _CENTRAL.size : name_end]
        name = raw_name.decode("utf-8" if flags & 0x800 or raw_name.isascii() else "cp437", "replace")
        if _OVERFLOW in (size, packed, offset):
            size, packed, offset = _widen((size, packed, offset), directory[name_end : name_end + extra_length])
        yield offset, name.replace("\\", "/"), packed, size, crc32, method
        at = name_end + extra_length + comment_length


def _widen(values: tuple[int, ...], extra: bytes) -> tuple[int, ...]:
    """Replace the overflowed values by those in the zip64 extra field."""
    at = 0
    while True:
        kind, length = struct.unpack_from("<HH", extra, at)
        if kind == 1:
            wide = iter(struct.unpack_from(f"<{values.count(_OVERFLOW)}Q", extra, at + 4))
            return tuple(next(wide) if value == _OVERFLOW else value for value in values)
        at += 4 + length


def _header_length(record: bytes | memoryview) -> int:
    signature, name_length, extra_length = _LOCAL.unpack_from(record)
    if signature != b"PK\x03\x04":
        raise ValueError("a member is not where the directory says")
    return int(_LOCAL.size + name_length + extra_length)


def _is_deflated(entry: Entry) -> bool:
    if entry.method not in (0, 8):
        raise UnreadableArchive(f"zip compression method {entry.method} is not supported")
    return entry.method == 8


def _unpack(record: memoryview, entry: Entry) -> bytes:
    packed = record[_header_length(record) :][: entry.packed_size]
    if _is_deflated(entry):
        content: bytes = zlib_ng.decompressobj(-zlib_ng.MAX_WBITS).decompress(packed, entry.size + 1)
    else:
        content = bytes(packed)
    if len(content) != entry.size or zlib_ng.crc32(content) != entry.crc32:
        raise ValueError("a member fails its checksum")
    return content
