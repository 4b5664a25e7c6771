"""Fitting trial-by-trial data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, softmax
from support import real_data

import stopwise as sw
from stopwise.bandit import QLearner, Task, fit, simulate
from stopwise.views import figures

GRID = np.arange(1, 301) / 100
KNOWN = QLearner(learning_rate=0.1)
LONG = Task((0.8, 0.2), outcome="reward", forced=(), horizons=30)


@pytest.fixture(scope="module")
def trials():
    frame = pd.DataFrame(simulate(12, tau=[0.05, 0.1, 0.08, 0.3, 0.5, 0.2, 0.4], seed=1))
    return frame.assign(group=np.where(frame.subject <= 3, "calm", "anxious"))


def simple(data, **options):
    return fit(data, agents=KNOWN, **options)


def by_hand(frame, grid=GRID):
    """Return each person's log likelihood of tau on the grid."""
    found = dict.fromkeys(frame.subject, 0)
    for (subject, _), game in frame.dropna().groupby(["subject", "game"]):
        values = [0, 0]
        for row in game.itertuples():
            arm = int(row.choice)
            if not row.forced:
                found[subject] -= np.logaddexp(0, (values[1 - arm] - values[arm]) / grid)
            values[arm] += 0.1 * (row.outcome - values[arm])
    return np.array(list(found.values()))


def evidence_by_hand(frame):
    fine = 0.005 + (np.arange(3000) + 0.5) / 1000
    return pytest.approx(logsumexp(by_hand(frame, fine), 1) - np.log(3000), abs=0.002)


@pytest.mark.parametrize("edges", [[3], [2, 4]], ids=["two groups", "three groups"])
def test_bayes_factors_equal_direct_sums(trials, edges):
    data = trials.assign(group=np.searchsorted(edges, trials.subject))
    groups = np.split(by_hand(trials), edges)
    weights = softmax(-(((GRID - GRID[:, None]) / (GRID[:50, None, None] - 0.005)) ** 2) / 2, -1)
    log_g = {
        "pooled": [group.sum(axis=0)[None] for group in groups],
        "hierarchical": [np.log(weights @ np.exp(group).T).sum(axis=-1) for group in groups],
    }
    for analysis, each in log_g.items():
        h1, h0 = logsumexp(logsumexp(each, axis=-1).sum(axis=0)), logsumexp(sum(each))
        expected = h1 - h0 - len(edges) * np.log(300)
        assert simple(data, analysis=analysis).log_bf == pytest.approx(
            expected, abs=0.005 if analysis == "pooled" else 0.05
        )


def test_missed_responses_are_skipped_and_counted(trials):
    data = trials.copy()
    data.loc[[5, 17, 130], ["choice", "outcome"]] = np.nan
    result = simple(data)
    assert result.trials.missed.tolist() == [2, 1, 0, 0, 0, 0, 0]
    assert result.best.log_evidence == evidence_by_hand(data)
    assert simple(data, analysis="pooled").best.people["tau"].mean == pytest.approx(
        softmax(by_hand(data), 1) @ GRID, abs=0.002
    )
    assert "3 missed responses" in str(result)
    assert simple(data.fillna(-9), missing=-9).log_bf == result.log_bf


def test_someone_who_never_responded_is_left_out(trials):
    result = simple(trials.assign(choice=trials.choice.where(trials.subject != 2)))
    assert result.log_bf == pytest.approx(simple(trials[trials.subject != 2]).log_bf)
    assert "Left out 1 who made no free choice: '2'" in str(result)


def test_row_order_names_and_units_do_not_matter(trials):
    other = trials.sample(frac=1, random_state=1).rename(columns={"game": "block", "choice": "key"})
    other["key"] = other.key.map({0: "right", 1: "left"})
    other["forced"] = other.forced.map({0: "Free", 1: "Forced"})
    other["outcome"] *= 50
    result = simple(other, game="block", choice="key", groups=["anxious", "calm"])
    expected = simple(trials)
    assert result.log_bf == pytest.approx(expected.log_bf, abs=1e-3)
    first, second = (x.best.groups["tau"].difference.mean for x in (expected, result))
    assert first == pytest.approx(-second, abs=1e-3)
    assert first > 0


def test_the_true_agent_wins_and_a_wrong_one_fails_the_check():
    task = Task((0.8, 0.2), outcome="reward", forced=(), horizons=20)
    truth = QLearner(learning_rate=0.5, perseveration=1)
    data = simulate(4, task=task, agent=truth, tau=[0.4] * 20, seed=1)
    result = fit(data)
    assert list(result.best.agent.parameters) == ["tau", "learning_rate", "perseveration"]
    assert result.log_bf is None
    assert result.best.error < 0.1
    means = result.best.groups["perseveration"].centres
    assert means.lower < 1 < means.upper
    assert not result.check.stay.misfit.any()
    assert simple(data).check.stay.misfit.any()


def test_a_groups_average_allows_for_truncation():
    taus = abs(np.random.default_rng(1).normal(0, 0.15, 150)) + 0.01
    result = simple(simulate(60, tau=taus, seed=1))
    found = result.best.groups["tau"]
    assert found.averages.mean == pytest.approx(taus.mean(), abs=0.01)
    assert found.centres.mean < taus.mean() - 0.05


def test_the_check_counts_what_people_did(trials):
    stayed = (trials.choice == trials.choice.shift())[trials.forced == 0]
    expected = stayed.groupby(trials.outcome.shift()).mean()
    assert simple(trials).check.stay.observed == pytest.approx([expected[0], expected[-1]])


def test_estimates_at_the_edge_are_reported(trials):
    narrow = QLearner(learning_rate=0.1, ranges={"tau": (0.01, 0.1)})
    assert "pile up at the edge" in str(fit(trials, agents=narrow))
    assert "pile up" not in str(simple(simulate(60, tau=[0.1] * 5, seed=1)))


@pytest.mark.parametrize(
    "rows", [slice(4, 16), slice(4, None, 10)], ids=["one person", "no history"]
)
def test_the_least_data_still_give_a_result(trials, rows):
    result = simple(trials[rows], group="none", arms=[0, 1])
    assert result.best.log_evidence == evidence_by_hand(trials[rows])
    assert result.summary().data()["choices"] == (trials[rows].forced == 0).sum()
    assert figures.image(result, dpi=30).startswith(b"\x89PNG")


def test_outcomes_that_count_losses():
    data = simulate(60, tau=[0.05] * 5, seed=1)
    shocks = data | {"outcome": -data["outcome"]}
    assert simple(shocks, losses=True).best.log_evidence == pytest.approx(
        simple(data).best.log_evidence
    )
    assert "marks a shock, set `losses`" in simple(shocks).summary().cautions[0]
    assert "leave out `losses`" in simple(data, losses=True).summary().cautions[0]
    assert not simple(data).check.backwards


def test_a_code_for_the_choices_leaves_the_outcomes_alone(trials):
    coded = trials.assign(choice=(trials.choice + 1).mask(trials.index == 7, 0))
    assert simple(coded, missing={"choice": [0]}).trials.missed.sum() == 1
    with pytest.raises(sw.InputError, match="`missing=choice=0`"):
        simple(coded, missing=0)


def test_forced_may_be_written_with_decimals(trials):
    assert (
        simple(trials.assign(forced=trials.forced.map("{:.1f}".format))).log_bf
        == simple(trials).log_bf
    )


def test_gains_and_losses_add_up(trials):
    gain = trials.trial % 3 == 0
    expected = simple(trials.assign(outcome=trials.outcome + gain)).log_bf
    data = trials.rename(columns={"outcome": "loss", "subject": "subjID"}).assign(gain=gain * 1)
    assert simple(data).log_bf == simple(data, outcome="gain + loss").log_bf == expected
    sizes = data.assign(loss=-data.loss)
    assert simple(sizes, outcome="gain-loss").log_bf == expected
    with pytest.raises(sw.InputError, match="Say how losses count"):
        simple(sizes)


def test_a_learning_rate_is_estimated_unless_it_is_stated():
    data = simulate(4, task=LONG, tau=0.2, learning_rate=np.repeat([0.1, 0.6], 20), seed=1)
    data["group"] = data["subject"] > 20
    found = fit(data, agents=QLearner(free="tau")).best.groups
    assert found["tau"].log_bf < 0 < 10 < found["learning_rate"].log_bf
    assert found["learning_rate"].averages.mean == pytest.approx([0.1, 0.6], abs=0.08)
    assert list(simple(data).best.groups) == ["tau"]


def test_people_are_shrunk_and_intervals_do_not_snap():
    rng = np.random.default_rng(1)
    taus = rng.normal(0.075, 0.01, 40)
    data = simulate(6, tau=taus, seed=1)
    shrunk, alone = (simple(data, analysis=x).best for x in ("hierarchical", "pooled"))
    assert (
        np.std(shrunk.people["tau"].median - taus) < np.std(alone.people["tau"].median - taus) / 3
    )
    average = shrunk.groups["tau"].averages
    assert average.lower < 0.075 < average.upper
    assert min(abs(x * 100 - np.round(x * 100)) for x in (average.lower, average.upper)) > 0.01


def test_two_sessions_are_compared_within_people():
    levels = np.linspace(0.1, 0.4, 16)
    frame = pd.DataFrame(simulate(480, tau=np.add.outer(levels, [0, 0.06]).ravel(), seed=1))
    frame["drug"] = np.where(frame.subject % 2, "placebo", "drug")
    paired = frame.assign(subject=(frame.subject + 1) // 2)
    result = simple(paired, within="drug=placebo,drug")
    assert simple(frame, group="drug").log_bf < 0 < np.log(10) < result.log_bf
    assert result.best.groups["tau"].difference.mean == pytest.approx(0.06, abs=0.025)
    assert result.best.people["tau"].median[::2] == pytest.approx(levels, rel=0.3)
    assert simple(paired, group="drug").log_bf == result.log_bf
    lacking = paired[frame.subject != 4]
    assert "Left out 1 who lack a session: '2'" in str(simple(lacking, within="drug"))
    assert "] within people" in str(simple(lacking, within="drug"))
    with pytest.raises(sw.InputError, match="use `within=drug=A,B`"):
        simple(lacking, group="drug")


def test_a_correlation_is_not_weakened_by_noisy_estimates():
    rng = np.random.default_rng(1)
    taus = rng.normal(0.4, 0.1, 150)
    score = taus + rng.normal(0, 0.1, 150)
    data = simulate(30, tau=taus, seed=1)
    found = simple(data | {"score": score[data["subject"] - 1]}, covariate="score")
    r, true = found.associations["tau"].correlation, np.corrcoef(taus, score)[0, 1]
    assert np.corrcoef(found.best.people["tau"].median, score)[0, 1] < r.lower < true < r.upper
    assert "The correlation of tau with score" in str(found)


def test_someone_without_the_covariate_is_left_out(trials):
    data = trials.assign(age=(trials.subject**2).mask(trials.subject == 2))
    found, without = (simple(x, covariate="age") for x in (data, data[data.subject != 2]))
    assert found.associations["tau"].log_bf == without.associations["tau"].log_bf
    assert found.summary().cautions[0] == "Left out 1 who lack the covariate: '2'."


def test_the_pooled_analysis_estimates_the_parameter_that_it_compares(trials):
    found, spelled = (
        fit(trials, agents=agent, compare="learning_rate", analysis="pooled")
        for agent in (QLearner(), QLearner(free=("tau", "learning_rate")))
    )
    assert found.log_bf == spelled.log_bf


def test_files_of_the_same_name_in_different_folders_are_different_people(trials, tmp_path):
    paths = [tmp_path / site / "1.csv" for site in ("a", "b")]
    for subject, path in enumerate(paths, 1):
        path.parent.mkdir()
        trials[trials.subject == subject].drop(columns="subject").to_csv(path, index=False)
    assert simple(paths, subject="file").trials.subjects == ("a/1.csv", "b/1.csv")


def test_an_empty_cell_blames_the_option_of_its_column(trials):
    with pytest.raises(sw.InputError) as raised:
        simple(changed("trial", 7, None)(trials))
    assert raised.value.argument == "trial"


def test_regressors_follow_the_learning_rule_in_the_outcomes_units(trials):
    data = trials.assign(outcome=-20 * trials.outcome, choice=trials.choice.mask(trials.index == 5))
    result = fit(data, agents=QLearner(), losses=True, start=0)
    found, rates = pd.DataFrame(result.regressors), result.best.people["learning_rate"].median
    assert found[["game", "trial"]].equals(trials[["game", "trial"]])
    assert found.value.isna().tolist() == (trials.index == 5).tolist()
    for (subject, _), game in found.dropna(subset="choice").groupby(["subject", "game"]):
        values = {"0": 0, "1": 0}
        for row in game.itertuples():
            assert [row.value_0, row.value_1] == pytest.approx([*values.values()])
            assert row.prediction_error == pytest.approx(row.outcome - values[row.choice])
            values[row.choice] += rates[int(subject) - 1] * row.prediction_error


def test_too_few_groups_or_people_are_pointed_out(trials):
    assert "under 5 people in a group" in simple(trials).summary().cautions[0]
    assert "no groups are compared" in simple(trials.assign(group="a")).summary().cautions[0]


def timed_out(data):
    """Code every tenth trial as a missed response, with a choice of 9 and an outcome of 0."""
    late = data.trial == 9
    return data.assign(choice=data.choice.mask(late, 9), outcome=data.outcome.mask(late, 0))


def changed(column, row, value):
    return lambda data: data.assign(
        **{column: data[column].astype(object).mask(data.index == row, value)}
    )


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda data: data.drop(columns="outcome"), {}, "no column 'outcome'"),
        (lambda data: data, {"game": "block"}, "no column 'block'"),
        (lambda data: data, {"game": "none"}, "duplicate.*name its `game` column"),
        (lambda data: pd.concat([data, data[3:4]]), {}, "row 841, a duplicate.*row 4 too"),
        (changed("choice", 7, 2), {"arms": [0, 1]}, "'2' in row 8, which is an unknown arm"),
        (changed("choice", 7, "lfet"), {}, "'lfet' in row 8, which may not be an arm"),
        (lambda data: data.assign(choice=data.choice.mask(data.trial == 9, -1)), {}, "may not be"),
        (timed_out, {}, "'9' in row 9, which may not be an arm"),
        (lambda data: data, {"arms": ["2"]}, "by name, each once. The data have '0', '1'"),
        (changed("outcome", 7, None), {}, "row 8, although an arm was chosen"),
        (changed("subject", 7, None), {}, "every trial needs its subject"),
        (changed("trial", 7, None), {}, "every trial needs its number"),
        (changed("forced", 7, 3), {}, "whether the choice was forced"),
        (changed("group", 7, "anxious"), {}, "is in several groups"),
        (lambda data: data, {"groups": ["calm"]}, "name each group once"),
        (lambda data: data, {"outcome": "choice"}, "both name the column"),
        (lambda data: data.assign(choice=data.index), {}, "has 840"),
        (changed("outcome", 7, -99), {}, "far from its other values"),
        (lambda data: data, {"covariate": "trial"}, "one value"),
        (lambda data: data.assign(age=30), {"covariate": "age"}, "does not vary"),
        (lambda data: data, {"within": "group"}, "All 7 people lack a session"),
        (lambda data: data, {"subjct": "id"}, "Did you mean 'subject'"),
        (lambda data: data.assign(outcome=1), {}, "nothing to learn"),
        (lambda data: data.assign(forced=1), {}, "Nobody made a free choice"),
    ],
)
def test_bad_data_are_refused(trials, change, options, message):
    with pytest.raises(sw.InputError, match=message):
        simple(change(trials), **options)


def test_real_choices():
    path = real_data("three_armed_bandit.csv")
    result = fit(path, agents=[KNOWN, QLearner()])
    assert (len(result.trials.subjects), result.trials.choices.sum()) == (80, 7200)
    assert result.trials.arms == ("0", "1", "2")
    first = pd.read_csv(path)[:90]
    tau, rate = GRID[:, None, None], np.linspace(0.01, 1, 801)[1::2, None]
    values, total = np.zeros((400, 3)), 0
    for arm, outcome in zip(first.choice.astype(int), first.outcome, strict=True):
        total += values[:, arm] / tau[..., 0] - np.log(np.exp(values / tau).sum(axis=-1))
        values[:, arm] += rate[:, 0] * (outcome - values[:, arm])
    expected = logsumexp(total) - np.log(total.size)
    assert result.best.log_evidence[0] == pytest.approx(expected, abs=0.005)
    assert result.log_lead > 100
    # From 8,000 draws of NUTS: benchmarks/bandit_mcmc.py.
    for name, nuts in ("tau", [0.371, 0.305, 0.431]), ("learning_rate", [0.726, 0.666, 0.779]):
        found = result.best.groups[name].averages
        assert np.r_[found.mean, found.lower, found.upper] == pytest.approx(nuts, abs=0.008)


@pytest.mark.parametrize(("name", "people"), [("gains_and_losses.txt", 10), ("reversal.txt", 20)])
def test_the_files_of_hbayesdm_fit_as_they_are(name, people):
    result = fit(real_data(name), agents=QLearner())
    assert (len(result.trials.subjects), result.trials.choices.sum()) == (people, 2000)
    assert result.best.log_marginal > result.log_evidence_of_guessing.sum()


def test_a_lead_within_the_numerical_error_is_pointed_out():
    found = fit(
        simulate(6, tau=[0.1, 0.2], seed=1), agents=[QLearner(learning_rate=x) for x in (0.1, 0.9)]
    )
    assert "is uncertain" not in str(found)
    rough = [replace(model, error=found.log_lead + 1) for model in found.models]
    assert "is uncertain" in str(replace(found, models=rough))
