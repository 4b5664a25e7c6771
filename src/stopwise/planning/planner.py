"""From a rough search to a rule that the engine has confirmed.

A search on a few of the looks finds the neighbourhood, and one on all of them the rule. The engine
then runs that rule. Where its rates differ from the search's, the limits move by the difference
and the search is repeated. So the rates of a plan never rest on the grids.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stopwise.arrays import Array
from stopwise.models.base import SufficientModel
from stopwise.planning.allowed import Schedule, Thresholds
from stopwise.planning.bracket import STANDARD_ERRORS
from stopwise.planning.chain import Chain
from stopwise.planning.giving_up import GivingUpSearch
from stopwise.planning.induction import GiveUp
from stopwise.planning.paths import Paths
from stopwise.planning.problem import Problem
from stopwise.planning.result import Performance
from stopwise.planning.search import Candidate, Search
from stopwise.planning.targets import FALSE_H1, MEAN_N, MISSED_H0
from stopwise.progress import report
from stopwise.rule import MAX_THRESHOLD, Rule

_ATTEMPTS = 6
_ROUGH, _FINE = 0.02, 0.002
"""The tolerances of the two searches."""
_GRID_ERROR = np.array([0, 0.0015, 0.005, 0.003, 0.003, 0.0015])
"""The usual error of the grids in each row of the figures, as a share of its limit."""


class MostLooks(NamedTuple):
    """The most looks of the rough search, and of the fine one without and with giving up."""

    rough: int
    plain: int
    giving_up: int
    single_steps: int
    """The largest fixed n at which the batch is 1 by default."""


def most_looks(problem: Problem) -> MostLooks:
    """Return how many looks the searches run: fewer where each is costly."""
    model = problem.test.model
    if not problem.has_grids:
        most = 60 if isinstance(model, SufficientModel) else 20
        return MostLooks(most, most, 0, 20)
    if model.layout.binary and model.layout.groups > 1:
        return MostLooks(17, 120, 120, 40)
    return MostLooks(32, 300, 1_000, 200)


@dataclass(frozen=True)
class Planner:
    """The searches for one problem. `fixed` is its design with one look."""

    problem: Problem
    schedule: Schedule
    thresholds: Thresholds
    fixed: Candidate

    def plain(self) -> Performance:
        """Return the cheapest rule that never gives up, or the one nearest to the targets."""
        return self._refined(self._rough_plain, 1.3, lambda looks: self._fine(self._rough, looks))

    def giving_up(self) -> Performance:
        """Like `plain`, for rules that give up. A lower `h0` is preferred if it costs little."""
        rough, near = self._rough_giving_up
        h0 = rough.lowest_h0(near, self.thresholds.h0[0])
        near = near if near.h0 < MAX_THRESHOLD else replace(near, h0=h0)
        rough = rough.within(h0=(h0, self.thresholds.h0[1]))
        return self._refined(near, 1.1, lambda looks: self._fine(rough, looks))

    def saving_by_giving_up(self) -> float | None:
        """Return about the share of the mean n that giving up saves, if both rules exist."""
        if not self.problem.has_grids or (plain := self._rough_plain).breach:
            return None
        rough, best = self._rough_giving_up
        # Giving up to avoid wrong stops is far easier between a few looks than between all.
        if best.giving_up and best.giving_up.prices[FALSE_H1:MISSED_H0].any():
            looks = self.schedule.looks
            fine = self._fine(rough, looks[looks <= 1.3 * max(plain.last, best.last)])
            plain = replace(self._rough, runner=fine.runner, tolerance=_FINE).cheapest(plain)
            best = fine.cheapest(best)
        if plain.breach or best.breach:
            return None
        return max(1 - float(best.figures[MEAN_N] / plain.figures[MEAN_N]), 0)

    @cached_property
    def _rough(self) -> Search:
        problem, (looks, _, first_is_fixed) = self.problem, self.schedule
        on = problem, self.thresholds, _thinned(looks, most_looks(problem).rough)
        runner = Chain(*on, problem.direction) if problem.has_grids else Paths(*on)
        return Search(runner, problem.targets.limits, self.thresholds, first_is_fixed, _ROUGH)

    @cached_property
    def _rough_plain(self) -> Candidate:
        report("Searching", 1, 10)
        near = replace(self.fixed, last=int(self.schedule.looks[-1]))
        return self._rough.cheapest(near, scan=True)

    @cached_property
    def _rough_giving_up(self) -> tuple[GivingUpSearch, Candidate]:
        near = self.fixed if self._rough_plain.breach else self._rough_plain
        report("Searching", 3, 10)
        search = GivingUpSearch(**vars(self._rough))
        if self.problem.targets.power_h0 is None:  # giving up can stand in for any stop for H0
            search = search.within(h0=(self.thresholds.h0[1],) * 2)
        return search, search.cheapest(near, scan=True)

    def _fine(self, rough: Search, looks: Array) -> Search:
        """Return a finer search, on `looks` unless the `rough` one has all that it can."""
        problem, most = self.problem, most_looks(self.problem)
        if not problem.has_grids or self.schedule.looks.size <= most.rough:
            return replace(rough, tolerance=_FINE)
        gives_up = isinstance(rough, GivingUpSearch)
        looks = _thinned(looks, most.giving_up if gives_up else most.plain)
        chain = Chain(problem, self.thresholds, looks, problem.direction * gives_up)
        return replace(rough, runner=chain, tolerance=_FINE, slopes={})

    def _refined(
        self, near: Candidate, longer: float, on: Callable[[Array], Search]
    ) -> Performance:
        """Search the looks around those of `near`, and all of them if that is not enough."""
        looks = self.schedule.looks
        earliest = 0 if self.schedule.first_is_fixed else near.first / 2
        likely = looks[(looks >= earliest) & (looks <= longer * near.last)]
        if likely.size < looks.size and not near.breach:
            found = self._confirmed(on(likely), near)
            if found.meets(self.problem.targets):
                return found
        return self._confirmed(on(looks), near)

    def _confirmed(self, search: Search, near: Candidate) -> Performance:
        targets, tries = self.problem.targets, []
        limits = np.nan_to_num(targets.limits, posinf=0)
        # Simulated figures are first expected to be as far off as the margin that they get.
        noise = np.sqrt(limits / self.problem.studies) * (not self.problem.has_grids)
        bias = STANDARD_ERRORS * noise
        for attempt in range(_ATTEMPTS):
            report("Searching", 5 + attempt, 6 + _ATTEMPTS)
            safety = (_GRID_ERROR * limits + noise) * 1.7**attempt
            aimed = replace(search, limits=np.maximum(targets.limits - bias - safety, limits / 20))
            if not attempt or (again := aimed.retuned(near)).breach:
                again = aimed.finished(near)
            near, found = again, self.problem.performance(self._rule(again))
            tries.append((near, found))
            change = (found.figures()[:, -1] - near.figures) * (limits > 0) - bias
            bias += change
            settled = (change >= -0.02 * limits - 3 * noise).all()
            if (found.meets(targets) or near.breach) and (settled or attempt > 1):
                break
        kept = [each for each in tries if each[1].meets(targets)]
        near, found = min(kept, key=lambda each: each[1].mean_n, default=tries[-1])
        if not isinstance(search, GivingUpSearch):
            return self._shortened(near, found)
        if found.at_effect.studies or not np.isin(found.at_effect.looks, search.runner.looks).all():
            return found
        return replace(found, lower_bound=search.lower_bound(near, found.figures()[:, -1]))

    def _shortened(self, near: Candidate, found: Performance) -> Performance:
        """Drop last looks that the engine shows to be needless."""
        enough = found.at_effect.looks[(self.problem.targets.limits >= found.figures().T).all(1)]
        # A searched h0 trades against the last look, which is then known only to 1%.
        slack = 1.01 if self.thresholds.h0[0] < self.thresholds.h0[1] else 1
        if not enough.size or slack * enough[0] >= near.last:
            return found
        shorter = self.problem.performance(self._rule(replace(near, last=int(enough[0]))))
        return shorter if shorter.meets(self.problem.targets) else found

    def _rule(self, found: Candidate) -> Rule:
        looks, step, _ = self.schedule
        chosen = looks[(looks >= found.first) & (looks <= found.last)].tolist()
        h1, h0 = self.thresholds.of_rule(found.h1, found.h0, chosen)
        by_n = found.giving_up.give_ups if found.giving_up else {}
        ranges, limits = zip(*(by_n.get(n, GiveUp()) for n in chosen[:-1]), GiveUp(), strict=True)
        below, above = (limits, None) if self.problem.direction > 0 else (None, limits)
        rule = Rule(found.first, found.last, step) if step else Rule(looks=chosen)
        return replace(rule, h1=h1, h0=h0, give_up=ranges, give_up_below=below, give_up_above=above)


def _thinned(looks: Array, most: int) -> Array:
    """Return up to `most` of the looks, closer at first, when most studies end."""
    if looks.size <= most:
        return looks
    wanted = np.linspace(looks[0] ** 0.25, looks[-1] ** 0.25, most) ** 4
    return looks[np.unique(looks[:-1].searchsorted(wanted * (1 - 1e-9)))]
