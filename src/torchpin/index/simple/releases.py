"""The indexes as one target sees them, with prefetching along the dependency graph."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from torchpin import __version__
from torchpin.database.in_use import UPDATE_DIGEST
from torchpin.index.archives.remote import identity
from torchpin.index.builds import without_idle_compiling
from torchpin.index.simple import digests
from torchpin.index.simple.client import Listing, PackageIndex
from torchpin.index.simple.pages import Link
from torchpin.index.simple.selection import FileChooser, cutoff_time
from torchpin.index.workers import Once, Workers, in_parallel
from torchpin.model.errors import UnreadableArchive
from torchpin.model.ports import Archive
from torchpin.model.project import IndexLine
from torchpin.model.release import DistFile, Metadata, Rejection, Release
from torchpin.model.target import Target
from torchpin.net import stored
from torchpin.net.cache import key_for

if TYPE_CHECKING:
    from torchpin.index.simple.requirements import Evaluator

THREADS = 32
LARGEST_GUESSED_SDIST = 2 << 20  # bytes


class TargetIndex:
    """Implements model.ports.Index. `on_progress` is called after each fetch, on any thread."""

    def __init__(
        self,
        packages: PackageIndex,
        target: Target,
        as_of: str | None = None,
        on_progress: Callable[[], None] | None = None,
    ) -> None:
        self.packages = packages
        self.target = target
        self.as_of = as_of
        self._on_progress = on_progress
        cutoff = cutoff_time(as_of)
        self._settled = datetime.fromisoformat(f"{cutoff}Z").timestamp() if cutoff else None
        self._metadata_scope = f"{__version__} {target.python} {target.platform} {target.macos}"
        self._releases_scope = f"{self._metadata_scope} {target.glibc} {cutoff}{UPDATE_DIGEST}"
        self._releases: Once[Sequence[Release] | None] = Once()
        self._metadata: Once[Metadata] = Once()
        self._asked: set[object] = set()
        self._workers = Workers(THREADS)

    @cached_property
    def chooser(self) -> FileChooser:
        return FileChooser(self.target, self.as_of)

    def releases(self, name: str) -> Sequence[Release] | None:
        name = canonicalize_name(name)
        return self._releases.get(name, lambda: self._load_releases(name))

    def refresh(self, names: Sequence[str]) -> bool:
        """Ask again for what the cache told of these projects. True if any of them has changed."""
        before = in_parallel(self.releases, names)
        self.packages.doubt(names)
        for name in names:
            self._releases.forget(name)
        return in_parallel(self.releases, names) != before

    def listing(self, name: str) -> Listing:
        return self.packages.listing(name, self._settled)

    def source(self, release: Release) -> IndexLine | None:
        """The index or page that the release's file comes from."""
        for line, versions in self.listing(release.name).by_source.items():
            if any(link.file == release.file for link in versions.get(release.version, ())):
                return line
        return None

    def metadata(self, release: Release) -> Metadata:
        """Of `release.file`, whichever index has it. Without a file, of another file of that version."""
        return self._metadata.get(_metadata_identity(release), lambda: self._load_metadata(release))

    def archive(self, release: Release) -> Archive:
        """Its methods also raise IndexUnavailable: a failing server must not pass for an unreadable wheel."""
        file = release.file
        if file is None:
            raise UnreadableArchive(f"{release} has no file for this target")
        return self.packages.archive(release.name, file)

    def nearest_wheel(self, release: Release) -> DistFile | None:
        if release.file and release.file.is_wheel:
            return release.file
        wheel = self.chooser.nearest_wheel(self.links(release))
        return wheel.file if wheel else None

    def links(self, release: Release) -> Sequence[Link]:
        """Every file of that version from before the date, less the yanked ones unless all are."""
        versions = self.listing(release.name).versions or {}
        links = self.chooser.in_time(versions.get(release.version, ()))
        return [link for link in links if not link.yanked] or links

    def files(self, release: Release) -> Sequence[DistFile]:
        """Return the files of that version for every platform, by name. Another index's may be namesakes."""
        links = self.links(release)
        if len(self.packages.plan.lines) > 1 and (source := self.source(release)):
            own = self.listing(release.name).by_source[source][release.version]
            links = [link for link in links if link in own]
        by_name = {link.filename: link.file for link in reversed(links)}
        return [by_name[filename] for filename in sorted(by_name)]

    def prefetch(self, name: str, specifier: str = "", extras: Sequence[str] = ()) -> None:
        if self._is_new((name, specifier, *extras)):
            self._guess(partial(self._walk, name, specifier, extras))

    def prefetch_metadata(self, releases: Iterable[Release]) -> None:
        if self.packages.downloads.content.cache_info().misses:
            return  # each guess might download a whole wheel
        for release in releases:
            if self._is_new(_metadata_identity(release)):
                self._guess(partial(self._read_if_cheap, release))

    def close(self) -> None:
        """Abandon the prefetches that are outstanding. Returns at once."""
        self._on_progress = None
        self._workers.close()

    def _is_new(self, guess: object) -> bool:
        new = guess not in self._asked and not self.packages.http.offline
        self._asked.add(guess)
        return new

    def _guess(self, job: Callable[[], object]) -> None:
        """A run that the cache answers makes no guess: it would only fetch those that the last run had no use for."""
        self.packages.cache_missed.call(partial(self._workers.submit, job))

    def _read_if_cheap(self, release: Release) -> None:
        """An sdist tells its requirements only when all of it has been fetched and unpacked."""
        source = self._metadata_source(release)
        if source and (source.is_wheel or (source.size or 0) <= LARGEST_GUESSED_SDIST):
            self.metadata(release)

    def _walk(self, name: str, specifier: str, extras: Sequence[str]) -> None:
        likely = _likely(self.releases(name) or (), specifier)
        if likely is None:
            return
        metadata = self.metadata(likely)
        # Another target has been this way, so little below is missing, and a trial of this one may end at any moment.
        if self.packages.first_asker.setdefault(name, self) is not self:
            return
        for dependency in itertools.chain(metadata.requires, *(metadata.extras.get(extra, ()) for extra in extras)):
            if not dependency.url and self._is_new((dependency.name, dependency.specifier, *dependency.extras)):
                self._workers.submit(partial(self._walk, dependency.name, dependency.specifier, dependency.extras))

    def _releases_key(self, name: str) -> str:
        return key_for(name, self._releases_scope, self.packages.scope(name))

    def _metadata_key(self, release: Release) -> str:
        source = identity(release.file) if release.file else f"{self._releases_key(release.name)} {release.version}"
        return f"{source} {self._metadata_scope}"

    def _load_releases(self, name: str) -> Sequence[Release] | None:
        store, key = self.packages.store, self._releases_key(name)
        packed = store.get(digests.RELEASES, key)
        if packed and self.packages.is_fresh(name, digests.fetch_time(packed), self._settled):
            return digests.unpack_releases(name, packed)
        if packed and (fetched := self.packages.confirm(name, self._settled, digests.page_checksums(packed))):
            store.put(digests.RELEASES, key, digests.with_fetch_time(packed, fetched))
            self._count_fetch()
            return digests.unpack_releases(name, packed)
        versions, fetched, _, fallback, checksums = self.packages.listing(name, self._settled)
        releases = None if versions is None else self.chooser.releases(name, versions)
        if releases and versions:
            releases = without_idle_compiling(self.packages, self.target, releases, versions)
        if releases and fallback:
            releases = [release._replace(fallback=release.version in fallback) for release in releases]
        if fetched:
            store.put(digests.RELEASES, key, digests.pack_releases(releases, fetched, checksums))
        self._count_fetch()
        return releases and [self.packages.shared.setdefault(release, release) for release in releases]

    def _load_metadata(self, release: Release) -> Metadata:
        key = self._metadata_key(release)
        if cached := stored.load(self.packages.store, digests.METADATA, key, Metadata):
            return cached
        source = self._metadata_source(release)
        if source is None:
            return Metadata(known=False)
        if declared := self.packages.declared(release.name, source):
            metadata = self._evaluator.metadata(declared)
        else:
            metadata = Metadata(rejection=Rejection("metadata", "has a wheel without metadata"))
        stored.save(self.packages.store, digests.METADATA, key, metadata)
        self._count_fetch()
        return metadata

    def _metadata_source(self, release: Release) -> DistFile | None:
        """Any wheel of a release states its requirements more surely, and in fewer bytes, than its sdist."""
        if release.file and release.torch_index_url:
            return release.file
        return self.nearest_wheel(release) or release.file or next((link.file for link in self.links(release)), None)

    @cached_property
    def _evaluator(self) -> "Evaluator":
        from torchpin.index.simple.requirements import Evaluator
        from torchpin.target.markers import marker_environment

        return Evaluator(marker_environment(self.target))

    def _count_fetch(self) -> None:
        if report := self._on_progress:
            report()


def _metadata_identity(release: Release) -> str:
    return release.file.url if release.file else str(release)


def _likely(releases: Sequence[Release], specifier: str) -> Release | None:
    """The release that the search will probably try first."""
    try:
        allowed = SpecifierSet(specifier)
    except InvalidSpecifier:
        return None
    fallback = None
    for release in releases:
        if release.file and (not specifier or allowed.contains(release.version, prereleases=True)):
            if not (release.yanked or release.needs_compiling or release.version.is_prerelease):
                return release
            fallback = fallback or release
    return fallback
