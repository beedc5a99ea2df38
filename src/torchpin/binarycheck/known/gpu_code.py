"""Which large CUDA wheels the target's GPUs or its driver cannot run, from a table of PyPI's wheels."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from torchpin.binarycheck.known import sonames
from torchpin.binarycheck.known.data import csv_rows, toml_file
from torchpin.model.finding import Finding
from torchpin.model.incompatibility import Incompatibility, Term
from torchpin.model.ports import Knowledge
from torchpin.model.target import Gpu, Target
from torchpin.model.versions import Versions
from torchpin.target.builds import code_runs
from torchpin.target.hardware import data as hardware
from torchpin.target.hardware.drivers import driver_floor, driver_runs
from torchpin.target.hardware.gpus import gpu_label, is_amd

ID = "binary-gpu-code"
DRIVER_ID = "binary-cuda"

_FROM_SOURCE = "Build it from source, for that GPU."


class Row(NamedTuple):
    """A line of gpu-code.csv."""

    package: str
    platform: str
    version: str
    torch_build: str  # the one beside which this code is loaded; empty for any
    code: str  # empty where none was found
    needs: str


class MissingGpuCode(Knowledge):
    """Says nothing of a release that is not in the table, and refuses no build but PyPI's."""

    def __init__(self, target: Target) -> None:
        self._target = target
        uses_cuda = target.accelerator == "cuda" and target.build != "cpu"
        self._gpus = [gpu for gpu in target.gpus if uses_cuda and not is_amd(gpu)]

    def about(self, name: str) -> Iterator[Incompatibility]:
        if not self._gpus or name not in toml_file("gpu-packages.toml"):
            return
        rows = sorted(_rows(name, self._target.platform), key=lambda row: row.torch_build)
        for (lacking, _, builds), alike in groupby(
            rows, lambda row: (self._lacking(row), row.torch_build, _builds(row))
        ):
            if lacking:
                unfit = list(alike)
                yield (fact := self._incompatibility(unfit, builds, lacking))
                if fact.strength == "hard":
                    yield _other_builds(unfit, rows, lacking)

    def _lacking(self, row: Row) -> list[Gpu]:
        code = tuple(row.code.split())
        return [gpu for gpu in self._gpus if code and not can_run(code, gpu.arch, self._target.cuda)]

    def _incompatibility(self, rows: Sequence[Row], builds: tuple[str, ...], lacking: Sequence[Gpu]) -> Incompatibility:
        last = rows[-1]
        entry = toml_file("gpu-packages.toml")[last.package]
        operator = "==" if entry.get("every_build") else "==="
        terms = [Term(last.package, Versions(" || ".join(operator + row.version for row in rows)), builds)]
        beside = ""
        if last.torch_build:
            terms.append(Term("torch", builds=(last.torch_build,)))
            beside = f" beside a {last.torch_build} torch"
        strength = entry.get("strength", "advisory")
        if strength == "hard" and len(lacking) < len(self._gpus):  # it can still use the others
            strength = "free"
        gpus = " or the ".join(map(gpu_label, lacking))
        finding = Finding(
            ID,
            "error" if strength == "hard" else entry.get("severity", "warning"),
            f"{_span(rows)} has no code for the {gpus}{beside}, so {entry['without']}.",
            tuple(term.name for term in terms),
            details=(f"The wheel of {last.version} on PyPI has code for {', '.join(last.code.split())}.",),
            workarounds=(_FROM_SOURCE,),
            sources=(f"https://pypi.org/project/{last.package}/{last.version}/", *entry.get("sources", ())),
            evidence="read",
        )
        return Incompatibility(tuple(terms), finding, strength)


class DriverTooOld(Knowledge):
    """For the packages that are of no use without their kernels. The check would find the same, release by release."""

    def __init__(self, target: Target) -> None:
        self._target = target

    def about(self, name: str) -> Iterator[Incompatibility]:
        target = self._target
        if target.accelerator != "cuda" or toml_file("gpu-packages.toml").get(name, {}).get("strength") != "hard":
            return
        for library, alike in groupby(_rows(name, target.platform), _cuda_runtime):
            cuda, rows = f"{sonames.cuda_major(library)}.0", list(alike)
            if library and driver_runs(target, cuda) is False:
                floor = driver_floor(cuda, target.system)
                finding = Finding(
                    DRIVER_ID,
                    "error",
                    f"{_span(rows)} on PyPI needs {library}, and so driver {floor} or later.",
                    (name,),
                    sources=(f"https://pypi.org/project/{name}/{rows[-1].version}/",),
                    evidence="read",
                )
                versions = Versions(" || ".join(f"==={row.version}" for row in rows))
                yield Incompatibility((Term(name, versions, ("",)),), finding)


def _other_builds(unfit: Sequence[Row], read: Sequence[Row], lacking: Sequence[Gpu]) -> Incompatibility:
    """A refusal drives the search to the makers' other builds, which must not pass for fit by being unread."""
    name, gpus = unfit[0].package, " or the ".join(map(gpu_label, lacking))
    terms = (
        Term(name, Versions(" || ".join(f"=={row.version}" for row in unfit))),
        Term(name, Versions(" || ".join(f"==={row.version}" for row in read)), outside=True),
    )
    message = f"This build of {name} was not read, and may have no code for the {gpus}: PyPI's wheel has none."
    return Incompatibility(terms, Finding(ID, "warning", message, (name,)), "advisory")


def _cuda_runtime(row: Row) -> str:
    return next(filter(sonames.cuda_major, row.needs.split()), "")


def _span(rows: Sequence[Row]) -> str:
    return f"{rows[0].package} {rows[0].version}" + (f" to {rows[-1].version}" if rows[1:] else "")


def can_run(code: tuple[str, ...], arch: str, cuda: str | None) -> bool:
    """Unlike for torch, PTX counts: these libraries are small enough for the driver to compile, and some rely on it."""
    if code_runs(code, arch, cuda or "0"):
        return True
    own = int(arch.replace(".", ""))
    for ptx in (name.removeprefix("compute_") for name in code if name.startswith("compute_")):
        oldest = int(ptx.rstrip("af"))
        is_too_new = own > oldest if ptx.endswith("a") else ptx.endswith("f") and own // 10 > oldest // 10
        if own >= oldest and not is_too_new:
            return True
    return False


def _builds(row: Row) -> tuple[str, ...]:
    """For a Term. The torch index has other builds under some versions, with no label."""
    if toml_file("gpu-packages.toml")[row.package].get("every_build"):
        return ()
    for known in hardware.csv_rows("pypi-builds.csv"):
        if (known["package"], known["version"]) == (row.package, row.version):
            return "", known[row.platform]
    return ("",)


def _rows(name: str, platform: str) -> list[Row]:
    """Oldest first."""
    return [row for row in _table() if (row.package, row.platform) == (name, platform)]


@cache
def _table() -> list[Row]:
    return [Row(**row) for row in csv_rows("gpu-code.csv")]
