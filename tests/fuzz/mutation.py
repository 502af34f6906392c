"""Seeded damage to text, bytes and JSON. For a longer search, set HOWSURE_FUZZ_TIMES=100."""

import copy
import os
from random import Random

TIMES = int(os.environ.get("HOWSURE_FUZZ_TIMES", "1"))
PIECES = [
    *" \t\r\n\0\"'\\,;|.:-*`$%/^=<>[](){}019eE",
    *"\ud83d\ufeff\u0301\u2028\x85\xa0ßİſK²½٣中😀",
    *("9" * 5_000, "1e999", "1e-999", "nan", "[" * 3_000, '{"a":' * 3_000, "\\u0000", "\\ud83d"),
    *("<ANSWER>", "</ANSWER>", "<CONFIDENCE>", "</CONFIDENCE>", "<think>", "</think>", "\\boxed{"),
    *("Answer: ", "Confidence: ", " or ", " and a half", " point ", "hundred ", "second", "/0"),
]
VALUES = [
    *(None, True, 0, -1, 0.5, 10**30, 10**400, 1e308, -1e308, float("nan"), float("inf")),
    *("", " ", "x", "7", "\ud83d", "\0", [], [None], [[]], ["x", 1], {}, {"x": {}}),
]


def fuzzed(rounds):
    """Call the test with a seeded `Random` and a folder, `rounds` times."""

    def decorate(check):
        def test(tmp_path):
            for seed in range(rounds * TIMES):
                try:
                    check(Random(seed), tmp_path)
                except BaseException as error:
                    error.add_note(f"The seed was {seed}.")
                    raise

        test.check = check
        return test

    return decorate


def mutated(sample, random):
    """Text or bytes, with a few pieces put in, cut out, repeated or overwritten."""
    for _ in range(random.randint(1, 3)):
        start = random.randint(0, len(sample))
        end = start + random.choice([0, 0, 1, 1, 2, 8, 40])
        piece = random.choice(PIECES)
        if isinstance(sample, bytes):
            noise = random.randbytes(end - start)
            piece = random.choice([noise, noise, piece.encode(errors="surrogatepass")])
        middle = random.choice([piece, piece, piece, sample[:0], sample[start:end] * 3])
        sample = sample[:start] + middle + sample[end:]
    return sample[: random.randint(0, len(sample))] if random.random() < 0.1 else sample


def misshapen(value, random):
    """A copy of a JSON value in which one part, at any depth, is missing or something else."""
    holder, key = (top := [copy.deepcopy(value)]), 0
    while holder[key] and isinstance(holder[key], dict | list):
        holder = holder[key]
        key = random.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if random.random() < 0.2:
            break
    if holder is not top and random.random() < 0.2:
        del holder[key]
    else:
        holder[key] = random.choice(VALUES)
    return top[0]
