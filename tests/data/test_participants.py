"""From rows to participants, against pandas and SciPy. All data are simulated."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats
from support import log_bf_close

import stopwise as sw
from stopwise.cli.main import main
from stopwise.data.spec import DataSpec

ONE, TWO = sw.OneSampleT(), sw.TwoSampleT()
BY_ID = {"value": "rt", "subject": "id"}


def trials(people=12, each=36, seed=0):
    rng, rows = np.random.default_rng(seed), people * each
    who = np.repeat(rng.permutation(people), each)
    frame = pd.DataFrame(
        {
            "id": [f"P{code}" for code in who],
            "arm": np.where(who % 2, "drug", "placebo"),
            "congruent": np.arange(rows) % 2,
            "dose": np.resize(["low", "mid", "high"], rows),
            "correct": (rng.random(rows) < 0.85).astype(int),
            "day": 100 - who,
        }
    )
    return frame.assign(rt=rng.gamma(9, 0.06, rows) - 0.04 * frame.congruent + who / 90)


def one_sample(scores):
    return log_bf_close(ONE.log_bf(t=stats.ttest_1samp(scores, 0).statistic, n=len(scores)))


def cells(frame, by, summary="mean"):
    return frame.pivot_table("rt", "id", by, summary).reindex(frame.id.unique())


@pytest.mark.parametrize("summary", ["mean", "median"])
def test_each_participant_is_one_observation_in_the_order_of_first_rows(summary):
    data = trials().sample(frac=1, random_state=1)
    result = sw.monitor(TWO, data, group="arm", summary=summary, **BY_ID)
    expected = data.groupby("id", sort=False).agg({"arm": "first", "rt": summary})
    scores = result.scores()
    assert scores.subject.tolist() == expected.index.tolist()
    assert scores.group.tolist() == expected.arm.tolist()
    np.testing.assert_allclose(scores.score, expected.rt)
    t = stats.ttest_ind(*(part.rt for _, part in expected.groupby("arm"))).statistic
    assert result.log_bf == log_bf_close(TWO.log_bf(t=t, n=6))


@pytest.mark.parametrize(
    ("within", "by", "weights"),
    [
        ({"congruent": [0, 1]}, "congruent", {0: 1, 1: -1}),
        ("dose=HIGH,low", "dose", {"high": 1, "low": -1}),
        ("dose=low:-1,mid:2,high:-1", "dose", {"low": -1, "mid": 2, "high": -1}),
        ({"dose": {"low": -1, "mid": 0, "high": 1}}, "dose", {"low": -1, "high": 1}),
        (
            ["dose=mid,low", "congruent=0,1"],
            ["dose", "congruent"],
            {("mid", 0): 1, ("mid", 1): -1, ("low", 0): -1, ("low", 1): 1},
        ),
    ],
)
def test_contrasts_within_participants(within, by, weights):
    data = trials()
    means = cells(data, by)
    expected = sum(weight * means[cell] for cell, weight in weights.items())
    result = sw.monitor(sw.PairedT(), data, within=within, **BY_ID)
    np.testing.assert_allclose(result.scores().score, expected)
    assert result.log_bf == one_sample(expected)


def test_a_contrast_can_be_compared_between_groups_or_correlated():
    data = trials()
    effect = cells(data, "congruent") @ np.array([1, -1])
    options = {"subject": "id", "within": "congruent=0,1"}
    mixed = sw.monitor(TWO, data, value="rt", group="arm", **options)
    np.testing.assert_allclose(mixed.scores().score, effect)
    once = data.assign(day=data.day.where(~data.id.duplicated()))
    related = sw.monitor(sw.Correlation(), once, x="day", y="rt", **options)
    r = np.corrcoef(data.groupby("id", sort=False).day.first(), effect)[0, 1]
    assert related.evidence.statistics["r"] == pytest.approx(r)


def test_equal_differences_are_no_variance():
    data = {"id": [1, 1, 2, 2, 3, 3], "c": [0, 1] * 3, "rt": [0.9, 0.8, 0.7, 0.6, 100.3, 100.2]}
    with pytest.raises(sw.InputError, match="is constant"):
        sw.monitor(ONE, data, within="c=0,1", **BY_ID)


@pytest.mark.parametrize(
    ("where", "query"),
    [
        (["correct = 1", "rt>=0.3", "rt < 1"], "correct == 1 and 0.3 <= rt < 1"),
        (["dose != 'Mid'", "RT ≤ 0.9"], "dose != 'mid' and rt <= 0.9"),
        ("correct == TRUE", "correct == 1"),
        (["id != P3", "id != P77"], "id != 'P3'"),
        (["correct = 1", "mean(correct) >= 0.85"], "correct == 1 and accuracy >= 0.85"),
        (["count() >= 30", "dose = low"], "rows >= 30 and dose == 'low'"),
        ("note != redo", "note != 'redo'"),
        ("note = NA", "note.isna()"),
    ],
)
def test_where(where, query):
    data = trials().iloc[10:].assign(note=lambda frame: frame.dose.map({"low": "redo"}))
    people = data.groupby("id").correct
    kept = data.assign(accuracy=people.transform("mean"), rows=people.transform("size")).query(
        query
    )
    result = sw.monitor(ONE, data, where=where, **BY_ID)
    assert result.log_bf == one_sample(kept.groupby("id").rt.mean())
    assert result.account.rows_used == len(kept) < len(data)


def test_everyone_is_accounted_for():
    data = trials()
    data.loc[data.id == "P1", "rt"] = np.nan
    data.loc[data.id == "P2", "correct"] = 0
    data.loc[data.id == "P4", "arm"] = "waiting"
    data = data[(data.id != "P3") | (data.congruent == 0)]
    names = {"group": "arm", "treatment": "drug", "control": "placebo", **BY_ID}
    result = sw.monitor(TWO, data, where="mean(correct) > 0.5", within="congruent=0,1", **names)
    assert [(one.rows, one.participants) for one in result.account.exclusions] == [
        (36, ("P2",)),
        (36, ("P4",)),
        (36, ("P1",)),
        (18, ("P3",)),
    ]
    assert result.account.rows_used == result.scores().rows.sum() == 8 * 36
    assert "414 rows and 12 participants; used 288 rows of 8 participants" in str(result)
    assert "lacks a cell" in result.summary().methods


def test_rows_that_are_filtered_out_need_no_numbers():
    data = trials().astype({"rt": object})
    data.loc[data.correct == 0, "rt"] = "timeout"
    result = sw.monitor(ONE, data, where=["rt > 0", "correct = 1"], **BY_ID)
    assert result.account.rows_used == data.correct.sum()


def test_order_ranks_participants_by_their_earliest_row():
    result = sw.monitor(ONE, trials(), order="day", **BY_ID)
    assert result.sample.subjects == tuple(f"P{code}" for code in range(11, -1, -1))


def test_a_folder_with_a_file_for_each_participant(tmp_path):
    data, folder = trials(), tmp_path / "raw"
    folder.mkdir()
    for name, rows in data.groupby("id"):
        rows.drop(columns="id").to_csv(folder / f"{name}.csv", index=False)
    with pytest.raises(sw.InputError, match=r"12 files.*`subject=file`"):
        sw.monitor(ONE, folder, value="rt")
    options = f"--value rt --subject file --n-min 5 --h0 none --json --scores {tmp_path}/scores.csv"
    run = CliRunner().invoke(main, ["monitor", "one-sample-t", str(folder), *options.split()])
    found, scores = json.loads(run.stdout), pd.read_csv(tmp_path / "scores.csv")
    assert scores.subject.tolist() == found["account"]["files"] == [f"P{j}.csv" for j in range(12)]
    assert found["log_bf10"] == one_sample(data.groupby("id").rt.mean()) == one_sample(scores.score)
    assert "order of their names" in found["notes"][0]


@pytest.mark.parametrize("name", ["id", "Subject", "participant_nr", "PROLIFIC_PID", "workerId"])
def test_trials_are_not_counted_as_people(name):
    data = trials().rename(columns={"id": name})
    with pytest.raises(sw.InputError, match=rf"'{name}'.*repeats 'P9'.*`subject`"):
        sw.monitor(TWO, data, value="rt", group="arm")
    assert sw.monitor(ONE, data, value="rt", subject="none").sample.sizes == [len(data)]


def test_ids_that_are_no_sign_of_repeats():
    data = trials(each=2).assign(site_id=1, patient=["yes", "no"] * 12, n=40)
    assert sw.monitor(ONE, data, value="rt", where="congruent = 1").sample.sizes == [12]


TABLE = {"arm": list("AABB"), "cured": ["yes", "no"] * 2, "Freq": [20, 17, 29, 7]}
TOTALS = {"arm": ["A", "B"], "cured": [20, 29], "Freq": [37, 36]}
CURED = {"value": "cured", "group": "arm"}


@pytest.mark.parametrize("data", [TABLE, TOTALS])
def test_counts(data):
    with pytest.raises(sw.InputError, match=r"`count`.*stopwise bf"):
        sw.monitor(sw.TwoProportions(), data, **CURED)
    result = sw.monitor(sw.TwoProportions(), data, sw.Rule(10, h0=None), count="freq", **CURED)
    assert result.evidence.bf10 == pytest.approx(4.816962)
    assert result.decision is None


@pytest.mark.parametrize(
    "more",
    [{"tally": [9, 8, 30, 4]}, {"n": [10, 11, 12, 13]}, {"id": range(4), "n_users": [9] * 4}],
)
def test_counts_under_other_names(more):
    with pytest.raises(sw.InputError, match="looks like counts"):
        sw.monitor(
            sw.TwoProportions(), {key: TABLE[key] for key in ("arm", "cured")} | more, **CURED
        )


def test_groups_that_are_filtered_out_are_not_counted():
    options = {"value": "rt", "group": "dose", "subject": "none", "infer": ["groups"]}
    assert sw.monitor(sw.Anova(5), trials(), where="dose != mid", **options).test.groups == 2


def test_counts_of_ratings_equal_the_rows_that_they_stand_for():
    data = pd.DataFrame({"rating": [-1, 0, 1, 2, 3], "n": [3, 0, 9, 7, 2]})
    assert sw.monitor(ONE, data, value="rating", count="n").log_bf == one_sample(
        data.rating.repeat(data.n)
    )


def test_looks_at_counts_fall_at_the_end_of_a_batch():
    data = pd.concat([pd.DataFrame(TABLE).assign(day=day) for day in (1, 2, 3)])
    rule = sw.Rule(looks=[10, 50], h0=None)
    result = sw.monitor(sw.TwoProportions(), data, rule, count="Freq", order="day", **CURED)
    assert result.looks.sizes.T.tolist() == [[37, 36], [74, 72]]
    assert (result.decision, result.stopped_at) == ("h1", 50)


@pytest.mark.parametrize("test", [TWO, sw.PairedT()])
@pytest.mark.parametrize("codes", [(0, 1), (1, 2), (-1, 1)])
def test_the_codes_of_groups_are_not_a_sample(test, codes):
    data = {"prime": codes * 10, "score": np.random.default_rng(0).normal(5, 1, 20).round(1)}
    for x, y in [("prime", "score"), ("score", "prime")]:
        with pytest.raises(sw.InputError, match="'prime' as `group`"):
            sw.monitor(test, data, x=x, y=y)
    assert sw.monitor(TWO, data, groups=["prime", "score"]).sample.sizes.tolist() == [20, 20]


@pytest.mark.parametrize(
    ("test", "options", "message"),
    [
        (ONE, {"value": "rt", "within": "congruent=0,1"}, "`within`.*`subject`"),
        (ONE, {"value": "rt", "where": "count() > 3"}, "`where`.*`subject`"),
        (ONE, BY_ID | {"within": "dose=low,hihg"}, "Did you mean 'high'"),
        (ONE, BY_ID | {"where": "arm = durg"}, "Did you mean 'drug'"),
        (ONE, BY_ID | {"where": "arm != placbo"}, "Did you mean 'placebo'"),
        (ONE, BY_ID | {"where": "id != P3,P4"}, "one value at a time"),
        (ONE, BY_ID | {"where": "correct != congruent"}, "one value at a time"),
        (ONE, BY_ID | {"where": "rt > 200"}, "No row is left after 'rt > 200'"),
        (ONE, BY_ID | {"where": "rt > 0,2"}, "point for decimals"),
        (ONE, BY_ID | {"where": "speed > 1"}, "no column 'speed'"),
        (ONE, BY_ID | {"order": "congruent"}, "the same for every participant"),
        (ONE, BY_ID | {"missing": "id=P4"}, "belongs to no participant"),
        (ONE, {"value": "rt", "subject": "file"}, "needs files"),
        (ONE, {"value": "day", "count": "rt", "subject": "none"}, "no count"),
        (TWO, BY_ID | {"group": "congruent"}, "different people.*`within`"),
        (sw.Binomial(), {"value": "correct", "subject": "id"}, "both successes and failures"),
    ],
)
def test_bad_input(test, options, message):
    with pytest.raises(sw.InputError, match=message):
        sw.monitor(test, trials(), **options)


def test_a_filter_on_an_empty_column_says_so():
    with pytest.raises(sw.InputError, match="That column is empty"):
        sw.monitor(ONE, {"v": [1, 2, 4], "ok": [None] * 3}, value="v", where="ok = 1")


@pytest.mark.parametrize(
    "options",
    [
        {"where": "rt > 0.2 and rt < 2"},
        {"where": "0.2 < rt < 2"},
        {"where": "__import__('os').getcwd()"},
        {"where": "mean() > 1"},
        {"within": "congruent"},
        {"within": "dose=low,mid,high"},
        {"within": "dose=low:1,mid"},
        {"within": ["a=0,1", "a=1,2"]},
        {"summary": "mode"},
        {"treatment": "drug"},
        {"groups": ["a", "b"], "treatment": "a", "control": "b"},
    ],
)
def test_bad_specifications(options):
    with pytest.raises(sw.InputError, match=next(iter(options))):
        DataSpec(**options)


@pytest.mark.parametrize("levels", [["9:00", "10:00"], ["a, b", 'say "c"'], {"x": 0.1, "y=1": -3}])
def test_levels_survive_being_written_as_text(levels):
    spec = DataSpec(within={"when": levels})
    assert spec.within_factors[0].levels == tuple(levels)
    assert DataSpec(within=spec.within) == spec


@pytest.mark.parametrize(
    "name", ["Participant Private ID", "USUBJID", "id_participant", "uuid", "Name", "run_id"]
)
def test_other_names_for_participants(name):
    with pytest.raises(sw.InputError, match=rf"'{name}'.*repeats.*`subject`"):
        sw.monitor(ONE, trials().rename(columns={"id": name}), value="rt")


@pytest.mark.parametrize("name", ["trial", "Trial Number", "trials.thisN", "trial_index"])
def test_trial_numbers_that_start_again_show_several_rows_each(name):
    data = trials().rename(columns={"id": "who"}).assign(**{name: np.tile(range(36), 12)})
    with pytest.raises(sw.InputError, match=rf"'{name}' repeats throughout.*`subject`"):
        sw.monitor(ONE, data, value="rt")
    for rows in data[:36], data[::36], data.assign(id=range(len(data))):
        assert sw.monitor(ONE, rows, value="rt").sample.sizes == [len(rows)]


def test_two_people_may_share_a_name():
    data = {"name": ["Al", "Bo", "Cy", "Al", "Di"], "x": [1, 5, 2, 4, 3]}
    assert sw.monitor(ONE, data, value="x").sample.sizes == [5]


def test_an_export_without_ids_that_was_pasted_twice(tmp_path):
    data, file = trials(30, 1)[["arm", "rt"]], tmp_path / "data.csv"
    pd.concat([data[:20], data]).to_csv(file, index=False)
    with pytest.raises(sw.InputError, match=r"first 20 rows come again in rows 22–41.*`skip_rows`"):
        sw.monitor(ONE, file, value="rt")
    assert sw.monitor(ONE, file, value="rt", skip_rows="22-41").log_bf == one_sample(data.rt)
    assert sw.monitor(ONE, file, value="rt", subject="none").sample.sizes == [50]


def visits():
    """A row for each visit, of which only the first holds the age and the arm."""
    data = trials(each=2).assign(age=lambda frame: frame.day - 60)
    first = data.congruent == 0
    return data.assign(age=data.age.where(first), arm=data.arm.where(first))


@pytest.mark.parametrize(
    ("where", "query"), [("age >= 35", "age >= 35"), ("arm != drug", "arm != 'drug'")]
)
def test_a_filter_on_what_is_given_once_is_for_participants_or_rows_as_the_user_says(where, query):
    data, column = visits(), where.split()[0]
    chosen, whole = data.dropna().query(query), where.replace(column, f"first({column})")
    with pytest.raises(sw.InputError, match=rf"first\({column}\).*'{column} != NA'"):
        sw.monitor(ONE, data, where=where, **BY_ID)
    means = data[data.id.isin(chosen.id)].groupby("id").rt.mean()
    assert sw.monitor(ONE, data, where=whole, **BY_ID).log_bf == one_sample(means)
    for other in f"{column} != NA", "congruent = 0":
        assert sw.monitor(ONE, data, where=[where, other], **BY_ID).log_bf == one_sample(chosen.rt)


def test_covariates_come_from_another_visit_than_the_outcome():
    options = {"group": "arm", "adjust": "age", "where": "congruent = 1", **BY_ID}
    assert sw.monitor(TWO, visits(), **options).log_bf == log_bf_close(
        sw.monitor(TWO, visits().ffill(), **options).log_bf
    )


DAYS = pd.date_range("2024-03-09 09:30", periods=8)


@pytest.mark.parametrize("form", [None, "%Y-%m-%dT%H:%M", "%d/%m/%Y %H:%M", "%Y-%m-%d_%Hh%M.%S.%f"])
@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("day >= 2024-03-12", [4, 5, 6, 7, 8]),
        ("day <= 2024-03-12", [1, 2, 3, 4]),
        ("day < 2024-03-12 09:30", [1, 2, 3]),
        ("day != 2024-03-12", [1, 2, 3, 5, 6, 7, 8]),
    ],
)
def test_where_compares_dates(form, where, kept):
    data = {"day": DAYS.strftime(form) if form else DAYS, "x": [3, 1, 4, 1, 5, 9, 2, 6]}
    assert sw.monitor(ONE, data, value="x", where=where).sample.rows.tolist() == kept


@pytest.mark.parametrize(
    ("days", "where", "message"),
    [
        (["01/03/2024", "02/03/2024", "03/03/2024"], "day > 2024-02-15", "`date_format`"),
        (DAYS[:3], "day > 10/03/2024", "Write a date as"),
        (DAYS[:3], "day > 2024-02-31", "day is out of range"),
        ([1.4e10, 1.5e10, 1.6e10], "day > 2024-02-15", "no date"),
        (["9:00", "9:30", "10:00"], "day < 2024-02-15", "no date"),
    ],
)
def test_dates_in_doubt_are_not_compared(days, where, message):
    with pytest.raises(sw.InputError, match=message):
        sw.monitor(ONE, {"day": days, "x": [3, 1, 4]}, value="x", where=where)


def test_a_code_without_a_column_spares_the_levels_that_are_named():
    data = trials().assign(rt=lambda frame: frame.rt * frame.correct)
    result = sw.monitor(ONE, data, within="congruent=0,1", missing=0, **BY_ID)
    assert result.log_bf == one_sample(cells(data[data.rt != 0], "congruent") @ np.array([1, -1]))


def test_small_counts_are_told_from_a_running_number():
    data = {"arm": list("AAABBB"), "rating": [1, 2, 3, 1, 2, 4], "n": [5, 7, 2, 1, 6, 9]}
    with pytest.raises(sw.InputError, match="looks like counts"):
        sw.monitor(TWO, data, value="rating", group="arm")
    for running in [1, 2, 3, 1, 2, 3], [1, 3, 5, 2, 4, 6]:
        result = sw.monitor(TWO, data | {"n": running}, value="rating", group="arm")
        assert result.sample.sizes.tolist() == [3, 3]


def test_yes_and_no_are_averaged_and_filtered_as_one_and_zero():
    data = trials()
    worded = data.assign(correct=data.correct.map({1: "Yes", 0: "no"}))
    options = {"value": "correct", "subject": "id", "where": "mean(correct) > 0.8"}
    shares = data.groupby("id").correct.mean()
    assert sw.monitor(ONE, worded, **options).log_bf == one_sample(shares[shares > 0.8])


def test_columns_side_by_side_follow_the_order():
    data = {"day": [3, 1, 2], "a": [5, 1, 2], "b": [9, np.nan, 4]}
    scores = sw.monitor(TWO, data, x="a", y="b", order="day").scores()
    assert scores.groupby("group").score.agg(list).tolist() == [[1, 2, 5], [4, 9]]


def test_a_participant_in_two_files_is_pointed_out(tmp_path):
    (tmp_path / "1.csv").write_text("id,rt\nP1,1\nP2,5\n")
    (tmp_path / "2.csv").write_text("id,rt\nP2,3\nP3,2\n")
    result = sw.monitor(ONE, tmp_path, **BY_ID)
    assert result.scores().score.tolist() == [1, 4, 2]
    assert "one participant's: 'P2'" in " ".join(result.notes)
