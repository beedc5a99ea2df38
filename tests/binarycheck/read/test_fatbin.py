from tests.binarycheck.build import elf, fatbin, pe
from torchpin.binarycheck.read.fatbin import read_fatbins

GENERAL, HOPPER = {"sm_75", "sm_80", "sm_100f", "compute_120"}, {"sm_90a", "compute_90a"}
FATBINS = fatbin(*GENERAL) + bytes(8) + fatbin() + fatbin(*HOPPER)


def test_each_fatbin_is_read():
    assert read_fatbins(elf(sections={".nv_fatbin": FATBINS})) == [GENERAL, HOPPER]
    assert read_fatbins(pe(strings=[FATBINS])) == [GENERAL, HOPPER]


def test_code_that_is_never_loaded_is_left_out():
    assert read_fatbins(elf(sections={"__nv_relfatbin": FATBINS})) == []


def test_damage():
    one = fatbin("sm_80")
    assert read_fatbins(elf(sections={".nv_fatbin": one[:-8]})) is None
    assert read_fatbins(elf(sections={".nv_fatbin": one[:20] + bytes(len(one) - 20)})) is None
    assert read_fatbins(elf(sections={".nv_fatbin": one})[:100]) is None
