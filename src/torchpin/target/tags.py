"""The wheel tags that a target accepts. Nothing here looks at the host."""

from collections.abc import Iterator, Sequence
from functools import cache

from packaging.tags import compatible_tags, cpython_tags, mac_platforms

from torchpin.model.target import Target
from torchpin.target.hardware.data import numbers

CURRENT_GLIBC = "2.39"  # Ubuntu 24.04, RHEL 10
CURRENT_MACOS = "26"
_LEGACY_MANYLINUX = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
_WINDOWS = {"x86_64": "win_amd64", "arm64": "win_arm64"}


def wheel_tags(target: Target) -> Sequence[str]:
    """Tags such as "cp310-cp310-manylinux_2_28_x86_64", in pip's order of preference."""
    return _wheel_tags(target.python_minor, tuple(platform_tags(target)))


def platform_tags(target: Target) -> list[str]:
    if target.system == "windows":
        return [_WINDOWS[target.machine]]
    if target.system == "macos":
        major, minor, *_ = (*numbers(target.macos or CURRENT_MACOS), 0)
        return list(mac_platforms((major, minor), target.machine))
    return list(_linux_platforms(target.glibc or CURRENT_GLIBC, target.machine))


def _linux_platforms(glibc: str, machine: str) -> Iterator[str]:
    oldest = 5 if machine == "x86_64" else 17
    for minor in range(numbers(glibc)[1], oldest - 1, -1):
        yield f"manylinux_2_{minor}_{machine}"
        if minor in _LEGACY_MANYLINUX:
            yield f"{_LEGACY_MANYLINUX[minor]}_{machine}"
    yield f"linux_{machine}"


@cache
def _wheel_tags(python_minor: str, platforms: tuple[str, ...]) -> tuple[str, ...]:
    version = numbers(python_minor)
    interpreter = f"cp{version[0]}{version[1]}"
    abi = f"{interpreter}m" if version < (3, 8) else interpreter
    tags = (*cpython_tags(version, [abi], platforms), *compatible_tags(version, interpreter, platforms))
    return tuple(map(str, tags))
