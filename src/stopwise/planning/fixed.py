"""The design with one look that a plan is compared with."""

import math
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from stopwise.arrays import Array
from stopwise.engines.result import DesignResult
from stopwise.errors import InputError
from stopwise.planning.bracket import smallest
from stopwise.planning.checks import largest_n
from stopwise.planning.margins import probit
from stopwise.planning.problem import Problem
from stopwise.planning.sample_size import one_look
from stopwise.planning.search import Candidate, Search, Thresholds
from stopwise.planning.targets import MISSED_H0, MISSED_H1, assured_figures, shortfall

_TEETH = 8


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
    thresholds, on_errors = thresholds._replace(by_look=None), limits.copy()
    on_errors[missed] = np.inf
    near = Candidate(0, 0, thresholds.h1[0], thresholds.h0[0], limits)

    @cache
    def at(n: int) -> tuple[Candidate, list[DesignResult]]:
        runner = _OneLook(problem, np.array([n]))
        found = Search(runner, on_errors, thresholds, True, 0.002).cheapest(near)
        return found, runner.at(thresholds.bounds(found.h1, found.h0, runner.looks))

    def surplus(n: int) -> float:
        found = at(n)[0]
        rows = slice(None) if found.breach else missed
        return float(np.min(probit(limits[rows]) - probit(found.figures[rows])))

    least, most = problem.test.model.min_n, largest_n(problem.test)
    n = smallest(surplus, 64, least, most)
    if n is None:
        found = at(most)[0]
        name, words = shortfall(limits, found.figures)
        remedy = (
            "Move the prior, or raise" if name.startswith("max") else "Check `effect`, or lower"
        )
        raise InputError(
            f"No study up to n = {most:,} meets the targets: at that size {words}. "
            f"{remedy} `{name}`.",
            name,
        )
    if problem.test.model.layout.binary:  # power is a sawtooth, so a smaller n may do as well
        n = next(
            m for m in range(max(n - min(math.isqrt(n), _TEETH), least), n + 1) if surplus(m) >= 0
        )
    return replace(at(n)[0], breach=0), at(n)[1]
