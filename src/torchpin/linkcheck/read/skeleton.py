"""Cuts function bodies out of source text, so that the parser sees only what runs on import.

Parsing is most of the cost of a cold check, and few functions are ever reached. Line numbers survive.
A wrong cut leaves brackets unbalanced, and the caller then parses the whole text.
"""

import re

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


def without_prose(source: str) -> str:
    """Each string and comment becomes an empty string."""
    return _INERT_TEXT.sub('""', source)


def without_bodies(source: str, annotations_run: bool) -> str | None:
    """Each function becomes `def name(_=(dotted names in its header)): LAST_LINE`. None: cannot be told."""
    text = "\n" + source
    pieces = []
    position = line = 0
    names = _DOTTED if annotations_run else _DEFAULT_DOTTED
    while True:
        before = _UP_TO_DEF.match(text, position)
        assert before  # the pattern also matches nothing
        pieces.append(before[0])
        if before.end() == len(text):
            return "".join(pieces)[1:]
        function = _DEF.match(text, before.end())
        if function is None:
            return None
        height = function[0].count("\n")
        line += before[0].count("\n") + height
        header = function["header"]
        default = ""
        if "." in header and "lambda" not in header:
            used = dict.fromkeys(names.findall(_INERT_TEXT.sub("", header)))
            default = f"_=({','.join(used)},)" if used else ""
        pieces.append(f"\n{function['indent']}def {function['name']}({default}):{line}" + "\n" * (height - 1))
        position = function.end()
