"""Summaries, the cache, and input that is damaged or hostile."""

import argparse
import ast
import dataclasses
import inspect
import re
import tarfile
import typing

import pytest
from packaging.utils import canonicalize_name

from tests.linkcheck.world import World
from torchpin.database import import_tables
from torchpin.linkcheck.read import packages, source
from torchpin.linkcheck.read.lower import Lowering
from torchpin.linkcheck.read.skeleton import without_bodies
from torchpin.linkcheck.read.summary import lower_function, summarise
from torchpin.linkcheck.walk import walker
from torchpin.model.release import Metadata

TRICKY = '''
text = """
def not_a_function():
"""
class A:
    def one_line(self): return ":"  # def
    async def spread(
        self, a=(1, [2]), b="):",
    ) -> "x":
        s = """
at the margin
"""
# a comment at the margin
        return s \\
+ 1
    after = 1
def last(): pass'''


def outline(body):
    return [
        (node.line, getattr(node, "name", ""), getattr(node, "decorators", ()), outline(getattr(node, "body", ())))
        for node in body
    ]


@pytest.mark.parametrize("text", [TRICKY, *map(inspect.getsource, (argparse, dataclasses, tarfile, typing))], ids=len)
def test_the_skeleton_keeps_everything_but_function_bodies(text):
    skeleton = without_bodies(text, True)
    assert outline(Lowering(skeleton=skeleton).block(ast.parse(skeleton.text).body)) == outline(
        Lowering().block(ast.parse(text).body)
    )


def test_a_wrong_cut_falls_back_to_the_whole_text():
    text = "def f():\n    return [\n1,\n]\nafter = 1"
    summary = summarise(text)
    assert summary.names == {"f", "after"}
    assert lower_function(text.split("\n"), 1, summary.body[0].last_line).body[0].line == 2


@pytest.mark.parametrize(
    "content",
    [b"x = 1\r\ny = 2\r\n", b"\xef\xbb\xbfx = 1", b"# coding: latin-1\n# \xe9\nx = 1", b"if 1:\r\tx = 1\r"],
)
def test_encodings_and_line_ends(content):
    world = World()
    world.add("p", "1", {"p.py": content})
    assert world.verdicts("from p import x, z") == ["error p.z"]


HOSTILE = {
    "brackets": "x = " + "(" * 50_000,
    "deep sum": "x = " + "a+" * 100_000 + "a",
    "deep attribute": "x = a" + ".b" * 100_000,
    "open headers": "def f(\n" * 50_000,
    "open strings": '\\"""' * 100_000,
    "null": "x = 1\0",
    "too large": "x = 1\n" * 700_000,
    "recursion": "def f(): f()\nf()\nx = 1",
    "doubling": "x = ('ab',)\n" + "x = (x, x) + x\n" * 200,
    "endless loops": "r = ((1,) * 1, 2, 3, 4, 5, 6, 7, 8)\n"
    + "".join(f"{' ' * depth}for x in r:\n" for depth in range(15))
    + " " * 15
    + "x = r",
}


@pytest.mark.parametrize("text", HOSTILE.values(), ids=HOSTILE)
def test_hostile_source_is_unknown(text, monkeypatch):
    monkeypatch.setattr(walker, "MOST_STEPS", 20_000)
    world = World()
    world.add("p", "1", {"p.py": text.encode()})
    assert world.verdicts("from p import x") == []


def test_running_out_of_steps_is_said(monkeypatch):
    monkeypatch.setattr(walker, "MOST_STEPS", 100)
    assert "limit" in World().check(HOSTILE["endless loops"]).unchecked[0].message


@pytest.mark.parametrize("damage", ["members", "read", "size"])
def test_an_unreadable_package_is_unchecked_and_tried_again(damage, monkeypatch):
    world = World()
    archive = world.archive(world.add("p", "1", {"p.py": "x = 1"}))
    with monkeypatch.context() as patch:
        patch.setattr(archive, "damaged", damage)
        patch.setattr(packages, "LARGEST_RELEASE", 1 if damage == "size" else 100)
        report = world.check("from p import gone")
    assert report.breaks == ()
    assert [(finding.id, finding.packages) for finding in report.unchecked] == [("unchecked", ("p",))]
    assert world.verdicts("from p import gone") == ["error p.gone"]


def test_an_sdist_may_build_modules_that_it_does_not_list():
    world = World()
    world.add("p", "1", {"p/__init__.py": ""}, sdist=True)
    assert world.verdicts("import p.generated\nfrom p import compiled") == []


@pytest.mark.parametrize(
    ("module", "expected"), [("unheard", ["error unheard"]), ("kernels", []), ("_speedups", []), ("boxes_cuda", [])]
)
def test_an_sdist_may_supply_only_modules_that_could_be_its_own(module, expected):
    world = World()
    world.add("boxes", "1", {"boxes/__init__.py": "", "boxes/ops.py": "import kernels"}, sdist=True)
    world.add("app", "1", {"app.py": f"import {module}"})
    assert world.verdicts("import app") == expected


def test_an_sdist_that_does_not_state_its_requirements_may_bring_anything(monkeypatch):
    world = World()
    world.add("boxes", "1", {"boxes.py": ""}, sdist=True)
    monkeypatch.setattr(world, "metadata", lambda _: Metadata(known=False))
    assert world.verdicts("import unheard") == []


def test_a_warm_check_reads_and_parses_no_package_again(monkeypatch):
    world = World()
    archive = world.archive(world.add("p", "1", {"p.py": "def f(): import yaml"}))
    cold = world.check("import p\np.f()")
    archive.reads.clear()
    parsed = []
    monkeypatch.setattr(source, "summarise", lambda text, stub: parsed.append(text) or summarise(text))
    assert world.check("import p\np.f()") == cold
    assert world.verdicts("import p\n\np.f()") == ["error yaml"]
    assert (archive.reads, parsed) == ([], ["import p\n\np.f()"])


def test_a_damaged_cache_gives_the_same_answer():
    world = World()
    world.add("p", "1", {"p.py": ""})
    cold = world.check("from p import gone")
    world.store.entries = dict.fromkeys(world.store.entries, b"\x00junk")
    assert world.check("from p import gone") == cold


def test_the_import_table_is_well_formed():
    for module, names in import_tables._suppliers().items():
        assert re.fullmatch(r"\w+(\.\w+)*", module)
        assert names == tuple(map(canonicalize_name, names))
