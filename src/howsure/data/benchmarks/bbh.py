"""BIG-Bench Hard (Suzgun et al., 2023)."""

import re
from dataclasses import replace
from string import ascii_uppercase

from howsure.data.benchmarks.benchmark import Benchmark
from howsure.data.questions import Question

_SIZES = ("three", "five", "seven")
TASKS = (
    "boolean_expressions",
    "causal_judgement",
    "date_understanding",
    "disambiguation_qa",
    "dyck_languages",
    "formal_fallacies",
    "geometric_shapes",
    "hyperbaton",
    *(f"logical_deduction_{size}_objects" for size in _SIZES),
    "movie_recommendation",
    "multistep_arithmetic_two",
    "navigate",
    "object_counting",
    "penguins_in_a_table",
    "reasoning_about_colored_objects",
    "ruin_names",
    "salient_translation_error_detection",
    "snarks",
    "sports_understanding",
    "temporal_sequences",
    *(f"tracking_shuffled_objects_{size}_objects" for size in _SIZES),
    "web_of_lies",
    "word_sorting",
)
# These tasks leave the form of the answer to worked examples, which the model isn't shown.
_FORMATS = {
    "boolean_expressions": "Answer True or False.",
    "dyck_languages": "Answer with the missing brackets only.",
    "sports_understanding": "Answer Yes or No.",
    "web_of_lies": "Answer Yes or No.",
    "word_sorting": "Answer with the sorted words, separated by spaces.",
}
_OPTIONS = re.compile(r"\nOptions:\s*\n(?=\(A\))")
_OPTION = re.compile(r"^\([A-Z]\) ?(.*)", re.MULTILINE)


def _adapt(question: Question) -> Question | None:
    text, *listed = _OPTIONS.split(question.text, maxsplit=1)
    if not listed:
        hint = _FORMATS.get(question.category or "")
        return replace(question, text=f"{text}\n{hint}") if hint else question
    options = tuple(option.strip() for option in _OPTION.findall(listed[0]))
    letters = tuple(gold.strip("()") for gold in question.answers)
    # Three rows had their options split at commas, so that none is right, and one is cut short.
    if len(options) < 2 or not set(letters) <= set(ascii_uppercase[: len(options)]):
        return None
    return replace(question, text=text.strip(), options=options, answers=letters)


BBH = Benchmark(
    "bbh",
    "BBH",
    files={"test": ("{part}.json",)},
    hub="SaylorTwift/bbh",
    columns={"question": "input", "answer": "target"},
    parts=TASKS,
    adapt=_adapt,
)
