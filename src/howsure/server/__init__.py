"""An OpenAI-compatible proxy that adds a probability to each answer."""

from howsure.server.serving import create_app, serve

__all__ = ["create_app", "serve"]
