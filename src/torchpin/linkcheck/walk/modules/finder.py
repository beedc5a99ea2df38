"""Says which file an import would load: the project's, a pinned package's, or none."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property

from torchpin.database import import_tables
from torchpin.linkcheck import guesses
from torchpin.linkcheck.own import OwnCode
from torchpin.linkcheck.read.packages import Package
from torchpin.linkcheck.read.source import Source
from torchpin.linkcheck.walk.values import Module
from torchpin.model.project import compiled_stem


class Finder:
    def __init__(
        self,
        packages: Mapping[str, Package],
        opaque: Collection[str] | None,
        project: Mapping[str, Source],
        stdlib: import_tables.StandardLibrary,
    ) -> None:
        """`opaque` is None when anything at all may be installed beside these packages."""
        self.packages = packages
        self.read: set[str] = set()  # the packages of which more was asked than their top-level modules
        self.project = project
        self.path_changers: set[Package] = set()  # they put a folder of their own on sys.path
        self.folders_on_path: dict[Package, set[str]] = defaultdict(set)  # of loaded modules that touch sys.path
        self.hooks: dict[Package, list[Source]] = defaultdict(list)  # loaded modules that touch the import system
        self.knows_the_pins = opaque is not None
        self._opaque = opaque
        self._stdlib = stdlib
        self.by_module: dict[str, list[Package]] = defaultdict(list)
        for name in sorted(packages):
            for module in packages[name].top_level():
                self.by_module[module].append(packages[name])
            if packages[name].has_path_file:
                self.path_changers.add(packages[name])
        self._project_folders = {path[:end] for path in project for end, letter in enumerate(path) if letter == "/"}
        self._compiled = set(filter(None, map(compiled_stem, project)))
        self.own = OwnCode(project, lambda path: project[path].text())

    def suppliers(self, name: str) -> list[Package]:
        return self.by_module.get(name.partition(".")[0], [])

    def open(self, name: str) -> Package:
        """Return a pinned package whose version or files are about to decide something."""
        self.read.add(name)
        return self.packages[name]

    def installed(self, name: str) -> Module | None:
        """A new, empty module for what the pinned packages have under this dotted name."""
        base, candidates = name.replace(".", "/"), [self.open(package.name) for package in self.suppliers(name)]
        found = [module for package in candidates if (module := _in_package(package, name, base))]
        if found:
            # Which of two packages wrote the file last is up to the installer.
            found[0].open = found[0].open or len(found) > 1
            found[0].unreadable = found[0].unreadable or (len(found) > 1 and found[0].source is None)
            return found[0]
        holders = [package for package in candidates if base in package.folders]
        if holders:
            return Module(name, holders[0] if len(holders) == 1 else None, folder=base, unreadable=True)
        return None

    def has_submodule(self, parent: Module, name: str) -> bool:
        if parent.folder is None:
            return False
        found = self.local_path(f"{parent.folder}/{name}") if parent.local else self.installed(f"{parent.name}.{name}")
        return found is not None

    def local_path(self, base: str) -> str | None:
        """The project's file, or else its folder or compiled module, for a path without its suffix."""
        for path in (f"{base}/__init__.py", f"{base}.py"):
            if path in self.project:
                return path
        return base if base in self._project_folders or base in self._compiled else None

    def local_top_level(self, name: str, importer: Module) -> str | None:
        """Looks beside the importer and in each folder above it, as running one script or another would."""
        folder = posixpath.dirname(importer.source.path) if importer.source else ""
        installed = bool(self.suppliers(name)) or self._stdlib.has_module(name) is not None
        folders = [folder]
        while folders[-1] not in ("", "/"):
            folders.append(posixpath.dirname(folders[-1]))
        for each in (*folders, "src"):
            path = self.local_path(posixpath.join(each, name))
            # A package's own folder is not on sys.path, and a bare folder gives way to anything installed.
            is_bare = path not in self.project and path not in self._compiled
            if path and not (installed and (posixpath.join(each, "__init__.py") in self.project or is_bare)):
                return path
        return None

    def may_be_hooked(self, package: Package, name: str) -> bool:
        """Packages keep an old module name alive with an import hook that lists it."""
        return any(
            f".{name}{quote}" in source.text() or f"{quote}{name}{quote}" in source.text()
            for source in self.hooks[package]
            for quote in "\"'"
        )

    def is_made_by_hook(self, package: Package, folder: str) -> bool:
        """A package that has an import hook and no public module of its own gets them all from the hook."""
        hooks = (source for source in self.hooks[package] if posixpath.dirname(source.path) == folder)
        return any("meta_path" in source.text() for source in hooks) and all(
            posixpath.basename(path).startswith("_") for path in package.files if posixpath.dirname(path) == folder
        )

    def may_lead_to(self, hook: Source, package: Package, name: str) -> bool:
        """A file that only changes `__path__` can reach no module but a real one, in a package that it names."""
        text = hook.text()
        if "meta_path" in text or self.has_unknown_requirements or (name in self.by_module and name in text):
            return True
        named = [
            self.open(each.name)
            for top, packages in self.by_module.items()
            if re.search(rf"\b{top}\b", text)
            for each in packages
        ]
        return any(
            each.problem or f"{holder}/{name}.py" in each.files or f"{holder}/{name}" in each.source_folders
            for each in (package, *named)
            for holder in each.inner_names.get(name, ())
        ) or any(stem.endswith(f"/{name}") for stem in package.compiled)

    def project_binds(self, attribute: str, *, or_defined: bool) -> bool:
        """As `Bindings.has`, for all of the project's files."""
        return attribute in self._stored_by_project or (or_defined and attribute in self._defined_by_project)

    @cached_property
    def _stored_by_project(self) -> set[str]:
        return {name for source in self.project.values() for name in source.bindings.stored.split()}

    @cached_property
    def _defined_by_project(self) -> set[str]:
        return {name for source in self.project.values() for name in source.bindings.defined.split()}

    def supplies(self, name: str, importer: Module) -> bool | None:
        """Whether a top-level module can be imported; None when that cannot be told."""
        if self.suppliers(name):
            return True
        if self._stdlib.has_module(name) is not None or self.may_be_hidden(name, importer):
            return None
        return False

    def may_be_installed(self, package: str) -> bool:
        unread = self._opaque is None or package in self._opaque
        return unread or import_tables.is_installer_tool(package) or self.has_unknown_requirements

    def may_be_hidden(self, name: str, importer: Module) -> bool:
        """Could something that was not read supply this module?"""
        top = name.partition(".")[0]
        if self._opaque is None or (self.own.has_name(top) and (importer.local or not import_tables.suppliers(name))):
            return True
        if any(_vendors(package, top, self.folders_on_path[package]) for package in self.path_changers):
            return True
        unread = {package.name for package in self.packages.values() if package.problem or not package.is_built}
        unread.update(self._opaque)
        if known := import_tables.suppliers(name):
            # A package that has the module only through an import hook is installed, yet lists no such file.
            hooked = self._stdlib.has_module(top) is False and any(each in self.packages for each in known)
            return hooked or not unread.isdisjoint(known)
        return any(
            not import_tables.is_installer_tool(each) and (each in self._opaque or _may_build(self.packages[each], top))
            for each in sorted(unread)
        )

    @property
    def has_unknown_requirements(self) -> bool:
        """Something is installed whose own requirements are not known."""
        return any(not import_tables.is_installer_tool(each) for each in self._opaque or ())


def _may_build(package: Package, module: str) -> bool:
    """Whether installing an sdist may bring this top-level module, which is not among its files."""
    if package.problem or not package.states_requirements or module.startswith("_") or module in package.inner_names:
        return True
    if any(word in module.lower() for word in (package.name.replace("-", "_"), *map(str.lower, package.top_level()))):
        return True
    return package.files_with(module) != []  # it would import an extension of its own


def _vendors(package: Package, name: str, on_path: set[str]) -> bool:
    """Whether the package has a copy of the module, in a folder that it may put on sys.path."""
    return any(
        f"{holder}/__init__.py" not in package.files
        or "/" not in holder
        or guesses.is_vendor_folder(holder)
        or any(f"{folder}/".startswith(f"{holder}/") for folder in on_path)
        for holder in package.inner_names.get(name, ())
    )


def _in_package(package: Package, name: str, base: str) -> Module | None:
    for stem, folder in ((f"{base}/__init__", base), (base, None)):
        has_source, has_stub = f"{stem}.py" in package.files, f"{stem}.pyi" in package.files
        if has_source or stem in package.compiled or (has_stub and not folder):
            module = Module(name, package, folder=folder, open=not has_source)
            module.source = package.source(f"{stem}.py") if has_source else None
            if not has_stub and f"{base}/__init__.pyi" in package.files:
                stem, has_stub = f"{base}/__init__", True
            module.stub = package.source(f"{stem}.pyi") if has_stub else None
            return module
    return None
