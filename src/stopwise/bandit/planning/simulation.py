"""Simulated two-group studies, and the measures of a design that they give."""

from dataclasses import dataclass

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import usual_values
from stopwise.bandit.behaviour.games import play
from stopwise.bandit.inference import summaries
from stopwise.bandit.inference.analyses import ANALYSIS_FUNCTIONS, GroupEvidence
from stopwise.bandit.inference.counts import CountSampler
from stopwise.bandit.inference.likelihoods import Fitter, Likelihoods
from stopwise.bandit.planning.experiment import Experiment, averages, draw_people
from stopwise.engines.parallel import Chunk, run, split
from stopwise.engines.simulation import standard_error
from stopwise.rule import CONTINUE, H0, H1, Rule

CATEGORY_EDGES = np.array([1 / 100, 1 / 30, 1 / 10, 1 / 3, 1, 3, 10, 30, 100])
BANDS = 5
"""Drawn baselines and sds are reported in this many equal bands."""
OVERESTIMATE = 0.1
CHUNK_PEOPLE, CHUNK_TRIALS, CHUNK_NODES = 8_000, 20_000_000, 20_000_000
MEANS = {"expected_n", "estimate", "coverage", "mse", "average_difference"}
MEANS |= {"hpd_lower", "hpd_upper", "hpd_length"}
"""The measures that are not shares of studies."""


@dataclass(frozen=True)
class MonteCarloMean:
    """A mean over studies with its standard error; NaN where no study counts towards it."""

    value: Array
    error: Array

    @classmethod
    def of(cls, name: str, count: Array, total: Array, squares: Array) -> "MonteCarloMean":
        count = np.where(count > 0, count, np.nan)
        mean = total / count
        if name not in MEANS:
            return cls(mean, standard_error(total, count))
        variance = np.maximum(squares / count - mean**2, 0)
        return cls(mean, np.sqrt(variance / np.where(count > 1, count - 1, np.nan)))

    def __getitem__(self, at: int | tuple[int, ...]) -> "MonteCarloMean":
        return MonteCarloMean(self.value[at], self.error[at])


@dataclass
class Simulator:
    """The same people serve every look, in the order they were drawn."""

    experiment: Experiment
    rule: Rule
    sequential: bool
    """Whether the looks are those of one study, rather than a fixed-n design each."""
    length: float
    games: Array
    deltas: Array

    def __post_init__(self) -> None:
        experiment, task, self.looks = self.experiment, self.experiment.task, self.rule.schedule()
        largest = self.games[-1], 2 * self.looks[-1]
        self.fitter = Fitter(experiment.likelihood, task, experiment.agent, *largest)
        self.sampler = None
        if self.fitter.by_counts and not experiment.others:  # far faster than playing
            (low, high), reach = experiment.means, 6 * experiment.sds[1]
            span = np.clip([low - reach, high + reach], *experiment.true_parameter.limits)
            self.sampler = CountSampler(task, experiment.truth, experiment.compare, span)

    def simulate(
        self, studies: int, seed: int, workers: int | None, scheduler: str | None
    ) -> dict[str, MonteCarloMean]:
        """Return each measure, shaped (n, games, delta, …)."""
        cells = list(np.ndindex(self.games.size, self.deltas.size))
        jobs = [
            (j, k, chunk)
            for j, k in reversed(cells)  # the most games set the limit on studies
            for chunk in split(studies, self._chunk_size(int(self.games[j])), seed, uses=len(cells))
        ]
        totals: dict[str, Array] = {}
        results = run(self, jobs, workers=workers, scheduler=scheduler, label="Simulating studies")
        for sums, (j, k, _) in zip(results, jobs, strict=True):
            for name, x in sums.items():
                if name not in totals:
                    shape = (*x.shape[:2], self.games.size, self.deltas.size, *x.shape[2:])
                    totals[name] = np.zeros(shape)
                totals[name][:, :, j, k] += x
        return {name: MonteCarloMean.of(name, *sums) for name, sums in totals.items()}

    def _chunk_size(self, games: int) -> int:
        people = min(CHUNK_PEOPLE, CHUNK_NODES // self.fitter.size)
        if not self.sampler:
            people = min(people, CHUNK_TRIALS // (games * self.experiment.task.longest))
        return max(1, people // (2 * int(self.looks[-1])))

    def __call__(self, job: tuple[int, int, Chunk]) -> dict[str, Array]:
        """Return each measure's count, sum and sum of squares, shaped (3, designs, …)."""
        games, delta, chunk = int(self.games[job[0]]), float(self.deltas[job[1]]), job[2]
        experiment, n, rng, more = self.experiment, self.looks[-1], chunk.rng(), chunk.rng(1)
        drawn = {"baseline": rng.random(chunk.size), "sd": more.random(chunk.size)}
        centres = np.interp(drawn["baseline"], [0, 1], experiment.baselines(delta))[:, None] + [
            0,
            delta,
        ]
        sds = np.interp(drawn["sd"], [0, 1], experiment.sds)[:, None]
        people = {experiment.compare: draw_people(experiment.true_parameter, centres, sds, n, rng)}
        for name, ranges in experiment.others.items():
            centre, sd = (more.uniform(*ends, chunk.size) for ends in ranges)
            people[name] = draw_people(experiment.truth.parameters[name], centre, sd, 2 * n, more)

        analyse = ANALYSIS_FUNCTIONS[experiment.analysis]
        comparison = analyse(self._observe(people, games, rng), experiment.compare, self.looks)
        measures = self._measures(comparison, delta, drawn)
        gap = np.diff(averages(experiment.true_parameter, centres, sds))
        measures["average_difference"] = np.broadcast_to(gap, measures["p_h1"].shape)
        return {name: _sums(values) for name, values in measures.items()}

    def _observe(
        self, people: dict[str, Array], games: int, rng: np.random.Generator
    ) -> Likelihoods:
        task, truth = self.experiment.task, self.experiment.truth
        compared = people[self.experiment.compare]
        if self.sampler:
            tallies = self.sampler.draw(compared, games // task.conditions, rng)
            return self.fitter.of_tallies(tallies)
        values = {name: np.full(compared.size, x) for name, x in usual_values(truth).items()}
        return self.fitter.of_games(play(task, truth, values | people, games, rng))

    def _ending(self, log_bf: Array) -> tuple[Array, Array]:
        """Return the look at which each study ends and its verdict, shaped (studies, designs)."""
        verdict = self.rule.verdict(log_bf, self.looks)
        if not self.sequential:
            return np.indices(log_bf.shape)[1], verdict
        over = (verdict != CONTINUE) | (self.looks == self.looks[-1])
        look = over.argmax(axis=1, keepdims=True)
        return look, np.take_along_axis(verdict, look, axis=1)

    def _measures(
        self, comparison: GroupEvidence, delta: float, drawn: dict[str, Array]
    ) -> dict[str, Array]:
        """Return arrays shaped (studies, designs, …), with NaN where a study does not count.

        `drawn` says where in its range, from 0 to 1, each study's baseline and sd lie.
        """
        parameter, (look, verdict) = self.experiment.parameter, self._ending(comparison.log_bf)
        log_bf, posterior = (x[np.arange(len(look))[:, None], look] for x in comparison)
        others = np.moveaxis(summaries.under_other_priors(parameter, *comparison), -1, 0)
        by_prior = np.stack([self._ending(x)[1] for x in others], axis=-1)
        right, wrong = (H1, H0) if delta else (H0, H1)
        compelling, found = verdict == right, (verdict == H1) & bool(delta)
        bands = {k: np.floor(x * BANDS)[:, None, None] == range(BANDS) for k, x in drawn.items()}

        grid, slack = summaries.differences(parameter), parameter.step / 2
        steps = int(self.length / parameter.step + 1e-9)
        estimate = posterior @ grid.astype(posterior.dtype)
        lower, upper = summaries.hpd(posterior, grid)
        category = np.searchsorted(np.log(CATEGORY_EDGES), log_bf, side="right")
        return {
            "p_h1": verdict == H1,
            "p_h0": verdict == H0,
            "p_inconclusive": (verdict != H1) & (verdict != H0),
            "p_compelling": compelling,
            "p_misleading": verdict == wrong,
            "expected_n": self.looks[look],
            "estimate": estimate,
            "hpd_lower": lower,
            "hpd_upper": upper,
            "hpd_length": upper - lower,
            "hpd_covers_truth": (lower - slack <= delta) & (delta <= upper + slack),
            "hpd_within_length": upper - lower <= self.length + 1e-9,
            "coverage": summaries.best_coverage(posterior, steps),
            "mse": (estimate - delta) ** 2,
            "magnitude_error": _among(found, (estimate - delta) * delta > OVERESTIMATE * delta**2),
            "article_sign_error": _among(bool(delta), verdict == H0),
            "wrong_sign": _among(found, estimate * delta < 0),
            "categories": category[..., None] == np.arange(CATEGORY_EDGES.size + 1),
            **{f"compelling_by_{k}": _among(x, compelling[..., None]) for k, x in bands.items()},
            "p_h1_by_prior": by_prior == H1,
            "p_h0_by_prior": by_prior == H0,
        }


def _among(counted: Array | bool, values: Array) -> Array:
    return np.where(counted, values, np.nan)


def _sums(values: Array) -> Array:
    x = values.astype(float)
    return np.nansum([~np.isnan(x), x, x * x], axis=1)
