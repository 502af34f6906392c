import json

import pandas as pd
import pytest

import howsure
from howsure import HowsureError
from tests.fake_server import sums
from tests.monitoring.conftest import judge


def review(directory, truth, count):
    return judge(directory, truth, howsure.draw_audits(directory, count)["id"])


def test_from_the_alarm_to_a_certificate_that_holds_again(certified, traffic, command, tmp_path):
    before = traffic(300)
    truth = traffic(900, weak=True)
    todo = tmp_path / "todo.csv"
    assert command("audits", certified, "--count", 500, "--out", todo)[0] == 0
    sheet = pd.read_csv(todo)
    assert list(sheet) == ["id", "time", "category", "audit", "correct"]
    assert sheet["id"].isin(before).sum() < 10
    sheet.assign(correct=sheet["id"].map(before | truth)).to_csv(todo, index=False)
    assert (
        command("feedback", certified, todo)[1]
        == "Recorded 500 audits and 0 volunteered verdicts.\n"
    )

    original = (certified / "calibrator.json").read_bytes()
    status, out, _ = command("refit", certified, "--json")
    done = json.loads(out)
    assert (status, done["rows"] > 480, done["gain"]["low"] > 0) == (0, True, True)
    assert (certified / "calibrator.json").read_bytes() == original

    later = traffic(400, weak=True, audit=True)
    judge(certified, later)
    found = howsure.drift(certified)
    assert (found.alarms, found.counts["audits"]) == ([], 400)
    assert found.periods["audits"][0].error_among_accepted.low > 0.25
    assert found.traffic.audits.query("not abstain")["correct"].mean() > 0.75
    assert 'href="refits/1/report.html"' in howsure.write_report(certified).read_text()

    # The next refit still leaves out what came before the change.
    judge(certified, before, audit=False)
    assert not howsure.refit(certified, volunteered=True).result.answers["id"].isin(before).any()
    assert howsure.undo_refit(certified) == certified / "refits" / "1"
    assert howsure.undo_refit(certified) == howsure.load(certified).folder == certified


def test_volunteered_verdicts_are_used_only_if_asked_and_never_certify(certified, traffic):
    truth = traffic(500)
    # Claiming an audit doesn't make one of an answer that wasn't drawn.
    assert judge(certified, truth).volunteered == 500
    with pytest.raises(HowsureError, match=r"0 audits and 500 volunteered.*--volunteered"):
        howsure.refit(certified)
    with pytest.raises(HowsureError, match=r"Nothing was changed.*can't certify"):
        howsure.refit(certified, volunteered=True)
    assert not (certified / "refits").exists()

    review(certified, truth, 200)
    result = howsure.refit(certified, volunteered=True).result
    assert (result.rows, result.calibrator.certificate_.rows, result.certified) == (500, 134, True)


def test_audits_that_were_passed_over_bar_a_certificate(certified, traffic):
    truth = traffic(300, audit=True)
    hard = [id for id in list(truth)[:100] if not truth[id]]
    judge(certified, truth, truth.keys() - {*hard, *list(truth)[-20:]})
    with pytest.raises(HowsureError, match=f"No verdict was given for {len(hard)} audits"):
        howsure.refit(certified)
    assert howsure.draw_audits(certified, 0)["id"].tolist() == [*hard, *list(truth)[-20:]]
    judge(certified, truth, hard)
    result = howsure.refit(certified, with_run=True).result
    assert (result.rows, result.calibrator.certificate_.rows) == (300 + 280, 187)


def test_a_worse_calibrator_is_put_in_use_only_by_force(certified, traffic):
    truth = traffic(700)
    review(certified, truth, 100)
    judge(certified, dict.fromkeys(truth, False), audit=False)
    with pytest.raises(HowsureError, match="worse than the probabilities that were served"):
        howsure.refit(certified, volunteered=True, since="2000-01-01")
    assert howsure.load(certified).folder == certified
    howsure.refit(certified, volunteered=True, since="2000-01-01", force=True)
    assert howsure.load(certified).ask("What is 5 plus 1000?").abstain


def test_predict_follows_a_refit_until_the_run_is_repeated(
    certified, traffic, run_on, server, caplog
):
    table = pd.read_csv(certified / "answers.csv").drop(columns="probability")
    before = howsure.predict(certified, table)["probability"]
    judge(certified, traffic(400, weak=True, audit=True))
    howsure.refit(certified)
    assert howsure.predict(certified, table)["probability"].mean() < before.mean() - 0.1
    run_on(sums(300), style="brief", signals="stated,tokens", max_error=0.25)
    assert howsure.predict(certified, table)["probability"].equals(before)
    assert "in place of the refit" in caplog.text
    assert (certified / "refits" / "1" / "calibrator.json").exists()


def test_old_answers_go_but_not_their_verdicts_and_these_bias_no_draw(certified, traffic):
    old = traffic(200, keep=200)
    complaints = [id for id in old if not old[id]]
    judge(certified, old, complaints, audit=False)
    new = traffic(200, keep=200)
    receipt = judge(certified, old | new, [*old, *list(new)[:1]], audit=False)
    assert set(receipt.unknown) == old.keys() - complaints
    assert set(howsure.draw_audits(certified, 1000)["id"]) == set(new)


def test_audits_from_before_a_change_are_not_sent_for_review(certified, traffic):
    stale = list(traffic(200, audit=True))[:150]
    traffic(200, weak=True)
    sheet = howsure.draw_audits(certified, 100)
    assert (len(sheet), sheet["id"].isin(stale).any()) == (100, False)


def test_a_sheet_is_never_overwritten_and_a_contradiction_records_nothing(
    certified, traffic, command, tmp_path
):
    traffic(60)
    first = howsure.draw_audits(certified, 20, out=tmp_path / "todo.xlsx")
    assert howsure.draw_audits(certified, 20).equals(first)
    assert "may hold verdicts" in command("audits", certified, "--out", tmp_path / "todo.xlsx")[2]
    assert "blank in every row" in command("feedback", certified, tmp_path / "todo.xlsx")[2]
    rows = [{"id": id, "correct": n % 2} for n, id in enumerate(["q1001", "q1000", "q1000"])]
    with pytest.raises(HowsureError, match="'q1000' is both right and wrong"):
        howsure.add_feedback(certified, rows)
    assert howsure.drift(certified).counts["volunteered"] == 0


def test_a_refit_leaves_out_what_came_before_a_second_change(certified, traffic):
    easier = {
        id: right or n % 4 > 0 for n, (id, right) in enumerate(traffic(600, audit=True).items())
    }
    judge(certified, easier)
    assert howsure.drift(certified).alarms
    judge(certified, traffic(200, weak=True, audit=True))
    answers = howsure.refit(certified, force=True).result.answers
    assert (abs(len(answers) - 200) < 10, answers["correct"].mean() < 0.4) == (True, True)


def test_skipped_audits_bar_a_refit_without_an_error_limit_too(certified, traffic, run_on):
    run_on(sums(300), style="brief", signals="stated,tokens")
    truth = traffic(300, audit=True)
    judge(certified, truth, [id for n, id in enumerate(truth) if truth[id] or n % 4 == 0])
    with pytest.raises(HowsureError, match="no random sample"):
        howsure.refit(certified)


def test_traffic_without_categories_is_certified_with_the_runs_help(certified, traffic):
    judge(certified, traffic(300, audit=True, category=False))
    result = howsure.refit(certified, with_run=True).result
    assert (result.certified, result.stored.category) == (True, None)


def test_popular_questions_raise_no_alarm_after_a_refit_on_them(certified, traffic):
    def serve():
        truth = traffic(1200, audit=True, key=lambda n: str(n % 299 if n % 5 < 3 else n))
        judge(certified, {id: right or int(id[1:]) % 5 < 3 for id, right in truth.items()})

    serve()
    howsure.refit(certified, force=True)
    serve()
    assert not howsure.drift(certified).alarms


def test_a_second_draw_tops_up_and_a_sheet_without_its_mark_is_noticed(certified, traffic):
    truth = traffic(300)
    review(certified, truth, 100)
    newer = traffic(50)
    ids = howsure.draw_audits(certified, 200)["id"]
    assert (len(ids), set(newer) <= set(ids)) == (200, True)
    assert judge(certified, truth | newer, ids, audit=False).unclaimed == 200
