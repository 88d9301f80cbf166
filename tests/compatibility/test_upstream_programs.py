"""Upstream's own recall and prerank (beclab/r4) against our server and packages.

R4_TEST_UPSTREAM names a folder that holds the two binaries, `recall` and `prerank`.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

from r4_common import clock
from r4_common.knowledge import connect
from r4_common.records import Feedback, Subscription
from r4_common.settings import Settings
from support.knowledge import live_server
from support.packages import recalled, run, urls
from support.small_world import TOPICS, WordRuntime, publish, use_word_encoder

BINARIES = os.environ.get("R4_TEST_UPSTREAM")
pytestmark = pytest.mark.skipif(not BINARIES, reason="R4_TEST_UPSTREAM does not name upstream's binaries")


def upstream(program):
    subprocess.run([Path(BINARIES, program)], check=True, capture_output=True, timeout=120)


@pytest.fixture
def knowledge(tmp_path, monkeypatch, web):
    """Our sync has packaged two feeds, and the reader is known to like chess."""
    seed = WordRuntime().embed(["chess"])[0].tolist()
    (tmp_path / "algorithm.config").write_text(
        json.dumps({"recall_item_num": 130, "prerank_item_num": 110, "embedding": seed})
    )
    variables = {
        "APP_DATA_DIRECTORY": str(tmp_path / "data"),
        "ALGORITHM_FILE_CONFIG_PATH": str(tmp_path),
        "BFL_USER": "ada",
        "TERMINUS_RECOMMEND_SOURCE_NAME": "r4world",
        "SYNC_PROVIDER": "bytetrade",
        "SYNC_FEED_NAME": "worldnews",
        "SYNC_MODEL_NAME": "bert_v2",
        "SUPPORT_LANGUAGE": "en",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    use_word_encoder(monkeypatch.setattr)
    with live_server(Settings.from_environment()) as origin:
        monkeypatch.setenv("KNOWLEDGE_BASE_API_URL", origin)
        client = connect(Settings.from_environment())
        feeds = [publish(web, topic, dict.fromkeys(range(120), clock.now() - 60)) for topic in TOPICS]
        client.subscribe(map(Subscription, feeds))
        assert run("sync", client).went_out == 240
        yield client


@pytest.mark.parametrize(("recall", "prerank"), [("theirs", "theirs"), ("theirs", "ours"), ("ours", "theirs")])
def test_their_stages_and_ours_in_any_mix_give_a_list(knowledge, recall, prerank):
    upstream("recall") if recall == "theirs" else run("recall", knowledge)
    assert len(recalled(knowledge)) == 130
    upstream("prerank") if prerank == "theirs" else run("prerank", knowledge)
    candidates = [candidate.article for candidate in knowledge.candidates()]
    assert len(candidates) == 110 and urls(candidates) < urls(recalled(knowledge))
    assert sum("chess" in article.url for article in candidates) >= 90
    assert all(article.feed_url and len(article.vector) == WordRuntime.dimension for article in candidates)
    run("rank", knowledge)
    assert "chess" in knowledge.listed(1)[0].article.url


def test_our_recall_takes_over_from_theirs(knowledge):
    upstream("recall")
    theirs = urls(recalled(knowledge))
    assert run("recall", knowledge).went_out == 130
    assert len(theirs & urls(recalled(knowledge))) >= 100


def test_they_follow_the_profile_that_we_learn(knowledge, web):
    knowledge.settings.algorithm_config.write_text(json.dumps({"recall_item_num": 50}))
    knowledge.give_feedback(Feedback(f"{web.origin}/sailing/{number}", "finish") for number in range(5))
    run("embedding", knowledge)
    upstream("recall")
    assert ["sailing" in each.url for each in recalled(knowledge)] == [True] * 50


def test_our_server_keeps_what_was_read_when_their_prerank_deletes_everything(knowledge):
    upstream("recall")
    upstream("prerank")
    read = knowledge.candidates()[0].article.url
    knowledge.give_feedback([Feedback(read, "star")])
    (knowledge.settings.nfs_root / "recall/r4world/en.recall").unlink()
    knowledge.set_configs({"last_prerank_time": 0})
    upstream("prerank")
    assert list(knowledge.candidate_scores()) == [read]
