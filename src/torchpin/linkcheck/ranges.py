"""Turns a break into terms for the search, by looking inside neighbouring releases."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache

from packaging.utils import canonicalize_name

from torchpin.database import import_tables
from torchpin.linkcheck import popular
from torchpin.linkcheck.breaks import OF_OBJECTS, Break, Use
from torchpin.linkcheck.edges import between, run_end, usable
from torchpin.linkcheck.keys import verdict_digest
from torchpin.linkcheck.read.packages import Package, PackageCache
from torchpin.linkcheck.read.syntax import features
from torchpin.model.incompatibility import Term
from torchpin.model.ports import Index, Store
from torchpin.model.release import Release
from torchpin.model.target import Target
from torchpin.model.versions import Versions

PROBE_BUNDLE = 300_000  # bytes; a probe needs few files
SAMPLED_DISTANCES = (8, 24, 1, 64, 160)  # releases before the pinned one, likeliest first

_ANSWERS = {b"y": True, b"n": False, b"?": None}


class RangeFinder:
    def __init__(self, index: Index, store: Store, target: Target) -> None:
        self._index = index
        self._store = store
        self._target = target
        self._cache = PackageCache(index, store, PROBE_BUNDLE)
        self._homes: dict[Use, str | None] = {}
        self.unread: dict[str, Package] = {}  # for each package, a release that was needed and could not be read

    def terms(self, found: Break, pins: Mapping[str, Release], *, needs_proof: bool = False) -> tuple[Term, ...]:
        """The releases that have this break together. Empty when no other choice would help.

        With `needs_proof`, a release of the provider counts as broken unless it was seen to have the name.
        """
        use = found.use
        user = pins[use.user] if use.user else None
        of_provider, helps = self._supply_terms(found, pins, user, needs_proof)
        if found.first_choice:  # either import will do, so the break needs both to fail
            more, other_helps = self._supply_terms(replace(found, use=found.first_choice), pins, user, needs_proof)
            of_provider, helps = _both(of_provider, more), helps or other_helps
        if user is None or (needs_proof and not helps):
            return tuple(of_provider) if helps else ()
        term, user_can_move = self.user_term(found, user, pins.get(use.provider or ""))
        return (term, *of_provider) if helps or user_can_move else ()

    def _supply_terms(
        self, found: Break, pins: Mapping[str, Release], user: Release | None, needs_proof: bool
    ) -> tuple[list[Term], bool]:
        """What keeps the use from being met, and whether any other choice may meet it."""
        use = found.use
        if use.kind == "refusal" and use.provider:
            return [Term(use.provider, Versions(use.name))], True
        if use.provider:
            return self._provider_terms(found, pins[use.provider], user, needs_proof)
        absent = [Term.absent(name) for name in reversed(self._absent_suppliers(found, pins, user))]
        return absent, bool(absent)

    def stands_alone(self, pinned: Release) -> bool:
        """Whether it is an installed package that no index is asked about."""
        return pinned.installed and len(self._index.releases(pinned.name) or ()) == 1

    def is_in_another_release(self, use: Use, pinned: Release) -> bool:
        """Whether one of a sample of releases, ever further from the pinned one, is seen to have what is used."""
        releases, start = self._candidates(pinned.name, pinned)
        sample = [*(max(start - distance, 0) for distance in SAMPLED_DISTANCES), len(releases) - 1]
        return any(self.satisfies(releases[at], use) for at in dict.fromkeys(sample) if at != start)

    def was_removed(self, use: Use, user: Release, provider: Release) -> bool:
        """Did the provider's newest release at the time of the user's have it? If not, it never worked."""
        releases, _ = self._candidates(provider.name, None)
        position = _newest_by(releases, user)
        return position is not None and self.satisfies(releases[position], use) is not False

    def releases_with(self, package: str, use: Use, pinned: Release | None) -> Versions | None:
        releases, start = self._candidates(package, pinned)
        if not releases:
            return None

        @cache
        def has(position: int) -> bool | None:
            answer = self.satisfies(releases[position], use)
            return answer if use.kind in ("name", "module") else bool(answer)  # an object may always have more

        if has(start) is False:
            for step in (1, -1):
                edge, ended = run_end(len(releases), start, step, lambda position: has(position) is False)
                if ended:
                    start = edge + step
                    break
        if not has(start):
            return None
        first, last = (run_end(len(releases), start, step, lambda at: has(at) is not False)[0] for step in (-1, 1))
        return between(releases, first, last)

    def _provider_terms(
        self, found: Break, provider: Release, user: Release | None, needs_proof: bool
    ) -> tuple[list[Term], bool]:
        """The releases around the pinned one that lack what is used, and whether any beyond them may have it."""
        releases, start = self._candidates(provider.name, provider)

        def lacks(position: int) -> bool:
            # A probe sees one package alone. If it cannot tell of the broken release, its like are taken as broken.
            answer = self.satisfies(releases[position], found.use)
            if answer is not None:
                return not answer
            # That a build might add the name to an sdist is no reason to move there.
            is_sdist = (file := releases[position].file) is not None and not file.is_wheel
            return needs_proof or is_sdist or self.satisfies(provider, found.use) is None

        # What was newest when the user was released very likely suits it.
        hint = _newest_by(releases, user) if user else None
        if hint is not None and hint != start:
            lacks(hint)  # asked first, because where it defines the name shortens the other probes
        last, newer_has = run_end(len(releases), start, 1, lacks, hint)
        if newer_has and hint is not None and hint > start:
            first, older_has = start, False  # too old; a lower release is checked if the search picks one
        else:
            first, older_has = run_end(len(releases), start, -1, lacks, hint)
        return [Term(provider.name, between(releases, first, last))], older_has or newer_has

    def user_term(self, found: Break, user: Release, provider: Release | None) -> tuple[Term, bool]:
        releases, start = self._candidates(user.name, user)
        makes_use = self._use_test(found, user)

        def alike(position: int) -> bool:
            return makes_use(releases[position])

        last, _ = run_end(len(releases), start, 1, alike)
        error = found.finding.severity == "error"
        # For a warning, going back makes sense only if the user has moved on and left the other side behind.
        moved_on = (provider.uploaded or "9") < (user.uploaded or "") if provider else found.use.kind == "call"
        first = run_end(len(releases), start, -1, alike)[0] if error or moved_on else 0
        return Term(user.name, between(releases, first, last)), first > 0 or last < len(releases) - 1

    def _use_test(self, found: Break, user: Release) -> Callable[[Release], bool]:
        """Another release makes the use if its file has the same line. A new guard would indent it."""
        lines = (self._text(user, found.path) or "").split("\n")
        line = lines[found.line - 1].rstrip() if 0 < found.line <= len(lines) else ""
        use = found.use
        is_by_name = use.kind in ("name", *OF_OBJECTS) and not use.keywords
        words = [use.name.rpartition(".")[2]] if is_by_name else use.keywords
        python = tuple(map(int, self._target.python_minor.split(".")))
        indent = len(line) - len(line.lstrip())
        pattern = re.compile(rf"^[ \t]{{0,{indent}}}{re.escape(line.lstrip())}[ \t]*$", re.MULTILINE)

        def makes_use(release: Release) -> bool:
            text = self._text(release, found.path)
            if text is None or not line:
                return False
            if use.kind == "syntax":
                return any(feature[2] == use.name for feature in features(text, python))
            if use.kind == "refusal" and text != "\n".join(lines) and not _states(text, use.name):
                return False  # it may test for other versions
            return bool(pattern.search(text)) and all(word in text for word in words)

        return makes_use

    def _absent_suppliers(self, found: Break, pins: Mapping[str, Release], user: Release | None) -> Sequence[str]:
        use = found.use
        if use.kind not in ("package", "module") or not found.certain:
            return ()  # an import inside a function is usually an optional feature
        known = import_tables.suppliers(use.module)
        if known or user is None:
            return () if any(name in pins for name in known) else known
        extras = (dependency.name for extra in self._index.metadata(user).extras.values() for dependency in extra)
        # Only a group of one: where two popular packages may have the module, neither is added.
        widely_used = (group[0] for group in popular.candidates(use.module) if len(group) == 1)
        return next(
            ((name,) for name in (*extras, *widely_used) if name not in pins and self._supplies(name, use.module)), ()
        )

    def _supplies(self, name: str, module: str) -> bool:
        if canonicalize_name(module).replace("-", "") not in name.replace("-", ""):
            return False  # not worth a download
        releases, newest = self._candidates(name, None)
        return bool(releases) and module in self._open(releases[newest]).top_level()

    def _candidates(self, name: str, pinned: Release | None) -> tuple[list[Release], int]:
        return usable(self._index.releases(name) or (), pinned)

    def _open(self, release: Release) -> Package:
        # Another Python's wheel shows the same code in a few requests, where an sdist must be fetched whole.
        if any(python.startswith("3.") for python in release.wheel_pythons) and release.file:
            release = release._replace(file=self._index.nearest_wheel(release) or release.file)
        package = self._cache.open([release])[release.name]
        if package.problem:
            self.unread[package.name] = package
        return package

    def _text(self, release: Release, path: str) -> str | None:
        package = self._open(release)
        return package.read_alone(path) if path in package.files else None

    def satisfies(self, release: Release, use: Use) -> bool | None:
        use = use._replace(user=None)
        key = verdict_digest(
            self._target.python, self._target.platform, release.name, str(release.version), release.file, use
        )
        known = self._store.get("link-probe", key)
        if known in _ANSWERS:
            return _ANSWERS[known]
        package = self._open(release)
        from torchpin.linkcheck.walk.walker import Walk

        walk = Walk(self._target, {release.name: package}, None, {})
        if not package.problem and package.is_built and not walk.finder.suppliers(use.module):
            answer: bool | None = False if package.files else None  # with no files, it only requires the real one
        elif not use.name and walk.finder.installed(use.module):
            answer = True
        else:
            walk.known_home = self._homes.get(use)
            answer = walk.satisfies(use)
            self._homes[use] = walk.known_home
        walk.close()
        package.save()
        if package.problem:
            self.unread[package.name] = package
            return None
        self._store.put("link-probe", key, next(text for text, value in _ANSWERS.items() if value is answer))
        return answer


def _states(text: str, versions: str) -> bool:
    """Whether the text has each version of a range, written as 1.8 or as 1, 8."""
    edges = re.findall(r"\d+(?:\.\d+)*", versions)
    return all(
        re.search(r"(?<![\w.])" + edge.replace(".", r"(?:\.|,\s*)") + r"(?:\.0)*(?![\w.])", text) for edge in edges
    )


def _both(terms: list[Term], others: list[Term]) -> list[Term]:
    """Terms that hold when all of these do, with one for each package."""
    merged = {term.name: term for term in terms}
    for term in others:
        if (known := merged.setdefault(term.name, term)) != term:
            ranges = [each.versions.text for each in (known, term) if each.versions.text != "*"]
            merged[term.name] = Term(term.name, Versions(",".join(ranges)))
    return list(merged.values())


def _newest_by(releases: Sequence[Release], other: Release) -> int | None:
    earlier = [at for at, each in enumerate(releases) if each.uploaded and each.uploaded <= (other.uploaded or "")]
    return earlier[-1] if earlier else None
