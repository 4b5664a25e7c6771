"""Every kind of plot is labelled in words, and never with a name from the source."""

import re

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.text import Text

import stopwise as sw
from stopwise.planning.variations import prior_sensitivity

TEST, JOINT = sw.PairedT(), sw.Joint({"mood": sw.OneSampleT(), "sleep": sw.OneSampleT()})
RULE = sw.Rule(10, 30, 10, h1=6, h0=3)
GIVING_UP = sw.Rule(10, 30, 10, h1=6, h0=3, give_up=[(0, 0.4), (0, 0.6), None])
SCORES = np.random.default_rng(1).normal(0.3, size=20)
EFFECTS = {"mood": 0.8, "sleep": 0.8}
AGENT = sw.bandit.QLearner(learning_rate=0.4)
THRESHOLDS = {"stop for H1: BF10 ≥ 6", "stop for H0: BF01 ≥ 3"}
ENDINGS = {"H1", "H0", "inconclusive"}


def trials():
    found = sw.bandit.simulate(games=12, tau=np.tile([0.2, 0.5], 6), learning_rate=0.4, seed=1)
    return found | {"group": np.where(found["subject"] % 2, "control", "patient")}


def bandit_study():
    return sw.bandit.BanditStudy(rule=sw.Rule(5, 10, 5, h1=6, h0=3), games=12, agent=AGENT)


def joint_monitor():
    columns = {"mood": SCORES, "sleep": SCORES[::-1]}
    return sw.monitor(JOINT, columns, RULE, value={name: name for name in columns})


PLOTS = {
    "design": (lambda: sw.design(TEST, GIVING_UP, 0.5), {*ENDINGS, "gave up", "stop for H1"}),
    "one look": (lambda: sw.design(TEST, sw.Rule(looks=[20]), 0.5), ENDINGS),
    "peeking": (lambda: sw.peeking(TEST, RULE), {"significant"}),
    "plan": (lambda: sw.plan(TEST, 0.8, step=10), {"stopped for H1", "stop for H0"}),
    "sample size": (lambda: sw.fixed_design(TEST, 0.8), {"target"}),
    "sensitivity": (lambda: prior_sensitivity(TEST, RULE, 0.5), {"P(H1)", "P(H0)"}),
    "bf": (lambda: sw.bayes_factor(TEST, t=2, n=20), {"under H1"}),
    "monitor": (lambda: sw.monitor(TEST, SCORES, GIVING_UP), {*THRESHOLDS, "give up"}),
    "forecast": (lambda: sw.forecast(TEST, RULE, t=1.5, n=20), ENDINGS),
    "adjusted": (lambda: sw.adjusted_estimate(TEST, RULE, t=3.5, n=20), {"observed"}),
    "audit": (lambda: sw.audit(TEST, RULE), {*ENDINGS, "P(stop for H0)"}),
    "catch-up": (lambda: sw.catch_up(TEST, 0.1), {"BF01 = 3", "observed"}),
    "calibrate": (lambda: sw.calibrate(TEST, RULE, studies=500, seed=1), {"calibrated"}),
    "joint design": (lambda: sw.design(JOINT, RULE, EFFECTS, studies=200, seed=1), ENDINGS),
    "joint monitor": (joint_monitor, {*THRESHOLDS, "mood"}),
    "bandit design": (
        lambda: sw.bandit.design([6, 10], 12, 0.3, agent=AGENT, studies=10, seed=1),
        {"n per group"},
    ),
    "bandit recover": (lambda: sw.bandit.recover(10, 12, agent=AGENT, seed=1), {"true tau"}),
    "bandit fit": (lambda: sw.bandit.fit(trials(), agents=AGENT), {"control", "patient"}),
    "bandit monitor": (lambda: sw.bandit.monitor(bandit_study(), trials()), THRESHOLDS),
}


def texts_of(result):
    figure = np.ravel(result.plot())[0].figure
    plt.close(figure)
    return {text.get_text() for text in figure.findobj(Text)}


@pytest.mark.parametrize(("compute", "expected"), PLOTS.values(), ids=PLOTS)
def test_labels_are_words(compute, expected):
    texts = texts_of(compute())
    assert expected <= texts
    from_source = re.compile(r"_(?!z\b)|[A-Z]{4}|[a-z][A-Z]|[{}#]|\b(None|nan)\b")
    assert [text for text in texts if from_source.search(text)] == []


def test_a_power_curve_names_its_prior():
    assert any("Prior: Cauchy(0, 0.7071)" in text for text in texts_of(sw.fixed_design(TEST, 0.8)))
