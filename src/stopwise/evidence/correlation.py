"""The test of Pearson's correlation."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from stopwise.arrays import Array, Numeric
from stopwise.evidence.effect import PRIOR, EffectTest, tail_area
from stopwise.evidence.test import Structure
from stopwise.models.correlation import CorrelationModel
from stopwise.priors import Cauchy, Normal, Point, Prior, StretchedBeta, StudentT


@dataclass(frozen=True)
class Correlation(EffectTest):
    """Test whether the correlation ρ of a bivariate normal is 0.

    The likelihood is the exact density of r; see Ly, Verhagen and Wagenmakers (2016). A prior on
    the whole line, such as Normal(0.3, 0.1), is truncated to (−1, 1).

    Parameters
    ----------
    prior : Prior
        The effects that H1 expects; by default StretchedBeta(1), which is uniform.
    alternative : {"two-sided", "greater", "less"}
        Which way H1 points.
    null_interval : (float, float), optional
        Makes H0 this range of effects.
    original : mapping, optional
        The statistics of an earlier study, whose posterior becomes the prior.

    Examples
    --------
    >>> round(math.exp(Correlation().log_bf(r=0.083, n=100)), 6)
    0.174266
    """

    name = "correlation"
    title = "correlation test"
    statistics: ClassVar[Mapping[str, str]] = {
        "r": "Pearson's correlation in the sample.",
        "n": "The number of pairs.",
    }
    priors = (StretchedBeta, Normal, StudentT, Cauchy, Point)
    small_distance = 0.1
    nuisance_structure = Structure(
        "both means and both standard deviations", "shifts and changes of scale of each variable"
    )
    model = CorrelationModel()

    prior: Prior = field(default=StretchedBeta(), metadata=PRIOR)

    def log_bf(self, r: ArrayLike, n: ArrayLike) -> Array:
        """Return log BF10 for a sample correlation `r` from `n` pairs."""
        if not self._closed_below:
            return self.log_bf_from(self.model.likelihood(r, n))
        r, n = self.model.checked(r, n)
        closed: Any = abs(r) < self._closed_below
        if closed is np.True_ or (closed.ndim and closed.all()):
            return self._closed_form(r * r, n)
        return self.log_evidence_at(np.arctanh(r), n)

    def log_evidence_at(self, x: Array, n: Numeric) -> Array:
        x, n = np.broadcast_arrays(x, n)
        r, log_bf = np.tanh(x), np.empty(x.shape)
        closed = abs(r) < self._closed_below
        if count := np.count_nonzero(closed):
            log_bf[closed] = self._closed_form(r[closed] ** 2, n[closed])
        if count < x.size:
            log_bf[~closed] = self.log_bf_from(self.model.likelihood_at(x[~closed], n[~closed]))
        return log_bf[()]

    @cached_property
    def _shape(self) -> float:
        """1 / kappa, or infinity for a prior of another family."""
        return 1 / self.prior.kappa if isinstance(self.prior, StretchedBeta) else math.inf

    @cached_property
    def _closed_below(self) -> float:
        """SciPy's 2F1 is a plain power series up to r² = 0.9, and overflows for narrow priors."""
        return 0 if self.side or self.null_interval or self._shape > 50 else 0.945

    @cached_property
    def _prior_constant(self) -> float:
        return special.poch(self._shape, 0.5)

    def _closed_form(self, r2: Array, n: Array) -> Array:
        """Return the two-sided BF10, after Euler's transformation has taken out its growth."""
        a = self._shape
        series = special.hyp2f1(a + 0.5, a + 0.5, n / 2 + a, r2)
        at_zero = self._prior_constant / special.poch((n - 1) / 2 + a, 0.5)
        return (a + 1 - n / 2) * np.log1p(-r2) + np.log(at_zero * series)

    def p_against_point(self, r: ArrayLike, n: ArrayLike) -> Array:
        r, n = self.model.checked(r, n, strict=False)
        return tail_area(lambda r: special.betainc(n / 2 - 1, n / 2 - 1, (1 + r) / 2), r, self.side)
