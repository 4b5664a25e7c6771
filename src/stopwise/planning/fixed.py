"""The design with one look that a plan is compared with."""

import math
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np

from stopwise.arrays import Array
from stopwise.engines.result import DesignResult
from stopwise.errors import InputError
from stopwise.planning.bracket import smallest
from stopwise.planning.checks import largest_n
from stopwise.planning.margins import probit
from stopwise.planning.problem import Problem
from stopwise.planning.sample_size import one_look
from stopwise.planning.search import Candidate, Search
from stopwise.planning.targets import (
    FALSE_H0,
    FALSE_H0_SMALL,
    FALSE_H1,
    MISSED_H0,
    MISSED_H1,
    assured_figures,
    shortfall,
)
from stopwise.planning.thresholds import Thresholds

_TEETH = 8
_REMEDIES = {
    "max_false_h1": "Raise `h1` or",
    "max_false_h0": "Move the prior, or raise `h0` or",
    "power_h0": "Lower `h0` or",
}


@dataclass(frozen=True)
class _OneLook:
    """Runs the rules that look once, on the engine."""

    problem: Problem
    looks: Array
    results: dict[bytes, list[DesignResult]] = field(default_factory=dict)

    def run(self, first: int, last: int, bounds: Array) -> Array:
        return assured_figures(self.at(bounds))

    def at(self, bounds: Array) -> list[DesignResult]:
        if (key := bounds.tobytes()) not in self.results:
            h0, h1 = (float(f"{math.exp(abs(x)):.12g}") for x in bounds[:, 0])
            rule = one_look(int(self.looks[0]), h1, h0 if math.isfinite(h0) else None)
            self.results[key] = self.problem.results(rule)
        return self.results[key]


def smallest_fixed(
    problem: Problem, thresholds: Thresholds
) -> tuple[Candidate, list[DesignResult]]:
    """Return the smallest single look that meets the targets, with its lowest thresholds."""
    limits, missed = problem.targets.limits, [MISSED_H1, MISSED_H0]
    thresholds = thresholds._replace(by_look=None)
    near = Candidate(0, 0, thresholds.h1[0], thresholds.h0[0], limits)

    @cache
    def at(n: int, mended: tuple[int, ...]) -> tuple[Candidate, list[DesignResult]]:
        """Return the look at `n` with the lowest thresholds that keep the `mended` rates."""
        runner = _OneLook(problem, np.array([n]))
        only = np.where(np.isin(np.arange(limits.size), mended), limits, np.inf)
        found = Search(runner, only, thresholds, True, 0.002).cheapest(near)
        return found, runner.at(thresholds.bounds(found.h1, found.h0, runner.looks))

    def surplus(n: int, mended: tuple[int, ...]) -> float:
        found = at(n, mended)[0]
        rows = [*missed, *mended] if found.breach else missed
        rows = [row for row in rows if math.isfinite(limits[row])]
        return float(np.min(probit(limits[rows]) - probit(found.figures[rows])))

    # The power sets a least n. Wrong stops for H0 can get likelier from there, so they come second.
    n, most = problem.test.model.min_n, largest_n(problem.test)
    for mended in ((FALSE_H1,), (FALSE_H1, FALSE_H0, FALSE_H0_SMALL)):
        least, start = n, n if FALSE_H0 in mended else 16
        n = smallest(partial(surplus, mended=mended), start, least, most) or 0
        if not n:
            counted = np.isin(np.arange(limits.size), [*missed, *mended])
            name, words = shortfall(np.where(counted, limits, np.inf), at(most, mended)[0].figures)
            fix = _REMEDIES.get(name, "Check `effect`, or lower")
            raise InputError(
                f"No study up to n = {most:,} meets the targets: at that size {words}. "
                f"{fix} `{name}`.",
                name,
            )
    if problem.test.model.layout.binary:  # power is a sawtooth, so a smaller n may do as well
        for m in range(n - 1, problem.test.model.min_n - 1, -1):
            if n - m > min(math.isqrt(n), _TEETH):
                break
            if surplus(m, (FALSE_H1,)) >= 0 and surplus(m, mended) >= 0:
                n = m
    return at(n, mended)
