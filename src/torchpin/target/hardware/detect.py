"""What this machine has."""

import os
import platform
import re
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from torchpin.files import text_or_empty
from torchpin.model.finding import Finding
from torchpin.model.settings import TargetRequest
from torchpin.target.hardware.reports import parse_report

_TIMEOUT_SECONDS = 10
_NVIDIA_PROC = Path("/proc/driver/nvidia")
_KFD_NODES = Path("/sys/class/kfd/kfd/topology/nodes")
_WSL_TOOLS = "/usr/lib/wsl/lib"


def host_platform() -> str:
    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)
    return f"{system}-{platform.machine().lower()}"


def host_python() -> str:
    return ".".join(map(str, sys.version_info[:3]))


def host_glibc() -> str | None:
    if sys.platform != "win32":
        with suppress(ValueError, OSError):
            if found := re.fullmatch(r"glibc (2\.\d+).*", os.confstr("CS_GNU_LIBC_VERSION") or ""):
                return found[1]
    return None


def host_macos() -> str | None:
    """As installers see it: `platform.mac_ver` says 10.16 in a Python that was built on an old macOS."""
    if not platform.mac_ver()[0]:
        return None
    from packaging.tags import mac_platforms

    _, major, minor, _ = next(mac_platforms()).split("_", 3)
    return f"10.{minor}" if major == "10" else major


def host_hardware() -> tuple[TargetRequest, list[Finding]]:
    """An empty request when no GPU is found. NVIDIA wins over AMD, whose GPU is then usually part of the CPU."""
    request, findings = _nvidia()
    if not (request.driver or request.gpus):
        request = _amd()
    return replace(request, platform=None), findings


def _nvidia() -> tuple[TargetRequest, list[Finding]]:
    tool = _nvidia_smi()
    if tool:
        # Drivers up to 470 at least do not know compute_cap.
        for fields in ("name,driver_version,compute_cap", "name,driver_version"):
            if table := _run(tool, f"--query-gpu={fields}", "--format=csv"):
                return parse_report(f"{table}\n{_run(tool)}")
    lines = [
        f"Driver Version: {version}"
        for version in re.findall(r"\s(\d{3}\.[\d.]+)\s", text_or_empty(_NVIDIA_PROC / "version"))
    ]
    for information in sorted(_NVIDIA_PROC.glob("gpus/*/information")):
        lines += [
            f"GPU 0: {model}" for model in re.findall(r"^Model:\s*(.+)", text_or_empty(information), re.MULTILINE)
        ]
    request, findings = parse_report("\n".join(lines))
    if tool and not lines:
        message = "nvidia-smi is installed but did not answer, so no NVIDIA GPU was detected."
        findings.append(Finding("detection-failed", "warning", message, workarounds=("Give --gpu and --cuda.",)))
    return request, findings


def _nvidia_smi() -> str | None:
    """Never one in the current folder, where Windows looks first: that would be the project's own program."""
    folders = [folder for folder in (*os.get_exec_path(), _WSL_TOOLS) if os.path.isabs(folder)]
    name = "nvidia-smi.exe" if sys.platform == "win32" else "nvidia-smi"
    return next((tool for folder in folders if os.access(tool := os.path.join(folder, name), os.X_OK)), None)


def _amd() -> TargetRequest:
    nodes = "\n".join(text_or_empty(path) for path in sorted(_KFD_NODES.glob("*/properties")))
    # 90010 is gfx90a: major, then minor and stepping as two decimal digits each. A CPU has 0.
    versions = [int(version) for version in re.findall(r"^gfx_target_version ([1-9]\d*)", nodes, re.MULTILINE)]
    gpus = tuple(f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}" for version in versions)
    # Without ROCm installed this is most likely a laptop's integrated graphics, not a reason to choose ROCm builds.
    rocm = re.match(r"\d+\.\d+", text_or_empty(Path(os.environ.get("ROCM_PATH", "/opt/rocm"), ".info", "version")))
    return TargetRequest(rocm=rocm[0], gpu=gpus) if gpus and rocm else TargetRequest()


def _run(*command: str) -> str:
    import subprocess

    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=_TIMEOUT_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace") if done.returncode == 0 else ""
