"""`diagnose` on the errors of compiled code, against the shipped tables."""

from pathlib import Path

import pytest

from tests.binarycheck.build import elf
from tests.commands.conftest import linux_wheels
from tests.support.environments import Site

SITE = "/env/lib/python3.10/site-packages"
NO_KERNEL = "RuntimeError: CUDA error: no kernel image is available for execution on the device\n"
NO_FILE = "cannot open shared object file: No such file or directory\n"
NEW_ABI = "_ZN3c105ErrorC2ENS_14SourceLocationENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
CPU_ONLY = "AssertionError: Torch not compiled with CUDA enabled\n"


def frames(*paths):
    return "Traceback (most recent call last):\n" + "".join(f'  File "{SITE}/{path}", line 1\n' for path in paths)


@pytest.fixture
def diagnose(torchpin):
    def run(log, *flags, pins=None):
        Path("log.txt").write_text(log)
        if pins:
            Path("freeze.txt").write_text("\n".join(pins.split()))
        answer = torchpin(
            "diagnose", "log.txt", "--format", "json", *flags, *(["--pins", "freeze.txt"] if pins else [])
        )
        first = next(iter(answer.json["findings"]), {})
        return answer.json | first | {"command": (answer.json["fix"] or {}).get("command"), "text": answer.out}

    return run


@pytest.fixture
def site(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("env"))


def test_no_kernel_image_with_the_gpu_from_torchs_own_warning(diagnose, torch):
    warning = "NVIDIA GeForce RTX 3090 with CUDA capability sm_86 is not compatible with the current PyTorch\n"
    answer = diagnose(warning + NO_KERNEL, pins="torch==1.12.0 torchvision==0.13.0")
    assert answer["message"] == "torch 1.12.0 (cu102) has no code for the RTX 3090 (sm_86)."
    assert answer["fix"]["checked"]
    assert {"torch==1.12.0+cu113", "torchvision==0.13.0+cu113"} <= {*answer["fix"]["arguments"]}


def test_no_kernel_image_with_nothing_known_says_what_to_pass(diagnose):
    answer = diagnose(NO_KERNEL)
    assert (answer["status"], answer["fix"]) == ("possible", None)
    assert all(flag in answer["text"] for flag in ("--gpu", "--pins"))


def test_no_kernel_image_in_an_extension_leaves_torch_alone(diagnose):
    answer = diagnose(frames("mamba_ssm/ops.py") + NO_KERNEL + "torch==2.6.0\nmamba-ssm==2.2.4\n", "--gpu", "H100")
    assert (answer["status"], answer["packages"]) == ("explained", ["mamba-ssm"])
    assert answer["command"].startswith("export TORCH_CUDA_ARCH_LIST=9.0 && ")


def test_without_an_index_the_catalogue_gives_a_build(diagnose):
    answer = diagnose(NO_KERNEL + "torch==2.6.0\n", "--gpu", "RTX 5090", "--driver", "575", "--offline")
    assert [finding["id"] for finding in answer["findings"]] == ["gpu-no-code", "no-repair"]
    assert "torch==2.7.0 " in answer["command"]
    assert answer["command"].endswith("/cu128")


def test_an_old_driver_is_read_from_the_message(diagnose, torch):
    log = "RuntimeError: The NVIDIA driver on your system is too old (found version 11080).\n"
    answer = diagnose(log + "PyTorch version: 2.6.0+cu124\nGCC version: 11.4\n[pip3] torch==2.6.0\n")
    assert "torch 2.6.0+cu124 needs driver 525" in answer["message"]
    assert (answer["fix"]["arguments"][-1], answer["fix"]["checked"]) == ("torch==2.6.0+cu118", False)
    assert not any("gcc" in request.path for request in torch.requests)


def test_a_cpu_torch_gets_the_build_for_the_gpu(diagnose, torch):
    answer = diagnose(CPU_ONLY, "--gpu", "H100", "--driver", "550", pins="torch==2.6.0+cpu")
    assert (answer["id"], answer["command"]) == ("cpu-only-torch", "pip install torch===2.6.0")


@pytest.mark.parametrize("flags", [("--cpu",), ("--platform", "macos")])
def test_without_a_gpu_no_torch_would_help(diagnose, flags):
    answer = diagnose(CPU_ONLY, *flags)
    assert (answer["status"], answer["fix"]) == ("explained", None)
    assert '"cpu"' in answer["workarounds"][0]


def test_an_undefined_symbol_names_the_releases_that_export_it_and_a_wheel_that_loads(diagnose):
    log = f"ImportError: {SITE}/flash_attn_2_cuda.cpython-310-x86_64-linux-gnu.so: undefined symbol: {NEW_ABI}\n"
    answer = diagnose(log + "torch==2.6.0\nflash-attn==2.8.3\n")
    assert answer["packages"] == ["flash-attn", "torch"]
    assert answer["details"][0].startswith("On PyPI it is exported by torch 2.7.0 to ")
    assert "flash_attn-2.7.4.post1%2Bcu12torch2.6cxx11abiFALSE-cp310" in answer["command"]
    assert diagnose(log)["command"].endswith("--no-binary flash-attn flash-attn")


def test_a_symbol_that_this_torch_has_is_not_blamed_on_its_version(diagnose):
    answer = diagnose(f"ImportError: /project/ops.so: undefined symbol: {NEW_ABI}\ntorch==2.8.0\n")
    assert (answer["status"], answer["fix"]) == ("possible", None)
    assert "does export" in answer["message"]


def test_the_extension_moves_to_a_release_whose_code_was_read(diagnose, index):
    index.add("torch", "2.6.0", tags=linux_wheels(10), files={"torch/__init__.py": "", "torch/lib/libc10.so": elf()})
    for version, symbols in {"1.0": [NEW_ABI], "1.1": [NEW_ABI], "1.2": []}.items():
        files = {"ops/__init__.py": "from . import _C\n", "ops/_C.so": elf(needed=["libc10.so"], imports=symbols)}
        index.add("ops", version, ["torch"], tags=linux_wheels(10), files=files)
    answer = diagnose(f"ImportError: {SITE}/ops/_C.so: undefined symbol: {NEW_ABI}\n", pins="torch==2.6.0 ops==1.0")
    assert answer["command"] == "pip install ops==1.2"


@pytest.mark.parametrize(
    ("pins", "command"),
    [
        (
            "nvidia-nccl-cu11==2.14.3 nvidia-nccl-cu12==2.21.5",
            "pip uninstall -y nvidia-nccl-cu11 && pip install --force-reinstall --no-deps nvidia-nccl-cu12==2.21.5",
        ),
        ("nvidia-nccl-cu12==2.18.1", "pip install --force-reinstall --no-deps nvidia-nccl-cu12==2.21.5"),
        ("nvidia-nccl-cu12==2.21.5", "unset LD_LIBRARY_PATH"),
    ],
)
def test_a_symbol_of_nccl(diagnose, index, pins, command):
    index.add("torch", "2.6.0", ["nvidia-nccl-cu12==2.21.5"], tags=linux_wheels(10))
    log = f"ImportError: {SITE}/torch/lib/libtorch_cuda.so: undefined symbol: ncclCommRegister\n"
    answer = diagnose(log, pins=f"torch==2.6.0 {pins}")
    assert (answer["status"], answer["command"]) == ("explained", command)


@pytest.mark.parametrize(
    ("frame", "library", "pins", "part"),
    [
        ("torch/__init__.py", "libcudnn.so.9", "", "pip install 'nvidia-cudnn-cu12==9.*'"),
        ("vllm/cuda.py", "libcudart.so.13", "vllm==0.23.0", "vllm-0.23.0%2Bcu129"),
        ("onnxruntime/a.py", "libcufft.so.10", "onnxruntime-gpu==1.18.0", "'nvidia-cufft-cu11==10.*' && export"),
        ("app/a.py", "libcudnn.so.9", "nvidia-cudnn-cu12==9.1.0.70", f"LD_LIBRARY_PATH={SITE}/nvidia/cudnn/lib"),
        ("cv2/__init__.py", "libGL.so.1", "opencv-python==4.10.0.84", "apt-get install libgl1 libglib2.0-0"),
        ("triton/a.py", "libcuda.so.1", "", "nvidia-smi"),
    ],
)
def test_a_missing_library(diagnose, frame, library, pins, part):
    answer = diagnose(f"{frames(frame)}ImportError: {library}: {NO_FILE}", "--offline", pins=f"torch==2.6.0 {pins}")
    assert answer["status"] == "explained"
    assert part in answer["command"]


def test_a_glibc_that_is_too_old(diagnose, index):
    for version, needed in {"1.0": "2.17", "2.0": "2.29", "2.1": "2.29"}.items():
        library = elf(needed=["libm.so.6"], versions={"libm.so.6": [f"GLIBC_{needed}"]})
        index.add(
            "ops", version, tags=linux_wheels(10), files={"ops/__init__.py": "from . import _C\n", "ops/_C.so": library}
        )
    log = f"ImportError: /lib64/libm.so.6: version `GLIBC_2.29' not found (required by {SITE}/ops/_C.so)\n"
    answer = diagnose(log, pins="ops==2.1")
    assert (answer["id"], answer["command"]) == ("binary-glibc", "pip install ops==1.0")


def test_an_executable_stack_is_found_on_the_disk(diagnose, site):
    site.add("ops", "1.0", {"ops/__init__.py": "", "ops.libs/libfast.so.4": elf(executable_stack=True)})
    answer = diagnose("ImportError: libfast.so.4: cannot enable executable stack", "--env", str(site.root), "--offline")
    assert answer["packages"] == ["ops"]
    assert answer["fix"]["arguments"] == []
    assert answer["command"].startswith("patchelf --clear-execstack ")
    assert str(site.folder) in answer["command"]


def test_a_module_for_numpy_1_is_found_by_its_bytes_when_no_frame_names_it(diagnose, site):
    module = elf(strings=["_ARRAY_API", "numpy.core._multiarray_umath"])
    site.add("old", "1.0", {"old/__init__.py": "from . import _C\n", "old/_C.so": module}, ["numpy"])
    site.add("numpy", "2.1.0", {"numpy/__init__.py": ""})
    answer = diagnose("AttributeError: _ARRAY_API not found", "--env", str(site.root), "--offline")
    assert (answer["packages"], answer["command"]) == (["old", "numpy"], "pip install 'numpy<2'")


def test_a_name_that_an_installed_package_lacks_needs_no_index(diagnose, site):
    site.add("my-hub", "2.0", {"hub.py": "new = 1\n"})
    answer = diagnose("ImportError: cannot import name 'old' from 'hub'", "--env", str(site.root), "--offline")
    assert (answer["status"], answer["message"]) == ("explained", "my-hub 2.0 has no hub.old.")


def test_an_earlier_warning_does_not_pass_for_the_cause(diagnose):
    answer = diagnose(f"dlerror: libcudart.so.11.0: {NO_FILE}{frames('app/main.py')}KeyError: 'a'\n")
    assert (answer["status"], answer["severity"]) == ("possible", "warning")


def test_a_path_from_the_log_stays_one_word_of_the_command(diagnose):
    answer = diagnose("ImportError: /a;b$c/x.so: cannot enable executable stack")
    assert answer["command"] == "patchelf --clear-execstack '/a;b$c/x.so'"


def test_a_package_that_only_calls_the_gpu_code_is_not_blamed(diagnose, index):
    index.add("transformers", "4.50.0")
    log = frames("transformers/trainer.py") + NO_KERNEL + "torch==2.6.0\ntransformers==4.50.0\n"
    answer = diagnose(log, "--gpu", "H100")
    assert (answer["status"], answer["packages"], answer["fix"]) == ("possible", [], None)


def test_the_frames_decide_between_two_packages_for_numpy_1(diagnose):
    log = frames("shapely/__init__.py") + "AttributeError: _ARRAY_API not found"
    answer = diagnose(log, "--offline", pins="numpy==2.1.0 opencv-python==4.8.1.78 shapely==2.0.1")
    assert answer["packages"] == ["shapely", "numpy"]


def test_a_companion_is_installed_again_in_torchs_build(diagnose):
    log = "RuntimeError: operator torchvision::nms does not exist\ntorch==2.6.0+cpu\ntorchvision==0.21.0\n"
    command = diagnose(log, "--offline")["command"]
    assert "torch==2.6.0 torchvision --index-url" in command
    assert command.endswith("/cpu")


def test_a_dll_that_has_nothing_to_do_with_torch_is_not_explained(diagnose):
    log = frames("yaml/a.py") + "ImportError: DLL load failed: The specified procedure could not be found."
    assert diagnose(log)["status"] == "unknown"
