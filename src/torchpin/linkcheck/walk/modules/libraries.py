"""Notes which compiled libraries the packages load, and makes a load fail when the walk is told that it would."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from torchpin.linkcheck import guesses, nodes
from torchpin.linkcheck.breaks import Use
from torchpin.linkcheck.walk.frame import SURE, Fault, Frame, Hop
from torchpin.linkcheck.walk.values import Location, Module

if TYPE_CHECKING:
    from torchpin.linkcheck.read.packages import Package


@dataclass
class Libraries:
    """All by package."""

    failing: Mapping[str, Collection[str]] = field(default_factory=dict)
    loaded: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    failed: dict[str, str] = field(default_factory=dict)  # the first failing library that it tried
    caught: dict[str, str] = field(default_factory=dict)  # the first whose failure a handler was seen to take
    dead_ends: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))


def on_import(frame: Frame, module: Module) -> None:
    """A folder's __init__ loads the extension that bears the folder's name, however it goes about that."""
    if module.package is None:
        return
    stem = module.name.replace(".", "/")
    extensions = module.package.extensions
    path = extensions.get(stem) or extensions.get(f"{stem}/__init__")
    if path is None and module.folder and "." not in module.name:
        path = extensions.get(f"{stem}/{stem}") if module.source and "import_module" in module.source.text() else None
    if path and (use := _load(frame, module.package, path)):
        module.faults.append(Fault("ImportError", SURE, (Hop(module, 0),), use))


def on_call(frame: Frame, call: nodes.Call, place: Location) -> bool:
    """Whether the call loads a library of the package that makes it."""
    callee, package = call.callee, frame.module.package
    name = callee.name if type(callee) is nodes.Attribute else callee.id if type(callee) is nodes.Name else ""
    if name not in guesses.LIBRARY_LOADERS or package is None or place.path not in package.libraries:
        return False
    frame.walk.import_doubts += 1
    if use := _load(frame, package, place.path):
        frame.fail("OSError", use)
    return True


def on_catch(frame: Frame, fault: Fault) -> None:
    if fault.use and fault.use.kind == "library" and fault.use.user:
        frame.walk.libraries.caught.setdefault(fault.use.user, fault.use.module)


def on_dead_end(frame: Frame, exception: str) -> None:
    """One that a package meets only after a failed load is that failure, which it had put off."""
    package, source, libraries = frame.module.package, frame.module.source, frame.walk.libraries
    if not (package and source and package.libraries and frame.level == SURE):
        return
    place = f"{source.path}:{frame.line}"
    if package.name not in libraries.failed:
        libraries.dead_ends[package.name].add(place)
    elif place not in libraries.dead_ends[package.name]:
        frame.fail(exception, _use(package, libraries.failed[package.name]))


def module_name(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


def _load(frame: Frame, package: Package, path: str) -> Use | None:
    """None if it loads."""
    libraries = frame.walk.libraries
    libraries.loaded[package.name].add(path)
    if path not in libraries.failing.get(package.name, ()):
        return None
    libraries.failed.setdefault(package.name, path)
    return _use(package, path)


def _use(package: Package, path: str) -> Use:
    return Use("library", path, user=package.name)
