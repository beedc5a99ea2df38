"""The file format of the table of torch's exports. constraints_db/binary/README.md describes it."""

import json
import re
import zlib
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence

_HASH, _RECORD = 4, 6  # bytes: a name's CRC-32, and then the number of its set of columns


def hash_of(symbol: str) -> int:
    return zlib.crc32(symbol.encode())


class SymbolTable:
    """Which of some named columns hold each symbol. A set of columns is a number with a bit for each."""

    def __init__(self, content: bytes) -> None:
        head, _, planes = zlib.decompress(content).partition(b"\n")
        header = json.loads(head)
        self.scope: str = header["scope"]
        self.bits: dict[str, int] = {column: 1 << place for place, column in enumerate(header["columns"])}
        self._sets: list[str] = header["sets"]
        self._count = len(planes) // _RECORD
        self._records = bytearray(len(planes))
        for place in range(_RECORD):
            self._records[place::_RECORD] = planes[place * self._count : (place + 1) * self._count]

    def holders(self, symbol: str) -> int | None:
        """None for a symbol outside the scope."""
        if not re.match(self.scope, symbol):
            return None
        wanted = hash_of(symbol)
        row = bisect_left(range(self._count), wanted, key=self._hash)
        return self._set(row) if row < self._count and self._hash(row) == wanted else 0

    def rows(self) -> Iterator[tuple[int, int]]:
        return ((self._hash(row), self._set(row)) for row in range(self._count))

    def _hash(self, row: int) -> int:
        return int.from_bytes(self._records[row * _RECORD : row * _RECORD + _HASH])

    def _set(self, row: int) -> int:
        return int(self._sets[int.from_bytes(self._records[row * _RECORD + _HASH : (row + 1) * _RECORD])], 16)


def packed_table(scope: str, columns: Sequence[str], holders: Mapping[int, int]) -> bytes:
    """`holders` gives the set of columns by the hash of a symbol."""
    sets = {each: number for number, each in enumerate(sorted(set(holders.values())))}
    records = b"".join(key.to_bytes(_HASH) + sets[holders[key]].to_bytes(_RECORD - _HASH) for key in sorted(holders))
    header = json.dumps({"scope": scope, "columns": columns, "sets": [f"{each:x}" for each in sets]})
    # The records' first bytes, then their second, and so on: sorted hashes pack only when like bytes are together.
    return zlib.compress(b"".join([header.encode(), b"\n", *(records[place::_RECORD] for place in range(_RECORD))]), 9)
