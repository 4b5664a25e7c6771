"""Rules run on simulated Bayes factors, for tests that have no exact engine."""

import math
from functools import lru_cache
from itertools import pairwise

import numpy as np

from stopwise.arrays import Array, blocks
from stopwise.engines.simulation import SEED
from stopwise.engines.studies import Rows
from stopwise.engines.truth import Truth, draw_effects
from stopwise.evidence.test import Test
from stopwise.models.base import SufficientModel
from stopwise.planning.allowed import Thresholds
from stopwise.planning.problem import Problem
from stopwise.planning.targets import figures
from stopwise.rule import TIE

_MOST_STUDIES, _STATE_AT_ONCE = 200_000, 5_000_000


class Paths:
    """The Bayes factors of simulated studies at all `looks`. Every rule meets the same studies."""

    def __init__(self, problem: Problem, thresholds: Thresholds, looks: Array) -> None:
        self.looks, self._thresholds = looks, thresholds
        others, places = np.unique(problem.other_effects, return_inverse=True)
        self._rows = np.append(0, 1 + places)
        rng = np.random.default_rng(SEED + 1)  # not the studies on which the rule is then checked
        test, studies = problem.test, min(problem.studies // 4, _MOST_STUDIES)
        truths = problem.effect, *others
        self._log_bf = np.array([_simulated(test, truth, looks, studies, rng) for truth in truths])
        self._crossing = lru_cache(maxsize=32)(self._first_crossing)

    def run(self, first: int, last: int, h1: float, h0: float) -> Array:
        """Return the `targets.figures` of a rule, as `Chain.run` does."""
        bounds = self._thresholds.bounds(h1, h0, self.looks)
        for_h0 = self._crossing(first, -1, tuple(bounds[0, first:] + TIE))
        for_h1 = self._crossing(first, 1, tuple(bounds[1, first:] - TIE))
        count, studies = last - first + 1, for_h1.shape[1]
        ends = 2 * np.minimum(np.minimum(for_h1, for_h0), count) + (for_h0 < for_h1)
        shares = np.array([np.bincount(row, minlength=2 * count + 2) for row in ends]) / studies
        stop_h1, stop_h0 = (shares[self._rows, side : 2 * count : 2] for side in (0, 1))
        going_on = 1 - np.cumsum(stop_h1 + stop_h0, axis=1)
        return figures(self.looks[first : last + 1], stop_h1, stop_h0, 0 * going_on, going_on)

    def _first_crossing(self, first: int, side: int, levels: tuple[float, ...]) -> Array:
        """Return how many looks after `first` each study reaches its level, or else all."""
        waiting = np.ones(self._log_bf.shape[::2], dtype=bool)
        waited = np.zeros(waiting.shape, dtype=np.int16)
        for log_bf, level in zip(self._log_bf.swapaxes(0, 1)[first:], levels, strict=True):
            waiting &= log_bf < level if side > 0 else log_bf > level
            waited += waiting
        return waited


def _simulated(
    test: Test, truth: Truth, looks: Array, studies: int, rng: np.random.Generator
) -> Array:
    """Return log BF10, shaped (looks, studies), and 0 where there is none yet."""
    model, effects = test.model, draw_effects(test, truth, rng, studies)
    if not isinstance(model, SufficientModel):
        rows = Rows.planned(test, looks)
        chunks = np.array_split(effects, math.ceil(studies / rows.chunk))
        drawn = (model.draw(rng, chunk, rows.group) for chunk in chunks)
        paths = [test.trajectory(values, rows.group, rows.ends) for values in drawn]
        return np.nan_to_num(np.vstack(paths).T)
    log_bf = np.empty((looks.size, studies))
    for chunk in blocks(studies, _STATE_AT_ONCE // model.layout.columns**2):
        state = None
        for look, (start, n) in enumerate(pairwise([0, *looks.tolist()])):
            state, statistics = model.advance(rng, effects[chunk], state, start, n)
            log_bf[look, chunk] = test.log_bf(**statistics)
    return log_bf
