"""Turns what several sources say about a machine into one Target."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from torchpin.model.errors import InputError
from torchpin.model.finding import Finding
from torchpin.model.project import Project
from torchpin.model.settings import TargetRequest
from torchpin.model.target import Accelerator, Gpu, System, Target
from torchpin.target.hardware import detect as host
from torchpin.target.hardware.data import numbers
from torchpin.target.hardware.drivers import cuda_ceiling, driver_floor, generation
from torchpin.target.hardware.gpus import find_gpu, gpu_label, is_amd, is_integrated, needs_arm_host, spelling
from torchpin.target.hardware.machines import known_machine
from torchpin.target.hardware.reports import read_report
from torchpin.target.pythons import KNOWN_MINORS, full_version
from torchpin.target.values import checked, normal_platform


def resolve_target(
    requests: Sequence[TargetRequest], *, project: Project, detect: bool
) -> tuple[Target, tuple[Finding, ...]]:
    """`requests` come in order of precedence. This machine answers only for what none of them mentions."""
    findings: list[Finding] = []
    sources = [_cards_only(source, findings) for request in requests for source in _expanded(request, findings)]
    hardware = _merged_hardware(sources)
    glibc = next((source.glibc for source in sources if source.glibc), None)
    macos = next((source.macos for source in sources if source.macos), None)
    here = _host_platform() if detect else None
    stated = _stated_platform(sources, here)
    elsewhere = any(request.machine or request.hardware_file for request in requests)

    system, machine = _platform(stated, None if elsewhere else here, hardware)
    if f"{system}-{machine}" == here and not elsewhere:
        glibc = glibc or (None if stated else host.host_glibc())
        macos = macos or (None if stated else host.host_macos())
        if _accelerator(hardware) is None and hardware.gpus is None:
            found, notes = host.host_hardware()
            hardware = replace(_cards_only(found, findings), build=hardware.build)
            findings += notes

    accelerator = _accelerator(hardware) or ("cuda" if hardware.gpus else "unspecified")
    if system == "macos" and accelerator in ("cuda", "rocm"):
        raise InputError(
            "macOS runs neither CUDA nor ROCm", hint="To advise for another machine, add --platform linux."
        )
    if (system, machine) == ("macos", "arm64") and macos and numbers(macos) < (11,):
        raise InputError(f"macOS {macos} does not run on Arm", hint="Add --platform macos-x86_64.")
    python = next((source.python for source in sources if source.python), None)
    gpus = _gpus(hardware)
    target = Target(
        python=full_version(python) if python else _project_python(project),
        system=system,
        machine=machine,
        glibc=glibc if system == "linux" else None,
        accelerator=accelerator,
        cuda=hardware.cuda or (cuda_ceiling(hardware.driver, system) if hardware.driver else None),
        driver=hardware.driver,
        rocm=hardware.rocm,
        gpus=tuple(dict.fromkeys(gpus)),
        gpu_count=(hardware.gpus or len(gpus) or 1) if accelerator in ("cuda", "rocm") else 0,
        build=None if hardware.build == "auto" else hardware.build,
        macos=macos if system == "macos" else None,
    )
    return target, (*findings, *_doubts(target))


def as_request(target: Target) -> TargetRequest:
    """The shortest request that resolves to this target."""
    implied_cuda = cuda_ceiling(target.driver, target.system) if target.driver else None
    return TargetRequest(
        python=target.python_minor if full_version(target.python_minor) == target.python else target.python,
        platform=target.platform,
        glibc=target.glibc,
        cuda=None if target.cuda == implied_cuda else target.cuda,
        driver=target.driver,
        rocm=target.rocm,
        cpu=target.accelerator == "cpu",
        gpu=tuple(map(spelling, target.gpus)),
        gpus=target.gpu_count or None,
        build=target.build,
        macos=target.macos,
    )


def _expanded(request: TargetRequest, findings: list[Finding]) -> Iterator[TargetRequest]:
    """The request's own values outrank its hardware file, and that outranks its well-known machine."""
    yield checked(request)
    if request.hardware_file:
        saved, notes = read_report(request.hardware_file)
        findings += notes
        # A report that shows no GPU says so, and no later source may add one.
        yield checked(saved if saved.gpu or saved.gpus or _accelerator(saved) else replace(saved, gpus=0))
    if request.machine:
        known, notes = known_machine(request.machine)
        findings += notes
        yield checked(known)


def _cards_only(request: TargetRequest, findings: list[Finding]) -> TargetRequest:
    """Integrated graphics beside a card are not what torch is for, and few builds have code for them."""
    integrated = [gpu for gpu in _gpus(request) if is_integrated(gpu)]
    cards = tuple(name for name in request.gpu if find_gpu(name) not in integrated)
    if not (integrated and cards):
        return request
    message = f"The integrated {gpu_label(integrated[0])} is left out: builds are chosen for the card beside it."
    advice = "If torch takes it for a device, name the card in HIP_VISIBLE_DEVICES."
    findings.append(Finding("integrated-gpu", "note", message, workarounds=(advice,)))
    return replace(request, gpu=cards, gpus=request.gpus and max(request.gpus - len(integrated), len(cards)))


def _gpus(request: TargetRequest) -> list[Gpu]:
    return [find_gpu(name) for name in request.gpu]


def _accelerator(request: TargetRequest) -> Accelerator | None:
    amd = [is_amd(gpu) for gpu in _gpus(request)]
    claims: dict[Accelerator, object] = {
        "cuda": request.cuda or request.driver or not all(amd),
        "rocm": request.rocm or any(amd),
        "cpu": request.cpu,
    }
    claimed = [name for name, said in claims.items() if said]
    if claims["cuda"] and claims["rocm"]:
        raise InputError("the target has both NVIDIA and AMD hardware, and a torch build serves only one of them")
    if (request.cpu and (len(claimed) > 1 or request.gpus)) or (request.gpus == 0 and claimed and not request.cpu):
        raise InputError("the target is said to have no GPU, yet a GPU or its driver is given too")
    return claimed[0] if claimed else None


def _merged_hardware(sources: Sequence[TargetRequest]) -> TargetRequest:
    """A later source adds the driver or the models, unless it describes another kind of machine."""
    merged = TargetRequest()
    for source in sources:
        ours, theirs = _accelerator(merged), _accelerator(source)
        no_gpu = merged.cpu or merged.gpus == 0
        if (ours and theirs and ours != theirs) or (no_gpu and (theirs not in (None, ours) or source.gpus)):
            continue
        if (ours or merged.gpus) and not no_gpu and (source.cpu or source.gpus == 0):
            continue
        if not (merged.cuda or merged.driver or merged.rocm):
            merged = replace(merged, cuda=source.cuda, driver=source.driver, rocm=source.rocm)
        if not merged.gpu:
            merged = replace(merged, gpu=source.gpu, gpus=source.gpus if merged.gpus is None else merged.gpus)
        merged = replace(merged, cpu=merged.cpu or source.cpu, build=merged.build or source.build)
    return merged


def _host_platform() -> str | None:
    try:
        return normal_platform(host.host_platform())
    except InputError:
        return None


def _stated_platform(sources: Sequence[TargetRequest], here: str | None) -> str | None:
    """A macOS version means a Mac, unless a source that ranks as high names another system."""
    platforms = [source.platform for source in sources if source.platform]
    first = next((source for source in sources if source.platform or source.macos), None)
    if first is None or first.platform:
        return next(iter(platforms), None)
    return next((platform for platform in (*platforms, here or "") if platform.startswith("macos")), "macos")


def _platform(stated: str | None, here: str | None, hardware: TargetRequest) -> tuple[System, str]:
    arm_gpu = any(map(needs_arm_host, _gpus(hardware)))
    has_gpu = _accelerator(hardware) in ("cuda", "rocm") or bool(hardware.gpus)
    if here and (arm_gpu or (has_gpu and here.startswith("macos"))):
        here = None  # that GPU is not in this machine, or says more than it does
    system, _, machine = (stated or here or "linux").partition("-")
    usual = "arm64" if system == "macos" else "aarch64" if system == "linux" and arm_gpu else "x86_64"
    return cast("System", system), machine or usual


def _project_python(project: Project) -> str:
    try:
        allowed = SpecifierSet(project.requires_python or "")
    except InvalidSpecifier as error:
        raise InputError(f"requires-python {project.requires_python!r} is not a valid version range") from error
    hint = re.match(r"3\.(?:[6-9]|\d\d)(?!\d)(?:\.\d+)?", project.python_hint or "")
    wanted = full_version(hint[0]) if hint else host.host_python()
    # The last release of each series, and any release that the range itself names, as in "==3.10.4".
    named = [full_version(version) for version in re.findall(r"3\.\d+(?:\.\d+)?", str(allowed))]
    series = [f"{minor}.0" for minor in KNOWN_MINORS]
    candidates = [
        version
        for version in (wanted, *map(full_version, KNOWN_MINORS), *named, *series)
        if numbers(version) >= (3, 6) and allowed.contains(version)
    ]
    if not candidates:
        raise InputError(f"requires-python {allowed} allows no Python from 3.6 on", hint="Give one with --python.")
    return min(candidates, key=lambda version: abs(numbers(version)[1] - numbers(wanted)[1]))


def _doubts(target: Target) -> Iterator[Finding]:
    """Facts that are each valid but unlikely to be true of one machine."""
    if not target.cuda:
        return
    implied = cuda_ceiling(target.driver, target.system) if target.driver else None
    if implied and numbers(implied)[0] != numbers(target.cuda)[0] and driver_floor(target.cuda, target.system):
        message = f"Driver {target.driver} offers CUDA {implied}, not {target.cuda}; builds are judged by the driver."
        yield Finding("driver-cuda-differ", "warning", message)
    for gpu in target.gpus:
        if (known := generation(gpu.arch)) is None:
            continue
        if numbers(target.cuda) < numbers(known.first_cuda):
            message = f"The {gpu.name} needs a driver for CUDA {known.first_cuda} or later, not {target.cuda}."
            hint = "--cuda is the version that nvidia-smi prints, not that of a toolkit or a torch build."
            yield Finding("driver-predates-gpu", "warning", message, details=(hint,))
        elif target.driver and known.last_driver and numbers(target.driver)[0] >= known.last_driver + 10:
            message = f"Driver {target.driver} does not support the {gpu.name}; branch {known.last_driver} is the last."
            yield Finding("driver-dropped-gpu", "warning", message)
