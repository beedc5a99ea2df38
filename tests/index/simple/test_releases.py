import threading
import time

import pytest

from tests.support.index_server import IndexServer
from torchpin.index.simple import client
from torchpin.model.errors import IndexUnavailable, InputError
from torchpin.model.release import Dependency, Rejection

LINUX = "manylinux2014_x86_64"


def versions(index, name):
    return [str(release.version) for release in index.releases(name)]


@pytest.mark.parametrize("mode", ["json", "html"])
def test_each_release_has_its_best_file_or_a_reason(server, open_index, mode):
    server.mode, server.compress = mode, True
    server.add("A.b", "1.0", tags=["py3-none-any", f"cp310-cp310-{LINUX}", f"2-cp310-cp310-{LINUX}"], sdist=True)
    server.add("A.b", "2.0", tags=[f"cp38-cp38-{LINUX}", "cp39-cp39-win_amd64"])
    server.add("A.b", "3.0", tags=[f"cp311-cp311-{LINUX}"], sdist=True)
    server.add("A.b", "4.0", tags=(), sdist=True, files={"a_b/fast.c": ""})
    server.add("A.b", "5.0", tags=[f"cp312-cp312-{LINUX}"], requires_python=">=3.12")
    server.add("A.b", "10.0", uploaded="2024-01-01")
    late, python, sdist, compiled, no_wheel, best = open_index(as_of="2024-01-01").releases("a_B")
    assert late.rejection.kind == "date"
    assert (python.rejection, python.wheel_pythons) == (Rejection("python", "needs Python >=3.12"), ("3.12",))
    assert (sdist.needs_compiling, sdist.file.filename) == (True, "a_b-4.0.tar.gz")
    assert (compiled.needs_compiling, compiled.wheel_pythons) == (True, ("3.11",))
    assert (no_wheel.rejection.kind, no_wheel.wheel_pythons, no_wheel.file) == ("no-wheel", ("3.8",), None)
    assert best.file.filename == f"a_b-1.0-2-cp310-cp310-{LINUX}.whl"


def test_an_sdist_that_has_nothing_to_compile_needs_no_compiling_whatever_came_before(server, open_index):
    server.add("a", "1.0", tags=[f"cp39-cp39-{LINUX}"], sdist=True)
    server.add("a", "2.0", tags=(), sdist=True)
    assert [release.needs_compiling for release in open_index().releases("a")] == [False, True]


@pytest.mark.parametrize(("name", "compiles"), [("deepspeed", False), ("other", True)])
def test_a_wheel_for_another_system_tells_of_compiling_unless_the_database_knows_better(
    server, open_index, name, compiles
):
    server.add(name, "1.0", tags=["cp310-cp310-win_amd64"], sdist=True)
    assert open_index().releases(name)[0].needs_compiling == compiles


def test_an_sdist_of_a_pure_project_needs_no_compiling(server, open_index):
    server.add("a", "1.0")
    server.add("a", "2.0", ["b>=1"], tags=(), sdist=True)
    index = open_index()
    newest = index.releases("a")[0]
    assert not newest.needs_compiling
    assert index.metadata(newest).requires == (Dependency("b", ">=1"),)


@pytest.mark.parametrize("mode", ["json", "html"])
def test_a_partly_yanked_release_uses_what_is_left(server, open_index, mode):
    server.mode = mode
    server.add("a", "1.0", tags=[f"cp310-cp310-{LINUX}"], yanked=True)
    server.add("a", "1.0")
    server.add("a", "2.0", yanked=True)
    index = open_index()
    whole, part = index.releases("a")
    assert (whole.yanked, part.yanked) == (True, False)
    assert [file.filename for file in index.files(part)] == [part.file.filename] == ["a-1.0-py3-none-any.whl"]


@pytest.mark.parametrize(
    ("as_of", "usable"), [("2020-06-01", False), ("2020-06-01T00:00:00.6Z", True), ("2020-06-01T02:00+02:00", False)]
)
def test_the_date_is_exclusive_and_in_utc(server, open_index, as_of, usable):
    server.add("a", "1.0", uploaded="2020-06-01T00:00:00Z")
    assert (open_index(as_of=as_of).releases("a")[0].rejection is None) == usable


def test_a_bad_date_is_an_input_error(open_index):
    with pytest.raises(InputError, match="not a date"):
        open_index(as_of="last week")


@pytest.mark.parametrize("sidecars", ["advertised", "unadvertised", "absent"])
@pytest.mark.parametrize("ranges", ["all", "no-suffix", "ignored"])
@pytest.mark.parametrize("mode", ["json", "html"])
def test_metadata_is_the_same_by_every_route(server, open_index, mode, ranges, sidecars):
    server.mode, server.ranges, server.sidecars = mode, ranges, sidecars
    server.add("a", "1.0", ["B[x] (>=1.8.*)", "c; os_name == 'nt'", "d; extra == 'Big_One'"])
    index = open_index()
    metadata = index.metadata(index.releases("a")[0])
    assert metadata.requires == (Dependency("b", ">=1.8", ("x",)),)
    assert metadata.extras == {"big-one": (Dependency("d"),)}
    assert metadata.legacy == ("B[x] (>=1.8.*)",)


def test_a_warm_run_asks_for_nothing_and_an_offline_one_takes_stale_entries(server, open_index, monkeypatch):
    server.add("a", "1.0", ["b"], links={"Source": "https://example.org/a"})

    def look(index):
        (release,) = index.releases("a")
        return release, index.metadata(release), index.archive(release).members(), index.releases("absent")

    cold = look(open_index())
    server.requests.clear()
    assert look(open_index()) == cold
    assert server.paths == []
    server.requests.clear()
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert look(open_index(offline=True)) == cold
    with pytest.raises(IndexUnavailable, match="offline"):
        open_index(offline=True).releases("b")
    assert versions(open_index(as_of="2021-01-01"), "a") == ["1.0"]
    assert server.requests == []

    assert versions(open_index(), "a") == ["1.0"]
    assert "if-none-match" in server.requests[0].headers
    server.add("a", "2.0")
    later += 3600
    assert versions(open_index(), "a") == ["2.0", "1.0"]


@pytest.mark.parametrize("etags", [True, False])
def test_an_old_page_that_has_not_changed_is_not_read_again(server, open_index, monkeypatch, etags):
    monkeypatch.setattr(client, "FRESH_SECONDS", 0)
    server.etags = etags
    server.add("a", "1.0")
    first = open_index().releases("a")
    with monkeypatch.context() as unread:
        unread.delattr(client, "parse_page")
        unread.delattr(client, "by_version")
        assert open_index().releases("a") == first
    assert server.paths == ["/simple/a/"] * 2
    server.add("a", "2.0")
    assert versions(open_index(), "a") == ["2.0", "1.0"]


def test_a_change_that_another_target_fetched_reaches_this_one(server, open_index, monkeypatch):
    monkeypatch.setattr(client, "FRESH_SECONDS", 0)
    server.add("a", "1.0")
    open_index("3.10.4").releases("a")
    server.add("a", "2.0")
    assert versions(open_index("3.11.2"), "a") == versions(open_index("3.10.4"), "a") == ["2.0", "1.0"]


def test_a_change_on_any_of_several_indexes_is_seen(server, open_index, monkeypatch):
    monkeypatch.setattr(client, "FRESH_SECONDS", 0)
    server.add("a", "1.0")
    with IndexServer() as extra:
        urls = [server.url, extra.url]
        assert versions(open_index(urls=urls), "a") == versions(open_index(urls=urls), "a") == ["1.0"]
        extra.add("a", "2.0")
        assert versions(open_index(urls=urls), "a") == ["2.0", "1.0"]


def test_prefetch_walks_the_graph_and_asks_once(server, open_index):
    server.add("a", "1.0", ["b[x]<2"])
    server.add("b", "1.0", ["c; extra == 'x'", "a"])
    server.add("b", "2.0", ["wrong"])
    server.add("c", "1.0")
    index, finished = open_index(), threading.Event()
    fetches = iter(range(1, 100))
    index._on_progress = lambda: next(fetches) == 6 and finished.set()
    index.prefetch("a")
    index.releases("a")
    assert finished.wait(30)
    assert len(server.paths) == len(set(server.paths)) == 6
    assert "/simple/c/" in server.paths


def test_guesses_wait_until_the_cache_lacks_something_that_the_run_needs(server, open_index):
    for name in "abc":
        server.add(name, "1.0")
    open_index().releases("a")
    server.requests.clear()
    index, guesses = open_index(), []
    index._workers.submit = guesses.append
    index.prefetch("b")
    index.prefetch_metadata(index.releases("a"))
    assert not index.refresh(["a"])
    assert (guesses, server.paths) == ([], ["/simple/a/"])
    index.releases("c")
    assert len(guesses) == 2


def test_a_refresh_finds_a_project_that_was_absent_a_moment_ago(server, open_index):
    assert open_index().releases("a") is None
    server.add("a", "1.0")
    index = open_index()
    assert index.refresh(["a"])
    assert versions(index, "a") == ["1.0"]


def test_an_absence_is_not_remembered_where_another_index_has_a_namesake(server, open_index):
    server.add("a", "1.0")
    with IndexServer() as private:
        assert versions(open_index(urls=[private.url, server.url]), "a") == ["1.0"]
        private.add("a", "2.0")
        assert versions(open_index(urls=[private.url, server.url]), "a") == ["2.0", "1.0"]


def test_indexes_are_merged_unless_a_project_is_tied_to_one(server, open_index, tmp_path):
    server.add("a", "1.0")
    with IndexServer() as extra:
        extra.add("a", "1.0")
        extra.add("a", "2.0", build="cpu")
        (local,) = extra.add("a", "3.0+x")
        (tmp_path / local.filename).write_bytes(local.content)
        index = open_index(urls=[server.url, f"{extra.torch_url}/cpu"], find_links=[tmp_path.as_uri()])
        assert versions(index, "a") == ["3.0+x", "2.0", "1.0"]
        assert index.metadata(index.releases("a")[0]).known
        assert index.releases("absent") is None
        assert open_index(urls=[server.url, extra.url]).releases("a")[1].file.url.startswith(server.root)
        assert versions(open_index(only_for={"a": f"{extra.torch_url}/cpu"}), "a") == ["2.0"]


@pytest.mark.parametrize(("limit", "is_fetched"), [(1 << 20, True), (10, False)])
def test_a_large_sdist_is_not_fetched_on_a_guess(server, open_index, monkeypatch, limit, is_fetched):
    monkeypatch.setattr("torchpin.index.simple.releases.LARGEST_GUESSED_SDIST", limit)
    server.add("a", "1.0", ["b"], tags=(), sdist=True)
    server.add("a", "2.0")
    index = open_index()
    index._workers.submit = lambda guess: guess()
    index.prefetch_metadata(releases := index.releases("a"))
    assert any(path.endswith(".tar.gz") for path in server.paths) == is_fetched
    assert [dependency.name for dependency in index.metadata(releases[1]).requires] == ["b"]
