"""torch and its companions as one release per version and build, judged against the target's hardware."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from packaging.version import Version

from torchpin.index.simple.namesakes import about_shared_names
from torchpin.index.simple.releases import TargetIndex
from torchpin.index.torch import catalogue
from torchpin.index.torch.catalogue import ANY_BUILD, TORCH, GpuCode, entry, family, is_family
from torchpin.index.torch.findings import (
    age_findings,
    catalogue_findings,
    follower_findings,
    hardware_findings,
    library_findings,
)
from torchpin.index.torch.members import Members, Need
from torchpin.index.torch.offers import BUILTIN, LIVE_TORCH_INDEX, OFF, TorchOffers, folder_of
from torchpin.index.torch.pairings import cuda_pairings, follower_pairings, release_pairings
from torchpin.index.torch.ranking import Ranking
from torchpin.index.torch.wheels import WheelFacts, cached_facts
from torchpin.index.workers import Once, Workers
from torchpin.model.errors import Corrupted, IndexUnavailable, UnreadableArchive
from torchpin.model.finding import Finding
from torchpin.model.incompatibility import Incompatibility
from torchpin.model.ports import Archive, Knowledge, Store
from torchpin.model.release import Dependency, DistFile, Metadata, Rejection, Release
from torchpin.model.target import Target
from torchpin.net.http import Http
from torchpin.target import builds
from torchpin.target.compiled import compiled_findings, variant_incompatibilities
from torchpin.target.hardware.data import toml_file

__all__ = ["BUILTIN", "LIVE_TORCH_INDEX", "OFF", "TorchFamilyIndex", "comes_with_torch", "is_family"]


class TorchFamilyIndex(Knowledge):
    """Implements model.ports.Index and Knowledge.

    Other packages are `base`'s alone until one of the family is asked for. From then on the torch index adds to them.
    `base` may belong to a target with other hardware, but its Python, platform and date must be the same.
    """

    is_family = staticmethod(is_family)

    def __init__(
        self,
        base: TargetIndex,
        http: Http,
        store: Store,
        target: Target,
        *,
        torch_index: str,
        as_of: str | None = None,
        build_hint: str | None = None,
    ) -> None:
        self.base = base
        self.target = target
        self._store = store
        self._as_of = as_of
        self._offers = TorchOffers(base, http, store, torch_index)
        self._ranking = Ranking(target, build_hint, self.gpu_code)
        self._releases: Once[Sequence[Release] | None] = Once()
        self._members = Members(base, self._offers)
        self._with_torch = False
        self._known_at_load: dict[str, tuple[bool, frozenset[Need]]] = {}
        self._twins: dict[str, dict[str, Release]] = {}
        self._workers = Workers(len(family()))

    def releases(self, name: str) -> Sequence[Release] | None:
        """The same until `refresh`, since a search cannot take a change."""
        self._with_torch |= is_family(name)
        return self._releases.get(name, lambda: self._load(name))

    @property
    def only_pypi_builds(self) -> bool:
        return self._offers.off

    @property
    def rests_on_catalogue(self) -> bool:
        return self._with_torch and self._offers.from_catalogue

    def refresh(self, names: Iterable[str]) -> bool:
        """Ask again for what the cache told of these projects, since it cannot prove an absence. True on any change.

        Also lists anew any package that was listed before torch, or a wheel that needs it, had been met.
        """
        names = sorted(set(names))
        early = [name for name, known in list(self._known_at_load.items()) if known != self._known_about(name)]
        before = {name: self.releases(name) for name in (*names, *early) if name in self._releases}
        changed = self.base.refresh(names)
        for name in before:
            self._releases.forget(name)
        return any(self.releases(name) != releases for name, releases in before.items()) or changed

    def refresh_lacking(self, versions: Mapping[str, str]) -> bool:
        """`refresh` for the projects whose listing lacks this version."""
        return self.refresh(
            name
            for name, version in versions.items()
            if Version(version) not in {release.version for release in self.releases(name) or ()}
        )

    def metadata(self, release: Release) -> Metadata:
        if not release.torch_index_url:
            return self.base.metadata(release)
        if release.file:
            metadata = self.base.metadata(release)
            self._members.note_needs(release.torch_index_url, metadata)
            return metadata
        twin = self._twin(release)
        return _borrowed(self.base.metadata(twin), release, self.target) if twin else Metadata(known=False)

    def archive(self, release: Release) -> Archive:
        if not release.torch_index_url or release.file:
            return self.base.archive(release)
        twin = self._twin(release)
        if not (twin and (wheel := self.base.nearest_wheel(twin))):
            raise UnreadableArchive(f"{release} is known from the catalogue only, and PyPI has no wheel of it")
        return self.base.archive(twin._replace(file=wheel))

    def nearest_wheel(self, release: Release) -> DistFile | None:
        return self.base.nearest_wheel(release)

    def files(self, release: Release) -> Sequence[DistFile]:
        """A release known from the catalogue has its files' names and URLs, but no hashes."""
        return self._offers.files(release) if release.torch_index_url else self.base.files(release)

    def prefetch(self, name: str, specifier: str = "", extras: Sequence[str] = ()) -> None:
        self._with_torch |= is_family(name) or (catalogue.is_partly_listed(name) and "+" in specifier)
        if self._with_torch and entry(name):
            specifier = specifier.partition("+")[0]  # PyPI's wheel of the release needs much the same
            if self._offers.live and name not in self._releases:
                self._workers.submit(lambda: self.releases(name))
        self.base.prefetch(name, specifier, extras)

    def prefetch_metadata(self, releases: Iterable[Release]) -> None:
        sources = (self._twin(r) if r.torch_index_url and not r.file else r for r in releases)
        self.base.prefetch_metadata(filter(None, sources))

    def close(self) -> None:
        self._workers.close()
        self.base.close()

    def about(self, name: str) -> Iterable[Incompatibility]:
        package = entry(name)
        return (
            *variant_incompatibilities(name, self.target),
            *release_pairings(name),
            *(cuda_pairings(name, self.releases(name) or (), self.target) if "pypi_needs" in package else ()),
            *(follower_pairings(name, self.releases(name) or ()) if "pypi_cuda" in package else ()),
        )

    def findings(self, pins: Mapping[str, Release]) -> list[Finding]:
        """Also of use with no pins, after a failure: it says if the live index was missed."""
        pinned = [release for _, release in sorted(pins.items()) if comes_with_torch(release)]
        about_torch = self._about_torch(pins) if TORCH in pins else ()
        shared = about_shared_names(self.base, {name: pin for name, pin in pins.items() if not comes_with_torch(pin)})
        is_about_torch = (TORCH in pins or not pins) and TORCH in self._releases
        return [
            *about_torch,
            *shared,
            *catalogue_findings(pinned, self._offers),
            *age_findings(self.releases(TORCH) or () if is_about_torch else ()),
            *compiled_findings(pins, self.target),
        ]

    def gpu_code(self, torch: Release) -> GpuCode | None:
        """None when unknown, as for every build that is not for a GPU."""
        known = catalogue.gpu_code(self.target.platform).get((torch.version.base_version, torch.build or ""))
        if known or not (torch.file and builds.cuda_of(torch.build or "")):
            return known
        code = self._wheel_facts(torch).code
        return GpuCode(code, "measured", torch.file.filename) if code else None

    def installer_pin(self, release: Release) -> str:
        """What follows the name, so that pip and uv take this very file whatever other builds they can see."""
        if not comes_with_torch(release):
            return f"=={release.version}"
        if self._needs_url(release) and (file := self._offers.file(release)):
            return f" @ {file.url}"
        # "==2.1.0" also matches 2.1.0+cpu, which sorts higher.
        return f"=={release.version}" if release.version.local else f"==={release.version}"

    def install_sources(self, pins: Mapping[str, Release]) -> list[str]:
        """One page for each package, never the index itself: that also holds stale copies of ordinary packages."""
        folders = {
            name: release.torch_index_url
            for name, release in pins.items()
            if release.torch_index_url and not self._needs_url(release)
        }
        if (torch := pins.get(TORCH)) and torch.torch_index_url and torch.file is None:
            for name in catalogue.entries():
                if catalogue.is_needed_by(name, torch, self.target) and catalogue.has_page(name, torch):
                    folders.setdefault(name, torch.torch_index_url)
        return [f"--find-links {folder}/{name}/" for name, folder in sorted(folders.items())]

    def _about_torch(self, pins: Mapping[str, Release]) -> Iterator[Finding]:
        torch = pins[TORCH]
        yield from hardware_findings(torch, self.gpu_code(torch), self.target)
        yield from library_findings(torch, self._offers, self.target)
        for name, pin in sorted(pins.items()):
            if not is_family(name) and name in self._twins and not catalogue.is_library(name):
                yield from follower_findings(pin, self.releases(name) or (), torch, self._offers, self.target)

    def _needs_url(self, release: Release) -> bool:
        """No version tells an unlabelled build from PyPI's, and a flat index has no page for one package."""
        if release.torch_index_url is None:
            return False
        twin = self._twin(release)
        has_namesake = catalogue.is_library(release.name) and twin is not None and twin.file is not None
        return self._offers.flat or (not release.version.local and (release.build is not None or has_namesake))

    def _known_about(self, name: str) -> tuple[bool, frozenset[Need]]:
        return self._with_torch, self._members.needs(name)

    def _load(self, name: str) -> Sequence[Release] | None:
        if is_family(name) and not catalogue.is_library(name):
            offers = self._offers.releases(name)
            on_pypi = self.base.releases(name)
            if on_pypi is None and not any(offer.file for offer in offers):
                return None
            return self._judged(name, [self._with_build(release) for release in on_pypi or ()], offers)
        self._known_at_load[name] = with_torch, _ = self._known_about(name)
        on_pypi = self.base.releases(name)
        own = on_pypi or ()
        if "pypi_cuda" in entry(name):
            own = [release._replace(build=catalogue.labelled_build(name, release.version)) for release in own]
        if with_torch and not self._offers.off:
            own = self._with_offers(name, own)
        return own or on_pypi

    def _with_offers(self, name: str, own: Sequence[Release]) -> Sequence[Release]:
        # torch's page comes first, and shows whether the index can be reached at all.
        torches = (self.releases(TORCH) or ()) if self._offers.live else ()
        if offers := self._members.builds(name, own):
            return self._judged(name, own, offers)
        if not catalogue.is_library(name):
            return self._members.with_libraries(name, own, ())
        self._twins[name] = {release.version.public: release for release in own}
        usable = [torch for torch in torches or self.releases(TORCH) or () if not torch.rejection]
        return self._members.with_libraries(name, own, usable)

    def _judged(self, name: str, own: Sequence[Release], offers: Sequence[Release]) -> list[Release]:
        self._twins[name] = {release.version.public: release for release in own}
        dated = (self._dated(offer, own) for offer in offers)
        return self._ranking.judged([*own, *filter(None, dated)])

    def _twin(self, release: Release) -> Release | None:
        """PyPI's release of the same version."""
        self.releases(release.name)
        return self._twins.get(release.name, {}).get(release.version.public)

    def _with_build(self, release: Release) -> Release:
        """For a release of an ordinary index, whose file name seldom tells."""
        name, file, label = release.name, release.file, release.version.local
        if not catalogue.has_builds(name) or (file and (not file.is_wheel or file.filename.endswith("-any.whl"))):
            return release
        if label:
            build = label if builds.BUILD_NAME.fullmatch(label) else None
        else:
            listed = catalogue.pypi_builds(self.target.platform, name)
            build = (file and folder_of(file.url)) or listed.get(str(release.version))
        if build is None and file and not (release.version.is_prerelease and name != TORCH):
            build = self._wheel_facts(release).build
        if "pypi_needs" in family()[name] and not label:
            return release._replace(compiled_for=build if builds.cuda_of(build or "") else None)
        return release._replace(build=None if build == ANY_BUILD else build)

    def _wheel_facts(self, release: Release) -> WheelFacts:
        # One wheel that cannot be read leaves one release unchecked; it must not cost the whole listing.
        try:
            file = release.file
            return cached_facts(release.name, file, self.base.archive(release), self._store) if file else WheelFacts()
        except Corrupted:
            raise
        except IndexUnavailable:
            return WheelFacts()

    def _dated(self, offer: Release, own: Sequence[Release]) -> Release | None:
        """With the date and state of PyPI's release. None for one that adds nothing to PyPI's."""
        twin = self._twins[offer.name].get(offer.version.public)
        if offer.build is None and offer.name == TORCH:
            return None  # in the index's root: an ancient release, or a copy of PyPI's
        if twin is None:
            if offer.file is None:
                return None  # nothing would tell its requirements
            # It came out no later than PyPI's next release; with none, it may be from today.
            later = [release for release in own if release.version > offer.version]
            if self._as_of and own and (not later or _kind(later[-1]) == "date"):
                return offer._replace(file=None, rejection=Rejection("date", "has no date on PyPI"))
            return offer
        if _repeats(offer, twin):
            return None
        if _kind(twin) in ("date", "python"):
            offer = offer._replace(file=None, rejection=twin.rejection)
        return offer._replace(uploaded=twin.uploaded, yanked=twin.yanked)


def comes_with_torch(release: Release) -> bool:
    """True of the family, and of whatever else is taken from the torch index."""
    return is_family(release.name) or release.torch_index_url is not None


def _repeats(offer: Release, twin: Release) -> bool:
    """True of an unlabelled file that is PyPI's build over again."""
    same_build = offer.build in (None, twin.build or twin.compiled_for or "cpu")
    has_wheel = twin.file is not None and twin.file.is_wheel
    return offer.version == twin.version and same_build and (has_wheel or offer.rejection is not None)


def _kind(release: Release) -> str | None:
    return release.rejection.kind if release.rejection else None


def _borrowed(metadata: Metadata, release: Release, target: Target) -> Metadata:
    """What PyPI's wheel declares, as the wheel of another build would."""
    patterns = toml_file("family.toml")
    is_cuda = builds.cuda_of(release.build or "")
    left_out = patterns["cuda_libraries"] + ([] if is_cuda else patterns["cuda_only"])

    def adapted(dependency: Dependency) -> Dependency:
        version = dependency.specifier.removeprefix("==").partition("+")[0]
        if dependency.name != TORCH or not dependency.specifier.startswith("=="):
            return dependency
        labelled = f"{version}+{release.version.local}"
        pins_label = entry(release.name).get("pins_label")
        exists = pins_label and any(row.version == labelled for row in catalogue.rows(target.platform, TORCH))
        return dependency._replace(specifier=f"=={labelled if exists else version}")

    kept = (d for d in metadata.requires if not any(fnmatchcase(d.name, pattern) for pattern in left_out))
    return metadata._replace(requires=tuple(map(adapted, kept)))
