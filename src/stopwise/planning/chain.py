"""Rules run on grids, as a chain of small matrix products."""

from itertools import pairwise

import numpy as np

from stopwise.arrays import Array, Numeric
from stopwise.models.scalar import MarkovModel
from stopwise.planning import targets
from stopwise.planning.allowed import Thresholds
from stopwise.planning.grids import grids_of
from stopwise.planning.problem import Problem
from stopwise.rule import TIE


class Scale:
    """A quantity of the `Grid`s, in the cells of all looks, end to end."""

    def __init__(self, by_look: list[Array], continuous: bool) -> None:
        self.continuous = continuous
        """Whether the cells of a look are adjoining intervals of one statistic."""
        self.values, spans = np.hstack(by_look)
        self.steepness = 1 / (spans + 1e-13)
        # A level that cuts a cell is blurred with the variance 1/12 of a cell's width, which
        # a 24th of the second difference undoes. The end cells of a look have none.
        ends = np.cumsum([look.shape[1] for look in by_look])
        self._sharpening = np.full(ends[-1], 1 / 24)
        self._sharpening[ends[:-1]] = self._sharpening[ends - 1] = 0

    def share_below(self, level: Numeric, cells: slice) -> Array:
        """Return the share of each of the `cells` that lies below `level`."""
        share = (level - self.values[cells]) * self.steepness[cells] + 0.5
        np.minimum(np.maximum(share, 0, out=share), 1, out=share)
        if self.continuous:
            steps = share[1:] - share[:-1]
            share[1:-1] -= (steps[1:] - steps[:-1]) * self._sharpening[cells][1:-1]
        return share


class Chain:
    """The grids of all `looks`, with their cells end to end. Methods take looks by their index.

    If `direction` is 1 or -1, `lead` holds how far the observed effect lies that way from `null`.
    """

    def __init__(
        self, problem: Problem, thresholds: Thresholds, looks: Array, direction: int
    ) -> None:
        self.looks, self.thresholds, self.direction = looks, thresholds, direction
        self.null, model = problem.test.typical_null, problem.test.model
        grids = grids_of(problem, looks, thresholds.highest_h1, signed=bool(direction))
        self.sizes = np.array([grid.mass.shape[1] for grid in grids])
        self.cells = [slice(*ends) for ends in pairwise([0, *self.sizes.cumsum().tolist()])]
        self.floor = np.array([grid.floor for grid in grids])
        self.mass = np.hstack([grid.mass for grid in grids])
        self.transitions = [grid.transitions for grid in grids]
        self.height = Scale([grid.height for grid in grids], isinstance(model, MarkovModel))
        leads = ((grid.effect - [[self.null], [0]]) * [[direction], [1]] for grid in grids)
        self.lead = Scale([*leads], self.height.continuous) if direction else None
        self.has_one_statistic = self.height.continuous or model.layout.groups == 1
        self._latest: dict[tuple[int, float, float], Array] = {}

    def run(self, first: int, last: int, h1: float, h0: float) -> Array:
        """Return the `targets.figures` of a rule that does not give up."""
        return self.figures(first, last, self.shares(last, h1, h0))

    def shares(self, last: int, h1: float, h0: float) -> Array:
        """Return the share of each cell that stops for H1, stops for H0, gives up and goes on."""
        if (last, h1, h0) not in self._latest:
            bounds = self.thresholds.bounds(h1, h0, self.looks) + np.array([[TIE], [-TIE]])
            levels = height_of(bounds - self.floor)[:, : last + 1].repeat(self.sizes[: last + 1], 1)
            under_h0, under_h1 = (self.height.share_below(row, slice(row.size)) for row in levels)
            ends = 1 - under_h1, under_h0, np.zeros(under_h0.size), under_h1 - under_h0
            self._latest = {(last, h1, h0): np.array(ends)}
        return self._latest[last, h1, h0]

    def figures(self, first: int, last: int, shares: Array) -> Array:
        """Follow the rule that has these `shares` through its looks."""
        reached, sums = shares[:, self.cells[first]], []
        for look in range(first, last + 1):
            if look > first:
                reached = shares[:, self.cells[look]] * carried(self.transitions[look], reached[-1])
            sums.append(reached @ self.mass[:, self.cells[look]].T)
        return targets.figures(self.looks[first : last + 1], *np.transpose(sums, (1, 2, 0)))


def height_of(excess: Numeric) -> Array:
    """Return the height of a log BF10 that lies `excess` above the floor, negative below it."""
    return np.copysign(np.sqrt(np.abs(excess)), excess)


def carried(matrices: list[Array], values: Array) -> Array:
    """Multiply the flat `values` of a grid by one matrix along each of its axes."""
    if len(matrices) == 1:
        return matrices[0].dot(values.astype(matrices[0].dtype, copy=False))
    rows, columns = matrices
    return (rows @ values.reshape(rows.shape[1], -1) @ columns.T).ravel()
