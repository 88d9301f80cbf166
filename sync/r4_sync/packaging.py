"""Embeds the articles that no package holds yet, and writes their packages."""

import math
from functools import cache
from itertools import count
from pathlib import Path

from r4_common import clock, vectors
from r4_common.console import log, progress
from r4_common.formats.packages import fault_of, package_folder, package_path, write_entries
from r4_common.knowledge import Knowledge
from r4_common.records import Article
from r4_common.storage import SET_ASIDE
from r4_embedding import encoder as encoding
from r4_embedding.feed_texts import feed_texts
from r4_protobuf_entity.entry_pb2 import Entry

ENTRIES_PER_PACKAGE = 500


def package_articles(knowledge: Knowledge, expected: int, most: float = math.inf) -> tuple[int, int]:
    """Returns how many entries were packaged, and how many articles embedded. `expected` only sizes the bar."""
    settings = knowledge.settings
    folder = package_folder(settings, settings.own_channel, settings.model_name)
    encoder = cache(lambda: encoding.load_encoder(settings))
    packaged = embedded = 0
    with progress("Embedding articles", expected or None) as advance:
        while packaged < most and (articles := knowledge.unpackaged(ENTRIES_PER_PACKAGE)):
            vector_of = {article.url: article.vector for article in articles if article.vector is not None}
            text_of = feed_texts((article for article in articles if article.url not in vector_of), settings)
            if text_of:
                fresh = dict(zip(text_of, encoder().encode(list(text_of.values())), strict=True))
                knowledge.save_vectors("feed", fresh)
                vector_of |= fresh
            now = clock.now()
            write_entries(_free_path(folder, now), (_entry(each, vector_of[each.url], now) for each in articles))
            # Killed just here, the next run packages them again, and recall keeps each address once.
            knowledge.mark_packaged(articles)
            packaged += len(articles)
            embedded += len(text_of)
            advance(len(articles))
    return packaged, embedded


def give_up_damaged_packages(knowledge: Knowledge) -> None:
    """Their articles are then packaged again, with those of the hours around, which recall keeps once."""
    settings = knowledge.settings
    folder = package_folder(settings, settings.own_channel, settings.model_name)
    damaged = (path for path in folder.glob("*/*.zlib") if not path.stat().st_size or fault_of(path))
    for path in [*damaged, *folder.glob(f"*/*.zlib{SET_ASIDE}")]:
        if (start := path.name.partition(".")[0]).isdecimal():
            log.warning("%s is damaged, so its articles are packaged again.", path)
            knowledge.mark_unpackaged(int(start) - clock.HOUR, int(start) + clock.HOUR)
            path.unlink()


def _free_path(folder: Path, now: int) -> Path:
    return next(path for start in count(now) if not (path := package_path(folder, start)).exists())


def _entry(article: Article, vector: vectors.Floats, now: int) -> Entry:
    return Entry(
        url=article.url,
        created_at=now,
        published_at=article.published_at,
        published_at_timestamp=article.published_at,
        title=article.title,
        author=article.author,
        feed_url=article.feed_url,
        image_url=article.image_url,
        keyword_list=article.keywords,
        language=article.language,
        embedding=vectors.to_bytes(vector),
    )
