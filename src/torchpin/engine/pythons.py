"""Says which Python does best, and whether another would do."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Literal

from packaging.specifiers import SpecifierSet

from torchpin.database.import_tables import StandardLibrary
from torchpin.engine.builds.plan import build_constraints
from torchpin.engine.context import Context
from torchpin.engine.draft import Draft, Found, Task
from torchpin.engine.preferences.faults import is_pythons_fault
from torchpin.engine.preferences.versions import stated_python, unmet_statements
from torchpin.engine.preferences.wheels import compilations
from torchpin.engine.ranking import cheapest_first
from torchpin.engine.resolver import Resolver
from torchpin.engine.score import Kind, Score, score_of
from torchpin.engine.solving import drafted, solve
from torchpin.index.torch.catalogue import TORCH
from torchpin.linkcheck.breaks import Break
from torchpin.model.advice import WayOut
from torchpin.model.errors import IndexUnavailable, Undecided
from torchpin.model.requirement import ProjectRequirement
from torchpin.model.target import Target
from torchpin.solve.explain.line_changes import unlabelled
from torchpin.solve.search.run import Failure, Solution
from torchpin.target.hardware.data import numbers
from torchpin.target.pythons import KNOWN_MINORS, full_version, newest_on

PythonSource = Literal["given", "auto", "open"]  # open: it is merely this machine's
TaskFor = Callable[[Resolver], Task]

# The part of the score that is worth another Python, and the part that is worth leaving one that the user has chosen.
OF_A_PYTHON = (
    *(Kind.FAILURE, Kind.PYTHON_FAULT, Kind.PIN_MOVED, Kind.TORCH_DISTANCE),
    *(Kind.COMPILATION, Kind.STATED_PYTHON, Kind.STATED_VERSION),
)
OF_WHEELS = (Kind.FAILURE, Kind.COMPILATION)

_GAINS = {
    Kind.FAILURE: "what the code needs of Python itself",
    Kind.PYTHON_FAULT: "what the code needs of Python itself",
    Kind.COMPILATION: "more wheels",
    None: "releases of the project's own time",
}
COST_OF_TORCH = 1_000_000  # a Python without it is worse than one without any number of other packages
_MAX_CHECKED = 5  # Pythons; each takes a link check of a whole environment
_ADOPTION = timedelta(days=365)  # from a Python's release until projects use it


@dataclass
class _Candidate:
    resolver: Resolver
    floor: dict[Kind, int]  # of its score; it rises as the candidate is estimated, drafted and checked
    stage: int = 0
    answer: Draft | None = None

    def raise_floor(self, kind: Kind, count: int) -> None:
        if kind in self.floor and not self.answer:
            self.floor[kind] = max(self.floor[kind], count)


def interpreters(context: Context, *, as_required: bool = True) -> list[Target]:
    """Return the target with each Python that the project allows, nearest first, and of two as near the newer."""
    allowed = SpecifierSet((as_required and context.workspace.project.requires_python) or "")
    only = context.workspace.options.pythons
    versions = [full_version(minor) for minor in KNOWN_MINORS if only is None or minor in only]
    targets = [replace(context.target, python=version) for version in versions if allowed.contains(version)]
    return _outwards(targets, _minor(context.target))


def other_interpreters(context: Context, *, as_required: bool = True) -> list[Target]:
    """An installed environment has only the Python that it has."""
    targets = [] if context.installed else interpreters(context, as_required=as_required)
    return [target for target in targets if _minor(target) != _minor(context.target)]


def likeliest_first(context: Context) -> list[Target]:
    """Return the Pythons outwards from the project's, or else from that of its time, or else from the newest."""
    stated, period, targets = stated_python(context), context.goal.period, interpreters(context)
    usual = numbers(newest_on(period.day - _ADOPTION) if period else KNOWN_MINORS[-1])[1]
    wanted = sorted(_minor(target) for target in targets if stated.contains(target.python))
    # Where no Python is as stated, the project is older than all of them.
    return _outwards(targets, min(wanted, key=lambda minor: abs(minor - usual), default=0))


def best_python(
    resolver: Resolver,
    task_for: TaskFor,
    targets: Sequence[Target],
    kinds: Sequence[Kind] = OF_A_PYTHON,
    to_beat: Score | None = None,
    seen: Draft | None = None,
) -> tuple[Resolver, Draft | Failure | None]:
    """Return the checked answer that scores best in these kinds, and of equals the first; or else the first failure.

    Work is spent only on the candidate that looks best so far, so most projects are solved once. `seen` is an
    answer on another Python, from which much can be foreseen.
    """
    candidates = [_Candidate(resolver.on(target), dict.fromkeys(kinds, 0)) for target in targets]
    refused: list[tuple[Resolver, Failure]] = []
    checks = 0
    for first in candidates[:1]:  # the others find the same pages in the cache
        for line in first.resolver.goal.requirements:
            first.resolver.index.prefetch(line.name, line.specifier)
    if seen:
        _foresee(seen, candidates)
    while candidates:
        best = min(candidates, key=lambda candidate: tuple(candidate.floor.values()))
        if to_beat and tuple(best.floor.values()) >= to_beat:
            break
        if best.answer:
            return best.resolver, best.answer
        sound = [other.answer for other in candidates if other.answer and not other.answer.errors]
        if sound and not to_beat and resolver.workspace.budget.is_spent:
            answer = min(sound, key=lambda draft: score_of(draft.flaws, kinds))
            return answer.resolver, replace(answer, stopped=True)
        is_last_stage = best.stage == 2
        outcome = None if checks == _MAX_CHECKED else _advance(best, task_for)
        best.stage, checks = best.stage + 1, min(checks + is_last_stage, _MAX_CHECKED)
        if not isinstance(outcome, Draft):
            candidates.remove(best)
            refused += [(best.resolver, outcome)] if outcome else []
            continue
        for kind, count in zip(kinds, score_of(outcome.flaws, kinds), strict=True):
            best.floor[kind] = count if is_last_stage else max(count, best.floor[kind])
        best.answer = outcome if is_last_stage else None
        if best.stage > 1:
            _foresee(outcome, candidates)
    return refused[0] if refused else (resolver, None)


def better_python(answer: Draft, task_for: TaskFor, *, is_open: bool) -> WayOut | None:
    """Return a Python that has wheels for everything; or if nobody chose this one, any that does better."""
    resolver = answer.resolver
    wheels, whole = score_of(answer.flaws, OF_WHEELS), score_of(answer.flaws, OF_A_PYTHON)
    other: Draft | Failure | None = None
    gain = "wheels for everything"
    if wheels[-1] or any(found.has_repair for found in answer.found or ()):
        to_beat = (wheels[0], min(wheels[-1], 1))
        _, other = best_python(resolver, task_for, other_interpreters(resolver), OF_WHEELS, to_beat, answer)
        if isinstance(other, Draft) and score_of(other.flaws, OF_WHEELS)[-1]:
            other = None
    if is_open and not isinstance(other, Draft) and (any(whole) or _too_late(answer)):
        targets = [target for target in likeliest_first(resolver) if target in other_interpreters(resolver)]
        _, other = best_python(resolver, task_for, targets, OF_A_PYTHON, (*whole, 0), answer)
        new = score_of(other.flaws, OF_A_PYTHON) if isinstance(other, Draft) else whole
        if not isinstance(other, Draft) or (new, _too_late(other)) >= (whole, _too_late(answer)):
            return None
        kind = next((kind for kind, count, old in zip(OF_A_PYTHON, new, whole, strict=True) if count != old), None)
        gain = _GAINS.get(kind, "versions nearer to those that the project states")
    if not isinstance(other, Draft):
        return None
    target, constraints = other.resolver.target, build_constraints(other.resolver, other.pins)
    message = f"Use Python {target.python_minor}, which has {gain}."
    return WayOut(message, other.pins, python=target.python_minor, target=target, build_constraints=constraints)


def fittest_python(resolver: Resolver) -> Resolver:
    """Return the resolver for the Python that most lines have a release for, whatever the hardware says of those."""
    return next(cheapest_first(map(resolver.on, likeliest_first(resolver)), misfits), resolver)


def misfits(resolver: Resolver) -> Iterator[int]:
    """Yield a cost for each line that has releases only for other Pythons."""
    for line in _torch_first(resolver.goal.requirements):
        domain = resolver.problem.domain(line.name)
        releases = domain.each(domain.matching(unlabelled(line.specifier)))
        if all(release.rejection and release.rejection.kind in ("python", "no-wheel") for release in releases):
            yield COST_OF_TORCH if line.name == TORCH else 1


def _torch_first(lines: Sequence[ProjectRequirement]) -> list[ProjectRequirement]:
    """It rules out the most Pythons, and each line that is looked at costs a reading of its page."""
    return sorted(lines, key=lambda line: line.name != TORCH)


def _advance(candidate: _Candidate, task_for: TaskFor) -> Draft | Failure | None:
    resolver = candidate.resolver
    try:
        if candidate.stage == 0:
            return _estimate(resolver)
        return (drafted if candidate.stage == 1 else solve)(resolver, task_for(resolver))
    except IndexUnavailable:
        raise  # a failing index must not change the answer
    except Undecided:
        return None


def _estimate(resolver: Resolver) -> Draft | None:
    """Return the best releases of the project's own requirements, from their listings alone. None if one has none."""
    goal, domain = resolver.goal, resolver.problem.domain
    allowed = {TORCH: torch} if TORCH in goal.stated and (torch := domain(TORCH).usable) else {}
    for line in _torch_first(goal.requirements):
        matching = domain(line.name).matching(unlabelled(line.specifier))
        allowed[line.name] = allowed.get(line.name, domain(line.name).usable) & matching
        if not allowed[line.name]:
            return None
    solution = Solution(resolver.problem, goal, {name: goal.best(domain(name), mask) for name, mask in allowed.items()})
    return Draft(resolver, Task(goal), solution, (unmet_statements, compilations))


def _foresee(seen: Draft, candidates: Sequence[_Candidate]) -> None:
    """Spare the work on each Python that lacks wheels of the same packages, or has the same faults."""
    compiled = [name for name, release in seen.pins.items() if release.needs_compiling]
    for other in candidates:
        target = other.resolver.target
        if other.stage < 2:
            other.raise_floor(Kind.COMPILATION, sum(not _might_have_wheel(seen, name, target) for name in compiled))
        faults = [found.fault for found in seen.found or () if _recurs(found, seen.resolver.target, target)]
        warnings = [fault for fault in faults if fault.finding.severity != "error"]
        other.raise_floor(Kind.FAILURE, len(faults) - len(warnings))
        other.raise_floor(Kind.PYTHON_FAULT, sum(map(is_pythons_fault, warnings)))


def _might_have_wheel(seen: Draft, name: str, target: Target) -> bool:
    domain = seen.resolver.problem.domain(name)
    allowed = domain.present
    for line in seen.resolver.goal.requirements:
        allowed &= domain.matching(line.specifier if line.name == name else "")
    return any(
        target.python_minor in release.wheel_pythons or (release.file and not release.needs_compiling)
        for release in domain.each(allowed)
    )


def _recurs(found: Found, seen_on: Target, target: Target) -> bool:
    fault = found.fault
    if not (isinstance(fault, Break) and is_pythons_fault(fault)):
        return not found.has_repair  # another Python may have the wheel that the repair lacked
    if fault.use.kind == "syntax":
        return numbers(target.python) < numbers(seen_on.python)
    library = StandardLibrary(numbers(target.python))
    return not library.has_module(fault.use.module) or library.lacks_name(fault.use.module, fault.use.name)


def _too_late(answer: Draft) -> int:
    """Count the project's own requirements that had a release in its period, and got a later one."""
    solution, period = answer.solution, answer.solution.goal.period
    names = {line.name for line in solution.goal.requirements} & solution.pins.keys()
    early = {name: solution.problem.domain(name).uploaded_by(period.day) for name in names} if period else {}
    return sum(bool(mask and not mask & solution.chosen[name]) for name, mask in early.items())


def _outwards(targets: Sequence[Target], start: int) -> list[Target]:
    return sorted(targets, key=lambda target: (abs(_minor(target) - start), -_minor(target)))


def _minor(target: Target) -> int:
    return numbers(target.python)[1]
