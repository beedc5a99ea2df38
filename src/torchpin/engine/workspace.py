"""Everything a command needs about one project: its folder, the indexes, the rules and the cache."""

import logging
import os
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from torchpin.checkout.existing import tool_limits
from torchpin.checkout.extra_imports import offers_for
from torchpin.checkout.folder import SCHEMES, Folder
from torchpin.checkout.hashes import locked_on_ordinary_indexes
from torchpin.engine.budget import CheckBudget
from torchpin.engine.imports.reached import ProjectImport, reached_imports
from torchpin.index.simple.client import PackageIndex
from torchpin.index.simple.config import configured_indexes
from torchpin.index.simple.managed import ManagedIndex
from torchpin.index.simple.plan import IndexPlan, plan_indexes
from torchpin.index.simple.releases import TargetIndex
from torchpin.index.torch.family import BUILTIN, LIVE_TORCH_INDEX, OFF, TorchFamilyIndex
from torchpin.linkcheck.checker import mentions_of
from torchpin.linkcheck.own import OwnModules
from torchpin.linkcheck.unread import UnreadFiles
from torchpin.model.address import Address
from torchpin.model.errors import InputError
from torchpin.model.finding import Finding
from torchpin.model.locked_files import LockedFiles
from torchpin.model.mention_index import MentionIndex
from torchpin.model.project import Project, SourceFile
from torchpin.model.requirement import Origin
from torchpin.model.settings import Options, Settings
from torchpin.model.target import Target
from torchpin.net.cache import Cache
from torchpin.net.http import Http
from torchpin.project.load import load_project
from torchpin.project.settings import load_settings, project_root
from torchpin.rules.database import RuleSet, load_rules
from torchpin.rules.usage import CodeSearch
from torchpin.target.markers import applies

if TYPE_CHECKING:
    from torchpin.advisories.sources import Source
    from torchpin.index.installed.index import Installed

ADVISORIES_VARIABLE = "TORCHPIN_ADVISORIES"

log = logging.getLogger("torchpin")


class Workspace(Folder):
    """Nothing that it offers changes once it is open. Its copies share its connections and its budget."""

    def __init__(self, path: Path, options: Options, settings: Settings, project: Project, within: Path | None) -> None:
        super().__init__(path, options, settings, project, within)
        self.on_progress: Callable[[], None] | None = None
        self.budget = CheckBudget(1 if options.target_name else len(settings.targets) or 1)
        self.cache = Cache()
        self._config = configured_indexes()
        machine = self._config.connection
        trusted = (*machine.trusted_hosts, *project.index_rules.trusted_hosts)
        self.connection = machine._replace(cert=options.cert or machine.cert, trusted_hosts=trusted)
        self.http = Http(options.offline, self.connection)
        self.advisories = self._open_advisories()
        self._packages: dict[IndexPlan, PackageIndex] = {}
        self._indexes: dict[tuple[Target, str | bool | None], TorchFamilyIndex] = {}
        self._installed: dict[Target, Installed] = {}
        self._usage: dict[tuple[str, str], CodeSearch] = {}
        self._unread: dict[tuple[str, ...], UnreadFiles] = {}  # for the code of each copy

    @classmethod
    def open(
        cls,
        path: Path,
        options: Options,
        *,
        environ: Mapping[str, str] = os.environ,
        within: Path | None = None,
        needs_requirements: bool = True,
    ) -> Self:
        """`environ` is what the project's files may expand, and `within` the folder that they may not leave."""
        settings = load_settings(path, within)
        if options.output:
            settings = replace(settings, output=str(options.output.absolute()))
        if not options.project_indexes:
            torch_index = settings.torch_index if settings.torch_index in (BUILTIN, OFF) else None
            settings = replace(settings, index_url=None, torch_index=torch_index)
        if within and any(
            (url or "").lower().startswith("file:") for url in (settings.index_url, settings.torch_index)
        ):
            raise InputError(
                "names an index on the local disk, where the bot does not read", Origin(settings.path or "")
            )
        mirrors = (options.torch_index, os.environ.get("TORCHPIN_TORCH_INDEX"), settings.torch_index)
        try:
            project = load_project(
                path,
                settings,
                extras=options.extras,
                groups=options.groups,
                required=needs_requirements,
                environ=environ,
                within=within,
                indexes=options.project_indexes,
                torch_mirrors=tuple(url for url in mirrors if url and url.startswith(SCHEMES)),
            )
        except InputError as error:
            if needs_requirements or options.extras or options.groups:
                raise
            unread = Finding("unchecked", "warning", f"The project's requirements were not read: {error}")
            project = Project(project_root(path), findings=(unread,))
        return cls(path, options, settings, project, within)

    def without_code(self) -> Self:
        return self.with_code(())

    def with_code(self, code: tuple[SourceFile, ...], unread: tuple[Finding, ...] = ()) -> Self:
        other = copy(self)
        other._code, other._usage, other.own_modules = (code, unread), {}, OwnModules(self.project.root, code)
        return other

    def without_checks(self) -> Self:
        other = self.with_options(replace(self.options, rules=False, link_check=False))
        other.rules = RuleSet()
        return other

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for index in self._indexes.values():
            index.close()
        for unread in self._unread.values():
            unread.close()
        self.http.close()
        self.cache.close()

    def index(self, target: Target, stated_build: str | None = None) -> TorchFamilyIndex:
        """`stated_build` is preferred where the dependency file hints at none."""
        if (target, stated_build) not in self._indexes:
            self._indexes[target, stated_build] = self._open_index(TorchFamilyIndex, target, stated_build)
        return self._indexes[target, stated_build]

    def installed(self, target: Target) -> "Installed":
        """The packages of --env, which must have been given."""
        from torchpin.database.import_tables import modules_of
        from torchpin.index.installed.index import Installed

        assert self.environment
        if target not in self._installed:
            self._installed[target] = Installed(self.environment, target, modules_of)
        return self._installed[target]

    def installed_index(self, target: Target, *, alone: bool) -> TorchFamilyIndex:
        """The packages of --env: `alone`, or among the releases that could replace them."""
        from torchpin.index.installed.index import InstalledIndex

        if (target, alone) not in self._indexes:
            kind = partial(InstalledIndex, installed=self.installed(target), alone=alone)
            self._indexes[target, alone] = self._open_index(kind, target)
        return self._indexes[target, alone]

    def _open_index(
        self, kind: Callable[..., TorchFamilyIndex], target: Target, stated_build: str | None = None
    ) -> TorchFamilyIndex:
        twin = next((index for (t, _), index in self._indexes.items() if t.software == target.software), None)
        return kind(
            twin.base if twin else self._base_index(target),
            self.http,
            self.cache,
            target,
            torch_index=self.torch_index or LIVE_TORCH_INDEX,
            as_of=self.as_of,
            build_hint=(self.project.build_hint or stated_build) if self.options.project_indexes else None,
        )

    def _base_index(self, target: Target) -> TargetIndex:
        return ManagedIndex(self._packages_for(target), target, self.as_of, self.on_progress, tool_limits(self))

    def usage(self, target: Target) -> CodeSearch:
        """What the project's code uses on this target, whichever releases are chosen."""

        def read() -> MentionIndex:
            log.info("Reading the project's code, for Python %s", target.python_minor)
            self.unread_files.start()
            return mentions_of(self.cache, target, self.code)

        return self._usage.setdefault((target.python, target.platform), CodeSearch(read))

    def imports(self, target: Target) -> list[ProjectImport]:
        """Return the imports that the code reaches on this target and does not answer itself."""
        mentions, listed = self.usage(target).imports if self.code else (), bool(self.project.requirements)
        offers = offers_for(self, target, mentions) if mentions else {}
        return reached_imports(self.code, mentions, self.own_modules, target.python, offers, has_requirements=listed)

    @property
    def unread_files(self) -> UnreadFiles:
        key = tuple(f"{file.digest} {file.side} {file.path}" for file in self.code)
        if key not in self._unread:
            self._unread[key] = UnreadFiles(self.cache, self.code)
        return self._unread[key]

    @cached_property
    def own_modules(self) -> OwnModules:
        return OwnModules(self.project.root, self.code)

    @cached_property
    def rules(self) -> RuleSet:
        if not self.options.rules:
            return RuleSet()
        return load_rules(self.settings.rule_folders, self.settings.ignore, self.cache)

    def index_plan(self, target: Target) -> IndexPlan:
        given = self.options.index_url or self.settings.index_url
        if not (given or self._config.default.address.expanded).lower().startswith(SCHEMES):
            raise InputError("the index must be an http, https or file URL")
        lines = [line for line in self.project.indexes if applies(line.marker, target)]
        return plan_indexes(
            lines, self.project.index_rules, self._config, Address.parse(given) if given else None, self._locked
        )

    @cached_property
    def _locked(self) -> tuple[LockedFiles, ...]:
        return locked_on_ordinary_indexes(self)

    @property
    def default_index(self) -> Address:
        """PyPI, or what the user or the machine has put in its place."""
        return Address.parse(self.options.index_url) if self.options.index_url else self._config.default.address

    def _open_advisories(self) -> "Source | None":
        choice = self.options.advisories or os.environ.get(ADVISORIES_VARIABLE) or OFF
        if choice == OFF:
            return None
        from torchpin.advisories.sources import open_source

        return open_source(choice, self.http, self.cache)

    def _packages_for(self, target: Target) -> PackageIndex:
        plan = self.index_plan(target)
        if plan not in self._packages:
            self._packages[plan] = PackageIndex(self.http, self.cache, plan)
        return self._packages[plan]
