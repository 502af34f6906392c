"""One question's calls: a paraphrase, the greedy response, and ten samples (section 2.1)."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from howsure.data.questions import Question
from howsure.introspection.paraphrasing import paraphrase, paraphrase_requests
from howsure.models.protocol import CallFailed, Reply, Request
from howsure.parsing import parse_reply, without_tags, without_thinking
from howsure.parsing.tags import TAG
from howsure.prompts import Prompting
from howsure.runs.asking import Outcome
from howsure.runs.setup import Setup
from howsure.signals import Call
from howsure.signals.samples import all_of

SAMPLES_OF_EACH_WORDING = 5


@dataclass(slots=True)
class Trial(Outcome):
    paraphrase: str | None = None
    refusal: str | None = None  # why the original stood in for it
    samples: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Sampler:
    setup: Setup

    async def ask(self, question: Question, call: Call) -> Trial:
        try:
            reworded = await paraphrase(question, call)
            replies = await all_of(map(call, self._requests(question, reworded.question)))
        except CallFailed as failure:
            return Trial(failure=str(failure))
        response, *samples = map(spoken, replies)
        text = None if reworded.refusal else reworded.question.text
        return Trial(response, paraphrase=text, refusal=reworded.refusal, samples=samples)

    def first_request(self, question: Question) -> Request:
        return greedy_request(self.setup.prompting, question)

    def expected(
        self, question: Question, stored: Callable[[Request], Reply | None]
    ) -> list[Request]:
        requests = [*paraphrase_requests(question), *self._requests(question, question)]
        return [request for request in requests if stored(request) is None]

    def _requests(self, question: Question, reworded: Question) -> list[Request]:
        wordings = [question] * SAMPLES_OF_EACH_WORDING + [reworded] * SAMPLES_OF_EACH_WORDING
        samples = (self.setup.prompting.sample(each, n) for n, each in enumerate(wordings, 1))
        return [self.first_request(question), *samples]


def greedy_request(prompting: Prompting, question: Question) -> Request:
    request = prompting.answer(question)
    return replace(request, confidence=False, temperature=0.0, seed=0, revisited=True)


def spoken(reply: Reply) -> str:
    """A reply as a chat's user would read it: any reasoning, then the answer, and no tags."""
    text = without_thinking(reply.text)
    answer = parse_reply(reply.text, cut_short=reply.cut_short).answer
    tags = (tag for tag in TAG.finditer(text) if tag["name"].lower() == "answer")
    opening = next((tag for tag in tags if not tag["closing"]), None)
    if opening and (reasoning := without_tags(text[: opening.start()])):
        return f"{reasoning}\nAnswer: {answer or ''}".strip()
    return answer or ("" if opening else without_tags(text))
