import csv
import html
import json
import math
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import stopwise as sw
from stopwise import catalog
from stopwise.cli.main import main
from stopwise.commands import COMMANDS
from stopwise.messages import as_options

DESIGN = "design paired-t --n-min 20 --n-max 60 --step 20"
EXTRA = {"regression": "--predictors 2", "anova": "--groups 3", "contrast": "--weights 1,-1,-1,1"}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line, status=0):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def data(line):
    return json.loads(run(f"{line} --json").stdout, parse_constant=pytest.fail)


def words(line):
    return " ".join(run(line).stdout.split())


@pytest.mark.parametrize(
    ("line", "bf10"),
    [
        ("two-sample-t --t 0.5 --n 20", 0.341129),
        ("--t 0.5 --n 20 two-sample-t --alternative less", 0.224897),
        ("one-sample-t --t 6 --n 100 --alternative greater", 717289.8),
        ("correlation --r 0.083 --n 100 --kappa 1/3", 0.316442),
        ("binomial --successes 59 --n 189", 72693.59),
        ("proportions --successes1 30 --n1 74 --successes2 29 --n2 115", 2.914383),
        ("paired-t --t 2.5 --n 30 --prior student-t(0.35,0.102,3) --alternative greater", 13.18283),
    ],
)
def test_bayes_factors(line, bf10):
    found = data(f"bf {line}")
    assert found["log_bf10"] == pytest.approx(math.log(bf10), abs=3e-6)
    assert (found["bf10"], found["bf01"]) == pytest.approx((bf10, 1 / bf10), rel=3e-6)


def test_an_overflowing_bayes_factor_reaches_every_output():
    found = data("bf two-sample-t --t 1000 --n 100 --plot a.svg --report a.html")
    assert (found["log_bf10"], found["bf10"]) == (pytest.approx(836.0536, abs=1e-4), None)
    assert "BF10 = 1.240e+363" in Path("a.html").read_text()
    assert "BF10 = 1.240e+363" in Path("a.svg").read_text()


def test_a_saved_design_analyses_the_data():
    prior = "--prior student-t --location 0.35 --scale 0.102 --df 3 --alternative greater"
    planned = data(f"{DESIGN} {prior} --h0 none --effect 0.3 --effect-sd 0.1 --save s.toml")
    assert data("bf s.toml --t 2.5 --n 30")["bf10"] == pytest.approx(13.18283, rel=1e-6)
    assert data("design s.toml") == planned


def test_options_override_a_design_file():
    run(f"{DESIGN} --scale 0.5 --h0 6 --save s.toml")
    assert data("design s.toml --n-max 40")["looks"] == [20, 40]
    assert data("design s.toml --looks 33")["rule"] == {"looks": [33], "h1": 10, "h0": 6}
    assert data("design s.toml --location 0.1")["test"]["scale"] == 0.5
    assert data("design s.toml --prior normal")["test"]["scale"] == 1
    run("design s.toml --h0 3 --save s.toml --force")
    assert sw.load("s.toml").rule == sw.Rule(20, 60, 20, h0=3)


def test_exact_values_are_printed_and_exported():
    line = "design one-sample-t --n-min 10 --n-max 250 --effect 0,0.2"
    null, small = data(f"{line} --csv a.csv")["results"]
    assert (null["p_h0"], null["p_h1"]) == pytest.approx((0.774149, 0.043235), abs=1e-5)
    assert (small["p_h0"], small["p_h1"]) == pytest.approx((0.056761, 0.637029), abs=1e-5)
    rows = list(csv.DictReader(Path("a.csv").read_text().splitlines()))
    assert [float(row["p_h0"]) for row in rows] == [null["p_h0"], small["p_h0"]]
    printed = words(line)
    assert re.search(r"0 0\.0432[34] 0\.77415", printed)
    assert "(Cohen's d = 0.2) this rule stops for H0 in 5.7% of studies" in printed


def test_the_small_effect_is_mentioned_whenever_the_rule_can_stop_for_h0():
    assert "(Cohen's d_z = -0.2)" in words(f"{DESIGN} --effect 0 --alternative less")
    assert "(Cohen's d_z = 0.35)" in words(f"{DESIGN} --effect 0 --smallest-effect 0.35")
    assert "small real effect" not in words(f"{DESIGN} --effect 0 --h0 none")


@pytest.mark.parametrize("name", catalog.TESTS)
def test_every_test_has_a_design_with_a_plot(name):
    found = data(f"design {name} {EXTRA.get(name, '')} --looks 20,40 --h0 3 --plot a.png")
    assert len(found["results"]) == 3
    for row in found["results"]:
        assert row["p_h1"] + row["p_h0"] + row["p_inconclusive"] == pytest.approx(1, abs=1e-5)
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_a_report_is_self_contained_and_its_command_reproduces_it():
    found = data(f"{DESIGN} --effect 0.4 --studies 500 --skew 1 --report a.html --force")
    page = html.unescape(Path("a.html").read_text())
    assert not re.search(r"<script|<link|(src|href)=\"(?!data:)", page)
    for part in ("Cauchy(0, 1.414)", "Methods paragraph", "stopwise 0.", "n_min = 20", "skew"):
        assert part in page
    command = re.search("<pre>stopwise (.*)</pre>", page)[1]
    assert json.loads(run(command).stdout) == found


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{DESIGN} --h0 0.1", "--h0 must exceed 1"),
        (f"{DESIGN} --n-min 80", "--n-min (80) is above --n-max (60)"),
        (f"{DESIGN} --scale 0", "--scale must be above 0"),
        (f"{DESIGN} --scale 0,5", "Use a point for decimals"),
        ("sample-size proportions --base-rate 30%", "0.3 for 30%"),
        (f"{DESIGN} --effect nan", "--effect must be a finite number"),
        (f"{DESIGN} --effect 0,1 --effect-sd 0.1", "--effect-sd needs one number"),
        (f"{DESIGN} --kappa 1", "--kappa does not apply to the paired t-test"),
        (f"{DESIGN} --df 3", "--df does not apply to the cauchy prior"),
        (f"{DESIGN} --prior point", "--location is missing"),
        (f"{DESIGN} --alternative grater", "Did you mean 'greater'?"),
        (f"{DESIGN} --groups a,b", "--groups does not apply"),
        (f"{DESIGN} --plot a.bmp", "--plot must end in .png, .svg or .pdf"),
        (f"{DESIGN} --report a.pdf", "--report must end in .html"),
        (f"{DESIGN} --csv a.xlsx", "--csv must end in .csv"),
        (f"{DESIGN} --csv -", "--csv must end in .csv"),
        (f"{DESIGN} --save a.csv", "--save must end in .toml"),
        (f"{DESIGN} --n-max Inf", "--n-max must be a finite number or none"),
        (f"{DESIGN} --csv a --report a", "same file"),
        (f"{DESIGN} --csv no/a.csv", "folder that does not exist"),
        ("design paired-t --n-min 2 --n-max 1000000", "the limit is 20,000"),
        ("design paired-t", "Say when to look: --n-min"),
        ("design anova --looks 20", "--groups is missing"),
        ("design pared-t", "Did you mean 'paired-t'?"),
        ("design absent.toml", "Cannot read 'absent.toml'"),
        ("bf paired-t --t 2", "--n is missing"),
        ("bf paired-t --t 2 --n 20 --r 0.3", "--r does not apply"),
    ],
)
def test_bad_input_gets_one_message(line, message):
    result = run(line, status=1)
    assert message in result.stderr
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert not list(Path().iterdir())


def test_a_report_names_options_as_its_command_does():
    run("plan z --effect 1 --step 10 --report a.html")
    page = Path("a.html").read_text()
    assert "--smallest-effect" in page
    assert "`" not in page


def test_n_is_a_single_look():
    assert data("design paired-t --n 50") == data("design paired-t --looks 50")


def test_a_mistyped_line_gets_advice_that_suits_the_test():
    assert "commas and no spaces" in run(f"{DESIGN} --effect 0, 0.5", status=2).stderr
    assert "--kappa" not in run(f"{DESIGN} --kapa 1", status=2).stderr
    assert "--kappa" in run("design correlation --kapa 1", status=2).stderr


def test_a_repeated_option_is_not_dropped_silently():
    assert "Only the last --effect" in run(f"{DESIGN} --effect 0.2 --effect=0.5").stderr
    assert run(f"{DESIGN} --effect 0.2,0.5").stderr == ""


def test_nothing_is_overwritten_or_written_after_a_refusal():
    Path("a.csv").write_text("precious")
    assert "use --force" in run(f"{DESIGN} --save s.toml --csv a.csv", status=1).stderr
    assert [path.read_text() for path in Path().iterdir()] == ["precious"]
    run(f"{DESIGN} --csv a.csv --force")
    assert Path("a.csv").read_text().startswith("effect,p_h1")


def test_force_never_replaces_an_input():
    Path("d.csv").write_text("x\n1\n2\n4\n")
    run(f"{DESIGN} --save s.toml")
    for line in ("design s.toml --csv ./s.toml", "monitor s.toml d.csv --value x --csv d.csv"):
        assert "would replace the input" in run(f"{line} --force", status=1).stderr


def test_only_the_librarys_arguments_become_options():
    message = "The rule's `n_min` or `h0=10`, not the column '`x`'."
    assert as_options(message) == "The rule's --n-min or --h0 10, not the column '`x`'."


def test_an_interruption_ends_quietly(monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("stopwise.commands.planning.DesignRequest.compute", interrupt)
    assert run(f"{DESIGN} --save s.toml", status=130).stderr.strip() == "Interrupted."
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name):
    assert f"Usage: stopwise {name}" in run(f"{name} --help").stdout


def test_help_after_a_test_has_only_its_options():
    assert "--kappa" in run("design --help").stdout
    assert "--kappa" not in run("design paired-t --help").stdout


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "starlette", None)
    assert 'pip install ".[web]"' in run("serve", status=1).stderr


@pytest.mark.parametrize("line", [DESIGN, "bf two-sample-t --t 2.1 --n 40"])
def test_quick_commands_leave_heavy_libraries_alone(line):
    command = [sys.executable, "-X", "importtime", "-m", "stopwise", *line.split()]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert re.search(r"\| +scipy\.special", imported)
    assert not re.search(r"\| +(scipy\.(stats|optimize)|pandas|matplotlib|joblib|jinja2)", imported)
