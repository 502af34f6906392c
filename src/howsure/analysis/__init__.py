"""From a table of answers to a calibrator, its measurements and its report."""

from howsure.analysis.calibrating import calibrate
from howsure.analysis.comparing import Comparison, compare
from howsure.analysis.fitting import fit
from howsure.analysis.origin import Cost, Origin
from howsure.analysis.predicting import predict
from howsure.analysis.result import Result
from howsure.analysis.stored import Stored, effects

__all__ = [
    "Comparison",
    "Cost",
    "Origin",
    "Result",
    "Stored",
    "calibrate",
    "compare",
    "effects",
    "fit",
    "predict",
]
