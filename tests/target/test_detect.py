import sys

import pytest

from torchpin.model.settings import TargetRequest
from torchpin.target.hardware import detect


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(detect, "_WSL_TOOLS", str(tmp_path / "wsl"))
    monkeypatch.setattr(detect, "_NVIDIA_PROC", tmp_path / "proc")
    monkeypatch.setattr(detect, "_KFD_NODES", tmp_path / "kfd")
    monkeypatch.setenv("ROCM_PATH", str(tmp_path / "rocm"))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def install_tool(monkeypatch, answers):
    monkeypatch.setattr(detect, "_nvidia_smi", lambda: "nvidia-smi")
    monkeypatch.setattr(detect, "_run", lambda _, query="", *__: answers.get(query, ""))


def test_nothing():
    assert detect.host_hardware() == (TargetRequest(), [])


def test_a_driver_that_does_not_know_compute_cap(monkeypatch):
    table = "name, driver_version\nTesla K80, 470.57.02\nTesla K80, 470.57.02\n"
    install_tool(monkeypatch, {"--query-gpu=name,driver_version": table, "": "| CUDA Version: 11.4 |"})
    assert detect.host_hardware() == (TargetRequest(cuda="11.4", driver="470.57.02", gpu=("K80", "K80"), gpus=2), [])


def test_a_tool_that_fails_is_reported(monkeypatch):
    install_tool(monkeypatch, {})
    request, findings = detect.host_hardware()
    assert (request, [finding.id for finding in findings]) == (TargetRequest(), ["detection-failed"])


def test_kernel_files_without_the_tool(tmp_path):
    write(tmp_path / "proc/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.54.14  Thu Feb 22 2024\n")
    write(tmp_path / "proc/gpus/0/information", "Model: \t\t NVIDIA L40S\nIRQ: 1\n")
    assert detect.host_hardware()[0] == TargetRequest(driver="550.54.14", gpu=("L40S",), gpus=1)


def test_amd_counts_only_with_rocm_installed(tmp_path):
    write(tmp_path / "kfd/0/properties", "gfx_target_version 0\n")
    write(tmp_path / "kfd/1/properties", "simd_count 4\ngfx_target_version 90010\n")
    assert detect.host_hardware()[0] == TargetRequest()
    write(tmp_path / "rocm/.info/version", "6.2.4-139\n")
    assert detect.host_hardware()[0] == TargetRequest(rocm="6.2", gpu=("gfx90a",))


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
def test_the_tool_is_run_from_the_path_but_not_from_the_project(tmp_path, monkeypatch):
    answer = "echo name, driver_version, compute_cap; echo Tesla T4, 535.1, 7.5"
    write(tmp_path / "bin/nvidia-smi", f'#!/bin/sh\nif [ -n "$1" ]; then {answer}; fi\n')
    (tmp_path / "bin/nvidia-smi").chmod(0o755)
    assert detect.host_hardware()[0] == TargetRequest(driver="535.1", gpu=("T4",), gpus=1)
    monkeypatch.chdir(tmp_path / "bin")
    monkeypatch.setenv("PATH", ".")
    assert detect.host_hardware()[0] == TargetRequest()


@pytest.mark.parametrize(("release", "version"), [("14.6.1", "14"), ("10.15.7", "10.15"), ("", None)])
def test_macos(monkeypatch, release, version):
    monkeypatch.setattr(detect.platform, "mac_ver", lambda: (release, ("", "", ""), "x86_64"))
    assert detect.host_macos() == version
