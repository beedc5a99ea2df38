"""Packages beyond torch's lockstep companions, from the advice to the installed files."""

import tomllib

import pytest

from tests.exports.world import LINUX, stock
from torchpin.cli.app import run

ARM = "py3-none-manylinux2014_aarch64"
PYPROJECT = '[project]\nname = "net"\nversion = "1"\nrequires-python = ">=3.10"\ndependencies = {}\n'
ROCM_PINS = {"rocm": "7.14.0", "rocm-sdk-core": "7.14.0", "torch": "2.14.0+rocm7.14"}


def pins(world, *flags):
    answer = world.advise("--dry-run", "--format", "json", *flags).json
    return {name: pin["version"] for name, pin in answer["pins"].items()}


def ids(world, *flags):
    return [finding["id"] for finding in world.advise("--dry-run", "--format", "json", *flags).json["findings"]]


def asked_of_torch_index(world):
    return [path for path in world.server.paths if path.startswith("/whl")]


@pytest.fixture
def recommender(world):
    """torchrec needs fbgemm-gpu, and neither declares torch."""
    stock(world.server, "fbgemm-gpu", "0.5.0", tags=[LINUX])
    stock(world.server, "torchrec", "0.5.0", ["fbgemm-gpu"])
    for build in ("cpu", "cu118", "cu121"):
        stock(world.server, "fbgemm-gpu", f"0.5.0+{build}", tags=[LINUX], build=build)
        stock(world.server, "torchrec", f"0.5.0+{build}", ["fbgemm-gpu"], build=build)
    world.write("requirements.txt", "torchrec\ntorch\n")


@pytest.fixture
def rocm(world):
    """`rocm` is an sdist, and PyPI has placeholders under both names."""
    server = world.server
    stock(server, "torch", "2.14.0", tags=[LINUX])
    stock(server, "torch", "2.14.0+rocm7.14", ["rocm[libraries]==7.14.0"], tags=[LINUX], build="rocm7.14")
    needs = ['rocm-sdk-core==7.14.0; extra == "libraries"']
    stock(server, "rocm", "7.14.0", needs, tags=(), sdist=True, build="rocm7.14")
    stock(server, "rocm-sdk-core", "7.14.0", tags=[LINUX], build="rocm7.14")
    for name in ("rocm", "rocm-sdk-core"):
        stock(server, name, "0.1.0")
    world.write("requirements.txt", "torch\n")


@pytest.mark.parametrize(("flags", "build"), [(["--cpu"], "cpu"), (["--driver", "470.86"], "cu118")])
def test_followers_are_installed_in_torchs_build(world, recommender, installer, flags, build):
    installed = world.install(installer, world.advise(*flags))
    assert (installed["fbgemm-gpu"], installed["torchrec"]) == (f"0.5.0+{build} {build}",) * 2
    assert installed["filelock"] == "3.0 pypi"
    world.advise("--check")


def test_beside_pypis_torch_they_stay_pypis(world, recommender):
    world.advise("--driver", "535.54")
    assert "fbgemm-gpu==0.5.0\n" in world.constraints.read_text()
    assert "--find-links" not in world.constraints.read_text()


def test_a_torch_that_comes_late_still_brings_its_build(world, recommender):
    stock(world.server, "trainer", "1.0", ["torch"])
    world.write("requirements.txt", "fbgemm-gpu\ntrainer\n")
    assert pins(world, "--cpu")["fbgemm-gpu"] == "0.5.0+cpu"


def test_without_torch_the_torch_index_is_not_asked(world, recommender):
    stock(world.server, "triton", "3.5.0", tags=[LINUX])
    world.write("requirements.txt", "torchrec\ntriton\nrequests\n")
    assert pins(world, "--cpu")["fbgemm-gpu"] == "0.5.0"
    assert asked_of_torch_index(world) == []


def test_a_package_that_only_the_index_names_follows_torch(world):
    stock(world.server, "torchnew", "1.0", tags=[LINUX])
    stock(world.server, "torchnew", "1.0+cpu", tags=[LINUX], build="cpu")
    stock(world.server, "kernels", "2.0", tags=[LINUX], build="cpu")
    stock(world.server, "copied", "1.0")
    stock(world.server, "copied", "1.0", build="cpu")
    stock(world.server, "corp-secret", "1.0")
    world.write("requirements.txt", "torchnew\nkernels\ncopied\ncorp-secret\nrequests\ntorch\n")
    installed = world.install("pip", world.advise("--cpu"))
    assert [installed[name] for name in ("torchnew", "kernels", "copied")] == ["1.0+cpu cpu", "2.0 cpu", "1.0 pypi"]
    world.advise("--check")
    assert not [path for path in asked_of_torch_index(world) if "secret" in path or "requests" in path]


def test_a_private_package_does_not_lose_to_a_namesake_on_the_torch_index(world, private):
    stock(private, "torchnew", "1.0", tags=[LINUX])
    stock(world.server, "torchnew", "9.0+cpu", tags=[LINUX], build="cpu")
    world.write("requirements.txt", f"--extra-index-url {private.url}\ntorch\ntorchnew\n")
    assert pins(world, "--cpu")["torchnew"] == "1.0"


def test_a_mirror_without_a_list_of_projects_still_serves_the_known_ones(world, recommender):
    world.server.fail("^/whl/$", status=500)
    assert pins(world, "--cpu")["fbgemm-gpu"] == "0.5.0+cpu"
    assert "torch-index-list" in ids(world, "--cpu")


def test_a_label_with_the_whole_hip_version_is_its_folders_build(world, recommender):
    stock(world.server, "torch", "2.1.0+rocm5.6", tags=[LINUX], build="rocm5.6")
    stock(world.server, "fbgemm-gpu", "0.5.0+rocm5.6.31061.8c743ae5d", tags=[LINUX], build="rocm5.6")
    assert pins(world, "--rocm", "5.6")["fbgemm-gpu"] == "0.5.0+rocm5.6.31061.8c743ae5d"


def test_a_follower_without_torchs_build_does_not_hold_torch_back(world):
    stock(world.server, "torchao", "0.9.0", tags=[LINUX])
    stock(world.server, "torchao", "0.9.0+cu92", tags=[LINUX], build="cu92")
    world.write("requirements.txt", "torchao\ntorch\n")
    assert pins(world, "--driver", "470.86") == {"filelock": "3.0", "torch": "2.1.0+cu118", "torchao": "0.9.0"}
    assert "companion-build" in ids(world, "--driver", "470.86")


def test_rocm_is_installed_from_the_folder_of_the_torch_that_needs_it(world, rocm, installer):
    assert pins(world, "--rocm", "7.14") == ROCM_PINS
    installed = world.install(installer, world.advise("--rocm", "7.14"))
    assert (installed["rocm"], installed["rocm-sdk-core"]) == ("7.14.0 rocm7.14", "7.14.0 rocm7.14")
    world.advise("--check")


def test_a_namesake_on_pypi_does_not_replace_a_part_of_rocm(world, rocm, installer):
    for version in ("7.14.0", "99.0"):
        stock(world.server, "rocm-sdk-core", version, tags=["py3-none-manylinux2014_x86_64"])
        stock(world.server, "rocm", version)
    world.write("requirements.txt", "rocm-sdk-core\ntorch\n")
    assert world.install(installer, world.advise("--rocm", "7.14")) == {
        "rocm": "7.14.0 rocm7.14",
        "rocm-sdk-core": "7.14.0 rocm7.14",
        "torch": "2.14.0+rocm7.14 rocm7.14",
    }
    world.advise("--check")


@pytest.mark.parametrize("first", ["torch", "new-runtime"])
def test_an_unheard_of_need_of_torch_is_found_in_its_folder(world, first):
    stock(world.server, "torch", "2.14.0", tags=[LINUX])
    stock(world.server, "torch", "2.14.0+cpu", ["new-runtime==2.0", "requests"], tags=[LINUX], build="cpu")
    stock(world.server, "new-runtime", "0.1")
    stock(world.server, "new-runtime", "2.0", build="cpu")
    world.server.fail("^/whl/$", status=403)
    world.write("requirements.txt", f"{first}\ntorch\n")
    assert pins(world, "--cpu") == {"new-runtime": "2.0", "requests": "3.0", "torch": "2.14.0+cpu"}


@pytest.mark.parametrize("requirements", ["torch\n", "triton==3.4.0\ntorch\n"])
def test_triton_on_arm(world, requirements):
    stock(world.server, "torch", "2.8.0", tags=[ARM])
    stock(world.server, "torch", "2.8.0+cu129", ["triton==3.4.0"], tags=[ARM], build="cu129")
    stock(world.server, "triton", "3.4.0", tags=[LINUX])
    stock(world.server, "triton", "3.4.0", tags=[LINUX, ARM], build="")
    world.write("requirements.txt", requirements)
    world.advise("--platform", "linux-aarch64", "--gpu", "GH200")
    lines = world.constraints.read_text().splitlines()
    assert {f"--find-links {world.server.torch_url}/triton/", "triton===3.4.0", "torch==2.8.0+cu129"} <= set(lines)
    assert world.check().json["status"] == "ok"


def test_check_accepts_the_advice_and_reports_a_cuda_fbgemm_beside_a_cpu_torch(world, recommender):
    world.advise("--cpu")
    assert world.check().json["status"] == "ok"
    world.write("freeze.txt", "torch==2.1.0+cpu\nfilelock==3.0\nfbgemm-gpu==0.5.0\n")
    answer = world.check("--pins", "freeze.txt").json
    assert [found["id"] for found in answer["findings"] if found["severity"] == "error"] == ["torch-cuda-pairing"]


def test_check_accepts_a_cpu_fbgemm_that_no_index_has(world, recommender):
    world.write("freeze.txt", "torch==2.1.0+cpu\nfilelock==3.0\nfbgemm-gpu==0.5.0+cpu.1\n")
    assert world.check("--cpu", "--pins", "freeze.txt").json["status"] == "ok"


def test_pylock_installs_rocm(world, rocm):
    world.advise("--rocm", "7.14", "--export", "pylock")
    world.shell("uv pip install -r pylock.toml")
    assert world.installed()["rocm-sdk-core"] == "7.14.0 rocm7.14"


@pytest.mark.parametrize(("tool", "table"), [("uv", "sources"), ("poetry", "dependencies")])
def test_the_tables_of_uv_and_poetry_name_the_followers(world, recommender, tool, table):
    tables = tomllib.loads(world.advise("--cpu", "--export", tool, "--quiet").out)["tool"][tool]
    assert tables[table].keys() == {"torch", "torchrec", "fbgemm-gpu"}
    assert all("pytorch-cpu" in source.values() for source in tables[table].values())


def test_a_uv_project_gets_rocm(world, rocm):
    (world.project / "requirements.txt").unlink()
    world.write("pyproject.toml", PYPROJECT.format('["torch"]') + "\n[tool.uv]\npackage = false\n")
    installed = world.install("uv", world.advise("--rocm", "7.14", "--fix"))
    assert (installed["rocm"], installed["rocm-sdk-core"]) == ("7.14.0 rocm7.14", "7.14.0 rocm7.14")


def test_the_catalogue_has_the_followers(world, recommender):
    assert pins(world, "--cpu", "--torch-index", "builtin")["fbgemm-gpu"] == "0.5.0+cpu"
    assert asked_of_torch_index(world) == []


@pytest.mark.parametrize("line", ["fbgemm-gpu==1.9.0", "torchao==0.18.0+rocm7.14", "rocm==7.14.0"])
def test_what_the_catalogue_lacks_is_unknown_and_not_impossible(world, rocm, line):
    for name, version in (("fbgemm-gpu", "1.9.0"), ("torchao", "0.18.0")):
        stock(world.server, name, version, tags=[LINUX])
    world.write("requirements.txt", f"torch\n{line}\n")
    assert "--torch-index URL" in world.advise("--rocm", "7.14", "--torch-index", "builtin", status=3).out


def test_a_second_run_asks_the_torch_index_nothing(world, recommender, rocm):
    world.write("requirements.txt", "torchao\ntorch\n")
    stock(world.server, "torchao", "0.9.0", tags=[LINUX])
    stock(world.server, "torchao", "0.9.0+rocm7.14", tags=[LINUX], build="rocm7.14")
    first = pins(world, "--rocm", "7.14")
    world.server.requests.clear()
    assert pins(world, "--rocm", "7.14") == pins(world, "--rocm", "7.14", "--offline") == first
    assert (first, asked_of_torch_index(world)) == (ROCM_PINS | {"torchao": "0.9.0+rocm7.14"}, [])


@pytest.mark.parametrize("flags", [["--hashes"], ["--torch-index", "{}/torch_stable.html"]])
def test_followers_with_hashes_and_from_a_flat_page(world, recommender, flags):
    answer = world.advise("--cpu", *(flag.format(world.server.torch_url) for flag in flags))
    assert world.install("pip", answer)["fbgemm-gpu"] == "0.5.0+cpu cpu"


def test_a_blocked_library_is_no_reason_for_another_torch(world, rocm):
    stock(world.server, "torch", "2.1.0+rocm5.6", tags=[LINUX], build="rocm5.6")
    world.server.fail(r"rocm-7\.14\.0\.tar\.gz", status=403)
    assert world.advise("--rocm", "7.14", "--format", "json", status=3).json["status"] == "undecided"


def test_a_follower_moves_with_the_machine_and_keeps_the_build_in_an_upgrade(world):
    for build in (None, "cpu", "cu118"):
        stock(world.server, "torchao", f"0.8.0+{build}" if build else "0.8.0", tags=[LINUX], build=build)
    world.write("requirements.txt", "torchao\ntorch\n")
    world.advise("--cpu")
    assert pins(world, "--driver", "470.86")["torchao"] == "0.8.0+cu118"
    stock(world.server, "torchao", "0.9.0", tags=[LINUX])
    stock(world.server, "torchao", "0.9.0+cpu", tags=[LINUX], build="cpu")
    run(["cache", "clean"])
    world.advise("-P", "torchao")
    assert "torchao==0.9.0+cpu\n" in world.constraints.read_text()
