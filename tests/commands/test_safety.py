"""A fault gives the right answer or none, and nothing that the user wrote is lost."""

import hashlib
import io
import json
import os
import re
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.support.distributions import LINUX
from tests.support.index_server import IndexServer
from torchpin.cli.app import run

R, C = "requirements.txt", "constraints.txt"


@pytest.fixture(autouse=True)
def hub(index, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", index.url)
    index.add("hub", "1.0")


def test_a_cached_page_never_proves_that_a_release_is_absent(cli, index):
    cli("advise", {R: "hub\n"})
    index.add("hub", "3.0")
    assert cli("advise --fix", {R: "hub>=3\n"})["versions"] == {"hub": "3.0"}
    assert (cli.root / R).read_text() == "hub>=3\n"


def test_nor_that_a_conflict_has_no_solution(cli, index):
    index.add("app", "1.0", ["hub>=2"])
    assert cli("advise", {R: "app\n"})["status"] == "unresolvable"
    index.add("app", "1.1", ["hub"])
    assert cli("advise")["versions"] == {"app": "1.1", "hub": "1.0"}


def test_nor_that_a_pinned_release_has_no_wheel(cli, index):
    index.add("app", "1.0", tags=["cp27-cp27m-win32"])
    assert cli("advise", {R: "app==1.0\n"})["status"] == "unresolvable"
    index.add("app", "1.0")
    assert cli("advise")["versions"] == {"app": "1.0"}


def test_but_a_clash_between_exact_pins_is_refused_again_with_no_request(cli, index):
    index.add("app", "1.0", ["hub>=2"])
    index.add("hub", "2.0")
    assert cli("advise", {R: "app==1.0\nhub==1.0\n"})["status"] == "unresolvable"
    index.requests.clear()
    assert (cli("advise")["status"], index.requests) == ("unresolvable", [])


def test_nor_that_a_pin_does_not_exist(cli, index):
    cli("advise", {R: "hub\n"})
    for version, command in (("2.0", "advise"), ("3.0", "check")):
        index.add("hub", version)
        cli.write({C: (cli.root / C).read_text().partition("hub==")[0] + f"hub=={version}\n"})
        answer = cli(command)
        assert (answer["versions"], "unchecked" in answer["ids"]) == ({"hub": version}, False)


def test_a_refusal_that_cannot_be_confirmed_is_undecided(cli, index):
    cli("advise", {R: "hub\n"})
    index.fail("/simple/", status=401)
    assert cli("advise", {R: "hub>=3\n"})["status"] == "undecided"
    assert cli("advise --offline")["status"] == "unresolvable"


def test_a_passing_404_of_the_private_index_is_not_remembered(cli):
    with IndexServer([{"name": "hub", "version": "0.5"}]) as private:
        private.fail("/simple/hub/", status=404)
        cli("advise --dry-run", {R: "hub\n", "pyproject.toml": f'[[tool.uv.index]]\nurl = "{private.url}"\n'})
        private.faults.clear()
        assert cli("advise")["versions"] == {"hub": "0.5"}


def test_spoilt_bytes_never_give_other_pins(cli, index):
    padding = {"hub/data.bin": hashlib.shake_128().digest(200_000)}
    index.add("hub", "1.5", files={"hub/__init__.py": "old = 1", **padding})
    index.add("hub", "2.0", files={"hub/__init__.py": "new = 1", **padding})
    index.fail(r"hub-2.0.*whl$", "corrupt")
    assert cli("advise", {R: "hub\n", "main.py": "from hub import old\n"})["status"] == "undecided"
    index.faults[0].times = 1
    assert cli("advise")["versions"] == {"hub": "1.5"}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"requires_python": ">=3.13"}, "needs Python >=3.13"), ({"requires": ["!!"]}, "cannot be read")],
)
def test_a_proof_gives_a_cause_that_only_the_wheel_states(cli, index, fields, cause):
    (wheel,) = index.add("late", "1.0", **fields)
    assert wheel.content
    wheel.requires_python = None  # the page says nothing
    assert cause in " ".join(cli("advise", {R: "late\n"})["proof"])


def test_hashed_torch_is_pinned_with_two_equals_signs_and_missing_hashes_are_computed(cli, index, tmp_path):
    index.add("torch", "2.7.0", tags=["py3-none-manylinux_2_17_x86_64"])
    (wheel,) = index.add("triton-xpu", "3.3.0", tags=[LINUX.replace("310", "311")])
    index.fail(
        "/simple/triton-xpu/",
        body=f'<a href="/files/{wheel.filename}">x</a>'.encode(),
        headers={"Content-Type": "text/html"},
    )
    answer = cli("advise --hashes --torch-index off", {R: "torch\ntriton-xpu\n"})
    assert f"Downloading {wheel.filename} (0.0 MB)" in answer["text"]
    text = (cli.root / C).read_text()
    assert "\ntorch==2.7.0 " in text and wheel.sha256 in text
    again = cli("advise --torch-index off")
    assert again["up_to_date"] and "Downloading" not in again["text"] and "hash-changed" not in again["ids"]
    command = [
        "pip",
        "install",
        "--no-cache",
        "--require-hashes",
        "--python-version",
        "3.11",
        "--python-platform",
        "linux",
        "-r",
    ]
    places = ["-p", sys.executable, "--target", tmp_path / "site", "--index-url", index.url]
    subprocess.run([find_uv_bin(), *command, cli.root / C, *places], check=True, capture_output=True)


def test_lines_added_by_hand_are_kept_or_set_aside_with_a_warning(cli, index):
    index.add("idna", "3.7")
    cli("advise", {R: "hub\n"})
    mine = ["# ask Ops before changing this", "--prefer-binary", "idna<3", 'six==1.0; os_name == "nt"']
    cli.write({C: (cli.root / C).read_text() + "\n".join(mine) + "\n"})
    assert cli("advise")["up_to_date"]
    index.add("extra", "1.0")
    cli("advise", {R: "hub\nextra\n"})
    assert (cli.root / C).read_text().splitlines()[-4:] == mine
    answer = cli("advise", {R: "hub\nidna\n"})
    assert "`idna<3` was added by hand and contradicts a pin" in answer["text"]
    assert (cli.root / C).read_text().splitlines()[-4:] == [*mine[:2], "# set aside: idna<3", mine[3]]
    assert "has no hash" in cli("advise --hashes")["text"]


def test_a_pin_added_by_hand_is_reported_when_it_goes(cli):
    cli("advise", {R: "hub\n"})
    cli.write({C: (cli.root / C).read_text() + "idna==2.10\n"})
    assert "idna" in json.dumps(cli("advise")["moves"])


def test_pins_are_replaced_by_none_only_with_force(cli):
    cli("advise", {R: "hub\n"})
    assert cli("advise", {R: ""})["exit"] == 2 and "hub==1.0" in (cli.root / C).read_text()
    assert cli("advise --force")["exit"] == 0 and "hub==" not in (cli.root / C).read_text()
    assert cli("advise")["exit"] == 0


@pytest.mark.parametrize("freeze", ["", "# nothing\n", "Package Version\n------- -------\n"])
def test_an_empty_freeze_is_not_a_clean_bill(cli, freeze):
    answer = cli(f"check --pins {cli.root}/freeze.txt", {"freeze.txt": freeze})
    assert answer["exit"] == 2 and "pins nothing" in answer["text"]


@pytest.mark.parametrize(("link", "flags"), [(C, "--force"), (R, "--fix"), ("pylock.toml", "--export pylock --force")])
def test_nothing_is_written_through_a_link_that_leaves_the_project(cli, tmp_path, link, flags):
    outside = tmp_path / "outside.txt"
    outside.write_text("hub>=9\n")
    (cli.root / link).symlink_to(outside)
    answer = cli(f"advise {flags}", {} if link == R else {R: "hub\n"})
    assert answer["exit"] == 2 and re.search("(out of|outside) the project", answer["text"])
    assert outside.read_text() == "hub>=9\n" and {path.name for path in cli.root.iterdir()} == {link, R}


def test_a_link_within_the_project_and_an_output_outside_it_are_written(cli, tmp_path):
    (cli.root / C).symlink_to("pins.txt")
    cli("advise", {R: "hub\n"})
    cli(f"advise -o {tmp_path}/elsewhere.txt")
    assert "hub==1.0" in (cli.root / "pins.txt").read_text() and (tmp_path / "elsewhere.txt").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize("form", ["sarif", "github", "text"])
@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9.py"), "\u6a21\u578b.py", "a\x1b[31m\u202e.py"])
def test_any_file_name_can_be_reported_on_a_legacy_pipe(cli, monkeypatch, form, name):
    cli.write({R: "hub==1.0\n", name: "from hub import gone\n"})
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    status = run(["check", str(cli.root), "--python", "3.11", "--platform", "linux", "--cpu", "--format", form])
    sys.stdout.flush()
    printed = sys.stdout.buffer.getvalue()
    assert status == 1 and b"gone" in printed and b"\x1b" not in printed
    assert form != "github" or not name.isprintable() or name.encode() in printed


HUGE = "9" * 6000


@pytest.mark.parametrize(
    "files",
    [
        {"main.py": f"import hub\nx = {HUGE}\n"},
        {"main.py": f"import hub\nx = 0x{HUGE}\nif hub.__version__ > str(x) or x == 0x{HUGE}:\n    f'{{x}}'\n"},
        {"main.py": f"import hub\nif int('{HUGE}') and hub.__version__ < '{HUGE}':\n    pass\n"},
        {R: "", "setup.py": f"from setuptools import setup\nsetup(install_requires=['hub==%s' % 0x{HUGE}])\n"},
        {R: f"hub=={HUGE}\n"},
        {R: f"hub; python_version < '{HUGE}'\n"},
        {"pyproject.toml": f'[project]\nrequires-python = ">=3.{HUGE}"\ndependencies = ["hub"]\n'},
        {C: f"hub=={HUGE}\n"},
        {".python-version": f"3.{HUGE}\n"},
    ],
    ids=range(9),
)
def test_a_huge_number_is_no_crash(cli, files):
    assert "unexpectedly" not in cli("check", {R: "hub\n"} | files)["text"]


def test_nor_is_one_in_a_wheel(cli, index):
    code = f"BIG = 0x{HUGE}\ndef f(a=0x{HUGE}): pass\nif BIG > 0x{HUGE}:\n    from . import decimal\n"
    files = {"hub/__init__.py": code, "hub/decimal.py": f"x = {HUGE}"}
    index.add("hub", "2.0", [f"never; python_version < '{HUGE[:1900]}'"], files=files, requires_python=f"<{HUGE}")
    assert "unexpectedly" not in cli("advise", {R: "hub\n", "main.py": "import hub\nhub.f()\n"})["text"]


def test_an_unexpected_error_is_no_traceback_and_not_status_1(cli, monkeypatch):
    monkeypatch.setattr("torchpin.commands.check.check_all", lambda *_: 1 / 0)
    answer = cli("check", {R: "hub\n"})
    assert answer["exit"] == 3 and "ZeroDivisionError" in answer["text"] and "Traceback" not in answer["text"]
    monkeypatch.setenv("TORCHPIN_TRACEBACK", "1")
    assert "Traceback" in cli("check")["text"]
