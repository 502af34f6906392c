"""report.html for a directory of labels, with the evaluations of its adapters."""

import logging
from pathlib import Path

from howsure.analysis.directory import REPORT
from howsure.errors import HowsureError
from howsure.introspection.evaluation import TITLES, Evaluation
from howsure.introspection.labels import LabelSet, distribution
from howsure.introspection.summary import refusals
from howsure.report.page import write_page

logger = logging.getLogger(__name__)


def write_report(directory: Path, labelled: LabelSet) -> Path:
    try:
        evaluations = Evaluation.all_in(directory)
    except HowsureError as error:  # No reason to withhold labels that were just paid for.
        logger.warning("The report leaves out the evaluations. %s", error)
        evaluations = []
    write_page(
        "introspection.html",
        directory / REPORT,
        labelled=labelled,
        cres=distribution(labelled.labels, "auto"),
        refusals=refusals(labelled.labels),
        evaluations=evaluations,
        titles=TITLES,
    )
    return directory / REPORT
