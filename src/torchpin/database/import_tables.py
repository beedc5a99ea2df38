"""What constraints_db says about imports: who supplies a module, and what each Python's own library has."""

import tomllib
from functools import cache, cached_property
from typing import Any

from torchpin.database.in_use import DATABASE

IMPORT_TABLE = DATABASE / "imports.toml"
STDLIB_TABLE = DATABASE / "imports-stdlib.toml"

# Standard modules that one system or one build of Python lacks. They are never reported, and never relied on.
NOT_IN_EVERY_BUILD = frozenset(
    {"curses", "fcntl", "grp", "lzma", "msvcrt", "nt", "posix", "pty", "pwd", "readline", "resource", "syslog"}
    | {"termios", "tkinter", "tty", "winreg", "winsound"}
)


@cache
def _imports() -> dict[str, Any]:
    return tomllib.loads(IMPORT_TABLE.read_text("utf-8"))


@cache
def _suppliers() -> dict[str, tuple[str, ...]]:
    table = _imports()
    found: dict[str, tuple[str, ...]] = {name: (name.lower().replace("_", "-"),) for name in table["same-name"]}
    for module, packages in (table["modules"] | table["backports"]).items():
        found[module] = (packages,) if isinstance(packages, str) else tuple(packages)
    return found


def suppliers(module: str) -> tuple[str, ...]:
    """The packages known to supply this module or one above it, the usual choice first."""
    while module and module not in _suppliers():
        module = module.rpartition(".")[0]
    return _suppliers().get(module, ())


def modules_of(package: str) -> list[str]:
    return [module for module, packages in _suppliers().items() if package in packages]


def is_installer_tool(package: str) -> bool:
    """Every module of these is in the table, so not being able to read one hides nothing else."""
    return package in _imports()["installer-tools"]


class StandardLibrary:
    """Reads its table at the first question, so that a module may make one when it is imported."""

    def __init__(self, python: tuple[int, ...]) -> None:
        self._asked = python[:2]
        self._covered: dict[str, bool] = {}  # by the spans of versions that questions have led to

    @cached_property
    def _python(self) -> tuple[int, ...]:
        return min(self._asked, _version(_stdlib()["newest"]))

    @property
    def is_surveyed(self) -> bool:
        return self._python == self._asked

    def has_module(self, module: str) -> bool | None:
        """None: no version is known to have it."""
        span = _stdlib()["modules"].get(module)
        return None if span is None else self._covers(span)

    def lacks_name(self, module: str, name: str) -> bool:
        spans = _spans_of_names(module).get(name)
        return spans is not None and not all(map(self._covers, spans))

    def pythons_alike(self) -> list[str]:
        """Return the minor versions that would have given the same answer to every question so far."""
        surveyed = range(_version(_stdlib()["newest"])[1] + 1) if self.is_surveyed else ()
        answers = self._covered.items()
        return [f"3.{n}" for n in surveyed if all(_is_within(span, (3, n)) == answer for span, answer in answers)]

    def _covers(self, span: str) -> bool:
        if span not in self._covered:
            self._covered[span] = _is_within(span, self._python)
        return self._covered[span]


def _is_within(span: str, python: tuple[int, ...]) -> bool:
    first, _, last = span.partition("-")
    return (not first or _version(first) <= python) and (not last or python <= _version(last))


@cache
def _spans_of_names(module: str) -> dict[str, list[str]]:
    spans: dict[str, list[str]] = {}
    for span, names in _stdlib()["names"].get(module, {}).items():
        for name in names.split():
            spans.setdefault(name, []).append(span)
    return spans


@cache
def _stdlib() -> dict[str, Any]:
    return tomllib.loads(STDLIB_TABLE.read_text("utf-8"))


@cache
def _version(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(".")))
