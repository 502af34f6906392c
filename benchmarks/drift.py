"""How soon a switch of models raises the alarm, and how often an unchanged stream does.

`python -m benchmarks.drift DATA`. Each stream is labelled in full, and is tested after every row.
"""

import argparse
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.recorded import load_recorded, signal_columns, split_models
from howsure.metrics.scores import wilson
from howsure.monitoring.alarms import Baseline, Traffic, signal_column

BEFORE_THE_SWITCH = 500
DEADLINE = 300
UNCHANGED_ROWS = 5_000
GAPS = (0.05, 0.1, 0.2, 0.3, 1)


def replayed(fit: pd.DataFrame, stream: pd.DataFrame, signals: list[str]) -> list:
    rows = stream.reset_index(drop=True).rename(columns={s: signal_column(s) for s in signals})
    rows = rows.assign(time=rows.index + 1, question_key=rows.index, abstain=False)
    baseline = Baseline.of(fit[signals], fit["correct"].to_numpy(float))
    return baseline.alarms(Traffic(rows, rows, rows))


def switches(tables: dict[str, pd.DataFrame], labels: int, repeats: int) -> Iterator[dict]:
    """The weak model answers questions that neither the fit nor the stream has had."""
    random = np.random.default_rng(0)
    for strong, weak in permutations(tables.values(), 2):
        gap = strong["correct"].mean() - weak["correct"].mean()
        signals = [name for name in signal_columns(strong) if name in weak]
        for _ in range(repeats if gap >= GAPS[0] else 0):
            order = random.permutation(min(len(strong), len(weak)))
            fit, before, after, _ = np.split(
                order, np.cumsum([labels, BEFORE_THE_SWITCH, DEADLINE])
            )
            stream = pd.concat([strong.iloc[before], weak.iloc[after]])
            watched = {"all": signals, "stated": signals[:1], "labels": []}
            yield {"gap": gap} | {
                name: delay(replayed(strong.iloc[fit], stream, columns))
                for name, columns in watched.items()
            }


def delay(alarms: list) -> float:
    """Infinite for a miss, and for an alarm that came before the switch."""
    rows = alarms[0].raised - BEFORE_THE_SWITCH if alarms else 0
    return rows if rows > 0 else np.inf


def false_alarms(tables: dict[str, pd.DataFrame], labels: int, repeats: int) -> list[bool]:
    random, raised = np.random.default_rng(1), []
    for table in tables.values():
        for _ in range(repeats):
            rows = table.iloc[random.permutation(len(table))]
            stream = rows[labels : labels + UNCHANGED_ROWS]
            # An alarm that later rows would clear counts too.
            with patch("howsure.metrics.sequential.CALM", -np.inf):
                raised.append(bool(replayed(rows[:labels], stream, signal_columns(table))))
    return raised


def shown(hits: pd.Series | list[bool]) -> str:
    low, high = wilson(np.mean(hits), len(hits))
    return f"{np.mean(hits):.1%} ({low:.1%} to {high:.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--labels", type=int, default=300, help="in the fit")
    parser.add_argument("--repeats", type=int, default=10, help="for each pair of models")
    parser.add_argument("--tuning", action="store_true", help="use the other half of the models")
    given = parser.parse_args()

    def half(name: str) -> dict[str, pd.DataFrame]:
        return split_models(load_recorded(given.data, name))[not given.tuning]

    delays = pd.DataFrame(switches(half("mmlu_pro"), given.labels, given.repeats))
    by_gap = delays.groupby(pd.cut(delays.pop("gap"), GAPS), observed=True)
    for gap, runs in [*by_gap, ("any", delays)]:
        print(f"Accuracy lower by {gap}: {len(runs)} runs, alarm within {DEADLINE} answers")
        for name, rows in runs.items():
            print(f"  {name}: {shown(rows <= DEADLINE)}, median {rows.median():.0f} answers")
    for name in ("mmlu_pro", "short_answers", "mmlu_atlas", "four_tasks"):
        raised = false_alarms(half(name), given.labels, 10 * given.repeats)
        print(f"Unchanged, {name}: {sum(raised)} alarms in {len(raised)} runs, {shown(raised)}")


if __name__ == "__main__":
    main()
