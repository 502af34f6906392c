"""From a question to the requests that a model is sent."""

from howsure.prompts.prompting import Prompting, introspective_chat, pose, rating_request
from howsure.prompts.styles import Style, load_style

__all__ = ["Prompting", "Style", "introspective_chat", "load_style", "pose", "rating_request"]
