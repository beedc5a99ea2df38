"""The scripts that make constraints_db/binary, against a loopback index."""

import runpy
from pathlib import Path

import pytest

from tests.binarycheck.build import elf, fatbin, pe
from tests.support.distributions import LINUX
from tests.support.index_server import IndexServer
from torchpin.binarycheck.known.data import TABLES
from torchpin.binarycheck.known.symbol_table import SymbolTable

SCRIPTS = Path(__file__).parents[2] / "scripts" / "binary"
pytestmark = pytest.mark.skipif(not SCRIPTS.is_dir(), reason="scripts/ is not in the sdist")


@pytest.fixture
def index():
    with IndexServer() as server:
        yield server


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    return lambda name: runpy.run_path(str(SCRIPTS / name))


def test_releases_of_torch_are_added_to_the_table(index, script, tmp_path):
    common, gpu, windows = "_ZN3c104warnEv", "_ZN2at6streamEv", "?warn@c10@@YAXXZ"
    libraries = {
        "torch/lib/libtorch_python.so": elf(needed=["libtorch_cuda.so"], exports=[common, "mkl_malloc"]),
        "torch/lib/libtorch_cuda.so": elf(needed=["libcudart.so.12"], exports=[gpu]),
        "torch/lib/libcaffe2_nvrtc.so": elf(needed=["libcuda.so.1"]),
    }
    main, words = script("torch_exports.py")["main"], ["--index-url", index.url, "--folder", str(tmp_path)]
    index.add("torch", "2.5.1", tags=[LINUX], files=libraries)
    index.add("torch", "2.6.0", tags=["cp310-cp310-win_amd64"], files={"torch/lib/c10.dll": pe(exports=[windows])})
    main([*words, "2.5.1"])
    main(words)

    table = SymbolTable((tmp_path / "torch-exports.bin").read_bytes())
    assert list(table.bits) == ["every build", "linux-x86_64 2.5.1", "windows-x86_64 2.6.0"]
    assert [table.holders(name) for name in (common, gpu, windows, "mkl_malloc")] == [0b011, 0b010, 0b101, None]
    assert (tmp_path / "torch-wheels.csv").read_text().splitlines()[1:] == [
        "linux-x86_64,2.5.1,cu124,pre-cxx11,libcaffe2_nvrtc.so libtorch_cuda.so libtorch_python.so,libcudart.so.12",
        "windows-x86_64,2.6.0,cpu,msvc,c10.dll,",
    ]


def test_the_shipped_table_has_the_scope_of_the_script(script):
    assert SymbolTable((TABLES / "torch-exports.bin").read_bytes()).scope == script("torch_exports.py")["SCOPE"]


def test_gpu_code_is_added_to_the_table(index, script, tmp_path):
    kernels = fatbin("sm_75", "sm_80", "sm_90", "compute_90") + fatbin("sm_80", "compute_80") + fatbin("sm_100a")
    library = elf(needed=["libcudart.so.13", "libc10.so", "libcurl.so.4"], sections={".nv_fatbin": kernels})
    index.add("vllm", "1.0", tags=[LINUX], files={"vllm/_C.abi3.so": library})
    index.add("vllm", "1.1", tags=[LINUX])
    table = tmp_path / "gpu-code.csv"
    for _ in range(2):
        script("gpu_code.py")["main"](["vllm", "--index-url", index.url, "--table", str(table)])
        assert table.read_text().splitlines()[1:] == [
            "vllm,linux-x86_64,1.0,,sm_75 sm_80 sm_90 sm_100a compute_90,libcudart.so.13",
            "vllm,linux-x86_64,1.1,,,",
        ]
