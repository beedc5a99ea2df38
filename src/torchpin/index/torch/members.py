"""What the torch index adds to packages other than torch and its lockstep companions.

It has two kinds to add: a package's wheels for each torch build, and libraries that only its own wheels need.
"""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from torchpin.index.simple.releases import TargetIndex
from torchpin.index.torch import catalogue
from torchpin.index.torch.offers import TorchOffers
from torchpin.model.release import Metadata, Release


class Need(NamedTuple):
    """A requirement of a wheel on the torch index."""

    specifier: str
    folder_url: str


class Members:
    """A name goes to the torch index only if the catalogue, the index's own list or one of its wheels has it."""

    def __init__(self, base: TargetIndex, offers: TorchOffers) -> None:
        self._base = base
        self._offers = offers
        self._needs: dict[str, frozenset[Need]] = {}

    def note_needs(self, folder_url: str, metadata: Metadata) -> None:
        """Remembers what a wheel in that folder requires."""
        for dependency in chain(metadata.requires, *metadata.extras.values()):
            self._needs[dependency.name] = self.needs(dependency.name) | {Need(dependency.specifier, folder_url)}

    def needs(self, name: str) -> frozenset[Need]:
        return self._needs.get(name, frozenset())

    def builds(self, name: str, own: Sequence[Release]) -> list[Release]:
        """The package's wheels for each torch build. `own` are the ordinary indexes' releases."""
        if not catalogue.has_builds(name) or catalogue.is_mirrored(name):
            return []
        if not (catalogue.entry(name) or name in self._offers.projects()) or self._has_another_source(name):
            return []
        # An unlabelled file of a version that the ordinary index has is a copy, whichever folder it lies in.
        known = {release.version for release in own}
        return [offer for offer in self._offers.releases(name) if offer.build and offer.version not in known]

    def with_libraries(self, name: str, own: Sequence[Release], torches: Iterable[Release]) -> Sequence[Release]:
        """`own`, with the releases that one of these torch builds may need and that only the torch index has."""
        package = catalogue.entry(name)
        unmet = [need for need in self.needs(name) if not any(_meets(r, need) for r in own if not _lacks_file(r))]
        folders = [t.torch_index_url or "" for t in torches if catalogue.is_needed_by(name, t, self._base.target)]
        at_home = package.get("home", False)
        if "folders" not in package and (folders or at_home):
            folders = [self._offers.url]  # one page lists the files of every folder
        elif not folders:
            folders = sorted(need.folder_url for need in (self.needs(name) if at_home else unmet))
        if not folders or self._has_another_source(name):
            return own
        # Anybody can take such a name on PyPI, so what the torch index has under it is the only package.
        taken = set() if at_home else {release.version for release in own if not _lacks_file(release)}
        offers = {
            offer.version: offer
            for offer in reversed(self._offers.libraries(name, folders))
            if offer.version not in taken and (package or any(_meets(offer, need) for need in unmet))
        }
        kept = [] if at_home and offers else [release for release in own if release.version not in offers]
        return sorted([*kept, *offers.values()], key=lambda release: release.version, reverse=True)

    def _has_another_source(self, name: str) -> bool:
        """A package from a further index or folder is the user's own, whatever the torch index has of that name."""
        plan = self._base.packages.plan
        tiers, pages = plan.search(name)
        others = {line for line in chain(pages, *(tier.lines for tier in tiers)) if line.address != plan.main.address}
        return bool(others) and any(line in others and not line.is_pypi for line in self._base.listing(name).by_source)


def _meets(release: Release, need: Need) -> bool:
    return SpecifierSet(need.specifier).contains(release.version, prereleases=True)


def _lacks_file(release: Release) -> bool:
    """One that is out for its date or its Python is no better on another index."""
    return release.rejection is not None and release.rejection.kind == "no-wheel"
