import json

import pytest
from click.testing import CliRunner

import stopwise as sw
from stopwise.cli.main import main

CALIBRATE = "calibrate one-sample-t --n-min 2 --n-max 30 --h0 3 --studies 2000 --seed 1 "
RULES = "def squares(x):\n    return x @ x >= 20\n\ndef broken(x):\n    return x[99] > 0\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rules.py").write_text(RULES)
    (tmp_path / "typo.py").write_text("def f(x:\n")
    return tmp_path


def invoke(arguments):
    return CliRunner().invoke(main, arguments.split(), catch_exceptions=False)


def test_an_anova_takes_its_number_of_groups():
    done = invoke("calibrate anova --groups 3 --looks 5,10 --studies 200 --seed 1")
    assert "one-way ANOVA (groups = 3)" in done.stdout


def test_json_holds_the_librarys_figures(folder):
    found = json.loads(invoke(CALIBRATE + "--nuisance sigma=0.5,4 --json --plot odds.png").stdout)
    rule, nuisance = sw.Rule(2, 30, h0=3), {"sigma": [0.5, 4]}
    result = sw.calibrate(sw.OneSampleT(), rule, nuisance=nuisance, studies=2000, seed=1)
    assert (found["calibrated"], found["mean_holds"], found["crossing_holds"]) == (True,) * 3
    for shown, case in zip(found["cases"], result.cases, strict=True):
        assert (shown["nuisance"], shown["mean_bf10"]) == (case.nuisance, case.mean_bf)
        assert [row["under_h1"] for row in shown["bins"]] == case.odds.under_h1.tolist()
    assert (folder / "odds.png").read_bytes().startswith(b"\x89PNG")


def test_a_rule_from_a_file_runs_on_workers():
    here, there = (invoke(CALIBRATE + f"--stop rules.py:squares --workers {n}") for n in (1, 2))
    assert here.stdout == there.stdout
    assert "when squares() says so" in here.stdout
    assert "Calibration is broken" in here.stdout


def test_a_design_files_planning_effect_is_not_held_fixed():
    sw.save(sw.Study(sw.ZTest(), sw.Rule(5, 20), effect=0.2), "study.toml")
    arguments = "calibrate study.toml --studies 2000 --seed 1 "
    assert "Calibration holds" in invoke(arguments + "--start 2").stdout
    assert "Calibration is broken" in invoke(arguments + "--effect 0.2").stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--nuisance 2", "--nuisance must look like sigma="),
        ("--nuisance sigma=0", "In --nuisance, sigma must be"),
        ("--stop squares", "--stop must look like"),
        ("--stop none.py:f", "does not exist"),
        ("--stop rules.py:square", "Did you mean 'squares'"),
        ("--stop rules.py:broken", "failed with IndexError"),
        ("--stop typo.py:f", "failed with SyntaxError"),
        ("--workers 0", "--workers must be at least 1"),
    ],
)
def test_bad_input_gets_a_message(options, message):
    result = invoke(CALIBRATE + options)
    assert result.exit_code == 1
    assert message in result.stderr
