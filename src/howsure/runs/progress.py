"""Progress on standard error: a bar in a terminal or notebook, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress(action: str, total: int, *, shown: bool = True) -> Iterator[Callable[[], None]]:
    """Yield a function to call as each item ends."""
    console = Console(stderr=True)
    shown = shown and total > 1
    live = console.is_terminal or console.is_jupyter
    bar = Progress(
        action,
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        "left",
        console=console,
        transient=True,
        speed_estimate_period=300,
        disable=not (shown and live),
    )
    task = bar.add_task(action, total=total)
    started = last_line = 0.0

    def advance() -> None:
        nonlocal started, last_line
        bar.advance(task)
        now = time.monotonic()
        if not started:
            # The wait for the first says little, as a cluster's workers must start.
            started = last_line = now
        if shown and not live and now - last_line > SECONDS_BETWEEN_LINES:
            last_line, done = now, int(bar.tasks[0].completed)
            left = timedelta(seconds=round((now - started) * (total - done) / (done - 1)))
            console.print(f"{action} {done:,}/{total:,}, {left} left", highlight=False)

    with bar:
        yield advance
