"""One pass of the crawler. Pages are stored as they arrive, so a run that is cut short loses few."""

import json

from r4_common.batches import batches
from r4_common.console import progress
from r4_common.fetch_guard import Guard
from r4_common.knowledge import Knowledge
from r4_common.stage import Outcome
from r4_common.text import counted
from r4_common.versioned import parse_versioned
from r4_crawler.crawl import Crawl

_CLOSED_ORIGINS = "r4_crawler_closed_origins"
_FORMAT = 1
_JOBS_PER_ROUND = 5000
_PAGES_PER_SAVE = 10


def crawl_due_pages(knowledge: Knowledge) -> Outcome:
    settings = knowledge.settings
    remembered = parse_versioned(knowledge.config(_CLOSED_ORIGINS), _FORMAT, "The crawler's list of resting sites")
    crawl = Crawl(
        Guard.from_settings(settings),
        workers=max(settings.whole_number("CRAWLER_WORKER_POOL", 16), 1),
        seconds=settings.whole_number("R4_CRAWL_SECONDS", 300) or float("inf"),
        closed_until=remembered["closed_until"] if remembered else {},
    )
    seen: set[str] = set()
    fetched = put_off = 0
    while jobs := [job for job in knowledge.crawl_jobs(_JOBS_PER_ROUND) if job.url not in seen]:
        seen.update(job.url for job in jobs)
        with progress("Fetching pages", len(jobs)) as advance:
            for results in batches(crawl.fetch_all(jobs), _PAGES_PER_SAVE):
                knowledge.save_crawled(results)
                fetched += sum(not result.error for result in results)
                put_off += sum(not result.attempted for result in results)
                advance(len(results))
    note = f"{counted(put_off, 'page')} put off to a later run" if put_off else ""
    resting = json.dumps({"format": _FORMAT, "closed_until": crawl.closed_until})
    return Outcome(len(seen), fetched, crawl.failures, note, {_CLOSED_ORIGINS: resting})
