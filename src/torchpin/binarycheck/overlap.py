"""Finds wheels that install different code at one path, so that the one installed last spoils the other."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

from torchpin.binarycheck.read.wheel import Wheel
from torchpin.linkcheck.loading import BINARY

_SMALLEST_MODULE = 2000  # bytes; a smaller __init__.py only marks a folder that packages share
_STRAY_FOLDERS = frozenset({"test", "tests", "doc", "docs", "example", "examples", "scripts", "tools", "benchmarks"})


class Overlap(NamedTuple):
    one: Wheel
    other: Wheel
    paths: tuple[str, ...]  # compiled files first


def overlaps(wheels: Iterable[Wheel], imported: Collection[str]) -> Iterator[Overlap]:
    """Python files count only if the code leads to one of the two packages, as named in `imported`."""
    holders: dict[str, list[Wheel]] = defaultdict(list)
    for wheel in wheels:
        for folder in {path.partition("/")[0] for path in wheel.members} - _STRAY_FOLDERS:
            holders[folder].append(wheel)
    for one, other in dict.fromkeys(pair for folder in sorted(holders) for pair in combinations(holders[folder], 2)):
        differing = sorted(path for path in one.members.keys() & other.members.keys() if _differs(path, one, other))
        compiled = [path for path in differing if BINARY.search(path)]
        if compiled or (differing and (one.name in imported or other.name in imported)):
            yield Overlap(one, other, tuple(dict.fromkeys([*compiled, *differing])))


def in_groups(pairs: Iterable[Overlap]) -> list[list[Overlap]]:
    """Put the pairs that have a wheel in common together."""
    groups: list[list[Overlap]] = []
    for pair in pairs:
        names = {pair.one.name, pair.other.name}
        joined = [group for group in groups if any(names & {each.one.name, each.other.name} for each in group)]
        groups = [group for group in groups if not any(group is each for each in joined)]
        groups.append([*(each for group in joined for each in group), pair])
    return groups


def _differs(path: str, one: Wheel, other: Wheel) -> bool:
    ours, theirs = one.members[path], other.members[path]
    if ours.fingerprint == theirs.fingerprint or path.partition("/")[0] in _STRAY_FOLDERS:
        return False
    return bool(BINARY.search(path)) or (path.endswith(".py") and max(ours.size, theirs.size) >= _SMALLEST_MODULE)
