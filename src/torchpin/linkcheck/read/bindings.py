"""Finds, from text alone, the attribute names that a file may give to some object."""

import re
from typing import NamedTuple

_ASSIGNED = r"(?: *:[^=\n]+|,[\w., ]*)? *=[^=]"
_SETTER = r"(?:attr(?:__)?|(?:add|register)_\w+)\("
_QUOTED = r"""["'](\w+)["']"""

_STORES = (
    re.compile(rf"\.(\w++)(?={_ASSIGNED})"),
    re.compile(rf"{_SETTER}\s*{_QUOTED}"),
    re.compile(rf"{_SETTER}(?=[^,\n]+,\s*{_QUOTED})"),
    re.compile(rf"\[{_QUOTED}\] *=(?=[^=])"),
)
_DEFINITIONS = (re.compile(r"def(?<!\wdef) (\w+)\("), re.compile(r"\n ++(\w++)(?: *:| =)"))


class Bindings(NamedTuple):
    """Each is one string with a space around every name, since a set takes ten times the memory."""

    stored: str = ""  # as in `thing.name = ...` or `setattr(thing, "name", ...)`
    defined: str = ""  # as in the body of a class

    def has(self, name: str, *, or_defined: bool = False) -> bool:
        return f" {name} " in self.stored or (or_defined and f" {name} " in self.defined)


def bindings(text: str) -> Bindings:
    return Bindings(_found(_STORES, text), _found(_DEFINITIONS, text))


def store(name: str) -> str:
    """A pattern for `.name = ...`."""
    return rf"\.{name}{_ASSIGNED}"


def named_store(name: str) -> str:
    """A pattern for a call or an item assignment that sets the name, given as a string."""
    return rf"""{_SETTER}(?:[^,\n]+,)?\s*["']{name}["']|\[["']{name}["']\] *=[^=]"""


def definition(name: str) -> str:
    """A multi-line pattern for a method or a class variable."""
    return rf"\bdef {name}\(|^ ++{name}(?: *:| =)"


def _found(patterns: tuple[re.Pattern[str], ...], text: str) -> str:
    return f" {' '.join(sorted({name for pattern in patterns for name in pattern.findall(text)}))} "
