"""Follows `__file__` and `__path__` as far as a listing, for packages that import whatever their folder holds."""

from __future__ import annotations

import posixpath
from collections.abc import Collection
from fnmatch import fnmatchcase

from torchpin.linkcheck.walk.frame import Frame
from torchpin.linkcheck.walk.values import (
    AMBIENT,
    UNSET,
    Arguments,
    External,
    Items,
    Location,
    Method,
    Module,
    Value,
)

FINDER = External("pkgutil.finder")  # the first of the three fields that pkgutil gives for each module
MODULE_FIELDS = ("module_finder", "name", "ispkg")

_SAME_PLACE = frozenset(
    {"abspath", "realpath", "normpath", "Path", "PurePath", "str", "fspath", "resolve", "absolute", "as_posix"}
)
_LIBRARIES = ("os.", "pathlib.", "glob.", "pkgutil.", "builtins.str")


def own_place(frame: Frame, module: Module, name: str) -> Value:
    """The value of `__file__` or `__path__`."""
    if module.source is None or frame.walk.probing:
        return AMBIENT
    path, package = module.source.path, module.package
    file = Location(path, package.files, package.libraries) if package else Location(path, frame.walk.finder.project)
    return file if name == "__file__" else Items([_at(file, "..")])


def attribute(place: Location, name: str) -> Value:
    filename = posixpath.basename(place.path)
    stem, suffix = posixpath.splitext(filename)
    parts = {"parent": _at(place, ".."), "name": filename, "stem": stem, "suffix": suffix, "origin": place}
    return parts.get(name, Method(place, name))


def call_library(name: str, given: Arguments) -> Value:
    """A standard function of a path. UNSET if it is given none."""
    first = given.positional[0] if given.positional else given.keywords.get("path")
    if type(first) is Items and len(first.items) == 1 and name.startswith("pkgutil."):
        first = first.items[0]
    if name in ("os.path.splitext", "os.path.basename") and type(first) is str and "\\" not in first:
        return posixpath.splitext(first) if name.endswith("splitext") else posixpath.basename(first)
    if type(first) is Location and name == "importlib.machinery.FileFinder":
        return first
    if type(first) is not Location or not name.startswith(_LIBRARIES):
        return UNSET
    return call(first, name.rpartition(".")[2], [*given.positional[1:], *filter(None, [given.keywords.get("prefix")])])


def call(place: Location, name: str, arguments: list[Value]) -> Value:
    """A function or a method of a path, by its last name."""
    if not all(type(each) is str for each in arguments):
        return AMBIENT
    if name in _SAME_PLACE or name in ("join", "joinpath"):
        return _at(place, *arguments)
    match name, arguments:
        case "dirname", []:
            return _at(place, "..")
        case "basename", []:
            return posixpath.basename(place.path)
        case "endswith", [suffix]:
            return place.path.endswith(suffix)
        case (("exists" | "isfile" | "is_file"), []) if place.path in place.libraries:
            return True
        case "find_spec", [module]:  # of a FileFinder, with the extension's path standing in for its spec
            return next(iter(_libraries(place, f"{module}.*")), AMBIENT)
        case (("isfile" | "is_file" | "isdir" | "is_dir"), []):
            is_file = place.path in place.files
            return is_file == name.endswith("file") if is_file or _entries(place) else AMBIENT
        case "listdir", []:
            return _listing(_entries(place))
        case "iterdir" | "scandir", []:
            return _listing([_at(place, each) for each in _entries(place)])
        case "glob", [] | [_]:
            folder, pattern = _at(place, *arguments, ".."), posixpath.basename(_at(place, *arguments).path)
            entries = [_at(folder, each) for each in _entries(folder) if fnmatchcase(each, pattern)]
            return _listing(entries or _libraries(folder, pattern))
        case "iter_modules" | "walk_packages", [] | [_]:
            return _listing([(FINDER, "".join(arguments) + each, is_package) for each, is_package in _modules(place)])
    return AMBIENT


def filenames(place: Location) -> Value:
    return _listing([each for each in _entries(place) if _at(place, each).path in place.files])


def _at(place: Location, *parts: str) -> Location:
    return Location(posixpath.normpath(posixpath.join(place.path, *parts)), place.files, place.libraries)


def _entries(place: Location) -> list[str]:
    """Only Python files, and the folders that hold some."""
    start = "" if place.path == "." else place.path + "/"
    return sorted({path[len(start) :].partition("/")[0] for path in place.files if path.startswith(start)})


def _libraries(folder: Location, pattern: str) -> list[Location]:
    names = (posixpath.basename(path) for path in folder.libraries if posixpath.dirname(path) == folder.path)
    return [_at(folder, name) for name in sorted(names) if fnmatchcase(name, pattern)]


def _modules(place: Location) -> list[tuple[str, bool]]:
    return [
        (each.removesuffix(".py"), not each.endswith(".py"))
        for each in _entries(place)
        if (each.endswith(".py") and each != "__init__.py") or _at(place, each, "__init__.py").path in place.files
    ]


def _listing(entries: Collection[Value]) -> Value:
    return Items(list(entries)) if entries else AMBIENT
