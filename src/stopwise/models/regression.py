"""An outcome with normal predictors, and perhaps covariates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from stopwise.arrays import Array, Numeric, Statistics
from stopwise.errors import InputError, broadcast_checked, numbers
from stopwise.models.base import MAX_SAMPLE, Layout
from stopwise.models.f import FModel, LinearModel
from stopwise.models.scalar import MarkovModel
from stopwise.models.sums import rescaled
from stopwise.numerics.kernels.base import BackwardKernel
from stopwise.numerics.kernels.correlation import correlation_kernels
from stopwise.numerics.least_squares import running_r2
from stopwise.numerics.series import log_series
from stopwise.numerics.special import chi_range
from stopwise.numerics.tilted import tilted_chi, tilted_cosine
from stopwise.numerics.wishart import factored, from_cholesky, normal_rows

_MAX_R2 = 1 - 1e-16


@dataclass(frozen=True)
class RegressionModel(LinearModel):
    """The effect is f, with f² = (R² − R²_covariates) / (1 − R²) in the population.

    The covariates alone have the R² `base_r2`.
    """

    predictors: int
    covariates: int = 0
    base_r2: float = 0

    def checked(
        self, r2: ArrayLike, n: ArrayLike, base: ArrayLike | None
    ) -> tuple[Array, Array, Array]:
        """Return the statistics that a user gave, as arrays."""
        r2, n = _share("r2", r2), numbers("n", n, 1, MAX_SAMPLE)
        if np.count_nonzero(n < self.min_n):
            raise InputError(
                f"`n` must be at least {self.min_n}, two more than the number of predictors and "
                f"covariates, got {n.min():g}.",
                "n",
            )
        base = _share("r2_covariates", 0 if base is None and not self.covariates else base)
        broadcast_checked(r2=r2, n=n, r2_covariates=base)
        if not self.covariates and np.count_nonzero(base):
            raise needs_covariates("r2_covariates")
        if np.count_nonzero(base > r2):
            raise InputError(
                "`r2_covariates` is above `r2`, but more predictors cannot explain less. "
                "`r2` is that of the full model, not its gain and not adjusted.",
                "r2_covariates",
            )
        return r2, n, base

    @property
    def layout(self) -> Layout:
        return Layout("predictors", columns=self.covariates + self.predictors + 1)

    @property
    def min_n(self) -> int:
        return self.covariates + self.predictors + 2

    def degrees(self, n: Numeric) -> tuple[int, Numeric]:
        return self.predictors, n - self.covariates - self.predictors - 1

    def statistics_of(self, odds: Numeric, n: Numeric, base: Numeric = 0) -> Statistics:
        """Return the statistics when the predictors explain `odds` times what is then left."""
        r2 = np.minimum(base + (1 - base) * (odds / (1 + odds)), _MAX_R2)
        others = {"r2_covariates": np.minimum(base, r2)} if self.covariates else {}
        return {"r2": r2, "n": n, **others}

    def observed(self, effect: Numeric, n: Numeric) -> Statistics:
        return self.statistics_of(effect**2, n, self.base_r2)

    def observed_effect(self, statistics: Statistics) -> Numeric:
        r2 = statistics["r2"]
        return np.sqrt((r2 - statistics.get("r2_covariates", 0)) / (1 - r2))

    def resume(self, rng: np.random.Generator, effect: Array, statistics: Statistics) -> Array:
        """Draw the Cholesky factor of the scatter matrix given the R², by Gibbs sampling.

        Under H0 its entries are Bartlett's, and the outcome has uniform directions among the
        covariates and among the predictors. The likelihood ratio exp(y·μ − |μ|²/2) involves only
        the two columns in `_signal`, and tilts their lengths, the outcome's, and those directions.
        """
        p, q, m, size = self.predictors, self.covariates, statistics["n"] - 1, effect.size
        r2, base = statistics["r2"], statistics.get("r2_covariates", 0)
        total, slope = 1 + effect**2, np.sqrt(self.base_r2 / (1 - self.base_r2))
        # Each block: first row, rows, the outcome's share, the signal and the noise's variance.
        blocks = [(q, p, math.sqrt(r2 - base), effect, 1)]
        blocks += [(0, q, math.sqrt(base), slope * np.sqrt(total), total)] if q else []
        scale, y = np.sqrt(1 - base + base / total), np.sqrt(m * total * (1 + slope**2))
        factor = np.triu(rng.standard_normal((size, p + q + 1, p + q + 1))).transpose(1, 2, 0)
        for row in range(p + q):
            factor[row, row] = np.sqrt(rng.chisquare(m - row, size))
        for _ in range(min(math.ceil(10 / (1 - math.sqrt(r2))), 500)):
            pull, cosines = 0.0, []
            for row, rows, share, signal, noise in blocks:
                tilt, width = share * signal / noise, np.sqrt(1 + signal**2 / noise)
                cosines.append(tilted_cosine(rng, rows, tilt * y * factor[row, row]))
                factor[row, row] = tilted_chi(rng, m - row, tilt * y * cosines[-1] / width) / width
                pull = pull + tilt * cosines[-1] * factor[row, row]
            y = tilted_chi(rng, m, pull / scale) / scale
        for (row, rows, share, *_), cosine in zip(blocks, cosines, strict=True):
            rest = factor[row + 1 : row + rows, -1]
            rest *= y * share * np.sqrt(np.abs(1 - cosine**2) / (1e-300 + (rest**2).sum(axis=0)))
            factor[row, -1] = y * share * cosine
        factor[-1, -1] = y * math.sqrt(1 - r2)
        residual = factor[:q, -1] - slope * np.sqrt(total) * factor[:q, 0]
        factor[:q, q] = factor[:q, q] / np.sqrt(total) + effect * residual / total
        return from_cholesky(np.ascontiguousarray(factor))

    def _signal(self, effect: Array, x: Array) -> Array:
        """Return the outcome's mean, for independent standard predictors on the first axis."""
        signal = effect * x[self.covariates]
        if self.base_r2:
            signal += np.sqrt((1 + effect**2) * (self.base_r2 / (1 - self.base_r2))) * x[0]
        return signal

    def draw(
        self, rng: np.random.Generator, effect: Array, group: Array, **nuisance: Numeric
    ) -> Array:
        """The columns are the covariates, the predictors and the outcome."""
        values = rng.standard_normal((effect.size, group.size, self.layout.columns))
        values[..., -1] += self._signal(effect[:, None], np.moveaxis(values, -1, 0))
        rescaled(values[..., -1], nuisance)
        return values

    def summarise(self, values: Array, group: Array, ends: Array) -> Statistics:
        base, r2 = running_r2(values, ends, [self.covariates, self.covariates + self.predictors])
        others = {"r2_covariates": base} if self.covariates else {}
        return {"r2": np.where(ends < self.min_n, np.nan, r2), "n": ends, **others}

    def advance(
        self, rng: np.random.Generator, effect: Array, state: Array | None, start: int, n: int
    ) -> tuple[Array, Statistics]:
        """The state is the factored scatter matrix. Many new rows act as a few, by Bartlett."""
        rows = list(normal_rows(rng, n - max(start, 1), self.layout.columns, effect.size))
        for row in rows:
            row[-1] += self._signal(effect, row)
        factor = factored(rows, state)
        explained = np.einsum("iis->is", factor)[:-1] * factor[:-1, -1] ** 2
        q, error = self.covariates, factor[-1, -1]
        base = explained[:q].sum(axis=0) / (explained.sum(axis=0) + error) if q else 0
        return factor, self.statistics_of(explained[q:].sum(axis=0) / error, n, base)


@dataclass(frozen=True)
class MultipleCorrelationModel(RegressionModel, FModel):
    """The partial R² is the only statistic. Its law is Fisher's (1928).

    Each covariate takes the place of one observation. Boundaries are shown at an R² of 0 for the
    covariates, where R² is the partial one.
    """

    statistic = "r2"

    def transformed(self, statistics: Statistics) -> Array:
        r2, base = statistics["r2"], statistics.get("r2_covariates", 0)
        return np.arcsinh(np.sqrt((r2 - base) / (1 - r2)))

    def statistics_at(self, x: Array, n: Numeric) -> Statistics:
        return self.statistics_of(np.sinh(x) ** 2, n)

    def _shifts(self, effect: Numeric, n: Numeric) -> tuple[Numeric, Numeric]:
        least, most = chi_range(n - self.covariates - 1)
        return effect * least, effect * most

    def _log_ratio(self, r2: Array, n: Array, effect: Array) -> Array:
        half, rho2 = (n - self.covariates - 1) / 2, effect**2 / (1 + effect**2)
        return log_series(half, half, self.predictors / 2, rho2 * r2) + half * np.log1p(-rho2)


@dataclass(frozen=True)
class SlopeModel(MultipleCorrelationModel, MarkovModel):
    """With one predictor, R is a partial correlation."""

    def kernels(self, start: int, n: int) -> Sequence[BackwardKernel]:
        return correlation_kernels(start - self.covariates, n - self.covariates)


def _share(name: str, value: ArrayLike | None) -> Array:
    r2 = numbers(name, value, 0, 1)
    if np.count_nonzero(r2 == 1):
        raise InputError(
            f"`{name}` is 1: an exact fit has no Bayes factor. Give more digits.", name
        )
    return r2


def needs_covariates(name: str) -> InputError:
    return InputError(f"`{name}` needs covariates. Set `covariates`, or leave it out.", name)
