"""A simulated reader of the newsroom's articles."""

from collections.abc import Collection

from benchmarks.newsroom import topic_of
from r4_common import clock
from r4_common.knowledge import NativeKnowledge
from r4_common.records import Feedback

SCREEN = 20
_READS_PER_VISIT = 3


def visit(knowledge: NativeKnowledge, liked: Collection[int], moment: int = 0) -> tuple[list[str], list[str]]:
    """Looks at the top of the list, finishes a few on the liked topics and stars one. Returns the seen and the read."""
    moment = moment or clock.now()
    seen = [entry.article.url for entry in knowledge.listed(SCREEN)]
    read = [url for url in seen if topic_of(url) in liked][:_READS_PER_VISIT]
    knowledge.give_feedback(
        [
            *(Feedback(url, "show", moment) for url in seen),
            *(Feedback(url, "finish", moment, 120) for url in read),
            *(Feedback(url, "star", moment) for url in read[:1]),
        ]
    )
    return seen, read
