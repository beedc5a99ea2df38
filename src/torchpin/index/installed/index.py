"""The installed packages as releases, each judged against the target's hardware."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from packaging.version import Version

from torchpin.index.installed.layout import UNRECORDED, Layout, UsualModules
from torchpin.index.simple.requirements import Evaluator
from torchpin.index.torch import catalogue
from torchpin.index.torch.catalogue import TORCH, GpuCode, family
from torchpin.index.torch.family import TorchFamilyIndex
from torchpin.index.torch.ranking import Ranking
from torchpin.index.torch.wheels import WheelFacts, read_facts
from torchpin.model.errors import UnreadableArchive
from torchpin.model.ports import Archive
from torchpin.model.release import DistFile, Metadata, Release
from torchpin.model.target import Target
from torchpin.project.locks.environment import InstalledEnvironment
from torchpin.target import builds
from torchpin.target.markers import marker_environment


class Installed:
    """What an environment has, as one target sees it."""

    def __init__(self, environment: InstalledEnvironment, target: Target, usual_modules: UsualModules) -> None:
        self._layout = layout = Layout(environment, usual_modules)
        self._target = target
        self._versions = {pin.name: Version(pin.version) for pin in environment.pins if pin.version}
        if layout.archives[UNRECORDED].files or layout.archives[UNRECORDED].problem:
            self._versions[UNRECORDED] = Version("0")
        self._evaluator = Evaluator(marker_environment(target))
        self._metadata: dict[str, Metadata] = {UNRECORDED: Metadata()}

    @cached_property
    def releases(self) -> dict[str, Release]:
        """Less the packages whose version is not valid."""
        ranking = Ranking(self._target, None, self.gpu_code)
        found = {name: self._release(name, version) for name, version in self._versions.items()}
        return found | {
            name: ranking.judged([self._with_build(release)])[0]
            for name, release in found.items()
            if catalogue.is_family(name)
        }

    def is_fixed(self, name: str) -> bool:
        """Whether somebody chose these very files, so that no release of an index could stand in for them."""
        return name in self.releases and (
            name == UNRECORDED or name in self._layout.checkouts or self._layout.records[name].is_direct
        )

    def is_checkout(self, name: str) -> bool:
        return name in self._layout.checkouts

    def damage(self, name: str) -> tuple[Sequence[str], Mapping[str, str]]:
        """The package's libraries that are gone, and those that another package has overwritten, with its name."""
        return self._layout.lost[name], self._layout.overwritten[name]

    def holders(self, pattern: str) -> dict[str, str]:
        """For each package that has a file whose path in site-packages matches, where that file lies."""
        return {
            name: file.location
            for name in self.releases
            for path, file in self._layout.archives[name].files.items()
            if fnmatchcase(path, pattern)
        }

    def metadata(self, name: str) -> Metadata:
        if name not in self._metadata:
            metadata = self._evaluator.metadata(self._layout.records[name].declared())
            unparsed = metadata.rejection and metadata.rejection.kind == "metadata"  # it did not stop the installer
            self._metadata[name] = metadata._replace(rejection=None, known=False) if unparsed else metadata
        return self._metadata[name]

    def archive(self, name: str) -> Archive:
        return self._layout.archives[name]

    def gpu_code(self, torch: Release) -> GpuCode | None:
        """The catalogue speaks for PyTorch's own wheels only, and only where the files do not."""
        if code := self._facts(TORCH).code:
            return GpuCode(code, "measured", "the installed files")
        if self._layout.records[TORCH].is_from_conda or TORCH in self._layout.checkouts:
            return None
        if torch.version.local not in (None, torch.build) or torch.version.is_prerelease:
            return None
        return catalogue.gpu_code(self._target.platform).get((torch.version.base_version, torch.build or ""))

    def _release(self, name: str, version: Version) -> Release:
        """Its file's address changes with any edit, so no cache mistakes it for a wheel or for what was there."""
        record = self._layout.records.get(name)
        filename = f"{name.replace('-', '_')}-{version}-{record.tag if record else 'py3-none-any'}.whl"
        file = DistFile(filename, f"installed:{name}?{self._layout.archives[name].stamp}")
        return Release(name, version, file, build=catalogue.labelled_build(name, version), installed=True)

    def _with_build(self, release: Release) -> Release:
        name, label = release.name, release.version.local or ""
        if not catalogue.has_builds(name):
            return release
        if builds.BUILD_NAME.fullmatch(label):
            return release._replace(build=label)
        if catalogue.pypi_builds(self._target.platform, name).get(str(release.version)) == catalogue.ANY_BUILD:
            return release
        build = self._facts(name).build
        if "pypi_needs" in family()[name]:
            return release._replace(compiled_for=build if builds.cuda_of(build or "") else None)
        return release._replace(build=build)

    def _facts(self, name: str) -> WheelFacts:
        try:
            return read_facts(name, self.archive(name))
        except UnreadableArchive:
            return WheelFacts()


class InstalledIndex(TorchFamilyIndex):
    """An index in which each installed release stands in for the index's own of that version.

    `alone`, it offers nothing else and asks no server.
    """

    def __init__(self, *family: Any, installed: Installed, alone: bool, **options: Any) -> None:
        super().__init__(*family, **options)
        self.installed = installed
        self._alone = alone

    def releases(self, name: str) -> Sequence[Release] | None:
        own = self.installed.releases.get(name)
        if not self._asks_about(name):
            return (own,) if own else None
        offered = super().releases(name)
        return _among(own, offered or ()) if own else offered

    def metadata(self, release: Release) -> Metadata:
        return self.installed.metadata(release.name) if release.installed else super().metadata(release)

    def archive(self, release: Release) -> Archive:
        return self.installed.archive(release.name) if release.installed else super().archive(release)

    def gpu_code(self, torch: Release) -> GpuCode | None:
        return self.installed.gpu_code(torch) if torch.installed else super().gpu_code(torch)

    def refresh(self, names: Iterable[str]) -> bool:
        return super().refresh(filter(self._asks_about, names))

    def prefetch(self, name: str, specifier: str = "", extras: Sequence[str] = ()) -> None:
        if self._asks_about(name):
            super().prefetch(name, specifier, extras)

    def prefetch_metadata(self, releases: Iterable[Release]) -> None:
        super().prefetch_metadata(release for release in releases if not release.installed)

    def _asks_about(self, name: str) -> bool:
        return not (self._alone or self.installed.is_fixed(name))


def _among(own: Release, offered: Sequence[Release]) -> list[Release]:
    """Newest first. The installed release takes its date from the index, and leads the builds of its version."""
    twins = (each.uploaded for each in offered if each.version.public == own.version.public)
    others = [each for each in offered if each.version != own.version]
    public = Version(own.version.public)
    newer = sum(Version(each.version.public) > public for each in others)
    return [*others[:newer], own._replace(uploaded=next(twins, None)), *others[newer:]]
