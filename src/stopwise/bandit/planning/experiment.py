"""Simulated two-group studies, from the people to the measures of each study."""

from dataclasses import dataclass

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import (
    Agent,
    Parameter,
    check_agent,
    parameter_name,
    usual_values,
)
from stopwise.bandit.behaviour.games import play
from stopwise.bandit.behaviour.task import Task
from stopwise.bandit.inference import summaries
from stopwise.bandit.inference.analyses import ANALYSES, Comparison, differences
from stopwise.bandit.inference.counts import CountSampler
from stopwise.bandit.inference.likelihoods import Likelihood
from stopwise.engines.parallel import Chunk
from stopwise.errors import InputError, choice, number, numbers
from stopwise.rule import CONTINUE, H0, H1, Rule

CATEGORY_EDGES = np.array([1 / 100, 1 / 30, 1 / 10, 1 / 3, 1, 3, 10, 30, 100])
BANDS = 5
"""Drawn baselines are reported in this many equal bands."""
OVERESTIMATE = 0.1
CHUNK_PEOPLE = 8_000
CHUNK_TRIALS = 20_000_000


@dataclass(frozen=True)
class Experiment:
    """Two groups of `truth` play `task`, and are compared on a parameter of `agent`."""

    task: Task
    agent: Agent
    truth: Agent
    compare: str
    sd: float
    baseline: float | None
    analysis: str
    likelihood: str

    def __post_init__(self) -> None:
        choice("analysis", self.analysis, ANALYSES)
        for argument in ("agent", "truth"):
            free = check_agent(getattr(self, argument), argument).parameters
            object.__setattr__(self, "compare", parameter_name("compare", self.compare, free))
        object.__setattr__(self, "sd", number("sd", self.sd, 0, np.ptp(self.means)))
        if self.baseline is not None:
            object.__setattr__(self, "baseline", number("baseline", self.baseline, *self.means))

    @property
    def parameter(self) -> Parameter:
        """The compared parameter, as it is analysed."""
        return self.agent.parameters[self.compare]

    @property
    def true_parameter(self) -> Parameter:
        return self.truth.parameters[self.compare]

    @property
    def means(self) -> tuple[float, float]:
        """The range in which a group's true mean may lie."""
        true = self.true_parameter
        return min(true.low, true.usual[0]), max(true.high, true.usual[1])

    def check_deltas(self, delta: object) -> Array:
        """Return the distinct differences, if both groups' means can lie within their range."""
        deltas = np.unique(np.round(numbers("delta", delta, -1e6, 1e6), 12)) + 0.0
        if self.baseline is None:
            low, high = self.true_parameter.usual
            room, fix = (low - high, high - low), "For a larger one, fix `baseline`."
        else:
            low, high = self.means
            room, fix = (low - self.baseline, high - self.baseline), "Or move `baseline`."
        if not deltas.size:
            raise InputError("`delta` needs at least one difference.", "delta")
        if (outside := deltas[(deltas < room[0] - 1e-9) | (deltas > room[1] + 1e-9)]).size:
            raise InputError(
                f"A `delta` of {outside[0]:g} takes a group's mean {self.compare} outside "
                f"{low:g} to {high:g}: keep it from {room[0]:g} to {room[1]:g}. {fix}",
                "delta",
            )
        return deltas

    def baselines(self, delta: float) -> tuple[float, float]:
        """Return the range over which group 1's mean is uniform."""
        if self.baseline is not None:
            return self.baseline, self.baseline
        low, high = self.true_parameter.usual
        return low - min(delta, 0), high - max(delta, 0)

    def draw_people(self, means: Array, n: int, rng: np.random.Generator) -> Array:
        """Return `n` values for each mean, from a normal truncated to the parameter's support."""
        low, high = self.true_parameter.support
        centres = np.repeat(means.clip(low, high), n)
        values, redraw = centres.copy(), np.arange(centres.size)
        while redraw.size:
            values[redraw] = centres[redraw] + self.sd * rng.standard_normal(redraw.size)
            redraw = redraw[(values[redraw] < low) | (values[redraw] > high)]
        return values.clip(*self.true_parameter.limits)

    def count_sampler(self) -> CountSampler:
        low, high = self.means
        span = np.clip([low - 6 * self.sd, high + 6 * self.sd], *self.true_parameter.limits)
        return CountSampler.spanning(self.task, self.truth, self.compare, *span)


@dataclass(frozen=True)
class Simulator:
    """Runs a chunk of studies. The same people serve every look, in the order they were drawn."""

    experiment: Experiment
    rule: Rule
    sequential: bool
    """Whether the looks are those of one study, rather than a fixed-n design each."""
    length: float
    likelihood: Likelihood
    sampler: CountSampler | None

    def chunk_size(self, games: int) -> int:
        people = min(CHUNK_PEOPLE, self.likelihood.most_people)
        if not self.sampler:
            people = min(people, CHUNK_TRIALS // (games * self.experiment.task.longest))
        return max(1, people // (2 * int(self.rule.schedule()[-1])))

    def __call__(self, job: tuple[int, float, Chunk]) -> dict[str, Array]:
        """Return each measure's count, sum and sum of squares, shaped (3, designs, …)."""
        games, delta, chunk = job
        rng, experiment, looks = chunk.rng(), self.experiment, self.rule.schedule()
        position = rng.random(chunk.size)
        baseline = np.interp(position, [0, 1], experiment.baselines(delta))
        people = experiment.draw_people(np.add.outer(baseline, [0, delta]), looks[-1], rng)
        log_likelihood = self._observe(people, games, rng).reshape(chunk.size, 2, looks[-1], -1)
        analyse = ANALYSES[experiment.analysis]
        comparison = analyse(experiment.parameter, log_likelihood, np.array([looks, looks]))
        measures = self._measures(comparison, delta, (position * BANDS).astype(int))
        return {name: _moments(values) for name, values in measures.items()}

    def _observe(self, people: Array, games: int, rng: np.random.Generator) -> Array:
        """Let the people play, and return their log likelihoods on the grid."""
        task, truth, name = self.experiment.task, self.experiment.truth, self.experiment.compare
        if self.sampler:
            warped = self.experiment.true_parameter.warp(people)
            tallies = self.sampler.draw(warped, games // task.conditions, rng)
            return self.likelihood.of_tallies(tallies, [name])[name]
        values = {key: np.full(people.size, x) for key, x in usual_values(truth).items()}
        played = play(task, truth, values | {name: people}, games, rng)
        return self.likelihood.of_games(played, [name])[name]

    def _ending(self, log_bf: Array) -> Array:
        """Return the index of the look at which each study ends, with designs on axis 1."""
        if not self.sequential:
            return np.indices(log_bf.shape)[1]
        over = self.rule.verdict(log_bf) != CONTINUE
        over[:, -1] = True
        return over.argmax(axis=1, keepdims=True)

    def _measures(self, comparison: Comparison, delta: float, band: Array) -> dict[str, Array]:
        """Return arrays shaped (studies, designs, …), with NaN where a study does not count."""
        parameter, rule = self.experiment.parameter, self.rule
        others = summaries.under_other_priors(parameter, comparison.log_bf, comparison.difference)
        by_prior = rule.verdict(np.take_along_axis(others, self._ending(others), axis=1))

        look = self._ending(comparison.log_bf)
        end = np.arange(len(look))[:, None], look
        log_bf, posterior = comparison.log_bf[end], comparison.difference[end]
        verdict = rule.verdict(log_bf)
        right, wrong = (H1, H0) if delta else (H0, H1)
        found = (verdict == H1) & bool(delta)

        grid, slack = differences(parameter), parameter.step / 2
        estimate = posterior @ grid.astype(posterior.dtype)
        lower, upper = summaries.hpd(posterior, grid)
        category = np.searchsorted(np.log(CATEGORY_EDGES), log_bf, side="right")
        in_band = band[:, None, None] == np.arange(BANDS)
        return {
            "p_h1": verdict == H1,
            "p_h0": verdict == H0,
            "p_inconclusive": verdict == CONTINUE,
            "p_compelling": verdict == right,
            "p_misleading": verdict == wrong,
            "expected_n": rule.schedule()[look],
            "estimate": estimate,
            "hpd_lower": lower,
            "hpd_upper": upper,
            "hpd_length": upper - lower,
            "hpd_covers_truth": (lower - slack <= delta) & (delta <= upper + slack),
            "hpd_within_length": upper - lower <= self.length + 1e-9,
            "coverage": summaries.best_coverage(
                posterior, int(self.length / parameter.step + 1e-9)
            ),
            "mse": (estimate - delta) ** 2,
            "magnitude_error": _among(found, (estimate - delta) * delta > OVERESTIMATE * delta**2),
            "article_sign_error": _among(bool(delta), verdict == H0),
            "wrong_sign": _among(found, estimate * delta < 0),
            "categories": category[..., None] == np.arange(CATEGORY_EDGES.size + 1),
            "compelling_by_baseline": _among(in_band, (verdict == right)[..., None]),
            "p_h1_by_prior": by_prior == H1,
            "p_h0_by_prior": by_prior == H0,
        }


def _among(counted: Array | bool, values: Array) -> Array:
    return np.where(counted, values, np.nan)


def _moments(values: Array) -> Array:
    counted = ~np.isnan(values)
    x = np.where(counted, values, 0).astype(float)
    return np.array([counted.sum(axis=0), x.sum(axis=0), (x * x).sum(axis=0)])
