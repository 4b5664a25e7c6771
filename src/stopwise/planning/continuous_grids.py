"""Grids of a continuous statistic, whose transitions come from its backward kernels."""

import math
from collections.abc import Callable, Iterator
from functools import reduce

import numpy as np
from numpy.polynomial import chebyshev
from scipy import interpolate

from stopwise.arrays import Array
from stopwise.engines.boundaries import level_sets
from stopwise.evidence.measure import MarkovMeasure
from stopwise.numerics.kernels.base import BackwardKernel
from stopwise.numerics.polynomials import gauss
from stopwise.planning.grids import MAX_CELLS, Grid, Mixtures, Scale


def continuous_grids(
    test: MarkovMeasure,
    truths: Mixtures,
    null: float,
    looks: Array,
    highest_h1: float,
    signed: bool,
) -> Iterator[Grid]:
    """Yield the grids of a Markov statistic, without its sign if that is not needed.

    They reach as far as a study can go on, which `highest_h1` limits.
    """
    model, folded = test.model, test.mirrored and not signed
    effects, weights = truths
    n, anchors = looks.astype(float), _anchors(looks)
    spread = model.spread(n)
    opposed = test.side * (effects - null) < 0
    lower, upper = _windows(test, effects[~opposed], n, anchors, highest_h1)
    if folded:
        lower, upper = 0 * n, np.maximum(upper, -lower)

    # Cells resolve the shorter of the steps on either side of a look.
    gaps = np.diff(n, prepend=0, append=np.inf)
    width = np.minimum(np.sqrt(np.minimum(gaps[:-1], gaps[1:]) / n), 0.03 + 0.003 * min(n.size, 30))
    cells = np.clip(np.ceil((upper - lower) / width), 8, MAX_CELLS).astype(int)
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
        here = edges[look] * spread[look]
        transitions: list[Array] = []
        if before is not None:
            kernels = model.kernels(int(n[look - 1]), int(n[look]))
            steps = [
                _transition(kernel, here if index else before, here, folded)
                for index, kernel in enumerate(kernels)
            ]
            transitions = [reduce(np.matmul, steps[::-1])]
        heights, before = np.sqrt(values - values.min()), here
        observed = model.observed_effect(model.statistics_at(here, n[look]))
        height, effect = (
            Scale((y[:-1] + y[1:]) / 2, np.abs(np.diff(y))) for y in (heights, np.asarray(observed))
        )
        yield Grid(values.min(), height, effect, weights @ masses, transitions, continuous=True)


def _windows(
    test: MarkovMeasure, effects: Array, n: Array, anchors: Array, highest_h1: float
) -> tuple[Array, Array]:
    """Return, in spreads, where the statistic can be in a study that has not stopped for H1."""
    model = test.model

    def likely(sizes: Array) -> Array:
        low, high = model.window(np.array([[effects.min()], [effects.max()]]), sizes)
        inset = 0.15 * (high - low)  # windows leave out 1e-12, and 1e-6 will do
        return np.array([inset[0] + low[0], high[1] - inset[1]]) / model.spread(sizes)

    levels = level_sets(test, anchors, [math.log(highest_h1)])
    ends = np.concatenate(levels) / model.spread(anchors)
    ends = np.where(ends[0] < ends[1], np.clip(ends, *likely(anchors)), likely(anchors))
    lower, upper = (np.interp(np.log(n), np.log(anchors), end) for end in ends)
    # Under H0, studies overshoot a boundary by a few standard deviations of one step.
    overshoot = np.maximum(6 * np.sqrt(np.diff(n, prepend=0) / n), 1.5)
    least, most = likely(n)
    lower, upper = np.maximum(lower - overshoot, least), np.minimum(upper + overshoot, most)
    return lower, upper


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
    return np.ascontiguousarray(matrix[:, 2:-2])


def _split(values: Array, lengths: Array) -> list[Array]:
    return np.split(values, np.cumsum(lengths)[:-1], axis=-1)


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
