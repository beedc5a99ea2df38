"""Finds where a run of releases ends, looking at few of them."""

from collections.abc import Callable, Sequence

from torchpin.model.release import Release
from torchpin.model.versions import Versions

LONGEST_STRIDE = 12  # releases; a longer jump could pass over a whole island
MOST_STRIDES = 10


def run_end(
    count: int, start: int, step: int, alike: Callable[[int], bool], hint: int | None = None
) -> tuple[int, bool]:
    """From `start`, which is alike, towards one end: the last position that is, and whether the next is not.

    `hint` is a position that probably is not alike.
    """
    end = count - 1 if step > 0 else 0
    inside, outside = start, None
    if hint is not None and (hint - start) * step > 0 and not alike(hint):
        outside = hint
    stride = 1
    for _ in range(MOST_STRIDES):
        if outside is not None or inside == end:
            break
        position = inside + step * min(stride, abs(end - inside))
        if alike(position):
            inside, stride = position, min(stride * 2, LONGEST_STRIDE)
        else:
            outside = position
    if outside is None:
        if inside == end or alike(end):
            return end, False
        outside = end
    while abs(outside - inside) > 1:
        middle = (outside + inside) // 2
        if alike(middle):
            inside = middle
        else:
            outside = middle
    return inside, True


def between(releases: Sequence[Release], first: int, last: int) -> Versions:
    """`releases` is oldest first. An end of the list is left open."""
    if first == last and 0 < first < len(releases) - 1:
        return Versions(f"=={releases[first].version.public}")
    bounds = [f">={releases[first].version.public}"] if first > 0 else []
    if last < len(releases) - 1:
        bounds.append(f"<={releases[last].version.public}")
    return Versions(",".join(bounds) or "*")


def usable(offered: Sequence[Release], pinned: Release | None) -> tuple[list[Release], int]:
    """One release of each version, oldest first, and the position of the pinned one or the newest."""
    by_version = {
        each.version.public: each
        for each in reversed(offered)
        if not (each.rejection or each.yanked or each.version.is_prerelease)
    }
    if pinned:
        by_version[pinned.version.public] = pinned
    releases = sorted(by_version.values(), key=lambda each: each.version)
    return releases, releases.index(pinned) if pinned else len(releases) - 1
