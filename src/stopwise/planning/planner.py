"""From a rough search to a rule that the engine has confirmed.

A search on a few of the looks finds the neighbourhood, and one on all of them the rule. The engine
then runs that rule. Where its rates differ from the search's, the limits move by the difference
and the search is repeated. So the rates of a plan never rest on the grids.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from stopwise.arrays import Array
from stopwise.engines.result import DesignResult
from stopwise.planning.chain import Chain
from stopwise.planning.giving_up import GivingUpSearch
from stopwise.planning.problem import Problem
from stopwise.planning.schedule import Schedule, thinned
from stopwise.planning.search import Candidate, Search
from stopwise.planning.targets import FALSE_H1, MEAN_N, MISSED_H0, assured_figures
from stopwise.planning.thresholds import Thresholds
from stopwise.progress import report
from stopwise.rule import MAX_THRESHOLD, Rule

_ATTEMPTS = 6
_GRID_ERROR = np.array([0, 0.0015, 0.005, 0.003, 0.003, 0.0015])
"""The usual error of the grids in each row of the figures, as a share of its limit."""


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
        return self._refined(self.rough_plain, 1.3, self._search)

    def giving_up(self) -> Solution:
        """Like `plain`, for rules that give up."""
        h0 = _giving_up(self._rough).lowest_h0(near := self.rough_giving_up)
        near = near if near.h0 < MAX_THRESHOLD else replace(near, h0=h0)
        return self._refined(near, 1.1, lambda x: _giving_up(self._search(x, True)).with_h0(h0))

    def keeps_limits(self, solution: Solution) -> bool:
        """Tell whether the engine found every rate within its limit."""
        return bool((solution.figures <= self.problem.targets.limits).all())

    @property
    def saving_by_giving_up(self) -> float | None:
        """About the share of the mean n that giving up saves, if both kinds of rule exist."""
        if not self.problem.has_chain or self.rough_plain.breach:
            return None
        plain, giving_up = self.rough_plain, self.rough_giving_up
        # Giving up to avoid wrong stops is far easier between a few looks than between all.
        if giving_up.prices is not None and giving_up.prices[FALSE_H1:MISSED_H0].any():
            looks = self.schedule.looks
            search = self._search(looks[looks <= 1.3 * max(plain.last, giving_up.last)], True)
            plain = search.cheapest(plain)
            giving_up = _giving_up(search).without_h0().cheapest(giving_up)
        if plain.breach or giving_up.breach:
            return None
        return max(1 - float(giving_up.figures[MEAN_N] / plain.figures[MEAN_N]), 0)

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
        return _giving_up(self._rough).without_h0().cheapest(near, scan=True)

    @cached_property
    def _rough(self) -> Search:
        looks = thinned(self.schedule.looks, self.problem.most_looks.rough)
        runner = self.problem.runner(looks, self.thresholds.highest_h1)
        limits, fixed = self.problem.targets.limits, self.schedule.first_is_fixed
        return Search(runner, limits, self.thresholds, fixed, tolerance=0.02)

    def _search(self, looks: Array, give_up: bool = False) -> Search:
        """Return a finer search, on `looks` unless the rough one has all that it can."""
        problem, most = self.problem, self.problem.most_looks
        if not problem.has_chain or self.schedule.looks.size <= most.rough:
            return replace(self._rough, tolerance=0.002)
        looks = thinned(looks, most.giving_up if give_up else most.plain)
        runner = problem.runner(looks, self.thresholds.highest_h1, give_up)
        return replace(self._rough, runner=runner, tolerance=0.002, slopes={})

    def _refined(self, near: Candidate, longer: float, on: Callable[[Array], Search]) -> Solution:
        """Search the looks around those of `near`, and all of them if that is not enough."""
        looks = self.schedule.looks
        earliest = 0 if self.schedule.first_is_fixed else near.first / 2
        likely = looks[(looks >= earliest) & (looks <= longer * near.last)]
        if likely.size < looks.size and not near.breach:
            found = self._confirmed(on(likely), near)
            if self.keeps_limits(found):
                return found
        return self._confirmed(on(looks), near)

    def _confirmed(self, search: Search, near: Candidate) -> Solution:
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
            near = search.retuned(near) if attempt else search.finished(near)
            solutions.append(self._solution(search, near))
            change = np.where(limited, solutions[-1].figures - near.figures, 0) - bias
            bias += change
            settled = (change > -0.02 * limits - 3 * noise).all()
            if (self.keeps_limits(solutions[-1]) or near.breach) and (settled or attempt > 1):
                break
        kept = [each for each in solutions if self.keeps_limits(each)]
        best = min(kept, key=lambda each: each.figures[MEAN_N], default=solutions[-1])
        return best if near.giving_up else self._shortened(best)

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
        if isinstance(search, GivingUpSearch) and covered and results[0].method == "exact":
            bound = search.lower_bound(found, figures, self.problem.targets.limits)
        return Solution(found, rule, results, figures, bound)

    def _shortened(self, solution: Solution) -> Solution:
        """Drop last looks that the engine shows to be needless."""
        enough = (self.problem.targets.limits >= assured_figures(solution.results).T).all(axis=1)
        last = int(solution.rule.schedule()[enough.argmax()])
        # A searched h0 trades against the last look, which is then known only to 1%.
        slack = 0.01 * last if self.thresholds.h0[0] < self.thresholds.h0[1] else 0
        if not enough.any() or last + slack >= solution.candidate.last:
            return solution
        shorter = self._solution(self._rough, replace(solution.candidate, last=last))
        return shorter if self.keeps_limits(shorter) else solution


def _giving_up(search: Search) -> GivingUpSearch:
    assert isinstance(search.runner, Chain)
    return GivingUpSearch(**vars(search))
