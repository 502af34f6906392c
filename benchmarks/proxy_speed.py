"""The proxy's delay and endurance, on a fake server: `python -m benchmarks.proxy_speed`."""

import argparse
import asyncio
import itertools
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
import numpy as np
import psutil

import howsure
from benchmarks.command_speed import PASSAGE
from benchmarks.http_speed import fake_server
from tests.fake_server import sums


@contextmanager
def proxy(directory: str, upstream: str) -> Iterator[tuple[str, psutil.Process]]:
    command = [sys.executable, "-m", "howsure", "serve", directory, "--base-url", upstream]
    with subprocess.Popen([*command, "--port=0", "--json"], stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())["base_url"], psutil.Process(process.pid)
        finally:
            process.terminate()


async def ask(session: aiohttp.ClientSession, url: str, text: str, **fields: object) -> dict:
    body = {"model": "fake", "messages": [{"role": "user", "content": text}], **fields}
    async with session.post(f"{url}/chat/completions", json=body) as response:
        return await response.json()


async def delays(url: str, upstream: str, calls: int, passage: str, **fields: object) -> np.ndarray:
    """Milliseconds beyond as many direct calls, made in turn with each request."""
    added = []
    async with aiohttp.ClientSession() as session:
        for number in range(300):
            text, started = f"{passage}What is {number} plus 1000?", time.perf_counter()
            await ask(session, url, text, **fields)
            between = time.perf_counter()
            for _ in range(calls):
                await ask(session, upstream, text, logprobs=not fields)
            added.append(between - started - (time.perf_counter() - between))
    return 1000 * np.array(added[20:])


async def endure(url: str, process: psutil.Process, clients: int, seconds: float) -> None:
    results, numbers, end = Counter(), itertools.count(), time.monotonic() + seconds

    async def client(session: aiohttp.ClientSession) -> None:
        while time.monotonic() < end:
            try:
                reply = await ask(session, url, f"What is {next(numbers)} plus 1000?")
                results["rated" if reply["howsure"]["probability"] is not None else "failed"] += 1
            except (aiohttp.ClientError, KeyError):
                results["failed"] += 1

    async def watch() -> None:
        for tenth in range(1, 11):
            await asyncio.sleep(seconds / 10)
            print(f"  after {tenth * seconds / 10:.0f} s: {process.memory_info().rss / 1e6:.0f} MB")

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        await asyncio.gather(watch(), *(client(session) for _ in range(clients)))
    print(f"{clients} clients: {results['rated']:,} rated, {results['failed']:,} failed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--latency", type=float, default=2, help="of a call, in the long test")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as out:
        with fake_server(latency=0) as upstream:
            options = {"style": "brief", "keep_signals": True, "max_error": 0.3}
            howsure.run(sums(300), model="fake", base_url=upstream, out=out, **options)
            with proxy(out, upstream) as (url, _):
                for title, calls, passage, fields in (
                    ("answer and reflection", 2, "", {}),
                    ("the same, 20,000 characters", 2, PASSAGE, {}),
                    ("passed through", 1, "", {"temperature": 1}),
                ):
                    added = asyncio.run(delays(url, upstream, calls, passage, **fields))
                    median, high = np.percentile(added, [50, 95])
                    print(f"{title}: adds {median:.1f} ms, and {high:.1f} at the 95th percentile")
        if given.seconds:
            with fake_server(given.latency) as upstream, proxy(out, upstream) as (url, process):
                asyncio.run(endure(url, process, given.clients, given.seconds))


if __name__ == "__main__":
    main()
