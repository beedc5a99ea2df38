"""A target in one line."""

from torchpin.model.target import Target
from torchpin.target.hardware.gpus import gpu_label


def describe(target: Target) -> str:
    """For example "Python 3.10, linux-x86_64, 2 x A100 (sm_80), driver 535.104.05 (CUDA 12.2)"."""
    parts = (
        f"Python {target.python_minor}",
        target.platform + (f" ({target.system_version})" if target.system_version else ""),
        _gpus(target),
        describe_driver(target),
        f"build {target.build}" if target.build else None,
    )
    return ", ".join(filter(None, parts))


def describe_driver(target: Target) -> str | None:
    if target.driver:
        return f"driver {target.driver}" + (f" (CUDA {target.cuda})" if target.cuda else "")
    if target.cuda:
        return f"driver for CUDA {target.cuda}"
    return f"ROCm {target.rocm}" if target.rocm else None


def _gpus(target: Target) -> str:
    if target.accelerator == "cpu":
        return "CPU only"
    if target.accelerator == "unspecified":
        return "no GPU given"
    models = " and ".join(map(gpu_label, target.gpus))
    if not models:
        return f"{target.gpu_count} GPU{'s' if target.gpu_count != 1 else ''} of unknown model"
    if target.gpu_count <= len(target.gpus):
        return models
    return f"{target.gpu_count} x {models}" if len(target.gpus) == 1 else f"{target.gpu_count} GPUs: {models}"
