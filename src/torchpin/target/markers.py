"""The values that environment markers have on a target."""

from torchpin.model.target import Target
from torchpin.target.hardware.data import numbers

_SYSTEMS = {  # os_name, sys_platform, platform_system, platform_release of a current system
    "linux": ("posix", "linux", "Linux", "6.8.0"),
    "windows": ("nt", "win32", "Windows", "10"),
    "macos": ("posix", "darwin", "Darwin", "25.0.0"),
}
_WINDOWS_MACHINES = {"x86_64": "AMD64", "arm64": "ARM64"}


def marker_environment(target: Target) -> dict[str, str]:
    """Every key is present, because `packaging` takes a missing one from the host."""
    os_name, sys_platform, system, release = _SYSTEMS[target.system]
    return {
        "implementation_name": "cpython",
        "implementation_version": target.python,
        "os_name": os_name,
        "platform_machine": _WINDOWS_MACHINES[target.machine] if target.system == "windows" else target.machine,
        "platform_python_implementation": "CPython",
        "platform_release": _darwin_release(target.macos) if target.macos else release,
        "platform_system": system,
        "platform_version": "",
        "python_full_version": target.python,
        "python_version": target.python_minor,
        "sys_platform": sys_platform,
    }


def _darwin_release(macos: str) -> str:
    """macOS 10.15 has Darwin 19 and macOS 15 has Darwin 24. The next macOS is numbered 26, and has Darwin 25."""
    major, minor, *_ = (*numbers(macos), 0)
    return f"{minor + 4 if major == 10 else major + 9 if major < 26 else major - 1}.0.0"


def platform_marker(target: Target) -> str:
    """A marker that holds on the target's system and processor."""
    environment = marker_environment(target)
    return " and ".join(f"{key} == '{environment[key]}'" for key in ("sys_platform", "platform_machine"))


def applies(marker: str | None, target: Target) -> bool:
    if not marker:
        return True
    from packaging.markers import Marker

    return Marker(marker).evaluate(marker_environment(target))
