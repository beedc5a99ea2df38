"""A virtual environment whose packages a test writes, as an installer would."""

import json
import sys
import venv
from hashlib import sha256


class Site:
    def __init__(self, root):
        venv.create(root, symlinks=sys.platform != "win32")
        self.root = root
        self.folder = next(root.rglob("site-packages"))

    def write(self, files):
        for path, content in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_bytes(_as_bytes(content))

    def add(self, name, version, files, requires=(), *, direct=None, installer="pip"):
        record = f"{name.replace('-', '_')}-{version}.dist-info"
        needs = "".join(f"Requires-Dist: {line}\n" for line in requires)
        files = {
            **files,
            f"{record}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
            f"{record}/INSTALLER": installer,
            **({f"{record}/direct_url.json": json.dumps(direct)} if direct else {}),
        }
        contents = {path: _as_bytes(content) for path, content in files.items()}
        rows = (f"{path},sha256={sha256(each).hexdigest()},{len(each)}\n" for path, each in contents.items())
        self.write({**files, f"{record}/RECORD": "".join(rows)})


def _as_bytes(content):
    return content.encode() if isinstance(content, str) else content
