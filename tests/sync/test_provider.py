import hashlib
import json
import zlib
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import pytest

from r4_common.clock import DAY, HOUR
from r4_common.knowledge import connect
from r4_common.records import Subscription
from r4_common.settings import Channel, Settings
from r4_protobuf_entity import entry_pb2, feed_pb2
from r4_sync.provider.feeds import with_increments
from support.old_server import OldServer
from support.packages import read_entries
from support.web import Reply, Site

NOW = 1_800_000_000
NEWS = Channel("acme", "news")
A, B, C = (f"https://{name}.example/feed" for name in "abc")


class Provider:
    """Answers as the sync provider protocol says."""

    def __init__(self, web):
        self.web, self.rows, self.starts = web, {"all": {}, "increment": {}, "entries": {}}, []
        web.routes["/feeds"] = web.routes["/entries"] = self._listing

    def config(self, feed_name):
        return {
            "provider": "acme",
            "feedName": feed_name,
            "feedProvider": {"url": f"{self.web.origin}/feeds?feed_name={feed_name}"},
            "entryProvider": {
                "url": f"{self.web.origin}/entries?feed_name={feed_name}&model_name=bert_v3",
                "syncDate": 3,
            },
        }

    def full(self, *urls, feed_name="news"):
        package = feed_pb2.FullPackage(feeds=[{"feed_url": url, "title": "Old"} for url in urls])
        return self._offer("all", feed_name, package, feed_name=feed_name, package_time=NOW - DAY)

    def increment(self, start, **operations):
        package = feed_pb2.IncrementPackage(**operations)
        sizes = {
            "feed_operation_size": len(package.feed_operations),
            "feed_name_operation_size": len(package.feed_name_operations),
        }
        return self._offer("increment", start, package, feed_name="news", from_time=start, end_time=start + 60, **sizes)

    def entries(self, start, *names, feed_name="news", language="en"):
        fields = {"feed_url": A, "bert_v2": b"2222", "bert_v3": b"3333", "published_at_timestamp": 7, "entry_id": "x"}
        package = entry_pb2.WireEntryList(entries=[{"url": name, **fields} for name in names])
        row = {"feed_name": feed_name, "model_name": "bert_v3", "start_time": start, "end_time": start + HOUR}
        return self._offer("entries", f"{start}-{language}-{len(feed_name)}", package, **row)

    def _offer(self, kind, name, package, **row):
        body, path = zlib.compress(package.SerializeToString()), f"/{kind}/{name}"
        self.rows[kind][name] = {"url": self.web.add(path, body), "md5": hashlib.md5(body).hexdigest(), **row}
        return self.web.routes[path]

    def _listing(self, handler):
        query = {name: values[0] for name, values in parse_qs(urlsplit(handler.path).query).items()}
        kind, start = query.get("package_type", "entries"), int(query.get("start", 0))
        self.starts += [start] * (kind == "entries")
        rows = [row for row in self.rows[kind].values() if row["feed_name"].endswith(query["feed_name"])]
        return Reply(json.dumps([row for row in rows if row.get("end_time", NOW) > start] or None))

    @property
    def downloads(self):
        return sum(path.startswith("/entries/") for path in self.web.paths_requested)


def operation(action, url, time=0, **fields):
    return {"action": action, "time": time, "data": json.dumps({"feed_url": url, **fields})}


@pytest.fixture
def provider(web, monkeypatch):
    monkeypatch.setattr("r4_sync.provider.client.Client._get.retry.sleep", lambda _: None)
    return Provider(web)


@pytest.fixture
def settings(provider, monkeypatch):
    monkeypatch.setenv("R4_SYNC_PROVIDERS", json.dumps([provider.config("news"), provider.config("tech")]))
    return Settings.from_environment()


def stored(settings, feed_name="news"):
    paths = sorted(settings.juicefs_root.glob(f"entry/acme/{feed_name}/bert_v3/*/*.zlib"))
    return [entry.url for path in paths for entry in read_entries(path, "bert_v3").entries]


def test_first_pass_pulls_each_feed_name_into_the_disk_layout(provider, knowledge, settings, sync, encoder):
    provider.full(A)
    provider.full(B, feed_name="tech")
    provider.entries(NOW, "story")
    provider.entries(NOW - HOUR, "gadget", feed_name="tech")
    assert "2 packages and 2 feeds from providers" in sync(NOW).summary
    content = (settings.juicefs_root / f"entry/acme/news/bert_v3/{NOW - NOW % DAY}/{NOW}.zlib").read_bytes()
    expected = entry_pb2.Entry(url="story", feed_url=A, embedding=b"3333", published_at_timestamp=7)
    assert list(entry_pb2.EntryList.FromString(content).entries) == [expected]
    assert stored(settings, "tech") == ["gadget"]
    assert A in (settings.juicefs_root / "feed/acme/news/state.json").read_text()
    assert (knowledge.feed_urls(), knowledge.polled_feeds(), encoder.loads) == ([A, B], [], 0)
    assert (provider.starts[0], knowledge.last_sync_time(NEWS, "bert_v3")) == (NOW - 3 * DAY, NOW)


def test_later_passes_look_six_hours_back_and_fetch_only_what_changed(provider, settings, sync):
    provider.entries(NOW - HOUR, "first")
    sync(NOW)
    sync(NOW + 1)
    assert (provider.starts[2], provider.downloads) == (NOW - 6 * HOUR, 1)
    provider.entries(NOW - HOUR, "first", "reissued")
    provider.entries(NOW - 2 * HOUR, "late")
    sync(NOW + 2)
    assert stored(settings) == ["late", "first", "reissued"]


def test_languages_that_share_a_start_share_a_file(provider, settings, sync):
    provider.entries(NOW, "english")
    provider.entries(NOW, "chinese", language="zh-cn")
    sync(NOW)
    assert sorted(stored(settings)) == ["chinese", "english"]


@pytest.mark.parametrize(("joins", "leaves"), [("add", "delete"), ("new", "remove")])
def test_increments_in_either_vocabulary(provider, knowledge, sync, joins, leaves):
    provider.full(A, B)
    sync(NOW)
    provider.increment(NOW - HOUR)
    provider.increment(
        NOW,
        feed_name_operations=[operation(joins, C), operation(leaves, B), {"action": joins, "data": "[broken"}],
        feed_operations=[operation("update", A, title="New", site_url="")],
    )
    sync(NOW + HOUR)
    assert {item.feed.url: item.title for item in knowledge.subscriptions()} == {A: "New", C: C}
    assert provider.web.paths_requested.count("/all/news") == 1
    assert f"/increment/{NOW - HOUR}" not in provider.web.paths_requested


def test_operations_apply_in_time_order_and_an_edit_adds_no_feed():
    increment = feed_pb2.IncrementPackage(
        feed_name_operations=[operation("add", A, 2), operation("delete", A, 1)],
        feed_operations=[operation("update", B, 3, title="Stranger")],
    )
    assert list(with_increments({}, [increment])) == [A]


def test_every_reader_gets_the_feeds_and_may_remove_one(provider, knowledge, sync, web):
    provider.full(A, B)
    sync(NOW)
    knowledge.unsubscribe(A)
    bea, own = knowledge.as_reader("bea"), web.add_feed("/own", [])
    bea.subscribe([Subscription(own)])
    sync(NOW + 1)
    assert (knowledge.feed_urls(), bea.feed_urls()) == ([B], [own, A, B])


@pytest.mark.parametrize("reply", [Reply(status=500), Reply("<html>"), Reply('{"code": 1}'), Reply("[1]")])
def test_a_bad_listing_fails_the_stage_and_moves_nothing(provider, knowledge, sync, web, reply):
    provider.full(A)
    sync(NOW)
    web.routes["/feeds"] = web.routes["/entries"] = reply
    report = sync(NOW + HOUR)
    assert report.outcome == "failed"
    assert "acme/news" in report.summary
    assert (knowledge.last_sync_time(NEWS, "bert_v3"), knowledge.feed_urls()) == (NOW, [A])


def test_a_failed_download_is_made_up_for(provider, knowledge, settings, sync):
    missing = provider.entries(NOW - 2 * DAY, "missing")
    provider.entries(NOW, "fine")
    missing.status = 503
    assert sync(NOW).outcome == "failed"
    assert (stored(settings), knowledge.last_sync_time(NEWS, "bert_v3")) == (["fine"], 0)
    missing.status = 200
    assert sync(NOW + 1).went_out == 1
    assert stored(settings) == ["missing", "fine"]


@pytest.mark.parametrize("damage", [b"garbage", zlib.compress(b"not protobuf"), zlib.compress(b"")])
def test_a_corrupt_package_is_left_out_and_asked_for_again(provider, settings, sync, damage):
    provider.entries(NOW - 2 * DAY, "before")
    provider.entries(NOW - DAY, "mended").body = damage
    assert sync(NOW).dropped == {"corrupt packages": 1}
    assert stored(settings) == ["before"]
    provider.entries(NOW - DAY, "mended")
    sync(NOW + 1)
    assert stored(settings) == ["before", "mended"]


def test_an_md5_that_is_only_a_marker_is_accepted(provider, settings, sync):
    provider.entries(NOW, "story")
    next(iter(provider.rows["entries"].values()))["md5"] = "0" * 32
    sync(NOW)
    assert stored(settings) == ["story"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"\x1a\x00" * 300_000, "200,000 records"), (b"\xff" * 9, "not a feed")],
    ids=["records", "junk"],
)
def test_a_bad_feed_package_is_named(provider, sync, content, cause):
    provider.full(A).body = zlib.compress(content)
    summary = sync(NOW).summary
    assert cause in summary
    assert "/all/news" in summary


def test_a_provider_chooses_neither_our_paths_nor_a_private_origin(provider, settings, sync):
    provider.entries(NOW, "story", feed_name="../../news")
    assert "is not allowed" in sync(NOW).summary
    with Site() as other:
        next(iter(provider.rows["entries"].values())).update(feed_name="news", url=other.add("/x", b""))
        assert "private address" in sync(NOW).summary
    assert (other.requests, list(settings.home.rglob("*.zlib"))) == ([], [])


def test_packages_expire_but_not_within_the_providers_history(provider, knowledge, settings, sync):
    knowledge.settings = replace(settings, retention_days=1)
    provider.entries(NOW - 3 * DAY, "old")
    provider.entries(NOW, "recent")
    sync(NOW)
    assert stored(settings) == ["old", "recent"]
    sync(NOW + 3 * DAY)
    assert stored(settings) == ["recent"]


def test_a_provider_that_is_down_keeps_its_packages_and_does_not_stop_retention(provider, knowledge, sync, web):
    provider.entries(NOW, "story")
    knowledge.subscribe([Subscription(web.add_feed("/own", [{"link": "https://paper.example/old"}]))])
    sync(NOW)
    web.add_feed("/own", [])
    web.routes["/feeds"] = web.routes["/entries"] = Reply(status=500)
    assert sync(NOW + 62 * DAY).outcome == "failed"
    assert [path.parts[-5] for path in knowledge.settings.juicefs_root.rglob("*.zlib")] == ["acme"]


def test_it_needs_only_upstreams_routes(provider, settings, sync):
    provider.full(A)
    provider.entries(NOW, "story")
    with OldServer() as server:
        client = connect(replace(settings, knowledge_url=server.origin))
        assert sync(NOW, client=client).went_out == 1
        assert (client.feed_urls(), client.last_sync_time(NEWS, "bert_v3"), server.violations) == ([A], NOW, [])
