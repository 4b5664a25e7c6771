"""The design with one look that a plan is compared with."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from stopwise.arrays import Array
from stopwise.errors import InputError
from stopwise.planning.allowed import Thresholds
from stopwise.planning.bracket import probit, smallest
from stopwise.planning.checks import largest_n
from stopwise.planning.problem import Problem
from stopwise.planning.result import Performance
from stopwise.planning.search import Candidate, Search
from stopwise.planning.targets import FALSE_H0, FALSE_H0S, FALSE_H1, MISSED, shortfall
from stopwise.rule import Rule

_MOST_STEPS_BACK = 8
"""With counts, so many smaller n are tried too, as power does not rise steadily."""
_REMEDIES = {
    "max_false_h1": "Raise `h1` or",
    "max_false_h0": "Move the prior, or raise `h0` or",
    "power_h0": "Lower `h0` or",
}


class _OneLook(NamedTuple):
    """Runs the rules that look once, on the engine."""

    looks: Array
    performance: Callable[[int, float, float], Performance]

    def run(self, first: int, last: int, h1: float, h0: float) -> Array:
        return self.performance(int(self.looks[0]), h1, h0).figures()


def smallest_fixed(problem: Problem, thresholds: Thresholds) -> tuple[Candidate, Performance]:
    """Return the smallest single look that meets the targets, with its lowest thresholds."""
    limits, model, most = problem.targets.limits, problem.test.model, largest_n(problem.test)
    near = Candidate(0, 0, thresholds.h1[0], thresholds.h0[0], limits)

    @cache
    def performance(n: int, h1: float, h0: float) -> Performance:
        return problem.performance(Rule(n, n, h1=h1, h0=h0 if math.isfinite(h0) else None))

    def only(rows: list[int]) -> Array:
        return np.where(np.isin(np.arange(limits.size), rows), limits, np.inf)

    def at(mended: list[int], n: int) -> Candidate:
        """Return the look at `n` with the lowest thresholds that keep the `mended` rates."""
        runner = _OneLook(np.array([n]), performance)
        return Search(runner, only(mended), thresholds, True, 0.002).retuned(near)

    def surplus(mended: list[int], n: int) -> float:
        found = at(mended, n)
        counted = only(MISSED + mended if found.breach else MISSED)
        return float(np.min(probit(counted) - probit(found.figures), where=counted < 1, initial=99))

    # The power sets a least n. Wrong stops for H0 can get likelier from there, so they come second.
    n = model.min_n
    for mended in ([FALSE_H1], [FALSE_H1, *FALSE_H0S]):
        n = smallest(partial(surplus, mended), n if FALSE_H0 in mended else 16, n, most) or 0
        if not n:
            name, words = shortfall(only(MISSED + mended), at(mended, most).figures)
            raise InputError(
                f"No study up to n = {most:,} meets the targets: at that size {words}. "
                f"{_REMEDIES.get(name, 'Check `effect`, or lower')} `{name}`.",
                name,
            )
    if model.layout.binary:
        for m in range(n - 1, model.min_n - 1, -1):
            if n - m > min(math.isqrt(n), _MOST_STEPS_BACK):
                break
            if surplus([FALSE_H1], m) >= 0 and surplus(mended, m) >= 0:
                n = m
    found = at(mended, n)
    return found, performance(n, found.h1, found.h0)
