"""What a way out gives up, and what more to give up when that is not enough."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from torchpin.engine.preferences.wheels import predates
from torchpin.engine.resolver import Resolver
from torchpin.index.torch.catalogue import TORCH, is_family
from torchpin.linkcheck.popular import is_known, names_for
from torchpin.model.finding import Finding
from torchpin.model.incompatibility import Incompatibility
from torchpin.model.requirement import ProjectRequirement
from torchpin.solve.explain.line_changes import Specifiers, lines_in, rewritten, unlabelled
from torchpin.solve.search.clauses import Avoided
from torchpin.solve.search.goal import Goal
from torchpin.solve.search.run import Failure


@dataclass(frozen=True)
class Concessions:
    resolver: Resolver  # on the way's own target
    base: Goal  # the project as it stands
    action: str = ""  # what the user must do besides, such as update the driver
    freed: Specifiers = field(default_factory=dict)  # lines that may change, each within a bound
    removed: Mapping[ProjectRequirement, str | None] = field(default_factory=dict)  # each with the name that was meant
    waived: frozenset[Incompatibility] = frozenset()  # the user edits the code, or works round a rule
    left_out: frozenset[str] = frozenset()  # packages that are not added for the code's imports
    with_wheels: Mapping[str, bool] = field(default_factory=dict)  # packages that must not be compiled, if that can be

    def goal(self, specifiers: Specifiers) -> Goal:
        """Return the project's goal once these lines are rewritten, and the other concessions made."""
        kept = [line for line in self.base.requirements if line not in self.removed]
        meant = [replace(line, name=name) for line, name in self.removed.items() if name]
        requirements, constraints = rewritten([*kept, *meant], specifiers), rewritten(self.base.constraints, specifiers)
        return replace(self.base, requirements=requirements, constraints=constraints, waive=self.waived)

    def open_goal(self) -> Goal:
        """Return the goal in which each freed line comes as near to its version as it can."""
        near = {line.name: unlabelled(line.specifier) for line in self.freed}
        refuse = frozenset(Avoided(name, "compiling") for name, insists in self.with_wheels.items() if insists)
        return replace(self.goal(self.freed), near={**self.base.near, **near}, refuse=refuse)

    def freeing(self, lines: Iterable[ProjectRequirement]) -> "Concessions | None":
        """Free those of the project's own lines that have a bound still. None if there are none."""
        own = {*self.base.requirements, *self.base.constraints} - self.freed.keys() - self.removed.keys()
        fresh = [line for line in lines if line.specifier and line in own]
        return replace(self, freed={**dict.fromkeys(fresh, ""), **self.freed}) if fresh else None

    def removing(self, lines: Iterable[ProjectRequirement]) -> "Concessions | None":
        fresh = [line for line in lines if line not in self.removed]
        freed = {line: bound for line, bound in self.freed.items() if line not in fresh}
        return replace(self, freed=freed, removed={**self.removed, **dict.fromkeys(fresh)}) if fresh else None

    def without_namesakes(self, findings: Iterable[Finding]) -> "Concessions | None":
        """Remove each line whose version no index has, if the index's package is not known and fails the code."""
        failing = {name for finding in findings if finding.origin for name in finding.packages}
        return self.removing(line for line in self._strangers() if line.name in failing)

    def with_unavoidable(self) -> "Concessions":
        """Free the lines that no wheel meets, and remove those that are beyond all releases of an unknown package."""
        imported = {name for use in self.resolver.imports.reached for name in names_for(use.module)}
        meant_otherwise = [
            line
            for line in self._strangers()
            if (line.specifier.startswith("==") or line.name in imported)
            and not self.resolver.problem.domain(line.name).closest(unlabelled(line.specifier))
        ]
        given = self.removing(meant_otherwise) or self
        return given.freeing(hopeless_lines(self.resolver, self.base)) or given

    def _strangers(self) -> list[ProjectRequirement]:
        domain, lines = self.resolver.problem.domain, self.base.requirements
        return [
            line
            for line in lines
            if not (domain(line.name).matching(unlabelled(line.specifier)) or is_known(line.name))
        ]


Step = Callable[[Concessions, Failure], Concessions | None]  # None: it has nothing more to give for this failure


def free_lines(given: Concessions, failure: Failure) -> Concessions | None:
    """Free the lines in the clash; or else allow the compiling that is in it, unless the code could be edited."""
    premises = () if edit_code(given, failure) else failure.premises
    refused = {clause.fact.name: False for clause in premises if isinstance(clause.fact, Avoided)}
    return given.freeing(lines_in(failure.premises)) or (
        replace(given, with_wheels={**given.with_wheels, **refused}) if refused else None
    )


def edit_code(given: Concessions, failure: Failure) -> Concessions | None:
    own = {rule for rule in rules_in(failure) if rule.finding.own_uses} - given.waived
    edited = replace(given, waived=given.waived | own) if own else None
    return given.without_namesakes(rule.finding for rule in own) or edited


def leave_out_import(given: Concessions, failure: Failure) -> Concessions | None:
    """An answer without one imported package beats none. One without torch does not."""
    names = added_in(failure, given.base)
    return replace(given, left_out=given.left_out | {names[-1]}) if names else None


def remove_line(given: Concessions, failure: Failure) -> Concessions | None:
    clashing = {line.name for line in lines_in(failure.premises) if line.name != TORCH}
    last = [line.name for line in given.base.requirements if line.name in clashing and line not in given.removed][-1:]
    return given.removing(line for line in given.base.requirements if line.name in last)


def added_in(failure: Failure, base: Goal) -> list[str]:
    """Return the packages in the clash that were added for the code's imports, and that it could go without."""
    clashing = {line.name for line in lines_in(failure.premises)} - {line.name for line in base.requirements}
    return [line.name for line in failure.goal.requirements if line.name in clashing and not is_family(line.name)]


def rules_in(failure: Failure) -> list[Incompatibility]:
    return list(dict.fromkeys(clause.fact for clause in failure.premises if isinstance(clause.fact, Incompatibility)))


def hopeless_lines(resolver: Resolver, goal: Goal) -> Iterator[ProjectRequirement]:
    """Yield the lines that only a release which is of no use here meets, or one that predates this Python."""
    return (
        line
        for line in goal.requirements
        if (domain := resolver.problem.domain(line.name))
        and all(predates(r, resolver.target) for r in domain.each(domain.matching(line.specifier) & domain.usable))
    )
