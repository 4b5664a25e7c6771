"""From a rough search to a rule that the engine has confirmed.

A search on a few of the looks finds the neighbourhood, and one on all of them the rule. The engine
then runs that rule. Where its rates differ from the search's, the limits move by the difference
and the search is repeated. So the rates of a plan never rest on the grids.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from stopwise.arrays import Array
from stopwise.engines.result import DesignResult
from stopwise.planning.problem import Problem
from stopwise.planning.search import Candidate, Search, Thresholds
from stopwise.planning.targets import MEAN_N, MISSED_H1, assured_figures
from stopwise.progress import report
from stopwise.rule import Rule

_ROUGH_LOOKS = 32
_ATTEMPTS = 6
_GRID_ERROR = np.array([0, 0.0015, 0.005, 0.003, 0.003, 0.0015])
"""The usual error of the grids in each row of the figures, as a share of its limit."""


@dataclass(frozen=True)
class Schedule:
    """The looks that a rule may use: a run of them, which need not begin with the first."""

    looks: Array
    step: int | None
    """None if the looks were listed."""
    first_is_fixed: bool


@dataclass(frozen=True)
class Solution:
    """A rule with the engine's `results`, and their `figures` with the engine's error added."""

    candidate: Candidate
    rule: Rule
    results: list[DesignResult]
    figures: Array
    lower_bound: float | None = None


@dataclass(frozen=True)
class Planner:
    """The searches for one problem. `fixed` is its design with one look."""

    problem: Problem
    schedule: Schedule
    thresholds: Thresholds
    fixed: Candidate

    def plain(self) -> Solution:
        """Return the cheapest rule that never gives up, or the one nearest to the targets."""
        near, looks = self.rough_plain, self.schedule.looks
        likely = looks[looks <= 1.3 * near.last] if not near.breach else looks
        found = self._confirmed(self._search(self._from(near, likely)), near, give_up=False)
        if likely.size < looks.size and not self.keeps_limits(found):
            found = self._confirmed(self._search(looks), near, give_up=False)
        return found

    def giving_up(self) -> Solution:
        """Like `plain`, for rules that give up."""
        near = self.rough_giving_up
        search = self._search(self._from(near, self.schedule.looks))
        if not math.isfinite(self.problem.targets.limits[-1]):
            h0 = self._rough.lowest_h0(near)
            search, near = search.with_h0(h0), replace(near, h0=h0)
        return self._confirmed(search, near, give_up=True)

    def keeps_limits(self, solution: Solution) -> bool:
        """Tell whether the engine found every rate within its limit."""
        return bool((solution.figures <= self.problem.targets.limits).all())

    @property
    def saving_by_giving_up(self) -> float | None:
        """About the share of the mean n that giving up saves, if both kinds of rule exist."""
        if not self.problem.has_chain or self.rough_plain.breach or self.rough_giving_up.breach:
            return None
        return max(1 - self.rough_giving_up.figures[MEAN_N] / self.rough_plain.figures[MEAN_N], 0)

    @cached_property
    def rough_plain(self) -> Candidate:
        """The cheapest rule on a few of the looks."""
        report("Searching", 1, 10)
        near = replace(self.fixed, last=int(self.schedule.looks[-1]))
        return self._rough.cheapest(near, scan=True)

    @cached_property
    def rough_giving_up(self) -> Candidate:
        """The cheapest rule on a few of the looks, if it may give up."""
        report("Searching", 3, 10)
        near = self.fixed if self.rough_plain.breach else self.rough_plain
        return self._rough.without_h0().cheapest_giving_up(near, scan=True)

    @cached_property
    def _rough(self) -> Search:
        looks = self.schedule.looks
        most = _ROUGH_LOOKS if self.problem.has_chain else self.problem.most_looks
        return replace(self._search_on(_thinned(looks, most)), tolerance=0.02)

    def _search(self, looks: Array) -> Search:
        if not self.problem.has_chain or self._rough.runner.looks.size == self.schedule.looks.size:
            return replace(self._rough, tolerance=0.002)
        return self._search_on(_thinned(looks, self.problem.most_looks))

    def _search_on(self, looks: Array) -> Search:
        runner = self.problem.runner(looks, self.thresholds.highest_h1)
        limits, fixed = self.problem.targets.limits, self.schedule.first_is_fixed
        return Search(runner, limits, self.thresholds, fixed, tolerance=0.002)

    def _from(self, near: Candidate, looks: Array) -> Array:
        """Leave out the looks that are far earlier than the first one of `near`."""
        return looks if self.schedule.first_is_fixed else looks[looks >= near.first / 2]

    def _confirmed(self, search: Search, near: Candidate, give_up: bool) -> Solution:
        limits, solutions = self.problem.targets.limits, []
        limited = np.isfinite(limits)
        # Simulated figures are first expected to be as far off as the margin that they get.
        noise = 0 if self.problem.has_chain else np.sqrt(limits / self.problem.studies)
        noise = np.where(limited, noise, 0)
        bias = 3.5 * noise
        for attempt in range(_ATTEMPTS):
            report("Searching", 5 + attempt, 6 + _ATTEMPTS)
            safety = (_GRID_ERROR * np.where(limited, limits, 0) + noise) * 1.7**attempt
            search = replace(search, limits=np.maximum(limits - bias - safety, limits / 20))
            near = search.cheapest_giving_up(near) if give_up else search.cheapest(near)
            solutions.append(self._solution(search, near))
            change = np.where(limited, solutions[-1].figures - near.figures, 0) - bias
            bias += change
            settled = (change > -0.02 * limits - 3 * noise).all()
            if (self.keeps_limits(solutions[-1]) or near.breach) and (settled or attempt > 1):
                break
        kept = [each for each in solutions if self.keeps_limits(each)]
        best = min(kept, key=lambda each: each.figures[MEAN_N], default=solutions[-1])
        return best if give_up else self._shortened(best)

    def _rule(self, found: Candidate) -> Rule:
        looks, step = self.schedule.looks, self.schedule.step
        chosen = looks[(looks >= found.first) & (looks <= found.last)].tolist()
        settings: dict[str, Any] = self.thresholds.settings(found.h1, found.h0, chosen)
        if best := found.giving_up:
            limit = "give_up_below" if self.problem.direction > 0 else "give_up_above"
            for name, by_n in (("give_up", best.ranges), (limit, best.effect_limits)):
                settings[name] = [*map(by_n.get, chosen[:-1]), None]
        if step is None:
            return Rule(looks=chosen, **settings)
        return Rule(found.first, found.last, step, **settings)

    def _solution(self, search: Search, found: Candidate) -> Solution:
        rule = self._rule(found)
        results = self.problem.results(rule)
        figures, bound = assured_figures(results)[:, -1], None
        covered = np.isin(rule.schedule(), search.runner.looks).all()
        if (
            found.giving_up
            and found.prices is not None
            and covered
            and results[0].method == "exact"
        ):
            rates = slice(MISSED_H1, None)
            limits = np.nan_to_num(self.problem.targets.limits[rates], posinf=0)
            # What the grids got wrong about this rule's priced cost measures their error.
            error = abs(found.prices @ (figures - found.figures))
            bound = float(found.giving_up.least_cost - found.prices[rates] @ limits - error)
        return Solution(found, rule, results, figures, bound)

    def _shortened(self, solution: Solution) -> Solution:
        """Drop last looks that the engine shows to be needless."""
        enough = (self.problem.targets.limits >= assured_figures(solution.results).T).all(axis=1)
        last = int(solution.rule.schedule()[enough.argmax()])
        if not enough.any() or last == solution.rule.last:
            return solution
        shorter = self._solution(self._rough, replace(solution.candidate, last=last))
        return shorter if self.keeps_limits(shorter) else solution


def _thinned(looks: Array, most: int) -> Array:
    """Return up to `most` of the looks, evenly spaced in √n, with the first and the last."""
    if looks.size <= most:
        return looks
    wanted = np.linspace(math.sqrt(looks[0]), math.sqrt(looks[-1]), most) ** 2
    return looks[np.unique(looks[:-1].searchsorted(wanted - 1e-6))]
