"""What each torch release exports, holds and needs, from a table of PyPI's wheels. None always means unknown.

`platform` is a `Target.platform`.
"""

import re
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from packaging.version import Version

from torchpin.binarycheck.known.data import TABLES, csv_rows, toml_file
from torchpin.binarycheck.known.symbol_table import SymbolTable
from torchpin.model.release import Release
from torchpin.model.versions import Versions
from torchpin.target.builds import BUILD_NAME, cuda_of

EVERY_BUILD = "every build"  # the column of the symbols that some release has outside its GPU libraries

_ACCELERATOR = re.compile(r"(?i)cuda|cudnn|cublas|cusparse|nccl|(?<![a-z])(?:hip|xpu|mps|rocm)|\bTHC|\dTHC")
# These pass a std::string or std::list, whose names differ between the two C++ ABIs of GCC.
_OLD_ABI, _NEW_ABI = re.compile(r"Ss|St4list"), re.compile(r"cxx11")


class TorchWheel(NamedTuple):
    """PyPI's wheel of one release."""

    version: Version
    build: str
    cxx11_abi: bool
    libraries: frozenset[str]  # file names
    needed: frozenset[str]  # by those libraries, from outside the wheel


def exported(symbol: str, torch: Release, platform: str) -> bool | None:
    """Whether that build of that release exports the symbol. None also for a symbol that is not in torch's name."""
    wheel, build = pypi_wheel(torch.version, platform), _build(torch, platform)
    if wheel is None or build is None or (holders := _holders(symbol)) is None:
        return None
    on_pypi = bool(holders & _symbols().bits[column(platform, wheel.version)])
    if build == wheel.build:
        return on_pypi
    if (_OLD_ABI.search(symbol) or _NEW_ABI.search(symbol)) and (
        abi := _abi(wheel, build, platform)
    ) != wheel.cxx11_abi:
        is_of_the_other_abi = abi is not None and abi != bool(_NEW_ABI.search(symbol))
        return False if holders and is_of_the_other_abi else None
    if not holders:  # no wheel on PyPI has it, but this build may
        return None
    in_every_build = bool(holders & _symbols().bits[EVERY_BUILD])
    if in_every_build and not _ACCELERATOR.search(symbol):
        return on_pypi
    if build == "cpu":  # it keeps some hooks that are named after an accelerator
        return None if on_pypi and in_every_build else False
    return _gpu_symbol_exported(symbol, on_pypi, wheel.build, build)


def releases_exporting(symbol: str, platform: str) -> list[Version] | None:
    """Those whose wheel on PyPI does, oldest first."""
    if not _wheels(platform) or (holders := _holders(symbol)) is None:
        return None
    return [version for version in releases_read(platform) if holders & _symbols().bits[column(platform, version)]]


def releases_read(platform: str) -> list[Version]:
    """Those that the table has, oldest first."""
    return sorted(_wheels(platform))


def libraries_of(torch: Release, platform: str) -> frozenset[str] | None:
    """The file names of the shared libraries in the wheel. Known only for the build that PyPI has."""
    wheel = pypi_wheel(torch.version, platform)
    return wheel.libraries if wheel and wheel.build == _build(torch, platform) else None


def needed_by(torch: Release, platform: str) -> frozenset[str] | None:
    """The libraries from outside the wheel that `import torch` loads. Known only for the build that PyPI has."""
    wheel = pypi_wheel(torch.version, platform)
    return wheel.needed if wheel and wheel.build == _build(torch, platform) else None


def pypi_wheel(version: Version, platform: str) -> TorchWheel | None:
    """A local label is ignored."""
    return _wheels(platform).get(Version(version.public) if version.local else version)


def column(platform: str, version: Version) -> str:
    return f"{platform} {version}"


def _holders(symbol: str) -> int | None:
    holders = _symbols().holders(symbol)
    return None if not holders and symbol.startswith("torch_") else holders  # anybody may name a C function so


def _build(torch: Release, platform: str) -> str | None:
    """None for a torch that PyTorch did not publish as a wheel, such as a container's."""
    if label := torch.version.local:
        return label if BUILD_NAME.fullmatch(label) else None
    if torch.build or torch.unlisted:
        return torch.build
    wheel = pypi_wheel(torch.version, platform)
    return wheel.build if wheel else None


def _abi(wheel: TorchWheel, build: str, platform: str) -> bool | None:
    """Whether another build of the release has the C++11 ABI."""
    for entry in toml_file("torch-abi.toml")["abi"]:
        if (
            platform == entry["platform"]
            and wheel.version in Versions(entry["torch"])
            and any(fnmatchcase(build, pattern) for pattern in entry["builds"])
        ):
            return True if entry.get("cxx11") else None
    return wheel.cxx11_abi


def _gpu_symbol_exported(symbol: str, on_pypi: bool, pypi_build: str, build: str) -> bool | None:
    in_c10_cuda = re.match(r"_ZNK?3c104cuda", symbol)
    ours, theirs = cuda_of(build), cuda_of(pypi_build)
    if not (ours and theirs):
        return None
    # A later CUDA may bring functions for its new features. Those are in ATen, and c10 is taken to be the same.
    return on_pypi if on_pypi or in_c10_cuda or Version(ours) < Version(theirs) else None


@cache
def _symbols() -> SymbolTable:
    return SymbolTable((TABLES / "torch-exports.bin").read_bytes())


@cache
def _wheels(platform: str) -> dict[Version, TorchWheel]:
    wheels = (
        TorchWheel(
            Version(row["torch"]),
            row["build"],
            row["abi"] == "cxx11",
            frozenset(row["libraries"].split()),
            frozenset(row["needed"].split()),
        )
        for row in csv_rows("torch-wheels.csv")
        if row["platform"] == platform
    )
    return {wheel.version: wheel for wheel in wheels}
