"""Several hypotheses in one design file, on data, and on the command line."""

import json
import runpy
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure
from scipy import stats
from support import ROOT

import stopwise as sw
from stopwise.cli.main import main

JOINT = sw.Joint({"mood": sw.OneSampleT(), "drug": sw.TwoSampleT(alternative="greater")})
RULE = sw.Rule(6, 30, 3, h1=6, h0=3)
COLUMNS = {
    "value": {"mood": "change", "drug": "score"},
    "group": "arm",
    "treatment": "drug",
    "control": "placebo",
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def simulated(seed=0, count=60):
    rng = np.random.default_rng(seed)
    arm = rng.permuted(np.tile(["drug", "placebo"], (count // 2, 1)), axis=1).ravel()
    change, score = rng.normal(0.5, 1, count), rng.normal(arm == "drug", 1)
    return pd.DataFrame({"id": np.arange(count) + 1, "arm": arm, "change": change, "score": score})


def run(line, status=0):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return " ".join((result.stderr if status else result.stdout).split())


def test_every_look_uses_the_same_participants():
    data = simulated()
    data.loc[3, "change"] = data.loc[8, "score"] = np.nan
    result, complete = sw.monitor(JOINT, data, RULE, subject="id", **COLUMNS), data.dropna()
    past = []
    for look, used in enumerate(result.looks.used):
        rows = complete[:used]
        drug, placebo = (rows.score[rows.arm == arm] for arm in ("drug", "placebo"))
        expected = [
            sw.OneSampleT().log_bf(stats.ttest_1samp(rows.change, 0).statistic, used),
            JOINT.tests["drug"].log_bf(stats.ttest_ind(drug, placebo)[0], len(drug), len(placebo)),
        ]
        assert [one.looks.log_bf[look] for one in result.each.values()] == pytest.approx(expected)
        past.append(all(x >= np.log(6) or x <= -np.log(3) for x in expected))
    assert (result.decision, result.stop) == ("stop", past.index(True))
    assert result.each["mood"].sample.account.exclusions[-1].participants == ("9",)
    assert "left out of all" in str(result)
    assert len(result.scores()) == 58


@pytest.mark.parametrize("seed", range(3))
def test_adding_participants_never_changes_a_decision(seed):
    data, study, ended = simulated(seed, 70), sw.Study(JOINT, RULE, **COLUMNS), set()
    for count in range(8, 71, 3):
        result = sw.monitor(study, data[:count])
        if ended or result.decision != "continue":
            verdicts = tuple(one.decision for one in result.each.values())
            ended.add((result.decision, result.stopped_at, verdicts))
    assert len(ended) == 1


def test_any_stops_no_later_than_all():
    first = sw.monitor(sw.Joint(JOINT.tests, "any"), simulated(), RULE, **COLUMNS)
    assert first.stopped_at < sw.monitor(JOINT, simulated(), RULE, **COLUMNS).stopped_at
    assert sorted(one.decision for one in first.each.values()) == ["h1", "inconclusive"]


def test_sorted_rows_decide_nothing():
    result = sw.monitor(JOINT, simulated().sort_values("change"), RULE, **COLUMNS)
    assert result.decision is None
    assert "at each look" not in str(result)
    assert "not the study's history" in result.plot(Figure())[0].get_title("left")


def test_each_hypothesis_reduces_trials_in_its_own_way():
    rng = np.random.default_rng(1)
    trials = pd.DataFrame({"id": np.repeat(np.arange(12), 20), "cue": np.tile([0, 1], 120)})
    trials["rt"], trials["ok"] = rng.normal(trials.cue, 1), rng.integers(0, 5, 240) > 0
    trials["ok"] = trials.ok.astype(int)
    shared = {"subject": "id", "within": {"cue": [1, 0]}}
    joint = sw.Joint({"speed": sw.OneSampleT(), "errors": sw.OneSampleT()})
    own = {"value": {"speed": "rt", "errors": "ok"}, "where": {"speed": "ok = 1"}}
    result = sw.monitor(joint, trials, **shared, **own)
    for name, settings in {
        "speed": {"value": "rt", "where": "ok = 1"},
        "errors": {"value": "ok"},
    }.items():
        assert (
            result.each[name].log_bf
            == sw.monitor(sw.OneSampleT(), trials, **shared, **settings).log_bf
        )


def test_one_design_file_holds_it_all():
    tests = {**JOINT.tests, "same": sw.PairedT(sw.Normal(0, 0.5), null_interval=(-0.2, 0.2))}
    effect = {"mood": 0.5, "drug": sw.Normal(0.8, 0.1), "same": 0}
    columns = COLUMNS | {"x": {"same": "score"}, "y": {"same": "change"}}
    study = sw.Study(sw.Joint(tests, "any", [0.1, 0.2, 0.3]), RULE, effect=effect, **columns)
    loaded = sw.load(sw.save(study, "study.toml"))
    assert (loaded, loaded.departures) == (study, ())
    assert loaded.parts["same"].data.group is None


def test_every_command_takes_the_file(tmp_path):
    simulated().to_csv("data.csv", index=False)
    planned = run(
        'plan joint --hypothesis "mood=one-sample-t value=change" --hypothesis "drug=two-sample-t '
        'alternative=greater value=score" --group arm --treatment drug --control placebo '
        "--effect mood=0.5,drug=1 --power 0.8 --h1 6 --h0 6 --step 5 --save study.toml"
    )
    assert "the mean of drug is above that of placebo" in planned
    design = json.loads(run("design study.toml --correlation 0.4 --studies 2000 --json"))
    assert design["each"]["drug"]["p_h1"] > 0.8
    assert [one["setting"] for one in design["departures"]] == ["correlation"]
    assert json.loads(run("sample-size study.toml --json"))["n"] > 20
    assert "bound on the first is 2/6" in run("audit study.toml --plot audit.svg")
    found = json.loads(run("monitor study.toml data.csv --json --report r.html --scores s.csv"))
    assert (found["decision"], found["each"]["drug"]["decision"]) == ("stop", "h1")
    assert "[test.hypotheses.mood]" in (tmp_path / "r.html").read_text()
    assert "one hypothesis at a time" in run("bf study.toml --t 2 --n 20", status=1)


def test_a_change_to_one_hypothesis_is_named():
    study = sw.Study(JOINT, RULE, **COLUMNS)
    result = sw.monitor(study, simulated(), value={"mood": "score"}, where="id > 2")
    assert [one.setting for one in result.departures] == ["where", "mood.value"]


@pytest.mark.parametrize(
    ("columns", "phrase"),
    [
        ({"value": {"mood": "change"}, "group": "arm"}, "'drug': Name its columns"),
        (COLUMNS | {"value": {"mood": "chnage", "drug": "score"}}, "change"),
        (COLUMNS | {"subject": {"mood": "id"}}, "the same for every hypothesis"),
        (COLUMNS | {"success": "yes"}, "applies to no hypothesis"),
        (COLUMNS | {"more": 10}, "no forecast"),
    ],
)
def test_bad_columns(columns, phrase):
    with pytest.raises(sw.InputError, match=phrase):
        sw.monitor(JOINT, simulated(), RULE, **columns)


@pytest.mark.parametrize(
    ("lines", "phrase"),
    [
        ("", "Give each 'hypothesis'"),
        ("[test.hypotheses.a]\nscale = 1", "with a line such as"),
        ('[test.hypotheses.a]\ntest = "z"\nscael = 1', "Did you mean 'scale'"),
        ('[test.hypotheses.a]\ntest = "z"\nh1 = 3', "for the whole study"),
    ],
)
def test_bad_files(tmp_path, lines, phrase):
    (tmp_path / "bad.toml").write_text(f'format = 2\n[test]\nname = "joint"\n{lines}')
    with pytest.raises(sw.InputError, match=phrase):
        sw.load("bad.toml")


def test_the_registered_report_runs_from_plan_to_report(tmp_path):
    example = runpy.run_path(ROOT / "examples" / "registered_report.py")
    plan, result = example["stage_one"](tmp_path), example["stage_two"](tmp_path)
    assert plan.at_effect.power >= 0.9
    assert plan.at_effect.expected_n > max(plan.at_effect.expected_n_alone.values())
    assert (result.decision, result.departures) == ("stop", ())
    assert {one.decision for one in result.each.values()} == {"h1"}
    assert result.summary().sentences[-2].count("The contrast of the means is") == 1
    for stage in ("stage_1", "stage_2"):
        assert "drug = placebo, sleep = deprived" in (tmp_path / f"{stage}.html").read_text()
