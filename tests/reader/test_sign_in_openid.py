"""Against a real provider, which insists on PKCE."""

import json
import os
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx
import pytest

from r4_common import clock
from r4_common.settings import Settings
from r4_common.web_records import Identity
from r4_reader.client import ReaderClient
from support.browsers import READER_HOST, VARIANTS
from support.commands import R4
from support.reader import notice, parsed, reader_server, text
from support.services import REPOSITORY, SERVICES, free_port, missing, program, running

ANN = "a" * 40
PORT = free_port()
PUBLIC_URL = f"http://{READER_HOST}:{PORT}"


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    library = SERVICES / "node/lib/node_modules/oidc-provider/lib/index.js"
    if not library.exists():
        missing("oidc-provider")
    port, script = free_port(), REPOSITORY / "tests/support/openid_provider.mjs"
    command = [program("node"), script, library, port, f"{PUBLIC_URL}/sign-in/callback"]
    with running(command, tmp_path_factory.mktemp("provider") / "log", port=port):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def start(issuer, monkeypatch):
    """Starts a server that has the reader ann."""
    monkeypatch.setattr("r4_common.console.log.propagate", True)
    usual = {"R4_TOKEN": "the-service-token", "R4_PUBLIC_URL": PUBLIC_URL, "R4_SIGN_UP": "true"}
    usual |= {"R4_OIDC_ISSUER": issuer, "R4_OIDC_CLIENT_ID": "r4", "R4_OIDC_CLIENT_SECRET": "the-clients-secret"}

    @contextmanager
    def started(**variables):
        for name, value in (usual | variables).items():
            monkeypatch.setenv(name, value)
        with reader_server(Settings.from_environment()) as server:
            ReaderClient(server.knowledge.as_reader("ann")).set_token(ANN, replace=False)
            yield server

    return started


@pytest.fixture
def server(start):
    with start() as server:
        yield server


def answer_for(visitor, sub, name="", back="/"):
    """Logs in at the provider, and returns the path to which it sends the browser back."""
    leaving = visitor.get("/sign-in/provider", params={"back": back}, follow_redirects=False)
    with httpx.Client(trust_env=False, verify=False) as there:
        login = there.get(leaving.headers["location"], follow_redirects=True)
        resumed = there.send(there.post(login.url, data={"sub": sub, "name": name}).next_request)
    return resumed.headers["location"].removeprefix(PUBLIC_URL)


def arrive(server, sub, name=""):
    visitor = server.visitor()
    visitor.get(answer_for(visitor, sub, name))
    return visitor


def link_ann(server):
    ReaderClient(server.knowledge.as_reader("ann")).link(Identity("", "1", "Ann"))


def reader_of(visitor):
    reply = visitor.get("/settings/export")
    return reply.json()["reader"] if reply.url.path != "/sign-in" else None


def test_a_newcomer_becomes_a_reader_and_is_known_again_under_another_name(either_store, server):
    visitor = server.visitor()
    welcome = visitor.get(answer_for(visitor, "1", "Zoë Müller", back="/history?q=a.b;c"))
    assert "as Zoë Müller, which is not linked" in text(parsed(welcome)) and reader_of(visitor) is None

    clicks = [visitor.post("/sign-in/new", data=parsed(welcome).forms[0].fields) for _ in range(2)]

    assert [click.url.raw_path for click in clicks] == [b"/history?q=a.b;c"] * 2
    assert reader_of(visitor) == reader_of(arrive(server, "1", "renamed")) == "zoe-muller"
    assert [account.name for account in ReaderClient(server.knowledge).accounts()] == ["ann", "default", "zoe-muller"]


def test_choosing_a_name_gets_nobody_anothers_account(server):
    names = {"ANN": "ann-2", "ann@example.org": "ann-3", "default": "default-2", "sync": "sync-2"}
    names |= {"../..": "reader", "<b>山田</b>": "b-b", "x" * 300: "x" * 56}
    for name, reader in names.items():
        visitor = arrive(server, f"sub of {reader}", name)
        assert not visitor.page("/sign-in").xpath("//bdi/b")
        visitor.submit("/sign-in/new")
        assert reader_of(visitor) == reader
    assert reader_of(arrive(server, "ann", "ann")) is None


def test_without_sign_up_only_a_token_links_and_only_once(start, r4):
    with start(R4_SIGN_UP="false") as server:
        visitor, thief = arrive(server, "1", "Ann"), arrive(server, "2", "Ann")
        assert visitor.submit("/sign-in/new").status_code == 403
        assert visitor.submit("/sign-in", token="wrong").status_code == 401

        visitor.submit("/sign-in", token=ANN)

        assert "linked to another login" in notice(thief.submit("/sign-in", token=ANN))
        assert [reader_of(each) for each in (visitor, arrive(server, "1"), thief)] == ["ann", "ann", None]
        thief.submit("/sign-in/cancel")
        assert "Sign in with your account At 127.0.0.1" in text(thief.page("/sign-in"))
        r4("users", "rotate", "ann")
        assert reader_of(visitor) == "ann"
        r4("users", "unlink", "ann")
        assert reader_of(visitor) is None


def test_the_operator_links_by_subject(server, r4):
    r4("users", "link", "default", "7")
    assert reader_of(arrive(server, "7")) == "default"
    assert "signs in as default already" in r4("users", "link", "ann", "7", status=1)
    assert "no reader nobody" in r4("users", "link", "nobody", "8", status=1)
    assert json.loads(r4("users", "list", "--json"))[1]["identity"]["subject"] == "7"


def test_adding_a_name_that_someone_signed_up_with_hands_out_no_token(server, r4):
    arrive(server, "1", "bob").submit("/sign-in/new")
    assert "The reader bob exists" in r4("users", "add", "bob", status=1)


def test_a_session_ends_after_a_week_or_with_its_provider(start, issuer):
    with start() as server:
        link_ann(server)
        visitor = arrive(server, "1")
        with clock.set_to(clock.now() + 8 * clock.DAY):
            assert reader_of(visitor) is None
    for typed, reader in ((f"{issuer}/.well-known/openid-configuration", "ann"), (f"{issuer}/other", None)):
        with start(R4_OIDC_ISSUER=typed) as server:
            again = server.visitor()
            again.cookies = visitor.cookies
            assert reader_of(again) == reader


def test_an_answer_works_once_and_in_the_browser_that_asked(server):
    link_ann(server)
    visitor, other = server.visitor(), server.visitor()
    answer, _second_tab, _others_own = answer_for(visitor, "1"), answer_for(visitor, "1"), answer_for(other, "2")
    copied = httpx.Cookies(visitor.cookies)

    assert "another browser" in notice(other.get(answer))
    assert [visitor.get(answer).status_code for _ in range(2)] == [200, 200] and reader_of(visitor) == "ann"
    other.cookies = copied
    assert other.get(answer).status_code == 401 and reader_of(other) is None


@pytest.mark.parametrize(("part", "logged"), [(0, "nonce"), (1, "invalid_grant")])
def test_another_nonce_or_verifier_is_refused(server, caplog, part, logged):
    link_ann(server)
    visitor = server.visitor()
    answer = answer_for(visitor, "1")
    (cookie,) = visitor.cookies.jar
    cookie.value = ".".join(text[::-1] if at == part else text for at, text in enumerate(cookie.value.split(".")))
    assert visitor.get(answer).status_code == 401 and reader_of(visitor) is None
    assert logged in caplog.text


def test_a_client_without_a_secret_signs_in(start):
    with start(R4_OIDC_CLIENT_ID="public", R4_OIDC_CLIENT_SECRET="") as server:
        link_ann(server)
        assert reader_of(arrive(server, "1")) == "ann"


def test_trouble_at_the_provider_is_told_and_tokens_still_work(start, caplog):
    with start(R4_OIDC_CLIENT_SECRET="mistyped") as server:
        link_ann(server)
        visitor = server.visitor()
        assert notice(visitor.get(answer_for(visitor, ""))).endswith("<b>You</b> are not on the list")
        assert "log says why" in notice(visitor.get(answer_for(visitor, "1")))
        assert "invalid_client" in caplog.text and "mistyped" not in caplog.text
    with start(R4_OIDC_ISSUER=f"http://127.0.0.1:{free_port()}") as server:
        assert "could not be reached" in notice(server.visitor().get("/sign-in/provider"))
        assert reader_of(server.visitor(ANN)) == "ann"


def test_two_servers_share_a_sign_in_and_a_browser_goes_all_the_way(server, browsers, tmp_path):
    command, local = [*R4, "serve", "--no-scheduler", "--port", PORT], f"http://127.0.0.1:{PORT}"
    with running(command, tmp_path / "log", port=PORT, env=os.environ):
        visitor = server.visitor()
        answer = answer_for(visitor, "2", "Cyd")
        with httpx.Client(cookies=dict(visitor.cookies), trust_env=False, follow_redirects=True, timeout=60) as second:
            assert "as Cyd, which" in text(parsed(second.get(local + answer)))

        browser = browsers.of(VARIANTS[0])
        browser.origin = PUBLIC_URL
        browser.open("/settings")
        browser.click("a", "Sign in with")
        browser.find("[name=sub]").send_keys("1")
        browser.find("[name=name]").send_keys("Bob\n")
        browser.click_twice("button", "Start as a new reader", seconds_apart=0.05)
        browser.click_twice("button", "Make a token", seconds_apart=0.05)
        token = browser.find("#token").get_attribute("value")
        browser.click("a", "Back to Settings")
        browser.click("button", "Sign out")
        # The provider remembers Bob, so this leads there and straight back.
        browser.click("a", "Sign in with")
        browser.until(lambda: urlsplit(browser.driver.current_url).path, "/welcome")
        assert not browser.script_errors()
    assert reader_of(server.visitor(token)) == "bob"
