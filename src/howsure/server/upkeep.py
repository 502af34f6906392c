"""Beside the requests: taking up a new calibrator, and watching for drift."""

import asyncio
import logging
import time
from contextlib import suppress
from pathlib import Path

from howsure.analysis import Result
from howsure.analysis.directory import CALIBRATOR, REFITS_IN_USE
from howsure.errors import HowsureError
from howsure.monitoring.alarms import Alarm, Baseline
from howsure.monitoring.drift import Drift
from howsure.monitoring.log import ServedLog
from howsure.server.meters import Meters
from howsure.server.proxy import Proxy
from howsure.server.rater import Rater

logger = logging.getLogger(__name__)

ALARM = "Alarm: the answers have changed. `howsure drift` says how."
SECONDS_BETWEEN_LOOKS = 1.0
SECONDS_BETWEEN_CHECKS = 60.0
SHARE_OF_TIME_FOR_CHECKS = 0.02


class Upkeep:
    def __init__(self, directory: Path, proxy: Proxy, meters: Meters) -> None:
        self._directory, self._proxy, self._meters = directory, proxy, meters
        self._baseline: Baseline | None = None
        self._swapped = asyncio.Event()
        self._last_said: dict[str, str] = {}

    async def follow_calibrator(self) -> None:
        seen = None
        while True:
            await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
            try:
                if (stamps := self._stamps()) != seen:
                    seen = stamps
                    fresh = await asyncio.to_thread(self._proxy.model.reloaded)
                    if fresh.stored.digest != self._proxy.model.stored.digest:
                        self._proxy.rater = Rater(fresh)
                        self._meters.swaps.inc()
                        self._swapped.set()
                        self._say("swap", f"Now rating with the calibrator in {fresh.folder}.")
            except (HowsureError, OSError) as error:
                self._say("swap", f"The calibrator in use stays. {error}")

    async def watch_drift(self) -> None:
        while True:
            started = time.monotonic()
            self._swapped.clear()
            try:
                alarms = await asyncio.to_thread(self._alarms)
                self._meters.alarm.set(bool(alarms))
                self._say("drift", ALARM if alarms else "")
            except (HowsureError, OSError) as error:
                self._meters.alarm.set(float("nan"))
                self._say("drift", f"Drift can't be watched. {error}")
            took = time.monotonic() - started
            pause = max(SECONDS_BETWEEN_CHECKS, took / SHARE_OF_TIME_FOR_CHECKS)
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await self._swapped.wait()

    def _alarms(self) -> list[Alarm]:
        model = self._proxy.model
        if self._baseline is None or self._baseline.calibrator != model.stored.digest:
            self._baseline = Baseline.of_fit(Result.load(model.folder))
        if self._baseline.calibrator != model.stored.digest:
            raise HowsureError(f"{model.folder} no longer holds the calibrator in use.")
        with ServedLog.existing(self._directory) as log:
            return Drift.in_log(log, model.folder, self._baseline).alarms

    def _stamps(self) -> list[tuple[int, int] | None]:
        """Both files are only ever replaced whole."""
        paths = (self._directory / name for name in (CALIBRATOR, REFITS_IN_USE))
        stats = (path.stat() if path.exists() else None for path in paths)
        return [stat and (stat.st_ino, stat.st_mtime_ns) for stat in stats]

    def _say(self, topic: str, text: str) -> None:
        if text and text != self._last_said.get(topic):
            logger.warning(text)
        self._last_said[topic] = text
