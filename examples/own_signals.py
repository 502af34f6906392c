"""Calibrate scores that you already have, with no model: `python examples/own_signals.py`."""

import numpy as np
import pandas as pd

import howsure
from howsure.metrics import brier_skill, estimate

# Simulated answers: a judge's score knows something, and the model is overconfident in law.
random = np.random.default_rng(0)
answers = pd.DataFrame(
    {"judge": random.integers(1, 11, 3000), "topic": random.choice(["law", "maths"], 3000)}
)
log_odds = 0.6 * answers["judge"] - 2 - 1.5 * (answers["topic"] == "law")
correct = random.logistic(size=3000) < log_odds
old, new = slice(0, 1500), slice(1500, None)

calibrator = howsure.Calibrator(category="topic", max_error=0.15).fit(answers[old], correct[old])
probability, accepted = calibrator.rate(answers[new])

skill = estimate(brier_skill, correct[new], probability)
print(f"Brier skill on new answers: {skill.value:.0%} ({skill.low:.0%} to {skill.high:.0%})")
print(
    f"Accepted: {accepted.mean():.0%}. Wrong among those: {1 - correct[new][accepted].mean():.0%}"
)
