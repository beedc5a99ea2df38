"""What conda has ready built, and pip would have to compile."""

import pytest

from tests.commands.conftest import linux_wheels

EXPORT = "dependencies:\n  - app=1.0=py36_0\n  - shapes=1.0=py36_0\n  - speedups=1.0=py36_0\n"


@pytest.fixture
def advise(torchpin, index, project):
    index.add("app", "1.0", ["speedups"])
    for name in ("shapes", "speedups"):
        index.add(name, "1.0", tags=linux_wheels(6), sdist=True)
        index.add(name, "2.0")

    def run(**files):
        project(**files)
        return torchpin("advise", "--format", "json")

    return run


def test_what_nothing_needs_is_not_compiled_and_what_a_package_needs_keeps_its_version(advise):
    result = advise(environment_yml=EXPORT, main_py="import app\n")
    assert result.pins == {"app": "1.0", "speedups": "1.0"}
    assert [each["packages"] for each in result.findings("warning") if each["id"] == "conda-only"] == [
        ["shapes", "speedups"]
    ]


@pytest.mark.parametrize(
    "files",
    [
        {"environment_yml": EXPORT, "main_py": "import app\n\ndef draw():\n    import shapes\n"},
        {"environment_yml": EXPORT},
        {"environment_yml": "dependencies:\n  - pip:\n    - shapes==1.0\n", "main_py": "import os\n"},
    ],
    ids=["imported", "no-code", "asked-of-pip"],
)
def test_what_may_be_wanted_stays(advise, files):
    assert advise(**files).pins["shapes"] == "1.0"
