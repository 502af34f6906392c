import io
import json

import numpy as np
import pytest

from howsure import metrics
from howsure.experiments.introspection.responses import Response, Responses
from howsure.experiments.review import Review
from howsure.experiments.review.items import Pair
from tests.fake_server import completion, last_turn


def response(test, method, number, shown, true="low", said="low"):
    return Response(
        model="tiny",
        test=test,
        method=method,
        question=f"Question {number}?",
        gold="gold",
        true_class=true,
        said_class=said,
        shown=shown,
        response="2 + 2 = 4",
        matches=number % 5 == 0,
    )


@pytest.fixture
def reproduced(tmp_path):
    shown = {"cit": "Good.", "idk-dpo": "Poor.\x1b[2J", "i-prompt": "Best."}
    rows = [response("in domain", name, n, text) for name, text in shown.items() for n in range(60)]
    rows += [response("GSM8K", "cit", n, "My confidence is low.") for n in range(25)]
    rows += [response("GSM8K", "cit", n, "", "high", "high") for n in range(30, 33)]
    rows += [response("GSM8K", "cit", n, "", "low", "moderate") for n in range(40, 45)]
    Responses(rows=rows).write(tmp_path / "responses.json")
    return tmp_path


def better(parts):
    rank = ["Poor", "Good", "Best"].index
    return "a" if rank(parts["A"][:4]) > rank(parts["B"][:4]) else "b"


def cells(out, table):
    return [
        {name: cell["value"] for name, cell in row["cells"].items()}
        for row in out["tables"][table]["rows"]
    ]


def test_sides_and_order_are_random_for_each_rater_and_wins_are_cits(reproduced):
    review, orders = Review(reproduced), []
    for rater in ("one", "two"):
        ratings = review.ratings(rater)
        items = review.unrated(ratings)
        pairs = [item for item in items if isinstance(item, Pair)]
        assert (len(pairs), len(items)) == (100, 123)
        assert 30 < sum(pair.parts(rater)["A"] == "Good." for pair in pairs) < 70
        for item in items:
            said = (
                better(item.parts(rater))
                if item in pairs
                else {"one": "1/2", "two": "1 of 1"}[rater]
            )
            assert "confidence" not in str(item.parts(rater))
            assert review.rate(ratings, item, said)
        orders.append([item.key for item in items])
    assert orders[0] != orders[1]
    out = review.results().to_dict()
    assert [(row["Win"], row["Loss"]) for row in cells(out, "figure_4")] == [(1, 0), (0, 1)]
    low, moderate, high = cells(out, "table_6")
    assert low == {"Rated": 20, "Right steps": 0.75, "Lexical match": 0.2}
    assert (moderate["Rated"], moderate["Right steps"], high["Rated"]) == (0, None, 3)


def test_a_terminal_session_is_blind_and_resumes(reproduced, command, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("maybe\na\nback\nTIE\nskip\nt\nquit\n"))
    status, out, err = command("review", reproduced, "--rater", "One")
    assert (status, out) == (0, "")
    assert not any(word in err.lower() for word in ("cit", "dpo", "i-prompt", "\x1b"))
    assert list(Review(reproduced).ratings(" one").values.values()) == [0.5, 0.5]
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    assert "1 of 121" in command("review", reproduced, "--rater", "one")[2]
    monkeypatch.setattr("sys.stdin", io.StringIO("3/2\n0/0\n2/3\n"))
    command("review", reproduced, "--rater", "one", "--task", "steps")
    assert len(Review(reproduced).ratings("one").values) == 3


def test_a_judge_is_model_labelled_and_kept_apart(reproduced, command, server):
    def behave(body):
        parts = json.loads(last_turn(body))
        return completion(f"<ANSWER>{better(parts) if 'A' in parts else 'most'}</ANSWER>")

    server.behave = behave
    arguments = "review", reproduced, "--judge", "fake", "--judge-base-url", server.url, "--json"
    out = json.loads(command(*arguments)[1])
    assert set(out["tables"]) == {"figure_4_model", "table_6_model"}
    assert [row["Win"] for row in cells(out, "figure_4_model")] == [1, 0]
    assert "no readable rating for 23 items" in out["notes"][0]
    assert "model-labelled" in (reproduced / "review/tables.md").read_text()
    server.bodies.clear()
    command(*arguments)
    assert not server.bodies


def test_a_folder_without_responses_is_named(tmp_path, command):
    status, _, err = command("review", tmp_path)
    assert (status, "reproduce introspection" in err) == (2, True)


def test_a_mean_has_an_interval_only_where_ratings_differ():
    value, low, high = metrics.mean([0, 0.5, 1, 1])
    assert low < value == 0.625 < high
    assert np.isnan(metrics.mean([0.25] * 4).low)


def test_agreement_is_krippendorffs_alpha():
    # By hand: 2 of 6 values are in a split pair, where chance would split 18 of 30 ordered pairs.
    assert metrics.agreement([[0, 0], [1, 1], [0, 1], [1]]).value == pytest.approx(
        1 - (2 / 6) / (18 / 30)
    )
    assert metrics.agreement([[0, 0, 0], [1, 1]]).value == 1
    _, low, high = metrics.agreement(np.random.default_rng(0).integers(3, size=(300, 3)).tolist())
    assert low < 0 < high < 0.1
    assert np.isnan(metrics.agreement([[0], [1]]).value)
