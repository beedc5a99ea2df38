"""What the readers of every format take and give."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol


class Library(NamedTuple):
    """What a shared library asks of the loader, and what it offers."""

    soname: str | None
    needed: tuple[str, ...]  # DT_NEEDED, or the DLLs that are not delay-loaded, spelt as in the file
    search_path: tuple[str, ...]  # RUNPATH, or else RPATH
    imports: frozenset[str]  # undefined and not weak
    exports: frozenset[str]
    versions: Mapping[str, tuple[str, ...]]  # by needed library, such as {"libc.so.6": ("GLIBC_2.29",)}
    executable_stack: bool


class Image(Protocol):
    """The bytes of a file: `bytes`, an `mmap`, or something that fetches only the slices asked for."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> bytes: ...


class Malformed(ValueError):
    """The file contradicts its format."""


def span(image: Image, start: int, length: int) -> bytes:
    """Raises Malformed unless all of it lies in the file, so no count in a header can outgrow the file."""
    if start < 0 or length < 0 or start + length > len(image):
        raise Malformed("a table lies outside the file")
    return image[start : start + length]


class Allowance:
    """Bounds the work done on a file, whose records could all point to the same long string or list."""

    def __init__(self, image: Image) -> None:
        self._left = 4 * len(image)

    def spend(self, length: int) -> None:
        self._left -= length
        if self._left < 0:
            raise Malformed("the tables hold more than the file")

    def text(self, table: bytes, start: int) -> str:
        """The NUL-terminated string at `start`."""
        end = table.find(b"\0", min(start, len(table)))
        if end < 0:
            raise Malformed("a name has no end")
        self.spend(end - start + 1)
        return table[start:end].decode("utf-8", "replace")
