"""The articles that stories and reasons are measured on, as rank would get them, and their labels."""

import gzip
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from trafilatura.utils import decode_file

from benchmarks.structure import parsed
from r4_common.records import Article, FeedItem
from r4_common.urls import host_of
from r4_embedding.encoder import Encoder, article_text
from r4_extractor.head import read_head
from r4_sync.languages import assign_languages

BORN = 1_800_000_000
_SAMPLES = Path(__file__).with_name("samples")
_LEAD_CHARACTERS = 300


@dataclass(frozen=True)
class Labels:
    """Sets of articles' ids."""

    stories: list[set[str]]
    subjects: list[set[str]]
    interests: dict[str, set[str]]


def page_labels(articles: Sequence[Article]) -> Labels:
    found = json.loads((_SAMPLES / "page_labels.json").read_bytes())

    def ids(starts: str) -> set[str]:
        return {article.id for article in articles if article.id.startswith(tuple(starts.split()))}

    return Labels(
        list(map(ids, found["stories"])),
        list(map(ids, found["subjects"].values())),
        {interest: ids(starts) for interest, starts in found["interests"].items()},
    )


def pages(folder: Path, encoder: Encoder) -> dict[str, list[Article]]:
    """By how much is known of them. Each site is a feed that gives a page's title and description."""
    truth = json.loads((folder / "truth.json").read_bytes())
    described, texts = [], []
    for name in sorted(truth):
        html = decode_file(gzip.decompress((folder / "html" / f"{name}.html.gz").read_bytes()))
        url, text = truth[name]["url"], truth[name]["text"]
        head = read_head(parsed(html), url)
        item = FeedItem(url, title=next(iter(head.titles), ""), summary=head.description or text[:_LEAD_CHARACTERS])
        assign_languages([item], "", "")
        described.append(_article(name, url, item.title, head.description, item.language))
        texts.append(text)
    described = _encoded(described, encoder)
    vectors = encoder.encode([article_text(page.title, text) for page, text in zip(described, texts, strict=True)])
    return {
        "page text": [
            replace(page, page_vector=vector, summary=page.summary or text[:_LEAD_CHARACTERS])
            for page, vector, text in zip(described, vectors, texts, strict=True)
        ],
        "title and description": described,
        "title alone": _encoded([replace(page, summary="") for page in described], encoder),
    }


def written_stories(encoder: Encoder) -> tuple[list[Article], list[set[str]]]:
    lines = (_SAMPLES / "written_stories.txt").read_text(encoding="utf-8").splitlines()
    articles = []
    stories: dict[str, set[str]] = {}
    for number, line in enumerate(line for line in lines if not line.startswith("#")):
        story, language, title, summary = line.split("|")
        articles.append(_article(str(number), f"https://source{number}.example/", title, summary, language))
        stories.setdefault(story, set()).add(str(number))
    return _encoded(articles, encoder), list(stories.values())


def _article(name: str, url: str, title: str, summary: str, language: str) -> Article:
    return Article(url, name, title, host_of(url), summary=summary, language=language, published_at=BORN)


def _encoded(articles: Sequence[Article], encoder: Encoder) -> list[Article]:
    texts = [article_text(article.title, article.summary) for article in articles]
    found = zip(articles, texts, encoder.encode(texts), strict=True)
    return [replace(article, vector=vector if text else None) for article, text, vector in found]
