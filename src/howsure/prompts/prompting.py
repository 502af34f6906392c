"""A style and sampling settings, which together turn questions into requests."""

from dataclasses import replace
from string import ascii_uppercase

from pydantic import BaseModel

from howsure.data.questions import Question
from howsure.models.protocol import Message, Request
from howsure.prompts.styles import Prompt, Style


class Prompting(BaseModel, frozen=True):
    style: Style
    temperature: float = 0.0
    seed: int = 0
    samples: int = 6
    top_p: float = 1.0
    system: str = ""
    """An application's own system prompt. It goes ahead of the style's, for the answer alone."""

    def answer(self, question: Question) -> Request:
        request = self._request(self.style.answer, self._answering(question))
        return replace(request, answer_tokens=self.style.answer_tokens)

    def scoring(self, question: Question, answer: str) -> Request:
        """Has a local model read an answer as if it were its own."""
        return Request(self._answering(question), confidence=True, given_answer=answer)

    def sample(self, question: Question, number: int) -> Request:
        return replace(
            self.answer(question),
            confidence=False,
            temperature=self.temperature or 1.0,
            seed=self.seed + number,
            revisited=True,
        )

    def reflection(self, question: Question, response: str, answer: str) -> Request:
        prompt = self.style.reflection
        return self._request(
            prompt, prompt.messages(question=pose(question), response=response, answer=answer)
        )

    def verification(self, question: Question, response: str, answer: str) -> Request:
        prompt = self.style.verification
        messages = prompt.messages(question=pose(question), response=response, answer=answer)
        return Request(messages, true_or_false=True)

    def comparison(self, question: Question, answer: str, other: str) -> Request:
        messages = self.style.comparison.messages(
            question=question.text, answer=answer, other=other
        )
        return Request(messages, true_or_false=True)

    def _answering(self, question: Question) -> tuple[Message, ...]:
        prompt = self.style.answer
        if self.system:
            prompt = prompt.model_copy(
                update={"system": f"{self.system}\n\n{prompt.system}".strip()}
            )
        return prompt.messages(question=pose(question))

    def _request(self, prompt: Prompt, messages: tuple[Message, ...]) -> Request:
        return Request(
            messages,
            reasoning_tokens=prompt.reasoning_tokens,
            confidence=True,
            temperature=self.temperature,
            # A greedy reply is the same under any seed, so another seed reuses it.
            seed=self.seed if self.temperature else 0,
            top_p=self.top_p if self.temperature else 1.0,
        )


def introspective_chat(question: Question) -> tuple[Message, ...]:
    """What the paper's recipe trains on, and so can't change. Training stands in for examples."""
    return Message("system", "Say how sure you are."), Message("user", pose(question))


def rating_request(question: Question, answer: str) -> Request:
    return Request((Message("user", pose(question)),), given_answer=answer, for_adapter=True)


def pose(question: Question, *, with_context: bool = True) -> str:
    """A question as the model sees it, with its context and lettered options."""
    lines = [f"Context: {question.context}\n"] if question.context and with_context else []
    lines.append(question.text)
    lines += [f"({ascii_uppercase[i]}) {option}" for i, option in enumerate(question.options)]
    return "\n".join(lines)
