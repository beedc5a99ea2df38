"""A conda file can name packages and versions that only conda has, or that only conda has ready built."""

from dataclasses import replace
from typing import TYPE_CHECKING

from packaging.utils import canonicalize_name

from torchpin.engine.imports.reached import reached_imports
from torchpin.linkcheck.popular import possible_suppliers
from torchpin.model.finding import Finding
from torchpin.model.ports import Index
from torchpin.model.project import Project
from torchpin.model.requirement import ProjectRequirement
from torchpin.model.target import Target
from torchpin.solve.search.domain import Domain
from torchpin.target.markers import applies
from torchpin.text import listed

if TYPE_CHECKING:
    from torchpin.engine.workspace import Workspace


def for_pip(project: Project, workspace: "Workspace", target: Target, index: Index, read_on: Target) -> Project:
    """The project as far as pip can install it, with a warning for each difference.

    The code's imports are those that it makes on the target `read_on`.
    """
    return _without_idle_builds(_without_conda_only(project, target, index), workspace, read_on, index)


def _without_conda_only(project: Project, target: Target, index: Index) -> Project:
    """The project with each such line loosened or left out, and a warning: it is not wrong, only not about pip."""
    lines = [line for line in project.requirements if line.from_conda and applies(line.marker, target)]
    for line in lines:
        index.prefetch(line.name, line.specifier)
    kept, findings = dict.fromkeys(project.requirements, True), []
    for line in lines:
        domain = Domain(line.name, index.releases(line.name))
        if line.name == project.name or domain.matching(line.specifier):
            continue
        kept[line] = False
        message = f"The index has no {line.name}, so the line was left out; conda has to supply it."
        if domain.releases:
            series = ".".join(line.specifier.lstrip("=").split(".")[:2])
            near = f"=={series}.*" if series.replace(".", "").isdecimal() else ""
            loose = replace(line, specifier=near if domain.matching(near) else "")
            kept[loose] = True
            message = f"The index has no {line}, so {loose} was asked for instead."
        findings.append(Finding("conda-only", "warning", message, (line.name,), line.origin))
    if not findings:
        return project
    requirements = tuple(line for line, stays in kept.items() if stays)
    return replace(project, requirements=requirements, findings=(*project.findings, *findings))


def _without_idle_builds(project: Project, workspace: "Workspace", target: Target, index: Index) -> Project:
    """An export lists all that was installed, and pip would have to compile much of it for nothing.

    Such a line becomes a constraint, so its version still holds if another package needs it.
    """
    lines = [line for line in project.requirements if line.from_conda and _pins_a_source_build(line, index)]
    if not (lines and workspace.code):
        return project
    modules = [use.module for use in reached_imports(workspace, target)]
    imported = {name for module in modules for name in possible_suppliers(module)}
    imported.update(canonicalize_name(module.partition(".")[0]) for module in modules)
    idle = [line for line in lines if line.name not in imported]
    if not idle:
        return project
    names = [line.name for line in idle]
    message = (
        f"conda has {listed(names)} ready built, but pip would have to compile that and the code does not import it, "
        "so it is installed only where another package needs it."
    )
    return replace(
        project,
        requirements=tuple(line for line in project.requirements if line not in idle),
        constraints=(*project.constraints, *(replace(line, extras=frozenset()) for line in idle)),
        findings=(*project.findings, Finding("conda-only", "warning", message, tuple(names), idle[0].origin)),
    )


def _pins_a_source_build(line: ProjectRequirement, index: Index) -> bool:
    if not line.specifier.startswith("==") or line.specifier.endswith("*"):
        return False
    domain = Domain(line.name, index.releases(line.name))
    usable = domain.matching(line.specifier) & domain.usable
    return bool(usable) and not usable & ~domain.needs_compiling
