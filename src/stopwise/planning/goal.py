"""What a planned rule has to achieve, and how rules measure up to it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from stopwise.arrays import Array
from stopwise.engines.design import design_each
from stopwise.evidence.test import Test
from stopwise.planning.margins import SEED, margin
from stopwise.rule import Rule

COST, MISS, FALSE_H1, FALSE_H0, FALSE_H0_SMALL = range(5)
"""The rows of `Goal.measure`."""


@dataclass(frozen=True)
class Goal:
    """The demands on a rule, and the room there is to meet them."""

    test: Test
    effect: Any
    power: float
    max_false_h1: float
    max_false_h0: float
    smallest_effect: float | None
    n_max: int | None
    min_threshold: float

    @property
    def limits(self) -> Array:
        """The largest allowed value of each rate, from MISS on."""
        return np.array([1 - self.power, self.max_false_h1, self.max_false_h0, self.max_false_h0])

    @property
    def truths(self) -> list[Any]:
        """The effect, H0, and the smallest effect if there is one."""
        smallest = [] if self.smallest_effect is None else [self.smallest_effect]
        return [self.effect, self.test.null_effect, *smallest]

    @property
    def studies(self) -> int:
        """How many studies to simulate where there is no exact engine: 200 of the rarest error."""
        return max(round(200 / self.limits.min()), 20_000)

    @cached_property
    def thresholds(self) -> Array:
        """The thresholds to choose from: hundredths up to 30, tenths up to 300, and so on."""
        decades = np.arange(300, 3000) * 10.0 ** np.arange(10)[:, None]
        ladder = np.append(np.arange(101, 300), decades) / 100
        return np.append(self.min_threshold, ladder[ladder > self.min_threshold])

    def measure(self, rule: Rule) -> Array:
        """Return the cost and the rates of `rule` cut off at each look, shaped (5, looks).

        The cost is the mean of the expected n under the effect and under H0. A miss is any end
        but a stop for H1 under the effect. Rates are upper bounds: they include the engine's error.
        """
        looks = rule.schedule()
        results = design_each(self.test, rule, self.truths, studies=self.studies, seed=SEED)
        h1 = np.cumsum([result.stop_h1 for result in results], axis=1)
        h0 = np.cumsum([result.stop_h0 for result in results], axis=1)
        running = 1 - (h1[:2] + h0[:2]).mean(axis=0)
        cost = np.cumsum([looks[0], *(np.diff(looks) * running[:-1])])
        rates = np.array([1 - h1[0], h1[1], h0[0], h0[0 if self.smallest_effect is None else 2]])
        return np.vstack([cost, rates + np.maximum.reduce([margin(r, rates) for r in results])])
