"""The work that reading a project takes, counted."""

import ast
import gc
import sys

import pytest

from tests.linkcheck.world import MemoryStore, World
from torchpin.linkcheck import unread
from torchpin.linkcheck.checker import mentions_of
from torchpin.linkcheck.unread import UnreadFiles
from torchpin.linkcheck.walk.values import Class, Function
from torchpin.linkcheck.walk.walker import Walk
from torchpin.model.project import SourceFile
from torchpin.model.target import Target
from torchpin.rules.usage import CodeSearch


def project(size):
    model = "import lib\nfrom base import build\ndef make_{0}():\n    return build(lib.layer_{0})\n"
    models = [SourceFile.of(f"model_{number}.py", model.format(number)) for number in range(size)]
    return [SourceFile.of("base.py", "def build(layer):\n    return layer()\n"), *models]


def read(store, code):
    assert not list(UnreadFiles(store, code).findings())
    return CodeSearch(lambda: mentions_of(store, Target("3.10.4"), code)).uses(["lib.layer_*"])


@pytest.fixture
def parsed(monkeypatch):
    texts, parse = [], ast.parse
    monkeypatch.setattr(ast, "parse", lambda text, *rest, **more: texts.append(text) or parse(text, *rest, **more))
    return texts


@pytest.fixture
def walks(monkeypatch):
    """The steps that each walk took."""
    steps, close = [], Walk.close
    monkeypatch.setattr(Walk, "close", lambda walk: steps.append(walk.steps) or close(walk))
    return steps


def test_a_warm_reading_neither_parses_nor_walks(parsed, walks):
    store = MemoryStore()
    cold = read(store, project(5))
    del parsed[:], walks[:]
    assert read(store, project(5)) == cold
    assert (len(cold), parsed, walks) == (5, [], [])


def test_an_edit_parses_only_the_edited_file_and_gives_the_cold_answer(parsed):
    store = MemoryStore()
    read(store, project(5))
    parsed.clear()
    edited = [*project(4), SourceFile.of("model_4.py", "import lib\ndef edited():\n    lib.layer_new\n")]
    uses = read(store, edited)
    assert parsed and all("edited" in text for text in parsed)
    assert uses == read(MemoryStore(), edited)
    assert uses[-1].text == "lib.layer_new"


def test_ten_times_the_files_take_at_most_ten_times_the_steps(walks):
    read(MemoryStore(), project(20))
    read(MemoryStore(), project(200))
    assert walks[1] <= 10 * walks[0]


@pytest.mark.parametrize("code", ["x = '\\ud800'\nlib.gone", "def f():\n x = '\\ud800'\n lib.gone\nf()"])
def test_code_that_cannot_be_encoded_is_walked_all_the_same(code):
    world = World()
    world.add("lib", "1", {"lib.py": ""})
    assert world.verdicts(f"import lib\n{code}") == ["error lib.gone"]


PYTHONS = ["3.7.17", "3.8.20", "3.9.25", "3.10.4", "3.11.9", "3.12.3", "3.13.1"]
FALLBACK = "try:\n    {}\nexcept ImportError:\n    import backport\n"


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("import os, lib\nlib.run(os.sep)\n", 1),
        (FALLBACK.format("import tomllib"), 2),
        (FALLBACK.format("from collections import Mapping"), 2),
        ("import sys\nif sys.version_info < (3, 9):\n    import backport\n", len(PYTHONS)),
        ("import platform\nif platform.python_version() == '3.9.25':\n    import backport\n", len(PYTHONS)),
    ],
)
@pytest.mark.parametrize("pythons", [PYTHONS, PYTHONS[::-1]])
def test_pythons_that_the_code_cannot_tell_apart_share_a_reading(walks, text, readings, pythons):
    store, code = MemoryStore(), [SourceFile.of("main.py", text)]
    shared = [mentions_of(store, Target(python), code) for python in pythons]
    assert len(walks) == readings
    assert shared == [mentions_of(MemoryStore(), Target(python), code) for python in pythons]


@pytest.fixture
def broken(monkeypatch):
    monkeypatch.setattr(unread, "WORTH_A_PROCESS", 1)
    return [*project(3), SourceFile.of("old.py", "def f():\n    print 'é'\n"), SourceFile.of("t.py", "(", side=True)]


def test_another_process_finds_the_same_files_that_do_not_parse(broken, parsed, tmp_path, monkeypatch):
    (tmp_path / "msgspec.py").write_text("open('was-run', 'w')\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", ["", ".", *sys.path])
    files = UnreadFiles(MemoryStore(), broken)
    files.start()
    found = list(files.findings())
    assert not parsed and not (tmp_path / "was-run").exists()
    assert len(found) == 2 and found == list(UnreadFiles(MemoryStore(), broken).findings())


@pytest.mark.parametrize(("owner", "name", "value"), [(sys, "executable", "absent"), (unread, "_HELPER", "exit(1)")])
def test_the_files_are_parsed_here_if_the_other_process_fails(broken, monkeypatch, owner, name, value):
    monkeypatch.setattr(owner, name, value)
    files = UnreadFiles(MemoryStore(), broken)
    files.start()
    assert [finding.origin.path for finding in files.findings()] == ["t.py", "old.py"]


def test_a_walk_leaves_none_of_its_classes_to_the_garbage_collector():
    world = World()
    world.add("lib", "1.0", {"lib.py": "".join(f"class C{n}:\n    def f(self): pass\n" for n in range(50))})
    gc.collect()
    gc.disable()
    try:
        before = sum(isinstance(held, Class | Function) for held in gc.get_objects())
        assert not world.check("import lib\nlib.C1().f()").breaks
        assert sum(isinstance(held, Class | Function) for held in gc.get_objects()) <= before + 2
    finally:
        gc.enable()
