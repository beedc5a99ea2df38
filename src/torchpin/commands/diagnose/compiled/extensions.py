"""An extension that was compiled for another torch, or another NumPy."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from packaging.version import Version

from torchpin.binarycheck import exports, sonames
from torchpin.binarycheck.torch_side import TorchSide
from torchpin.binarycheck.wheel import Wheel
from torchpin.binarycheck.wording import readable
from torchpin.commands.diagnose.compiled.case import GIVE_VERSIONS, Case, Cause, Search, as_happened
from torchpin.index.narrowed import identify
from torchpin.index.torch.catalogue import TORCH, is_family
from torchpin.model.diagnosis import Fix
from torchpin.model.errors import Undecided
from torchpin.model.incompatibility import Term
from torchpin.model.release import Release
from torchpin.model.versions import Versions
from torchpin.report.plain import command_line
from torchpin.target import prebuilt
from torchpin.target.compiled import build_steps
from torchpin.text import listed

NUMPY = "numpy"


def torch_symbol(case: Case) -> Cause:
    symbol = case.symptom.name
    details = list(_about_exporters(case))
    if case.culprit == TORCH:
        return _mixed_files(case, f"needs {readable(symbol)}")
    if _is_exported(case):
        message = f"{case.subject} needs {readable(symbol)}, which {case.named(TORCH)} does export."
        ways = ["Import torch before the extension. If you do, another torch was loaded: see torch.__file__."]
        return Cause(case.finding("binary-symbol", message, case.culprit, TORCH, ways=ways), is_sure=False)
    lacks = f"{case.named(TORCH)} does not export" if case.torch else "yours does not export"
    return _for_another_torch(case, "binary-symbol", f": it needs {readable(symbol)}, which {lacks}", details)


def torch_library(case: Case) -> Cause:
    name, torch = case.symptom.name, case.torch
    if case.culprit == TORCH:
        return _mixed_files(case, f"needs {name}")
    supplies = _torch_side(case, torch).supplies(name) if torch else None
    is_in_every_torch = not sonames.is_torchs_for_gpus(name)
    if supplies or (supplies is None and is_in_every_torch):
        message = f"{case.subject} needs {name}, which can be found only once torch is loaded."
        return Cause(case.finding("binary-library", message, case.culprit, TORCH, ways=["Import torch before it."]))
    lacks = f"{case.named(TORCH)} does not have" if torch else "yours does not have"
    return _for_another_torch(case, "binary-library", f": it needs {name}, which {lacks}")


def other_torch(case: Case) -> Cause | None:
    """The log gives no reason. None if it may as well be about code that has nothing to do with torch's version."""
    if seen := case.seen("symbol", "torch-library", "cuda", "driver", "glibc", "stack"):
        return Cause(as_happened(seen), rebuild(case.blaming(seen)), Search(case.target, seen=seen))
    if not case.extension:
        return None
    cause = _for_another_torch(case, "binary-symbol", f" than {case.named(TORCH)}" if case.torch else "")
    return cause._replace(is_sure=is_family(case.culprit or ""))


def numpy_1(case: Case) -> Cause:
    numpy = case.version(NUMPY)
    if numpy and numpy.major < 2:
        message = f"A module for NumPy 1 ran under NumPy 2, so the log is not from an environment with numpy {numpy}."
        return Cause(case.finding("binary-numpy", message, case.culprit, NUMPY), is_sure=False)
    seen = case.seen("numpy", "numpy-binding")
    case = case.blaming(seen)
    message = (
        f"{case.subject} was compiled for NumPy 1, and cannot load under {f'numpy {numpy}' if numpy else 'NumPy 2'}."
    )
    ways = ["Upgrade it to a release for NumPy 2, or go back to NumPy 1.", *([] if numpy else [GIVE_VERSIONS])]
    finding = case.finding("binary-numpy", message, case.culprit, NUMPY, ways=ways)
    search = Search(case.target, [(Term(NUMPY, Versions(">=2")),)], seen) if numpy else None
    return Cause(finding, case.pip("numpy<2"), search, is_sure=bool(numpy or case.culprit))


def old_numpy(case: Case) -> Cause:
    numpy = case.version(NUMPY)
    message = f"{case.subject} was compiled for a newer NumPy than {f'numpy {numpy}' if numpy else 'yours'}."
    finding = case.finding("binary-numpy", message, case.culprit, NUMPY, ways=["Upgrade NumPy, or compile it again."])
    # The log does not say which release is new enough, and the last of a major version runs all that came before.
    return Cause(finding, case.pip("--upgrade", "numpy<2" if numpy and numpy.major < 2 else NUMPY))


def rebuild(case: Case, variables: Mapping[str, str] | None = None) -> Fix | None:
    """Compiles the culprit against what is installed. None for a package that comes as a wheel, or from no index."""
    name, version = case.culprit, case.version(case.culprit)
    if not (name and _is_compiled_on_install(case, name)):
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


def _for_another_torch(case: Case, id: str, reason: str, details: Sequence[str] = ()) -> Cause:
    seen = (
        None if case.culprit and _is_compiled_on_install(case, case.culprit) else case.seen("symbol", "torch-library")
    )
    case = case.blaming(seen)
    name, torch = case.culprit, case.torch
    ways = [] if torch else [GIVE_VERSIONS]
    fix = makers_wheel(case) or rebuild(case)
    if "torch_extensions/" in case.symptom.file:
        ways.insert(0, f"Delete {case.symptom.file.rpartition('/')[0]}, and torch compiles it again.")
    elif name is None or _is_fixed(case, name):
        ways.insert(0, "Delete its build folder, and install it again from its source with --no-build-isolation.")
    finding = case.finding(
        id, f"{case.subject} was compiled for another torch{reason}.", name, TORCH, details=details, ways=ways
    )
    if fix or name is None:
        return Cause(finding, fix)
    search = None
    if torch and case.version(name):
        # Without a sight of its code, nothing says that another release is better, unless it names its torch.
        avoid = (
            [(Term(name), Term(TORCH, _without_it(case, torch)))]
            if not is_family(name) and id == "binary-symbol"
            else []
        )
        search = Search(case.target, avoid, seen)
    return Cause(finding, None if _is_fixed(case, name) else case.pip("--upgrade", TORCH, name), search)


def _mixed_files(case: Case, need: str) -> Cause:
    message = f"{case.named(TORCH)} {need} from its own libraries, so they are mixed with another torch's."
    ways = ["Take any other torch or libtorch off LD_LIBRARY_PATH, and keep either conda's torch or pip's."]
    finding = case.finding("binary-symbol", message, TORCH, ways=ways)
    version = case.version(TORCH)
    fix = case.pip("--force-reinstall", "--no-deps", f"{TORCH}=={version}" if version else TORCH)
    return Cause(finding, None if version and version.local else fix)


def _torch_side(case: Case, torch: Release) -> TorchSide:
    resolver = case.environment.resolver(case.target, judging=True)
    wheel = Wheel(torch, resolver.index, resolver.workspace.cache) if torch.installed else None
    return TorchSide(torch, case.target.platform, wheel)


def _is_exported(case: Case) -> bool:
    torch, symbol = case.torch, case.symptom.name
    return bool(torch and _torch_side(case, torch).exports(symbol))


def _about_exporters(case: Case) -> Iterator[str]:
    symbol, platform = case.symptom.name, case.target.platform
    having, read = exports.releases_exporting(symbol, platform), exports.releases_read(platform)
    if having:
        runs = [list(run) for has, run in groupby(read, having.__contains__) if has]
        spans = [f"{run[0]} to {run[-1]}" if run[1:] else str(run[0]) for run in runs]
        yield f"On PyPI it is exported by torch {listed(spans)}."
    elif having is not None:
        yield f"No torch on PyPI from {read[0]} to {read[-1]} exports it: the name is cut short, or another build's."
    wheel = exports.pypi_wheel(case.torch.version, platform) if case.torch else None
    if "cxx11" in symbol and wheel and not wheel.cxx11_abi and case.torch and case.torch.build == wheel.build:
        yield f"The name is of GCC's C++11 ABI, and {case.named(TORCH)} has the older one."


def _without_it(case: Case, torch: Release) -> Versions:
    having = exports.releases_exporting(case.symptom.name, case.target.platform)
    lacking = [version for version in exports.releases_read(case.target.platform) if version not in (having or ())]
    return (
        Versions(" || ".join(f"=={version}" for version in (*lacking, torch.version.public))) if having else Versions()
    )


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


def _is_compiled_on_install(case: Case, name: str) -> bool:
    version = Version((case.version(name) or Version("0")).public)
    if prebuilt.has_wheels_by_torch(name) or build_steps({name: Release(name, version)}, case.target):
        return not _is_checkout(case, name)
    with suppress(Undecided):
        if case.version(name) and not _is_fixed(case, name):
            file = identify(case.environment.workspace.index(case.target), name, version).file
            return file is not None and not file.is_wheel
    return False


def _is_fixed(case: Case, name: str) -> bool:
    return case.disk is not None and case.disk.is_fixed(name)


def _is_checkout(case: Case, name: str) -> bool:
    return case.disk is not None and case.disk.is_checkout(name)
