"""The work that reading a project takes, counted."""

import ast

import pytest

from tests.linkcheck.world import MemoryStore, World
from torchpin.linkcheck.checker import mentions_of
from torchpin.linkcheck.unread import unread_files
from torchpin.linkcheck.walk.walker import Walk
from torchpin.model.project import SourceFile
from torchpin.model.target import Target
from torchpin.rules.usage import CodeSearch


def project(size):
    model = "import lib\nfrom base import build\ndef make_{0}():\n    return build(lib.layer_{0})\n"
    models = [SourceFile.of(f"model_{number}.py", model.format(number)) for number in range(size)]
    return [SourceFile.of("base.py", "def build(layer):\n    return layer()\n"), *models]


def read(store, code):
    assert not list(unread_files(store, code))
    return CodeSearch(lambda: mentions_of(store, Target("3.10.4"), code)).uses(["lib.layer_*"])


@pytest.fixture
def parsed(monkeypatch):
    texts, parse = [], ast.parse
    monkeypatch.setattr(ast, "parse", lambda text, *rest, **more: texts.append(text) or parse(text, *rest, **more))
    return texts


@pytest.fixture
def walks(monkeypatch):
    started, start = [], Walk.__init__
    monkeypatch.setattr(
        Walk, "__init__", lambda walk, *rest, **more: started.append(walk) or start(walk, *rest, **more)
    )
    return started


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
    assert walks[1].steps <= 10 * walks[0].steps


@pytest.mark.parametrize("code", ["x = '\\ud800'\nlib.gone", "def f():\n x = '\\ud800'\n lib.gone\nf()"])
def test_code_that_cannot_be_encoded_is_walked_all_the_same(code):
    world = World()
    world.add("lib", "1", {"lib.py": ""})
    assert world.verdicts(f"import lib\n{code}") == ["error lib.gone"]
