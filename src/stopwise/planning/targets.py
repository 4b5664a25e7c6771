"""What a planned rule has to achieve, and the figures by which rules are compared."""

import math
from dataclasses import dataclass

import numpy as np

from stopwise.arrays import Array

MEAN_N, MISSED_H1, FALSE_H1, FALSE_H0, FALSE_H0_SMALL, MISSED_H0 = range(6)
"""The rows of `figures`. A true hypothesis is missed by any end but a stop for it."""
MISSED, FALSE_H0S = [MISSED_H1, MISSED_H0], [FALSE_H0, FALSE_H0_SMALL]
EFFECT, NULL, SMALL, EDGE = range(4)
"""The order of truths: the effect, H0, a small effect, and then each edge of H0."""


@dataclass(frozen=True)
class Targets:
    """The error rates that a plan keeps; see `plan` for their meaning."""

    power: float
    max_false_h1: float
    max_false_h0: float
    smallest_effect: float | None
    power_h0: float | None

    @property
    def limits(self) -> Array:
        """The largest allowed value in each row of `figures`."""
        small = np.inf if self.smallest_effect is None else self.max_false_h0
        missed_h0 = np.inf if self.power_h0 is None else 1 - self.power_h0
        rates = [1 - self.power, self.max_false_h1, self.max_false_h0, small, missed_h0]
        return np.array([np.inf, *rates])


def figures(looks: Array, stop_h1: Array, stop_h0: Array, gave_up: Array, going_on: Array) -> Array:
    """Return the mean n and the error rates of a rule cut off at each look, shaped (6, looks).

    The arguments are probabilities by truth and look. The mean n is that of the expected n under
    the effect and under H0. Misses are added up, as a grid may leave out far stops for H1.
    """
    h1, h0, ended = np.cumsum([stop_h1, stop_h0, gave_up], axis=2)
    undecided = ended + going_on
    added = np.diff(looks) * (going_on[EFFECT, :-1] + going_on[NULL, :-1]) / 2
    mean_n = np.cumsum(np.append(looks[0], added))
    missed_h1, missed_h0 = h0[EFFECT] + undecided[EFFECT], h1[NULL] + undecided[NULL]
    return np.array([mean_n, missed_h1, h1[EDGE:].max(axis=0), h0[EFFECT], h0[SMALL], missed_h0])


def shortfall(limits: Array, found: Array) -> tuple[str, str]:
    """Return the argument of `plan` whose limit the figures `found` break most, and how."""
    row = int(np.argmax(found / limits))
    rate = min(math.ceil(1000 * found[row]) / 1000, 1)
    return {
        MISSED_H1: ("power", f"the power is {1 - rate:.3g}"),
        FALSE_H1: ("max_false_h1", f"{rate:.1%} of studies stop for H1 under H0"),
        FALSE_H0: ("max_false_h0", f"{rate:.1%} of studies stop for H0 under `effect`"),
        FALSE_H0_SMALL: ("max_false_h0", f"{rate:.1%} stop for H0 under `smallest_effect`"),
        MISSED_H0: ("power_h0", f"the power for H0 is {1 - rate:.3g}"),
    }[row]
