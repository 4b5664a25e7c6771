"""The one result type of every engine."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from stopwise.arrays import Array, Numeric
from stopwise.engines.boundaries import Boundaries
from stopwise.engines.outcomes import BF_EDGES
from stopwise.engines.raw_data import Source
from stopwise.engines.state import State
from stopwise.engines.truth import is_design_prior
from stopwise.errors import numbers
from stopwise.evidence.p_value import PValue, bayesian
from stopwise.evidence.test import Test
from stopwise.presentable import Presentable
from stopwise.rule import SETTLED, Rule


@dataclass(frozen=True, eq=False)
class DesignResult(Presentable):
    """How a test and a rule behave under a truth. `design` and `simulate` return it.

    Probabilities and sample sizes take the shape of `effect`; those by look have one more axis.

    Attributes
    ----------
    effect : float, array or design prior
        The truth, as it was given.
    looks : array
        The n of each look still to come, up to the last one or the horizon.
    stop_h1, stop_h0, gave_up : array
        The probability of stopping for H1, stopping for H0 and giving up at each look.
    undecided : array
        The probability of passing the last look with BF10 in each bin of `bf_edges`.
    observed_at_h1 : float or array
        The mean observed effect of the studies that stop for H1. It is NaN where too few do, and
        for raw data and one-look regressions with covariates.
    error : float or array
        The numerical error of each probability if exact; the largest standard error if not.
    start : State or None
        The `statistics` from which the analysis went on, with their `n` and `log_bf`.
    boundaries : Boundaries or None
        The rule on the scale of the test's statistic, if it has just one.
    at_small_effect : DesignResult or None
        This design at a small real effect, if it can stop for H0. It is None in a design that is
        part of another result.
    curve : DesignResult or None
        This design at enough effects to draw curves, if it is exact and `effect` has too few.

    Examples
    --------
    >>> import stopwise as sw
    >>> result = sw.design(sw.TwoSampleT(), sw.Rule(20, 100, step=20), effect=0.5)
    >>> print(f"{result.p_h1:.3f} {result.expected_n:.1f} {result.n_quantile(0.5)}")
    0.742 72.1 80
    """

    view = "design"
    bf_edges: ClassVar[Array] = BF_EDGES

    measure: Test | PValue
    rule: Rule
    effect: Any
    looks: Array = field(repr=False)
    stop_h1: Array = field(repr=False)
    stop_h0: Array = field(repr=False)
    gave_up: Array = field(repr=False)
    undecided: Array = field(repr=False)
    observed_at_h1: Numeric = field(repr=False)
    error: Numeric
    method: Literal["exact", "simulation"]
    start: State | None = None
    studies: int | None = None
    seed: int | None = None
    data: Source | None = None
    """How a simulation drew raw data, if not as the test assumes."""
    boundaries: Boundaries | None = field(default=None, repr=False)
    at_small_effect: "DesignResult | None" = field(default=None, repr=False)
    curve: "DesignResult | None" = field(default=None, repr=False)

    @property
    def test(self) -> Test:
        """The test, as it was given."""
        return bayesian(self.measure)

    @property
    def stops_on_p(self) -> bool:
        """Whether the rule's thresholds are for 1/p, as in `peeking`, and not for BF10."""
        return isinstance(self.measure, PValue)

    @property
    def p_h1(self) -> Numeric:
        """The probability of stopping for H1."""
        return _total(self.stop_h1)

    @property
    def p_h0(self) -> Numeric:
        """The probability of stopping for H0."""
        return _total(self.stop_h0)

    @property
    def p_gave_up(self) -> Numeric:
        """The probability of giving up, which is part of `p_inconclusive`."""
        return _total(self.gave_up)

    @property
    def p_inconclusive(self) -> Numeric:
        """The probability of giving up, or of passing the last look or the horizon undecided."""
        return np.minimum(_total(self.undecided) + self.p_gave_up, 1)

    @property
    def n_distribution(self) -> Array:
        """The probability of ending at each look, for whatever reason."""
        ending = self.stop_h1 + self.stop_h0 + self.gave_up
        ending[..., -1] += _total(self.undecided)
        return ending / ending.sum(axis=-1, keepdims=True)

    @property
    def expected_n(self) -> Numeric:
        """The mean n at the end of the study, which includes that of a `start`."""
        return self.n_distribution @ self.looks

    @property
    def expected_n_is_lower_bound(self) -> bool | Array:
        """Whether an open-ended rule still had studies running at the horizon."""
        return (self.p_inconclusive > SETTLED) & (self.rule.last is None)

    @property
    def overstatement(self) -> Numeric:
        """How many times the true effect the studies that stop for H1 observe, on average.

        Both are measured from no effect. It is NaN there, and under a design prior.
        """
        none = self.test.no_effect
        size = np.nan if is_design_prior(self.effect) else np.subtract(self.effect, none)
        return (self.observed_at_h1 - none) / np.where(size == 0, np.nan, size)

    def n_quantile(self, q: ArrayLike) -> Array:
        """Return the first look by which a share `q` of studies has ended; `q`'s axes are first."""
        shares, ended = np.asarray(numbers("q", q, 0, 1)), self.n_distribution.cumsum(axis=-1)
        first = [(ended >= share - 1e-12).argmax(axis=-1) for share in shares.flat]
        return self.looks[np.array(first, dtype=int).reshape(shares.shape + ended.shape[:-1])]


def _total(probabilities: Array) -> Numeric:
    return np.clip(probabilities.sum(axis=-1), 0, 1)
