import json

import pytest
from click.testing import CliRunner

import stopwise as sw
from stopwise.cli.main import main


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line, status=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def data(line):
    return json.loads(run(f"{line} --json").stdout)


def text(line):
    return " ".join(run(line).stdout.split())


def test_sample_size(tmp_path):
    line = "sample-size two-sample-t --alternative greater --effect 0.5 --power 0.95 --h1 6"
    assert data(f"{line} --plot n.svg --save fixed.toml")["n"] == 144
    assert sw.load("fixed.toml").rule.schedule().tolist() == [144]
    again = data("sample-size fixed.toml --power 0.95")
    assert (again["n"], again["h1"], again["effect"]) == (144, 6, 0.5)
    assert "n = 144 per group" in (tmp_path / "n.svg").read_text()


def test_sample_size_for_h0_assumes_the_null_and_warns():
    printed = text("sample-size z --h0 6")
    assert f"n = {sw.sample_size(sw.ZTest(), 0, h0=6)}," in printed
    assert "does not show that there is no effect" in printed


def test_plan_save_and_audit(tmp_path):
    planned = data("plan z --effect 0.8 --step 4 --save study.toml --report plan.html")
    study = sw.load("study.toml")
    assert study.rule == sw.Rule(**planned["rule"]) == sw.plan(sw.ZTest(), 0.8, step=4).rule
    assert "chosen to minimise the expected sample size" in (tmp_path / "plan.html").read_text()

    audited = data("audit study.toml --report audit.html")
    _, null, small = planned["results"]
    assert audited["false_positive_rate"] == pytest.approx(null["p_h1"], abs=1e-5)
    assert audited["small_effect"]["p_h0"] == pytest.approx(small["p_h0"], abs=1e-5)
    assert audited["guarantees"]["calibration"]["strength"] == "strong"
    assert "The rule was audited with stopwise" in (tmp_path / "audit.html").read_text()
    assert data("catch-up study.toml")["h0"] == study.rule.h0


def test_plan_in_words():
    printed = text("plan z --effect 0.9 --effect-sd 0.1 --step 5 --save study.toml")
    for phrase in ("fewer than the", "at a small real effect", "For a preregistration"):
        assert phrase in printed


def test_audit_in_words():
    printed = text("audit proportions --looks 20,40,60 --h1 3 --h0 2")
    for phrase in ("hold only on average", "p < .05", "five levers", "– H0 threshold"):
        assert phrase in printed


@pytest.mark.parametrize(
    "design", ["two-sample-t --looks 20,50,100 --h0 3", "binomial --null 0.2 --looks 20,80 --h0 3"]
)
def test_the_audit_fits_one_screen(design):
    assert len(run(f"audit {design}").stdout.splitlines()) <= 40


@pytest.mark.parametrize(
    ("design", "phrase"),
    [
        ("z --prior point --location 0.5 --looks 30", "the other way, most do however large"),
        ("z --alternative less --looks 5", "In the direction of H1, at most half stop for H0"),
        ("z --looks 1,30", "first look unchanged"),
    ],
)
def test_the_audit_claims_only_what_it_computed(design, phrase):
    assert phrase in text(f"audit {design} --plot audit.svg")


def test_a_plan_that_cannot_find_h0_says_so():
    assert "end undecided: the targets" in text("plan z --effect 1 --smallest-effect 0.01")


def test_evidence_for_h0_under_a_real_effect_is_not_said_to_last():
    printed = text("sample-size binomial --effect 0.55 --h0 3 --power 0.4")
    assert "stays" not in printed
    assert "may no longer favour H0" in printed


def test_catch_up():
    line = "catch-up z --effect 0.1 --sigma 2 --scale 3"
    assert data(f"{line} --plot dip.svg")["crossings"]["h0"] == pytest.approx(
        [3.5876, 2589.72], rel=1e-5
    )
    assert "BF01 is at least 3 from n = 3.59 to 2,589.72." in text(line)


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ("--effect 0", "falls for ever"),
        ("--effect 50", "no dip"),
        ("--effect 0.15 --prior point --location 0.3", "never moves"),
        ("--h1 none --h0 none", "falls until"),
        ("--effect 0.5 --h0 10", "BF01 never reaches 10"),
    ],
)
def test_catch_up_of_other_shapes(options, phrase):
    assert phrase in text(f"catch-up z {options} --plot dip.svg")


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("plan z", "--effect is missing"),
        ("plan z --effect 0.5 --power 90", "--power must be"),
        ("plan z --effect 0.5 --n-max 10", "Raise --n-max to"),
        ("sample-size z --effect 0.2,0.5", "one --effect at a time"),
        ("catch-up correlation --effect 2", "--effect must be"),
        ("audit z", "--n-min"),
    ],
)
def test_errors(line, phrase):
    assert phrase in run(line, status=1).stderr


def test_plan_keeps_the_rule_and_the_data_of_a_design_file():
    rule = sw.Rule(15, 150, 5, h1=8, h0=None)
    sw.save(sw.Study(sw.PairedT(), rule, effect=0.6, x="post", y="pre", subject="id"), "a.toml")
    planned = data("plan a.toml --give-up --save b.toml")
    before, after = sw.load("a.toml"), sw.load("b.toml")
    assert (after.rule.first, after.rule.step, after.rule.h1, after.rule.h0) == (15, 5, 8, None)
    assert (after.data, after.effect) == (before.data, 0.6)
    assert after.rule == sw.Rule(**planned["rule"])
    assert planned["lower_bound"] <= planned["mean_n"] < planned["if_ignored"]["mean_n"]
    assert "never evidence for H0" in planned["preregistration"]
    assert data("design b.toml")["results"][0]["p_h1"] == pytest.approx(
        planned["results"][0]["p_h1"]
    )
    changed = data("plan a.toml --h0 6 --n-min 20")["rule"]
    assert (changed["n_min"], changed["h1"], changed["h0"]) == (20, 8, 6)


def test_a_power_that_is_just_out_of_reach_is_not_rounded_up_to_the_target():
    message = run("sample-size two-sample-t --effect 0.1 --power 0.7 --h0 3", 1).output
    assert "The most is 0.69" in " ".join(message.split())


def test_planning_again_keeps_a_rule_that_gives_up_on_bf10_alone():
    data("plan z --effect 0.5 --h1 10 --h0 10 --step 10 --give-up --either-direction --save a.toml")
    assert data("plan a.toml --power 0.8")["if_reversed"] is None


def test_the_table_for_giving_up_has_every_look_of_a_usual_plan():
    test = sw.TwoSampleT(alternative="greater")
    plan = sw.plan(test, 0.5, h1=10, h0=10, step=10, give_up=True)
    assert plan.rule.schedule().size > 21
    assert "When to give up\n" in str(plan)
