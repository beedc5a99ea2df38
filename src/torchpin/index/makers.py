"""Adds to an index the releases that only their makers publish: vllm's other CUDA builds, and pyg-lib."""

from collections.abc import Iterable, Iterator, Sequence

from packaging.version import Version

from torchpin.index.torch.family import TorchFamilyIndex
from torchpin.index.workers import Once
from torchpin.model.ports import Archive
from torchpin.model.release import Dependency, DistFile, Metadata, Release
from torchpin.model.target import Target
from torchpin.target.builds import cuda_of, rejection
from torchpin.target.prebuilt import makers_of, other_builds


class MakersIndex:
    """Implements model.ports.Index. The makers' hosts are not contacted: another build borrows from PyPI's wheel."""

    def __init__(self, base: TorchFamilyIndex, target: Target, as_of: str | None = None) -> None:
        self._base = base
        self._target = target
        self._as_of = as_of
        self._releases: Once[Sequence[Release] | None] = Once()

    def releases(self, name: str) -> Sequence[Release] | None:
        if makers_of(name).keys().isdisjoint(("other_build", "releases")):
            return self._base.releases(name)
        return self._releases.get(name, lambda: self._load(name))

    def metadata(self, release: Release) -> Metadata:
        metadata = self._base.metadata(self._twin(release))
        if not release.makers_url:
            return metadata
        cuda_major = (cuda_of(release.build or "") or "").partition(".")[0]
        extras = makers_of(release.name).get("extras", {}).get(cuda_major, {})

        def adapted(needed: Dependency) -> Dependency:
            swapped = (new for old in needed.extras for new in extras.get(f"{needed.name}[{old}]", [old]))
            return needed._replace(extras=tuple(swapped))

        return metadata._replace(requires=tuple(map(adapted, metadata.requires)))

    def archive(self, release: Release) -> Archive:
        """For another build, only the Python files are its own."""
        return self._base.archive(self._twin(release))

    def nearest_wheel(self, release: Release) -> DistFile | None:
        return self._base.nearest_wheel(release)

    def prefetch(self, name: str, specifier: str = "", extras: Sequence[str] = ()) -> None:
        self._base.prefetch(name, specifier, extras)

    def prefetch_metadata(self, releases: Iterable[Release]) -> None:
        self._base.prefetch_metadata(map(self._twin, releases))

    def _load(self, name: str) -> Sequence[Release] | None:
        listed = self._base.releases(name)
        if listed:
            versions = {release.version for release in listed}
            return [each for own in listed for each in self._builds(own) if each is own or each.version not in versions]
        days = makers_of(name).get("releases", {})
        return [
            Release(name, Version(version), uploaded=day, unlisted=True)
            for version, day in days.items()
            if not self._as_of or day < self._as_of
        ] or listed

    def _builds(self, own: Release) -> Iterator[Release]:
        """PyPI's comes first, unless the driver does not run it or another build was asked for."""
        has_wheel = own.file and own.file.is_wheel and not own.version.local
        later = []
        for other in other_builds(own, self._target) if has_wheel and not self._base.only_pypi_builds else ():
            release = own._replace(version=other.version, file=None, build=other.build, makers_url=other.url)
            if self._target.build not in (None, other.build):
                continue
            if rejection(self._target, other.pypi_build, None):
                yield release
            else:
                later.append(release)
        yield own
        yield from later

    def _twin(self, release: Release) -> Release:
        """The release of the ordinary index that stands for this one."""
        if not release.makers_url:
            return release
        version = Version(release.version.public)
        return next(each for each in self.releases(release.name) or () if each.version == version)
