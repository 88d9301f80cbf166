"""A new home gets the default, and nothing that an earlier release stored changes its meaning."""

import json
import zlib

import pytest

from r4_common import clock
from r4_common.encoders import is_centred
from r4_common.knowledge import connect
from r4_common.profile import load_profile
from r4_common.settings import Settings
from support.knowledge import in_process, live_server
from support.small_world import publish, use_word_encoder

PROVIDER = {"provider": "p", "feedName": "news", "feedProvider": {"url": "f"}, "entryProvider": {"url": "e"}}


@pytest.fixture
def read_something(command, web, monkeypatch):
    use_word_encoder(monkeypatch.setattr)

    def read():
        command("feeds", "add", publish(web, "chess", dict.fromkeys(range(3), clock.now())))
        command("interests", "add", "sailing")
        command("run", "--no-crawl")
        command("feedback", f"{web.origin}/chess/0", "finish")
        command("embedding")
        return interests()

    return read


def interests():
    with in_process(Settings.from_environment()) as knowledge:
        return [(interest.kind, interest.label) for interest in load_profile(knowledge).interests]


def test_a_home_that_began_with_the_earlier_default_keeps_it_even_through_a_backup(
    read_something, command, monkeypatch, tmp_path
):
    assert Settings.from_environment().encoder == "granite_v1"
    monkeypatch.setenv("EMBEDDING_METHOD", "bert_v3")
    before = read_something()
    monkeypatch.delenv("EMBEDDING_METHOD")
    assert (Settings.from_environment().encoder, interests()) == ("bert_v3", before)

    command("backup", tmp_path / "backup.tar.gz")
    monkeypatch.setenv("R4_HOME", str(tmp_path / "new"))
    command("restore", tmp_path / "backup.tar.gz")
    assert (Settings.from_environment().encoder, interests()) == ("bert_v3", before)


def test_a_model_that_is_now_centred_encodes_everything_again_under_a_new_name(read_something, command, monkeypatch):
    released_name = f"e5-small-v2-{zlib.crc32(b'intfloat/e5-small-v2'):08x}"
    monkeypatch.setenv("EMBEDDING_METHOD", "intfloat/e5-small-v2")
    monkeypatch.setenv("SYNC_MODEL_NAME", released_name)
    before = read_something()
    monkeypatch.delenv("SYNC_MODEL_NAME")
    settings = Settings.from_environment()
    assert is_centred(settings.model_name) and not is_centred(released_name)
    command("run", "--no-crawl")
    assert interests() == before
    assert len(json.loads(command("top", "--json").out)) == 2
    assert list(settings.juicefs_root.glob(f"entry/*/*/{settings.model_name}/*/*.zlib"))


@pytest.mark.parametrize("variables", [{"R4_SYNC_PROVIDERS": json.dumps([PROVIDER])}, {"SYNC_PROVIDER": "p"}])
def test_a_providers_packages_get_an_encoder_that_they_offer(variables, home):
    assert Settings.from_environment({"R4_HOME": str(home), **variables}).model_name == "bert_v3"


@pytest.mark.parametrize("name", ["bert_v3", "granite_v1"])
def test_a_server_tells_a_client_on_another_machine_which_default_it_keeps(name, home, tmp_path):
    (home / "juicefs/entry/local/subscriptions" / name).mkdir(parents=True)
    with live_server(Settings.from_environment()) as origin:
        elsewhere = Settings.from_environment({"R4_HOME": str(tmp_path / "laptop"), "KNOWLEDGE_BASE_API_URL": origin})
        assert connect(elsewhere).settings.model_name == name


def test_a_client_without_the_packages_follows_its_server_unless_it_was_told_otherwise(settings):
    names = [settings.beside_server(name).model_name for name in (None, "bert_v3", "granite_v1")]
    assert names == ["bert_v3", "bert_v3", "granite_v1"]
    told = Settings.from_environment({"EMBEDDING_METHOD": "granite_v1"})
    assert told.beside_server("bert_v3") == told
