"""What to say and offer when a project does not resolve, or resolves only by compiling."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from typing import NamedTuple

from torchpin.binarycheck.known.gpu_code import DRIVER_ID
from torchpin.engine.failures.catalogue_gaps import catalogue_gap
from torchpin.engine.failures.code_edits import edited_code
from torchpin.engine.failures.removals import absent_lines, removal_of, without_a_plugin
from torchpin.engine.preferences.python_choice import interpreters, might_have_wheel
from torchpin.engine.resolution import Resolution, resolve
from torchpin.engine.resolver import Resolver
from torchpin.model.advice import WayOut
from torchpin.model.errors import Undecided
from torchpin.model.finding import Finding
from torchpin.model.incompatibility import Incompatibility
from torchpin.model.requirement import ProjectRequirement
from torchpin.model.target import Target
from torchpin.solve.explain.core import minimal_core
from torchpin.solve.explain.line_changes import relaxed_lines, replaced_lines, workarounds
from torchpin.solve.explain.sentences import explain
from torchpin.solve.search.clauses import Clause, Requested, Unusable, package_of
from torchpin.solve.search.goal import Goal
from torchpin.solve.search.run import Failure, Solution
from torchpin.target.hardware.drivers import driver_upgrades

_BUDGET = 20_000
_MAX_WAYS = 4
_MAX_PYTHONS_FOR_WHEELS = 3  # each is a whole search, and the answer stands without them

log = logging.getLogger("torchpin")


class Explanation(NamedTuple):
    sentences: tuple[str, ...]
    findings: tuple[Finding, ...]  # the clash as a whole, and each rule that has a part in it
    ways_out: tuple[WayOut, ...]  # the smallest change first


OnProof = Callable[[tuple[str, ...]], None]


def explain_failure(resolver: Resolver, failure: Failure, on_proof: OnProof | None = None) -> Explanation:
    """`on_proof` may be given the sentences early, before the search for ways out, which takes longer.

    Raises Undecided where the failure may be only a gap in the catalogue.
    """
    if gap := catalogue_gap(resolver, failure):
        raise Undecided(gap)
    absent = absent_lines(failure)
    sentences, findings, ways = (
        _explain_absence(resolver, failure, absent) if absent else _explain(resolver, failure, on_proof)
    )
    unfinished = resolver.budget.unfinished
    marked = (
        replace(way, message=f"{way.message} Its pins were only partly checked.") if way.pins in unfinished else way
        for way in ways
    )
    return Explanation(sentences, (*findings, resolver.budget.stopped()) if unfinished else findings, tuple(marked))


def _explain_absence(resolver: Resolver, failure: Failure, absent: Sequence[ProjectRequirement]) -> Explanation:
    """Names every absent package, and with them whatever clash remains once they are gone."""
    rest = resolver.without(absent)
    outcome = _attempt(rest, rest.goal, checked=True)
    if len(absent) == 1 and not isinstance(outcome, Failure):
        return _explain(resolver, failure)
    removal = removal_of(absent)
    remaining = Explanation((), (), (WayOut(removal, outcome.pins),) if isinstance(outcome, Solution) else ())
    if isinstance(outcome, Failure):
        remaining = _explain(rest, outcome)
        ways = (replace(way, message=f"{removal} {way.message}", edits=(), python=None) for way in remaining.ways_out)
        remaining = remaining._replace(ways_out=tuple(ways))
    sentences = (*(_absence(resolver, line) for line in absent), *remaining.sentences)
    names = {line.name for line in absent}.union(*(clash.packages for clash in remaining.findings[:1]))
    clash = Finding("unresolvable", "error", " ".join(sentences), tuple(sorted(names)), absent[0].origin)
    return Explanation(sentences, (clash, *remaining.findings[1:]), remaining.ways_out)


def _absence(resolver: Resolver, line: ProjectRequirement) -> str:
    meant = _suggest(resolver, line.name)
    return f"{line.origin} asks for {line}, which no index has." + (f" Did you mean {meant}?" if meant else "")


def _explain(resolver: Resolver, failure: Failure, on_proof: OnProof | None = None) -> Explanation:
    groups = minimal_core(failure)
    core = [clause for group in groups for clause in group]
    suggest = partial(_suggest, resolver)
    sentences = explain(failure.problem, groups, suggest)
    if on_proof:
        on_proof(sentences)
    log.info("Looking for ways out")
    # A check learns only about releases near those it saw, so where it had a part it must judge each way out too.
    checked = any(clause.fact in failure.goal.avoid for clause in core)
    attempt = partial(_attempt, resolver, checked=checked)
    fresh = replace(failure, goal=replace(failure.goal, held={}))
    edits = relaxed_lines(fresh, core, attempt)
    ways = [way for way in edits if len(way.edits) == 1]
    main_file = next(iter(resolver.project.files_read), "")
    ways[1:1] = without_a_plugin(fresh.goal, core, attempt, main_file)
    ways += _other_python(resolver, core, checked=checked)
    ways += _other_hardware(resolver, core, checked=checked)
    ways += [way for way in edits if len(way.edits) > 1]
    ways[_MAX_WAYS - 1 : _MAX_WAYS - 1] = edited_code(
        resolver, fresh.goal, core, partial(_attempt, resolver, checked=True)
    )
    if len(ways) < 2:
        ways += workarounds(fresh.goal, core, attempt)
    if not ways:
        ways += replaced_lines(fresh, core, attempt, suggest)
    lines = [clause.fact.requirement for clause in core if isinstance(clause.fact, Requested)]
    names = {package_of(variable) for clause in core for variable in clause.terms} | {line.name for line in lines}
    origin = lines[0].origin if lines else None
    clash = Finding("unresolvable", "error", " ".join(sentences), tuple(sorted(names)), origin)
    rules = dict.fromkeys(clause.fact.finding for clause in core if isinstance(clause.fact, Incompatibility))
    return Explanation(sentences, (clash, *rules), tuple(ways[:_MAX_WAYS]))


def explain_clash(resolver: Resolver, failure: Failure) -> tuple[str, ...]:
    return explain(failure.problem, minimal_core(failure), partial(_suggest, resolver))


def python_with_wheels(resolver: Resolver, resolution: Resolution) -> WayOut | None:
    """An interpreter for which nothing needs compiling, not even the repairs that were declined for that reason."""
    solution, declined = resolution.solution, resolution.declined
    compiled = [release for release in solution.pins.values() if release.needs_compiling]
    hopeful = [
        target
        for target in _other_interpreters(resolver)
        if all(might_have_wheel(resolver, release.name, target) for release in compiled)
    ]
    # Another package may pin these very releases, and then only a Python that has their wheels can help.
    exact = [target for target in hopeful if all(target.python_minor in each.wheel_pythons for each in compiled)]
    for target in dict.fromkeys([*hopeful[:_MAX_PYTHONS_FOR_WHEELS], *exact[:_MAX_PYTHONS_FOR_WHEELS]]):
        other = resolver.on(target)
        outcome = _attempt(other, replace(other.goal, avoid=declined))
        if isinstance(outcome, Solution) and not _compiles(outcome):
            message = f"Use Python {target.python_minor}, which has wheels for everything."
            return WayOut(message, outcome.pins, python=target.python_minor, target=target)
    return None


def _attempt(resolver: Resolver, goal: Goal, *, checked: bool = False) -> Solution | Failure | None:
    """Once the checks' budget is spent, a trial that needs them goes by what they found before."""
    skips_checks = checked and resolver.budget.is_spent
    try:
        outcome = resolve(resolver, replace(goal, budget=_BUDGET), {}, checked=checked and not skips_checks)
    except Undecided:
        return None  # a way out that cannot be proved is not offered
    if isinstance(outcome, Failure):
        return outcome
    if skips_checks or outcome.stopped:
        resolver.budget.unfinished.append(outcome.solution.pins)
    return None if skips_checks and not (goal.avoid or goal.waive) else outcome.solution


def _other_python(resolver: Resolver, core: Sequence[Clause], *, checked: bool) -> list[WayOut]:
    kinds = {clause.fact.rejection.kind for clause in core if isinstance(clause.fact, Unusable)}
    known = any(isinstance(clause.fact, Incompatibility) for clause in core)
    if not (known or kinds & {"python", "no-wheel"}):
        return []
    results = []
    for target in _other_interpreters(resolver):
        other = resolver.on(target)
        outcome = _attempt(other, other.goal, checked=checked)
        if isinstance(outcome, Solution):
            way = WayOut(f"Use Python {target.python_minor}.", outcome.pins, python=target.python_minor, target=target)
            results.append((_compiles(outcome), way))
            if not _compiles(outcome):
                break
    return [min(results, key=lambda result: result[0])[1]] if results else []


def _other_hardware(resolver: Resolver, core: Sequence[Clause], *, checked: bool) -> Iterator[WayOut]:
    for alternatives in _machines(resolver.target, core):
        for message, target in alternatives:
            other = resolver.on(target)
            if isinstance(outcome := _attempt(other, other.goal, checked=checked), Solution):
                yield WayOut(message, outcome.pins, target=target)
                break


def _machines(target: Target, core: Sequence[Clause]) -> Iterator[list[tuple[str, Target]]]:
    """Lists of changes to the machine. The first of each list that works is offered."""
    kinds = {clause.fact.rejection.kind for clause in core if isinstance(clause.fact, Unusable)}
    known = {clause.fact.finding.id for clause in core if isinstance(clause.fact, Incompatibility)}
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


def _other_interpreters(resolver: Resolver) -> list[Target]:
    """Nearest first, and of two as near the newer. An installed environment has only the one it has."""
    own = _minor(resolver.target)
    others = [] if resolver.installed else [target for target in interpreters(resolver) if _minor(target) != own]
    return sorted(others, key=lambda target: (abs(_minor(target) - own), -_minor(target)))


def _compiles(solution: Solution) -> int:
    return sum(release.needs_compiling for release in solution.pins.values())


def _minor(target: Target) -> int:
    return int(target.python.split(".")[1])


def _suggest(resolver: Resolver, name: str) -> str | None:
    """Only names that the database knows: a guess on the index could be anybody's package."""
    known = {package for rule in resolver.workspace.rules for package, _ in rule.when.packages} - {name, "*"}
    return next(iter(get_close_matches(name, sorted(known), n=1, cutoff=0.8)), None)
