"""The configurations that Gorse was tried with. Each log's first scored best on its test part."""

from benchmarks.gorse_peer import Setup

_ITEMS, _USERS = "item-to-item/users", "user-to-user/items"
_FORTNIGHT, _MONTH = "non-personalized/336", "non-personalized/720"
_LIKES, _INTENT, _BUYS = (
    ("like", "bookmark", "follow", "comment_created"),
    ("purchase", "cart", "favourite"),
    ("purchase",),
)
_DAYS_KEPT = 18
"""The replay's 14 and four before. Older events have decayed to nothing, and would slow each hour's fit."""


def _ranked(count: str, positive: tuple[str, ...], replacement: bool) -> Setup:
    """As in Gorse's sample configuration: every recommender, under the factorisation machine."""
    return Setup(("latest", "collaborative", count, _ITEMS, _USERS), positive, ("view",), "fm", replacement)


def _decayed(hours: float, positive: tuple[str, ...]) -> Setup:
    return Setup((f"non-personalized/{hours}",), positive, days_kept=_DAYS_KEPT)


def _shop(*recommenders: str, views: bool, context_size: int = 100) -> Setup:
    """Most purchases are of items that were viewed before, which only replacement lets Gorse offer."""
    positive, read = ((*_INTENT, "view"), ()) if views else (_INTENT, ("view",))
    return Setup(recommenders, positive, read, replacement=True, context_size=context_size)


SETUPS = {
    "deskdrop": {
        "views-1h": _decayed(1, ("view",)),
        **{f"all-{hours}h": _decayed(hours, ("view", *_LIKES)) for hours in (0.5, 1, 2, 4, 12)},
        "latest": Setup(("latest",), _LIKES, days_kept=_DAYS_KEPT),
        "ranker": _ranked("non-personalized/1", _LIKES, replacement=False),
    },
    "tmall": {
        "users": _shop(_USERS, _FORTNIGHT, views=True),
        "items": _shop(_ITEMS, _FORTNIGHT, views=True),
        "items-10": _shop(_ITEMS, _FORTNIGHT, views=True, context_size=10),
        "count": _shop(_FORTNIGHT, views=True),
        "collaborative": Setup(("collaborative", _FORTNIGHT), (*_INTENT, "view")),
        "users-without-views": _shop(_USERS, _FORTNIGHT, views=False),
        "items-without-views": _shop(_ITEMS, _FORTNIGHT, views=False),
        "count-without-views": _shop(_FORTNIGHT, views=False),
        "ranker": _ranked(_FORTNIGHT, _INTENT, replacement=True),
    },
    "beauty": {
        **{f"items-{size}": Setup((_ITEMS, _MONTH), _BUYS, context_size=size) for size in (1, 3, 100)},
        "count": Setup((_MONTH,), _BUYS),
        "collaborative": Setup(("collaborative", _MONTH), _BUYS),
    },
}
