"""Which files on an environment's search path belong to which package.

The disk says what is there, and the records only say whose it is: files are deleted, added and edited after an install.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from torchpin.files import text_or_empty
from torchpin.index.installed.archive import CODE, DiskArchive, DiskFile, disk_file, files_below
from torchpin.index.installed.records import Record
from torchpin.project.locks.environment import InstalledEnvironment, PathEntry

UNRECORDED = "unrecorded-files"  # stands for a package that has whatever no other claims

_LIBRARY = re.compile(r"(?!\.\./).*\.(?:so(?:\.[\d.]+)?|pyd|dll|dylib)")

UsualModules = Callable[[str], Sequence[str]]  # the modules that a package is known to have


class Layout:
    def __init__(self, environment: InstalledEnvironment, usual_modules: UsualModules) -> None:
        self._usual_modules = usual_modules
        self.records: dict[str, Record] = {}
        self.archives: dict[str, DiskArchive] = defaultdict(DiskArchive)
        self.checkouts: set[str] = set()  # the packages whose files are somebody's working copy
        self.lost: dict[str, list[str]] = defaultdict(list)  # each package's libraries that are gone
        self.overwritten: dict[str, dict[str, str]] = defaultdict(dict)  # those that are another's now, and whose
        self._hidden: list[Record] = []
        for pin, path in environment.distributions:
            if pin.name in self.records:
                self._hidden.append(Record(path))
            else:
                self.records[pin.name] = Record(path)
        self._taken: set[str] = set()  # top-level modules that an earlier place on the path has
        sites = [entry.path for entry in environment.search_path if not entry.added_by]
        for entry in environment.search_path:
            if not entry.added_by or entry.path.suffix == ".egg":
                self._add_site(entry.path)
            elif any(record.folder == entry.path and record.path.suffix == ".dist-info" for record in self._all):
                self._add_site(entry.path)  # another environment's, lent to this one
            elif self._adder(entry) or not any(map(entry.path.is_relative_to, sites)):
                self._add_checkout(entry)
        for name, record in self.records.items():
            if record.is_editable:
                self._follow_hook(name, record)
        self.archives[UNRECORDED].files.update(_conda_libraries(environment.prefix))
        for name, record in self.records.items():
            if not (record.hashes or self.archives[name].files):
                self.archives[name].problem = f"{record.path.name} does not say which files are its own"

    @property
    def _all(self) -> list[Record]:
        return [*self.records.values(), *self._hidden]

    def _add_site(self, folder: Path) -> None:
        if not os.path.isdir(folder):
            self.archives[UNRECORDED].problem = f"{folder.name} is on the path, and is no folder"
            return
        records = {name: record for name, record in self.records.items() if record.folder == folder}
        owners: dict[str, list[str]] = defaultdict(list)
        for name, record in records.items():
            for path in record.hashes:
                owners[path].append(name)
        homes = _homes(records, self._usual_modules)
        found = dict(files_below(str(folder)))
        for path in filter(_LIBRARY.fullmatch, owners):
            self._note_damage(path, found.get(path), {name: records[name] for name in owners[path]})
        for path, file in self._not_hidden(found):
            for name in owners.get(path, ()):
                self.archives[name].files[path] = file._replace(recorded=records[name].hashes[path])
            if path not in owners and CODE.search(path):
                self.archives[_nearest(homes, path)].files[path] = file

    def _note_damage(self, path: str, file: DiskFile | None, owners: Mapping[str, Record]) -> None:
        writer = next((name for name, record in owners.items() if file and record.size_of(path) == file.size), None)
        for name, record in owners.items():
            if file is None and record.is_exact and not os.path.exists(record.folder / path):
                self.lost[name].append(path)
            elif writer and record.size_of(path) not in (None, owners[writer].size_of(path)):
                self.overwritten[name][path] = writer

    def _add_checkout(self, entry: PathEntry) -> None:
        """`setup.py develop` leaves its record in the checkout, and a later editable install leaves a .pth file."""
        beside = (name for name, record in self.records.items() if record.folder == entry.path)
        owner = self._adder(entry) or next(beside, UNRECORDED)
        self.checkouts.add(owner)
        self.archives[owner].files.update(self._not_hidden(dict(files_below(str(entry.path), checkout=True))))

    def _adder(self, entry: PathEntry) -> str | None:
        """The editable package whose .pth file names this folder."""
        file = entry.added_by
        for name, record in self.records.items():
            if file and record.folder == file.parent and file.name in record.hashes and record.is_editable:
                return name
        return None

    def _follow_hook(self, name: str, record: Record) -> None:
        archive, redirects = self.archives[name], record.redirects()
        hooks = [path for path in archive.files if "/" not in path and path in record.hashes]
        if not (redirects or name in self.checkouts) and any(path.endswith(".py") for path in hooks):
            archive.problem = "it is an editable install whose import hook only running it would explain"
        self.checkouts.add(name)
        for path in hooks:
            del archive.files[path]
        found: dict[str, DiskFile] = {}
        for module, place in redirects.items():
            stem = module.replace(".", "/")
            if file := disk_file(str(place)):
                found[f"{stem}.{place.name.partition('.')[2]}"] = file
            else:
                found.update(files_below(str(place), f"{stem}/", checkout=True))
        archive.files.update(self._not_hidden(found))

    def _not_hidden(self, files: Mapping[str, DiskFile]) -> list[tuple[str, DiskFile]]:
        """Less the modules of earlier places. Only a namespace package spans several."""
        visible = [(path, file) for path, file in files.items() if _top(path) not in self._taken]
        whole = (path for path, _ in visible if path.partition("/")[2] in ("", "__init__.py") and CODE.search(path))
        self._taken.update({_top(path) for path in whole if not _extends_its_path(files[path])})
        return visible


def _homes(records: Mapping[str, Record], usual_modules: UsualModules) -> dict[str, str]:
    """The package that each folder or top-level module belongs to. Debian's and conda's may list no files."""
    homes: dict[str, str] = {}
    for name, record in records.items():
        if not any(map(CODE.search, record.hashes)) and not record.is_editable:
            modules: Sequence[str] = record.top_level or (*usual_modules(name), name.replace("-", "_"))
            # lazr.uri is one of several in the namespace that its top_level.txt names.
            homes |= {module.replace(".", "/"): name for module in (*modules, name.replace("-", "."))}
    for name, record in records.items():
        homes |= {path.rpartition("/")[0]: name for path in record.hashes if "/" in path}
    return homes


def _nearest(homes: Mapping[str, str], path: str) -> str:
    place = path if "/" in path else _top(path)
    while place and place not in homes:
        place = place.rpartition("/")[0]
    return homes.get(place, UNRECORDED)


def _top(path: str) -> str:
    folder, slash, _ = path.partition("/")
    return folder if slash else path.partition(".")[0]


def _extends_its_path(file: DiskFile) -> bool:
    """Namespace packages from before Python 3.3 have an __init__.py."""
    text = text_or_empty(Path(file.location)) if file.location.endswith("__init__.py") else ""
    return "extend_path" in text or "declare_namespace" in text


def _conda_libraries(prefix: Path) -> Iterator[tuple[str, DiskFile]]:
    """Conda keeps shared libraries beside Python, where its packages find them."""
    if os.path.isdir(prefix / "conda-meta"):
        for path in (*prefix.glob("lib/*.so*"), *prefix.glob("Library/bin/*.dll")):
            if file := disk_file(str(path)):
                yield f"../lib/{path.name}", file
