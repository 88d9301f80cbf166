import numpy as np

from r4_common import clock
from r4_common.clock import HOUR
from r4_common.records import Feedback
from r4_rank.loading import Past, load_history, recent_past
from r4_rank.parameters import Parameters
from support.reading import NOW, article, offer


def test_leaving_out_old_skips_does_not_raise_the_click_rate(knowledge, monkeypatch):
    monkeypatch.setattr("r4_rank.loading._LATEST_SKIPS", 12)
    for visit in range(10):
        shown, moment = [article("space", 5 * visit + place) for place in range(5)], NOW - (10 - visit) * HOUR
        offer(knowledge, shown)
        with clock.set_to(moment):
            knowledge.give_feedback([*(Feedback(item.url, "show") for item in shown), Feedback(shown[0].url, "open")])
        knowledge.remove_candidates(item.url for item in shown)

    def counts(past):
        history = load_history(knowledge, past, [])
        return [
            len(history.liked.rows),
            *(int(tally.all.count(0, np.array([NOW]))[0]) for tally in (history.clicks, history.impressions)),
        ]

    assert counts(Past(knowledge.impressions())) == [10, 10, 50]
    assert counts(recent_past(knowledge, Parameters())) == [10, 3, 15]

    # An article that was marked unread takes a place among the latest, though it was never shown.
    offer(knowledge, [unshown := article("space", 99)])
    with clock.set_to(NOW):
        knowledge.give_feedback([Feedback(unshown.url, "unread")])
    assert counts(recent_past(knowledge, Parameters())) == [10, 3, 14]
