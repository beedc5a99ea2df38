"""Finds why files do not parse. Run as a program, it does so for another process."""

import sys

from msgspec import msgpack

from torchpin.linkcheck.read.summary import parse
from torchpin.parsing.tree import UNPARSABLE


def syntax_error(content: bytes) -> bytes:
    """Return the line, a space and the reason, or nothing if it parses."""
    try:
        parse(content.decode(errors="surrogatepass"))
    except SyntaxError as error:
        return f"{error.lineno or 1} {error.msg}".encode(errors="replace")
    except UNPARSABLE as error:
        return f"1 {str(error) or 'nested too deeply'}".encode(errors="replace")
    return b""


def main() -> None:
    """Read contents by key from standard input, and write the error of each."""
    contents = msgpack.decode(sys.stdin.buffer.read(), type=dict[str, bytes])
    sys.stdout.buffer.write(msgpack.encode({key: syntax_error(content) for key, content in contents.items()}))
