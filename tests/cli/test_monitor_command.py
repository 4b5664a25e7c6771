"""`stopwise monitor` on simulated files."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import stopwise as sw
from stopwise.cli.main import main

NAMES = ["--value", "score", "--group", "arm"]


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 3)), columns=["score", "age, years", "dose"])
    frame["arm"] = np.resize(["placebo", "drug"], 60)
    frame["site"] = np.resize(["north", "south", "west"], 60)
    frame["score"] += 1.5 * (frame.arm == "drug")
    frame.to_csv("data.csv", index=False)
    return frame


def run(*arguments, **options):
    return CliRunner().invoke(main, ["monitor", *arguments], **options)


def printed(*arguments, **options):
    result = run(*arguments, "--json", **options)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_a_design_file_supplies_the_rule_and_the_direction(data, tmp_path):
    test, rule = sw.TwoSampleT(alternative="greater"), sw.Rule(10, 50, 10)
    study = sw.Study(test, rule, groups=("drug", "placebo"))
    sw.save(study, "study.toml")
    outputs = ["--csv", "looks.csv", "--plot", "path.png", "--report", "report.html"]
    found = printed("study.toml", "data.csv", *NAMES, *outputs)
    expected = sw.monitor(study, data, value="score", group="arm")
    assert (found["decision"], found["stopped_at"]) == ("h1", expected.stopped_at)
    assert found["log_bf10"] == pytest.approx(expected.log_bf)
    for looks in (pd.DataFrame(found["looks"]), pd.read_csv("looks.csv")):
        assert looks.n.tolist() == [10, 20, 30]
        np.testing.assert_allclose(looks.log_bf10, expected.looks.log_bf)
    assert "Stop for H1" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (tmp_path / "path.png").read_bytes().startswith(b"\x89PNG")


def test_standard_input_with_reading_options(data):
    text = data.rename(columns={"dose": "µg"}).to_csv(sep=";", decimal=",") + "60;-99;0;0;drug;west"
    options = ["--encoding", "cp1252", "--missing", "-99,999"]
    piped = printed("two-sample-t", "-", *NAMES, *options, input=text.encode("cp1252"))
    assert piped["log_bf10"] == printed("two-sample-t", "data.csv", *NAMES)["log_bf10"]
    assert (piped["rows_left_out"], piped["decision"]) == (1, None)


def test_the_data_decide_the_numbers_of_groups_and_predictors(data):
    anova = printed("anova", "data.csv", "--value", "score", "--group", "site")
    assert anova["test"]["groups"] == 3
    for x in (["--x", '"age, years",dose'], ["--x", "age, years", "--x", "dose"]):
        regression = ["regression", "data.csv", *x, "--y", "score"]
        assert printed(*regression)["test"]["predictors"] == 2
        assert printed(*regression, "--covariates", "1")["test"]["predictors"] == 1
    assert printed("correlation", "data.csv", "--x", "age, years", "--y", "score")["sizes"] == [60]


def test_the_data_do_not_overrule_the_design(data):
    sw.save(sw.Study(sw.Anova(groups=4)), "study.toml")
    result = run("study.toml", "data.csv", "--value", "score", "--group", "site")
    assert result.exit_code == 1
    assert "has 3 groups" in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([*NAMES, "--alternative", "less"], "--treatment and --control"),
        (["--value", "scor", "--group", "arm"], "Did you mean 'score'"),
        (["--value", "score", "--group", "site"], "has 3 groups"),
        ([*NAMES, "--sheet", "2"], "--sheet is for workbooks"),
        ([*NAMES, "--n-min", "1"], "no Bayes factor at n = 1"),
        ([*NAMES, "--csv", "data.csv", "--force"], "would replace the input"),
    ],
)
def test_errors_go_to_standard_error(data, options, message):
    result = run("two-sample-t", "data.csv", *options)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


def test_names_stay_text(data):
    names = {"drug": "[red]$\\frac{$<b>", "placebo": "=1+1\x1b[2J"}
    data.assign(arm=data.arm.map(names)).to_csv("odd.csv")
    result = run("two-sample-t", "odd.csv", *NAMES, "--report", "report.html")
    assert result.exit_code == 0
    assert names["drug"] in result.stdout
    assert "\x1b" not in result.stdout


def test_a_column_of_measurements_is_not_taken_for_groups(data):
    result = run("anova", "data.csv", "--value", "score", "--group", "dose")
    assert "'dose' has 60 different values in 60 rows" in result.output
