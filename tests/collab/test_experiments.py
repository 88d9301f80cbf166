import json
import random
import shutil
from collections import Counter

import pytest
from fastapi.testclient import TestClient

from r4_collab import experiments
from r4_collab.bodies import ForItem, ForUser, PostedEvent
from r4_collab.building import build
from r4_collab.experiments import Experiment, Started
from r4_collab.options import BuildOptions
from r4_collab.outcomes import report
from r4_collab.retention import expire_lists
from r4_collab.rules import Rule, rule_file
from r4_collab.served import ServedLog
from r4_collab.service import Service
from r4_collab.update import update
from r4_common import clock
from r4_common.clock import DAY
from r4_common.errors import R4Error
from r4_common.settings import Settings
from r4_server.single import collab_app
from support.shop import PHONE_EVENTS, built

START = 20_000 * DAY + 3600
USERS = [f"visitor{n}" for n in range(12)]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return built(PHONE_EVENTS, tmp_path_factory.mktemp("shop"), primary="purchase", models=("llr", "vav", "graph"))


@pytest.fixture
def settings(shop, tmp_path, monkeypatch):
    monkeypatch.setenv("R4_HOME", str(shutil.copytree(shop.home, tmp_path / "copy")))
    settings = Settings.from_environment()
    rule_file(settings).put("push", Rule(name="push", kind="pin", items=["surface"], on_trial=True))
    with clock.set_to(START):
        yield settings


def start(settings, name="test", more=None, **b):
    given = {"name": name, "salt": "salt", "arms": [{"name": "a"}, {"name": "b"} | b]} | (more or {})
    return experiments.start(settings, Experiment(**given))


def serve(service, **asked):
    answers = [service.recommend(ForUser(user=user, **asked)) for user in USERS]
    service.flush()
    return answers


def test_users_are_split_by_weight_alike_everywhere_and_apart_in_each_experiment():
    arms = [{"name": "a", "weight": 3}, {"name": "b"}]
    one, other = (Started(name=name, salt="salt", arms=arms, started_at=0) for name in ("one", "other"))
    # A later release must put each user where this one does.
    assert "".join(one.arm_of(str(user)).name for user in range(24)) == "aaabaaaaabaaaaaaabaaaaba"
    cells = Counter(one.arm_of(str(user)).name + other.arm_of(str(user)).name for user in range(16_000))
    assert cells == pytest.approx({"aa": 9000, "ab": 3000, "ba": 3000, "bb": 1000}, abs=150)


def test_a_week_over_http_finds_the_better_arm(settings):
    one, other = (TestClient(collab_app(settings), "http://localhost") for _ in range(2))
    arms = [{"name": "usual"}, {"name": "pushed", "rules": ["push"]}]
    assert one.post("/collab/experiments", json={"name": "pin", "salt": "s", "arms": arms}).status_code == 200
    draw, arm_of, clicks, buyers = random.Random(0), {}, {}, set()
    for day in range(7):
        with clock.set_to(START + day * DAY):
            events = []
            for user in map(str, draw.sample(range(120), 30)):
                got = draw.choice([one, other]).get(f"/collab/recommendations?user={user}&n=1").json()["data"]
                assert arm_of.setdefault(user, got["experiments"]["pin"]) == got["experiments"]["pin"]
                item = got["items"][0]["item"]
                clicks.setdefault(user, []).append(draw.random() < (0.9 if item == "surface" else 0.1))
                if clicks[user][-1]:
                    events.append({"user": user, "item": item, "request_id": draw.choice([None, got["request_id"]])})
                if draw.random() < 0.1:
                    buyers.add(user)
                    events.append({"user": user, "item": f"never listed {len(events)} {day}", "action": "purchase"})
            assert other.post("/collab/events", json=events).status_code == 200
    with clock.set_to(START + 7 * DAY):
        other.app.state.collab.flush()
        assert one.post("/collab/experiments/stop?name=pin").json()["data"]["stopped_at"] == clock.now()
    with clock.set_to(START + 9 * DAY):
        assert other.get("/collab/recommendations?user=1").json()["data"]["experiments"] == {}
        other.post("/collab/events", json=[{"user": user, "item": "ipad", "action": "purchase"} for user in arm_of])
        found = one.get("/collab/experiments/report?name=pin").json()["data"]
        traffic = one.get("/collab/traffic?days=10").json()["data"]
    for arm in found["arms"]:
        users = [user for user in arm_of if arm_of[user] == arm["name"]]
        rate = sum(sum(clicks[user]) / len(clicks[user]) for user in users) / len(users)
        assert (arm["users"], arm["click_through"]["rate"]) == (len(users), pytest.approx(rate))
        assert arm["converted_users"] == len(buyers.intersection(users))
    difference = found["arms"][1]["click_through"]["difference"]
    assert 0 < difference["low"] < 0.8 < difference["high"]
    assert [line[:33] for line in found["conclusions"]] == [
        "pushed has a higher click-through",
        "No difference in conversion showe",
    ]
    assert (found["day"], found["warnings"]) == (8, [])
    assert [period["lists"] for period in traffic["periods"]] == [30] * 7 + [0] * 3
    assert traffic["total"]["clicked_lists"] == sum(map(sum, clicks.values()))
    assert one.delete("/collab/experiments?name=pin").status_code == 200
    assert other.get("/collab/experiments").json()["data"] == []
    assert other.get("/collab/experiments/report?name=pin").status_code == 404


def test_graph_lists_and_vav_are_recorded_under_the_ids_that_they_give(settings):
    client = TestClient(collab_app(settings), "http://localhost")
    graph = client.get("/collab/graph-lists?user=u1").json()["data"]["request_id"]
    vav = client.get("/vav?item_id=nexus&user=u2").headers["R4-Request-Id"]
    client.app.state.collab.flush()
    rows = ServedLog(settings).follow()[0].to_pylist()
    assert [(row["request_id"], row["kind"], row["user"]) for row in rows] == [
        (graph, "graph:specific", "u1"),
        (graph, "graph:general", "u1"),
        (vav, "vav", "u2"),
    ]


def test_who_takes_part(settings):
    models, rules = start(settings, "models", model="popular"), start(settings, "rules", rules=["push"])
    service = Service(settings)
    answers, rows = serve(service), ServedLog(settings).follow()[0].to_pylist()
    assert len({tuple(answer.experiments.values()) for answer in answers}) == 4
    for user, answer, row in zip(USERS, answers, rows, strict=True):
        assert answer.experiments == {"models": models.arm_of(user).name, "rules": rules.arm_of(user).name}
        assert (row["model"] == "popular") == (answer.experiments["models"] == "b")
        assert (answer.results[0].item == "surface") == (answer.experiments["rules"] == "b")
    assert {tuple(answer.experiments) for answer in serve(service, model="vav")} == {("rules",)}
    assert not service.recommend(ForUser(basket=["ipad"])).experiments
    assert not service.similar(ForItem(item="ipad", user="u1")).experiments
    start(settings, "neighbours", {"lists": ["similar"]}, model="vav")
    assert list(service.similar(ForItem(item="ipad", user="u1")).experiments) == ["neighbours"]


def test_what_cannot_start(settings):
    rule_file(settings).put("always", Rule(name="always", kind="hide", items=["ipad"]))
    for arm, refusal in (
        ({"model": "als"}, "als is not built"),
        ({"model": "alz"}, "no model 'alz'"),
        ({"rules": ["none"]}, "no rule called 'none'"),
        ({"rules": ["always"]}, "already holds for everyone"),
    ):
        with pytest.raises(R4Error, match=refusal):
            start(settings, **arm)
    first = start(settings, model="vav", rules=["push"])
    with clock.set_to(START + 5):
        assert start(settings, more={"salt": None}, model="vav", rules=["push"]) == first
    for name, arm, refusal in (
        ("test", {"model": "vav", "rules": ["push"], "weight": 2}, "Stop it, and start another"),
        ("other", {"model": "llr"}, "already chooses the model"),
        ("other", {"rules": ["push"]}, "already on trial in test"),
    ):
        with pytest.raises(R4Error, match=refusal):
            start(settings, name, **arm)
    assert list(experiments.experiment_file(settings).all().values()) == [first]


@pytest.mark.parametrize("lost", ["model", "rule"])
def test_an_arm_that_loses_its_model_or_rule_goes_on_and_the_report_says_so(settings, lost):
    start(settings, model="vav", rules=["push"])
    service = Service(settings)
    in_b = sum(answer.experiments["test"] == "b" for answer in serve(service))
    if lost == "model":
        build(settings, BuildOptions(models=()))
    else:
        rule_file(settings).delete("push")
    assert all(answer.results for answer in serve(service))
    with pytest.raises(R4Error, match="colour"):
        serve(service, where=["colour=red"])
    warnings = report(settings, "test").warnings
    assert any(f"{in_b} of the {2 * in_b} lists of b were not as planned" in warning for warning in warnings)


def test_a_mismatch_withholds_the_conclusion_and_a_new_experiment_of_that_name_starts_empty(settings):
    started, service = start(settings), Service(settings)
    for user in (user for user in map(str, range(200)) if started.arm_of(user).name == "a"):
        service.recommend(ForUser(user=user))
    service.flush()
    found = report(settings, "test")
    assert found.is_mismatched and found.conclusions[0].startswith("Nothing can be concluded")
    experiments.stop(settings, "test")
    experiments.delete(settings, "test")
    start(settings, more={"salt": None})
    assert [arm.users for arm in report(settings, "test").arms] == [0, 0]


def test_lists_expire_but_no_experiment_loses_them_unsaid(settings, monkeypatch):
    service = Service(settings)
    with clock.set_to(START - 5 * DAY):
        serve(service)
    start(settings, "stopped")
    start(settings, "running")
    clicked = serve(service)[0].results[0].item
    service.add_events([PostedEvent(user=USERS[0], item=clicked)])
    experiments.stop(settings, "stopped")
    before = report(settings, "stopped")
    assert sum(arm.clicked_lists for arm in before.arms) == 1
    with clock.set_to(START + 84 * DAY):
        assert not list(expire_lists(settings))
    with clock.set_to(START + 200 * DAY):
        assert list(expire_lists(settings)) == ["the record of 12 lists removed that were over 200 days old"]
        monkeypatch.setenv("R4_COLLAB_RETENTION_DAYS", "30")
        done = "\n".join(update(Settings.from_environment(), None))
        assert "first days of the experiment running" in done and "report of the experiment stopped kept" in done
        assert not len(ServedLog(settings).follow()[0])
        assert report(settings, "stopped") == before
        assert "have expired" in report(settings, "running").warnings[0]


def test_a_damaged_record_stops_no_build(settings):
    serve(Service(settings))
    next(ServedLog(settings).folder.glob("*.parquet")).write_text("damaged")
    first, *_, last = update(settings, None)
    assert "is damaged" in first and last == "no new events since the latest build"


def test_the_commands(settings, collab):
    assert "no experiments" in collab("experiments", "list").out
    for arms, refusal in (
        (["a"], "at least 2"),
        (["a", "a"], "a name of its own"),
        (["a", "model=llr"], "is no arm"),
        (["a", "b,modle=llr"], "is no arm"),
        (["a", "b,weight=0"], "arms.1.weight"),
    ):
        assert refusal in collab("experiments", "start", "x", *arms, code=1).err
    collab("experiments", "start", "x", "a", "b,model=stream,rule=push,weight=2", "--converts", "Cart")
    (listed,) = json.loads(collab("experiments", "list", "--json").out)
    assert listed["arms"][1] == {"name": "b", "model": "stream", "rules": ["push"], "weight": 2}
    assert listed["converts"] == ["cart"]
    assert "b (stream, rule push, weight 2)" in collab("experiments", "list").out
    assert "each needs 30 users" in collab("experiments", "report", "x").out
    assert "Stop it first" in collab("experiments", "remove", "x", code=1).err
    collab("experiments", "stop", "x")
    assert json.loads(collab("experiments", "report", "x", "--json").out)["stopped_at"] == START
    collab("experiments", "remove", "x")
    assert "no experiment called 'x'" in collab("experiments", "stop", "x", code=1).err
