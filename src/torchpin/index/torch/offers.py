"""What the torch index has for one target: from its pages, or else from the catalogue."""

import json
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from urllib.parse import unquote, urlsplit

import msgspec
from packaging.utils import canonicalize_name
from packaging.version import Version

from torchpin import __version__
from torchpin.index.simple import digests
from torchpin.index.simple.client import FRESH_SECONDS, Page
from torchpin.index.simple.pages import Link, by_version, parse_version
from torchpin.index.simple.releases import TargetIndex
from torchpin.index.torch import catalogue
from torchpin.index.torch.catalogue import TORCH, Row
from torchpin.index.torch.projects import listed_projects
from torchpin.index.workers import Once
from torchpin.model.address import Address
from torchpin.model.errors import IndexUnavailable, InputError
from torchpin.model.ports import Store
from torchpin.model.release import DistFile, Release
from torchpin.net.cache import key_for
from torchpin.net.http import Http
from torchpin.net.response import Response
from torchpin.target.builds import BUILD_NAME, rocm_of
from torchpin.target.hardware.data import toml_file
from torchpin.text import redact

LIVE_TORCH_INDEX: str = toml_file("family.toml")["index"]
BUILTIN, OFF = "builtin", "off"

_OFFERS, _FAILURES = "torch-offers-3", "torch-failures-1"
_WORTH_REMEMBERING_SECONDS = 1
_INDEX_URL = re.compile(r"(?:https?|file)://[^\s?#]+", re.IGNORECASE)
_SIDE_FOLDER = re.compile(rf"(?:{BUILD_NAME.pattern})[-_].+")  # cu121_full repeats the file names of cu121


def is_forbidden(response: Response) -> bool:
    """The index is a storage bucket, and answers 403 for what it lacks."""
    return response.status == 403


def folder_of(url: str) -> str | None:
    """The build folder that holds a file: "" for none, None for a side folder.

    Files in the root appear on every build's page, so the page that was asked for says nothing.
    """
    folder = unquote(url).rsplit("/", 2)[-2]
    return folder if BUILD_NAME.fullmatch(folder) else None if _SIDE_FOLDER.fullmatch(folder) else ""


def by_build(links: Iterable[Link], name: str) -> dict[tuple[Version, str], list[Link]]:
    """The wheels of a page by version and folder, less side folders and labels that name no build."""
    groups = defaultdict(list)
    for version, files in by_version(links, name).items():
        for link in files:
            folder = folder_of(link.url) if link.filename.endswith(".whl") else None
            if folder is not None and (_fits(version.local, folder) or not catalogue.has_builds(name)):
                # The index's dates are storage times.
                groups[version, folder].append(msgspec.structs.replace(link, uploaded=None))
    return groups


def _fits(label: str | None, folder: str) -> bool:
    """Some packages put the whole HIP version in the label: rocm6.3.42131.fa1d09cbd lies in rocm6.3."""
    return label is None or bool(BUILD_NAME.fullmatch(label) or (rocm_of(label) and rocm_of(folder)))


class TorchOffers:
    """Releases with `build` and `torch_index_url`, not yet dated or judged against the hardware."""

    def __init__(self, base: TargetIndex, http: Http, store: Store, location: str) -> None:
        self._base = base
        self._http = http
        self._store = store
        self._file_hosts: Once[None] = Once()
        self._projects: Once[frozenset[str]] = Once()
        self._platform = base.target.platform
        self.off = location == OFF
        self.live = location not in (BUILTIN, OFF)
        self.failure: str | None = None  # why the catalogue stood in for the live index
        self.list_failure: str | None = None  # why the index's list of projects went unread
        if self.live and not _INDEX_URL.fullmatch(location):
            hint = f"Give a URL such as {LIVE_TORCH_INDEX}, or {BUILTIN}, or {OFF}."
            raise InputError(f"{redact(location)!r} is not a torch index", hint=hint)
        self.url = http.credentials.register(Address.parse(location if self.live else LIVE_TORCH_INDEX)).rstrip("/")
        self.flat = self.url.endswith((".html", ".htm"))
        parent, _, last = self.url.rpartition("/")
        self.root = parent if self.flat or BUILD_NAME.fullmatch(last) else self.url

    def releases(self, name: str) -> list[Release]:
        if self.off:
            return []
        if self.live and not self.failure:
            try:
                return self._listed(name)
            except IndexUnavailable as error:
                self.failure = str(error)
        return self._catalogued(name)

    @property
    def from_catalogue(self) -> bool:
        return not self.off and (not self.live or self.failure is not None)

    def libraries(self, name: str, folder_urls: Sequence[str]) -> list[Release]:
        """What the target can install, sdists too, from these folders' pages. Raises IndexUnavailable.

        Such a page may be the package's only one, and may lead to another maker's server.
        """
        if self.off:
            return []
        if self.from_catalogue:
            return [release for release in self._catalogued(name) if not release.rejection]
        releases = []
        for url in [self.root] if self.flat else dict.fromkeys(folder_urls):
            for version, links in self._library_links(name, url).items():
                release = self._base.chooser.release(name, version, links)
                releases.append(release._replace(torch_index_url=url))
        return [release for release in releases if not release.rejection]

    def projects(self) -> frozenset[str]:
        """The names that a live index lists."""
        return self._projects.get(None, self._load_projects) if self.live and not self.failure else frozenset()

    def files(self, release: Release) -> list[DistFile]:
        """For every platform; from the catalogue, for this one alone and without hashes."""
        if release.file is None:
            return [link.file for link in self._links(self.rows_of(release))]
        if release.build is None and (catalogue.is_library(release.name) or not catalogue.is_family(release.name)):
            links = self._library_links(release.name, release.torch_index_url or "").get(release.version, [])
        else:
            groups = by_build(self._page(release.name).links or (), release.name)
            links = groups.get((release.version, folder_of(release.file.url) or ""), [])
        return sorted({link.filename: link.file for link in links}.values()) or [release.file]

    def file(self, release: Release) -> DistFile | None:
        """The one that the target would install."""
        link = None if release.file else self._base.chooser.best_wheel(self._links(self.rows_of(release)))
        return link.file if link else release.file

    def rows_of(self, release: Release) -> list[Row]:
        return [
            row
            for row in catalogue.rows(self._platform, release.name)
            if row.version == str(release.version) and self._folder_url(row.folder) == release.torch_index_url
        ]

    def _folder_url(self, folder: str) -> str:
        return f"{self.root}/{folder}" if folder else self.root if self.flat else self.url

    def _placed(self, release: Release, folder: str) -> Release:
        build = (folder or release.version.local or None) if catalogue.has_builds(release.name) else None
        return release._replace(build=build, torch_index_url=self._folder_url(folder))

    def _links(self, rows: Iterable[Row]) -> list[Link]:
        return [Link(name, f"{self.root}/{row.path(name)}", self.root) for row in rows for name in row.filenames()]

    def _catalogued(self, name: str) -> list[Release]:
        groups: dict[tuple[str, str], list[Row]] = defaultdict(list)
        for row in catalogue.rows(self._platform, name):
            groups[row.version, row.folder].append(row)
        # Hundreds of builds share a few dozen sets of wheel tags, and only those decide whether one fits.
        verdicts: dict[object, Release] = {}
        releases = []
        for (text, folder), rows in groups.items():
            version = parse_version(text)
            tags = tuple((row.pythons, row.platform_tag) for row in rows)
            if tags not in verdicts:
                links = [Link(filename, "", self.root) for row in rows for filename in row.filenames()]
                verdicts[tags] = self._base.chooser.release(name, version, links)
            releases.append(self._placed(verdicts[tags]._replace(version=version, file=None), folder))
        return releases

    def _page(self, name: str, folder_url: str | None = None) -> Page:
        url = self.url if self.flat else f"{folder_url or self.url}/{name}/"
        return self._base.packages.page(url, name, is_forbidden)

    def _library_links(self, name: str, folder_url: str) -> dict[Version, list[Link]]:
        links = self._page(name, folder_url).links or ()
        return by_version((msgspec.structs.replace(link, uploaded=None) for link in links), name)

    def _load_projects(self) -> frozenset[str]:
        try:
            if self.flat:
                links = self._page(TORCH).links or ()
                return frozenset(canonicalize_name(link.filename.partition("-")[0]) for link in links)
            return listed_projects(self._base.packages, self.url)
        except IndexUnavailable as error:
            self.list_failure = str(error)
            return frozenset()

    def _listed(self, name: str) -> list[Release]:
        target = self._base.target
        key = key_for(__version__, self.url, name, target.python, target.platform, target.system_version)
        head, _, packed = (self._store.get(_OFFERS, key) or b"").partition(b"\n")
        if packed and self._base.packages.is_fresh(name, digests.fetch_time(packed)):
            releases, folders = digests.unpack_releases(name, packed) or [], json.loads(head)
        else:
            page = self._reachable_page(name)
            groups = by_build(page.links or (), name)
            judged = [
                (self._base.chooser.release(name, version, links), folder)
                for (version, folder), links in groups.items()
            ]
            # A build for other platforms alone explains nothing here.
            judged = [(release, folder) for release, folder in judged if release.file or release.wheel_pythons]
            releases, folders = [release for release, _ in judged], [folder for _, folder in judged]
            if page.fetched:
                packed = digests.pack_releases(releases, page.fetched)
                self._store.put(_OFFERS, key, json.dumps(folders).encode() + b"\n" + packed)
        return [self._placed(release, folder) for release, folder in zip(releases, folders, strict=True)]

    def _reachable_page(self, name: str) -> Page:
        """A failure is remembered for a while, so that each run behind a firewall does not wait for it again."""
        key = key_for(self.url)
        when, cause = json.loads(self._store.get(_FAILURES, key) or b'[0, ""]')
        if 0 <= time.time() - when < FRESH_SECONDS and not self._http.offline:
            raise IndexUnavailable(cause)
        started = time.monotonic()
        try:
            page = self._page(name)
            # A blocking proxy answers 403 too: a project is absent only from an index that does have torch.
            if not page.links and not self._page(TORCH).links:
                raise IndexUnavailable(f"{redact(self.url)} refuses, or has no page for {TORCH}")
            # The page of any other package may be a copy of PyPI's, whose files are of no interest.
            self._check_file_hosts(
                link for link in page.links or () if catalogue.is_family(name) or folder_of(link.url)
            )
        except IndexUnavailable as error:
            if time.monotonic() - started > _WORTH_REMEMBERING_SECONDS:
                self._store.put(_FAILURES, key, json.dumps([time.time(), str(error)]).encode())
            raise
        return page

    def _check_file_hosts(self, links: Iterable[Link]) -> None:
        """The index keeps its files on another host than its pages, and a firewall may let only one through."""
        by_host = defaultdict(list)
        for link in links:
            by_host[urlsplit(link.href).netloc or urlsplit(link.base).netloc].append(link)
        for host, hosted in by_host.items():
            self._file_hosts.get(host, partial(self._probe, host, hosted))

    def _probe(self, host: str, links: list[Link]) -> None:
        for link in (links[-1], links[0]):  # one missing file does not condemn a mirror
            try:
                self._base.packages.downloads.probe(link.file)
            except IndexUnavailable as error:
                cause = error
            else:
                return
        raise IndexUnavailable(f"its pages load, but not its files from {host}: {cause}")
