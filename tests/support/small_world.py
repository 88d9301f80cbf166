"""A site with two topics and an encoder that needs no model, for tests that run stages many times over."""

import zlib
from email.utils import formatdate

import numpy as np

from r4_common.vectors import unit
from r4_embedding import encoder

TOPICS = ("sailing", "chess")


class WordRuntime:
    """A text's vector is the sum of a fixed random vector for each of its words."""

    name, dimension, max_tokens = "words", 32, 30

    def embed(self, texts):
        return unit(np.array([sum(map(self._of_word, text.lower().split() or [""])) for text in texts]))

    def _of_word(self, word):
        return np.random.default_rng(zlib.crc32(word.encode())).standard_normal(self.dimension, np.float32)


def use_word_encoder(setattr):
    from r4_embedding import work

    for module in (encoder, work):
        setattr(module, "load_encoder", lambda *_: encoder.Encoder(WordRuntime()))


def title(topic, number):
    return " ".join([topic] * 3 + [f"{word}{number}{topic}" for word in ("alpha", "beta", "gamma")])


def page(topic, number):
    sentences = (f"On day {day} the {topic} club discussed report {number} at some length." for day in range(24))
    paragraphs = "".join(f"<p>{sentence} {next(sentences)} {next(sentences)}</p>" for sentence in sentences)
    return f"<html><title>{title(topic, number)}</title><body><article>{paragraphs}</article></body></html>"


def publish(site, topic, published_at_by_number):
    """Makes the topic's feed list these articles, and returns its address."""
    items = [
        {
            "title": title(topic, number),
            "link": site.add(f"/{topic}/{number}", page(topic, number)),
            "pubDate": formatdate(published_at),
        }
        for number, published_at in published_at_by_number.items()
    ]
    address = site.add_feed(f"/{topic}.xml", items, topic)
    feed = site.routes[f"/{topic}.xml"]
    feed.body = feed.body.replace("<channel>", "<channel><language>en</language>")
    return address
