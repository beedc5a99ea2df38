"""The parts of the standard library that guards, lazy imports and decorators are made of."""

from __future__ import annotations

import re
from collections.abc import Callable

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion

from torchpin.linkcheck import guesses
from torchpin.linkcheck.breaks import Use
from torchpin.linkcheck.walk import attributes, calls
from torchpin.linkcheck.walk.frame import DOUBT, SURE, Frame, Misfit
from torchpin.linkcheck.walk.modules import folders, imports
from torchpin.linkcheck.walk.objects import decorators, hints
from torchpin.linkcheck.walk.stdlib import containers, keywords
from torchpin.linkcheck.walk.values import (
    AMBIENT,
    DATA,
    UNSET,
    Arguments,
    Class,
    Descriptor,
    External,
    Function,
    Instance,
    Items,
    Location,
    Module,
    Namespace,
    PackageVersion,
    Super,
    Table,
    Typed,
    Unknown,
    Value,
    VersionNumber,
    VersionPart,
    VersionText,
    elements,
    is_constant,
    truth,
    unknown_from,
    version_text,
)

_PLATFORMS = {
    "linux": ("linux", "posix", "Linux"),
    "windows": ("win32", "nt", "Windows"),
    "macos": ("darwin", "posix", "Darwin"),
}
_ABOUT_THE_ENVIRONMENT = re.compile(r"(?:sys|platform|importlib|inspect|pkgutil|sysconfig|ctypes)\.|shutil\.which")
_UNCHANGED = External("unchanged")  # a decorator that leaves calls as they are
_OPERATORS = {"eq": "Eq", "ne": "NotEq", "lt": "Lt", "le": "LtE", "gt": "Gt", "ge": "GtE"}
_CONSTANT_TYPES = {"builtins.str": str, "builtins.int": int, "builtins.bool": bool, "builtins.tuple": tuple}


def attribute(frame: Frame, holder: External, name: str, exception: str) -> Value:
    walk, full = frame.walk, f"{holder.name}.{name}"
    match full:
        case "sys.version_info":
            walk.saw_version = True
            return walk.version_info
        case "sys.platform":
            return _PLATFORMS[walk.target.system][0]
        case "os.name":
            return _PLATFORMS[walk.target.system][1]
        case "typing.TYPE_CHECKING":
            return False
    if walk.stdlib.lacks_name(holder.name, name) or walk.stdlib.has_module(full) is False:
        walk.changes.note_read(frame, walk.patched, full)
        if full not in walk.patched:
            frame.fail(exception, Use("name", holder.name, name, frame.module.owner))
            return DATA
    if holder.name in ("sys", "os") or not walk.stdlib.is_surveyed or name.startswith("_"):
        walk.lookup_doubts += 1
        walk.import_doubts += exception == "ImportError"
    return External(full) if len(full) < 200 else DATA


def as_version(callee: str, given: Arguments) -> Value:
    """The result of calling a version parser. UNSET for any other call."""
    if callee not in guesses.VERSION_PARSERS or len(given.positional) != 1:
        return UNSET
    text = given.positional[0]
    if isinstance(text, str) and ("." in text or text.isdecimal()):
        try:
            version = PackageVersion(text)
            version.package = text.package if type(text) is VersionText else None
            return version
        except InvalidVersion:
            pass
    return UNSET if callee == "parse" and text is not AMBIENT else AMBIENT


def call(frame: Frame, callee: External, given: Arguments) -> Value:
    name = callee.name
    if (version := as_version(name.rpartition(".")[2], given)) is not UNSET:
        return version
    if (handler := _CALLS.get(name)) and (result := handler(frame, given, *_padded(given))) is not UNSET:
        frame.walk.lookup_doubts += type(result) is Unknown
        return result
    if (result := folders.call_library(name, given)) is not UNSET:
        frame.walk.lookup_doubts += 1
        return result
    if name == "builtins.object.__init__" and (given.positional or given.keywords):
        _check_empty_initialiser(frame, given)
    if name in ("builtins.exec", "builtins.eval") and frame.function is None and len(given.positional) == 1:
        frame.module.open = frame.module.open or name == "builtins.exec"
    if name.startswith("builtins.") and name != "builtins.exec":
        frame.walk.lookup_doubts += 1
        return unknown_from(*given.positional)
    if name.startswith("sys.modules."):
        frame.module.aliases = frame.module.aliases or name.endswith(("update", "setdefault"))
    result = calls.not_followed(frame, callee, given)
    if name.startswith(("importlib.", "ctypes.")):
        frame.walk.import_doubts += 1
    return AMBIENT if _ABOUT_THE_ENVIRONMENT.match(name) else result


def _python_version(frame: Frame, *_: object) -> Value:
    frame.walk.saw_version = True
    return frame.walk.target.python


def _padded(given: Arguments) -> list[Value]:
    return [*given.positional, UNSET, UNSET, UNSET][:3]


def _check_empty_initialiser(frame: Frame, given: Arguments) -> None:
    """`super().__init__(x)` where another package's base class no longer has an __init__."""
    owner = frame.function.owner if frame.function else None
    if owner is None:
        return
    if given.author:
        if given.keywords and owner.module.owner not in (None, given.author.owner) and frame.level == SURE:
            use = Use("call", "builtins", "object.__init__", given.author.owner, owner.module.owner)
            keyword = next(iter(given.keywords))
            frame.fail("TypeError", use, Misfit(f"takes no argument '{keyword}'", keyword))
        return
    for base in attributes.lineage(owner)[1:2]:
        if type(base) is Class and base.module.package and base.module.owner != frame.module.owner:
            shape = len(given.positional) + 1, tuple(given.keywords)
            use = Use("call", base.module.name, f"{base.name}.__init__", frame.module.owner, base.module.owner, *shape)
            frame.fail("TypeError", use, Misfit("takes no arguments"))


def _hasattr(frame: Frame, holder: Value, name: Value) -> Value:
    outer, frame.walk.only_asking = frame.walk.only_asking, True
    try:
        return attributes.has(frame, holder, name)
    finally:
        frame.walk.only_asking = outer


def _getattr(frame: Frame, _: Arguments, holder: Value, name: Value, default: Value) -> Value:
    if type(name) is not str:
        frame.walk.lookup_doubts += 1
        return AMBIENT if type(holder) is Module else DATA
    if default is UNSET:
        return attributes.load(frame, holder, name)
    present = _hasattr(frame, holder, name)
    if type(present) is bool:
        return attributes.load(frame, holder, name) if present else default
    return AMBIENT if type(holder) in (Module, External) or holder is AMBIENT else DATA


def _namespace(frame: Frame, _: Arguments, holder: Value, *__: Value) -> Value:
    if type(holder) is Module:
        return Namespace(holder)
    return Namespace(frame.module) if holder is UNSET and frame.names is frame.module.names else DATA


def _super(frame: Frame, _: Arguments, after: Value, receiver: Value, __: Value) -> Value:
    if after is UNSET and frame.function:
        after, receiver = frame.function.owner, frame.receiver
    return Super(after, receiver) if type(after) is Class else DATA


def _isinstance(_: Frame, __: Arguments, value: Value, kinds: Value, ___: Value) -> Value:
    kinds = kinds if type(kinds) is tuple else (kinds,)
    if type(value) is Instance and any(
        kind is each for kind in kinds for each in attributes.lineage(value.of) if each is not AMBIENT
    ):
        return True
    if kinds == (External("builtins.type"),) and type(value) in (Class, Function):
        return type(value) is Class
    if type(value) is PackageVersion and all(type(kind) is Class and kind.name == "Version" for kind in kinds):
        return True
    if type(value) is PackageVersion and kinds == (External("builtins.str"),):
        return False
    if is_constant(value) and all(type(kind) is External and kind.name in _CONSTANT_TYPES for kind in kinds):
        return isinstance(value, tuple(_CONSTANT_TYPES[kind.name] for kind in kinds))
    return unknown_from(value)


def _callable(_: Frame, __: Arguments, value: Value, *___: Value) -> Value:
    return True if type(value) in (Function, Class) else False if is_constant(value) else UNSET


def _convert(to: str) -> Callable[..., Value]:
    def convert(_: Frame, given: Arguments, value: Value, *__: Value) -> Value:
        items = elements(value)
        if len(given.positional) != 1 or given.keywords:
            return UNSET
        if to == "int" and type(value) is VersionPart and value.package:
            return VersionNumber.of(int(value), value.package, value.before)
        if to == "list" and type(value) is Items and value.pairs_of and value.pairs_of.kept:
            return Items(list(value.items), value.complete, pairs_of=value.pairs_of)
        if to == "int" and (type(value) is int or (isinstance(value, str) and value.isdecimal() and len(value) < 20)):
            return int(value)
        if to == "str" and type(value) is Location:
            return value
        if to == "sorted" and items and all(type(each) in (str, Location) for each in items):
            return Items(sorted(items, key=lambda each: getattr(each, "path", each)))
        if to == "str" and (isinstance(value, str) or type(value) is PackageVersion):
            return value if isinstance(value, str) else version_text(value, value.package)
        if to == "bool" and truth(value) is not None:
            return truth(value)
        if to == "len" and items is not None and (type(value) is tuple or getattr(value, "counted", False)):
            return len(items)
        if to in ("tuple", "list") and items:
            return containers.bounded(tuple(items)) if to == "tuple" else Items(items)
        if to in ("any", "all") and items and None not in map(truth, items):
            return (any if to == "any" else all)(map(truth, items))
        return unknown_from(value, *(items or ()))

    return convert


def _map(frame: Frame, given: Arguments, function: Value, source: Value, _: Value) -> Value:
    items = elements(source)
    if type(function) is not External or not items or len(given.positional) != 2 or function.name == "builtins.map":
        return UNSET
    return Items([call(frame, function, Arguments([item])) for item in items])


def _iterator(frame: Frame, _: Arguments, value: Value, *__: Value) -> Value:
    if not frame.module.local or type(value) not in (Instance, Typed):
        return UNSET
    method, given = attributes.load(frame, value, "__iter__"), Arguments()
    result = calls.call(frame, method, given)
    return hints.result_of(frame, method, given, result) if type(result) is Unknown else result


def _import_module(frame: Frame, given: Arguments, name: Value, package: Value, _: Value) -> Value:
    package = given.keywords.get("package", package)
    if type(name) is str and name.startswith(".") and type(package) is str:
        name = imports.absolute(package, len(name) - len(name.lstrip(".")), name.lstrip("."))
    if type(name) is not str or name.startswith(".") or not name:
        frame.walk.import_doubts += 1
        return AMBIENT
    return imports.load(frame, name)


def _dunder_import(frame: Frame, given: Arguments, name: Value, *_: Value) -> Value:
    if len(given.positional) != 1 or given.keywords:
        frame.walk.import_doubts += 1
        return AMBIENT
    module = _import_module(frame, given, name, UNSET, UNSET)
    return module if type(name) is str and "." not in name else AMBIENT


def _find_spec(frame: Frame, _: Arguments, name: Value, *__: Value) -> Value:
    if type(name) is str and frame.module.package and name.replace(".", "/") in frame.module.package.extensions:
        return attributes.SOMETHING
    found = frame.walk.finder.supplies(name, frame.module) if type(name) is str and "." not in name else None
    return AMBIENT if found is None else attributes.SOMETHING if found else None


def _distribution_version(frame: Frame, _: Arguments, name: Value, *__: Value) -> Value:
    if type(name) is not str:
        return UNSET
    finder, package = frame.walk.finder, canonicalize_name(name)
    if package in finder.packages:
        return version_text(finder.open(package).release.version, package)
    if frame.level == DOUBT or finder.may_be_installed(package):
        return UNSET
    frame.fail("PackageNotFoundError")
    return AMBIENT


def _distributions(frame: Frame, *_: Value) -> Value:
    suppliers = frame.walk.finder.by_module.items()
    return Table({name: Items([each.name for each in packages], counted=True) for name, packages in suppliers}, False)


def _environment_variable(frame: Frame, given: Arguments, name: Value, default: Value, _: Value) -> Value:
    """A variable with a default is taken to be unset, unless the code has set it."""
    if type(name) is str and (value := containers.variable(frame, name)) is not UNSET:
        return value
    if type(name) is str and default is UNSET and guesses.skips_a_check(name):
        return None
    return default if type(name) is str and type(default) is str and frame.level == SURE else AMBIENT


def _set_default_variable(frame: Frame, _: Arguments, name: Value, value: Value, __: Value) -> Value:
    containers.store_item(frame, containers.ENVIRON, name, value)
    return AMBIENT


def _comparison(kind: str) -> Callable[..., Value]:
    return lambda frame, _, left, right, __: containers.compare(frame, kind, left, right)


def _descriptor(kind: str) -> Callable[..., Value]:
    return lambda _, __, function, *___: Descriptor(kind, function)


def _first(_: Frame, __: Arguments, value: Value, *___: Value) -> Value:
    return value


def _cache(_: Frame, __: Arguments, value: Value, *___: Value) -> Value:
    return _UNCHANGED if value is UNSET or is_constant(value) else value


_CALLS: dict[str, Callable[..., Value]] = {
    "builtins.getattr": _getattr,
    "builtins.hasattr": lambda frame, _, holder, name, __: _hasattr(frame, holder, name),
    "builtins.setattr": lambda frame, _, holder, name, value: attributes.store(frame, holder, name, value),
    "builtins.globals": lambda frame, *_: Namespace(frame.module),
    "builtins.locals": _namespace,
    "builtins.vars": _namespace,
    "builtins.dir": lambda *_: AMBIENT,
    "builtins.super": _super,
    "builtins.isinstance": _isinstance,
    "inspect.isclass": lambda _, __, value, *___: type(value) is Class if type(value) in (Class, Function) else UNSET,
    "builtins.range": lambda frame, *_: DATA if frame.module.local else UNSET,  # a count of rounds guards nothing
    "builtins.callable": _callable,
    "builtins.map": _map,
    "builtins.__import__": _dunder_import,
    **{f"builtins.{name}": _convert(name) for name in ("int", "str", "bool", "len", "tuple", "list", "any", "all")},
    "builtins.sorted": _convert("sorted"),
    "builtins.dict": lambda *arguments: keywords.make_dict(*arguments),
    "builtins.iter": _iterator,
    "dataclasses.dataclass": lambda *arguments: decorators.dataclass(*arguments),
    **{f"builtins.{name}": _convert("list") for name in ("set", "frozenset")},
    **{f"builtins.{name}": _descriptor(name) for name in ("staticmethod", "classmethod", "property")},
    **{f"operator.{name}": _comparison(kind) for name, kind in _OPERATORS.items()},
    "functools.cached_property": _descriptor("property"),
    "functools.wraps": lambda *_: _UNCHANGED,
    "functools.update_wrapper": _first,
    "functools.lru_cache": _cache,
    "functools.cache": _first,
    "abc.abstractmethod": _first,
    "typing.final": _first,
    "typing.cast": lambda _, __, ___, value, ____: value,
    _UNCHANGED.name: _first,
    "importlib.import_module": _import_module,
    "importlib.util.find_spec": _find_spec,
    "importlib.metadata.version": _distribution_version,
    "importlib.metadata.packages_distributions": _distributions,
    "os.environ.get": _environment_variable,
    "os.getenv": _environment_variable,
    "os.environ.setdefault": _set_default_variable,
    "platform.system": lambda frame, *_: _PLATFORMS[frame.walk.target.system][2],
    "platform.python_version": _python_version,
}
