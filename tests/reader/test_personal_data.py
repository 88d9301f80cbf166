import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

from r4_common.records import Feedback, Subscription
from r4_common.stage import stage_lock
from r4_common.web_records import Connection
from r4_knowledge.rules.articles import entry_id
from r4_knowledge.tables import LABELS, PICKS, PLAYBACK, TABLES
from r4_reader.client import ReaderClient
from support.reader import notice, offer, stories

TOKEN = "a" * 40


def live_a_little(knowledge, name):
    """Everything of this reader's own has their name in it."""
    offer(knowledge, stories("Common"))
    offer(knowledge, stories(f"{name}-read", f"{name}-unread"), f"https://{name}.example/feed", f"{name}-paper")
    knowledge.give_feedback([Feedback(f"https://paper.example/{name}-read", "star", 1000)])
    knowledge.add_preference("interests", f"{name}-topic")
    knowledge.set_configs({"note": f"{name}-note"})
    reading = ReaderClient(knowledge)
    reading.open_outlet(5)
    reading.deliver()
    reading.save_connection(Connection(f"https://{name}.example", "miniflux", f"{name}-key"), create=True)
    settings = knowledge.settings
    files = [
        settings.reader_root(settings.nfs_root, knowledge.reader) / "recall" / "r4" / "en.recall",
        settings.reader_root(settings.model_root, knowledge.reader) / "r4" / settings.model_name / "model-0001.json",
        settings.reader_root(settings.nfs_root, knowledge.reader) / "embedding" / "r4" / "titles.npz",
        settings.juicefs_root / "feed" / "_attached" / "r4" / f"{knowledge.reader}.json",
    ]
    for path in files:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return files


def everything_in(store):
    return repr([store.find(table, {}) for table in TABLES])


def test_the_export_holds_the_readers_data_and_no_secret(either_store, server, visitor):
    live_a_little(server.knowledge, "mine")
    live_a_little(server.knowledge.as_reader("zoe"), "zoe")

    reply = visitor.get("/settings/export")

    data = reply.json()
    assert [item["title"] for item in data["subscriptions"]] == ["mine-paper", "The Paper"]
    assert [(item["title"], item["starred_at"]) for item in data["reading"] if item["starred_at"]] == [
        ("mine-read", 1000)
    ]
    assert [item["value"] for item in data["preferences"]] == ["mine-topic"]
    assert not any(word in reply.text for word in ("zoe", "mine-key", ReaderClient(server.knowledge).outlet().secret))


def test_erasing_leaves_nothing_of_the_reader_and_all_of_the_others(either_store, server, visitor):
    mine = live_a_little(server.knowledge, "mine")
    zoe = server.knowledge.as_reader("zoe")
    others = live_a_little(zoe, "zoe")
    before = ReaderClient(zoe).export() | {"exported_at": 0}
    assert "Nothing was erased" in notice(visitor.submit("/settings/erase", confirm="yes", back="/settings"))
    assert "mine" in everything_in(server.store)

    reply = visitor.submit("/settings/erase", confirm="default")

    assert reply.url.path == "/welcome"
    assert "mine" not in everything_in(server.store)
    assert [path.exists() for path in (*mine, *others)] == [False] * len(mine) + [True] * len(others)
    assert ReaderClient(zoe).export() | {"exported_at": 0} == before
    assert len(zoe.listed(10)) == 2


def test_marks_labels_playback_and_removed_feeds_are_exported_or_erased(server, visitor):
    url, store = "https://paper.example/mine-episode", server.store
    offer(server.knowledge, stories("mine-episode"))
    server.knowledge.give_feedback([Feedback(url, "read")])
    own = {"reader": "default", "source": "r4", "entry": entry_id(url)}
    store.put(PLAYBACK, [own | {"url": f"{url}.mp3", "position": 5.0}])
    store.put(LABELS, [own | {"url": url, "label": "mine-label"}])
    store.put(PICKS, [own])
    (private,) = server.knowledge.follow([Subscription("https://ann:secret@mine.example/feed")])
    server.knowledge.unsubscribe(private.url)

    data = visitor.get("/settings/export").json()

    assert [row["url"] for name in ("marked_read", "labels", "offered_to_apps") for row in data[name]] == [url] * 3
    assert [(row["article_url"], row["position"]) for row in data["playback"]] == [(url, 5.0)]
    visitor.submit("/settings/erase", confirm="default")
    assert "mine" not in everything_in(store)


def test_removing_a_reader_also_takes_their_files_and_events(server, r4, tmp_path):
    from r4_collab.log import EventLog

    files = live_a_little(server.knowledge.as_reader("zoe"), "zoe")
    log = tmp_path / "events.csv"
    log.write_text("user,item,action,time\nzoe,a,view,1700000000\nbob,a,view,1700000000\n")
    r4("collab", "import", log)
    assert json.loads(r4("users", "export", "zoe"))["preferences"][0]["value"] == "zoe-topic"

    r4("users", "remove", "zoe", "--yes")

    assert "zoe" not in everything_in(server.store)
    assert not any(path.exists() for path in files)
    assert EventLog(server.knowledge.settings).follow()[0]["user"].to_pylist() == ["bob"]


def test_erasing_waits_for_a_running_stage_and_takes_what_it_wrote(server, visitor, settings, monkeypatch):
    is_waiting = threading.Event()
    monkeypatch.setattr("r4_common.stage.log.info", lambda *_: is_waiting.set())
    with ThreadPoolExecutor() as pool:
        with stage_lock("embedding", settings, 0):
            erasing = pool.submit(visitor.submit, "/settings/erase", confirm="default")
            assert is_waiting.wait(120)
            server.knowledge.set_configs({"r4_profile": "mine"})
        erasing.result().raise_for_status()
    assert "mine" not in everything_in(server.store)


def test_after_erasure_sqlites_files_hold_no_interest_and_no_title(server, visitor, home):
    def on_disk():
        """By another process, as closing a file here would drop SQLite's locks on it."""
        return subprocess.check_output(["cat", *home.glob("knowledge.*")])

    live_a_little(server.knowledge, "mine")
    visitor.submit("/preferences/remove", kind="interests", value="mine-topic")
    assert b"mine-topic" in on_disk() and b"mine-read" in on_disk()
    visitor.submit("/settings/erase", confirm="default")
    assert b"mine" not in on_disk()
