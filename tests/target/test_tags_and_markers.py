import pytest
from packaging.markers import Marker, default_environment

from torchpin.model.target import Target
from torchpin.target.markers import applies, marker_environment
from torchpin.target.pythons import KNOWN_MINORS, full_version
from torchpin.target.tags import wheel_tags


@pytest.mark.parametrize(
    ("target", "accepted", "refused"),
    [
        (Target("3.6.15"), "cp36-cp36m-manylinux1_x86_64", "cp36-cp36-manylinux1_x86_64"),
        (Target("3.8.20"), "cp38-cp38-linux_x86_64", "cp38-cp38m-linux_x86_64"),
        (Target("3.13.1"), "cp39-abi3-manylinux_2_28_x86_64", "cp313-cp313t-manylinux_2_28_x86_64"),
        (Target("3.10.1", glibc="2.17"), "cp310-cp310-manylinux2014_x86_64", "cp310-cp310-manylinux_2_28_x86_64"),
        (Target("3.10.1", machine="aarch64"), "py3-none-manylinux2014_aarch64", "py3-none-manylinux1_aarch64"),
        (Target("3.12.1", "windows"), "py39-none-win_amd64", "cp312-cp312-win_arm64"),
        (Target("3.12.1", "macos", "arm64"), "cp312-none-macosx_11_0_arm64", "cp312-none-macosx_11_0_x86_64"),
    ],
)
def test_tags(target, accepted, refused):
    assert accepted in wheel_tags(target)
    assert refused not in wheel_tags(target)


def test_a_compiled_wheel_outranks_a_pure_one():
    tags = wheel_tags(Target("3.10.1"))
    assert tags.index("cp310-cp310-manylinux_2_28_x86_64") < tags.index("cp310-cp310-linux_x86_64")
    assert tags.index("cp310-cp310-linux_x86_64") < tags.index("py3-none-any")


def test_no_marker_is_left_to_the_host():
    environment = marker_environment(Target("3.6.15", "windows"))
    assert environment.keys() >= default_environment().keys()
    marker = Marker('sys_platform == "win32" and platform_machine == "AMD64" and python_full_version >= "3.6.1"')
    assert marker.evaluate(environment)


def test_full_version():
    assert KNOWN_MINORS[0] == "3.6"
    assert [full_version(text) for text in ("3.6", "3.10.4", "3.99")] == ["3.6.15", "3.10.4", "3.99.0"]


@pytest.mark.parametrize(("macos", "darwin"), [("10.15", 19), ("13", 22), ("26", 25), (None, 25)])
def test_the_kernel_release_follows_the_macos(macos, darwin):
    assert applies(f"platform_release == '{darwin}.0.0'", Target("3.12.1", "macos", macos=macos))
