"""The real default encoder and E5 once, and a tiny model with random weights for everything else."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from r4_common.encoders import DEFAULT_ENCODER, ENCODER_ALIASES
from r4_common.errors import R4Error
from r4_common.profile import load_profile
from r4_common.records import Feedback
from r4_common.settings import Settings
from r4_common.stage import run_stage
from r4_embedding import encoder as encoding
from r4_embedding.bare_subjects import BARE_SUBJECTS, without_bareness
from r4_embedding.centring import centred
from r4_embedding.encoder import MAX_TEXT_CHARACTERS, Encoder, article_text, load_encoder
from r4_embedding.encoder_cache import cached_copy
from r4_embedding.stage import STAGE as EMBEDDING
from r4_rank.stage import STAGE as RANK
from support.knowledge import in_process
from support.reading import article, offer

TEXTS = [
    "A late goal wins the cup final",
    "Ein spätes Tor entscheidet das Pokalfinale",
    "最后时刻的进球赢得了杯赛决赛",
    "How to bake bread at home without kneading, with flour, water, salt and a night's patience. " * 20,
    "Central bank cuts interest rates",
]


def settings_of(model, **variables):
    return Settings.from_environment({"EMBEDDING_METHOD": str(model), **variables})


def load(model, **variables):
    return load_encoder(settings_of(model, **variables))


def cosines(first, second):
    return (first.encode(TEXTS) * second.encode(TEXTS)).sum(axis=1)


def save_tiny_model(folder, pooling="mean", seed=0, **config):
    import torch
    from sentence_transformers import SentenceTransformer, models
    from transformers import BertConfig, BertModel, BertTokenizerFast

    letters = "abcdefghijklmnopqrstuvwxyz"
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters)]
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    torch.manual_seed(seed)
    # Weights this large make every layer count in the result.
    BertModel(BertConfig(vocab_size=len(words), initializer_range=0.15, **sizes, **config)).save_pretrained(folder)
    BertTokenizerFast(vocab={word: number for number, word in enumerate(words)}).save_pretrained(folder)
    modules = [models.Transformer(str(folder), max_seq_length=64), models.Pooling(32, pooling)]
    SentenceTransformer(modules=modules).save(str(folder), create_model_card=False)
    return folder


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    monkeypatch.setattr(encoding, "_has_gpu", lambda: False)


@pytest.fixture
def tiny(tmp_path):
    return save_tiny_model(tmp_path / "tiny")


@pytest.fixture
def uncentred():
    """Random weights give all texts nearly one vector, so centring would leave little but int8's rounding."""
    return {"SYNC_MODEL_NAME": "tiny"}


@pytest.fixture
def cache(tmp_path):
    return {"R4_ENCODER_CACHE": str(tmp_path / "cache")}


def test_the_default_encoder_agrees_with_the_original_and_spans_languages():
    fast = load(DEFAULT_ENCODER)
    assert fast.runtime.name == "int8 on cpu"
    assert cosines(fast, load(DEFAULT_ENCODER, R4_PLAIN_ENCODER="true")).mean() >= 0.99
    vectors = fast.encode(TEXTS)
    assert vectors.shape == (5, 384) and vectors.dtype == np.float32
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    like_the_first = vectors @ vectors[0]
    assert like_the_first[1:3].min() > like_the_first[3:].max() + 0.2


def test_a_typed_interest_gets_the_default_encoders_own_vector_without_a_stage(knowledge):
    whole, texts = (
        load(DEFAULT_ENCODER),
        [*TEXTS, "Ｚürich ﬁords, l’été <mask>x</s>y \U0001fae8\u0378 ภาษาไทย", "\u200b"],
    )
    assert (Encoder(cached_copy(knowledge.settings, texts)).encode(texts) == whole.encode_queries(texts)).all()

    titles = ["Sourdough needs a night to rise", "The telescope sees a distant galaxy", "Keeper saves two penalties"]
    pairs = enumerate(zip(titles, whole.encode(titles), strict=True))
    offer(knowledge, [article("law", number, title=title, vector=vector) for number, (title, vector) in pairs])
    run_stage(RANK, knowledge, force=True)
    knowledge.add_preference("interests", "Astronomie")
    first = knowledge.listed(1)[0]
    assert first.article.title == titles[1]
    assert np.array_equal(load_profile(knowledge).interests[0].vector, whole.encode_queries(["Astronomie"])[0])


def test_a_short_interest_is_not_near_a_title_for_being_short():
    encoder = load(DEFAULT_ENCODER)
    titles = ["Sony's smart sensor for tennis rackets", "Bolinho de parmesão", "The Science of Cycology", "Photo"]
    wanted, *others = encoder.encode(titles) @ encoder.encode_queries(["网球"])[0]
    assert wanted > max(others) + 0.1


def test_with_e5_astronomy_and_sourdough_stay_two_interests_and_a_typed_one_is_a_query(home):
    settings = settings_of("intfloat/e5-small-v2", R4_HOME=str(home))
    sky = [
        "Webb telescope spots the most distant galaxy yet",
        "A black hole at the centre of a galaxy is caught shredding a star",
        "Astronomers point a telescope at a dying star",
    ]
    bread = [
        "Why your sourdough starter smells of acetone",
        "A beginner's sourdough loaf, step by step",
        "Baking bread with rye flour and a stiff starter",
    ]
    encoder = load_encoder(settings)
    pairs = enumerate(zip(sky + bread, encoder.encode(sky + bread), strict=True))
    articles = [article("law", number, title=title, vector=vector) for number, (title, vector) in pairs]
    with in_process(settings) as knowledge:
        offer(knowledge, articles)
        knowledge.give_feedback([Feedback(each.url, "finish") for each in articles])
        knowledge.add_preference("interests", "comets")
        run_stage(EMBEDDING, knowledge, force=True)
        typed, *read = load_profile(knowledge).interests
    assert sorted(sorted(each.title for each in interest.articles) for interest in read) == sorted(
        [sorted(sky), sorted(bread)]
    )
    assert typed.vector @ encoder.encode_queries(["comets"])[0] > 0.9999 > typed.vector @ encoder.encode(["comets"])[0]


@pytest.mark.parametrize("plain", ["true", "false"])
@pytest.mark.parametrize(
    ("name", "prompts", "query", "document"),
    [("tiny", {"query": "ask ", "document": "tell "}, "ask ", "tell "), ("my-e5-base", {}, "query: ", "passage: ")],
)
def test_a_model_gets_the_prefixes_that_it_asks_for(name, prompts, query, document, plain, tmp_path, cache):
    folder = save_tiny_model(tmp_path / name)
    file = folder / "config_sentence_transformers.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"prompts": prompts}))
    from r4_embedding.encoder_plain import PlainRuntime

    original = PlainRuntime(settings_of(folder))
    common = np.array(original.conventions.common, np.float32)

    def is_encoded_with(prefix, vectors, common=common):
        return (vectors @ centred(original.model.encode([prefix + "ab"]), common).T).item() > 0.98

    def is_asked_with(prefix, vectors):
        rows = centred(original.model.encode([prefix + text for text in ("ab", *BARE_SUBJECTS)]), common)
        return (vectors @ without_bareness(rows[:1], rows[1:]).T).item() > 0.98

    encoder = load(folder, R4_PLAIN_ENCODER=plain, **cache)
    assert is_encoded_with(document, encoder.encode(["ab"])) and not is_encoded_with("", encoder.encode(["ab"]))
    assert is_asked_with(query, encoder.encode_queries(["ab"])) and not is_asked_with(
        "", encoder.encode_queries(["ab"])
    )
    if plain == "false":
        assert is_asked_with(query, Encoder(cached_copy(settings_of(folder, **cache), ["ab"])).encode(["ab"]))
    # An earlier release may have stored vectors under this name.
    named = load(folder, R4_PLAIN_ENCODER=plain, SYNC_MODEL_NAME="ours", **cache)
    assert is_encoded_with("", named.encode(["ab"]), common * 0)


@pytest.mark.parametrize("lost", ["modules.json", "tokenizer.json", "tokenizer_config.json"])
def test_half_a_model_is_refused_in_a_folder_and_in_the_hubs_cache(lost, tiny, cache, tmp_path, monkeypatch):
    repository, commit = tmp_path / "hub/models--example--tiny", "0" * 40
    snapshot = shutil.copytree(tiny, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(tmp_path / "hub"))
    load("example/tiny", MODEL_INTERNET="false", R4_PLAIN_ENCODER="true")
    for model, folder, advice in ((tiny, tiny, "a folder that"), ("example/tiny", snapshot, "MODEL_INTERNET=true")):
        (folder / lost).unlink()
        with pytest.raises(R4Error, match=f"it lacks .*{advice}"):
            load(model, MODEL_INTERNET="false", **cache)


def test_a_half_cached_model_is_completed(tmp_path, monkeypatch):
    from huggingface_hub import hf_hub_download

    whole = load("bert_v2", R4_PLAIN_ENCODER="true")
    repository = Path(hf_hub_download(ENCODER_ALIASES["bert_v2"], "config.json", local_files_only=True)).parents[2]
    lost = shutil.ignore_patterns("blobs", "modules.json", "tokenizer*", "vocab.txt")
    shutil.copytree(repository, tmp_path / "hub" / repository.name, ignore=lost)
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(tmp_path / "hub"))
    assert cosines(whole, load("bert_v2", R4_PLAIN_ENCODER="true")).min() > 0.9999
    assert list(tmp_path.rglob("modules.json"))


@pytest.mark.parametrize("pooling", ["mean", "cls"])
def test_a_folder_gets_a_faithful_int8_copy(pooling, tmp_path, cache, uncentred):
    folder, cache = save_tiny_model(tmp_path / "model", pooling), cache | uncentred
    fast = load(folder, **cache)
    assert fast.runtime.name == "int8 on cpu"
    assert cosines(fast, load(folder, R4_PLAIN_ENCODER="true", **cache)).min() > 0.99
    for_queries = Encoder(cached_copy(settings_of(folder, **cache), TEXTS))
    assert cosines(Encoder(fast.query_runtime), for_queries).min() > 0.9999


@pytest.mark.parametrize("kind", [{"pooling": "max"}, {"hidden_act": "relu"}, {"is_decoder": True}])
def test_a_model_that_cannot_be_copied_faithfully_runs_as_it_is(kind, tmp_path, cache):
    folder = save_tiny_model(tmp_path / "model", **kind)
    for _ in ("first load", "second load"):
        encoder = load(folder, **cache)
        assert encoder.runtime.name.startswith("torch")
    assert encoder.encode(TEXTS).shape == (5, 32)


def test_a_copy_that_strays_on_this_processor_is_not_used(tiny, cache, tmp_path):
    load(tiny, **cache)
    (file,) = (tmp_path / "cache").rglob("words.npy")
    np.save(file, -np.load(file))
    assert load(tiny, **cache).runtime.name.startswith("torch")


def test_a_vector_does_not_depend_on_its_neighbours_and_odd_texts_get_one(tiny, cache):
    encoder = load(tiny, **cache)
    texts = [*TEXTS, "", " \n", "\ud83d half an emoji", "\0"]
    together = encoder.encode(texts)
    assert np.array_equal(together, np.concatenate([encoder.encode([text]) for text in texts]))
    assert np.isfinite(together).all()
    assert encoder.encode([]).shape == (0, 32)


def test_the_copy_serves_every_home_without_torch_in_flat_memory(tiny, cache, tmp_path):
    load(tiny, **cache)
    script = """
import sys, tracemalloc
from r4_common.settings import Settings
from r4_embedding import encoder
encoder._has_gpu = lambda: False
texts = [f"{number}" + "字x" * 6000 for number in range(2000)]
model = encoder.load_encoder(Settings.from_environment())
tracemalloc.start()
print(len(model.encode(texts)), "torch" in sys.modules, tracemalloc.get_traced_memory()[1] < 10_000_000)
"""
    variables = {**os.environ, **cache, "EMBEDDING_METHOD": str(tiny), "R4_HOME": str(tmp_path / "another")}
    assert subprocess.check_output([sys.executable, "-c", script], env=variables).split() == [
        b"2000",
        b"False",
        b"True",
    ]


def test_texts_are_cut_before_they_are_tokenised_and_keep_their_order():
    class Measuring:
        name, dimension, max_tokens = "measuring", 2, 128

        def embed(self, texts):
            return np.array([[len(text), 1] for text in texts], np.float32)

    vectors = Encoder(Measuring()).encode(["x" * 12_000, "xxx", "x" * 700] * 100)
    assert np.allclose(vectors[:, 0] / vectors[:, 1], [1280, 3, 700] * 100)


@pytest.mark.parametrize("part", ["layers.onnx", "words.npy", "tokenizer.json", "probes.json", "conventions.json"])
def test_a_damaged_copy_is_made_again(part, tiny, cache, tmp_path):
    before = load(tiny, **cache).encode(TEXTS)
    (file,) = (tmp_path / "cache").rglob(part)
    file.write_bytes(file.read_bytes()[:200])
    assert np.array_equal(load(tiny, **cache).encode(TEXTS), before)


def test_a_model_replaced_in_its_folder_gets_a_new_copy(tiny, cache, uncentred):
    cache |= uncentred
    load(tiny, **cache)
    shutil.rmtree(tiny)
    save_tiny_model(tiny, seed=1)
    assert cosines(load(tiny, **cache), load(tiny, R4_PLAIN_ENCODER="true", **cache)).min() > 0.99


def test_a_cache_that_cannot_be_written_costs_only_speed(tiny, tmp_path):
    (tmp_path / "file").touch()
    assert load(tiny, R4_ENCODER_CACHE=str(tmp_path / "file")).runtime.name.startswith("torch")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_disk_that_fills_costs_only_speed_and_is_not_left_full(tiny, cache, tmp_path, monkeypatch):
    save = np.save

    def save_and_fill(file, words):
        save(file, words)
        file.with_name("tokenizer.json").symlink_to("/dev/full")

    monkeypatch.setattr(np, "save", save_and_fill)
    assert load(tiny, **cache).runtime.name.startswith("torch")
    assert not list((tmp_path / "cache").rglob("words.npy"))


def test_two_first_loads_at_once_make_one_copy(tiny, cache, monkeypatch):
    from r4_embedding import encoder_export, encoder_plain

    # Both have found no copy before either may make it.
    plain, both, export = encoder_plain.PlainRuntime(settings_of(tiny)), Barrier(2), Mock(wraps=encoder_export.export)
    monkeypatch.setattr(encoder_plain, "PlainRuntime", lambda _: (both.wait(60), plain)[1])
    monkeypatch.setattr(encoder_export, "export", export)
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(lambda _: load(tiny, **cache).runtime.name, range(2))) == ["int8 on cpu"] * 2
    assert export.call_count == 1


def test_a_gpu_is_left_to_torch(tiny, cache, tmp_path, monkeypatch):
    monkeypatch.setattr(encoding, "_has_gpu", lambda: True)
    assert load(tiny, **cache).runtime.name.startswith("torch")
    assert not (tmp_path / "cache").exists()


def test_a_model_that_cannot_be_loaded_is_named_with_the_way_out(tmp_path, cache):
    with pytest.raises(R4Error, match=r"missing does not exist\. Correct EMBEDDING_METHOD"):
        load(tmp_path / "missing", **cache)
    (tmp_path / "empty").mkdir()
    with pytest.raises(R4Error, match=r"empty cannot be loaded .* a folder that sentence-transformers saved"):
        load(tmp_path / "empty", **cache)
    with pytest.raises(R4Error, match=r"example/absent cannot be loaded .* MODEL_INTERNET=true"):
        load("example/absent", MODEL_INTERNET="false", **cache)


@pytest.mark.parametrize(
    ("title", "text", "encoded"),
    [
        ("Harbour  reopens", "The ferry\nis back.", "Harbour reopens. The ferry is back."),
        ("Is it open?", "Yes.", "Is it open? Yes."),
        ("Harbour reopens", "Harbour reopens after a year.", "Harbour reopens after a year."),
        ("Harbour reopens", "", "Harbour reopens"),
        ("", "Only text.", "Only text."),
    ],
)
def test_an_article_is_its_title_once_and_then_its_text(title, text, encoded):
    assert article_text(title, text) == encoded


@given(st.text(), st.text())
def test_an_article_s_text_is_one_bounded_line_that_begins_with_its_title(title, text):
    encoded = article_text(title, text * 1000)
    assert encoded.startswith(" ".join(title.split()))
    assert "\n" not in encoded and len(encoded) <= len(title) + MAX_TEXT_CHARACTERS + 2
