"""Made-up click logs, written in either layout."""

import random
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq

from r4_common.clock import HOUR
from r4_replay.log import Visit
from support.reading import TOPICS, vector

START = 1_700_000_000 // HOUR * HOUR
HOURS = 60
LATER = START + 40 * HOUR


def made_up_visits(readers=6, seed=0):
    """Each hour brings an article a topic. Each reader visits hourly, and mostly picks the oldest on their topic."""
    chance, visits = random.Random(seed), []
    for hour in range(HOURS):
        recent = range(max(hour - 5, 0) * len(TOPICS), (hour + 1) * len(TOPICS))
        for reader in range(readers):
            shown = chance.sample(recent, 8)
            liked = [key for key in shown if key % len(TOPICS) == reader % len(TOPICS)]
            clicked = min(liked or shown) if chance.random() < 0.9 else chance.choice(shown)
            at = START + hour * HOUR + 60 * reader
            visits.append(Visit(str(len(visits) + 1), f"{reader}", at, [str(key) for key in shown], [str(clicked)]))
    return visits


def title(key):
    return f"{TOPICS[int(key) % len(TOPICS)]} {key}"


def fake_encode(texts):
    return [vector(text.split()[0], int(text.split()[1])) for text in texts]


def _periods(visits, names):
    if len(names) == 1:
        return {names[0]: visits}
    return {name: [visit for visit in visits if (visit.at >= LATER) == bool(late)] for late, name in enumerate(names)}


def _keys(visits):
    return sorted({int(key) for visit in visits for key in visit.shown})


def write_mind(folder, visits, names=("train", "dev")):
    for name, period in _periods(visits, names).items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        news = (f"{key}\tnews\t\t{title(key)}\t\thttps://news.example/{key}\t[]\t[]\n" for key in _keys(period))
        (folder / name / "news.tsv").write_text("".join(news))
        rows = (
            f"{visit.id}\t{visit.reader}\t{datetime.fromtimestamp(visit.at, UTC):%m/%d/%Y %I:%M:%S %p}\t\t"
            + " ".join(f"{key}-{int(key in visit.clicked)}" for key in visit.shown)
            for visit in period
        )
        (folder / name / "behaviors.tsv").write_text("\n".join(rows) + "\n")
    return folder


def write_ebnerd(folder, visits):
    for name, period in _periods(visits, ("train", "validation")).items():
        (folder / name).mkdir(parents=True)
        columns = {
            "impression_id": pa.array([int(visit.id) for visit in period], pa.uint32()),
            "user_id": pa.array([int(visit.reader) for visit in period], pa.uint32()),
            "impression_time": pa.array([visit.at * 10**6 for visit in period], pa.timestamp("us")),
            "article_ids_inview": [[int(key) for key in visit.shown] for visit in period],
            "article_ids_clicked": [[int(key) for key in visit.clicked] for visit in period],
        }
        pq.write_table(pa.table(columns), folder / name / "behaviors.parquet")
    keys = _keys(visits)
    articles = {"article_id": keys, "title": list(map(title, keys)), "category": [1] * len(keys)}
    pq.write_table(pa.table(articles), folder / "articles.parquet")
    return folder
