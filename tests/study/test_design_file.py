import re
from dataclasses import astuple, replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import stopwise as sw
from stopwise.study import design_file

# These files stand for what users have saved. Never edit them: add a folder for a new format.
FORMAT_1 = Path(__file__).with_name("format_1")
STORED = {
    "z": sw.Study(sw.ZTest(sw.Point(3), sigma=15), sw.Rule(10, h1=None, h0=3), effect=3),
    "one-sample-t": sw.Study(
        sw.OneSampleT(sw.NormalMoment(0.3), "less", null=-5), sw.Rule(looks=[20, 40, 90], h0=None)
    ),
    "paired-t": sw.Study(
        sw.PairedT(sw.StudentT(0.35, 0.102, 3), "greater"),
        sw.Rule(20, 100, 5, 30, 6),
        effect=sw.Normal(0.5, 0.1),
    ),
    "two-sample-t": sw.Study(
        sw.TwoSampleT(sw.Cauchy(0, 0.707), "greater", ratio=1.5),
        sw.Rule(20, 300, 10, 10, 6),
        groups=("treatment", "none"),
        smallest_effect=0.3,
        effect=(0, 0.2, 0.5),
    ),
    "correlation": sw.Study(sw.Correlation(sw.StretchedBeta(1 / 3))),
    "binomial": sw.Study(sw.Binomial(sw.Beta(2, 3), null=0.25), sw.Rule(5, 80), success="hit"),
    "proportions": sw.Study(
        sw.TwoProportions(sw.Normal(0.2, 0.5), "greater", ratio=2, base_rate=0.1),
        sw.Rule(50, 500, 50),
        control="A",
        treatment="B",
        success="1",
    ),
    "regression": sw.Study(
        sw.Regression(2, 0.5, 1, covariate_prior="jzs"), sw.Rule(30, 200, 10), effect=0.3
    ),
    "anova": sw.Study(sw.Anova(3, 1), sw.Rule(10, 60), groups=("low", "mid, late", "high")),
}
SHORT = 'format = 1\n[test]\nname = "paired-t"\n'


@pytest.mark.parametrize("name", STORED)
def test_files_of_format_1_open(name):
    assert sw.load(FORMAT_1 / f"{name}.toml") == STORED[name]


@pytest.mark.parametrize("name", STORED)
def test_a_study_survives_the_file_and_the_command_line(name, tmp_path):
    study = STORED[name]
    assert sw.load(sw.save(study, tmp_path / "study.toml")) == study
    known = study.settings(name)
    typed = {key: known[key].syntax.write(value) for key, value in study.values().items()}
    values = {key: known[key].syntax.read(key, texts) for key, texts in typed.items()}
    assert sw.Study.from_values(name, values) == study


@given(
    scale=st.floats(1e-3, 1e3),
    h1=st.none() | st.floats(1.001, 1e12),
    names=st.lists(st.text(min_size=1), min_size=2, max_size=2, unique=True),
)
def test_nothing_is_lost_in_saving(scale, h1, names):
    study = sw.Study(sw.TwoSampleT(sw.Cauchy(0.1, scale)), sw.Rule(5, h1=h1), tuple(names))
    assert design_file.loads(design_file.dumps(study).encode()) == study


def test_what_a_typed_file_leaves_out_has_its_default():
    content = "\ufeff" + (SHORT + "[prior]\nscale = 1\n[rule]\nn_min = 20\n").replace("\n", "\r\n")
    assert design_file.loads(content.encode()) == sw.Study(sw.PairedT(sw.Cauchy(0, 1)), sw.Rule(20))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SHORT + "[rule]\nnmin = 20", "Unknown key 'nmin' in [rule]. Did you mean 'n_min'?"),
        (SHORT + "[rules]\nn_min = 20", "Did you mean 'rule'?"),
        (SHORT + "ratio = 2", "Unknown key 'ratio' in [test]"),
        (SHORT + "[prior]\ndf = 3", "'df' does not apply to the cauchy prior"),
        (SHORT + "[prior]\nscale = 0", "'scale' must be above 0"),
        (SHORT + "[prior]\nscale = nan", "finite"),
        (SHORT + "[prior]\nscale = 0,5", "not valid TOML"),
        (SHORT + "[prior]\nscale = true", "one number"),
        (SHORT + "[prior]\nscale = 2026-01-01", "must be a number"),
        (SHORT + "[prior]\nname = 'beta'", "Unknown prior 'beta'"),
        (SHORT + "[rule]\nn_min = 30\nn_max = 20", "'n_min' (30) is above 'n_max' (20)"),
        (SHORT + "[rule]\nh1 = 10", "needs 'n_min'"),
        (SHORT + "[rule]\nn_min = 1", "no Bayes factor at n = 1"),
        (SHORT + "[rule]\nlooks = [[1], 2]", "must be a number"),
        (SHORT + "[planning]\neffect = []", "from 1 to"),
        (SHORT + "[data]\ngroups = ['a', 'b']", "does not apply"),
        (SHORT.replace("paired", "pared"), "Did you mean 'paired-t'?"),
        (SHORT.replace("1", "3"), "needs a newer stopwise"),
        (SHORT.replace("format = 1", ""), "format = 2"),
        ("format = 1\nrule = 3", "must be a section"),
        ("format = 1", "needs a [test] section"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("#" * 1_000_001, "over the limit"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_bad_file_is_explained(text, message):
    with pytest.raises(sw.InputError, match=re.escape(message)):
        design_file.loads(text.encode())


def test_a_file_in_another_encoding_is_refused():
    with pytest.raises(sw.InputError, match="UTF-8"):
        design_file.loads(SHORT.encode("utf-16"))


def test_what_cannot_be_stored_is_refused(tmp_path):
    with pytest.raises(sw.InputError, match="design priors"):
        sw.save(sw.Study(sw.PairedT(), effect=stats.gamma(2)), tmp_path / "study.toml")
    assert not list(tmp_path.iterdir())


TYPED = (
    'format = 1\n[test]\nname = "paired-t"\nalternative = "less"\n[rule]\nlooks = [10, 20, 30]\n'
)


@pytest.mark.parametrize(
    ("old", "new"),
    [("paired-t", "Paired T"), ("less", "LESS "), ("[10, 20, 30]", '"10:30:10"')],
)
def test_other_spellings_in_a_typed_file(old, new):
    assert design_file.loads(TYPED.replace(old, new).encode()) == design_file.loads(TYPED.encode())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"less"', "“less”", "in 'alternative = “less”'. Text goes in straight quotes"),
        ("[rule]\n", "", "It belongs below the line [rule]"),
        ("looks", "LOOKS", "Did you mean 'looks'"),
        ("[rule]", '[data]\ngroups = [["a"], ["b"]]\n[rule]', "must be a list, such as"),
    ],
)
def test_a_slip_in_a_typed_file_is_explained(old, new, message):
    with pytest.raises(sw.InputError, match=re.escape(message)):
        design_file.loads(TYPED.replace(old, new).encode())


def test_the_file_holds_the_whole_analysis(tmp_path):
    study = sw.Study(
        sw.TwoSampleT(alternative="greater"),
        sw.Rule(looks=[30, 60], h1=[None, 10], give_up=[(0.2, 0.8), None]),
        value="rt",
        group="arm",
        subject="none",
        where=["correct = 1", "count() >= 20"],
        within={"dose": {"low": -1, "high": 1}},
        missing={"age": [98, 99]},
        treatment="drug",
        control="none",
    )
    assert sw.load(sw.save(study, tmp_path / "study.toml")) == study


def test_changes_to_a_loaded_study_are_departures():
    study = sw.load(FORMAT_1 / "paired-t.toml")
    assert study.departures == study.amended(x="after", y="before").departures == ()
    twice = study.amended(h1=3).amended(where="age > 17")
    assert [astuple(one) for one in twice.departures] == [
        ("h1", "30", "3"),
        ("where", None, "age > 17"),
    ]
    assert "n_min" in [one.setting for one in replace(study, rule=None).departures]


@pytest.mark.parametrize(
    ("groups", "count"), [("a,b,c,d", 4), (list("abcd"), 4), ("12", 12), (5, 5)]
)
def test_the_groups_of_an_anova_are_amended_by_their_names_or_number(groups, count):
    assert sw.Study(sw.Anova(3)).amended(groups=groups).test.groups == count


# Statistics, and the log BF10 that version 0.1.0 gave for them under each file.
RELEASED = {
    "z": ({"mean": 4, "n": 30}, 1.000000000),
    "one-sample-t": ({"t": -2.5, "n": 30}, 2.505068203),
    "paired-t": ({"t": 2.5, "n": 30}, 2.578915068),
    "two-sample-t": ({"t": 2.5, "n": 30}, 1.894306178),
    "correlation": ({"r": 0.3, "n": 80}, 2.057044556),
    "binomial": ({"successes": 12, "n": 30}, 0.605669059),
    "proportions": ({"successes1": 5, "n1": 50, "successes2": 22, "n2": 100}, 1.066947701),
    "regression": ({"r2": 0.3, "r2_covariates": 0.2, "n": 80}, 1.700441545),
    "anova": ({"f": 4, "n": 20}, 0.328581091),
}


@pytest.mark.parametrize("name", STORED)
def test_files_of_format_1_give_the_same_bayes_factors(name):
    statistics, log_bf = RELEASED[name]
    study = sw.load(FORMAT_1 / f"{name}.toml")
    assert sw.bayes_factor(study.test, **statistics).log_bf == pytest.approx(log_bf, abs=1e-6)


def test_format_1_keeps_the_direction_of_proportions():
    study = sw.load(FORMAT_1 / "proportions.toml")
    table = {"arm": ["B", "A"] * 40, "won": [1, 0, 1, 0, 1, 1, 0, 0] * 10}
    expected = study.test.log_bf(successes1=10, n1=40, successes2=30, n2=40)
    assert sw.monitor(study, table, value="won", group="arm").log_bf == pytest.approx(expected)
