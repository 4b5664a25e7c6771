"""Exact designs of one look, where a t statistic is noncentral given one other statistic.

Given the other statistic's normal score z, the evidence falls and then rises in t, so it is below
a level between two roots. The chance of that is averaged over z. Where the lowest evidence passes
a level the roots meet, and the integrand has a root singularity, so panels of z end there.
"""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np
from scipy import special

from stopwise.arrays import Array, Numeric, Statistics
from stopwise.models.base import OneLookModel
from stopwise.numerics.polynomials import crowded_gauss
from stopwise.numerics.roots import solve
from stopwise.numerics.special import t_range

_SCORES = np.linspace(-5.4, 5.4, 29)
_ZOOMS, _POINTS = 5, 25

Height = Callable[[Array, Array], Array]
"""The asinh of the log evidence, by asinh t and z."""


class ConditionalTModel(OneLookModel):
    """A model whose statistics are a noncentral t and one more, which the effect leaves alone."""

    @abstractmethod
    def _t_law(self, z: Array, n: int) -> tuple[Numeric, float]:
        """Return the shift of t per unit of effect, and its degrees of freedom."""

    @abstractmethod
    def _statistics_given(self, t: Array, z: Array, n: int) -> Statistics:
        """Return the statistics at this t, if the other one has the normal score `z`."""

    def chance_below(
        self, log_evidence: Callable[..., Array], levels: Array, n: int, effects: Array, order: int
    ) -> Array:
        def height(v: Array, z: Array) -> Array:
            t, z = np.broadcast_arrays(np.sinh(v), z)
            return np.arcsinh(log_evidence(**self._statistics_given(t, z, n)))

        unit, nu = self._t_law(_SCORES, n)
        low, high = t_range(np.outer(effects, unit), nu)
        ends = np.arcsinh(np.sqrt(nu) * np.array([low.min(), high.max()]))
        levels = np.arcsinh(levels)
        ends = np.array([_outermost(height, levels[-1], ends, way) for way in (-1, 1)])
        z, weights = crowded_gauss(order, _edges(height, levels, ends))
        trough, depth = _lowest(height, z, ends)
        level, node = np.nonzero(depth < levels[:, None])
        roots = [
            solve(
                lambda v, which: height(v, z[node[which]]) - levels[level[which]],
                trough[node],
                np.full(node.size, end),
                tolerance=1e-7,
            )
            for end in ends
        ]
        weights *= np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
        unit = np.broadcast_to(self._t_law(z, n)[0], z.shape)[node]
        chances = np.empty((effects.size, levels.size))
        for row, effect in zip(chances, effects.tolist(), strict=True):
            lower, upper = _cdf(np.sinh(roots), nu, effect * unit)
            row[:] = np.bincount(level, weights[node] * (upper - lower), levels.size)
        return chances


def beta_at_score(a: float, b: float, z: Array) -> tuple[Array, Array]:
    """Return the quantile x of Beta(`a`, `b`) at normal scores `z`, and 1 − x with its digits."""
    scores, place = np.unique(z, return_inverse=True)
    below, above = special.ndtr(scores), special.ndtr(-scores)
    return special.betaincinv(a, b, below)[place], special.betaincinv(b, a, above)[place]


def _cdf(t: Array, nu: float, shift: Array) -> Array:
    """SciPy gives NaN far out in a tail, where the probability is 0 or 1 to double precision."""
    low, high = np.sqrt(nu) * np.array(t_range(shift, nu))
    found, inside = 1.0 * (t > shift), (low < t) & (t < high)
    found[inside] = special.nctdtr(nu, np.broadcast_to(shift, t.shape)[inside], t[inside])
    return np.where(np.isnan(found), t > shift, found)


def _outermost(height: Height, level: float, ends: Array, way: int) -> float:
    """Return a point past which, this `way`, the height only rises above `level`.

    The search goes outwards from the middle, since values far out are costly.
    """
    end = ends[int(way > 0)]
    for t in np.sinh(np.clip(0, *ends)) + way * 4 * 1.5 ** np.arange(80):
        if way * (np.arcsinh(t) - end) >= 0:
            break
        nearer, here = height(np.arcsinh([[t - way], [t]]), _SCORES)
        if (here > np.maximum(level, nearer)).all():
            return float(np.arcsinh(t))
    return float(end)


def _lowest(height: Height, z: Array, ends: Array) -> tuple[Array, Array]:
    """Return where between `ends` the height is lowest at each `z`, and how low."""
    lower, upper, each = np.full(z.size, ends[0]), np.full(z.size, ends[1]), np.arange(z.size)
    for _ in range(_ZOOMS):
        v = np.linspace(lower, upper, _POINTS)
        best = (values := height(v, z)).argmin(axis=0)
        lower, upper = v[np.maximum(best - 1, 0), each], v[np.minimum(best + 1, _POINTS - 1), each]
    return v[best, each], values[best, each]


def _edges(height: Height, levels: Array, ends: Array) -> Array:
    """Return the edges of panels of z, with one wherever the lowest height passes a level."""
    above = _lowest(height, _SCORES, ends)[1] > levels[:, None]
    level, cell = np.nonzero(above[:, 1:] != above[:, :-1])
    if not level.size:
        return _SCORES[::7]
    kinks = solve(
        lambda z, which: _lowest(height, z, ends)[1] - levels[level[which]],
        _SCORES[cell],
        _SCORES[cell + 1],
        tolerance=1e-5,
    )
    return np.union1d(_SCORES[::7], kinks)
