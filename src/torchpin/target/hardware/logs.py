"""What an error log tells of the machine that it comes from."""

import re
from contextlib import suppress
from dataclasses import replace

from torchpin.model.errors import InputError
from torchpin.model.settings import TargetRequest
from torchpin.model.target import Gpu, System, Target
from torchpin.target.hardware.drivers import cuda_ceiling
from torchpin.target.hardware.gpus import find_gpu, is_amd
from torchpin.target.hardware.reports import parse_report

# As torch's warnings name a GPU, and list the code that the build has.
_GPU_FORMS = (
    re.compile(r"(?P<name>(?:NVIDIA|GeForce|Tesla|Quadro)[\w -]{1,60}?)? ?with CUDA capability (?P<arch>sm_\d{2,3})"),
    re.compile(r"Found GPU ?\d+ (?P<name>[\w -]{1,60}) which is of \w+ capability (?:\(CC\) )?(?P<arch>\d\d?\.\d)"),
)
_CODE = re.compile(r"install supports CUDA capabilities((?:\s+(?:sm|compute)_\d+[af]?)+)")
_DRIVERS_CUDA = re.compile(r"too old \(found version (\d\d?)0(\d)0\)")
_PLATFORMS: tuple[tuple[str, System, str], ...] = (
    (r"\\site-packages\\|\bWinError\b|(?m:^OS: .*Windows)", "windows", "x86_64"),
    (r"-darwin\.so|\.dylib\b|/Library/Frameworks/|/opt/homebrew/|[\s\"]/Users/|(?m:^OS: macOS)", "macos", "arm64"),
    (r"aarch64-(?:linux-gnu|with-glibc)", "linux", "aarch64"),
    (r"x86_64-(?:linux-gnu|with-glibc)", "linux", "x86_64"),
)


def target_of_log(text: str, target: Target, flags: TargetRequest) -> Target:
    """The flags outrank the log, and the log outranks whatever else made the target."""
    if flags.machine or flags.hardware_file:
        return target
    report, _ = parse_report(text)
    shown = next(((system, machine) for form, system, machine in _PLATFORMS if re.search(form, text)), None)
    if shown and not flags.platform and shown[0] != target.system:
        target = replace(target, system=shown[0], machine=shown[1], glibc=None, macos=None)
    elif shown and not flags.platform and shown[0] == "linux":
        target = replace(target, machine=shown[1])
    if report.glibc and not flags.glibc:
        target = replace(target, glibc=report.glibc)
    return target if flags.cpu or flags.rocm or target.system == "macos" else _with_gpus(text, report, target, flags)


def code_in_log(text: str) -> tuple[str, ...] | None:
    """What the torch that wrote the log says that it holds for GPUs."""
    found = _CODE.search(text)
    return tuple(found[1].split()) if found else None


def _with_gpus(text: str, report: TargetRequest, target: Target, flags: TargetRequest) -> Target:
    gpus = gpus_warned_of(text) or tuple(map(find_gpu, report.gpu))
    stated = _DRIVERS_CUDA.search(text)
    cuda = (
        ".".join(stated.groups())
        if stated
        else report.cuda or (report.driver and cuda_ceiling(report.driver, target.system))
    )
    has_own_driver = bool(flags.cuda or flags.driver)
    other_gpus = bool(gpus) and not flags.gpu and not {gpu.arch for gpu in gpus} <= {gpu.arch for gpu in target.gpus}
    other_driver = bool(cuda) and not has_own_driver and cuda != target.cuda
    if any(map(is_amd, target.gpus if flags.gpu else gpus)):
        amd = replace(target.software, accelerator="rocm", gpus=gpus, gpu_count=len(gpus))
        return amd if other_gpus and not has_own_driver else target
    # Where the two disagree, the log is from another machine, and nothing that was detected here holds for it.
    if other_gpus or (other_driver and not flags.gpu):
        target = replace(
            target, accelerator="cuda", rocm=None, gpus=tuple(dict.fromkeys(gpus)), gpu_count=len(gpus) or 1
        )
    if other_driver or (other_gpus and not has_own_driver):
        target = replace(target, accelerator="cuda", rocm=None, cuda=cuda or None, driver=report.driver)
    return target


def gpus_warned_of(text: str) -> tuple[Gpu, ...]:
    """Those that torch itself says it has no code for."""
    gpus = []
    for found in (found for form in _GPU_FORMS for found in form.finditer(text)):
        with suppress(InputError):
            gpus.append(find_gpu(f"{found['name']} ({found['arch']})" if found["name"] else found["arch"]))
    return tuple(gpus)
