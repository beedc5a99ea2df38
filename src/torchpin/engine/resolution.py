"""Solve, check the chosen pins, learn from what is broken, and solve again."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from torchpin.engine.checks.repairer import Repairer
from torchpin.engine.resolver import Resolver
from torchpin.model.errors import Undecided
from torchpin.model.finding import Finding
from torchpin.model.incompatibility import Incompatibility
from torchpin.model.ports import PinFault
from torchpin.solve.explain.reasons import satisfying_pin
from torchpin.solve.prefer.wishes import Preferred
from torchpin.solve.search.goal import Goal
from torchpin.solve.search.run import Failure, Solution


@dataclass(frozen=True)
class Resolution:
    """A solution that the verifier has accepted, with what it and the checks still have to say."""

    solution: Solution
    findings: tuple[Finding, ...]
    preferred: Preferred | None = None
    unrepaired: tuple[PinFault, ...] = ()  # what the checks found and the pins still have
    declined: tuple[Incompatibility, ...] = ()  # those that only a build from source would have avoided
    stopped: bool = False  # the repairs reached a limit, and these are the best pins so far


def resolve(resolver: Resolver, goal: Goal, keep: Mapping[str, str], *, checked: bool = True) -> Resolution | Failure:
    """Stays on `keep` as far as it can. Unless `checked`, no check of the chosen pins runs. Raises Undecided."""
    repairer = Repairer(resolver, goal, keep)
    if not checked:
        outcome = repairer.solve()
        return (
            outcome
            if isinstance(outcome, Failure)
            else Resolution(outcome[0], _verified(resolver, outcome[0]), outcome[1])
        )
    best = repairer.without_errors()
    if isinstance(best, Failure):
        return best
    best = repairer.with_fewer_warnings(best)
    left = [_left_standing(fault.finding, repairer, best.solution) for _, fault in best.faults]
    findings = (*_verified(resolver, best.solution), *left, *best.unchecked)
    if repairer.stopped:
        findings += (resolver.budget.stopped(),)
    faults = tuple(fault for _, fault in best.faults)
    return Resolution(best.solution, findings, best.preferred, faults, tuple(repairer.declined), repairer.stopped)


def _left_standing(finding: Finding, repairer: Repairer, solution: Solution) -> Finding:
    """A fault that the answer still has is a warning. It says why, or which pin would avoid it."""
    if finding.severity == "error":
        declined = any(
            lesson.finding.origin == finding.origin and lesson.finding.id == finding.id for lesson in repairer.declined
        )
        why = "No better set of versions avoids that."
        if declined:
            why = "Only a release that must be compiled avoids that."
        elif repairer.stopped:
            why = "No set that was tried avoids that."
        return replace(finding, severity="warning", message=f"{finding.message} {why}")
    lessons = (lesson for lesson in repairer.from_warnings if lesson.finding.message == finding.message)
    if pin := next(filter(None, (satisfying_pin(solution, lesson) for lesson in lessons)), None):
        return replace(finding, message=f"{finding.message} {pin} would avoid it.")
    return finding


def _verified(resolver: Resolver, solution: Solution) -> tuple[Finding, ...]:
    goal = solution.goal
    waived = {rule.finding for rule in goal.waive}
    findings = [
        f for f in resolver.verifier.faults(solution.pins, goal.requirements, goal.constraints) if f not in waived
    ]
    for finding in findings:
        if finding.severity == "error":
            raise Undecided(f"the answer failed torchpin's own check, which is a bug to report: {finding.message}")
    return tuple(findings)
