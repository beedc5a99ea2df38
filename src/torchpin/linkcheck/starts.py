"""Runs a project: chooses the files that the walk starts from, and how sure it is that each is run."""

import posixpath
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial

from torchpin.database import import_tables
from torchpin.linkcheck import nodes
from torchpin.linkcheck.keys import summary_digest
from torchpin.linkcheck.read.packages import Package
from torchpin.linkcheck.read.source import Source
from torchpin.linkcheck.walk.frame import MAYBE, SURE, Fault
from torchpin.linkcheck.walk.walker import Walk
from torchpin.model.mention_index import MentionIndex
from torchpin.model.ports import Store
from torchpin.model.project import Role, SourceFile
from torchpin.model.target import Target

LARGEST_WHOLE_PROGRAM = 3_000_000  # bytes: beyond it, the functions that nothing calls are sampled

_TOP_FOLDERS = ("", "src")
_SCRIPT_NAMES = ("__main__.py", "main.py")  # run with -m, where they lie in a package
_TEST_SETUP = "conftest.py"  # pytest runs it before the tests, in their interpreter
_ACTIONS = (nodes.Expr, nodes.If, nodes.For, nodes.With)


def read_alone(store: Store, target: Target, code: Sequence[SourceFile]) -> tuple[MentionIndex, list[str]]:
    """Return what the project mentions, with no package known, and the minor Pythons on which that is the same."""
    with project_sources(store, code) as sources, closing(Walk(target, {}, None, sources, patterns=None)) as walk:
        list(run_main_code(walk, code))
        walk.skims = True  # every body is run once anyway, and no package's object is there to be passed on
        _run_uncalled(walk, code)
        run_side_files(walk, code)
        return walk.recorder.mentions(), [] if walk.saw_version else walk.stdlib.pythons_alike()


@contextmanager
def project_sources(store: Store, code: Sequence[SourceFile]) -> Iterator[dict[str, Source]]:
    """The files by path. What is parsed of them meanwhile is kept in the store, by content."""
    keys = {file.path: summary_digest(file.digest) for file in code}
    sources = {
        file.path: Source(file.path, partial(getattr, file, "text"), store.get("link-module", keys[file.path]))
        for file in code
    }
    yield sources
    for path, source in sources.items():
        if source.changed and (dumped := source.dump()):
            store.put("link-module", keys[path], dumped)


def run_program(walk: Walk, code: Sequence[SourceFile], direct: Collection[str]) -> Iterator[Fault]:
    """Run all of the project but its side files, and yield each fault."""
    yield from run_main_code(walk, code)
    has_start = any(file.role in (Role.START, Role.GUESSED) for file in code)
    if not (walk.modules and has_start) and not any(file.entry for file in code):
        for name in sorted(walk.finder.packages.keys() & set(direct)):
            for module in main_modules(walk.finder.open(name)):
                yield from walk.requirement(module)
    yield from _run_uncalled(walk, code)


def main_modules(package: Package) -> list[str]:
    """What someone who lists this package would import. Wheels also ship stray `tests` and `scripts`."""
    top_level = package.top_level()
    own = package.name.replace("-", "_")
    named = [module for module in top_level if module.lower() == own]
    known = [module for module in import_tables.modules_of(package.name) if module.partition(".")[0] in top_level]
    dotted = package.name.replace("-", ".")
    if f"{dotted.replace('.', '/')}/__init__.py" in package.files:
        return [dotted]
    return named or known[:1] or (sorted(top_level) if len(top_level) == 1 else [])


def run_main_code(walk: Walk, code: Sequence[SourceFile]) -> Iterator[Fault]:
    """Run the entry scripts if there are any. Else run where the program starts, and then its modules left over."""
    sources = walk.finder.project
    entries = _in_order([file for file in code if file.entry], sources)
    main = _in_order([file for file in code if not (file.side or entries)], sources)
    roles = {file.path: file.role for file in code}
    guessed = [path for path in main if roles[path] is Role.GUESSED]
    scripts = [path for path in main if _is_script(path, roles[path], sources)]
    interface = [path for path in guessed if _is_top_level(path, packages_only=bool(scripts))]
    interface += [path for path in main if roles[path] is Role.START]
    certain = walk.scripts(entries or scripts)
    for path in interface if scripts or interface else guessed:
        if path not in certain:
            certain[path] = walk.script(path, SURE)
    yield from _by_path(certain)
    yield from _by_path(_run_left_over(walk, [path for path in main if path not in certain]))


def _run_left_over(walk: Walk, paths: Sequence[str]) -> dict[str, list[Fault]]:
    """Run the modules that nothing has imported. One that a later one imports is judged only as that one uses it."""
    faults: dict[str, list[Fault]] = {}
    in_cycles = set()
    for path in paths:
        if path not in walk.imported_paths:
            faults[path] = walk.script(path, MAYBE)
            if path in walk.imported_paths:
                in_cycles.add(path)
    return {path: found for path, found in faults.items() if path in in_cycles or path not in walk.imported_paths}


def _run_uncalled(walk: Walk, code: Sequence[SourceFile]) -> list[Fault]:
    """Run the program's functions that no call led to, or a sample of them if it is large."""
    is_large = sum(len(file.content) for file in code if not file.side) > LARGEST_WHOLE_PROGRAM
    has_entry = any(file.entry for file in code)
    walk.skims |= is_large
    if is_large:
        walk.limits_reached.setdefault("program", {})
    side = () if has_entry else {file.path for file in code if file.side}
    return sorted(walk.uncalled.run(as_sample=is_large, only_reachable=has_entry, but_in=side), key=first_path)


def run_side_files(walk: Walk, code: Sequence[SourceFile]) -> list[Fault]:
    """Skim the files beside the program for missing names. The walk is of no further use afterwards."""
    if any(file.entry for file in code):
        return []
    walk.skims, walk.loads_whole_packages = True, False
    paths = _in_order([file for file in code if file.side], walk.finder.project)
    paths.sort(key=lambda path: posixpath.basename(path) != _TEST_SETUP)
    faults = {path: walk.script(path, SURE, side=True) for path in paths}
    return [*_by_path(faults), *sorted(walk.uncalled.run(as_sample=True), key=first_path)]


def _in_order(files: Iterable[SourceFile], sources: Mapping[str, Source]) -> list[str]:
    """Return the paths, in an order that comes from what the files hold.

    Packages are imported once for all scripts, so the order can still matter. A file's name must not decide it, and
    its comments do so only among files that define the same names.
    """

    def contents(file: SourceFile) -> tuple[list[str], str, tuple[str, str]]:
        summary = sources[file.path].summary
        return sorted(summary.names if summary else ()), file.digest, posixpath.split(file.path)

    return [file.path for file in sorted(files, key=contents)]


def _by_path(faults: Mapping[str, list[Fault]]) -> Iterator[Fault]:
    """Yield the faults by the path of their start: of equal ones, the first is shown."""
    return (fault for path in sorted(faults) for fault in faults[path])


def first_path(fault: Fault) -> str:
    source = fault.chain[0].module.source
    return source.path if source else ""


def scripts_among(store: Store, code: Sequence[SourceFile]) -> list[SourceFile]:
    """Return the files that somebody would run, in the program or beside it."""
    with project_sources(store, code) as sources:
        return [file for file in code if file.content and _is_script(file.path, file.role, sources)]


def _is_script(path: str, role: Role, sources: Mapping[str, Source]) -> bool:
    """Tell whether somebody would run the file. One that is in a package, or only defines things, is for importing."""
    if role not in (Role.GUESSED, Role.SIDE):
        return role is not Role.MODULE and posixpath.basename(path) != "__init__.py"
    source = sources[path]
    if posixpath.basename(path) in _SCRIPT_NAMES or "__main__" in source.text():
        return True
    if posixpath.dirname(path) and posixpath.join(posixpath.dirname(path), "__init__.py") in sources:
        return False
    kinds = {type(statement) for statement in source.summary.body} if source.summary else set()
    return kinds.isdisjoint((nodes.FunctionDef, nodes.ClassDef)) or not kinds.isdisjoint(_ACTIONS)


def _is_top_level(path: str, *, packages_only: bool) -> bool:
    """Whether the file is what a user of the project, as a library, would import."""
    folder, name = posixpath.split(path)
    if name == "__init__.py":
        return posixpath.dirname(folder) in _TOP_FOLDERS
    return folder in _TOP_FOLDERS and not packages_only
