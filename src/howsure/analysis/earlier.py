"""The results that a run or a fit would replace. Damaged or newer ones may not be."""

from pathlib import Path

from howsure.analysis.directory import ANSWERS, CALIBRATOR, REPORT, RUN_STORE, VECTORS
from howsure.analysis.refits import Refits
from howsure.analysis.result import Result
from howsure.analysis.stored import Stored
from howsure.analysis.vectors import read_vectors
from howsure.errors import HowsureError


def check_replaceable(directory: Path) -> None:
    if (directory / CALIBRATOR).exists():
        # A run's answers.csv is there to be edited, and the run itself reads the edits.
        has_fitted_answers = (directory / ANSWERS).exists() and not (directory / RUN_STORE).exists()
        (Result if has_fitted_answers else Stored).load(directory)
    if (directory / VECTORS).exists():
        read_vectors(directory)
    Refits.of(directory)
    for path in (directory / ANSWERS, directory / REPORT):
        if path.is_dir():
            raise HowsureError(f"{path} is a folder. Move it away, or choose another --out.")
