"""Bivariate normal pairs, summarised by their correlation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from stopwise.arrays import Array, Numeric, Statistics
from stopwise.errors import broadcast_checked, numbers
from stopwise.models.base import MAX_SAMPLE, MEAN_AND_SIGMA, Layout
from stopwise.models.scalar import MarkovModel
from stopwise.models.sums import Moments, error_squares, positive, rescaled, running_sum
from stopwise.numerics.kernels.base import BackwardKernel
from stopwise.numerics.kernels.correlation import correlation_kernels
from stopwise.numerics.special import log_null_density
from stopwise.numerics.tilted import tilted_chi_pair
from stopwise.priors.integrals import Likelihood
from stopwise.priors.links import FISHER_Z


@dataclass(frozen=True)
class CorrelationModel(MarkovModel):
    """The effect is the correlation ρ. The transformed statistic is atanh r."""

    effect_name = "ρ"
    possible_effects = (-1, 1)
    effect_range = (-1 + 1e-9, 1 - 1e-9)
    statistic = "r"
    nuisance = MEAN_AND_SIGMA
    min_n = 3
    layout = Layout("predictors", columns=2)

    def checked(self, r: ArrayLike, n: ArrayLike, strict: bool = True) -> Sequence[Array]:
        """Return the statistics that a user gave, as arrays."""
        return broadcast_checked(
            r=numbers("r", r, -1, 1, strict=strict), n=numbers("n", n, 3, MAX_SAMPLE)
        )

    def likelihood(self, r: ArrayLike, n: ArrayLike) -> Likelihood:
        """Return p(r | ρ) / p(r | 0), from the exact density of r."""
        r, n = self.checked(r, n)
        return self.likelihood_at(np.arctanh(r), n)

    def likelihood_at(self, x: Array, n: Array) -> Likelihood:
        """Like `likelihood`, at x = atanh r, which keeps its digits where r rounds to 1."""
        xs, ns = x.ravel(), n.ravel()

        def log_ratio(zeta: Array, row: Array) -> Array:
            return _log_ratio(zeta, xs[row], ns[row])

        return Likelihood(log_ratio, x, n**-0.5, FISHER_Z, _reach(n - 1))

    def observed(self, effect: Numeric, n: Numeric) -> Statistics:
        return {"r": effect, "n": n}

    def observed_effect(self, statistics: Statistics) -> Numeric:
        return statistics["r"]

    def resume(self, rng: np.random.Generator, effect: Array, statistics: Statistics) -> Array:
        """By Wishart's density, the lengths of x and y over √(1 − ρ²) are tilted by ρ·r."""
        r, noise = statistics["r"], np.sqrt(1 - effect**2)
        x, y = tilted_chi_pair(rng, statistics["n"] - 1, effect * r)
        along = r * y - effect * x
        return np.stack([(noise * x) ** 2, noise * x * along, along**2 + (1 - r * r) * y**2])

    def draw(
        self, rng: np.random.Generator, effect: Array, group: Array, **nuisance: Numeric
    ) -> Array:
        """`mean` and `sigma` are those of y; x is standard normal."""
        x, noise = np.moveaxis(rng.standard_normal((effect.size, group.size, 2)), -1, 0)
        y = effect[:, None] * x + np.sqrt(1 - effect[:, None] ** 2) * noise
        return np.stack([x, rescaled(y, nuisance)], axis=-1)

    def summarise(self, values: Array, group: Array, ends: Array) -> Statistics:
        both = np.moveaxis(values, -1, 0)
        moments, (x, y) = Moments.of(both, ends, both[..., :1]), both - both[..., :1]
        products = running_sum(x * y, ends) - ends * moments.mean[0] * moments.mean[1]
        roots = np.sqrt(error_squares(moments))
        r = products / roots[0] / roots[1]
        # Points on a line, like any two, leave no variance to measure the fit against.
        return {"r": r + 0 * positive((1 - 1e-14 - np.abs(r)) * (ends > 2)), "n": ends}

    def advance(
        self, rng: np.random.Generator, effect: Array, state: Array | None, start: int, n: int
    ) -> tuple[Array, Statistics]:
        """The state is the scatter matrix of x and of y's noise, grown by Bartlett's method."""
        df, size = n - max(start, 1), effect.size
        xx, across = rng.chisquare(df, size), rng.standard_normal(size)
        rest = 2 * rng.standard_gamma((df - 1) / 2, size)
        scatter = np.stack([xx, np.sqrt(xx) * across, across**2 + rest])
        if state is not None:
            scatter += state
        xx, xe, ee = scatter
        residual = np.sqrt(np.maximum(ee - xe**2 / xx, 1e-300))
        z = (effect / np.sqrt(1 - effect**2) * xx + xe) / np.sqrt(xx) / residual
        return scatter, {"r": np.clip(z / np.hypot(1, z), -1 + 1e-15, 1 - 1e-15), "n": n}

    def transformed(self, statistics: Statistics) -> Array:
        return np.arctanh(statistics["r"])

    def statistics_at(self, x: Array, n: Numeric) -> Statistics:
        return {"r": np.tanh(x), "n": n}

    def spread(self, n: Numeric) -> Array:
        return 1 / np.sqrt(n)

    def extent(self, n: Numeric) -> tuple[Array, Array]:
        reach = 12 + _reach(n - 2)
        return -reach, reach

    def window(self, effect: Numeric, n: Numeric) -> tuple[Array, Array]:
        return np.arctanh(effect) - _reach(n - 2), np.arctanh(effect) + _reach(n - 2)

    def log_density(self, x: Array, n: Array, effect: Array) -> Array:
        return log_null_density(x, n - 2) + _log_ratio(np.arctanh(effect), x, n)

    def kernels(self, start: int, n: int) -> Sequence[BackwardKernel]:
        return correlation_kernels(start, n)


def _log_ratio(zeta: Array, x: Array, n: Array) -> Array:
    """Return log p(r | ρ) / p(r | 0) in Hotelling's form, for ρ = tanh `zeta` and r = tanh `x`."""
    # SciPy's 2F1 overflows at 1, and near 1 if c is whole, so both are nudged.
    c, argument = (n - 0.5) * (1 + 1e-9), 0.5 + (0.5 - 1e-11) * np.tanh(x) * np.tanh(zeta)
    series = special.hyp2f1(0.5, 0.5, c, argument) / special.hyp2f1(0.5, 0.5, c, 0.5)
    log_cosh_squares = np.log1p(np.sinh(x) ** 2) - np.log1p(np.sinh(zeta - x) ** 2)
    return (n / 2 - 0.75) * log_cosh_squares + np.log(series / np.sqrt(np.cosh(zeta)))


def _reach(power: Numeric) -> Array:
    """Return where sech^power has fallen to 1e-13."""
    return np.arccosh(np.exp(30 / power))
