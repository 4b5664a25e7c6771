"""A test's statistic on a grid at each look, with the transitions between the grids.

The law of an earlier statistic given a later one depends on neither the effect nor the rule. So
one matrix for each pair of looks carries the survival function s = P(no stop yet | statistic) of
any rule, and s times a cell's mass is the chance of reaching that cell. Probabilities come out
within about 1e-4; the exact engine has the last word on any rule.
"""

import math
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from stopwise.arrays import Array
from stopwise.engines.boundaries import level_sets
from stopwise.engines.truth import TruncatedPrior, is_design_prior
from stopwise.evidence.measure import MarkovMeasure, is_markov
from stopwise.evidence.test import Test
from stopwise.models.counts import CountModel
from stopwise.numerics.chebyshev import Series, interpolation
from stopwise.numerics.kernels.base import BackwardKernel
from stopwise.numerics.polynomials import gauss, lagrange
from stopwise.planning.problem import Problem

_MAX_CELLS = 500
"""Along one axis."""
_PRIOR_SCORES = np.linspace(-4, 4, 41)
"""A design prior becomes the effects at these normal scores."""
_REACH = 4.3
"""Grids of counts extend this many standard deviations from each effect."""
_COUNT_NODES = 13


class Grid(NamedTuple):
    """The cells of one look. A quantity has two rows: its value in the middle of each cell, and
    its range there, which is 0 for a single count."""

    floor: float
    """The least log BF10."""
    height: Array
    """√(log BF10 − `floor`), which unlike the logarithm is nearly linear in the statistic where a
    two-sided test has its least Bayes factor."""
    effect: Array
    """The observed effect."""
    mass: Array
    """The probability of each cell if nothing had stopped, shaped (truths, cells)."""
    transitions: list[Array]
    """For each axis, P(cell at the look before | cell at this one), shaped (this, before)."""


def grids_of(problem: Problem, looks: Array, highest_h1: float, signed: bool) -> list[Grid]:
    """Return the grids of `looks`.

    Those of a continuous statistic end where a study can no longer go on, which `highest_h1`
    limits, and are folded at 0 if BF10 allows it and they need not be `signed`.
    """
    if isinstance(model := problem.test.model, CountModel):
        return [*_counts(problem, model, looks)]
    return [*_continuous(problem, looks, highest_h1, signed)]


def _mixtures(problem: Problem) -> tuple[Array, Array]:
    """Return some rising effects, and their weights in each truth, shaped (truths, effects)."""
    truths = [(np.array([x]), np.ones(1)) for x in (problem.central_effect, *problem.other_effects)]
    if is_design_prior(problem.effect):
        prior = TruncatedPrior(problem.test, problem.effect)
        nodes = prior.ppf(special.ndtr(_PRIOR_SCORES)), special.softmax(-(_PRIOR_SCORES**2) / 2)
        truths[0] = prior.atoms() if prior.discrete else nodes
    effects = np.unique(np.concatenate([x for x, _ in truths]))
    weights = [np.bincount(effects.searchsorted(x), share, effects.size) for x, share in truths]
    return effects, np.array(weights)


# One continuous statistic, whose transitions come from its backward kernels


def _continuous(problem: Problem, looks: Array, highest_h1: float, signed: bool) -> Iterator[Grid]:
    test, (effects, weights) = problem.test, _mixtures(problem)
    opposed = test.side * (effects - test.typical_null) < 0
    assert is_markov(test)
    model, n, folded = test.model, looks.astype(float), test.mirrored and not signed
    lower, upper = _windows(test, n, effects[~opposed], highest_h1)
    if folded:
        lower, upper = 0 * n, np.maximum(upper, -lower)
    # Cells resolve the shorter of the steps on either side of a look.
    gaps = np.diff(n, prepend=0, append=np.inf)
    width = np.minimum(np.sqrt(np.minimum(gaps[:-1], gaps[1:]) / n), 0.03 + 0.003 * min(n.size, 30))
    cells = np.clip(np.ceil((upper - lower) / width), 8, _MAX_CELLS).astype(int)
    edges = [np.linspace(*ends) for ends in zip(lower, upper, cells + 1, strict=True)]
    log_bfs = _log_bf_by_spreads(test, np.concatenate(edges), n, cells + 1)
    edges = [z * spread for z, spread in zip(edges, model.spread(n), strict=True)]

    x, sizes = np.concatenate([(x[:-1] + x[1:]) / 2 for x in edges]), n.repeat(cells)
    signs = (1, -1) if folded else (1,)
    density = sum(np.exp(model.log_density(sign * x, sizes, effects[:, None])) for sign in signs)
    densities = np.split(density, np.cumsum(cells)[:-1], axis=1)
    for look, (x, log_bf, density) in enumerate(zip(edges, log_bfs, densities, strict=True)):
        mass = density * (x[1] - x[0])
        # Effects against a one-sided H1 may lie off the grid; its outermost cell stands for them.
        mass[opposed, 0 if test.side > 0 else -1] += 1 - mass[opposed].sum(axis=1)
        kernels = model.kernels(int(n[look - 1]), int(n[look])) if look else []
        steps = [
            _transition(kernel, x if index else edges[look - 1], x, folded)
            for index, kernel in enumerate(kernels)
        ]
        observed = np.asarray(model.observed_effect(model.statistics_at(x, n[look])))
        height, effect = (
            np.array([(y[:-1] + y[1:]) / 2, np.abs(np.diff(y))])
            for y in (np.sqrt(log_bf - log_bf.min()), observed)
        )
        transitions = [reduce(np.matmul, steps[::-1])] if steps else []
        yield Grid(log_bf.min(), height, effect, weights @ mass, transitions)


def _anchors(n: Array) -> Array:
    """Return the sizes at which to compute what is smooth in log n: Chebyshev's, or else all."""
    count = 4 + int(3 * math.log(n[-1] / n[0]))
    shares = (1 + chebyshev.chebpts2(count)) / 2
    return n if n.size <= count else np.unique(np.round(n[0] * (n[-1] / n[0]) ** shares))


def _windows(
    test: MarkovMeasure, n: Array, effects: Array, highest_h1: float
) -> tuple[Array, Array]:
    """Return, in spreads, where the statistic can be in a study that has not stopped for H1."""
    model, anchors = test.model, _anchors(n)

    def likely(sizes: Array) -> Array:
        low, high = model.window(effects[[0, -1], None], sizes)
        inset = 0.15 * (high - low)  # windows leave out 1e-12, and 1e-6 will do
        return np.array([inset[0] + low[0], high[1] - inset[1]]) / model.spread(sizes)

    ends = np.concatenate(level_sets(test, anchors, [math.log(highest_h1)])) / model.spread(anchors)
    ends = np.where(ends[0] < ends[1], np.clip(ends, *likely(anchors)), likely(anchors))
    lower, upper = (np.interp(np.log(n), np.log(anchors), end) for end in ends)
    # Under H0, studies overshoot a boundary by a few standard deviations of one step.
    overshoot = np.maximum(6 * np.sqrt(np.diff(n, prepend=0) / n), 1.5)
    least, most = likely(n)
    return np.maximum(lower - overshoot, least), np.minimum(upper + overshoot, most)


def _log_bf_by_spreads(test: MarkovMeasure, z: Array, n: Array, counts: Array) -> list[Array]:
    """Return log BF10 at statistics of `z` spreads, of which each size `n` has `counts`.

    It is smooth in log n and asinh(z / 4), so a polynomial in both stands in for it.
    """
    model, anchors, v = test.model, _anchors(n), np.arcsinh(z / 4)
    middle, half, (nodes, to_series) = (v.max() + v.min()) / 2, np.ptp(v) / 2, interpolation(28)
    x = 4 * np.sinh(middle + half * nodes[:, None]) * model.spread(anchors)
    known = test.log_evidence_at(np.clip(x, *model.extent(anchors)), anchors)
    series = to_series @ known @ lagrange(np.log(anchors), np.log(n))
    log_bf = chebyshev.chebval((v - middle) / half, series.repeat(counts, axis=1), tensor=False)
    return np.split(log_bf, np.cumsum(counts)[:-1])


def _transition(kernel: BackwardKernel, earlier: Array, later: Array, folded: bool) -> Array:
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
    return matrix[:, 2:-2].astype(np.float32)  # which halves the time and memory of many looks


# The successes in one or two groups, whose transitions are hypergeometric


def _counts(problem: Problem, model: CountModel, looks: Array) -> Iterator[Grid]:
    """Yield grids of every count, or of every few of large ones."""
    test, (effects, weights) = problem.test, _mixtures(problem)
    rates: Array = np.array(np.broadcast_arrays(*model.rates(effects)))
    groups, centre = len(rates), np.arcsin(np.sqrt(model.rates(test.null_effect)))[:, None]
    if test.symmetric and not problem.direction and np.ptp(model.sizes(looks), axis=0).max() == 0:
        # The truth may as well be mirrored half of the time, which makes BF10 sufficient.
        rates = np.hstack([rates, rates[::-1] if groups > 1 else 1 - rates])
        weights = np.hstack([weights, weights]) / 2
    gaps = np.diff(looks, prepend=0, append=2 * looks[-1])
    before: list[tuple[Array, int]] = []
    for look, n in enumerate(looks.tolist()):
        sizes = np.array(model.sizes(n))
        far = 4 * math.sqrt(np.sum(1 / sizes))  # rates are moved in to 8 standard errors
        angles = np.clip(np.arcsin(np.sqrt(rates)), centre - far, centre + far)
        near, reach = np.sin(angles) ** 2, _REACH / 2 / np.sqrt(sizes)
        ends = np.clip([angles.min(axis=1) - reach, angles.max(axis=1) + reach], 0, np.pi / 2)
        low, high = np.clip(sizes * np.sin(ends) ** 2 + [[-1], [1]], 0, sizes)
        # Strides resolve one step, and one group can afford finer ones.
        variance = sizes * (near * (1 - near)).min(axis=1) * min(*gaps[look : look + 2], n / 20) / n
        strides = np.sqrt(variance) + 0.5 if groups > 1 else (high - low) / _MAX_CELLS + 1
        strides = np.maximum(strides.astype(int), 1)
        axes = [np.arange(*ends) for ends in zip(np.ceil(low), high // 1 + 1, strides, strict=True)]

        log_bf = _log_bf_by_counts(test, model, axes, sizes)
        observed = model.observed_effect(model.statistics_of(np.ix_(*axes), list(sizes)))
        height = _on_lattice(np.sqrt(log_bf - log_bf.min()), strides)
        here = list(zip(axes, sizes, strict=True))
        *others, last = (_binomial(*group, p[:, None]) for group, p in zip(here, near, strict=True))
        mass = strides.prod() * (weights[:, None] * others[0].T if others else weights) @ last
        transitions = [_hypergeometric(*a, *b) for a, b in zip(before, here, strict=False)]
        before, effect = here, _on_lattice(np.asarray(observed), strides)
        yield Grid(log_bf.min(), height, effect, mass.reshape(len(weights), -1), transitions)


def _log_bf_by_counts(test: Test, model: CountModel, axes: list[Array], sizes: Array) -> Array:
    """Return log BF10 on a grid. With two groups it is costly, but smooth in their arcsines."""
    if len(axes) == 1 or math.prod(map(len, axes)) < 2 * _COUNT_NODES**2:
        return test.log_evidence(**model.statistics_of(np.ix_(*axes), sizes.tolist()))

    def at(*angles: Array) -> Array:
        counts = [(n + 4) * np.sin(angle) ** 2 - 2 for angle, n in zip(angles, sizes, strict=True)]
        return test.log_evidence(**model.statistics_of(counts, sizes.tolist()))

    angles = [np.arcsin(np.sqrt((k + 2) / (n + 4))) for k, n in zip(axes, sizes, strict=True)]
    return Series.fit(at, tuple((x[0], x[-1]) for x in angles), [_COUNT_NODES] * 2).on_grid(angles)


def _on_lattice(values: Array, strides: Array) -> Array:
    squares = (np.gradient(values, axis=axis) ** 2 for axis in np.flatnonzero(strides > 1))
    return np.array([values, np.sqrt(sum(squares, 0 * values))]).reshape(2, -1)


def _log_choose(n: int, k: Array) -> Array:
    return special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1)


def _binomial(k: Array, n: int, rate: Array) -> Array:
    return np.exp(_log_choose(n, k) + special.xlogy(k, rate) + special.xlog1py(n - k, -rate))


def _hypergeometric(earlier: Array, then: int, later: Array, now: int) -> Array:
    """Return P(`earlier` successes of `then` | `later` ones of `now`), with rows that sum to 1."""
    added = (later[:, None] - earlier).astype(np.intp)
    ways = _log_choose(now - then, np.arange(added.min(), added.max() + 1))[added - added.min()]
    ways += _log_choose(then, earlier)
    ways -= ways.max(axis=1, keepdims=True, initial=-1e300)
    chance = np.exp(ways) * (ways > -25)  # tinier ones would lead to slow subnormal products
    return chance / np.maximum(chance.sum(axis=1, keepdims=True), 1)
