from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from r4_common import clock, keys
from r4_common.clock import DAY
from r4_common.profile import PROFILE_KEY, load_profile
from r4_common.profile.stored import parse_user_embedding, user_embedding_text
from r4_common.records import Extraction, Feedback
from r4_common.stage import run_stage
from r4_common.vectors import unit
from r4_embedding.interests import Lesson
from r4_embedding.remembered import encode_once
from r4_embedding.single_vector import FOLDED_KEY, fold
from r4_embedding.stage import STAGE
from support.reading import NOW, article, offer, vector

SPORT, SPACE = article("sport", 1), article("space", 1)


@pytest.fixture(autouse=True)
def encoded(monkeypatch):
    """The texts given to an encoder that knows a topic by the first word."""
    texts = []

    def encode(batch):
        texts.extend(batch)
        return np.array([vector(text.split()[0], 99) for text in batch])

    monkeypatch.setattr(
        "r4_embedding.work.load_encoder", lambda _: SimpleNamespace(encode=encode, encode_queries=encode)
    )
    with clock.set_to(NOW):
        yield texts


def embed(knowledge, force=False):
    report = run_stage(STAGE, knowledge, force)
    assert report.outcome != "failed", report.summary
    return report.outcome


def finish(knowledge, item):
    offer(knowledge, [item])
    knowledge.give_feedback([Feedback(item.url, "finish")])


def single(knowledge):
    return parse_user_embedding(knowledge.config(keys.USER_EMBEDDING))


def test_a_typed_interest_works_before_any_click_and_is_encoded_once(knowledge, encoded):
    knowledge.add_preference("interests", "space travel")
    embed(knowledge)
    embed(knowledge, force=True)
    assert [(item.label, item.kind) for item in load_profile(knowledge).interests] == [("space travel", "typed")]
    assert encoded == ["space travel"]
    knowledge.remove_preference("interests", "space travel")
    embed(knowledge)
    assert load_profile(knowledge) is None


def test_each_impression_is_folded_in_once(knowledge, encoded):
    finish(knowledge, SPORT)
    embed(knowledge)
    finish(knowledge, SPACE)
    embed(knowledge)
    stored = knowledge.configs([keys.USER_EMBEDDING, PROFILE_KEY])
    assert np.allclose(single(knowledge), unit(SPORT.vector + SPACE.vector), atol=1e-4)
    assert embed(knowledge) == "skipped"
    with clock.set_to(NOW + DAY):
        embed(knowledge, force=True)
    assert knowledge.configs(stored) == stored and not encoded


def test_the_single_vector_ages_by_the_clock(knowledge):
    finish(knowledge, SPORT)
    embed(knowledge)
    with clock.set_to(NOW + 60 * DAY):
        finish(knowledge, SPACE)
        embed(knowledge)
    assert np.allclose(single(knowledge), unit(SPORT.vector / 4 + SPACE.vector), atol=1e-4)


def test_a_run_cut_short_between_its_writes_neither_loses_nor_repeats_reading():
    taught = [Lesson(SPACE, SPACE.vector, NOW, 1.0)]
    stored = {keys.USER_EMBEDDING: user_embedding_text(SPORT.vector, NOW)}
    whole = fold(stored, taught, "model", NOW)
    again = fold(stored | {FOLDED_KEY: whole[FOLDED_KEY]}, taught, "model", NOW)
    assert again[keys.USER_EMBEDDING] == whole[keys.USER_EMBEDDING]


def test_forgetting_leaves_no_profile(knowledge):
    finish(knowledge, SPORT)
    embed(knowledge)
    knowledge.give_feedback([Feedback(SPORT.url, "forget")])
    embed(knowledge)
    assert load_profile(knowledge) is None


def test_another_programs_vector_is_inherited_but_its_seed_noise_is_not(knowledge):
    knowledge.set_configs({keys.USER_EMBEDDING: user_embedding_text(np.linspace(0.1, 1, 384), 0)})
    assert load_profile(knowledge) is None
    knowledge.set_configs({keys.USER_EMBEDDING: user_embedding_text(vector("law"), NOW)})
    finish(knowledge, SPORT)
    embed(knowledge)
    assert [interest.kind for interest in load_profile(knowledge).interests] == ["read", "inherited"]


def test_extracted_text_is_encoded_once(knowledge, encoded):
    offer(knowledge, [SPORT])
    embed(knowledge)
    knowledge.save_extracted([Extraction(SPORT.url, "<p>The match.</p>", "The match.")])
    assert [embed(knowledge), embed(knowledge)] == ["done", "skipped"]
    assert encoded == ["sport 1. The match."]
    assert np.array_equal(knowledge.candidates()[0].article.page_vector, vector("sport", 99))


def test_a_changed_encoder_re_embeds_and_mixes_nothing(knowledge, encoded):
    finish(knowledge, SPORT)
    embed(knowledge)
    knowledge.settings = replace(knowledge.settings, encoder="other", model_name="other")
    assert load_profile(knowledge) is None
    embed(knowledge)
    assert encoded == ["sport 1"]
    assert np.allclose(load_profile(knowledge).probes, vector("sport", 99), atol=1e-5)
    assert np.allclose(single(knowledge), vector("sport", 99), atol=1e-5)


def test_remembered_vectors_are_bounded_and_survive_damage(tmp_path):
    file, asked = tmp_path / "vectors.npz", []

    def encode(texts):
        asked.append(texts)
        return np.array([vector(text) for text in texts])

    for texts in (["sport", "law", "sport"], ["law"], ["cars"], ["sport"]):
        assert np.array_equal(encode_once(texts, file, encode)[0], vector(texts[0]))
    file.write_bytes(file.read_bytes()[:100])
    encode_once(["sport"], file, encode)
    assert asked == [["sport", "law"], ["cars"], ["sport"], ["sport"]]
