"""The words of a library are the same however it is fetched."""

import random
import re
import zlib

import pytest

from tests.linkcheck.world import MemoryArchive, World
from torchpin.linkcheck.read import binaries
from torchpin.model.ports import Packed

CHANCE = random.Random(0)
LIBRARY = b"".join(b"name_%d" % number + CHANCE.randbytes(CHANCE.randrange(1, 9)) for number in range(2000))


class Zipped(MemoryArchive):
    def __init__(self, stream):
        super().__init__({"lib/core.so": LIBRARY})
        self.stream = stream

    def packed(self, path):
        return Packed(len(self.stream), True, lambda start, end: self.stream[start:end])


@pytest.mark.parametrize(
    ("stream", "is_read_whole"),
    [
        (zlib.compress(LIBRARY, wbits=-15), False),
        (zlib.compress(LIBRARY.replace(b"name_7", b"gone_7"), wbits=-15), True),
        (zlib.compress(LIBRARY * 50, wbits=-15), True),
        (zlib.compress(LIBRARY, wbits=-15)[:-500], True),
        (b"\xff" * 100, True),
    ],
    ids=["sound", "spoilt", "too long", "cut short", "no stream"],
)
def test_a_library_in_parts_has_the_words_of_the_whole(monkeypatch, stream, is_read_whole):
    for limit in ("_PART", "_PACKED_PART", "_LARGE"):
        monkeypatch.setattr(binaries, limit, 300)
    world = World()
    release = world.add("lib", "1", {})
    world.archives[release] = archive = Zipped(stream)
    [words] = binaries.Binaries(release, world, world.store).words(["lib/core"])
    assert set(words.split()) == set(re.findall(rb"[\w.]{4,}", LIBRARY))
    assert bool(archive.reads) == is_read_whole
