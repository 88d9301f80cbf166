"""Feeds that need a login, from a server that demands it."""

import json
import shutil
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from r4_common import clock
from r4_common.knowledge import RefusedError
from r4_common.records import FeedItem, Subscription
from r4_common.settings import Settings
from r4_common.urls import has_clear_login, hide_logins, login_of, masked, without_login
from r4_common.web_records import Connection
from r4_knowledge.storage import key_path
from r4_reader.client import ReaderClient
from r4_server.assembly import assembled
from r4_sync.addresses import typed_url
from support.private_feed import PrivateFeed, archive_content, places_with
from support.reader import reader_server

ANNS, BOBS, IMPORT_KEY = "anns-password", "bobs-password", "key-of-the-import"
KEY, OTHER_KEY = "k" * 32, "o" * 32

pytestmark = pytest.mark.usefixtures("parsers", "encoder")


@pytest.fixture
def post(web):
    return PrivateFeed(web, ann=ANNS, bob=BOBS)


@pytest.fixture
def feeds(command):
    return lambda *options: json.loads(command("feeds", "list", "--json", *options).out)


def connect_an_import(knowledge):
    ReaderClient(knowledge).save_connection(Connection("https://other.example", "miniflux", IMPORT_KEY), create=True)


def test_each_login_gets_its_own_articles_and_no_password_is_kept_or_shown(either_store, post, settings, command):
    post.has_public_edition = True
    addresses = {"default": post.address("ann"), "bob": post.address("bob"), "cy": post.url}
    printed = [command("feeds", "add", address, "--user", name) for name, address in addresses.items()]
    printed += [command("feeds", "add", post.address("ann", "wrong"), "--no-check", "--user", "dee")]
    for line in ("sync", "recall", "prerank", "feeds list", "feeds list --json", "feeds export", "status"):
        printed.append(command(*line.split()))
    with reader_server(settings) as server:
        connect_an_import(server.knowledge)
        for name, own in {"default": "ann", "bob": "bob", "cy": "everyone"}.items():
            knowledge = server.knowledge.as_reader(name)
            told = sorted(f"{each.article.title}: {each.article.summary}" for each in knowledge.candidates())
            assert told == [f"Common, told to {own}: ", f"Issue 1 for {own}: Listen", f"Notice: A word for {own}"]
            assert [item.title for item in knowledge.subscriptions()] == [f"Post for {own}"]
        assert server.knowledge.as_reader("dee").candidates() == []
        visitor = server.visitor()
        pages = [visitor.get(path).raise_for_status().text for path in ("/feeds", "/feeds.opml", "/browse", "/status")]
        pages.append(visitor.get("/settings/export").raise_for_status().text)
        assert visitor.titles("/search", q="ann") and not visitor.titles("/search", q="bob")
    assert places_with("Issue 1 for ann", settings), "the search can find what is stored"
    for secret in (ANNS, BOBS, IMPORT_KEY):
        assert places_with(secret, settings) == []
        assert secret not in repr([printed, pages])


def test_a_masked_address_opens_nothing_to_another_reader(post, knowledge, sync):
    (anns,) = knowledge.follow([Subscription(post.address("ann"))])
    sync()
    bob = knowledge.as_reader("bob")
    for address in (anns.url, post.url.replace("//", "//***@")):
        with pytest.raises(RefusedError, match="Type it again"):
            bob.subscribe([Subscription(address)])
    (url,) = ReaderClient(bob).adopt([(FeedItem(post.url.replace("feed", "common"), "As Bob saw it"), anns.url)])
    assert ReaderClient(bob).article(url=url).article.title == "As Bob saw it"
    assert bob.own_logins() == {}


def test_a_new_password_keeps_the_feed_and_a_second_name_is_another(post, command, feeds):
    command("feeds", "add", post.address("ann"), "--folder", "Mail")
    command("sync")
    post.passwords["ann"], post.issue = "p#s/s?w@rd é", 2
    command("sync")
    assert "401" in feeds()[0]["error"]

    assert "now has this login" in command("feeds", "add", post.address("ann").removeprefix("http://")).out

    command("feeds", "add", post.address("bob"))
    command("sync")
    assert [(feed["title"], feed["folder"], feed["status"], feed["articles"]) for feed in feeds()] == [
        ("Post for bob", "", "ok", 3),
        ("Post for ann", "Mail", "ok", 4),
    ]
    assert "fits 2 feeds" in command("feeds", "remove", post.url, status=1).err
    assert BOBS not in command("feeds", "remove", post.address("bob")).out
    assert BOBS not in command("feeds", "remove", post.address("bob"), status=1).err


def test_opml_has_logins_only_when_asked_and_a_feed_without_its_login_can_get_it(post, command, feeds, tmp_path):
    command("feeds", "add", post.address("ann"), "--folder", "Mail")
    without, whole = command("feeds", "export"), command("feeds", "export", "--with-logins")
    assert "--with-logins" in without.err
    for name, printed in {"bea": without, "cy": whole, "default": without}.items():
        (tmp_path / "feeds.opml").write_text(printed.out)
        command("feeds", "import", tmp_path / "feeds.opml", "--user", name)
    command("sync")
    assert [[feed["status"] for feed in feeds("--user", name)] for name in ("bea", "cy", "default")] == [
        ["failing"],
        ["ok"],
        ["ok"],
    ]
    command("feeds", "add", post.address("ann"), "--user", "bea")
    command("sync")
    assert [(feed["folder"], feed["status"]) for feed in feeds("--user", "bea")] == [("Mail", "ok")]


def test_a_removed_feeds_login_lasts_a_day_for_undo(post, knowledge, sync):
    (followed,) = knowledge.follow([Subscription(post.address("ann"))])
    knowledge.unsubscribe(followed.url)
    knowledge.prune()
    assert knowledge.subscribe([Subscription(followed.url)]) == 1
    sync(at=clock.now() + 2 * clock.DAY, force=True)
    assert knowledge.subscriptions()[0].articles == 3
    knowledge.unsubscribe(followed.url)
    sync(at=clock.now() + 2 * clock.DAY, force=True)
    with pytest.raises(RefusedError, match="Type it again"):
        knowledge.subscribe([Subscription(followed.url)])


def test_a_lost_key_is_named_and_costs_only_the_logins(post, web, knowledge, settings, command, feeds, monkeypatch):
    command("feeds", "add", post.address("ann"), web.add_feed("/open", [{"link": "/1", "title": "One"}], "Open"))
    connect_an_import(knowledge)
    key = key_path(settings).read_text().strip()
    assert key_path(settings).stat().st_mode & 0o077 == 0
    key_path(settings).unlink()
    web.requests.clear()

    command("sync")

    assert web.paths_requested == ["/open"]
    assert ["R4_SECRET_KEY" in feed["error"] for feed in feeds()] == [True, False]
    assert "2 stored logins cannot be read" in command("doctor", status=1).out
    for line in ("import refresh", "feeds export --with-logins"):
        assert "secret key is lost or wrong" in command(*line.split(), status=1).err
    assert feeds()[0]["next_poll_at"] == 0
    monkeypatch.setenv("R4_SECRET_KEY", key)
    command("sync")
    assert [feed["status"] for feed in feeds()] == ["ok", "ok"]
    command("doctor")


def test_keys_can_be_changed_and_a_lost_one_replaced(post, settings, command, feeds, monkeypatch):
    monkeypatch.setenv("R4_SECRET_KEY", "short")
    assert "too short" in command("feeds", "add", post.address("ann"), status=1).err
    assert "too short" in command("doctor", status=1).out
    for keys in (KEY, f"{OTHER_KEY}, {KEY}", OTHER_KEY):
        monkeypatch.setenv("R4_SECRET_KEY", keys)
        if keys == KEY:
            command("feeds", "add", post.address("ann"))
        command("sync", "--force")
        assert feeds()[0]["status"] == "ok"
    assert not key_path(settings).exists()
    monkeypatch.setenv("R4_SECRET_KEY", KEY)
    command("doctor", status=1)
    command("feeds", "add", post.address("ann"))
    command("doctor")
    assert feeds()[0]["articles"] == 3


def test_a_backup_says_that_it_lacks_the_key_or_else_holds_it(post, home, command, feeds, tmp_path):
    command("feeds", "add", post.address("ann"))
    key = key_path(Settings.from_environment()).read_bytes().strip()
    assert "secret.key" in command("backup", tmp_path / "without").err
    assert "warning" not in command("backup", tmp_path / "with", "--with-key").err
    assert key not in archive_content(tmp_path / "without")
    assert ANNS.encode() not in archive_content(tmp_path / "with")
    shutil.rmtree(home)

    assert "1 stored login cannot be read" in command("restore", tmp_path / "without").err
    assert "warning" not in command("restore", tmp_path / "with", "--force").err

    command("sync")
    assert feeds()[0]["status"] == "ok"


def test_configured_feeds_stay_erased_and_follow_a_new_password(post, command, feeds, monkeypatch):
    def restart(*addresses):
        monkeypatch.setenv("R4_FEEDS", " ".join(addresses))
        with assembled(Settings.from_environment(), "http://127.0.0.1", scheduled=False):
            pass

    restart(post.address("ann", "the-old-one"))
    restart(post.address("ann"))
    command("sync")
    assert [feed["status"] for feed in feeds()] == ["ok"]
    assert places_with(ANNS, Settings.from_environment()) == []

    command("users", "erase", "default", "--yes")
    restart(post.address("ann"), f"{post.url}-new")

    assert [feed["url"] for feed in feeds()] == [f"{post.url}-new"]


NAMES = st.text("abcxyz019._-", min_size=1, max_size=8)
PASSWORDS = st.text("Zé9#/?@:!$&+=[]^ ", max_size=12).map(lambda text: f"Q{text}Q")


@given(NAMES, PASSWORDS, st.sampled_from(["https://", ""]), st.sampled_from(["", "/feed", "/@ann.rss?a=1"]))
def test_any_typed_password_is_understood_masked_and_hidden(name, password, scheme, path):
    typed = f"{scheme}{name}:{password}@example.org{path}"
    url = typed_url(typed)
    assert (unquote(login_of(url)), without_login(url)) == (f"{name}:{password}", f"https://example.org{path}")
    own = masked(url, "ann")
    assert not has_clear_login(own) and masked(own, "ann") == own
    assert len({own, masked(url, "bob"), masked(own, "bob")}) == 3
    assert "Q" not in hide_logins(typed)


@pytest.mark.parametrize(
    "url", ["https://example.org/@ann.rss", "http://localhost:8080/@ann.rss", "http://[::1]:80/a:b@c", "a@example.org"]
)
def test_an_at_sign_elsewhere_is_no_login(url):
    assert hide_logins(url) == url == masked(url, "ann")
    assert typed_url(url) in (url, "")
