"""Work that the reader spares itself, and the cases that it must still do."""

import pytest

from tests.linkcheck.world import World
from torchpin.linkcheck.read import syntax
from torchpin.linkcheck.read.bindings import bindings
from torchpin.linkcheck.read.packages import PackageCache
from torchpin.linkcheck.read.source import Source


@pytest.mark.parametrize(
    "source",
    [
        '"""All types except None, as in x := 1."""',
        "x = 1  # a lazy import of list[int]: list[int] | None",
        "from pytz.lazy import LazyDict",
        'payload["ref"] = {"name": 1}',
        'x = f"{value:>{width}}"',
        "from __future__ import annotations\nx: list[int] = []",
    ],
)
def test_text_that_only_resembles_newer_syntax_is_not_parsed_again(source, monkeypatch):
    monkeypatch.delattr(syntax, "parse_any_version")
    assert syntax.features(source, (3, 7)) == ()


@pytest.mark.parametrize(
    ("source", "python"),
    [
        ("def f(\n    a,  # it's first\n    /,\n): pass", (3, 8)),
        ('"""Text."""\nx: list[int] = []', (3, 9)),
        ('x = rf"{a["b"]}"', (3, 12)),
        ('x = f"{a:{b["c"]}}"', (3, 12)),
    ],
)
def test_newer_syntax_is_found_beside_prose(source, python):
    assert [feature[0] for feature in syntax.features(source, (3, 7))] == [python]


def test_a_word_is_mentioned_only_as_a_whole():
    world = World()
    texts = {"p/start.py": "name", "p/quoted.py": "'a.name'", "p/inside.py": "rename names", "p/empty.py": ""}
    package = PackageCache(world, world.store).open([world.add("p", "1", texts)])["p"]
    assert package.mentions("name", "p") == ["p/start.py", "p/quoted.py"]
    assert package.mentions("name", "p", quoted=True) == ["p/quoted.py"]


def test_the_attributes_of_a_variable_are_known_without_the_text_once_stored():
    source = Source("m.py", lambda: "np.b + np.a.c + snp.d + x.np.e + np.b")
    assert source.attributes_of("np") == ("a", "b")
    assert Source("m.py", lambda: None, source.dump()).attributes_of("np") == ("a", "b")


def test_the_project_is_searched_once_for_an_attribute_however_often_it_is_read(monkeypatch):
    world = World()
    world.add("lib", "1", {"lib.py": "class Box: pass"})
    searches = []
    monkeypatch.setattr("torchpin.linkcheck.read.source.bindings", lambda text: searches.append(text) or bindings(text))
    assert world.verdicts("import lib\nbox = lib.Box()\n" + "box.size\n" * 50 + "box.size = 1") == []
    assert len(searches) == 1


@pytest.mark.parametrize(("batch", "sizes"), [(1000, [4]), (20, [2, 2])])
def test_a_search_fetches_its_folders_in_batches_and_stores_each_alone(monkeypatch, batch, sizes):
    world = World()
    release = world.add("p", "1", {f"p/{folder}/m.py": "name = 123" for folder in "abcd"})
    archive, asked = world.archives[release], []
    read = archive.read
    monkeypatch.setattr(archive, "read", lambda paths: asked.append(len(paths)) or read(paths))
    monkeypatch.setattr("torchpin.linkcheck.read.packages.BATCH", batch)
    searching, reading = (PackageCache(world, world.store, bundle_size=10).open([release])["p"] for _ in range(2))
    assert len(searching.mentions("name", "p")) == 4
    assert reading.source("p/c/m.py").text() == "name = 123"
    assert asked == sizes
