"""Answers the binary check: which libraries does the code load, and who misses one that fails?"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from torchpin.linkcheck import wording
from torchpin.linkcheck.loading import Consequence, Loaded, Need, Scene
from torchpin.linkcheck.read.packages import Package, PackageCache
from torchpin.linkcheck.starts import main_modules, project_sources, run_program
from torchpin.linkcheck.walk.frame import SURE, Fault
from torchpin.linkcheck.walk.modules.libraries import module_name
from torchpin.linkcheck.walk.values import Module
from torchpin.linkcheck.walk.walker import Walk
from torchpin.model.project import SourceFile
from torchpin.model.target import Target

MOST_IMPORTERS = 8  # of one library; a common word is in many files
_WORST_FIRST: tuple[Need, ...] = ("certain", "possible", "side", "own", "survived")


def loads_of(walk: Walk) -> dict[str, Loaded]:
    imported: dict[str, set[str]] = defaultdict(set)
    for module in walk.modules.values():
        if module.package and module.package.libraries:
            owners = (value.owner for value in module.names.values() if type(value) is Module)
            imported[module.package.name].update(filter(None, owners))
    seen = walk.libraries
    return {
        name: Loaded(*(tuple(sorted(each)) for each in (seen.loaded[name], others - {name}, seen.dead_ends[name])))
        for name, others in imported.items()
    }


def consequences(
    cache: PackageCache,
    target: Target,
    code: Sequence[SourceFile] | None,
    scene: Scene,
    before: Mapping[str, Loaded],
    failing: Mapping[str, Collection[str]],
    thorough: Collection[str],
) -> dict[str, Consequence]:
    """As `LinkChecker.consequences`. `code` is None to leave the project out."""
    packages = cache.open(scene.pins.values())
    found: list[tuple[Fault, Need]] = []
    with project_sources(cache.store, code or ()) as sources:
        walk = Walk(target, packages, scene.opaque, sources)
        walk.libraries.failing = failing
        walk.libraries.dead_ends.update({name: set(loaded.dead_ends) for name, loaded in before.items()})
        for fault in run_program(walk, code, scene.direct) if code is not None else ():
            found.append((fault, "side" if fault.opt_in else "certain" if fault.level == SURE else "possible"))
        for name, paths in failing.items():
            modules = [*main_modules(packages[name]), *(_importers(packages[name], paths) if name in thorough else ())]
            found += [(fault, "own") for module in modules for fault in walk.requirement(module)]
    cache.save()
    worst = {name: Consequence("survived", path) for name, path in walk.libraries.caught.items()}
    for fault, need in found:
        use = fault.use
        if use and use.kind == "library" and use.user and _is_worse(need, worst.get(use.user)):
            worst[use.user] = Consequence(need, use.module, wording.origin_of(fault), wording.chain_of(fault))
    walk.close()
    return worst


def _is_worse(need: Need, known: Consequence | None) -> bool:
    return known is None or _WORST_FIRST.index(need) < _WORST_FIRST.index(known.need)


def _importers(package: Package, libraries: Collection[str]) -> Iterator[str]:
    for library in sorted(libraries):
        naming = package.mentions(module_name(library), library.partition("/")[0]) or []
        dotted = f"{library.rpartition('/')[0].replace('/', '.')}.{module_name(library)}"
        importing = [path for path in naming if f"import {dotted}" in package.source(path).text()]
        for path in importing[:MOST_IMPORTERS]:
            yield path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
