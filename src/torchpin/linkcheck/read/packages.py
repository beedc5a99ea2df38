"""The Python files of releases: fetched a folder at a time, summarised on demand, cached by content."""

import logging
import marshal
import re
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property, partial
from itertools import chain
from typing import Any

import zstandard

from torchpin.linkcheck.guesses import TEST_FOLDER
from torchpin.linkcheck.keys import summary_digest
from torchpin.linkcheck.loading import BINARY
from torchpin.linkcheck.read.binaries import Binaries
from torchpin.linkcheck.read.source import Source
from torchpin.linkcheck.read.summary import LARGEST_MODULE, decode
from torchpin.model.errors import NoSources, UnreadableArchive
from torchpin.model.ports import Index, Store
from torchpin.model.release import Release
from torchpin.net.keys import digest

BUNDLE = 2_000_000  # bytes of source: a folder up to this size is fetched whole
BATCH = 8_000_000  # bytes of source: folders that are wanted at once are fetched together up to this size
LARGEST_RELEASE = 400_000_000  # bytes of source in one release
THREADS = 12

_SOURCE = (".py", ".pyi")
_COMPILED = (".so", ".pyd", ".pyc", ".pyx")

log = logging.getLogger("torchpin")


class Package:
    """One release. After `problem` is set, whatever was not read is unknown."""

    def __init__(self, release: Release, cache: "PackageCache") -> None:
        self.release = release
        self.name = release.name
        self.problem: str | None = None
        self.problem_lasts = False  # no later run would read it either
        self.files: dict[str, tuple[int, int]] = {}
        self.compiled: set[str] = set()  # paths without their suffix
        self.extensions: dict[str, str] = {}  # of those, the ones in machine code, with their whole paths
        self.libraries: set[str] = set()  # every file of machine code
        self.folders: set[str] = set()
        self.has_path_file = False
        self.binaries = Binaries(release, cache.index, cache.store)
        self._cache = cache
        self._sources: dict[str, Source] = {}
        self._bundles: dict[str, Future[dict[str, bytes]]] = {}  # each file stays compressed until it is read
        self._mentions: dict[tuple[str, str, bool], list[str]] = {}
        self._list()

    @property
    def is_built(self) -> bool:
        """Building an sdist may add modules, so only a wheel's listing is complete."""
        return self.release.file is None or self.release.file.is_wheel

    @property
    def states_requirements(self) -> bool:
        """An sdist that does not may bring any package along."""
        return self._cache.index.metadata(self.release).known

    @cached_property
    def source_folders(self) -> set[str]:
        return {path.rpartition("/")[0] for path in self.files}

    @cached_property
    def inner_names(self) -> dict[str, list[str]]:
        """For each name of a nested module or folder, the folders that hold one."""
        holders = defaultdict(list)
        for path in (*self.files, *self.folders):
            holder, _, name = path.removesuffix(".py").rpartition("/")
            if holder:
                holders[name].append(holder)
        return dict(holders)

    def top_level(self) -> frozenset[str]:
        return self._top_level

    def source(self, path: str) -> Source:
        if path not in self._sources:
            stored = self._cache.store.get("link-module", self._key(path))
            self._sources[path] = Source(path, partial(self._text, path), stored)
        return self._sources[path]

    def prefetch(self, path: str) -> None:
        if path in self.files and not self.source(path).is_summarised:
            self._request([path])

    def mentions(self, word: str, folder: str, *, quoted: bool = False) -> list[str] | None:
        """The files under `folder` that have this word, or a string that ends in it. None when some cannot be read."""
        question = word, folder, quoted
        if question not in self._mentions and (found := self._search(word, folder, quoted)) is not None:
            self._mentions[question] = found
        return self._mentions.get(question)

    def files_with(self, word: str) -> list[str] | None:
        """As `mentions`, for all of its modules."""
        found = [path for path in self.files if "/" not in path and word in self.source(path).text()]
        for folder in sorted(self.top_level() & self.folders):
            if (paths := self.mentions(word, folder)) is None:
                return None
            found += paths
        return found

    def read_alone(self, path: str) -> str | None:
        """Fetches one file without its folder. None if it cannot be read."""
        return decode(self._cache.decompress(packed)) if (packed := self._fetch([[path]]).get(path)) else None

    def save(self) -> None:
        for path, source in self._sources.items():
            if source.changed and (dumped := source.dump()):
                self._cache.store.put("link-module", self._key(path), dumped)
                source.changed = False
        self._bundles.clear()
        self.binaries.forget()

    def close(self) -> None:
        """Its sources refer back to it, so without this only the rare full collection would free them."""
        self._sources.clear()

    @cached_property
    def _top_level(self) -> frozenset[str]:
        entries = {path.partition("/")[0] for path in (*self.files, *self.compiled)}
        return frozenset(name for entry in entries if (name := entry.partition(".")[0]).isidentifier())

    def _search(self, word: str, folder: str, quoted: bool) -> list[str] | None:
        paths = [path for path in self.files if path.startswith(folder + "/") and not TEST_FOLDER.search(path)]
        key = digest(word, quoted, [(path, self.files[path]) for path in paths])
        if (stored := _load(self._cache.store.get("link-word", key))) is not None:
            return list(stored)
        self._request(paths)
        needle, ending = word.encode(), b"[\"']" if quoted else rb"\b"
        # The word's start is tested after the word, as a pattern that starts with plain text is found much faster.
        whole_word = re.compile(rb"%s(?<!\w.{%d})%s" % (re.escape(needle), len(needle), ending))
        found = []
        for path in paths:
            content = self._content(path)
            if content is None:
                return None
            if needle in content and whole_word.search(content):
                found.append(path)
        self._cache.store.put("link-word", key, marshal.dumps(dict.fromkeys(found)))
        return found

    def _key(self, path: str) -> str:
        return summary_digest(path, self.files[path])

    def _list(self) -> None:
        try:
            listing = self._listing()
        except UnreadableArchive as error:
            self.problem, self.problem_lasts = str(error), isinstance(error, NoSources)
            return
        if sum(size for path, (size, _) in listing.items() if path.endswith(_SOURCE)) > LARGEST_RELEASE:
            self.problem = f"it has more than {LARGEST_RELEASE // 1_000_000} MB of Python source"
            return
        for path, member in listing.items():
            folder, slash, filename = path.rpartition("/")
            if path.endswith(_SOURCE):
                self.files[path] = member
            elif path.endswith(_COMPILED):
                self.compiled.add(folder + slash + filename.partition(".")[0])
            elif path.endswith(".pth") and not folder:
                self.has_path_file = True
            if BINARY.search(path):
                self.libraries.add(path)
                if path.endswith(_COMPILED):
                    self.extensions[folder + slash + filename.partition(".")[0]] = path
            while folder and folder not in self.folders:
                self.folders.add(folder)
                folder = folder.rpartition("/")[0]

    def _listing(self) -> dict[str, tuple[int, int]]:
        """Python's own files, and one entry for each other folder: a folder of data can be imported too."""
        store, file = self._cache.store, self.release.file
        key = digest(file.filename, file.sha256) if file and file.sha256 else None
        listing = _load(store.get("link-listing-2", key)) if key else None
        if not listing:
            listing = {}
            for path, member in self._cache.index.archive(self.release).members().items():
                if path.endswith((*_SOURCE, *_COMPILED, ".pth")) or BINARY.search(path):
                    listing[path] = member.fingerprint
                else:
                    listing[path.rpartition("/")[0] + "/"] = (0, 0)
            if key:
                store.put("link-listing-2", key, marshal.dumps(listing))
        return listing

    @cached_property
    def _bundle_paths(self) -> dict[str, list[str]]:
        """Each file goes with the highest folder that is small enough, or else with its neighbours."""
        by_folder = defaultdict(list)
        for path in self.files:
            by_folder[path[: path.rfind("/") + 1]].append(path)
        above = {folder: [] if TEST_FOLDER.search(folder) else _folders_above(folder) for folder in by_folder}
        weights: dict[str, int] = defaultdict(int)
        for folder, paths in by_folder.items():
            size = sum(self.files[path][0] for path in paths)
            for each in above[folder]:
                weights[each] += size
        bundles: dict[str, list[str]] = defaultdict(list)
        for folder, paths in by_folder.items():
            small = (each for each in above[folder] if weights[each] <= self._cache.bundle_size)
            bundles[next(small, folder + ".")] += paths
        return bundles

    @cached_property
    def _bundle_of(self) -> dict[str, str]:
        return {path: bundle for bundle, paths in self._bundle_paths.items() for path in paths}

    def _request(self, paths: Iterable[str]) -> None:
        """Starts to fetch the bundles of these files, less those that are under way."""
        batches: dict[int, list[str]] = defaultdict(list)
        size = 0
        for bundle in sorted({self._bundle_of[path] for path in paths}):
            if bundle not in self._bundles:
                batches[size // BATCH].append(bundle)
                size += sum(self.files[path][0] for path in self._bundle_paths[bundle])
        for batch in batches.values():
            fetched = self._cache.pool.submit(self._fetch, [self._bundle_paths[bundle] for bundle in batch])
            self._bundles.update(dict.fromkeys(batch, fetched))

    def _fetch(self, bundles: list[list[str]]) -> dict[str, bytes]:
        """Each file compressed by itself. The store has an entry for each bundle."""
        found: dict[str, bytes] = {}
        absent: dict[str, list[str]] = {}
        for bundle in bundles:
            paths = [path for path in bundle if self.files[path][0] <= LARGEST_MODULE]
            key = digest([(path, self.files[path]) for path in paths])
            if (stored := _load(self._cache.store.get("link-text-2", key))) is None:
                absent[key] = paths
            found |= stored or {}
        if not absent:
            return found
        log.info("Reading %s", self.release)
        try:
            contents = self._cache.index.archive(self.release).read(list(chain(*absent.values())))
        except UnreadableArchive as error:
            self.problem = str(error)
            return found
        compressor = zstandard.ZstdCompressor(level=1)
        for key, paths in absent.items():
            entry = marshal.dumps({path: compressor.compress(contents[path]) for path in paths if path in contents})
            self._cache.store.put("link-text-2", key, entry)
            found |= marshal.loads(entry)  # a copy, since what zstandard returns keeps the room of the whole text
        return found

    def _content(self, path: str) -> bytes | None:
        if self._bundle_of[path] not in self._bundles:
            self._request([path])
        packed = self._bundles[self._bundle_of[path]].result().get(path)
        return packed and self._cache.decompress(packed)

    def _text(self, path: str) -> str | None:
        content = self._content(path)
        return None if content is None else decode(content)


class PackageCache:
    """Keeps releases open between walks, since a repair changes few of them."""

    def __init__(self, index: Index, store: Store, bundle_size: int = BUNDLE) -> None:
        self.index = index
        self.store = store
        self.bundle_size = bundle_size
        self.pool = ThreadPoolExecutor(THREADS, "link-read")
        self.decompress = zstandard.ZstdDecompressor().decompress  # not for the pool's threads
        self._open: dict[Release, Package] = {}

    def open(self, releases: Iterable[Release]) -> dict[str, Package]:
        """Saves and closes whatever is not among these."""
        self.save()
        releases = list(releases)
        new = [release for release in releases if release not in self._open]
        self._open.update(zip(new, self.pool.map(partial(Package, cache=self), new), strict=True))
        for unwanted in self._open.keys() - set(releases):
            self._open[unwanted].close()
        self._open = {release: self._open[release] for release in releases}
        return {release.name: package for release, package in self._open.items()}

    def save(self) -> None:
        for package in self._open.values():
            package.save()


def _load(stored: bytes | None) -> dict[Any, Any] | None:
    """A damaged cache entry counts as none."""
    try:
        value = marshal.loads(stored) if stored else None
    except (ValueError, EOFError, TypeError):
        return None
    return value if isinstance(value, dict) else None


def _folders_above(path: str) -> list[str]:
    return [path[:position] for position, letter in enumerate(path) if letter == "/"]
