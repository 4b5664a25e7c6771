"""Published data sets. The values are from R's BayesFactor 0.9.12, from quadrature and JASP."""

import json
import math
import re
import shlex

import pandas as pd
import pytest
from click.testing import CliRunner
from support import real_data

import stopwise as sw
from stopwise.cli.main import main

ROLLS = "two-sample-t kitchen_rolls.csv --value mean_NEO --group Rotation"
STEREO = "two-sample-t stereograms.csv --group condition --value"
PRESIDENTS = "correlation presidents.csv --x 'Height Ratio' --y 'Popular Vote'"
MOON = "paired-t moon_and_aggression.csv --x Moon --y Other"
WALKING = "anova infant_walking.csv --value Age --group Group"
PRESTIGE = "regression occupational_prestige.csv --x income,education --y prestige"
LOW = "low_birth_weight.csv --value low"
SEPALS = "correlation iris.sav --x Sepal.Length --y Sepal.Width"
CARS = "two-sample-t datasets.xlsx --value mpg --group am"
SPECIES = "anova iris.sav --value Sepal.Width --group Species"
CHICKS = "anova datasets.xlsx --sheet chickwts --value weight --group feed"
ROOT_HALF = math.sqrt(0.5)


def monitor(command):
    test, name, *options = shlex.split(command)
    result = CliRunner().invoke(main, ["monitor", test, str(real_data(name)), *options, "--json"])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    ("command", "log_bf", "sizes"),
    [
        (ROLLS, -1.311148, [54, 48]),
        (f"{STEREO} logFuseTime", 0.842589, [43, 35]),
        (f"{STEREO} fuseTime", 0.165401, [43, 35]),
        (PRESIDENTS, 1.845587, [46]),
        (f"{PRESIDENTS} --kappa {1 / 3}", math.log(8.645173), [46]),
        (MOON, 7.327251, [15]),
        (PRESTIGE, 30.759730, [43]),
        (f"{PRESTIGE} --scale {ROOT_HALF}", 31.328788, [43]),
        (f"binomial {LOW}", 11.194008, [189]),
        (f"binomial {LOW} --success '>= 2500 g'", 11.194008, [189]),
        (f"proportions {LOW} --group smoke", 1.069658, [74, 115]),
        (SEPALS, -1.264691, [150]),
        (CARS, 4.461181, [13, 19]),
    ],
)
def test_the_full_sample(command, log_bf, sizes):
    result = monitor(command)
    assert result["log_bf10"] == pytest.approx(log_bf, abs=1e-6)
    assert result["looks"][-1]["log_bf10"] == pytest.approx(log_bf, abs=1e-6)
    assert (result["sizes"], result["decision"], result["stopped_at"]) == (sizes, None, None)


@pytest.mark.parametrize(
    ("command", "log_bf", "sizes"),
    [
        (WALKING, -0.062467, [6, 6, 6, 5]),
        (f"{WALKING} --scale {ROOT_HALF}", math.log(0.764642), [6, 6, 6, 5]),
        (SPECIES, 32.390663, [50, 50, 50]),
        (CHICKS, 16.45940, [10, 12, 14, 12, 11, 12]),
    ],
)
def test_anova_within_the_error_of_bayesfactor(command, log_bf, sizes):
    result = monitor(command)
    assert result["log_bf10"] == pytest.approx(log_bf, abs=2e-5)
    assert result["sizes"] == sizes


@pytest.mark.parametrize(
    ("command", "greater", "less"),
    [
        (f"{ROLLS} --groups counter,clock", 0.409988, 0.129033),
        (f"{STEREO} logFuseTime --groups NV,VV", 4.567149, 0.077596),
        (f"{STEREO} fuseTime --groups NV,VV", 2.272008, 0.087725),
        (PRESIDENTS, 12.61193, 0.051692),
        (MOON, 3042.32, 0.065768),
        (SEPALS, 0.043653, 0.521000),
        (f"{CARS} --groups 1,0", 173.0906, 0.088895),
        (f"{CARS} --groups 0,1", 0.088895, 173.0906),
    ],
)
def test_one_sided(command, greater, less):
    for alternative, bf in (("greater", greater), ("less", less)):
        found = math.exp(monitor(f"{command} --alternative {alternative}")["log_bf10"])
        assert found == pytest.approx(bf, rel=2e-6, abs=1e-6)


def test_values_published_with_jasp():
    options = "--scale 0.707 --alternative greater"
    rolls = monitor(f"{ROLLS} --groups clock,counter {options}")
    stereograms = monitor(f"{STEREO} logFuseTime --groups NV,VV {options}")
    assert math.exp(-rolls["log_bf10"]) == pytest.approx(7.748851, rel=1e-6)
    assert math.exp(stereograms["log_bf10"]) == pytest.approx(4.567415, rel=1e-6)


def test_mean_accuracy_in_a_bandit_task():
    accuracy = pd.read_csv(real_data("three_armed_bandit.csv")).groupby("subject").accuracy.mean()
    for alternative, bf, tolerance in [
        ("two-sided", 1.974556e25, 1e-6),
        ("greater", 3.949111e25, 1e-6),
        ("less", 0.012572, 4e-5),  # given to five digits
    ]:
        result = sw.monitor(sw.OneSampleT(alternative=alternative, null=1 / 3), accuracy)
        assert result.evidence.bf10 == pytest.approx(bf, rel=tolerance)


@pytest.mark.parametrize(
    ("file", "value", "first", "stop", "sizes", "before"),
    [
        ("kitchen_rolls", "mean_NEO", (20, 0.587431), (69, 0.304179), [34, 35], 0.378423),
        ("stereograms", "logFuseTime", (53, 1.867314), (64, 0.302356), [43, 21], 0.334717),
        ("stereograms", "fuseTime", (53, 0.561325), (58, 0.329893), [43, 15], 0.358168),
    ],
)
def test_the_running_bayes_factor(file, value, first, stop, sizes, before):
    group, order = ("condition", "column 1") if file == "stereograms" else ("Rotation", None)
    options = {"data": real_data(f"{file}.csv"), "value": value, "group": group, "order": order}
    result = sw.monitor(sw.TwoSampleT(), rule=sw.Rule(n_min=10, h1=3, h0=3), **options)
    looks = result.looks
    for look, expected in ((0, first), (result.stop, stop)):
        assert (looks.row[look], math.exp(looks.log_bf[look])) == pytest.approx(expected, abs=1e-6)
    assert (result.decision, result.stopped_at) == ("h0", min(sizes))
    assert looks.sizes[:, result.stop].tolist() == sizes
    rows = sw.monitor(sw.TwoSampleT(), **options).looks
    assert math.exp(rows.log_bf[rows.row == stop[0] - 1][0]) == pytest.approx(before, abs=1e-6)


@pytest.mark.parametrize(
    ("command", "column"),
    [
        (f"{STEREO} fuseTime", "condition"),
        ("one-sample-t stereograms.csv --value fuseTime", "fuseTime"),
        (f"binomial {LOW}", "low"),
        (f"proportions {LOW} --group smoke", "low"),
        ("two-sample-t low_birth_weight.csv --value bwt --group smoke", "bwt"),
        (f"{WALKING} --groups 4", "Group"),
        (f"{SPECIES} --groups 3", "Species"),
        (f"{CHICKS} --groups 6", "feed"),
        ("correlation more/fidgeting_and_fat_gain.csv --x NEA --y Fat", "NEA"),
    ],
)
def test_sorted_files_get_no_decision(command, column):
    result = monitor(f"{command} --looks 4,5 --h0 none")
    assert column in result["sorted_by"]
    assert result["decision"] is result["stopped_at"] is result["always_valid_p"] is None


@pytest.mark.parametrize(
    "command",
    [
        ROLLS,
        PRESIDENTS,
        MOON,
        "two-sample-t more/eye_movements.csv --value CriticalRecall --group Condition",
        "paired-t more/weight_gain.csv --x 'Weight Before' --y 'Weight After'",
    ],
)
def test_files_in_order_get_a_decision_and_no_caution(command):
    result = monitor(f"{command} --n-min 5 --n-max 60 --h0 none")
    assert result["decision"] is not None
    assert result["notes"] == []


def test_a_second_prior_in_the_same_process_is_not_stale():
    first, second = (monitor(f"{MOON} --scale {scale}")["log_bf10"] for scale in (ROOT_HALF, 1))
    pairs = pd.read_csv(real_data("moon_and_aggression.csv"))
    difference = pairs.Moon - pairs.Other
    fresh = sw.PairedT(sw.Cauchy(0, 1)).log_bf(t=difference.mean() / difference.sem(), n=15)
    assert (first, second) == pytest.approx((math.log(1521.194), fresh), abs=1e-6)
    assert abs(first - second) > 0.1


STROOP = "paired-t stroop --value keyResp_test_run.rt --subject participant --within congruent=0,1"
CLEAN = ["keyResp_test_run.corr = 1", "keyResp_test_run.rt >= 0.2", "keyResp_test_run.rt <= 2"]
ERRORS = "one-sample-t three_armed_bandit.csv --value rt --subject subject"
IN_TIME = f"{ERRORS} --within accuracy=0,1 --where rt>=0.2 --where rt<=3"


@pytest.mark.parametrize(
    ("command", "people", "t", "log_bf"),
    [
        (STROOP, 30, 8.4361, 15.311232),
        (STROOP + "".join(f" --where '{one}'" for one in CLEAN), 30, 8.8819, 16.338785),
        (IN_TIME, 80, 2.6191, 1.091452),
        (f"{IN_TIME} --where mean(accuracy)>=0.45", 64, 2.6026, 1.106607),
        (f"{ERRORS} --within block=1,6 --within accuracy=0,1", 70, 3.5445, 3.542579),
    ],
)
def test_raw_trials(command, people, t, log_bf):
    result = monitor(command)
    assert result["statistics"] == {"t": pytest.approx(t, abs=5e-5), "n": people}
    assert result["log_bf10"] == pytest.approx(log_bf, abs=1e-6)
    account = result["account"]
    lost = sum(len(one["participants"]) for one in account["exclusions"])
    assert account["participants_read"] - lost == account["participants_used"] == people


def test_one_design_file_takes_raw_files_to_a_decision_and_a_report(tmp_path):
    study = sw.Study(
        sw.PairedT(),
        sw.Rule(10, 60, 10),
        value="keyResp_test_run.rt",
        subject="participant",
        within={"congruent": [0, 1]},
        where=CLEAN,
    )
    design, report = sw.save(study, tmp_path / "study.toml"), tmp_path / "report.html"
    result = monitor(f"{design.as_posix()} stroop --report {report.as_posix()}")
    assert (result["decision"], result["stopped_at"], result["departures"]) == ("h1", 10, [])
    assert result["at_end"]["log_bf10"] == pytest.approx(5.319155, abs=1e-6)
    assert result["at_end"]["statistics"]["t"] == pytest.approx(6.2582, abs=5e-5)
    assert result["log_bf10"] == pytest.approx(16.338785, abs=1e-6)
    assert re.search("Stop for H1.*30 files", report.read_text("utf-8"), re.DOTALL)
