"""Simulated play and both likelihoods, against tables and trial-by-trial loops."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from support import reference

import stopwise as sw
from stopwise.bandit import Parameter, QLearner, Task, count_probabilities
from stopwise.bandit.behaviour.agents import PARAMETERS
from stopwise.bandit.behaviour.games import play
from stopwise.bandit.inference.axes import axes_for, nodes_of
from stopwise.bandit.inference.counts import CountSampler, tallies
from stopwise.bandit.inference.likelihoods import Fitter, Likelihoods
from stopwise.bandit.inference.replay import log_likelihood

OTHER_TASK = Task((0.8, 0.2, 0.2), 3, "reward", forced=(2, 0), horizons=(1, 4), start=0.5)


def by_hand(
    games, person, tau, learning_rate, negative_learning_rate, forgetting, bonus, perseveration
):
    events, total = games.events, 0.0
    for record in games.record[:, games.first[person] : games.first[person + 1]].T:
        values, played, last = [events.start] * events.arms, [0] * events.arms, None
        for event in record[record != events.nothing]:
            arm = events.arm[event]
            logits = [
                values[k] / tau + bonus / math.sqrt(1 + played[k]) + perseveration * (k == last)
                for k in range(events.arms)
            ]
            total += (logits[arm] - np.logaddexp.reduce(logits)) * events.free[event]
            error = events.outcome[event] - values[arm]
            learned = values[arm] + (negative_learning_rate if error < 0 else learning_rate) * error
            values = [x + forgetting * (events.start - x) for x in values]
            values[arm] = learned
            played[arm], last = played[arm] + 1, arm
    return total


def people(count=1, **values):
    return {name: np.full(count, value, float) for name, value in values.items()}


def test_count_probabilities_match_the_reference():
    rows = reference("bandit_counts")
    taus = sorted({row["tau"] for row in rows})
    table, deals = count_probabilities(tau=taus), Task().deals.tolist()
    for row in rows:
        at = taus.index(row["tau"]), deals.index([row["p0"], row["p1"]]), int(row["count"])
        assert table[at] == pytest.approx(row["probability"], abs=1e-9)


@pytest.mark.parametrize("task", [Task(), OTHER_TASK, Task((0, 1), forced=(), horizons=3)])
def test_played_and_sampled_counts_follow_the_exact_distribution(task):
    agent, rng = QLearner(learning_rate=0.4, bonus=1, perseveration=0.5), np.random.default_rng(1)
    exact = count_probabilities(task, agent, tau=0.15)
    assert exact.sum(axis=1) == pytest.approx(1)
    played = tallies(task, play(task, agent, people(400, tau=0.15), 50 * task.conditions, rng))
    sampler = CountSampler(task, agent, "tau", (0.001, 2))
    for drawn in (played, sampler.draw(np.full(400, 0.15), 50, rng)):
        error = np.sqrt(exact * (1 - exact).clip(0) / 20_000)
        assert (abs(drawn.sum(axis=0) / 20_000 - exact) <= 4 * error + 1e-4).all()


@given(
    st.sampled_from([Task(), OTHER_TASK, Task((0.3, 0.7), forced=(), horizons=60)]),
    st.tuples(st.floats(0.01, 3), *[st.floats(0, 1)] * 3, st.floats(-5, 5), st.floats(-3, 3)),
    st.integers(0, 1000),
)
def test_replay_equals_a_loop_over_trials(task, values, seed):
    rng = np.random.default_rng(seed)
    games = play(task, QLearner(learning_rate=0.1), people(3, tau=0.2), 2 * task.conditions, rng)
    agent = QLearner(**dict(zip(PARAMETERS, values, strict=True)))
    found = log_likelihood(agent, games, people(tau=values[0]))
    assert found[:, 0] == pytest.approx([by_hand(games, i, *values) for i in range(3)], abs=1e-8)


@pytest.mark.parametrize("name", ["tau", "bonus", "perseveration"])
def test_interpolated_likelihoods_equal_direct_ones(name):
    agent, rng = QLearner(0.2, 0.1, free=name), np.random.default_rng(2)
    grid = agent.parameters[name].grid
    games = play(Task(), agent, {name: grid[[0, 20, 100, -1]]}, 150, rng)
    found = Fitter("trials", Task(), agent, 150, 4).of_games(games).profiles(name, grid)
    assert found == pytest.approx(log_likelihood(agent, games, {name: grid}), abs=2e-3)


@pytest.mark.parametrize("other", ["learning_rate", "perseveration"])
@pytest.mark.parametrize(("task", "count"), [(Task(), 30), (replace(OTHER_TASK, horizons=25), 3)])
def test_other_parameters_are_integrated_out(task, count, other):
    agent = QLearner(learning_rate=0.1, free=("tau", other))
    truth = {"tau": np.array([0.08, 0.3]), other: np.array([0.3, 0.9])}
    games = play(task, agent, truth, count, np.random.default_rng(3))
    axes = axes_for(agent.parameters, task.choices(count), task.longest, 2)
    likelihoods = Likelihoods(axes, log_likelihood(agent, games, nodes_of(axes)))
    found = likelihoods.profiles("tau", agent.parameters["tau"].grid[:60:3])
    prior = agent.parameters[other]
    midpoints = prior.low + (np.arange(600) + 0.5) / 600 * (prior.high - prior.low)
    p = {"tau": agent.parameters["tau"].grid[:60:3, None], other: midpoints[None]}
    direct = logsumexp(log_likelihood(agent, games, p).reshape(2, 20, -1), axis=2) - np.log(600)
    matters = direct > direct.max(axis=1, keepdims=True) - 15
    assert found[matters] == pytest.approx(direct[matters], abs=0.01)


@pytest.mark.parametrize(
    ("limits", "points"),
    [((0.01, 1), 100), ((0.005, 1.002), 101), ((0.01, 50), 1000), ((0.1, 0.12), 10)],
)
def test_a_prior_may_have_any_range(limits, points):
    tau = QLearner(ranges={"tau": limits}).parameters["tau"]
    assert (tau.grid[0], tau.grid[-1], tau.grid.size) == (*limits, points)
    assert np.diff(tau.grid) == pytest.approx(tau.step)


def test_a_task_deals_its_probabilities_in_every_distinct_way():
    assert Task().deals.tolist() == [list(x) for x in itertools.permutations((0.1, 0.3, 0.9), 2)]
    assert sorted(OTHER_TASK.deals.argmax(axis=1)) == [0, 1, 2]
    trials = sw.bandit.simulate(12, task=OTHER_TASK, seed=1)
    assert np.bincount(trials["game"])[1:].tolist() == [3] * 6 + [6] * 6
    assert trials["choice"][trials["forced"] == 1].tolist() == [2, 0] * 12


def test_arms_swap_at_even_intervals():
    task = Task((1, 0), outcome="both", forced=(0,), horizons=(6, 9), reversals=2)
    trials = sw.bandit.simulate(4, task=task, tau=3, seed=1)
    paying = np.where(trials["outcome"] == 1, trials["choice"], 1 - trials["choice"])
    games = ["".join(map(str, paying[trials["game"] == k])) for k in (1, 2, 3, 4)]
    assert games == ["0001100", "1110011", "0000111000", "1111000111"]


def test_drifting_arms_follow_a_reflected_random_walk():
    task = Task((0, 0), outcome="reward", forced=(), horizons=50, drift=0.02)
    trials = sw.bandit.simulate(
        100, task=task, agent=QLearner(learning_rate=0), tau=[1] * 100, seed=1
    )
    expected = 0.02 * np.sqrt(np.arange(50) * 2 / np.pi)
    assert trials["outcome"].reshape(-1, 50).mean(axis=0) == pytest.approx(expected, abs=0.012)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Task(forced=(0, 2)), "unknown arm 2: the arms are 0 to 1"),
        (lambda: Task(arms=4), "4 arms need from 4"),
        (lambda: Task(probabilities=(0.2, 1.2)), "at most 1"),
        (lambda: Task(np.linspace(0, 1, 20), arms=10), "over 1,000 kinds"),
        (lambda: Task(reversals=6), "room for 5"),
        (lambda: count_probabilities(Task(drift=0.1)), "keep their probabilities"),
        (lambda: Task(horizons=0), "at least 1"),
        (lambda: QLearner(free="tua"), "Did you mean 'tau'"),
        (lambda: QLearner(0.2, 0.1, free=()), "from 1 to 4 free"),
        (lambda: QLearner(learning_rate=2), "at most 1"),
        (lambda: QLearner(ranges={"tau": (0, 1)}), "must start above 0"),
        (lambda: QLearner(ranges={"tau": (0.01, 1, 0.07)}), "whole number of steps"),
        (lambda: QLearner(ranges={"tau": (0.01, 1, 0)}), "positive step"),
        (lambda: QLearner(ranges={"tau": (0.01, 1e308)}), "at most 1,000,000"),
        (lambda: QLearner(ranges={"bonus": (0, 1)}), "bonus is not free"),
        (lambda: Parameter(0, 0, 1, 0.3), "whole number of steps"),
        (lambda: count_probabilities(Task(horizons=20)), "too many"),
        (lambda: sw.bandit.simulate(tau=[1, 2], bonus=1), "Unknown parameter 'bonus'"),
    ],
)
def test_bad_tasks_and_agents_are_refused(make, message):
    with pytest.raises(sw.InputError, match=message):
        make()
