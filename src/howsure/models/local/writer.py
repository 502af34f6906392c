"""Holding a model to the form of a reply: howsure writes the tags, the model fills them in."""

import random
import re
from collections.abc import Generator, Sequence
from typing import TypeVar

import numpy as np
from scipy.special import softmax

from howsure.models.local.engine import Script
from howsure.models.local.prediction import Choice, Prediction, Step
from howsure.models.local.vocabulary import CONFIDENCE_TAG, Vocabulary
from howsure.models.protocol import Reply, Request, Token, Usage

T = TypeVar("T")
Steps = Generator[Step, list[Prediction], T]

_END_OF_REASONING = re.compile(r"</?(answer|confidence)", re.IGNORECASE)
_END_OF_ANSWER = re.compile(r"</|<(answer|confidence)|(?<=\S)[ \t]*\n", re.IGNORECASE)
_NO_END = re.compile("(?!)")
_AFTER_A_GIVEN_ANSWER = f"</ANSWER>\n{CONFIDENCE_TAG}"


class Writer:
    def __init__(
        self, request: Request, prompt: list[int], given: list[int], vocabulary: Vocabulary
    ) -> None:
        self._request, self._given, self._vocabulary = request, given, vocabulary
        self._unread = list(prompt)
        self._usage = Usage(calls=1, prompt_tokens=len(prompt) + len(given))
        self._random = random.Random(request.sampling_seed)
        self._written: list[Token] = []
        self._ahead = ""  # read by the model, but cut from the reply
        self._states: bytes | None = None

    def script(self) -> Script:
        if self._request.true_or_false:
            confidence: float | None = yield from self._true_or_false()
        elif self._given:
            confidence = yield from self._score_given()
        else:
            confidence = yield from self._write()
        return Reply(
            self._text(), tuple(self._written), confidence, usage=self._usage, states=self._states
        )

    def _write(self) -> Steps[float | None]:
        request, answer = self._request, []
        if request.opening:
            self._force(request.opening)
        if request.reasoning_tokens:
            end = _END_OF_REASONING if request.answer_tokens or request.confidence else _NO_END
            yield from self._generate(request.reasoning_tokens, end)
        if request.answer_tokens:
            self._open("<ANSWER>")
            answer = yield from self._generate(request.answer_tokens, _END_OF_ANSWER)
            self._force("</ANSWER>", _statistics(answer[-1]))
        if not request.confidence:
            return None
        self._open(CONFIDENCE_TAG)
        return self._conclude(answer, (yield from self._predict(self._confidence_choices())))

    def _score_given(self) -> Steps[float]:
        """All in one step, as every token is known beforehand."""
        self._open("<ANSWER>")
        known = [*self._given, *self._vocabulary.continuation(_AFTER_A_GIVEN_ANSWER)]
        self._unread += known
        predictions = yield from self._predict([*map(Choice, known), *self._confidence_choices()])
        answer = predictions[: len(self._given) + 1]
        pieces = [*self._vocabulary.pieces(self._given), _AFTER_A_GIVEN_ANSWER]
        self._written += map(_statistics, answer, pieces)
        return self._conclude(answer, predictions[len(known) :])

    def _true_or_false(self) -> Steps[float]:
        [prediction] = yield from self._predict([Choice()])
        chances = softmax(prediction.watched[len(self._vocabulary.numbers) :])
        true = float(chances[: len(self._vocabulary.true)].sum())
        self._written.append(Token(str(true > 0.5)))
        return true

    def _generate(self, limit: int, end: re.Pattern[str]) -> Steps[list[Prediction]]:
        """Let the model write until it reaches `end`. The last prediction is where it stopped."""
        predictions: list[Prediction] = []
        text = ""
        while True:
            choice = Choice(
                None, self._request.temperature, self._random.random(), self._request.top_p
            )
            predictions += yield from self._predict([choice])
            last = predictions[-1]
            if last.token in self._vocabulary.end_tokens or len(predictions) > limit:
                return predictions
            longer = self._vocabulary.decode([prediction.token for prediction in predictions])
            if stop := end.search(longer):
                self._cut(text, longer[: stop.start()], _statistics(last))
                return predictions
            self._written.append(_statistics(last, longer[len(text) :]))
            self._unread.append(last.token)
            text = longer

    def _cut(self, read: str, wanted: str, last: Token) -> None:
        """End the text at `wanted`, which may lie within the last token or before it."""
        if len(wanted) > len(read):
            self._force(wanted[len(read) :], last)
        self._ahead = read[len(wanted) :]
        excess = len(self._ahead)
        while excess > 0:
            token = self._written.pop()
            if len(token.text) > excess:
                self._written.append(token._replace(text=token.text[:-excess]))
            excess -= len(token.text)

    def _confidence_choices(self) -> list[Choice]:
        """Where 10 takes two tokens, the same step also sees what would follow a 1."""
        if self._vocabulary.ten_is_one_token:
            return [Choice()]
        self._unread.append(self._vocabulary.numbers[1])
        return [Choice(), Choice()]

    def _conclude(self, answer: Sequence[Prediction], digits: Sequence[Prediction]) -> float:
        """Write the likeliest number from 1 to 10, and return the expected one as a fraction."""
        if self._vocabulary.ten_is_one_token:
            chances = softmax(digits[0].watched[1:11])
        else:
            one, *others = softmax(digits[0].watched[1:10])
            then_zero = np.exp(digits[1].watched[0])
            chances = np.array([one * (1 - then_zero), *others, one * then_zero])
        self._written.append(Token(f"{chances.argmax() + 1}</CONFIDENCE>"))
        if self._request.states and answer:
            self._states = _summary_of_states(answer, digits[0])
        return round(float(chances @ np.arange(1, 11)) / 10, 6)

    def _predict(self, choices: list[Choice]) -> Steps[list[Prediction]]:
        step = Step(self._unread, choices)
        self._unread, self._ahead = [], ""
        self._usage.completion_tokens += 1
        return (yield step)

    def _open(self, tag: str) -> None:
        text = self._text()
        begun = self._ahead or not text or text[-1].isspace()
        self._force(tag if begun else f"\n{tag}")

    def _force(self, text: str, statistics: Token | None = None) -> None:
        self._written.append((statistics or Token(""))._replace(text=text))
        # The model may have read the start of this tag already, having written it itself.
        unread = text[len(self._ahead) :] if text.startswith(self._ahead.upper()) else text
        self._ahead = ""
        self._unread += self._vocabulary.continuation(unread)

    def _text(self) -> str:
        return "".join(token.text for token in self._written)


def _statistics(prediction: Prediction, text: str = "") -> Token:
    return Token(text, prediction.logprob, prediction.entropy, prediction.margin)


def _summary_of_states(answer: Sequence[Prediction], confidence: Prediction) -> bytes:
    """After the answer in the two earlier layers; before it, and at the confidence, in the last."""
    before, after, rating = np.array([answer[0].state, answer[-1].state, confidence.state])
    return np.array([after[0], after[1], before[2], rating[2]], dtype="<f2").tobytes()
