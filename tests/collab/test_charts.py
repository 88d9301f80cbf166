import numpy as np
import pytest

from r4_collab.arrays import best
from r4_collab.catalog import Catalog
from r4_collab.models.base import Scores
from r4_collab.models.blend_charts import Chart, Charts
from r4_collab.models.latest import Latest
from r4_collab.pulse import Pulse, Touches

THEN = 1_700_000_000


@pytest.mark.parametrize("seed", range(5))
def test_a_chart_gives_what_sorting_the_allowed_items_would(seed):
    random = np.random.default_rng(seed)
    for _ in range(100):
        values = random.integers(-3, 40, random.integers(400)).astype(float)
        allowed, n = random.random(len(values)) < random.random(), int(random.integers(1, 90))
        assert Chart(Scores(values, str)).best(n, allowed).tolist() == best(values, n, allowed).tolist()


def test_charts_are_kept_until_an_event_a_description_or_an_item_arrives():
    catalog, pulse = Catalog(["a", "b"], ["view"], None, np.ones(2, bool)), Pulse(2)
    charts = Charts(lambda _: Latest(catalog, pulse), pulse)

    def top(name):
        return charts.current()[name].best(5, np.ones(catalog.size, bool)).tolist()

    assert top("trending:1h") == []
    assert charts.current() is charts.current()
    pulse.add(Touches(np.array([0, 0]), np.array([0, 1]), np.array([THEN, THEN + 9000])))
    assert top("trending:1h") == top("latest") == [1, 0]
    pulse.describe(np.array([1]), np.array([THEN - 9000.0]))
    assert top("latest") == [0, 1]
    catalog.add(["c"])
    pulse.grow_to(3)
    assert top("latest") == [0, 1, 2]
