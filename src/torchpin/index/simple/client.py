"""Listings, metadata and archives from a set of indexes, the same for every target."""

import hashlib
import json
import re
import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

from msgspec import msgpack, structs
from packaging.utils import canonicalize_name
from packaging.version import Version
from zlib_ng import zlib_ng

from torchpin.index.archives.downloads import Downloads
from torchpin.index.archives.remote import RemoteFile, TooLargeToHold, identity, local_path
from torchpin.index.simple.declared import Declared, parse_metadata
from torchpin.index.simple.pages import Link, NotAListing, by_version, parse_page
from torchpin.index.simple.plan import IndexPlan, Locked, Tier
from torchpin.index.workers import Latch, Once, in_parallel
from torchpin.model.errors import IndexUnavailable, UnreadableArchive
from torchpin.model.ports import Archive, Store
from torchpin.model.project import IndexLine
from torchpin.model.release import DistFile, Release
from torchpin.net.cache import key_for
from torchpin.net.http import Http
from torchpin.net.response import Response
from torchpin.text import redact

FRESH_SECONDS = 600
SETTLED_SECONDS = 86_400  # for a page fetched after the date that is asked about: only a yank can change the answer
METADATA_LIMIT = 16 << 20

_ARCHIVES_KEPT = 2048  # more than any set of pins, or its small wheels would be fetched twice
_LONG_AGO = 1.0  # so that nothing which rests on an absent page is fresh in a later run
_ACCEPT = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"
_PAGES, _DECLARED = "page-4", "declared-1"
# Threads would only take turns at the GIL, each holding several copies of a page of megabytes meanwhile.
_PARSING = threading.Lock()
_unpack_links = msgpack.Decoder(list[Link]).decode
_PROJECT_NAME = re.compile(r"[a-z0-9](?:[a-z0-9-]*[a-z0-9])?")


Versions = Mapping[Version, Sequence[Link]]


@dataclass
class Page:
    _links: Sequence[Link] | bytes | None  # packed until they are asked for
    fetched: float  # seconds since the epoch; _LONG_AGO if there is no page; 0 for a local folder
    checksum: int | None = None  # of what the server sent

    @property
    def links(self) -> Sequence[Link] | None:
        """None if the server has no such page."""
        links = self._links
        self._links = links = _unpack_links(links) if isinstance(links, bytes) else links
        return links


class Listing(NamedTuple):
    versions: Versions | None  # None: no index has the project
    fetched: float  # of the oldest page
    by_source: Mapping[IndexLine, Versions] = {}  # of the places that have the project, in the order of asking
    fallback: Collection[Version] = ()  # the versions that only a fallback tier has
    checksums: Mapping[str, int | None] = {}  # of the pages, by their place, in the order of asking


class PackageIndex:
    """Safe to call from threads. Methods raise IndexUnavailable. Of two equal files, the earlier index's wins."""

    def __init__(self, http: Http, store: Store, plan: IndexPlan) -> None:
        self.http = http
        self.store = store
        self.plan = plan
        self.downloads = Downloads(http, store)
        self._urls = {line.address: http.credentials.register(line.address) for line in plan.lines}
        self._opened = time.time()
        self._doubted: set[str] = set()
        self._flat_pages: Once[Page] = Once()
        self.cache_missed = Latch()  # until then, a run is taken to have all that it needs in the cache
        self.first_asker: dict[str, object] = {}  # by project: the first target to prefetch what it needs
        self.shared: dict[Release, Release] = {}  # most are equal on all Pythons, and ten may be looked at
        # Only a few are kept, since a large listing takes megabytes; the rest are read from the cache again.
        self.listing = lru_cache(maxsize=4)(self._listing)
        self.archive = lru_cache(maxsize=_ARCHIVES_KEPT)(self._archive)

    def scope(self, name: str) -> object:
        """For cache keys: the places that are asked about this project, and how."""
        tiers, pages = self.plan.search(name)
        asked = [
            ([self._urls[line.address] for line in lines], fallback) for lines, fallback in (*tiers, (pages, None))
        ]
        locked = [
            (str(files.version), sorted(files.hashes), line and self._urls[line.address])
            for files, line in self.plan.locked_releases(name)
        ]
        return [*asked, *locked]

    def doubt(self, names: Iterable[str]) -> None:
        """From now on, what an earlier run learnt of these projects is not fresh."""
        self._doubted.update(names)
        self.listing.cache_clear()

    def is_fresh(self, name: str, fetched: float, settled: float | None = None) -> bool:
        """`settled` is the time after which uploads are of no interest."""
        if self.http.offline or name in self._doubted:
            return self.http.offline or fetched >= self._opened
        lifetime = SETTLED_SECONDS if settled is not None and settled <= fetched else FRESH_SECONDS
        return 0 <= time.time() - fetched < lifetime

    def confirm(self, name: str, settled: float | None, checksums: Mapping[str, int | None]) -> float | None:
        """Ask for the pages of an earlier listing. Return the time of the oldest, or None if any has changed."""
        lines, times = {self._key_of(line): line for line in self.plan.lines}, []
        for key, checksum in checksums.items():
            if key not in lines or (page := self._ask(name, settled, lines[key])).checksum != checksum:
                return None
            times.append(page.fetched)
        return min(times, default=None)

    def page(
        self,
        url: str,
        name: str,
        is_absent: Callable[[Response], bool],
        settled: float | None = None,
        *,
        has_rivals: bool = True,
    ) -> Page:
        """Return a page of links that lists the project `name`, through the cache.

        An absent page that `has_rivals` is asked for in each run, or a namesake elsewhere could win on old news.
        """
        if url.startswith("file:"):
            return Page(_local_links(url), 0)
        head, _, packed = (self.store.get(_PAGES, key_for(url)) or b"[0, null, null]").partition(b"\n")
        fetched, etag, checksum = json.loads(head)
        if packed and self.is_fresh(name, fetched, settled):
            return Page(packed, fetched, checksum)
        if fetched and not packed:
            if self.http.offline or fetched >= self._opened or (not has_rivals and self.is_fresh(name, fetched)):
                return Page(None, _LONG_AGO)
        elif name not in self._doubted:
            self.cache_missed.release()

        response = self.http.get(url, {"Accept": _ACCEPT, **({"If-None-Match": etag} if etag else {})})
        if response.status == 200:
            # Many mirrors send no ETag. Where the page came from decides where its links lead.
            sent = zlib_ng.crc32(response.body, zlib_ng.crc32(key_for(response.url).encode()))
            page, etag = Page(packed, time.time(), sent), response.headers.get("etag")
            if sent != checksum:
                page = Page(self._concealed_links(response, url), page.fetched, sent)
                packed = msgpack.encode(page.links)
        elif response.status == 304 and etag:
            page = Page(packed, time.time(), checksum)
        elif response.status in (404, 410) or is_absent(response):
            page, packed, etag = Page(None, _LONG_AGO), b"", None
        else:
            raise response.refusal()
        head = json.dumps([time.time(), etag, page.checksum]).encode()
        self.store.put(_PAGES, key_for(url), b"\n".join((head, packed)))
        return page

    def declared(self, name: str, file: DistFile) -> Declared | None:
        """What the file says of itself. None for a wheel without metadata."""
        key = identity(file)
        if stored := self.store.get(_DECLARED, key):
            fields: list[Any] | None = json.loads(stored)
            return Declared._make(tuple(f) if isinstance(f, list) else f for f in fields) if fields else None
        self.cache_missed.release()
        declared = self._from_wheel(name, file) if file.is_wheel else self._from_sdist(name, file)
        if declared:
            links = {label: redact(url) for label, url in declared.links.items()}
            declared = declared._replace(requires=tuple(map(redact, declared.requires)), links=links)
        self.store.put(_DECLARED, key, json.dumps(declared).encode())
        return declared

    def _archive(self, name: str, file: DistFile) -> Archive:
        """Makes no request until it is used."""
        if file.is_wheel:
            from torchpin.index.archives.wheels import WheelArchive

            return WheelArchive(RemoteFile(self.http, file, self.downloads.content), self.store)
        from torchpin.index.archives.sdists import SdistArchive

        return SdistArchive(RemoteFile(self.http, file), self.store, name)

    def _listing(self, name: str, settled: float | None = None) -> Listing:
        if not _PROJECT_NAME.fullmatch(name):
            return Listing(None, 0)
        listing = self._search(name, settled, *self.plan.search(name))
        for locked in self.plan.locked_releases(name):
            if holders := _holders(listing, locked):
                listing = _only_from(holders, locked.files.version, listing)
            elif locked.line and all(line.address != locked.line.address for line in listing.by_source):
                own = self._search(name, settled, (Tier((locked.line,)),), ())  # what was found is a namesake
                return own._replace(checksums={**listing.checksums, **own.checksums})
        return listing

    def _search(
        self, name: str, settled: float | None, tiers: Sequence[Tier], find_links: tuple[IndexLine, ...]
    ) -> Listing:
        by_source: dict[IndexLine, Versions] = {}
        versions: dict[Version, list[Link]] = {}
        fallback: set[Version] = set()
        times, checksums = [], {}
        for tier in (*tiers, None):
            if tier and by_source and not tier.fallback:
                continue
            lines, earlier = (tier.lines, set(versions)) if tier else (find_links, set())
            for line, page in zip(lines, in_parallel(partial(self._ask, name, settled), lines), strict=True):
                times.append(page.fetched)
                checksums[self._key_of(line)] = page.checksum
                found = by_version(page.links or (), name)
                if found or not (page.links is None or line.is_flat):
                    by_source[line] = {version: links for version, links in found.items() if version not in earlier}
                    for version, links in by_source[line].items():
                        versions.setdefault(version, []).extend(links)
            fallback |= versions.keys() - earlier if earlier else set()
        return Listing(versions if by_source else None, min(times, default=0), by_source, fallback, checksums)

    def _key_of(self, line: IndexLine) -> str:
        return key_for(self._urls[line.address], line.is_flat, line.kind, line.tool, sorted(line.absent_statuses))

    def _ask(self, name: str, settled: float | None, line: IndexLine) -> Page:
        url, is_absent = self._urls[line.address], partial(_means_absent, line)
        if line.is_flat:
            return self._flat_pages.get((url, name in self._doubted), lambda: self.page(url, name, is_absent, settled))
        return self.page(f"{url.rstrip('/')}/{name}/", name, is_absent, settled, has_rivals=len(self.plan.lines) > 1)

    def _concealed_links(self, response: Response, asked: str) -> list[Link]:
        """A page may repeat the token that it was asked with, so only these links are kept, never the page."""
        body, credentials = response.body, self.http.credentials
        if not response.is_framed and b"<body" in body.lower() and b"</body>" not in body.lower():
            raise IndexUnavailable(f"{redact(response.url)} was cut short")
        links = _links(body, response.url)
        if not (credentials.has_secrets(asked) or any("@" in link.href or "@" in link.base for link in links)):
            return links
        try:
            return [structs.replace(link, href=credentials.conceal(link.url, asked), base="") for link in links]
        except ValueError:
            raise IndexUnavailable(f"{redact(response.url)} links to an invalid URL") from None

    def _from_wheel(self, name: str, file: DistFile) -> Declared | None:
        from torchpin.index.archives.wheels import read_wheel_metadata

        advertised = file.sidecar is not None
        if advertised and (declared := self._from_sidecar(name, file)):
            return declared
        try:
            try:
                content = read_wheel_metadata(RemoteFile(self.http, file))
            except UnreadableArchive as error:
                # Some mirrors have sidecars that they do not list. Asking first would cost a round trip for each miss.
                if not advertised and (declared := self._from_sidecar(name, file)):
                    return declared
                if not isinstance(error, TooLargeToHold):
                    raise
                content = read_wheel_metadata(RemoteFile(self.http, file, self.downloads.content))
        except UnreadableArchive as error:
            raise IndexUnavailable(f"the requirements of {name} cannot be read: {error}") from error
        return parse_metadata(content.decode(errors="replace")) if content else None

    def _from_sidecar(self, name: str, file: DistFile) -> Declared | None:
        """None for one that is absent or suspect, since the wheel itself has the last word."""
        if file.url.startswith("file:"):
            return None
        address, mark, query = file.url.partition("?")
        try:
            response = self.http.get(f"{address}.metadata{mark}{query}", limit=METADATA_LIMIT)
        except IndexUnavailable:
            return None
        if response.status != 200 or (file.sidecar and hashlib.sha256(response.body).hexdigest() != file.sidecar):
            return None
        declared = parse_metadata(response.body.decode(errors="replace"))
        same_version = file.filename.split("-")[1].partition("+")[0] == declared.version.partition("+")[0]
        vouched_for = file.sidecar or (same_version and response.is_framed)
        return declared if vouched_for and canonicalize_name(declared.name) == name else None

    def _from_sdist(self, name: str, file: DistFile) -> Declared:
        from torchpin.index.archives.sdists import read_sdist_metadata

        try:
            return read_sdist_metadata(RemoteFile(self.http, file), name)
        except UnreadableArchive:
            return Declared(known=False)


def _means_absent(line: IndexLine, response: Response) -> bool:
    """pip goes on past an extra index on S3, which answers 403 for a project that it lacks."""
    on_bucket = line.kind == "extra-index" and line.tool == "pip" and b"<Code>AccessDenied</Code>" in response.body
    return response.status in line.absent_statuses or (on_bucket and response.status == 403)


def _links(content: bytes, url: str) -> list[Link]:
    try:
        with _PARSING:
            return parse_page(content, url)
    except NotAListing as error:
        raise IndexUnavailable(f"{redact(url)} is not an index page: {error}") from None


def _local_links(url: str) -> list[Link] | None:
    path = local_path(url)
    try:
        if path.is_dir() and not (path / "index.html").is_file():
            return [Link(file.name, file.as_uri(), url) for file in sorted(path.iterdir())]
        page = path / "index.html" if path.is_dir() else path
        return _links(page.read_bytes(), page.as_uri()) if page.is_file() else None
    except OSError as error:
        raise IndexUnavailable(f"{path} cannot be read: {error.strerror}") from error


def _holders(listing: Listing, locked: Locked) -> list[IndexLine]:
    """Return the places that have the locked files: by their hashes, or else as the lock says."""
    hashes, version = locked.files.hashes, locked.files.version
    by_hash = [
        line
        for line, versions in listing.by_source.items()
        if version and any(link.file.digest in hashes for link in versions.get(version, ()))
    ]
    return by_hash or [line for line in listing.by_source if locked.line and line.address == locked.line.address]


def _only_from(holders: Sequence[IndexLine], version: Version | None, listing: Listing) -> Listing:
    """Return the listing without the files that other places have under the locked version."""
    if len(holders) == len(listing.by_source):
        return listing
    by_source = {
        line: {number: links for number, links in versions.items() if line in holders or number != version}
        for line, versions in listing.by_source.items()
    }
    merged: dict[Version, list[Link]] = {}
    for versions in by_source.values():
        for number, links in versions.items():
            merged.setdefault(number, []).extend(links)
    return listing._replace(versions=merged, by_source=by_source)
