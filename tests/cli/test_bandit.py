"""The bandit commands, as a user runs them."""

import json

import pandas as pd
import pytest
from click.testing import CliRunner

import stopwise as sw
from stopwise.cli.main import main

SMALL = "--studies 20 --seed 1 --workers 1"


def run(line, *more, **options):
    return CliRunner().invoke(main, ["bandit", *line.split(), *map(str, more)], **options)


def data(line, *more, **options):
    result = run(line, *more, "--json", **options)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.fixture
def trials(tmp_path):
    frame = pd.DataFrame(sw.bandit.simulate(12, tau=[0.05, 0.1, 0.4, 0.3], seed=1))
    frame["condition"] = frame.subject.gt(2).map({False: "[red]$a^{$", True: "<b>=1"})
    frame.rename(columns={"subject": "id"}).to_csv(tmp_path / "trials.csv", index=False)
    return tmp_path / "trials.csv"


def test_design_gives_the_librarys_results_row_by_row(tmp_path):
    line = f"design --n 4:8:4 --games 6,12 --delta 0,0.5 --game-cost 2 {SMALL}"
    rows = data(line, "--csv", tmp_path / "rows.csv")["results"]
    expected = sw.bandit.design([4, 8], [6, 12], [0, 0.5], studies=20, seed=1)
    assert len(rows) == 8
    for row, exported in zip(rows, pd.read_csv(tmp_path / "rows.csv").itertuples(), strict=True):
        at = row["n"] // 8, row["games"] // 12, int(row["delta"] > 0)
        for key in ("p_h1", "p_h0", "p_inconclusive", "error"):
            assert row[key] == getattr(expected, key)[at] == pytest.approx(getattr(exported, key))
        assert row["categories"] == expected["categories"][at].tolist()
        assert row["categories"][4] == exported.anecdotal_for_h0
        assert row["cost"] == 4 * row["n"] * row["games"]
    assert rows[0]["magnitude_error"] is None


def test_options_reach_the_task_the_agent_and_the_truth():
    found = data(
        "design --n-min 3 --n-max 5 --h0 none --games 3 --delta 0.5 --probabilities 0.8,0.2,0.2 "
        "--arms 3 --outcome reward --forced none --horizons 4 --start 0.5 --tau 0.3 "
        "--learning-rate 0.1 "
        f"--compare bonus --free bonus --truth learning-rate=0.5 --ranges bonus=-2:4 {SMALL}"
    )
    assert list(found["task"].values()) == [[0.8, 0.2, 0.2], 3, "reward", [], [4], 0.5, 0, 0]
    assert found["agent"]["priors"] == {"bonus": {"low": -2, "high": 4, "step": 0.05}}
    assert [found[key]["learning_rate"] for key in ("agent", "truth")] == [0.1, 0.5]
    assert (found["agent"]["tau"], found["looks"], found["h0"]) == (0.3, [3, 4, 5], None)


def test_the_truth_may_fix_a_parameter_whose_prior_is_changed():
    found = data(
        "recover --n 5 --games 6 --free tau,bonus --truth bonus=1 --ranges bonus=-2:4:0.1 --seed 1"
    )
    assert found["agent"]["priors"]["bonus"] == {"low": -2, "high": 4, "step": 0.1}
    assert (found["truth"]["bonus"], list(found["true"])) == (1, ["tau", "learning_rate"])


@pytest.mark.parametrize(
    "grid",
    [
        "--n 2 --games 6 --delta 0 --baseline 0.3 --studies 1",
        "--n 3,4 --games 6 --delta 0:1:0.25 --studies 5",
        "--n 3,4 --games 6,12 --delta 0,0.01 --studies 5",
        "--looks 3,4 --games 6,12 --delta 0.5 --studies 5",
    ],
)
def test_every_shape_of_grid_has_a_report(tmp_path, grid):
    result = run(f"design {grid} --seed 1 --report", tmp_path / "report.html")
    assert result.exit_code == 0, result.output
    page = (tmp_path / "report.html").read_text()
    for part in ("data:image/png", "Prior sensitivity", "stopwise bandit design", "Schreiber"):
        assert part in page


def test_recover(tmp_path):
    line = "recover --n 20 --games 6 --free tau,bonus --seed 1 --plot"
    found = data(line, tmp_path / "recovery.svg")
    expected = sw.bandit.recover(20, 6, agent=sw.bandit.QLearner(free=("tau", "bonus")), seed=1)
    assert found["parameters"]["bonus"]["r2"] == expected.accuracy["bonus"].r2
    assert "Strongest trade-off" in (tmp_path / "recovery.svg").read_text()


def test_fit_keeps_names_as_text(trials, tmp_path):
    line = "fit --subject id --group condition --free tau"
    result = run(line, trials, "--report", tmp_path / "fit.html")
    assert "<b>=1 minus [red]$a^{$" in " ".join(result.stdout.split())
    assert "&lt;b&gt;=1 minus" in (tmp_path / "fit.html").read_text()
    expected = sw.bandit.fit(trials, subject="id", group="condition", agents=sw.bandit.QLearner())
    assert data(line, "-", input=trials.read_bytes())["log_bf10"] == expected.log_bf


def test_a_saved_plan_is_monitored_and_fitted(trials, tmp_path):
    plan, frame = tmp_path / "plan.toml", pd.read_csv(trials)
    frame.rename(columns={"outcome": "points"}).to_csv(trials, index=False)
    line = "design --looks 2,5 --games 12 --delta 0.3 --subject id --group condition"
    saved = run(f"{line} --outcome-column points --pilot", trials, *SMALL.split(), "--save", plan)
    assert saved.exit_code == 0, saved.output
    study = sw.load(plan)
    assert (study.rule.h0, study.data.outcome, list(study.population)) == (
        3,
        "points",
        ["learning_rate"],
    )
    assert data(f"design {plan} {SMALL}")["sd"] == study.sd > 0

    found = json.loads(
        CliRunner().invoke(main, ["monitor", str(plan), str(trials), "--json"]).stdout
    )
    assert (found["decision"], found["next_look"], found["departures"]) == ("continue", 5, [])
    fitted = data("fit", plan, trials, "--regressors", tmp_path / "values.csv")
    assert (fitted["log_bf10"], fitted["departures"]) == (found["log_bf10"], [])
    assert len(pd.read_csv(tmp_path / "values.csv").prediction_error) == len(frame)
    changed = data("fit", plan, trials, "--free", "tau,bonus", "--forced", "none")["departures"]
    assert [one["setting"] for one in changed] == ["free", "forced_column"]


def test_a_grid_saves_its_best_design(tmp_path):
    line = f"design --n 5,6 --games 6,60 --delta 0.8 --sd 0.02 --learning-rate 0.5 {SMALL} --save"
    [best] = data(line, tmp_path / "plan.toml")["best"]
    study = sw.load(tmp_path / "plan.toml")
    assert (study.monitored_rule().looks, study.games) == ((best["n"],), best["games"])


def test_several_agents_give_a_model_recovery():
    found = data(
        "recover --n 10 --games 6 --learning-rate 0.3 --free tau --free tau,bonus --sample 5"
    )
    assert [sum(row) for row in found["model_recovery"]["studies"]] == [1, 1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("design --delta 0.1", "Give either --n, or --n-min and --n-max"),
        ("design --n 5 --games 100 --delta 0.1", "--games must divide evenly"),
        ("design --n 5 --delta 2", "fix --baseline"),
        ("design --n 5 --delta 0 --forced 0,3", "unknown arm 3"),
        ("design --n 5 --delta 0 --tau 0.3", "--tau would have no effect"),
        ("design --n 5 --delta 0 --truth tau=1", "--truth cannot fix tau"),
        ("design --n 5 --delta 0 --truth bonus", "must look like"),
        ("design --n 5 --delta 0 --horizons 20 --likelihood counts", "--likelihood trials"),
        ("recover --truth learning_rate=3", "In --truth, learning_rate must be"),
        ("recover --ranges tau=1", "a low and a high"),
        ("fit absent.csv", "Cannot read"),
    ],
)
def test_bad_input_gets_a_message(line, message):
    result = run(line)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
