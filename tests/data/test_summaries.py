"""Summaries are set aside on their label and numbers, doubtful rows refused, and data kept."""

import io

import numpy as np
import pandas as pd
import pytest

from stopwise import InputError, read_table

X = np.random.default_rng(0).normal(50, 8, 24).round(2)
IDS = [f"P{i}" for i in range(1, 25)]
NAMES = [f"{a}{b}" for a in ("Al", "Bo", "Cy", "Di") for b in ("an", "el", "is", "or", "us", "ya")]
MEAN, TOTAL, SD = f"{X.mean():.2f}", f"{X.sum():.2f}", f"{X.std(ddof=1):.2f}"


def lines(labels, values=X):
    return "".join(f"{label},{x}\n" for label, x in zip(labels, values, strict=True))


def values(text, columns=("x",), **options):
    return read_table(io.BytesIO(text.encode()), columns, **options).numbers("x").tolist()


@pytest.mark.parametrize("labels", [IDS, NAMES, range(1, 25)], ids=["codes", "names", "numbers"])
@pytest.mark.parametrize(
    "ending", [f"Total,{TOTAL}\n", f"\nMean,{MEAN}\nSD,{SD}\nN,24\n", f"Grand average,{X.mean()}\n"]
)
def test_a_true_summary_is_set_aside_in_files_and_frames(labels, ending):
    text = "who,x\n" + lines(labels) + ending
    assert values(text) == X.tolist()
    for index in None, "who":
        assert len(read_table(pd.read_csv(io.StringIO(text), index_col=index), ["x"])) == 24


def test_subtotals_and_rows_added_below_them():
    north, south = lines(["North"] * 12, X[:12]), lines(["South"] * 12, X[12:])
    text = f"site,x\n{north}North Total,{X[:12].sum():.2f}\n{south}South Total,{X[12:].sum():.2f}\n"
    assert values(f"{text}Grand Total,{TOTAL}\n", {"group": "site", "value": "x"}) == X.tolist()
    assert values(f"id,x\n{lines(IDS)}Mean,{MEAN}\nL1,3\nL2,4\n") == [*X, 3, 4]


def test_each_file_has_its_own_total(tmp_path):
    for name, part in ("a", slice(12)), ("b", slice(12, 24)):
        text = f"id,x\n{lines(IDS[part], X[part])}Total,{X[part].sum():.2f}\n"
        (tmp_path / f"{name}.csv").write_text(text)
    table = read_table(tmp_path, ["x"])
    assert table.numbers("x").tolist() == X.tolist()
    assert table.notes == ["Set aside row 14 of a.csv, row 14 of b.csv (summary or footnote)."]


@pytest.mark.parametrize(
    ("labels", "ending", "rows"),
    [
        (IDS, "Mean,12.5\n", "26"),
        (IDS, ",0\n,0\n,0\n", "26-28"),
        (IDS, f"Mean,{MEAN}\np-value,0.3\n", "27"),
        (IDS, f"Summe,{X[:-1].sum():.2f}\n", "26"),
        (IDS, "Mean of group 1,48\n", "26"),
        (NAMES, f",{MEAN}\n", "26"),
        (NAMES, f"Total,{X[:-1].sum():.2f}\n", "26"),
        (NAMES, f"Mean,{X[:-1].mean():.2f}\n", "26"),
        (NAMES, f"Gesamt,{TOTAL}\n", "26"),
        (NAMES, f"Moyenne,{X.mean()}\n", "26"),
    ],
)
def test_a_doubtful_row_is_refused_until_it_is_kept_or_skipped(labels, ending, rows):
    text = "who,x\n" + lines(labels) + ending
    with pytest.raises(InputError, match=f"`skip_rows` to {rows} .*`keep_rows` to {rows} "):
        values(text)
    assert values(text, skip_rows=rows) == X.tolist()
    assert values(text, keep_rows=rows)[-1] == float(ending.rpartition(",")[2])


@pytest.mark.parametrize("ending", [",,,0\n" * 3, "7,,,0\n8,,,0\n", "7,,,0\n8,,,0\n9,1,3,2\n"])
def test_a_formula_filled_down_is_refused(ending):
    text = "id,pre,post,x\n" + "".join(f"{i},{i},{2 * i},{i}\n" for i in range(1, 7)) + ending
    with pytest.raises(InputError, match=r"rows 8–.* filled down"):
        values(text)


def test_words_alone_and_numbers_alone_remove_nothing():
    words = ["kind", "warm", "mean", "cold", "total", "average", "rude", "Max"]
    ratings = [1.2, 0.4, -2.1, 1.7, 0.9, -1.5, 2.2, 1.3]
    for count in range(1, 9):
        assert values("word,x\n" + lines(words[:count], ratings[:count])) == ratings[:count]
    assert values(f"id,x\n{lines(IDS)}P25,{MEAN}\n") == [*X, float(MEAN)]
    assert len(read_table({"x": [*X, X.mean()]})) == 25


@pytest.mark.parametrize("digits", [0, 1, 3])
def test_a_growing_file_of_real_values_keeps_every_row(digits):
    rng = np.random.default_rng(digits)
    drawn, groups = rng.normal(3, 1, 60).round(digits), rng.choice(["consumer", "mean"], 60)
    for count in range(8, 61):
        text = "g,x\n" + lines(groups[:count], drawn[:count])
        assert values(text, {"group": "g", "value": "x"}) == drawn[:count].tolist()


@pytest.mark.parametrize("outcomes", [X, np.arange(24) % 2, np.arange(24) % 5])
def test_an_id_without_digits_is_still_a_participant(outcomes):
    codes = [*["a1f", "9bc", "c3d", "7e2", "ab4"], *NAMES[5:]]
    for labels in codes, [*IDS[:12], "pilot", *IDS[13:]]:
        assert values("id,x\n" + lines(labels, outcomes)) == outcomes.tolist()


def test_a_long_answer_is_no_footnote():
    table = read_table(io.BytesIO(b"x\nagree\nagree\ndo not agree at all\n"), ["x"])
    assert table.labels("x").codes.tolist() == [0, 0, 1]


@pytest.mark.parametrize(("outcomes", "ending"), [(X, ",,0\n"), (np.arange(24) % 2, ",,0\n" * 4)])
def test_a_real_zero_beside_missing_details_is_kept(outcomes, ending):
    rows = [f"{20 + 3 * i % 7},{60 + i % 5},{x}\n" for i, x in enumerate(outcomes)]
    assert values(f"age,weight,x\n{''.join(rows)}{ending}") == [*outcomes, *[0] * ending.count("0")]


def test_any_formula_that_repeats_itself_below_the_data_is_refused():
    rows = [f"{i},{i % 5},{abs(i - 3 * (i % 5)) + 1}\n" for i in range(24)]
    with pytest.raises(InputError, match="filled down"):
        values(f"a,b,x\n{''.join(rows)}" + ",,1\n" * 6)


def test_subtotals_of_a_few_small_numbers_are_never_taken_for_data():
    with pytest.raises(InputError, match=r"Row 4 .* equals a statistic"):
        values("site,x\nA,1\nA,2\nA Total,3\nB,3\nB,5\nB Total,8\nGrand Total,11\n")
