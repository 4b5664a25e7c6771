"""Where a population's hyperparameters are evaluated, and how those places follow the posterior.

Those of the tested parameter lie on grids. Those of the others are integrated by importance
sampling, on lattices.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.inference.axes import midpoints

REACH = 4.0
"""How many posterior sds a grid extends to each side."""
CUT = 3.2
"""A grid that ends sooner than this, short of the prior's end, is widened."""
SHARED_POINTS, OWN_POINTS = (6, 16, 24), (6, 12, 20, 32, 40, 56)
"""The size of a lattice, for one dimension and up."""


class Hyperparameter(NamedTuple):
    """An unknown of the population, with a uniform prior; a shift's is triangular."""

    low: float
    high: float
    cells: int
    """How many grid cells resolve its posterior."""
    is_shift: bool = False

    def log_prior(self, x: Array) -> Array:
        if self.is_shift:
            return np.log(np.maximum(self.high - abs(x), 1e-12) / self.high**2)
        return np.full(x.shape, -math.log(self.high - self.low))


class Window(NamedTuple):
    """Where the grid of a hyperparameter lies. One without width holds it fixed."""

    prior: Hyperparameter
    low: float
    high: float
    settled: bool = True
    """Whether the window before this one would have done."""

    def cells(self, detail: float) -> tuple[Array, Array]:
        """Return the midpoints, and the log of their prior probabilities."""
        if self.low == self.high:
            return np.array([self.low]), np.zeros(1)
        count = max(5, round(self.prior.cells * detail))
        width = (self.high - self.low) / count
        x = self.low + (np.arange(count) + 0.5) * width
        return x, self.prior.log_prior(x) + math.log(width)

    def following(self, mass: Array) -> "Window":
        """Return the window that suits the posterior `mass` of the cells."""
        if self.low == self.high:
            return self
        # Under a normal posterior this is the distance from the peak in sds, which is linear.
        far = np.sqrt(-2 * np.log(np.maximum(mass / mass.max(), 1e-12))).tolist()
        width, settled, ends = (self.high - self.low) / len(far), True, []
        sides = (far, self.low, self.prior.low, 1), (far[::-1], self.high, self.prior.high, -1)
        for side, end, limit, inward in sides:
            if k := next(k for k, x in enumerate(side) if x < REACH):
                cells = k - 0.5 + (side[k - 1] - REACH) / (side[k - 1] - side[k]) - 0.25
            else:
                slope = max(side[0] - side[1], REACH / len(far))
                cells = min(0, 0.5 - (REACH - side[0]) / slope)
                settled &= end == limit or side[0] + slope / 2 > CUT
            ends.append(min(max(end + inward * cells * width, self.prior.low), self.prior.high))
        low, high = ends
        return Window(self.prior, low, high, settled and high - low > 0.6 * (self.high - self.low))


class MeshProposal(NamedTuple):
    """A logistic distribution, truncated to a hyperparameter's range, to sample it from."""

    prior: Hyperparameter
    mean: float
    sd: float
    """Of the posterior. The proposal's own is 1.4 times this."""
    settled: bool = True

    def points(self, unit: Array) -> tuple[Array, Array]:
        """Return the quantiles at `unit`, and the log of prior over proposal density."""
        scale, ends = 0.77 * self.sd, (self.prior.low, self.prior.high)
        low, high = ((1 + math.tanh((end - self.mean) / scale / 2)) / 2 for end in ends)
        p = low + (high - low) * unit
        x = self.mean + scale * np.log(p / (1 - p))
        return x, self.prior.log_prior(x) - np.log(p * (1 - p) / (scale * (high - low)))

    def following(self, x: Array, mass: Array) -> "MeshProposal":
        """Return the proposal that suits the posterior `mass` at `x`."""
        mean = float(x @ mass)
        moved, sd = abs(mean - self.mean), math.sqrt((x - mean) ** 2 @ mass)
        settled = moved < self.sd and 0.5 * self.sd < sd < 1.5 * self.sd
        # Weight that gathers on the outermost points shows a tail that they do not reach.
        for side, end in ((-1, self.prior.low), (1, self.prior.high)):
            outer = side * (x - self.mean) > self.sd
            if abs(end - self.mean) > 3 * self.sd and mass[outer].sum() > 1.5 * outer.mean():
                settled, sd = False, max(sd, 1.4 * self.sd)
        return MeshProposal(self.prior, mean, max(sd, self.sd / 2.2, moved / 2), settled)


@dataclass(frozen=True, eq=False)
class GridMesh:
    """Every combination of the cells of some windows."""

    windows: tuple[Window, ...]
    shape: tuple[int, ...]
    values: Array
    """Shaped (windows, cells)."""
    log_prior: Array

    @property
    def size(self) -> int:
        return self.values.shape[1]

    def at(self, cell: np.integer) -> "GridMesh":
        return replace(self, values=self.values[:, [cell]])

    def within(self, cells: Array, rng: np.random.Generator) -> Array:
        """Return a random place in each of `cells`, shaped (windows, cells)."""
        widths = [[(x.high - x.low) / k] for x, k in zip(self.windows, self.shape, strict=True)]
        return self.values[:, cells] + (rng.random((len(widths), cells.size)) - 0.5) * widths

    def following(self, mass: Array) -> tuple[Window, ...]:
        cube, axes = mass.reshape(self.shape), set(range(len(self.shape)))
        return tuple(x.following(cube.sum(tuple(axes - {k}))) for k, x in enumerate(self.windows))


@lru_cache(maxsize=16)
def grid(windows: tuple[Window, ...], detail: float) -> GridMesh:
    values, log_priors = zip(*(window.cells(detail) for window in windows), strict=True)
    if len(windows) == 1:
        return GridMesh(windows, values[0].shape, values[0][None], log_priors[0])
    cube = np.array(np.meshgrid(*values, indexing="ij"))
    log_prior = np.ravel(sum(np.ix_(*log_priors)))
    return GridMesh(windows, cube.shape[1:], cube.reshape(len(windows), -1), log_prior)


class ImportanceMesh:
    """The quantiles of some proposals at `unit`, with importance weights along its last axis."""

    def __init__(self, proposals: Sequence[MeshProposal], unit: Array) -> None:
        self.proposals = proposals
        self.values: Array = np.empty(unit.shape)
        self.log_weight = np.full(unit.shape[1:], -math.log(unit.shape[-1]))
        for k, proposal in enumerate(proposals):
            self.values[k], log_ratio = proposal.points(unit[k])
            self.log_weight += log_ratio

    def following(self, mass: Array) -> list[MeshProposal]:
        pairs = zip(self.proposals, self.values, strict=True)
        return [proposal.following(x.ravel(), mass.ravel()) for proposal, x in pairs]


@cache
def lattice(count: int, dimensions: int) -> Array:
    """Return evenly spread points in the unit cube, shaped (dimensions, count).

    The first coordinate is a midpoint rule, and the rest are Roberts's (2018) Kronecker sequence.
    """
    root = 2.0
    for _ in range(30):
        root = (1 + root) ** (1 / max(dimensions, 2))
    k = np.arange(count) + 0.5
    return np.array([midpoints(count), *(k / root**j % 1 for j in range(1, dimensions))])


_NO_OTHERS = ImportanceMesh([], np.empty((0, 1))), ImportanceMesh([], np.empty((0, 1, 1)))


@dataclass(frozen=True)
class Mesh:
    """Each list has the hyperparameters that the groups share, and then each group's own."""

    windows: Sequence[tuple[Window, ...]]
    proposals: Sequence[Sequence[MeshProposal]]
    tied: bool = False
    """Whether the groups' own values of the tested parameter are one and the same."""

    @classmethod
    def on_priors(
        cls, tested: Sequence[list[Hyperparameter]], others: Sequence[list[Hyperparameter]]
    ) -> "Mesh":
        return cls(
            [tuple(Window(x, x.low, x.high) for x in part) for part in tested],
            [
                [MeshProposal(x, (x.low + x.high) / 2, (x.high - x.low) / 3) for x in p]
                for p in others
            ],
        )

    @property
    def settled(self) -> bool:
        """Whether the mesh before this one would have done."""
        windows, proposals = chain(*self.windows), chain(*self.proposals)
        return all(x.settled for x in windows) and all(x.settled for x in proposals)

    @property
    def has_shift(self) -> bool:
        return any(window.prior.is_shift for window in self.windows[0])

    def under_h0(self) -> "Mesh":
        """Hold a shift of the tested parameter at 0 or, without one, tie the groups together."""
        shared, *own = self.windows
        if self.has_shift:
            fixed = tuple(Window(x.prior, 0, 0) if x.prior.is_shift else x for x in shared)
            return Mesh([fixed, *own], self.proposals)
        common = tuple(
            Window(each[0].prior, min(x.low for x in each), max(x.high for x in each))
            for each in zip(*own, strict=True)
        )
        return Mesh([shared, *[common] * len(own)], self.proposals, tied=True)

    def samples(self, detail: float) -> list[ImportanceMesh]:
        """Return the shared sample, over u, and each group's, over (u, v)."""
        shared, *own = self.proposals
        if not shared:
            return [_NO_OTHERS[0], *[_NO_OTHERS[1]] * len(own)]
        u_size = max(4, round(SHARED_POINTS[len(shared) - 1] * detail))
        v_size = max(4, round(OWN_POINTS[len(own[0]) - 1] * detail))
        # Each u shifts the lattice of v differently, so that together they fill its range.
        shifts = lattice(u_size, 1 + len(own[0]))[1:, :, None] - 0.5
        shifts[:1] /= v_size
        unit = ((lattice(v_size, len(own[0]))[:, None] + shifts) % 1).clip(1e-6, 1 - 1e-6)
        return [
            ImportanceMesh(shared, lattice(u_size, len(shared))),
            *(ImportanceMesh(x, unit) for x in own),
        ]
