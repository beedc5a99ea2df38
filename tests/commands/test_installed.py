"""`check --env` on environments whose files the tests write."""

import os
import sys
from pathlib import Path

import pytest

from tests.binarycheck.build import elf
from tests.support.environments import Site

CUDA_TORCH = {
    "torch/__init__.py": "",
    "torch/version.py": "__version__ = '2.6.0'\ncuda = '12.1'\n",
    "torch/include/ATen/cuda/CUDAConfig.h": '#define NVCC_FLAGS_EXTRA "-gencode;arch=compute_75,code=sm_75"\n',
}


@pytest.fixture
def site(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("env"))


@pytest.fixture
def check(torchpin, project, site):
    project(main_py="import app\n")
    return lambda *words: torchpin("check", "--env", str(site.root), "--format", "json", *words)


def messages(result, severity="error"):
    return [finding["message"] for finding in result.findings(severity)]


def test_a_sound_environment_asks_no_index(check, site, index):
    site.add("app", "2.0", {"app.py": "from hub import new\n"}, ["hub>=2"])
    site.add("hub", "2.0", {"hub/__init__.py": "new = 1\n"})
    result = check()
    assert (result.json["status"], result.pins) == ("ok", {"app": "2.0", "hub": "2.0"})
    assert not index.requests


def test_without_an_index_the_finding_stands_and_no_repair_is_offered(check, site):
    site.add("app", "2.0", {"app.py": "from hub import old\n"})
    site.add("hub", "2.0", {"hub.py": "new = 1\n"})
    result = check("--offline")
    assert (result.status, messages(result)) == (1, ["app 2.0 uses hub.old, which hub 2.0 does not have."])
    assert messages(result, "note")[0].startswith("No repair could be looked for")


def test_the_repair_keeps_a_git_package_and_moves_what_it_needs(check, site, index, project):
    index.add("app", "3.0", files={"app.py": ""})
    for version, code in {"1.0": "old = 1\n", "2.0": "new = 1\n"}.items():
        index.add("hub", version, files={"hub.py": code})
    project("app @ git+https://example.org/app.git")
    site.add("app", "2.0", {"app.py": "from hub import old\n"}, ["hub"], direct={"vcs_info": {"vcs": "git"}})
    site.add("hub", "2.0", {"hub.py": "new = 1\n"})
    site.write({"stray.py": ""})
    result = check()
    (way_out,) = result.json["ways_out"]
    assert (way_out["message"], set(way_out["pins"])) == ("Move hub from 2.0 to 1.0.", {"app", "hub"})
    assert not messages(result, "warning")


def test_a_patched_package_is_not_confused_with_its_wheel(check, torchpin, site, index, project):
    index.add("app", "2.0", files={"app.py": "from hub import old\n"})
    index.add("hub", "2.0", files={"hub.py": "new = 1\n"})
    site.add("app", "2.0", {"app.py": "from hub import old\n"})
    site.add("hub", "2.0", {"hub.py": "new = 1\n"})
    project(freeze_txt="app==2.0\nhub==2.0\n")
    assert check().status == 1
    site.write({"app.py": "from hub import new\n"})
    assert check().status == 0
    assert torchpin("check", "--pins", "freeze.txt").status == 1


@pytest.mark.parametrize(
    "hook",
    [
        lambda source: {"__editable__.app-2.0.pth": f"{source}\n"},
        lambda source: {
            "__editable__.app-2.0.pth": "import __editable___app_finder; __editable___app_finder.install()",
            "__editable___app_finder.py": f"MAPPING: dict[str, str] = { {'app': str(source / 'app')}!r}\n",
        },
        lambda source: {
            "_app.pth": "import _editable_impl_app",
            "_editable_impl_app.py": f"F.install()\nF.map_module('app', {str(source / 'app/__init__.py')!r})",
        },
    ],
    ids=["path", "setuptools", "editables"],
)
def test_a_verdict_does_not_outlive_an_edit_of_an_editable_package(check, site, tmp_path_factory, hook):
    source = tmp_path_factory.mktemp("checkout")
    (source / "app").mkdir()
    (source / "app/__init__.py").write_text("from . import part\n")
    site.add("app", "2.0", hook(source), direct={"dir_info": {"editable": True}})
    site.add("hub", "2.0", {"hub.py": "new = 1\n"})
    for second, (name, status) in enumerate([("new", 0), ("old", 1), ("new", 0)]):
        (source / "app/part.py").write_text(f"from hub import {name}\n")
        os.utime(source / "app/part.py", (second, second))
        assert check("--offline").status == status


def test_an_editable_package_behind_an_unknown_hook_is_unchecked(check, site):
    hook = {"app-editable.pth": "import _app_loader", "_app_loader.py": "install('app', '/build')"}
    site.add("app", "2.0", hook, direct={"dir_info": {"editable": True}})
    result = check()
    assert result.status == 0
    assert any("app 2.0 was not link-checked" in message for message in messages(result, "note"))


def test_an_egg_info_without_a_file_list(check, site):
    site.write(
        {
            "app-2.0.egg-info/PKG-INFO": "Name: app\nVersion: 2.0\n",
            "app-2.0.egg-info/requires.txt": "hub<2\n\n[plots]\ncharts\n",
            "app-2.0.egg-info/top_level.txt": "app\n",
            "app/__init__.py": "from hub import old\n",
            "hub-2.0.egg-info": "Name: hub\nVersion: 2.0\n",
            "hub.py": "",
        }
    )
    assert messages(check("--offline")) == [
        "app 2.0 needs hub<2, but hub is 2.0.",
        "app 2.0 uses hub.old, which hub 2.0 does not have.",
    ]


def test_the_disk_outranks_the_record(check, site, project):
    project(main_py="import app.made_later, app.lost\n")
    site.add("app", "2.0", {"app/__init__.py": "import copied_in\n", "app/lost.py": ""})
    site.write({"copied_in.py": "", "app/made_later.py": ""})
    result = check()
    assert (result.status, list(result.pins)) == (0, ["app"])
    (site.folder / "app/lost.py").unlink()
    (message,) = messages(check("--offline"))
    assert "app.lost" in message


def test_a_package_hides_its_namesake_in_a_later_folder(check, site, tmp_path_factory):
    shared = Site(tmp_path_factory.mktemp("shared"))
    shared.add("hub", "1.0", {"hub/__init__.py": "", "hub/old.py": ""})
    shared.add("app", "2.0", {"app.py": "import hub.old\n"})
    site.write({"shared.pth": str(shared.folder)})
    assert check().status == 0
    site.add("hub", "2.0", {"hub/__init__.py": ""})
    assert messages(check("--offline")) == ["app 2.0 imports hub.old, which hub 2.0 does not have."]


def test_torchs_build_and_gpu_code_come_from_its_files(check, site):
    site.add("app", "2.0", {"app.py": ""})
    site.add("torch", "2.6.0", CUDA_TORCH, installer="conda")
    result = check("--gpu", "T4", "--driver", "550")
    assert (result.status, result.json["pins"]["torch"]["build"]) == (0, "cu121")
    (message,) = messages(check("--gpu", "H100", "--driver", "550", "--offline"))
    assert "has no code for the H100" in message


def test_rules_apply_to_a_version_that_no_index_has(check, site, rule):
    rule('packages = { app = ">=2", hub = ">=2" }')
    site.add("app", "2.1.dev0+g12ab", {"app.py": ""})
    site.add("hub", "2.0", {"hub.py": ""})
    assert [finding["id"] for finding in check("--offline").findings("error")] == ["clash"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and pipes")
def test_damaged_records_loops_and_pipes_do_no_harm(check, site):
    site.add("app", "2.0", {"app/__init__.py": ""})
    record = site.folder / "app-2.0.dist-info"
    (record / "RECORD").write_bytes(b'\xff\x00"app/__init__.py\n../../../etc/passwd,,\n')
    (record / "direct_url.json").write_text("[")
    (site.folder / "app/again").symlink_to(site.folder / "app")
    os.mkfifo(site.folder / "app/pipe.py")
    assert check().status == 0


def test_no_code_of_the_environment_runs(check, site):
    trace = f"import os; os.mkdir({str(Path('ran').absolute())!r})\n"
    site.add("app", "2.0", dict.fromkeys(["app.py", "app.pth", "sitecustomize.py"], trace))
    assert check().status == 0
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("exports", "errors"),
    [(["ncclOld"], ["binary-overlap"]), (["ncclOld", "ncclNew", "ncclNewer"], []), (None, ["binary-lost"])],
    ids=["older", "newer", "removed"],
)
def test_a_library_that_torch_needs_and_another_package_has_touched(check, site, exports, errors):
    path = "nvidia/nccl/lib/libnccl.so.77"
    cuda = {"torch/lib/libtorch_cuda.so": elf(needed=["libnccl.so.77"], imports=["ncclOld", "ncclNew"])}
    site.add("app", "2.0", {"app.py": ""})
    site.add("torch", "2.6.0", CUDA_TORCH | cuda, ["nccl-a"])
    site.add("nccl-a", "2.2", {path: elf(exports=["ncclOld", "ncclNew"])})
    if exports:
        site.add("nccl-b", "2.1", {path: elf(exports=exports)})
    else:
        (site.folder / path).unlink()
    assert [finding["id"] for finding in check("--offline").findings("error")] == errors
