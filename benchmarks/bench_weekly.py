"""Where weekly blogs stand among a day of real news, and what one scroll past the first page costs its best entries.

Input: `articles`, as for `extraction`. The blogs are the demo's model-written ones, or unrelated real pages.
"""

import random
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.resources import files
from itertools import product

import numpy as np

from benchmarks.harness import Figure, Options
from benchmarks.story_samples import pages
from r4_common.clock import DAY, HOUR
from r4_common.records import Article, Impression
from r4_common.settings import Settings
from r4_embedding.encoder import Encoder, article_text, load_encoder
from r4_rank.catalog import Catalog
from r4_rank.history import History
from r4_rank.learner import current_weights
from r4_rank.parameters import Parameters
from r4_rank.ranking import Ranking
from r4_rank.scorer import Scorer

_NOW = 1_800_000_000
_PAGE, _BLOGS, _POSTS, _BEST = 20, 4, 5, 5
_ARCHIVE, _READ_OF_IT = 40, 12
_SEEDS, _NEWS_FEEDS, _NEWS_READ = range(10), (3, 12, 60), (0, 25)


def measure(options: Options) -> Iterator[Figure]:
    encoder = load_encoder(Settings.from_environment())
    real, written = pages(options.input("articles"), encoder)["page text"], _written_blogs(encoder)
    fallen = []
    for kind in ("on one subject each", "of unrelated pages"):
        closely_read, ignored, by_age = [], [], []
        for seed, feeds, news_read in product(_SEEDS, _NEWS_FEEDS, _NEWS_READ):
            chance = random.Random(seed)
            news = chance.sample(real, len(real))
            posts = [[news.pop() for _ in range(_POSTS)] for _ in range(_BLOGS)]
            blogs = _weekly(chance.sample(written, _BLOGS) if "subject" in kind else posts, chance)
            news = [_dated(page, f"news {at % feeds}", chance.randrange(DAY)) for at, page in enumerate(news)]
            articles = [*news, *(post for blog in blogs for post in blog)]
            read = [post for blog in blogs[1:] for post in blog[1:]] + news[:news_read]
            # Half of the readers read each article in its time, and the others all of them just now.
            reading = [_finished(article, chance, in_its_time=seed % 2 == 0) for article in read]
            place_of = _listed(articles, reading)
            ignored += [place_of[blog[0].url] for blog in blogs[:1] if blog[0].url in place_of]
            closely_read += [place_of[blog[0].url] for blog in blogs[1:] if blog[0].url in place_of]
            by_age += [1 + sum(other.published_at > blog[0].published_at for other in articles) for blog in blogs[1:]]
            scroll = [
                Impression(article, [_NOW - 300 + 10 * place], positions=[place])
                for article in articles
                if 0 < (place := place_of.get(article.url, 0)) <= _PAGE
            ]
            after = _listed(articles, reading + scroll)
            fallen += [after[url] for url, place in place_of.items() if place <= _BEST]
        yield Figure(
            f"The latest post of a closely read weekly blog, {kind}",
            _places(closely_read),
            f"newest first: {_places(by_age)}",
            "on the first page",
            max(closely_read) <= _PAGE,
        )
        yield Figure("That of an ignored one", _places(ignored), "", "not on the first page", min(ignored) > _PAGE)
    yield Figure(f"The first {_BEST} entries after one slow scroll that opens nothing", _places(fallen))
    yield _backlog(real)


def _backlog(real: Sequence[Article]) -> Figure:
    counts = []
    for seed, feeds, days_apart in product(_SEEDS, _NEWS_FEEDS, (7, 30)):
        chance = random.Random(seed)
        news = chance.sample(real, len(real))
        blog = [_dated(news.pop(), "blog", DAY + days_apart * DAY * number) for number in range(_ARCHIVE)]
        news = [_dated(page, f"news {at % feeds}", chance.randrange(DAY)) for at, page in enumerate(news)]
        reading = [_finished(post, chance, in_its_time=False) for post in chance.sample(blog[1:], _READ_OF_IT)]
        place_of = _listed([*news, *blog], reading)
        counts.append(sum(0 < place_of.get(post.url, 0) <= _PAGE for post in blog))
    return Figure(
        f"A blog's posts on the first page, after reading {_READ_OF_IT} of its {_ARCHIVE} and nothing else",
        f"median {np.median(counts):.0f}, at most {max(counts)}, in {len(counts)} lists",
    )


def _written_blogs(encoder: Encoder) -> list[list[Article]]:
    feeds = tomllib.loads(files("r4_cli.demo").joinpath("sample.toml").read_text("utf-8"))["feeds"]
    blogs = [feed["articles"][:_POSTS] for feed in feeds if len(feed["articles"]) >= _POSTS]
    return [
        [
            Article(f"https://blog{number}.example/{at}", title=post["title"], summary=post["text"], vector=vector)
            for at, (post, vector) in enumerate(zip(blog, vectors, strict=True))
        ]
        for number, blog in enumerate(blogs)
        for vectors in [encoder.encode([article_text(post["title"], post["text"]) for post in blog])]
    ]


def _weekly(blogs: Sequence[Sequence[Article]], chance: random.Random) -> list[list[Article]]:
    """Latest first, and that between one and seven days old."""
    ages = [chance.randrange(DAY, 7 * DAY) for _ in blogs]
    return [
        [_dated(post, f"blog {number}", ages[number] + 7 * DAY * weeks) for weeks, post in enumerate(blog)]
        for number, blog in enumerate(blogs)
    ]


def _dated(article: Article, feed: str, age: int) -> Article:
    return replace(article, feed_url=feed, published_at=_NOW - HOUR - age, created_at=0)


def _finished(article: Article, chance: random.Random, in_its_time: bool) -> Impression:
    latest = _NOW - 600
    at = min(article.published_at + chance.randrange(DAY), latest) if in_its_time else latest - chance.randrange(1800)
    return Impression(article, opened_at=at, finished_at=at + 60)


def _listed(articles: Sequence[Article], impressions: Sequence[Impression]) -> dict[str, int]:
    """Each article's place: its lead's where it is folded, and none where its story was read."""
    history, parameters = History(Catalog(articles), impressions), Parameters()
    rows = np.flatnonzero(history.closed_at > _NOW)
    ranking = Ranking(history, None, rows, _NOW, parameters, current_weights(history, None, _NOW, parameters))
    order, folded = ranking.arrange(Scorer())
    place_of = {index: place for place, index in enumerate(order.places.tolist(), 1)}
    place_of |= {index: place_of[lead] for index, lead in folded.items() if lead is not None}
    return {articles[rows[index]].url: place for index, place in place_of.items()}


def _places(places: Sequence[int]) -> str:
    on_the_page = sum(place <= _PAGE for place in places)
    spread = f"median place {np.median(places):.0f}, {min(places)} to {max(places)}"
    return f"{on_the_page} of {len(places)} on the first page; {spread}"
