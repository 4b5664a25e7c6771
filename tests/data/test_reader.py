"""Every form of one small, simulated table reads the same, or is refused with its place."""

import contextlib
import datetime
import io
import os
import sys
import threading
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from stopwise import InputError, read_table
from stopwise.data.reader import is_table, preview, sheet_names
from stopwise.data.reading import LIMITS

SCORES = [5.58, -1.5, 1234.5, 7, 0.25, 12]
ARMS = ["drug", "placebo", "placebo", "drug", "placebo", "drug"]
ROWS = [[i, ARMS[i - 1], SCORES[i - 1]] for i in range(1, 7)]
HEADER = "id,arm,score\n"
BODY = "".join(f"{i},{arm},{score}\n" for i, arm, score in ROWS)
CLEAN = HEADER + BODY
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
QUALTRICS = (
    HEADER + 'Response ID,"Which arm,\nif any?",Rate from 1 to 7\n'
    '"{""ImportId"":""_id""}","{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\n' + BODY
)


def read(text, columns=("score", "arm"), **options):
    return read_table(io.BytesIO(text.encode()), columns, **options)


def column(*cells, separator=";", **options):
    text = f"id{separator}x\n" + "".join(f'a{separator}"{cell}"\n' for cell in cells)
    return read(text, ["x"], **options).numbers("x").tolist()


def assert_clean(table):
    labels = table.labels("arm")
    assert table.numbers("score").tolist() == SCORES
    assert [labels.names[code] for code in labels.codes] == ARMS


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file


FORMS = {
    "clean": (CLEAN, ""),
    "tabs": (CLEAN.replace(",", "\t"), ""),
    "bars": (CLEAN.replace(",", "|"), ""),
    "spaces": (CLEAN.replace(",", "  "), ""),
    "decimal commas": (GERMAN, ""),
    "decimal commas and tabs": (GERMAN.replace(";", "\t"), ""),
    "quoted decimal commas": ('"' + GERMAN.replace(";", '","').replace("\n", '"\n"')[:-1], ""),
    "thousands commas": (CLEAN.replace("1234.5", '"1,234.5"'), "was read as 1234.5"),
    "thousands points": (GERMAN.replace("1234,5", "1.234,5"), "was read as 1234.5"),
    "thousands spaces": (GERMAN.replace("1234,5", "1\u202f234,5"), ""),
    "thousands apostrophes": (CLEAN.replace("1234.5", "1'234.5"), ""),
    "unicode minus": (CLEAN.replace("-", "−"), ""),
    "full width": (CLEAN.replace("5.58", "５．５８"), ""),
    "exponent": (CLEAN.replace("0.25", "2.5E-1"), ""),
    "byte-order mark": ('\ufeff"id",arm,score\n' + BODY, ""),
    "sep line": ("\ufeffsep=;\r\n" + GERMAN, "row 1 (above the header)"),
    "crlf": (CLEAN.replace("\n", "\r\n"), ""),
    "cr": (CLEAN.replace("\n", "\r"), ""),
    "no last line end": (CLEAN[:-1], ""),
    "title": ("Score, by arm; pilot\n\n" + GERMAN, "row 1 (above the header)"),
    "title that names the columns": ("arm,score\n" + CLEAN, "row 1 (above the header)"),
    "export details": ("Exported,2024-01-05\nBy,lab 3\n" + CLEAN, "rows 1–2 (above the header)"),
    "empty rows": (CLEAN.replace("\n3", "\n\n,,\n  \n3") + ",,\n\n", "3 empty rows"),
    "empty columns": ("," + CLEAN.replace(",", ",,").replace("\n", ",\n,")[:-1], ""),
    "separator after each data row": (HEADER + BODY.replace("\n", ",\n"), ""),
    "qualtrics": (QUALTRICS, "rows 2–3 (describing the columns)"),
    "questions": (HEADER + "Your ID,Your arm,Rate 1-7\n" + BODY, "row 2 (describing the columns)"),
    "units": (HEADER + ",,kg\n" + BODY, "row 2 (describing the columns)"),
    "total": (CLEAN + "Total,,1257.83\n", "row 8 (summary or footnote)"),
    "mean as a group": (CLEAN + ",MEAN:,209.6\n", "row 8 (summary or footnote)"),
    "statistics": (CLEAN + "\nN,,6\nMean,,209.6\nSD,,502\n", "rows 9–11 (summary or footnote)"),
    "any statistics": (CLEAN + "Overall mean,,210\nMax,,1234.5\nAnzahl,,6\n", "rows 8–10 (summ"),
    "another language": (CLEAN + "Keskiarvo,,209.64\nHajonta,,502.1\n", "rows 8–9 (summary"),
    "no label": (CLEAN + ",,1257.83\n", "row 8 (summary"),
    "means by group": (CLEAN + "Mean,drug,8.2\nMean,placebo,411\n", "rows 8–9 (summary"),
    "subtotal": (CLEAN.replace("\n4", "\nTotal,placebo,1233\n4"), "row 5 (summary or footnote)"),
    "footnote": (CLEAN + '\n"Source: lab 3, autumn, second wave"\n', "row 9 (summary"),
    "two files joined": (CLEAN.replace("\n4", "\n" + HEADER + "4"), "row 5 (the header again)"),
    "joined with their marks": (
        CLEAN.replace("\n4", "\n\ufeff" + HEADER + "4"),
        "row 5 (the header again)",
    ),
    "spaces after quotes": (CLEAN.replace("drug", '"drug" '), ""),
    "spelt-out spread": (CLEAN + "Std. Dev.,,502\n", "row 8 (summary"),
    "abbreviations": (CLEAN + "M,,209.6\nSD,,502\n", "rows 8–9 (summary"),
    "one label for two rows": (CLEAN + "Mean,drug,8.2\n,placebo,411\n", "rows 8–9 (summary"),
    "statistics midway": (CLEAN.replace("\n4", "\nMean,,413\nSD,,712\n4"), "rows 5–6 (summary"),
    "header case": (" ID , Arm ,SCORE \n" + BODY, ""),
    "label case": (CLEAN.replace("4,drug", "4, Drug "), "read 'Drug' as 'drug'"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_table_and_says_what_it_did(form):
    text, note = FORMS[form]
    table = read(text)
    assert_clean(table)
    assert note in " ".join(table.notes) if note else not table.notes


@pytest.mark.parametrize("form", sorted(FORMS.keys() - {"spaces"}))
def test_the_header_is_found_without_column_names(form):
    assert_clean(read(FORMS[form][0], ()))


@settings(max_examples=100)
@given(
    st.lists(st.decimals(-(10**7), 10**7, places=2), min_size=1, max_size=20),
    st.sampled_from([(".", ""), (".", ","), (",", "."), (",", " "), (",", "")]),
    st.sampled_from(",;\t"),
)
def test_numbers_survive_any_notation(values, marks, separator):
    notation = str.maketrans({".": marks[0], ",": marks[1]})
    cells = [f"{value:,.2f}".translate(notation) for value in values]
    assert column(*cells, separator=separator) == [float(value) for value in values]


@settings(max_examples=300)
@given(st.text('xy1,;."\n\r\t -e\x00é', max_size=40), st.sampled_from([(), ("x",), ("x", "y")]))
def test_any_text_is_read_or_refused(text, columns):
    try:
        table = read(text, columns)
        for name in columns or table.names:
            assert len(table.labels(name).codes) == len(table.numbers(name)) == len(table)
    except InputError as error:
        assert str(error).endswith(".")


def test_inch_marks_do_not_hide_a_surplus_cell():
    text = 'id,screen,age,x\n1,"15, matt",20,3\n2,15",17",21,4\n'
    assert read(text.replace('15",', ""), ["x"]).numbers("x").tolist() == [3, 4]
    with pytest.raises(InputError, match="Row 3 of the file has 5 cells"):
        read(text, ["x"])


def test_an_empty_cell_between_spaces_keeps_its_column():
    assert read('a b x\n1 "" 3\n4 5 6\n', ["x"]).numbers("x").tolist() == [3, 6]


def test_one_column_of_decimal_commas_is_not_split():
    assert read("x\n5,58\n6\n7,1\n", ["x"]).numbers("x").tolist() == [5.58, 6, 7.1]


@pytest.mark.parametrize("code", ["", "NA", "N/A", "n/a", ".", "NaN", " ", "#N/A", "#NULL!"])
def test_missing_values(code):
    table = read(CLEAN.replace("placebo,-1.5", f"{code},{code}"))
    assert np.flatnonzero(np.isnan(table.numbers("score"))).tolist() == [1]
    assert table.labels("arm").codes.tolist() == [0, -1, 1, 0, 1, 0]


def test_own_missing_codes_match_as_numbers_or_as_text():
    found = column("1", "-99.0", "refused", "2", missing=[-99, "refused"])
    np.testing.assert_array_equal(found, [1, np.nan, np.nan, 2])


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["1.234", "2.500"], ",", [1.234, 2.5]),
        (["1,234", "0,500"], ";", [1.234, 0.5]),
        (["1,234", "1,234,567"], ",", [1234, 1234567]),
        (["12,345", "150"], ";", [12.345, 150]),
        (["1,234", "2.5"], ",", [1234, 2.5]),
    ],
)
def test_the_column_settles_a_doubtful_number(cells, separator, expected):
    assert column(*cells, separator=separator) == expected


def test_other_columns_settle_a_doubtful_number():
    assert read("x;y\n1,234;0,5\n2,345;1\n", ["x"]).numbers("x").tolist() == [1.234, 2.345]
    assert read("x;y\n1.234;0,5\n2.345;1\n", ["x"]).numbers("x").tolist() == [1234, 2345]


@pytest.mark.parametrize(("mark", "separator"), [(",", ","), (",", "\t"), (".", ";")])
def test_an_ambiguous_number_names_its_place_and_the_option(mark, separator):
    cells = ["3", f"1{mark}234", f"2{mark}500"]
    with pytest.raises(InputError, match=r"'x' has .* row 3 of the file .* ambiguous.*`decimal`"):
        column(*cells, separator=separator)
    assert column(*cells, separator=separator, decimal=mark) == [3, 1.234, 2.5]
    other = ",."[mark == ","]
    assert column(*cells, separator=separator, decimal=other) == [3, 1234, 2500]


@pytest.mark.parametrize(
    "cell",
    ["abc", "5..3", "1_000", "10²", "inf", "5%", "<3", "1 2", "0x1F", "1\n2", "#DIV/0!", "+"],
)
def test_text_among_numbers_is_refused(cell):
    with pytest.raises(InputError, match=r"'x' has .* row 3 of the file \(data row 2\).*not a n"):
        column("1.5", cell, "2")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("-1.5", '"-1,5"'), "row 3 .*decimal mark"),
        (CLEAN.replace("-1.5", "-1,5"), "Row 3 of the file has 4 cells and the header has 3"),
        (CLEAN.replace("5.58", "lost"), "'lost' in row 2"),
        (CLEAN.replace(",12\n", ",did not come back today\n"), "in row 7"),
        (CLEAN.replace("5.58", "1e999"), "row 2 .*limit"),
        (CLEAN.replace("3,placebo", '3,"placebo'), "unclosed quotation mark"),
        (CLEAN.replace("score", "scores"), "no column 'score'. Did you mean 'scores'"),
        (GERMAN.replace("score", "scores"), "Choose from: id, arm, scores"),
        (CLEAN.replace("id", "score"), "Columns 1 and 3 are both called 'score'"),
        ("arm,score\nnew,lost\na,1\na,2\n", "'lost' in row 2"),
        ('arm,score\na,1.234\nb,"5,58"\n', "'1.234' in row 2 .*ambiguous"),
        ("1,2\n3,4\n", "looks like data"),
        ("arm,score" + "," * 20_000, "20,000 columns"),
        (HEADER, "no rows"),
        ("", "empty"),
    ],
)
def test_a_damaged_file_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read(text).numbers("score")


@pytest.mark.parametrize(
    "text",
    [
        "name,x\nAda,1\nBo,2\nMax,3\n",
        "x,smokes\n1,Y\n2,Y\n3,N\n",
        "x,sex\n1,F\n2,F\n3,M\n",
        "x,grade\n1,average\n2,good\n3,average\n",
        "arm,x,comment\na,1,\nb,2,\na,3,average\n",
        "arm,x\nkind,1\nmean,2\nmean,3\n",
        "x,comment\n1,\n2,\n3,this one came in late\n",
    ],
)
def test_data_that_resemble_a_summary_are_kept(text):
    table = read(text, ["x", "arm"] if "arm" in text else ["x"])
    assert table.numbers("x").tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "answers",
    [
        ["poor", "average", "good"],
        ["below average", "average", "above average"],
        ["total", "partial", "none"],
        ["sum", "mean", "max", "count"],
        ["10", "20", "all"],
        ["SD", "CA", "NY"],
        ["", "", "all", "ok"],
    ],
)
@pytest.mark.parametrize("columns", [["x"], ["x", "answer"]])
def test_answers_that_are_also_statistics_are_kept(answers, columns):
    for seed in range(20):
        drawn = np.random.default_rng(seed).choice(answers, 40)
        text = "answer,x\n" + "".join(f"{answer},{i}\n" for i, answer in enumerate(drawn))
        assert len(read(text, columns)) == 40


@pytest.mark.parametrize("word", ["Total", "mean", "all"])
def test_a_word_beside_the_last_row_does_not_remove_it(word):
    assert_clean(read(CLEAN.replace("score\n", "score,note\n")[:-1] + f",{word}\n"))


def test_a_late_group_may_be_called_mean():
    text = "arm,x\n" + "kind,1\n" * 499 + "mean,2\n" * 600
    assert len(read(text, ["arm", "x"])) == 1099


def test_optional_columns_are_kept_if_they_are_there():
    table = read(CLEAN, ["score"], optional={"group": "Arm", "game": "block"})
    assert list(table.columns) == ["id", "arm", "score"]


def test_a_short_row_is_pointed_out():
    table = read(CLEAN.replace(",-1.5", ""))
    assert np.isnan(table.numbers("score")[1])
    assert "more cells than row 3" in table.notes[0]


def test_names_that_the_user_gives_are_taken_literally():
    table = read("g,x\nAA,1\nAa,2\nNA,3\naa,4\n", ["g"])
    assert table.labels("g").codes.tolist() == [0, 0, -1, 0]
    assert table.labels("g", ["AA", "Aa", "aa", "NA"]).codes.tolist() == [0, 1, 2, 3]


def test_labels_that_are_numbers():
    labels = read("g\n1\n2.0\n1.0\n1.10\n1.1\n", {"group": "g"}).labels("g")
    assert labels.names == ("1", "2.0", "1.10", "1.1")
    assert labels.find(2.0, "groups") == 1


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_needs_the_option(encoding):
    data = CLEAN.replace("id", "Nº").encode(encoding)
    with pytest.raises(InputError, match="`encoding`"):
        read_table(io.BytesIO(data), ["score", "arm"])
    assert_clean(read_table(io.BytesIO(data), ["score", "arm"], encoding=encoding))


@pytest.mark.parametrize("encoding", ["klingon", "hex", ""])
def test_an_unknown_encoding(encoding):
    with pytest.raises(InputError, match="Unknown `encoding`"):
        read(CLEAN, encoding=encoding)


def test_standard_input_takes_any_format(monkeypatch):
    for data in (GERMAN.encode(), workbook(data=[["id", "arm", "score"], *ROWS]).getvalue()):
        out, into = os.pipe()
        with os.fdopen(out) as pipe, os.fdopen(into, "wb") as end:
            writer = threading.Thread(target=lambda d=data, e=end: (e.write(d), e.close()))
            writer.start()
            monkeypatch.setattr(sys, "stdin", pipe)
            assert_clean(read_table("-", ["score", "arm"]))
            writer.join()


def test_a_workbook_with_notes_a_title_and_a_total():
    rows = [[], [None, "Pilot"], [None, "id", "Arm", "Score"], *([None, *row] for row in ROWS)]
    book = workbook(empty=[], notes=[["Read me"]], data=[*rows, [None, "Total", None, 1257.83]])
    for sheet in (None, "Data", 3):
        table = read_table(book, ["score", "arm"], sheet=sheet)
        assert_clean(table)
        assert table.place(0) == "row 4 of the file (data row 1)"
    with pytest.raises(InputError, match=r"No sheet is 'dat'\. Did you mean 'data'"):
        read_table(book, ["score"], sheet="dat")


def edited(file, edit):
    book = openpyxl.load_workbook(file)
    edit(book)
    book.save(file := io.BytesIO())
    return file


def test_the_sheet_of_data_is_preferred_to_hidden_ones_and_codebooks():
    file = workbook(
        old=[["id", "arm", "score"], ROWS[0]],
        codes=[["variable", "meaning"], ["score", "mood"], ["id", "who"]],
        data=[["id", "arm", "score"], *ROWS],
    )
    file = edited(file, lambda book: setattr(book["old"], "sheet_state", "hidden"))
    assert read_table(file, ["score"]).numbers("score").tolist() == SCORES
    with pytest.raises(InputError, match=r"Did you mean 'score'.*Read sheet 'data'.*'codes'"):
        read_table(file, ["scor"])


def test_a_header_of_two_rows():
    top = [["id", "arm", "Mood", None, "Pain", None], [None, None, "score", "late", "now", "late"]]
    file = workbook(data=[*top, *([*row, 1, 2, 3] for row in ROWS)])
    assert_clean(read_table(file, ["score", "arm"]))
    assert read_table(file, ["pain late", "arm"]).numbers("pain late").tolist() == [3] * 6
    with pytest.raises(InputError, match=r"Mood late.*Pain late"):
        read_table(file, ["late"])


def test_a_name_merged_down_a_column_stands_in_each_row():
    rows = [[None, arm, score] for arm, score in zip(ARMS, SCORES, strict=True)]
    file = workbook(data=[[], [None, "arm", "score"], *rows])
    file = edited(file, lambda book: book["data"].merge_cells("B4:B5"))
    assert_clean(read_table(file, ["score", "arm"]))


def test_a_small_workbook_that_spans_too_many_cells():
    file = workbook(data=[["id", "arm", "score"], *ROWS])
    stray = edited(file, lambda book: book["data"].cell(1_000_000, 90, "x"))
    with pytest.raises(InputError, match=r"30,000,000 cells.*stray"):
        read_table(stray, ["score"])
    styled = edited(file, lambda book: setattr(book["data"]["XFD9999"], "number_format", "0.0"))
    assert_clean(read_table(styled, ["score", "arm"]))


def test_numbers_in_a_workbook_are_never_ambiguous():
    values = [1.234, 870, 2.345, 1e-7, 0.1 + 0.2]
    for rows in (values, values[:3]):
        table = read_table(workbook(data=[["x"], *([x] for x in rows)]), ["x"])
        assert table.numbers("x").tolist() == pytest.approx(rows, rel=1e-15)
    mixed = workbook(data=[["x"], [1.234], ["5,58"]])
    for decimal in (None, ","):
        assert read_table(mixed, ["x"], decimal=decimal).numbers("x").tolist() == [1.234, 5.58]


@pytest.mark.parametrize("cell", [datetime.date(2024, 5, 1), "#DIV/0!"])
def test_a_date_or_an_error_in_a_workbook_is_no_number(cell):
    with pytest.raises(InputError, match=r"row 3 .* not a number"):
        read_table(workbook(data=[["x"], [1.5], [cell], [2]]), ["x"]).numbers("x")


def test_spss_labels_and_declared_missing_values(tmp_path):
    frame = pd.DataFrame({"Arm": [2.0, 1, 9, 2], "score": [1.234, -99, 3, 4]})
    pyreadstat.write_sav(
        frame,
        tmp_path / "upload",
        variable_value_labels={"Arm": {1: "drug", 2: "placebo", 9: "unknown"}},
        missing_ranges={"Arm": [9], "score": [{"lo": -100, "hi": -1}]},
    )
    table = read_table(tmp_path / "upload", ["arm", "score"])
    labels = table.labels("arm")
    assert (labels.names, labels.codes.tolist()) == (("placebo", "drug"), [0, 1, -1, 0])
    assert labels.find("drug", "groups") == labels.find("1", "groups") == 1
    np.testing.assert_array_equal(table.numbers("score"), [1.234, np.nan, 3, 4])


def test_own_missing_codes_match_in_any_case_and_by_value_label(tmp_path):
    table = read("g,x\na,1\nUnknown,Refused\na,2\n", ["g", "x"], missing=["refused", "UNKNOWN"])
    assert np.isnan(table.numbers("x")[1])
    assert table.labels("g").names == ("a",)
    labels = {"x": {9: "Refused"}}
    pyreadstat.write_sav(pd.DataFrame({"x": [1, 9]}), tmp_path / "f", variable_value_labels=labels)
    table = read_table(tmp_path / "f", ["x"], missing="refused")
    assert np.isnan(table.numbers("x")[1])
    assert table.labels("x").codes.tolist() == [0, -1]


@pytest.mark.parametrize("version", [10, 12, 15])
def test_stata_labels_and_extended_missing_values(tmp_path, version):
    pyreadstat.write_dta(
        pd.DataFrame({"arm": [2, 1, 2], "score": [1.5, "a", 3.0]}),
        tmp_path / "upload",
        version=version,
        variable_value_labels={"arm": {1: "drug", 2: "placebo"}},
        missing_user_values={"score": ["a"]},
    )
    table = read_table(tmp_path / "upload", ["arm", "score"])
    assert table.labels("arm").names == ("placebo", "drug")
    np.testing.assert_array_equal(table.numbers("score"), [1.5, np.nan, 3])


def test_broken_binary_files(tmp_path):
    pyreadstat.write_sav(pd.DataFrame({"x": range(500)}), tmp_path / "whole.sav")
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as file:
        file.writestr("x.csv", CLEAN)
    cut = [(tmp_path / "whole.sav").read_bytes()[:-900], workbook(a=[["x"], [1]]).getvalue()[:900]]
    for data in [*cut, archive.getvalue(), b"<stata_dta>x", b"\xd0\xcf\x11\xe0" + bytes(600)]:
        with pytest.raises(InputError, match="cannot be read"):
            read_table(io.BytesIO(data), ["x"])


def test_paths_that_cannot_be_read(tmp_path):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(InputError, match=r"Cannot read|holds no data files"):
            read_table(path)


@pytest.mark.parametrize(
    "source",
    [
        {"x": [1.5, None, 3], "g": ["a", None, "b"]},
        {"x": np.ma.masked_equal([1.5, 9, 3], 9), "g": ("a", np.nan, "b")},
        pd.DataFrame({"x": pd.array([1.5, None, 3]), "g": pd.Categorical(["a", None, "b"])}),
        pd.DataFrame({"x": ["1.5", None, "3"], "g": pd.array(["a", None, "b"])}, index=[7, 3, 5]),
        pl.DataFrame({"x": [1.5, None, 3], "g": pl.Series(["a", None, "b"], dtype=pl.Categorical)}),
        np.array([(1.5, "a"), (np.nan, ""), (3, "b")], dtype=[("x", float), ("g", "U1")]),
    ],
)
def test_tables_in_memory(source):
    table = read_table(source, ["X", "g"])
    np.testing.assert_array_equal(table.numbers("x"), [1.5, np.nan, 3])
    assert table.labels("g").codes.tolist() == [0, -1, 1]


def test_a_boolean_column_is_numbers_and_labels():
    table = read_table(pd.DataFrame({"b": [True, False]}))
    assert table.numbers("b").tolist() == [1, 0]
    assert table.labels("b").find(False, "groups") == table.labels("b").find(0, "groups") == 1


@pytest.mark.parametrize(
    "cells",
    [
        ["10", "2", "3"],
        ["P10", "P2", "p3"],
        ["2024-03-01T09:00:00+00:00", "2024-03-01T10:00:00+02:00", "2024-03-01 08:30"],
        ["01.04.2024 08:00", "02.03.2024 09:00", "03.03.2024"],
        ["1/2/2025", "3/13/2024 9:05", "3/13/2024 1:05 PM"],
        ["1 Apr 2024", "2 Mar 2024", "3 Mar 2024"],
        ["14:00", "9:05", "10:00"],
        ["2024-03-10_09h00.00.120", "2024-03-02_11h00.00.120", "2024-03-02_22h00.00.120"],
        ["2024_Apr_01_0900", "2024_Mar_02_1100", "2024_Mar_02_2200"],
        [
            f"2024/03/01 {time} PM GMT+{zone}"
            for time, zone in [("3:08", 1), ("3:30", 3), ("1:00", 0)]
        ],
        ["01/03/2024, 09:05:07", "20/02/2024, 09:05:07", "20/02/2024, 10:00:00"],
        ["2024-03-01 09:05:07 UTC", "2024-02-20 09:05:07 UTC", "2024-02-20 10:05:07 UTC"],
        [datetime.date(2024, 3, day) for day in (9, 1, 2)],
        pd.to_datetime(["2024-03-09", "2024-03-01", "2024-03-02"]),
        pd.to_datetime(["2024-03-09", "2024-03-01", "2024-03-02"]).tz_localize("Europe/Oslo"),
        pd.to_timedelta(["25h", "2h", "3h"]),
    ],
)
def test_orders(cells):
    assert np.argsort(read_table({"when": cells}).ranks("when")).tolist() == [1, 2, 0]


@pytest.mark.parametrize(
    ("cells", "form"),
    [
        (["02/01/2024", "01/02/2024"], "%d/%m/%Y"),
        (["20.10", "01.11"], "%d.%m"),
        (["20.02", "01.03"], "%d.%m"),
        (["week 9 of 2023", "week 1 of 2024"], "week %d of %Y"),
    ],
)
def test_an_order_in_doubt_asks_for_the_format(cells, form):
    text = "when,x\n" + "".join(f"{cell},1\n" for cell in cells)
    with pytest.raises(InputError, match=r"'when' has .* row \d of the file.*`date_format`"):
        read(text, {"order": "when"}).ranks("when")
    assert np.diff(read(text, {"order": "when"}, date_format=form).ranks("when")) > 0


def test_an_order_that_no_reading_changes_needs_no_format():
    assert np.argsort(read_table({"d": ["01/03/2024", "01/02/2024"]}).ranks("d")).tolist() == [1, 0]
    assert np.diff(read_table({"d": [20.02, 1.03]}, decimal=".").ranks("d")) < 0
    with pytest.raises(InputError, match="'early' in row 1, which gives no order"):
        read_table({"d": ["early", "late"]}).ranks("d")
    with pytest.raises(InputError, match="`date_format` is not valid"):
        read_table({"d": ["early", "late"]}, date_format="%Q").ranks("d")


def test_limits(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(LIMITS["bytes"] + 1)
    with pytest.raises(InputError, match="limit of 1,000,000,000 bytes"):
        read_table(tmp_path / "huge.csv")
    monkeypatch.setitem(LIMITS, "bytes", 1000)
    with pytest.raises(InputError, match="limit"):
        read_table(workbook(data=ROWS))
    monkeypatch.setitem(LIMITS, "rows", 5)
    with pytest.raises(InputError, match="limit of 5 rows"):
        read(CLEAN)


def test_codes_without_a_column_spare_ids_and_the_order():
    text = "id,age,x\n98,99,1\n99,30,99\n100,31,0\n"
    table = read(text, ["id", "age", "x"], missing=99)
    assert table.ids("id").names == ("98", "99", "100")
    assert table.ranks("id").tolist() == [98, 99, 100]
    np.testing.assert_array_equal(table.numbers("x"), [1, np.nan, 0])
    for missing in ({"Age": [99]}, "age=99"):
        table = read(text, ["age", "x"], missing=missing)
        assert np.isnan(table.numbers("age")[0])
        assert table.numbers("x").tolist() == [1, 99, 0]
    with pytest.raises(InputError, match="no column 'aeg'"):
        read(text, ["x"], missing="aeg=99")


@pytest.mark.parametrize("code", ["99.9", "99,9", 99.9])
def test_a_missing_code_matches_with_either_decimal_mark(code):
    assert np.isnan(column("1,2", "99,9", missing=code, decimal=",")[1])


@pytest.mark.parametrize(
    ("codes", "scale"), [([-99, -98], 1), ([888], 1), ([99999], 1), ([-99], 900)]
)
def test_a_far_value_that_looks_like_a_code_is_refused(codes, scale):
    data = {"x": [*(scale * np.array([0.2, 1.5, 1.1, 1.4, 0.9, 1.3])), *codes]}
    with pytest.raises(InputError, match=r"row 7, far from .*`missing`.*`keep_values`"):
        read_table(data).measurements("x")
    assert np.isnan(read_table(data, missing=codes).measurements("x")[6:]).all()
    assert read_table(data, keep_values=codes).measurements("x").tolist() == data["x"]
    assert np.isnan(read_table(data).measurements("x", np.arange(len(data["x"])) < 6)[6])


def test_a_code_among_its_neighbours_is_a_value():
    assert read_table({"x": [71, 85, 99, 60, 88, 93]}).measurements("x")[2] == 99


def test_an_integer_na_from_r_is_missing():
    values = np.array([1, -(2**31), 3], dtype=np.int32)
    for source in ({"x": values}, {"x": values.tolist()}, pd.DataFrame({"x": values})):
        np.testing.assert_array_equal(read_table(source).numbers("x"), [1, np.nan, 3])
        assert read_table(source).labels("x").codes.tolist() == [0, -1, 1]


def test_cells_outside_the_chosen_rows_are_not_judged():
    table = read("id,x\n1,1\n2,timeout\n3,3\n", ["x"])
    np.testing.assert_array_equal(table.numbers("x", np.array([1, 0, 1], bool)), [1, np.nan, 3])


def test_ids_stay_as_they_are_written():
    ids = ("007", "7", "1.1", "1.10", "12345678901234567890", "12345678901234567891")
    text = "who,x\n" + "".join(f"{who},1\n" for who in ids)
    assert read(text, {"subject": "who", "value": "x"}).ids("who").names == ids


def test_text_in_cells_is_left_alone():
    text = f'x,said,long\n1,"said ""no"" , then",{"a" * 200_000}\n\n2,"two\nlines" ,b\n'
    table = read(text, ["x", "said"])
    assert table.columns["said"].tolist() == ['said "no" , then', "two\nlines"]
    assert table.place(1) == "row 4 of the file (data row 2)"


@pytest.mark.parametrize(
    "text", ["none,61.31\nnone,51.58\ndrug,54\n", "Al,yes\nBo,yes\nCy,no\n", "Al,61\nBo,5\nCy,7\n"]
)
def test_a_file_without_a_header(text):
    for attempt in (lambda: read(text, ()), lambda: preview(io.BytesIO(text.encode()))):
        with pytest.raises(InputError, match=r"Row 1 looks like data.*`header`"):
            attempt()
    assert len(read(text, ["column 2"], header=0)) == 3
    assert len(read(text, (), header=1)) == 2


def test_a_stated_header_that_is_an_empty_row():
    with pytest.raises(InputError, match=r"Row 2 is empty.*`header`"):
        read("Pilot\n\n" + CLEAN, (), header=2)


@pytest.mark.parametrize("first", ["P1,<0.5,<0.5", "P1,absent,absent", "Al,<0.5,<0.5"])
def test_a_first_row_of_text_is_not_taken_for_units(first):
    with pytest.raises(InputError, match=r"row 2 of the file.*not a number"):
        read(f"id,pre,post\n{first}\nP2,1.2,2\nP3,0.9,1.4\n", ["pre", "post"]).numbers("pre")


@pytest.mark.parametrize(
    ("sheets", "names"),
    [
        (
            {
                "notes": [["Read me"], ["See data"]],
                "data": [["Pilot"], [], ["id", "arm", "score"], *ROWS],
            },
            ("id", "arm", "score"),
        ),
        (
            {"data": [["Yield"], [], ["farm", 2022, 2023], ["F0", 7, 2], ["F1", 4, 5]]},
            ("farm", "2022", "2023"),
        ),
        (
            {"data": [[None, "Mood", None, "Pain"], ["id", "pre", "post", "pre"], [1, 2, 3, 4]]},
            ("id", "Mood pre", "post", "Pain pre"),
        ),
    ],
)
def test_a_preview_chooses_the_sheet_and_the_header_that_named_columns_do(sheets, names):
    shown = preview(file := workbook(**sheets), rows=1)
    assert (shown.names, shown.sheet, len(shown.rows)) == (names, "data", 1)
    assert read_table(file, names[1:]).names == names
    assert sheet_names(file) == tuple(sheets)
    assert sheet_names(io.BytesIO(CLEAN.encode())) == ()


def test_merged_numbers_are_names_in_each_row_but_one_measurement():
    file = workbook(data=[["g", "y"], [1, 0.5], [None, 0.7], [2, 0.9], [None, None]])
    file = edited(file, lambda book: [book["data"].merge_cells(r) for r in ("A2:A3", "A4:A5")])
    assert read_table(file, {"group": "g", "value": "y"}).labels("g").codes.tolist() == [0, 0, 1]
    np.testing.assert_array_equal(read_table(file, {"value": "g"}).numbers("g"), [1, np.nan, 2])


def test_merged_cells_in_an_opendocument_sheet():
    def cell(value, span=1):
        kind = f'office:value-type="float" office:value="{value}"'
        kind = 'office:value-type="string"' if isinstance(value, str) else kind
        attributes = f'{kind} table:number-rows-spanned="{span}"'
        return f"<table:table-cell {attributes}><text:p>{value}</text:p></table:table-cell>"

    rows = [cell("g") + cell("y"), cell(1, 2) + cell(5), "<table:covered-table-cell/>" + cell(6)]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><table:table table:name="data">'
            + "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
            + "</table:table></office:document-content>",
        )
    assert read_table(file, {"group": "g", "value": "y"}).labels("g").codes.tolist() == [0, 0]


def test_a_formula_that_was_never_calculated():
    file = workbook(data=[["a", "twice"], [1, "=2*A2"], [2, "=2*A3"]])
    with pytest.raises(InputError, match=r"'twice' has a formula .* row 2.*save it in Excel"):
        read_table(file, ["twice"])
    assert read_table(file, ["a"]).numbers("a").tolist() == [1, 2]


@pytest.mark.parametrize(
    "data", [b"%PDF-1.4\nx\n1\n", bytes(32) + b"SAS FILE", b"\x1f\x8b\x08\xff"]
)
def test_another_format_is_told_which_are_read(data):
    with pytest.raises(InputError, match=r"formats are CSV.*If it is text.*`encoding`"):
        read_table(io.BytesIO(data), ["x"])


def test_stata_labels_of_an_integer_column(tmp_path):
    frame = pd.DataFrame({"ok": np.array([0, 1, 0], dtype=np.int8)})
    frame.to_stata(tmp_path / "f", write_index=False, value_labels={"ok": {0: "hit", 1: "miss"}})
    assert read_table(tmp_path / "f", ["ok"], encoding="latin-1").labels("ok").names == (
        "hit",
        "miss",
    )


def test_spss_dates_and_durations_stay_numbers(tmp_path):
    frame = pd.DataFrame({"when": [1e13, 1.3e10], "took": [90_000.0, 7200]})
    formats = {"when": "DATETIME20", "took": "TIME8"}
    pyreadstat.write_sav(frame, tmp_path / "f", variable_format=formats)
    assert read_table(tmp_path / "f").numbers("took").tolist() == [90_000, 7200]


def test_a_folder_is_stacked_in_natural_order(tmp_path):
    (tmp_path / "p10.csv").write_text("x,id\n10,c\n")
    (tmp_path / "p2.csv").write_text("Pilot\nID;X;more\nb;2,5;0\nb;3;0\n")
    (tmp_path / "P1.xlsx").write_bytes(workbook(data=[["id", "x"], ["a", 1]]).getvalue())
    (tmp_path / "p11.csv").write_text("x,id\n")
    (tmp_path / "p12.csv").write_text("x,id\n\n12,d")
    for other in ("p2.log", ".hidden.csv", "~$P1.xlsx"):
        (tmp_path / other).write_text("no data")
    table = read_table(tmp_path, ["x", "id"])
    assert table.numbers("x").tolist() == [1, 2.5, 3, 10, 12]
    assert table.labels("id").names == tuple("abcd")
    assert [table.files[f] for f in table.file] == [
        "P1.xlsx",
        *["p2.csv"] * 2,
        "p10.csv",
        "p12.csv",
    ]
    assert table.place(4) == "row 3 of p12.csv"
    assert table.notes[:2] == ["Did not read p2.log.", "No data are in p11.csv."]
    listed = [str(tmp_path / "p10.csv"), tmp_path / "p2.csv"]
    assert read_table(listed, ["x"], skip_rows="p2.csv:3").numbers("x").tolist() == [3, 10]
    assert is_table(listed)
    assert not is_table(["yes", ".", "no"])


def test_files_that_alternate_between_layouts_keep_their_order(tmp_path):
    for i in range(450):
        (tmp_path / f"{i}.csv").write_text(f"id,x\np,{i}\n" if i % 3 else f"x,id\n{i},p\n")
    table = read_table(tmp_path, ["x"])
    assert table.numbers("x").tolist() == table.file.tolist() == list(range(450))
    assert table.files[:3] == ("0.csv", "1.csv", "2.csv")


def test_files_that_do_not_belong_together_are_named(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN)
    (tmp_path / "b.csv").write_text("id,mood\n1,2\n")
    with pytest.raises(InputError, match=r"In b\.csv: There is no column 'score'"):
        read_table(tmp_path, ["score"])
    (tmp_path / "a.xlsx").write_bytes(workbook(data=[["score"], [1]]).getvalue())
    for source in (tmp_path, [tmp_path / "a.csv"] * 2):
        with pytest.raises(InputError, match="may hold the same data"):
            read_table(source, ["score"])


@settings(max_examples=150)
@given(
    st.lists(
        st.sampled_from(["1,234", "1.234", "5,58", "5.58", "870", "1.204,5", "1,204.5"]),
        min_size=2,
        max_size=5,
    ),
    st.lists(st.sampled_from(["7", "0,5", "0.5"]), min_size=5, max_size=5),
    st.sampled_from(",;\t"),
)
@example(["1.234", "5,58", "1,234"], ["0.5", "7", "7", "7", "7"], ";")
def test_appending_never_changes_an_earlier_number(cells, others, separator):
    lines = [
        f'"{x}"{separator}"{y}"\n' for x, y in zip(["x", *cells], ["y", *others], strict=False)
    ]
    earlier = []
    for count in range(2, len(lines) + 1):
        with contextlib.suppress(InputError):
            found = read("".join(lines[:count]), ["x"]).numbers("x").tolist()
            assert found[: len(earlier)] == earlier
            earlier = found


def test_a_copy_of_a_file_is_refused_unless_chance_explains_it(tmp_path):
    for name in "p1.csv", "p1 (1).csv":
        (tmp_path / name).write_text(CLEAN)
    with pytest.raises(InputError, match=r"p1.*\.csv is a copy of p1"):
        read_table(tmp_path, ["score"])
    for name in "p1.csv", "p1 (1).csv":
        (tmp_path / name).write_text("correct\n1\n1\n0\n1\n1\n1\n")
    assert len(read_table(tmp_path, ["correct"])) == 12


@pytest.mark.parametrize(("low", "high", "value"), [(400, 600, 999), (18, 25, 66), (60, 75, 99)])
def test_a_long_tail_is_no_missing_code(low, high, value):
    assert read_table({"x": [*np.linspace(low, high, 40), value]}).measurements("x")[-1] == value
