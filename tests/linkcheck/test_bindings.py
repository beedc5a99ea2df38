"""The list of a file's bindings agrees with the patterns for a single name."""

import re

import pytest

from torchpin.linkcheck.read.bindings import bindings, definition, named_store, store


@pytest.mark.parametrize(
    ("text", "stored", "defined"),
    [
        ("box.size = 1", True, False),
        ("box.size: int = 1", True, False),
        ("box.size, box.shape = pair", True, False),
        ("box.shape, box.size = pair", True, False),
        ("box.shape = box.size = 1", True, False),
        ("setattr(box, 'size', 1)", True, False),
        ("box.__setattr__('size', 1)", True, False),
        ('self.register_buffer(\n    "size", 1)', True, False),
        ("vars(box)['size'] = 1", True, False),
        ("class Box:\n    def size(self): ...", False, True),
        ("class Box:\n    size: int", False, True),
        ("class Box:\n    size = 1", False, True),
        ("box.size == 1", False, False),
        ("box.sizes = box.resize = 1", False, False),
        ("box['size'] == 1", False, False),
        ("size = 1", False, False),
        ("undef size()", False, False),
    ],
)
def test_what_binds_a_name(text, stored, defined):
    assert bindings(text).has("size") is stored
    assert bindings(text).has("size", or_defined=True) is (stored or defined)
    assert bool(re.search(f"{store('size')}|{named_store('size')}", text)) is stored
    assert bool(re.search(definition("size"), text, re.MULTILINE)) is defined
