import sys

import pytest

from tests.linkcheck.world import MemoryStore, World
from torchpin.linkcheck.unread import UnreadFiles
from torchpin.model.project import SourceFile

LINES = {
    'x = f"{ {"a": 1}["a"] }"': "3.12",
    "type Size = int": "3.12",
    "def first[T](x: T): pass": "3.12",
    "class Box[T = int]: pass": "3.13",
    "try: pass\nexcept KeyError, OSError: pass": "3.14",
    'x = t"{1}"': "3.14",
    "lazy import json": "3.15",
}


def world_of(python):
    world = World(python)
    world.add("lib", "1", {"lib.py": "kept = 1"})
    return world


@pytest.mark.parametrize("line", LINES)
def test_a_break_beside_it_is_found_in_the_project_and_in_a_wheel(line):
    world = world_of("3.15.0")
    source = f"import lib\n{line}\nlib.gone"
    world.add("user", "1", {"user.py": source})
    for code in (source, "import user"):
        [found] = world.check(code).breaks
        assert (found.use.name, found.line) == ("gone", source.count("\n") + 1)


def test_a_use_inside_a_new_f_string_in_a_function():
    code = 'import lib\ndef show[T](x: T):\n    print(f"{x["a"]}: {\n  lib.gone}")\nshow(1)'
    [found] = world_of("3.12.1").check(code).breaks
    assert (found.finding.severity, found.line) == ("error", 4)


def test_a_lazy_import_may_never_run():
    assert world_of("3.15.0").verdicts("lazy from lib import gone") == ["warning lib.gone"]


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="some of it leaves no trace in a newer parser's tree")
@pytest.mark.parametrize(("line", "needs"), LINES.items())
def test_a_target_that_is_too_old_for_it(line, needs):
    before = f"3.{int(needs[2:]) - 1}.0"
    [found] = world_of(before).check(line).breaks
    assert found.finding.id == "link-syntax" and f"needs Python {needs}" in found.finding.message


def test_files_that_do_not_parse_are_named_again_from_the_cache():
    store = MemoryStore()
    code = [SourceFile.of("new.py", "type A = int"), SourceFile.of("old.py", "def f():\n    print 'a'")]
    for _ in range(2):
        [finding] = UnreadFiles(store, code).findings()
        assert (finding.severity, str(finding.origin)) == ("warning", "old.py:2")
        assert finding.message.startswith("old.py could not be read")


def test_many_such_files_make_one_finding():
    [finding] = UnreadFiles(MemoryStore(), [SourceFile.of(f"{name}.py", "print 1") for name in "abcdef"]).findings()
    assert finding.message.startswith("a.py, b.py, c.py and 3 more files could") and len(finding.details) == 6
