"""The time and memory of large runs, on a fake server: `python -m benchmarks.run_scale`.

For each size, `howsure run` is killed after 99% of its calls, repeated to the end, and repeated
once more. The server is in this process, so its work is no part of the command's CPU time.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import psutil

from tests.fake_server import FakeServer, sums

CALLS_PER_QUESTION = 2
KILLED_AFTER = 0.99
SECONDS_FOR_STRAGGLERS = 5


class Times(NamedTuple):
    wall: float
    cpu: float

    def __str__(self) -> str:
        return f"{self.wall:.1f} s ({self.cpu:.1f} s of CPU)"


class Measured(NamedTuple):
    whole: Times
    first_call: Times | None
    calls: int
    megabytes: float


def measure(command: list[str], server: FakeServer, most_calls: int | None = None) -> Measured:
    calls, first_call = 0, None

    def watch(_: dict) -> None:
        nonlocal calls, first_call
        calls += 1
        server.bodies.clear()
        server.headers.clear()
        if first_call is None:
            cpu = sum(psutil.Process(process.pid).cpu_times()[:2])
            first_call = Times(time.perf_counter() - started, cpu)
        if calls == most_calls:
            process.kill()

    server.behave = watch
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    if status and not (most_calls and calls >= most_calls):
        sys.exit("The command failed.")
    whole = Times(time.perf_counter() - started, used.ru_utime + used.ru_stime)
    return Measured(whole, first_call, calls, used.ru_maxrss * 1024 / 1e6)


def report(size: int, folder: Path, more: list[str]) -> None:
    questions, out = folder / f"{size}.csv", folder / str(size)
    pd.DataFrame(sums(size)).to_csv(questions, index=False)
    with FakeServer() as server:
        command = [sys.executable, "-m", "howsure", "run", str(questions), "--out", str(out)]
        command += ["--model", "fake", "--base-url", server.url, *more]
        killed = measure(command, server, round(KILLED_AFTER * CALLS_PER_QUESTION * size))
        time.sleep(SECONDS_FOR_STRAGGLERS)
        resumed = measure(command, server)
        repeated = measure(command, server)
    both = Times(killed.whole.wall + resumed.whole.wall, killed.whole.cpu + resumed.whole.cpu)
    disk = sum(path.stat().st_size for path in out.iterdir())
    print(f"{size:,} questions")
    print(f"  the killed command and the next: {both}, {1000 * both.cpu / size:.2f} ms a question")
    print(f"  calls: {killed.calls:,}, then {resumed.calls:,}, then {repeated.calls:,}")
    print(f"  resuming, until the first new call: {resumed.first_call}")
    print(f"  resuming, until the report is written: {resumed.whole}")
    print(f"  repeating the finished run: {repeated.whole}")
    print(f"  peak memory: {max(each.megabytes for each in (killed, resumed, repeated)):.0f} MB")
    print(f"  on disk: {disk / 1e6:.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to the command.")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--keep", type=Path, help="A new folder in which to leave the runs.")
    given, more = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for size in given.sizes:
            report(size, folder, more)


if __name__ == "__main__":
    main()
