"""Two normal groups whose variances may differ."""

from dataclasses import dataclass, replace
from functools import lru_cache
from types import MappingProxyType
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from stopwise.arrays import Array, Numeric, Statistics
from stopwise.errors import InputError, broadcast_checked, numbers
from stopwise.models.base import MAX_SAMPLE, Layout, TwoGroupModel
from stopwise.models.conditional_t import ConditionalTModel, beta_at_score
from stopwise.models.sums import by_group, error_squares, positive, rescaled
from stopwise.models.t import MAX_T, OneSampleModel, TModel, TwoSampleModel, draw_given_t
from stopwise.numerics.chebyshev import Surface
from stopwise.numerics.special import log_t_ratio
from stopwise.numerics.variance_ratio import TwoSamples
from stopwise.priors.integrals import Likelihood, LogRatio

_MAX_SD_RATIO = 1e15


@dataclass(frozen=True)
class UnequalVarianceModel(TwoGroupModel, ConditionalTModel):
    """Group 1 lies `origin` + δ·σ above group 2, where σ² is the mean of their variances.

    The statistics are Welch's t and each group's size and standard deviation. In designs, the
    standard deviation of group 2 is `sd_ratio` times that of group 1.
    """

    effect_range = TModel.effect_range
    nuisance = MappingProxyType({"mean": 0, "sigma": 1, "sd_ratio": 1})
    layout = Layout(groups=2)

    origin: float = 0
    sd_ratio: float = 1

    @property
    def effect_name(self) -> str:
        return TwoSampleModel(origin=self.origin).effect_name

    @property
    def min_n(self) -> int:
        return max(2, int(1 / self.ratio * (1 + 1e-13)) + 1)

    def checked(
        self,
        t: ArrayLike,
        n: ArrayLike,
        n2: ArrayLike | None = None,
        sd1: ArrayLike | None = None,
        sd2: ArrayLike | None = None,
    ) -> tuple[Array, Array, Array, Array]:
        """Return t, the two sizes and log(sd1² / sd2²) for the statistics that a user gave."""
        if sd1 is None or sd2 is None:
            raise InputError(
                "With unequal variances, give each group's standard deviation as `sd1` and `sd2`, "
                "and Welch's statistic as `t`.",
                "sd1" if sd1 is None else "sd2",
            )
        n = numbers("n", n, 2, MAX_SAMPLE)
        t, sd1, sd2, *_ = broadcast_checked(
            t=numbers("t", t, -MAX_T, MAX_T),
            sd1=numbers("sd1", sd1, 0, strict=True),
            sd2=numbers("sd2", sd2, 0, strict=True),
            n=n,
            n2=(n2 := numbers("n2", self.sizes(n)[1] if n2 is None else n2, 2, MAX_SAMPLE)),
        )
        log_ratio = np.log(sd1) - np.log(sd2)
        if np.any(np.abs(log_ratio) > np.log(_MAX_SD_RATIO)):
            raise InputError(f"`sd1` and `sd2` differ over {_MAX_SD_RATIO:g}-fold.", "sd2")
        return t, n, n2, 2 * log_ratio

    def likelihood(self, **statistics: ArrayLike) -> Likelihood:
        """Return the likelihood ratio against δ = 0, with the variance ratio integrated out."""
        columns = np.broadcast_arrays(*self.checked(**statistics))
        samples = TwoSamples(*map(np.ravel, columns))
        peak, width = (x.reshape(columns[0].shape) for x in _peak_and_width(samples))
        if peak.size == 1:
            log_ratio = _tabulated(*(x.item() for x in samples))
        else:
            log_ratio = _log_ratio(samples)
        few = np.minimum(columns[1], columns[2]) < 30  # then the tails are long
        return Likelihood(log_ratio, peak, width, reach=(12 + 18 * few) * width)

    def observed(self, effect: Numeric, n: Numeric) -> Statistics:
        n2 = np.maximum(self.ratio * n, 2)  # not rounded, so that curves over n are smooth
        return _statistics(effect, n, n2, *_variances(self.sd_ratio))

    def observed_effect(self, statistics: Statistics) -> Numeric:
        samples = TwoSamples(*self.checked(**statistics))
        return samples.t / np.sqrt(samples.information())

    def _t_law(self, z: Array, n: int) -> tuple[Numeric, float]:
        """This is the t that weights the groups by their true variances."""
        sizes = self.sizes(n)
        return np.sum(np.array(_variances(self.sd_ratio)) / sizes) ** -0.5, sum(sizes) - 2

    def _statistics_given(self, t: Array, z: Array, n: int) -> Statistics:
        """Group 1 has a Beta share of that t's error sum of squares."""
        (root, nu), sizes = self._t_law(z, n), self.sizes(n)
        shares = beta_at_score((sizes[0] - 1) / 2, (sizes[1] - 1) / 2, z)
        parts = zip(_variances(self.sd_ratio), shares, sizes, strict=True)
        return _statistics(t / root, *sizes, *(v * x * nu / (size - 1) for v, x, size in parts))

    def continued(self, statistics: Statistics) -> Self:
        """Unless another `sd_ratio` than 1 is stated, the observed one is taken for true."""
        ratio = self.sd_ratio if self.sd_ratio != 1 else statistics["sd2"] / statistics["sd1"]
        return replace(self, sd_ratio=ratio, at_least=self.sizes_of(statistics))

    def resume(self, rng: np.random.Generator, effect: Array, statistics: Statistics) -> Array:
        """The true variances give a weighted t, and each group's share of its error."""
        t, n, n2, log_ratio = map(float, self.checked(**statistics))
        sizes, true = np.array([n, n2]), np.array(_variances(self.sd_ratio))
        seen = np.array(_variances(np.exp(-log_ratio / 2)))
        squares, spread, nu = (sizes - 1) * seen / true, true / sizes, n + n2 - 2
        t *= np.sqrt((seen / sizes).sum() / spread.sum() * nu / squares.sum())
        difference, total = draw_given_t(rng, effect, t, 1 / spread.sum(), nu)
        common = rng.standard_normal(effect.size) / np.sqrt((1 / spread).sum())
        noise = common + np.outer([1, -1] * spread / spread.sum(), difference - effect)
        parts = noise / np.sqrt(true)[:, None], np.outer(squares / squares.sum(), total)
        return np.stack(parts, axis=1)

    def draw(
        self, rng: np.random.Generator, effect: Array, group: Array, **nuisance: Numeric
    ) -> Array:
        ratio = numbers("sd_ratio", nuisance.get("sd_ratio", self.sd_ratio), 1e-12, 1e12)
        sd = np.sqrt(np.column_stack(_variances(ratio)))[:, group]
        noise = sd * rng.standard_normal((effect.size, group.size))
        y = rescaled(np.outer(effect, 0.5 - group) + noise, nuisance)
        return (y + self.origin * (group == 0))[..., None]

    def summarise(self, values: Array, group: Array, ends: Array) -> Statistics:
        a, b = groups = by_group(values, group, ends, 2)
        variances = (error_squares(g) / positive(g.n - 1) for g in groups)
        return _statistics(a.mean - b.mean - self.origin, a.n, b.n, *variances)

    def advance(
        self, rng: np.random.Generator, effect: Array, state: Array | None, start: int, n: int
    ) -> tuple[Array, Statistics]:
        """The state is that of a one-sample model of each group's standardised noise."""
        one, sizes, none = OneSampleModel(), self.sizes(n), np.zeros(effect.size)
        state = np.zeros((2, 2, effect.size)) if state is None else state.copy()
        for part, before, size in zip(state, self.sizes(start), sizes, strict=True):
            if size > before:
                part[:] = one.advance(rng, none, part if before else None, before, size)[0]
        variances = np.array(_variances(self.sd_ratio))[:, None]
        means = np.sqrt(variances) * state[:, 0]
        observed = variances * state[:, 1] / (np.array(sizes)[:, None] - 1)
        return state, _statistics(effect + means[0] - means[1], *sizes, *observed)


def _variances(sd_ratio: Numeric) -> tuple[Numeric, Numeric]:
    """Return two variances whose mean is 1."""
    return 2 / (1 + sd_ratio**2), 2 * sd_ratio**2 / (1 + sd_ratio**2)


def _statistics(
    difference: Numeric, n: Numeric, n2: Numeric, variance1: Numeric, variance2: Numeric
) -> Statistics:
    t = difference / np.sqrt(variance1 / positive(n) + variance2 / positive(n2))
    return {"t": t, "n": n, "n2": n2, "sd1": np.sqrt(variance1), "sd2": np.sqrt(variance2)}


def _peak_and_width(samples: TwoSamples) -> tuple[Array, Array]:
    root, nu = np.sqrt(samples.information()), np.minimum(samples.n, samples.n2) - 1
    return samples.t / root, np.sqrt(1 + samples.t**2 / (4 * nu)) / root


def _log_ratio(samples: TwoSamples) -> LogRatio:
    under_h0 = samples.log_integral()

    def log_ratio(effect: Array, row: Array) -> Array:
        effects, rows = map(np.ravel, np.broadcast_arrays(effect, row))
        each = samples.take(rows)
        nu = each.n + each.n2 - 2

        def given(t: Array, information: Array, entry: Array) -> Array:
            shift = effects[entry] * np.sqrt(information)
            return log_t_ratio(shift, t / np.sqrt(nu[entry]), nu[entry])

        return (each.log_integral(given, effects) - under_h0[rows]).reshape(effect.shape)

    return log_ratio


@lru_cache(maxsize=64)
def _tabulated(*sample: float) -> LogRatio:
    """Return one study's log likelihood ratio from a table, since a prior may be built on it."""
    samples = TwoSamples(*np.array(sample)[:, None])
    exact, (peak, width) = _log_ratio(samples), _peak_and_width(samples)
    row = np.zeros(1, dtype=int)
    table = Surface(lambda x, _: exact(peak + 4 * width * np.sinh(x), row), nodes=(26, 1))
    return lambda effect, _: table(np.arcsinh((effect - peak) / (4 * width)), 0)
