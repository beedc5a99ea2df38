"""Finds the NVIDIA GPU code in a library: one fatbin for each CUDA source file, with an entry for each architecture.

The layout is not published. It is as nvcc writes it.
"""

import re
import struct
from collections.abc import Iterator

from torchpin.binarycheck.read import elf
from torchpin.binarycheck.read.image import Malformed

_START = re.compile(rb"\x50\xed\x55\xba\x01\x00\x10\x00(.{8})", re.DOTALL)  # magic, version, header size; then size
_ENTRY = struct.Struct("<H2xIQ12xI8xQ")  # kind, header size, content size, architecture, flags
_KINDS = {1: "compute", 2: "sm"}  # PTX and SASS
_ONE_ARCHITECTURE, _ONE_FAMILY = 1 << 20, 1 << 21


def read_fatbins(data: bytes) -> list[frozenset[str]] | None:
    """The code in each fatbin that has any, by nvcc's names: sm_90a is SASS and compute_80 is PTX. None if damaged."""
    try:
        return [code for start, end in _places(data) for code in _fatbins(data, start, end) if code]
    except (Malformed, struct.error):
        return None


def _places(data: bytes) -> list[tuple[int, int]]:
    """An ELF file may also hold the fatbins that went into a device link, which are never loaded."""
    if not data.startswith(elf.MAGIC):
        return [(0, len(data))]
    return [
        (section.offset, section.offset + section.size) for section in elf.Elf(data).sections_named(b".nv_fatbin")[:1]
    ]


def _fatbins(data: bytes, at: int, end: int) -> Iterator[frozenset[str]]:
    while found := _START.search(data, at, min(end, len(data))):
        at, last = found.end(), found.end() + int.from_bytes(found[1], "little")
        if last > min(end, len(data)):
            raise Malformed("a fatbin has no end")
        code = set()
        while at < last:
            kind, header_size, content_size, architecture, flags = _ENTRY.unpack_from(data, at)
            if header_size < _ENTRY.size or (at := at + header_size + content_size) > last:
                raise Malformed("an entry does not fit its fatbin")
            if kind in _KINDS:
                suffix = "a" if flags & _ONE_ARCHITECTURE else "f" if flags & _ONE_FAMILY else ""
                code.add(f"{_KINDS[kind]}_{architecture}{suffix}")
        yield frozenset(code)
