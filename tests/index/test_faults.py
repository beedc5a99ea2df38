"""Whatever the server does, the outcome is the right data or IndexUnavailable with the cause."""

import logging
import random
import shutil
import ssl
import subprocess
import sys

import pytest

from tests.support.index_server import LOGIN_PAGE, IndexServer
from torchpin.model.errors import IndexUnavailable
from torchpin.model.release import Dependency, DistFile

FAULTS = {
    "timed out": {"mischief": "hang"},
    "reset|closed": {"mischief": "reset"},
    "cut short": {"mischief": "truncate"},
    "HTTP 429": {"status": 429, "headers": {"Retry-After": "0"}},
    "HTTP 503": {"status": 503},
}
NONSENSE = {
    "login|hash": {"body": LOGIN_PAGE},
    "not an index page|hash": {"body": b""},
    "cut short|does not fit": {"mischief": "truncate-unframed"},
    "limit": {"mischief": "endless"},
    "did not finish": {"mischief": "drip"},
    "wait of 3600 s": {"status": 429, "headers": {"Retry-After": "3600"}},
    "HTTP 401": {"status": 401},
    "HTTP 403": {"status": 403},
    "not an http": {"status": 302, "headers": {"Location": "file:///missing"}},
    "redirects more": {"status": 302, "headers": {"Location": "?again"}},
}
RIGHT = (Dependency("b", ">=1"), Dependency("c"))
LARGE = {"a/data.bin": random.Random(0).randbytes(300_000), "a/__init__.py": "x = 1"}


@pytest.fixture(autouse=True)
def package(server):
    server.sidecars = "absent"
    server.add("a", "1.0", ["b>=1", "c"])


def requirements(index, name="a"):
    return index.metadata(index.releases(name)[0]).requires


@pytest.mark.parametrize("path", ["/simple/a/", r"\.whl$"])
@pytest.mark.parametrize("cause", FAULTS)
def test_a_passing_fault_is_retried(server, open_index, path, cause):
    server.fail(path, times=1, **FAULTS[cause])
    assert requirements(open_index(timeout=0.5)) == RIGHT


@pytest.mark.parametrize("path", ["/simple/a/", r"\.whl$"])
@pytest.mark.parametrize("cause", FAULTS | NONSENSE)
def test_a_lasting_fault_is_named_and_not_cached(server, open_index, path, cause):
    if path != "/simple/a/":
        open_index().releases("a")
    server.fail(path, **(FAULTS | NONSENSE)[cause])
    impatience = {"timed out": {"timeout": 0.1}, "did not finish": {"deadline": 0.1}}.get(cause, {})
    with pytest.raises(IndexUnavailable, match=cause):
        requirements(open_index(attempts=2, **impatience))
    server.faults.clear()
    assert requirements(open_index()) == RIGHT


def test_a_cut_html_page_is_not_a_shorter_listing(server, open_index):
    server.mode = "html"
    for minor in range(1, 9):
        server.add("a", f"1.{minor}")
    server.fail("/simple/a/", "truncate-unframed")
    with pytest.raises(IndexUnavailable, match="cut short"):
        open_index().releases("a")


@pytest.mark.parametrize(
    "fault",
    [{"body": LOGIN_PAGE}, {"body": b"Name: a\nVersion: 9\n"}, {"mischief": "truncate-unframed"}, {"status": 500}],
)
def test_a_bad_sidecar_yields_to_the_wheel(server, open_index, fault):
    server.sidecars, server.mode = "advertised", "html"
    server.add("a", "2.0", ["b>=1", "c"], links={"Docs": "https://example.org/" + "x" * 50})
    server.fail("metadata$", **fault)
    assert requirements(open_index()) == RIGHT


@pytest.mark.parametrize("kind", [{}, {"tags": (), "sdist": True}])
def test_a_wrong_hash_is_refused(server, open_index, kind):
    server.add("a", "2.0", **kind)
    server.fail("/files/", "corrupt")
    with pytest.raises(IndexUnavailable, match="hash"):
        requirements(open_index())


@pytest.mark.parametrize("fault", [{"mischief": "endless", "status": 200}, {"body": b"Please log in"}])
def test_a_faulty_sdist_download_is_not_taken_for_unknown_requirements(server, open_index, fault):
    server.fail("/files/", **fault)
    with pytest.raises(IndexUnavailable, match=r"limit|login"):
        open_index().packages.declared("a", DistFile("a-2.tar.gz", f"{server.root}/files/a-2.tar.gz"))


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_redirect_never_leaves_https(server, open_index, tmp_path):
    key, cert = str(tmp_path / "key.pem"), str(tmp_path / "cert.pem")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-keyout", key, "-out", cert], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    with IndexServer([{"name": "a", "version": "1"}], tls=context) as secure:
        url = f"{secure.url}a/"
        secure.fail("/", status=302, headers={"Location": server.url})
        with pytest.raises(IndexUnavailable, match="not encrypted"):
            open_index(cert=cert).packages.http.get(url)


def test_credentials_reach_their_own_server_and_nothing_else(server, open_index, tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "torchpin")
    server.login = ("me", "s3cr@t")
    with IndexServer() as other:
        other.distributions = server.distributions
        server.fail(r"\.whl$", status=302, headers={"Location": f"{other.root}/files/a-1.0-py3-none-any.whl"})
        index = open_index(urls=[server.url.replace("//", "//me:s3cr%40t@")])
        assert requirements(index) == RIGHT
    assert [request.headers.get("authorization") for request in other.requests] == [None]
    stored = b"".join(path.read_bytes() for path in (tmp_path / "cache").iterdir())
    assert "/simple/a/" in caplog.text
    assert "s3cr" not in caplog.text + repr(index.releases("a")) + stored.decode("latin-1")


@pytest.mark.parametrize(("entry", "works"), [("machine 127.0.0.1", True), ("default", False)])
def test_netrc_serves_named_hosts_only(server, open_index, tmp_path, monkeypatch, entry, works):
    server.login = ("me", "secret")
    (tmp_path / "netrc").write_text(f"{entry} login me password secret\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert (open_index().packages.http.get(f"{server.url}a/").status == 200) == works


def test_a_proxy_is_used(server, open_index, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with IndexServer() as proxy:
        proxy.add("a", "7.0")
        assert str(open_index(proxy=proxy.root).releases("a")[0]) == "a 7.0"
    assert server.requests == []


SCRIPT = """
import sys
from torchpin.index.simple.client import PackageIndex
from torchpin.index.simple.plan import IndexPlan
from torchpin.index.simple.releases import TargetIndex
from torchpin.model.target import Target
from torchpin.net.cache import Cache
from torchpin.net.connection import Connection
from torchpin.net.http import Http
packages = PackageIndex(Http(False, Connection(timeout=600)), Cache(), IndexPlan.merging(sys.argv[1]))
index = TargetIndex(packages, Target("3.10.4"))
for name in sys.argv[2:]:
    index.prefetch(name)
index.metadata(index.releases("a")[0])
print("urllib3" in sys.modules)
"""


def test_a_stuck_prefetch_does_not_delay_the_exit_and_a_warm_run_skips_urllib3(server):
    def run(*names):
        command = [sys.executable, "-c", SCRIPT, server.url, *names]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout.strip()

    server.fail("/simple/stuck/", "hang")
    assert run("stuck") == "True"
    assert run("a") == "False"


@pytest.mark.parametrize(("status", "may_be_blocked"), [(401, False), (403, True)])
def test_a_refusal_names_its_likely_causes(server, open_index, status, may_be_blocked):
    server.fail("/simple/a/", status=status)
    with pytest.raises(IndexUnavailable, match="put a login") as refusal:
        open_index().releases("a")
    assert ("blocks this package" in str(refusal.value)) == may_be_blocked
