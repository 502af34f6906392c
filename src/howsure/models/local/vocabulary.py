"""Between text and one model's tokens."""

import re
from functools import cache, cached_property, lru_cache
from typing import Any

from jinja2 import TemplateError

from howsure.errors import HowsureError
from howsure.models.protocol import Message, without_system_role

CONFIDENCE_TAG = "<CONFIDENCE>"


class Vocabulary:
    def __init__(self, tokenizer: Any, end_tokens: int | list[int] | None) -> None:
        self._tokenizer = tokenizer
        controls = {
            number: token.content
            for number, token in tokenizer.added_tokens_decoder.items()
            if token.special
        }
        ends = end_tokens if isinstance(end_tokens, list) else [end_tokens]
        self.end_tokens = {*ends, tokenizer.eos_token_id, *controls}
        self._controls = re.compile("|".join(map(re.escape, controls.values())) or "(?!)")
        self.continuation = cache(self._continuation)
        self._opening = lru_cache(maxsize=64)(self._prompt_without_last_turn)

        numbers = [self._continuation(str(number), CONFIDENCE_TAG) for number in range(11)]
        self.ten_is_one_token = len(numbers[10]) == 1
        self.numbers = [tokens[-1] for tokens in numbers]
        """The token of each number from 0 to 10. The last is only good if `ten_is_one_token`."""
        self.true, self.false = (
            list({self._continuation(spelling)[0] for spelling in (word, word.lower())})
            for word in ("True", "False")
        )
        self.watched = [*self.numbers, *self.true, *self.false]

    def prompt(self, messages: tuple[Message, ...]) -> tuple[list[int], tuple[int, ...]]:
        """A chat's tokens, and the leading ones that don't depend on its last turn."""
        tokens = self._encode(self._render(messages))
        opening = self._opening(messages[:-1])
        return tokens, tuple(tokens[: _shared_length(tokens[:-1], opening)])

    def spell(self, text: str, after: str) -> list[int]:
        """The tokens of a user's text."""
        return self._continuation(self._defused(text), after)

    def plain(self, text: str) -> list[int]:
        """The tokens of a user's text at the start of a document."""
        start = self._tokenizer.bos_token_id
        has_start = self._tokenizer.encode("")[:1] == [start]
        return [start] * has_start + self._encode(self._defused(text))

    def reply(self, text: str) -> list[int]:
        """The tokens of a reply to train on, with the one by which the template ends a turn."""
        return [*self.spell(text, "\n"), self._end_of_turn]

    @cached_property
    def _end_of_turn(self) -> int:
        chat = Message("user", "Hello"), Message("assistant", "Goodbye")
        after = self._encode(self._render(chat).rpartition("Goodbye")[2])
        ends = (token for token in after if token in self.end_tokens)
        return next(ends, self._tokenizer.eos_token_id)

    def decode(self, tokens: list[int]) -> str:
        """Without any character that the last token leaves unfinished."""
        text: str = self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False)
        return text.rstrip("\N{REPLACEMENT CHARACTER}")

    def pieces(self, tokens: list[int]) -> list[str]:
        """The text that each token adds, as decoded after the few before it."""
        pieces = []
        for index in range(len(tokens)):
            window = tokens[max(0, index - 4) : index + 1]
            pieces.append(self.decode(window)[len(self.decode(window[:-1])) :])
        return pieces

    def _continuation(self, text: str, after: str = "\n") -> list[int]:
        """Tokens for the middle of a text. Alone, it might be given a leading space."""
        anchor, whole = self._encode(after), self._encode(after + text)
        return whole[len(anchor) :] if whole[: len(anchor)] == anchor else self._encode(text)

    def _prompt_without_last_turn(self, earlier: tuple[Message, ...]) -> list[int]:
        return self._encode(self._render((*earlier, Message("user", "\0"))))

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False, verbose=False)

    def _render(self, messages: tuple[Message, ...]) -> str:
        for chat in (messages, without_system_role(messages)):
            try:
                text: str = self._tokenizer.apply_chat_template(
                    [{"role": role, "content": self._defused(said)} for role, said in chat],
                    add_generation_prompt=True,
                    tokenize=False,
                    enable_thinking=False,
                )
            except TemplateError as error:
                refusal = error
            else:
                # Some templates open a thinking block regardless. The style says how to reason.
                return text + "</think>\n\n" if text.rstrip().endswith("<think>") else text
        raise HowsureError(f"The model's chat template refuses the prompt: {refusal}")

    def _defused(self, text: str) -> str:
        """Keep text that spells a control token, such as the end of a turn, from acting as one."""
        return self._controls.sub(lambda m: f"{m[0][0]}\N{ZERO WIDTH SPACE}{m[0][1:]}", text)


def _shared_length(first: list[int], second: list[int]) -> int:
    differences = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))
