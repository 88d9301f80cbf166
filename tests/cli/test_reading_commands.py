import json

import pytest

from r4_common.records import Feed, FeedItem, Poll, StageReport
from support.stocking import FEED, link, listed_names, rank


def test_top_prints_the_promised_fields_and_records_no_showing(knowledge, command):
    rank(knowledge, "a", "b", "c")
    first, _ = json.loads(command("top", "-n", 2, "--json").out)
    promised = {"url": link("a"), "title": "About a", "feed": "The Paper", "score": 1.0, "reason": "Fresh"}
    assert promised.items() <= first.items()
    assert isinstance(first["published_at"], int)
    assert knowledge.impressions() == []


def test_a_title_cannot_steer_the_terminal(knowledge, command):
    rank(knowledge, "a")
    knowledge.record_polls([Poll(Feed(FEED), [FeedItem(link("a"), "[red]Sale[/] \x1b]0;x\x07")])])
    for arguments in (["top"], ["why", link("a")]):
        assert "[red]Sale[/] ]0;x\n" in command(*arguments).out


def test_feedback_and_why(knowledge, command):
    rank(knowledge, "a", "b")
    command("feedback", link("a") + "?utm_source=mail", "star")
    assert "you starred it" in command("why", link("a")).out
    assert json.loads(command("why", link("b"), "--json").out)["position"] == 1
    assert "not in any of your feeds" in command("feedback", link("unknown"), "open", status=1).err


def test_marking_read_teaches_nothing_and_unread_takes_back_a_mark_or_a_reading(knowledge, command):
    rank(knowledge, "a", "b", "c")
    command("feedback", link("a"), "read")
    assert (listed_names(knowledge), knowledge.impressions()) == (["b", "c"], [])
    assert "marked it read" in command("why", link("a")).out
    command("feedback", link("b"), "finish")
    for name in "ab":
        assert "Marked as unread" in command("feedback", link(name), "unread").err
    assert listed_names(knowledge) == ["a", "b", "c"]
    assert not any(each.opened_at or each.finished_at for each in knowledge.impressions())
    for reaction in ("read", "unread"):
        assert "not in any of your feeds" in command("feedback", link("unknown"), reaction, status=1).err


@pytest.mark.parametrize("arguments", [["--user", "other", "top", "--json"], ["top", "--user", "other", "--json"]])
def test_the_reader_may_be_named_before_or_after_the_command(knowledge, command, arguments):
    rank(knowledge, "a")
    rank(knowledge.as_reader("other"), "b")
    assert [entry["url"] for entry in json.loads(command(*arguments).out)] == [link("b")]


def test_interests_and_mutes(knowledge, command):
    rank(knowledge, "golf", "chess")
    command("interests", "add", "deep", "sea")
    command("mute", "word", "Golf")
    assert "deep sea" in command("interests", "list").out
    assert json.loads(command("mute", "list", "--json").out) == [{"kind": "word", "value": "golf"}]
    assert listed_names(knowledge) == ["chess"]
    command("mute", "remove", "word", "GOLF")
    command("interests", "remove", "deep sea")
    assert json.loads(command("interests", "list", "--json").out) == {"typed": [], "learned": []}
    assert listed_names(knowledge) == ["golf", "chess"]


def test_status_names_failing_stages_and_feeds(knowledge, command):
    rank(knowledge, "a")
    knowledge.record_polls([Poll(Feed(FEED, error="HTTP 500"))])
    knowledge.report(StageReport("recall", "failed", "No space left on device", 1))
    printed = command("status").out
    assert "No space left on device" in printed
    assert "HTTP 500" in printed
    assert json.loads(command("status", "--json").out)["funnel"]["listed"] == 1
