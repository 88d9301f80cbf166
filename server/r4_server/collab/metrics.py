"""Requests, lists and builds, for Prometheus."""

import time
from collections.abc import Iterator
from http import HTTPMethod

from fastapi.routing import APIRoute
from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from r4_collab.service import Service
from r4_collab.upkeep.rebuilding import is_building
from r4_collab.upkeep.schedule import read_standing
from r4_common import clock
from r4_common.errors import R4Error
from r4_common.settings import Settings

_BUCKETS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5)
_OURS, _OF_THE_READER = ("/collab/", "/vav", "/api/"), "/api/greader.php"


class Metrics:
    def __init__(self, service: Service) -> None:
        self._registry = registry = CollectorRegistry()
        self._requests = Counter(
            "r4_collab_requests", "Requests to this server", ("method", "route", "status"), registry=registry
        )
        self._seconds = Histogram(
            "r4_collab_request_seconds", "Time to answer", ("method", "route"), buckets=_BUCKETS, registry=registry
        )
        self._lists = Histogram(
            "r4_collab_list_seconds", "Time to make a list", ("kind", "model"), buckets=_BUCKETS, registry=registry
        )
        registry.register(_Volume(service.settings))
        service.observers.append(lambda kind, model, seconds: self._lists.labels(kind, model).observe(seconds))

    def count_request(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(method, route).observe(seconds)

    def render(self) -> bytes:
        return generate_latest(self._registry)


class Metered:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith(_OURS) or scope["path"].startswith(_OF_THE_READER):
            await self._app(scope, receive, send)
            return
        began, status = time.perf_counter(), 500

        async def send_and_note(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, send_and_note)
        finally:
            # No label is a caller's own text, or a stranger could make series without end.
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            pattern = scope["route"].path if isinstance(scope.get("route"), APIRoute) else ""
            route = scope.get("root_path", "") + pattern if pattern else "other"
            self._metrics.count_request(method, route, status, time.perf_counter() - began)


class _Volume(Collector):
    """The same on every server that shares it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def collect(self) -> Iterator[Metric]:
        try:
            standing = read_standing(self._settings)
        except (R4Error, OSError):
            standing = None
        is_sound = bool(standing and not standing.is_damaged)
        yield _gauge("readable", "0 if the state of the logs or the build in use cannot be read", is_sound)
        if not standing:
            return
        yield CounterMetricFamily("r4_collab_events", "Events that the log has ever taken", standing.marks.end)
        yield _gauge("newer_events", "Events that came after the build in use", standing.newer_events)
        yield _gauge("building", "1 while a server builds", is_building(self._settings, standing))
        yield _gauge("build_failures", "Servers' builds that failed in a row", standing.failures)
        if built := standing.built:
            yield _gauge("build_age_seconds", "Age of the build in use", clock.now() - built.built_at)
            yield _gauge("build_duration_seconds", "How long it took", built.seconds)
            yield _gauge("build_events", "Events that it learnt from", built.events)
            serves = GaugeMetricFamily("r4_collab_build_serves", "The model that answers by default", labels=["model"])
            serves.add_metric([built.serves], 1)
            yield serves


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"r4_collab_{name}", meaning, value)
