import pytest
from packaging.version import Version

from torchpin.binarycheck.known.gpu_code import DriverTooOld, MissingGpuCode, can_run
from torchpin.model.release import Release
from torchpin.model.target import Gpu, Target

P100, V100, H100, B200 = Gpu("P100", "6.0"), Gpu("V100", "7.0"), Gpu("H100", "9.0"), Gpu("B200", "10.0")


def release(name, version, **fields):
    return Release(name, Version(version), **fields)


def met(pin, *gpus, torch_build="cu128", **target):
    knowledge = MissingGpuCode(Target("3.12.0", **{"accelerator": "cuda", "gpus": gpus, **target}))
    pins = {pin.name: pin, "torch": release("torch", "2.9.0", build=torch_build)}
    return [(fact.strength, fact.finding.severity) for fact in knowledge.about(pin.name) if fact.holds(pins)]


def too_old_for(pin, driver):
    knowledge = DriverTooOld(Target("3.12.0", accelerator="cuda", driver=driver))
    return [fact.finding.message for fact in knowledge.about(pin.name) if fact.holds({pin.name: pin})]


@pytest.mark.parametrize(
    ("code", "runs", "fails"),
    [
        ("sm_80", ["8.0", "8.9"], ["7.5", "9.0"]),
        ("sm_100a", ["10.0"], ["10.3"]),
        ("sm_100f", ["10.0", "10.3"], ["12.0"]),
        ("compute_86", ["8.6", "9.0", "12.1"], ["8.0"]),
        ("compute_90a", ["9.0"], ["10.0"]),
        ("compute_100f", ["10.3"], ["9.0", "12.0"]),
    ],
)
def test_which_code_runs(code, runs, fails):
    assert [arch for arch in runs + fails if can_run((code,), arch, "13.0")] == runs


def test_only_a_wheel_that_is_useless_without_its_kernels_is_refused():
    assert met(release("vllm", "0.34.0"), V100) == [("hard", "error")]
    assert met(release("vllm", "0.34.0"), H100) == []
    assert met(release("onnxruntime-gpu", "1.30.0"), B200) == [("free", "warning")]
    assert met(release("torchao", "0.14.0"), H100) == [("advisory", "note")]


def test_one_old_gpu_beside_another_is_no_refusal():
    assert met(release("vllm", "0.34.0"), V100, H100) == [("free", "warning")]


def test_a_wheel_that_was_not_read_is_never_refused():
    assert met(release("vllm", "99.0"), V100) == []
    assert met(release("vllm", "0.34.0+cu129", build="cu129"), V100) == [("advisory", "warning")]
    assert met(release("vllm", "0.34.0+cu129", build="cu129"), H100) == []


def test_a_post_release_is_judged_by_its_own_code():
    assert met(release("vllm", "0.4.0"), V100) == [("hard", "error")]
    assert met(release("vllm", "0.4.0.post1"), V100) == []


def test_other_targets_are_not_judged():
    assert met(release("vllm", "0.34.0"), V100, system="windows") == []
    assert met(release("vllm", "0.34.0"), Gpu("MI300X", "gfx942"), accelerator="rocm") == []
    assert met(release("vllm", "0.34.0")) == []


def test_builds_on_the_torch_index():
    assert met(release("torchvision", "0.29.0", build="cu130"), V100) == [("advisory", "warning")]
    assert met(release("torchvision", "0.29.0", build="cu126"), V100) == []
    assert met(release("xformers", "0.0.33.post1+cu126", build="cu126"), V100) == [("advisory", "warning")]


def test_the_library_that_is_loaded_depends_on_torch():
    assert met(release("bitsandbytes", "0.50.0"), P100, torch_build="cu126") == []
    assert met(release("bitsandbytes", "0.50.0"), P100, torch_build="cu128") == [("free", "warning")]


def test_a_wheel_that_lives_by_its_kernels_needs_a_driver_for_their_cuda():
    (message,) = too_old_for(release("vllm", "0.34.0"), "550.90.07")
    assert "libcudart.so.13" in message and "driver 580" in message
    assert too_old_for(release("vllm", "0.34.0"), "580.95") == []
    assert too_old_for(release("vllm", "0.10.2"), "550.90.07") == []
    assert too_old_for(release("onnxruntime-gpu", "1.30.0"), "550.90.07") == []
