"""Packages that exist only in memory."""

import zlib
from textwrap import dedent

from packaging.version import Version

from torchpin.linkcheck.checker import LinkChecker
from torchpin.model.errors import UnreadableArchive
from torchpin.model.ports import Member
from torchpin.model.project import SourceFile
from torchpin.model.release import DistFile, Metadata, Release
from torchpin.model.target import Target


class MemoryStore:
    def __init__(self):
        self.entries = {}

    def get(self, space, key):
        return self.entries.get((space, key))

    def get_many(self, space, keys):
        return {key: self.entries[space, key] for key in keys if (space, key) in self.entries}

    def put(self, space, key, value):
        self.entries[space, key] = value


class MemoryArchive:
    def __init__(self, files):
        self.files = {path: text if isinstance(text, bytes) else dedent(text).encode() for path, text in files.items()}
        self.damaged = ""  # the method that fails
        self.reads = []

    def members(self):
        if self.damaged == "members":
            raise UnreadableArchive("it is not a zip file")
        return {path: Member(len(content), zlib.crc32(content)) for path, content in self.files.items()}

    def read(self, paths):
        if self.damaged == "read":
            raise UnreadableArchive("a checksum is wrong")
        self.reads += paths
        return {path: self.files[path] for path in paths}


class World:
    """An index. The release added last is the one pinned, unless a test says otherwise."""

    def __init__(self, python="3.10.14"):
        self.target = Target(python)
        self.store = MemoryStore()
        self.archives = {}
        self.extras = {}
        self.pins = {}

    def add(self, name, version, files, *, uploaded="2024-01-01", sdist=False):
        filename = f"{name}-{version}.tar.gz" if sdist else f"{name}-{version}-py3-none-any.whl"
        release = Release(name, Version(version), DistFile(filename, filename, f"hash of {filename}"), uploaded)
        self.archives[release] = MemoryArchive(files)
        self.pins[name] = release
        return release

    def releases(self, name):
        return sorted((each for each in self.archives if each.name == name), key=lambda r: r.version, reverse=True)

    def metadata(self, release):
        return Metadata(extras=self.extras.get(release.name, {}))

    def archive(self, release):
        return self.archives[release]

    def checker(self, code=""):
        files = [SourceFile.of("main.py", dedent(code))] if code and isinstance(code, str) else list(code)
        return LinkChecker(self, self.store, self.target, files)

    def check(self, code="", direct=(), opaque=()):
        return self.checker(code).check(self.pins, direct, opaque=opaque)

    def verdicts(self, code="", **options):
        """Such as ["error lib.gone"]."""
        found = self.check(code, **options).breaks
        return [f"{each.finding.severity} {each.use.module}.{each.use.name}".rstrip(".") for each in found]

    def lessons(self, code):
        """For the first break: the terms of each lesson, with "absent" for a package to add."""
        learnt = self.checker(code).learn(self.check(code).breaks[0], self.pins)
        assert all(lesson.holds(self.pins) for lesson in learnt)
        return [[(t.name, "absent" if t.if_absent else str(t.versions)) for t in lesson.terms] for lesson in learnt]
