"""Improves a valid answer where there is room: fewer warnings, nothing to compile, a set that was tested."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from torchpin.model.errors import IndexUnavailable, Undecided
from torchpin.model.incompatibility import Incompatibility
from torchpin.model.release import days_between
from torchpin.solve.prefer.steps_back import is_small_step, leaves_stated, moved_back, newly_compiled
from torchpin.solve.search.clauses import Avoided
from torchpin.solve.search.domain import ANY_BUILD, newest
from torchpin.solve.search.goal import Goal
from torchpin.solve.search.run import Solution, search
from torchpin.solve.verifier import Verifier

_BUDGET = 5_000
_MAX_WISHES = 200
DAYS_WORTH = {"upgrade": 0, "free": 366, "legacy": 366, "compiling": 3 * 366}


class Preferred(NamedTuple):
    rule: Incompatibility
    alternative: Solution  # the newest answer that the rule allows


def grant_wishes(solution: Solution, verifier: Verifier, more: Sequence[Incompatibility] = ()) -> Solution:
    """Avoids each soft incompatibility and flawed release in turn, if the price is right."""
    first = solution
    tried: set[Incompatibility | Avoided] = set()
    while len(tried) < _MAX_WISHES:
        wish = next((wish for wish in _wishes(solution, verifier, more) if wish not in tried), None)
        if wish is None:
            break
        tried.add(wish)
        goal = solution.goal
        if isinstance(wish, Avoided):
            attempt, kind = try_search(solution, replace(goal, refuse=goal.refuse | {wish})), wish.flaw
        else:
            attempt, kind = try_search(solution, replace(goal, avoid=(*goal.avoid, wish))), wish.strength
            kind = "upgrade" if wish.upwards_only else kind
        if attempt and _affordable(first if kind == "free" else solution, attempt, kind):
            solution = attempt
    return solution


def avoid_recent(solution: Solution, wishes: Sequence[Incompatibility], day: date) -> Solution:
    """Avoids each wish in turn, unless that means compiling, or going back further than the releases of that day."""
    first = solution
    for wish in wishes:
        goal = replace(solution.goal, avoid=(*solution.goal.avoid, wish))
        attempt = try_search(solution, goal) if wish.holds(solution.pins) else None
        if attempt and wish.upwards_only and any(moved_back(solution, attempt)):
            continue
        if attempt and is_small_step(solution, attempt, first, day):
            solution = attempt
    return solution


def take_best_build(solution: Solution, name: str) -> Solution:
    """A companion is chosen before the package that it needs, but only that package knows which build is best."""
    if name not in solution.chosen:
        return solution
    domain, bit, goal = solution.problem.domain(name), solution.chosen[name], solution.goal
    builds = domain.same_version(bit) & domain.usable & ~domain.withheld | bit
    while (better := goal.best(domain, builds)) != bit and name not in goal.held:
        builds ^= better
        held = {**goal.held, name: str(domain.release(better).version)}
        attempt = try_search(solution, replace(goal, held=held))
        if attempt and attempt.chosen.get(name) == better and _affordable(solution, attempt, "free"):
            return replace(attempt, goal=goal)
    return solution


def follow_build(solution: Solution, leader: str, names: Iterable[str]) -> Solution:
    """Exchanges each package's release for the same version in the leader's build. Never moves the leader."""
    goal = solution.goal
    held = {**goal.held, leader: str(solution.pins[leader].version)}
    for name in names:
        bit, domain = solution.chosen.get(name), solution.problem.domain(name)
        if not bit or domain.release(bit).build or not goal.held.get(name, ANY_BUILD).endswith(ANY_BUILD):
            continue
        fitting = domain.builds.get(solution.pins[leader].build or "", 0) & domain.usable
        if siblings := fitting and fitting & domain.same_version(bit):
            more = {**held, name: str(domain.release(newest(siblings)).version)}
            attempt = try_search(solution, replace(goal, held=more))
            if attempt and _affordable(solution, attempt, "free"):
                solution, held = replace(attempt, goal=goal), more
    return solution


def take_preferred_set(solution: Solution) -> tuple[Solution, Preferred | None]:
    """The edge of a rule's range was never run, so a set that was takes its place."""
    goal = solution.goal
    for name in solution.pins:
        for rule in solution.problem.knowledge.about(name):
            tested = dict(rule.preferred)
            if not tested or rule.strength != "hard" or rule in goal.waive:
                continue
            unruled = try_search(solution, replace(goal, waive=goal.waive | {rule}))
            if unruled and rule.holds(unruled.pins):
                attempt = try_search(solution, replace(goal, tested=tested))
                if attempt and attempt.pins != solution.pins:
                    return attempt, Preferred(rule, solution)
    return solution, None


def _wishes(
    solution: Solution, verifier: Verifier, more: Sequence[Incompatibility]
) -> Iterator[Incompatibility | Avoided]:
    rules = [*verifier.holding(solution.pins), *(rule for rule in more if rule.holds(solution.pins))]
    yield from (rule for rule in rules if rule.strength == "soft")
    for name, release in solution.pins.items():
        if release.needs_compiling:
            yield Avoided(name, "compiling")
        if solution.problem.index.metadata(release).legacy:
            yield Avoided(name, "legacy")
    yield from (rule for rule in rules if rule.strength == "free" and not any(t.if_absent for t in rule.terms))


def try_search(solution: Solution, goal: Goal) -> Solution | None:
    """The same problem under another goal. None if a short search finds no answer."""
    try:
        outcome = search(solution.problem, replace(goal, budget=_BUDGET))
    except IndexUnavailable:
        raise  # a failing index must not change the pins
    except Undecided:
        return None
    return outcome if isinstance(outcome, Solution) else None


def _affordable(before: Solution, after: Solution, kind: str) -> bool:
    if newly_compiled(before, after) or (kind != "compiling" and leaves_stated(before, after)):
        return False
    limit = DAYS_WORTH.get(kind)
    shared = before.pins.keys() & after.pins.keys()
    return limit is None or all(days_between(after.pins[name], before.pins[name]) <= limit for name in shared)
