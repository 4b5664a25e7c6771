"""Exact designs of one look, for tests that know the distribution of their Bayes factor."""

import numpy as np

from stopwise.arrays import Array
from stopwise.engines.base import TOLERANCE, ExactEngine, out_of_reach
from stopwise.engines.outcomes import BINS, LOG_BF_CUTS, STOP_INDEX, STOPS, Outcomes

_ORDERS = (10, 14, 22, 36, 60, 100)


class OneLook(ExactEngine):
    """Raises the order of the test's own quadrature until two in a row agree."""

    def __call__(self, effects: Array) -> Outcomes:
        n = self.rule.first
        bounds = np.array(self.rule.bounds(n))
        levels = np.union1d(np.clip(LOG_BF_CUTS, bounds[0], bounds[1]), bounds[np.isfinite(bounds)])
        below, error = np.zeros((effects.size, levels.size)), np.full(effects.size, np.inf)
        for order in _ORDERS:
            rough = error > TOLERANCE
            found = self.measure.model.chance_below(
                self.test.log_evidence, levels, n, effects[rough], order
            )
            if order > _ORDERS[0]:
                error[rough] = 2 * np.abs(found - below[rough]).max(axis=1) + 1e-7
            below[rough] = found
            if error.max() <= TOLERANCE:
                break
        else:
            raise out_of_reach("Use a larger n or a smaller effect")
        between = np.maximum(np.diff(np.clip(below, 0, 1), prepend=0, append=1), 0)
        middles = np.convolve([levels[0] - 1, *levels, levels[-1] + 1], [0.5, 0.5], "valid")
        stop = STOP_INDEX[self.rule.verdict(middles, n)]
        slot = np.where(stop < 0, len(STOPS) + np.digitize(middles, LOG_BF_CUTS), stop)
        stops, undecided = np.hsplit(between @ np.eye(len(STOPS) + BINS)[slot], [len(STOPS)])
        return Outcomes(stops[:, None], undecided, np.full(effects.size, np.nan), error)
