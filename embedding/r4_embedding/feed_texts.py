"""What is encoded for a feed's items. A poll often brings one item, so each feed's latest phrases are kept."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable

from r4_common.formats.versioned import VersionedJson
from r4_common.records import Article
from r4_common.settings import Settings
from r4_embedding.boilerplate import phrases, repeated, without_boilerplate
from r4_embedding.encoder import article_text
from r4_embedding.storage import FEED_PHRASES

_JSON = VersionedJson(1)
_ITEMS_KEPT = 20


def feed_texts(articles: Iterable[Article], settings: Settings) -> dict[str, str]:
    """By address."""
    by_feed = defaultdict(list)
    for article in sorted(articles, key=lambda article: article.published_at):
        by_feed[article.feed_url].append(article)
    texts = {}
    for feed_url, items in by_feed.items():
        file = FEED_PHRASES.path(settings) / f"{_digest(feed_url)}.json"
        # By item, so that one that is edited or encoded again does not seem to repeat itself.
        known = _JSON.read_if_sound(file).get("items", {})
        known |= {_digest(item.url): sorted(phrases(item.title, item.summary)) for item in items if item.summary}
        latest = dict(list(known.items())[-_ITEMS_KEPT:])
        if latest:
            _JSON.write(file, {"items": latest})
        boilerplate = repeated(latest.values())
        for item in items:
            texts[item.url] = article_text(item.title, without_boilerplate(item.title, item.summary, boilerplate))
    return texts


def _digest(address: str) -> str:
    return hashlib.sha256(address.encode(errors="replace")).hexdigest()[:24]
