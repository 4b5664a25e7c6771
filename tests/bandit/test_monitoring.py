"""Bandit design files, and applying their rules to growing data."""

import numpy as np
import pandas as pd
import pytest

import stopwise as sw
from stopwise.bandit import BanditStudy, QLearner, Task, monitor, simulate
from stopwise.bandit.fitting.spec import TrialSpec

KNOWN = QLearner(learning_rate=0.1)
STUDY = BanditStudy(agent=KNOWN, rule=sw.Rule(3, 12, 3), games=30)


@pytest.fixture(scope="module")
def trials():
    frame = pd.DataFrame(simulate(30, tau=[0.1, 0.25] * 12, seed=2))
    return frame.assign(group=np.where(frame.subject % 2, "calm", "anxious"))


def test_a_design_file_holds_every_setting(tmp_path):
    study = BanditStudy(
        compare="forgetting",
        task=Task((0.8, 0.2), outcome="both", forced=(), horizons=(40,), reversals=3, drift=0.02),
        agent=QLearner(learning_rate=0.4, ranges={"tau": (0.01, 1)}),
        rule=sw.Rule(looks=[10, 20], h1=[None, 6], h0=None),
        games=2,
        population={"tau": (0.3, 0.1)},
        data=TrialSpec(outcome="gain-loss", forced="f", arms=["a", "b"], where="count() > 3"),
    )
    assert sw.load(sw.save(study, tmp_path / "plan.toml")) == study


def test_each_look_is_the_fit_of_its_people_and_later_ones_change_nothing(trials):
    whole = monitor(STUDY, trials)
    assert whole.decision == "h1"
    assert (whole.log_bfs[:-1] < np.log(10)).all()
    for n, log_bf in zip(whole.looks, whole.log_bfs, strict=True):
        assert log_bf == sw.bandit.fit(trials[trials.subject <= 2 * n], agents=KNOWN).log_bf
    assert whole.fit.log_bf == whole.log_bf
    late = trials.subject > 2 * whole.looks[-1]
    assert late.any()
    rescaled = trials.assign(outcome=trials.outcome * np.where(late, 7, 1))
    for data in (trials[~late], rescaled, trials[:-5], trials.drop(trials.index[late][3])):
        assert monitor(STUDY, data).log_bfs.tolist() == whole.log_bfs.tolist()


def test_people_count_once_they_have_finished(trials):
    assert monitor(STUDY, trials[:300]).summary().data()["next_look"] == 3
    playing = monitor(STUDY, trials[: 6 * 300 - 1])
    assert (playing.decision, playing.sizes) == ("continue", {"calm": 3, "anxious": 2})
    assert "'6' has 299 of the design's 300 trials" in playing.notes[0]
    assert monitor(STUDY, trials[: 6 * 300]).looks.tolist() == [3]
    gave_up = trials.drop(trials.index[400:600])
    assert monitor(STUDY, gave_up).sizes == {"calm": 12, "anxious": 0}
    found = monitor(STUDY.amended(where=["count() >= 300"]), gave_up)
    assert found.sizes == {"calm": 12, "anxious": 11}
    assert "departs from the registered design" in str(found)


def test_a_folder_of_files_in_a_stated_order(trials, tmp_path):
    for subject, own in trials.groupby("subject"):
        own.drop(columns="subject").assign(day=subject).to_csv(tmp_path / f"{99 - subject}.csv")
    found = monitor(STUDY.amended(subject="file", order="day"), tmp_path)
    assert found.log_bfs == pytest.approx(monitor(STUDY, trials).log_bfs)


def test_a_pooled_study_names_the_agent_that_it_fits(trials):
    found = monitor(STUDY.amended(analysis="pooled", learning_rate=None), trials)
    assert dict(found.summary().facts)["Agent"] == "Q-learning (learning_rate 0.1), estimating tau"
    assert found.log_bf == found.fit.log_bf
    assert [axes.get_xlabel() for axes in found.plot()] == ["n per group", "average tau"]


def test_the_last_look_ends_the_study(trials):
    found = monitor(STUDY.amended(looks=[3, 4], h1=1e9, h0=None), trials)
    assert (found.decision, found.next_look, found.looks.tolist()) == ("inconclusive", None, [3, 4])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"games": None}, "how many `games`"),
        ({"games": 24}, "has 300 trials, and the design has 240"),
        ({"n": [10, 20]}, "Say when to look"),
        ({"group": "none"}, "two groups of different people"),
        ({"groups": ["calm", "angry"]}, "must name the two groups"),
        ({"arms": 3}, "design has 3 arms"),
        ({"analysis": "pool"}, "Did you mean 'pooled'"),
        ({"likelihood": "counts"}, "likelihood=trials"),
    ],
)
def test_what_the_plan_does_not_describe_is_refused(trials, changes, message):
    with pytest.raises(sw.InputError, match=message):
        monitor(STUDY.amended(**changes), trials)


def test_the_general_monitor_points_to_the_bandit_one(trials):
    with pytest.raises(sw.InputError, match=r"stopwise\.bandit\.monitor"):
        sw.monitor(STUDY, trials)
