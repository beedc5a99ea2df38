"""A wheel may hold a module both compiled and as source. Python loads the compiled one."""

import pytest

from tests.linkcheck.world import World

CYTHON_SOURCE = """
    import cython
    from cython.cimports.p.error import err_check
    from cython.operator import dereference

    @cython.cclass
    class Frame: ...
"""


def verdicts(source, code, *, compiled=("p/core.abi3.so",), with_cython=False):
    world = World()
    world.add("p", "1", {"p/__init__.py": "from p import core", "p/core.py": source} | dict.fromkeys(compiled, b""))
    if with_cython:
        world.add("cython", "3", {"cython.py": ""})
    return world.verdicts(code)


@pytest.mark.parametrize("with_cython", [False, True])
@pytest.mark.parametrize("extension", ["p/core.abi3.so", "p/core.cp310-win_amd64.pyd"])
def test_what_was_meant_for_cython_is_not_imported_at_run_time(extension, with_cython):
    assert verdicts(CYTHON_SOURCE, "from p.core import Frame", compiled=[extension], with_cython=with_cython) == []


@pytest.mark.parametrize("compiled", [[], ["p/core.pyx"], ["p/other.abi3.so"]])
def test_a_module_that_was_not_compiled_does_import_cython(compiled):
    assert verdicts("import cython", "import p", compiled=compiled) == ["error cython"]


def test_cython_may_add_names_that_only_a_pxd_file_declares():
    assert verdicts(CYTHON_SOURCE, "from p.core import AnEnum") == []


def test_its_other_imports_still_run():
    assert verdicts("import cython\nimport yaml", "import p") == ["error yaml"]


def test_plain_source_still_says_which_names_the_compiled_module_has():
    assert verdicts("def kept(): ...", "from p.core import kept, gone") == ["error p.core.gone"]
