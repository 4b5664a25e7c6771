"""The marginal likelihood of two binomials whose log odds are β − ψ/2 and β + ψ/2.

β and ψ have normal priors. The integrand is log-concave, so Newton's method finds where its
mass lies; Gauss–Hermite then serves for β given ψ, and Gauss–Legendre for ψ.
"""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np

from stopwise.arrays import Array, in_blocks
from stopwise.errors import AccuracyError
from stopwise.numerics.polynomials import gauss
from stopwise.numerics.special import LOG_ROOT_2PI

_DROP, _SLACK = 20, 3
"""ψ is integrated until the log integrand has fallen by `_DROP`, give or take `_SLACK`."""
_BLOCK = 512
_STEPS = 300

# Numbers of nodes that keep the error under 1e-7: see benchmarks/accuracy.
_CURVATURES, _HERMITE = (10, 30, 250, 4000), (18, 16, 11, 7, 4)
_WIDTHS, _LEGENDRE = (4, 10, 25), (22, 28, 44, 128)


class Shape(NamedTuple):
    """The log integrand near a point, with β at its best for each ψ."""

    shift: Array
    """The Newton step in β alone."""
    curvature_b: Array
    """The curvature in β."""
    drift: Array
    """How fast the best β moves with ψ."""
    slope: Array
    curvature: Array
    """These two are in ψ."""


@dataclass(frozen=True)
class Tables:
    """Many 2 × 2 tables, on the last axis, with the priors on ψ and on the mean log odds β.

    Two choices keep rounding small for huge samples: each group counts its rarer outcome (`sign`
    is −1 where that is failure), and β is held as b, its distance from `origin`.
    """

    rare: Array
    trials: Array
    sign: Array
    origin: Array
    location: float
    scale: float
    mean_location: float
    mean_scale: float

    @classmethod
    def of(cls, successes: Array, trials: Array, *priors: float) -> Self:
        """Take counts shaped (2, tables), and put the origin at the best β under ψ = 0."""
        failures = trials - successes
        rare, sign = np.minimum(successes, failures), np.where(successes > failures, -1.0, 1.0)
        pooled = np.log((successes.sum(axis=0) + 1) / (failures.sum(axis=0) + 1))
        zero = np.zeros_like(pooled)
        b, _ = cls(rare, trials, sign, pooled, *priors).ridge(zero, zero)
        return cls(rare, trials, sign, pooled + b, *priors)

    def __getitem__(self, chosen: Array) -> Self:
        names = ("rare", "trials", "sign", "origin")
        return replace(self, **{name: getattr(self, name)[..., chosen] for name in names})

    @cached_property
    def _groups(self) -> list[tuple[float, Array, Array, Array]]:
        """Each group's share of ψ, and its `rare`, `trials` and `sign`."""
        return list(zip((-0.5, 0.5), self.rare, self.trials, self.sign, strict=True))

    def log_likelihood(self, b: Array, psi: Array) -> Array:
        """Return the log of likelihood × prior of β, relative to b = ψ = 0."""
        total = b + 2 * (self.origin - self.mean_location)
        total *= b  # in place throughout: this is where the time goes
        total *= -0.5 * self.mean_scale**-2
        for half, rare, trials, sign in self._groups:
            move = b + half * psi
            move *= sign
            total += rare * move
            np.expm1(move, out=move)
            move /= 1 + np.exp(-sign * self.origin)
            np.log1p(move, out=move)
            move *= trials
            total -= move
        return total

    def log_prior(self, psi: Array) -> Array:
        return -0.5 * ((psi - self.location) / self.scale) ** 2

    def shape(self, b: Array, psi: Array) -> Shape:
        beta, scores, weights = self.origin + b, [], []
        for half, rare, trials, sign in self._groups:
            odds = np.exp(sign * (beta + half * psi))
            expected = trials * odds / (1 + odds)
            scores.append(sign * (rare - expected))
            weights.append(expected / (1 + odds))
        (r1, r2), (w1, w2), precision = scores, weights, self.scale**-2
        w0 = self.mean_scale**-2
        score, curvature_b = r1 + r2 - (beta - self.mean_location) * w0, w0 + w1 + w2
        drift = (w1 - w2) / (2 * curvature_b)
        slope = (r2 - r1) / 2 + drift * score - (psi - self.location) * precision
        curvature = (w1 * w2 + w0 * (w1 + w2) / 4) / curvature_b + precision
        return Shape(score / curvature_b, curvature_b, drift, slope, curvature)

    def ridge(self, b: Array, psi: Array) -> tuple[Array, Shape]:
        """Return the best b at each ψ, starting from `b`."""
        for _ in range(_STEPS):
            shape = self.shape(b, psi)
            # A logistic curvature changes at most e-fold per unit, so this step never overshoots.
            b = b + np.copysign(np.log1p(abs(shape.shift)), shape.shift)
            if (shape.shift**2 * shape.curvature_b).max() < 0.01:
                return b, shape
        raise _lost()

    def peak(self, interval: tuple[float, float]) -> tuple[Array, Array]:
        """Return the best b and ψ, with ψ in `interval`."""
        b = psi = np.zeros_like(self.origin)
        for _ in range(_STEPS):
            shape = self.shape(b, psi)
            along = shape.slope / shape.curvature
            across = shape.shift + shape.drift * along
            length = abs(across) + abs(along) / 2 + 1e-300
            damping = np.log1p(length) / length
            b, psi = b + damping * across, psi + damping * along
            if (along * shape.slope + shape.shift**2 * shape.curvature_b).max() < 0.01:
                allowed = np.clip(psi, *interval)
                if (allowed == psi).all():
                    return b, psi
                return self.ridge(np.where(allowed == psi, b, 0), allowed)[0], allowed
        raise _lost()

    def span(self, interval: tuple[float, float]) -> tuple[Array, Array, Array, Shape]:
        """Return the peak's b and ψ, the limits of ψ shaped (2, tables), and the peak's shape."""
        b, psi = self.peak(interval)
        top, peak = self.log_likelihood(b, psi) + self.log_prior(psi), self.shape(b, psi)
        way = np.array([[-1], [1]])
        room = np.abs(np.array(interval)[:, None] - psi)
        fall = np.maximum(-way * peak.slope, 0)
        reach = np.minimum(2 * _DROP / (fall + np.sqrt(fall**2 + 2 * _DROP * peak.curvature)), 8)
        for _ in range(_STEPS):
            reach = np.minimum(reach, room)
            limits = psi + way * reach
            best, shape = self.ridge(b + peak.drift * way * reach, limits)
            excess = top - self.log_likelihood(best, limits) - self.log_prior(limits) - _DROP
            done = (excess < _SLACK) & ((excess > -_SLACK) | (reach == room))
            if done.all():
                return b, psi, limits, peak
            newton = reach - excess / np.maximum(-way * shape.slope, 1e-100)
            reach = np.where(done, reach, np.minimum(newton, 2 * reach))
        raise _lost()

    def log_marginal(self, b: Array, psi: Array, order: int = _HERMITE[0]) -> Array:
        """Return `log_likelihood` integrated over β, whose best value is near `b`."""
        b, shape = self.ridge(b, psi)
        sd = shape.curvature_b**-0.5
        order = int(order * max(self.mean_scale, 1) ** 2)  # a wide prior leaves a skewed integrand
        nodes, weights = _hermite(order)
        values = self.log_likelihood(b + np.multiply.outer(nodes, sd), psi)
        top = values[order // 2]
        return top + np.log(sd * np.einsum("i,i...", weights, np.exp(values - top)))

    def log_ratio(self, interval: tuple[float, float]) -> Array:
        """Return log of the integral over β and ψ (in `interval`), over that over β at ψ = 0."""
        b, psi, limits, peak = self.span(interval)
        # Nodes spread out away from the peak, since a wide prior can leave a long plateau.
        bend = np.minimum(4 / np.sqrt(peak.curvature), 8)
        lower, upper = np.arcsinh((limits - psi) / bend)
        inner = np.searchsorted(_CURVATURES, peak.curvature_b)
        kinds = np.searchsorted(_WIDTHS, limits[1] - limits[0]) * len(_HERMITE) + inner
        total = np.empty_like(psi)
        for kind in set(kinds.tolist()):
            at, (outer, order) = kinds == kind, divmod(kind, len(_HERMITE))
            nodes = gauss(_LEGENDRE[outer])
            u = nodes.on(lower[at], upper[at])
            away = bend[at] * np.sinh(u)
            values = self.log_prior(psi[at] + away) + self[at].log_marginal(
                b[at] + peak.drift[at] * away, psi[at] + away, _HERMITE[order]
            )
            top = values.max(axis=0)
            mass = nodes.weights @ (np.exp(values - top) * np.cosh(u))
            total[at] = top + np.log(mass * (upper - lower)[at] / 2 * bend[at])
        zero = np.zeros_like(psi)
        return total - self.log_marginal(zero, zero) - math.log(self.scale) - LOG_ROOT_2PI


def log_marginal_ratio(
    successes: Array, trials: Array, priors: tuple[float, ...], interval: tuple[float, float]
) -> Array:
    """Return `Tables.log_ratio` for counts shaped (2, tables), in blocks that fit the cache."""
    return in_blocks(
        lambda k, n: Tables.of(k, n, *priors).log_ratio(interval), _BLOCK, successes, trials
    )


@cache
def _hermite(order: int) -> tuple[Array, Array]:
    nodes, weights = np.polynomial.hermite_e.hermegauss(order)
    return nodes, weights * np.exp(nodes**2 / 2)


def _lost() -> AccuracyError:
    return AccuracyError("The Bayes factor of these counts did not converge. Try a milder prior.")
