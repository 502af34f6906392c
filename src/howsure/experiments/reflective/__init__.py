"""The tables of Sicilia and Alikhani, "Adaptive Platt Scaling", for any model."""

from howsure.experiments.reflective.study import Study

__all__ = ["Study"]
