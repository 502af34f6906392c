"""The calibrators that the tables compare: what each reads, and how it is fitted."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from howsure.calibration import Calibrator
from howsure.experiments.reflective.logit import fit_and_predict
from howsure.experiments.reflective.samples import CATEGORY, REFLECTED, STATED, Sample

BOTH = (STATED, REFLECTED)


class Prediction(NamedTuple):
    probability: np.ndarray
    converged: bool = True


@dataclass(frozen=True)
class Method:
    """`signals` is None for all that there are. Without a `calibrator`, statsmodels fits it."""

    title: str
    signals: tuple[str, ...] | None
    with_category: bool = False
    calibrator: str | None = None

    def predict(self, sample: Sample, seed: int) -> Prediction:
        """Fit on the sample's training rows, and rate the others."""
        features, trains = sample.features, sample.trains
        names = list(features.columns.drop(CATEGORY) if self.signals is None else self.signals)
        category = CATEGORY if self.with_category and features[CATEGORY].count() else None
        if self.calibrator is None:
            signals, categories = features[names].to_numpy(float), features.get(category)
            return Prediction(*fit_and_predict(signals, categories, sample.correct, trains))
        inputs = features[[*names, category] if category else names]
        calibrator = Calibrator(self.calibrator, category, random_state=seed)
        calibrator.fit(inputs[trains], sample.correct[trains], sample.questions[trains])
        return Prediction(calibrator.predict_proba(inputs[~trains])[:, 1])


METHODS = {
    "eq3": Method("Equation 3", (STATED,)),
    "eq8": Method("Equation 8", (REFLECTED,)),
    "eq9": Method("Equation 9", BOTH, with_category=True),
    "reflective": Method("howsure reflective", BOTH, with_category=True, calibrator="reflective"),
    "auto_same": Method("howsure auto, same inputs", BOTH, with_category=True, calibrator="auto"),
    "auto": Method("howsure auto, all signals", None, with_category=True, calibrator="auto"),
}
# The paper's four, then two that show what the reflection itself is worth.
ABLATIONS = {
    "eq8": Method("Reflected alone (equation 8)", (REFLECTED,)),
    "no_category": Method("Reflected, stated and their product", BOTH),
    "no_stated": Method("Reflected and category", (REFLECTED,), with_category=True),
    "eq9": Method("All terms (equation 9)", BOTH, with_category=True),
    "no_reflection": Method("Stated and category", (STATED,), with_category=True),
    "category": Method("Category alone", (), with_category=True),
}


def signals_for(names: Iterable[str]) -> list[str] | None:
    """What a run has to gather. None is a run's default: both confidences, and what is free."""
    read = [METHODS[name].signals for name in names]
    if None in read:
        return None
    return [signal for signal in BOTH if any(signal in (some or ()) for some in read)]
