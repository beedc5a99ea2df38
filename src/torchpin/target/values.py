"""Checks the values of one TargetRequest and puts them in one spelling."""

import re
from dataclasses import replace

from torchpin.model.errors import InputError
from torchpin.model.settings import TargetRequest

MAX_GPUS = 100_000
_SYSTEMS = {
    **dict.fromkeys(("linux", "manylinux", "wsl"), "linux"),
    **dict.fromkeys(("windows", "win", "win32", "win64"), "windows"),
    **dict.fromkeys(("macos", "mac", "macosx", "osx", "darwin"), "macos"),
}
_X86 = ("x86_64", "x86-64", "amd64", "x64", "64")
_ARM = ("aarch64", "arm64")


def checked(request: TargetRequest) -> TargetRequest:
    if request.gpus is not None and not 0 <= request.gpus <= MAX_GPUS:
        raise InputError(f"the number of GPUs must be between 0 and {MAX_GPUS:,}, not {request.gpus}")
    python = None if request.python == "auto" else request.python
    return replace(
        request,
        python=_value(python, r"(3\.(?:[6-9]|[1-9]\d)(?:\.\d{1,3})?)", "Python version, 3.6 or later", "3.10"),
        platform=None if request.platform is None else normal_platform(request.platform),
        glibc=_value(request.glibc, r"(2\.\d\d?)(?:\.\d+)?", "glibc version", "2.17"),
        macos=_macos(request.macos),
        cuda=_dotted(_value(request.cuda, r"((?:[5-9]|[1-4]\d)(?:\.\d)?)(?:\.\d+)?", "CUDA version", "12.4")),
        driver=_value(request.driver, r"r?(\d{3,4}(?:\.\d{1,3}){0,2})", "driver version", "535.104.05"),
        rocm=_dotted(_value(request.rocm, r"(\d\d?(?:\.\d\d?)?)(?:\.\d+)?", "ROCm version", "6.2")),
        build=_value(request.build, r"\+?(auto|cpu|xpu|cu\d{2,3}|rocm\d+(?:\.\d+){1,2})", "torch build", "cu118"),
    )


def normal_platform(text: str) -> str:
    """ "linux-x86_64", or the system alone when no processor is named."""
    name, *rest = re.split(r"[-_/]", text.strip().lower(), maxsplit=1)
    system = _SYSTEMS.get(name)
    if system is None or (rest and rest[0] not in _X86 + _ARM):
        hint = "Use linux, windows or macos, with -x86_64 or -arm64 if need be."
        raise InputError(f"{text!r} is not a platform that torchpin knows", hint=hint)
    if not rest:
        return system
    return f"{system}-{'x86_64' if rest[0] in _X86 else 'aarch64' if system == 'linux' else 'arm64'}"


def _value(text: str | None, pattern: str, meaning: str, example: str) -> str | None:
    if text is None:
        return None
    if found := re.fullmatch(pattern, text.strip().lower(), re.ASCII):
        return found[1]
    hint = f"Write it like {example}."
    if meaning == "CUDA version" and text.lower().startswith("cu"):
        hint = "--cuda is the version that nvidia-smi prints; to insist on a build, use --build."
    raise InputError(f"{text[:80]!r} is not a {meaning}", hint=hint)


def _macos(text: str | None) -> str | None:
    """From 11 on, wheel tags name only the major version. 10.16 is what 11 calls itself to old programs."""
    version = _value(text, r"(10\.(?:9|1[0-6])|1[1-9]|[2-9]\d)(?:\.\d\d?){0,2}", "macOS version", "14")
    return "11" if version == "10.16" else version


def _dotted(version: str | None) -> str | None:
    return version if version is None or "." in version else f"{version}.0"
