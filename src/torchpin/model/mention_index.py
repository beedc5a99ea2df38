"""A project's mentions, filed by their text. A large project has millions, and a run asks for a few hundred."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from msgspec import Struct, msgpack

from torchpin.model.mention import CallShape, Certainty, Mention


class Context(NamedTuple):
    """The fields of a `Mention` that many share."""

    path: str
    certainty: Certainty
    side: bool
    caught: tuple[str, ...]
    opt_in: bool


Place = tuple[int, int]  # the number of a context, and a line
Places = list[tuple[CallShape | None, list[Place]]]


def packed(places: Places) -> bytes:
    return msgpack.encode(places)


class MentionIndex(Struct, frozen=True, array_like=True):
    imports: tuple[Mention, ...] = ()  # each import of a foreign module, followed by the name that it takes
    contexts: tuple[Context, ...] = ()
    names: dict[str, bytes] = {}  # `packed` places, by text
    strings: dict[str, bytes] = {}

    def of(
        self, kind: Literal["name", "string"], text: str, wanted: Callable[[CallShape | None], bool] = lambda _: True
    ) -> Iterator[Mention]:
        """Raises KeyError for a text that is not among `names` or `strings`."""
        for call, places in msgpack.decode((self.names if kind == "name" else self.strings)[text], type=Places):
            for number, line in places if wanted(call) else ():
                path, certainty, side, caught, opt_in = self.contexts[number]
                yield Mention(kind, text, path, line, certainty, side, caught, call, opt_in)
