"""Rewrites constraints_db/prebuilt/wheels/ from the makers' own build matrices and install pages.

    python scripts/update_prebuilt.py FOLDER

FOLDER holds a full git clone of each repository named below, as OWNER/NAME. Nothing in them is run.
"""

import csv
import json
import re
import subprocess
import sys
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from packaging.version import Version

TABLES = Path(__file__).parent.parent / "constraints_db" / "prebuilt"

ON_RELEASES = {
    "flash-attn": "Dao-AILab/flash-attention",
    "mamba-ssm": "state-spaces/mamba",
    "causal-conv1d": "Dao-AILab/causal-conv1d",
}
ON_PYG_PAGES = {
    "pyg-lib": "pyg-team/pyg-lib",
    "torch-scatter": "rusty1s/pytorch_scatter",
    "torch-sparse": "rusty1s/pytorch_sparse",
    "torch-cluster": "rusty1s/pytorch_cluster",
    "torch-spline-conv": "rusty1s/pytorch_spline_conv",
}
PYG, MMCV = "pyg-team/pytorch_geometric", "open-mmlab/mmcv"

BUILDING = ".github/workflows/building.yml"
RELEASE = ".github/workflows/release.yml"
MMCV_TABLE = "docs/en/_static/version.json"
PLATFORMS = {"linux": "linux-x86_64", "windows": "windows-x86_64", "macos": "macos-x86_64"}
# mmcv names its Pythons only in classifiers, which stop at 3.10. Public install scripts use these too.
MORE_MMCV_PYTHONS = {"2.0.1": ["3.11"], "2.1.0": ["3.11"], "2.2.0": ["3.11", "3.12"]}
# pyg-lib's matrix named these torches days before its next release, which is the one that was built for them:
# https://github.com/pyg-team/pyg-lib/issues/296
NEVER_BUILT = {"pyg-lib": [("0.1.0", "2.0"), ("0.2.0", "2.1"), ("0.3.1", "2.2")]}


class Wheel(NamedTuple):
    """The first five fields are the columns that hold lists."""

    versions: str
    torch: str
    builds: str
    platforms: str
    pythons: str
    label: str = ""
    glibc: str = ""
    evidence: str = "build-matrix"
    source: str = ""


class Repository:
    def __init__(self, folder: Path, name: str) -> None:
        self._folder = folder / name
        self._name = name

    def git(self, *arguments: str) -> str:
        """Empty where git fails, as for a file that a revision lacks."""
        return subprocess.run(["git", "-C", self._folder, *arguments], capture_output=True, text=True).stdout

    def read(self, revision: str, path: str) -> str:
        return self.git("show", f"{revision}:{path}")

    def history(self, *paths: str) -> list[str]:
        return self.git("log", "--first-parent", "--reverse", "--format=%h", "--abbrev=10", "--", *paths).split()

    def address(self, revision: str, path: str) -> str:
        return f"https://github.com/{self._name}/blob/{revision}/{path}"


def jobs(workflow: str) -> Iterator[dict[str, str]]:
    """Each combination of the first matrix that names torch versions."""
    try:
        document = yaml.load(workflow, yaml.BaseLoader) or {}  # any other loader reads Python 3.10 as 3.1
    except yaml.YAMLError:
        return
    matrices = (job.get("strategy", {}).get("matrix", {}) for job in document.get("jobs", {}).values())
    matrix: dict[str, Any] = next((each for each in matrices if "torch-version" in each), {})
    axes = {key: values for key, values in matrix.items() if key not in ("exclude", "include")}
    for values in product(*axes.values()) if axes else ():
        job = dict(zip(axes, values, strict=True))
        if not any(excluded.items() <= job.items() for excluded in matrix.get("exclude") or ()):
            yield job


def minor(version: str) -> str:
    return ".".join(version.split(".")[:2])


def platform_of(runner: str) -> str:
    if runner.startswith("ubuntu"):
        return "linux-aarch64" if runner.endswith("-arm") else "linux-x86_64"
    return "macos-arm64" if runner == "macos-14" else PLATFORMS[runner.partition("-")[0]]


def glibc_of(runner: str) -> str:
    """What is built on Ubuntu 22.04 needs 2.32: https://github.com/Dao-AILab/flash-attention/issues/1762"""
    return "2.32" if runner.startswith("ubuntu-22.04") else ""


def release_wheels(repository: Repository, tags: dict[str, str]) -> Iterator[Wheel]:
    """A wheel for a nightly torch is left out: it bears the name of the next release, and may not load beside it."""
    versions = {tag[1:]: tag for tag in repository.git("tag", "--list", "v*").split() if tag not in tags.values()}
    for version, tag in (versions | tags).items():
        listing = repository.git("ls-tree", "--name-only", tag, ".github/workflows/").split()
        path = next((each for each in listing if Path(each).stem == "publish"), "")
        found = [job for job in jobs(repository.read(tag, path) if path else "") if "cxx11_abi" in job]
        toolkits = {tuple(job["cuda-version"].split(".")[:2]) for job in found}
        one_per_major = len(toolkits) == len({major for major, _ in toolkits})
        named_by_major = bool(repository.git("grep", "WHEEL_CUDA_VERSION", tag, "--", ".github"))
        for job in (job for job in found if "dev" not in job["torch-version"]):
            major, rest = job["cuda-version"].split(".")[:2]
            yield Wheel(
                version,
                minor(job["torch-version"]),
                f"cu{major}?" if one_per_major else f"cu{major}{rest}",
                platform_of(job["os"]),
                job["python-version"],
                f"cu{major}" if named_by_major else f"cu{major}{rest}",
                glibc_of(job["os"]),
                source=repository.address("v{version}" if tag == f"v{version}" else tag, path),
            )


class PygPage(NamedTuple):
    torch: str
    build: str
    system: str


def pyg_pages(repository: Repository) -> dict[PygPage, dict[str, str]]:
    """Every page that a README has ticked, with the packages named for it and the last revision that names each."""
    pages: dict[PygPage, dict[str, str]] = defaultdict(dict)
    for revision in repository.history("README.md"):
        for section in re.split(r"(?m)^#+ ", repository.read(revision, "README.md")):
            command = re.search(r"pip install (.+?) -f \S+/torch-(\d+\.\d+)\.0(?:\+\$\{CUDA\})?\.html", section)
            table = [re.sub(r"[ `*]", "", line).split("|")[1:-1] for line in section.splitlines() if line[:1] == "|"]
            if not (command and table):
                continue
            names = dict.fromkeys(command[1].replace("_", "-").split(), repository.address(revision, "README.md"))
            for system, *marks in table[2:]:
                for build in (build for build, mark in zip(table[0][1:], marks, strict=False) if mark == "✅"):
                    pages[PygPage(command[2], build, system.lower())] |= names
    return pages


def pyg_version(repository: Repository, revision: str) -> str:
    found = re.search(r"""version(?:__)? ?= ?['"](\d[\d.]+)['"]""", repository.read(revision, "setup.py"))
    return found[1] if found else ""


def pyg_matrix_wheels(repository: Repository) -> Iterator[Wheel]:
    """One release is built again for each new torch, so every revision of the matrix counts, not only the tags."""
    released = repository.git("tag").split()
    for revision in repository.history(BUILDING, ".travis.yml", "setup.py"):
        if (version := pyg_version(repository, revision)) not in released:
            continue
        source = repository.address(revision, BUILDING)
        for job in jobs(repository.read(revision, BUILDING)):
            where = platform_of(job["os"]), job["python-version"]
            torch, glibc = minor(job["torch-version"]), glibc_of(job["os"])
            yield Wheel(version, torch, job["cuda-version"], *where, glibc=glibc, source=source)
        source, travis = repository.address(revision, ".travis.yml"), repository.read(revision, ".travis.yml")
        for python, torch, build in re.findall(r"- PYTHON_VERSION=(\S+) TORCH_VERSION=(\S+) IDX=(\S+)", travis):
            for system in ("linux", "windows"):
                yield Wheel(version, minor(torch), build, PLATFORMS[system], python, source=source)


def pyg_lib_wheels(repository: Repository) -> Iterator[Wheel]:
    """Its later releases are built once, from matrices in JSON."""
    for tag in repository.git("tag").split():
        if not repository.read(tag, RELEASE):
            continue
        source = repository.address("{version}", RELEASE)
        pythons = re.findall(r"Python :: (3\.\d+)", repository.read(tag, "pyproject.toml"))
        for system, platform in (PLATFORMS | {"macos": "macos-arm64"}).items():
            path = f".github/workflows/utils/full_matrix_{system}.json"
            for job in json.loads(repository.read(tag, path)):
                platforms = [f"linux-{arch}" for arch in job["arch"]] if "arch" in job else [platform]
                for rest in product(job["cuda-version"], platforms, job.get("python-version", pythons)):
                    yield Wheel(tag, minor(job["torch-version"]), *rest, source=source)


def pyg_wheels(name: str, repository: Repository, pages: dict[PygPage, dict[str, str]]) -> Iterator[Wheel]:
    """A matrix counts only for a page that the makers have announced."""
    built = [
        wheel
        for wheel in pyg_matrix_wheels(repository)
        if PygPage(wheel.torch, wheel.builds, wheel.platforms.partition("-")[0]) in pages
        and (wheel.versions, wheel.torch) not in NEVER_BUILT.get(name, ())
    ]
    yield from built
    # upload_final_index.py in pyg-lib lists these on the page for cu111 too.
    yield from (wheel._replace(builds="cu111") for wheel in built if (wheel.torch, wheel.builds) == ("1.10", "cu113"))
    if name == "pyg-lib":
        yield from pyg_lib_wheels(repository)
        return
    # Past the last matrix there is only the install page. The Pythons and systems are taken to be as before.
    last = max((Version(wheel.versions), Version(wheel.torch)) for wheel in built)
    model = [wheel for wheel in built if (Version(wheel.versions), Version(wheel.torch)) == last]
    for (page, sources), wheel in product(pages.items(), model):
        alike = wheel.platforms.startswith(page.system) and (wheel.builds == "cpu") == (page.build == "cpu")
        if alike and name in sources and Version(page.torch) > last[1]:
            yield wheel._replace(torch=page.torch, builds=page.build, evidence="install-page", source=sources[name])


def mmcv_wheels(repository: Repository, branch: str) -> Iterator[Wheel]:
    revision = repository.git("rev-parse", "--short=10", branch).strip()
    source = repository.address(revision, MMCV_TABLE)
    table = json.loads(repository.read(revision, MMCV_TABLE))
    versions = {version for entries in table.values() for entry in entries for version in entry["mmcv"]}
    pythons = {v: re.findall(r"Python :: (3\.\d+)", repository.read(f"v{v}", "setup.py")) for v in versions}
    for system, entries in table.items():
        for entry in (entry for entry in entries if entry["cuda"] != "mps"):
            build = "cpu" if entry["cuda"] == "cpu" else "cu" + entry["cuda"].replace(".", "")
            for version in entry["mmcv"]:
                more = MORE_MMCV_PYTHONS.get(version, []) if entry["torch"].startswith("2") else []
                for python in (*pythons[version], *more):
                    where = minor(entry["torch"]), build, PLATFORMS[system.lower()], python
                    yield Wheel(version, *where, evidence="install-page", source=source)


def merged(wheels: Iterable[Wheel]) -> list[Wheel]:
    """Rows that differ in one list become one row. Of the sources for one release and torch, the last is kept."""
    unique = {wheel[:5]: wheel for wheel in wheels}
    sources = {(wheel.versions, wheel.torch, wheel.evidence): wheel.source for wheel in unique.values()}
    rows = [wheel._replace(source=sources[wheel.versions, wheel.torch, wheel.evidence]) for wheel in unique.values()]
    for column in ("pythons", "builds", "platforms", "torch", "versions"):
        groups = defaultdict(list)
        for row in rows:
            groups[row._replace(**{column: ""})].append(getattr(row, column))
        order = str if column in ("builds", "platforms") else Version
        rows = [row._replace(**{column: " ".join(sorted(values, key=order))}) for row, values in groups.items()]
    return sorted(rows, key=lambda row: (Version(row.versions.split()[0]), Version(row.torch.split()[0]), row))


def write(name: str, wheels: Iterable[Wheel]) -> None:
    with (TABLES / "wheels" / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([Wheel._fields, *merged(wheels)])


def main(folder: Path) -> None:
    makers = tomllib.loads((TABLES / "makers.toml").read_text(encoding="utf-8"))["packages"]
    for name, repository in ON_RELEASES.items():
        write(name, release_wheels(Repository(folder, repository), makers[name].get("tags", {})))
    pages = pyg_pages(Repository(folder, ON_PYG_PAGES["torch-scatter"])) | pyg_pages(Repository(folder, PYG))
    for name, repository in ON_PYG_PAGES.items():
        write(name, pyg_wheels(name, Repository(folder, repository), pages))
    mmcv = Repository(folder, MMCV)
    write("mmcv", mmcv_wheels(mmcv, "HEAD"))
    write("mmcv-full", mmcv_wheels(mmcv, mmcv.git("for-each-ref", "--format=%(refname)", "**/1.x").split()[0]))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
