"""The second paper's two evaluations by people (sections 4.3 and 4.4)."""

from howsure.experiments.review.review import Review

__all__ = ["Review"]
