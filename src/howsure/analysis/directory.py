"""The files in the directory of a run or a fit, and keeping them from being overwritten."""

from pathlib import Path

from howsure.errors import HowsureError
from howsure.files import user_path

ANSWERS = "answers.csv"
UNFITTED_ANSWERS = "unfitted-answers.csv"
CALIBRATOR = "calibrator.json"
LABELS = "labels.json"
REFITS = "refits"
REFITS_IN_USE = "refits.json"
REPORT = "report.html"
RUN_STORE = "run.sqlite"
SERVED = "served.sqlite"
VECTORS = "vectors.npz"


def how_to_remake(directory: Path) -> str:
    """What to do about a damaged result, in words that follow "Restore it, or"."""
    if _is_there(directory / RUN_STORE):
        return "move it away and repeat the `howsure run` that made it, which needs no new calls"
    return "repeat the `howsure fit` or `howsure run` that made it, with another --out"


def remove_results(directory: Path) -> None:
    """Make sure that new answers never lie beside the calibrator or report of old ones."""
    try:
        for name in (CALIBRATOR, REPORT, VECTORS, REFITS_IN_USE):
            (directory / name).unlink(missing_ok=True)
    except OSError as error:
        raise HowsureError(
            f"Can't write in {directory}: {error.strerror}. Choose another --out."
        ) from error


def check_free_for_fit(directory: Path, table: object) -> None:
    """A fit may replace an earlier fit, and nothing else."""
    if _is_there(directory / RUN_STORE):
        raise HowsureError(
            f"{directory} holds a run, whose results a fit would replace. Choose another --out."
        )
    for path in (directory / name for name in (ANSWERS, CALIBRATOR, REPORT)):
        check_spares_input(path, table)
        if _is_there(path) and not _is_there(directory / CALIBRATOR):
            raise HowsureError(
                f"{path} is not from a finished fit, and would be overwritten. "
                "Move it, or choose another --out."
            )


def has_store(store: Path, result: Path) -> bool:
    """SQLite takes an emptied store for a new one, whose replies would all be paid for again."""
    if _is_there(result) and _is_there(store) and not store.stat().st_size:
        raise HowsureError(
            f"{store} is damaged (it is empty). Restore it, or choose another --out."
        )
    return _is_there(store)


def check_spares_input(path: Path, table: object) -> None:
    if _is_same_file(table, path):
        raise HowsureError(f"That would overwrite the input, {path}. Choose another --out.")


def check_spares_results(path: Path, directory: Path) -> None:
    names = (ANSWERS, CALIBRATOR, REPORT, RUN_STORE)
    if any(_is_same_file(path, directory / name) for name in names):
        raise HowsureError(f"{path} is one of the results in {directory}. Choose another --out.")


def _is_there(path: Path) -> bool:
    return _is_same_file(path, path)


def _is_same_file(one: object, other: Path) -> bool:
    """`one` may be a table in memory. A path that can't be read is reported where it is used."""
    try:
        return isinstance(one, str | Path) and other.samefile(user_path(one))
    except OSError:
        return False
