"""How likely a language model's answer is to be right, as a probability you can act on."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from howsure.errors import HowsureError

if TYPE_CHECKING:
    from howsure.analysis import Result, compare, effects, fit, predict
    from howsure.calibration import Calibrator
    from howsure.introspection.answering import IntrospectiveModel, WordedAnswer
    from howsure.loading import load
    from howsure.monitoring.audits import add_feedback, draw_audits
    from howsure.monitoring.drift import Drift, drift, write_report
    from howsure.monitoring.refitting import Refit, refit, undo_refit
    from howsure.runs.answerer import Answer
    from howsure.runs.answering import CalibratedModel
    from howsure.runs.grade_table import grade
    from howsure.runs.job import arun, plan, run

__all__ = [
    "Answer",
    "CalibratedModel",
    "Calibrator",
    "Drift",
    "HowsureError",
    "IntrospectiveModel",
    "Refit",
    "Result",
    "WordedAnswer",
    "add_feedback",
    "arun",
    "compare",
    "draw_audits",
    "drift",
    "effects",
    "fit",
    "grade",
    "load",
    "plan",
    "predict",
    "refit",
    "run",
    "undo_refit",
    "write_report",
]

# Each is imported on first use, so that `import howsure` costs nothing.
_HOMES = {
    **dict.fromkeys(["Result", "compare", "effects", "fit", "predict"], "analysis"),
    **dict.fromkeys(["add_feedback", "draw_audits"], "monitoring.audits"),
    **dict.fromkeys(["Drift", "drift", "write_report"], "monitoring.drift"),
    **dict.fromkeys(["Refit", "refit", "undo_refit"], "monitoring.refitting"),
    **dict.fromkeys(["IntrospectiveModel", "WordedAnswer"], "introspection.answering"),
    **dict.fromkeys(["arun", "plan", "run"], "runs.job"),
    "Answer": "runs.answerer",
    "CalibratedModel": "runs.answering",
    "Calibrator": "calibration",
    "load": "loading",
    "grade": "runs.grade_table",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'howsure' has no attribute {name!r}")
    return getattr(import_module(f"howsure.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
