"""The main job. After `helm install` nothing is submitted, so this takes half an hour by the clock."""

import pytest

from r4_workflows.flows import PIPELINE
from support.newsstand import add_newsstand, assert_learned_sports, sports_to_read
from support.real_cluster.release import eventually, namespace

READERS = ("default", "ada")
"""In shards 1 and 0."""


def pages_in(top):
    """Those that are extracted, with the ones that are folded under them."""
    return sum(1 + len(entry["other_sources"]) for entry in top if entry["extracted"])


def after_a_scheduled(release, flow, condition):
    """Looks at the list only when that flow has run, which leaves the cores to the steps."""
    seen = set()

    def holds():
        new = {workflow.name for workflow in release.workflows(flow) if workflow.has_ended} - seen
        seen.update(new)
        return new and condition()

    return eventually(holds, f"the schedule of {flow}", 40 * 60)


@pytest.fixture(scope="module")
def release(cluster, site, encoder_cache):
    feeds = add_newsstand(site)
    with namespace(cluster) as release:
        release.put_encoder(encoder_cache)
        release.install({"feeds": feeds, "shards": 2})
        release.wait_for_server()
        release.r4("users", "add", "ada")
        release.r4("feeds", "add", *feeds, "--user", "ada")
        yield release


@pytest.fixture(scope="module")
def first_lists(release):
    def whole_lists():
        lists = {reader: release.top(reader) for reader in READERS}
        return all(pages_in(top) >= 175 for top in lists.values()) and lists

    return after_a_scheduled(release, "rank", whole_lists)


def test_both_readers_get_a_ranked_list_of_real_pages(release, first_lists):
    for top in first_lists.values():
        scores = [entry["score"] for entry in top]
        assert scores == sorted(scores, reverse=True) and len(set(scores)) > 100
        assert all(entry["reason"] for entry in top)
    for flow in PIPELINE:
        assert not [workflow for workflow in release.workflows(flow.name) if workflow.phase in ("Failed", "Error")]


def test_reading_changes_that_readers_list_alone(release, first_lists):
    read = sports_to_read(first_lists["ada"])
    for url in read:
        release.r4("feedback", url, "finish", "--user", "ada")
    begun = {workflow.name for workflow in release.workflows("rank")}

    def ended_since():
        return [each for each in release.workflows("rank") if each.has_ended and each.name not in begun]

    assert {each.phase for each in eventually(ended_since, "the next schedule of rank", 20 * 60)} == {"Succeeded"}
    # The server ranks after an act as well, so the list alone does not show that the stage ran.
    came_in = [release.metrics()["r4_stage_items_in", "rank", shard] for shard in ("0", "1")]
    assert came_in[0] == came_in[1] - len(read)
    assert_learned_sports(first_lists["ada"], release.top("ada"))
    other = release.top("default")
    assert set(sports_to_read(other)) == set(read) and not any(entry["reason_url"] for entry in other)


def test_each_shard_serves_one_reader(release, first_lists):
    latest = max(workflow.name for workflow in release.workflows("rank") if workflow.phase == "Succeeded")
    assert sorted(summary["shard"] for summary in release.summaries(latest)["rank"]) == [0, 1]
    metrics = release.metrics()
    assert all(metrics["r4_stage_items_out", "rank", str(shard)] in range(150, 182) for shard in (0, 1))
