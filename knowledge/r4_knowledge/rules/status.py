"""How each stage's last run went, and how many articles stand at each step."""

from dataclasses import asdict

from r4_common import keys
from r4_common.records import StageReport, Status
from r4_knowledge.rules import impressions, listing, subscriptions
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, one_of
from r4_knowledge.tables import CANDIDATES, ENTRIES, IMPRESSIONS, LISTINGS, REPORTS

_OF_THE_LAST_REAL_RUN = ("seconds", "came_in", "went_out", "dropped")


def save_report(scope: Scope, report: StageReport) -> None:
    row = asdict(report) | {"source": scope.source, "succeeded_at": report.started_at}
    for name in {"done": (), "skipped": _OF_THE_LAST_REAL_RUN, "failed": ("succeeded_at",)}[report.outcome]:
        del row[name]
    scope.store.put(REPORTS, [row])


def read(scope: Scope) -> Status:
    rows = scope.store.find(
        REPORTS, {"source": scope.source}, [name for name in REPORTS.columns if name != "source"], ["shard"]
    )
    reports = [StageReport(**row) for stage in keys.STAGES for row in rows if row["stage"] == stage]
    if scope.reader != scope.settings.default_reader:
        # A summary covers all readers and may name their feeds, so only the operator's own reader gets it.
        for report in reports:
            report.summary = {"done": "", "failed": "the server's log has the cause"}.get(
                report.outcome, report.summary
            )
            report.came_in, report.went_out, report.dropped = 0, 0, {}
    return Status(reports, _funnel(scope))


def _funnel(scope: Scope) -> dict[str, int]:
    store, feeds = scope.store, subscriptions.urls(scope)
    candidates = store.values(CANDIDATES, "entry", scope.own) - impressions.closed_entries(scope)
    return {
        "feeds": len(feeds),
        "articles": store.count(LISTINGS, {"feed_url": one_of(feeds)}),
        "candidates": len(candidates),
        "extracted": store.count(ENTRIES, {"id": one_of(candidates), "extracted": True}),
        "listed": sum(1 for _ in listing.order(scope)),
        "read": store.count(IMPRESSIONS, scope.own | {"closed": True, "opened_at": Is(">", 0)}),
    }
