"""`between` and `adjust`, from data to a Bayes factor and its words."""

import numpy as np
import pandas as pd
import pytest
from support import log_bf_close, real_data

import stopwise as sw

INTERACTION = sw.Contrast((1, -1, -1, 1))
CELLS = {"drug": ["on", "off"], "sex": ["f", "m"]}
ARMS = {"value": "y", "group": "drug", "treatment": "on", "control": "off"}


def trial(rows=120, seed=0):
    """Simulated patients; site C opens two thirds of the way through."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({name: rng.choice(levels, rows) for name, levels in CELLS.items()})
    frame["age"] = rng.normal(40, 10, rows).round()
    frame["site"] = np.where(np.arange(rows) < 2 * rows // 3, rng.choice(["A", "B"], rows), "C")
    signal = 0.1 * frame["age"] + 2 * (frame["site"] == "B") + 0.6 * (frame["drug"] == "on")
    return frame.assign(y=signal + rng.normal(size=rows))


def least_squares_t(columns, y):
    """The t statistic of the first column, beside an intercept."""
    x = np.column_stack([*columns, np.ones(len(y))]).astype(float)
    fitted, (squares,), *_ = np.linalg.lstsq(x, y, rcond=None)
    return fitted[0] / np.sqrt(squares / (len(y) - x.shape[1]) * np.linalg.inv(x.T @ x)[0, 0])


def said(result):
    return " ".join(str(result).split())


def test_motor_cars():
    cars = real_data("datasets.xlsx")
    columns = {"value": "mpg", "group": "am", "groups": [1, 0], "adjust": ["wt", "hp"]}
    adjusted = sw.monitor(sw.TwoSampleT(), cars, **columns)
    crossed = sw.monitor(INTERACTION, cars, value="mpg", between={"am": [1, 0], "vs": [1, 0]})
    for found, t, log_bf in (adjusted, 1.5139, -0.076706), (crossed, 1.1525, -0.274156):
        assert found.evidence.statistics["t"] == pytest.approx(t, abs=5e-5)
        assert found.log_bf == log_bf_close(log_bf)


def test_text_covariates_match_least_squares_and_a_late_level_changes_no_earlier_look():
    data, rule = trial(), sw.Rule(5, 100, h1=1e9, h0=None)
    whole = sw.monitor(sw.TwoSampleT(), data, rule, adjust=["age", "site"], **ARMS)
    columns = [data["drug"] == "on", data["age"], data["site"] == "B", data["site"] == "C"]
    assert whole.evidence.statistics["t"] == pytest.approx(least_squares_t(columns, data["y"]))
    assert "adjusted for age and site (3 levels)" in said(whole)
    early = sw.monitor(sw.TwoSampleT(), data[:70], rule, adjust=["age", "site"], **ARMS)
    assert whole.looks.log_bf[: len(early.looks.n)] == pytest.approx(early.looks.log_bf, abs=1e-9)
    assert whole.decision == early.decision == "continue"


def test_numbers_can_be_declared_categories():
    data = trial()
    coded = data.assign(site=data["site"].map({"A": 7, "B": 1, "C": 3}))
    expected = sw.monitor(sw.TwoSampleT(), data, adjust="site", **ARMS).log_bf
    assert sw.monitor(sw.TwoSampleT(), coded, adjust="factor(site)", **ARMS).log_bf == expected


def test_a_missing_covariate_leaves_the_row_out_and_says_so():
    data = trial()
    data.loc[[3, 9], "age"] = np.nan
    found = sw.monitor(sw.TwoSampleT(), data, adjust="age", **ARMS)
    assert found.log_bf == sw.monitor(sw.TwoSampleT(), data.dropna(), adjust="age", **ARMS).log_bf
    assert found.sample.left_out == 2


def test_an_interaction_has_the_sign_of_its_weights():
    data = trial()
    drug, sex = np.where(data["drug"] == "on", 1, -1), np.where(data["sex"] == "f", 1, -1)
    found = sw.monitor(INTERACTION, data, value="y", between=CELLS)
    t = least_squares_t([drug * sex, drug, sex], data["y"])
    assert found.evidence.statistics["t"] == pytest.approx(t)
    turned = sw.monitor(INTERACTION, data, value="y", between=CELLS | {"sex": ["m", "f"]})
    assert turned.estimate.median == pytest.approx(-found.estimate.median)
    assert found.estimate.median * t > 0
    main = sw.monitor(sw.Contrast((1, 1, -1, -1)), data, value="y", between=CELLS)
    t = least_squares_t([drug, drug * sex, sex], data["y"])
    assert main.evidence.statistics["t"] == pytest.approx(t)


def test_mixed_and_within_contrasts_are_tests_of_each_participants_score():
    people = trial(60).assign(id=range(60), before=np.random.default_rng(1).normal(size=60))
    long = people.rename(columns={"y": "after"}).melt(
        ["id", "drug", "age", "site"], ["after", "before"]
    )
    scores = people.assign(y=people["y"] - people["before"])
    within = {"value": "value", "subject": "id", "within": {"variable": ["after", "before"]}}
    adjust = {"adjust": ["age", "site"]}
    mixed = sw.monitor(sw.Contrast((1, -1)), long, between="drug=on,off", **within, **adjust)
    assert mixed.log_bf == log_bf_close(
        sw.monitor(sw.TwoSampleT(), scores, **ARMS, **adjust).log_bf
    )
    alone = sw.monitor(sw.Contrast((1,)), long, **within)
    assert alone.log_bf == log_bf_close(sw.monitor(sw.OneSampleT(), scores, value="y").log_bf)


def test_a_design_file_holds_cells_and_covariates(tmp_path):
    study = sw.Study(
        INTERACTION, sw.Rule(5, 40, 5), value="y", between=CELLS, adjust=["age", "site"]
    )
    loaded = sw.load(sw.save(study, tmp_path / "study.toml"))
    assert loaded == study
    assert loaded.test.covariates == 2
    assert sw.monitor(loaded, trial()).departures == ()
    changed = sw.monitor(loaded, trial(), between="drug=on,off", adjust="age")
    assert (changed.test.weights, changed.test.covariates) == ((1, -1), 1)
    assert {one.setting for one in changed.departures} >= {"between", "adjust"}


@pytest.mark.parametrize("sign", [1, -1])
def test_a_regression_with_one_tested_predictor_gives_a_signed_adjusted_d(sign):
    data = trial(400).assign(on=lambda d: 1 * (d["drug"] == "on"), y=lambda d: sign * d["y"])
    found = sw.monitor(sw.Regression(1, covariates=1), data, x=["age", "on"], y="y")
    same = sw.monitor(sw.TwoSampleT(), data, adjust="age", **ARMS)
    assert found.evidence.coefficient.estimate == pytest.approx(same.evidence.coefficient.estimate)
    assert found.estimate.median == pytest.approx(same.estimate.median, abs=0.005)
    assert sign * found.estimate.median > 0.2
    assert "the adjusted d from on = 0 to 1" in said(found)


def test_unequal_groups_show_both_tests():
    data = trial(121)
    pooled = sw.monitor(sw.TwoSampleT(), data, **ARMS)
    unequal = sw.monitor(sw.TwoSampleT(variances="unequal"), data, **ARMS)
    assert pooled.evidence.other_variances == unequal.log_bf
    assert unequal.evidence.other_variances == pooled.log_bf
    assert "the test that allows unequal variances gives" in said(pooled)
    equal = data.groupby("drug").head(40)
    assert sw.monitor(sw.TwoSampleT(), equal, **ARMS).evidence.other_variances is None


def test_an_sd_gives_the_estimate_in_raw_units():
    found = sw.bayes_factor(sw.TwoSampleT(sd=15), t=3, n=50)
    assert f"assumed SD of 15, that is {15 * found.estimate.median:.3g} in raw units" in said(found)


@pytest.mark.parametrize("settings", [{}, {"variances": "unequal"}, {"covariate_r2": 0.5}])
def test_data_give_the_raw_estimate_at_their_own_sd(settings):
    data, adjust = trial(2000), {"adjust": "age"} if "covariate_r2" in settings else {}
    found = sw.monitor(sw.TwoSampleT(sd=15, **settings), data, **ARMS, **adjust)
    fit, means = found.evidence.coefficient, data.groupby("drug")["y"].mean()
    raw = float(said(found).split("that is ")[1].split()[0])
    assert raw == pytest.approx(fit.estimate if fit else means["on"] - means["off"], rel=0.02)


@pytest.mark.parametrize(
    ("test", "change", "columns", "words"),
    [
        (
            INTERACTION,
            lambda d: d.query("drug == 'on' or sex == 'f'"),
            {"between": CELLS},
            "'drug = off, sex = m' is empty",
        ),
        (INTERACTION, lambda d: d, {"between": "drug=on,off"}, "gives cells with the weights 1,-1"),
        (sw.Contrast((1, -1)), lambda d: d, {"between": "drug=on:2,off:-2"}, "the weights 2,-2"),
        (sw.Contrast((1, -1)), lambda d: d, {"between": "drug=on,of"}, "Did you mean 'off'"),
        (INTERACTION, lambda d: d, {}, "needs `value` and `between`"),
        (
            sw.TwoSampleT(),
            lambda d: d.assign(born=2020 - d["age"]),
            {"adjust": "age,born"},
            "'born' is collinear with the groups and 'age'",
        ),
        (
            sw.TwoSampleT(),
            lambda d: d.assign(arm=d["drug"]),
            {"adjust": "arm"},
            "'arm' is confounded",
        ),
        (sw.TwoSampleT(), lambda d: d.assign(age=3.3), {"adjust": "age"}, "'age' is constant"),
        (
            sw.TwoSampleT(),
            lambda d: d.assign(twice=2 * d["y"]),
            {"adjust": "twice"},
            "fit 'y' exactly",
        ),
        (
            sw.TwoSampleT(),
            lambda d: d.assign(age=["old", *d["age"][1:]]),
            {"adjust": "age"},
            r"factor\(age\)",
        ),
        (
            sw.TwoSampleT(),
            lambda d: d.assign(name=[f"p{j}" for j in d.index]),
            {"adjust": "name"},
            "120 levels",
        ),
        (sw.TwoSampleT(), lambda d: d, {"adjust": "y"}, "named twice"),
        (sw.TwoSampleT(covariates=1), lambda d: d, {}, "Name their columns in `adjust`"),
        (sw.Anova(2), lambda d: d, {"adjust": "age"}, "not for the one-way ANOVA"),
    ],
)
def test_bad_cells_and_covariates_are_refused(test, change, columns, words):
    arms = {"value": "y"} if isinstance(test, sw.Contrast) else ARMS
    with pytest.raises(sw.InputError, match=words):
        sw.monitor(test, change(trial()), **arms, **columns)
