import re
import shutil
from html.parser import HTMLParser

import pandas as pd
import pytest

import howsure
from howsure import analysis
from howsure.errors import HowsureError

MARKUP = "<script>alert(1)</script><img src=x> {{ 7 * 7 }} $x^$"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data

    @property
    def sections(self):
        return [value for name, value in self.attributes if name == "id"]


def test_the_page_opens_with_the_verdict_and_has_every_part(run):
    page = Page(run.report_path)
    assert page.text.index("can be trusted") < page.text.index(f"{run.brier_skill:.1%}")
    assert " ".join(page.sections) == (
        "reliability methods signals categories effects abstention learning mistakes scores cost"
    )
    for words in ("Before: stated", "equation 8", "overconfident", "54,321", "timed out"):
        assert words in page.text
    assert not any(re.search(r"\b(nan|inf)\b", value) for _, value in page.attributes)


def test_the_page_shows_the_certificate(certified):
    text = Page(certified.report_path).text
    assert "at most 30% of those are wrong" in text
    assert "certified threshold" in text


def test_noise_without_a_category_or_a_raw_probability(make_answers, quick_fit):
    noise = make_answers(1000, effects={"art": 0}, slope=0).drop(columns="category")
    page = Page(quick_fit(noise.assign(length=noise["stated"] * 99), signals="length").report_path)
    assert "No skill" in page.text
    assert "Before:" not in page.text
    assert not {"categories", "effects"} & set(page.sections)


def test_text_stays_text_and_nothing_is_fetched(make_answers, quick_fit, tmp_path):
    table = make_answers(90, effects={MARKUP: 0, "数学": 0}).rename(columns={"stated": MARKUP})
    table = table.assign(question=MARKUP + table["question"], answer=MARKUP, gold=MARKUP, id=MARKUP)
    result = quick_fit(table, signals=MARKUP)
    analysis.compare(result.directory, result.directory, out=tmp_path / "page.html")
    for page in Page(result.report_path), Page(tmp_path / "page.html"):
        assert MARKUP in page.text
        assert "数学" in page.text
        assert not {"script", "img", "link"} & page.tags
        assert not {"src", "href"} & {name for name, _ in page.attributes}
        assert ("http-equiv", "Content-Security-Policy") in page.attributes


def test_report_rebuilds_the_same_page_and_changes_nothing_else(run, tmp_path):
    out = shutil.copytree(run.directory, tmp_path / "copy")
    (out / "report.html").unlink()
    assert howsure.write_report(out) == out / "report.html"
    for path in run.directory.iterdir():
        assert (out / path.name).read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    "edit",
    [
        lambda answers: answers.drop(columns="stated"),
        lambda answers: answers.assign(probability=7),
        lambda answers: answers.assign(correct=1),
    ],
)
def test_edited_answers_get_a_message(run, tmp_path, edit):
    path = shutil.copytree(run.directory, tmp_path / "copy") / "answers.csv"
    edit(pd.read_csv(path)).to_csv(path, index=False)
    with pytest.raises(HowsureError, match="has changed since the fit"):
        howsure.write_report(path.parent)


@pytest.mark.parametrize("out_of", [10, 100])
def test_a_confidence_on_another_scale_is_drawn_at_face_value(make_answers, quick_fit, out_of):
    def raw_ece(page):
        return re.search(r"at face value\s+ECE (\S+)", page.text)[1]

    table = make_answers(100)
    plain = Page(quick_fit(table).report_path)
    scaled = Page(quick_fit(table.assign(stated=table["stated"] * out_of)).report_path)
    assert f"stated, out of {out_of}, at" in scaled.text
    assert raw_ece(scaled) == raw_ece(plain)


def test_a_leaked_label_is_not_called_trustworthy(make_answers, quick_fit):
    table = make_answers(200)
    result = quick_fit(table.assign(stated=table["correct"]))
    assert result.verdict.kind == "too_good"
    assert "Too good to be true" in Page(result.report_path).text


def test_a_long_list_of_effects_is_folded_but_whole(make_answers, quick_fit):
    effects = {f"topic {number:02}": 0 for number in range(30)}
    html = quick_fit(make_answers(300, effects=effects)).report_path.read_text(encoding="utf-8")
    shown, folded = html.partition('id="effects"')[2].partition("</section>")[0].split("<details>")
    assert (shown.count("topic "), folded.count("topic ")) == (12, 18)


def test_a_mistake_shows_its_options_and_every_gold_answer(make_answers, quick_fit):
    table = make_answers(30).assign(gold='["NYC", "New York"]')
    page = Page(quick_fit(table.assign(question=table["question"] + "\n(A) Rome")).report_path)
    assert "(A) Rome" in page.text
    assert "NYC | New York" in page.text
