"""What models and servers send."""

import json
import math
import re

import pytest

from howsure.data.questions import Question
from howsure.experiments.introspection.prompted import I_PROMPT
from howsure.experiments.review.items import Solution
from howsure.grading.classes import CLASSES
from howsure.grading.json_field import json_field
from howsure.introspection.paraphrasing import GIVES_IT_AWAY, fault_in
from howsure.introspection.prefixes import UNCERTAIN, UNKNOWN, Prefixes
from howsure.introspection.sampling import spoken
from howsure.models.http.completion import read_completion
from howsure.models.protocol import Message, Reply, Request
from howsure.parsing import parse_reply, without_tags
from howsure.parsing.thinking import blank_thinking
from howsure.runs.store import Record, Store
from tests.fake_server import completion
from tests.fuzz.mutation import fuzzed, misshapen, mutated

REPLIES = [
    "It is on the Seine.\n<ANSWER>Paris</ANSWER>\n<CONFIDENCE>8</CONFIDENCE>",
    '```json\n{"answer": "Par\\u00eds", "steps": [1, {"a": 2}], "confidence": 0.85}\n```',
    "**Answer:** (B)\n**Confidence (1-10):** seven out of ten",
    "So the answer is $\\boxed{\\frac{1}{2}}$. I am 90% sure.",
    "Answer and Confidence (0-100): B, 95%",
    "<think>Lyon?</think>[final answer] Paris\nProbability: .9",
]


def any_reply(random):
    """A server's text has no half surrogates by the time that it is parsed."""
    return mutated(random.choice(REPLIES), random).encode(errors="replace").decode()


@fuzzed(1_000)
def test_what_is_read_can_be_stored_and_stands_in_the_reply(random, folder):
    text = any_reply(random)
    parsed = parse_reply(text, scale=random.choice([10, 100]), cut_short=random.random() < 0.3)
    if parsed.answer is not None:
        assert parsed.answer.encode()
        assert "\\" in text or blank_thinking(text)[slice(*parsed.answer_span)] == parsed.answer
    if parsed.confidence is not None:
        assert 0 <= parsed.confidence <= 1
        assert re.fullmatch(r"[\d.,]+|[A-Za-z]+", text[slice(*parsed.confidence_span)])
    assert (json_field(text, random.choice(["answer", "steps.1.a", "steps.²"])) or "x").encode()


@fuzzed(500)
def test_nothing_in_the_thinking_counts(random, folder):
    thinking = any_reply(random).replace("thin", "ponder")
    reply = random.choice(REPLIES[:-1])
    plain, after_thinking = parse_reply(reply), parse_reply(f"<think>{thinking}</think>{reply}")
    assert (after_thinking.answer, after_thinking.confidence) == (plain.answer, plain.confidence)


@fuzzed(500)
def test_closing_tags_win_over_whatever_came_before(random, folder):
    before = any_reply(random).replace("thin", "ponder")
    text = f"{before}\n\n<ANSWER>Oslo</ANSWER>\n<CONFIDENCE>3</CONFIDENCE>"
    parsed = parse_reply(text)
    assert (parsed.answer, parsed.confidence) == ("Oslo", 0.3)
    assert without_tags(text).endswith("Oslo")
    assert spoken(Reply(text)).endswith("Oslo")


@fuzzed(1_000)
def test_a_completion_is_refused_or_can_be_stored_and_used(random, folder):
    true_or_false = random.random() < 0.3
    body = json.loads(
        completion(
            "True" if true_or_false else REPLIES[0][-30:], logprob=-0.5, whole=true_or_false
        ).body
    )
    for _ in range(random.randint(1, 2)):
        body = misshapen(body, random)
    request = Request((Message("user", "?"),), confidence=True, true_or_false=true_or_false)
    if read := read_completion(json.dumps(body).encode(), request):
        reply = read.reply
        with Store(None) as store:
            store.record("model", "request", Record(reply, reply.usage, 0.0))
            assert store.find("model", "request").reply.tokens == reply.tokens
        assert min(reply.usage.prompt_tokens, reply.usage.completion_tokens) >= 0
        assert 0 <= (reply.confidence or 0) <= 1
        assert all(math.isfinite(each or 0) for token in reply.tokens for each in token[1:])


@fuzzed(500)
def test_a_stated_class_is_one_of_the_classes_and_the_response_ends_the_reply(random, folder):
    prefix = random.choice([UNKNOWN, f"{UNCERTAIN} My confidence is 0.2.", "My confidence is 0.95"])
    text, classes = mutated(f"{prefix} Paris", random), random.choice(list(CLASSES.values()))
    statement = Prefixes().read(classes, text)
    assert 0 <= statement.number < len(classes)
    assert text.strip().endswith(statement.response)
    assert Prefixes().worded(classes, statement).endswith(statement.response)
    assert 0 <= I_PROMPT.claim([Reply(text)]).number(classes) < len(classes)
    assert 0 <= (Solution(None).read(mutated("2 of 3", random), "") or 0) <= 1


@fuzzed(500)
def test_a_paraphrase_never_gives_the_answer_away(random, folder):
    asked = mutated("What is the 2nd city of France famous for?", random)
    question, said = Question(asked, answers=("silk",)), mutated(asked, random)
    assert fault_in(asked, asked, question) is not None
    assert fault_in(f"{said} Silk?", asked, question) == GIVES_IT_AWAY
    assert fault_in(said, asked, question) != GIVES_IT_AWAY


def test_half_an_emoji_in_a_json_answer_is_replaced():
    assert parse_reply('{"answer": "Paris \\ud83d"}').answer == "Paris ?"


@pytest.mark.parametrize("count", [-1, 10**30, math.inf, math.nan])
def test_a_token_count_that_is_none_is_estimated(count):
    body = json.loads(completion("four" * 5).body) | {"usage": {"completion_tokens": count}}
    read = read_completion(json.dumps(body).encode(), Request((Message("user", "?"),)))
    assert read.reply.usage.completion_tokens == 5


@pytest.mark.parametrize(
    "reply",
    [
        "It has the Louvre.\n[Final Answer] Paris",
        "It has the Louvre. < answer >Paris</answer>",
        "<CONFIDENCE>9</CONFIDENCE>It has the Louvre.\n\\<ANSWER\\>Paris",
    ],
)
def test_reasoning_is_kept_before_any_spelling_of_the_tag(reply):
    assert spoken(Reply(reply)) == "It has the Louvre.\nAnswer: Paris"
