"""`introspect evaluate`: an adapter, on questions that it never saw."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, PositiveInt

from howsure import metrics
from howsure.data.benchmarks import named_benchmark
from howsure.data.questions import read_questions
from howsure.data.tables import TableSource
from howsure.errors import HowsureError
from howsure.files import user_path
from howsure.introspection.answering import IntrospectiveModel, Said
from howsure.introspection.evaluation import EVALUATIONS, Comparison, Evaluation
from howsure.introspection.forecast import Forecast
from howsure.introspection.labelling import STORE, label_like
from howsure.introspection.labels import Grader, Label, LabelSet, balanced_rows
from howsure.introspection.page import write_report
from howsure.introspection.scoring import Scores, Truth, by_category
from howsure.introspection.summary import thin_classes
from howsure.report.formats import count
from howsure.runs import loop
from howsure.runs.job import shuffled
from howsure.runs.options import Connection
from howsure.runs.store import Store
from howsure.runs.trained import Recipe, find_adapter

FEWEST_TO_TEST = 5
USEFUL_TEST = 100


class EvaluateOptions(Connection, frozen=True):
    recipe: Recipe | None = None
    grader: Grader | None = None
    limit: PositiveInt | None = None
    columns: dict[str, str] = Field(default_factory=dict)


def evaluate(
    directory: str | Path, questions: TableSource | None = None, **options: Any
) -> Evaluation:
    """Score an adapter on the test split, or on other questions, which are labelled first.

    The options are those of `howsure introspect evaluate`. The report is written again.
    """
    directory, given = user_path(directory), EvaluateOptions.checked(**options)
    labelled = LabelSet.of(directory)
    Evaluation.all_in(directory)  # A damaged or newer one is not to be replaced.
    model = IntrospectiveModel(find_adapter(directory, given.recipe), given)
    with Store(directory / STORE) as store, model:
        labels, notes = _test_labels(labelled, questions, model, store, given)
        outcomes = loop.wait(model.outcomes([label.question for label in labels], store))
        name = _name_of(questions, given.limit)
        grader = given.grader or model.card.grader
        evaluation = _scored(labelled, labels, outcomes, model, grader, name, notes)
        # Another set of questions never replaces this one's result, whatever its file is called.
        asked = ascii([name, sorted(label.question.key for label in labels) if name else None])
        source = hashlib.sha256(asked.encode()).hexdigest()[:8] if name else "test"
        evaluation.write(directory / EVALUATIONS / f"{evaluation.recipe}-{grader}-{source}.json")
        write_report(directory, labelled)
    return evaluation


def _test_labels(
    labelled: LabelSet,
    source: TableSource | None,
    model: IntrospectiveModel,
    store: Store,
    options: EvaluateOptions,
) -> tuple[list[Label], list[str]]:
    if source is None:
        questions = [label.question for label in labelled.split("test")]
    else:
        questions = read_questions(source, columns={"response": "", **options.columns})
    unseen = model.card.unseen(questions)
    notes = []
    if seen := len(questions) - len(unseen):
        notes.append(f"Left out, as they trained the adapter: {count(seen, 'question')}.")
    chosen = shuffled(unseen, labelled.setup.prompting.seed)[: options.limit]
    if len(chosen) < FEWEST_TO_TEST:
        raise HowsureError(
            f"A test needs at least {FEWEST_TO_TEST} questions that didn't train the adapter, and "
            f"has {len(chosen)}. Label more, or give others with --questions."
        )
    if source is None:
        by_id = {label.question.id: label for label in labelled.labels}
        return [by_id[question.id] for question in chosen], notes
    made = loop.wait(label_like(labelled, chosen, store, options))
    return made.labels, notes + made.notes


def _scored(
    labelled: LabelSet,
    labels: Sequence[Label],
    outcomes: Sequence[Said],
    model: IntrospectiveModel,
    grader: Grader,
    name: str | None,
    notes: list[str],
) -> Evaluation:
    card, classes = model.card, model.card.classes
    if failures := [said.failure for said in outcomes if said.failure]:
        notes.append(f"Left out, as {failures[0]}: {count(len(failures), 'question')}.")
        labels = [each for each, said in zip(labels, outcomes, strict=True) if not said.failure]
        outcomes = [said for said in outcomes if not said.failure]
    after = Truth.of(labels, [said.response or "" for said in outcomes], classes, grader)
    before = Truth.of(labels, [label.response for label in labels], classes, grader)
    learned_from = [label for label in labelled.labels if label.split != "test"]

    def compared(rows: np.ndarray, mix: np.ndarray | None) -> Comparison:
        ours = model.forecast([outcomes[row] for row in rows], mix)
        rival = by_category(learned_from, [labels[row] for row in rows], classes, grader, mix)
        return _comparison(after.rows(rows), ours, before.rows(rows), rival)

    rows = balanced_rows(after.numbers)
    notes += thin_classes(labels, classes, grader)
    if len(rows) < USEFUL_TEST:
        notes.append(f"With {len(rows)} questions, the balanced figures are mostly chance.")
    same = [said.response == each.response for each, said in zip(labels, outcomes, strict=True)]
    return Evaluation(
        recipe=card.recipe,
        digest=card.digest,
        training=card.training,
        questions=name,
        grader=grader,
        class_count=card.class_count,
        balanced=compared(rows, after.rows(rows).mix),
        natural=compared(np.arange(len(labels)), None),
        answer_accuracy={
            "before": metrics.share(before.correct, before.groups),
            "after": metrics.share(after.correct, after.groups),
            "change": _more_often(after.correct, before.correct, after.groups),
        },
        same_answers=float(np.mean(same)),
        notes=notes,
    )


def _comparison(after: Truth, ours: Forecast, before: Truth, rival: Forecast) -> Comparison:
    """The category foretells the base model's answers, which are those that it learned from."""
    true, groups = after.numbers, after.groups
    sides = after.correct, ours.probability, before.correct, rival.probability
    lead = {
        "accuracy": _more_often(ours.numbers == true, rival.numbers == true, groups),
        "macro_f1": metrics.macro_f1(
            true, ours.numbers, len(after.classes), groups, less_that_of=rival.numbers
        ),
        "brier_skill": metrics.paired_difference(metrics.brier_skill, *sides, groups),
    }
    return Comparison(adapter=Scores.of(after, ours), category=Scores.of(before, rival), lead=lead)


def _more_often(one: np.ndarray, other: np.ndarray, groups: np.ndarray) -> metrics.Estimate:
    return metrics.paired_difference(metrics.accuracy, one, one, other, other, groups)


def _name_of(source: TableSource | None, limit: int | None) -> str | None:
    if source is None:
        return f"a sample of {limit:,} from the test split" if limit else None
    if named := named_benchmark(source):
        return named.benchmark.title
    return Path(source).name if isinstance(source, str | Path) else "other questions"
