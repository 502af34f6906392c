"""What clients send, and whether the run was calibrated for it."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, field_validator, model_validator

from howsure.data.chats import chat_form, read_chat
from howsure.data.questions import Question
from howsure.runs.setup import Setup

# Each changes the reply unless it has the value given here.
NEUTRAL: dict[str, Any] = {
    **dict.fromkeys(["frequency_penalty", "presence_penalty", "min_p", "top_logprobs"], 0),
    **dict.fromkeys(["n", "repetition_penalty"], 1),
    **{name: [] for name in ("tools", "functions", "stop")},
    **dict.fromkeys(["audio", "prediction", "reasoning_effort", "verbosity", "top_k"]),
    **dict.fromkeys(["web_search_options", "chat_template_kwargs"]),
    "logit_bias": {},
    "logprobs": False,
    "modalities": ["text"],
    "response_format": {"type": "text"},
}
HARMLESS = (
    *("tool_choice", "function_call", "parallel_tool_calls", "user", "metadata", "store"),
    *("service_tier", "safety_identifier", "prompt_cache_key", "prompt_cache_retention"),
)
SYSTEM_ROLES = "system", "developer"
Text = Annotated[str, Field(pattern=r"\S")]


class _Body(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _can_be_passed_on(cls, given: Any) -> Any:
        try:
            json.dumps(given, ensure_ascii=False, allow_nan=False).encode()
        except (ValueError, TypeError, RecursionError):
            raise ValueError("it isn't valid JSON in UTF-8") from None
        return given


class Turn(BaseModel):
    model_config = ConfigDict(extra="allow")

    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[dict[str, Any]] | None = None

    @property
    def text(self) -> str | None:
        """None if it holds anything else, such as an image or a tool's call."""
        extra = self.model_extra or {}
        has_calls = extra.get("tool_calls") or extra.get("function_call")
        if has_calls or self.role not in (*SYSTEM_ROLES, "user", "assistant"):
            return None
        if not isinstance(self.content, list):
            return self.content
        texts = [part.get("text") if part.get("type") == "text" else None for part in self.content]
        return "\n".join(map(str, texts)) if all(isinstance(each, str) for each in texts) else None


class StreamOptions(BaseModel):
    include_usage: StrictBool | None = None


class ChatRequest(_Body):
    """OpenAI's request, and `category`."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)

    messages: list[Turn] = Field(min_length=1, max_length=10_000)
    model: str | None = None
    category: str | None = None
    stream: StrictBool | None = None
    stream_options: StreamOptions | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)
    seed: int | None = None
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)

    @field_validator(
        "temperature", "top_p", "seed", "max_tokens", "max_completion_tokens", mode="before"
    )
    @classmethod
    def _is_no_text_or_truth(cls, given: Any) -> Any:
        """Pydantic's strict mode would also refuse 100.0 tokens."""
        if isinstance(given, str | bool):
            raise ValueError("it should be a number")
        return given

    @model_validator(mode="after")
    def _has_only_known_fields(self) -> Self:
        """A gateway upstream may take its address or its key from a field that we don't know."""
        if unknown := (self.model_extra or {}).keys() - {*NEUTRAL, *HARMLESS}:
            raise ValueError(f"the field {min(unknown)[:60]!r} is not known, so it isn't passed on")
        return self

    @property
    def cap(self) -> int | None:
        return self.max_completion_tokens or self.max_tokens

    @property
    def settings_in_force(self) -> list[str]:
        """Those, besides temperature and top_p, that change the reply."""
        extra = (self.model_extra or {}).items()
        return [k for k, value in extra if k in NEUTRAL and value not in (None, NEUTRAL[k])]

    def departures(self, question: Question, setup: Setup) -> Iterator[str]:
        """How it differs from what was calibrated, in words that follow "as"."""
        prompting, first, last = setup.prompting, self.messages[0], self.messages[-1]
        if setup.supplied:
            yield "this calibrator rates supplied responses, at /v1/rate"
        yield from (f"the run didn't set {name}" for name in self.settings_in_force)
        if any(turn.text is None for turn in self.messages):
            yield "the run had only text, with no images or tools"
        if last.role != "user" or not (last.text or "").strip():
            yield "the last turn is no question from the user"
        if self.temperature not in (None, prompting.temperature):
            yield f"the run's temperature was {prompting.temperature:g}"
        if prompting.temperature and self.top_p not in (None, prompting.top_p):
            yield f"the run's top_p was {prompting.top_p:g}"
        system = first.text or "" if first.role in SYSTEM_ROLES else ""
        form = chat_form(question.context)
        logged = {each.partition("+")[0] for each in setup.chat_forms}
        is_another = prompting.system and system.split() != prompting.system.split()
        if is_another or form.partition("+")[0] not in logged:
            had_one = prompting.system or any(logged)
            yield f"the run had {'another' if had_one else 'no'} system prompt"
        if form not in setup.chat_forms or any(x.role in SYSTEM_ROLES for x in self.messages[1:]):
            yield "the run had no conversations like this one"

    def question(self, setup: Setup) -> Question:
        """The run's own --system is in its prompt. Any other turn is context, as it was in logs."""
        has_ours = setup.prompting.system and self.messages[0].role in SYSTEM_ROLES
        turns = self.messages[1:] if has_ours else self.messages
        chat = read_chat([{"role": turn.role, "content": turn.text} for turn in turns])
        text, history, _ = chat or ("", None, None)
        return Question(text, category=self.category, context=history)


class Feedback(_Body, extra="forbid"):
    """`audit` is for a reviewer's verdict on an answer that was drawn for an audit."""

    id: str = Field(max_length=200)
    correct: StrictBool
    audit: StrictBool = False


class RateRequest(_Body, extra="forbid"):
    question: Text
    response: Text
    category: str | None = None
    context: str | None = None
    options: list[Text] = Field([], max_length=26)

    def as_question(self) -> Question:
        return Question(
            self.question.strip(),
            category=self.category,
            context=(self.context or "").strip() or None,
            options=tuple(self.options),
            response=self.response.strip(),
        )
