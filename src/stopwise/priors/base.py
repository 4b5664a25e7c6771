"""What a prior provides."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from stopwise.arrays import Array, Numeric
from stopwise.errors import InputError
from stopwise.numerics.polynomials import gauss
from stopwise.numerics.special import log_difference
from stopwise.priors.links import Link

Interval = tuple[float, float]
Region = tuple[Interval, ...]
"""Disjoint intervals, in rising order."""
WHOLE_LINE: Interval = (-math.inf, math.inf)

_QUANTILES = np.array([1e-4, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98, 1 - 1e-4])


class Standardised(NamedTuple):
    """A prior on a link's scale θ, as the distribution of z = (θ − `location`) / `scale`."""

    location: float
    scale: float
    log_density: Callable[[Array], Array]
    edges: Array = np.array([-4, -1.5, 0, 1.5, 4])
    """Values of asinh z between which the density is easy to integrate."""


class Prior(ABC):
    """A distribution of an effect.

    A prior of your own needs three methods, which work as in SciPy and take arrays: `logpdf`,
    `cdf` and `ppf`. If its density is 0 anywhere, it also states its `support`. It then serves
    every test of one effect, and as a design prior.

    Examples
    --------
    >>> import stopwise as sw
    >>> class Uniform(sw.Prior):
    ...     support = ((0.2, 0.8),)
    ...     def logpdf(self, x): return 0 * x - math.log(0.6)
    ...     def cdf(self, x): return np.clip((x - 0.2) / 0.6, 0, 1)
    ...     def ppf(self, p): return 0.2 + 0.6 * p
    >>> round(math.exp(sw.ZTest(Uniform()).log_bf(mean=0.5, n=16)), 3)
    5.941
    """

    @property
    def support(self) -> Region:
        """The intervals outside which the density is 0."""
        return (WHOLE_LINE,)

    @abstractmethod
    def logpdf(self, x: Array) -> Array:
        """Return the log density."""

    @abstractmethod
    def cdf(self, x: Numeric) -> Array:
        """Return the probability of at most `x`."""

    @abstractmethod
    def ppf(self, p: Numeric) -> Array:
        """Return the quantiles."""

    def __str__(self) -> str:
        return type(self).__name__

    def widened(self, factor: float) -> Self:
        """Return this prior made about `factor` times as wide."""
        raise InputError(f"The prior {self} has no width to vary.", "prior")

    def symmetric_about(self, centre: float) -> bool:
        """Tell whether the prior is known to be symmetric about `centre`."""
        return False

    def log_tail(self, x: float, side: int) -> float:
        """Return the log mass above `x` (`side` 1) or below it (-1)."""
        below = float(self.cdf(x))
        return math.log(max(1 - below if side > 0 else below, 1e-320))

    def tail_ppf(self, p: Array, side: int) -> Array:
        """Return the effects that have mass `p` above them (`side` 1) or below them (-1)."""
        return self.ppf(1 - p if side > 0 else p)

    def log_mass(self, lower: float, upper: float) -> float:
        """Return the log mass between two effects."""
        _, far, near = self._tails(lower, upper)
        if near - far > 1e-4 or not 0 < upper - lower < math.inf:
            return float(log_difference(near, far))
        nodes = gauss(8)  # the tails would cancel
        log_density = self.logpdf(lower + (upper - lower) * nodes.fractions.ravel())
        return np.logaddexp.reduce(log_density + np.log(nodes.weights * (upper - lower) / 2))

    def ppf_within(self, p: Array, lower: float, upper: float) -> Array:
        """Return the quantiles of the part between two effects."""
        side, *tails = self._tails(lower, upper)
        far, near = np.exp(tails)
        return np.clip(
            self.tail_ppf(far + (near - far) * (1 - p if side > 0 else p), side), lower, upper
        )

    def _tails(self, lower: float, upper: float) -> tuple[int, float, float]:
        """Return the side on which an interval lies, and the log mass beyond each of its ends."""
        if self.cdf(lower) + self.cdf(upper) > 1:
            return 1, self.log_tail(upper, 1), self.log_tail(lower, 1)
        return -1, self.log_tail(lower, -1), self.log_tail(upper, -1)

    def standardised(self, link: Link) -> Standardised:
        """Return this prior on the scale of `link`, centred and scaled by its quartiles."""
        lower, upper = link.inverse(np.array(WHOLE_LINE)).tolist()
        theta = np.clip(link.forward(self.ppf_within(_QUANTILES, lower, upper)), -1e100, 1e100)
        location, scale = float(theta[4]), float(theta[5] - theta[3]) / 2

        def log_density(z: Array) -> Array:
            theta = location + scale * z
            return self.logpdf(link.inverse(theta)) + link.log_slope(theta) + math.log(scale)

        return Standardised(location, scale, log_density, np.arcsinh((theta - location) / scale))
