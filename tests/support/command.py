"""Runs torchpin in this process on a project folder."""

import json
from typing import NamedTuple

from torchpin.cli.app import run


class Result(NamedTuple):
    """The exit status and the output of one run."""

    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def pins(self):
        return {name: pin["version"] for name, pin in self.json["pins"].items()}

    @property
    def commands(self):
        return [
            line.strip()
            for line in self.out.splitlines()
            if line.startswith(("  pip install ", "  uv lock", "  uv sync"))
        ]

    def findings(self, severity):
        return [finding for finding in self.json["findings"] if finding["severity"] == severity]


class Command:
    """Calling it writes `files`, runs a command line, and returns the JSON with `exit`, `text` and `versions` added."""

    def __init__(self, root, capsys):
        self.root, self._capsys = root, capsys
        root.mkdir(exist_ok=True)

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def __call__(self, line, files=None):
        self.write(files or {})
        name, *flags = line.split()
        status = run(
            [name, str(self.root), "--python", "3.11", "--platform", "linux", "--cpu", *flags, "--format", "json"]
        )
        out, err = self._capsys.readouterr()
        answer = {"status": None, "pins": {}, "findings": []} | json.loads(out or "{}")
        versions = {package: pin["version"] for package, pin in answer["pins"].items()}
        ids = [finding["id"] for finding in answer["findings"]]
        return answer | {"exit": status, "text": out + err, "versions": versions, "ids": ids}
