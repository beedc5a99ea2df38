import pytest
from packaging.version import Version

from torchpin.binarycheck.known.exports import exported, libraries_of, needed_by, releases_exporting
from torchpin.binarycheck.known.symbol_table import SymbolTable, hash_of, packed_table
from torchpin.model.release import Release

LINUX = "linux-x86_64"
ERROR_OLD_ABI = "_ZN3c105ErrorC2ENS_14SourceLocationESs"
ERROR_NEW_ABI = "_ZN3c105ErrorC2ENS_14SourceLocationENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
CURRENT_STREAM = "_ZN3c104cuda20getCurrentCUDAStreamEa"
HIP_STREAM = "_ZN3c103hip19getCurrentHIPStreamEa"
BLAS_HANDLE = "_ZN2at4cuda24getCurrentCUDABlasHandleEv"


def torch(version, **fields):
    return Release("torch", Version(version), **{"build": Version(version).local, **fields})


@pytest.mark.parametrize(
    ("symbol", "version", "answer"),
    [
        ("aoti_torch_abi_version", "2.5.1", False),
        ("aoti_torch_abi_version", "2.14.1", True),
        ("aoti_torch_abi_version", "2.5.1+cpu", False),
        ("aoti_torch_abi_version", "2.14.1+rocm7.2", True),
        ("torch_library_impl", "2.5.1", False),
        ("_ZN3c1012not_yet_hereEv", "2.14.1", False),
        ("_ZN3c1012not_yet_hereEv", "2.14.1+cu126", None),
        ("THPVariableClass", "2.1.2", True),
        # Not torch's.
        ("cudaMalloc", "2.5.1", None),
        ("_ZNSt6vectorIN2at6TensorESaIS1_EED1Ev", "2.5.1", None),
        ("torch_of_another_library", "2.5.1", None),
        # The two ABIs.
        (ERROR_OLD_ABI, "2.6.0", True),
        (ERROR_NEW_ABI, "2.6.0", False),
        (ERROR_NEW_ABI, "2.6.0+cu118", False),
        (ERROR_OLD_ABI, "2.6.0+cu126", False),
        (ERROR_NEW_ABI, "2.6.0+cu126", None),
        (ERROR_OLD_ABI, "2.6.0+rocm6.2.4", None),
        (ERROR_NEW_ABI, "2.6.0+rocm6.2.4", None),
        (ERROR_OLD_ABI, "2.14.1", False),
        # Accelerators.
        (CURRENT_STREAM, "2.5.1+cu118", True),
        (CURRENT_STREAM, "2.5.1+cpu", False),
        (CURRENT_STREAM, "2.5.1+rocm6.2", None),
        (BLAS_HANDLE, "2.5.1+cpu", False),
        (HIP_STREAM, "2.5.1", False),
        (HIP_STREAM, "2.5.1+rocm6.2", None),
        # Not one of PyTorch's own wheels.
        (ERROR_NEW_ABI, "2.5.1+cpu.cxx11.abi", None),
        (ERROR_NEW_ABI, "2.6.0a0+df5bbc0", None),
        (ERROR_NEW_ABI, "9.0.0", None),
    ],
)
def test_exported(symbol, version, answer):
    assert exported(symbol, torch(version), LINUX) is answer


def test_a_torch_from_no_index_or_for_an_unread_platform_is_unknown():
    assert exported(ERROR_NEW_ABI, torch("2.5.1", unlisted=True), LINUX) is None
    assert exported(ERROR_NEW_ABI, torch("2.5.1"), "macos-arm64") is None
    assert releases_exporting(ERROR_NEW_ABI, "macos-arm64") is None


def test_releases_exporting():
    releases = releases_exporting(ERROR_OLD_ABI, LINUX)
    assert Version("2.1.2") in releases
    assert releases[-1] == Version("2.6.0")
    assert releases_exporting(HIP_STREAM, LINUX) == []
    assert releases_exporting("cudaMalloc", LINUX) is None


def test_libraries_are_known_for_the_build_on_pypi_only():
    assert "libtorch_cuda.so" in libraries_of(torch("2.1.2"), LINUX)
    assert {"libnvToolsExt.so.1", "libcudart.so.12"} <= needed_by(torch("2.1.2+cu121"), LINUX)
    assert not {"libnvToolsExt.so.1", "libc10.so"} & needed_by(torch("2.5.1"), LINUX)
    assert libraries_of(torch("2.1.2+cpu"), LINUX) is needed_by(torch("2.1.2+cu118"), LINUX) is None


def test_a_table_gives_back_what_it_was_made_of():
    holders = {f"a{number}": number % 7 + 1 for number in range(1000)}
    table = SymbolTable(packed_table("a", ["x", "y", "z"], {hash_of(name): each for name, each in holders.items()}))
    assert {name: table.holders(name) for name in holders} == holders
    assert (table.holders("another"), table.holders("b"), table.bits["z"]) == (0, None, 4)
