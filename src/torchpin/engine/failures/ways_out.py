"""Proposes changes to a project that does not resolve, and offers those that pass every check."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from posixpath import dirname

from torchpin.binarycheck.known.gpu_code import DRIVER_ID
from torchpin.engine.draft import Draft, Task
from torchpin.engine.failures.concessions import (
    Concessions,
    Step,
    edit_code,
    free_lines,
    hopeless_lines,
    leave_out_import,
    remove_line,
    rules_in,
)
from torchpin.engine.failures.proof import absent_lines, likely_meaning
from torchpin.engine.failures.trials import Trial, Trials
from torchpin.engine.pythons import COST_OF_TORCH, OF_WHEELS, best_python, other_interpreters
from torchpin.engine.ranking import cheapest_first
from torchpin.engine.resolver import Resolver
from torchpin.engine.score import Flaw, Kind, Score, score_of
from torchpin.index.torch.catalogue import TORCH
from torchpin.model.target import Target
from torchpin.solve.explain.line_changes import directions, distance, lines_in
from torchpin.solve.search.clauses import Unusable
from torchpin.solve.search.run import Failure
from torchpin.target.hardware.drivers import driver_upgrades

_MAX_WAYS = 4
_MAX_TRIED = 4  # lines of a clash, and plugins
_MAX_PYTHONS_WITH_LINES = 2
_EVERY_STEP = (free_lines, edit_code, leave_out_import, remove_line)
_OF_A_WAY = (Kind.FAILURE, Kind.REMOVAL, Kind.CHANGE, Kind.COMPILATION)


class WaysOut:
    """Those of one refusal. With `chooses_python`, another Python is no change for the user."""

    def __init__(self, resolver: Resolver, task: Task, failure: Failure, *, chooses_python: bool = False) -> None:
        self._resolver = resolver
        self._task = task
        self._chooses_python = chooses_python
        self._trials = Trials(task, resolver.target, failure)
        self._ways: list[Trial] = []
        self._start = self._on(resolver.target)
        # The clash that is left once the packages that no index has are gone.
        rest = self._trials.attempt(self._start) if self._start.removed else failure
        self.clash = rest if isinstance(rest, Failure) else None

    def find(self, core: Failure | None) -> list[Trial]:
        """Return the ways out, the smallest change first. `core` is the least part of `clash` that cannot hold."""
        ways = self._ways
        self._prove(self._renamed())
        if core:
            self._prove([*self._by_lines(core), *self._by_other_means(core)])
            self._prove(self._with_another_python([free_lines]))
        if not ways:
            self._prove([self._trials.sketch(self._start.with_unavoidable(), _EVERY_STEP)])
            self._prove(self._with_another_python(_EVERY_STEP))
        if not ways:
            self._prove(self._with_another_python(_EVERY_STEP, as_required=False))
        if core and len(ways) < 2 and not (ways and self.asks_nothing(ways[0])):
            self._prove(self._workarounds(core))
        return self.proved

    @property
    def proved(self) -> list[Trial]:
        """The ways out so far."""
        ways = self._ways
        others = [way for way in ways[1:] if self._identity(way) and len(way.draft.errors) == len(ways[0].draft.errors)]
        return ways[:1] + others

    @property
    def met_the_limit(self) -> bool:
        return self._trials.met_the_limit

    def asks_nothing(self, way: Trial) -> bool:
        """Tell whether it only goes without packages that torchpin would have added, which makes it an answer."""
        return bool(way.given.left_out) and not (way.given.removed or self._cost(way)[1])

    def _on(self, target: Target, action: str = "") -> Concessions:
        resolver = self._resolver.on(target)
        base = self._task.goal if resolver is self._resolver else replace(resolver.goal, floors=self._task.goal.floors)
        absent = absent_lines(self._resolver.problem, base)  # as on any target, and these pages are read already
        return Concessions(resolver, base, action, removed=dict.fromkeys(absent))

    def _prove(self, sketches: Iterable[Trial | None]) -> None:
        """Add the sketches that hold to the ways. One place is kept for an edit of the code."""
        ways = self._ways
        for sketch in sorted(filter(None, sketches), key=self._rank):
            has_room = len(ways) < _MAX_WAYS or (sketch.given.waived and not any(way.given.waived for way in ways))
            known = list(map(self._identity, ways))
            is_new = has_room and self._identity(sketch) not in known
            if is_new and (way := self._trials.prove(sketch, is_first=not ways)) and self._identity(way) not in known:
                ways[:] = sorted([*ways[: _MAX_WAYS - 1], way], key=self._rank)

    def _rank(self, way: Trial) -> tuple[Score, int, float]:
        """Return its score; of equals, lines come before other means and those before the code, the nearest first."""
        given = way.given
        removals, changes = self._cost(way)
        flaws = [*way.draft.flaws, Flaw(Kind.REMOVAL, weight=removals), Flaw(Kind.CHANGE, weight=changes)]
        # A workaround is the user's to make, and its pins fail until then.
        flaws += [Flaw(Kind.FAILURE)] if given.action and any(not r.finding.own_uses for r in given.waived) else []
        means = 2 if given.waived else 0 if way.changes else 1
        moved = [line for line in way.changes if line.name in way.draft.pins]
        return score_of(flaws, _OF_A_WAY), means, sum(distance(way.draft.solution, line) for line in moved)

    def _cost(self, way: Trial) -> tuple[int, int]:
        """Count what it drops, and what else it changes."""
        given = way.given
        moves_python = given.resolver.target.python != self._resolver.target.python and not self._chooses_python
        uses = {rule.finding.own_uses for rule in given.waived if rule.finding.own_uses and rule.holds(way.draft.pins)}
        removals = len(given.left_out) + list(given.removed.values()).count(None)
        return removals, len(way.changes) + moves_python + bool(given.action) + len(uses)

    def _identity(self, way: Trial) -> object:
        """Return what tells it from other ways; None if it changes the Python and more, as only the best way may."""
        given = way.given
        is_more = way.changes or given.removed or given.left_out or given.action or given.waived
        if is_more and given.resolver.target.python != self._resolver.target.python:
            return None
        waived = {rule.finding.id for rule in given.waived if rule.holds(way.draft.pins)}
        return given.resolver.target, given.action, way.changes, given.removed, given.left_out, waived

    def _renamed(self) -> Iterator[Trial | None]:
        for line in () if len(self._start.removed) > 1 else self._start.removed:
            if meant := likely_meaning(self._resolver, line.name):
                yield self._trials.sketch(replace(self._start, removed={line: meant}))

    def _by_lines(self, core: Failure) -> Iterator[Trial | None]:
        """Yield for each line in the clash the nearest version that works, upwards or downwards."""
        start = self._start.with_unavoidable()
        own = {*start.base.requirements, *start.base.constraints} - start.removed.keys()
        if not (lines := [line for line in lines_in(core.premises) if line.specifier and line in own]):
            yield self._trials.sketch(start, [free_lines])
        for line in lines[:_MAX_TRIED]:
            seeds = (replace(start, freed={**start.freed, line: bound}) for bound in directions(core.problem, line))
            yield min(
                filter(None, (self._trials.sketch(seed, [free_lines]) for seed in seeds)), key=self._rank, default=None
            )

    def _by_other_means(self, core: Failure) -> Iterator[Trial | None]:
        start, sketch = self._start, self._trials.sketch
        yield from map(sketch, _without_a_plugin(start, core))
        if _may_depend_on_python(core) and not (self._chooses_python or start.removed):
            targets = other_interpreters(self._resolver)
            _, draft = best_python(self._resolver, self._task_on, targets, OF_WHEELS)
            if isinstance(draft, Draft):
                yield Trial(Concessions(draft.resolver, draft.task.goal), (), {}, draft)
        for machines in _other_machines(self._resolver.target, core):
            yield next(filter(None, (sketch(self._on(target, action)) for action, target in machines)), None)
        if any(rule.finding.own_uses for rule in rules_in(core)):
            yield sketch(start.with_unavoidable(), [edit_code])

    def _task_on(self, resolver: Resolver) -> Task:
        return replace(self._task, goal=resolver.goal, weighs_warnings=False)

    def _with_another_python(self, steps: Sequence[Step], *, as_required: bool = True) -> Iterator[Trial | None]:
        """Yield the trials on the Pythons that leave the fewest lines hopeless, where those may beat the ways."""
        least = min(map(self._cost, self._ways), default=None)
        smallest = (len(self._start.removed), 2 - self._chooses_python)  # of a way that moves a line and the Python
        if least and least <= smallest:
            return
        targets = other_interpreters(self._resolver, as_required=as_required)
        required = self._resolver.workspace.project.requires_python
        action = "" if as_required else f"Allow it in the project, which asks for Python {required}."
        starts = [self._on(t, action) for t in targets if as_required or t not in other_interpreters(self._resolver)]
        for start in islice(cheapest_first(starts, _hopeless_costs), _MAX_PYTHONS_WITH_LINES):
            if least:  # else it would seem to beat the ways by the changes that their checks have added
                self._trials.carry_over(self._resolver.target, start.resolver.target)
            trial = self._trials.sketch(start.with_unavoidable(), steps)
            if trial and (least is None or self._cost(trial) < least):
                yield trial

    def _workarounds(self, core: Failure) -> Iterator[Trial | None]:
        for rule in rules_in(core):
            if advice := " ".join(rule.finding.workarounds):
                action = f'Work round it, then put "{rule.finding.id}" in the ignore setting. {advice}'
                yield self._trials.sketch(replace(self._start, action=action, waived=frozenset([rule])))


def _hopeless_costs(start: Concessions) -> Iterator[int]:
    domain = start.resolver.problem.domain
    needs_torch = TORCH in start.base.stated or any(line.name.startswith(TORCH) for line in start.base.requirements)
    if needs_torch and not domain(TORCH).usable:
        yield COST_OF_TORCH
    yield from (1 for _ in hopeless_lines(start.resolver, start.base))


def _rejections(core: Failure) -> set[str]:
    return {clause.fact.rejection.kind for clause in core.premises if isinstance(clause.fact, Unusable)}


def _may_depend_on_python(core: Failure) -> bool:
    return bool(_rejections(core)) or any(not rule.finding.own_uses for rule in rules_in(core))


def _without_a_plugin(start: Concessions, core: Failure) -> Iterator[Concessions]:
    """A plugin is a folder of its own, with a dependency file that was read beside the host's."""
    host = dirname(next(iter(start.resolver.project.files_read), ""))
    clashing = [line for line in lines_in(core.premises) if line in (*start.base.requirements, *start.base.constraints)]
    for folder in sorted({dirname(line.origin.path) for line in clashing} - {"", host})[:_MAX_TRIED]:
        requirements, constraints = (
            tuple(line for line in lines if not line.origin.path.startswith(f"{folder}/"))
            for lines in (start.base.requirements, start.base.constraints)
        )
        if requirements:
            action = f"Leave out the plugin {folder}: the rest resolves without it."
            yield replace(
                start, base=replace(start.base, requirements=requirements, constraints=constraints), action=action
            )


def _other_machines(target: Target, core: Failure) -> Iterator[list[tuple[str, Target]]]:
    """Yield lists of changes to the machine. The first of each list that works is offered."""
    kinds, known = _rejections(core), {rule.finding.id for rule in rules_in(core)}
    if target.build and "build" in kinds:
        yield [(f"Leave out --build {target.build}.", replace(target, build=None))]
    if "driver" in kinds or DRIVER_ID in known:
        yield [
            (f"Update the NVIDIA driver to at least {newer.driver} (CUDA {newer.cuda}).", newer)
            for newer in driver_upgrades(target)
        ]
    if target.gpu_count > 1 and known:
        yield [("Use one GPU (--gpus 1).", replace(target, gpu_count=1, gpus=target.gpus[:1]))]
    if len(target.gpus) > 1 and "gpu" in kinds:
        for gpu in target.gpus:
            yield [(f"Use only the {gpu.name}.", replace(target, gpus=(gpu,), gpu_count=1))]
