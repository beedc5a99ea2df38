import random
import struct

import pytest

from tests.binarycheck.build import elf, pe
from torchpin.binarycheck.read.library import Library, read_library

ELF = elf(
    needed=["libc10.so", "libc.so.6"],
    imports=["_ZN3c105ErrorD1Ev", "memcpy"],
    weak_imports=["__gmon_start__"],
    exports=["PyInit__C"],
    soname="_C.so",
    search_path=["$ORIGIN", "$ORIGIN/../lib"],
    versions={"libc.so.6": ["GLIBC_2.14", "GLIBC_2.29"], "libm.so.6": ["GLIBC_2.2.5"]},
)
LONG_NAME = "?" + "x" * 700 + "@c10@@YAXXZ"
PE = pe(
    imports={"c10.dll": ["?warn@c10@@YAXXZ", LONG_NAME], "WS2_32.dll": [115]}, exports=["PyInit__C"], soname="_C.pyd"
)


def test_elf():
    assert read_library(ELF) == Library(
        soname="_C.so",
        needed=("libc10.so", "libc.so.6"),
        search_path=("$ORIGIN", "$ORIGIN/../lib"),
        imports=frozenset({"_ZN3c105ErrorD1Ev", "memcpy"}),
        exports=frozenset({"PyInit__C"}),
        versions={"libc.so.6": ("GLIBC_2.14", "GLIBC_2.29"), "libm.so.6": ("GLIBC_2.2.5",)},
        executable_stack=False,
    )


def test_elf_stripped_of_its_section_headers():
    assert read_library(ELF[:60] + bytes(4) + ELF[64:]) == read_library(ELF)


def test_executable_stack_is_asked_for_or_is_the_default_on_x86():
    assert read_library(elf(executable_stack=True)).executable_stack
    unmarked = ELF.replace(struct.pack("<I", 0x6474E551), bytes(4))
    assert read_library(unmarked).executable_stack
    assert not read_library(unmarked[:18] + struct.pack("<H", 183) + unmarked[20:]).executable_stack


def test_pe():
    imports = frozenset({"?warn@c10@@YAXXZ", LONG_NAME})
    assert read_library(PE) == Library("_C.pyd", ("c10.dll", "WS2_32.dll"), (), imports, {"PyInit__C"}, {}, False)


@pytest.mark.parametrize("data", [b"", b"MZ", b"\x7fELF", b"INPUT(libc.so.6)", ELF[:300], PE[:600]], ids=len)
def test_what_is_no_library(data):
    assert read_library(data) is None


def test_many_symbols_that_share_one_long_name_are_refused():
    data = elf(imports=["x" * 50_000, *["y"] * 1000])
    for number in range(1000):
        data = data.replace(struct.pack("<IB", 50_002 + 2 * number, 0x12), struct.pack("<IB", 1 + number, 0x12))
    assert read_library(data) is None


@pytest.mark.parametrize("sound", [ELF, PE], ids=["elf", "pe"])
def test_damage_never_raises(sound):
    chance = random.Random(0)
    outcomes = set()
    for _ in range(2000):
        data = bytearray(sound)
        at, length = chance.randrange(len(data)), chance.choice([1, 4, 8])
        data[at : at + length] = chance.choice([b"\xff" * length, bytes(length), chance.randbytes(length)])
        outcomes.add(type(read_library(bytes(data))))
    assert outcomes == {Library, type(None)}
