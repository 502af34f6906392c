"""What the `introspect` commands print."""

from pathlib import Path
from typing import TYPE_CHECKING

from howsure.cli.output import show, show_json
from howsure.cli.summary import show_prose, show_table, warn_prose
from howsure.report.formats import count, duration, interval, percent, points, whole, with_interval

if TYPE_CHECKING:
    from howsure.introspection.evaluation import Comparison, Evaluation
    from howsure.introspection.summary import LabelSummary
    from howsure.introspection.training_job import Trained

BAR_WIDTH = 40


def show_labels(summary: "LabelSummary", as_json: bool) -> None:
    for note in summary.notes:
        warn_prose(note)
    found, classes = summary.to_dict(), summary.labelled.classes
    if as_json:
        show_json(found)
        return
    show(f"{count(found['rows'], 'question')}, by right answers in ten:")
    for right, rows in enumerate(found["cres"]):
        bar = "#" * round(BAR_WIDTH * rows / max(found["cres"]))
        show(f"{right:>3}  {classes.names[classes.of(right)]:<9} {rows:>7,}  {bar}".rstrip())
    show("")
    if replaced := found["paraphrases_replaced"]:
        causes = ", ".join(f"{cause} ({rows:,})" for cause, rows in replaced.items())
        show_prose(f"The original stood in for {sum(replaced.values()):,} paraphrases: {causes}.")
    sizes = (
        f"{name} {rows:,} ({found['dataset'][name]:,})" for name, rows in found["splits"].items()
    )
    show_prose(f"Splits, with their balanced subsets: {', '.join(sizes)}.")
    usage = summary.usage
    show(
        f"Cost: {count(usage.calls, 'call')}, {count(usage.tokens, 'token')}, "
        f"{duration(summary.seconds)}."
    )
    show(f"Report: {summary.report_path}")


def show_trained(trained: "Trained", as_json: bool) -> None:
    training = trained.card.training
    if not trained.is_new:
        warn_prose("It was already trained on these labels, with these settings.")
    if as_json:
        show_json(trained.to_dict())
        return
    if training.tried_rates:
        tried = ", ".join(f"{rate:g}: {loss:.3f}" for rate, loss in training.tried_rates.items())
        show_prose(f"Dev loss by learning rate, in {duration(training.tuning_seconds)}: {tried}.")
    show_prose(
        f"Trained on {count(training.examples, 'question')} in {duration(training.seconds)} "
        f"(epochs {training.epochs:g}, learning rate {training.learning_rate:g})."
    )
    show(f"Adapter: {trained.folder}")


def show_evaluation(evaluation: "Evaluation", directory: Path, as_json: bool) -> None:
    from howsure.analysis.directory import REPORT

    for note in evaluation.notes:
        warn_prose(note)
    if as_json:
        show_json(evaluation.to_dict() | {"report": str(directory / REPORT)})
        return
    show(f"{evaluation.title}\n")
    _show_comparison("Balanced", evaluation.balanced, evaluation.classes.names)
    _show_comparison("Natural", evaluation.natural, evaluation.classes.names)
    answers = evaluation.answer_accuracy
    show_prose(
        f"Answers right: {percent(answers['before'].value)} before training and "
        f"{percent(answers['after'].value)} after, a change of "
        f"{with_interval(answers['change'], points)} points."
    )
    show(f"Report: {directory / REPORT}")


def _show_comparison(name: str, test: "Comparison", classes: tuple[str, ...]) -> None:
    from howsure.introspection.evaluation import TITLES

    rows = [
        [f"{name}, {count(test.adapter.rows, 'question')}", "", "95% interval", "Category alone"]
    ]
    for key, (title, style) in TITLES.items():
        ours, rival = test.adapter.figures[key], test.category.figures[key]
        rows.append([title, style(ours.value), interval(ours, style), style(rival.value)])
    show_table(rows)
    show("")
    cells = zip(classes, test.adapter.confusion, strict=True)
    show_table([["True \\ said", *classes], *([true, *map(whole, row)] for true, row in cells)])
    show("")
