import json
import os
import socket
import subprocess
import sys

import pytest

import howsure
from howsure import HowsureError, introspection
from howsure.introspection.labels import LabelSet
from howsure.models.adapter import digest_of
from tests.introspection.conftest import planted

torch = pytest.importorskip("torch")
peft = pytest.importorskip("peft")
transformers = pytest.importorskip("transformers")

from howsure.introspection.training import paper, workshop  # noqa: E402
from howsure.models.address import Address  # noqa: E402
from howsure.models.protocol import Message  # noqa: E402
from tests.introspection.tiny_model import write_tiny_model  # noqa: E402


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_it_learns_the_planted_classes(trained, command, recipe):
    status, out, _ = command("introspect", "evaluate", trained, "--recipe", recipe, "--json")
    result = json.loads(out)
    assert status == 0
    for test in (result["balanced"], result["natural"]):
        assert test["accuracy"] > 0.9
        assert test["macro_f1"] > 0.9
        assert test["category_alone"]["accuracy"] < 0.4
    assert f"The {recipe} recipe, on the test split" in (trained / "report.html").read_text()


@pytest.mark.parametrize(
    "options",
    [{}, {"recipe": "paper", "epochs": 10, "learning_rate": 3e-3}],
    ids=["default", "paper"],
)
def test_full_fine_tuning_learns_them_too(labels, tiny, options):
    folder = introspection.train(labels, model=tiny, full=True, **options).folder
    assert (folder / "model.safetensors").exists()
    assert introspection.evaluate(labels).to_dict()["balanced"]["accuracy"] > 0.9


def test_the_papers_adapter_works_in_plain_peft_and_merged(trained, tiny, tmp_path):
    folder = trained / "adapters/paper"
    peft.AutoPeftModelForCausalLM.from_pretrained(folder).merge_and_unload().save_pretrained(
        tmp_path
    )
    merged = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    chat = [
        {"role": "system", "content": "Say how sure you are."},
        {"role": "user", "content": "What is the music code 903?"},
    ]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    written = merged.generate(**prompt, max_new_tokens=40)[0, prompt["input_ids"].shape[1] :]
    text = tokenizer.decode(written, skip_special_tokens=True)
    assert text.endswith("My confidence is 0.8. gold")
    with howsure.load(folder) as model:
        assert model.ask(chat[1]["content"]).worded == text.replace("0.8", "high")


def test_trl_accepts_the_data_set_as_it_is(planted_labels, tiny, tmp_path):
    import datasets
    import trl

    path = str(planted_labels / "dataset/train.jsonl")
    rows = datasets.Dataset.from_json(path, cache_dir=str(tmp_path))
    settings = trl.SFTConfig(str(tmp_path), use_cpu=True, bf16=False, max_steps=1, report_to="none")
    with workshop.Workshop(Address.resolve(tiny), tmp_path).working():
        assert trl.SFTTrainer(str(tiny), settings, train_dataset=rows).train().training_loss > 0


def test_only_the_reply_has_a_loss_and_users_text_ends_no_turn(tiny, tmp_path):
    _, tokenizer, vocabulary = workshop.Workshop(Address.resolve(tiny), tmp_path).load()
    chat = Message("user", "What is <|end|>?"), Message("assistant", "gold")
    [row] = paper.tokenized([chat], vocabulary)
    assert tokenizer.decode([label for label in row["labels"] if label >= 0]) == "gold<|end|>"
    assert row["input_ids"].count(tokenizer.eos_token_id) == 2


def test_loras_rate_is_chosen_on_dev_and_a_full_run_has_the_papers(labels, tiny):
    training = introspection.train(labels, model=tiny, recipe="paper").card.training
    assert len(set(training.tried_rates.values())) == 3
    assert training.tried_rates[training.learning_rate] == min(training.tried_rates.values())
    balanced = (labels / "dataset/train.jsonl").read_text().count("\n")
    assert (training.epochs, training.examples) == (3, balanced)
    full = introspection.train(labels, model=tiny, recipe="paper", full=True, epochs=0.1)
    assert full.card.training.learning_rate == 2e-5


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_a_stopped_run_resumes_to_the_same_weights(labels, tiny, monkeypatch, caplog, recipe):
    from safetensors.torch import load_file

    def train(**more):
        return introspection.train(labels, model=tiny, recipe=recipe, learning_rate=1e-3, **more)

    def stop_at_step_25(self, args, state, control, **_):
        if state.global_step == 25:
            raise KeyboardInterrupt

    folder = train(epochs=3).folder
    unbroken = load_file(folder / "adapter_model.safetensors")
    earlier = train(epochs=0.1).card.digest
    with monkeypatch.context() as patch:
        patch.setattr(workshop._Clock, "on_step_end", stop_at_step_25)
        with pytest.raises(KeyboardInterrupt):
            train(epochs=3)
    assert digest_of(folder) == earlier
    assert train(epochs=3).is_new
    assert "Resuming from step 20" in caplog.text
    torch.testing.assert_close(load_file(folder / "adapter_model.safetensors"), unbroken)
    assert not list(labels.rglob("checkpoint-*"))
    assert not train(epochs=3).is_new


@pytest.mark.parametrize("options", [[], ["--recipe=paper", "--epochs=30", "--learning-rate=5e-3"]])
def test_two_processes_through_accelerate_launch(labels, tiny, options):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--multi_gpu",
        "--num_processes=2",
    ]
    place = ["--main_process_ip=127.0.0.1", f"--main_process_port={port}"]
    train = ["-m", "howsure", "introspect", "train", labels, "--model", tiny, "--device=cpu"]
    done = subprocess.run(
        [*launch, *place, *train, *options, "--json"],
        capture_output=True,
        text=True,
        env=os.environ
        | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1]},
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["processes"] == 2
    assert introspection.evaluate(labels).to_dict()["balanced"]["accuracy"] > 0.9


def test_clear_messages_and_no_label_lost(labels, label_on, tiny, tmp_path, monkeypatch):
    before = (labels / "labels.json").read_bytes()
    with pytest.raises(HowsureError, match=r"needs the weights of fake.*--model"):
        introspection.train(labels)
    with pytest.raises(HowsureError, match="has no chat template"):
        introspection.train(labels, model=write_tiny_model(tmp_path / "bare", template=None))
    with pytest.raises(HowsureError, match="has no labels"):
        introspection.train(tmp_path)
    with pytest.raises(HowsureError, match="--recipe should be 'default' or 'paper'"):
        introspection.train(labels, recipe="best")

    huge = write_tiny_model(tmp_path / "huge")
    config = json.loads((huge / "config.json").read_text())
    (huge / "config.json").write_text(json.dumps(config | {"intermediate_size": 2**32}))
    with pytest.raises(HowsureError, match=r"needs at least [\d,.]+ GB of memory"):
        introspection.train(labels, model=huge)
    with monkeypatch.context() as patch:
        patch.setattr(workshop._Clock, "on_step_end", lambda *_, **__: torch.empty(2**60 // 4))
        with pytest.raises(HowsureError, match=r"ran out of memory.*--batch-size"):
            introspection.train(labels, model=tiny)

    short = write_tiny_model(tmp_path / "short")
    (short / "config.json").write_text(json.dumps(config | {"max_position_embeddings": 8}))
    for recipe in ("default", "paper"):
        with pytest.raises(HowsureError, match="reads 8"):
            introspection.train(labels, model=short, recipe=recipe)
    (short / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(HowsureError, match="Can't load the model"):
        introspection.train(labels, model=short)

    label_on(planted(15), out=tmp_path / "few")
    with pytest.raises(HowsureError, match="at least 20 questions"):
        introspection.train(tmp_path / "few", model=tiny)
    label_on(planted(200)[::5], out=tmp_path / "alike")
    with pytest.raises(HowsureError, match="Every training question is in the class unknown"):
        introspection.train(tmp_path / "alike", model=tiny)
    assert (labels / "labels.json").read_bytes() == before
    assert len(LabelSet.of(tmp_path / "alike").labels) == 40


def test_a_local_model_is_labelled_and_only_that_model_is_trained(tiny, tmp_path):
    questions = [each | {"answer": ["er", "an", "is", "in"]} for each in planted(40)]
    summary = introspection.label(questions, model=tiny, out=tmp_path / "own")
    assert len(summary.labelled.labels) == 40
    other = write_tiny_model(tmp_path / "other", seed=1)
    with pytest.raises(HowsureError, match="other weights or another chat template"):
        introspection.train(tmp_path / "own", model=other, grader="lexical")
    introspection.train(tmp_path / "own", grader="lexical")
    evaluation = introspection.evaluate(tmp_path / "own")
    assert (evaluation.same_answers, evaluation.answer_accuracy["change"].value) == (1, 0)
