"""The prompts that labelling needs besides a style's own."""

import tomllib
from importlib.resources import files

from howsure.prompts.styles import Prompt

_PROMPTS = tomllib.loads((files(__package__) / "prompts.toml").read_text(encoding="utf-8"))
PARAPHRASING = Prompt.model_validate(_PROMPTS["paraphrase"])
PREFIX_WRITING = Prompt.model_validate(_PROMPTS["prefix"])
