"""A set of pins together with what the checks found in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from torchpin.engine.resolver import Resolver
from torchpin.model.finding import Finding, Severity
from torchpin.model.incompatibility import Incompatibility
from torchpin.model.ports import PinCheck, PinFault
from torchpin.model.release import Release
from torchpin.solve.prefer.wishes import Preferred
from torchpin.solve.search.run import Solution


class Found(NamedTuple):
    check: PinCheck[Any]
    fault: PinFault


@dataclass(frozen=True)
class Candidate:
    solution: Solution
    preferred: Preferred | None
    faults: tuple[Found, ...] = ()
    unchecked: tuple[Finding, ...] = ()

    @classmethod
    def checked(cls, resolver: Resolver, solution: Solution, preferred: Preferred | None) -> Self:
        """Runs every check. Faults that the settings ignore, or that the goal waives, are left out."""
        pins = _listed(solution)
        direct = sorted({line.name for line in solution.goal.requirements} & pins.keys())
        opaque = sorted(resolver.provided | (solution.pins.keys() - pins.keys()))
        waived = {(rule.finding.id, rule.finding.own_uses) for rule in solution.goal.waive}
        resolver.budget.spend(resolver.target, pins, resolver.workspace.code if resolver.links else ())
        reports = [(check, check.check(pins, direct, opaque=opaque)) for check in resolver.checks]
        faults = tuple(
            Found(check, fault)
            for check, report in reports
            for fault in report.breaks
            if fault.finding.id not in resolver.workspace.settings.ignore
            and (fault.finding.id, fault.finding.own_uses) not in waived
        )
        return cls(solution, preferred, faults, tuple(finding for _, report in reports for finding in report.unchecked))

    def count(self, severity: Severity) -> int:
        return sum(fault.finding.severity == severity for _, fault in self.faults)

    def lessons(self, severity: Severity) -> Iterator[Incompatibility]:
        """What the search must avoid to be rid of the faults of this severity."""
        for check, fault in self.faults:
            if fault.finding.severity == severity:
                lessons = check.learn(fault, _listed(self.solution))
                yield from (lesson for lesson in lessons if lesson.holds(self.solution.pins))


def _listed(solution: Solution) -> dict[str, Release]:
    return {name: release for name, release in solution.pins.items() if not release.unlisted}
