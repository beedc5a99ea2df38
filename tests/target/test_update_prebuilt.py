import runpy
import subprocess
from pathlib import Path

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts/update_prebuilt.py"))

WORKFLOW = """
jobs:
  release: {runs-on: ubuntu-latest}
  wheels:
    strategy:
      matrix:
        os: [ubuntu-22.04]
        python-version: [3.9, 3.10]
        torch-version: [2.4.0, 2.5.1, 2.6.0.dev20241001]
        cuda-version: [12.3.2]
        cxx11_abi: [FALSE, TRUE]
        exclude:
          - {torch-version: 2.4.0, python-version: 3.10}
"""
README = """
#### PyTorch 2.8

pip install pyg_lib torch_scatter -f https://data.pyg.org/whl/torch-2.8.0+${CUDA}.html

|           | `cpu` | `cu126` |
|-----------|-------|---------|
| **Linux** | ✅    | ✅      |
| **macOS** | ✅    |         |
"""


def repository(folder, path, text):
    (folder / "maker" / path).parent.mkdir(parents=True, exist_ok=True)
    (folder / "maker" / path).write_text(text, encoding="utf-8")
    git = ["git", "-C", folder / "maker", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in ("init -q", "add .", "commit -qm first", "tag v1.0", "tag v1.1"):
        subprocess.run([*git, *command.split()], check=True)
    return SCRIPT["Repository"](folder, "maker")


def test_a_matrix_becomes_rows_without_its_exclusions_and_nightlies(tmp_path):
    maker = repository(tmp_path, ".github/workflows/publish.yml", WORKFLOW)
    rows = SCRIPT["merged"](SCRIPT["release_wheels"](maker, {}))
    assert [row[:7] for row in rows] == [
        ("1.0 1.1", "2.4", "cu12?", "linux-x86_64", "3.9", "cu123", "2.32"),
        ("1.0 1.1", "2.5", "cu12?", "linux-x86_64", "3.9 3.10", "cu123", "2.32"),
    ]


def test_only_ticked_pages_are_known(tmp_path):
    pages = SCRIPT["pyg_pages"](repository(tmp_path, "README.md", README))
    assert set(pages) == {("2.8", "cpu", "linux"), ("2.8", "cu126", "linux"), ("2.8", "cpu", "macos")}
    assert list(pages["2.8", "cpu", "linux"]) == ["pyg-lib", "torch-scatter"]
