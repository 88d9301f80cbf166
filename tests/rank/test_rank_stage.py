import os
import subprocess
import sys

import pytest

from r4_common import clock, keys
from r4_common.clock import HOUR
from r4_common.files import write_atomically
from r4_common.formats.neighbours import neighbours_path
from r4_common.knowledge import connect
from r4_common.records import Feed, Feedback, FeedItem, Poll, Subscription
from r4_common.settings import Settings
from r4_common.stage import run_stage
from r4_rank.loading import Past, load_history
from r4_rank.rivals import supposed_visit
from r4_rank.stage import STAGE
from support.knowledge import live_server
from support.reading import NOW, article, offer, spread, topic_of


@pytest.fixture(autouse=True)
def set_clock():
    with clock.set_to(NOW):
        yield


def test_feedback_in_the_same_second_reorders_the_list_and_the_gate_then_shuts(knowledge):
    offer(knowledge, spread(3))
    run_stage(STAGE, knowledge, force=True)
    knowledge.give_feedback([Feedback(article("law", 0).url, "finish")])
    assert [run_stage(STAGE, knowledge).outcome for _ in range(2)] == ["done", "skipped"]
    entries = knowledge.listed(100)
    assert len(entries) == 23 and topic_of(entries[0].article.url) == "law"
    assert entries[0].method == "prior"


def test_a_muted_source_does_not_take_its_story_with_it(knowledge):
    offer(
        knowledge,
        [article("law", 1, feed=feed, title="The court rules on the long case") for feed in ("paper", "wire")],
    )
    knowledge.add_preference("muted_domains", "paper.example")
    assert run_stage(STAGE, knowledge).dropped == {"muted": 1}
    assert [entry.article.url for entry in knowledge.listed(9)] == [article("law", 1, feed="wire").url]


def test_damaged_neighbours_do_not_hold_up_the_list(knowledge):
    offer(knowledge, spread(1))
    write_atomically(neighbours_path(knowledge.settings), b"PK")
    assert run_stage(STAGE, knowledge).went_out == 8


def test_no_candidates_is_no_failure(knowledge):
    report = run_stage(STAGE, knowledge, force=True)
    assert report.outcome == "done" and "no candidates" in report.summary


@pytest.mark.parametrize("value", ["much", "1.5", "nan"])
def test_a_bad_parameter_is_named(knowledge, value):
    offer(knowledge, spread(1))
    key = "TERMINUS_RECOMMEND_ARTICLE_TIME_WEIGHT_FOR_RANKSCORE"
    knowledge.set_configs({key: value}, keys.PARAMETER_SCOPE)
    report = run_stage(STAGE, knowledge)
    assert report.outcome == "failed" and key in report.summary


def test_upstreams_flags_choose_the_source_and_can_hold_the_scores_back(settings):
    with live_server(settings) as origin:
        environment = os.environ | {"KNOWLEDGE_BASE_API_URL": origin}
        knowledge = connect(Settings.from_environment(environment | {"TERMINUS_RECOMMEND_SOURCE_NAME": "world"}))
        offer(knowledge, spread(1))
        knowledge.set_configs({"last_extractor_time": 1})
        command = [sys.executable, "-m", "r4_rank", "--recommend_source_name=world", "--verbose"]
        for upload, listed in (("false", 0), ("true", 8)):
            subprocess.run([*command, f"--upload_score={upload}"], env=environment, check=True)
            assert len(knowledge.listed(99)) == listed


def test_the_gates_import_nothing_heavy():
    script = "import sys, r4_rank.stage, r4_train.stage, r4_embedding.stage; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "lightgbm", "scipy", "onnxruntime"} & set(imported)


def test_articles_that_were_swept_still_count_among_their_feeds_posts(knowledge):
    posts = [article("law", number, age=(number + 1) * HOUR) for number in range(20)]
    knowledge.subscribe([Subscription(posts[0].feed_url)])
    items = [FeedItem(post.url, post.title, published_at=post.published_at) for post in posts]
    knowledge.record_polls([Poll(Feed(posts[0].feed_url), items)])
    knowledge.save_vectors("feed", {post.url: post.vector for post in posts})
    knowledge.give_feedback([Feedback(posts[0].url, "open"), *(Feedback(post.url, "read") for post in posts[1:])])
    history = load_history(knowledge, Past(knowledge.impressions()), knowledge.candidates())
    assert history.catalog.has_vector.sum() == 20 and len(set(history.catalog.feeds)) == 1
    assert len(supposed_visit(history, *history.read_elsewhere[0][::-1]).urls) > 10
