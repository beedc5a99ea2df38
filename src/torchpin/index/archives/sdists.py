"""Reads a source distribution without running any of it."""

import io
import lzma
import re
import tarfile
import threading
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from configparser import Error as ConfigError
from configparser import RawConfigParser

from msgspec import msgpack
from packaging.utils import canonicalize_name
from zlib_ng import gzip_ng, zlib_ng

from torchpin.index.archives import zips
from torchpin.index.archives.remote import Damaged, RemoteFile, identity
from torchpin.index.simple.declared import Declared, parse_metadata
from torchpin.model.errors import NoSources, UnreadableArchive
from torchpin.model.ports import Member, Store

UNPACKED_LIMIT = 512 << 20

_SPACE = "sdist-directory-2"
_GLIMPSE = 4096
_SOURCES = (".py", ".pyi", ".pyx", "/py.typed")
_STATIC_FILE = re.compile(r"PKG-INFO|pyproject\.toml|setup\.(?:cfg|py)|(?:[^/]+/){0,2}[^/]+\.egg-info/[^/]+")
_NOT_INSTALLED = {"test", "tests", "testing", "doc", "docs", "example", "examples", "benchmarks", "scripts", "tools"}

_Filter = Callable[[str], object]


class SdistArchive:
    """Implements model.ports.Archive for the Python sources. What a build would generate or compile is missing."""

    def __init__(self, remote: RemoteFile, store: Store, name: str) -> None:
        self._remote = remote
        self._store = store
        self._name = name
        self._lock = threading.RLock()
        self._members: dict[str, Member] | None = None
        self._sources: dict[str, bytes] | None = None

    def members(self) -> Mapping[str, Member]:
        with self._lock:
            if self._members is None:
                key = identity(self._remote.file)
                if stored := self._store.get(_SPACE, key):
                    self._members = msgpack.decode(stored, type=dict[str, Member])
                else:
                    sources = self._load().items()
                    self._members = {path: Member(len(text), zlib_ng.crc32(text)) for path, text in sources}
                    self._store.put(_SPACE, key, msgpack.encode(self._members))
            if not self._members:
                raise NoSources(f"only a build can tell what {self._remote.file.filename} installs")
            return self._members

    def read(self, paths: Iterable[str]) -> Mapping[str, bytes]:
        return {path: self._load()[path] for path in paths if path in self.members()}

    def _load(self) -> dict[str, bytes]:
        with self._lock:
            if self._sources is None:
                files = extract(self._remote, lambda path: path.endswith((*_SOURCES, ".egg-info/top_level.txt")))
                self._sources = _as_installed(files, self._name)
                self._remote.forget()
            return self._sources


def read_sdist_metadata(remote: RemoteFile, name: str) -> Declared:
    files = extract(remote, lambda path: bool(_STATIC_FILE.fullmatch(path)))
    texts = {path: content.decode("utf-8-sig", "replace") for path, content in files.items()}
    declared = parse_metadata(texts.get("PKG-INFO", ""))
    if declared.requires or declared.binding:
        return declared
    egg_info = _egg_info_folder(files, name)
    if egg_info and f"{egg_info}/requires.txt" in texts:
        return declared._replace(requires=tuple(_from_requires_txt(texts[f"{egg_info}/requires.txt"])))
    for requires in (_from_pyproject(texts.get("pyproject.toml", "")), _from_setup_cfg(texts.get("setup.cfg", ""))):
        if requires is not None:
            return declared._replace(requires=requires)
    # setuptools leaves requires.txt out when there is nothing to list, and distutils had no requirements at all.
    plain_setup = "setup.py" in texts and not re.search(r"_requires?\b|\*\*|pbr", texts["setup.py"])
    return declared._replace(known=bool(egg_info) or plain_setup)


def extract(remote: RemoteFile, wanted: _Filter, glimpsed: _Filter = lambda path: False) -> dict[str, bytes]:
    """The wanted files, by their path below the archive's one top folder, and the first bytes of the `glimpsed`."""
    return remote.checked(lambda: _extract_once(remote, wanted, glimpsed))


def _extract_once(remote: RemoteFile, wanted: _Filter, glimpsed: _Filter) -> dict[str, bytes]:
    if remote.file.filename.endswith(".zip"):
        entries = {_below_top(path): entry for path, entry in zips.read_directory(remote).items()}
        entries = {path: entry for path, entry in entries.items() if wanted(path) or glimpsed(path)}
        contents = zips.read_members(remote, entries.values())
        return {path: contents[entry][: None if wanted(path) else _GLIMPSE] for path, entry in entries.items()}
    filename, files, kept = remote.file.filename, {}, 0
    try:
        with _open_tar(remote.whole()) as archive:
            for count, member in enumerate(archive):
                if count >= zips.MOST_MEMBERS or member.offset_data + member.size > UNPACKED_LIMIT:
                    raise UnreadableArchive(f"{filename} has too many members or is too large once unpacked")
                path = _below_top(member.name)
                if member.isfile() and wanted(path) and (stream := archive.extractfile(member)):
                    kept += member.size
                    if member.size > zips.MEMBER_LIMIT or kept > zips.READ_LIMIT:
                        raise UnreadableArchive(f"{filename} has sources that are too large to read")
                    files[path] = stream.read()
                elif member.isfile() and glimpsed(path) and (stream := archive.extractfile(member)):
                    files[path] = stream.read(_GLIMPSE)
            archive.fileobj.read(1 << 20)  # the compression's checksum comes after the last member
    except (tarfile.TarError, OSError, EOFError, ValueError, RecursionError, zlib_ng.error, lzma.LZMAError) as error:
        raise Damaged(f"{filename} is not a sound tar file") from error
    return files


def _open_tar(content: bytes) -> tarfile.TarFile:
    if content.startswith(b"\x1f\x8b"):  # zlib-ng inflates twice as fast as the zlib that tarfile would use
        return tarfile.TarFile(fileobj=gzip_ng.GzipNGFile(fileobj=io.BytesIO(content)), tarinfo=_BoundedHeader)
    return tarfile.open(fileobj=io.BytesIO(content), tarinfo=_BoundedHeader)


class _BoundedHeader(tarfile.TarInfo):
    """tarfile reads a long-name or pax header into memory, whatever size it claims."""

    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        if self.size < 0 or (not self.isfile() and self.size > 1 << 20):
            raise tarfile.ReadError("oversized header")
        return super()._proc_member(archive)  # type: ignore[misc, no-any-return]  # tarfile's hook for subclasses


def _below_top(path: str) -> str:
    return "" if "../" in path else path.removeprefix("./").partition("/")[2]


def _egg_info_folder(paths: Iterable[str], name: str) -> str | None:
    folders = {path.rpartition("/")[0] for path in paths if ".egg-info/" in path}
    own = [folder for folder in folders if canonicalize_name(folder.rpartition("/")[2]) == f"{name}-egg-info"]
    return min(own, key=lambda folder: (folder.count("/"), folder), default=None)


def _as_installed(files: dict[str, bytes], name: str) -> dict[str, bytes]:
    egg_info = _egg_info_folder(files, name) or ""
    listed = set(files.get(f"{egg_info}/top_level.txt", b"").decode(errors="replace").split())
    beside_egg_info = [egg_info[: egg_info.rfind("/") + 1]] if egg_info else []
    for root in (*beside_egg_info, "src/", "", "lib/", "python/"):
        below = {path[len(root) :]: text for path, text in files.items() if path.startswith(root)}
        tops = listed or _likely_top_level(below, name)
        if found := {path: text for path, text in below.items() if path.endswith(_SOURCES) and _top(path) in tops}:
            return found
    return {}


def _top(path: str) -> str:
    return path.partition("/")[0].partition(".")[0]


def _likely_top_level(paths: Iterable[str], name: str) -> set[str]:
    packages = {_top(path) for path in paths if path.partition("/")[2] == "__init__.py"}
    return (packages - _NOT_INSTALLED) | {_top(path) for path in paths if canonicalize_name(_top(path)) == name}


def _from_requires_txt(text: str) -> Iterator[str]:
    """Sections are headed [extra], [:marker] or [extra:marker]."""
    extra = marker = ""
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            extra, _, marker = line.strip("[]").partition(":")
        elif line and not line.startswith("#"):
            yield _with_conditions(line, extra, marker)


def _with_conditions(line: str, extra: str = "", marker: str = "") -> str:
    requirement, _, own = line.partition(";")
    conditions = [f"({text.strip()})" for text in (own, marker) if text.strip()]
    conditions += [f'extra == "{extra}"'] if extra else []
    return f"{requirement.strip()} ; {' and '.join(conditions)}" if conditions else requirement.strip()


def _from_pyproject(text: str) -> tuple[str, ...] | None:
    try:
        project = tomllib.loads(text)["project"]
        if "dependencies" in project.get("dynamic", ()):
            return None
        groups = {"": project.get("dependencies", []), **project.get("optional-dependencies", {})}
        return tuple(_with_conditions(line, extra) for extra, lines in groups.items() for line in lines)
    except (tomllib.TOMLDecodeError, RecursionError, AttributeError, KeyError, TypeError):
        return None


def _from_setup_cfg(text: str) -> tuple[str, ...] | None:
    parser = RawConfigParser(strict=False, inline_comment_prefixes="#")
    try:
        parser.read_string(text)
        groups = {"": parser.get("options", "install_requires")}
    except ConfigError:
        return None
    if parser.has_section("options.extras_require"):
        groups |= parser["options.extras_require"]
    if any(value.strip().startswith("file:") for value in groups.values()):
        return None
    return tuple(
        _with_conditions(line, extra) for extra, value in groups.items() for line in value.splitlines() if line.strip()
    )
