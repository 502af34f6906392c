"""Every row here is model-written, in the benchmarks' own layouts."""

import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from howsure import HowsureError
from howsure.data.benchmarks.bbh import TASKS
from howsure.data.benchmarks.fortunedial import MOST_CHARACTERS, opening
from howsure.data.questions import read_questions
from howsure.grading.judge import Case
from tests.fake_server import sums

PICK = {"input": "Which is a joke?\nOptions:\n(A) One, two\n(B) Three", "target": "(B)"}
MMLU = {
    "question_id": 7,
    "question": "Which blood group has no antigens?",
    "options": ["B", "A", "O"],
    "answer": "C",
    "answer_index": 1,
    "category": "health",
}
TRIVIA = {"question": "Who wrote Emma?", "answer": {"aliases": ["Austen (bus)"], "value": "Austen"}}
NQ = {"question": "who wrote emma", "answer": ["Jane Austen", "Austen"]}
GSM = {"question": "What is 600 and 600?", "answer": "It is <<600+600=1200>>1200.\n#### 1,200"}


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pd.DataFrame(rows).to_parquet(path)
    else:
        lines = map(json.dumps, rows if path.suffix == ".jsonl" else [rows])
        path.write_text("\n".join(lines))


def marks(question, *answers):
    return [
        Case(question.text, question.answers, answer, question.options).mark("auto")
        for answer in answers
    ]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """`datasets`, offline, takes a folder OWNER/NAME here for the hub's data set of that name."""
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")

    def publish(name, configs):
        card = []
        for config, splits in configs.items():
            files = [{"split": split, "path": f"{config}/{split}.parquet"} for split in splits]
            card.append({"config_name": config, "data_files": files})
            for file, rows in zip(files, splits.values(), strict=True):
                write(Path(name, file["path"]), rows)
        Path(name, "README.md").write_text(f"---\nconfigs: {json.dumps(card)}\n---\n")

    return publish


def test_bbh_has_tasks_options_and_formats_and_no_unanswerable_rows(caplog):
    split_at_commas = {"input": "Pick\nOptions:\n(A) Cats\n(B) Inc", "target": "Cats, Inc"}
    cut_short = {"input": "Pick\nOptions:\n(A) The", "target": "(A)"}
    write(Path("repo/bbh/snarks.json"), {"examples": [split_at_commas, cut_short, PICK]})
    brackets = {"input": "Close them. Input: [ (", "target": ") ]"}
    write(Path("repo/bbh/dyck_languages.json"), {"canary": "x", "examples": [brackets]})

    dyck, snark = read_questions("BBH=repo")
    assert (snark.id, snark.category, snark.text) == ("snarks-3", "snarks", "Which is a joke?")
    assert snark.options == ("One, two", "Three")
    assert marks(snark, "(B)", "Three", "A") == [True, True, False]
    assert dyck.text.endswith("[ (\nAnswer with the missing brackets only.")
    assert marks(dyck, ")]", "] )") == [True, False]
    assert "2 of the 27 parts" in caplog.text
    assert read_questions("bbh=repo/bbh/snarks.json") == [snark]


def test_mmlu_pro_trusts_the_letter_over_the_index():
    write(Path("copy/data/test-00000-of-00001.parquet"), [MMLU])
    (question,) = read_questions("mmlu-pro=copy")
    assert (question.id, question.category, question.answers) == ("7", "health", ("C",))


def test_triviaqa_in_its_original_layout_has_each_question_once_and_the_answer_first():
    answer = {"Aliases": ["Austen (bus)", "Austen"], "Value": "Austen"}
    row = {"Question": "Who wrote Emma?", "QuestionId": "tc_1", "Answer": answer}
    for half in ("web", "wikipedia"):
        write(Path(f"copy/qa/{half}-dev.json"), {"Data": [row], "Version": 1.0})
    write(Path("copy/qa/web-train.json"), {"Data": [row | {"Question": "And Persuasion?"}]})

    (question,) = read_questions("triviaqa=copy")
    assert question.answers == ("Austen", "Austen (bus)")
    (trained,) = read_questions(Path("triviaqa:train=copy"))
    assert (trained.text, trained.id, question.id) == ("And Persuasion?", "train-1", "test-1")


def test_one_folder_can_hold_every_copy():
    write(Path("all/nq_open/nq-open.DEV.jsonl"), [NQ])
    write(Path("all/gsm8k/grade_school_math/data/test.jsonl"), [GSM])
    write(Path("all/gsm8k/grade_school_math/data/test_socratic.jsonl"), [GSM])
    assert marks(*read_questions("nq=all"), "Jane Austen", "Bronte") == [True, False]
    assert marks(*read_questions("gsm8k=all"), "$1200", "600") == [True, False]


def test_fortunedial_asks_about_each_domains_outcome():
    turns = [f"Speaker {turn % 2}: line {turn}" for turn in range(40)]
    row = {"input": " || ".join(turns), "target": "No", "situation": None, "instance_id": "a"}
    for name in ("casino_test", "donations_test", "deals_train"):
        write(Path(f"copy/data/{name}.jsonl"), [row])
    casino, donations = read_questions("fortunedial=copy")
    assert (casino.category, donations.category) == ("casino", "donations")
    assert "satisfied" in casino.text
    assert "donation" in donations.text
    assert casino.context == opening(row["input"])
    assert marks(casino, "No, they won't", "Yes") == [True, False]


@given(st.lists(st.text("ab :", min_size=1, max_size=5), min_size=1, max_size=30))
def test_a_dialogue_keeps_its_first_turns_and_at_least_three(turns):
    kept = opening(" || ".join(turns)).split("\n")
    assert kept == turns[: len(kept)]
    assert len(kept) >= min(3, len(turns))


def test_cuts_fall_anywhere_and_long_dialogues_lose_their_start():
    dialogues = (" || ".join([f"turn {number}"] * 6) for number in range(100))
    assert {opening(dialogue).count("\n") + 1 for dialogue in dialogues} == {3, 4, 5, 6}
    kept = opening("x" * 20_000 + " || the end")
    assert (len(kept), kept[:4], kept[-7:]) == (MOST_CHARACTERS + 3, "...x", "the end")


def test_the_hubs_schemas(hub):
    hub("SaylorTwift/bbh", {task: {"test": [PICK]} for task in TASKS})
    hub("TIGER-Lab/MMLU-Pro", {"default": {"test": [MMLU]}})
    hub("mandarjoshi/trivia_qa", {"rc.nocontext": {"validation": [TRIVIA, TRIVIA]}})
    hub("google-research-datasets/nq_open", {"nq_open": {"validation": [NQ]}})
    hub("openai/gsm8k", {"main": {"train": [GSM, GSM], "test": [GSM]}})

    assert [question.category for question in read_questions("bbh")] == list(TASKS)
    assert read_questions("mmlu_pro")[0].options == ("B", "A", "O")
    assert [each.answers for each in read_questions("triviaqa")] == [("Austen", "Austen (bus)")]
    assert read_questions("natural-questions")[0].answers == ("Jane Austen", "Austen")
    assert [each.answers for each in read_questions("gsm8k:train")] == [("1,200",)] * 2


def test_without_the_hub_a_local_copy_is_the_cure(hub):
    with pytest.raises(HowsureError, match=r"Can't load openai/gsm8k.*gsm8k=FOLDER"):
        read_questions("gsm8k")


def test_a_file_of_that_name_wins():
    write(Path("gsm8k=mine.jsonl"), [NQ])
    write(Path("mine.jsonl"), [GSM])
    assert read_questions("gsm8k=mine.jsonl")[0].text == NQ["question"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gsm9k", "no such file or benchmark.*gsm8k"),
        ("bbh:train", "no split 'train'. Write bbh:test"),
        ("fortunedial", "can't be downloaded.*fortunedial=FOLDER"),
        ("gsm8k=", "after the = sign"),
        ("gsm8k=nowhere", "no copy of GSM8K at nowhere"),
        ("gsm8k:train=copy", "no train split of GSM8K.*train.jsonl"),
        ("mmlu_pro=copy", "test.jsonl isn't laid out as MMLU-Pro is.*question_id"),
    ],
)
def test_mistakes(name, message):
    write(Path("copy/test.jsonl"), [GSM])
    with pytest.raises(HowsureError, match=message):
        read_questions(name)


def test_run_and_ask_take_a_name(server, command):
    write(
        Path("copy/test.jsonl"), [row | {"answer": "So\n#### " + row["answer"]} for row in sums(20)]
    )
    run = "run", "gsm8k=copy", "--model", "fake", "--base-url", server.url, "--out", "gsm8k"
    status, output, _ = command(*run, "--json")
    assert (status, json.loads(output)["rows"]) == (0, 20)
    assert command("ask", "gsm8k", "--file", "gsm8k=copy", "--out", "new.csv")[0] == 0
    assert len(pd.read_csv("new.csv")) == 20
    assert "Leave out --column" in command(*run, "--column", "question=input")[2]


@pytest.mark.parametrize(
    ("name", "rows", "categories"),
    [("bbh", 6507, 27), ("mmlu_pro", 12032, 14), ("fortunedial", 2047, 2), ("nq", 3610, 1)],
)
def test_the_real_files(shared_data, name, rows, categories):
    questions = read_questions(f"{name}={shared_data / 'questions'}")
    assert len({question.id for question in questions}) == rows
    assert len({question.category for question in questions}) == categories
