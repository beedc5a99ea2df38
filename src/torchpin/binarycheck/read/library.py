"""Reads a shared library of either format."""

import struct

from torchpin.binarycheck.read import elf, pe
from torchpin.binarycheck.read.image import Image, Library, Malformed

__all__ = ["Library", "read_library"]


def read_library(data: Image) -> Library | None:
    """None for a file that is damaged, or is neither a dynamically linked ELF file nor a PE file."""
    start = data[0:4]
    try:
        if start == elf.MAGIC:
            return elf.read(data)
        if start.startswith(pe.MAGIC):
            return pe.read(data)
    except (Malformed, struct.error):
        pass
    return None
