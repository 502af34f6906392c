"""A model behind an OpenAI-compatible server."""

import asyncio
import os
import random
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import httpx2
import openai

from howsure.errors import HowsureError
from howsure.models.http.completion import read_completion
from howsure.models.http.dialect import Dialect
from howsure.models.http.errors import Trouble, complaint_of, diagnose, retry_after
from howsure.models.protocol import SERVER_CONCURRENCY, CallFailed, Reply, Request, Usage

DEFAULT_TIMEOUT = 600.0
ATTEMPTS = 8
ATTEMPTS_AT_FIRST_CONTACT = 3
FIRST_PAUSE = 0.25
LONGEST_PAUSE = 600.0
HEAD_START = 0.25
SHORTEST_SECRET = 16


@dataclass
class _Call:
    """One request's way through refusals and retries."""

    request: Request
    dialect: Dialect
    usage: Usage = field(default_factory=Usage)
    failures: int = 0
    before_guessing: Dialect | None = None
    is_relayed: bool = False


@dataclass
class _Setback:
    reason: str
    wait: float = 0.0
    unreachable: bool = False
    rate_limited: bool = False


class Exhausted(CallFailed):
    """Every try met a passing fault."""


class Unreachable(HowsureError):
    pass


class Refused(CallFailed):
    """The server won't take a relayed request as it is."""

    def __init__(self, reason: str, status: int) -> None:
        super().__init__(reason)
        self.status = status


class HttpModel:
    fingerprint: str | None = None

    def __init__(
        self,
        name: str,
        base_url: str,
        *,
        key_variable: str,
        is_openai: bool,
        concurrency: int | None,
        timeout: float | None,
        learned: Mapping[str, Any],
    ) -> None:
        self.concurrency = concurrency or SERVER_CONCURRENCY
        self._name, self._base_url, self._key_variable = name, base_url, key_variable
        self._key = os.environ.get(key_variable, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise HowsureError(f"{key_variable} holds characters that no key has. Set it again.")
        self.timeout = timeout or DEFAULT_TIMEOUT
        self._client = openai.AsyncOpenAI(
            base_url=base_url,
            # Given no key, the client would reach for OPENAI_API_KEY.
            api_key=self._key or "none",
            default_headers=None if is_openai else _without_openai_account(self._key),
            max_retries=0,
            timeout=openai.Timeout(None, connect=10.0),
            http_client=openai.DefaultAsyncHttpxClient(
                limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None)
            ),
        )
        self._dialect = Dialect.of(learned)
        self._slots = asyncio.Semaphore(self.concurrency)
        self._replies = 0
        self._reached = False
        self._first_call: asyncio.Event | None = None

    async def complete(self, request: Request) -> Reply:
        async with self._slots:
            if self._first_call is None:
                self._first_call = asyncio.Event()
            elif not self._first_call.is_set():
                # A bad key or a refused parameter then costs one request, not one per slot.
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._first_call.wait(), HEAD_START)
            reply = await self._persist(_Call(request, self._dialect))
            self._first_call.set()
            return reply

    async def relay(self, body: dict[str, Any]) -> httpx2.Response:
        """Send a client's own request, with retries. A stream is left for the caller to close."""
        call = _Call(Request(()), self._dialect, is_relayed=True)
        async with self._slots:
            while not isinstance(outcome := await self._post(call, body), httpx2.Response):
                await self._back_off(call, outcome or _Setback("the request was refused"))
        return outcome

    def without_key(self, text: str) -> str:
        """A short key, such as "anything", is no secret, and may well be a word of a reply."""
        return text.replace(self._key, "[key]") if len(self._key) >= SHORTEST_SECRET else text

    def check(self, request: Request) -> None:
        """Only the server knows its limits."""

    def learned(self) -> dict[str, Any]:
        return self._dialect.learned

    async def close(self) -> None:
        await self._client.close()

    async def _persist(self, call: _Call) -> Reply:
        while True:
            replies_before = self._replies
            outcome = await self._attempt(call)
            if isinstance(outcome, Reply):
                self._replies += 1
                outcome = await self._without_guesses(call) or outcome
                # Only a dialect that worked is remembered.
                self._dialect = self._dialect.merged(call.dialect)
                return replace(outcome, usage=call.usage)
            if outcome is not None:
                await self._back_off(call, outcome)
                if outcome.rate_limited and self._replies > replies_before:
                    # Others are getting through, so this call's turn will come.
                    call.failures = min(call.failures, ATTEMPTS - 3)
            call.usage.retries += 1

    async def _without_guesses(self, call: _Call) -> Reply | None:
        """An unexplained refusal may have been a passing one, so the guess is put to the test."""
        if call.before_guessing is not None:
            trial = _Call(call.request, call.before_guessing, call.usage)
            with suppress(CallFailed):
                if isinstance(reply := await self._attempt(trial), Reply):
                    call.dialect = trial.dialect
                    return reply
        return None

    async def _attempt(self, call: _Call) -> Reply | _Setback | None:
        """Send once. None means that the dialect has changed: send again at once."""
        call.dialect = call.dialect.merged(self._dialect)
        body = {"model": self._name, **call.dialect.body(call.request)}
        response = await self._post(call, body)
        if not isinstance(response, httpx2.Response):
            return response
        completion = read_completion(self.without_key(response.text).encode(), call.request)
        if completion is None:
            return _Setback(f"the reply is not a chat completion: {self._quoted(response.text)}")
        call.usage.add(completion.reply.usage)
        if completion.declined:
            raise CallFailed("the reply was refused or filtered out", call.usage)
        if completion.ran_out_thinking and (roomier := call.dialect.with_more_thinking()):
            call.dialect = roomier
            return None
        if completion.reply.text.strip():
            return completion.reply
        if completion.ran_out_thinking:
            raise CallFailed("the reply went all into thinking", call.usage)
        return _Setback("the reply was empty")

    async def _post(self, call: _Call, body: dict[str, Any]) -> httpx2.Response | _Setback | None:
        try:
            async with asyncio.timeout(self.timeout):
                # Typed models of thousands of log-probabilities cost more than the rest of a call.
                response = await self._client.post(
                    "/chat/completions",
                    body=body,
                    cast_to=httpx2.Response,
                    options={"security": {"bearer_auth": True}},
                    stream=bool(body.get("stream")),
                )
        except openai.APIStatusError as error:
            self._reached = True
            return self._interpret(call, error)
        except TimeoutError:
            return _Setback(f"no reply within {self.timeout:g} s")
        except openai.APIConnectionError as error:
            cause = error.__cause__
            unreachable = isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout)
            reason = self._quoted(str(cause or "") or "the connection was dropped")
            return _Setback(reason, unreachable=unreachable)

        self._reached = True
        return response

    def _interpret(self, call: _Call, error: openai.APIStatusError) -> _Setback | None:
        complaint = complaint_of(error)[:5_000]
        said = f"HTTP {error.status_code}: {self._quoted(complaint)}"
        match trouble := diagnose(error.status_code, complaint):
            case Trouble.TOO_LONG | Trouble.REFUSED | Trouble.UNKNOWN_MODEL if call.is_relayed:
                raise Refused(self._quoted(complaint), error.status_code) from None
            case Trouble.BAD_KEY:
                # Servers quote parts of a refused key, so their words are left out.
                raise HowsureError(
                    f"{self._base_url} refused access to '{self._name}' (HTTP "
                    f"{error.status_code}). Put a valid key in {self._key_variable}."
                ) from None
            case Trouble.UNKNOWN_MODEL:
                raise HowsureError(
                    f"{self._base_url} has no model '{self._name}' ({said}). Check the model's "
                    "name, and the base URL, which usually ends in /v1."
                ) from None
            case Trouble.NO_CREDIT:
                raise HowsureError(
                    f"The account at {self._base_url} is out of credit ({said}). Top it up."
                ) from None
            case Trouble.TOO_LONG if call.dialect.thinking_tokens and call.dialect.is_capped:
                # The room for thinking may be what doesn't fit. The context then sets the cap.
                call.dialect = call.dialect.uncapped()
                return None
            case Trouble.TOO_LONG:
                reason = f"the prompt is longer than the model's context ({said})"
                raise CallFailed(reason, call.usage) from None
            case Trouble.REFUSED:
                dialect = call.dialect.after_refusal(call.request, complaint, guess=False)
                if dialect is None and not self._replies:
                    call.before_guessing = call.before_guessing or call.dialect
                    dialect = call.dialect.after_refusal(call.request, complaint, guess=True)
                if dialect is None:
                    raise CallFailed(said, call.usage) from None
                call.dialect = dialect
                return None
        wait = retry_after(error.response.headers)
        return _Setback(said, wait, rate_limited=trouble is Trouble.RATE_LIMITED)

    async def _back_off(self, call: _Call, setback: _Setback) -> None:
        call.failures += 1
        allowed = ATTEMPTS
        if setback.unreachable and not self._reached:
            allowed = ATTEMPTS_AT_FIRST_CONTACT
        if call.failures >= allowed:
            if setback.unreachable:
                raise Unreachable(
                    f"Can't reach {self._base_url} ({setback.reason}). "
                    "Check the URL and that the server is running."
                )
            raise Exhausted(setback.reason, call.usage)
        if setback.wait > LONGEST_PAUSE:
            raise HowsureError(
                f"{self._base_url} asks for a pause of {setback.wait / 60:.0f} minutes "
                f"({setback.reason}). Try again then."
            )
        pause = FIRST_PAUSE * 2 ** (call.failures - 1) * random.uniform(0.5, 1.0)
        await asyncio.sleep(setback.wait + pause)

    def _quoted(self, text: str) -> str:
        if self._key:
            text = text.replace(self._key, "[key]")
        return " ".join(text[:300].split()).encode(errors="replace").decode()


def _without_openai_account(key: str) -> dict[str, Any]:
    """Headers that cancel all that the client takes from the user's OpenAI settings."""
    custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
    names = [line.partition(":")[0].strip() for line in custom if ":" in line]
    names = [name for name in names if name.lower() != "authorization"]
    omitted = dict.fromkeys([*names, "OpenAI-Organization", "OpenAI-Project"], openai.Omit())
    return omitted | {"Authorization": f"Bearer {key or 'none'}"}
