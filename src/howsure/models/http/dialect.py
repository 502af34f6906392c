"""The request body that one server accepts, learned from its refusals."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from howsure.models.protocol import Request, without_system_role

TOP_LOGPROBS = 5
THINKING_STEPS = (2_048, 8_192, 32_768)

_PARAMETERS = re.compile(
    r"\b(top_logprobs|logprobs|max_completion_tokens|max_tokens|temperature|seed|system)\b"
)
_OTHER_SPELLINGS = {"log probabilities": "logprobs", "developer instruction": "system"}
# Together takes a count for `logprobs` where the others take a flag.
_WANTS_A_COUNT = re.compile(r"\b(int|integer|number|[iu]32)\b")
_CAPS = frozenset({"max_tokens", "max_completion_tokens"})
# Losing these changes no answer, so they may go on a mere guess.
_EXPENDABLE = ("seed", "top_logprobs", "logprobs")


@dataclass(frozen=True)
class Dialect:
    refused: frozenset[str] = frozenset()
    thinking_tokens: int = 0

    @classmethod
    def of(cls, learned: Mapping[str, Any]) -> Self:
        return cls(frozenset(learned.get("refused", ())), learned.get("thinking_tokens", 0))

    @property
    def learned(self) -> dict[str, Any]:
        return {"refused": sorted(self.refused), "thinking_tokens": self.thinking_tokens}

    def body(self, request: Request) -> dict[str, Any]:
        messages = request.messages
        if "system" in self.refused:
            messages = without_system_role(messages)
        # The old name comes first because Ollama silently ignores the new one.
        cap = "max_completion_tokens" if "max_tokens" in self.refused else "max_tokens"
        body: dict[str, Any] = {
            "messages": [message._asdict() for message in messages],
            cap: request.max_tokens + self.thinking_tokens,
            "temperature": request.temperature,
        }
        if request.temperature > 0:
            body["seed"] = request.sampling_seed
            if request.top_p < 1:
                body["top_p"] = request.top_p
        if "logprobs_flag" in self.refused:
            body["logprobs"] = TOP_LOGPROBS
        elif "logprobs" not in self.refused:
            body |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
        return {name: value for name, value in body.items() if name not in self.refused}

    def after_refusal(self, request: Request, complaint: str, *, guess: bool) -> Self | None:
        """The dialect to try next, or None if the complaint is not about a parameter.

        With `guess`, a complaint that names nothing costs one expendable parameter.
        """
        complaint = complaint.lower()
        for spelling, name in _OTHER_SPELLINGS.items():
            complaint = complaint.replace(spelling, name)
        body = self.body(request)
        sent = {*body, body["messages"][0]["role"]}
        suspects = [*_PARAMETERS.findall(complaint), *(_EXPENDABLE if guess else ())]
        culprit = next((name for name in suspects if name in sent), None)
        if culprit is None:
            return None
        if culprit == "logprobs" and body[culprit] is True and _WANTS_A_COUNT.search(complaint):
            culprit = "logprobs_flag"
        return replace(self, refused=self.refused | {culprit})

    @property
    def is_capped(self) -> bool:
        return not self.refused >= _CAPS

    def uncapped(self) -> Self:
        return replace(self, refused=self.refused | _CAPS)

    def with_more_thinking(self) -> Self | None:
        step = next((step for step in THINKING_STEPS if step > self.thinking_tokens), None)
        return None if step is None or not self.is_capped else replace(self, thinking_tokens=step)

    def merged(self, other: Self) -> Self:
        return type(self)(
            self.refused | other.refused, max(self.thinking_tokens, other.thinking_tokens)
        )
