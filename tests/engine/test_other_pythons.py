"""The search for an interpreter on which nothing has to be compiled."""

import pytest

from tests.commands.conftest import linux_wheels
from torchpin.engine import pythons


@pytest.fixture
def advise(torchpin, project):
    project("fast")
    return lambda: torchpin("advise", "--format", "json", target=("--python", "3.13", "--platform", "linux")).json


def test_a_distant_python_is_offered_if_the_nearer_ones_plainly_have_no_wheel(advise, index):
    index.add("fast", "1.0", tags=linux_wheels(7), sdist=True)
    assert [way["python"] for way in advise()["ways_out"]] == ["3.7"]


def test_so_is_one_that_has_the_wheel_of_a_release_that_another_package_pins(advise, index):
    index.add("fast", "1.0", ["core==1.0"])
    index.add("core", "1.0", tags=linux_wheels(7), sdist=True)
    index.add("core", "2.0", tags=linux_wheels(*range(6, 14)))
    assert [way["python"] for way in advise()["ways_out"]] == ["3.7"]


def test_only_a_python_that_may_have_the_wheel_is_searched(advise, index, monkeypatch):
    index.add("fast", "1.0", tags=linux_wheels(8, 9), sdist=True)
    searched, draft = [], pythons.drafted
    monkeypatch.setattr(
        pythons, "drafted", lambda *given: searched.append(given[0].target.python_minor) or draft(*given)
    )
    assert [way["python"] for way in advise()["ways_out"]] == searched == ["3.9"]


def test_the_range_of_a_break_is_read_from_another_pythons_wheel_and_not_from_the_sdist(torchpin, project, index):
    for version, code in [("1.0", "old = 1"), ("2.0", ""), ("3.0", ""), ("4.0", "")]:
        minor = 13 if version in ("1.0", "4.0") else 9
        index.add("fast", version, tags=linux_wheels(minor), sdist=True, files={"fast/__init__.py": code})
    project("fast", main_py="from fast import old\n")
    answer = torchpin("advise", "--format", "json", target=("--python", "3.13", "--platform", "linux")).json
    assert answer["pins"]["fast"]["version"] == "1.0"
    fetched = [path for path in index.paths if "fast-2.0" in path or "fast-3.0" in path]
    assert fetched and not any(path.endswith(".tar.gz") for path in fetched)
