"""Reads the one thing that the first page of a library tells: whether it asks for an executable stack."""

import struct
import zlib

from torchpin.binarycheck.read import elf
from torchpin.binarycheck.read.image import Malformed
from torchpin.model.ports import Archive, PartialArchive

_PAGE = 4096


def has_executable_stack(archive: Archive, path: str) -> bool:
    """False also where that cannot be told from a part. Raises as the archive does."""
    if not isinstance(archive, PartialArchive):
        return False
    packed = archive.packed(path)
    page = packed.read(0, min(_PAGE, packed.size))
    try:
        page = zlib.decompressobj(-zlib.MAX_WBITS).decompress(page, _PAGE) if packed.deflated else page
        return page.startswith(elf.MAGIC) and elf.Elf(page).has_executable_stack
    except (Malformed, struct.error, zlib.error):
        return False
