"""Exact designs of one look, for tests that know the distribution of their Bayes factor."""

import numpy as np

from stopwise.arrays import Array
from stopwise.engines.recursion import TOLERANCE
from stopwise.engines.result import LOG_BF_CUTS, Outcomes
from stopwise.errors import AccuracyError
from stopwise.evidence.measure import Measure
from stopwise.models.one_look import OneLookModel
from stopwise.rule import Rule

_ORDERS = (10, 14, 22, 36, 60, 100)


def outcomes(test: Measure[OneLookModel], rule: Rule, effects: Array) -> Outcomes:
    """Return the outcomes at each of `effects`, raising the order until two in a row agree."""
    lower, upper = rule.log_bounds
    edges = np.concatenate([[lower], np.clip(LOG_BF_CUTS, lower, upper), [upper]])
    levels, place = np.unique(edges, return_inverse=True)
    finite = np.isfinite(levels)
    below = np.tile((levels > 0).astype(float), (len(effects), 1))
    error = np.full(len(effects), np.inf)
    for order in _ORDERS:
        rough = error > TOLERANCE
        found = test.model.chance_below(
            test.log_evidence, levels[finite], rule.first, effects[rough], order
        )
        if order > _ORDERS[0]:
            error[rough] = 2 * np.abs(found - below[np.ix_(rough, finite)]).max(axis=1) + 1e-7
        below[np.ix_(rough, finite)] = found
        if error.max() <= TOLERANCE:
            below = np.clip(below[:, place], 0, 1)
            return Outcomes(1 - below[:, -1:], below[:, :1], np.maximum(np.diff(below), 0), error)
    raise AccuracyError(
        f"The exact engine could not get its error under {2 * TOLERANCE:g} for this design. "
        "Use a larger n or a smaller effect, or simulate it."
    )
