"""Freshness and feeds' priorities: on the pages, in commands and in the store."""

import json
import random

import pytest

from r4_common import keys
from r4_common.knowledge import RefusedError
from r4_common.preferences import KIND_OF_PRIORITY, Preferences
from r4_common.records import Subscription
from r4_common.web_records import feed_key
from r4_rank.parameters import Parameters, load_parameters
from support.reader import notice, parsed, text

A, B, C = (f"https://{name}.example/feed" for name in "abc")


@pytest.fixture
def knowledge(server):
    server.knowledge.subscribe([Subscription(A, "Ant {0}"), Subscription(B, "Bee"), Subscription(C, "Sea")])
    return server.knowledge


def choose(visitor, url, priority, back="/feeds"):
    return visitor.submit("/feeds/priority", feed=feed_key(url), priority=priority, back=back)


def can_be_undone(reply):
    return bool(parsed(reply).xpath("//input[@name='key']"))


def pressed(page):
    return page.xpath("//*[@id='freshness']//button[@aria-pressed='true']/@value")


def test_a_feed_has_its_latest_priority_and_no_other(either_store, knowledge):
    chance, expected = random.Random(15), {}
    for _ in range(30):
        url, priority = chance.choice([A, B, C]), chance.choice(["normal", *KIND_OF_PRIORITY])
        if priority != "normal" and chance.random() < 0.5:
            knowledge.add_preference(KIND_OF_PRIORITY[priority], url)
        else:
            knowledge.set_priority(url, priority)
        expected[url] = priority
        lists = {kind: sorted(getattr(knowledge.preferences(), kind)) for kind in KIND_OF_PRIORITY.values()}
        assert lists == {
            kind: sorted(url for url in expected if expected[url] == priority)
            for priority, kind in KIND_OF_PRIORITY.items()
        }


def test_a_priority_is_shown_repeated_and_undone(knowledge, visitor):
    first = choose(visitor, A, "more")
    assert (notice(first), first.url.fragment) == ("You will see more of Ant {0}.", f"feed-{feed_key(A)}")
    assert text(parsed(first), "//*[@class='tag']") == "More"
    again = choose(visitor, A, "more")
    assert notice(again) == notice(first) and not can_be_undone(again)

    visitor.undo(choose(visitor, A, "never_miss"))
    assert knowledge.preferences() == Preferences(more_feeds=[A])
    visitor.undo(first)
    assert knowledge.preferences() == Preferences()


def test_interests_lists_the_priorities_and_takes_one_back(knowledge, visitor):
    knowledge.set_priority("bee", "never_miss")
    (form,) = visitor.page("/interests").xpath("//*[@id='priorities']//form")
    assert text(form, ".") == "never missBee"
    reply = visitor.post(form.action, data=dict(form.fields))
    assert (reply.url.path, reply.url.fragment, knowledge.preferences()) == ("/interests", "priorities", Preferences())


def test_priority_and_mute_go_with_a_removed_feed_and_return_with_it(knowledge, visitor):
    knowledge.add_preference("muted_feeds", A)
    assert notice(choose(visitor, A, "less")).endswith("For now it stays muted.")
    reply = visitor.submit("/feeds/change", feed=feed_key(A), action="remove", back="/feeds")
    assert knowledge.preferences() == Preferences()
    assert notice(choose(visitor, A, "more")) == "You no longer follow that feed."
    visitor.undo(reply)
    assert knowledge.preferences() == Preferences(muted_feeds=[A], less_feeds=[A])


def test_freshness_is_one_readers_time_weight_over_the_servers(either_store, knowledge, visitor):
    other = knowledge.as_reader("zoe")
    assert pressed(visitor.page("/interests")) == ["normal"]
    knowledge.set_configs({keys.TIME_WEIGHT: "0.1"}, keys.PARAMETER_SCOPE)
    assert pressed(visitor.page("/interests")) == []

    reply = visitor.submit("/preferences/freshness", freshness="more", back="/interests")

    assert (pressed(parsed(reply)), reply.url.fragment) == (["more"], "freshness")
    assert [load_parameters(each).time_weight for each in (knowledge, other)] == [0.65, 0.1]
    assert knowledge.config(keys.TIME_WEIGHT, keys.PARAMETER_SCOPE) == "0.1"
    assert not can_be_undone(visitor.submit("/preferences/freshness", freshness="more", back="/interests"))
    visitor.undo(reply)
    assert load_parameters(knowledge).time_weight == 0.1


def test_normal_freshness_is_ranks_default(knowledge):
    knowledge.set_freshness("normal")
    assert load_parameters(knowledge) == Parameters()


def test_both_are_exported_and_erased(knowledge, visitor):
    knowledge.set_priority(A, "never_miss")
    knowledge.set_freshness("least")
    rows = visitor.get("/settings/export").json()["preferences"]
    assert {row["kind"]: row["value"] for row in rows} == {"never_miss_feeds": A, "freshness": "least"}
    visitor.submit("/settings/erase", confirm="default")
    assert (knowledge.preferences(), load_parameters(knowledge)) == (Preferences(), Parameters())


def test_what_is_no_step_is_refused_with_the_steps(knowledge):
    with pytest.raises(RefusedError, match="least"):
        knowledge.set_freshness("0.9")
    with pytest.raises(RefusedError, match="never_miss"):
        knowledge.set_priority(A, "always")
    assert knowledge.preferences() == Preferences()


def test_the_commands(knowledge, r4):
    assert (r4("freshness"), r4("freshness", "most"), r4("freshness")) == ("default", "most", "most")
    assert "least" in r4("freshness", "0.9", status=2)
    r4("feeds", "priority", "Bee", "never_miss")
    r4("feeds", "priority", C, "less")
    r4("feeds", "priority", C, "normal")
    assert [feed["priority"] for feed in json.loads(r4("feeds", "list", "--json"))] == [
        "normal",
        "never_miss",
        "normal",
    ]
    assert "You follow no feed" in r4("feeds", "priority", "Wasp", "normal", status=1)
