import socket
import ssl
import subprocess
import threading
import time
from collections import Counter
from contextlib import suppress

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from r4_common.clock import DAY
from r4_common.errors import R4Error
from r4_common.fetch.client import Limits, fetch
from r4_common.fetch.errors import FetchError
from r4_common.fetch.guard import Guard, is_public, origin_of
from r4_common.fetch.queue import by_host
from r4_common.settings import Settings
from support.web import Reply, Site

LIMITS = Limits(size=2**20, seconds=30)


def get(url, limits=LIMITS, guard=None):
    return fetch(url, guard or Guard().trusting([url]), limits)


def failure(url, limits=LIMITS, guard=None):
    with pytest.raises(FetchError) as failed:
        get(url, limits, guard)
    return failed.value


def redirect(web, path, target, status=302):
    return web.add(path, b"", status=status, headers={"Location": target})


@pytest.fixture
def names(monkeypatch):
    """Stands in for DNS: each look-up of a name takes the next of its answers."""
    answers, real = {}, socket.getaddrinfo

    def look_up(host, *arguments, **options):
        name = host.decode() if isinstance(host, bytes) else host
        if name == "127.0.0.1":
            return real(host, *arguments, **options)
        if not answers.get(name):
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (answers[name].pop(0), 0))]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return answers


def test_the_size_limit_is_exact(web):
    assert len(get(web.add("/", b"x" * LIMITS.size)).body) == LIMITS.size
    assert failure(web.add("/", b"x" * (LIMITS.size + 1))).cause == "too large"
    assert get(web.add("/", b"abcdef"), Limits(4, 30, cut_at_size=True)).body == b"abcd"


def test_half_an_answer_is_a_failure_that_may_pass(web):
    web.routes["/"] = Reply(b"half", headers={"Content-Length": 8})
    assert failure(web.origin).transient


def test_a_failure_to_connect_is_told_in_plain_words(web):
    web.routes["/"] = lambda handler: None
    assert str(failure(web.origin)) == "unreachable: the answer broke off, or was not HTTP"
    assert str(failure(web.origin.replace("http:", "https:"))) == "unreachable: no secure connection could be made"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert str(failure(f"http://127.0.0.1:{closed.getsockname()[1]}")) == "unreachable: the connection was refused"


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nX-Drip: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_a_server_that_drips_runs_out_of_time(web, start):
    def drip(handler):
        with suppress(OSError):
            handler.wfile.write(start)
            while handler.wfile.write(b"x"):
                time.sleep(0.02)

    web.routes["/"] = drip
    assert failure(web.origin, Limits(2**20, 0.3)).cause == "too slow"


def test_the_permanent_address_ends_at_the_first_temporary_redirect(web):
    end = web.add("/d", b"here")
    redirect(web, "/b", "/c", 302)
    redirect(web, "/c", "/d", 301)
    fetched = get(redirect(web, "/a", "/b", 301))
    assert (fetched.url, fetched.permanent_url, fetched.body) == (end, f"{web.origin}/b", b"here")


def test_redirects_are_bounded_and_stay_on_the_web(web, tmp_path):
    assert failure(redirect(web, "/loop", "/loop")).cause == "too many redirects"
    assert len(web.requests) == 11
    assert failure(redirect(web, "/file", tmp_path.as_uri())).cause == "bad address"


@pytest.mark.parametrize(
    ("status", "header", "transient", "wait"),
    [(404, "9", False, 0), (503, "9", True, 9), (429, "soon", True, 0), (429, "9" * 400, True, 7 * DAY)],
)
def test_statuses(web, status, header, transient, wait):
    error = failure(web.add("/", b"", status=status, headers={"Retry-After": header}))
    assert (error.cause, error.transient, error.retry_after) == (f"HTTP {status}", transient, wait)


def test_a_private_origin_needs_to_be_typed_or_allowed(web):
    with Site() as other:
        url = redirect(web, "/", other.add("/", b"inside")).replace("//", "//ann:secret@")
        assert failure(url, guard=Guard()).cause == "private address"
        assert web.requests == []
        assert failure(url).cause == "private address"
        assert other.requests == []
        allowing = Guard.from_settings(Settings.from_environment({"R4_ALLOWED_NETWORKS": "127.0.0.1, fd00::/8"}))
        assert get(url, guard=allowing).body == b"inside"
        assert "Authorization" not in other.requests[0][1]


def test_a_bad_list_of_networks_is_named():
    with pytest.raises(R4Error, match="R4_ALLOWED_NETWORKS"):
        Guard.from_settings(Settings.from_environment({"R4_ALLOWED_NETWORKS": "lan"}))


def test_a_name_is_looked_up_once_and_judged_by_its_address(web, names):
    url = web.add("/", b"inside").replace("127.0.0.1", "blog.example")
    names["blog.example"] = ["127.0.0.1", "127.0.0.1"]
    assert failure(url, guard=Guard()).cause == "private address"
    assert get(url).body == b"inside"
    assert [headers["Host"] for _, headers in web.requests] == [url.split("/")[2]]
    assert "blog.example cannot be found" in str(failure(url))


def test_https_checks_the_certificate_against_the_name(names, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    options = "req -x509 -newkey ed25519 -nodes -subj /CN=blog.example -addext subjectAltName=DNS:blog.example"
    subprocess.run(["openssl", *options.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    names |= {"blog.example": ["127.0.0.1"] * 2, "other.example": ["127.0.0.1"]}
    monkeypatch.setattr("r4_common.fetch.transport._tls_context", httpx.create_ssl_context)
    site = Site()
    site._server.socket = context.wrap_socket(site._server.socket, server_side=True)
    with site:
        url = site.add("/", b"sealed").replace("http://127.0.0.1", "https://blog.example")
        assert "certificate" in str(failure(url))
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert get(url).body == b"sealed"
        assert "mismatch" in str(failure(url.replace("blog", "other")))


def test_a_proxy_carries_outside_names_and_no_private_address(web, names, monkeypatch):
    with Site() as proxy:
        for variable in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(variable, raising=False)
        monkeypatch.setenv("http_proxy", proxy.origin)
        proxy.add("http://blog.example/", b"outside")
        assert get("http://blog.example/", guard=Guard()).body == b"outside"
        assert failure(web.add("/", b"inside"), guard=Guard()).cause == "private address"
        assert get(web.origin).body == b"inside"
        assert len(proxy.requests) == 1


def test_which_addresses_are_public():
    private = (
        "127.0.0.2 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 :: fe80::1 fd00::1"
        " fec0::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::10.0.0.1"
    )
    assert not any(map(is_public, private.split()))
    assert all(map(is_public, ["11.0.0.1", "2600::1", "64:ff9b::b00:1"]))


def test_origins():
    assert origin_of("HTTPS://ann:x@Blog.example:443/a?b") == "https://blog.example"
    assert origin_of("http://[::1]:81/") == "http://[::1]:81"


@given(st.lists(st.sampled_from("abc"), max_size=20), st.integers(1, 5), st.integers(1, 3))
def test_the_queue_does_every_job_once_within_its_bounds(hosts, workers, per_host):
    busy, lock = Counter(), threading.Lock()

    def work(number):
        with lock:
            busy[hosts[number]] += 1
            assert busy.total() <= workers
            assert busy[hosts[number]] <= per_host
        time.sleep(0.001)
        with lock:
            busy[hosts[number]] -= 1
        return number

    done = list(by_host(range(len(hosts)), hosts.__getitem__, work, workers, per_host))
    assert sorted(done) == list(range(len(hosts)))


def test_a_resting_host_holds_up_no_other():
    done = by_host(["a1", "a2", "b1", "b2"], lambda job: job[0], str, 1, 1, lambda host: 3600 * (host == "a"))
    assert [next(done) for _ in range(3)] == ["a1", "b1", "b2"]


def test_a_bug_in_a_job_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(by_host([0], str, lambda number: 1 / number, 1, 1))
