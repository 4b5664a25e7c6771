"""Models whose evidence depends on the data through one continuous statistic."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from stopwise.arrays import Array, Numeric, Statistics
from stopwise.models.base import SufficientModel
from stopwise.numerics.kernels.base import BackwardKernel


class ScalarModel(SufficientModel):
    """A model with boundaries, and with exact designs of one look.

    The engines see the *transformed statistic* x: a rising transform of the statistic on the whole
    line, whose spread depends little on the effect. At a given n the evidence must be monotone in
    x, or fall and then rise.
    """

    statistic: ClassVar[str]
    """The statistic on whose scale boundaries are shown."""
    folded: ClassVar[bool] = False
    """Whether the statistic has no sign, like F, so that x and -x are the same data."""

    @abstractmethod
    def transformed(self, statistics: Statistics) -> Array:
        """Return x for the statistics of a study with the planned group sizes."""

    @abstractmethod
    def statistics_at(self, x: Array, n: Numeric) -> Statistics:
        """Return the statistics at `x`."""

    @abstractmethod
    def spread(self, n: Numeric) -> Array:
        """Return about the smallest standard deviation of x, over all effects."""

    @abstractmethod
    def extent(self, n: Numeric) -> tuple[Array, Array]:
        """Return the values of x between which to search for boundaries."""

    @abstractmethod
    def window(self, effect: Numeric, n: Numeric) -> tuple[Array, Array]:
        """Return values of x that enclose all but 1e-12 of the probability under `effect`."""

    @abstractmethod
    def log_density(self, x: Array, n: Array, effect: Array) -> Array:
        """Return the log density of x, broadcasting over the arguments."""


class MarkovModel(ScalarModel):
    """A scalar model with exact sequential designs.

    Its statistics form a Markov chain, and the law of an earlier one given a later one does not
    depend on the effect.
    """

    @abstractmethod
    def kernels(self, start: int, n: int) -> Sequence[BackwardKernel]:
        """Return the kernels, earliest first, that lead from the look at `n` back to `start`."""
