"""Normal data with an unknown standard deviation, summarised by a t statistic."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from stopwise.arrays import Array, Numeric, Statistics
from stopwise.errors import InputError, broadcast_checked, numbers
from stopwise.models.base import MAX_SAMPLE, MEAN_AND_SIGMA, Layout, TwoGroupModel
from stopwise.models.scalar import MarkovModel
from stopwise.models.sums import by_group, error_squares, first_value, positive, rescaled
from stopwise.numerics.kernels.base import BackwardKernel
from stopwise.numerics.kernels.t import t_kernels
from stopwise.numerics.least_squares import total_weight
from stopwise.numerics.special import log_null_density, log_t_ratio, t_range
from stopwise.numerics.tilted import tilted_chi
from stopwise.priors.integrals import Likelihood

MAX_T = 1e25


def checked_t(t: ArrayLike, information: Array, nu: Array) -> tuple[Array, Array, Array]:
    """Return the t that a user gave, with the I and ν that go with it."""
    t, _ = broadcast_checked(t=numbers("t", t, -MAX_T, MAX_T), n=nu)
    return t, information, nu


def t_likelihood(t: Array, information: Array, nu: Array) -> Likelihood:
    """Return p(t | δ) / p(t | 0); see Gronau, Ly and Wagenmakers (2020)."""
    t, information, nu = np.broadcast_arrays(t, information, nu)
    root, z = np.sqrt(information), t / np.sqrt(nu)
    roots, zs, nus = root.ravel(), z.ravel(), nu.ravel()

    def log_ratio(effect: Array, row: Array) -> Array:
        return log_t_ratio(effect * roots[row], zs[row], nus[row])

    # At a huge t the ratio rises from 0 like δ^ν: a sharp corner for the smallest ν.
    width = np.sqrt(1 + z * z / 2) / root
    return Likelihood(log_ratio, t / root, width, kink=(nu < 3) * 6 / root)


def draw_given_t(
    rng: np.random.Generator, effect: Array, t: float, information: float, nu: float
) -> Array:
    """Draw the estimate of δ and the error sum of squares, for σ = 1, given t.

    The root of the total sum of squares is a chi variable tilted by δ·√I·sin θ, with tan θ = t/√ν.
    """
    angle, root = math.atan(t / math.sqrt(nu)), math.sqrt(information)
    length = tilted_chi(rng, nu + 1, effect * root * math.sin(angle))
    return np.stack([length * math.sin(angle) / root, (length * math.cos(angle)) ** 2])


def cell_means(weights: Sequence[float], effect: Array, group: Array) -> Array:
    """Return the smallest means whose contrast is `effect`, shaped (studies, rows)."""
    return np.outer(effect, np.take(weights, group) / np.dot(weights, weights))


class TModel(MarkovModel):
    """Groups with equal variances, for which Σ weight · mean is `origin` + δ·σ.

    t is noncentral with ν degrees of freedom and shift δ·√I. The transformed statistic is
    asinh(t / √ν).
    """

    effect_range = (-1e6, 1e6)
    statistic = "t"
    skips_missing = True
    sample_statistics: ClassVar[tuple[str, ...]]
    """Those that `summarise` gives, besides t and n."""

    weights: tuple[float, ...]
    origin: float = 0

    @property
    def nuisance(self) -> Mapping[str, float]:
        return {"sigma": 1} if total_weight(self.weights) else MEAN_AND_SIGMA

    @property
    def layout(self) -> Layout:
        return Layout(groups=len(self.weights))

    @abstractmethod
    def design(self, n: Numeric) -> tuple[Numeric, Numeric]:
        """Return the information I and the degrees of freedom ν at a planned size."""

    @abstractmethod
    def checked_design(self, *args: Any, **sizes: Any) -> tuple[Array, Array]:
        """Return I and ν for the sizes that a user gave."""

    def checked(
        self, t: ArrayLike, *args: ArrayLike | None, **sizes: ArrayLike | None
    ) -> tuple[Array, Array, Array]:
        """Return t, I and ν for the statistics that a user gave."""
        return checked_t(t, *self.checked_design(*args, **sizes))

    def likelihood(
        self, t: ArrayLike, *args: ArrayLike | None, **sizes: ArrayLike | None
    ) -> Likelihood:
        return t_likelihood(*self.checked(t, *args, **sizes))

    def observed(self, effect: Numeric, n: Numeric) -> Statistics:
        return {"t": effect * np.sqrt(self.design(n)[0]), "n": n}

    def _design_of(self, statistics: Statistics) -> tuple[Numeric, Numeric]:
        sizes = {key: x for key, x in statistics.items() if key != "t"}
        return self.design(sizes["n"]) if len(sizes) == 1 else self.checked_design(**sizes)

    def _statistics(self, t: Array, n: Numeric) -> Statistics:
        return {"t": t, "n": n}

    def observed_effect(self, statistics: Statistics) -> Numeric:
        return statistics["t"] / np.sqrt(self._design_of(statistics)[0])

    def draw(
        self, rng: np.random.Generator, effect: Array, group: Array, **nuisance: Numeric
    ) -> Array:
        y = cell_means(self.weights, effect, group)
        y += rng.standard_normal(y.shape)
        rescaled(y, nuisance)
        y += self.origin * (group == 0)
        return y[..., None]

    def summarise(self, values: Array, group: Array, ends: Array) -> Statistics:
        groups = by_group(values, group, ends, len(self.weights))
        weighted = list(zip(self.weights, groups, strict=True))
        offset = self.origin - total_weight(self.weights) * first_value(values[..., 0])
        estimate = sum(w * g.mean for w, g in weighted) - offset
        information = 1 / sum(w * w / positive(g.n) for w, g in weighted)
        nu = sum(g.n - 1.0 for g in groups)
        t = estimate * np.sqrt(information * nu / error_squares(*groups))
        others = {"n2": groups[-1].n, "information": information, "residual_df": nu}
        return {"t": t, "n": groups[0].n} | {key: others[key] for key in self.sample_statistics}

    def resume(self, rng: np.random.Generator, effect: Array, statistics: Statistics) -> Array:
        return draw_given_t(rng, effect, statistics["t"], *map(float, self._design_of(statistics)))

    def advance(
        self, rng: np.random.Generator, effect: Array, state: Array | None, start: int, n: int
    ) -> tuple[Array, Statistics]:
        """The state is the estimate of δ and the error sum of squares, for σ = 1."""
        information, nu = self.design(n)
        known, known_nu = (0, -1) if state is None else self.design(start)
        size, gained, fresh = effect.size, information - known, nu - known_nu - 1
        estimate, squares = state = np.zeros((2, size)) if state is None else state.copy()
        # The estimate takes a step towards that of the new data. In place, this is much faster.
        step = rng.standard_normal(size)
        step /= math.sqrt(gained)
        step += effect
        step -= estimate
        step *= gained / information
        estimate += step
        step *= step
        step *= known * information / gained
        squares += step
        if fresh:  # squaring a normal is four times as fast as chisquare(1)
            squares += rng.chisquare(fresh, size) if fresh > 1 else rng.standard_normal(size) ** 2
        return state, self._statistics(estimate * np.sqrt(information * nu / squares), n)

    def transformed(self, statistics: Statistics) -> Array:
        return np.arcsinh(statistics["t"] / np.sqrt(self._design_of(statistics)[1]))

    def statistics_at(self, x: Array, n: Numeric) -> Statistics:
        return self._statistics(np.sinh(x) * np.sqrt(self.design(n)[1]), n)

    def spread(self, n: Numeric) -> Array:
        return 1 / np.sqrt(1.5 * self.design(n)[1] + 8)  # small samples have a steep side

    def extent(self, n: Numeric) -> tuple[Array, Array]:
        reach = 17 + np.divide(28, self.design(n)[1])
        return -reach, reach

    def window(self, effect: Numeric, n: Numeric) -> tuple[Array, Array]:
        information, nu = self.design(n)
        low, high = t_range(effect * np.sqrt(information), nu)
        return np.arcsinh(low), np.arcsinh(high)

    def log_density(self, x: Array, n: Array, effect: Array) -> Array:
        information, nu = self.design(n)
        return log_null_density(x, nu) + log_t_ratio(effect * np.sqrt(information), np.sinh(x), nu)

    def kernels(self, start: int, n: int) -> Sequence[BackwardKernel]:
        return _kernels(*map(float, (*self.design(start), *self.design(n))))


@lru_cache(maxsize=1024)  # a search runs many rules on the same looks
def _kernels(known: float, nu: float, information: float, later_nu: float) -> list[BackwardKernel]:
    angle = math.asinh(math.sqrt((information - known) / known))
    return t_kernels(nu, later_nu, np.array([angle]))


@dataclass(frozen=True)
class OneSampleModel(TModel):
    """One sample, or the differences of `paired` ones, whose mean is `origin` + δ·σ."""

    weights = (1.0,)
    sample_statistics = ()
    min_n = 2

    origin: float = 0
    paired: bool = False

    @property
    def effect_name(self) -> str:
        return "Cohen's d_z" if self.paired else "Cohen's d"

    @property
    def layout(self) -> Layout:
        return Layout("difference" if self.paired else "value")

    def design(self, n: Numeric) -> tuple[Numeric, Numeric]:
        return n, n - 1

    def checked_design(self, n: ArrayLike) -> tuple[Array, Array]:
        n = numbers("n", n, 2, MAX_SAMPLE)
        return n, n - 1


@dataclass(frozen=True)
class TwoSampleModel(TwoGroupModel, TModel):
    """Two groups with equal variances. Group 1 lies `origin` + δ·σ above group 2."""

    weights = (1.0, -1.0)
    sample_statistics = ("n2",)

    origin: float = 0

    @property
    def effect_name(self) -> str:
        return "Cohen's d from the margin" if self.origin else "Cohen's d"

    def _statistics(self, t: Array, n: Numeric) -> Statistics:
        sizes = self.sizes(n) if self.at_least else [n]
        return {"t": t, **dict(zip(("n", "n2"), sizes, strict=False))}

    def design(self, n: Numeric, n2: Numeric | None = None) -> tuple[Array, Array]:
        n, n2 = self.sizes(1.0 * n) if n2 is None else (n, n2)
        total = np.add(n, n2)
        return n * n2 / total, total - 2

    def checked_design(self, n: ArrayLike, n2: ArrayLike | None = None) -> tuple[Array, Array]:
        n = numbers("n", n, 1, MAX_SAMPLE)
        if n2 is not None:
            n, n2 = broadcast_checked(n=n, n2=numbers("n2", n2, 1, MAX_SAMPLE))
        information, nu = self.design(n, n2)
        if np.count_nonzero(nu < 1):
            raise InputError("The two groups need at least 3 values in all. Raise `n`.", "n")
        return information, nu

    @property
    def min_n(self) -> int:
        return 1 if self.ratio > 1 else 2

    def observed(self, effect: Numeric, n: Numeric) -> Statistics:
        # Not rounded, so that curves over n are smooth.
        n2 = np.maximum(self.ratio * n, np.maximum(3 - n, 1))
        return {"t": effect * np.sqrt(self.design(n, n2)[0]), "n": n, "n2": n2}
