"""Code that is not running is held encoded, since its nodes take ten times the memory."""

from functools import lru_cache
from typing import TypeVar

from msgspec import msgpack

from torchpin.linkcheck.nodes import Block, Code

_Nodes = TypeVar("_Nodes", Block, Code)

UNENCODABLE = (RecursionError, UnicodeError)  # nested too deeply, or a string with a lone surrogate

_FUNCTIONS_KEPT = 1000

_decode_block = msgpack.Decoder(Block).decode
_decode_function = lru_cache(_FUNCTIONS_KEPT)(msgpack.Decoder(Code).decode)


def encoded(nodes: _Nodes) -> bytes | _Nodes:
    """What cannot be encoded stays as it is."""
    try:
        return msgpack.encode(nodes)
    except UNENCODABLE:
        return nodes


def as_block(held: bytes | Block) -> Block:
    return _decode_block(held) if isinstance(held, bytes) else held


def as_function(held: bytes | Code | None) -> Code | None:
    return _decode_function(held) if isinstance(held, bytes) else held
