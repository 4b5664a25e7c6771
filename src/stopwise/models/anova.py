"""Several normal groups with equal variances."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from stopwise.arrays import Array, Numeric, Statistics
from stopwise.errors import InputError, broadcast_checked, numbers
from stopwise.models.base import MAX_SAMPLE, Layout
from stopwise.models.f import FModel
from stopwise.models.scalar import MarkovModel
from stopwise.models.sums import by_group, error_squares, rescaled
from stopwise.numerics.kernels.base import BackwardKernel
from stopwise.numerics.kernels.f import OrthogonalKernel
from stopwise.numerics.kernels.t import t_kernels
from stopwise.numerics.series import log_series
from stopwise.numerics.tilted import tilted_chi, tilted_cosine

_MAX_F = 1e50
_SWEEPS = 12


@dataclass(frozen=True)
class AnovaModel(FModel, MarkovModel):
    """The effect is the standard deviation of the means over that within a group."""

    statistic = "f"
    min_n = 2
    skips_missing = True

    groups: int

    def checked(self, f: ArrayLike, n: ArrayLike) -> Sequence[Array]:
        """Return the statistics that a user gave for equal groups, as arrays."""
        return broadcast_checked(f=numbers("f", f, 0, _MAX_F), n=numbers("n", n, 2, MAX_SAMPLE))

    def checked_groups(
        self, f: ArrayLike, n: ArrayLike, unequal: Statistics
    ) -> tuple[Array, Array, Array]:
        """Return F, the sizes and the means, the last two with the groups on a new first axis."""
        sizes, means = self._keywords()
        given = {"n": n, **unequal}
        if odd := sorted(given.keys() ^ {*sizes, *means}):
            raise InputError(
                f"Unequal groups take the sizes `n` to `{sizes[-1]}` and the means `mean1` to "
                f"`{means[-1]}`; `{odd[0]}` is {'unknown' if odd[0] in given else 'missing'}.",
                odd[0],
            )
        f, *rest = broadcast_checked(
            f=numbers("f", f, 0, _MAX_F),
            **{key: numbers(key, given[key], 1, MAX_SAMPLE) for key in sizes},
            **{key: numbers(key, given[key], -1e100, 1e100) for key in means},
        )
        counts, centres = np.array(rest[: self.groups]), np.array(rest[self.groups :])
        if (counts.sum(axis=0) < self.groups + 1).any():
            raise InputError("At least one group needs 2 values or more. Raise `n`.", "n")
        if ((np.ptp(centres, axis=0) == 0) & (f > 1e-9)).any():
            raise InputError("The means are equal, so `f` must be 0. Give more digits.", "f")
        return f, counts, centres

    def _keywords(self) -> tuple[list[str], list[str]]:
        numbered = range(1, self.groups + 1)
        return ["n", *(f"n{j}" for j in numbered[1:])], [f"mean{j}" for j in numbered]

    @property
    def layout(self) -> Layout:
        return Layout(groups=self.groups)

    def degrees(self, n: Numeric) -> tuple[int, Numeric]:
        return self.groups - 1, self.groups * (n - 1)

    def observed(self, effect: Numeric, n: Numeric) -> Statistics:
        return {"f": effect**2 * n * self.groups / (self.groups - 1), "n": n}

    def observed_effect(self, statistics: Statistics) -> Numeric:
        return np.sqrt(statistics["f"] * (self.groups - 1) / sum(self.sizes_of(statistics)))

    def resume(self, rng: np.random.Generator, effect: Array, statistics: Statistics) -> Array:
        """Given F, the total length and the direction of the contrasts tilt each other, weakly.
        So a few sweeps of Gibbs sampling draw them."""
        n, length = statistics["n"], np.zeros(effect.size)
        (p, nu), x = self.degrees(n), self.transformed(statistics)
        tilt = effect * math.sqrt(n * self.groups) * math.tanh(x)
        for _ in range(_SWEEPS):
            cosine = tilted_cosine(rng, p, tilt * length)
            length = tilted_chi(rng, float(p + nu), tilt * cosine)
        estimate, sine = length * math.tanh(x) / math.sqrt(n), np.sqrt(np.abs(1 - cosine**2))
        return np.stack([estimate * cosine, estimate * sine, (length / math.cosh(x)) ** 2])

    def draw(
        self, rng: np.random.Generator, effect: Array, group: Array, **nuisance: Numeric
    ) -> Array:
        """The means are evenly spaced; for equal groups only their standard deviation matters."""
        spacing = np.linspace(-1, 1, self.groups)
        standard = np.outer(effect, spacing[group] / spacing.std())
        standard += rng.standard_normal(standard.shape)
        return rescaled(standard, nuisance)[..., None]

    def summarise(self, values: Array, group: Array, ends: Array) -> Statistics:
        groups = by_group(values, group, ends, self.groups)
        sizes, means = [g.n for g in groups], [g.mean for g in groups]
        within, total = error_squares(*groups), sum(sizes)
        del groups  # for a million looks their squares take 8 MB each
        grand = sum(n * mean for n, mean in zip(sizes, means, strict=True)) / total
        between = sum(n * (mean - grand) ** 2 for n, mean in zip(sizes, means, strict=True))
        f = between / within * (total - self.groups) / (self.groups - 1)
        if all((n == sizes[0]).all() for n in sizes):
            return {"f": f, "n": sizes[0]}
        keys = [key for part in self._keywords() for key in part]
        return {"f": f, **dict(zip(keys, [*sizes, *means], strict=True))}

    def advance(
        self, rng: np.random.Generator, effect: Array, state: Array | None, start: int, n: int
    ) -> tuple[Array, Statistics]:
        """The state is the estimate of the contrasts, along the true ones and across them, and the
        error sum of squares. Noise across is drawn along the present estimate, and off it."""
        (p, nu), size, new = self.degrees(n), effect.size, n - start
        along, across, error = np.zeros((3, size)) if state is None else state
        noise = rng.standard_normal((min(p, 2), size)) / math.sqrt(new)
        ahead = effect * math.sqrt(self.groups) + noise[0] - along
        aside = noise[1] - across if p > 1 else 0
        off = rng.chisquare(p - 2, size) / new if p > 2 else 0
        share = new / n
        error = error + start * share * (ahead**2 + aside**2 + off)
        error += rng.chisquare(self.groups * new - p if start else nu, size)
        along = along + share * ahead
        across = np.sqrt((across + share * aside) ** 2 + share**2 * off)
        f = (along**2 + across**2) / error * (n * nu / p)
        return np.stack([along, across, error]), {"f": f, "n": n}

    def transformed(self, statistics: Statistics) -> Array:
        p, nu = self.degrees(statistics["n"])
        return np.arcsinh(np.sqrt(statistics["f"] * p / nu))

    def statistics_at(self, x: Array, n: Numeric) -> Statistics:
        p, nu = self.degrees(n)
        return {"f": np.sinh(x) ** 2 * nu / p, "n": n}

    def _shifts(self, effect: Numeric, n: Numeric) -> tuple[Numeric, Numeric]:
        return (effect * np.sqrt(n * self.groups),) * 2

    def _log_ratio(self, r2: Array, n: Array, effect: Array) -> Array:
        total = n * self.groups
        half = total * effect**2 / 2
        return log_series((total - 1) / 2, None, (self.groups - 1) / 2, half * r2) - half

    def kernels(self, start: int, n: int) -> Sequence[BackwardKernel]:
        """Along the observed contrasts this is a t-test, whose error includes the noise across."""
        p, (nu, later_nu) = self.groups - 1, (float(self.degrees(m)[1]) for m in (start, n))
        angle = math.asinh(math.sqrt((n - start) / start))
        along = t_kernels(nu + p - 1, later_nu, np.array([angle]))
        return [OrthogonalKernel(nu, p, math.tanh(angle)), *along] if p > 1 else along
