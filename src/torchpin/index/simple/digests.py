"""The cached form of a target's releases and metadata: all that a warm run reads."""

import json
from collections.abc import Mapping, Sequence

from msgspec import msgpack

from torchpin.index.simple.pages import parse_version
from torchpin.model.release import DistFile, Rejection, Release

# The number changes with the format, and with any change to how files are chosen or requirements are read.
RELEASES, METADATA = "releases-5", "metadata-2"

_Row = tuple[str, DistFile | None, str | None, bool, Rejection | None, bool, tuple[str, ...], bool]
_decode_rows = msgpack.Decoder(list[_Row] | None).decode


def pack_releases(
    releases: Sequence[Release] | None, fetched: float, checksums: Mapping[str, int | None] = {}
) -> bytes:
    """`checksums` are those of the pages that the releases come from."""
    rows = [
        (str(r.version), r.file, r.uploaded, r.yanked, r.rejection, r.needs_compiling, r.wheel_pythons, r.fallback)
        for r in releases or ()
    ]
    return f"{fetched} {json.dumps(checksums)}\n".encode() + msgpack.encode(None if releases is None else rows)


def fetch_time(packed: bytes) -> float:
    return float(packed[: packed.index(b" ")])


def with_fetch_time(packed: bytes, fetched: float) -> bytes:
    return str(fetched).encode() + packed[packed.index(b" ") :]


def page_checksums(packed: bytes) -> dict[str, int | None]:
    return dict(json.loads(packed[packed.index(b" ") : packed.index(b"\n")]))


def unpack_releases(name: str, packed: bytes) -> list[Release] | None:
    rows = _decode_rows(packed.partition(b"\n")[2])
    if rows is None:
        return None
    return [
        Release(name, parse_version(version), file, uploaded, yanked, rejection, compiles, pythons, fallback=fallback)
        for version, file, uploaded, yanked, rejection, compiles, pythons, fallback in rows
    ]
