"""Prometheus metrics. No label holds anything that a client wrote."""

import time

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from howsure.server.replies import Rating

PATHS = "/v1/chat/completions", "/v1/rate", "/v1/feedback", "/v1/models"
SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)
CLIENT_LEFT = 499


class Meters:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "howsure_requests", "Requests", ["path", "status"], registry=registry
        )
        self.under_way = Gauge("howsure_under_way", "Requests under way", registry=registry)
        self.seconds = Histogram(
            "howsure_request_seconds", "Time taken", ["path"], buckets=SECONDS, registry=registry
        )
        self._answers = Counter("howsure_answers", "Answers", ["rating"], registry=registry)
        self.alarm = Gauge(
            "howsure_drift_alarm", "1 if the answers have changed", registry=registry
        )
        self.alarm.set(float("nan"))
        self.swaps = Counter("howsure_swaps", "Calibrators taken up", registry=registry)
        tenths = [n / 10 for n in range(1, 10)]
        self._probability = Histogram(
            "howsure_probability", "Probabilities given", buckets=tenths, registry=registry
        )

    def observe(self, rating: Rating) -> None:
        if rating.probability is None:
            self._answers.labels("none").inc()
            return
        self._answers.labels("abstain" if rating.abstain else "accept").inc()
        self._probability.observe(rating.probability)


class Metered:
    def __init__(self, app: ASGIApp, meters: Meters) -> None:
        self._app, self._meters = app, meters

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] not in PATHS:
            await self._app(scope, receive, send)
            return
        status, started = CLIENT_LEFT, time.monotonic()

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            with self._meters.under_way.track_inprogress():
                await self._app(scope, receive, noting)
        except Exception:
            status = 500
            raise
        finally:
            self._meters.requests.labels(scope["path"], status).inc()
            self._meters.seconds.labels(scope["path"]).observe(time.monotonic() - started)
