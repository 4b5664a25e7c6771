"""Design analyses and recovery."""

import runpy
from dataclasses import replace

import numpy as np
import pytest
from support import ROOT, real_data, reference

import stopwise as sw
from stopwise.bandit import Parameter, QLearner, Task, design, recover
from stopwise.bandit.inference.analyses import ANALYSIS_FUNCTIONS, pooled
from stopwise.bandit.planning.simulation import MonteCarloMean

ARTICLE = {"analysis": "pooled", "likelihood": "counts", "sd": 0.02}
QUICK = {"seed": 1, "workers": 1}
KNOWN = QLearner(learning_rate=0.1)
LONG = Task((0.8, 0.2), outcome="reward", forced=(), horizons=30)


class WinStay:
    """Repeats the last arm after a 0, and leaves it after a loss."""

    parameters = {"grip": Parameter(1, 0, 4, 0.05, typical=(0.5, 2.5))}  # noqa: RUF012

    def begin(self, values):
        return {"pull": 0 * values}

    def prefer(self, state, p):
        return p["grip"] * state["pull"]

    def learn(self, state, chosen, outcome, p):
        return {"pull": chosen * (1 + 2 * outcome)}


@pytest.fixture(scope="module")
def grid():
    costs = {"participant_cost": 5, "game_cost": 0.1}
    sizes = range(10, 41, 10)
    return design(sizes, [60, 240], [-0.3, 0, 0.3], studies=200, **costs, **ARTICLE, **QUICK)


@pytest.mark.parametrize("row", reference("bandit_designs"), ids=lambda row: str([*row.values()]))
def test_reference_designs(row):
    studies = 800 if (row["analysis"], row["likelihood"]) == ("pooled", "counts") else 150
    settings = {key: row[key] for key in ("sd", "baseline", "analysis", "likelihood")}
    result = design(
        row["n"], row["games"], row["delta"], studies=studies, agent=KNOWN, **settings, **QUICK
    )
    for name in ("p_h1", "p_h0"):
        error = np.sqrt(row[name] * (1 - row[name]) * (1 / studies + 1 / row["studies"]))
        assert result[name] == pytest.approx(row[name], abs=3.5 * error + 1 / studies)


@pytest.mark.parametrize("sd", [0.02, 0.1, 0.3])
def test_the_default_rarely_finds_a_difference_that_is_not_there(sd):
    assert design(20, 60, 0, sd=sd, agent=KNOWN, studies=400, **QUICK).p_h1 < 0.01


def test_what_is_not_stated_is_drawn_and_power_is_split_by_the_sd():
    result = design(15, 30, [0, 0.3], baseline=0.2, studies=100, **QUICK)
    assert result.experiment.others == {
        "learning_rate": ((0.05, 0.95), pytest.approx((0.09, 0.45)))
    }
    assert result.edges("sd", 0.3)[[0, -1]].tolist() == [0.1, 0.5]
    assert result.p_h1[0] <= 0.01
    assert result["hpd_covers_truth"].mean() == pytest.approx(0.95, abs=0.04)
    low, *_, high = result["compelling_by_sd"][1]
    assert low > high + 0.3
    assert 0.15 < result["average_difference"][1] < 0.27


def test_a_pilot_gives_what_is_not_stated():
    rng = np.random.default_rng(1)
    people = {"tau": rng.normal(0.3, 0.05, 60), "learning_rate": rng.normal(0.5, 0.1, 60)}
    pilot = sw.bandit.simulate(10, task=LONG, seed=1, **people)
    found = design(5, 2, 0.1, task=LONG, pilot=pilot, studies=1).experiment
    assert (found.baseline, found.sd) == pytest.approx((0.3, 0.05), abs=0.025)
    assert found.population["learning_rate"] == pytest.approx((0.5, 0.1), abs=0.04)
    stated = {"sd": 0.2, "population": {"learning_rate": (0.9, 0)}}
    other = design(5, 2, 0.1, task=LONG, pilot=pilot, studies=1, **stated).experiment
    assert (other.baseline, other.sd, other.population) == (found.baseline, *stated.values())


def test_a_plan_for_real_people_promises_little():
    task = Task((0.8, 0.2, 0.2), 3, "reward", forced=(), horizons=15)
    pilot = real_data("three_armed_bandit.csv")
    result = design(80, 6, 0.1, baseline=0.33, task=task, pilot=pilot, studies=30, **QUICK)
    assert result.p_h1 < 0.1 < 0.5 < result.p_h0


def test_tiny_groups_are_shown_but_never_recommended():
    result = design([3, 5, 8], 150, 0.5, baseline=0.1, sd=0.02, agent=KNOWN, studies=20, **QUICK)
    assert (result.smallest_n().item(), result.best[0].n) == (3, 5)
    assert "no such design is recommended" in " ".join(result.summary().cautions)
    assert (
        not design(5, 150, 0.5, baseline=0.2, sd=0.1, agent=KNOWN, studies=5, **QUICK)
        .summary()
        .cautions
    )


def test_the_default_number_of_games_suits_the_task():
    task = Task(horizons=(1, 6))
    assert design(5, None, 0, task=task, studies=1).games == recover(5, task=task).games == 144
    assert sw.bandit.simulate(task=task)["game"].max() == 144
    assert recover(5).games == 150


def test_a_truth_beyond_the_priors_is_pointed_out():
    narrow = QLearner(ranges={"tau": (0.01, 0.1)})
    notes = " ".join(design(5, 6, 0.2, sd=0.2, agent=narrow, studies=2).summary().cautions)
    assert "true means of tau lie outside" in notes
    assert recover(20, 6, agent=narrow, seed=1).outside_prior == ["tau"]
    assert not recover(20, 6, seed=1).summary().cautions
    notes = " ".join(design(5, 6, 0, sd=0.6, studies=2).summary().cautions)
    assert "`ranges=tau=0.01:2.99:0.02`" in notes
    wide = design(5, 6, 0, sd=0.6, agent=QLearner(ranges={"tau": (0.01, 2.99, 0.02)}), studies=2)
    assert "prior on their sd" not in " ".join(wide.summary().cautions)
    assert "sd between people, up to 1 in tau" in wide.summary().methods


def test_measures_equal_those_of_each_study_worked_out_alone(monkeypatch):
    found = []

    def keep(*arguments):
        found.append(pooled(*arguments))
        return found[-1]

    monkeypatch.setitem(ANALYSIS_FUNCTIONS, "pooled", keep)
    result = design(8, 60, 0.1, length=0.3, studies=300, **ARTICLE, **QUICK)
    [studies], d = found, np.arange(-299, 300) / 100
    bf, posteriors = np.exp(studies.log_bf[:, 0].clip(max=50)), studies.difference[:, 0]
    estimates, lengths, coverages = posteriors @ d, [], []
    for posterior in posteriors:
        order = np.argsort(-posterior)
        lengths.append(np.ptp(d[order[: np.searchsorted(posterior[order].cumsum(), 0.95) + 1]]))
        coverages.append(np.convolve(posterior, np.ones(31)).max())
    expected = {
        "mse": (estimates - 0.1) ** 2,
        "hpd_length": lengths,
        "hpd_within_length": np.less(lengths, 0.305),
        "coverage": coverages,
        "magnitude_error": estimates[bf > 10] > 0.11,
        "wrong_sign": estimates[bf > 10] < 0,
        "article_sign_error": bf < 1 / 3,
    }
    for name, values in expected.items():
        assert result[name] == pytest.approx(np.mean(values), abs=1e-4), name


def test_measures_agree_with_each_other(grid):
    assert grid.p_h1.shape == grid.error.shape == (4, 2, 3)
    assert grid.p_h1 + grid.p_h0 + grid.p_inconclusive == pytest.approx(1)
    assert grid["categories"].sum(axis=-1) == pytest.approx(1)
    assert grid["categories"][..., -3:].sum(axis=-1) == pytest.approx(grid.p_h1)
    assert grid["categories"][..., :4].sum(axis=-1) == pytest.approx(grid.p_h0)
    assert (grid["p_compelling"] == np.where(grid.delta == 0, grid.p_h0, grid.p_h1)).all()
    assert (grid["p_misleading"] == np.where(grid.delta == 0, grid.p_h1, grid.p_h0)).all()
    assert (grid["article_sign_error"][..., ::2] == grid.p_h0[..., ::2]).all()
    for name in ("magnitude_error", "wrong_sign", "article_sign_error"):
        assert np.isnan(grid[name][..., 1]).all()


def test_estimates_are_calibrated_and_sharpen_with_data(grid):
    assert grid["estimate"][-1, -1] == pytest.approx(grid.delta, abs=0.015)
    assert grid["hpd_covers_truth"].mean() == pytest.approx(0.95, abs=0.03)
    assert (grid["wrong_sign"][..., ::2] < 0.01).all()
    for name in ("hpd_length", "mse"):
        assert (np.diff(grid[name], axis=0) < 0).all()
        assert (np.diff(grid[name], axis=1) < 0).all()
    by_baseline = grid["compelling_by_baseline"][0, 0, 2]
    assert by_baseline[0] > 0.9 > 0.5 > by_baseline[-1]


def test_the_best_design_is_the_cheapest_with_enough_power(grid):
    able = [
        (2 * n * (5 + 0.1 * games), n, games)
        for i, n in enumerate(grid.n)
        for j, games in enumerate(grid.games)
        if grid.p_h1[i:, j, 2].min() >= 0.8
    ]
    best = grid.best[2]
    assert (best.cost, best.n, best.games) == min(able)
    short = grid.n[grid["hpd_length"][:, 1, 2] <= 0.2]
    assert grid.smallest_n("average_length")[1, 2] == short[0]
    assert np.isnan(grid.smallest_n("worst_outcome")[0, 2])


def test_the_contour_plot_explains_its_marks(grid):
    legend = grid.plot()[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["target, 0.8", "cheapest"]
    assert legend.axes.collections[0].levels.max() == 1


def test_a_plateau_at_the_top_of_the_colours_is_filled(grid):
    power = np.broadcast_to(np.c_[[0.75, 0.9, 0.9, 0.9]][..., None], grid.p_h1.shape)
    measures = grid.measures | {"p_compelling": MonteCarloMean(power, 0 * power)}
    filled = replace(grid, measures=measures).plot()[0].collections[0]
    assert any(path.contains_point((35, 150)) for path in filled.get_paths())


def test_a_sequential_design_with_one_look_is_a_fixed_one():
    fixed = design(15, 30, 0.3, studies=60, **QUICK)
    sequential = design(sw.Rule(looks=[15], h0=3), 30, 0.3, studies=60, **QUICK)
    for name in fixed.measures:
        np.testing.assert_array_equal(sequential[name], fixed[name])


def test_a_sequential_design_stops_at_its_first_crossing():
    settings = {"studies": 300, **ARTICLE, **QUICK}
    fixed = design([10, 30], 60, 0.2, h0=None, **settings)  # the same people, by the seed
    result = design(sw.Rule(looks=[10, 30], h0=None), 60, 0.2, **settings)
    assert result.expected_n == pytest.approx(30 - 20 * fixed.p_h1[0])
    assert fixed.p_h1.max() <= result.p_h1 <= fixed.p_h1.sum()
    assert result.p_h0 == 0


def test_a_seed_gives_the_same_result_on_any_number_of_workers():
    one, two = (design(500, 6, 0.1, studies=24, seed=3, workers=k, **ARTICLE) for k in (1, 2))
    assert one["estimate"] == pytest.approx(two["estimate"], rel=1e-6)


@pytest.mark.parametrize(("compare", "delta"), [("learning_rate", 0.3), ("perseveration", -0.6)])
def test_groups_can_be_compared_on_another_parameter(compare, delta):
    task = Task((0.8, 0.2), outcome="reward", forced=(), horizons=15)
    agent = QLearner(0.2, 0.1, free=("tau", compare))
    settings = {"compare": compare, "task": task, "agent": agent, "sd": 0.1, "baseline": 0.3}
    result = design(20, 6, [0, delta], studies=12, **settings, **QUICK)
    assert result["estimate"] == pytest.approx(result.delta, abs=0.08)
    assert result["p_compelling"].min() > 0.6


def test_the_truth_may_be_another_agent():
    """Learning twice as fast as the analysis assumes looks like a lower temperature."""
    settings = {"baseline": 0.2, "sd": 0.02, "studies": 20, **QUICK}
    result = design(20, 60, 0.2, agent=KNOWN, truth=QLearner(learning_rate=0.2), **settings)
    assert 0.1 < result["estimate"] < 0.15


@pytest.mark.parametrize("likelihood", ["trials", "counts"])
def test_a_users_own_agent(likelihood):
    settings = {"agent": WinStay(), "task": Task(horizons=3), "likelihood": likelihood}
    result = design(
        30, 300, 1, compare="grip", baseline=0.5, sd=0.1, studies=10, **settings, **QUICK
    )
    assert result["estimate"] == pytest.approx(1, abs=0.1)
    assert "WinStay" in str(result)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"games": 100}, "6 kinds of game, and 100 does not. Try 96 or 102"),
        ({"games": 60_000}, "at most 20,000"),
        ({"delta": 1.2}, "outside 0 to 1"),
        ({"delta": -0.4, "baseline": 0.3}, "keep it from -0.3 to 2.7"),
        ({"delta": []}, "at least one"),
        ({"n": 1}, "at least 2"),
        ({"n": 10.5}, "whole numbers"),
        ({"n": sw.Rule(n_min=10)}, "`n_max`"),
        ({"n": range(2, 2000), "delta": np.linspace(0, 1, 50)}, "limit is 50,000"),
        ({"n": 2000, "games": 1998, "studies": 1e6, "delta": [0, 1]}, "`studies` can be at most"),
        ({"population": {"tau": (0.3, 0.1)}}, "other than the compared"),
        ({"population": {"learning_rate": (2, 0.1)}}, "at most 1"),
        ({"sd": -1}, "at least 0"),
        ({"baseline": 4}, "at most 3"),
        ({"analysis": "pool"}, "Did you mean 'pooled'"),
        ({"likelihood": "count"}, "Did you mean 'counts'"),
        ({"h0": 1 / 3}, "must exceed 1"),
        ({"power": 80}, "below 1"),
        ({"game_cost": 0}, "above 0"),
        ({"agent": object()}, "has no 'begin'"),
        ({"agent": WinStay()}, "Unknown parameter 'tau'"),
    ],
)
def test_bad_designs_are_refused(changes, message):
    with pytest.raises(sw.InputError, match=message):
        design(**{"n": 10, "games": 6, "delta": 0.1} | changes)


def test_an_agent_that_gives_nan_is_refused():
    class Broken(WinStay):
        def prefer(self, state, p):
            return state["pull"] + np.nan

    with pytest.raises(sw.InputError, match="NaN"):
        recover(5, 6, agent=Broken())


def test_recovery_improves_with_information():
    runs = [{"likelihood": "counts"}, {}, {"pool": 20}]
    counts, trials, pooled = (
        recover(100, agent=KNOWN, seed=1, **run).accuracy["tau"] for run in runs
    )
    assert counts.rmse > trials.rmse > 3 * pooled.rmse
    assert pooled.r2 > 0.97
    assert trials.hpd_covers_truth == pytest.approx(0.95, abs=0.06)


def test_recovery_shows_what_a_design_cannot_tell_apart():
    """In short games only the ratio of the learning rate to tau matters much."""
    result = recover(80, 30, agent=QLearner(free=("tau", "learning_rate", "perseveration")), seed=1)
    assert result.confused == [("tau", "learning_rate")]
    assert "perseveration" not in result.poor
    assert "cannot tell tau from learning_rate" in str(result)


def test_model_recovery_tells_agents_apart_only_if_the_task_can():
    rival = QLearner(learning_rate=0.1, free=("tau", "forgetting"))
    long = recover(60, 4, task=LONG, agent=KNOWN, rivals=rival, seed=1)
    assert (long.models.studies == np.eye(2)).all()
    assert long.models.people.diagonal().mean() > 0.65
    assert "pick the true agent in 100% of 6 cases" in str(long)
    short = recover(60, 6, task=Task(forced=(), horizons=2), agent=KNOWN, rivals=rival, seed=1)
    assert short.models.people.diagonal().mean() == pytest.approx(0.5, abs=0.15)


def test_the_articles_figures(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", ["bandit_article.py", str(tmp_path), "--studies", "4"])
    made = runpy.run_path(ROOT / "examples" / "bandit_article.py")
    assert made["recovery"].accuracy["tau"].r2 > 0.997
    assert made["by_delta"].p_h1[:, -1].min() == 1
    assert len(list(tmp_path.glob("*.png"))) == 4


@pytest.mark.parametrize(("compare", "stated"), [("tau", {}), ("learning_rate", {"tau": 0.2})])
def test_the_pooled_analysis_draws_only_the_baseline(compare, stated):
    settings = {"analysis": "pooled", "compare": compare, "studies": 3, "seed": 1}
    found = design(6, 12, 0.2, **settings)
    spelled = design(
        6, 12, 0.2, sd=0.1, agent=QLearner(free=("tau", compare), **stated), **settings
    )
    assert found["estimate"] == spelled["estimate"]
    assert found.drawn == ["baseline"]
    assert dict(found.summary().facts)["Truth"] == dict(spelled.summary().facts)["Truth"]


def test_a_truncated_mean_is_shown_with_what_people_average():
    found = design(5, 6, 0.1, baseline=0, sd=0.4, population={"learning_rate": (1, 0.1)}, studies=1)
    truth = dict(found.summary().facts)["Truth"]
    assert "is 0 in group 1 (people average 0.319 after" in truth  # a half-normal: sd · √(2/π)
    assert "a mean of 1 (people average 0.92 after" in truth
