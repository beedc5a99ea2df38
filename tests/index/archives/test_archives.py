import random
import zipfile
import zlib
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.distributions import make_tar, make_zip
from torchpin.index.archives import zips
from torchpin.index.archives.remote import RemoteFile
from torchpin.index.archives.sdists import read_sdist_metadata
from torchpin.index.archives.wheels import read_wheel_metadata
from torchpin.model.errors import UnreadableArchive
from torchpin.model.release import DistFile


class InMemory(RemoteFile):
    def __init__(self, content, filename="a-1.0-py3-none-any.whl"):
        super().__init__(None, DistFile(filename, "https://index.invalid/", size=len(content)))
        self._held, self._is_verified = (0, content), True


def unzip(content):
    remote = InMemory(content)
    directory = zips.read_directory(remote)
    contents = zips.read_members(remote, directory.values())
    return {path: contents[entry] for path, entry in directory.items()}


def damaged(content):
    changes = st.lists(st.tuples(st.integers(0, len(content) - 1), st.integers(0, 255)), min_size=1, max_size=4)
    return changes.map(dict).map(lambda new: bytes(new.get(at, byte) for at, byte in enumerate(content)))


@given(st.dictionaries(st.text("abé.", min_size=1), st.binary()), st.sampled_from([0, 8]))
def test_zip_contents_survive(files, method):
    assert unzip(make_zip(files, method)) == files


@pytest.mark.parametrize("place", [0, 1500, 3000])
def test_metadata_is_found_wherever_the_directory_lists_it(server, open_index, place):
    files = [(f"a/module_{number}.py", b"") for number in range(3000)]
    files.insert(place, ("a-1.0.dist-info/METADATA", b"Name: a"))
    files.append(("a/_vendor/a-9.dist-info/METADATA", b"Name: other"))
    server.add("a", "1.0", raw=make_zip(dict(files)))
    index = open_index()
    assert read_wheel_metadata(RemoteFile(index.packages.http, index.releases("a")[0].file)) == b"Name: a"
    if place == 3000:  # the usual one: most of the directory is never fetched
        assert index.packages.http.bytes < 50_000


def test_zip64_is_read(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    files = {"a.py": b"x" * 50, "b.py": b"y" * 50}
    content = make_zip(files)
    assert b"PK\x06\x06" in content
    assert unzip(content) == files


@given(damaged(make_zip({"a.py": b"x = 1\n" * 9, "b.py": b"y = 2"})))
def test_a_damaged_zip_never_gives_other_contents(content):
    with suppress(UnreadableArchive):
        assert set(unzip(content).values()) <= {b"x = 1\n" * 9, b"y = 2"}


@given(damaged(make_tar({"a-1/PKG-INFO": "Name: a\nRequires-Dist: b\n"})))
def test_a_damaged_tar_is_unreadable_at_worst(content):
    with suppress(UnreadableArchive):
        assert isinstance(read_sdist_metadata(InMemory(content, "a-1.tar.gz"), "a").requires, tuple)


def test_an_oversized_member_is_refused_before_it_is_unpacked(monkeypatch):
    monkeypatch.setattr(zips, "MEMBER_LIMIT", 1000)
    with pytest.raises(UnreadableArchive, match="member over"):
        unzip(make_zip({"a.py": b"0" * 1001}))


def test_a_wheel_is_read_in_merged_parts(server, open_index):
    noise = random.Random(0).randbytes(1 << 20)
    sources = {f"a/m{n}.py": f"n = {n}".encode() for n in range(50)}
    others = {"a/x.so": noise, "a-1.0.data/purelib/b.py": "b", "a-1.0.data/scripts/run": "", "a/y.so": noise}
    (wheel,) = server.add("a", "1.0", files=sources | others)
    index = open_index()
    archive = index.archive(index.releases("a")[0])
    assert archive.members()["b.py"].fingerprint == (1, zlib.crc32(b"b"))
    assert not any(".data" in path for path in archive.members())
    assert archive.read([*sources, "b.py", "absent.py"]) == sources | {"b.py": b"b"}
    assert sum(path.endswith(".whl") for path in server.paths) == 3
    assert index.packages.http.bytes < len(wheel.content) / 10


@pytest.mark.parametrize(
    ("paths", "installed"),
    [
        (["setup.py", "a/__init__.py", "tests/__init__.py"], ["a/__init__.py"]),
        (["setup.py", "src/b/__init__.py", "src/b/c.pyi"], ["b/__init__.py", "b/c.pyi"]),
        (["setup.py", "a.py", "other.py"], ["a.py"]),
        (["py/a.egg-info/top_level.txt", "py/listed/x.py", "py/b/__init__.py"], ["listed/x.py"]),
    ],
)
def test_an_sdist_is_mapped_to_site_packages(server, open_index, paths, installed):
    server.add("a", "1.0", tags=(), sdist=True, raw=make_tar({f"a-1.0/{path}": "listed" for path in paths}))
    index = open_index()
    archive = index.archive(index.releases("a")[0])
    assert archive.read(archive.members()) == dict.fromkeys(installed, b"listed")


@pytest.mark.parametrize(("filename", "pack"), [("a-1.tar.gz", make_tar), ("a-1.zip", make_zip)])
@pytest.mark.parametrize(
    ("files", "requires"),
    [
        ({"A.egg-info/requires.txt": "b\n\n[x:os_name=='nt']\nc"}, ("b", "c ; (os_name=='nt') and extra == \"x\"")),
        ({"a.egg-info/SOURCES.txt": ""}, ()),
        ({"pyproject.toml": "[project]\ndependencies = ['b>1']"}, ("b>1",)),
        ({"setup.cfg": "[options]\ninstall_requires =\n  b  # why\n  c"}, ("b", "c")),
        ({"setup.py": "setup(name='a')"}, ()),
        ({"setup.py": "setup(install_requires=compute())"}, None),
    ],
)
def test_an_sdist_states_its_requirements_or_is_unknown(filename, pack, files, requires):
    files = {"PKG-INFO": "Metadata-Version: 1.1\nName: a\n", **files}
    declared = read_sdist_metadata(InMemory(pack({f"a-1/{p}": text for p, text in files.items()}), filename), "a")
    assert (declared.requires if declared.known else None) == requires
