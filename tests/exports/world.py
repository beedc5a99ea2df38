"""Loopback indexes, a project folder and an empty environment, as a user has them."""

import json
import os
import shlex
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pip
import uv

from tests.support.command import Result
from tests.support.distributions import Distribution, make_tar
from tests.support.index_server import IndexServer
from torchpin.cli.app import run

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
LINUX = "py3-none-manylinux1_x86_64"
WINDOWS = "py3-none-win_amd64"

BACKEND = """import os, shutil
{before}
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    (wheel,) = [name for name in os.listdir(".") if name.endswith(".whl")]
    shutil.copy(wheel, wheel_directory)
    return wheel
build_editable = build_wheel
"""
BUILD_SYSTEM = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


def stock(server, name, version, requires=(), *, build=None, place=None, files=(), **fields):
    """Each file leaves a mark that tells where it was taken from."""
    files = {f"{name}.origin": f"{version} {place or build or 'pypi'}", **dict(files)}
    return server.add(name, version, requires, build=build, files=files, **fields)


def source_tree(name, requires=(), *, before=""):
    """A project that builds with no network. `before` runs when its build backend is imported."""
    wheel = Distribution(name, "1.0", requires, files={f"{name}.origin": "1.0 source"})
    project = f'[project]\nname = "{name}"\nversion = "1.0"\ndependencies = {json.dumps(list(requires))}\n'
    return {
        "pyproject.toml": BUILD_SYSTEM + project,
        "backend.py": BACKEND.format(before=before),
        "PKG-INFO": wheel.metadata,
        wheel.filename: wheel.content,
    }


def stock_needing_torch_to_build(server, name):
    tree = source_tree(name, ["torch"], before="import importlib.metadata; importlib.metadata.version('torch')")
    server.add(name, "1.0", tags=(), sdist=True, raw=make_tar({f"{name}-1.0/{path}": v for path, v in tree.items()}))


def stocked_server():
    server = IndexServer()
    for torch, vision, builds in (("2.1.0", "0.16.0", ("cpu", "cu118", "cu121")), ("1.6.0", "0.7.0", ("cpu", "cu92"))):
        stock(server, "torch", torch, ["filelock"], tags=[LINUX])
        stock(server, "torchvision", vision, [f"torch=={torch}", "requests"], tags=[LINUX])
        for build in builds:
            stock(server, "torch", f"{torch}+{build}", ["filelock"], tags=[LINUX, WINDOWS], build=build)
            needs = [f"torch=={torch}+{build}", "requests"]
            stock(server, "torchvision", f"{vision}+{build}", needs, tags=[LINUX], build=build)
    for_cu121 = {"xformers/cpp_lib.json": '{"version": {"cuda": 1201, "torch": "2.1.0+cu121"}}'}
    stock(server, "xformers", "0.0.99", ["torch==2.1.0"], tags=[LINUX], files=for_cu121)
    for build in ("cu118", "cu121"):  # one file name in both folders
        stock(server, "xformers", "0.0.99", ["torch==2.1.0"], tags=[LINUX], build=build)
    for name in ("filelock", "requests", "setuptools", "wheel"):
        stock(server, name, "3.0")
    for build in ("cpu", "cu118", "cu121"):
        stock(server, "requests", "2.28.1", build=build, place="stale copy")
        stock(server, "filelock", "3.0", build=build, place="stale copy")
    return server


class World:
    def __init__(self, folder, server, capsys):
        self.folder, self.server, self._capsys = folder, server, capsys
        self.project = folder / "project"
        self.project.mkdir()
        self.constraints = self.project / "constraints.txt"
        self.environment = folder / "environment"
        self.python = self.environment / "bin" / "python"

    def write(self, name, content):
        """A mapping is a folder of files."""
        if isinstance(content, dict):
            for path, each in content.items():
                self.write(f"{name}/{path}", each)
            return
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)

    def arguments(self, *flags):
        """The shipped rules are about the real packages of these names, so they apply only beside a test's own."""
        rules = [] if (self.project / "rules").exists() else ["--no-rules"]
        return ["advise", "--python", PYTHON, "--platform", "linux-x86_64", "--no-link-check", *rules, *flags]

    def advise(self, *flags, status=0):
        result = Result(run(self.arguments(*flags)), *self._capsys.readouterr())
        assert status is None or result.status == status, result.out + result.err
        return result

    def check(self, *flags):
        return Result(run(["check", *self.arguments("--format", "json", *flags)[1:]]), *self._capsys.readouterr())

    def start(self, *flags):
        command = [sys.executable, "-m", "torchpin", *self.arguments(*flags)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def shell(self, command, *, succeeds=True):
        """Runs a line as pasted, with the environment activated."""
        if not self.environment.exists():
            self._make_environment()
        variables = {
            "PATH": f"{self.python.parent}{os.pathsep}{os.environ['PATH']}",
            "VIRTUAL_ENV": str(self.environment),
            "UV_PROJECT_ENVIRONMENT": str(self.environment),
            "UV_CACHE_DIR": str(self.folder / "uv-cache"),
            "UV_PYTHON_DOWNLOADS": "never",
            "PIP_NO_CACHE_DIR": "1",
            "PIP_NO_INPUT": "1",
        }
        done = subprocess.run(command, shell=True, env=os.environ | variables, capture_output=True, text=True)
        assert (done.returncode == 0) == succeeds, f"{command}\n{done.stdout}{done.stderr}"
        return done.stdout + done.stderr

    def install(self, installer, result):
        """The printed commands, or their uv twins."""
        assert result.commands, result.out
        for command in result.commands:
            if command.startswith("uv "):
                self.shell(f"env -u UV_NO_CONFIG XDG_CONFIG_HOME={self.folder} XDG_CONFIG_DIRS={self.folder} {command}")
            else:
                self.shell(command if installer == "pip" else f"uv {command}")
        return self.installed()

    def installed(self):
        site = Path(sysconfig.get_path("purelib", "venv", {"base": str(self.environment)}))
        return {path.stem: path.read_text() for path in site.glob("*.origin")}

    def _make_environment(self):
        """It borrows this environment's pip and uv, which is far quicker than installing them."""
        venv.create(self.environment, symlinks=True)
        runner = Path(pip.__file__).with_name("__pip-runner__.py")
        script = self.python.with_name("pip")
        script.write_text(f'#!/bin/sh\nexec {shlex.join([str(self.python), str(runner)])} "$@"\n')
        script.chmod(0o755)
        self.python.with_name("uv").symlink_to(uv.find_uv_bin())
