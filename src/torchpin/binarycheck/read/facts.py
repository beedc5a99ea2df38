"""What the check keeps of one compiled file."""

import re
from typing import Literal, NamedTuple

from torchpin.binarycheck.known import sonames
from torchpin.binarycheck.read.library import Library

NumPy = Literal["1", "probably-1", "binding-1", "2"]
"""What a module was built for.

1           it takes NumPy 1's C interface, which NumPy 2 refuses
probably-1  it has only Cython's check of NumPy 1's sizes; another module of the wheel may know better
binding-1   an old pybind11 or rust-numpy: it imports under NumPy 2, and may fail on arrays
2           it works with both
"""

_ABOUT_TORCH = re.compile(r"c10|torch|caffe2|N2at|NK2at|@at@|^TH")
_GLIBC = re.compile(r"GLIBC_(\d{1,3})\.(\d{1,3})")


class Facts(NamedTuple):
    needed: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()  # only those that may be torch's
    exports: tuple[str, ...] = ()  # likewise
    glibc: tuple[int, int] = (0, 0)  # the newest version of a symbol that it needs
    executable_stack: bool = False
    numpy: NumPy | None = None

    @property
    def links_torch(self) -> bool:
        return any(sonames.group_of(name) == "torch" for name in self.needed)


def facts_of(library: Library | None, content: bytes = b"") -> Facts:
    """`library` is None for a format that is not read, such as macOS's; `content` is empty if only parts were."""
    if library is None:
        return Facts(numpy=built_for(content))
    versions = (_GLIBC.match(version) for asked in library.versions.values() for version in asked)
    return Facts(
        tuple(map(sonames.name_of, library.needed)),
        tuple(sorted(filter(_ABOUT_TORCH.search, library.imports))),
        tuple(sorted(filter(_ABOUT_TORCH.search, library.exports))),
        max(((int(found[1]), int(found[2])) for found in versions if found), default=(0, 0)),
        library.executable_stack,
        built_for(content),
    )


def built_for(content: bytes) -> NumPy | None:
    if b"numpy._core" in content:
        return "2"
    if b"_ARRAY_API" in content:
        if b"numpy.core._multiarray_umath" in content or b"module compiled against ABI version" in content:
            return "1"
        if b"numpy.core.multiarray" in content:
            return "binding-1"
    is_checked = b"flatiter" in content and b"size changed, may indicate binary incompatibility" in content
    return "probably-1" if is_checked else None
