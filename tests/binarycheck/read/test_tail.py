import random
import zipfile
import zlib

import pytest

from tests.binarycheck.build import elf, pe
from tests.linkcheck.world import MemoryArchive, MemoryStore
from torchpin.binarycheck.read.library import read_library
from torchpin.binarycheck.read.tail import open_member, read_member
from torchpin.index.archives.remote import RemoteFile
from torchpin.index.archives.wheels import WheelArchive
from torchpin.model.errors import UnreadableArchive
from torchpin.model.ports import Packed
from torchpin.model.release import DistFile
from torchpin.net.http import Http


def filler(size):
    """Packs to about half, in blocks with their own codes, as machine code does."""
    return random.Random(0).randbytes(size).translate(bytes(range(1, 17)) * 16)


CODE = filler(6 << 20)
NAMES = [f"_ZN2at4_ops{number}call" for number in range(3000)]
LIBRARY = elf(needed=["libcudart.so.13"], imports=NAMES, sections={".text": CODE})


class Stream:
    def __init__(self, content):
        self.bytes = zlib.compress(content, 1, -zlib.MAX_WBITS)
        self.fetched = 0

    def packed(self):
        return Packed(len(self.bytes), True, self.read)

    def read(self, start, end):
        self.fetched += end - start
        return self.bytes[start:end]


def test_a_library_is_read_from_its_ends():
    stream = Stream(LIBRARY)
    assert read_library(open_member(stream.packed(), len(LIBRARY))) == read_library(LIBRARY)
    assert stream.fetched < len(stream.bytes) / 3


def test_every_slice_is_right_and_nothing_is_fetched_twice():
    # The repeats make the end a copy of a copy of bytes that lie before any block that is entered late.
    chance = random.Random(1)
    content = b"".join(CODE[at : at + 9000] + b"the same words, over and over" for at in range(0, len(CODE), 9000))
    stream = Stream(content + chance.randbytes(200_000) + content[-20_000:])
    content = zlib.decompress(stream.bytes, -zlib.MAX_WBITS)
    image = open_member(stream.packed(), len(content))
    for start in [len(content) - 10, len(content) - 300_000, *chance.sample(range(len(content)), 10)]:
        assert image[start : start + 20_000] == content[start : start + 20_000]
    assert stream.fetched <= len(stream.bytes)


def test_the_middle_is_refused_past_the_limit():
    stream = Stream(CODE)
    with pytest.raises(UnreadableArchive, match="too far"):
        open_member(stream.packed(), len(CODE), limit=1 << 20)[3 << 20 : 4 << 20]
    assert stream.fetched <= 1 << 20


@pytest.mark.parametrize("damage", ["noise", "shorter than listed"])
def test_a_damaged_member(damage):
    stream = Stream(CODE[:100_000])
    if damage == "noise":
        stream.bytes = b"\xff" * len(stream.bytes)
    with pytest.raises(UnreadableArchive):
        open_member(stream.packed(), 200_000)[150_000:150_010]


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_members_of_a_wheel(tmp_path, method):
    files = {"a/_C.so": LIBRARY, "a/_C.pyd": pe(needed=["c10.dll"], imports=NAMES, strings=[CODE]), "a/small.so": elf()}
    path = tmp_path / "a-1-py3-none-any.whl"
    with zipfile.ZipFile(path, "w", method, compresslevel=1) as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
    archive = WheelArchive(RemoteFile(Http(), DistFile(path.name, path.as_uri())), MemoryStore())
    for name, content in files.items():
        assert read_member(archive, name) == read_library(content) is not None


def test_an_archive_that_gives_no_parts_is_read_whole():
    assert read_member(MemoryArchive({"_C.so": LIBRARY}), "_C.so").needed == ("libcudart.so.13",)
