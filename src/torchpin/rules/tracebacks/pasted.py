"""Reads a traceback as people paste it: from a terminal, a log, Jupyter or Colab, on any system."""

import html
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

# Rules' patterns run over the text, so it is bounded. A log has its failure at the end.
MAX_LINES = 2000
MAX_LINE_LENGTH = 2000

# The escape character itself often arrives spelt out, or not at all.
_COLOUR = re.compile(r"(?:\x1b|\\u001b|\\x1b|\\033|\^\[|[\u241b\ufffd\u2190])\[[\d;]*[A-Za-z]|\[\d[\d;]{0,20}m")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b-\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_BLOB = re.compile(r"\b\w{400,}")  # longer than any symbol, and slow to match patterns against
_LINKED_PATH = re.compile(r"\[(/[^\s\[\]]+)\]\(\S+?\)")  # as editors turn a path into Markdown
_LOOKALIKES = str.maketrans("\u2018\u2019\u201c\u201d\xa0\u2502", "''\"\"  ")
_ERROR = re.compile(r"(?<![\w.])[\w.]*(?:Error|Exception|Warning): \S.*")
_FRAME = re.compile(r"(?:site|dist)-packages/(?:[^/\s]+\.egg/)?([A-Za-z_]\w*(?:/\w+)*)\.(?:py|so|pyd|abi3|cpython)")
_CYTHON_FRAME = re.compile(r'File "[\w/]+\.pyx", line \d+, in init ([\w.]+)')
_PYTHON_IN_PATH = re.compile(r"python(3)\.?(\d\d?)(?:/|\.exe)", re.IGNORECASE)
_PYTHON_STATED = re.compile(r"^\W{0,8}python(?: version)?\W{1,4}(3)\.(\d\d?)\b", re.IGNORECASE | re.MULTILINE)
# Only whole lines count: a version inside a sentence is as often advice as fact.
_VERSION_STATED = re.compile(
    r"^(?:\[\w+\]|[-*>])?[ \t]*`?([A-Za-z][\w.-]*)`?(?: [Vv]ersion(?: \(GPU\?\))?(?:[ \t]*:)?[ \t]*|==|:[ \t]+|[ \t]+)"
    r"(\d+\.\d[\w.+!]*)[ \t]*(?:\(\w+\))?$",
    re.MULTILINE,
)
_VERSION_IN_PATH = re.compile(r"/([A-Za-z][\w.]*)-(\d[\w.+]*?)(?:-py3[\w.-]*\.egg|\.dist-info)/")


@dataclass(frozen=True, slots=True)
class Pasted:
    text: str  # cleaned
    errors: tuple[str, ...] = ()  # each exception's line; of a chain, the cause comes first
    modules: tuple[str, ...] = ()  # the third-party modules in the frames, outermost first
    python: str | None = None  # X.Y
    versions: Mapping[str, Version] = field(default_factory=dict)  # stated beside it, as by pip list

    @property
    def readings(self) -> tuple[str, ...]:
        """The text, and what it was if a terminal or an editor wrapped its lines, at a space or within a word."""
        tails = [self.text[match.start() :][:MAX_LINE_LENGTH] for match in _ERROR.finditer(self.text)][-5:]
        unwrapped = (reading for tail in tails for reading in (" ".join(tail.split()), tail.replace("\n", "")))
        return (self.text, *unwrapped)


def read_pasted(raw: str) -> Pasted:
    text = _clean(raw)
    paths = re.sub(r"\\+", "/", text)
    python = _PYTHON_IN_PATH.search(paths) or _PYTHON_STATED.search(text)
    return Pasted(
        text,
        errors=tuple(dict.fromkeys(match[0].strip() for match in _ERROR.finditer(text))),
        modules=modules_in_frames(text),
        python=f"{python[1]}.{python[2]}" if python else None,
        versions=_versions([*_VERSION_IN_PATH.findall(paths), *_VERSION_STATED.findall(text)]),
    )


def modules_in_frames(text: str) -> tuple[str, ...]:
    paths = re.sub(r"\\+", "/", text)
    frames = sorted((*_FRAME.finditer(paths), *_CYTHON_FRAME.finditer(paths)), key=re.Match.start)
    return tuple(frame[1].replace("/", ".").removesuffix(".__init__") for frame in frames)


def _clean(raw: str) -> str:
    if raw.count("\\n") > raw.count("\n"):  # a JSON log, or a notebook's saved output
        raw = re.sub(r'\\([\\"n])', lambda escape: "\n" if escape[1] == "n" else escape[1], raw)
    lines = (_COLOUR.sub("", line[:MAX_LINE_LENGTH]) for line in raw.splitlines()[-MAX_LINES:])
    text = _LINKED_PATH.sub(r"\1", _BLOB.sub("...", "\n".join(lines)))
    return _CONTROL.sub("", html.unescape(text)).translate(_LOOKALIKES)


def _versions(stated: list[tuple[str, str]]) -> dict[str, Version]:
    versions: dict[str, Version] = {}
    for name, version in stated:
        package = "torch" if name.lower() == "pytorch" else canonicalize_name(name)
        with suppress(InvalidVersion):
            # collect_env gives torch's build in its first line, and then lists torch again without it.
            if package not in versions or versions[package].public != version:
                versions[package] = Version(version)
    versions.pop("python", None)
    return versions
