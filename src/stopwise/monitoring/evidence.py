"""The evidence in one sample: its Bayes factor, the effect's posterior and prior sensitivity."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from stopwise.arrays import Statistics
from stopwise.errors import InputError, number
from stopwise.evidence.effect import checked_statistics
from stopwise.evidence.test import Posterior, Test
from stopwise.evidence.variants import widened_tests
from stopwise.presentable import Presentable

WIDTHS = (0.25, 0.5, 1, 2, 4)
"""The widths, as multiples of the chosen prior's, at which sensitivity is reported."""


@dataclass(frozen=True, eq=False)
class Evidence(Presentable):
    """What one sample says. The posterior and the sensitivity are computed on first use."""

    view = "evidence"

    test: Test
    statistics: Statistics
    log_bf: float
    """The natural log of BF10."""
    level: float = 0.95

    @property
    def bf10(self) -> float:
        """BF10, which is infinite past about 1e308; `log_bf` never overflows."""
        with np.errstate(over="ignore"):
            return float(np.exp(self.log_bf))

    @property
    def bf01(self) -> float:
        with np.errstate(over="ignore"):
            return float(np.exp(-self.log_bf))

    @cached_property
    def posterior(self) -> Posterior | None:
        """The median and credible interval of the effect under H1, if the test has them."""
        return self.test.posterior(level=self.level, **self.statistics)

    @cached_property
    def sensitivity(self) -> dict[float, "Evidence"]:
        """The same data under narrower and wider priors, by their relative width."""
        return self.under_widths(WIDTHS)

    def under_widths(self, widths: Iterable[float]) -> dict[float, "Evidence"]:
        """Return the evidence under the prior made each of `widths` times as wide."""
        return {
            width: self if width == 1 else _evidence(test, self.statistics, self.level)
            for width, test in widened_tests(self.test, widths)
        }


def bayes_factor(test: Test, /, *, level: float = 0.95, **statistics: Any) -> Evidence:
    """Return the evidence in one sample, from the summary `statistics` that `test.log_bf` takes.

    BF10 = p(data | H1) / p(data | H0). `level` is that of the credible interval.

    >>> import stopwise as sw
    >>> round(sw.bayes_factor(sw.TwoSampleT(), t=0.5, n=20).bf01, 5)
    2.93144
    """
    if not isinstance(test, Test):
        raise InputError("`test` must be a test, such as TwoSampleT().", "test")
    checked = checked_statistics(test, statistics)
    return _evidence(test, checked, number("level", level, 0.5, 0.9999))


def _evidence(test: Test, statistics: Statistics, level: float) -> Evidence:
    return Evidence(test, statistics, float(test.log_bf(**statistics)), level)
