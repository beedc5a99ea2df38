"""Grows concessions until the project resolves, takes back those that it can, and checks the rest."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from torchpin.engine.builds.obstacles import UNBUILDABLE
from torchpin.engine.draft import Draft, Task
from torchpin.engine.failures.concessions import Concessions, Step, free_lines, hopeless_lines
from torchpin.engine.preferences.wheels import compilations, predates
from torchpin.engine.resolver import Resolver
from torchpin.engine.solving import drafted, solve
from torchpin.model.errors import Undecided
from torchpin.model.incompatibility import Incompatibility
from torchpin.model.target import Target
from torchpin.solve.explain.line_changes import Specifiers, changes_for
from torchpin.solve.search.run import Failure

_SEARCH_STEPS = 20_000
_MAX_ROUNDS = 60
_ROUNDS_BY_LINE = 12  # after these, every line is freed at once
_MAX_TAKEN_BACK = 12


class Trial(NamedTuple):
    given: Concessions
    steps: Sequence[Step]  # what else it may give up, the least first
    changes: Specifiers
    draft: Draft


class Trials:
    """Those of one refusal. They share what the checks have taught about each target."""

    def __init__(self, task: Task, target: Target, failure: Failure) -> None:
        self._task = replace(task, weighs_warnings=False)
        self._taught: dict[Target, dict[Incompatibility, None]] = defaultdict(dict)
        self._learn(target, failure)
        self.met_the_limit = False  # the budget of the run kept a sketch from being proved

    def attempt(self, given: Concessions) -> Draft | Failure | None:
        """Return the unchecked outcome of just these concessions, or None if it is undecided."""
        task = replace(self._task, goal=given.open_goal(), keep={})
        return self._run(partial(drafted, preferences=[compilations]), given, task)

    def sketch(self, given: Concessions, steps: Sequence[Step] = ()) -> Trial | None:
        """Return an unchecked trial that starts from these concessions, or None if the steps lead to no solution."""
        if not (trial := self._grown(given, steps)):
            return None
        forced = list(hopeless_lines(given.resolver, given.base))
        for line in [line for line in trial.changes if line not in (*forced, *given.freed)][:_MAX_TAKEN_BACK]:
            freed = {other: trial.given.freed[other] for other in trial.changes if other != line}
            if line in trial.changes and isinstance(
                draft := self.attempt(less := replace(trial.given, freed=freed)), Draft
            ):
                trial = Trial(less, steps, changes_for(draft.solution, freed), draft)
        return trial

    def prove(self, sketch: Trial, *, is_first: bool) -> Trial | None:
        """Solve and check the project as the user would have it, and give up more where that fails.

        The first way out is checked to its end, whatever is left of the budget.
        """
        trial: Trial | None = sketch
        for _ in range(_MAX_ROUNDS):
            if not trial:
                break
            if not is_first and trial.given.resolver.workspace.budget.is_spent:
                self.met_the_limit = True
                break
            given, taught = trial.given, len(self._taught[trial.given.resolver.target])
            task = replace(self._task, goal=given.goal(trial.changes), heeds_budget=not is_first)
            if isinstance(outcome := self._run(solve, given, task), Draft):
                self.met_the_limit |= outcome.stopped and not is_first
                if not (fewer := given.without_namesakes(outcome.errors)):
                    return None if outcome.stopped and not is_first else trial._replace(draft=outcome)
                given = fewer
            elif taught == len(self._taught[given.resolver.target]):
                break
            trial = self.sketch(given, trial.steps)
        return None

    def carry_over(self, seen_on: Target, target: Target) -> None:
        """Expect on another Python the clashes between packages that were seen on one. A build's are the Python's."""
        clashes = (rule for rule in self._taught[seen_on] if rule.terms[1:] and rule.finding.id != UNBUILDABLE)
        self._taught[target] |= dict.fromkeys(clashes)

    def _grown(self, given: Concessions, steps: Sequence[Step]) -> Trial | None:
        for rounds in range(_MAX_ROUNDS):
            if (outcome := self.attempt(given)) is None:
                break
            if isinstance(outcome, Draft):
                old = {name for name, release in outcome.pins.items() if predates(release, given.resolver.target)}
                if free_lines not in steps or old <= given.with_wheels.keys():
                    return Trial(given, steps, changes_for(outcome.solution, given.freed), outcome)
                given = replace(given, with_wheels={**dict.fromkeys(old, True), **given.with_wheels})
            elif more := next(filter(None, (step(given, outcome) for step in steps)), None):
                is_slow = rounds >= _ROUNDS_BY_LINE and free_lines in steps
                given = (is_slow and more.freeing((*more.base.requirements, *more.base.constraints))) or more
            else:
                break
        return None

    def _run(
        self, run: Callable[[Resolver, Task], Draft | Failure], given: Concessions, task: Task
    ) -> Draft | Failure | None:
        target, goal = given.resolver.target, task.goal
        avoid = tuple(rule for rule in dict.fromkeys((*goal.avoid, *self._taught[target])) if rule not in given.waived)
        goal = replace(goal, avoid=avoid, held={}, budget=_SEARCH_STEPS)
        task = replace(task, goal=goal, left_out=task.left_out | given.left_out)
        with suppress(Undecided):  # a way out that cannot be proved is not offered
            self._learn(target, outcome := run(given.resolver, task))
            return outcome
        return None

    def _learn(self, target: Target, outcome: Draft | Failure) -> None:
        rules = outcome.goal.avoid if isinstance(outcome, Failure) else outcome.solution.goal.avoid
        self._taught[target] |= dict.fromkeys(rule for rule in rules if rule.strength == "hard")
