"""A contrast of the means of normal cells that hold different people, perhaps with covariates."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from stopwise.arrays import Array, Numeric, Statistics
from stopwise.errors import InputError, broadcast_checked, numbers
from stopwise.models.base import MAX_SAMPLE, MEAN_AND_SIGMA, Layout, Sizes
from stopwise.models.conditional_t import ConditionalTModel, beta_at_score
from stopwise.models.sums import rescaled, running_sum
from stopwise.models.t import (
    TModel,
    TwoSampleModel,
    cell_means,
    checked_t,
    draw_given_t,
    t_likelihood,
)
from stopwise.numerics.least_squares import running_contrast
from stopwise.numerics.wishart import add_row, factored, normal_rows
from stopwise.priors.integrals import Likelihood

Stated = ArrayLike | None
"""A statistic that a user may leave out, to take the planned one."""


@dataclass(frozen=True)
class ContrastModel(TModel):
    """δ = Σ weight · cell mean / σ. With n in each of J cells, I = n / Σ weight², ν = J(n − 1)."""

    effect_name = "the standardised contrast"
    sample_statistics = ("information", "residual_df")
    min_n = 2

    weights: tuple[float, ...]
    so_far: tuple[float, ...] = ()
    """The I and ν of unequal cells from which the study goes on."""

    def design(self, n: Numeric) -> tuple[Numeric, Numeric]:
        if self.so_far and np.all(n == 0):
            return self.so_far[0], self.so_far[1]
        return n / sum(weight**2 for weight in self.weights), len(self.weights) * (n - 1)

    def sizes_of(self, statistics: Statistics) -> tuple[int, ...]:
        """Unequal cells count as equal ones, so that any later look adds to both I and ν."""
        information, nu = self._design_of(statistics)
        n = max(information / self.design(1)[0], nu / len(self.weights) + 1)
        return self.sizes(math.floor(n + 1e-9))

    def continued(self, statistics: Statistics) -> Self:
        so_far = tuple(map(float, self._design_of(statistics)))
        planned = np.array(self.design(self.sizes_of(statistics)[0]))
        return self if np.allclose(so_far, planned, 1e-9) else replace(self, so_far=so_far)

    def checked_design(
        self, n: ArrayLike, information: Stated = None, residual_df: Stated = None
    ) -> tuple[Array, Array]:
        n = numbers("n", n, 2 if residual_df is None else 1, MAX_SAMPLE)
        return _as_stated(*self.design(n), information, residual_df)


Cells = ContrastModel | TwoSampleModel


@dataclass(frozen=True)
class AdjustedModel(ConditionalTModel):
    """The contrast of `cells`, adjusted for covariates by least squares.

    Given the covariates, t is noncentral with shift δ·√I, where δ is in units of the residual
    standard deviation. In designs they are random and normal, which makes I random too, and explain
    the share `r2` of the variance within cells. The effect of a design is then δ·√(1 − `r2`).
    """

    nuisance = MEAN_AND_SIGMA
    effect_range = TModel.effect_range

    cells: Cells
    covariates: int
    r2: float = 0

    @property
    def effect_name(self) -> str:
        return self.cells.effect_name

    @property
    def layout(self) -> Layout:
        return Layout(columns=self.covariates + 1, groups=len(self.cells.weights))

    @property
    def min_n(self) -> int:
        return next(n for n in range(1, self.covariates + 3) if self.design(n)[1] >= 1)

    def sizes(self, n: Numeric) -> Sizes:
        return self.cells.sizes(n)

    def design(self, n: Numeric) -> tuple[Numeric, Numeric]:
        """Return I if the cells have the same covariate means, and ν."""
        information, nu = self.cells.design(n)
        return information, nu - self.covariates

    def checked(
        self,
        t: ArrayLike,
        n: ArrayLike,
        n2: Stated = None,
        information: Stated = None,
        residual_df: Stated = None,
    ) -> tuple[Array, Array, Array]:
        """Return t, I and ν for the statistics that a user gave."""
        sizes = [numbers("n", n, 1, MAX_SAMPLE)]
        if n2 is not None:
            sizes = list(broadcast_checked(n=sizes[0], n2=numbers("n2", n2, 1, MAX_SAMPLE)))
        balanced, nu = self.cells.design(*sizes)
        if residual_df is None and np.any(nu - self.covariates < 1):
            raise InputError(f"With these `covariates`, `n` must be at least {self.min_n}.", "n")
        return checked_t(t, *_as_stated(balanced, nu - self.covariates, information, residual_df))

    def likelihood(self, **statistics: ArrayLike) -> Likelihood:
        return t_likelihood(*self.checked(**statistics))

    def observed(self, effect: Numeric, n: Numeric) -> Statistics:
        information, nu = self.design(n)
        t = effect * np.sqrt(information / (1 - self.r2))
        return {"t": t, "n": n, "information": information, "residual_df": nu}

    def observed_effect(self, statistics: Statistics) -> Numeric:
        t, information, _ = self.checked(**statistics)
        return t * np.sqrt((1 - self.r2) / information)

    def _information_at(self, z: Array, n: int) -> Array:
        """The covariates leave a Beta share of the information."""
        information, nu = self.design(n)
        return information * beta_at_score((nu + 1) / 2, self.covariates / 2, z)[0]

    def _t_law(self, z: Array, n: int) -> tuple[Numeric, float]:
        return np.sqrt(self._information_at(z, n) / (1 - self.r2)), float(self.design(n)[1])

    def _statistics_given(self, t: Array, z: Array, n: int) -> Statistics:
        return {"t": t, "n": n, "information": self._information_at(z, n)}

    def _unadjusted(self, statistics: Statistics) -> Statistics:
        """Return the sizes of the cells in a sample. Of unequal ones only I and ν are known."""
        _, information, nu = self.checked(**statistics)
        sizes: Statistics = {key: statistics[key] for key in ("n", "n2") if key in statistics}
        balanced, planned_nu = self.cells.design(*sizes.values())
        as_planned = planned_nu == nu + self.covariates and information <= balanced * (1 + 1e-9)
        if as_planned or isinstance(self.cells, TwoSampleModel):
            return sizes
        return {**sizes, "information": information, "residual_df": nu + self.covariates}

    def sizes_of(self, statistics: Statistics) -> tuple[int, ...]:
        return self.cells.sizes_of(self._unadjusted(statistics))

    def continued(self, statistics: Statistics) -> Self:
        """The sample shows how many columns the covariates really take."""
        sizes = self._unadjusted(statistics)
        covariates = self.cells.checked_design(**sizes)[1] - self.checked(**statistics)[2]
        if not 0 <= covariates <= 200:
            raise InputError("In `start`, residual_df does not suit the sizes.", "start")
        cells = self.cells.continued(sizes)
        if covariates == self.covariates and cells == self.cells:
            return self
        if isinstance(cells, TwoSampleModel):
            cells = replace(cells, at_least=self.sizes_of(statistics))
        return replace(self, cells=cells, covariates=max(int(covariates), 1))

    def resume(self, rng: np.random.Generator, effect: Array, statistics: Statistics) -> Array:
        """Rotate the covariates until only the last has a contrast, d; D is its sum of squares.

        Then 1/I − 1/I₀ = d²/D, and I₀·d² + D is a chi-square that is independent of that ratio.
        The estimate is the outcome's contrast minus d times a slope, which is normal given it.
        """
        t, information, nu = map(float, self.checked(**statistics))
        q, balanced = self.covariates, self.cells.checked_design(**self._unadjusted(statistics))[0]
        factor = factored(normal_rows(rng, int(nu) + q, q + 1, effect.size))
        delta, share = effect / math.sqrt(1 - self.r2), min(information / float(balanced), 1.0)
        estimate, factor[q, q] = draw_given_t(rng, delta, t, information, nu)
        total = rng.chisquare(nu + q + 1, effect.size)
        squares, d = share * total, np.sqrt((1 - share) * total / balanced)
        slope = -d / squares * information * (estimate - delta)
        slope += rng.standard_normal(effect.size) / np.sqrt(total)
        factor[q - 1, q - 1], factor[q - 1, q] = squares, slope
        contrast = np.zeros((1, q + 1, effect.size))
        contrast[0, q - 1], contrast[0, q] = d, estimate + d * slope
        return np.concatenate([factor, contrast])

    def draw(
        self, rng: np.random.Generator, effect: Array, group: Array, **nuisance: Numeric
    ) -> Array:
        """The columns are the covariates and the outcome."""
        x = rng.normal(size=(effect.size, group.size, self.covariates))
        noise = math.sqrt(1 - self.r2) * rng.standard_normal((effect.size, group.size))
        y = cell_means(self.cells.weights, effect, group) + math.sqrt(self.r2) * x[..., 0] + noise
        return np.dstack([x, rescaled(y, nuisance) + self.cells.origin * (group == 0)])

    def summarise(self, values: Array, group: Array, ends: Array) -> Statistics:
        fit = running_contrast(values, group, np.array(self.cells.weights), ends)
        t = fit._replace(estimate=fit.estimate - self.cells.origin).t
        n = running_sum(group == 0, ends)
        sizes = {"n": n, "n2": ends - n} if isinstance(self.cells, TwoSampleModel) else {"n": n}
        return {"t": t, **sizes, "information": fit.information, "residual_df": fit.df}

    def advance(
        self, rng: np.random.Generator, effect: Array, state: Array | None, start: int, n: int
    ) -> tuple[Array, Statistics]:
        """The state is the factored scatter matrix within cells, then each column's contrast.

        The statistics do not depend on the covariates' coefficients, so those are taken as 0.
        """
        columns = self.covariates + 1
        information, nu = self.cells.design(n)
        known, known_nu = (0, -1) if state is None else self.cells.design(start)
        gained = information - known
        surprise = rng.standard_normal((columns, effect.size)) / math.sqrt(gained)
        surprise[-1] += effect / math.sqrt(1 - self.r2)
        if state is None:
            factor, contrast = factored(normal_rows(rng, int(nu), *surprise.shape)), surprise
        else:
            factor, surprise = state[:-1], surprise - state[-1]
            contrast = state[-1] + gained / information * surprise
            add_row(factor, math.sqrt(known * gained / information) * surprise)
            factored(normal_rows(rng, int(nu - known_nu - 1), *surprise.shape), factor)
        left, spread = contrast.copy(), 1 / information
        for j in range(self.covariates):
            left[j + 1 :] -= left[j] * factor[j, j + 1 :]
            spread = spread + left[j] ** 2 / factor[j, j]
        nu -= self.covariates
        t = left[-1] * np.sqrt(nu / (spread * factor[-1, -1]))
        statistics = {"t": t, "n": n, "information": 1 / spread, "residual_df": nu}
        return np.concatenate([factor, contrast[None]]), statistics


def _as_stated(
    balanced: Numeric, nu: Numeric, information: Stated, residual_df: Stated
) -> tuple[Array, Array]:
    """Return the `information` and `residual_df` that a user gave, or else the planned ones."""
    information = numbers("information", balanced if information is None else information, 1e-30)
    nu = numbers("residual_df", nu if residual_df is None else residual_df, 1, 1e12)
    return broadcast_checked(information=information, residual_df=nu)[0], nu
