"""Prompt styles: the words around a question, kept in TOML files that users can replace."""

import tomllib
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from howsure.errors import HowsureError
from howsure.models.protocol import Message

BUILT_IN = ("paper", "brief")
MAX_STYLE_BYTES = 10**6
MAX_TOKENS = 10**6


class Example(BaseModel, frozen=True, extra="forbid"):
    user: str
    assistant: str


class Prompt(BaseModel, frozen=True, extra="forbid"):
    system: str = ""
    examples: tuple[Example, ...] = ()
    user: str
    reasoning_tokens: int = Field(0, ge=0, le=MAX_TOKENS)

    def messages(self, **values: str) -> tuple[Message, ...]:
        turns = [Message("system", self.system)] if self.system else []
        for example in self.examples:
            turns += [Message("user", example.user), Message("assistant", example.assistant)]
        return (*turns, Message("user", Template(self.user).safe_substitute(values)))


def _check(name: str) -> Prompt:
    checks = (files(__package__) / "checks.toml").read_text(encoding="utf-8")
    return Prompt.model_validate(tomllib.loads(checks)[name])


class Style(BaseModel, frozen=True, extra="forbid"):
    answer_tokens: int = Field(32, ge=1, le=MAX_TOKENS)
    answer: Prompt
    reflection: Prompt
    verification: Prompt = Field(default_factory=lambda: _check("verification"))
    comparison: Prompt = Field(default_factory=lambda: _check("comparison"))

    @model_validator(mode="after")
    def _has_its_placeholders(self) -> Self:
        def names(prompt: Prompt) -> set[str]:
            return set(Template(prompt.user).get_identifiers())

        if names(self.answer) != {"question"}:
            raise ValueError("answer.user needs $question and no other placeholder")
        for part in ("reflection", "verification"):
            found = names(getattr(self, part))
            if found - {"response", "answer"} != {"question"} or len(found) < 2:
                raise ValueError(f"{part}.user needs $question, and $response or $answer")
        if names(self.comparison) != {"question", "answer", "other"}:
            raise ValueError("comparison.user needs $question, $answer and $other")
        return self


def load_style(name: str | Path) -> Style:
    source = files(__package__) / f"{name}.toml" if name in BUILT_IN else Path(name)
    try:
        with source.open("rb") as file:
            content = file.read(MAX_STYLE_BYTES + 1)
    except (OSError, ValueError):
        raise HowsureError(
            f"There is no style '{name}'. Choose {' or '.join(BUILT_IN)}, or a TOML file."
        ) from None
    if len(content) > MAX_STYLE_BYTES:
        raise HowsureError(
            f"The style {name} is over the limit of {MAX_STYLE_BYTES / 1e6:g} MB. Shorten it."
        )
    try:
        return Style.model_validate(tomllib.loads(content.decode("utf-8-sig")))
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "the prompts"
        raise HowsureError(f"In the style {name}, check {where}: {problem['msg']}.") from None
    except (ValueError, RecursionError) as error:
        raise HowsureError(f"The style {name} is not TOML in UTF-8: {error}.") from None
