import pytest

from torchpin.model.errors import InputError
from torchpin.model.settings import TargetRequest
from torchpin.target.hardware.reports import MAX_FILE_BYTES, parse_report, read_report

TABLE = """\
| NVIDIA-SMI 450.66       Driver Version: 418.67       CUDA Version: 10.1     |
| GPU  Name        Persistence-M| Bus-Id        Disp.A | Volatile Uncorr. ECC |
|   0  Tesla V100-SXM2...  Off  | 00000000:00:04.0 Off |                    0 |
| N/A   38C    P0    41W / 300W |  10633MiB / 16130MiB |      0%      Default |
|   1  Tesla T4            On   | 00000000:00:05.0 Off |                    0 |
|    0   N/A  N/A      1234      C   python                          10631MiB |
"""
FROM_TABLE = TargetRequest(platform="linux", cuda="10.1", driver="418.67", gpu=("V100", "T4"), gpus=2)
COLLECT_ENV = """\
CUDA used to build PyTorch: 11.8
OS: Ubuntu 22.04.2 LTS (x86_64)
Libc version: glibc-2.35
Python version: 3.10.12 (main, Jun 11 2023, 05:26:28) [GCC 11.4.0] (64-bit runtime)
CUDA runtime version: 11.8.89
GPU models and configuration: {}
Nvidia driver version: {}
"""
HOST = {"python": "3.10.12", "platform": "linux", "glibc": "2.35"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (TABLE, FROM_TABLE),
        ("| NVIDIA-SMI 390.42      Driver Version: 390.42    |", TargetRequest(driver="390.42")),
        (
            "| NVIDIA-SMI 620.67.01   KMD Version: 621.01   CUDA UMD Version: 13.5 |\n"
            "|   0  NVIDIA GeForce RTX 4060 ...  WDDM  |   00000000:01:00.0 Off |   N/A |",
            TargetRequest(platform="windows", cuda="13.5", driver="621.01", gpu=("RTX 4060",), gpus=1),
        ),
        (
            "name, driver_version, compute_cap, memory.total [MiB]\n"
            "NVIDIA GeForce RTX 5060 Ti, 595.79, 12.0, 16311 MiB\nNVIDIA Z9, 595.79, 14.0, 1 MiB\n"
            "Tesla K80, 595.79, [N/A], 1 MiB",
            TargetRequest(driver="595.79", gpu=("RTX 5060 Ti", "NVIDIA Z9 (14.0)", "K80"), gpus=3),
        ),
        (
            "GPU 0: A100-SXM4-40GB (UUID: GPU-0a2e)\n  MIG 3g.20gb Device 0: (UUID: MIG-1)",
            TargetRequest(gpu=("A100",), gpus=1),
        ),
        (
            "Driver Version   : 535.54.03\nCUDA Version   : 12.2\nGPU 00000000:01:00.0\n    Product Name  : NVIDIA L4",
            TargetRequest(cuda="12.2", driver="535.54.03", gpu=("L4",), gpus=1),
        ),
        (
            COLLECT_ENV.format("GPU 0: Tesla T4", "525.105.17"),
            TargetRequest(**HOST, driver="525.105.17", gpu=("T4",), gpus=1),
        ),
        (
            COLLECT_ENV.format("\nGPU 0: NVIDIA A10\nGPU 1: NVIDIA A10", "525.105.17"),
            TargetRequest(**HOST, driver="525.105.17", gpu=("A10", "A10"), gpus=2),
        ),
        (
            COLLECT_ENV.format("AMD Instinct MI300X (gfx942:sramecc+:xnack-)", "Could not collect"),
            TargetRequest(**HOST, gpu=("MI300X",), gpus=1),
        ),
        (COLLECT_ENV.format("No CUDA", "No CUDA"), TargetRequest(**HOST)),
        ("  Name:   gfx1100\n   Name:  amdgcn-amd-amdhsa--gfx1100", TargetRequest(gpu=("gfx1100",), gpus=1)),
    ],
)
def test_outputs(text, expected):
    assert parse_report(text) == (expected, [])


@pytest.mark.parametrize("name", ["NVIDIA GeForce ...", "NVIDIA A10...", "NVIDIA RTX 6000 ..."])
def test_a_name_that_was_cut_short_is_not_guessed(name):
    request, findings = parse_report(f"|   0  {name}  On   | 00000000:01:00.0 Off |   N/A |")
    assert request == TargetRequest(gpus=1)
    assert [finding.id for finding in findings] == ["gpu-unknown"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_encodings(tmp_path, encoding, line_end):
    path = tmp_path / "smi.txt"
    path.write_bytes(f"Fr 25 Dez, Büro\n{TABLE}".replace("\n", line_end).encode(encoding))
    assert read_report(path) == (FROM_TABLE, [])


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (None, "cannot be read"),
        (b"", "names no GPU"),
        (b"\xff\x00\x81" * 9, "names no GPU"),
        (b" " * (MAX_FILE_BYTES + 1), "limit"),
    ],
    ids=["missing", "empty", "binary", "large"],
)
def test_bad_files(tmp_path, content, complaint):
    path = tmp_path / "smi.txt"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=f"smi.txt: .*{complaint}"):
        read_report(path)


@pytest.mark.parametrize(("system", "version"), [("macOS 14.5 (arm64)", "14"), ("Mac OSX 10.15.7", "10.15")])
def test_collect_env_names_the_macos(system, version):
    assert parse_report(f"OS: {system}\n")[0].macos == version
