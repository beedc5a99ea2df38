import pytest
from packaging.version import Version

from torchpin.model.release import DistFile, Release
from torchpin.model.target import Gpu, Target
from torchpin.target.compiled import build_steps, compiled_findings, variant_incompatibilities

T4 = Target("3.10.1", accelerator="cuda", gpus=(Gpu("T4", "7.5"),), gpu_count=1)


def pins(torch, build, name, version, suffix=".tar.gz"):
    return {
        "torch": Release("torch", Version(torch), build=build),
        name: Release(name, Version(version), DistFile(f"{name}-{version}{suffix}", "")),
    }


@pytest.mark.parametrize(
    ("environment", "page"),
    [
        (pins("2.1.2", "cu121", "torch-scatter", "2.1.2"), "https://data.pyg.org/whl/torch-2.1.0+cu121.html"),
        (
            pins("2.1.0+cpu", "cpu", "mmcv", "2.1.0"),
            "https://download.openmmlab.com/mmcv/dist/cpu/torch2.1.0/index.html",
        ),
        (pins("2.9.0", "cu128", "mmcv", "2.1.0"), None),
        (pins("2.1.0+rocm5.6", "rocm5.6", "torch-scatter", "2.1.2"), None),
        (pins("2.16.0", "cu132", "torch-scatter", "2.1.2"), None),
    ],
)
def test_wheel_pages(environment, page):
    (step,) = build_steps(environment, T4)
    assert (step.wheel_page, step.needs_torch) == (page, True)
    assert ("--no-build-isolation" in " ".join(step.finding.workarounds)) == (page is None)


def test_no_step_for_a_wheel_a_pure_release_or_pypis_other_apex():
    assert not build_steps(pins("2.1.0", "cu121", "torch-scatter", "2.1.2", "-cp310-cp310-linux_x86_64.whl"), T4)
    assert not build_steps(pins("2.1.0", "cu121", "mmcv", "1.7.2"), T4)
    assert not build_steps(pins("2.1.0", "cu121", "apex", "0.9.10"), T4)
    assert [step.package for step in build_steps({}, T4, from_urls=["apex", "other"])] == ["apex"]


@pytest.mark.parametrize(
    ("environment", "words"),
    [
        (pins("2.16.0", "cu132", "cupy-cuda12x", "13.0"), "Require cupy-cuda13x in place of cupy-cuda12x"),
        (pins("1.8.0+cu111", "cu111", "cupy", "9.0"), "Require cupy-cuda111 in place of cupy"),
        (pins("2.8.0", "cu128", "flash-attn", "2.8.3"), "no code for the T4 (sm_75)"),
        (pins("2.8.0", "cu128", "torchcodec", "0.7"), "FFmpeg"),
    ],
)
def test_findings(environment, words):
    (finding,) = compiled_findings(environment, T4)
    assert words in finding.message


def test_the_right_variant_is_not_remarked_on():
    assert not compiled_findings(pins("2.8.0", "cu128", "cupy-cuda12x", "13.0"), T4)


@pytest.mark.parametrize(
    ("torch", "build", "name", "version", "clashes"),
    [
        ("2.8.0", "cu128", "onnxruntime-gpu", "1.26.0", False),
        ("2.8.0", "cu128", "onnxruntime-gpu", "1.27.0", True),
        ("2.3.1", "cu121", "onnxruntime-gpu", "1.20.0", True),
        ("2.3.1+cu118", "cu118", "onnxruntime-gpu", "1.18.0", False),
        ("2.7.0+cu128", "cu128", "bitsandbytes", "0.45.2", True),
        ("2.7.0+cu128", "cu128", "bitsandbytes", "0.45.3", False),
        ("2.16.0+cu134", "cu134", "bitsandbytes", "0.50.2", False),
        ("2.0.1", "cu117", "bitsandbytes", "0.46.0", True),
    ],
)
def test_releases_by_cuda(torch, build, name, version, clashes):
    environment = pins(torch, build, name, version)
    assert any(fact.holds(environment) for fact in variant_incompatibilities(name, T4)) is clashes


def test_cuda_is_of_no_concern_without_a_gpu():
    assert not list(variant_incompatibilities("bitsandbytes", Target("3.10.1", accelerator="cpu")))
