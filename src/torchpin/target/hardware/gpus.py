"""From the many spellings of a GPU to its architecture."""

import re
from functools import cache
from typing import NamedTuple

from torchpin.model.errors import InputError
from torchpin.model.target import Gpu
from torchpin.target.hardware.data import csv_rows, toml_file

MAX_NAME_LENGTH = 120
_BY_CAPABILITY = "A compute capability such as 8.6, or an AMD target such as gfx90a, works for any model."
_ARCH = r"\d{1,2}\.\d|sm_?\d{2,3}a?|gfx[0-9a-f]{3,4}"
_RUN_TOGETHER = re.compile(r"\b(?:rtx|gtx|gt|rx)(?=\d|a\d|pro)|\d(?=(?:ti|super|xtx?)\b)")
_BRANDS = frozenset({"nvidia", "geforce", "tesla", "amd", "instinct", "gpu", "tm"})


class _Model(NamedTuple):
    words: str
    name: str
    arch: str
    host: str
    note: str


def find_gpu(text: str) -> Gpu:
    """Accepts a model ("NVIDIA A100-SXM4-80GB", "4090"), an architecture ("8.6", "sm_86") or "Model (8.6)"."""
    text = " ".join(text.split())
    if len(text) > MAX_NAME_LENGTH or not text.isprintable():
        raise InputError(f"a GPU name is at most {MAX_NAME_LENGTH} printable characters")
    if re.fullmatch(_ARCH, text, re.IGNORECASE):
        arch = _normal_arch(text)
        return Gpu(arch_label(arch), arch)
    if both := re.fullmatch(rf"(.+?) ?\(({_ARCH})(?::[^)]*)?\)", text, re.IGNORECASE):
        arch = _normal_arch(both[2])
        return Gpu(next((model.name for model in _matches(both[1]) if model.arch == arch), both[1]), arch)

    models = _matches(text)
    if len({model.arch for model in models}) == 1 and models[0].arch:
        return Gpu(models[0].name, models[0].arch)
    if not models:
        raise InputError(f"unknown GPU {text!r}{_did_you_mean(_close_names(text))}", hint=_BY_CAPABILITY)
    if len(models) == 1:
        raise InputError(f"GPU {text!r} is ambiguous: {models[0].note}", hint=f"Which did you mean? {_BY_CAPABILITY}")
    names = [model.name for model in models if model.arch][:6]
    raise InputError(f"GPU {text!r} is ambiguous{_did_you_mean(names)}", hint="Name each model on its own.")


def spelling(gpu: Gpu) -> str:
    """The shortest text that find_gpu turns back into this GPU."""
    listed = any((model.name, model.arch) == (gpu.name, gpu.arch) for model in _models())
    return gpu.name if listed or gpu.name == arch_label(gpu.arch) else f"{gpu.name} ({gpu.arch})"


def is_amd(gpu: Gpu) -> bool:
    return gpu.arch.startswith("gfx")


def is_integrated(gpu: Gpu) -> bool:
    return is_amd(gpu) and gpu.arch in toml_file("integrated.toml")["architectures"]


def needs_arm_host(gpu: Gpu) -> bool:
    return any(model.name == gpu.name and model.host == "aarch64" for model in _models())


def arch_label(arch: str) -> str:
    """As torch's own messages write it: "8.6" is "sm_86"."""
    return arch if arch.startswith("gfx") else "sm_" + arch.replace(".", "")


def gpu_label(gpu: Gpu) -> str:
    label = arch_label(gpu.arch)
    return label if gpu.name == label else f"{gpu.name} ({label})"


def _normal_arch(text: str) -> str:
    if text.lower().startswith("gfx"):
        return text.lower()
    digits = re.sub(r"\D", "", text)
    if not 20 <= int(digits) < 200:
        raise InputError(f"{text!r} is not a compute capability", hint=_BY_CAPABILITY)
    return f"{int(digits[:-1])}.{digits[-1]}"


def _words(text: str) -> str:
    """Padded with spaces, so that `in` compares whole words: an A10 is not an A100."""
    spaced = _RUN_TOGETHER.sub(r"\g<0> ", text.lower())
    return f" {' '.join(word for word in re.findall(r'[a-z0-9]+', spaced) if word not in _BRANDS)} "


@cache
def _models() -> tuple[_Model, ...]:
    rows = csv_rows("gpus.csv")
    return tuple(_Model(_words(row["name"]), row["name"], row["arch"], row["host"], row["note"]) for row in rows)


def _matches(text: str) -> list[_Model]:
    words = _words(text)
    inside = [model for model in _models() if model.words in words]
    longest = [model for model in inside if not any(model.words in other.words and model != other for other in inside)]
    return longest or sorted((model for model in _models() if words in model.words), key=lambda model: len(model.name))


def _close_names(text: str) -> list[str]:
    from difflib import get_close_matches

    names = {model.words: model.name for model in _models() if model.arch}
    return [names[words] for words in get_close_matches(_words(text), names, cutoff=0.7)]


def _did_you_mean(names: list[str]) -> str:
    return f"; did you mean {' or '.join(names)}?" if names else ""
