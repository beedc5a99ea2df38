"""Extensions of torch, judged against the shipped table of what its releases export."""

import pytest

from tests.binarycheck.build import elf
from tests.binarycheck.conftest import told
from tests.commands.conftest import linux_wheels

IN_EVERY_TORCH = "_ZN3c1021AutogradMetaInterfaceD2Ev"
UNTIL_2_6 = "_ZN3c105ErrorC2ENS_14SourceLocationESs"
FROM_2_7 = "aoti_torch_abi_version"
TORCH_FILES = {"torch/__init__.py": "from .ops import ops\n", "torch/ops.py": "import ctypes as ops\n"} | {
    f"torch/lib/{name}": elf() for name in ("libc10.so", "libtorch_cpu.so", "libc10_cuda.so")
}


def extension(*imports, needed=()):
    return elf(needed=["libc10.so", "libc.so.6", *needed], imports=[IN_EVERY_TORCH, "PyList_New", *imports])


@pytest.fixture(autouse=True)
def torches(index):
    for version in ("2.5.1", "2.6.0", "2.8.0"):
        index.add("torch", version, tags=linux_wheels(10), files=TORCH_FILES)


def test_a_missing_symbol_is_an_error_without_any_rule(compiled, ask):
    compiled("ops", "1", {"_C.so": extension(UNTIL_2_6)}, ["torch"])
    result = ask("check", ["ops==1", "torch==2.8.0"], "import ops", "--no-rules")
    (finding,) = result.findings("error")
    assert (finding["id"], finding["packages"], finding["file"]) == ("binary-symbol", ["ops", "torch"], "main.py")
    assert "c10::Error" in finding["message"] and f"undefined symbol: {UNTIL_2_6}" in finding["details"]
    assert told(ask("check", ["ops==1", "torch==2.6.0"], "import ops")) == []


def test_torch_moves_to_the_newest_release_that_has_the_symbol(compiled, ask):
    compiled("ops", "1", {"_C.so": extension(UNTIL_2_6)}, ["torch"])
    assert ask("advise", ["ops"], "import ops").pins == {"ops": "1", "torch": "2.6.0"}


def test_the_extension_moves_where_torch_cannot(compiled, ask):
    for version in range(1, 9):
        compiled("ops", str(version), {"_C.so": extension(FROM_2_7 if version > 3 else UNTIL_2_6)}, ["torch"])
    assert ask("advise", ["ops", "torch==2.5.1"], "import ops").pins["ops"] == "3"


@pytest.mark.parametrize("fitting", [2, 6, 10])
def test_the_one_release_that_suits_a_torch_is_found(compiled, ask, fitting):
    for version in range(1, 13):
        compiled("ops", str(version), {"_C.so": extension(UNTIL_2_6 if version == fitting else FROM_2_7)}, ["torch"])
    assert ask("advise", ["ops", "torch==2.5.1"], "import ops").pins["ops"] == str(fitting)


def test_with_no_room_the_refusal_names_the_symbol(compiled, ask):
    compiled("ops", "1", {"_C.so": extension(FROM_2_7)}, ["torch"])
    result = ask("advise", ["ops==1", "torch==2.5.1"], "import ops")
    assert result.json["status"] == "unresolvable" and FROM_2_7 in result.out and result.json["ways_out"]


def test_what_the_wheel_exports_itself_is_not_asked_of_torch(compiled, ask):
    own = "_ZN5torch5audio4loadEv"
    compiled("ops", "1", {"_C.so": extension(own, needed=["libown.so"]), "libown.so": elf(exports=[own])}, ["torch"])
    assert told(ask("check", ["ops==1", "torch==2.8.0"], "import ops")) == []


def test_nor_what_a_library_that_was_not_read_may_export(compiled, ask):
    compiled("ops", "1", {"_C.so": extension("_ZN5torch5audio4loadEv", needed=["libbase.so"])}, ["torch", "base"])
    compiled("base", "1", {"libbase.so": elf()}, init="")
    assert told(ask("check", ["ops==1", "base==1", "torch==2.8.0"], "import ops")) == []


@pytest.mark.parametrize(
    "loader",
    [
        "torch.ops.load_library(os.path.join(os.path.dirname(__file__), 'lib', 'libops.so'))",
        "for path in (Path(__file__).parent / 'lib').glob('libops*.so'):\n    ctypes.CDLL(str(path))",
        "path = Path(__file__).parent / 'lib' / 'libops.so'\nif path.exists():\n    ctypes.cdll.LoadLibrary(path)",
        "folder = os.path.join(os.path.dirname(__file__), 'lib')\n"
        "spec = importlib.machinery.FileFinder(folder, ()).find_spec('libops')\n"
        "if spec is not None:\n    torch.ops.load_library(spec.origin)",
    ],
)
def test_a_library_that_is_loaded_by_its_path_counts(compiled, ask, loader):
    init = f"import ctypes, importlib.machinery, os, torch\nfrom pathlib import Path\n{loader}\n"
    compiled("ops", "1", {"lib/libops.so": extension(UNTIL_2_6)}, init=init)
    assert told(ask("check", ["ops==1", "torch==2.8.0"], "import ops")) == [("binary-symbol", "error")]


SWALLOWS = {
    "raises": "try:\n    from ._C import Tree\nexcept ImportError:\n    Tree = None\n"
    "def sample():\n    if Tree is None:\n        raise RuntimeError('no tree')\n",
    "calls None": "try:\n    from ._C import Tree\nexcept ImportError:\n    Tree = None\ndef sample():\n    Tree()\n",
    "unbound": "try:\n    from ._C import Tree\nexcept ImportError:\n    pass\ndef sample():\n    Tree()\n",
}


@pytest.mark.parametrize("init", SWALLOWS.values(), ids=SWALLOWS)
def test_a_swallowed_failure_is_an_error_only_if_the_project_needs_that_code(compiled, ask, init):
    compiled("ops", "1", {"_C.so": extension(UNTIL_2_6)}, ["torch"], init=init)
    unneeded = ask("advise", ["ops"], "import ops")
    assert unneeded.pins["torch"] == "2.8.0" and told(unneeded) == [("binary-symbol", "warning")]
    assert ask("advise", ["ops"], "import ops\nops.sample()").pins["torch"] == "2.6.0"


def test_a_failure_that_is_reworded_and_then_caught_is_no_error(compiled, ask):
    init = (
        "class xInvalidLibException(Exception): pass\n"
        "def load():\n    try:\n        from . import _C\n"
        "    except ImportError:\n        raise xInvalidLibException()\n"
        "try:\n    load()\nexcept xInvalidLibException:\n    pass\n"
    )
    compiled("ops", "1", {"_C.so": extension(UNTIL_2_6)}, ["torch"], init=init)
    assert told(ask("check", ["ops==1", "torch==2.8.0"], "import ops")) == [("binary-symbol", "warning")]


def test_a_raise_that_does_not_follow_from_the_failure_is_not_blamed_on_it(compiled, ask):
    init = "try:\n    from . import _C\nexcept ImportError:\n    pass\ndef todo():\n    raise NotImplementedError\n"
    compiled("ops", "1", {"_C.so": extension(UNTIL_2_6)}, ["torch"], init=init)
    assert told(ask("check", ["ops==1", "torch==2.8.0"], "import ops\nops.todo()")) == [("binary-symbol", "warning")]


def test_a_package_that_skips_its_library_on_this_torch_is_left_alone(compiled, ask):
    init = "from importlib.metadata import version\nif version('torch').startswith('2.6'):\n    from . import _C\n"
    compiled("ops", "1", {"_C.so": extension(UNTIL_2_6)}, ["torch"], init=init)
    result = ask("advise", ["ops"], "import ops")
    assert result.pins["torch"] == "2.8.0" and told(result) == [("binary-symbol", "note")]


def test_an_optional_part_that_nothing_loads_is_not_mentioned(compiled, ask):
    compiled("ops", "1", {"_C.so": extension(), "_video.so": extension(UNTIL_2_6)}, ["torch"])
    assert told(ask("check", ["ops==1", "torch==2.8.0"], "import ops")) == []


def test_a_gpu_extension_cannot_go_with_a_cpu_build(compiled, ask):
    compiled("ops", "1", {"_C.so": extension(needed=["libc10_cuda.so"])}, ["torch"])
    result = ask("check", ["ops==1", "torch==2.6.0+cpu"], "import ops", "--cpu", "--torch-index", "builtin")
    assert told(result) == [("binary-library", "error")]


def test_the_build_of_torch_follows_the_extensions_cuda(compiled, ask):
    compiled("ops", "1", {"_C.so": extension(needed=["libcudart.so.11.0"])}, ["torch"])
    words = "--gpu", "A100", "--driver", "550.90.07", "--torch-index", "builtin"
    assert ask("advise", ["ops", "torch==2.6.0"], "import ops", *words).pins["torch"] == "2.6.0+cu118"


def test_a_lazy_package_for_a_newer_cuda_than_the_drivers_is_avoided_or_refused(compiled, ask):
    for version, cuda in [("1", 12), ("2", 13), ("3", 13)]:
        files = {"_C.abi3.so": extension(needed=[f"libcudart.so.{cuda}"]), "gpu.py": "import serve._C\n"}
        compiled("serve", version, files | {f"libcudart.so.{cuda}": elf()}, ["torch"], init="")
    old_driver = "--gpu", "H100", "--driver", "550.90.07"
    assert ask("advise", ["serve"], "", *old_driver).pins["serve"] == "1"
    refusal = ask("advise", ["serve==3"], "", *old_driver)
    assert refusal.json["status"] == "unresolvable" and "libcudart.so.13" in refusal.out
    assert any("driver to at least 580" in way["message"] for way in refusal.json["ways_out"])
    assert ask("advise", ["serve"], "", "--gpu", "H100", "--driver", "580.95").pins["serve"] == "3"


def test_a_lesson_about_the_driver_spares_releases_that_only_need_another_torch(compiled, ask):
    compiled("serve", "1", {"_C.so": extension(UNTIL_2_6, needed=["libcudart.so.12"])}, ["torch"])
    compiled("serve", "2", {"_C.so": extension(needed=["libcudart.so.13"])}, ["torch"])
    result = ask("advise", ["serve"], "import serve", "--gpu", "H100", "--driver", "550.90.07")
    assert result.pins == {"serve": "1", "torch": "2.6.0"}


def test_a_freeze_without_nvidias_packages_does_not_show_that_their_libraries_are_missing(index, compiled, ask):
    index.add("torch", "2.7.0", ["nvidia-npp-cu12"], tags=linux_wheels(10), files=TORCH_FILES)
    index.add("nvidia-npp-cu12", "1")
    compiled("ops", "1", {"_C.so": extension(needed=["libcudart.so.12", "libnppc.so.12"])}, ["torch"])
    assert told(ask("check", ["ops==1", "torch==2.7.0"], "import ops")) == []
    assert told(ask("check", ["ops==1", "torch==2.7.0", "nvidia-npp-cu12==1"], "import ops")) == [
        ("binary-cuda", "error")
    ]


def test_a_torch_that_the_table_lacks_is_read(index, compiled, ask):
    files = TORCH_FILES | {"torch/lib/libc10.so": elf(exports=[IN_EVERY_TORCH, FROM_2_7])}
    index.add("torch", "9.0.0", tags=linux_wheels(10), files=files)
    compiled("ops", "1", {"_C.so": extension(UNTIL_2_6)}, ["torch"])
    compiled("ops", "2", {"_C.so": extension(FROM_2_7)}, ["torch"])
    assert told(ask("check", ["ops==1", "torch==9.0.0"], "import ops")) == [("binary-symbol", "error")]
    assert told(ask("check", ["ops==2", "torch==9.0.0"], "import ops")) == []


def test_an_older_copy_of_one_of_torchs_libraries_is_kept_away(index, ask):
    def nccl(name, version):
        index.add(name, version, files={"nvidia/nccl/lib/libnccl.so.2": elf(strings=[name, version])})

    nccl("nccl-cu12", "2.1"), nccl("nccl-cu12", "2.9"), nccl("nccl-cu13", "2.5")
    index.add("torch", "2.11.0", ["nccl-cu13==2.5"], tags=linux_wheels(10), files=TORCH_FILES)
    assert ask("advise", ["torch", "nccl-cu12==2.1"], "import torch").pins == {"torch": "2.8.0", "nccl-cu12": "2.1"}
    newer = ask("advise", ["torch", "nccl-cu12"], "import torch")
    assert newer.pins["torch"] == "2.11.0" and told(newer) == [("binary-overlap", "warning")]
