import pytest

from torchpin.model.settings import TargetRequest
from torchpin.model.target import Gpu, Target
from torchpin.target.hardware.logs import code_in_log, target_of_log

WARNING = """NVIDIA GeForce RTX 3090 with CUDA capability sm_86 is not compatible with the current PyTorch installation.
The current PyTorch install supports CUDA capabilities sm_37 sm_50 sm_70.
"""
H100 = Target("3.12.0", accelerator="cuda", cuda="13.0", driver="580.65", gpus=(Gpu("H100", "9.0"),), gpu_count=1)


def test_a_log_from_another_gpu_says_nothing_of_this_machines_driver():
    target = target_of_log(WARNING, H100, TargetRequest())
    assert (target.gpus, target.driver, target.cuda) == ((Gpu("RTX 3090", "8.6"),), None, None)
    assert code_in_log(WARNING) == ("sm_37", "sm_50", "sm_70")


def test_a_log_from_this_gpu_keeps_its_driver():
    assert target_of_log(WARNING.replace("sm_86", "sm_90"), H100, TargetRequest()) == H100


def test_the_log_adds_to_the_flags_and_never_overrules_them():
    target = target_of_log(f"{WARNING}too old (found version 11040)", H100, TargetRequest(gpu=("H100",)))
    assert (target.gpus, target.cuda, target.driver) == (H100.gpus, "11.4", None)


@pytest.mark.parametrize(
    ("text", "platform"),
    [
        (r"C:\env\Lib\site-packages\torch\__init__.py", "windows-x86_64"),
        ("_C.cpython-312-darwin.so", "macos-arm64"),
        ("_C.cpython-312-aarch64-linux-gnu.so", "linux-aarch64"),
    ],
)
def test_the_platform_shows_in_the_paths(text, platform):
    assert target_of_log(text, Target("3.12.0"), TargetRequest()).platform == platform
    assert target_of_log(text, Target("3.12.0"), TargetRequest(platform="linux")).platform == "linux-x86_64"
