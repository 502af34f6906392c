import itertools
import random
import re

import pytest

import howsure
from howsure.monitoring.log import LOTTERY, Served, ServedLog
from tests.fake_server import completion, is_known, is_reflection, last_turn, sums

START = 1_800_000_000


def is_right(number, weak):
    return is_known(number) and (not weak or random.Random(f"weak {number}").random() < 0.5)


def weak_model(body):
    """Right half as often as the usual one, and surer of itself."""
    number = int(re.search(r"What is (\d+)", last_turn(body))[1])
    right, noise = is_right(number, weak=True), random.Random(last_turn(body))
    text = f"<CONFIDENCE>{noise.choice([9, 10, 10] if right else [7, 8, 8, 9])}</CONFIDENCE>"
    if not is_reflection(body):
        text = f"<ANSWER>{number + (1000 if right else 2000)}</ANSWER>\n{text}"
    logprob = -0.05 - noise.random() * (0.3 if right else 0.6)
    return completion(text, logprob=logprob if body.get("logprobs") else None)


@pytest.fixture
def certified(run_on):
    LOTTERY.seed(0)
    return run_on(sums(300), style="brief", signals="stated,tokens", max_error=0.25).directory


@pytest.fixture
def traffic(certified, server):
    """Logs answers, a minute apart, as the proxy would. Gives each id's truth."""
    numbers = itertools.count(1000)

    def serve(count, *, weak=False, audit=False, keep=10**6, category=True, key=str):
        server.behave = weak_model if weak else lambda body: None
        asked = list(itertools.islice(numbers, count))
        with howsure.load(certified, progress=False) as model:
            answers = model.ask_many(sums(count, asked[0]))
        digests = model.stored.digest, model.stored.source_digest
        with ServedLog(certified / "served.sqlite") as log:
            entries = (
                Served(
                    *(
                        answer.id,
                        START + 60 * n,
                        *digests,
                        key(n),
                        ("small", "large")[n % 2] if category else None,
                    ),
                    *(answer.probability, answer.abstain, audit, answer.signals),
                )
                for n, answer in zip(asked, answers, strict=True)
            )
            log.add(entries, keep)
        return {f"q{n}": is_right(n, weak) for n in asked}

    return serve


def judge(directory, truth, ids=None, audit=True):
    rows = [
        {"id": id, "correct": truth[id], "audit": audit} for id in (truth if ids is None else ids)
    ]
    return howsure.add_feedback(directory, rows)
