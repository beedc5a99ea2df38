"""Prefers fewer faults: those that the checks find, and those that rules and advisories name."""

from collections.abc import Iterator

from torchpin.engine.draft import Draft
from torchpin.engine.score import Flaw, Kind
from torchpin.linkcheck.breaks import Break
from torchpin.model.finding import Finding
from torchpin.model.incompatibility import Incompatibility
from torchpin.model.ports import PinFault
from torchpin.model.release import Release
from torchpin.solve.search.clauses import violated
from torchpin.solve.search.domain import newer_than
from torchpin.solve.search.run import Solution
from torchpin.solve.verifier import reported


def found_by_checks(draft: Draft) -> Iterator[Flaw]:
    """Yield what the checks found in this set, or until it is checked, what their lessons foresee."""
    if draft.found is None:
        for lesson in draft.lessons:
            if lesson.finding.severity != "note" and lesson.holds(draft.pins):
                yield _flaw(draft, _kind(lesson.finding, lesson), lesson)
    for fault, lessons in draft.found or ():
        if fault.finding.severity != "note":
            kind = _kind(fault.finding, next(iter(lessons), None))
            yield Flaw(min(kind, Kind.PYTHON_FAULT) if is_pythons_fault(fault) else kind, fault.finding)


def known_beforehand(draft: Draft) -> Iterator[Flaw]:
    """Yield the rules that are too weak to bind the search. One that a step back has brought counts for more."""
    for rule in draft.rules:
        finding = reported(rule)
        if finding.severity != "note" or not (finding.dormant or rule.strength == "advisory"):
            yield _flaw(draft, _kind(finding, rule), rule)
        is_given = draft.given is None or finding.id in draft.given or draft.solution.goal.tested
        if finding.severity != "note" and not (is_given or rule.upwards_only or finding.threat):
            yield Flaw(Kind.REGRET, rule, [draft.solution.goal.avoiding(rule)])


def vulnerabilities(draft: Draft) -> Iterator[Flaw]:
    """Yield the advisories that are grave enough to move a pin, and that a later release is free of."""
    for rule in draft.rules:
        term, secure = rule.terms[0], draft.task.secure
        if rule.finding.threat and rule.strength == "free" and (secure is None or term.name in secure):
            domain = draft.resolver.problem.domain(term.name)
            later = newer_than(draft.solution.chosen[term.name]) & domain.usable & ~domain.withheld
            if later & ~domain.where(term.holds):
                yield _flaw(draft, Kind.VULNERABILITY, rule)


def given_in(first: Draft) -> set[str]:
    """Return what this draft compiles, and the rules that it would meet if no rule or wheel held a package back."""
    given = {name for name, release in first.pins.items() if release.needs_compiling}
    names = {term.name for rule in first.rules for term in rule.terms if term.name in first.pins}
    unhindered = {name: _unhindered(first.solution, name) for name in sorted(names)}
    return given | {rule.finding.id for rule in first.rules if rule.holds(unhindered)}


def is_pythons_fault(fault: PinFault) -> bool:
    """Tell whether the interpreter is to blame: for a package's error, or for anything in the project's main code."""
    if not (isinstance(fault, Break) and fault.use.provider is None and fault.use.kind in ("module", "name", "syntax")):
        return False
    return fault.finding.severity == "error" or not (fault.use.user or fault.finding.severity == "note")


def _unhindered(solution: Solution, name: str) -> Release:
    problem, chosen = solution.problem, solution.chosen
    domain = problem.domain(name)
    allowed = domain.usable
    for clause in solution.clauses:
        allowed &= -1 if isinstance(clause.fact, Incompatibility) else ~clause.forbids(name, chosen)
    favourite = solution.goal.best(domain, allowed | chosen[name], wheels_first=False)
    clauses = [*solution.clauses, *problem.undeclared(domain, favourite, solution.goal)]
    is_ruled_out = any(isinstance(c.fact, Incompatibility) for c in violated(clauses, {**chosen, name: favourite}))
    return domain.release(favourite if is_ruled_out or favourite & domain.needs_compiling else chosen[name])


def _kind(finding: Finding, rule: Incompatibility | None) -> Kind:
    if finding.severity == "error":
        return Kind.FAILURE
    if rule and rule.upwards_only:
        return Kind.OPTIONAL_FAULT
    return Kind.RISK if rule and rule.strength == "soft" else Kind.WARNING


def _flaw(draft: Draft, kind: Kind, rule: Incompatibility) -> Flaw:
    return Flaw(kind, rule, [] if rule.strength == "advisory" else [draft.solution.goal.avoiding(rule)])
