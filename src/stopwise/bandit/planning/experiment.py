"""Simulated two-group studies, from the people to the measures of each study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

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
from stopwise.bandit.inference.analyses import ANALYSES, Comparison
from stopwise.bandit.inference.counts import CountSampler
from stopwise.bandit.inference.likelihoods import LogLikelihood
from stopwise.engines.parallel import Chunk
from stopwise.errors import InputError, choice, number, numbers
from stopwise.rule import CONTINUE, H0, H1, Rule

CATEGORY_EDGES = np.array([1 / 100, 1 / 30, 1 / 10, 1 / 3, 1, 3, 10, 30, 100])
BANDS = 5
"""Drawn baselines and sds are reported in this many equal bands."""
POOLED_SD = 0.1
"""The pooled analysis, like the article, draws nothing but the baseline."""
OVERESTIMATE = 0.1
CHUNK_PEOPLE = 8_000
CHUNK_TRIALS = 20_000_000
CHUNK_NODES = 20_000_000


@dataclass(frozen=True)
class Experiment:
    """Two groups of `truth` play `task`, and are compared on a parameter of `agent`."""

    task: Task
    agent: Agent
    truth: Agent
    compare: str
    sd: float | None
    baseline: float | None
    analysis: str
    likelihood: str
    population: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """The stated centre and sd of other parameters."""

    def __post_init__(self) -> None:
        choice("analysis", self.analysis, ANALYSES)
        for argument in ("agent", "truth"):
            free = check_agent(getattr(self, argument), argument).parameters
            object.__setattr__(self, "compare", parameter_name("compare", self.compare, free))
        if self.sd is None and self.analysis == "pooled":
            object.__setattr__(self, "sd", POOLED_SD)
        if self.sd is not None:
            object.__setattr__(self, "sd", number("sd", self.sd, 0, np.ptp(self.means)))
        if self.baseline is not None:
            object.__setattr__(self, "baseline", number("baseline", self.baseline, *self.means))
        others, checked = {k: x for k, x in self.truth.parameters.items() if k != self.compare}, {}
        for name, given in self.population.items():
            if (name := name.replace("-", "_")) not in others or np.shape(given) != (2,):
                raise InputError(
                    "`population` takes the mean and sd of a free parameter other than the "
                    "compared one, as in learning_rate=0.8,0.3.",
                    "population",
                )
            low, high = others[name].low, others[name].high
            checked[name] = (
                number("population", given[0], low, high),
                number("population", given[1], 0, high - low),
            )
        object.__setattr__(self, "population", checked)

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

    @property
    def sds(self) -> tuple[float, float]:
        """The range over which the compared parameter's sd between people is uniform."""
        return self.true_parameter.usual_sd if self.sd is None else (self.sd, self.sd)

    @property
    def others(self) -> dict[str, tuple[tuple[float, float], tuple[float, float]]]:
        """The ranges of the centre and of the sd of each other parameter in which people vary."""
        found = {}
        for name, parameter in self.truth.parameters.items():
            if name in self.population:
                centre, sd = self.population[name]
                found[name] = (centre, centre), (sd, sd)
            elif parameter.value is None and self.analysis != "pooled":
                found[name] = parameter.usual, parameter.usual_sd
        return {name: ranges for name, ranges in found.items() if name != self.compare}

    def average(self, name: str) -> float | None:
        """Return the average of `name` in group 1, after truncation; None if it is drawn."""
        centre, sd = self.population.get(name, (None, None))
        if name == self.compare:
            centre, sd = self.baseline, self.sd
        if centre is None or sd is None:
            return None
        return float(averages(self.truth.parameters[name], np.array(centre), np.array(sd)))

    def count_sampler(self) -> CountSampler | None:
        """Return a faster way to the counts than playing, if people differ in one parameter."""
        if self.likelihood != "counts" or self.others:
            return None
        (low, high), reach = self.means, 6 * self.sds[1]
        span = np.clip([low - reach, high + reach], *self.true_parameter.limits)
        return CountSampler.spanning(self.task, self.truth, self.compare, *span)


def draw_people(
    parameter: Parameter, centres: Array, sds: Array, n: int, rng: np.random.Generator
) -> Array:
    """Return `n` values for each centre, from a normal truncated to the parameter's support."""
    low, high = parameter.support
    centres, sds = (np.repeat(x, n) for x in np.broadcast_arrays(centres.clip(low, high), sds))
    values, redraw = centres.copy(), np.arange(centres.size)
    while redraw.size:
        values[redraw] = centres[redraw] + sds[redraw] * rng.standard_normal(redraw.size)
        redraw = redraw[(values[redraw] < low) | (values[redraw] > high)]
    return values.clip(*parameter.limits)


def averages(parameter: Parameter, centres: Array, sds: Array) -> Array:
    """Return the means of the distributions of `draw_people`."""
    return summaries.truncated_moments(centres, sds, parameter.support)[0]


@dataclass(frozen=True)
class Simulator:
    """Runs a chunk of studies. The same people serve every look, in the order they were drawn."""

    experiment: Experiment
    rule: Rule
    sequential: bool
    """Whether the looks are those of one study, rather than a fixed-n design each."""
    length: float
    likelihood: LogLikelihood
    sampler: CountSampler | None

    def chunk_size(self, games: int) -> int:
        people = min(CHUNK_PEOPLE, CHUNK_NODES // self.likelihood.space.size)
        if not self.sampler:
            people = min(people, CHUNK_TRIALS // (games * self.experiment.task.longest))
        return max(1, people // (2 * int(self.rule.schedule()[-1])))

    def __call__(self, job: tuple[int, float, Chunk]) -> dict[str, Array]:
        """Return each measure's count, sum and sum of squares, shaped (3, designs, …)."""
        games, delta, chunk = job
        rng, experiment, looks = chunk.rng(), self.experiment, self.rule.schedule()
        position, more = rng.random(chunk.size), chunk.rng(1)
        centres = np.add.outer(np.interp(position, [0, 1], experiment.baselines(delta)), [0, delta])
        spread = more.random(chunk.size)
        sds = np.interp(spread, [0, 1], experiment.sds)[:, None]
        true = experiment.true_parameter
        people = {experiment.compare: draw_people(true, centres, sds, looks[-1], rng)}
        for name, ranges in experiment.others.items():
            centre, sd = (more.uniform(*ends, chunk.size) for ends in ranges)
            parameter = experiment.truth.parameters[name]
            people[name] = draw_people(parameter, centre, sd, 2 * looks[-1], more)

        log_likelihood = self._observe(people, games, rng).reshape(chunk.size, 2, looks[-1], -1)
        analyse = ANALYSES[experiment.analysis]
        comparison = analyse(self.likelihood.space, experiment.compare, log_likelihood, looks)
        measures = self._measures(comparison, delta, {"baseline": position, "sd": spread})
        gap = np.diff(averages(true, centres, sds))
        measures["average_difference"] = np.broadcast_to(gap, measures["p_h1"].shape)
        return {name: _moments(values) for name, values in measures.items()}

    def _observe(self, people: dict[str, Array], games: int, rng: np.random.Generator) -> Array:
        """Let the people play, and return their log likelihoods."""
        experiment, task = self.experiment, self.experiment.task
        compared = people[experiment.compare]
        if self.sampler:
            warped = experiment.true_parameter.warp(compared)
            tallies = self.sampler.draw(warped, games // task.conditions, rng)
            return self.likelihood.of_tallies(tallies)
        values = {k: np.full(compared.size, x) for k, x in usual_values(experiment.truth).items()}
        return self.likelihood.of_games(play(task, experiment.truth, values | people, games, rng))

    def _ending(self, log_bf: Array) -> Array:
        """Return the index of the look at which each study ends, with designs on axis 1."""
        if not self.sequential:
            return np.indices(log_bf.shape)[1]
        over = self.rule.verdict(log_bf, self.rule.schedule()) != CONTINUE
        over[:, -1] = True
        return over.argmax(axis=1, keepdims=True)

    def _measures(
        self, comparison: Comparison, delta: float, drawn: Mapping[str, Array]
    ) -> dict[str, Array]:
        """Return arrays shaped (studies, designs, …), with NaN where a study does not count.

        `drawn` says where in its range, from 0 to 1, each study's baseline and sd lie.
        """
        parameter, rule, looks = self.experiment.parameter, self.rule, self.rule.schedule()
        others = summaries.under_other_priors(parameter, comparison.log_bf, comparison.difference)
        ends = np.stack([self._ending(x) for x in np.moveaxis(others, -1, 0)], axis=-1)
        by_prior = rule.verdict(np.take_along_axis(others, ends, axis=1), looks[ends])

        look = self._ending(comparison.log_bf)
        end = np.arange(len(look))[:, None], look
        log_bf, posterior = comparison.log_bf[end], comparison.difference[end]
        verdict = rule.verdict(log_bf, looks[look])
        right, wrong = (H1, H0) if delta else (H0, H1)
        found = (verdict == H1) & bool(delta)

        grid, slack = summaries.differences(parameter), parameter.step / 2
        estimate = posterior @ grid.astype(posterior.dtype)
        lower, upper = summaries.hpd(posterior, grid)
        category = np.searchsorted(np.log(CATEGORY_EDGES), log_bf, side="right")
        by_band = {
            f"compelling_by_{name}": _among(
                (x * BANDS).astype(int)[:, None, None] == np.arange(BANDS),
                (verdict == right)[..., None],
            )
            for name, x in drawn.items()
        }
        return {
            "p_h1": verdict == H1,
            "p_h0": verdict == H0,
            "p_inconclusive": (verdict != H1) & (verdict != H0),
            "p_compelling": verdict == right,
            "p_misleading": verdict == wrong,
            "expected_n": looks[look],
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
            **by_band,
            "p_h1_by_prior": by_prior == H1,
            "p_h0_by_prior": by_prior == H0,
        }


def _among(counted: Array | bool, values: Array) -> Array:
    return np.where(counted, values, np.nan)


def _moments(values: Array) -> Array:
    counted = ~np.isnan(values)
    x = np.where(counted, values, 0).astype(float)
    return np.array([counted.sum(axis=0), x.sum(axis=0), (x * x).sum(axis=0)])
