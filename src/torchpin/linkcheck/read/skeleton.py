"""Cuts function bodies out of source text, so that the parser sees only what runs on import.

Parsing is most of the cost of a cold check, and few functions are ever reached. Line numbers survive.
A wrong cut leaves brackets unbalanced, and the caller then parses the whole text.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

_STRING = (
    r'"""(?:[^"\\]++|\\.|"(?!""))*+"""'
    r"|'''(?:[^'\\]++|\\.|'(?!''))*+'''"
    r'|"(?!"")(?:[^"\\\n]++|\\.)*+"'
    r"|'(?!'')(?:[^'\\\n]++|\\.)*+'"
)
_INERT = rf"{_STRING}|\#[^\n]*+"


def _bracketed(depth: int) -> str:
    inner = f"|{_bracketed(depth - 1)}" if depth else ""
    return rf"""[(\[{{](?:[^"'\#()\[\]{{}}]++|{_INERT}{inner})*+[)\]}}]"""


_UP_TO_DEF = re.compile(rf"""(?:[^"'\#\n]++|{_INERT}|\n(?![ \t]*+(?:async[ ]++)?def[ ]))*+""", re.DOTALL)
_DEF = re.compile(
    rf"""\n(?P<indent>[ \t]*+)(?:async[ ]++)?def[ ]++(?P<name>\w++)
    (?P<header>(?:[^"'\#(\[{{:\n\\]++|\\\n|{_STRING}|{_bracketed(7)})*+):
    (?:[^"'\#\n\\]++|{_INERT}|\\\n|\n(?=(?P=indent)[ \t]|[ \t]*+[\n\#]))*+""",
    re.DOTALL | re.VERBOSE,
)
_INERT_TEXT = re.compile(_INERT, re.DOTALL)
_DOTTED = re.compile(r"(?<![\w.])[A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+)++")
_DEFAULT_DOTTED = re.compile(r"=\s*+([A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+)++)")


class Cut(NamedTuple):
    """A function that was cut out."""

    name: str
    first_line: int
    last_line: int
    header: tuple[str, ...]  # the dotted names that are looked up when it is defined


class Skeleton(NamedTuple):
    text: str  # one empty `def` stands for functions that follow each other with no code between
    functions: Mapping[int, Sequence[Cut]]  # by the line of that `def`


def without_prose(source: str) -> str:
    """Each string and comment becomes an empty string."""
    return _INERT_TEXT.sub('""', source)


def without_bodies(source: str, annotations_run: bool) -> Skeleton | None:
    """Return None if the functions cannot be told from the rest."""
    text = "\n" + source
    pieces: list[str] = []
    functions: dict[int, list[Cut]] = {}
    neighbours: list[Cut] = []
    position, line, indent = 0, 0, None
    names = _DOTTED if annotations_run else _DEFAULT_DOTTED
    while True:
        before = _UP_TO_DEF.match(text, position)
        assert before  # the pattern also matches nothing
        pieces.append(before[0])
        if before.end() == len(text):
            return Skeleton("".join(pieces)[1:], functions)
        function = _DEF.match(text, before.end())
        if function is None:
            return None
        height, first = text.count("\n", *function.span()), line + before[0].count("\n") + 1
        line, header = first + height - 1, function["header"]
        if before[0] or function["indent"] != indent:
            neighbours = functions[first] = []
            pieces.append(f"\n{function['indent']}def {function['name']}():pass" + "\n" * (height - 1))
        else:
            pieces.append("\n" * height)
        used = names.findall(_INERT_TEXT.sub("", header)) if "." in header and "lambda" not in header else ()
        neighbours.append(Cut(function["name"], first, line, tuple(dict.fromkeys(used))))
        position, indent = function.end(), function["indent"]
