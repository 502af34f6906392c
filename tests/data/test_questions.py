import json
from collections import Counter
from importlib.resources import files

import pytest

from howsure.data.questions import Question, read_questions
from howsure.data.tables import read_table, write_table
from howsure.errors import HowsureError
from howsure.grading import is_correct

CITIES = ("Paris", "Rome", "Oslo")


def one(**cells):
    return read_questions([{"question": "Q?", **cells}])[0]


def golds(*rows):
    records = [{"question": "Q?", "options": options, "answer": gold} for gold, options in rows]
    return ["".join(question.answers) for question in read_questions(records)]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl", ".parquet"])
def test_every_format_gives_the_same_questions(tmp_path, suffix):
    records = [
        {"Question": "Who?", "Answers": ["Ann, Jr.", "Ann"], "Aliases": "A|Ann", "Category": "Art"},
        {"Question": "Where?", "Answers": "Rome", "Choices": CITIES, "Category": " art "},
        {"Question": "Sum?", "Answers": 7.0, "Context": "3 + 4", "Group": 1},
    ]
    write_table(read_table(records), tmp_path / f"q{suffix}")
    assert read_questions(tmp_path / f"q{suffix}") == [
        Question("Who?", "1", ("Ann, Jr.", "Ann", "A"), "Art"),
        Question("Where?", "2", ("B",), "Art", CITIES),
        Question("Sum?", "3", ("7",), context="3 + 4", group="1"),
    ]


@pytest.mark.parametrize(
    ("answer", "answers"),
    [
        (0, ("0",)),
        (False, ("false",)),
        ("None", ("None",)),
        ("|x|", ("|x|",)),
        ("Two and two make four.\n#### 4", ("4",)),
        ({"aliases": ["NYC"], "value": "New York"}, ("New York", "NYC")),
        ({"text": ["here"], "answer_start": [3]}, ("here",)),
    ],
)
def test_kinds_of_answer(answer, answers):
    assert one(answer=answer).answers == answers


def test_columns_can_be_renamed_or_nested():
    records = [{"context": "Q?", "gold": {"short": "x"}, "key": "k"}]
    columns = {"question": "Context", "answer": "gold.short", "id": "key"}
    assert read_questions(records, columns=columns) == [Question("Q?", "k", ("x",))]


@pytest.mark.parametrize(
    "cells",
    [
        {"options": "Paris | Rome | Oslo"},
        {"options": "A. Paris\nB. Rome\nC. Oslo"},
        {"options": "['Paris', 'Rome', 'Oslo']"},
        {"options": {"B": "Rome", "A": "Paris", "C": "Oslo", "D": None}},
        {"options": "{'a': 'Paris', 'b': 'Rome', 'c': 'Oslo'}"},
        {"choices": {"text": list(CITIES), "label": ["A", "B", "C"]}},
        {"A": "Paris", "B": "Rome", "C": "Oslo", "D": None},
        {"option_a": "Paris", "Option B": "Rome", "option_c": "Oslo"},
        {"choice1": "Paris", "choice2": "Rome", "choice3": "Oslo"},
    ],
)
def test_forms_of_options(cells):
    question = one(answer="Rome", **cells)
    assert (question.options, question.answers) == (CITIES, ("B",))


def test_gold_is_resolved_to_a_letter():
    spellings = ["B", "b", "(B)", "B.", "Option B", "B) Rome", "rome"]
    assert golds(*[(gold, CITIES) for gold in spellings]) == ["B"] * len(spellings)
    assert golds((["A", "Oslo"], CITIES)) == ["AC"]
    assert golds(("Co", ["CO", "Co"])) == ["B"]


def test_the_other_rows_settle_what_gold_means():
    blood = ["B", "A", "O"]
    assert golds(("A", blood), ("C", CITIES)) == ["A", "C"]
    assert golds(("A", blood), ("Oslo", CITIES)) == ["B", "C"]
    assert golds((1, CITIES), (0, CITIES)) == ["B", "A"]
    assert golds((1, CITIES), (3, CITIES)) == ["A", "C"]
    assert golds((2, [4, 3, 2])) == ["C"]


@pytest.mark.parametrize(
    ("gold", "options", "message"),
    [
        ("A", ["B", "A", "O"], "could mean option A or option B"),
        (1, CITIES, "could mean option B or option A"),
        ("D", CITIES, "none of its options. Give a letter from A to C"),
        ("A) Rome", CITIES, "none of its options"),
        ("A", "Paris, Rome", "only one option"),
        ("C", ["Paris", "", "Oslo"], "blank"),
        ("A", list(range(27)), "at most 26"),
    ],
)
def test_doubtful_choices_are_refused(gold, options, message):
    with pytest.raises(HowsureError, match=f"row 1 .*{message}"):
        golds((gold, options))


@pytest.mark.parametrize(
    ("records", "columns", "message"),
    [
        ([{"q": "?", "answer": 1}], {}, "'q', 'answer'.*--column question=NAME"),
        ([{"question": "?"}], {}, "--column answer=NAME"),
        ([{"question": "?", "answer": 1}], {"category": "topic"}, "no column 'topic'"),
        ([{"question": "?", "answer": 1}], {"prompt": "question"}, "no field 'prompt'"),
        ([{"question": " ", "answer": 1}], {}, "row 1 has no question"),
        ([{"question": "?", "answer": []}], {}, "row 1 has no answer"),
        ([{"question": "?", "answer": 1, "id": 5}] * 2, {}, "rows 1 and 2 have the same id, '5'"),
        ([{"question": "?", "answer": json.loads("[" * 200 + "]" * 200)}], {}, "100 levels"),
        ([], {}, "empty"),
    ],
)
def test_bad_questions_are_refused(records, columns, message):
    with pytest.raises(HowsureError, match=message):
        read_questions(records, columns=columns)


def test_answers_can_be_optional():
    records = [{"question": "?", "options": CITIES}, {"question": "!", "answer": "x"}]
    assert [q.answers for q in read_questions(records, need_answers=False)] == [(), ("x",)]
    assert read_questions([{"question": "?"}], need_answers=False) == [Question("?", "1")]


def test_the_demo_has_fifty_distinct_questions_in_each_category():
    questions = read_questions(files("howsure") / "demo" / "questions.csv")
    assert list(Counter(question.category for question in questions).values()) == [50] * 8
    assert len({question.text for question in questions}) == 400


def test_public_benchmarks_load(shared_data):
    renamed = {"question": "input", "answer": "target"}
    columns = {"bbh": renamed, "fortunedial": renamed, "webquestions": {"question": "qText"}}
    paths = list(shared_data.glob("questions/*/*.json*"))
    assert paths
    for path in paths:
        questions = read_questions(path, columns=columns.get(path.parent.name))
        if path.parent.name == "mmlu_pro":
            assert [q.answers[0] for q in questions] == read_table(path)["answer"].tolist()


@pytest.mark.parametrize(
    ("separator", "cells", "read"),
    [
        (
            ";",
            ["1.000", "3,5", "1,250", "-1.234,5", "1.5.2"],
            ["1000", "3.5", "1.250", "-1234.5", "1.5.2"],
        ),
        (";", ["1.000", "3.5", "1,250"], ["1.000", "3.5", "1,250"]),
        ("\t", ["1.000", "3,5", "1,250"], ["1.000", "3,5", "1,250"]),
    ],
)
def test_gold_numbers_in_a_file_with_decimal_commas(tmp_path, separator, cells, read):
    rows = [("question", "answer", "response"), *(("Q?", cell, cell) for cell in cells)]
    (tmp_path / "q.csv").write_text("\n".join(map(separator.join, rows)))
    questions = read_questions(tmp_path / "q.csv")
    assert [each.answers for each in questions] == [(one,) for one in read]
    assert all(is_correct(f"It is {each.response} Euro.", each.answers) for each in questions)


def test_a_gold_number_that_could_be_either_is_refused_unless_it_is_an_option(tmp_path):
    (path := tmp_path / "q.csv").write_text("question;answer;options\nA?;12;\nB?;1.000;\n")
    with pytest.raises(
        HowsureError, match=r"row 2 of column 'answer' has '1\.000', where the mark"
    ):
        read_questions(path)
    assert read_questions(path, need_answers=False)[1].answers == ("1.000",)
    path.write_text("question;answer;options\nA?;0,5;\nB?;1.000;100|1.000\n")
    assert [question.answers for question in read_questions(path)] == [("0.5",), ("B",)]
