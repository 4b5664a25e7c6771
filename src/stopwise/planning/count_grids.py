"""Grids of the successes in one or two groups, whose transitions are hypergeometric."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from stopwise.arrays import Array
from stopwise.evidence.measure import Measure
from stopwise.models.counts import CountModel
from stopwise.planning.grids import MAX_CELLS, Grid, Mixtures, Scale

_REACH = 4.3
"""Grids of counts extend this many standard deviations from each effect."""
_NODES = 13


def count_grids(
    test: Measure[CountModel], truths: Mixtures, looks: Array, mirrored: bool
) -> Iterator[Grid]:
    """Yield the grids of the successes: every count, or every few of large ones.

    If `mirrored`, rules treat an effect and its opposite alike.
    """
    model = test.model
    effects, weights = truths
    rates: Array = np.array(np.broadcast_arrays(*model.rates(effects)))
    null: Array = np.array(model.rates(test.null_effect))[:, None]
    groups = len(rates)
    if mirrored and np.ptp(model.sizes(looks), axis=0).max() == 0:
        # So the truth may as well be mirrored half of the time, which makes BF10 sufficient.
        rates = np.hstack([rates, rates[::-1] if groups > 1 else 1 - rates])
        weights = np.hstack([weights, weights]) / 2

    def frame(n: int) -> tuple[Array, Array, Array, Array]:
        """Return the sizes, the rates with far ones moved in, and the least and most successes."""
        sizes = np.array(model.sizes(n))[:, None]
        far = 4 * math.sqrt(np.sum(1 / sizes))  # 8 standard errors of arcsin √rate
        angle, centre = np.arcsin(np.sqrt(rates)), np.arcsin(np.sqrt(null))
        angle = np.clip(angle, centre - far, centre + far)
        ends = np.array([angle.min(axis=1), angle.max(axis=1)])
        ends += np.outer([-1, 1], _REACH / 2 / np.sqrt(sizes))
        low, high = sizes.T * np.sin(np.clip(ends, 0, np.pi / 2)) ** 2
        return (
            sizes[:, 0],
            np.sin(angle) ** 2,
            np.maximum(low - 1, 0),
            np.minimum(high + 1, sizes[:, 0]),
        )

    gaps = np.diff(looks, prepend=0, append=2 * looks[-1])
    before: list[tuple[Array, int]] = []
    for look, n in enumerate(looks.tolist()):
        sizes, near, low, high = frame(n)
        # Strides resolve one step, and one group can afford finer ones.
        variance = sizes * (near * (1 - near)).min(axis=1) * min(*gaps[look : look + 2], n / 20) / n
        strides = np.sqrt(variance) + 0.5 if groups > 1 else (high - low) / MAX_CELLS + 1
        strides = np.maximum(strides.astype(int), 1)
        axes = [np.arange(*ends) for ends in zip(np.ceil(low), high // 1 + 1, strides, strict=True)]
        log_bf = _log_bf(test, axes, sizes.tolist())
        observed = model.observed_effect(model.statistics_of(np.ix_(*axes), list(sizes)))
        height = _on_lattice(np.sqrt(log_bf - log_bf.min()), strides)
        effect = _on_lattice(np.asarray(observed), strides)

        *others, last = (
            stride * np.exp(_log_binomial(k, size, rate[:, None]))
            for k, size, rate, stride in zip(axes, sizes, near, strides, strict=True)
        )
        mass = (weights[:, None] * others[0].T if others else weights) @ last
        here = list(zip(axes, sizes, strict=True))
        transitions = [_hypergeometric(*a, *b) for a, b in zip(before, here, strict=False)]
        before, mass = here, mass.reshape(len(weights), -1)
        yield Grid(log_bf.min(), height, effect, mass, transitions, continuous=False)


def _log_bf(test: Measure[CountModel], axes: list[Array], sizes: list[int]) -> Array:
    """Return log BF10 on a grid. With two groups it is costly, but smooth in their arcsines."""
    if len(axes) == 1 or math.prod(map(len, axes)) < 2 * _NODES**2:
        return test.log_evidence(**test.model.statistics_of(np.ix_(*axes), sizes))
    nodes, counts, spreads = chebyshev.chebpts1(_NODES), [], []
    to_series = np.linalg.inv(chebyshev.chebvander(nodes, _NODES - 1))
    for k, n in zip(axes, sizes, strict=True):
        angle = np.arcsin(np.sqrt((k + 2) / (n + 4)))
        middle, half = (angle[-1] + angle[0]) / 2, (angle[-1] - angle[0]) / 2
        counts.append((n + 4) * np.sin(middle + half * nodes) ** 2 - 2)
        spreads.append(chebyshev.chebvander((angle - middle) / half, _NODES - 1) @ to_series)
    known = test.log_evidence(**test.model.statistics_of(np.ix_(*counts), sizes))
    return spreads[0] @ known @ spreads[1].T


def _on_lattice(values: Array, strides: Array) -> Scale:
    slopes = [np.gradient(values, axis=axis) for axis in np.flatnonzero(strides > 1)]
    return Scale(values.ravel(), np.sqrt(sum((slope**2 for slope in slopes), 0 * values)).ravel())


def _log_choose(n: int, k: Array) -> Array:
    return special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1)


def _log_binomial(k: Array, n: int, rate: Array) -> Array:
    return _log_choose(n, k) + special.xlogy(k, rate) + special.xlog1py(n - k, -rate)


def _hypergeometric(earlier: Array, then: int, later: Array, now: int) -> Array:
    """Return P(`earlier` successes of `then` | `later` ones of `now`), with rows that sum to 1."""
    added = (later[:, None] - earlier).astype(np.intp)
    ways = _log_choose(now - then, np.arange(added.min(), added.max() + 1))[added - added.min()]
    ways += _log_choose(then, earlier)
    ways -= ways.max(axis=1, keepdims=True, initial=-1e300)
    chance = np.exp(ways) * (ways > -25)  # tinier ones would lead to slow subnormal products
    return chance / np.maximum(chance.sum(axis=1, keepdims=True), 1)
