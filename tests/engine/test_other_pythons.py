"""The search for an interpreter on which nothing has to be compiled."""

import pytest

from tests.commands.conftest import linux_wheels
from torchpin.engine.failures import ways_out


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


def test_only_a_few_pythons_are_searched(advise, index, monkeypatch):
    index.add("fast", "1.0", tags=linux_wheels(*range(6, 13)), sdist=True)
    searched = []
    monkeypatch.setattr(ways_out, "_attempt", lambda resolver, goal: searched.append(resolver.target.python_minor))
    assert advise()["status"] == "resolved" and searched == ["3.12", "3.11", "3.10"]
