"""Runs import statements, and each module the first time it is imported."""

from __future__ import annotations

import posixpath

from torchpin.database import import_tables
from torchpin.linkcheck import nodes
from torchpin.linkcheck.breaks import Use
from torchpin.linkcheck.nodes import Block
from torchpin.linkcheck.read.source import Source
from torchpin.linkcheck.read.summary import LARGEST_PARSE
from torchpin.linkcheck.walk import attributes, calls, statements
from torchpin.linkcheck.walk.frame import DOUBT, MAYBE, RAISE, SURE, Certainty, Fault, Frame, Hop
from torchpin.linkcheck.walk.modules import libraries
from torchpin.linkcheck.walk.values import (
    AMBIENT,
    DATA,
    UNSET,
    Decorated,
    External,
    Items,
    Module,
    PendingImport,
    Unknown,
    Value,
    elements,
)

DEEPEST_IMPORT = 150


def absolute(package: str, dots: int, name: str) -> str:
    if not dots:
        return name
    return ".".join(filter(None, [package.rsplit(".", dots - 1)[0], name]))


def package_of(module: Module) -> str:
    return module.name if module.folder else module.name.rpartition(".")[0]


def run_import(frame: Frame, node: nodes.Import) -> None:
    for each in node.names:
        name, alias = each.name, each.asname
        top = name.partition(".")[0]
        if _puts_off(frame, name):
            frame.bind(alias or top, PendingImport(name if alias else top, None))
            continue
        module = load(frame, name)
        if not alias and top != name and module is not DATA:
            module = load(frame, top)
        frame.bind(alias or top, module)


def run_from(frame: Frame, node: nodes.ImportFrom) -> None:
    full, star = absolute(package_of(frame.module), node.dots, node.module), node.names[0].name == "*"
    if not star and _puts_off(frame, full):
        for each in node.names:
            frame.bind(each.asname or each.name, PendingImport(full, each.name))
        return
    if node.dots and frame.module.local:
        module = _load_relative(frame, node.dots, node.module)
    else:
        module = load(frame, full, even_in_doubt=star)
    for each in node.names:
        name, frame.line = each.name, each.line
        if name == "*":
            _import_star(frame, module)
            continue
        value = attributes.load(frame, module, name, "ImportError")
        if type(value) is Unknown and type(module) is Module and (name not in module.names or name in module.unsure):
            frame.walk.import_doubts += 1
        frame.bind(each.asname or name, value)


def _puts_off(frame: Frame, name: str) -> bool:
    return frame.walk.probing and frame.function is None and bool(frame.walk.finder.suppliers(name))


def follow(frame: Frame, holder: Module, name: str, deferred: PendingImport) -> Value:
    if frame.walk.importing:
        return AMBIENT
    holder.names[name] = AMBIENT
    quiet = Frame(frame.walk, holder, {})
    value = load(quiet, deferred.module)
    if deferred.name is not None:
        if value is holder:
            value = submodule(quiet, holder, deferred.name, DOUBT)
        else:
            value = attributes.load(quiet, value, deferred.name, "ImportError")
    holder.names[name] = AMBIENT if value is UNSET else value
    return holder.names[name]


def _import_star(frame: Frame, module: Value) -> None:
    into = frame.module
    if type(module) is not Module:
        into.open = True
        return
    exported = module.names.get("__all__", UNSET)
    listed = elements(exported)
    if listed is not None and all(type(name) is str for name in listed) and not module.running:
        # A decorator may add its function to __all__.
        for name in [*listed, *(name for name, value in module.names.items() if type(value) is Decorated)]:
            value = attributes.own_name(frame, module, name)
            if name in listed or name not in into.names:
                frame.bind(name, AMBIENT if value is UNSET else value)
        if not listed or (module.source and module.source.summary and module.source.summary.exported is None):
            into.fallbacks.append(module)
        return
    certain = exported.items if type(exported) is Items else ()
    for name, value in list(module.names.items()):
        if name.startswith("_") and name not in certain:
            continue
        if exported is UNSET or name in certain:
            frame.bind(name, value)
        elif name in into.names and into.names[name] is not value:
            into.names[name] = AMBIENT
    if module is not into:
        into.fallbacks.append(module)


def load(frame: Frame, name: str, even_in_doubt: bool = False) -> Value:
    """Imports a dotted name. DATA after a fault, AMBIENT when it cannot be told."""
    module: Value = AMBIENT
    if _is_for_cython(frame.module, name):
        frame.module.open = True  # a .pxd file may declare more names
        frame.walk.import_doubts += 1
        return AMBIENT
    if suppliers := [package.name for package in frame.walk.finder.suppliers(name)]:
        importer = frame.module.owner or (frame.module.source.path if frame.module.source else "")
        frame.walk.tries[importer].update(suppliers)
        frame.walk.needs[importer].update(() if frame.optional else suppliers)
    if frame.level > DOUBT or even_in_doubt or name in frame.walk.modules or frame.walk.stdlib.has_module(name):
        module = _load(frame, name)
    if type(module) is not Module or module.source is None or frame.level == DOUBT:
        frame.walk.import_doubts += not (type(module) is External and _is_everywhere(name))
    return module


def _is_for_cython(importer: Module, name: str) -> bool:
    """Python loads an extension in place of the source beside it, and compiling took `import cython` out."""
    package, source = importer.package, importer.source
    if name.partition(".")[0] != "cython" or package is None or source is None:
        return False
    return source.path.removesuffix(".py") in package.extensions


def _is_everywhere(name: str) -> bool:
    return not name.startswith("_") and name not in import_tables.NOT_IN_EVERY_BUILD


def _load(frame: Frame, name: str) -> Value:
    walk = frame.walk
    top, *rest = name.split(".")
    if frame.module.local and (path := walk.finder.local_top_level(top, frame.module)):
        module = _descend_locally(frame, path, rest)
        if type(module) is Module or not walk.finder.suppliers(top):
            return module
        return AMBIENT
    in_stdlib = walk.stdlib.has_module(top)
    if in_stdlib:
        if rest and walk.stdlib.has_module(name) is False:
            frame.fail("ModuleNotFoundError", Use("module", name, user=frame.module.owner))
            return DATA
        return External(name)
    for end in () if frame.importing else range(len(rest) + 1):
        walk.changes.note_read(frame, walk.aliases, ".".join([top, *rest[:end]]))
    if name in walk.aliases:
        return walk.aliases[name]
    module = _installed(frame, top)
    if module is None:
        return _no_supplier(frame, name, removed=in_stdlib is False)
    if frame.module.local and frame.module.source and module.package:
        walk.imported_by_project.add(module.owner)
    if module.faults:
        frame.inherit(module.faults)
    for part in rest:
        parent, full = module, f"{module.name}.{part}"
        module = walk.aliases.get(full) or _installed(frame, full, parent)
        if module is None:
            return _no_submodule(frame, parent, part, name)
        if type(module) is not Module:
            return AMBIENT
        if module.faults:
            frame.inherit(module.faults)
    return module


def _no_supplier(frame: Frame, name: str, removed: bool) -> Value:
    walk, top = frame.walk, name.partition(".")[0]
    if top in walk.aliases or top == "__main__" or walk.finder.may_be_hidden(name, frame.module):
        return AMBIENT
    known = import_tables.suppliers(name)
    if provider := next((each for each in known if each in walk.finder.packages), None):
        use = Use("module", top, user=frame.module.owner, provider=provider)
    else:
        shortest = next(
            (
                name[:end]
                for end in range(len(top), len(name))
                if name[end] == "." and import_tables.suppliers(name[:end])
            ),
            name,
        )
        use = Use("module" if removed else "package", shortest if known else top, user=frame.module.owner)
    frame.fail("ModuleNotFoundError", use)
    return DATA


def _no_submodule(frame: Frame, parent: Module, part: str, wanted: str) -> Value:
    walk, full = frame.walk, f"{parent.name}.{part}"
    suppliers = [each for each in import_tables.suppliers(wanted) if each not in import_tables.suppliers(parent.name)]
    if suppliers and parent.source is None:  # another package's share of a namespace
        return _no_supplier(frame, wanted, removed=False) if not set(suppliers) & set(walk.finder.packages) else AMBIENT
    package = parent.package
    if package is None or package.problem or not package.is_built:
        return AMBIENT
    if parent.source is None:
        # A folder without __init__.py is one package's own if it holds that package's modules.
        owned = parent.folder in package.source_folders
        if not owned or parent.open or walk.finder.has_unknown_requirements:
            return AMBIENT
    elif parent.unreadable:
        return AMBIENT
    if walk.finder.may_be_hooked(package, part) or walk.finder.is_made_by_hook(package, parent.folder or ""):
        return AMBIENT
    if parent.aliases or part in parent.names or (package.name == frame.module.owner and not walk.probing):
        return AMBIENT
    use = Use("module", full, user=frame.module.owner, provider=package.name)
    hooks = _hooks_above(frame, parent.name)
    if not hooks:
        frame.fail("ModuleNotFoundError", use)
        return DATA
    if not walk.probing and not any(walk.finder.may_lead_to(hook, package, part) for hook in hooks):
        frame.add(Fault("ModuleNotFoundError", frame.level, (Hop(frame.module, frame.line),), use, subject=parent))
    return AMBIENT


def _hooks_above(frame: Frame, name: str) -> list[Source]:
    """The files, of this module and those that hold it, that touch the import system."""
    parts = name.split(".")
    modules = (frame.walk.modules.get(".".join(parts[: end + 1])) for end in range(len(parts)))
    sources = (module.source for module in modules if module and module.source)
    return [source for source in sources if source.summary and source.summary.hooks_imports]


def submodule(frame: Frame, parent: Module, name: str, level: Certainty) -> Value:
    """UNSET when there is no such file."""
    module: Value
    if parent.local:
        path = frame.walk.finder.local_path(posixpath.join(parent.folder, name)) if parent.folder is not None else None
        module = _local(frame, path) if path else None
    else:
        full = f"{parent.name}.{name}"
        module = frame.walk.aliases.get(full) or _installed(frame, full, parent)
    if module is None:
        return UNSET
    if type(module) is Module and level > DOUBT:
        frame.inherit(module.faults, level)
    return module


def _installed(frame: Frame, name: str, parent: Module | None = None) -> Module | None:
    walk = frame.walk
    module = walk.modules.get(name)
    if module is None and (parent is None or parent.folder is not None):
        module = walk.finder.installed(name)
        if module is not None:
            walk.modules[name] = module
            execute(frame, module)
            libraries.on_import(frame, module)
            if parent is not None:
                _adopt(parent, name.rpartition(".")[2], module)
    return module


def _adopt(parent: Module, name: str, child: Module) -> None:
    """Bind a submodule in its package, as its first import does."""
    if name not in parent.names:
        parent.names[name] = child
        parent.unsure.add(name)
        parent.children.add(name)
    elif type(earlier := parent.names[name]) is Module and earlier is not child:
        parent.names[name] = AMBIENT  # code that was not followed may have made the first import, before or after


def _load_relative(frame: Frame, dots: int, name: str) -> Value:
    folder = frame.module.source.path if frame.module.source else ""
    for _ in range(dots):
        folder = posixpath.dirname(folder)
    if frame.level == DOUBT:
        return AMBIENT
    return _descend_locally(frame, frame.walk.finder.local_path(folder) or folder, name.split(".") if name else [])


def _descend_locally(frame: Frame, path: str, parts: list[str]) -> Value:
    module = _local(frame, path)
    frame.inherit(module.faults)
    for part in parts:
        module = submodule(frame, module, part, SURE)
        if module is UNSET:
            return AMBIENT  # a module of the project may be generated or compiled
    return module


def _local(frame: Frame, path: str) -> Module:
    walk = frame.walk
    if path not in walk.local_modules:
        module = walk.local_modules[path] = local_module(path, walk.finder.project.get(path))
        walk.imported_paths.add(path)
        execute(frame, module)
    elif walk.local_modules[path].running:
        walk.in_cycles.add(walk.local_modules[path])
    walk.recorder.enter(frame, walk.local_modules[path])
    return walk.local_modules[path]


def local_module(path: str, source: Source | None) -> Module:
    stem = path.removesuffix(".py")
    folder = path if source is None else posixpath.dirname(path) if posixpath.basename(stem) == "__init__" else None
    return Module((folder or stem).replace("/", "."), source=source, folder=folder, local=True)


def execute(importer: Frame, module: Module, as_script: bool = False) -> None:
    walk = importer.walk
    if module.source is None:
        return
    if not (walk.loads_whole_packages or importer.module.local):
        module.unreadable = True
        return
    is_new, summary = not module.source.is_summarised, module.source.summary
    if summary is None or walk.importing >= DEEPEST_IMPORT:
        module.unreadable = True
        if summary:
            walk.reach_limit("imports", importer)
        elif module.package and module.package.files[module.source.path][0] > LARGEST_PARSE:
            walk.reach_limit("size", Frame(walk, module))
        return
    if module.package:
        if summary.extends_path:
            walk.finder.path_changers.add(module.package)
            walk.finder.folders_on_path[module.package].add(posixpath.dirname(module.source.path))
        if summary.hooks_imports:
            walk.finder.hooks[module.package].append(module.source)
        if is_new and walk.loads_whole_packages and not walk.probing:  # a cached module's imports mostly are too
            _prefetch(importer, module, summary.body)
    module.open = module.open or summary.writes_own_names
    module.names.update(__name__="__main__" if as_script else module.name, __package__=package_of(module))
    frame = Frame(walk, module, module.names)
    frame.importing = not module.local
    frame.fuel = calls.PROJECT_FUEL if module.local else calls.IMPORT_FUEL
    walk.defined.append(module)
    if walk.finder.knows_the_pins:  # no other walk reports faults of syntax
        _check_syntax(frame, module.source)
    saved = walk.import_doubts, walk.lookup_doubts, walk.asking, walk.active, walk.decorating, walk.found_in_table
    walk.asking, walk.active, walk.decorating = set(), set(), 0
    module.running = True
    walk.importing += 1
    flow = statements.run(frame, summary.body)
    walk.importing -= 1
    module.running = False
    walk.import_doubts, walk.lookup_doubts, walk.asking, walk.active, walk.decorating, walk.found_in_table = saved
    module.unreadable = flow == RAISE
    # A `raise` matters to the importer's `try`. One that merely might happen matters only if it is the module's own.
    module.faults = [
        fault
        for fault in frame.faults.values()
        if fault.use
        or (fault.level == SURE and flow == RAISE)
        or (len(fault.chain) == 1 and fault.level <= MAYBE and "Import" in fault.exception)
    ]


def _check_syntax(frame: Frame, source: Source) -> None:
    for version, line, what, exception in source.features(frame.walk.version_info[:2]):
        use = Use("syntax", frame.module.name, what, frame.module.owner)
        frame.add(Fault(exception, SURE, (Hop(frame.module, line),), use, needs_python=".".join(map(str, version))))


def _prefetch(frame: Frame, module: Module, body: Block) -> None:
    """Starts to fetch what this module is about to import."""
    for statement in body:
        if type(statement) is nodes.Import:
            names = [each.name for each in statement.names]
        elif type(statement) is nodes.ImportFrom:
            base = absolute(package_of(module), statement.dots, statement.module)
            names = [base, f"{base}.{statement.names[0].name}"]
        else:
            continue
        for name in names:
            if name not in frame.walk.modules:
                for package in frame.walk.finder.suppliers(name):
                    package.prefetch(f"{name.replace('.', '/')}.py")
                    package.prefetch(f"{name.replace('.', '/')}/__init__.py")
