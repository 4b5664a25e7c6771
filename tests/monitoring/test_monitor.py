"""Monitoring simulated data, against statistics that SciPy computes afresh at each look."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats
from support import log_bf_close

import stopwise as sw
from stopwise.monitoring import risk
from stopwise.monitoring.trajectory import EXACT_LOOKS

T = sw.TwoSampleT()
GREATER = sw.TwoSampleT(alternative="greater")
NAMES = {"value": "score", "group": "arm"}


def trial(rows=80, effect=0.0, seed=0, share=0.5):
    rng = np.random.default_rng(seed)
    arm = np.where(rng.random(rows) < share, "drug", "placebo")
    return pd.DataFrame({"arm": arm, "score": rng.normal(effect * (arm == "drug"))})


def direct(test, frame):
    drug, placebo = (frame.score[frame.arm == name] for name in ("drug", "placebo"))
    return test.log_bf(t=stats.ttest_ind(drug, placebo).statistic, n=len(drug), n2=len(placebo))


@pytest.mark.usefixtures("decisions_only")
@given(st.integers(0, 999), st.sampled_from([0.5, 1, 2]), st.integers(1, 9), st.floats(0.3, 0.7))
def test_a_look_is_the_first_row_with_every_planned_size(seed, ratio, step, share):
    data = trial(90, 0.5, seed, share)
    test, rule = sw.TwoSampleT(alternative="greater", ratio=ratio), sw.Rule(4, 30, step, 6, 3)
    result = sw.monitor(test, data, rule, groups=["drug", "placebo"], **NAMES)
    drug, placebo = ((data.arm == name).cumsum() for name in ("drug", "placebo"))
    expected, decision = [], None
    for n in rule.schedule():
        if (reached := (drug >= n) & (placebo >= math.ceil(ratio * n))).any():
            log_bf = direct(test, data[: reached.argmax() + 1])
            expected.append((n, reached.argmax() + 1, log_bf))
            if decision is None and not 1 / 3 < math.exp(log_bf) < 6:
                decision = ("h1" if log_bf > 0 else "h0", n)
    looks = result.looks
    np.testing.assert_allclose(np.c_[looks.n, looks.row, looks.log_bf], expected, atol=1e-9)
    undecided = "inconclusive" if expected[-1][0] == 30 else "continue"
    assert (result.decision, result.stopped_at) == (decision or (undecided, None))
    assert result.log_bf == log_bf_close(direct(test, data))


def test_data_past_the_stop_change_nothing():
    data = trial(60, 2)
    rule = sw.Rule(n_min=10, step=5, h0=None)
    early = sw.monitor(T, data, rule, **NAMES)
    late = sw.monitor(T, pd.concat([data, trial(900, -0.13, seed=1)]), rule, **NAMES)
    assert late.log_bf < 0
    assert (late.decision, late.stopped_at, late.p_value) == ("h1", 10, early.p_value)
    assert late.evidence_at_end.log_bf == pytest.approx(late.looks.log_bf[0])
    assert "does not change the decision" in " ".join(late.summary().sentences)


def test_the_next_look():
    data = {"score": [1, 3, 2, 5, 4, 2, 3], "arm": list("abababa")}
    waiting = sw.monitor(T, data, sw.Rule(looks=[10, 20], h0=None), **NAMES)
    assert (waiting.decision, waiting.next_look, waiting.p_value) == ("continue", 10, None)
    assert "after 6 more in a and 7 more in b" in waiting.summary().sentences[0]
    assert sw.monitor(T, data, sw.Rule(2, 6, 5), **NAMES).next_look == 6
    assert len(waiting.plot(Figure())) == 2


def test_every_kind_of_data_gives_the_same(tmp_path):
    data = trial()
    data.to_csv(tmp_path / "data.csv")
    drug, placebo = (data.score[data.arm == name].to_numpy() for name in ("drug", "placebo"))
    wide = pd.DataFrame({"placebo": pd.Series(placebo), "drug": pd.Series(drug)})
    wide.to_csv(tmp_path / "wide.csv", index=False, sep=";", decimal=",")
    study = sw.Study(GREATER, groups=("drug", "placebo"))
    tables = [tmp_path / "data.csv", data, data.to_dict("list"), pl.DataFrame(data.to_dict("list"))]
    results = [
        *(sw.monitor(study, table, **NAMES) for table in tables),
        sw.monitor(study, data.score.to_numpy(), group=data.arm),
        sw.monitor(GREATER, x=drug, y=list(placebo)),
        sw.monitor(GREATER, tmp_path / "wide.csv", x="drug", y="placebo"),
        sw.monitor(study, tmp_path / "wide.csv"),
        sw.monitor(study, wide, x="placebo", y="drug"),
    ]
    assert [result.log_bf for result in results] == log_bf_close([direct(GREATER, data)] * 9)
    assert not any(result.notes for result in results)


@pytest.mark.parametrize(
    "test", [GREATER, sw.TwoSampleT(sw.Normal(0.3, 1)), sw.TwoSampleT(ratio=2)]
)
def test_row_order_never_decides_a_direction(test):
    with pytest.raises(sw.InputError, match="`treatment` and `control`"):
        sw.monitor(test, trial(), **NAMES)


def test_pairs_go_together():
    x, y = [3, 5, None, 6, 4.5, 7], [1, 4, 2, 2.5, np.nan, 3]
    test = sw.PairedT(alternative="greater")
    result = sw.monitor(test, x=x, y=y)
    t = stats.ttest_rel([3, 5, 6, 7], [1, 4, 2.5, 3]).statistic
    assert result.log_bf == log_bf_close(test.log_bf(t=t, n=4))
    assert result.looks.row.tolist() == [2, 4, 6]
    assert result.notes == ("Left out 2 rows with missing data: rows 3, 5.",)


def test_early_looks_without_variance_continue():
    x, y = [100.3, 0.3, 20.3, 5.3, 7.9, 1.1], [100.2, 0.2, 20.2, 5.2, 8.2, 1.4]
    result = sw.monitor(sw.PairedT(), rule=sw.Rule(n_min=2, h0=None), x=x, y=y)
    assert np.isnan(result.looks.log_bf).tolist() == [True, True, True, False, False]
    assert result.decision == "continue"
    assert "–" in str(result)


def test_a_huge_common_offset():
    data = trial().assign(score=lambda frame: (frame.score * 64).round() / 64)
    shifted = sw.monitor(T, data.assign(score=data.score + 1e12), **NAMES)
    np.testing.assert_allclose(shifted.looks.log_bf, sw.monitor(T, data, **NAMES).looks.log_bf)


def test_the_test_value_is_honoured_everywhere():
    test = sw.OneSampleT(alternative="greater", null=-5)
    result = sw.monitor(test, [-1, 0.5, 0.2, -0.3, 0.8, -0.4, 0.1, 0.3])
    path, sensitivity = result.plot(Figure())
    chosen = np.interp(1, *sensitivity.lines[0].get_data())
    table = result.to_frame().log_bf10.iloc[-1]
    found = [result.log_bf, table, path.lines[0].get_ydata()[-1], chosen]
    assert np.exp(found) == pytest.approx([388291] * 4, abs=0.5)


def test_an_overflowing_bayes_factor_prints_and_plots():
    noise = np.resize([1, -1], 100) * math.sqrt(0.99)
    result = sw.monitor(T, x=noise + 1000 / math.sqrt(50), y=noise)
    assert result.log_bf == pytest.approx(836.0536, abs=1e-4)
    assert "BF10 = 1.240e+363" in str(result)
    assert np.isfinite(result.plot(Figure())[0].get_ylim()).all()


@pytest.mark.parametrize(
    ("outcomes", "success"),
    [
        (["no", "Yes", "YES", " yes"], None),
        ([False, True, True, True], None),
        (["FALSE", "TRUE", "1", "y"], None),
        ([0, 1.0, 1, 1], None),
        ([0, 1, 1, 1], "yes"),
        ([1, 0, 0, 0], 0),
        (["died", "Lived", "lived", "lived"], "LIVED"),
        ([1, 2, 2, 2], 2),
    ],
)
def test_yes_no_outcomes(outcomes, success):
    test = sw.Binomial(alternative="greater")
    result = sw.monitor(test, outcomes, success=success)
    assert result.log_bf == log_bf_close(test.log_bf(successes=3, n=4))


def test_no_success_yet():
    test = sw.Binomial(null=0.3)
    result = sw.monitor(test, ["died"] * 5, success="lived")
    assert result.log_bf == log_bf_close(test.log_bf(successes=0, n=5))
    assert "every one is 'died'" in result.notes[0]


def test_proportions_side_by_side_share_their_success():
    test = sw.TwoProportions()
    result = sw.monitor(test, x=["ill", "ill", "well"], y=["well", "well", "ill", "well"])
    assert result.log_bf == log_bf_close(test.log_bf(successes1=2, n1=3, successes2=1, n2=4))


def test_regression_with_covariates():
    x = np.random.default_rng(1).normal(size=(40, 4))
    x, y = x[:, :3], x @ [1, 0.5, 0, 1]

    def r2(columns):
        return 1 - np.linalg.lstsq(np.c_[np.ones(40), columns], y)[1][0] / (40 * y.var())

    test = sw.Regression(predictors=2, covariates=1)
    expected = test.log_bf(r2=r2(x), n=40, r2_covariates=r2(x[:, 0]))
    assert sw.monitor(test, x=x, y=y).log_bf == log_bf_close(expected)


def test_two_of_three_arms_can_be_chosen():
    data = trial()
    third = pd.concat([data, trial(20).assign(arm="waiting")]).sample(frac=1, random_state=0)
    result = sw.monitor(T, third, groups=["drug", "placebo"], **NAMES)
    assert result.log_bf == log_bf_close(direct(T, data))
    assert [(one.reason, one.rows) for one in result.account.exclusions] == [
        ("arm is 'waiting'", 20)
    ]


def with_cell(column, cell):
    data = trial().astype(object)
    data.loc[6, column] = cell
    return data


STEPS = [1.0, 4, 2, 8, 5, 7]


@pytest.mark.parametrize(
    ("test", "data", "options", "message"),
    [
        (T, with_cell("arm", "sham"), NAMES, "3 groups.*'sham' first appears in row 7"),
        (T, with_cell("arm", "dug"), NAMES | {"groups": ["drug", "placebo"]}, "'dug' in row 7"),
        (sw.Anova(3), with_cell("arm", "plaebo"), NAMES, "slip for 'placebo'"),
        (T, with_cell("score", "high"), NAMES, "'high' in row 7, which is not a number"),
        (T, with_cell("score", np.inf), NAMES, "'inf' in row 7"),
        (T, trial().assign(arm="drug"), NAMES, "1 group"),
        (T, trial().assign(arm=None), NAMES, "'arm' is empty"),
        (T, trial().assign(score=0.1), NAMES, "'score' is constant"),
        (T, trial().assign(score=np.nan), NAMES, "Too few rows.*80 .a missing value"),
        (T, trial(), NAMES | {"groups": ["drug", "placbo"]}, "Did you mean 'placebo'"),
        (T, trial(), {"value": "score"}, "needs `value` and `group`"),
        (T, trial(), {}, "The data have: arm, score"),
        (T, STEPS, {"group": list("abab")}, "differ in length"),
        (T, None, {}, "no data"),
        (sw.PairedT(), trial(), NAMES, "pairs as `x` and `y`"),
        (sw.PairedT(), trial(), {"x": "score", "y": "Score"}, "named twice"),
        (sw.OneSampleT(), [1.5], {}, "Too few rows"),
        (sw.OneSampleT(), [[1, 2], [3, 4]], {}, "one sequence"),
        (sw.OneSampleT(), STEPS, {"order": [1, 2, None, 4, 5, 6]}, "row 3.*no place"),
        (sw.Correlation(), None, {"x": [0.1] * 6, "y": STEPS}, "'x' is constant"),
        (sw.Regression(2), None, {"x": np.outer(STEPS, [1, 3]), "y": STEPS[::-1]}, "collinear"),
        (sw.Regression(2), None, {"x": STEPS, "y": STEPS[::-1]}, "2 columns"),
        (sw.Binomial(), ["yes", "maybe", "no"], {}, "'maybe' in row 2, a third value"),
        (sw.Binomial(), [0, 1, 2], {}, "'2' in row 3, a third value"),
        (sw.Binomial(null=0.2), ["ill", "well"], {}, "`success`: 'ill' or 'well'"),
        (sw.Binomial(), ["ill", "well"], {"success": "wel"}, "outcomes are 'ill' and 'well'"),
    ],
)
def test_bad_input(test, data, options, message):
    with pytest.raises(sw.InputError, match=message):
        sw.monitor(test, data, **options)


def test_unequal_variances_matter_only_in_unequal_groups():
    rng = np.random.default_rng(0)
    wide, narrow = rng.normal(0, 3, 60), rng.normal(0, 1, 60)
    assert "overstate" in sw.monitor(T, x=wide[:20], y=narrow).notes[0]
    assert "understate" in sw.monitor(T, x=wide, y=narrow[:20]).notes[0]
    assert not sw.monitor(T, x=wide, y=narrow).notes
    assert not sw.monitor(T, x=wide[:20] / 3, y=narrow).notes


def test_a_group_of_one_is_pointed_out():
    result = sw.monitor(sw.Anova(3), with_cell("arm", "see notes"), **NAMES)
    assert "'see notes' is only in row 7" in result.notes[0]


def test_the_always_valid_p_value_is_given_only_where_it_holds():
    result = sw.monitor(T, trial(effect=0.8), **NAMES)
    assert result.p_value == pytest.approx(math.exp(-result.looks.log_bf.max()))
    rng = np.random.default_rng(0)
    assert sw.monitor(sw.TwoProportions(), x=[0, 1, 1, 0], y=[1, 0, 1, 1]).p_value is None
    assert sw.monitor(sw.Regression(1), x=rng.random(9), y=rng.random(9)).p_value is None
    null = [sw.monitor(sw.OneSampleT(), rng.normal(0, 7, 60)).p_value for _ in range(200)]
    assert np.mean(np.less(null, 0.2)) < 0.2


def test_the_risk_at_a_small_effect():
    rule = sw.Rule(n_min=10, n_max=250)
    result = sw.monitor(sw.OneSampleT(), STEPS, rule)
    assert result.at_small_effect.p_h0 == pytest.approx(0.056761, abs=1e-5)
    assert "stops for H0 in 5.7%" in result.summary().cautions[-1]
    assert (
        sw.monitor(sw.OneSampleT(), STEPS, rule, smallest_effect=0.4).at_small_effect.effect == 0.4
    )
    assert sw.monitor(sw.OneSampleT(), STEPS, sw.Rule(n_min=10, h0=None)).at_small_effect is None


def test_the_risk_of_a_rule_with_more_looks_than_a_design_analysis_takes():
    test, rule = sw.ZTest(), sw.Rule(n_min=10, n_max=10**6, h0=30)
    result = sw.monitor(test, STEPS, rule, smallest_effect=0.05)
    assert len(result.at_small_effect.looks) < 2 * risk.EVERY_LOOK
    every_look = sw.simulate(test, sw.Rule(10, 12_000, h0=30), 0.05, studies=10_000, seed=2).p_h0
    assert result.at_small_effect.p_h0 == pytest.approx(every_look, abs=0.02)
    assert "approximate" in result.summary().cautions[-1]


@pytest.mark.parametrize(
    "test",
    [GREATER, sw.OneSampleT(sw.NormalMoment()), sw.Correlation(), sw.TwoProportions(), sw.Anova(3)],
    ids=lambda test: test.name,
)
@pytest.mark.parametrize("outlier", [0, 300])
def test_very_many_looks_agree_with_looks_computed_one_by_one(test, outlier):
    rng, layout = np.random.default_rng(2), test.model.layout
    group = rng.integers(layout.groups, size=30_000)
    values = test.model.draw(rng, np.array([0.02]), group)[0]
    values[21_000] += 0 if layout.binary else outlier
    if layout.groups > 1:
        data = {"value": values[:, 0], "group": group, "groups": range(layout.groups)}
    else:
        data = dict(zip(["x", "y"] if layout.columns > 1 else ["value"], values.T, strict=True))
    looks = sw.monitor(test, **data).looks
    some = np.sort(rng.choice(np.arange(EXACT_LOOKS, len(looks.n)), 300, replace=False))
    exact = test.trajectory(values, group, looks.used[some])
    assert looks.log_bf[some] == pytest.approx(exact, rel=1e-7, abs=1e-7)


@pytest.mark.parametrize("seed", range(4))
def test_every_one_of_many_looks_is_right_when_events_are_rare(seed):
    test = sw.Binomial(null=0.001)
    outcomes = np.random.default_rng(seed).random(60_000) < 0.001
    exact = test.log_bf(successes=outcomes.cumsum(), n=np.arange(1, 60_001))
    np.testing.assert_allclose(sw.monitor(test, outcomes).looks.log_bf, exact, 1e-6, 1e-6)


class Rate:
    """Exponential waiting times, with rate 2 under H1 and 1 under H0."""

    def draw(self, rng, effect, n):
        return rng.exponential(1 / (1 + effect), n)

    def summarise(self, data):
        return {"waits": data}

    def log_bf(self, waits):
        return len(waits) * math.log(2) - waits.sum()


def test_a_model_of_ones_own():
    waits = np.array([0.1, 0.3, 0.05, 0.4, 0.2, 0.1, 0.6])
    result = sw.monitor(Rate(), waits, sw.Rule(n_min=1))
    np.testing.assert_allclose(result.looks.log_bf, np.cumsum(math.log(2) - waits))
    assert (result.decision, result.stopped_at, result.p_value) == ("h1", 5, None)
    assert "Stop for H1" in str(result)
    assert len(result.plot(Figure())) == 1


def test_a_column_named_after_a_planned_group_takes_its_place():
    data = {"placebo": STEPS, "treated": np.add(STEPS, 3)}
    result = sw.monitor(GREATER, data, x="placebo", y="treated", groups=["drug", "placebo"])
    assert result.sample.groups == ("treated", "placebo")


def test_inputs_without_a_sure_order_are_refused():
    with pytest.raises(sw.InputError, match="a set has no order"):
        sw.monitor(GREATER, trial(), groups={"drug", "placebo"}, **NAMES)
    with pytest.raises(sw.InputError, match="same rows in different orders"):
        sw.monitor(sw.PairedT(), x=pd.Series(STEPS), y=pd.Series(STEPS).sort_values())


def test_letters_of_two_vocabularies_are_not_plainly_yes_and_no():
    faces = list("FNNFFFNF")
    assert sw.monitor(sw.Binomial(), faces).evidence.statistics["successes"] == 5
    with pytest.raises(sw.InputError, match="which outcome counts"):
        sw.monitor(sw.Binomial(alternative="greater"), faces)


def test_too_many_looks_are_refused_at_once(monkeypatch):
    monkeypatch.setattr("stopwise.monitoring.looks.MAX_LOOKS_BY_GROUPS", 40)
    for rule in (None, sw.Rule(3)):
        with pytest.raises(sw.InputError, match="limit for 2 groups is 20"):
            sw.monitor(T, trial(), rule, **NAMES)
    assert sw.monitor(T, trial(), sw.Rule(3, step=5), **NAMES).decision


def test_a_first_batch_needs_no_order_and_vouches_for_none():
    data, rule = trial(60, 1.5).assign(batch=1), sw.Rule(10, 40, 10)
    first = sw.monitor(T, data, rule, order="batch", **NAMES)
    assert first.stopped_at == sw.monitor(T, data, rule, **NAMES).stopped_at is not None
    assert sw.monitor(T, data.sort_values("arm"), rule, order="batch", **NAMES).decision is None
    early = sw.monitor(T, data[:8], rule, order="batch", **NAMES)
    assert early.decision == "continue"
    assert "at each look" not in str(early)


def test_trial_numbers_give_no_order_of_participants():
    data = trial(60).assign(id=np.repeat(range(20), 3), trial=[1, 2, 3] * 20, day=1)
    given = {"value": "score", "subject": "id"}
    assert sw.monitor(sw.OneSampleT(), data, order="day", **given).sample.sizes == (20,)
    with pytest.raises(sw.InputError, match="starts the same for every participant"):
        sw.monitor(sw.OneSampleT(), data, order="trial", **given)
