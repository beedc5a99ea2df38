import pytest

from tests.support.environments import Site


@pytest.mark.parametrize(("fbgemm", "errors"), [("1.1.0+cpu", []), ("1.1.0+cu126", ["mixed-builds"])])
def test_an_installed_follower_has_the_build_of_its_label(torchpin, project, tmp_path_factory, fbgemm, errors):
    site = Site(tmp_path_factory.mktemp("env"))
    site.add("torch", "2.6.0+cpu", {"torch/__init__.py": ""})
    site.add("fbgemm-gpu", fbgemm, {"fbgemm_gpu/__init__.py": ""})
    project(main_py="import fbgemm_gpu\n")
    result = torchpin("check", "--env", str(site.root), "--offline", "--format", "json")
    assert [finding["id"] for finding in result.findings("error")] == errors
