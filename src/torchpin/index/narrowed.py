"""An index narrowed to what the user will accept: what is installed already, and perhaps wheels only."""

from collections.abc import Iterable, Mapping, Sequence

from packaging.version import Version

from torchpin.index.torch.catalogue import labelled_build
from torchpin.model.errors import UnreadableArchive
from torchpin.model.ports import Archive, Index
from torchpin.model.release import DistFile, Metadata, Rejection, Release

_SDIST = Rejection("no-wheel", "has no wheel for this target, and only wheels are allowed")


class NarrowedIndex:
    """Implements model.ports.Index. An installed package has that one release and no other."""

    def __init__(self, base: Index, installed: Mapping[str, Release], *, wheels_only: bool = False) -> None:
        self._base = base
        self._installed = installed
        self._wheels_only = wheels_only

    def releases(self, name: str) -> Sequence[Release] | None:
        if name in self._installed:
            return (self._installed[name],)
        releases = self._base.releases(name)
        if not (releases and self._wheels_only):
            return releases
        return [
            r._replace(rejection=_SDIST) if r.file and not (r.file.is_wheel or r.rejection) else r for r in releases
        ]

    def metadata(self, release: Release) -> Metadata:
        return Metadata(known=False) if release.unlisted else self._base.metadata(release)

    def archive(self, release: Release) -> Archive:
        if release.unlisted:
            raise UnreadableArchive(f"no index has {release}")
        return self._base.archive(release)

    def nearest_wheel(self, release: Release) -> DistFile | None:
        return self._base.nearest_wheel(release)

    def prefetch(self, name: str, specifier: str = "", extras: Sequence[str] = ()) -> None:
        if name not in self._installed:
            self._base.prefetch(name, specifier, extras)

    def prefetch_metadata(self, releases: Iterable[Release]) -> None:
        self._base.prefetch_metadata(release for release in releases if not release.unlisted)


def identify(index: Index, name: str, version: Version, build: str | None = None) -> Release:
    """The release that a pin means. Without a label that is the ordinary index's file, as it is for an installer."""
    same = [release for release in index.releases(name) or () if release.version == version]
    if build:
        same = [release for release in same if release.build in (build, None)]
    unlisted = Release(name, version, build=labelled_build(name, version), unlisted=True)
    return min(same, key=lambda release: release.torch_index_url is not None, default=unlisted)
