import re

import pytest
from packaging.version import Version

from tests.support.usage import usage_of
from torchpin.bot.describe.copies import CopyFinder
from torchpin.bot.describe.notices import NoticeFinder, notices_between, notices_of
from torchpin.bot.proposal import Change
from torchpin.database import SHIPPED_DATABASE
from torchpin.model.project import SourceFile


def finder_of(code):
    source = SourceFile.of("train.py", code)
    return NoticeFinder([source], usage_of(source))


def touched(code, old, new):
    finder = finder_of(code)
    return [
        (str(notice.version), place.line)
        for notice in notices_between("torch", old, new)
        for place in finder.places(notice)
    ]


def test_every_minor_release_of_torch_has_notices():
    releases = [f"1.{minor}" for minor in range(5, 14)] + [f"2.{minor}" for minor in range(17)]
    assert {notice.version for notice in notices_of("torch")} >= set(map(Version, releases))


def test_every_notice_is_well_formed_and_can_match():
    packages = [folder.name for folder in (SHIPPED_DATABASE / "notices").iterdir() if folder.is_dir()]
    for notice in (notice for package in packages for notice in notices_of(package)):
        assert notice.summary.endswith(".") and notice.summary.count("`") % 2 == 0
        assert notice.source and notice.link.startswith("https://")
        for pattern in notice.uses:
            code = "import torch\n" + re.sub(r"=\)$", "=1)", pattern).replace("*", "any").join(("x = ", "\n"))
            assert [place.line for place in finder_of(code).places(notice)] == [2], pattern


@pytest.mark.parametrize(
    ("code", "old", "new", "expected"),
    [
        ("import torch as t\nt.masked_select(a, b)\nx.masked_select(m)\n", "1.4.0", "1.5.0", [("1.5", 2), ("1.5", 3)]),
        ("from torch import masked_select\nmasked_select(a, b)\n", "1.4.0+cpu", "1.6.0+cpu", [("1.5", 2)]),
        ("import torch\ntorch.masked_select(a, b)\n", "1.5.0", "1.5.1", []),
        ("import torch\ntorch.masked_select(a, b)\n", "1.5.0", "1.4.0", []),
        ("# torch.masked_select(a, b)\n", "1.4.0", "1.5.0", []),
        ("import torch\ntorch.load(f)\ntorch.load(\n    f, weights_only=True)\n", "2.5.1", "2.6.0", [("2.6", 2)]),
        ("from torch import load\nload(f, weights_only=True)\n", "2.5.1", "2.6.0", []),
        ("import torch\ntorch.linspace(0, 1)\ntorch.linspace(0, 1, 5)\n", "1.10.2", "1.11.0", [("1.11", 2)]),
        ("import torch\ntorch.max(x)\ntorch.max(x, 1)\ntorch.max(x, dim=1)\n", "1.6.0", "1.7.0", [("1.7", 2)]),
        ("data_iter.next()\nnext(data_iter)\nnode.next\n", "1.12.1", "1.13.0", [("1.13", 1)]),
        ("import torch\ntorch.hub.load_state_dict_from_url(url)\n", "2.15.0", "2.16.0", []),
    ],
)
def test_lists_the_lines_that_a_move_touches(code, old, new, expected):
    assert touched(code, old, new) == expected


def test_finds_copies_of_the_old_version(tmp_path):
    files = {
        ".github/workflows/ci.yml": 'torch-version: ["1.3.1", "1.4.0"]\npython: 1.4.0\n',
        "app/Dockerfile": "FROM pytorch/pytorch:1.4-cuda10.1\nARG TORCH_VERSION=1.4.0\nRUN pip install torch==1.4.1\n",
        "app/install.sh": "pip install torchtext==1.4.0\npip install -i https://me:secret@host/ torch==1.4.0+cpu\n",
        "app/requirements.txt": "torch==1.4.0\n",
        "other/Dockerfile": "RUN pip install torch==1.4.0\n",
    }
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)

    copies = CopyFinder(tmp_path, tmp_path / "app").find(
        [Change("torch", "1.4.0", "1.5.0", "")], ["app/requirements.txt"]
    )
    assert list(map(str, copies)) == [
        ".github/workflows/ci.yml:1",
        "app/Dockerfile:1",
        "app/Dockerfile:2",
        "app/install.sh:2",
    ]
    assert "secret" not in copies[-1].text
