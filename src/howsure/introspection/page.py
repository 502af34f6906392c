"""report.html for a directory of labels, with the evaluations of its adapters."""

from pathlib import Path

from howsure.analysis.directory import REPORT
from howsure.introspection.evaluation import TITLES, Evaluation
from howsure.introspection.labels import LabelSet, distribution
from howsure.introspection.summary import refusals
from howsure.report.page import write_page


def write_report(directory: Path, labelled: LabelSet) -> Path:
    write_page(
        "introspection.html",
        directory / REPORT,
        labelled=labelled,
        cres=distribution(labelled.labels, "auto"),
        refusals=refusals(labelled.labels),
        evaluations=Evaluation.all_in(directory),
        titles=TITLES,
    )
    return directory / REPORT
