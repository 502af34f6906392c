import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd

import howsure
from tests.fake_server import completion, sums

ROOT = Path(__file__).parents[1]


def python(*arguments, **settings):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True, **settings)


def imported_by(*arguments, **settings):
    finished = python("-X", "importtime", "-m", "howsure", *arguments, **settings)
    modules = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    return finished.stdout, modules


def test_help_imports_nothing_heavy():
    text, modules = imported_by("--help")
    assert "typer" in modules
    assert "predict" in text
    assert not modules & {"numpy", "pandas", "sklearn", "openai", "pydantic", "torch", "jinja2"}


def test_grading_imports_no_statistics(tmp_path):
    (tmp_path / "in.csv").write_text("said,gold\nParis,Paris\n")
    job = "grade in.csv --response said --gold gold --out out.csv"
    assert "sklearn" not in imported_by(*job.split(), cwd=tmp_path)[1]


def test_every_public_name_resolves():
    assert all(callable(getattr(howsure, name)) for name in howsure.__all__)


def test_a_wheel_runs_the_main_job_elsewhere_and_without_torch(server, tmp_path):
    python("-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT)
    [wheel] = tmp_path.glob("*.whl")
    python("-m", "zipfile", "--extract", wheel, site := tmp_path / "site")
    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in python("-c", "import howsure; print(howsure)", **elsewhere).stdout
    assert (site / "howsure" / "demo" / "questions.csv").is_file()

    pd.DataFrame(sums(30)).to_csv(tmp_path / "questions.csv", index=False)
    job = f"run questions.csv --model fake --base-url {server.url} --out run --json"
    summary, modules = imported_by(*job.split(), **elsewhere)
    assert json.loads(summary)["rows"] == 30
    assert "torch" not in modules


def test_a_strangers_home_is_an_ordinary_folder(run_on, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_on(sums(30), out="~no-such-user/run")
    assert (tmp_path / "~no-such-user/run/calibrator.json").exists()


def test_an_answer_is_printed_where_the_terminal_lacks_its_letters(run_on, server):
    directory = run_on(sums(30)).directory
    server.behave = lambda body: completion("<ANSWER>Brontë</ANSWER><CONFIDENCE>9</CONFIDENCE>")
    narrow = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert "Bront\\xeb" in python("-m", "howsure", "ask", directory, "Who?", env=narrow).stdout
