import json
import random
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from r4_cli.main import main
from r4_common import clock
from r4_common.clock import DAY, HOUR
from r4_common.profile.quality import load_quality
from r4_common.records import Feedback
from r4_common.stage import run_stage
from r4_rank.learner import Learner
from r4_rank.loading import Past, load_history
from r4_rank.model import RECIPE, Model
from r4_rank.parameters import Parameters
from r4_rank.registry import VERSIONS_KEPT, ModelRegistry
from r4_rank.scorer import Scorer
from r4_rank.stage import STAGE as RANK
from r4_rank.visits import choices
from r4_train.examples import examples_of
from r4_train.promotion import contest
from r4_train.stage import STAGE
from support.reading import NOW, TOPICS, article, browse, offer, spread, third_oldest


@pytest.fixture(autouse=True)
def set_clock():
    with clock.set_to(NOW):
        yield


@pytest.fixture
def registry(knowledge):
    return ModelRegistry.personal(knowledge.settings, knowledge.reader)


@pytest.fixture
def trained(knowledge):
    browse(knowledge, 48, third_oldest)
    assert "promoted personal model 1" in train(knowledge)


def train(knowledge, force=False):
    report = run_stage(STAGE, knowledge, force)
    assert report.outcome == "done", report.summary
    return report.summary


def method(knowledge):
    report = run_stage(RANK, knowledge)
    assert report.outcome == "done", report.summary
    return knowledge.listed(1)[0].method, report.summary


def r4(*arguments):
    with pytest.raises(SystemExit) as ending:
        main(list(arguments))
    return ending.value.code


@pytest.mark.parametrize("rows", [20, 39])
def test_a_few_rows_are_not_enough(knowledge, registry, rows):
    articles = spread(5)[:rows]
    offer(knowledge, articles)
    knowledge.give_feedback(
        Feedback(item.url, "open" if n % 2 else "show", NOW - n // 2 * HOUR) for n, item in enumerate(articles)
    )
    assert "not enough data" in train(knowledge)
    assert not registry.folder.exists()


@pytest.mark.parametrize("action", ["finish", "show"])
def test_one_class_is_not_enough_and_leaves_the_model_in_use(knowledge, trained, registry, action):
    before, articles = registry.stamp(), spread(20)
    with clock.set_to(NOW + 90 * DAY):
        offer(knowledge, articles)
        knowledge.give_feedback(Feedback(item.url, action, clock.now() - n * 900) for n, item in enumerate(articles))
        assert "not enough data" in train(knowledge)
    assert registry.stamp() == before


def test_a_lone_reader_with_four_dozen_clicks_gains(knowledge, trained, registry):
    model = registry.load(1)
    assert model.auc > model.rival_auc + 0.1
    assert method(knowledge)[0] == load_quality(knowledge).method == "personal model 1"


def test_the_same_data_is_not_fitted_twice(knowledge, trained, registry):
    browse(knowledge, 2, third_oldest, first=48)
    assert "not enough new data" in train(knowledge)


def test_a_model_that_is_no_better_is_not_promoted(knowledge, trained, registry):
    assert "kept personal model 1" in train(knowledge, force=True)
    assert registry.versions() == [1]


def test_shuffled_labels_lead_to_no_promotion(knowledge):
    browse(knowledge, 90, third_oldest)
    impressions = knowledge.impressions()
    examples = examples_of(
        Learner(load_history(knowledge, Past(impressions), []), None, Parameters()), choices(impressions)
    )
    assert contest(examples, Scorer(), NOW).winner
    for seed in range(25):
        labels = np.random.default_rng(seed).permuted(examples.labels.reshape(-1, 8), axis=1).ravel()
        assert not contest(replace(examples, labels=labels), Scorer(), NOW).winner


def test_random_clicks_leave_the_prior_in_use(knowledge):
    browse(knowledge, 60, random.Random(1).choice)
    assert "kept prior" in train(knowledge)


def rewrite(path, change):
    stored = json.loads(path.read_text())
    change(stored)
    path.write_text(json.dumps(stored))


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda path: path.unlink(), "is missing"),
        (lambda path: path.write_text(path.read_text()[:500]), "is damaged"),
        (lambda path: rewrite(path, lambda stored: stored["model"].update(trees="tree")), "is damaged"),
        (lambda path: rewrite(path, lambda stored: stored.update(format=99)), "is of a later release"),
    ],
)
def test_rank_falls_back_by_name(knowledge, trained, registry, harm, cause):
    method(knowledge)
    harm(registry.folder / "model-0001.json")
    name, summary = method(knowledge)
    assert name == "prior" and f"personal model 1 {cause}" in summary


@pytest.mark.parametrize("change", [{"recipe": 0}, {"features": ["mood"]}])
def test_a_model_of_other_features_is_not_used(knowledge, registry, change):
    offer(knowledge, spread(1))
    with registry.locked():
        registry.record_attempt(NOW, replace(Model("tree", ["age"], NOW, NOW, 9), **change))
    name, summary = method(knowledge)
    assert name == "prior" and "features" in summary


def test_a_new_recipe_retires_the_model_by_name_and_fits_its_successor(knowledge, trained, monkeypatch):
    assert method(knowledge)[0] == "personal model 1"
    monkeypatch.setattr("r4_rank.model.RECIPE", RECIPE + 1)
    name, summary = method(knowledge)
    assert name == "prior" and "personal model 1 is retired" in summary
    assert "promoted personal model 2" in train(knowledge)
    assert method(knowledge)[0] == "personal model 2"


def test_versions_are_listed_and_rolled_back(knowledge, trained, registry, capsys):
    with registry.locked():
        registry.record_attempt(NOW, registry.load(1))
    assert method(knowledge)[0] == "personal model 2"
    assert r4("models", "rollback") == 0
    assert method(knowledge)[0] == "personal model 1"
    capsys.readouterr()
    r4("models", "list", "--json")
    assert [(row["version"], row["in_use"]) for row in json.loads(capsys.readouterr().out)] == [(1, True), (2, False)]
    assert r4("models", "rollback") == 0
    assert method(knowledge)[0] == "prior"
    assert [r4("models", "rollback", *more) for more in ([], ["--to", "7"], ["--to", "2"])] == [1, 1, 0]
    r4("models", "list")
    assert "yes" in capsys.readouterr().out.splitlines()[-1]


def test_a_damaged_state_is_named_and_costs_no_version(knowledge, registry):
    offer(knowledge, spread(1))
    with registry.locked():
        registry.record_attempt(NOW, Model("first", [], NOW, NOW, 9))
        (registry.folder / "state.json").write_text("")
        assert "scored by the built-in formula, as the record" in run_stage(RANK, knowledge, force=True).summary
        assert registry.record_attempt(NOW, Model("second", [], NOW, NOW, 9)) == 2
    assert registry.load(1).trees == "first"


def test_a_personal_rollback_says_that_the_crowds_model_comes_first(knowledge, registry, capsys):
    for each in (registry, ModelRegistry.crowd(knowledge.settings)):
        with each.locked():
            each.record_attempt(NOW, Model("tree", [], NOW, NOW, 9))
    assert r4("models", "rollback") == 0 and "crowd model 1 scores your list" in capsys.readouterr().err
    assert r4("models", "rollback", "--crowd") == 0 and not ModelRegistry.crowd(knowledge.settings).state().in_use


def test_old_versions_are_removed(registry):
    with registry.locked():
        for _ in range(VERSIONS_KEPT + 5):
            registry.record_attempt(NOW, Model("tree", [], NOW, NOW, 9))
    assert registry.versions() == list(range(6, 6 + VERSIONS_KEPT))


def test_the_quality_report_has_a_point_a_day_and_outlives_the_window(knowledge):
    browse(knowledge, 60, lambda shown: shown[0])
    train(knowledge)
    first = load_quality(knowledge)
    assert sum(point.visits for point in first.points) == 60 and "beats newest-first" in first.verdict
    with clock.set_to(NOW + 90 * DAY):
        offer(knowledge, pair := [article("law", 1), article("cars", 1)])
        knowledge.give_feedback([Feedback(pair[0].url, "show"), Feedback(pair[1].url, "open")])
        train(knowledge)
    assert load_quality(knowledge).points[:-1] == first.points


def test_several_readers_share_one_model_which_serves_a_newcomer(knowledge):
    for name in ("ann", "bo", "cy", "di", "ed"):
        browse(knowledge.as_reader(name), 12, third_oldest, first=380)
    assert "promoted crowd model 1" in train(knowledge)
    newcomer = knowledge.as_reader("flo")
    offer(newcomer, spread(1))
    assert method(newcomer)[0] == "crowd model 1"


def test_a_crowds_pool_model_learns_what_no_page_could_tell(knowledge):
    """No page held the newest articles, which the prior would put first."""
    unread = [article("law", 5000 + n, feed="spam", age=n * 600, keywords=["spam"]) for n in range(400)]
    for name in ("ann", "bo", "cy", "di", "ed"):
        browse(knowledge.as_reader(name), 36, third_oldest, first=364)
        offer(knowledge.as_reader(name), unread)
    assert "promoted crowd model 1" in train(knowledge)
    assert ModelRegistry.crowd(knowledge.settings).load(1).pool_trees


def test_a_model_stored_by_the_first_release_opens_and_is_retired_by_name(knowledge, registry, monkeypatch):
    shutil.copytree(Path(__file__).with_name("stored"), registry.folder)
    offer(knowledge, [article(topic, 1, age=hours * HOUR) for hours, topic in enumerate(TOPICS, 1)])
    name, summary = method(knowledge)
    assert name == "prior" and "personal model 1 is retired" in summary
    monkeypatch.setattr("r4_rank.model.RECIPE", 1)
    assert registry.load(1).clicks > 24
