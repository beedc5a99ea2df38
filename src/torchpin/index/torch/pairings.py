"""Which torch a companion needs, where its metadata does not say."""

from collections.abc import Iterable, Iterator, Mapping

from packaging.version import Version

from torchpin.index.torch.catalogue import TORCH, entry, is_family
from torchpin.model.finding import Finding, Severity
from torchpin.model.incompatibility import Incompatibility, Term
from torchpin.model.release import Release
from torchpin.model.target import Target
from torchpin.model.versions import Versions
from torchpin.target.builds import accelerator_of, cuda_of

CUDA_PAIRING = "torch-cuda-pairing"

_CUDA_MAJORS = range(8, 20)
_NO_BUILD = ("",)  # as Term.builds: only a release whose `build` is None


def release_pairings(name: str) -> Iterator[Incompatibility]:
    package = entry(name)
    advised = package.get("pairs_are_advice", False)
    for versions, torch in package.get("pairs", {}).items():
        message = f"{name}{versions} is compiled for torch{torch}, although its metadata allows others."
        severity: Severity = "warning" if advised else "error"
        finding = Finding(
            "torch-pairing", severity, message, (name, TORCH), sources=tuple(package["sources"]), evidence="read"
        )
        terms = (Term(name, Versions(versions)), Term(TORCH, Versions(torch), outside=True))
        yield Incompatibility(terms, finding, "soft" if advised else "hard")


def can_mix(pins: Mapping[str, Release]) -> bool:
    """True if every companion in another build than torch's imports all the same. Advice never relies on it."""
    build = pins[TORCH].build if TORCH in pins else None
    return all(_imports_beside(release, build or "") for release in pins.values() if release.build not in (None, build))


def _imports_beside(release: Release, torch_build: str) -> bool:
    package, build = entry(release.name), release.build or ""
    if is_family(release.name):
        same_major = _major(build) != "" and _major(build) == _major(torch_build)
        return same_major and release.version in Versions(package.get("any_minor", ""))
    # Of the others, only those with `pypi_cuda` are known to load their GPU code on import.
    return "pypi_cuda" not in package or accelerator_of(build) in ("cpu", accelerator_of(torch_build))


def cuda_pairings(name: str, releases: Iterable[Release], target: Target) -> Iterator[Incompatibility]:
    """For PyPI wheels that go with every torch build of their own CUDA major version."""
    to_import = entry(name)["pypi_needs"] == "to-import"
    if target.accelerator == "cpu" and not to_import:
        return
    by_major: dict[str, list[str]] = {}
    for release in releases:
        if major := _major(release.compiled_for or ""):
            by_major.setdefault(major, []).append(_exactly(release.version))
    for major, versions in by_major.items():
        others = (*_other_cudas(major), "rocm*", "xpu")
        effect = "cannot be imported" if to_import else "cannot load its GPU code"
        message = f"PyPI's {name} wheel is compiled for CUDA {major}, and {effect} beside a torch that is not."
        yield Incompatibility(
            (
                Term(name, Versions(" || ".join(versions)), _NO_BUILD),
                Term(TORCH, builds=(*others, "cpu") if to_import else others),
            ),
            Finding(CUDA_PAIRING, "error" if to_import else "warning", message, (name, TORCH), evidence="read"),
            "hard" if to_import else "soft",
        )


def follower_pairings(name: str, releases: Iterable[Release]) -> Iterator[Incompatibility]:
    """For a package whose PyPI wheels link against a CUDA build of torch, and do not say so."""
    package = entry(name)
    # PyPI takes no wheel tagged plain "linux": such a one was built by its user.
    published = (r for r in releases if r.file and r.file.is_wheel and "-linux_" not in r.file.filename)
    wheels = [release.version for release in published if not (release.build or release.version.local)]

    def clash(versions: Iterable[Version], builds: tuple[str, ...], severity: Severity, what: str) -> Incompatibility:
        terms = (Term(name, Versions(" || ".join(map(_exactly, versions))), _NO_BUILD), Term(TORCH, builds=builds))
        message = f"PyPI's {name} wheel is compiled for {what} beside a torch that is not."
        sources = tuple(package["sources"])
        finding = Finding(CUDA_PAIRING, severity, message, (name, TORCH), sources=sources, evidence="read")
        return Incompatibility(terms, finding, "hard" if severity == "error" else "soft")

    yield clash(wheels, ("cpu", "rocm*", "xpu"), "error", "CUDA, and cannot be imported")
    for span, major in package["pypi_cuda"].items():
        # Soft, because the system or another wheel may supply that CUDA's runtime.
        within = (version for version in wheels if version in Versions(span))
        yield clash(within, _other_cudas(major), "warning", f"CUDA {major}, and may not load")


def _major(build: str) -> str:
    """Empty for a build that is not for CUDA."""
    return (cuda_of(build) or "").partition(".")[0]


def _other_cudas(major: str) -> tuple[str, ...]:
    return tuple(f"cu{other}?" for other in _CUDA_MAJORS if str(other) != major)


def _exactly(version: Version) -> str:
    """Versions takes "==1.0" to include 1.0.post1, which may be for another CUDA."""
    plain = not (version.is_postrelease or version.is_prerelease)
    return f"=={version.public}" + (f",<{version.public}.post0" if plain else "")
