import math
import random
from collections import Counter, defaultdict

import pytest

from r4_collab.answering import make_query
from r4_collab.model import Event, Query
from r4_collab.models import graph
from r4_collab.options import ActionWeights
from support.model_contract import items
from support.shop import fitted, named_links

WEIGHTS = {"push": (1, 0, 1), "pull_request": (1, 0, 1), "fork": (0, 1, 0.5), "watch": (0, 0.5, 0.25)}


def repositories(seed):
    chance, names = random.Random(seed), [f"owner{n % 9}/r{n:02}" for n in range(60)]
    events = [
        Event(f"owner{user}", chance.choice([*WEIGHTS, "issues"]), names[(user + int(chance.gauss(0, 3))) % 60])
        for user in range(60)
        for _ in range(chance.randrange(5, 60))
    ]
    facts = {
        name: {"stars": chance.randrange(900), "forks": chance.randrange(50), "fork": n % 7 == 0, "owner": name[:6]}
        for n, name in enumerate(names)
    }
    return events, facts


def affinities(events, kind):
    sums = Counter()
    for event in events:
        sums[event.user, event.item] += WEIGHTS.get(event.action, (0, 0, 0))[kind]
    return {key: 2 / (1 + math.exp(-total / 6)) - 1 for key, total in sums.items() if total}


def nearest(distances):
    return dict(sorted(distances.items(), key=lambda pair: (pair[1], pair[0]))[:20])


def neighbours_by_the_book(events, facts):
    scores, activity, links = affinities(events, 2), Counter(), defaultdict(Counter)
    for (user, a), score in scores.items():
        activity[a] += round(score * 1e9)
        for b in facts:
            if b != a and (user, b) in scores:
                links[a][b] += round(min(score, scores[user, b]) * 1e9)
    importance = {a: math.sqrt((2 * facts[a]["forks"] + facts[a]["stars"]) * activity[a] / 1e9) for a in facts}
    direct = {
        a: nearest(
            {
                b: (activity[b] / 1e9 + 25) / (n / 1e9)
                for b, n in links[a].items()
                if n > 0.12e9 and not facts[b]["fork"]
            }
        )
        for a in facts
    }
    neighbours = {}
    for a in facts:
        paths = direct[a]
        for _ in range(2):
            reached = dict(paths)
            for b, far in paths.items():
                reached |= {
                    c: far + on for c, on in direct[b].items() if c != a and far + on < reached.get(c, math.inf)
                }
            paths = nearest(reached)
        places = {
            b: min([*found].index(b) + 1 for found in (direct[a], paths) if b in found) for b in direct[a] | paths
        }
        neighbours[a] = list(nearest({b: place / math.sqrt(importance[b]) for b, place in places.items()}))
    return neighbours, importance, direct


@pytest.mark.parametrize("seed", range(2))
def test_neighbours_and_lists_equal_the_method_done_by_hand(tmp_path, seed):
    events, facts = repositories(seed)
    model = fitted(graph, events, tmp_path, facts)
    neighbours, importance, direct = neighbours_by_the_book(events, facts)
    found = named_links(model.links, model.catalog.items)
    assert {a: [b for b, _ in row] for a, row in found.items()} == {a: row for a, row in neighbours.items() if row}
    assert any(b not in direct[a] for a, row in neighbours.items() for b in row), "paths add neighbours"

    for user in ("owner1", "owner30"):
        own = [event for event in events if event.user == user]
        barred = {event.item for event in own} | {name for name in facts if facts[name]["owner"] == user}
        for kind, (name, results) in enumerate(model.lists(make_query(user, own, None), 5).items()):
            offers = [
                (interest * math.log(importance[b]) / (rank + 1), b, f"{name} interest in {a}")
                for (_, a), interest in affinities(own, kind).items()
                for rank, b in enumerate(neighbours[a], 1)
                if importance[b] >= math.e and b not in barred
            ]
            scores = {b: score for score, b, _ in sorted(offers)}
            assert [result.score for result in results] == pytest.approx(sorted(scores.values(), reverse=True)[:5])
            assert len(results) == 5
            assert all((pytest.approx(result.score), result.item, result.reason) in offers for result in results)
            barred |= set(items(results))


def test_any_actions_may_be_given_weights(tmp_path):
    events = [Event(f"u{n}", "cite", item) for n in range(30) for item in "ab"]
    events += [Event(f"u{n}", "skim", "c") for n in range(30)]
    model = fitted(graph, events, tmp_path, weights={"cite": ActionWeights(0, 2, 2)})
    [only] = model.recommend(Query(history=[Event("", "cite", "a")]), 5)
    assert (only.item, only.reason) == ("b", "general interest in a")


def test_a_sample_of_a_heavy_items_users_stands_for_all(tmp_path):
    """One user gives a link of 0.083, which is too weak; forty give one that is kept."""
    events = [Event(f"u{n}", "push", item) for n in range(40) for item in "ab"]
    assert items(fitted(graph, events, tmp_path, max_users_per_item=1).similar("a", Query(), 5)) == ["b"]
