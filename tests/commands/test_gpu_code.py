"""Wheels with no code for the GPU. The versions are real, so that the shipped table knows them."""

import pytest

WHEEL = ["cp38-abi3-manylinux1_x86_64"]


@pytest.fixture(autouse=True)
def vllm(index):
    index.add("vllm", "0.19.0", tags=WHEEL)
    index.add("vllm", "0.34.0", tags=WHEEL)


def test_the_newest_release_with_code_for_the_gpu_is_advised(project, torchpin):
    project("vllm")
    assert torchpin("advise", "--gpu", "V100", "--no-rules", "--format", "json").pins == {"vllm": "0.19.0"}
    assert torchpin("advise", "--gpu", "H100", "--upgrade", "--format", "json").pins == {"vllm": "0.34.0"}


def test_a_pin_without_it_is_refused_unless_that_is_ignored(project, torchpin):
    project("vllm==0.34.0")
    refusal = torchpin("advise", "--gpu", "V100")
    assert refusal.status == 1
    assert "has no code for the V100 (sm_70), so no model can be run [binary-gpu-code" in " ".join(refusal.out.split())
    assert "Change vllm==0.34.0 to vllm==0.19.0" in refusal.out
    project(torchpin_toml='ignore = ["binary-gpu-code"]\n')
    assert torchpin("advise", "--gpu", "V100").status == 0
