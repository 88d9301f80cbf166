"""What fills a list for which a model has too little."""

from collections.abc import Callable, Iterator
from functools import partial

from r4_collab.arranging import Arrangement, Lister, Offer
from r4_collab.arrays import Mask
from r4_collab.catalog import History
from r4_collab.live import Live

_FALLBACKS = ("segment", "popular", "content", "trending", "latest")


def filled(
    live: Live,
    arrangement: Arrangement,
    offers: Lister,
    seen: History,
    cause: Callable[[bool], str],
    first: int,
    allowed: Mask,
) -> Iterator[Offer]:
    """The offers, and then those of the fallbacks, with score 0 so that the list stays in order."""
    offered = []
    for offer in offers(allowed):
        offered.append(offer.item)
        yield offer
    why, left = cause(bool(offered)), allowed & live.catalog.offerable & ~live.catalog.mask(offered)
    for name in _FALLBACKS:
        if left.any() and live.build.has(name):
            scores = live.build.model(name).score(seen, left)
            for offer in arrangement.ranked(scores, f"fallback:{name}", left, first):
                reason = partial(_with_cause, (lambda: "popular") if name == "popular" else offer.explain, why)
                yield offer._replace(score=0.0, explain=reason)
            left = left & ~(scores.values > 0)


def _with_cause(explain: Callable[[], str], cause: str) -> str:
    return f"{explain()}; {cause}"
