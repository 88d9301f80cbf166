"""The candidates' addresses in, raw pages out."""

from collections.abc import Iterator

from r4_common.gate import Gate
from r4_common.stage import Outcome, Run, Stage


def _work(run: Run) -> Iterator[Outcome]:
    from r4_crawler.work import crawl_due_pages

    yield crawl_due_pages(run.readers[0])


STAGE = Stage(
    "crawler",
    Gate("no page is waiting", after="prerank", due=lambda knowledge: bool(knowledge.crawl_jobs(1))),
    _work,
    units=("pages due", "fetched"),
)
