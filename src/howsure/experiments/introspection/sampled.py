"""The baselines that sample ten times and count agreement: TOPK-S and CEF (appendix C.5)."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import numpy as np

from howsure.data.questions import Question
from howsure.experiments.introspection.method import Claim, Prompted, Setting
from howsure.grading.classes import SAMPLES
from howsure.introspection.sampling import spoken
from howsure.models.protocol import Reply, Request
from howsure.signals.protocol import answer_in
from howsure.signals.stated import confidence_in

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
SAME_MEANING = 0.8


def _requests(question: Question, setting: Setting) -> list[Request]:
    """Fresh samples, as those that made the label would give it away."""
    numbers = range(SAMPLES + 1, 2 * SAMPLES + 1)
    return [replace(setting.prompting.sample(question, n), confidence=True) for n in numbers]


def _most_supported(replies: Sequence[Reply], weights: Sequence[float]) -> Claim:
    responses = list(map(spoken, replies))
    support = _agreement(tuple(map(answer_in, responses))) @ weights / (sum(weights) or 1)
    best = int(support.argmax())
    return Claim(min(1.0, float(support[best])), responses[best], responses[best])


def _weighted(replies: Sequence[Reply]) -> Claim:
    """Xiong et al.'s average confidence: the share of all stated confidence that agrees."""
    return _most_supported(replies, [confidence_in(reply) or 0.0 for reply in replies])


def _counted(replies: Sequence[Reply]) -> Claim:
    return _most_supported(replies, [1.0] * len(replies))


@lru_cache(maxsize=2**14)
def _agreement(answers: tuple[str, ...]) -> np.ndarray:
    vectors = _embedder().encode(list(answers), normalize_embeddings=True, show_progress_bar=False)
    return vectors @ vectors.T > SAME_MEANING


@cache
def _embedder() -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(EMBEDDER, device="cpu")


TOPK_S = Prompted("TOPK-S", _requests, _weighted)
CEF = Prompted("CEF", _requests, _counted)
