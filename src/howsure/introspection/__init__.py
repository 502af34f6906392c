"""Confidence Introspection Training: teaching a model to say how sure it is."""
