"""The recursion behind exact designs: s(x) = P(no stop before this look | position x now).

s does not depend on the effect, so one recursion serves them all. It is 1 at the first look.
After that it is the mean of the previous s, counted as 0 where that look stopped, over the
earlier position given the present one.
"""

import math
from bisect import bisect
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from stopwise.arrays import Array
from stopwise.engines.boundaries import Boundaries
from stopwise.errors import AccuracyError
from stopwise.evidence.measure import MarkovMeasure, is_markov
from stopwise.numerics.piecewise import Piecewise
from stopwise.numerics.polynomials import gauss, lobatto
from stopwise.rule import CONTINUE

Interval = tuple[float, float]
Layer = tuple[float, float, float]
"""Where s passes from 0 to its full value near a former boundary: start, middle and end."""

_WIDEST_PANEL = 5
"""In units of the position's spread, so that a panel's nodes also resolve any density."""
_MAX_PANELS = 5_000


class TooWideError(AccuracyError):
    """A window of positions needs too many panels."""


@dataclass(frozen=True)
class Resolution:
    """How finely s is held and integrated."""

    panel_nodes: int
    noise_nodes: int
    roughness: float


@dataclass(frozen=True)
class Survival:
    """s at one look, with the rule's verdict on each of its panels and beyond each end."""

    n: int
    s: Piecewise
    verdicts: Array
    jumps: list[float]
    """The boundaries that s reaches."""


def survival(
    before: Survival | None,
    boundaries: Boundaries,
    look: int,
    window: Interval,
    resolution: Resolution,
) -> Survival:
    """Return s at the look with this index, for positions in `window`."""
    test, n = boundaries.test, int(boundaries.n[look])
    nodes, spread = lobatto(resolution.panel_nodes), float(test.model.spread(n))
    cuts = boundaries.positions[:, look].tolist()
    if before is None:
        edges = _mesh(window, cuts, [], (), spread, test.mirrored)
        s = Piecewise(edges, np.ones((resolution.panel_nodes, edges.size - 1)), nodes)
        s = s.mirror() if test.mirrored else s
    else:
        assert is_markov(test)
        s = _carry(test, before, n, cuts, window, resolution)
    inner = [x for x in cuts if s.edges[0] < x < s.edges[-1]]
    middles = np.concatenate([s.edges[:1], s.middles(), s.edges[-1:]])
    return Survival(n, s, boundaries.verdict(middles, look), inner)


def _carry(
    test: MarkovMeasure,
    before: Survival,
    n: int,
    cuts: list[float],
    window: Interval,
    resolution: Resolution,
) -> Piecewise:
    """Take s through the kernels from the look `before` to the look at `n`."""
    kernels = test.model.kernels(before.n, n)
    windows = [window]
    for kernel in kernels[:0:-1]:
        windows.insert(0, kernel.origin(*windows[0]))
    s, kept = before.s, before.verdicts == CONTINUE
    layers: list[Layer] = [(x, x, x) for x in before.jumps if x >= 0 or not test.mirrored]
    going = kept.nonzero()[0]
    # Beyond the reach of the positions that went on, s is 0 and needs no panels.
    least = -math.inf if kept[0] else float(s.edges[going[0] - 1])
    most = math.inf if kept[-1] else float(s.edges[going[-1]])
    for kernel, (lower, upper) in zip(kernels, windows, strict=True):
        layers = [
            (kernel.image(a)[0], kernel.image(b)[1], kernel.image(c)[2]) for a, b, c in layers
        ]
        least = kernel.image(least)[0] if math.isfinite(least) else least
        most = kernel.image(most)[2] if math.isfinite(most) else most
        last = kernel is kernels[-1]
        spread = float(test.model.spread(n if last else before.n))
        lower, upper = min(max(lower, least), upper - spread), max(min(upper, most), lower + spread)
        # Later kernels smooth what the first one leaves sharp.
        grading = kernel.grading if kernel is kernels[0] else kernel.grading[:2]
        edges = _mesh((lower, upper), cuts if last else [], layers, grading, spread, test.mirrored)
        mean = s.averaged(kernel, kept, gauss(resolution.noise_nodes))
        s = Piecewise.fit(mean, edges, s.nodes, resolution.roughness * spread)
        s = s.mirror() if test.mirrored else s
        kept = np.ones(s.edges.size + 1, dtype=bool)
        kept[0], kept[-1] = lower > least, upper < most
    return s


def _mesh(
    window: Interval,
    cuts: list[float],
    layers: list[Layer],
    grading: tuple[float, ...],
    spread: float,
    mirrored: bool,
) -> Array:
    """Return panel edges: at the cuts, narrow in the layers, and widening away from them."""
    lower, upper = (0, max(-window[0], window[1])) if mirrored else window
    # Mirrored panels start at 0, but far short of the window they may be as wide as they like.
    start = max(0, max(window[0], -window[1]) - 50 * spread) if mirrored else lower
    if upper - start > _MAX_PANELS * _WIDEST_PANEL * spread:
        raise TooWideError("The exact engine cannot span this design. Simulate it.")
    edges = {lower, start, upper, *cuts}
    wanted = []
    for first, middle, last in layers:
        edges.update((first, last))
        depth = (last - first) / 2
        wanted.append((depth * min(grading) / 2, middle))
        for share in grading:
            wanted += [(depth * share * 0.7, middle + (x - middle) * share) for x in (first, last)]
        while 0 < (depth := depth * 4) < _WIDEST_PANEL * spread:
            wanted += [(depth / 2, middle - depth), (depth / 2, middle + depth)]
    points = sorted(x for x in edges if lower <= x <= upper)
    for clearance, x in sorted(wanted):
        i = bisect(points, x)
        if lower < x < upper and points[i - 1] + clearance < x < points[i] - clearance:
            points.insert(i, x)
    mesh = []
    for a, b in pairwise(points):
        count = math.ceil((b - a) / (_WIDEST_PANEL * spread)) if b > start else 1
        mesh += [a + (b - a) * j / count for j in range(count)]
    return np.array([*mesh, upper])
