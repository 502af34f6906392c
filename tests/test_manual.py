"""The examples run, and the manual names only what exists."""

import asyncio
import inspect
import re
import runpy
import shlex
import sys
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd
import pytest
import typer

import howsure
from howsure.cli.app import app
from howsure.data.questions import Question
from howsure.models.protocol import Reply
from howsure.signals import Attempt
from tests.fake_server import is_known, sums
from tests.server.conftest import running

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture
def example(monkeypatch, capsys, tmp_path):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(ROOT / "examples" / name)
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    return run


def test_the_example_with_own_signals_keeps_its_promise(example):
    skill, *_, accepted, wrong = map(int, re.findall(r"(\d+)%", example("own_signals.py")))
    assert (skill > 30, accepted > 20, wrong <= 15) == (True, True, True)


def test_the_examples_with_a_model_go_from_a_run_to_audits(example, server):
    pd.DataFrame(sums(200)).to_csv("labelled.csv", index=False)
    pd.DataFrame(sums(40, start=500)).to_csv("new.csv", index=False)
    said = example("answer_or_hand_over.py", "labelled.csv", "new.csv", "fake", server.url)
    assert 5 < said.count("Ask a person") < 35

    with running("example-run", audit_rate=1) as url:
        example("proxy_with_audits.py", "new.csv", url)
    verdicts = howsure.drift("example-run").traffic.audits["correct"]
    assert verdicts.tolist() == [is_known(number) for number in range(500, 540)]


def test_the_signal_in_the_architecture_page_works():
    [source], names = blocks(ROOT / "docs" / "architecture.md", "python"), {}
    exec(source, names)
    attempt = Attempt(Question("Who?"), None, Reply("Perhaps Austen, or maybe not."))
    assert asyncio.run(names["HEDGING"].gather(attempt, None)) == {"hedging": 2}


@each_page
def test_commands_and_their_options_exist(page):
    lines = "\n".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    for line in (line for line in lines if line.startswith("howsure ")):
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)[1:]
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for parameter in command.params for name in parameter.opts}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known, line


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in slugs, f"{path}#{anchor}"


def test_the_reference_has_every_public_name_and_command():
    assert all(f"`howsure.{name}" in REFERENCE for name in howsure.__all__)
    assert all(f"`{name}`" in REFERENCE for name in typer.main.get_command(app).commands)


def test_the_references_signatures_are_the_codes():
    calls = re.findall(r"`(howsure[\w.]+)\((.*?)\)`", REFERENCE)
    assert len(calls) > 15
    for name, parameters in calls:
        actual = list(inspect.signature(resolve_name(name)).parameters)
        assert parameters.replace("*", "").split(", ") == actual, name
