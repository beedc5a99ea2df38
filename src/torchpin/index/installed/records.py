"""What an installer recorded of one distribution, in its .dist-info or .egg-info."""

import ast
import csv
import json
import os
import re
from contextlib import suppress
from functools import cached_property
from importlib.metadata import PathDistribution
from pathlib import Path

from torchpin.files import text_or_empty
from torchpin.index.simple.declared import Declared, parse_metadata

# How setuptools and the `editables` library write down where the modules of an editable install lie.
_MAPPING = re.compile(r"(?m)^MAPPING\b[^=\n]*= *(\{.*\})$")
_MAP_MODULE = re.compile(r"(?m)^F\.map_module(\(.*\))$")


class Record:
    """Whatever is absent or damaged reads as empty."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.folder = path.parent

    @cached_property
    def hashes(self) -> dict[str, str]:
        """The files that were installed, by their path from `folder`. A hash may be empty."""
        listed = {path: "".join(row[:1]) for path, row in self._rows.items()}
        older = self._text("installed-files.txt").replace("\\", "/").splitlines()
        return listed or {line.removeprefix("../"): "" for line in older if line.startswith("../")}

    def size_of(self, path: str) -> int | None:
        written = "".join(self._rows.get(path, [])[1:2])
        return int(written) if written.isdecimal() and len(written) < 20 else None

    @property
    def is_exact(self) -> bool:
        """Whether RECORD lists what was installed. Conda and Linux distributions move files after it is written."""
        return self._text("INSTALLER").lower().startswith(("pip", "uv", "poetry", "pdm"))

    @property
    def top_level(self) -> list[str]:
        return self._text("top_level.txt").split()

    @property
    def tag(self) -> str:
        found = re.search(r"(?m)^Tag: *([\w.]+-[\w.]+-[\w.]+)", self._text("WHEEL"))
        return found[1] if found else "py3-none-any"

    @property
    def is_from_conda(self) -> bool:
        return self._text("INSTALLER").strip() == "conda"

    @property
    def is_direct(self) -> bool:
        """Whether it came from a git URL, a folder or a file. Conda's packages name the folder of their build."""
        return bool(self._text("direct_url.json")) and not self.is_from_conda

    @property
    def is_editable(self) -> bool:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            return self.is_direct and bool(json.loads(self._text("direct_url.json"))["dir_info"]["editable"])
        return False

    def declared(self) -> Declared:
        declared = parse_metadata(self._text("METADATA") or self._text("PKG-INFO") or text_or_empty(self.path))
        if not declared.requires and self._text("requires.txt"):
            with suppress(ValueError):
                return declared._replace(requires=tuple(PathDistribution(self.path).requires or ()))
        return declared

    def redirects(self) -> dict[str, Path]:
        """The folder or file of each module that an editable install's import hook serves."""
        found: dict[str, Path] = {}
        for hook in (path for path in self.hashes if "/" not in path and path.endswith(".py")):
            text = text_or_empty(self.folder / hook)
            for literal in (*_MAPPING.findall(text), *(f"[{pair}]" for pair in _MAP_MODULE.findall(text))):
                with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                    for module, place in dict(ast.literal_eval(literal)).items():
                        found[str(module)] = _located(Path(place))
        return found

    @cached_property
    def _rows(self) -> dict[str, list[str]]:
        try:
            return {row[0].replace("\\", "/"): row[1:] for row in csv.reader(self._text("RECORD").splitlines()) if row}
        except csv.Error:
            return {}

    def _text(self, name: str) -> str:
        with suppress(OSError):
            if (self.path / name).is_file():
                return (self.path / name).read_text(encoding="utf-8-sig", errors="replace")
        return ""


def _located(place: Path) -> Path:
    """A package is named by its folder or its __init__.py, and a module with or without its suffix."""
    if place.name == "__init__.py":
        return place.parent
    if os.path.exists(place):
        return place
    return min(place.parent.glob(f"{place.name}.*"), key=lambda path: path.suffix != ".py", default=place)
