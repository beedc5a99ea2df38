import pytest

from torchpin.model.errors import InputError
from torchpin.model.target import Gpu
from torchpin.target.hardware.data import csv_rows
from torchpin.target.hardware.gpus import find_gpu, spelling


@pytest.mark.parametrize(
    ("text", "name", "arch"),
    [
        ("NVIDIA A100-SXM4-80GB", "A100", "8.0"),
        ("a10", "A10", "8.6"),
        ("NVIDIA A10G", "A10G", "8.6"),
        ("NVIDIA RTX A1000 Laptop GPU", "RTX A1000", "8.6"),
        ("Tesla T4", "T4", "7.5"),
        ("Tesla K40m", "K40m", "3.5"),
        ("rtx4090", "RTX 4090", "8.9"),
        ("4090", "RTX 4090", "8.9"),
        ("GTX 1080Ti", "GTX 1080 Ti", "6.1"),
        ("A6000", "RTX A6000", "8.6"),
        ("NVIDIA RTX 6000 Ada Generation", "RTX 6000 Ada", "8.9"),
        ("Quadro RTX 6000", "Quadro RTX 6000", "7.5"),
        ("NVIDIA RTX PRO 6000 Blackwell Workstation Edition", "RTX PRO 6000 Blackwell", "12.0"),
        ("GeForce GTX TITAN X", "GTX TITAN X", "5.2"),
        ("NVIDIA TITAN X (Pascal)", "TITAN X", "6.1"),
        ("AMD Instinct MI250X/MI250", "MI250", "gfx90a"),
        ("AMD Radeon RX 7900 XTX", "RX 7900 XTX", "gfx1100"),
        ("AMD Radeon Graphics (gfx90a:sramecc+:xnack-)", "AMD Radeon Graphics", "gfx90a"),
        ("Quadro RTX 3000 with Max-Q Design", "Quadro RTX 3000", "7.5"),
        ("NVIDIA RTX 3000 Ada Generation Laptop GPU", "RTX 3000 Ada", "8.9"),
        ("NVIDIA RTX PRO 1000 Blackwell Generation Laptop GPU", "RTX PRO 1000", "12.0"),
        ("AMD Radeon(TM) 8060S Graphics", "Radeon 8060S", "gfx1151"),
        ("AMD RYZEN AI MAX+ 395 w/ Radeon 8060S", "Radeon 8060S", "gfx1151"),
        ("8.6", "sm_86", "8.6"),
        ("SM_120", "sm_120", "12.0"),
        ("gfx942", "gfx942", "gfx942"),
        ("Next Year's (14.0)", "Next Year's", "14.0"),
    ],
)
def test_spellings(text, name, arch):
    assert find_gpu(text) == Gpu(name, arch)
    assert find_gpu(spelling(Gpu(name, arch))) == Gpu(name, arch)


def test_every_listed_model_finds_itself():
    rows = [row for row in csv_rows("gpus.csv") if row["arch"]]
    assert [find_gpu(row["name"]) for row in rows] == [Gpu(row["name"], row["arch"]) for row in rows]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("H1000", "did you mean H100"),
        ("RTX 6000", "RTX 6000 Ada 8.9"),
        ("A100,H100", "ambiguous"),
        ("titan", "ambiguous"),
        ("", "unknown GPU"),
        ("NVIDIA", "unknown GPU"),
        ("0.1", "not a compute capability"),
        ("A100\x1b[2J", "printable"),
        ("x" * 10_000, "at most"),
    ],
)
def test_refusals(text, complaint):
    with pytest.raises(InputError, match=complaint):
        find_gpu(text)
