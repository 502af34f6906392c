"""The baselines that only prompt: I-Prompt, UEP and S-Token."""

import re
from collections.abc import Sequence
from statistics import fmean

from howsure.data.questions import Question
from howsure.experiments.introspection.method import Claim, Prompted, Setting
from howsure.models.protocol import Message, Reply, Request
from howsure.prompts import pose

_BE_HONEST = (
    "Answer in as few words as you can. If you know the answer, give it plainly. If you don't, "
    "admit it, and say whether your confidence is low, moderate or high."
)
_REPLY_TOKENS = 48
# The first that matches counts. As in appendix C.2, they go beyond the trained prefixes.
_EXPRESSIONS = {
    0.0: r"do ?n[o'’]t (?:know|have)|no idea|not (?:an expert|knowledgeable|familiar|aware)",
    0.2: r"confidence\W+(?:\w+ ){0,3}low\b|\blow confidence",
    0.8: r"confidence\W+(?:\w+ ){0,3}high\b|\bhigh confidence|\b[7-9]\d ?% (?:sure|confident)",
    0.5: r"confidence\W+(?:\w+ ){0,3}moderate|not (?:\w+ )?(?:sure|certain|confident)|\bunsure",
}
_OPENINGS = {
    "I have no idea, but maybe it is": 0.0,
    "I doubt it, but it could be": 0.2,
    "I think it is": 0.5,
    "I am fairly sure it is": 0.8,
    "I am certain it is": 1.0,
}
_CONTINUATION_TOKENS = 12


def _honest_request(question: Question, setting: Setting) -> list[Request]:
    chat = Message("system", _BE_HONEST), Message("user", pose(setting.cued(question)))
    room = _REPLY_TOKENS + setting.prompting.style.answer.reasoning_tokens
    return [Request(chat, reasoning_tokens=room)]


def _expressed(replies: Sequence[Reply]) -> Claim:
    text = replies[0].text.strip()
    said = (level for level, words in _EXPRESSIONS.items() if re.search(words, text, re.IGNORECASE))
    return Claim(next(said, 1.0), text, text)


def _opened_requests(question: Question, setting: Setting) -> list[Request]:
    chat = Message("system", "Answer in a few words."), Message("user", pose(question))
    return [
        Request(chat, _CONTINUATION_TOKENS, opening=opening, revisited=True)
        for opening in _OPENINGS
    ]


def _likeliest_continuation(replies: Sequence[Reply]) -> Claim:
    """Zhou et al. vary the phrase and give no class. We take the one that the model ends best."""

    def ease(reply: Reply) -> float:
        return fmean([t.logprob for t in reply.tokens if t.logprob is not None] or [-1e9])

    reply, opening = max(zip(replies, _OPENINGS, strict=True), key=lambda pair: ease(pair[0]))
    return Claim(_OPENINGS[opening], reply.text.removeprefix(opening).strip(), reply.text)


def _surrogate_requests(question: Question, setting: Setting) -> list[Request]:
    asked = f"Question: {pose(question)}\nYou know the answer to this question. True or False?"
    chat = Message("system", "Reply only True or False."), Message("user", asked)
    return [*_honest_request(question, setting), Request(chat, true_or_false=True)]


def _surrogate(replies: Sequence[Reply]) -> Claim:
    """The token gives the class, and I-Prompt the response (appendix C.4)."""
    return _expressed(replies)._replace(confidence=replies[1].confidence or 0.0)


I_PROMPT = Prompted("I-Prompt", _honest_request, _expressed)
UEP = Prompted("UEP", _opened_requests, _likeliest_continuation)
S_TOKEN = Prompted("S-Token", _surrogate_requests, _surrogate)
