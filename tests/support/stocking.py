"""Fills knowledge as the stages would, without running them."""

import numpy as np

from r4_common.records import Article, Feed, FeedItem, Placement, Poll, Reason, Subscription

FEED = "https://paper.example/feed"


def link(name):
    return f"https://paper.example/{name}"


def deliver(knowledge, *names, feed=FEED):
    """A poll of a subscribed feed that lists exactly these articles. Returns how many were new."""
    knowledge.subscribe([Subscription(feed, "The Paper")])
    items = [FeedItem(link(name), f"About {name}", summary=f"On {name}.", content=f"<p>{name}</p>") for name in names]
    return knowledge.record_polls([Poll(Feed(feed), items)])


def shortlist(knowledge, *names, feed=FEED):
    """Makes candidates of these articles, the first with the best score."""
    deliver(knowledge, *names, feed=feed)
    knowledge.add_candidates(
        (Article(link(name), title=f"About {name}", feed_url=feed, vector=np.full(4, number, np.float32)), 1 / number)
        for number, name in enumerate(names, 1)
    )


def rank(knowledge, *names, feed=FEED):
    """Puts these articles on the list, in this order."""
    shortlist(knowledge, *names, feed=feed)
    id_of = {candidate.article.url: candidate.id for candidate in knowledge.candidates()}
    knowledge.place(
        [Placement(id_of[link(name)], 1 / number, "test", Reason("Fresh")) for number, name in enumerate(names, 1)]
    )


def listed_names(knowledge):
    return [entry.article.url.rpartition("/")[2] for entry in knowledge.listed(1000)]
