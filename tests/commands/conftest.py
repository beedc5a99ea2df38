"""Runs the real commands in a scratch project, against a loopback index."""

import json
import sys
from pathlib import Path

import pytest

from tests.rules.samples import write_index
from tests.support.command import Result
from tests.support.index_server import IndexServer
from torchpin.cli.app import run
from torchpin.model.settings import TargetRequest
from torchpin.rules import database


def linux_wheels(*minors):
    return [f"cp3{m}-cp3{m}{'m' * (m < 8)}-manylinux1_x86_64" for m in minors]


@pytest.fixture
def index():
    with IndexServer() as server:
        yield server


@pytest.fixture
def torch(index):
    """A few real releases, so that the shipped catalogue knows their builds."""
    for version, vision, minors in [
        ("1.11.0", "0.12.0", (8, 9, 10)),
        ("1.12.0", "0.13.0", (8, 9, 10)),
        ("1.13.1", "0.14.1", (8, 9, 10)),
        ("2.0.0", "0.15.1", (8, 9, 10, 11)),
        ("2.6.0", "0.21.0", (9, 10, 11, 12)),
    ]:
        index.add("torch", version, tags=linux_wheels(*minors))
        index.add("torchvision", vision, [f"torch=={version}"], tags=linux_wheels(*minors))
    for name in ("setuptools", "packaging"):
        index.add(name, "65.0")
    return index


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes files: project("a==1", main_py="import a")."""
    monkeypatch.chdir(tmp_path)

    def write(*requirements, **files):
        if requirements:
            files["requirements_txt"] = "".join(f"{line}\n" for line in requirements)
        for name, text in files.items():
            path = Path(".".join(name.replace("__", "/").rsplit("_", 1)))
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(text.encode())

    return write


@pytest.fixture
def torchpin(index, project, capsys, monkeypatch, tmp_path_factory):
    """Python 3.10 on Linux unless the words say otherwise. No listing stays fresh, so each run sees new releases."""

    monkeypatch.setenv("TORCHPIN_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "commands-cache"))
    monkeypatch.setattr("torchpin.index.simple.client.FRESH_SECONDS", 0)
    monkeypatch.setattr("torchpin.index.simple.client.SETTLED_SECONDS", 0)
    monkeypatch.setattr("torchpin.target.hardware.detect.host_hardware", lambda: (TargetRequest(), ()))

    def invoke(*words, target=("--python", "3.10", "--platform", "linux")):
        status = run([words[0], *target, "--index-url", index.url, *words[1:]])
        return Result(status, *capsys.readouterr())

    return invoke


@pytest.fixture
def rule(project):
    def write(when, more=""):
        text = f"""format = 1
id = "clash"
kind = "behaviour"
summary = "app 2 crashes beside lib 2."
sources = ["https://example.org/1"]
{more}
[when]
{when}
[symptom]
error = "TypeError: boom"
match = ["boom"]
[evidence]
level = "reported"
"""
        project(torchpin_toml='rule-folders = ["rules"]\n', rules__clash_toml=text)

    return write


@pytest.fixture
def world(tmp_path, monkeypatch, capsys):
    """An empty project, no shipped rules, and an index on which base 2 has lost the name that app imports."""
    (tmp_path / "shipped/rules").mkdir(parents=True)
    (tmp_path / "project").mkdir()
    monkeypatch.setattr(database, "SHIPPED_DATABASE", tmp_path / "shipped")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    monkeypatch.chdir(tmp_path / "project")
    url = write_index(
        tmp_path / "index",
        ("app", "1", "from base import old\n", ["base"]),
        ("base", "1", "old = 1\n"),
        ("base", "1.5", "old = 1\n"),
        ("base", "2", "new = 1\n"),
        ("picky", "1", "", ["base!=1.5"]),
    )
    flags = ["--index-url", url, "--torch-index", "off", "--cpu", "--python", f"3.{sys.version_info.minor}"]

    def torchpin(*arguments):
        status = run([*arguments, *flags])
        output = capsys.readouterr()
        return status, json.loads(output.out) if "json" in arguments else output.out + output.err

    return torchpin
