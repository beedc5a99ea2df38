"""Which shared libraries the machine that torchpin runs on has, for judging an installed environment."""

import os
from functools import cache
from pathlib import Path

_LOADERS_LIST = Path("/etc/ld.so.cache")


def system_has(name: str) -> bool:
    folders = os.environ.get("PATH" if name.endswith(".dll") else "LD_LIBRARY_PATH", "").split(os.pathsep)
    return f"/{name}\0".encode() in _listed() or any(
        os.path.exists(os.path.join(each, name)) for each in folders if each
    )


@cache
def _listed() -> bytes:
    return _LOADERS_LIST.read_bytes() if _LOADERS_LIST.is_file() else b""
