"""How long the record of lists is kept."""

from collections.abc import Iterator
from dataclasses import asdict

from r4_collab.experiments import amend, experiment_file
from r4_collab.outcomes import report
from r4_collab.served import ServedLog
from r4_common import clock
from r4_common.errors import DamagedFileError
from r4_common.settings import Settings

LIST_DAYS = 90


def expire_lists(settings: Settings) -> Iterator[str]:
    """Yields what was done. It must run before events expire, as the reports that it keeps need them."""
    try:
        yield from _expire(settings)
    except DamagedFileError as error:
        # The models do not need this record, and are still built.
        yield f"no lists expired, as {error}"


def _expire(settings: Settings) -> Iterator[str]:
    """A running experiment holds its lists past `LIST_DAYS`, but not past the user's limit, which may be a duty."""
    today, served = clock.now() // clock.DAY, ServedLog(settings)
    experiments = list(experiment_file(settings).all().values())
    running = [one for one in experiments if one.is_running]
    first_day = min([today - LIST_DAYS, *(one.started_at // clock.DAY for one in running)])
    if settings.collab_retention_days:
        first_day = max(first_day, today - settings.collab_retention_days)
    if (before := first_day * clock.DAY) <= served.expired_before():
        return
    for one in (one for one in experiments if one.started_at < before):
        if one.is_running:
            yield f"R4_COLLAB_RETENTION_DAYS takes the first days of the experiment {one.name}, which still runs"
        elif not one.final_report:
            amend(settings, one.name, "final_report", asdict(report(settings, one.name)))
            yield f"the report of the experiment {one.name} kept, as its lists expire"
    if expired := served.expire(before):
        yield f"the record of {expired:,} lists removed that were over {today - first_day:,} days old"
