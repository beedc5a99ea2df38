"""Reads what nvidia-smi, rocminfo and `python -m torch.utils.collect_env` print."""

import re
from pathlib import Path

from torchpin.files import MEGABYTE, read_bytes
from torchpin.model.errors import InputError
from torchpin.model.finding import Finding
from torchpin.model.requirement import Origin
from torchpin.model.settings import TargetRequest
from torchpin.target.hardware.gpus import find_gpu, is_amd, spelling
from torchpin.text import decode

MAX_FILE_BYTES = MEGABYTE
_MAX_LINE_LENGTH = 400  # longer lines are CPU flags and the like

_DRIVER = re.compile(r"(?:driver|KMD) version *: *(\d{3,4}(?:\.\d+){1,2})\b", re.IGNORECASE)
# collect_env's "CUDA runtime version" is the local nvcc, and does not match.
_CEILING = re.compile(r"CUDA (?:UMD )?Version *: *(\d+\.\d+)", re.IGNORECASE)
_TABLE_ROW = re.compile(r"\| \d+ (.+?)(?: (?:On|Off|WDDM|TCC|MCDM))? ?\| ?[0-9A-Fa-f]{4,8}:[0-9A-Fa-f]{2}:")
_LISTED = re.compile(r"(?:GPU \d+|Product Name ?): (.+?)(?: \(UUID.*)?$")
_ON_KEY_LINE = re.compile(r"GPU models and configuration: (?:GPU \d+: )?(.+)")
_ROCM_AGENT = re.compile(r"Name: (gfx[0-9a-f]{3,4})$")
_NO_VALUE = ("could not collect", "no cuda", "n/a", "[n/a]", "none")


def read_report(path: Path) -> tuple[TargetRequest, list[Finding]]:
    origin = Origin(str(path))
    content = read_bytes(path, origin.path, MAX_FILE_BYTES)
    request, findings = parse_report(decode(content, unmarked_utf16=True).text)
    if request == TargetRequest():
        hint = "Save the output of `nvidia-smi`, `rocminfo` or `python -m torch.utils.collect_env` on the target."
        raise InputError("names no GPU, driver or system", origin, hint)
    return request, findings


def parse_report(text: str) -> tuple[TargetRequest, list[Finding]]:
    """Several outputs may follow one another in the text."""
    lines = [" ".join(line[:_MAX_LINE_LENGTH].split()) for line in text.splitlines()]
    text = "\n".join(lines)
    queried = _query_rows(lines)
    # Each list describes the same GPUs; the earlier ones say more about them.
    listings = (
        [_with_capability(row) for row in queried if "name" in row or "compute_cap" in row],
        _captures(_ON_KEY_LINE, lines) + _captures(_LISTED, lines),
        _captures(_ROCM_AGENT, lines),
        _captures(_TABLE_ROW, lines),
    )
    names = next(filter(None, listings), [])
    gpus, unknown = [], []
    for name in names:
        try:
            # The table cuts long names short, perhaps in the middle of a word.
            gpus.append(find_gpu(re.sub(r"\w*\.\.\.$", "", name)))
        except InputError:
            unknown.append(name)
    amd = any(map(is_amd, gpus))
    drivers = _captures(_DRIVER, [row.get("driver", "") for row in queried])
    request = TargetRequest(
        python=_first(r"^Python version: (3\.\d+(?:\.\d+)?)", text),
        platform=_platform(text),
        glibc=_first(r"^Libc version: glibc-(2\.(?:1[7-9]|[2-9]\d))\b", text),
        macos=_first(r"^OS: mac ?OSX? (10\.(?:9|1[0-6])|1[1-9]|[2-9]\d)\b", text),
        cuda=None if amd else _first(_CEILING.pattern, text),
        driver=None if amd else next(iter(drivers), None) or _first(_DRIVER.pattern, text),
        gpu=tuple(map(spelling, gpus)),
        gpus=len(names) or None,
    )
    return request, [_unknown_model(name) for name in dict.fromkeys(unknown)]


def _first(pattern: str, text: str) -> str | None:
    found = re.search(pattern, text, re.MULTILINE | re.IGNORECASE)
    return found[1] if found else None


def _captures(pattern: re.Pattern[str], lines: list[str]) -> list[str]:
    return [found[1] for line in lines if (found := pattern.match(line)) and found[1].lower() not in _NO_VALUE]


def _query_rows(lines: list[str]) -> list[dict[str, str]]:
    """The rows of `nvidia-smi --query-gpu=... --format=csv`."""
    rows: list[dict[str, str]] = []
    columns: list[str] = []
    for line in lines:
        cells = [cell.strip() for cell in line.split(",")]
        if "name" in cells or "compute_cap" in cells or "driver_version" in cells:
            columns = cells
        elif line and len(cells) == len(columns):
            row = dict(zip(columns, cells, strict=True))
            rows.append(row | {"driver": f"driver version: {row.get('driver_version')}"})
        elif line:
            columns = []
    return rows


def _with_capability(row: dict[str, str]) -> str:
    capability = row.get("compute_cap", "")
    if not re.fullmatch(r"\d+\.\d", capability):
        return row.get("name", "")
    return f"{row['name']} ({capability})" if row.get("name") else capability


def _platform(text: str) -> str | None:
    described = " ".join(re.findall(r"^(?:OS|Python platform): (.*)", text, re.MULTILINE)).lower()
    arm = "aarch64" in described or "arm64" in described
    if "windows" in described or re.search(r"\bWDDM\b|\bTCC\b", text):
        return "windows-arm64" if arm else "windows"
    if "mac" in described:
        return "macos-arm64" if arm else "macos-x86_64"
    if arm:
        return "linux-aarch64"
    return "linux" if "linux" in described or "x86_64" in described or "Persistence-M" in text else None


def _unknown_model(name: str) -> Finding:
    return Finding(
        "gpu-unknown",
        "warning",
        f"The GPU {name[:80]!r} was not recognised, so nothing checks that the torch build has code for it.",
        workarounds=("Use the output of `nvidia-smi --query-gpu=name,driver_version,compute_cap --format=csv`.",),
    )
