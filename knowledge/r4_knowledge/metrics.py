"""Each stage's last run, for Prometheus."""

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from r4_knowledge.rules import status
from r4_knowledge.store.base import Row, Store

_GAUGES = {
    "last_success_timestamp_seconds": "When the latest run that did not fail began",
    "last_run_timestamp_seconds": "When the latest run began",
    "last_run_failed": "1 if the latest run failed",
    "duration_seconds": "Length of the latest run that was not skipped",
    "items_in": "What came into that run",
    "items_out": "What went out of that run",
    "items_dropped": "What that run dropped",
}


def render(store: Store) -> bytes:
    registry = CollectorRegistry()
    labels = ("source", "stage", "shard")
    gauges = [Gauge(f"r4_stage_{name}", meaning, labels, registry=registry) for name, meaning in _GAUGES.items()]
    for report in status.reports(store, {}):
        for gauge, value in zip(gauges, _values(report), strict=True):
            gauge.labels(*(report[label] for label in labels)).set(value)
    return generate_latest(registry)


def _values(report: Row) -> tuple[float, ...]:
    times = (report["succeeded_at"], report["started_at"], report["outcome"] == "failed", report["seconds"])
    return (*times, report["came_in"], report["went_out"], sum(report["dropped"].values()))
