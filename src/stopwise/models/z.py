"""Normal data with a known standard deviation."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from stopwise.arrays import Array, Numeric, Statistics
from stopwise.errors import broadcast_checked, numbers
from stopwise.models.base import MAX_SAMPLE
from stopwise.models.scalar import MarkovModel
from stopwise.models.sums import Moments
from stopwise.numerics.kernels.base import BackwardKernel
from stopwise.numerics.kernels.normal import BridgeKernel
from stopwise.numerics.special import WINDOW
from stopwise.priors.integrals import Likelihood

_MAX_EFFECT = 1e6
"""In units of sigma."""


@dataclass(frozen=True)
class ZModel(MarkovModel):
    """The effect is the mean, in raw units. The transformed statistic is z = √n · mean / sigma."""

    effect_name = "the mean"
    statistic = "mean"
    min_n = 1
    skips_missing = True

    sigma: float = 1

    @property
    def effect_range(self) -> tuple[float, float]:
        return -_MAX_EFFECT * self.sigma, _MAX_EFFECT * self.sigma

    def checked(self, mean: ArrayLike, n: ArrayLike) -> tuple[Array, Array]:
        """Return the mean and its standard error, for the statistics that a user gave."""
        limit = 100 * _MAX_EFFECT * self.sigma
        mean, n = broadcast_checked(
            mean=numbers("mean", mean, -limit, limit), n=numbers("n", n, 1e-9, MAX_SAMPLE)
        )
        return mean, self.sigma / np.sqrt(n)

    def likelihood(self, mean: ArrayLike, n: ArrayLike) -> Likelihood:
        """Return exp(n·μ·(mean − μ/2) / σ²)."""
        mean, error = self.checked(mean, n)
        means, precisions = mean.ravel(), np.ravel(error**-2)

        def relative_to(origin: float) -> Callable[[Array, Array], Array]:
            return lambda mu, row: (
                (mu - origin) * (means[row] - (mu + origin) / 2) * precisions[row]
            )

        return Likelihood(relative_to(0), mean, error, relative_to=relative_to)

    def observed(self, effect: Numeric, n: Numeric) -> Statistics:
        return {"mean": effect, "n": n}

    def observed_effect(self, statistics: Statistics) -> Numeric:
        return statistics["mean"]

    def resume(self, rng: np.random.Generator, effect: Array, statistics: Statistics) -> Array:
        return np.full(effect.size, statistics["mean"] * statistics["n"], dtype=float)

    def draw(self, rng: np.random.Generator, effect: Array, group: Array, **_: Numeric) -> Array:
        noise = rng.standard_normal((effect.size, group.size, 1))
        return effect[:, None, None] + self.sigma * noise

    def summarise(self, values: Array, group: Array, ends: Array) -> Statistics:
        moments = Moments.of(values[..., 0], ends)
        return {"mean": moments.mean, "n": moments.n}

    def advance(
        self, rng: np.random.Generator, effect: Array, state: Array | None, start: int, n: int
    ) -> tuple[Array, Statistics]:
        added = n - start
        total = added * effect + self.sigma * math.sqrt(added) * rng.standard_normal(effect.size)
        if state is not None:
            total += state
        return total, {"mean": total / n, "n": n}

    def transformed(self, statistics: Statistics) -> Array:
        return statistics["mean"] * (np.sqrt(statistics["n"]) / self.sigma)

    def statistics_at(self, x: Array, n: Numeric) -> Statistics:
        return {"mean": x * self.sigma / np.sqrt(n), "n": n}

    def spread(self, n: Numeric) -> Array:
        return np.ones(np.shape(n))

    def extent(self, n: Numeric) -> tuple[Array, Array]:
        reach = 10 * _MAX_EFFECT * np.sqrt(n)
        return -reach, reach

    def window(self, effect: Numeric, n: Numeric) -> tuple[Array, Array]:
        centre = effect * np.sqrt(n) / self.sigma
        return centre - WINDOW, centre + WINDOW

    def log_density(self, x: Array, n: Array, effect: Array) -> Array:
        return -((x - effect * (np.sqrt(n) / self.sigma)) ** 2 + math.log(2 * math.pi)) / 2

    def kernels(self, start: int, n: int) -> Sequence[BackwardKernel]:
        return [BridgeKernel(start, n)]
