"""Confidence Introspection Training: teaching a model to say how sure it is.

`label`, `train` and `evaluate` are the steps. `howsure.load` opens the result.
"""

from howsure.introspection.evaluating import evaluate
from howsure.introspection.labelling import label, plan
from howsure.introspection.training_job import train

__all__ = ["evaluate", "label", "plan", "train"]
