"""An item's language, spelt as upstream does: `en`, `de`, `zh-cn`."""

import re
import threading
from functools import cache
from typing import Any

from r4_common.records import FeedItem

_SAMPLE_LENGTH = 300
_FEED_SAMPLE_ITEMS = 20
# Many feeds declare their software's default, so clear evidence from an item's own words prevails.
_CONFIDENCE_TO_OVERRULE = 0.9
_SPELLING = {"zh": "zh-cn", "nb": "no", "nn": "no", "iw": "he", "in": "id"}
_loading = threading.Lock()


def language_code(tag: str) -> str:
    """Empty for a tag that names no language."""
    match = re.match(r"\s*([a-z]{2})(?![a-z])", tag.lower())
    return _SPELLING.get(match[1], match[1]) if match else ""


def assign_languages(items: list[FeedItem], declared: str, before: str) -> str:
    """Sets each item's language, and returns the feed's. `before` is what an earlier poll found."""
    samples = [f"{item.title} {item.summary}"[:_SAMPLE_LENGTH] for item in items]
    usual = language_code(declared) or before
    if items and not usual:
        usual = _detect(" ".join(samples[:_FEED_SAMPLE_ITEMS]))[0]
    for item, sample in zip(items, samples, strict=True):
        detected, confidence = _detect(sample)
        item.language = detected if confidence >= _CONFIDENCE_TO_OVERRULE else language_code(item.language) or usual
    return usual


def _detect(text: str) -> tuple[str, float]:
    with _loading:
        identifier = _identifier()
    label, confidence = identifier.classify(text)
    return language_code(label), confidence


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    # Dialects have longer codes, and would split the vote of their language.
    identifier.set_languages([label for label in identifier.nb_classes if len(label) == 2])
    return identifier
