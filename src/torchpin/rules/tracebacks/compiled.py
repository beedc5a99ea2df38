"""Reads the errors of compiled code: those of the loader, of CUDA and of NumPy's C interface."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from torchpin.rules.tracebacks.pasted import Pasted, modules_in_frames

Kind = Literal[
    "no-kernel",
    "old-driver",
    "no-driver",
    "cpu-torch",
    "cpu-extension",
    "symbol",
    "library",
    "glibc",
    "libstdc++",
    "stack",
    "numpy-1",
    "old-numpy",
    "other-torch",
]

_FILE = r"(?P<file>[^\s'\"`(:\[{]*\.(?:so(?:\.\d+)*|dylib))"
_LIBRARY = r"(?:[^\s'\"`(:\[{]*[/\\])?(?P<name>[\w+.-]+?\.(?:so(?:\.\d+)*|dll))"
_FORMS: tuple[tuple[Kind, str], ...] = (
    ("no-kernel", r"no kernel image is available|(?:cudaErrorNoKernelImageForDevice|_NO_BINARY_FOR_GPU)\b"),
    ("no-kernel", r"hipErrorNoBinaryForGpu|(?:CUDA|HIP) error: invalid device function"),
    ("no-kernel", r"capability sm_\d+ is not compatible with the current PyTorch"),
    ("no-kernel", r"Found GPU ?\d+ .{1,80} which is of (?:cuda|compute) capability"),
    ("old-driver", r"NVIDIA driver on your system is too old|driver version is insufficient for CUDA runtime"),
    ("old-driver", r"cudaErrorInsufficientDriver|PTX was compiled with an unsupported toolchain"),
    ("no-driver", r"Found no NVIDIA driver on your system"),
    (
        "cpu-torch",
        r"(?:Py)?[Tt]orch (?:is |was )?not (?:compiled|linked) with (?:CUDA (?:enabled|support)|support for cuda)",
    ),
    ("cpu-torch", r"module 'torch\._C' has no attribute '_cuda_\w+'|Cannot initialize CUDA without ATen_cuda"),
    ("cpu-extension", r"(?:Not|(?<!orch )is not) compiled with (?:CUDA|GPU) support"),
    ("symbol", rf"(?:{_FILE}: )?undefined symbol:? (?P<name>[\w$.]*\w)"),
    ("symbol", rf"{_FILE}: symbol (?P<name>\w+),? version \S+ not defined in file"),
    ("symbol", rf"dlopen\({_FILE}, \w+\): [Ss]ymbol not found(?: in flat namespace|:) ['(]?_(?P<name>\w+)"),
    ("library", rf"{_LIBRARY}: cannot open shared object file"),
    ("library", rf"Library {_LIBRARY} is not found or cannot be loaded|Could not locate (?P<also>\w+\.dll)"),
    ("library", rf"Unable to load any of \{{{_LIBRARY},"),
    ("library", r"(?P<name>lib\w+\.so)\S* not found in the system path"),
    ("glibc", rf"version [`']?GLIBC_(?P<name>2\.\d\d?)[.\d]*'? not found(?: \(required by {_FILE})?"),
    ("libstdc++", rf"version [`']?(?P<name>(?:GLIBCXX|CXXABI)_[\d.]+)'? not found(?: \(required by {_FILE})?"),
    ("stack", rf"{_FILE}: cannot enable executable stack"),
    ("numpy-1", r"compiled using NumPy 1\.x cannot be run in|_ARRAY_API not found"),
    ("numpy-1", r"numpy\.dtype size changed.{0,60}Expected 96 from C header, got 88"),
    ("numpy-1", r"compiled against ABI version 0x1000009 but this version of numpy is 0x2000000"),
    ("old-numpy", r"compiled against (?:NumPy C-)?API version \w+.{0,40}but (?:this version|the running NumPy)"),
    ("old-numpy", r"(?<!Warning: )numpy\.(?:ndarray|ufunc) size changed.{0,60}Expected \d+ from C header"),
    # These say that an extension did not load, and leave the reason out.
    ("other-torch", r"operator (?P<name>\w+)::\w+ does not exist|Couldn't load custom C\+\+ ops"),
    ("other-torch", r"Detected that PyTorch and (?P<name>\w+) were compiled with different CUDA"),
    ("other-torch", r"Could not run '(?!aten|quantized)(?P<name>\w+)::\w+' with arguments from the 'CUDA' backend"),
    ("other-torch", r"The specified procedure could not be found|WinError 127\]"),
    ("other-torch", rf"Could not load this library: {_FILE}"),
)
_VAGUE = "other-torch"
_TRACEBACK = re.compile(r"Traceback \(most recent call")
_CHAINED = re.compile(r"During handling of the above exception|was the direct cause of the following")
_RAISED = re.compile(r"(?<![\w.])[A-Za-z][\w.]*(?:Error|Exception)(?:: |\()")
# Later errors that only pass on an earlier one, from an import or another process.
_PASSED_ON = re.compile(
    r"(?i)failed to import|root cause|ChildFailedError|ProcessRaisedException|RayTaskError|CalledProcessError"
    r"|(?:engine|worker)[\w ]{0,30}(?:failed|died|exited)"
)
_OF_THE_GPU = re.compile(r"(?i)(?:Error|Exception): .{0,200}?(?:cuda|gpu|cudnn|cublas|nccl)")
_REST_OF_SYMBOL = re.compile(r"(?:\n(?=\w*[\dE_])\w+(?=\n|$))*")  # where a terminal broke it over lines


class Symptom(NamedTuple):
    kind: Kind
    line: str
    name: str = ""  # the symbol, library or version that is missing, or the package that complains
    file: str = ""  # the compiled file that did not load, as the log writes it
    modules: tuple[str, ...] = ()  # those in the frames that lead to it, outermost first
    is_fatal: bool = True  # False if the program went on, and failed later with another error


def symptom_in(pasted: Pasted) -> Symptom | None:
    """The one that most likely ended the program: a fatal one first, then a precise one, then the last."""
    text, *unwrapped = pasted.readings
    if best := max(_matches(text), key=lambda each: _weight(text, *each), default=None):
        return _symptom(text, *best)
    wrapped = (_symptom(reading, kind, match) for reading in unwrapped for kind, match in _matches(reading))
    return next((symptom._replace(modules=pasted.modules) for symptom in wrapped), None)


def _matches(text: str) -> Iterator[tuple[Kind, re.Match[str]]]:
    """The last of each form. A match starts where a word does, which keeps the search linear."""
    for kind, form in _FORMS:
        matches = list(re.finditer(rf"(?<![^\s'\"`(:\[{{])(?:{form})", text))
        yield from ((kind, match) for match in matches[-1:])


def _weight(text: str, kind: Kind, match: re.Match[str]) -> tuple[bool, bool, int]:
    return _is_fatal(text, kind, match), kind != _VAGUE, match.end()


def _is_fatal(text: str, kind: Kind, match: re.Match[str]) -> bool:
    before, (_, _, after) = text[: match.start()].rpartition("\n")[2], text[match.end() :].partition("\n")
    was_raised = bool(_RAISED.search(before))
    if (was_raised and _PASSED_ON.search(after)) or (kind in ("no-kernel", "old-driver") and _OF_THE_GPU.search(after)):
        return True
    if later := _TRACEBACK.search(after):
        return bool(_CHAINED.search(after, 0, later.start()))
    return was_raised or not _RAISED.search(after)


def _symptom(text: str, kind: Kind, match: re.Match[str]) -> Symptom:
    groups = match.groupdict()
    start, end = text.rfind("\n", 0, match.start()) + 1, match.end() + len(text[match.end() :].partition("\n")[0])
    headers = [found.start() for found in _TRACEBACK.finditer(text, 0, start)]
    name = groups.get("name") or groups.get("also") or ""
    if name.startswith("_Z") and (rest := _REST_OF_SYMBOL.match(text, match.end())):
        name += rest[0].replace("\n", "")
    return Symptom(
        kind,
        text[start:end].strip(),
        name,
        groups.get("file") or "",
        modules_in_frames(text[headers[-1] if headers else 0 : end]),
        _is_fatal(text, kind, match),
    )
