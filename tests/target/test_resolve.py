from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from torchpin.model.errors import InputError
from torchpin.model.project import Project
from torchpin.model.settings import TargetRequest as Request
from torchpin.target.describe import describe
from torchpin.target.hardware import detect
from torchpin.target.hardware.data import toml_file
from torchpin.target.resolve import as_request, resolve_target


@pytest.fixture(autouse=True)
def workstation(monkeypatch):
    monkeypatch.setattr(detect, "host_platform", lambda: "linux-x86_64")
    monkeypatch.setattr(detect, "host_python", lambda: "3.11.7")
    monkeypatch.setattr(detect, "host_glibc", lambda: "2.31")
    monkeypatch.setattr(detect, "host_hardware", lambda: (Request(driver="550.54", gpu=("RTX 3090",)), []))


def resolve(*requests, detect=True, **project):
    return resolve_target(requests, project=Project(Path(), **project), detect=detect)[0]


HERE = "Python 3.11, linux-x86_64 (glibc 2.31), "


@pytest.mark.parametrize(
    ("requests", "expected"),
    [
        ([], HERE + "RTX 3090 (sm_86), driver 550.54 (CUDA 12.4)"),
        ([Request(cuda="10.1")], HERE + "1 GPU of unknown model, driver for CUDA 10.1"),
        ([Request(gpus=2)], HERE + "2 GPUs of unknown model"),
        ([Request(gpus=0), Request(gpu=("T4",))], HERE + "no GPU given"),
        ([Request(cpu=True), Request(gpu=("T4",), build="cu118")], HERE + "CPU only"),
        ([Request(gpus=2), Request(cpu=True)], HERE + "2 GPUs of unknown model"),
        ([Request(gpu=("MI300X",)), Request(cuda="12.4", gpus=2)], HERE + "MI300X (gfx942)"),
        ([Request(gpus=4), Request(gpu=("T4",), gpus=2)], HERE + "4 x T4 (sm_75)"),
        ([Request(gpu=("L4",)), Request(gpu=("T4",), gpus=2)], HERE + "L4 (sm_89)"),
        ([Request(cuda="11.8"), Request(gpu=("T4",), driver="550")], HERE + "T4 (sm_75), driver for CUDA 11.8"),
        ([Request(build="auto"), Request(cpu=True, build="cu118")], HERE + "CPU only"),
        ([Request(platform="Windows")], "Python 3.11, windows-x86_64, no GPU given"),
        ([Request(platform="macos", python="auto"), Request(python="3.9")], "Python 3.9, macos-arm64, no GPU given"),
        ([Request(gpu=("GH200",))], "Python 3.11, linux-aarch64, GH200 (sm_90)"),
        ([Request(machine="Kaggle")], "Python 3.12, linux-x86_64, 2 x T4 (sm_75)"),
        (
            [Request(machine="colab", gpu=("A100",))],
            "Python 3.13, linux-x86_64 (glibc 2.39), A100 (sm_80), driver 580.82.07 (CUDA 13.0)",
        ),
    ],
)
def test_precedence(requests, expected):
    assert describe(resolve(*requests)) == expected


@pytest.mark.parametrize(
    ("here", "requests", "expected"),
    [
        ("macos-x86_64", [], "macos-x86_64 (macOS 13)"),
        ("macos-x86_64", [Request(macos="10.15.7")], "macos-x86_64 (macOS 10.15)"),
        ("macos-x86_64", [Request(platform="macos-x86_64")], "macos-x86_64"),  # as in a header without the version
        ("linux-x86_64", [Request(macos="14.5")], "macos-arm64 (macOS 14)"),
        ("linux-x86_64", [Request(macos="10.16"), Request(platform="linux")], "macos-arm64 (macOS 11)"),
        ("linux-x86_64", [Request(macos="12"), Request(platform="mac-x64", macos="15")], "macos-x86_64 (macOS 12)"),
        ("linux-x86_64", [Request(platform="windows"), Request(macos="12")], "windows-x86_64"),
    ],
)
def test_the_macos_version(monkeypatch, here, requests, expected):
    monkeypatch.setattr(detect, "host_platform", lambda: here)
    monkeypatch.setattr(detect, "host_macos", lambda: "13")
    monkeypatch.setattr(detect, "host_hardware", lambda: (Request(), []))
    target = resolve(*requests)
    assert describe(target) == f"Python 3.11, {expected}, no GPU given"
    assert resolve(as_request(target), detect=False) == target


def test_integrated_graphics_count_only_alone(monkeypatch, tmp_path):
    (report := tmp_path / "rocminfo.txt").write_text("  Name: gfx1100\n  Name: gfx1036\n")
    monkeypatch.setattr(detect, "host_hardware", lambda: (Request(rocm="6.4", gpu=("gfx1036", "gfx1100")), []))
    for request in (Request(), Request(hardware_file=report), Request(gpu=("Radeon 780M", "RX 7900 XTX"))):
        target, findings = resolve_target([request], project=Project(Path()), detect=True)
        assert ([gpu.arch for gpu in target.gpus], target.gpu_count) == (["gfx1100"], 1)
        assert [finding.id for finding in findings] == ["integrated-gpu"]
    assert resolve(Request(gpu=("gfx1036", "RTX 4090"))).accelerator == "cuda"
    assert [gpu.arch for gpu in resolve(Request(gpu=("gfx1036",))).gpus] == ["gfx1036"]


def test_without_detection_the_hardware_here_is_ignored():
    assert describe(resolve(detect=False)) == "Python 3.11, linux-x86_64, no GPU given"


def test_a_mac_advises_for_a_linux_gpu_machine(monkeypatch):
    monkeypatch.setattr(detect, "host_platform", lambda: "macos-arm64")
    assert resolve(Request(gpu=("A100",))).platform == "linux-x86_64"
    assert resolve(Request(cpu=True)).platform == "macos-arm64"


def test_a_saved_report_without_a_gpu_is_not_topped_up(tmp_path):
    (tmp_path / "env.txt").write_text("OS: Debian (x86_64)\nPython version: 3.9.2\n")
    target = resolve(Request(hardware_file=tmp_path / "env.txt"), Request(gpu=("T4",)))
    assert describe(target) == "Python 3.9, linux-x86_64, no GPU given"


@pytest.mark.parametrize(
    ("project", "python"),
    [
        ({}, "3.11.7"),
        ({"python_hint": "3.6"}, "3.6.15"),
        ({"python_hint": "3.8.5"}, "3.8.5"),
        ({"python_hint": "2.7"}, "3.11.7"),
        ({"python_hint": "3.8", "requires_python": ">=3.9"}, "3.9.25"),
        ({"requires_python": ">=3.7,<3.10"}, "3.9.25"),
        ({"requires_python": "==3.10.4"}, "3.10.4"),
        ({"requires_python": "<=3.10"}, "3.10.0"),
    ],
)
def test_python_from_the_project(project, python):
    assert resolve(**project).python == python


@pytest.mark.parametrize(
    ("request_", "complaint"),
    [
        (Request(python="2.7"), "3.6 or later"),
        (Request(python="3.1"), "3.6 or later"),
        (Request(cuda="cu118"), "not a CUDA version"),
        (Request(cuda="535.104"), "not a CUDA version"),
        (Request(driver="12.4"), "not a driver version"),
        (Request(platform="linux-ppc64le"), "not a platform"),
        (Request(build="../cpu"), "not a torch build"),
        (Request(gpus=-1), "number of GPUs"),
        (Request(cpu=True, cuda="12.4"), "no GPU"),
        (Request(gpu=("A100", "MI300X")), "both NVIDIA and AMD"),
        (Request(platform="macos", cuda="12.4"), "macOS"),
        (Request(macos="sonoma"), "not a macOS version"),
        (Request(macos="10"), "not a macOS version"),
        (Request(macos="10.15"), "does not run on Arm"),
        (Request(machine="collab"), "did you mean colab"),
    ],
)
def test_bad_values(request_, complaint):
    with pytest.raises(InputError, match=complaint):
        resolve(request_)


@pytest.mark.parametrize(
    ("request_", "finding"),
    [
        (Request(gpu=("RTX 5090",), cuda="12.1"), "driver-predates-gpu"),
        (Request(gpu=("K80",), driver="535.54"), "driver-dropped-gpu"),
        (Request(cuda="12.4", driver="470.86"), "driver-cuda-differ"),
    ],
)
def test_unlikely_machines_are_questioned(request_, finding):
    _, findings = resolve_target([request_], project=Project(Path()), detect=False)
    assert [found.id for found in findings] == [finding]


@pytest.mark.parametrize("name", toml_file("machines.toml"))
def test_every_known_machine_resolves(name):
    assert resolve(Request(machine=name)).gpus


def maybe(*values):
    return st.sampled_from((None, *values))


NVIDIA_GPUS = st.lists(st.sampled_from(["A100", "rtx4090", "7.5", "Z9 (14.0)", "GH200"]), max_size=3).map(tuple)
COMMON = {
    "python": maybe("3.6", "3.10.4"),
    "platform": maybe("linux", "windows", "linux-arm64"),
    "glibc": maybe("2.17"),
    "build": maybe("cu118"),
}


@given(
    st.builds(Request, cuda=maybe("11.8"), driver=maybe("535", "470.86"), gpu=NVIDIA_GPUS, gpus=maybe(1, 8), **COMMON)
    | st.builds(Request, rocm=st.just("6.2"), gpu=st.sampled_from([(), ("MI210", "gfx1100")]), **COMMON)
    | st.builds(Request, cpu=st.booleans(), **COMMON)
)
def test_a_target_survives_the_header(request_):
    target = resolve(request_)
    assert resolve(as_request(target), detect=False) == target
