import json
from pathlib import Path

import pytest

from r4_common.errors import R4Error
from r4_common.settings import Channel, Settings

PROVIDER = {"provider": "p", "feedName": "news", "feedProvider": {"url": "f"}, "entryProvider": {"url": "e"}}


def given(**variables):
    return Settings.from_environment({"R4_HOME": "/home", **variables})


@pytest.mark.parametrize(
    ("variables", "juicefs", "nfs"),
    [
        ({"JUICEFS_ROOT_DIRECTORY": " "}, "/home/juicefs", "/home/nfs"),
        ({"JUICEFS_ROOT_DIRECTOR": "/j", "NFS_ROOT_DIRECTORY": "/n"}, "/j", "/n"),
        ({"APP_DATA_DIRECTORY": "/app"}, "/app", "/app"),
        ({"APP_DATA_DIRECTORY": "/app", "JUICEFS_ROOT_DIRECTORY": "/j"}, "/j", "/app"),
    ],
)
def test_roots(variables, juicefs, nfs):
    settings = given(**variables)
    assert (settings.juicefs_root, settings.nfs_root) == (Path(juicefs), Path(nfs))


def test_lists_may_be_typed_with_spaces_and_capitals():
    settings = given(SUPPORT_LANGUAGE="en, zh-CN,", SYNC_PROVIDER="p", SYNC_FEED_NAME="news, tech")
    assert settings.languages == ("en", "zh-cn")
    assert settings.channels == (Channel("p", "news"), Channel("p", "tech"))


def test_each_encoder_has_one_name_of_its_own():
    assert given(EMBEDDING_METHOD="sentence-transformers/all-MiniLM-L6-v2").model_name == "bert_v2"
    names = {given(EMBEDDING_METHOD=encoder).model_name for encoder in ("one/model", "two/model", "/models/model")}
    assert len(names) == 3
    assert not any("/" in name for name in names)


def test_every_reader_is_in_exactly_one_shard():
    shards = [given(R4_SHARD=f"{index}/3") for index in range(3)]
    assert all(sum(shard.in_shard(f"reader{number}") for shard in shards) == 1 for number in range(50))


@pytest.mark.parametrize(
    "variables",
    [
        {"R4_SHARD": "2/2"},
        {"R4_RETENTION_DAYS": "60d"},
        {"R4_SYNC_PROVIDERS": '[{"provider": "p"}]'},
        {"R4_SYNC_PROVIDERS": json.dumps(2 * [PROVIDER])},
        {"TERMINUS_RECOMMEND_SOURCE_NAME": "../up"},
        {"EMBEDDING_METHOD": "bert_v2", "SYNC_MODEL_NAME": "bert_v3"},
    ],
)
def test_a_bad_value_is_refused_by_its_variables_name(variables):
    with pytest.raises(R4Error, match=next(iter(variables))):
        given(**variables)
