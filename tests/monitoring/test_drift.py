import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import howsure
from howsure.monitoring.alarms import ALPHAS
from tests.monitoring.conftest import START, judge


def kinds(directory, *table):
    return {alarm.kind for alarm in howsure.drift(directory, *table).alarms}


def test_the_chances_of_a_false_alarm_add_up_to_five_percent():
    assert sum(ALPHAS.values()) == pytest.approx(0.05)


def test_a_weaker_model_raises_each_alarm_and_the_same_one_none(certified, traffic, command):
    judge(certified, traffic(400, audit=True))
    status, out, _ = command("drift", certified)
    assert (status, out.splitlines()[0]) == (0, "No alarm, in 400 answers and 400 audits.")

    judge(certified, traffic(300, weak=True, audit=True))
    status, out, _ = command("drift", certified, "--json")
    found = json.loads(out)
    assert (status, found["alarm"]) == (3, True)
    assert {alarm["kind"] for alarm in found["alarms"]} == {"signals", "error_rate", "guarantee"}
    assert abs(howsure.drift(certified).began.timestamp() - (START + 60 * 1400)) < 60 * 25
    first, *_, last = found["periods"]["audits"]
    assert first["accuracy"]["low"] < first["probability"] < first["accuracy"]["high"]
    assert last["accuracy"]["high"] < last["probability"]

    page = howsure.write_report(certified).read_text()
    assert "Alarm: the answers have changed" in page
    assert "against the 25% that was certified" in page


def test_signals_alone_raise_the_alarm_and_since_starts_afresh(certified, traffic):
    traffic(150, weak=True)
    assert kinds(certified) == {"signals"}
    traffic(30)
    since = pd.Timestamp(START + 60 * 1150, unit="s").isoformat()
    assert howsure.drift(certified, since=since).counts["answers"] == 30
    assert not howsure.drift(certified, since=since).alarms


def test_complaints_and_audits_reviewed_worst_first_raise_no_alarm(certified, traffic):
    truth = traffic(900, audit=True)
    wrong = [id for id in truth if not truth[id]]
    judge(certified, truth, wrong, audit=False)
    assert not kinds(certified)
    judge(certified, truth, wrong)
    assert not kinds(certified)
    assert "No verdict for" in howsure.drift(certified).notes[0]


def test_volunteered_verdicts_are_compared_with_their_own_first(certified, traffic):
    judge(certified, traffic(250), audit=False)
    judge(certified, dict.fromkeys(traffic(60), False), audit=False)
    assert kinds(certified) == {"volunteered"}


def answers(rows, seed, shift=0.0):
    random = np.random.default_rng(seed)
    time = random.normal(size=rows)
    correct = random.random(rows) < expit(1 + 1.5 * time + shift)
    return pd.DataFrame({"time": time, "correct": correct, "question": random.random(rows)})


@pytest.fixture
def fitted(tmp_path):
    return howsure.fit(answers(400, 0), signals="time", out=tmp_path / "fit").directory


def test_a_table_shows_a_change_in_the_error_rate_alone(fitted, command, tmp_path):
    assert not kinds(fitted, answers(3000, 1))
    table = pd.concat([answers(500, 2), answers(300, 3, shift=-2)])
    table.rename(columns={"correct": "ok"}).to_csv(tmp_path / "new.csv", index=False)
    status, out, _ = command("drift", fitted, tmp_path / "new.csv", "--label", "ok", "--json")
    [alarm] = json.loads(out)["alarms"]
    assert (status, alarm["kind"]) == (3, "error_rate")
    assert 470 < alarm["began"] < 530 < alarm["raised"]


def test_a_second_change_dates_the_alarm(fitted):
    easier = answers(1500, 5).query("time > -0.5 or index % 4 == 0")
    found = howsure.drift(fitted, easier)
    assert found.began < 50
    found = howsure.drift(fitted, pd.concat([easier, answers(300, 6, shift=-2)]))
    assert found.alarms[0].began < 50
    assert abs(found.began - len(easier)) < 30


def test_a_health_check_is_not_traffic(fitted):
    table = answers(2000, 4)
    table.loc[::2, ["time", "correct"]] = -3.0, False
    assert kinds(fitted, table) == {"signals", "error_rate"}
    table.loc[::2, "question"] = 0
    assert not kinds(fitted, table)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["drift"], "No answers were served"),
        (["drift", "--label", "ok"], "Give the table too"),
        (["refit"], "No answers were served"),
        (["refit", "--undo"], "none to undo"),
        (["audits", "--out", "x.csv", "--since", "03/04/2027"], "Write 2027-01-31"),
    ],
)
def test_mistakes_are_named_and_leave_no_file(fitted, command, arguments, message):
    before = set(fitted.iterdir())
    status, _, err = command(arguments[0], fitted, *arguments[1:])
    assert (status, message in err, set(fitted.iterdir())) == (2, True, before)
