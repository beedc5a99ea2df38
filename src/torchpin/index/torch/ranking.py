"""Rejects the builds that do not suit the hardware, and orders the rest."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial

from packaging.version import Version

from torchpin.index.torch import catalogue
from torchpin.index.torch.catalogue import TORCH, GpuCode
from torchpin.model.release import Release
from torchpin.model.target import Target
from torchpin.target import builds
from torchpin.target.builds import Code


class Ranking:
    def __init__(self, target: Target, build_hint: str | None, gpu_code: Callable[[Release], GpuCode | None]) -> None:
        self._target = target
        self._hint = build_hint
        self._gpu_code = gpu_code
        self._uses_gpu = target.accelerator in ("cuda", "rocm")
        # Hundreds of releases share a few dozen builds.
        self._rejection = cache(partial(builds.rejection, target))
        self._preference = cache(partial(builds.preference, target))

    def judged(self, releases: Iterable[Release]) -> list[Release]:
        """Newest version first, and within it the preferred build."""
        by_version = defaultdict(list)
        for release in releases:
            by_version[release.version.public].append(release)
        newest_first = sorted(by_version, key=Version, reverse=True)
        return [release for version in newest_first for release in self._ordered(by_version[version])]

    def _ordered(self, siblings: list[Release]) -> Iterator[Release]:
        own = next((r for r in siblings if not (r.torch_index_url or r.rejection or r.version.local)), None)
        pypi_build = own and (own.build or own.compiled_for)
        keyed = []
        for listed in siblings:
            release, code = self._with_verdict(listed)
            build = release.build or release.compiled_for
            key = build and self._preference(build, code, on_pypi=build == pypi_build, hinted=build == self._hint)
            if self._only_by_label(release, own):
                release = release._replace(on_request=True)
            position = (bool(release.rejection), release.on_request, key or (), bool(release.torch_index_url))
            keyed.append((position, release))
        return (release for _, release in sorted(keyed, key=lambda pair: pair[0]))

    def _with_verdict(self, release: Release) -> tuple[Release, Code]:
        build = release.build or release.compiled_for
        if build is None or release.rejection:
            return release, None
        if release.compiled_for:  # it goes with several builds, so the one that was asked for does not bind it
            rejection = builds.rejection(replace(self._target, build=None), build, None)
            return release._replace(rejection=rejection), self._usual_code(build)
        # Outside the lockstep family, a wheel for the CPU does no harm on a machine with a GPU.
        rejection = self._rejection(build, None) if build != "cpu" or catalogue.is_family(release.name) else None
        code = None
        if release.name != TORCH:
            code = self._usual_code(build)
        elif self._uses_gpu and (rejection is None or release.file is None or not release.torch_index_url):
            # This may read the wheel, which is not worth it for an index file that is out already.
            known = self._gpu_code(release)
            code = known.code if known else None
            rejection = self._rejection(build, code)
        return (release._replace(rejection=rejection) if rejection else release), code

    def _usual_code(self, build: str) -> Code:
        """For ordering a companion's builds as torch's are ordered."""
        return _newest_code(self._target.platform).get(build) if self._uses_gpu else None

    def _only_by_label(self, release: Release, own: Release | None) -> bool:
        """Companions follow torch's build, so marking torch is enough, and lets one label serve for all."""
        if not release.torch_index_url or self._target.build:
            return False
        if release.build is None:
            return own is not None
        if release.name != TORCH or self._uses_gpu:
            return False
        if self._target.accelerator == "cpu":
            return release.build != "cpu"
        # Where PyPI has no wheel, a CUDA build stands in: it runs with a GPU and without.
        return own is not None or not builds.cuda_of(release.build)


@cache
def _newest_code(platform: str) -> dict[str, Code]:
    return {build: known.code for (_, build), known in catalogue.gpu_code(platform).items()}
