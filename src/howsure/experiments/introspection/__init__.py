"""The protocol and the baselines of "Confidence Introspection"."""

from howsure.experiments.introspection.study import Study

__all__ = ["Study"]
