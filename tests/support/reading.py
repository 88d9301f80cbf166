"""Made-up articles whose vectors lie near one axis for each topic, and readers who meet them."""

import numpy as np

from r4_common.clock import HOUR
from r4_common.records import Article, Feedback, Impression
from r4_common.vectors import unit

NOW = 1_800_000_000
DIMENSION = 48
TOPICS = ("sport", "baking", "space", "money", "music", "health", "cars", "law")


def vector(topic, seed=0):
    noise = np.random.default_rng([TOPICS.index(topic), seed]).normal(0, 0.11, DIMENSION)
    return unit((np.eye(DIMENSION)[TOPICS.index(topic)] + noise).astype(np.float32))


def article(topic, number, feed="paper", age=HOUR, **fields):
    url = f"https://{feed}.example/{topic}/{number}"
    usual = {"title": f"{topic} {number}", "vector": vector(topic, number), "published_at": NOW - age}
    usual["summary"] = "A line or two from the feed."
    return Article(url, url, feed_url=f"https://{feed}.example/feed", **usual | fields)


def spread(count, first=0, **fields):
    """`count` articles of each topic."""
    return [article(topic, number, **fields) for number in range(first, first + count) for topic in TOPICS]


def read(articles, at=NOW - 60, **fields):
    return [Impression(item, opened_at=at, **fields) for item in articles]


def topic_of(url):
    return url.split("/")[3]


def offer(knowledge, articles):
    knowledge.add_candidates((item, 0.5) for item in articles)


def browse(knowledge, visits, choose, first=0):
    """A visit an hour, each showing eight new articles in two feeds, of which `choose` picks one."""
    articles, feedback = [], []
    for number in range(first, first + visits):
        at = NOW - (400 - number) * HOUR
        shown = [
            article(
                topic,
                1000 + number,
                feed=("paper", "blog")[place % 2],
                age=NOW - at + HOUR * ((place + number) % 8 + 1),
            )
            for place, topic in enumerate(TOPICS)
        ]
        articles += shown
        feedback += [*(Feedback(item.url, "show", at) for item in shown), Feedback(choose(shown).url, "open", at + 30)]
    offer(knowledge, articles)
    knowledge.give_feedback(feedback)


def third_oldest(articles):
    """A habit that no weights of the prior can express, and so only trees can learn."""
    return sorted(articles, key=lambda item: item.published_at)[2]
