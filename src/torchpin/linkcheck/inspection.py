"""One whole check: chooses where to start, walks, and decides which faults are worth reporting."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import replace

from torchpin.database import import_tables
from torchpin.linkcheck import wording
from torchpin.linkcheck.breaks import OF_OBJECTS, Break, LinkReport, Use
from torchpin.linkcheck.compiled import loads_of
from torchpin.linkcheck.overlays import unless_overlaid
from torchpin.linkcheck.ranges import RangeFinder
from torchpin.linkcheck.read.binaries import MOST_READ_FOR_A_REMARK
from torchpin.linkcheck.read.packages import PackageCache
from torchpin.linkcheck.starts import first_path, project_sources, run_program, run_side_files
from torchpin.linkcheck.walk.frame import SURE, Fault
from torchpin.linkcheck.walk.objects import suspects
from torchpin.linkcheck.walk.walker import Walk
from torchpin.model.mention_index import MentionIndex
from torchpin.model.project import SourceFile
from torchpin.model.release import Release
from torchpin.model.target import Target


def inspect(
    cache: PackageCache,
    ranges: RangeFinder,
    target: Target,
    code: Sequence[SourceFile],
    pins: Mapping[str, Release],
    direct: Collection[str],
    opaque: Collection[str],
    patterns: Collection[str],
) -> tuple[LinkReport, MentionIndex, set[str]]:
    """Return the report, the uses that fit `patterns`, and the packages whose releases decided these."""
    packages = cache.open(pins.values())
    with project_sources(cache.store, code) as sources:
        walk = Walk(target, packages, opaque, sources, patterns)
        faults = [(fault, False) for fault in run_program(walk, code, direct)]
        walk.most_read = MOST_READ_FOR_A_REMARK
        faults += [(fault, False) for fault in walk.unreached_faults()]
        program = ["", *(file.path for file in code if not file.side or file.path in walk.imported_paths)]
        imported, tried, loads = _reached(walk.needs, program), _reached(walk.tries, program), loads_of(walk)
        cut_short = [wording.cut_short(limit, places) for limit, places in walk.limits_reached.items()]
        faults += [(fault, True) for fault in run_side_files(walk, code)]
    best: dict[Use, Break] = {}
    ranges.unread.clear()
    for fault, side in faults:
        if not (fault.use and _is_worth_reporting(fault, fault.use)):
            continue
        proved = _is_proved(ranges, pins, fault, fault.use)
        if proved is not False:
            found = unless_overlaid(_as_break(walk, fault, fault.use, side), sources)
            if proved is None:
                found = replace(found, finding=wording.unproved(found.finding))
            if fault.unreached and fault.use.provider in direct:  # too little to move a package that the project chose
                found = replace(found, finding=replace(found.finding, severity="note"))
            # Generated code repeats one refusal in each of its files.
            key = fault.use._replace(module="") if fault.use.kind == "refusal" else fault.use
            known = best.get(key)
            if known is None or _weight(found) > _weight(known):
                best[key] = found
    cache.save()
    unread = [package for package in packages.values() if package.problem]
    unread += [package for package in ranges.unread.values() if package.release != pins.get(package.name)]
    unchecked = [*map(wording.unchecked, unread), *cut_short]
    distinct = {found.finding.message: found for found in sorted(best.values(), key=_weight)}
    ordered = sorted(distinct.values(), key=lambda found: (found.finding.severity != "error", found.finding.message))
    unchecked.sort(key=lambda finding: finding.message)
    is_final = all(package.problem_lasts for package in unread)
    report = LinkReport(tuple(ordered), tuple(unchecked), imported, tried, loads, is_final)
    providers = {fault.use.provider for fault, _ in faults if fault.use and fault.use.provider}
    with closing(walk):
        return report, walk.recorder.mentions(), walk.finder.read | providers


def _reached(imports: Mapping[str, set[str]], starts: Sequence[str]) -> tuple[str, ...]:
    found = list({name for start in starts for name in imports[start]})
    for name in found:
        found += imports[name].difference(found)
    return tuple(sorted(found))


def _is_worth_reporting(fault: Fault, use: Use) -> bool:
    if use.kind == "refusal":
        return use.user != use.provider
    if fault.level == SURE:
        return True
    if use.user and use.kind in OF_OBJECTS:
        # Packages branch on the type of what they are given, so only a use on their own subclass counts.
        return suspects.class_of(fault.subject).module.owner == use.user
    if use.kind == "package":
        # A package's conditional import of something absent is an optional feature.
        return fault.chain[-1].module.local and bool(import_tables.suppliers(use.module))
    return True


def _is_proved(ranges: RangeFinder, pins: Mapping[str, Release], fault: Fault, use: Use) -> bool | None:
    """Whether other releases bear out a fault that the pinned ones leave in doubt. None when none can be consulted."""
    alone = use.provider is not None and ranges.stands_alone(pins[use.provider])
    if fault.level < SURE and use.user and use.provider and use.kind == "name":
        # Unless the name was removed, that branch never worked.
        return None if alone else ranges.was_removed(use, pins[use.user], pins[use.provider])
    if fault.subject is None:
        return True
    if alone and use.kind != "call":
        return None if suspects.is_confirmed(fault.subject, use) else False
    elsewhere = use.kind == "call" or ranges.is_in_another_release(use, pins[use.provider or ""])
    return elsewhere and suspects.is_confirmed(fault.subject, use)


def _as_break(walk: Walk, fault: Fault, use: Use, side: bool) -> Break:
    certain = fault.level == SURE
    doubtful = use.kind == "package" and (
        walk.finder.has_unknown_requirements or (use.user is None and not import_tables.suppliers(use.module))
    )
    finding = wording.finding(walk.target, walk.finder.packages, fault, use, certain and not doubtful)
    if side:
        finding = finding.beside_the_program(first_path(fault))
    hop = next((hop for hop in reversed(fault.chain) if hop.module.owner == use.user), fault.chain[-1])
    path = hop.module.source.path if hop.module.source else ""
    return Break(finding, use, path, hop.line, side, certain, fault.unreached, fault.first_choice, fault.opt_in)


def _weight(found: Break) -> tuple[bool, ...]:
    gravity = found.finding.severity == "error", not found.side, not found.unreached, found.certain
    return *gravity, not found.opt_in, found.first_choice is None
