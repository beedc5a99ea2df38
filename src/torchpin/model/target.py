"""The machine that an answer is for."""

from dataclasses import dataclass
from typing import Literal

System = Literal["linux", "windows", "macos"]
Accelerator = Literal["cuda", "rocm", "cpu", "unspecified"]


@dataclass(frozen=True, slots=True)
class Gpu:
    name: str
    arch: str  # compute capability ("8.6") or AMD target ("gfx90a")


@dataclass(frozen=True, slots=True)
class Target:
    python: str  # always X.Y.Z
    system: System = "linux"
    machine: str = "x86_64"  # "x86_64", "aarch64" on Linux, "arm64" elsewhere
    glibc: str | None = None  # None: a current distribution
    accelerator: Accelerator = "unspecified"
    cuda: str | None = None  # the driver's ceiling, not a build
    driver: str | None = None
    rocm: str | None = None
    gpus: tuple[Gpu, ...] = ()  # each model once; empty when no model is known
    gpu_count: int = 0
    build: str | None = None  # the one build that the user insists on
    macos: str | None = None  # "14" or "10.15"; None: the current release

    @property
    def python_minor(self) -> str:
        return self.python.rpartition(".")[0]

    @property
    def platform(self) -> str:
        return f"{self.system}-{self.machine}"

    @property
    def system_version(self) -> str | None:
        """What limits the wheels that the platform takes, such as "glibc 2.17" or "macOS 13"."""
        return f"glibc {self.glibc}" if self.glibc else f"macOS {self.macos}" if self.macos else None

    @property
    def software(self) -> "Target":
        """As an installer sees it: without the GPUs, their driver and the build."""
        return Target(self.python, self.system, self.machine, self.glibc, macos=self.macos)
