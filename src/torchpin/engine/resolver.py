"""One project on one target: its index, what is known before the search, and the checks of chosen pins."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from torchpin.engine.checks.budget import CheckBudget
from torchpin.engine.checks.registry import CHECKS, link_checker
from torchpin.engine.conda import for_pip
from torchpin.engine.imports.supply import ImportSupply
from torchpin.engine.knowledge import SOURCES, AllKnowledge
from torchpin.engine.pins.locks import as_locked
from torchpin.engine.preferences.stated import era_of, for_target, stated_additions, stated_build, stated_versions
from torchpin.index.makers import MakersIndex
from torchpin.index.narrowed import NarrowedIndex
from torchpin.index.torch.family import TorchFamilyIndex
from torchpin.linkcheck.checker import LinkChecker
from torchpin.model.ports import PinCheck
from torchpin.model.project import Project
from torchpin.model.release import Release
from torchpin.model.requirement import ProjectRequirement
from torchpin.model.statement import Statement
from torchpin.model.target import Target
from torchpin.rules.matching import RuleKnowledge
from torchpin.solve.search.goal import Goal
from torchpin.solve.search.problem import Problem
from torchpin.solve.verifier import Verifier
from torchpin.target.markers import applies

if TYPE_CHECKING:
    from torchpin.engine.workspace import Workspace


@dataclass(frozen=True, eq=False)
class Resolver:
    """Made by `Workspace.resolver`, and varied with `replace`. Its parts, built on first use, raise Undecided."""

    workspace: "Workspace"
    target: Target
    installed: Mapping[str, Release] = field(default_factory=dict)  # these stay, whatever the index offers
    unknown: frozenset[str] = frozenset()  # packages that may be there, at any version
    judging: bool = False  # the pins exist already, so nothing is being chosen
    advising: bool = False  # what the authors state counts, and so does the project's period
    left_out: frozenset[str] = frozenset()  # packages that are not added, although the code imports them
    budget: CheckBudget = field(default_factory=CheckBudget)  # shared with its copies; without a limit by default
    first_python: str | None = None  # of the resolver that `on` made this one from
    on_disk: bool = False  # what --env has is read from there; while `judging`, no index is asked

    def on(self, target: Target) -> "Resolver":
        return replace(self, target=target, first_python=self.first_python or self.target.python)

    def without(self, lines: Collection[ProjectRequirement]) -> "Resolver":
        """As if these requirements were installed apart."""
        return replace(self, unknown=self.unknown.union(line.name for line in lines))

    @cached_property
    def statements(self) -> list[Statement]:
        return for_target(self.workspace.statements, self.target) if self.advising else []

    @cached_property
    def family(self) -> TorchFamilyIndex:
        if self.on_disk:
            return self.workspace.installed_index(self.target, alone=self.judging)
        follows = self.workspace.prefer != "newest"
        return self.workspace.index(self.target, stated_build(self.statements, self.target) if follows else None)

    @cached_property
    def index(self) -> NarrowedIndex:
        offered = MakersIndex(self.family, self.target, self.workspace.as_of)
        return NarrowedIndex(offered, self.installed, wheels_only=self.workspace.options.only_binary)

    @cached_property
    def project(self) -> Project:
        """The workspace's project, as far as pip can install it."""
        project = as_locked(self.workspace, self.target)
        # Which packages the code imports hardly depends on the Python, and each reading of a large project is slow.
        read_on = replace(self.target, python=self.first_python or self.target.python)
        return project if self.judging else for_pip(project, self.workspace, self.target, self.index, read_on)

    @cached_property
    def unchecked(self) -> tuple[ProjectRequirement, ...]:
        """The git, URL and path requirements, less those that can be read from the disk."""
        readable = self.workspace.installed(self.target).releases if self.on_disk else {}
        lines = (line for line in self.project.requirements if line.url and line.name not in readable)
        return tuple(line for line in lines if applies(line.marker, self.target))

    @cached_property
    def provided(self) -> frozenset[str]:
        """Packages that do not come from an index. Whatever asks for one is taken as met."""
        return self.unknown.union(filter(None, (self.project.name, *(line.name for line in self.unchecked))))

    @cached_property
    def declared_goal(self) -> Goal:
        """Less the packages that only the code shows a need for, so it costs no reading of the code."""
        goal = Goal(
            self._checkable(self.project.requirements),
            self._checkable(self.project.constraints),
            stated=stated_versions(self),
            period=self.workspace.period if self.advising else None,
        )
        return replace(goal, era=era_of(goal, self))

    @cached_property
    def goal(self) -> Goal:
        goal, optional = self.declared_goal, frozenset(line for line, needed in self.additions.items() if not needed)
        return replace(goal, requirements=(*goal.requirements, *self.additions), optional=optional)

    @cached_property
    def additions(self) -> dict[ProjectRequirement, bool]:
        return stated_additions(self)

    @cached_property
    def problem(self) -> Problem:
        return Problem(self.index, self.knowledge, self._overrides, self.provided)

    @cached_property
    def verifier(self) -> Verifier:
        return Verifier(self.index, self.knowledge, self._overrides, self.provided)

    @cached_property
    def rules(self) -> RuleKnowledge:
        workspace = self.workspace
        code = workspace.usage(self.target) if workspace.code else None
        return RuleKnowledge(workspace.rules, self.target, self.project, code, keep_security_fixes=not self.judging)

    @cached_property
    def imports(self) -> ImportSupply:
        return ImportSupply(self)

    @cached_property
    def links(self) -> LinkChecker | None:
        """None when the link check is turned off."""
        return link_checker(self) if self.workspace.link_check else None

    @cached_property
    def knowledge(self) -> AllKnowledge:
        return AllKnowledge([make(self) for make in SOURCES])

    @cached_property
    def checks(self) -> list[PinCheck[Any]]:
        return [check for make in CHECKS if (check := make(self))]

    @property
    def _overrides(self) -> dict[str, str]:
        return {line.name: line.specifier for line in self._checkable(self.project.overrides)}

    def _checkable(self, lines: Sequence[ProjectRequirement]) -> tuple[ProjectRequirement, ...]:
        applicable = (line for line in lines if applies(line.marker, self.target))
        return tuple(line for line in applicable if not line.url and line.name not in self.provided)
