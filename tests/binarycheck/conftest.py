import pytest

from tests.commands.conftest import index, linux_wheels, project, torchpin  # noqa: F401


@pytest.fixture
def compiled(index):  # noqa: F811
    """Adds a Linux wheel whose files are given by their paths inside the package."""

    def add(name, version, files, requires=(), *, init="from . import _C\n", **fields):
        folder = name.replace("-", "_")
        files = {f"{folder}/{path}": content for path, content in {"__init__.py": init, **files}.items()}
        index.add(name, version, requires, tags=linux_wheels(10), files=files, **fields)

    return add


@pytest.fixture
def ask(torchpin, project):  # noqa: F811
    """`advise` on these requirements, or `check` on them as pins."""

    def run(command, lines, code, *words):
        project(main_py=code, **{"requirements_txt" if command == "advise" else "pins_txt": "\n".join(lines)})
        pins = ("--pins", "pins.txt") if command == "check" else ("--dry-run",)
        index_words = () if "--torch-index" in words else ("--torch-index", "off")
        return torchpin(command, *pins, "--format", "json", *index_words, *words)

    return run


def told(result):
    return [(each["id"], each["severity"]) for each in result.json["findings"] if each["id"].startswith("binary-")]
