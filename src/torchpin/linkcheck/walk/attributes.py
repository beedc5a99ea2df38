"""Reads and writes attributes. A name is called missing only of a module whose names are all known."""

from __future__ import annotations

import builtins

from torchpin.linkcheck import nodes
from torchpin.linkcheck.breaks import Use
from torchpin.linkcheck.walk import calls, gates
from torchpin.linkcheck.walk.frame import DOUBT, SURE, Frame, publish
from torchpin.linkcheck.walk.modules import absence, declared, folders, imports
from torchpin.linkcheck.walk.objects import decorators, hints
from torchpin.linkcheck.walk.stdlib import intrinsics
from torchpin.linkcheck.walk.values import (
    AMBIENT,
    DATA,
    RAISES,
    UNSET,
    Arguments,
    Bound,
    Class,
    Decorated,
    Descriptor,
    External,
    Function,
    Instance,
    Items,
    LazyModule,
    Location,
    Method,
    Module,
    Namespace,
    PackageVersion,
    PendingImport,
    Super,
    Table,
    Typed,
    Unknown,
    Value,
    VersionPart,
    VersionText,
    is_constant,
    same,
    unknown_from,
    version_text,
)

SOMETHING = External("something")  # not None, and nothing more is known

_EMPTY_BASES = frozenset(map(External, ["builtins.object", "abc.ABC", "typing.Generic"]))
_VERSION_INFO = ("major", "minor", "micro")


def load(frame: Frame, holder: Value, name: str, exception: str = "AttributeError") -> Value:
    kind = type(holder)
    if kind is Module:
        value = of_module(frame, holder, name, exception)
        if value is UNSET:
            return _missing(frame, holder, name, exception)
        if (
            type(value) in (Function, Class, Decorated, Module)
            and holder.package
            and holder.owner != frame.module.owner
        ):
            _note_spelling(frame, holder, name, value)
    elif kind is External:
        value = intrinsics.attribute(frame, holder, name, exception)
    elif kind in (Instance, Class, Super):
        value = _of_object(frame, holder, name)
    elif kind is Function and name == "__name__" and holder.closure is None:  # a wrapper may have taken another's
        value = holder.name
    elif kind is Typed:
        value = hints.attribute(frame, holder, name)
    elif kind is tuple and holder[:1] == (folders.FINDER,) and name in folders.MODULE_FIELDS:
        value = holder[folders.MODULE_FIELDS.index(name)]
    elif kind is LazyModule:
        value = AMBIENT if name.startswith("_") else load(frame, imports.load(frame, holder.name), name, exception)
    elif kind is Location:
        value = folders.attribute(holder, name)
    elif kind in (str, VersionText, VersionPart, Items, Table, Namespace):
        value = Method(holder, name)
    elif kind is PackageVersion:
        value = gates.part_of(holder, name)
    elif holder is frame.walk.version_info and name in _VERSION_INFO:
        value = holder[_VERSION_INFO.index(name)]
    else:
        value = unknown_from(holder)
    if type(value) is Unknown:
        frame.walk.lookup_doubts += 1
    return value


def store(frame: Frame, holder: Value, name: Value, value: Value) -> None:
    kind = type(holder)
    if kind is Module:
        if type(name) is not str:
            holder.open = True
        elif name == "__class__":
            holder.replaced, holder.stand_in = True, value
        else:
            frame.walk.changes.note_write(frame, holder.names, name)
            publish(holder, name, value)
    elif kind is External and type(name) is str:
        frame.walk.changes.note_write(frame, frame.walk.patched, full := f"{holder.name}.{name}")
        frame.walk.patched[full] = value
    elif kind in (Instance, Class) and type(name) is not str:
        holder.open = True
    elif kind in (Instance, Class):
        # Any method that was not followed may change a constant, so only objects are remembered.
        keep = (
            not is_constant(value) and type(value) not in (Items, Table) and same(holder.names.get(name, value), value)
        )
        holder.names[name] = value if keep and kind is Instance else unknown_from(value)


def own_name(frame: Frame, module: Module, name: str, seen: tuple[Module, ...] = ()) -> Value:
    """UNSET when the module has not bound it."""
    if not frame.importing:  # spares a call in the walk's busiest function
        frame.walk.changes.note_read(frame, module.names, name)
    value = module.names.get(name, UNSET)
    if value is UNSET:
        return _starred_name(frame, module, name, seen) if module.fallbacks else UNSET
    if type(value) is PendingImport:
        return imports.follow(frame, module, name, value)
    if module.source and (summary := module.source.summary) and name in summary.rebound:
        return AMBIENT if is_constant(value) else value
    if type(value) is Function and module.local:
        frame.walk.mentioned.add(value)
    return value


def _starred_name(frame: Frame, module: Module, name: str, seen: tuple[Module, ...]) -> Value:
    """A name that a star import may or may not have brought is known only if nothing else could stand there."""
    found: Value = UNSET
    for other in module.fallbacks:
        if other not in seen and (value := own_name(frame, other, name, (*seen, module))) is not UNSET:
            if found is not UNSET and not same(found, value):
                return AMBIENT
            found = value
    if found is UNSET or (type(found) is Module and found.name == f"{module.name}.{name}"):
        return found
    return AMBIENT if hasattr(builtins, name) or frame.walk.finder.has_submodule(module, name) else found


def of_module(frame: Frame, module: Module, name: str, exception: str = "AttributeError") -> Value:
    """UNSET when the module certainly lacks the name."""
    value = own_name(frame, module, name)
    if name == "__version__" and module.package and "." not in module.name and value is not UNSET:
        return version_text(value if type(value) is str else module.package.release.version, module.owner)
    if value is not UNSET:
        if exception == "ImportError" and name in module.children and type(value) is Module:
            frame.inherit(value.faults)
        return value
    if name.startswith("__") and name.endswith("__"):
        return Namespace(module) if name == "__dict__" else AMBIENT
    if frame.level == DOUBT:
        return AMBIENT
    lazy = module.replaced or "__getattr__" in module.names
    if lazy and not module.running and (value := declared.follow(frame, module, name)) is not UNSET:
        return value
    # As an attribute, a submodule is there only if someone imported it, and then its faults are theirs.
    submodule = imports.submodule(frame, module, name, SURE if lazy or exception == "ImportError" else DOUBT)
    if submodule is not UNSET:
        return submodule
    if module.running or module.unreadable or module.package is None or module.package.problem:
        return AMBIENT
    if module.owner == frame.module.owner and not frame.walk.probing:
        return _ask(frame, module, name)[0] if lazy else AMBIENT  # a package is trusted to agree with itself
    if module.folder and (not module.package.is_built or frame.walk.finder.may_be_hooked(module.package, name)):
        return AMBIENT
    return _of_dynamic_module(frame, module, name)


def _of_dynamic_module(frame: Frame, module: Module, name: str) -> Value:
    lazy = module.replaced
    if "__getattr__" in module.names:
        value, refused, listed = _ask(frame, module, name)
        if refused and listed:
            return UNSET  # the module keeps a list of what it has removed
        if not refused and type(value) is not Unknown:
            return value
        lazy = lazy or not refused
    # A loop in a module that a lazy table replaces only adds placeholders for names that it declares.
    if absence.is_filled_unseen(frame, module) and not (module.replaced and absence.declares_lazy_table(module)):
        lacks = absence.filled_module_lacks(frame, module, name)
    elif lazy:
        lacks = absence.lazy_module_lacks(frame, module, name)
    else:
        lacks = absence.plain_module_lacks(frame, module, name)
    return UNSET if lacks else AMBIENT


def _ask(frame: Frame, module: Module, name: str) -> tuple[Value, bool, bool]:
    """Runs a module's __getattr__: its answer, whether it certainly refuses, and whether it had the name on a list."""
    walk, hook = frame.walk, own_name(frame, module, "__getattr__")
    if type(hook) is not Function or (module, name) in walk.asking:
        return AMBIENT, False, False
    asker = Frame(walk, module, {})
    asker.fuel, asker.line, asker.importing = calls.IMPORT_FUEL, hook.first, frame.importing
    walk.asking.add((module, name))
    walk.found_in_table = False
    value = calls.run_function(asker, hook, Arguments([name]))
    walk.asking.discard((module, name))
    frame.inherit(fault._replace(chain=fault.chain[1:]) for fault in asker.faults.values() if fault.use)
    refusals = [fault for fault in asker.faults.values() if fault.exception in ("AttributeError", "ImportError")]
    refused = value is RAISES and any(fault.use is None for fault in refusals)
    return AMBIENT if type(value) is Unknown else value, refused, walk.found_in_table


def _missing(frame: Frame, module: Module, name: str, exception: str) -> Value:
    frame.fail(exception, Use("name", *_spelling(frame, module, name), frame.module.owner, module.owner))
    return DATA


def _spelling(frame: Frame, module: Module, name: str) -> tuple[str, str]:
    home, path = frame.walk.spellings.get((frame.module, module), (module.name, ""))
    return home, f"{path}.{name}".lstrip(".")


def _note_spelling(frame: Frame, holder: Module, name: str, value: Value) -> None:
    """Other releases are searched for a thing by the name its user gives it: where it is defined may change."""
    if type(value) is not Module or value.name != f"{holder.name}.{name}":
        target = value.target if type(value) is Decorated else value
        if (target if type(target) is Module else target.module).owner == holder.owner:
            frame.walk.spellings[frame.module, target] = _spelling(frame, holder, name)


def spelling_of(frame: Frame, user: Module, function: Function, receiver: Value) -> tuple[str, str]:
    spellings, owner = frame.walk.spellings, function.owner
    if owner is None:
        return spellings.get((user, function), (function.module.name, function.name))
    of = receiver.of if type(receiver) in (Instance, Typed) else receiver
    for each in lineage(of) if type(of) is Class else ():
        if (user, each) in spellings and each.module.owner == owner.module.owner and owner in lineage(each):
            return spellings[user, each][0], f"{spellings[user, each][1]}.{function.name}"
    return function.module.name, f"{owner.name}.{function.name}"


def has(frame: Frame, holder: Value, name: Value) -> Value:
    """hasattr()."""
    if type(name) is str and type(holder) is Module:
        frame.walk.changes.note_read(frame, holder.names, name)
        if name in holder.names:
            return AMBIENT if name in holder.unsure else True
        with frame.branch(frame.level):
            outer, frame.faults = frame.faults, {}
            value = of_module(frame, holder, name)
            frame.faults = outer
        return False if value is UNSET else AMBIENT
    return AMBIENT


def enum_members(value: Value) -> list[Value] | None:
    if type(value) is Class and any(type(base) is External and base.name.startswith("enum.") for base in value.bases):
        return [
            Instance(value, {"name": name})
            for name, each in value.names.items()
            if not name.startswith("_") and type(each) not in (Function, Decorated)
        ]
    return None


def lineage(of: Class) -> list[Value]:
    """The method resolution order, with an unknown wherever a base could not be read."""
    if of.order is None:
        everyone: list[Value] = [of]
        for base in of.bases:
            if type(base) is Class:
                everyone += lineage(base)
            elif type(base) is not External or base not in _EMPTY_BASES:
                everyone.append(AMBIENT)
        last = {id(each): position for position, each in enumerate(everyone) if each is not AMBIENT}
        of.order = [each for position, each in enumerate(everyone) if last.get(id(each), position) == position][:200]
    return of.order


def member(of: Class, name: str, after: Class | None = None) -> Value:
    """UNSET when no class in the lineage has it."""
    order = lineage(of)
    if after is not None:
        if after not in order:
            return DATA
        order = order[order.index(after) + 1 :]
    for each in order:
        if each is AMBIENT:
            return DATA
        if name in each.names:
            return each.names[name]
        if not each.plain and name == "__init__":
            return DATA  # a decorator such as @dataclass may have written one
    return UNSET


def _of_object(frame: Frame, holder: Instance | Class | Super, name: str) -> Value:
    receiver, after = (holder.receiver, holder.after) if isinstance(holder, Super) else (holder, None)
    if type(receiver) is Instance and after is None and name in receiver.names:
        return receiver.names[name]
    of = receiver.of if type(receiver) is Instance else receiver
    if type(of) is not Class:
        return DATA
    if name == "__class__" and of is not receiver:
        return of
    if name == "__init__" and (after is None or after.module.local):
        decorators.apply(frame, of)
    value = member(of, name, after)
    if value is UNSET:
        return External("builtins.object.__init__") if after and name == "__init__" else DATA
    if type(receiver) is Instance and not receiver.exact and after is None and _may_be_overridden(frame, value, name):
        return DATA
    value = calls.undecorate(frame, value)
    if type(value) is Descriptor:
        if value.kind == "staticmethod":
            return value.function
        if value.kind == "classmethod":
            return Bound(value.function, of)
        return DATA
    if type(value) in (Function, calls.Wrapped):
        return value if of is receiver else Bound(value, receiver)
    # An instance of a descriptor class stands for something else, and a constant may have been changed.
    return value if type(value) in (Class, Module) else unknown_from(value)


def _may_be_overridden(frame: Frame, member: Value, name: str) -> bool:
    """Whether a subclass is likely to replace a package's method: the project defines one, or it is a placeholder."""
    method = member.target if type(member) is Decorated else member
    if type(method) is not Function or method.module.local:
        return False
    if frame.walk.finder.project_binds(name, or_defined=True):
        return True
    return method.code is not None and all(type(statement) is nodes.Raise for statement in method.code.body)
