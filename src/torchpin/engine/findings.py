"""What is worth saying about a valid answer."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from torchpin.checkout.as_locked import about_unchecked
from torchpin.checkout.conda_export import about_idle_lines
from torchpin.engine.context import Context
from torchpin.engine.imports.check import NOT_SUPPLIED
from torchpin.engine.resolver import Resolver
from torchpin.model.advice import Choice, Move
from torchpin.model.finding import Finding, Remedy
from torchpin.model.release import Release, days_between
from torchpin.model.requirement import ProjectRequirement
from torchpin.project.names import listed_names
from torchpin.rules.matching import SECURITY_DOWNGRADE
from torchpin.solve.explain.reasons import latest
from torchpin.text import listed

_STALE_DAYS = 2 * 365


def about_project(resolver: Resolver) -> Iterator[Finding]:
    yield from resolver.project.findings
    yield from resolver.workspace.code_findings
    if resolver.workspace.code:
        yield from _unread_files(resolver)
        yield from resolver.workspace.unread_files.findings()
    for rule in (rule for rule in resolver.knowledge.unconditional() if not rule.terms):
        yield replace(rule.finding, severity="warning") if rule.finding.severity == "error" else rule.finding
    yield from about_unchecked(resolver.workspace, resolver.target, resolver.unchecked)


def _unread_files(resolver: Resolver) -> Iterator[Finding]:
    from torchpin.project.evidence.gather import unread_dependency_files

    if files := unread_dependency_files(resolver.project, resolver.workspace.code):
        shown = [*files[:3], f"{len(files) - 3} more"] if files[4:] else files
        message = f"What is listed in {listed(shown)} was not required."
        yield Finding("files-unread", "note", message, workarounds=("Name them in the `files` setting; * is allowed.",))


def about_files(resolver: Resolver, pins: Mapping[str, Release]) -> Iterator[Finding]:
    """What an installer will meet."""
    for name, release in pins.items():
        if release.unlisted or name in resolver.installed:
            continue
        metadata = resolver.index.metadata(release)
        if release.needs_compiling:
            pythons = f" It has wheels for Python {listed(release.wheel_pythons)}." if release.wheel_pythons else ""
            message = f"{release} has no wheel for this target, so installing it needs a compiler.{pythons}"
            yield Finding("needs-compiling", "warning", message, (name,), remedy=Remedy(apt=("build-essential",)))
        if release.yanked:
            yield Finding("yanked", "warning", f"{release} was yanked by its authors.", (name,))
        if not metadata.known:
            if release.torch_index_url and not release.file:
                message = f"{release} is known only from torchpin's catalogue, so its requirements went unchecked."
            else:
                message = f"{release} states its requirements only by running code, so they went unchecked."
            yield Finding("unchecked", "warning", message, (name,))
        for dependency in metadata.requires:
            if dependency.url:
                message = f"{release} takes {dependency.name} from a URL, which went unchecked."
                yield Finding("unchecked", "warning", message, (name, dependency.name))


def about_choices(resolver: Resolver, choices: Mapping[str, Choice]) -> Iterator[Finding]:
    for name, choice in choices.items():
        newest = latest(resolver.problem.domain(name))
        if choice.limit == "wheel":
            yield Finding("installable-preferred", "note", f"{choice.release} was taken: {choice.reason}.", (name,))
        if choice.limit == "own-needs" and newest and (days := days_between(choice.release, newest)) >= _STALE_DAYS:
            message = f"{choice.release} is {days // 365} years older than {newest.version}: {choice.reason}."
            remedy = f"Ask for a newer {name} in the requirements to see what stands in its way."
            yield Finding("old-release", "warning", message, (name,), workarounds=(remedy,))


def is_moot(finding: Finding, choices: Mapping[str, Choice]) -> bool:
    """A lost security fix is torchpin's doing, and worth a warning, only where a rule holds a package back."""
    if finding.id != SECURITY_DOWNGRADE:
        return False
    return not any(
        choices[name].limit == "rule" for name in finding.packages[1:] or finding.packages if name in choices
    )


def about_added(context: Context, lines: Sequence[ProjectRequirement], left_out: Collection[str]) -> Iterator[Finding]:
    if lines:
        names = sorted(line.name for line in lines)
        place = next(iter(context.project.files_read), "a new requirements.txt")
        purpose = "imports" if listed_names("pip", "setup-tools").isdisjoint(names) else "imports and builds"
        message = f"Added for the code's {purpose}: {listed(names)}. `torchpin advise --fix` writes that into {place}."
        yield Finding("imports-added", "note", message, tuple(names), remedy=Remedy(requirements=tuple(names)))
    yield from about_idle_lines(context.project.requirements, left_out)
    for name in sorted(set(left_out) - {line.name for line in context.project.requirements}):
        message = f"The code imports {name}, which cannot be installed here beside the rest."
        yield Finding(
            NOT_SUPPLIED, "warning", message, (name,), workarounds=("Add it to the requirements to see why.",)
        )


def moves_between(before: Mapping[str, str], after: Mapping[str, str], why: Mapping[str, str]) -> tuple[Move, ...]:
    names = sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))
    return tuple(Move(name, before.get(name), after.get(name), why.get(name, "")) for name in names)
