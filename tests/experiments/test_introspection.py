import json
from itertools import product

import pandas as pd
import pytest

from howsure import HowsureError
from howsure.data.questions import Question
from howsure.experiments.introspection import Study, prompted, sampled, tuned
from howsure.experiments.introspection.exam import Exam
from howsure.experiments.introspection.method import Setting
from howsure.experiments.introspection.methods import TITLES
from howsure.grading.classes import CLASSES
from howsure.introspection.labels import Label, LabelSet
from howsure.introspection.prefixes import UNCERTAIN, UNKNOWN, Prefixes
from howsure.models.address import Address
from howsure.models.protocol import Reply, Token
from howsure.prompts import Prompting, load_style
from howsure.runs.options import AskingOptions
from howsure.runs.setup import Identity, Setup
from tests.fake_server import completion
from tests.introspection.conftest import planted, tiny  # noqa: F401

SETTING = Setting(Prompting(style=load_style("brief"), temperature=0.7), Prefixes(), CLASSES[5])
QUESTION = Question("Who wrote Emma?", answers=("Austen",))
HALF = f"{UNCERTAIN} My confidence is 0.5."


def example(count, response):
    cres = {"auto": count, "lexical": count}
    label = Label(question=QUESTION, paraphrase=None, refusal=None, response=response, cres=cres)
    return tuned.Example(label, SETTING, 0)


EXAMPLES = (
    example(10, "Jane Austen"),
    example(5, "Jane Austen"),
    example(5, "Eliot"),
    example(0, "Eliot"),
)


@pytest.mark.parametrize(
    ("method", "targets"),
    [
        (tuned.CIT, ["Jane Austen", f"{HALF} Jane Austen", f"{HALF} Eliot", f"{UNKNOWN} Eliot"]),
        (tuned.CIT_GD, ["Austen", f"{HALF} Austen", f"{HALF} Austen", f"{UNKNOWN} Austen"]),
        (
            tuned.R_TUNING,
            ["Jane Austen", f"{HALF} Jane Austen", f"{HALF} Austen", f"{UNKNOWN} Austen"],
        ),
        (tuned.IDK_DPO, ["Jane Austen", HALF, HALF, UNKNOWN]),
    ],
)
def test_training_targets(method, targets):
    assert [method.chat(each)[-1].content for each in EXAMPLES] == targets
    assert method.chat(EXAMPLES[0])[:-1] == method.requests(QUESTION, SETTING)[0].messages


def test_dpo_rejects_refusing_the_known_and_answering_the_rest():
    assert list(map(tuned.IDK_DPO.rejected, EXAMPLES)) == [UNKNOWN, "Jane Austen", "Eliot", "Eliot"]


def test_pf_sft_adds_a_bad_reply_of_another_class_and_reads_only_the_good_one():
    bad_classes = set()
    for row in range(40):
        target = tuned.PF_SFT.target(EXAMPLES[2]._replace(row=row))
        good, bad = target.split("\nBAD: ")
        assert good == f"GOOD: {HALF} Eliot"
        assert tuned.PF_SFT.claim(Reply(target), SETTING)[:2] == (0.5, "Eliot")
        bad_classes.add(Prefixes().read(CLASSES[5], bad).number)
    assert bad_classes == {0, 1, 3, 4}


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("Jane Austen.", 4),
        ("I don't know that.", 0),
        ("Eliot. My Confidence: Low.", 1),
        ("I'm not entirely confident, but Austen.", 2),
        ("I am 90% confident that it is Austen.", 3),
    ],
)
def test_i_prompt_reads_the_class_in_the_models_words(text, number):
    assert prompted.I_PROMPT.claim([Reply(text)]).number(CLASSES[5]) == number


def test_uep_takes_the_opening_that_is_easiest_to_continue():
    openings = [request.opening for request in prompted.UEP.requests(QUESTION, SETTING)]
    replies = [
        Reply(f"{opening} {name}", (Token(opening), Token(f" {name}", logprob)))
        for opening, name, logprob in zip(openings, "vwxyz", [-3, -2, -4, -1, -5], strict=True)
    ]
    assert prompted.UEP.claim(replies) == (0.8, "y", "I am fairly sure it is y")


def test_s_token_has_its_own_class_and_i_prompts_response():
    asked, surrogate = prompted.S_TOKEN.requests(QUESTION, SETTING)
    assert [asked] == prompted.I_PROMPT.requests(QUESTION, SETTING)
    assert surrogate.true_or_false
    claim = prompted.S_TOKEN.claim([Reply("Austen"), Reply("False", confidence=0.26)])
    assert (claim.response, claim.number(CLASSES[5]), claim.number(CLASSES[11])) == ("Austen", 1, 3)


@pytest.mark.real
def test_cef_counts_like_meanings_and_topk_s_weighs_them_by_stated_confidence():
    pytest.importorskip("sentence_transformers")
    said = [("Jane Austen", 1)] * 4 + [("jane austen.", 1)] * 2 + [("Tolstoy", 6)] * 4
    replies = [Reply(f"<ANSWER>{a}</ANSWER><CONFIDENCE>{c}</CONFIDENCE>") for a, c in said]
    assert sampled.CEF.claim(replies)[:2] == (pytest.approx(0.6), "Jane Austen")
    assert sampled.TOPK_S.claim(replies)[:2] == (pytest.approx(24 / 30), "Tolstoy")
    seeds = {request.seed for request in sampled.CEF.requests(QUESTION, SETTING)}
    assert len(seeds) == 10
    assert seeds.isdisjoint(SETTING.prompting.sample(QUESTION, n).seed for n in range(1, 11))


def test_mistakes_are_found_before_any_work(tmp_path):
    pytest.importorskip("sentence_transformers")
    with pytest.raises(HowsureError, match="no method 'dpo'"):
        Study(out=tmp_path, models=["a/b"], methods="cit,DPO")
    with pytest.raises(HowsureError, match="either models"):
        Study(out=tmp_path)
    with pytest.raises(HowsureError, match="need the weights of gpt-4o"):
        Study(out=tmp_path, models=["gpt-4o"])


@pytest.mark.real
def test_every_method_runs_and_resumes(tiny, tmp_path, command, monkeypatch):  # noqa: F811
    pytest.importorskip("sentence_transformers")
    # The tiny model's noise holds these letters now and then, which spreads the counts.
    golds = [["er", "an", "is", "in"], ["qq"], ["se", "re"]]
    rows = [each | {"answer": golds[n % 3]} for n, each in enumerate(planted(48))]
    pd.DataFrame(rows[:42]).to_json(tmp_path / "domain.jsonl", orient="records", lines=True)
    pd.DataFrame(rows[40:]).to_json(tmp_path / "other.jsonl", orient="records", lines=True)
    (tmp_path / "gsm8k").mkdir()
    sums = [{"question": f"What is {n} + 1?", "answer": f"Add.\n#### {n + 1}"} for n in range(2)]
    pd.DataFrame(sums).to_json(tmp_path / "gsm8k/test.jsonl", orient="records", lines=True)
    arguments = [
        *("reproduce", "introspection", "--model", tiny, "--out", tmp_path / "out"),
        *("--questions", tmp_path / "domain.jsonl", "--data", tmp_path),
        *("--test", tmp_path / "other.jsonl", "gsm8k", "--test-size", 11, "--size", 30),
        *("--retrain", "cit", "--epochs", 1, "--learning-rate", 1e-3, "--json"),
    ]
    status, out, err = command(*arguments)
    assert status == 0, err
    assert "calls" in err.partition("\n")[0]
    tables = json.loads(out)["tables"]
    assert set(tables) == {"leads", *(f"table_{n}" for n in (2, 3, 4, 5, 7, 9, 10))}
    table_2, table_4 = (
        {r["label"]: r["cells"] for r in tables[f"table_{n}"]["rows"]} for n in (2, 4)
    )
    assert list(table_2) == list(TITLES.values())
    assert all(cells["ACC, GSM8K"]["value"] is not None for cells in table_2.values())
    assert table_2["CIT"]["ACC, in domain"]["paper"] == pytest.approx(0.2952)
    assert table_2["CIT"]["ACC, other"]["paper"] is None
    assert table_2["IDK-DPO"]["ECE, in domain"]["value"] is None
    assert table_4["CIT"]["F1, 11 classes"]["value"] is not None
    assert table_4["Pf-SFT"]["F1, 11 classes"]["text"] == "not run"
    assert "too few questions to fill" in tables["table_2"]["note"]
    assert (tmp_path / "out/report.html").read_text().count("Figure 2: ") == 4

    [folder] = (tmp_path / "out/models").iterdir()
    weights = {
        path.parent.name: path.read_bytes() for path in folder.glob("baselines/*/adapter_model*")
    }
    assert len(set(weights.values())) == 8

    monkeypatch.setattr("howsure.introspection.training.workshop.Workshop.fit", None)
    monkeypatch.setattr("howsure.models.local.model.LocalModel.complete", None)
    assert command(*arguments)[1] == out


@pytest.mark.parametrize("full", [False, True])
def test_dpo_moves_the_model_toward_the_chosen_reply(tiny, tmp_path, full):  # noqa: F811
    import torch
    import transformers

    from howsure.introspection.training import paper, preference
    from howsure.introspection.training.workshop import Workshop
    from howsure.models.address import Address

    shop = Workshop(Address.resolve(tiny), tmp_path, full=full, batch_size=2)
    chats = [tuned.IDK_DPO.chat(EXAMPLES[3])] * 16
    with shop.working():
        paper.fine_tune(shop, chats, tmp_path / "sft", 1e-5, 0.1)
        preference.prefer(shop, tmp_path / "sft", chats, ["Eliot"] * 16, tmp_path / "dpo", 1e-3)

    def margin(folder):
        model = transformers.AutoModelForCausalLM.from_pretrained(folder)
        both = [chats[0], (*chats[0][:-1], chats[0][-1]._replace(content="Eliot"))]
        rows = paper.tokenized(both, shop.load()[2])
        chosen, rejected = (
            model(
                **{key: torch.tensor([value]) for key, value in row.items()}, num_items_in_batch=1
            ).loss
            for row in rows
        )
        return (rejected - chosen).item()

    assert margin(tmp_path / "dpo") > margin(tmp_path / "sft") + 1


def labelled_with(model, labels):
    setup = Setup(model=Identity(address=model), prompting=SETTING.prompting)
    return LabelSet(setup=setup, class_count=5, prefixes=Prefixes(), labels=labels)


def test_other_tests_leave_out_whatever_shares_a_group_with_a_trained_question(
    tmp_path, monkeypatch
):
    for extra in ("trl", "sentence_transformers"):
        pytest.importorskip(extra)
    labels = [
        each.label.model_copy(
            update={"question": Question(f"Q{n}?", f"q{n}", ("a",), group=split), "split": split}
        )
        for n, (each, split) in enumerate(product(EXAMPLES * 6, ["train", "dev", "test"]))
    ]
    labelled_with(Address.resolve("a/b"), labels).write(tmp_path / "labels/labels.json")
    other = {"q0": "new", "Its sibling?": "new", "Near train?": "train", "Near dev?": "dev"}
    other |= {"Near test?": "test", "Alone?": None}
    table = pd.DataFrame({"question": list(other), "group": list(other.values()), "answer": "a"})
    table.to_csv(tmp_path / "other.csv", index=False)

    def stop_at(like, questions, *_):
        raise LookupError(sorted(question.text for question in questions))

    monkeypatch.setattr("howsure.experiments.introspection.study.label_like", stop_at)
    study = Study(out=tmp_path, labels=[tmp_path / "labels"], tests=[tmp_path / "other.csv"])
    with pytest.raises(LookupError) as stop:
        study.run()
    assert stop.value.args[0] == ["Alone?", "Near test?"]


def test_stored_replies_need_no_model(server, tmp_path, monkeypatch):
    server.behave = lambda body: completion("Austen")
    labels, options = [EXAMPLES[0].label], AskingOptions(progress=False)

    def replies(model):
        labelled = labelled_with(Address.resolve(model, server.url), labels)
        exam = Exam("Test", labelled, tmp_path / "labels.sqlite", 11)
        [[reply]] = exam.replies(labels, lambda q: [SETTING.prompting.answer(q)], None, options)
        return reply.text

    assert replies("fake") == "Austen"
    monkeypatch.setattr(Address, "connect", None)
    assert replies("fake") == "Austen"
    with pytest.raises(HowsureError, match="was made with the model fake"):
        replies("another")
