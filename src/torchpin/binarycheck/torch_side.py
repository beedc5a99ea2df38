"""What one torch offers to the extensions that are loaded beside it."""

import re
from collections.abc import Iterable
from functools import cached_property

from torchpin.binarycheck.known import exports, sonames
from torchpin.binarycheck.read.tail import DOWNLOAD_LIMIT
from torchpin.binarycheck.read.wheel import Wheel, can_be_read
from torchpin.model.release import Release
from torchpin.target.builds import cuda_of

TORCH = "torch"

_TORCHS_OWN = re.compile(r"_Z(?:T[VIS])?N[KRO]*(?:3c10|2at|5torch|6caffe2)|aoti_torch_|torch_|\?.*?@(?:c10|at|torch)@@")


def is_torchs(symbol: str) -> bool:
    return bool(_TORCHS_OWN.match(symbol))


class TorchSide:
    """From the shipped table. With `wheel`, a torch that is installed, or that the table lacks, is read."""

    def __init__(self, release: Release, platform: str, wheel: Wheel | None = None) -> None:
        self.release = release
        self._platform = platform
        self._wheel = wheel if can_be_read(release) else None

    @property
    def is_listed(self) -> bool:
        """Whether its own files, and the packages that it asks for, are known."""
        return self._wheel is not None

    @property
    def must_be_read(self) -> bool:
        return self.release.installed or exports.pypi_wheel(self.release.version, self._platform) is None

    def missing(self, symbols: Iterable[str]) -> tuple[str, ...]:
        """Those that are torch's to give, and that this one certainly does not export."""
        if not self.must_be_read:
            lacking = (each for each in symbols if exports.exported(each, self.release, self._platform) is False)
            return tuple(sorted(lacking))
        wanted = set(filter(_TORCHS_OWN.match, symbols))
        return tuple(sorted(wanted - self._exported)) if wanted and self._exported else ()

    def exports(self, symbol: str) -> bool:
        """Whether it certainly does."""
        if self.must_be_read:
            return symbol in self._exported
        return bool(exports.exported(symbol, self.release, self._platform))

    def supplies(self, library: str) -> bool | None:
        """Whether this library of torch's or CUDA's comes with it. None when that is not known."""
        build, is_torchs = self.release.build, sonames.group_of(library) == "torch"
        if is_torchs and self._wheel:
            return library in self._wheel.by_name
        own = exports.libraries_of(self.release, self._platform)
        if own is not None and library in {*map(sonames.name_of, own | self._needed)}:
            return True
        if is_torchs:
            return False if own is not None or (build == "cpu" and sonames.is_torchs_for_gpus(library)) else None
        if build is None:
            return None
        cuda, major = cuda_of(build), sonames.cuda_major(library)
        return False if cuda is None else None if major is None else cuda.partition(".")[0] == str(major)

    def loads(self, library: str) -> bool:
        """Whether importing it is known to load this library of another wheel."""
        return library in self._needed

    @property
    def _needed(self) -> frozenset[str]:
        return exports.needed_by(self.release, self._platform) or frozenset()

    @cached_property
    def _exported(self) -> frozenset[str]:
        """Empty unless every one of its libraries could be read."""
        if self._wheel is None:
            return frozenset()
        paths = [path for name, path in self._wheel.by_name.items() if sonames.group_of(name) == "torch"]
        for path in paths:
            self._wheel.read_tables(path, DOWNLOAD_LIMIT)
        facts = self._wheel.facts
        is_whole = all(path in facts for path in paths)
        return frozenset(symbol for path in paths for symbol in facts[path].exports) if is_whole else frozenset()
