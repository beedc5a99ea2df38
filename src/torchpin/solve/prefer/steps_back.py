"""Measures what a move to older releases costs."""

from collections.abc import Iterator
from datetime import date

from packaging.version import Version

from torchpin.solve.search.domain import newer_than
from torchpin.solve.search.run import Solution


def moved_back(before: Solution, after: Solution) -> Iterator[str]:
    for name in before.pins.keys() & after.pins.keys():
        if Version(after.pins[name].version.public) < Version(before.pins[name].version.public):
            yield name


def newly_compiled(before: Solution, after: Solution) -> set[str]:
    compiled = {name for name, release in before.pins.items() if release.needs_compiling}
    return {name for name, release in after.pins.items() if release.needs_compiling} - compiled


def leaves_stated(before: Solution, after: Solution) -> bool:
    """Whether a pin leaves the version that the authors state. They ran it, so a mere warning is no reason to."""
    for name in before.goal.stated.keys() & before.chosen.keys() & after.chosen.keys():
        _, wanted = before.goal.statement_on(before.problem.domain(name))
        if wanted & before.chosen[name] and not wanted & after.chosen[name]:
            return True
    return False


def is_small_step(before: Solution, after: Solution, start: Solution, day: date) -> bool:
    """Whether a warning is worth this step. `start` is where a series of steps began, and `day` how far it may go."""
    return not (newly_compiled(before, after) or leaves_stated(before, after) or _goes_beyond(start, after, day))


def _goes_beyond(before: Solution, after: Solution, day: date) -> bool:
    """Whether a package moves back to a release that a newer one had replaced by that day."""
    for name in moved_back(before, after):
        domain = after.problem.domain(name)
        passed = (
            newer_than(domain.same_version(after.chosen[name])) & ~newer_than(before.chosen[name]) & ~domain.withheld
        )
        if any(release.uploaded and release.uploaded < day.isoformat() for release in domain.each(passed)):
            return True
    return False
