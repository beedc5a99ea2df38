import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from tests.linkcheck.world import World
from torchpin.linkcheck.edges import run_end
from torchpin.linkcheck.ranges import RangeFinder
from torchpin.model.errors import NoSources
from torchpin.model.release import Dependency


def lib_history(having, pinned, count=30, yearly=False):
    """Releases 1 to `count` of lib, of which some have lib.old."""
    world = World()
    releases = {
        number: world.add(
            "lib",
            str(number),
            {"lib/__init__.py": "from .core import *", "lib/core.py": "old = 1" if number in having else "new = 1"},
            uploaded=f"{1990 + number}-01-01" if yearly else "2024-01-01",
        )
        for number in range(1, count + 1)
    }
    world.pins["lib"] = releases[pinned]
    return world


@pytest.mark.parametrize(
    ("having", "pinned", "lacking"),
    [
        (range(1, 12), 30, ">=12"),
        (range(20, 31), 5, "<=19"),
        ([*range(1, 10), *range(15, 31)], 12, ">=10,<=14"),
        ([*range(1, 12), *range(13, 31)], 12, "==12"),
    ],
)
def test_the_releases_that_lack_a_name(having, pinned, lacking):
    assert lib_history(having, pinned).lessons("from lib import old") == [[("lib", lacking)]]


def test_a_name_that_no_release_has_teaches_nothing():
    assert lib_history([], 30).lessons("from lib import old") == []


def test_the_importer_comes_first_and_a_release_with_a_guard_is_spared():
    world = lib_history(range(1, 12), 30)
    world.add("app", "1", {"app.py": ""})
    world.add("app", "4", {"app.py": "try:\n    from lib import old\nexcept ImportError: pass"})
    world.add("app", "3", {"app.py": "import os\nfrom lib import old"})
    world.add("app", "2", {"app.py": "from lib import old"})
    assert world.lessons("import app") == [[("app", ">=2,<=3"), ("lib", ">=12")]]


def test_a_call_is_looked_up_by_its_public_name():
    world = World()
    world.add("lib", "1", {"lib/__init__.py": "def f(x, flag=0): pass"})
    world.add("lib", "2", {"lib/__init__.py": "def f(x): pass"})
    world.add("lib", "3", {"lib/__init__.py": "from ._moved import f", "lib/_moved.py": "def f(x): pass"})
    assert world.lessons("import lib\nlib.f(1, flag=1)") == [[("lib", ">=2")]]


def test_the_releases_of_a_lazy_package():
    world = World()
    for number, name in enumerate(["Old", "Old", "New", "New", "New"], 1):
        lazy = f"if TYPE_CHECKING:\n  from .core import {name}\nelse:\n  sys.modules[__name__] = Lazy()"
        world.add("lib", str(number), {"lib/__init__.py": f"import sys\n{lazy}", "lib/core.py": f"class {name}: pass"})
    assert world.lessons("from lib import Old") == [[("lib", ">=3")]]


def test_a_missing_package_comes_from_the_table_with_its_alternatives():
    (terms,) = World().lessons("import cv2")
    assert terms[-1] == ("opencv-python-headless", "absent")
    assert ("opencv-python", "absent") in terms
    assert World("3.13.1").lessons("import imghdr") == [[("standard-imghdr", "absent")]]


def test_a_package_is_never_guessed_but_may_come_from_an_extra():
    world = World()
    world.add("mystery", "1", {"mystery.py": ""})
    world.add("app", "1", {"app.py": "import mystery"})
    del world.pins["mystery"]
    assert world.lessons("import app") == []
    world.store.entries.clear()
    world.extras["app"] = {"all": (Dependency("mystery"),)}
    assert world.lessons("import app") == [[("app", "*"), ("mystery", "absent")]]


def test_a_popular_package_is_added_once_its_files_show_the_module():
    for files, expected in [({"pygam.py": ""}, [[("app", "*"), ("pygam", "absent")]]), ({"other.py": ""}, [])]:
        world = World()
        world.add("pygam", "1", files)
        world.add("app", "1", {"app.py": "import pygam"})
        del world.pins["pygam"]
        assert world.lessons("import app") == expected


def test_a_module_that_only_some_releases_of_its_supplier_have():
    world = World()
    world.add("setuptools", "80", {"setuptools/__init__.py": "", "pkg_resources/__init__.py": ""})
    world.add("setuptools", "82", {"setuptools/__init__.py": ""})
    assert world.lessons("import pkg_resources") == [[("setuptools", ">=82")]]


def test_a_package_that_refuses_a_version_says_which():
    world = World()
    world.add("lib", "5.1", {"lib.py": "__version__ = '5.1'"})
    test = "V = LooseVersion\nif V(lib.__version__) >= V('4.49'):\n  raise RuntimeError"
    world.add("app", "1", {"app.py": f"import lib\nfrom distutils.version import LooseVersion\n{test}"})
    assert world.lessons("import app") == [[("app", "*"), ("lib", ">=4.49")]]


def test_a_removed_name_in_an_unreached_function_moves_only_an_unnamed_package():
    world = lib_history(range(1, 30), 30, yearly=True)
    world.add("app", "1", {"app.py": "import lib\ndef hook(): return lib.old, lib.typo"}, uploaded="2019-06-01")
    assert world.verdicts("import app") == ["warning lib.old"]
    assert world.lessons("import app") == [[("app", "*"), ("lib", ">=30")]]
    (note,) = world.check("import app", direct=["app", "lib"]).breaks
    assert (note.finding.severity, world.checker().learn(note, world.pins)) == ("note", [])


def test_releases_with():
    world = lib_history(range(8, 20), 30)
    having = world.checker().releases_with("lib", "lib", "old", world.pins)
    assert [number for number in range(1, 31) if Version(str(number)) in having] == list(range(8, 20))
    assert world.checker().releases_with("lib", "lib", "never", {}) is None


@given(st.integers(1, 400), st.data())
def test_the_end_of_a_single_run_is_exact(count, data):
    start = data.draw(st.integers(0, count - 1))
    last = data.draw(st.integers(start, count - 1))
    hint = data.draw(st.none() | st.integers(0, count - 1))
    assert run_end(count, start, 1, lambda position: position <= last, hint) == (last, last < count - 1)


def test_a_lesson_is_kept_although_an_sdist_with_no_sources_went_unread(monkeypatch):
    world = lib_history([1], 3, count=3)

    def members():
        raise NoSources("only a build can tell")

    world.archives[world.releases("lib")[1]].members = members
    learnt = world.lessons("from lib import old")
    monkeypatch.delattr(RangeFinder, "terms")
    assert world.lessons("from lib import old") == learnt != []
