"""The encoder beside plain `SentenceTransformer.encode`, on real titles and summaries, on the CPU.

Inputs: `ebnerd`, a click log in EB-NeRD's layout, and `feeds`, a folder of saved feeds.
"""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import duckdb
import feedparser
import numpy as np

from benchmarks.harness import Figure, Options, timed
from r4_common.encoders import DEFAULT_ENCODER, ENCODER_ALIASES
from r4_common.markup import plain_text
from r4_common.settings import Settings
from r4_embedding.centring import centred
from r4_embedding.encoder import article_text
from r4_embedding.encoder_plain import PlainRuntime

_SPEED_TARGET, _COSINE_TARGET = 2, 0.98
_HEADLINES = 4000
_SCRIPT = """
import json, sys, time, numpy
texts = json.load(open(sys.argv[1]))
{load}
start = time.perf_counter()
numpy.save(sys.argv[2], model.encode(texts))
print(time.perf_counter() - start)
"""
_OURS = _SCRIPT.format(
    load="""
from r4_common.settings import Settings
from r4_embedding.encoder import load_encoder
model = load_encoder(Settings.from_environment())"""
)
_PLAIN = _SCRIPT.format(
    load="""
from sentence_transformers import SentenceTransformer
model = SentenceTransformer(sys.argv[3], device="cpu", local_files_only=True, model_kwargs={"dtype": "float32"})
model.max_seq_length = int(sys.argv[4])"""
)


def measure(options: Options) -> Iterator[Figure]:
    limit = 100 if options.quick else _HEADLINES
    headlines = _headlines(options.input("ebnerd"))[:limit]
    yield from _compare(DEFAULT_ENCODER, "EB-NeRD titles and subtitles", headlines, options)
    items = _feed_items(options.input("feeds"))[:limit]
    for encoder in (DEFAULT_ENCODER,) if options.quick else ENCODER_ALIASES:
        yield from _compare(encoder, "feed items", items, options)


def _compare(encoder: str, what: str, texts: list[str], options: Options) -> Iterator[Figure]:
    given, our_file, their_file = (options.scratch / name for name in ("texts.json", "ours.npy", "theirs.npy"))
    environment = {"EMBEDDING_METHOD": encoder, "R4_PLAIN_ENCODER": "false", "CUDA_VISIBLE_DEVICES": ""}
    # Ours takes both cores whatever these say, so the peer must not be held to one.
    environment |= {"OMP_NUM_THREADS": "2", "MKL_NUM_THREADS": "2"}
    # The peer reads as many tokens as we do, and its vectors are centred as ours are.
    ours_runs = PlainRuntime(Settings.from_environment({**os.environ, **environment}))
    peer_arguments = ENCODER_ALIASES[encoder], str(ours_runs.max_tokens)
    common = np.array(ours_runs.conventions.common or [0] * ours_runs.dimension, np.float32)
    # The first round is not counted. It pays for the download and the conversion, and has each side's files read once.
    for batch in (["warm"], texts):
        given.write_text(json.dumps(batch))
        ours = timed([sys.executable, "-c", _OURS, given, our_file], environment)
        plain = timed([sys.executable, "-c", _PLAIN, given, their_file, *peer_arguments], environment)
    ratio, ratio_once_loaded = plain.seconds / ours.seconds, float(plain.output) / float(ours.output)
    yield Figure(
        f"Encoding {len(texts):,} {what} with `{encoder}`",
        f"{ours.seconds:.1f} s, {ours.peak_megabytes:.0f} MB: {ratio:.1f} times as fast"
        f" ({ratio_once_loaded:.1f} without loading, {plain.cpu_seconds / ours.cpu_seconds:.1f} by processor time)",
        f"`SentenceTransformer.encode`: {plain.seconds:.1f} s, {plain.peak_megabytes:.0f} MB",
        f"{_SPEED_TARGET} times",
        ratio >= _SPEED_TARGET,
    )
    cosines = (np.load(our_file) * centred(np.load(their_file), common)).sum(axis=1)
    found = f"mean {cosines.mean():.4f}, lowest {cosines.min():.4f}"
    yield Figure("Their cosine to the peer's", found, "", f"mean {_COSINE_TARGET}", cosines.mean() >= _COSINE_TARGET)


def _headlines(log: Path) -> list[str]:
    rows = duckdb.read_parquet(str(log / "articles.parquet")).order("article_id").select("title", "subtitle").fetchall()
    return [article_text(title, subtitle or "") for title, subtitle in rows if title]


def _feed_items(folder: Path) -> list[str]:
    feeds = (feedparser.parse(file.read_bytes()) for file in sorted(folder.rglob("*")) if file.is_file())
    items = (item for feed in feeds for item in feed.entries)
    texts = (article_text(item.get("title", ""), plain_text(item.get("summary", ""))) for item in items)
    return [text for text in dict.fromkeys(texts) if text]
