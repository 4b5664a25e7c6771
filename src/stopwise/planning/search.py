"""The search for the cheapest rule.

One run of an engine gives the cost and error rates of a first look and two thresholds for every
last look at once. These vary smoothly with the three settings, so a radial basis interpolant
through the runs so far says where to run next (Regis and Shoemaker, 2007). The interpolant only
proposes: every rule that is returned has been run.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stopwise.arrays import Array
from stopwise.planning.bracket import smallest
from stopwise.planning.goal import COST, FALSE_H0, FALSE_H1, MISS, Goal
from stopwise.planning.margins import SEED
from stopwise.progress import report
from stopwise.rule import MAX_N, Rule

TIE = 0.01
"""Rules whose cost is within this share of the best count as equally cheap."""
_PENALTY = 50
"""The price of breaking a limit, per unit of log rate: more than any limit is worth."""
_CUSHION = 0.25
"""Rates are modelled as log(rate / limit + cushion), which stays smooth as they fall to 0."""
_REACH = 0.8
_TYPICAL_RUNS = 30

Objective = Callable[[Array, Array], Array]
"""Maps scores (settings, 5, looks) and last looks (settings, looks) to what is minimised."""


class Setting(NamedTuple):
    n_min: int
    h1: float
    h0: float


class Search:
    """Rules that look every `step`, for up to `span` more, in a problem of about `size`."""

    def __init__(self, goal: Goal, size: int, step: int, span: int) -> None:
        self.goal, self.size, self.step = goal, size, step
        self.looks = min(span, (goal.n_max or MAX_N) - goal.test.model.min_n) // step + 2
        self.runs: dict[Setting, Array] = {}
        self.rng = np.random.default_rng(SEED)
        # With few counts, rates jump from one first look to the next and defy interpolation.
        self.erratic = goal.test.model.layout.binary and size <= 60
        # How far the interpolant may overstate the log cost between runs.
        self.doubt = min((13 if goal.test.model.layout.binary else 3) / size, 0.3)

    def cheapest(self, fixed: Setting, near: Setting | None = None) -> Rule | None:
        """Return the cheapest rule that meets the goal, given the `fixed` design, or None.

        The search is narrower if the answer is known to be `near` some setting.
        """
        start = near or self._start(fixed)
        self._poll(start, np.diag([0.2, 0.3, 0.1] if near else [0.6, 0.6, 0.25]))
        if len({setting.n_min for setting in self.runs}) == 1:  # the interpolant needs two
            self._run(start._replace(n_min=start.n_min + 1))
        self._descend(_cost)
        self._poll(self._best(_cost)[0], np.array([[0, 0, 0.12]]))
        for _ in range(4):
            centre, merit = self._best(_cost)
            for first in self._other_firsts(centre):
                if self.erratic and self.step > 1:  # and so cheap to run
                    self._climb(centre._replace(n_min=first), "h1", 1.06, self._false_h1_share)
                self._descend(_cost, first)
            self._descend(_cost)
            if self._best(_cost)[1] > merit - TIE / 2:
                break
        self._run(fixed)
        feasible = self._feasible()
        return (
            self._rule(np.where(feasible, self._figures()[:, COST], np.inf))
            if feasible.any()
            else None
        )

    def shortest(self) -> Rule:
        """Return the rule with the earliest last look among those about as cheap as the best."""

        def length(scores: Array, last: Array) -> Array:
            excess = scores[:, COST] - np.log(self._budget())
            return np.log(last) + _PENALTY * (_breach(scores[:, MISS:]) + np.maximum(excess, 0))

        self._descend(length)
        for distance in (0.1, 0.2):  # a later first look is what buys an earlier last one
            later = self._encode(np.array([self._best(length)[0]])) + np.array([distance, 0, 0])
            self._descend(length, min(int(self._round(later)[0, 0]), self.goal.n_max or MAX_N))
        self._descend(length)
        cost, last = self._figures()[:, COST], self._last(self._settings())
        allowed = self._feasible() & (cost <= self._budget())
        return self._rule(np.where(allowed, last + cost / (last + 1), np.inf))

    def strongest(self) -> Rule:
        """Return the rule with the most power among those that keep the other limits."""
        self._descend(_miss)
        return self._rule(self._merit(_miss, self._scores(), self._settings()))

    def _run(self, setting: Setting) -> Array:
        if setting not in self.runs:
            report("Searching", len(self.runs), max(_TYPICAL_RUNS, len(self.runs) + 5))
            last = min(setting.n_min + (self.looks - 1) * self.step, MAX_N)
            figures = self.goal.measure(Rule(setting.n_min, last, self.step, *setting[1:]))
            self.runs[setting] = np.pad(figures, [(0, 0), (0, self.looks - len(figures.T))], "edge")
        return self.runs[setting]

    # Moves

    def _start(self, fixed: Setting) -> Setting:
        """Return a setting whose H0 threshold is about as low as the goal allows.

        Far above that nothing stops for H0, and the cost has no slope to follow.
        """
        goal = self.goal
        limits = np.minimum(goal.max_false_h0, [0.7 * (1 - goal.power), 1])
        start = Setting(round(self.size / 3), 2 * fixed.h1, goal.min_threshold)
        return self._climb(start, "h0", 1.25, lambda rates: np.max(rates[FALSE_H0:] / limits))

    def _climb(
        self, setting: Setting, name: str, ratio: float, share: Callable[[Array], float]
    ) -> Setting:
        """Return `setting` with the lowest threshold `name`, in steps of `ratio`, that is enough.

        Enough means that `share` of the figures is at most 1, at the first look with the power.
        """

        def at(rung: int) -> Setting:
            value = self.goal.min_threshold * ratio ** (rung - 1)
            wanted = np.array([list((setting._asdict() | {name: value}).values())])
            return _setting(self._round(self._encode(wanted))[0])

        def room(rung: int) -> float:
            figures = self._run(at(rung))
            look = np.argmax(figures[MISS] <= max(1 - self.goal.power, figures[MISS, -1]))
            return -np.log(share(figures[:, look]))

        top = round(np.log(1e9) / np.log(ratio))
        return at(smallest(room, 2, 1, top) or top)

    def _false_h1_share(self, figures: Array) -> float:
        return figures[FALSE_H1] / self.goal.max_false_h1

    def _poll(self, centre: Setting, offsets: Array) -> None:
        """Run the neighbours of `centre`, so that the interpolant learns the slopes there."""
        for row in self._round(self._encode(np.array(centre)) + np.vstack([offsets, -offsets])):
            self._run(_setting(row))

    def _other_firsts(self, centre: Setting) -> list[int]:
        """Return first looks near and far: whole batches make the cost uneven along them."""
        points = self._encode(np.array(centre)) + np.outer([-0.8, -0.3, 0.3, 0.8], [1, 0, 0])
        batches = np.r_[-3, -2, np.linspace(-1, 1, 11), 2]
        firsts = np.r_[self._round(points)[:, 0], centre.n_min + self.step * batches]
        if self.erratic:
            firsts = np.r_[firsts, np.linspace(1, 0.8 * self.size, 16)]
        whole = np.unique(firsts.round().astype(int)).tolist()
        return [n for n in whole if self.goal.test.model.min_n <= n <= (self.goal.n_max or MAX_N)]

    def _descend(self, objective: Objective, first: int | None = None) -> None:
        """Run what the interpolant proposes until it promises no more, perhaps at one `first` look.

        A first look that has hardly been run gets a chance even if it promises a little less.
        """
        for _ in range(4 if first else 10):
            centre, merit = self._best(objective)
            proposal, promise = self._propose(objective, centre, first)
            tries = sum(setting.n_min == first for setting in self.runs)
            doubt = self.doubt / 3**tries if first and tries < 3 else 0
            if proposal in self.runs or promise > merit + doubt - 1e-3:
                return
            self._run(proposal)

    def _propose(
        self, objective: Objective, centre: Setting, first: int | None
    ) -> tuple[Setting, float]:
        """Minimise the interpolant near `centre` by the cross-entropy method."""
        from scipy.interpolate import RBFInterpolator

        model = RBFInterpolator(self._encode(self._settings()), self._scores(), kernel="cubic")
        elite = np.array([centre._replace(n_min=first or centre.n_min)])
        origin, shape = self._encode(elite[0]), np.diag([first is None, 1, 1]) * _REACH / 3
        # Limits are lenient at first, so that the method finds narrow pockets that keep them.
        for strictness in (0.02, 0.05, 0.2, 1, 1, 1, 1):
            moves = self.rng.standard_normal((100, len(shape))) @ shape
            points = np.clip(self._encode(elite[0]) + moves, origin - _REACH, origin + _REACH)
            settings = np.vstack([elite[:1], self._round(points)])
            scores = model(self._encode(settings))
            scores[:, MISS:] *= strictness
            merits = self._merit(objective, scores, settings).min(axis=1)
            elite = settings[np.argsort(merits, kind="stable")[:12]]
            shape = (self._encode(elite) - self._encode(elite[0])) / np.sqrt(len(elite))
        return _setting(elite[0]), merits.min()

    # Coordinates in which a unit is about the same change along each axis

    def _encode(self, settings: Array) -> Array:
        first = 3 * np.sqrt(settings[..., :1] / self.size)
        return np.concatenate([first, np.log(settings[..., 1:])], axis=-1)

    def _round(self, points: Array) -> Array:
        """Return the nearest settings that a rule may have."""
        first = np.round(self.size * (np.maximum(points[:, :1], 0) / 3) ** 2)
        ladder = self.goal.thresholds
        rungs = ladder[:-1].searchsorted(np.exp(points[:, 1:] - 1e-9))
        return np.hstack([np.clip(first, self.goal.test.model.min_n, MAX_N), ladder[rungs]])

    # The runs so far

    def _settings(self) -> Array:
        return np.array(list(self.runs))

    def _figures(self) -> Array:
        return np.array(list(self.runs.values()))

    def _scores(self) -> Array:
        """Return the log cost, and for each rate a score that is positive past its limit."""
        figures = self._figures()
        shares = figures[:, MISS:] / self.goal.limits[:, None]
        return np.log(np.hstack([figures[:, :MISS], (shares + _CUSHION) / (1 + _CUSHION)]))

    def _last(self, settings: Array) -> Array:
        return settings[:, :1] + self.step * np.arange(self.looks)

    def _affordable(self, settings: Array) -> Array:
        return self._last(settings) <= (self.goal.n_max or MAX_N)

    def _feasible(self) -> Array:
        return (self._scores()[:, MISS:] <= 0).all(axis=1) & self._affordable(self._settings())

    def _budget(self) -> float:
        return (1 + TIE) * self._figures()[:, COST][self._feasible()].min()

    def _merit(self, objective: Objective, scores: Array, settings: Array) -> Array:
        return np.where(self._affordable(settings), objective(scores, self._last(settings)), np.inf)

    def _best(self, objective: Objective) -> tuple[Setting, float]:
        merits = self._merit(objective, self._scores(), self._settings()).min(axis=1)
        return list(self.runs)[merits.argmin()], merits.min()

    def _rule(self, merits: Array) -> Rule:
        run, look = divmod(int(merits.argmin()), self.looks)
        n_min, h1, h0 = list(self.runs)[run]
        return Rule(n_min, n_min + look * self.step, self.step, h1, h0)


def _setting(row: Array) -> Setting:
    return Setting(int(row[0]), float(row[1]), float(row[2]))


def _breach(scores: Array) -> Array:
    """Return how far limits are broken, with a step that makes a near miss worth mending."""
    total = np.maximum(scores, 0).sum(axis=1)
    return total + 1e-3 * (total > 0)


def _cost(scores: Array, last: Array) -> Array:
    return scores[:, COST] + _PENALTY * _breach(scores[:, MISS:])


def _miss(scores: Array, last: Array) -> Array:
    return scores[:, MISS] + _PENALTY * _breach(scores[:, MISS + 1 :])
