"""Writes the fixtures of a new format version: `python -m tests.stored.make tests/stored/format-N`.

Never run it on a released version's folder: those files stand for what users have stored.
"""

import json
import os
import random
import subprocess
import sys
import tarfile
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.newsroom import TOPICS, open_newsroom, topic_of
from r4_cli.session import open_knowledge
from r4_collab.bodies import ForUser, PostedEvent
from r4_collab.service import Service
from r4_common import clock
from r4_common.records import Enclosure, Extraction, Feed, Feedback, Poll, Subscription
from r4_common.settings import Settings
from r4_common.vectors import unit
from r4_common.web_records import Card, Playback
from r4_rank.model import RECIPE

NOW = 1_800_000_000
# The vectors are made up and small, so that the files are; this encoder is never loaded.
VARIABLES = {"EMBEDDING_METHOD": "made-up", "R4_NOW": str(NOW)}
QUESTIONS = [
    "top -n 30 --json",
    "--user second top -n 5 --json",
    "feeds list --json",
    "interests list --json",
    "mute list --json",
    "models list --json",
    "users export default",
    "--user second search again --json",
    "users export second",
    "collab rules list --json",
    "collab experiments list --json",
    "collab traffic --json",
    *(
        f"collab recommend --user u1 -n 3 --model {model}"
        for model in (
            "llr",
            "vav",
            "graph",
            "als",
            "blend",
            "stream",
            "next",
            "content",
            "segment",
            "trending",
            "latest",
        )
    ),
    "collab recommend --user u2 -n 5 --where shelf=new",
]


def r4(line):
    done = subprocess.run(
        [sys.executable, "-m", "r4_cli", *line.split()], stdout=subprocess.PIPE, text=True, check=True
    )
    return done.stdout


def fill(knowledge, newsroom, chance):
    def vector(url):
        return unit(np.array([(topic == topic_of(url)) + chance.gauss(0, 0.4) for topic in range(4 * TOPICS)], "f4"))

    second = knowledge.as_reader("second")
    knowledge.subscribe(newsroom.subscriptions)
    second.subscribe(newsroom.subscriptions)
    items = []
    for url, listed in newsroom.publish(240, NOW - 12 * clock.DAY, NOW - 6 * clock.DAY).items():
        for item in listed[::3]:
            item.comments_url = f"{item.url}/comments"
            item.enclosures = [Enclosure(f"{item.url}.mp3", "audio/mpeg", 9000, 600, "audio")]
        in_other_words = [replace(item, title=f"Again: {item.title}") for item in items[-5:]]
        knowledge.record_polls([Poll(Feed(url), listed + in_other_words)])
        items += listed
    knowledge.save_vectors("feed", {item.url: vector(item.url) for item in items})
    knowledge.save_extracted([Extraction(items[0].url, "<p>A whole page.</p>", "A whole page.")])
    knowledge.save_vectors("page", {items[0].url: vector(items[0].url)})
    second.give_feedback(Feedback(item.url, "open") for item in items[:10])
    # Links between articles are stored only where several readers read both.
    for other in map(knowledge.as_reader, ("third", "fourth")):
        other.subscribe(newsroom.subscriptions)
        other.give_feedback(Feedback(item.url, "open") for item in items[:10])
    second.add_preference("never_miss_feeds", newsroom.subscriptions[1].url)
    second.give_feedback(Feedback(item.url, "read") for item in items[10:20])
    episode = second.get(Card, "/reading/article", url=items[0].url).article
    second.call("PUT", "/reading/playback", Playback("", 75.0, 612.0), id=episode.id)
    private = newsroom.subscriptions[0].url.replace("//", "//second:made-up@") + "?private"
    second.subscribe([Subscription(private, "Private", "Paid")])
    # A taste for the oldest on the screen, which the prior lacks, so that a model is promoted.
    for visit in range(80):
        moment = NOW - (80 - visit) * clock.HOUR
        seen = sorted(chance.sample(items, 6), key=lambda item: item.published_at)
        items.remove(seen[0])
        shown = (Feedback(item.url, "show", moment, 0, place, "for_you", "prior") for place, item in enumerate(seen, 1))
        reactions = [Feedback(seen[0].url, "finish", moment + 9), Feedback(seen[0].url, "star", moment + 9)]
        knowledge.give_feedback([*shown, *reactions[: 1 + visit % 2]])
    knowledge.add_preference("muted_words", "comet")


def serve_lists():
    service = Service(Settings.from_environment())
    for user in map("u{}".format, range(10, 30)):
        answer = service.recommend(ForUser(user=user))
        service.add_events([PostedEvent(user=user, item=answer.results[0].item, id=user, request_id=answer.request_id)])
    service.flush()


def main(folder):
    folder.mkdir()
    chance = random.Random(1)
    with TemporaryDirectory() as scratch, clock.set_to(NOW):
        home, events = Path(scratch, "home"), Path(scratch, "events.csv")
        os.environ |= VARIABLES | {"R4_HOME": str(home)}
        for name in ("second", "third", "fourth"):
            r4(f"users add {name}")
        with open_newsroom(4) as newsroom:
            with open_knowledge() as knowledge:
                fill(knowledge, newsroom, chance)
            r4("--user second freshness more")
            r4("run --no-crawl")
        rows = (
            f"u{user},{chance.choice(['view', 'view', 'buy'])},i{user % 3}{chance.randrange(12)},{NOW - 60 * step}\n"
            for user in range(200)
            for step in range(12)
        )
        events.write_text("user,action,item,timestamp\n" + "".join(rows))
        r4(f"collab import {events}")
        stock = (
            f"i{kind}{n},Thing {n} of kind {kind},{'old' if n < 12 else 'new'}\n"
            for kind in range(3)
            for n in range(15)
        )
        events.write_text("item,title,shelf\n" + "".join(stock))
        r4(f"collab import-items {events}")
        events.write_text("user,club\n" + "".join(f"u{user},c{user % 3}\n" for user in range(200)))
        r4(f"collab import-users {events}")
        r4("collab delete-items i213")
        r4("collab rules add last bury --item i212")
        r4("collab build --primary buy --no-encode")
        r4("collab experiments start trial usual hot,model=trending")
        serve_lists()
        r4("collab update")
        answers = {question: r4(question) for question in QUESTIONS}
        parsed = {
            line: text if line.startswith("collab recommend") else json.loads(text) for line, text in answers.items()
        }
        (folder / "answers.json").write_text(json.dumps({"variables": VARIABLES, "answers": parsed, "recipe": RECIPE}))
        r4(f"backup --with-key {folder / 'backup.tar.gz'}")
        with tarfile.open(folder / "home.tar.xz", "w:xz") as archive:
            archive.add(home, ".")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
