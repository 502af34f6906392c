"""The protocol: gather answers, split them, fit every method, and write the tables."""

from collections.abc import Iterable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from howsure.analysis.directory import check_spares_input
from howsure.errors import HowsureError, missing_extra
from howsure.experiments.naming import choose_methods
from howsure.experiments.reflective import paper, skill_tables
from howsure.experiments.reflective.effect_tables import effect_tables
from howsure.experiments.reflective.methods import ABLATIONS, METHODS, signals_for
from howsure.experiments.reflective.samples import REFLECTED, STATED, Sample
from howsure.experiments.reflective.skill import Pool, Scored
from howsure.experiments.reflective.sources import Recordings, Runs
from howsure.experiments.reproduction import CSV, Reproduction, check_directory
from howsure.experiments.tables import Table
from howsure.files import user_path
from howsure.runs.budget import Plan
from howsure.runs.options import AskingOptions

SMALLEST_SIZE = 20


class Study:
    """`howsure reproduce reflective`. Making one finds the mistakes that need no model to find.

    `options` say how the models are reached, as in `howsure.run`: `base_url`, `precision`...
    """

    def __init__(
        self,
        *,
        out: str | Path,
        models: Sequence[str] = (),
        benchmarks: Sequence[str] = (),
        data: str | Path | None = None,
        recorded: Sequence[str | Path] = (),
        stated: str = STATED,
        reflected: str = REFLECTED,
        signals: Sequence[str] = (),
        size: int = paper.SIZE,
        methods: str | Iterable[str] | None = None,
        seed: int = 0,
        **options: Any,
    ) -> None:
        self._out, self._size, self._seed = user_path(out), size, seed
        self._methods = choose_methods(methods, METHODS)
        AskingOptions.checked(seed=seed, **options)
        check_directory(self._out)
        if size < SMALLEST_SIZE:
            raise HowsureError(f"--size should be at least {SMALLEST_SIZE}, not {size}.")
        if bool(models) == bool(recorded):
            raise HowsureError("Give either models with --model, or tables with --recorded.")
        if models and (signals or (stated, reflected) != (STATED, REFLECTED)):
            raise HowsureError("--stated, --reflected and --signal name columns of --recorded.")
        if recorded and (benchmarks or data is not None):
            raise HowsureError("--benchmark and --data go with --model. Leave them out.")
        if not find_spec("statsmodels") and any(not METHODS[m].calibrator for m in self._methods):
            raise missing_extra("The paper's fit", "benchmarks")
        for source in (*recorded, *benchmarks):
            check_spares_input(self._out / CSV, source)

        self._source: Runs | Recordings
        if models:
            options |= {"signals": signals_for(self._methods), "limit": size, "seed": seed}
            self._source = Runs(list(map(str, models)), benchmarks, data, self._out, options)
        else:
            columns = {"stated": stated, "reflected": reflected, "others": signals}
            self._source = Recordings(recorded, size=size, seed=seed, **columns)

    def plan(self) -> Plan:
        """The calls and tokens still needed. No model is loaded or called."""
        return self._source.plan()

    def run(self) -> Reproduction:
        """Replies that `out` already holds are not paid for again."""
        samples = list(self._source.samples())
        pool = Pool([self._scored(each) for each in samples if each.can_be_scored], self._seed)
        if not pool.members:
            raise HowsureError(
                "The training or the test answers are all right or all wrong, so no skill can be "
                "measured. Raise --size, or check the labels."
            )
        notes = [
            f"Models: {', '.join(pool.models)}. Benchmarks: {', '.join(pool.benchmarks)}.",
            f"Up to {self._size:,} questions each (the paper has {paper.SIZE:,}), of which "
            f"{paper.TRAIN_SHARE:.0%} train and the rest test. Seed {self._seed}.",
            *dict.fromkeys(self._source.notes),
            *(
                f"{each.model}, {each.benchmark} is left out: its training or its test answers "
                "are all right or all wrong."
                for each in samples
                if not each.can_be_scored
            ),
        ]
        tables = [table for table in self._tables(pool) if table.rows]
        reproduction = Reproduction(paper.TITLE, notes, tables, self._out)
        reproduction.write()
        return reproduction

    def _scored(self, sample: Sample) -> Scored:
        methods = {name: METHODS[name] for name in self._methods}
        if "eq9" in methods:
            methods |= ABLATIONS
        return Scored(sample, {name: m.predict(sample, self._seed) for name, m in methods.items()})

    def _tables(self, pool: Pool) -> Iterator[Table]:
        yield skill_tables.table_1(pool, self._methods)
        yield skill_tables.gains(pool, self._methods)
        if "eq9" in self._methods:
            yield skill_tables.ablation(pool)
            yield from effect_tables(pool)
        yield skill_tables.by_pair(pool, self._methods)
        yield skill_tables.sizes(pool)
