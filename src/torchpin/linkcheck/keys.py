"""Cache keys. They change with the link check's own code and data, so an upgrade never reads stale results."""

import sys
from functools import cache
from hashlib import blake2b
from pathlib import Path

from torchpin.database import SHIPPED_DATABASE

IMPORT_TABLE = SHIPPED_DATABASE / "imports.toml"
STDLIB_TABLE = SHIPPED_DATABASE / "imports-stdlib.toml"

_HERE = Path(__file__).parent


def digest(*parts: object) -> str:
    """For listings and source text. The host's version is in it because its marshal format stores them."""
    return blake2b(repr((sys.version_info[:2], parts)).encode(errors="backslashreplace"), digest_size=16).hexdigest()


def summary_digest(*parts: object) -> str:
    return digest(_reader(), *parts)


def verdict_digest(*parts: object) -> str:
    """For what a walk concluded."""
    return digest(_walker(), *parts)


@cache
def _reader() -> bytes:
    return hash_of([*sorted(_HERE.glob("read/**/*.py")), _HERE / "nodes.py", _HERE / "guesses.py", *_parser()])


@cache
def _walker() -> bytes:
    return hash_of([*sorted(_HERE.rglob("*.py")), *_parser(), *sorted(SHIPPED_DATABASE.glob("imports*"))])


def _parser() -> list[Path]:
    return sorted(_HERE.with_name("parsing").glob("*.py"))


def hash_of(paths: list[Path]) -> bytes:
    return blake2b(b"".join(map(Path.read_bytes, paths)), digest_size=16).digest()
