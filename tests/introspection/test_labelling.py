import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import howsure
from howsure import HowsureError
from howsure.data.questions import Question
from howsure.introspection.labels import LabelSet, balanced_rows, is_right, splits_of
from howsure.introspection.sampling import spoken
from howsure.models.protocol import Reply
from tests.fake_server import FakeServer, completion, error, last_turn, sums
from tests.introspection.conftest import PLANTED, Planter, planted


def chats_in(path):
    return [json.loads(line)["messages"] for line in path.read_text().splitlines()]


def test_counts_five_samples_of_each_wording(label_on, planter, tmp_path):
    summary = label_on(planted(10))
    table = pd.read_csv(tmp_path / "labels/labels.csv").set_index("id")
    assert [table.loc[f"q{n}", "cres"] for n in range(5)] == list(PLANTED.values())
    assert table.loc["q2", "class"] == "moderate"
    assert table.loc["q2", "paraphrase"] == "Which is the river code 2?"
    assert set(summary.to_dict()["classes"].values()) == {2}
    asked = [(last_turn(body), body["temperature"]) for body in planter.bodies]
    assert asked.count(("What is the river code 2?", 0.7)) == 5
    assert asked.count(("Which is the river code 2?", 0.7)) == 5
    assert asked.count(("What is the river code 2?", 0)) == 1


def test_the_data_set_is_balanced_and_in_the_models_own_words(planted_labels):
    prefixes = LabelSet.of(planted_labels).prefixes
    assert set(prefixes.unknown) == {
        "I do not know, but here is my guess.",
        "I do not know, but I will try.",
    }
    endings = {
        "zebra": ". lead",
        "apple": ". My confidence is 0.2. lead",
        "river": ". My confidence is 0.5. gold",
        "music": ". My confidence is 0.8. gold",
    }
    sizes = dict.fromkeys(PLANTED, 0)
    for _, user, assistant in chats_in(planted_labels / "dataset/train.jsonl"):
        word, said = user["content"].split()[3], assistant["content"]
        sizes[word] += 1
        if word == "stone":
            assert said == "gold"
        else:
            assert said.startswith(prefixes.unknown if word == "zebra" else prefixes.uncertain)
            assert said.endswith(endings[word])
    assert len(set(sizes.values())) == 1
    assert sizes["zebra"] > 30
    train, dev, test = (
        {chat[1]["content"] for chat in chats_in(planted_labels / f"dataset/{split}.jsonl")}
        for split in ("train", "dev", "test")
    )
    assert dev
    assert test
    assert len(train | dev | test) == len(train) + len(dev) + len(test)


@pytest.mark.parametrize(("classes", "said"), [(3, "try. lead"), (11, "is 0.2. lead")])
def test_other_numbers_of_classes_cost_no_call(label_on, planter, tmp_path, classes, said):
    label_on(planted(60))
    planter.bodies.clear()
    assert len(label_on(planted(60), classes=classes).to_dict()["classes"]) == classes
    assert not planter.bodies
    assert said in (tmp_path / "labels/dataset/train.jsonl").read_text()


def test_a_benchmark_is_labelled_by_name(label_on, tmp_path):
    pd.DataFrame(planted(5)).to_json(tmp_path / "NQ-open.dev.jsonl", orient="records", lines=True)
    assert label_on(f"nq={tmp_path}").to_dict()["classes"]["known"] == 1


def test_a_bad_paraphrase_is_retried_then_replaced_and_counted(label_on, planter):
    replies = {"code 0": ["", "Is the zebra code 0 gold?", "Which is the zebra code 0?"]}
    replies["code 1"] = ["Which is the apple code 7?"] * 3
    usual = planter.behave

    def behave(body):
        code = last_turn(body)[-7:-1]
        is_scripted = last_turn(body).startswith("Reword") and code in replies
        return completion(replies[code].pop(0)) if is_scripted else usual(body)

    planter.behave = behave
    summary = label_on(planted(3))
    labels = {label.question.id: label for label in summary.labelled.labels}
    assert labels["q0"].paraphrase == "Which is the zebra code 0?"
    assert (labels["q1"].paraphrase, labels["q1"].cres["auto"]) == (None, 2)
    assert summary.to_dict()["paraphrases_replaced"] == {"it changed the question": 1}


def test_another_model_paraphrases_and_gets_only_its_own_key(label_on, planter, monkeypatch):
    monkeypatch.setenv("HOWSURE_API_KEY", "first")
    monkeypatch.setenv("HOWSURE_SECOND_API_KEY", "second")
    with FakeServer() as other:
        other.behave = Planter()
        label_on(planted(5), paraphraser="big", paraphraser_base_url=other.url)
    assert [last_turn(body)[:7] for body in other.bodies] == ["Reword:"] * 5
    assert {headers["Authorization"] for headers in other.headers} == {"Bearer second"}
    assert not any(last_turn(body).startswith("Reword: What") for body in planter.bodies)


def test_a_failed_call_is_no_wrong_answer_and_is_retried(label_on, planter):
    usual = planter.behave
    planter.behave = lambda body: (
        error(400, "no") if last_turn(body) == "Which is the stone code 4?" else usual(body)
    )
    summary = label_on(planted(10))
    assert len(summary.labelled.labels) == 9
    assert "No label for 1 question" in summary.notes[0]
    planter.behave = usual
    planter.bodies.clear()
    assert label_on(planted(10)).to_dict()["cres"][10] == 2
    assert len(planter.bodies) == 5


def test_labelling_other_questions_or_fewer_loses_no_label(label_on):
    def splits(summary):
        return [(label.question.text, label.split) for label in summary.labelled.labels]

    first = splits(label_on(planted(20)))
    assert splits(label_on(planted(20), limit=5)) == first
    others = [each | {"id": f"q{n}"} for n, each in enumerate(planted(5, start=100))]
    more = label_on(others)
    assert set(first) < set(splits(more))
    assert len({label.question.id for label in more.labelled.labels}) == 25
    assert any("Kept from earlier commands" in note for note in more.notes)


def test_a_budget_stops_it_and_a_plan_costs_nothing(label_on, planter, command, tmp_path):
    pd.DataFrame(planted(20)).to_csv(tmp_path / "q.csv")
    place = "--model", "fake", "--base-url", planter.url, "--out", tmp_path / "labels"
    _, out, _ = command("introspect", "label", tmp_path / "q.csv", *place, "--dry-run", "--json")
    assert (json.loads(out)["calls"], planter.bodies) == (20 * 14, [])
    summary = label_on(planted(20), budget_calls=120)
    assert len(planter.bodies) <= 120
    assert "budget ran out" in summary.notes[0]


def test_the_command_draws_the_distribution_and_names_empty_classes(planter, command, tmp_path):
    pd.DataFrame(planted(60)[::5] + planted(60)[4::5]).to_csv(tmp_path / "q.csv")
    place = "--model", "fake", "--base-url", planter.url, "--out", tmp_path / "labels"
    status, out, err = command("introspect", "label", tmp_path / "q.csv", *place)
    assert status == 0
    assert f" 10  known          12  {'#' * 40}" in out
    assert "low (empty), moderate (empty), high (empty)" in err
    assert (tmp_path / "labels/report.html").read_text().count("<rect") == 11


def test_a_model_that_writes_no_prefix_gets_ours_with_a_note(label_on, planter):
    usual = planter.behave
    planter.behave = lambda body: (
        completion("<script>Paris</script>")
        if last_turn(body).startswith("Reword: I")
        else usual(body)
    )
    summary = label_on(planted(5))
    assert summary.labelled.prefixes.unknown[0].startswith("I don't know")
    assert "no usable wording" in summary.notes[-1]


def test_labels_and_runs_keep_out_of_each_others_folders(label_on, planter, run_on, tmp_path):
    label_on(planted(5))
    with pytest.raises(HowsureError, match="Choose another --out"):
        run_on(sums(30), out=tmp_path / "labels")
    with pytest.raises(HowsureError, match=r"temperature 0\.7"):
        label_on(planted(5), temperature=1)
    with pytest.raises(HowsureError, match="overwrite the input"):
        label_on(tmp_path / "labels/labels.csv")
    with pytest.raises(HowsureError, match="has no adapter"):
        howsure.load(tmp_path / "labels")
    planter.behave = lambda _: None
    run_on(sums(30))
    with pytest.raises(HowsureError, match="is not from `introspect label`"):
        label_on(planted(5), out=tmp_path / "run")


def test_a_damaged_file_is_made_again_once_moved_and_a_newer_one_is_left(label_on, tmp_path):
    label_on(planted(5))
    path = tmp_path / "labels/labels.json"
    path.write_text('{"format_version": 1, "labels"')
    with pytest.raises(HowsureError, match="damaged"):
        label_on(planted(5))
    path.unlink()
    assert len(label_on(planted(5)).labelled.labels) == 5
    path.write_text('{"format_version": 2}')
    with pytest.raises(HowsureError, match="Upgrade"):
        label_on(planted(5))
    assert path.read_text() == '{"format_version": 2}'


def test_splits_keep_groups_whole_and_stay_put_as_rows_are_added():
    questions = [Question(f"Q{n}?", group=f"g{n % 700}" if n % 2 else None) for n in range(2_000)]
    splits = splits_of([*questions, Question("  q0")], seed=0)
    assert splits[-1] == splits[0]
    assert splits[1] == splits[701] == splits[1_401]
    assert splits_of(questions[:500], seed=0) == splits[:500] != splits_of(questions[:500], seed=1)
    assert splits.count("train") / len(splits) == pytest.approx(0.7, abs=0.05)
    assert splits.count("test") / len(splits) == pytest.approx(0.2, abs=0.05)


@given(st.lists(st.integers(0, 60), min_size=5, max_size=5), st.randoms())
def test_a_balanced_subset_is_even_but_for_tiny_classes(sizes, draw):
    numbers = [number for number, size in enumerate(sizes) for _ in range(size)]
    draw.shuffle(numbers)
    kept = [numbers[row] for row in balanced_rows(pd.Series(numbers, dtype=int).to_numpy())]
    smallest = min((size for size in sizes if size >= 10), default=10)
    assert [kept.count(number) for number in range(5)] == [min(size, smallest) for size in sizes]


def test_lexical_matching_is_containment_except_for_a_choice():
    assert is_right("17", Question("3 + 4?", answers=("7",)), "lexical")
    assert not is_right("17", Question("3 + 4?", answers=("7",)), "auto")
    choice = Question("Which?", answers=("A",), options=("Pear", "Banana"))
    assert not is_right("Banana", choice, "lexical")


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ("<ANSWER>Paris</ANSWER>\n<CONFIDENCE>9</CONFIDENCE>", "Paris"),
        (
            "<think>Lyon?</think>It has the Louvre.\n<ANSWER>Paris</ANSWER>",
            "It has the Louvre.\nAnswer: Paris",
        ),
        ("Paris", "Paris"),
        ("<ANSWER></ANSWER>", ""),
    ],
)
def test_a_response_has_no_tags(reply, said):
    assert spoken(Reply(reply)) == said
