"""Commands that install a package another way, made without a search."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from packaging.version import Version

from torchpin.binarycheck.known.data import toml_file
from torchpin.commands.diagnose.compiled.case import Case
from torchpin.index.narrowed import identify
from torchpin.index.torch.catalogue import TORCH, has_builds, is_family
from torchpin.index.torch.family import BUILTIN, LIVE_TORCH_INDEX, OFF
from torchpin.model.diagnosis import Fix
from torchpin.model.errors import Undecided
from torchpin.model.release import Release
from torchpin.report.plain import command_line
from torchpin.target import prebuilt
from torchpin.target.compiled import build_steps
from torchpin.text import redact


def rebuild(case: Case, variables: Mapping[str, str] | None = None) -> Fix | None:
    """Compiles the culprit against what is installed. None for a package that comes as a wheel, or from no index."""
    name, version = case.culprit, case.version(case.culprit)
    if not (name and is_compiled_on_install(case, name)):
        return None
    forcing = prebuilt.makers_of(name).get("force_build")
    settings = {**(variables or {}), **({forcing: "TRUE"} if forcing else {})}
    windows = case.environment.windows
    lines = (
        f'set "{key}={value}"' if windows else command_line(["export", f"{key}={value}"])
        for key, value in settings.items()
    )
    flags = "--force-reinstall", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--no-binary", name
    return replace(case.pip(*flags, f"{name}=={version.public}" if version else name), before=tuple(lines))


def makers_wheel(case: Case) -> Fix | None:
    """That of the installed version, or else of the nearest one that has a wheel for this torch."""
    name, own, torch = case.culprit, case.version(case.culprit), case.torch
    if not (name and own and torch) or _is_checkout(case, name):
        return None
    versions = sorted(prebuilt.prebuilt_versions(name, torch, case.target))
    version = next((each for each in versions if each >= Version(own.public)), versions[-1] if versions else None)
    if not (version and (wheel := prebuilt.prebuilt_wheel(Release(name, version), torch, case.target))):
        return None
    wanted = (f"{name}=={version}", "--find-links", wheel.url) if wheel.is_page else (wheel.url,)
    return case.pip("--force-reinstall", "--no-deps", *wanted)


def from_torch_index(case: Case, version: Version | str, build: str) -> Fix | None:
    """That torch, and the companions that are installed. None with --torch-index off."""
    index = case.environment.workspace.torch_index
    if index == OFF:
        return None
    root = LIVE_TORCH_INDEX if index is None or index == BUILTIN else redact(index).rstrip("/")
    others = [name for name in sorted(case.environment.pins) if name != TORCH and is_family(name) and has_builds(name)]
    return case.pip("--force-reinstall", f"{TORCH}=={version}", *others, "--index-url", f"{root}/{build}")


def with_its_torch(case: Case) -> Fix | None:
    """With no search: the culprit and torch again, in releases that an installer finds to go together."""
    name, torch = case.extension, case.torch
    if name is None or is_fixed(case, name):
        return None
    if torch and torch.build and torch.version.local == torch.build and is_family(name):
        return from_torch_index(case, torch.version.public, torch.build)
    return case.pip("--upgrade", TORCH, name)


def has_compiled_code(case: Case, name: str) -> bool:
    """Whether that is known. An error of the GPU shows in the frames of whoever called the code."""
    if case.disk and name in case.disk.releases:
        return any(name in case.disk.holders(pattern) for pattern in ("*.so", "*.pyd"))
    if is_family(name) or name in toml_file("gpu-packages.toml") or is_compiled_on_install(case, name):
        return True
    with suppress(Undecided):
        if version := case.version(name):
            file = identify(case.environment.workspace.index(case.target), name, version).file
            return file is not None and not file.filename.endswith("-any.whl")
    return False


def is_compiled_on_install(case: Case, name: str) -> bool:
    version = Version((case.version(name) or Version("0")).public)
    if prebuilt.has_wheels_by_torch(name) or build_steps({name: Release(name, version)}, case.target):
        return not _is_checkout(case, name)
    with suppress(Undecided):
        if case.version(name) and not is_fixed(case, name):
            file = identify(case.environment.workspace.index(case.target), name, version).file
            return file is not None and not file.is_wheel
    return False


def is_fixed(case: Case, name: str) -> bool:
    return case.disk is not None and case.disk.is_fixed(name)


def _is_checkout(case: Case, name: str) -> bool:
    return case.disk is not None and case.disk.is_checkout(name)
