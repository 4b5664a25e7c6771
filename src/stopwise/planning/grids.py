"""A test's statistic on a grid at each look, with the transitions between the grids.

The law of an earlier statistic given a later one depends on neither the effect nor the rule. So
one matrix for each pair of looks carries the survival function s = P(no stop yet | statistic) of
any rule, and s times a cell's mass is the chance of reaching that cell. Probabilities come out
within about 1e-4; the exact engine has the last word on any rule.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from scipy import interpolate, special

from stopwise.arrays import Array
from stopwise.engines.boundaries import level_sets
from stopwise.engines.truth import TruncatedPrior, is_design_prior
from stopwise.evidence.test import Test
from stopwise.numerics.polynomials import gauss

_REACH = 4.3
"""Grids of counts extend this many standard deviations from each effect."""
_MAX_CELLS = 500
"""Along one axis."""
_PRIOR_SCORES = np.linspace(-4, 4, 41)
"""A design prior becomes the effects at these normal scores."""


class Scale(NamedTuple):
    """A quantity in the middle of each cell, and its range there: 0 for a single count."""

    middle: Array
    span: Array


@dataclass(frozen=True)
class Grid:
    """The cells of one look, as flat arrays.

    Bayes factors are held as heights √(log BF10 − `floor`), which unlike the logarithm are nearly
    linear in the statistic where a two-sided test has its least Bayes factor.
    """

    floor: float
    height: Scale
    effect: Scale
    """The observed effect."""
    mass: Array
    """The probability of each cell if nothing had stopped, shaped (truths, cells)."""
    transitions: list[Array]
    """For each axis, P(cell at the look before | cell at this one), shaped (this, before)."""
    continuous: bool


def continuous_grids(
    test: Test, truths: Sequence[Any], looks: Array, highest_h1: float, signed: bool
) -> Iterator[Grid]:
    """Yield the grids of a Markov statistic, without its sign if that is not needed."""
    model, folded = test.model, test.mirrored and not signed
    effects, weights = _mixtures(test, truths)
    n, anchors = looks.astype(float), _anchors(looks)
    spread = model.spread(n)
    opposed = test.side * (effects - test.typical_null) < 0
    lower, upper = _windows(test, effects[~opposed], n, anchors, highest_h1)
    if folded:
        lower, upper = 0 * n, np.maximum(upper, -lower)

    # Cells resolve the shorter of the steps on either side of a look.
    gaps = np.diff(n, prepend=0, append=np.inf)
    width = np.minimum(np.sqrt(np.minimum(gaps[:-1], gaps[1:]) / n), 0.03 + 0.003 * min(n.size, 30))
    cells = np.clip(np.ceil((upper - lower) / width), 8, _MAX_CELLS).astype(int)
    edges = [np.linspace(*ends) for ends in zip(lower, upper, cells + 1, strict=True)]

    # log BF10 is smooth in v = asinh(z / 4) and log n, where z is the statistic over its spread.
    least, most = np.arcsinh(np.array([lower.min(), upper.max()]) / 4)
    nodes = chebyshev.chebpts1(28)
    z = 4 * np.sinh(least + (most - least) * (1 + nodes) / 2)

    def series(size: float) -> Array:
        x = np.clip(z * model.spread(size), *model.extent(size))
        return chebyshev.chebfit(nodes, test.log_evidence_at(x, size), nodes.size - 1)

    owner = np.repeat(np.arange(n.size), cells + 1)
    place = 2 * (np.arcsinh(np.concatenate(edges) / 4) - least) / (most - least) - 1
    log_bf = chebyshev.chebval(place, _across(series, anchors, n)[owner].T, tensor=False)

    owner = np.repeat(np.arange(n.size), cells)
    x = np.concatenate([(z[:-1] + z[1:]) / 2 for z in edges]) * spread[owner]
    mass = np.exp(model.log_density(x, n[owner], effects[:, None]))
    if folded:
        mass += np.exp(model.log_density(-x, n[owner], effects[:, None]))
    mass *= ((upper - lower) / cells * spread)[owner]

    before = None
    for look, (values, masses) in enumerate(
        zip(_split(log_bf, cells + 1), _split(mass, cells), strict=True)
    ):
        # Effects against a one-sided H1 may lie off the grid; its outermost cell stands for them.
        masses[opposed, 0 if test.side > 0 else -1] += 1 - masses[opposed].sum(axis=1)
        here, transitions = edges[look] * spread[look], []
        if before is not None:
            kernels = model.kernels(int(n[look - 1]), int(n[look]))
            steps = [
                _transition(kernel, here if index else before, here, folded)
                for index, kernel in enumerate(kernels)
            ]
            transitions = [reduce(np.matmul, steps[::-1])]
        heights, before = np.sqrt(values - values.min()), here
        observed = model.observed_effect(model.statistics_at(here, n[look]))
        scales = (Scale((y[:-1] + y[1:]) / 2, np.abs(np.diff(y))) for y in (heights, observed))
        yield Grid(values.min(), *scales, weights @ masses, transitions, continuous=True)


def _windows(
    test: Test, effects: Array, n: Array, anchors: Array, highest_h1: float
) -> tuple[Array, Array]:
    """Return, in spreads, where the statistic can be in a study that has not stopped for H1."""
    model = test.model

    def likely(sizes: Array) -> Array:
        low, high = model.window(np.array([[effects.min()], [effects.max()]]), sizes)
        inset = 0.15 * (high - low)  # windows leave out 1e-12, and 1e-6 will do
        return np.array([inset[0] + low[0], high[1] - inset[1]]) / model.spread(sizes)

    levels = np.concatenate(level_sets(test, anchors, [math.log(highest_h1)]))
    levels = levels / model.spread(anchors)
    levels = np.where(levels[0] < levels[1], np.clip(levels, *likely(anchors)), likely(anchors))
    lower, upper = (np.interp(np.log(n), np.log(anchors), level) for level in levels)
    # Under H0, studies overshoot a boundary by a few standard deviations of one step.
    overshoot = np.maximum(6 * np.sqrt(np.diff(n, prepend=0) / n), 1.5)
    least, most = likely(n)
    lower, upper = np.maximum(lower - overshoot, least), np.minimum(upper + overshoot, most)
    return lower, upper


def _transition(kernel: Any, earlier: Array, later: Array, folded: bool) -> Array:
    """Return the matrix that averages over `kernel`, between cells with these edges.

    Gauss nodes of the kernel's noise each spread their weight over four earlier cells by cubic
    interpolation, which keeps the first three moments however narrow or singular the kernel is.
    """
    x, width, cells = (later[:-1] + later[1:]) / 2, earlier[1] - earlier[0], earlier.size - 1
    terms = tuple(part[:, None] for part in kernel.coefficients(x))
    starts, lengths = kernel.cuts[:-1], np.diff(kernel.cuts)
    reach = np.ptp(kernel.earlier(tuple(part[-1] for part in terms), kernel.cuts)) / width
    nodes = gauss(min(8 + 4 * int(reach / lengths.size / 2), 96))
    noise = (starts + lengths * nodes.fractions).ravel()
    weight = kernel.density(terms, noise) * np.outer(nodes.weights, lengths).ravel()
    weight = weight / weight.sum(axis=-1, keepdims=True) * kernel.shares.repeat(x.size)[:, None]

    place = kernel.earlier(terms, noise)
    place = (np.abs(place) if folded else place) / width + (1.5 - earlier[0] / width)
    np.clip(place, 1.5, cells + 1.5, out=place)  # cell j has the place j + 2
    index = place.astype(np.intp)
    t = place - index
    index += (np.arange(len(place)) % x.size * (cells + 4))[:, None]
    index, t, weight = index.ravel(), t.ravel(), weight.ravel()
    outer, inner = weight * t * (t - 1) / 6, weight * (t + 1) * (t - 2) / 2
    padded = np.zeros(x.size * (cells + 4) + 3)
    for shift, share in enumerate((outer * (2 - t), inner * (t - 1), -inner * t, outer * (t + 1))):
        padded[shift : shift - 3 or None] += np.bincount(index, share, padded.size - 3)
    matrix = padded[1:-2].reshape(x.size, cells + 4)
    matrix[:, 2:4] += matrix[:, 1::-1]  # reflect at both ends
    matrix[:, -4:-2] += matrix[:, :-3:-1]
    return np.ascontiguousarray(matrix[:, 2:-2])


def count_grids(test: Test, truths: Sequence[Any], looks: Array, signed: bool) -> Iterator[Grid]:
    """Yield the grids of the successes in each group: every count, or every few."""
    model = test.model
    effects, weights = _mixtures(test, truths)
    rates = np.array(np.broadcast_arrays(*model.rates(effects)), dtype=float)
    null = np.array(model.rates(test.null_effect), dtype=float)[:, None]
    groups = len(rates)
    if test.symmetric and not signed and np.ptp(model.sizes(looks), axis=0).max() == 0:
        # Such a rule sees only the Bayes factor, so the truth may as well be mirrored half of the time.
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

    # With two groups log BF10 is costly, but smooth in log n and in each group's arcsine.
    nodes = chebyshev.chebpts1(17)

    def arcsine(k: Array, size: Any) -> Array:
        return np.arcsin(np.sqrt((k + 2) / (size + 4)))

    def series(n: float) -> Array:
        sizes, _, low, high = frame(int(n))
        least, most = arcsine(low, sizes)[:, None], arcsine(high, sizes)[:, None]
        k = (sizes[:, None] + 4) * np.sin(least + (most - least) * (1 + nodes) / 2) ** 2 - 2
        values = test.log_bf(**model.statistics_of(np.ix_(*k), sizes))
        return chebyshev.chebfit(nodes, chebyshev.chebfit(nodes, values, 16).T, 16).T

    fits = _across(series, _anchors(looks), looks) if groups > 1 else None
    gaps = np.diff(looks, prepend=0, append=2 * looks[-1])
    before = None
    for look, n in enumerate(looks.tolist()):
        sizes, near, low, high = frame(n)
        # Strides resolve one step, and one group can afford finer ones.
        variance = sizes * (near * (1 - near)).min(axis=1) * min(*gaps[look : look + 2], n / 20) / n
        strides = np.sqrt(variance) if groups > 1 else (high - low) / _MAX_CELLS + 1
        strides = np.maximum(strides.astype(int), 1)
        axes = [np.arange(*ends) for ends in zip(np.ceil(low), high // 1 + 1, strides, strict=True)]
        if fits is None or math.prod(map(len, axes)) < 2 * nodes.size**2:
            log_bf = test.log_bf(**model.statistics_of(np.ix_(*axes), sizes))
        else:
            least, most = arcsine(low, sizes), arcsine(high, sizes)
            first, second = (
                chebyshev.chebvander(2 * (arcsine(k, size) - a) / (b - a) - 1, 16)
                for k, size, a, b in zip(axes, sizes, least, most, strict=True)
            )
            log_bf = first @ fits[look] @ second.T
        observed = model.observed_effect(model.statistics_of(np.ix_(*axes), sizes))
        scales = [_on_lattice(y, strides) for y in (np.sqrt(log_bf - log_bf.min()), observed)]

        *others, last = (
            stride * np.exp(_log_binomial(k, size, rate[:, None]))
            for k, size, rate, stride in zip(axes, sizes, near, strides, strict=True)
        )
        mass = (weights[:, None] * others[0].T if others else weights) @ last
        here = list(zip(axes, sizes, strict=True))
        transitions = [_hypergeometric(*a, *b) for a, b in zip(before or (), here, strict=False)]
        before, mass = here, mass.reshape(len(weights), -1)
        yield Grid(log_bf.min(), *scales, mass, transitions, continuous=False)


def _on_lattice(values: Array, strides: Array) -> Scale:
    slopes = [np.gradient(values, axis=axis) for axis in np.flatnonzero(strides > 1)]
    return Scale(values.ravel(), np.sqrt(sum((slope**2 for slope in slopes), 0 * values)).ravel())


def _log_choose(n: Any, k: Array) -> Array:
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


def _mixtures(test: Test, truths: Sequence[Any]) -> tuple[Array, Array]:
    """Return effects, and their weights in each truth, shaped (truths, effects)."""
    parts = []
    for truth in truths:
        if not is_design_prior(truth):
            parts.append((np.array([truth], dtype=float), np.ones(1)))
        elif (prior := TruncatedPrior(test, truth)).discrete:
            parts.append(prior.atoms())
        else:
            parts.append((prior.ppf(special.ndtr(_PRIOR_SCORES)), np.exp(-(_PRIOR_SCORES**2) / 2)))
    owner = np.repeat(np.arange(len(parts)), [len(effects) for effects, _ in parts])
    weights = np.concatenate([weight / weight.sum() for _, weight in parts])
    effects = np.concatenate([effects for effects, _ in parts])
    return effects, weights * (owner == np.arange(len(parts))[:, None])


def _anchors(looks: Array) -> Array:
    """Return the sizes at which to compute what is smooth in log n."""
    count = 4 + int(3 * math.log(looks[-1] / looks[0]))
    sizes = looks if looks.size <= count else np.geomspace(looks[0], looks[-1], count)
    return np.unique(np.round(sizes)).astype(float)


def _across(f: Callable[[float], Array], anchors: Array, n: Array) -> Array:
    """Return f at each `n`, by a spline in log n through its values at `anchors`."""
    values = np.array([f(size) for size in anchors.tolist()])
    if anchors.size == n.size:
        return values
    return interpolate.CubicSpline(np.log(anchors), values)(np.log(n))


def _split(values: Array, lengths: Array) -> list[Array]:
    return np.split(values, np.cumsum(lengths)[:-1], axis=-1)
