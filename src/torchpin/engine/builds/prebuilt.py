"""Prefers a torch for which the makers of a compiled package have a wheel. It changes a valid answer or nothing."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from packaging.version import Version

from torchpin.engine.builds.obstacles import uses_prebuilt
from torchpin.engine.preferences.stated import stated_build
from torchpin.index.torch.catalogue import TORCH
from torchpin.model.finding import Finding
from torchpin.model.incompatibility import Incompatibility, Term
from torchpin.model.release import Release, days_between
from torchpin.model.versions import Versions
from torchpin.solve.prefer.steps_back import leaves_stated, moved_back, newly_compiled
from torchpin.solve.prefer.wishes import DAYS_WORTH, try_search
from torchpin.solve.search.domain import newer_than
from torchpin.solve.search.run import Solution
from torchpin.solve.verifier import reported
from torchpin.target.builds import accelerator_of
from torchpin.target.prebuilt import has_wheels_by_torch, is_beyond_catalogue, prebuilt_versions, prebuilt_wheel
from torchpin.text import listed

if TYPE_CHECKING:
    from torchpin.engine.resolver import Resolver

PREFERRED = "prebuilt-preferred"
_MAX_SEARCHES = 24


def prefer_prebuilt(
    resolver: "Resolver", solution: Solution, improve: Callable[[Solution], Solution], wishes: Sequence[Incompatibility]
) -> Solution:
    """The nearest answer with less to compile, if one is within reach and brings no new warning.

    `improve` does to each trial what was done to `solution`.
    """
    if not (resolver.advising and resolver.workspace.prefer != "newest" and TORCH in solution.pins):
        return solution
    compiled = _to_compile(resolver, solution.pins)
    if not (compiled and uses_prebuilt(resolver)):
        return solution
    known_faults = _faults(resolver, solution, wishes)
    for torch, versions in _options(resolver, solution, len(compiled))[:_MAX_SEARCHES]:
        trial = _within(solution, _limits(torch, versions))
        if trial is None or not _is_near(resolver, solution, trial):
            continue
        trial = improve(trial)
        if fresh := [fault for fault in _faults(resolver, trial, wishes) if fault not in known_faults]:
            trial = _within(trial, fresh)
        if (
            trial
            and versions.keys() | {TORCH} <= trial.pins.keys()
            and len(_to_compile(resolver, trial.pins)) < len(compiled)
            and _is_near(resolver, solution, trial)
            and all(fault in known_faults for fault in _faults(resolver, trial, wishes))
        ):
            return replace(trial, goal=replace(trial.goal, notes=tuple(_about_moves(solution, trial, list(versions)))))
    return solution


def _within(solution: Solution, limits: Iterable[Incompatibility]) -> Solution | None:
    return try_search(solution, replace(solution.goal, avoid=(*solution.goal.avoid, *limits)))


def _from_source(pins: Mapping[str, Release]) -> list[str]:
    """The catalogued packages of which the indexes have no wheel."""
    return [name for name, pin in pins.items() if has_wheels_by_torch(name) and not (pin.file and pin.file.is_wheel)]


def _to_compile(resolver: "Resolver", pins: Mapping[str, Release]) -> list[str]:
    return [name for name in _from_source(pins) if not prebuilt_wheel(pins[name], pins[TORCH], resolver.target)]


def _options(resolver: "Resolver", solution: Solution, to_beat: int) -> list[tuple[Release, dict[str, set[Version]]]]:
    """Each torch that leaves fewer packages to compile, with the versions that have wheels. The best comes first."""
    names = _from_source(solution.pins)
    allowed = {
        name: {release.version for release in solution.problem.domain(name).each(_open_to(solution, name))}
        for name in names
    }
    options = []
    for torch in _torches(resolver, solution):
        versions = {
            name: found for name in names if (found := allowed[name] & prebuilt_versions(name, torch, resolver.target))
        }
        if len(names) - len(versions) < to_beat:
            options.append((torch, versions))
    return sorted(options, key=lambda option: -len(option[1]))


def _torches(resolver: "Resolver", solution: Solution) -> Iterator[Release]:
    """The chosen version and the older ones within reach, each in its builds for the same kind of machine."""
    domain, chosen = solution.problem.domain(TORCH), solution.pins[TORCH]
    if not chosen.build:
        return
    hint = resolver.project.build_hint or stated_build(resolver.statements, resolver.target)
    older = ~newer_than(domain.same_version(solution.chosen[TORCH]))
    for torch in domain.each(_open_to(solution, TORCH) & older):
        alike = torch.build == hint if chosen.build == hint else _kind(torch) == _kind(chosen)
        if alike and days_between(torch, chosen) <= DAYS_WORTH["compiling"]:
            yield torch


def _kind(torch: Release) -> str:
    return accelerator_of(torch.build or "")


def _open_to(solution: Solution, name: str) -> int:
    """The releases that the project's lines, its pins, its authors' word and the target leave open."""
    domain, chosen = solution.problem.domain(name), solution.chosen[name]
    releases = domain.present
    for clause in solution.clauses:
        if clause.terms.keys() == {name}:
            releases &= ~clause.terms[name]
    statement, wanted = solution.goal.statement_on(domain)
    if statement:
        releases &= wanted if wanted & chosen else domain.same_version(chosen)
    return releases


def _limits(torch: Release, versions: Mapping[str, set[Version]]) -> Iterator[Incompatibility]:
    """As facts of the search, they outlast later searches and give the pins their reasons."""
    other_torch = Term(TORCH, _exactly([torch.version]), (torch.build or "",), outside=True)
    reason = f"taken for the prebuilt wheel of {listed(list(versions))}"
    yield Incompatibility((other_torch,), Finding(PREFERRED, "note", reason))
    for name, known in versions.items():
        reason = f"taken for its prebuilt wheel for torch {torch.version.public}"
        yield Incompatibility((Term(name, _exactly(sorted(known)), outside=True),), Finding(PREFERRED, "note", reason))


def _exactly(versions: Sequence[Version]) -> Versions:
    """A plain `==` of Versions takes in the post-releases, which have wheels of their own."""
    public = [Version(version.public) for version in versions]
    return Versions(" || ".join(f"=={v}" if v.is_postrelease else f"=={v},<{v}.post0" for v in public))


def _about_moves(before: Solution, after: Solution, names: Sequence[str]) -> Iterator[Finding]:
    usual, torch = before.pins[TORCH], after.pins[TORCH]
    if torch != usual:
        taken, other = (f"{each.version.public} ({each.build})" for each in (torch, usual))
        why = f"none is known for {other}"
        if any(is_beyond_catalogue(name, usual) for name in names):
            why = f"{other} is newer than torchpin's list of wheels, and may need a compiler"
        named = {line.name for line in before.goal.requirements} - {TORCH, *names}
        along = [str(after.pins[name]) for name in sorted(named.intersection(moved_back(before, after)))]
        price = f" That also means {listed(along)}." if along else ""
        same_version = torch.version.public == usual.version.public
        otherwise = f"--build {usual.build}" if same_version else f"Requiring torch=={usual.version.public}"
        message = (
            f"torch {taken} was taken for the prebuilt wheel of {listed(names)}: {why}.{price} "
            f"{otherwise}, or --prefer newest, chooses otherwise."
        )
        yield Finding(PREFERRED, "note", message, (TORCH, *names))
    for name in names:
        if (passed := before.pins.get(name)) and passed.version != after.pins[name].version:
            message = (
                f"{after.pins[name]} was taken for its prebuilt wheel: none of {passed.version} is known for this "
                f"torch. Requiring {name}=={passed.version} chooses otherwise."
            )
            yield Finding(PREFERRED, "note", message, (name,))


def _is_near(resolver: "Resolver", before: Solution, after: Solution) -> bool:
    """A package that the project names and that follows torch, as vllm does, loses the least."""
    if newly_compiled(before, after) or leaves_stated(before, after):
        return False
    named = {line.name for line in before.goal.requirements}
    for name in before.pins.keys() & after.pins.keys():
        days = days_between(after.pins[name], before.pins[name])
        if days > DAYS_WORTH["compiling"]:
            return False
        if days > DAYS_WORTH["free"] and name in named and _follows_torch(resolver, before.pins[name]):
            return False
    return True


def _follows_torch(resolver: "Resolver", release: Release) -> bool:
    if resolver.family.is_family(release.name) or has_wheels_by_torch(release.name):
        return False
    return any(dependency.name == TORCH for dependency in resolver.index.metadata(release).requires)


def _faults(resolver: "Resolver", solution: Solution, wishes: Sequence[Incompatibility]) -> list[Incompatibility]:
    """What the user would be warned of."""
    warnings = (rule for rule in resolver.verifier.holding(solution.pins) if reported(rule).severity != "note")
    return [*warnings, *(wish for wish in wishes if wish.holds(solution.pins))]
