from pathlib import Path

import pytest

PYTHON = ("--python", "3.12")


@pytest.fixture
def raised_floor(index, project):
    index.add("lib", "1.0", tags=["py3-none-macosx_11_0_arm64"])
    index.add("lib", "2.0", tags=["py3-none-macosx_14_0_arm64"])
    project("lib")


def test_an_older_macos_takes_the_wheel_that_installs_and_the_header_keeps_it(raised_floor, torchpin):
    assert torchpin("advise", "--macos", "13.6", "--format", "json", target=PYTHON).pins == {"lib": "1.0"}
    assert "# target: --python 3.12 --platform macos-arm64 --macos 13\n" in Path("constraints.txt").read_text()
    again = torchpin("advise", "--upgrade", "--format", "json", target=())
    assert (again.pins, again.json["target"]["macos"]) == ({"lib": "1.0"}, "13")


def test_a_mac_of_no_stated_version_is_current(raised_floor, torchpin):
    answer = torchpin("advise", "--platform", "macos", "--format", "json", target=PYTHON)
    assert (answer.pins, "macos" in answer.json["target"]) == ({"lib": "2.0"}, False)


def test_a_refusal_names_the_macos_of_the_settings(raised_floor, project, torchpin):
    project("lib>=2", torchpin_toml='macos = "13"\n')
    assert "no wheel for macos-arm64 with macOS 13" in " ".join(torchpin("advise", target=PYTHON).out.split())
