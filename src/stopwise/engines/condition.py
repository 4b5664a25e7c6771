"""The exact recursion from the middle of a study.

A start is one more look, from which only a very narrow interval around the observed statistic goes
on. Dividing each later density by the probability of that interval conditions on it.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import pairwise

import numpy as np

from stopwise.arrays import Array
from stopwise.engines.base import out_of_reach
from stopwise.engines.state import State
from stopwise.engines.survival import Resolution, Stage, Survival, carried
from stopwise.models.scalar import MarkovModel
from stopwise.numerics.piecewise import Piecewise
from stopwise.numerics.polynomials import gauss, lobatto

_MOST_DRIFT = 1.5
"""How many standard deviations an effect may shift the noise of a kernel, whose tails are cut."""
_MOST_SURPRISE = 25
"""How many standard deviations an effect may lie from the start before s underflows."""


@dataclass(frozen=True, eq=False)
class Condition:
    """That a study of `model`, whose next look is at `first_look`, has reached `start`."""

    model: MarkovModel
    start: State
    n: int
    """The n that stands for the start in `model`."""
    first_look: int

    def _share(self, n: int | Array) -> Array:
        """Return the share of the observations at `n` that the start already has."""
        sizes = self.model.sizes(n) if np.all(n) else self.start.sizes
        return sum(self.start.sizes) / np.sum(sizes, axis=0)

    @property
    def _spread(self) -> float:
        return float(self.model.spread(self.n))

    @cached_property
    def _interval(self) -> Array:
        """Its half-width is 1e-3 of the first step's, which moves the outcomes by about 1e-7."""
        x = float(self.model.transformed(dict(self.start.statistics)))
        half = 1e-3 * self._spread * math.sqrt(1 - self._share(self.first_look))
        return (max(x, 2 * half) if self.model.folded else x) + np.array([-half, half])

    def survival(self, resolution: Resolution) -> Survival:
        """Return s at the start."""
        edges, going = self._interval, [False, True, False]
        if self.model.folded:
            edges, going = np.concatenate([-edges[::-1], edges]), [*going, True, False]
        values = np.ones((resolution.panel_nodes, edges.size - 1))
        s = Piecewise(edges, values, lobatto(resolution.panel_nodes))
        return Survival(s, np.array(going), edges.tolist(), self._spread)

    def log_probability(self, effects: Array) -> Array:
        """Return the log probability of the starting interval."""
        (lower, upper), nodes = self._interval, gauss(5)
        log_f = self.model.log_density(nodes.on(lower, upper), np.array(self.n), effects)
        top = log_f.max(axis=0)
        return top + np.log(nodes.weights @ np.exp(log_f - top) * (upper - lower) / 2)

    def carried(
        self,
        before: Survival,
        then: int,
        n: int,
        stage: Stage,
        resolution: Resolution,
        effects: Array,
    ) -> Piecewise:
        """Carry s from the look at `then` to that at `n`, for rising `effects`.

        An effect that lies m standard deviations from the start at n0 takes studies to where s is
        tiny, and shifts the noise between n and n′ by m·√(n0/n − n0/n′). So s is fitted relative
        to the conditional densities, and long steps are taken in parts.
        """
        model, start = self.model, self.start
        some, log_start, surprise = _surprise(self, effects[0], effects[-1])

        def log_density(size: int, x: Array) -> Array:
            x = np.maximum(x, 1e-9) if model.folded else x
            log_f = model.log_density(x, np.array(size), some[:, None])
            return np.max(log_f - log_start[:, None], axis=0)

        first, last = self._share(then), self._share(n)
        parts, between = math.ceil((surprise / _MOST_DRIFT) ** 2 * (first - last)), []
        if parts > 1:
            options = np.unique(np.geomspace(max(then, start.n, 1), n, 2000).astype(int))
            shares, kept = np.unique(self._share(options), return_index=True)
            wanted = np.unique(shares.searchsorted(np.linspace(last, first, parts + 1)[1:-1]))
            wanted = wanted[wanted < kept.size][::-1]
            between = [options[kept[i]] for i in wanted if last < shares[i] < first]
        for earlier, later in pairwise([then, *between, n]):
            kernels = model.kernels(earlier, later)
            here = stage if later == n else stage._replace(cuts=[])
            s = carried(before, kernels, here, resolution, partial(log_density, later))
            before = Survival(s, np.pad(np.ones(s.edges.size - 1, dtype=bool), 1), [], stage.spread)
        return s


@lru_cache(maxsize=1)
def _surprise(condition: Condition, least: float, most: float) -> tuple[Array, Array, float]:
    """Return a few effects in a range, the log probability of the start under each, and how many
    standard deviations the farthest lies from the start."""
    some = np.linspace(least, most, 7 if least < most else 1)
    seen = np.clip(condition.start.observed, *condition.model.effect_range)
    log_start = condition.log_probability(np.append(some, seen))
    if not (surprise := math.sqrt(2 * np.ptp(log_start))) < _MOST_SURPRISE:
        raise out_of_reach("Use an effect nearer to the observed one")
    return some, log_start[:-1], surprise
