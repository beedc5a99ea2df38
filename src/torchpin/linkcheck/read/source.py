"""One Python file, parsed only as far as the walk needs, and at most once for any content."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import TypeVar

from msgspec import DecodeError, Struct, field, msgpack

from torchpin.linkcheck.nodes import Code
from torchpin.linkcheck.read.bindings import Bindings, bindings
from torchpin.linkcheck.read.borrowed import Borrowed, borrowed
from torchpin.linkcheck.read.encoded import UNENCODABLE, as_function, encoded
from torchpin.linkcheck.read.summary import Summary, lower_function, summarise
from torchpin.linkcheck.read.syntax import Feature, features

K = TypeVar("K")
V = TypeVar("V")

_FILES_KEPT = 8  # decoded, and split into lines


class _Parsed(Struct, array_like=True):
    summary: dict[None, Summary | None] = field(default_factory=dict)  # empty until it is asked for
    functions: dict[int, bytes | Code | None] = field(default_factory=dict)  # by first line
    features: dict[tuple[int, ...], tuple[Feature, ...]] = field(default_factory=dict)  # by Python version
    attributes: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by the variable that has them
    bindings: dict[None, Bindings] = field(default_factory=dict)
    borrowed: dict[int, Borrowed] = field(default_factory=dict)  # by a function's first line


_DECODER = msgpack.Decoder(_Parsed)


@lru_cache(_FILES_KEPT)
def _text(read: Callable[[], str | None]) -> str | None:
    return read()


@lru_cache(_FILES_KEPT)
def _lines(read: Callable[[], str | None]) -> list[str] | None:
    text = _text(read)
    return None if text is None else text.split("\n")


class Source:
    """`read` gives the text, or None if it cannot be had. `stored` is an earlier `dump()` of the same text."""

    def __init__(self, path: str, read: Callable[[], str | None], stored: bytes | None = None) -> None:
        self.path = path
        self.changed = False
        self._read = read
        self._parsed = _Parsed()
        with suppress(DecodeError, UnicodeError):  # a damaged cache entry counts as none
            self._parsed = _DECODER.decode(stored or b"")

    @property
    def is_summarised(self) -> bool:
        return bool(self._parsed.summary)

    @cached_property
    def summary(self) -> Summary | None:
        return self._once(self._parsed.summary, None, lambda text: summarise(text, stub=self.path.endswith(".pyi")))

    def function(self, first: int, last: int) -> Code | None:
        def lower(_: str) -> bytes | Code | None:
            code = lower_function(self.lines, first, last)
            return code and encoded(code)

        known = self._parsed.functions
        return as_function(known.get(first) or self._once(known, first, lower))

    def borrowed(self, first: int, last: int) -> Borrowed:
        """Return what the function on these lines takes from outside itself, without parsing it."""

        def search(_: str) -> Borrowed:
            return borrowed("\n".join(self.lines[first - 1 : last]), self.summary.names if self.summary else ())

        known = self._parsed.borrowed
        return known.get(first) or self._once(known, first, search) or Borrowed()

    def features(self, python: tuple[int, ...]) -> tuple[Feature, ...]:
        known = self._parsed.features
        if any(older <= python and not found for older, found in known.items()):
            return ()
        return self._once(known, python, lambda text: features(text, python)) or ()

    def attributes_of(self, variable: str) -> tuple[str, ...]:
        """Each `name` that the text has as `variable.name`, sorted."""

        def search(text: str) -> tuple[str, ...]:
            return tuple(sorted(set(re.findall(rf"{re.escape(variable)}(?<![\w.].{{{len(variable)}}})\.(\w+)", text))))

        return self._once(self._parsed.attributes, variable, search) or ()

    @property
    def bindings(self) -> Bindings:
        return self._once(self._parsed.bindings, None, bindings) or Bindings()

    @property
    def lines(self) -> list[str]:
        return _lines(self._read) or [""]

    def text(self) -> str:
        return _text(self._read) or ""

    def dump(self) -> bytes | None:
        try:
            return msgpack.encode(self._parsed)
        except UNENCODABLE:
            return None

    def _once(self, known: dict[K, V], key: K, work: Callable[[str], V]) -> V | None:
        if key not in known and (text := _text(self._read)) is not None:
            known[key] = work(text)
            self.changed = True
        return known.get(key)
