"""Config keys that more than one module reads. Each lies in the source's scope unless it says otherwise."""

from r4_common.settings import Channel

USER_EMBEDDING = "user_embedding"
LAST_SYNC_TIME = "last_sync_time"
PARAMETER_SCOPE = "TERMINUS_RECOMMEND_PARAMETER"
TIME_WEIGHT = "TERMINUS_RECOMMEND_ARTICLE_TIME_WEIGHT_FOR_RANKSCORE"
"""In `PARAMETER_SCOPE`, which all readers share. A reader's own freshness overrules it in rank."""


def revision(name: str) -> str:
    """Holds a token that changes whenever the named stage has run, or the named data has changed."""
    return f"r4_revision_{name}"


def last_time(stage: str) -> str:
    return "last_recall_exec_time" if stage == "recall" else f"last_{stage}_time"


def seen(stage: str) -> str:
    """The watermark: what the stage's inputs were when its last good run began."""
    return f"r4_seen_{stage}"


def unfinished(stage: str) -> str:
    return f"r4_unfinished_{stage}"


def drops(stage: str) -> str:
    """Holds a JSON object from each cause to the addresses that the stage dropped for it."""
    return f"r4_drops_{stage}"


def sync_scope(channel: Channel, model_name: str) -> str:
    return f"{channel.provider}{channel.feed_name}_{model_name}"


# Knowledge itself renews these three.
FEEDBACK = revision("feedback")
SUBSCRIPTIONS = revision("subscriptions")
PREFERENCES = revision("preferences")
ACTS = "r4_acts"
"""Knowledge's count of the reader's acts that should reorder their list. Showings are none."""

OTHER_SOURCES = ("wise", "library")
"""Where Olares files the reading that was not recommended."""

STAGES = ("sync", "embedding", "recall", "prerank", "crawler", "extractor", "train", "rank")
SHARED_STAGES = ("sync", "crawler", "extractor")
SHARED_BY_READERS = frozenset(key(stage) for stage in SHARED_STAGES for key in (revision, last_time, seen, unfinished))
