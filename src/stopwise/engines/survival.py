"""The recursion behind exact designs: s(x) = P(no stop before this look | statistic x now).

The statistic is sufficient for the effect, so s does not depend on the effect, and one recursion
serves them all. It is 1 at the first look. After that it is the mean of the previous s, counted as
0 where that look stopped, over the earlier statistic given the present one.
"""

import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stopwise.arrays import Array
from stopwise.errors import AccuracyError
from stopwise.numerics.kernels.base import BackwardKernel
from stopwise.numerics.kernels.t import VarianceKernel
from stopwise.numerics.piecewise import Function, Piecewise
from stopwise.numerics.polynomials import gauss, lobatto
from stopwise.priors.base import Interval

Layer = tuple[float, float, float]
"""Where s passes from 0 to its full value near a former boundary: start, middle and end."""

_WIDEST_PANEL = 5
"""In units of the statistic's spread, so that a panel's nodes also resolve any density."""
_MAX_PANELS = 5_000
_NEGLIGIBLE = 1e-11
_SLIGHT = 0.02
"""A noise whose standard deviation is under this share of a layer hardly changes its shape."""


class TooWideError(AccuracyError):
    """A window of statistics needs too many panels."""


class Resolution(NamedTuple):
    """How finely s is held and integrated."""

    panel_nodes: int
    noise_nodes: int
    roughness: float
    shortcuts: bool = False
    """Whether a slight noise may be averaged by a Gauss rule."""


class Stage(NamedTuple):
    """A sample size at which s is wanted."""

    window: Interval
    """The statistics that matter."""
    cuts: list[float]
    """Where the rule's verdict changes."""
    spread: float
    mirrored: bool
    """Whether s is even."""


@dataclass(frozen=True)
class Survival:
    """s at one look."""

    s: Piecewise
    going: Array
    """Whether studies go on from each panel, and from beyond each end."""
    jumps: list[float]
    """The boundaries that s reaches."""
    spread: float


def certain(stage: Stage, resolution: Resolution) -> Piecewise:
    """Return s at the first look."""
    edges = _mesh(stage.window, stage.cuts, [], (), stage.spread, stage.mirrored)
    nodes = lobatto(resolution.panel_nodes)
    s = Piecewise(edges, np.ones((resolution.panel_nodes, edges.size - 1)), nodes)
    return s.mirror() if stage.mirrored else s


def carried(
    before: Survival,
    kernels: Sequence[BackwardKernel],
    stage: Stage,
    resolution: Resolution,
    log_density: Function | None = None,
) -> Piecewise:
    """Take s through `kernels`, from one look to the next.

    `log_density` bounds the densities against which s will be integrated. Without it they are
    ordinary ones, and s needs only absolute accuracy.
    """
    window, cuts, _, mirrored = stage
    windows = [(-math.inf, math.inf) if log_density else window]
    for kernel in kernels[:0:-1]:
        windows.insert(0, windows[0] if log_density else kernel.origin(*windows[0]))
    s, kept, noise = before.s, before.going, gauss(resolution.noise_nodes)
    layers: list[Layer] = [(x, x, x) for x in before.jumps if x >= 0 or not mirrored]
    least, most = _support(s, kept)
    for index, (kernel, (lower, upper)) in enumerate(zip(kernels, windows, strict=True)):
        layers = [_image(kernel, layer) for layer in layers]
        least = kernel.image(least)[0] if math.isfinite(least) else least
        most = kernel.image(most)[2] if math.isfinite(most) else most
        later = kernels[index + 1 :]
        spread = before.spread if later else stage.spread
        scale = min(spread, (most - least) / 40) if log_density else spread
        lower, upper = min(max(lower, least), upper - scale), max(min(upper, most), lower + scale)
        # Later kernels smooth what the first one leaves sharp.
        grading = kernel.grading[: 2 if index else None]
        slight = _slight(later, layers) if resolution.shortcuts else None
        ends = slight.typical_earlier(cuts) if slight else [] if later else cuts
        edges = _mesh((lower, upper), ends, layers, grading, scale, mirrored)
        weight = _weight(log_density, later, edges) if log_density else None
        tolerance = resolution.roughness * (1 if weight else spread)
        s = Piecewise.fit(s.averaged(kernel, kept, noise), edges, s.nodes, tolerance, weight)
        slight = slight if s.edges.size == edges.size else None  # a rough s needs every kernel
        s = _blurred(s, slight) if slight else s
        s = s.trimmed(weight, _NEGLIGIBLE, keep_first=mirrored) if weight else s
        s = s.mirror() if mirrored else s
        if slight:
            break
        kept = np.ones(s.edges.size + 1, dtype=bool)
        kept[0], kept[-1] = (False, False) if weight else (lower > least, upper < most)
        least, most = _support(s, kept) if weight else (least, most)
    return s


def _slight(later: Sequence[BackwardKernel], layers: list[Layer]) -> VarianceKernel | None:
    """Return the one kernel that is left, if its noise is far narrower than the layers of s."""
    if len(later) != 1 or not isinstance(kernel := later[0], VarianceKernel) or not layers:
        return None
    narrow = all(kernel.width(x) < _SLIGHT * (last - first) for first, x, last in layers)
    return kernel if narrow and kernel.noise.q**2 <= 10 * kernel.noise.p else None


def _blurred(s: Piecewise, kernel: VarianceKernel) -> Piecewise:
    """Average a smooth s over a slight noise, for which its panels and a Gauss rule will do."""
    edges, (stretches, weights) = kernel.typical_later(s.edges), kernel.stretches()
    edges[0], edges[-1] = min(edges[0], s.edges[0]), max(edges[-1], s.edges[-1])
    z = np.sinh(s.nodes.on(edges[:-1], edges[1:]))
    return Piecewise(edges, s(np.arcsinh(z[..., None] * stretches)) @ weights, s.nodes)


def _support(s: Piecewise, kept: Array) -> Interval:
    """Return the statistics beyond which no study goes on."""
    going = kept.nonzero()[0]
    least = -math.inf if kept[0] else float(s.edges[going[0] - 1])
    return least, math.inf if kept[-1] else float(s.edges[going[-1]])


def _image(kernel: BackwardKernel, layer: Layer) -> Layer:
    first, middle, last = layer
    if first == last:
        return kernel.image(first)
    return kernel.image(first)[0], kernel.image(middle)[1], kernel.image(last)[2]


def _weight(log_density: Function, later: Sequence[BackwardKernel], edges: Array) -> Function:
    """Return roughly the density at the statistics to which `later` kernels typically lead."""
    grid, ends = np.linspace(edges[0], edges[-1], 25), edges[[0, -1]].tolist()
    for kernel in later:
        ends = [kernel.image(x)[1] for x in ends]
    logs = np.clip(log_density(np.linspace(ends[0], ends[1], grid.size)), -600, 600)
    return lambda x: np.exp(np.interp(x, grid, logs))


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
    widest = _WIDEST_PANEL * spread
    # Mirrored panels start at 0, but far short of the window they may be as wide as they like.
    start = max(0, max(window[0], -window[1]) - 10 * widest) if mirrored else lower
    if upper - start > _MAX_PANELS * widest:
        raise TooWideError("The exact engine cannot span this design. Simulate it.")
    edges = {lower, start, upper, *cuts}
    wanted = []
    for first, middle, last in layers:
        edges.update((first, last))
        depth = (last - first) / 2
        wanted.append((depth * min(grading) / 2, middle))
        for share in grading:
            wanted += [(depth * share * 0.7, middle + (x - middle) * share) for x in (first, last)]
        while 0 < (depth := depth * 4) < widest:
            wanted += [(depth / 2, middle - depth), (depth / 2, middle + depth)]
    points = sorted([x for x in edges if lower <= x <= upper])
    for clearance, x in sorted(wanted):
        if lower < x < upper:
            i = bisect(points, x)
            if points[i - 1] + clearance < x < points[i] - clearance:
                points.insert(i, x)
    mesh = []
    for a, b in pairwise(points):
        if b - a < 1e-12 * spread:  # one point, computed in two ways
            continue
        mesh.append(a)
        if b > start and (count := math.ceil((b - a) / widest)) > 1:
            mesh += [a + (b - a) * j / count for j in range(1, count)]
    return np.array([*mesh, upper])
