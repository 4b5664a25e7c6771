"""What an engine finds, before it becomes a result."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stopwise.arrays import Array
from stopwise.rule import GAVE_UP, H0, H1

_STEPS = [1.5, 2, 3, 4.5, 6, 10, 20, 30, 100, 1000]
BF_EDGES = np.array([0, *(1 / np.array(_STEPS[::-1])), 1, *_STEPS, np.inf])
"""The edges, in BF10, of the bins of undecided studies."""
LOG_BF_CUTS = np.log(BF_EDGES[1:-1])
BINS = LOG_BF_CUTS.size + 1

STOPS = (H1, H0, GAVE_UP)
STOP_INDEX = np.full(4, -1)
STOP_INDEX[list(STOPS)] = range(3)
"""Indexed by a verdict, its place in `STOPS`; -1 for CONTINUE."""


@dataclass(frozen=True)
class Outcomes:
    """Probabilities with one row for each truth."""

    stops: Array
    """Shaped (truths, looks, `STOPS`). The looks end early if nothing is left."""
    undecided: Array
    """Shaped (truths, `BINS`): studies that pass the last look."""
    observed: Array
    """The mean of the observed effect times the indicator of a stop for H1."""
    error: Array

    def __iter__(self) -> Iterator[Array]:
        return iter((self.stops, self.undecided, self.observed, self.error))

    def __getitem__(self, rows: slice | Array) -> "Outcomes":
        return Outcomes(*(part[rows] for part in self))

    def mixed(self, weights: Array, error: float) -> "Outcomes":
        """Return the weighted sum of the first rows as one row, with a further `error`."""
        mean = Outcomes(*(np.tensordot(weights[None], part, 1) for part in self[: weights.size]))
        return replace(mean, error=mean.error + error)

    def padded(self, looks: int) -> "Outcomes":
        """Return the same outcomes over this many looks, adding or removing empty ones."""
        stops = np.zeros((len(self.stops), looks, len(STOPS)))
        stops[:, : self.stops.shape[1]] = self.stops[:, :looks]
        return replace(self, stops=stops)

    @staticmethod
    def joined(many: "Sequence[Outcomes]") -> "Outcomes":
        """Return the rows of all of these."""
        looks = max(one.stops.shape[1] for one in many)
        parts = zip(*(one.padded(looks) for one in many), strict=True)
        return Outcomes(*map(np.concatenate, parts))


Run = Callable[[Array], Outcomes]
"""Takes effects, and returns the outcomes at each."""
