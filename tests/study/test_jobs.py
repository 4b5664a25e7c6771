"""A study in place of a test, in the library's jobs."""

import pytest

import stopwise as sw

TEST, RULE = sw.ZTest(sw.Normal(0, 1)), sw.Rule(10, 30, 10, h1=6, h0=3)
STUDY = sw.Study(TEST, RULE, effect=0.6, smallest_effect=0.3)


def test_a_study_supplies_what_is_not_given():
    assert sw.design(STUDY).p_h1 == sw.design(TEST, RULE, 0.6).p_h1
    assert sw.design(STUDY, effect=0).p_h1 == sw.design(TEST, RULE, 0).p_h1
    assert sw.design(STUDY, sw.Rule(looks=[25])).expected_n == pytest.approx(25)
    assert sw.simulate(STUDY, studies=50, seed=1).effect == 0.6
    assert sw.audit(STUDY).small_effect == 0.3
    assert sw.forecast(STUDY, mean=0.3, n=10).under_effect.effect == 0.6
    alone = sw.adjusted_estimate(TEST, RULE, mean=1.0, n=10)
    assert sw.adjusted_estimate(STUDY, mean=1.0, n=10).median == alone.median


def test_a_study_of_several_hypotheses_does_too():
    joint, effect = sw.Joint({"a": TEST, "b": TEST}), {"a": 0.6, "b": 0}
    found = sw.design(sw.Study(joint, RULE, effect=effect), studies=50, seed=1)
    assert found.expected_n == sw.design(joint, RULE, effect, studies=50, seed=1).expected_n


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda: sw.design(sw.Study(TEST)), "has no rule"),
        (lambda: sw.sample_size(STUDY, 0.5), "study.test"),
        (lambda: sw.monitor("study.toml", [1, 2, 4]), r"load\(path\)"),
        (lambda: sw.save(sw.design(STUDY), "study.toml"), "plan.study"),
    ],
)
def test_a_mix_up_names_the_remedy(mistake, advice):
    with pytest.raises(sw.InputError, match=advice):
        mistake()


def test_a_plan_for_rates_reads_well():
    test = sw.TwoProportions(alternative="less", base_rate=0.5, treatment_rate=0.1)
    plan = sw.plan(sw.Study(test, order="enrolled"), h1=6, h0=3, step=20)
    assert "The order of collection is that of enrolled." in plan.preregistration
    title = plan.plot().flat[0].get_title("left")
    assert title.replace("\n", " ") == "If the log odds ratio is -2.197 (10% against 50%)"
