"""How each stage's last run went, which of a reader's feeds fail, and how many articles stand at each step."""

from dataclasses import asdict, fields, replace

from r4_common import clock, keys
from r4_common.batches import batches
from r4_common.records import FailingFeed, StageReport, Status
from r4_common.run_reports import CUT_SHORT, SECONDS_BETWEEN_SIGNS_OF_LIFE
from r4_knowledge.rules import listing, preferences, subscriptions, versions
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, Row, Store, Where, one_of
from r4_knowledge.tables import CANDIDATES, ENTRIES, FEEDS, IMPRESSIONS, LISTINGS, REPORTS, SUBSCRIPTIONS

_OF_THE_LAST_REAL_RUN = ("seconds", "came_in", "went_out", "dropped", "warnings", "worked_at", "work_summary")
_SECONDS_OF_SILENCE = 4 * SECONDS_BETWEEN_SIGNS_OF_LIFE
_RECENT_ARTICLES = 1000
_FOR_THE_OPERATOR = "Whoever runs this server can see the cause in their own Status, or with `r4 status`."


def save_report(scope: Scope, report: StageReport) -> None:
    key = {"source": scope.source, "stage": report.stage, "shard": report.shard}
    with scope.store.transaction():
        stored = scope.store.get(REPORTS, key) or dict(REPORTS.columns)
        if report.running_since:
            # Only one copy of a stage runs at a time, so an earlier run that never reported is dead.
            killed = _as_killed(stored) if stored["running_since"] not in (0, report.running_since) else {}
            row = killed | {"running_since": report.running_since, "alive_at": clock.now()}
        else:
            row = asdict(report) | {"succeeded_at": report.started_at, "previous_at": stored["started_at"]}
            row |= {"worked_at": report.started_at, "work_summary": report.summary}
            for name in {"done": (), "skipped": _OF_THE_LAST_REAL_RUN, "failed": ("succeeded_at",)}[report.outcome]:
                del row[name]
        scope.store.put(REPORTS, [row | key])


def reports(store: Store, where: Where) -> list[Row]:
    """A process that is killed cannot report, so a run that has fallen silent counts as failed."""
    silent_since = clock.now() - _SECONDS_OF_SILENCE
    return [
        row | _as_killed(row) if row["running_since"] and row["alive_at"] < silent_since else row
        for row in store.find(REPORTS, where, order=["shard"])
    ]


def _as_killed(row: Row) -> Row:
    began = row["running_since"]
    ended = {"outcome": "failed", "summary": CUT_SHORT, "started_at": began, "running_since": 0, "warnings": []}
    return ended | {"worked_at": began, "work_summary": CUT_SHORT, "seconds": float(max(row["alive_at"] - began, 0))}


def read(scope: Scope) -> Status:
    rows = reports(scope.store, {"source": scope.source})
    stages = [_report(row) for stage in keys.STAGES for row in rows if row["stage"] == stage]
    if scope.reader != scope.settings.default_reader:
        stages = [_for_another_reader(report) for report in stages]
    funnel = _funnel(scope)
    expected = (
        2 * row["started_at"] - row["previous_at"] for row in rows if row["stage"] == "sync" and row["previous_at"]
    )
    next_fetch = min((moment for moment in expected if moment > clock.now()), default=0)
    return Status(stages, funnel, _failing_feeds(scope), not funnel["listed"] and all_muted(scope), next_fetch)


def all_muted(scope: Scope) -> bool:
    """Whether the reader has muted every feed, or the latest articles of all the others."""
    mutes, followed = preferences.read(scope), subscriptions.urls(scope)
    if not (heard := set(followed) - set(mutes.muted_feeds)):
        return bool(followed)
    if not (mutes.muted_words or mutes.muted_domains):
        return False
    columns, where = ["entry", "feed_url"], {"feed_url": one_of(heard)}
    latest = scope.store.find(LISTINGS, where, columns, ["-created_at"], _RECENT_ARTICLES)
    return bool(latest) and all(
        mutes.mute_cause(url=told["url"], feed_url=row["feed_url"], title=told["title"])
        for batch in batches(latest, 100)
        for row, told in versions.told(scope, batch, ["url", "title"])
    )


def _report(row: Row) -> StageReport:
    report = StageReport(**{field.name: row[field.name] for field in fields(StageReport)})
    # Its first run is still under way.
    return report if report.started_at else replace(report, outcome="skipped", summary="no run has ended yet")


def _for_another_reader(report: StageReport) -> StageReport:
    """A run covers all readers, and its words may name them, their feeds or the server's files."""
    summary = {"done": "it ran to its end", "skipped": report.summary, "failed": _FOR_THE_OPERATOR}[report.outcome]
    warnings = [f"It went on in spite of some trouble. {_FOR_THE_OPERATOR}"] if report.warnings else []
    return replace(report, summary=summary, work_summary="", warnings=warnings, came_in=0, went_out=0, dropped={})


def _failing_feeds(scope: Scope) -> list[FailingFeed]:
    polled = scope.store.values(SUBSCRIPTIONS, "feed_url", scope.own | {"polled": True})
    rows = scope.store.find(FEEDS, {"url": one_of(polled), "error": Is("!=", "")}, ["url", "error", "succeeded_at"])
    title_of = subscriptions.titles(scope, (row["url"] for row in rows))
    return sorted(
        (FailingFeed(title=title_of[row["url"]], **row) for row in rows), key=lambda feed: feed.title.casefold()
    )


def _funnel(scope: Scope) -> dict[str, int]:
    store, feeds = scope.store, subscriptions.urls(scope)
    candidates = store.values(CANDIDATES, "entry", scope.own | {"closed": False})
    return {
        "feeds": len(feeds),
        "articles": store.count(LISTINGS, {"feed_url": one_of(feeds)}),
        "candidates": len(candidates),
        "extracted": store.count(ENTRIES, {"id": one_of(candidates), "extracted": True}),
        "listed": sum(1 for _ in listing.order(scope)),
        "read": store.count(IMPRESSIONS, scope.own | {"closed": True, "opened_at": Is(">", 0)}),
    }
