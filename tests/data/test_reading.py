import datetime
import json
import subprocess
import sys
import zipfile

import openpyxl
import pandas as pd
import pytest

from howsure.data import limits
from howsure.data.columns import find_column, require_column
from howsure.data.tables import read_table
from howsure.data.values import as_text
from howsure.errors import HowsureError

CLEAN = "id,city,score\n007,Bogotá,0.5\n8,NA,\n9,São Paulo,1\n"
CELLS = {
    "id": ["007", "8", "9"],
    "city": ["Bogotá", "NA", "São Paulo"],
    "score": ["0.5", None, "1"],
}


def cells(frame):
    return {name: as_text(column).tolist() for name, column in frame.items()}


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", expect=()):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return cells(read_table(path, expect=expect))

    return read


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


SAVED_AS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", ", "),
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "mac lines": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Cities, 2024\n\n" + CLEAN,
    "padded title": "Cities,,\nExported,today,\n,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n8", "\n\n  \n,,\n8") + ",,\n\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "empty first column": "".join("," + line for line in CLEAN.splitlines(keepends=True)),
    "separator after each row": CLEAN.replace("\n", ",\n").replace("score,", "score"),
    "repeated header": CLEAN.replace("\n9", "\nid,city,score\n9"),
    "totals": CLEAN + "Total,,1.5\n",
    "units": CLEAN.replace("score\n", "score\n,,%\n"),
    "code fence": f"```csv\n{CLEAN}```\n",
}


@pytest.mark.parametrize("expect", [(), ("score",)])
@pytest.mark.parametrize("form", SAVED_AS)
def test_however_it_was_saved_a_csv_gives_the_same_cells(read, form, expect):
    assert read(SAVED_AS[form], "TABLE.CSV", expect) == CELLS


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("What’s 5 € in £?", "cp1252"),
        ("naïve café", "cp1252"),
        ("Какой город является столицей России?", "cp1251"),
        ("日本の首都はどこですか?", "cp932"),
        ("\x1b[31mred\x1b[0m", "utf-8"),
        ("㎡ № ✅", "utf-8"),
    ],
)
def test_short_files_are_decoded(read, text, encoding):
    assert read(f"question,answer\n{text},1\n".encode(encoding))["question"] == [text]


def test_decimal_commas_are_not_separators(read):
    assert read("a;b\n0,5;0,25\n0,1;0,75\n") == {"a": ["0,5", "0,1"], "b": ["0,25", "0,75"]}
    assert read("a\n0,5\n0,25\n") == {"a": ["0,5", "0,25"]}


def test_a_single_column_keeps_its_commas(read):
    table = read("question\nWell, who?\nWhy?\nSo, when?\n", expect=["question"])
    assert table == {"question": ["Well, who?", "Why?", "So, when?"]}


def test_a_cell_that_says_correct_is_not_the_header(read):
    table = read("topic,verdict\nlaw,correct\nart,wrong\n", expect=["correct"])
    assert list(table) == ["topic", "verdict"]


def test_an_unnamed_index_column_is_kept(read):
    assert read(",a\n0,x\n1,y\n") == {"column 1": ["0", "1"], "a": ["x", "y"]}


@pytest.mark.parametrize("separator", [",", ", "])
def test_quoted_cells_hold_separators_quotes_and_line_breaks(read, separator):
    text = f'a{separator}b\n"x, ""y""\nz"{separator}5" disk\n'
    assert read(text) == {"a": ['x, "y"\nz'], "b": ['5" disk']}


def test_quotes_in_plain_tsv_are_text(read):
    assert read('a\tb\n"Emma" is by?\t"\n', "t.tsv") == {"a": ['"Emma" is by?'], "b": ['"']}


def test_short_rows_are_padded_with_a_warning(read, caplog):
    assert read("a,b,c\n1,2,3\n4,5\n")["c"] == ["3", None]
    assert "line 3" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\nx,y,z\n3,4\n", "Line 3 has 3 cells and the header has 2"),
        ("a,b,c\nx,y,z,\n1,2,\n", "Line 2 has 4 cells"),
        ('Title\n\na,b\n"x\ny",2\n1,2,3\n', "Line 6 has 3 cells"),
        ('a,b\n1,"open\n2,x\n3,y\n', "line 2 starts with a quotation mark"),
        ('a,b\n"Emma" is by?,Austen\n', "line 2 starts with a quotation mark"),
        ("a,b,a\n1,2,3\n", "2 columns are called 'a'"),
        ("a,b\n", "header and no rows"),
        ("", "empty"),
        (" \n,,\n", "empty"),
        (b"PK\x03\x04\x14\x00\x00\x00", "not text"),
    ],
)
def test_a_csv_that_cannot_be_trusted_is_refused(read, content, message):
    with pytest.raises(HowsureError, match=f"table.csv.*{message}"):
        read(content)


RECORDS = [{"a": 1, "b": "x"}, {"b": "y", "a": None}]


@pytest.mark.parametrize("name", ["t.json", "t.jsonl"])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS, indent=1),
        "\r\n\r\n".join(map(json.dumps, RECORDS)),
        json.dumps({"version": 1, "tags": ["x"], "rows": RECORDS}),
        json.dumps({"a": [1, None], "b": ["x", "y"]}),
        pd.DataFrame(RECORDS).to_json(),
    ],
)
def test_layouts_of_json(read, text, name):
    assert read(text, name, expect=["a"]) == {"a": ["1", None], "b": ["x", "y"]}


def test_one_record_with_a_list_of_objects_is_a_row(read):
    assert read('{"a": 1, "turns": [{"b": 2}]}', "t.jsonl", expect=["a"])["a"] == ["1"]


def test_long_ids_keep_their_digits_beside_blanks(read):
    assert read('{"a": 9007199254740993}\n{"a": null}', "t.jsonl")["a"][0] == "9007199254740993"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.jsonl", '{"a": 1}\n{"a": 2,}\n', "Line 2"),
        ("t.json", "[1, 2]", "Record 1 is '1', not an object"),
        ("t.json", '{"train": [{"a": 1}], "test": [{"a": 2}]}', "'train', 'test'"),
        ("t.json", "[]", "empty"),
        pytest.param("t.json", "[" * 100_000, "nested too deeply", id="deep"),
        ("t.xlsx", "a,b\n1,2\n", "not a workbook"),
        ("t.parquet", "a,b\n1,2\n", "not Parquet"),
        ("t.docx", "a,b\n1,2\n", r"End it with one of \.csv"),
    ],
)
def test_other_bad_files_are_refused(read, name, content, message):
    with pytest.raises(HowsureError, match=message):
        read(content, name)


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(HowsureError, match="No such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(HowsureError, match="folder"):
        read_table(tmp_path)


def test_a_workbook_with_notes_a_title_and_dates(tmp_path):
    rows = [
        ["Report"],
        [],
        [None, "When", "Count"],
        [None, datetime.datetime(1945, 5, 8), 7.0],
        [],
        [None, True, 0.1 + 0.2],
    ]
    path = workbook(tmp_path / "t.xlsx", [["Read me first"]], rows, [["More notes"]])
    assert cells(read_table(path)) == {"When": ["1945-05-08", "true"], "Count": ["7", "0.3"]}


def test_a_merged_cell_counts_for_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [[], [None, "topic", "n"], [None, "law", 1], [None, None, 2], [None, None, 3]]:
        book.active.append(row)
    book.active.merge_cells("B3:B4")
    book.save(tmp_path / "t.xlsx")
    assert cells(read_table(tmp_path / "t.xlsx"))["topic"] == ["law", "law", None]


def test_a_second_sheet_of_data_is_mentioned(tmp_path, caplog):
    path = workbook(tmp_path / "t.xlsx", [["a", "b"], [1, 2]], [["a", "b"], [3, 4]])
    assert cells(read_table(path)) == {"a": ["1"], "b": ["2"]}
    assert "Only the first is read" in caplog.text


def test_a_stray_cell_in_a_sheets_far_corner_is_refused_unloaded(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", "b"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(HowsureError, match="1,048,576 rows and 16,384 columns"):
        read_table(tmp_path / "t.xlsx")


def test_the_size_limit_applies_before_and_after_unzipping(tmp_path, monkeypatch, read):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 20_000)
    with pytest.raises(HowsureError, match="the limit is"):
        read_table(tmp_path / "t.xlsx")
    with pytest.raises(HowsureError, match="the limit is"):
        read("a\n" * 6000)


def test_cells_and_widths_past_the_limits_are_refused(read):
    with pytest.raises(HowsureError, match=r"row 2 of column 'b'.*limit"):
        read_table([{"b": "x"}, {"b": "x" * (limits.MAX_CELL_CHARACTERS + 1)}])
    with pytest.raises(HowsureError, match="10,001 columns"):
        read_table([{f"c{i}": i} for i in range(limits.MAX_COLUMNS + 1)])


def test_a_dataframe_is_renumbered_and_left_unchanged():
    frame = pd.DataFrame({" a ": [1, 2], 3: ["x", "y"]}, index=pd.Index(["p", "q"], name="id"))
    assert cells(read_table(frame)) == {"id": ["p", "q"], "a": ["1", "2"], "3": ["x", "y"]}
    assert list(frame.columns) == [" a ", 3]


def test_columns_match_regardless_of_case_and_spaces():
    frame = pd.DataFrame(columns=["Verbal Conf", "Score", "score"])
    assert find_column(frame, "verbal_conf") == "Verbal Conf"
    assert find_column(frame, "score") == "score"
    assert find_column(frame, "other") is None
    with pytest.raises(HowsureError, match="could both be 'SCORE'"):
        find_column(frame, "SCORE")
    with pytest.raises(HowsureError, match=r"'Verbal Conf', 'Score'.*mean 'score'.*--label"):
        require_column(frame, "scores", option="--label")


def test_the_question_record_imports_nothing_heavy():
    code = "import sys, howsure.data.questions; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_parquet_dictionary_counts_once_toward_the_limit(tmp_path, monkeypatch):
    passages = pd.Categorical.from_codes([0, 1] * 5_000, ["a" * 50_000, "b" * 50_000])
    pd.DataFrame({"context": passages}).to_parquet(tmp_path / "in.parquet")
    monkeypatch.setattr("howsure.data.limits.MAX_FILE_BYTES", 500_000)
    assert len(read_table(tmp_path / "in.parquet")) == 10_000
