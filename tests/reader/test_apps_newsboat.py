"""newsboat itself, over HTTP."""

import sqlite3
import subprocess
from contextlib import closing

import pytest

from r4_common.records import Enclosure, Feedback
from support.apps import deliver
from support.reader import offer, stories
from support.services import program


@pytest.mark.parametrize("mode", ["feedhq", "freshrss"])
def test_newsboat_gets_articles_files_the_ranking_and_read_states(token, server, origin, tmp_path, mode):
    newsboat, knowledge = program("newsboat"), server.knowledge
    version = subprocess.run([newsboat, "-v"], capture_output=True, text=True, check=False).stdout.split()[1]
    if mode == "freshrss" and tuple(map(int, version.split(".")[:2])) < (2, 24):
        pytest.skip(f"newsboat {version} has no freshrss mode")
    options = {"url": origin, "login": knowledge.settings.default_reader, "password": token, "min-items": 200}
    # In feedhq mode the special feeds are fetched from feedhq.org.
    options["show-special-feeds"] = "no"
    lines = [f"urls-source {mode}", *(f'{mode}-{name} "{value}"' for name, value in options.items())]
    (tmp_path / "config").write_text("\n".join(lines) + "\n")
    (tmp_path / "urls").touch()

    def reload():
        command = [newsboat, "-C", "config", "-u", "urls", "-c", "cache.db", "-x", "reload", "print-unread"]
        environment = {"HOME": str(tmp_path), "LANG": "C.UTF-8"}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True).stdout

    def cached(query):
        with closing(sqlite3.connect(tmp_path / "cache.db")) as cache:
            return cache.execute(query).fetchall()

    episode = Enclosure("https://radio.example/1.mp3", "audio/mpeg", 9, 0, "audio")
    deliver(knowledge, "radio", "Ünï & 日本語", folder="read", enclosures=[episode], content="<p>Notes</p>")
    offer(knowledge, stories("best", "second", "third"))

    assert reload() == "7 unread articles\n"
    picks = cached("SELECT title FROM rss_item WHERE feedurl LIKE '%for-you%' ORDER BY pubDate DESC")
    assert picks == [("best",), ("second",), ("third",)]
    assert cached("SELECT title, enclosure_url FROM rss_item WHERE content LIKE '%Notes%'") == [
        ("Ünï & 日本語", episode.url)
    ]

    knowledge.give_feedback([Feedback("https://paper.example/best", "open")])
    assert reload() == "5 unread articles\n"
    knowledge.give_feedback([Feedback("https://paper.example/best", "unread")])
    # In freshrss mode newsboat never turns a read article unread, whatever the server says.
    assert reload() == f"{7 if mode == 'feedhq' else 5} unread articles\n"
