"""Shows the list before and after some reading."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from r4_cli.demo.site import serving_sample
from r4_cli.session import open_knowledge
from r4_cli.stages import run_named
from r4_cli.top import print_list
from r4_common.console import log
from r4_common.errors import R4Error
from r4_common.knowledge import NativeKnowledge
from r4_common.records import Feedback
from r4_common.settings import Settings, is_setting
from r4_workflows.local import run_all

_SHOWN = 8
# The encoder and its cache may be chosen; nothing else may lead the demo to the user's own data.
_KEPT_SETTINGS = ("EMBEDDING_METHOD", "R4_ENCODER_CACHE", "R4_PLAIN_ENCODER", "R4_LOG_FORMAT")


@contextmanager
def tour() -> Iterator[Settings]:
    """The scratch home and the sample site last for the block."""
    kept = {
        name: value for name, value in os.environ.items() if name.startswith(_KEPT_SETTINGS) or not is_setting(name)
    }
    with TemporaryDirectory(prefix="r4-demo-") as home, serving_sample() as sample:
        settings = Settings.from_environment(kept | {"R4_HOME": home, "no_proxy": "127.0.0.1"})
        with open_knowledge(settings.default_reader, settings) as knowledge:
            knowledge.subscribe(sample.feeds)
            log.info("Subscribed to %s model-written sample feeds, served from this machine.", len(sample.feeds))
            _run(knowledge)
            print("\nBefore any reading:\n", flush=True)
            print_list(knowledge.listed(_SHOWN), with_links=False)

            print(
                "\nThe reader finishes:\n",
                *(f"   {title}" for title in sample.to_read.values()),
                "",
                sep="\n",
                flush=True,
            )
            knowledge.give_feedback(Feedback(url, "finish") for url in sample.to_read)
            _run(knowledge)
            print("\nAfter that reading:\n", flush=True)
            print_list(knowledge.listed(_SHOWN), with_links=False)
        print("\nWith your own feeds: r4 feeds import subscriptions.opml && r4 run && r4 top", flush=True)
        yield settings


def _run(knowledge: NativeKnowledge) -> None:
    def run_step(name: str) -> bool:
        report = run_named(name, knowledge)
        if report.outcome == "failed":
            raise R4Error(f"{name} failed: {report.summary}")
        if report.outcome == "done":
            log.info("%s: %s", name, report.summary)
        return True

    run_all(run_step)
