"""What every back end is asked, and what it gives back."""

import hashlib
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, NamedTuple, Protocol

# Both pairs of tags, the confidence, and a little slack for a wordy model.
TAG_TOKENS = 40
# One word, after any Markdown or quotation mark.
WORD_TOKENS = 3
# Calls in flight to a server, unless the user says otherwise.
SERVER_CONCURRENCY = 32
ANSWER = "answer"
SECOND_OPINION = "second_opinion"
PARAPHRASE = "paraphrase"
INTROSPECTION = "introspection"


class Message(NamedTuple):
    role: str
    content: str


@dataclass(frozen=True)
class Request:
    """A chat, and the form of its reply: reasoning, an answer, a confidence, each optional.

    A local model is held to the form. A server is only told how many tokens it may use.
    """

    messages: tuple[Message, ...]
    reasoning_tokens: int = 0
    answer_tokens: int = 0
    confidence: bool = False
    temperature: float = 0.0
    seed: int = 0
    true_or_false: bool = False  # the whole reply is one of these words
    given_answer: str | None = None  # for a local model to score, in place of its own
    top_p: float = 1.0
    opening: str = ""  # words that a local model's reply is made to start with
    for_adapter: bool = False  # it rates `given_answer`, or else writes the reply
    # The rest change no reply, and so are no part of the key.
    purpose: str = field(default=ANSWER, compare=False)  # or the signal that it serves
    states: bool = field(default=False, compare=False)  # keep hidden states for the probe
    revisited: bool = field(default=False, compare=False)  # other requests have these messages

    @property
    def max_tokens(self) -> int:
        if self.true_or_false:
            return WORD_TOKENS
        return self.reasoning_tokens + self.answer_tokens + TAG_TOKENS

    @property
    def prefers_second_model(self) -> bool:
        return self.purpose in (SECOND_OPINION, PARAPHRASE)

    @cached_property
    def key(self) -> str:
        """A digest of the whole request.

        Fields at their default are left out, so adding a field keeps stored replies findable.
        """
        given = {name: value for name, usual in _IN_KEY if (value := getattr(self, name)) != usual}
        return hashlib.sha256(json.dumps(given).encode()).hexdigest()

    @property
    def sampling_seed(self) -> int:
        """Differs between requests, so that they don't all draw the same random numbers."""
        return int(self.key[:7], 16)


_IN_KEY = sorted((f.name, f.default) for f in fields(Request) if f.compare)


class Token(NamedTuple):
    """A piece of a reply. Text that howsure wrote for the model has no statistics."""

    text: str
    logprob: float | None = None
    entropy: float | None = None
    margin: float | None = None  # probability of the likeliest token, less that of the next


@dataclass(slots=True)
class Usage:
    calls: int = 0  # completions received, usable or not
    retries: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def add(self, other: "Usage") -> None:
        self.calls += other.calls
        self.retries += other.retries
        self.prompt_tokens += other.prompt_tokens
        self.completion_tokens += other.completion_tokens


@dataclass(frozen=True)
class Reply:
    text: str
    tokens: tuple[Token, ...] = ()  # empty without log-probabilities; may cover thinking too
    confidence: float | None = None  # expected over the digits, as a fraction; or P(true)
    cut_short: bool = False
    served_by: str | None = None  # the server's own name for the model
    usage: Usage = field(default_factory=Usage)
    states: bytes | None = None  # little-endian float16


class CallFailed(Exception):
    """One request got no reply. Others still may, unlike after a `HowsureError`."""

    def __init__(self, reason: str, usage: Usage | None = None) -> None:
        super().__init__(reason)
        self.usage = usage or Usage()


Call = Callable[[Request], Awaitable[Reply]]


class Model(Protocol):
    concurrency: int
    """How many requests in flight keep it busy."""

    fingerprint: str | None
    """Identifies the weights, where they can be seen."""

    async def complete(self, request: Request) -> Reply: ...

    def check(self, request: Request) -> None:
        """Raise `CallFailed` if the request is known not to fit, without making it."""

    def learned(self) -> dict[str, Any]:
        """What the next connection to this model should know from the start."""

    async def close(self) -> None: ...


def estimate_prompt_tokens(request: Request) -> int:
    """For when there is no tokenizer: about 3.5 bytes a token, and 5 tokens around a message."""
    return sum(round(len(content.encode()) / 3.5) + 5 for _, content in request.messages)


def without_system_role(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """Move a system message into the first user turn, for templates that refuse the role."""
    first, *rest = messages
    if first.role != "system":
        return messages
    return (Message("user", f"{first.content}\n\n{rest[0].content}"), *rest[1:])
