"""The link check's entry points. An answer that is in the cache is given without importing the walker."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from torchpin.database import import_tables
from torchpin.heap import trim_heap
from torchpin.linkcheck.breaks import Break, LinkReport, Use
from torchpin.linkcheck.keys import identity, verdict_digest
from torchpin.linkcheck.loading import Consequence, Scene
from torchpin.model.incompatibility import Incompatibility, Term
from torchpin.model.mention import Certainty
from torchpin.model.mention_index import MentionIndex
from torchpin.model.ports import Index, Store
from torchpin.model.project import SourceFile
from torchpin.model.release import Release
from torchpin.model.target import Target
from torchpin.model.versions import Versions
from torchpin.net import stored
from torchpin.net.keys import digest

if TYPE_CHECKING:
    from torchpin.linkcheck.footprints import Footprints
    from torchpin.linkcheck.ranges import RangeFinder
    from torchpin.linkcheck.read.packages import PackageCache

T = TypeVar("T")


class LinkChecker:
    def __init__(self, index: Index, store: Store, target: Target, code: Sequence[SourceFile]) -> None:
        self._index = index
        self._store = store
        self._target = target
        self._code = code
        self._unstored: dict[str, LinkReport] = {}  # several checks ask about the same pins

    def check(
        self, pins: Mapping[str, Release], direct: Collection[str], *, opaque: Collection[str] = ()
    ) -> LinkReport:
        """`opaque` names packages that may be installed but cannot be read: what they might supply is unknown."""
        unstored = self._unstored.get(self.key(pins, direct, opaque))
        known = unstored or self._recall("link-report", LinkReport, (), pins, direct, opaque)
        return known or self._inspect(pins, direct, opaque, ())[0]

    def mentions(
        self,
        pins: Mapping[str, Release],
        direct: Collection[str],
        *,
        opaque: Collection[str] = (),
        patterns: Collection[str],
    ) -> MentionIndex:
        """What the project's code uses when it runs with these pins. It also spares `check` a walk.

        It is complete only for `patterns`, which are items of rules' `uses`.
        """
        known = self._recall("link-mentions", MentionIndex, patterns, pins, direct, opaque)
        return self._inspect(pins, direct, opaque, patterns)[1] if known is None else known

    def import_of(
        self,
        name: str,
        pins: Mapping[str, Release],
        direct: Collection[str],
        opaque: Collection[str],
        *,
        caught: bool,
        only_seen: bool,
    ) -> Certainty:
        """How sure it is that a fault in this package reaches the program. DOUBT if nothing points that way.

        The fault is `caught` if `except ImportError` catches it. With `only_seen` or an entry script, only an import
        that the walk ran, and that nothing guards, is sure.
        """
        report = self.check(pins, direct, opaque=opaque)
        only_seen |= any(file.entry for file in self._code)
        if name in report.tried:
            return Certainty.MAYBE if name not in report.imported and (caught or only_seen) else Certainty.SURE
        from torchpin.linkcheck.reach import is_imported_unseen

        if is_imported_unseen(self._cache, pins, report, name):
            return Certainty.MAYBE if only_seen else Certainty.SURE
        is_partial = report.unchecked or not all(map(import_tables.is_installer_tool, opaque))
        return Certainty.MAYBE if is_partial or name in direct else Certainty.DOUBT

    def consequences(
        self, scene: Scene, failing: Mapping[str, Collection[str]], *, of_project: bool, thorough: Collection[str]
    ) -> Mapping[str, Consequence]:
        """The worst that follows for each package if these libraries of it fail. One that loads none is left out.

        Each package is imported, after the project's code if `of_project`. Of those in `thorough`, so is every module
        that imports a failing library.
        """
        from torchpin.linkcheck.compiled import consequences
        from torchpin.linkcheck.stack import with_deep_stack

        before = self.check(scene.pins, scene.direct, opaque=scene.opaque).loads
        code = self._code if of_project else None
        return with_deep_stack(lambda: consequences(self._cache, self._target, code, scene, before, failing, thorough))

    def key(self, pins: Mapping[str, Release], direct: Collection[str], opaque: Collection[str]) -> str:
        """Changes with anything that the outcome of a walk depends on."""
        files = [identity(pins[name]) for name in sorted(pins)]
        return verdict_digest(self._machine, self._code_digest, files, sorted(direct), sorted(opaque))

    def _recall(
        self,
        space: str,
        kind: type[T],
        patterns: Collection[str],
        pins: Mapping[str, Release],
        direct: Collection[str],
        opaque: Collection[str],
    ) -> T | None:
        """Return what was stored of a walk over these pins, or over others that differ only where it did not look."""
        key = digest(self.key(pins, direct, opaque), sorted(patterns))
        if (known := stored.load(self._store, space, key, kind)) is not None:
            return known
        for walk in self._footprints(pins, direct, opaque).equal_walks():
            if (known := stored.load(self._store, space, digest(walk, sorted(patterns)), kind)) is not None:
                stored.save(self._store, space, key, known)
                return known
        return None

    def _footprints(
        self, pins: Mapping[str, Release], direct: Collection[str], opaque: Collection[str]
    ) -> "Footprints":
        from torchpin.linkcheck.footprints import Footprints

        scope = verdict_digest(self._machine, self._code_digest, sorted(pins), sorted(direct), sorted(opaque))
        return Footprints(self._store, scope, self._cache.open(pins.values()))

    def _inspect(
        self,
        pins: Mapping[str, Release],
        direct: Collection[str],
        opaque: Collection[str],
        patterns: Collection[str],
    ) -> tuple[LinkReport, MentionIndex]:
        from torchpin.linkcheck.inspection import inspect
        from torchpin.linkcheck.stack import with_deep_stack

        key = self.key(pins, direct, opaque)
        report, mentions, read = with_deep_stack(
            lambda: inspect(self._cache, self._ranges, self._target, self._code, pins, direct, opaque, patterns)
        )
        trim_heap()  # the binary check comes next, and needs large blocks
        if not report.is_final:
            self._unstored = {key: report}
        else:
            stored.save(self._store, "link-report", digest(key, []), report)
            stored.save(self._store, "link-mentions", digest(key, sorted(patterns)), mentions)
            self._footprints(pins, direct, opaque).note(key, read)
        return report, mentions

    def learn(self, found: Break, pins: Mapping[str, Release]) -> Sequence[Incompatibility]:
        """What the search must avoid to be rid of this break. Empty when no choice of versions could help."""
        if found.finding.severity == "note":
            return []
        hard = found.finding.severity == "error"
        terms = self._terms(found, pins, needs_proof=False)
        is_idle = found.opt_in or found.unreached  # the project may well work as it is, so nothing goes back for this
        lesson = Incompatibility(terms, found.finding, "hard" if hard else "free", upwards_only=is_idle)
        lessons = [lesson] if terms else []
        # A release of which nothing can be told is not ruled out, but one that was seen to have the name is better.
        wider = self._terms(found, pins, needs_proof=True) if terms and hard and found.use.provider else ()
        if wider not in ((), terms):
            lessons.append(Incompatibility(wider, replace(found.finding, severity="warning"), "soft"))
        return [lesson for lesson in lessons if lesson.holds(pins)]

    def _terms(self, found: Break, pins: Mapping[str, Release], *, needs_proof: bool) -> tuple[Term, ...]:
        uses = [found.use, found.first_choice] if found.first_choice else [found.use]
        involved = [name for name in (found.use.user, *(use.provider for use in uses)) if name]
        offered = [
            [str(each.version) for each in self._index.releases(name) or () if not each.rejection] for name in involved
        ]
        present = [
            name for use in uses if not use.provider for name in import_tables.suppliers(use.module) if name in pins
        ]
        place = found.use, found.path, found.line, found.side, found.certain, found.unreached, found.finding.severity
        files = [identity(pins[name]) for name in involved]
        key = verdict_digest(self._machine, place, found.first_choice, needs_proof, files, offered, present)
        terms = stored.load(self._store, "link-terms", key, tuple[Term, ...])
        if terms is None:
            from torchpin.linkcheck.stack import with_deep_stack

            self._ranges.unread.clear()
            terms = with_deep_stack(lambda: self._ranges.terms(found, pins, needs_proof=needs_proof))
            if all(package.problem_lasts for package in self._ranges.unread.values()):
                stored.save(self._store, "link-terms", key, terms)
        return terms

    def releases_with(
        self, package: str, module: str, name: str | None, pins: Mapping[str, Release]
    ) -> Versions | None:
        """The run of releases nearest to the pinned one that has this module or name. None when none was found."""
        use = Use("name" if name else "module", module, name or "", provider=package)
        return self.releases_allowing(use, pins.get(package))

    def releases_allowing(self, use: Use, pinned: Release | None) -> Versions | None:
        """The run of the provider's releases nearest to the pinned one that allows the use."""
        from torchpin.linkcheck.stack import with_deep_stack

        return with_deep_stack(lambda: self._ranges.releases_with(use.provider or "", use, pinned))

    def allows(self, use: Use, release: Release) -> bool | None:
        from torchpin.linkcheck.stack import with_deep_stack

        return with_deep_stack(lambda: self._ranges.satisfies(release, use))

    def users_alike(self, found: Break, user: Release) -> Term:
        """The run of releases around this one that have the line of the break."""
        return self._ranges.user_term(found, user, None)[0]

    @property
    def _machine(self) -> tuple[str, str]:
        return self._target.python, self._target.platform

    @cached_property
    def _code_digest(self) -> str:
        return _digest_of(self._code)

    @cached_property
    def _cache(self) -> "PackageCache":
        from torchpin.linkcheck.read.packages import PackageCache

        return PackageCache(self._index, self._store)

    @cached_property
    def _ranges(self) -> "RangeFinder":
        from torchpin.linkcheck.ranges import RangeFinder

        return RangeFinder(self._index, self._store, self._target)


def mentions_of(store: Store, target: Target, code: Sequence[SourceFile]) -> MentionIndex:
    """What the project's code uses, whichever releases are chosen. It asks no index."""
    if not code:
        return MentionIndex()
    key_on = partial(verdict_digest, target.platform, _digest_of(code))
    key = stored.load(store, "link-alike", key_on(target.python_minor), str) or key_on(target.python)
    if (mentions := stored.load(store, "link-mentions", key, MentionIndex)) is None:
        from torchpin.linkcheck.stack import with_deep_stack
        from torchpin.linkcheck.starts import read_alone

        mentions, pythons_alike = with_deep_stack(lambda: read_alone(store, target, code))
        stored.save(store, "link-mentions", key, mentions)
        for minor in pythons_alike:
            stored.save(store, "link-alike", key_on(minor), key)
    return mentions


def _digest_of(code: Sequence[SourceFile]) -> str:
    return digest(sorted((file.path, file.digest, file.role.value) for file in code))
