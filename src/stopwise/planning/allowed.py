"""The looks and thresholds that a planned rule may have."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from stopwise.arrays import Array
from stopwise.errors import InputError, number, whole
from stopwise.evidence.joint import Joint
from stopwise.evidence.test import Test
from stopwise.rule import MAX_N, MAX_THRESHOLD, Range, Rule, Threshold, threshold

MAX_BATCHES = 2_000
"""The most batches that the fixed design may span."""
LONGEST = 3
"""A rule ends within this many fixed sample sizes."""
_USUAL_FIRST_LOOK = 20


class Schedule(NamedTuple):
    """The looks to choose from. A rule uses a run of them, which need not begin with the first."""

    looks: Array
    step: int | None
    """None if the looks were listed."""
    first_is_fixed: bool


class Thresholds(NamedTuple):
    """The least and the most that each threshold may be: the same if it is fixed, infinite for
    none. Of one that is given look by look, as in the rule `by_look`, they hold the last."""

    h1: Range
    h0: Range
    by_look: Rule | None = None

    @property
    def highest_h1(self) -> float:
        """The highest BF10 at which a study may go on."""
        listed = self.by_look and self.by_look.h1
        return max(h or MAX_THRESHOLD for h in listed) if isinstance(listed, tuple) else self.h1[1]

    def bounds(self, h1: float, h0: float, looks: Array) -> Array:
        """Return the values of log BF10 that stop for H0 and for H1, shaped (2, looks)."""
        found = np.outer([-math.log(h0), math.log(h1)], np.ones(looks.size))
        if rule := self.by_look:
            listed = [isinstance(rule.h0, tuple), isinstance(rule.h1, tuple)]
            found[listed] = np.array(rule.bounds(looks)[:2])[listed]
        return found

    def of_rule(self, h1: float, h0: float, looks: list[int]) -> list[Threshold]:
        """Return `h1` and `h0` for a `Rule` on `looks`."""
        given = self.by_look.at_looks(looks) if self.by_look else Rule(1)
        pairs = (given.h1, h1), (given.h0, h0 if math.isfinite(h0) else None)
        return [listed if isinstance(listed, tuple) else h for listed, h in pairs]


class Given(NamedTuple):
    """What the user fixed about the rule. None leaves a setting to the search."""

    h1: Threshold
    h0: Threshold
    n_min: int | None
    step: int | None
    n_max: int | None
    looks: Sequence[int] | None

    @property
    def by_look(self) -> bool:
        return any(isinstance(h, list | tuple | np.ndarray) for h in (self.h1, self.h0))

    def checked(self, test: Test | Joint, min_n: int) -> Self:
        """Return these settings with the looks as whole numbers, or refuse them."""
        _, _, n_min, step, n_max, looks = self
        if self.by_look and looks is None:
            if n_min is None or n_max is None:
                raise InputError(
                    "Thresholds by look need `looks`, or `n_min` and `n_max`.", "looks"
                )
            step = 1 if step is None else step
        step = None if step is None else whole("step", step, 1, MAX_N)
        if looks is None and n_min is None:
            n_max = None if n_max is None else whole("n_max", n_max, min_n, MAX_N)
            return self._replace(step=step, n_max=n_max)
        test.check_rule(rule := Rule(n_min, n_max, step or 1, looks=looks))
        return self._replace(n_min=rule.n_min, step=step, n_max=rule.n_max, looks=rule.looks)

    def thresholds(self, least: float) -> Thresholds:
        """Return the thresholds that were given, and the others from `least` on."""
        free = number("min_threshold", least, 1, 1e6, strict=True), MAX_THRESHOLD
        never_h0 = isinstance(self.h0, float) and self.h0 == math.inf
        h1, h0, rule = self.h1, None if never_h0 else self.h0, None
        if self.by_look:
            rule = Rule(self.n_min, self.n_max, self.step or 1, h1, h0, self.looks)
            h1, h0 = rule.h1, rule.h0

        def ends(name: str, h: Threshold) -> Range:
            last = threshold(name, [*filter(None, h)][-1] if isinstance(h, tuple) else h)
            return (last, last) if last else free

        return Thresholds(ends("h1", h1), (math.inf,) * 2 if never_h0 else ends("h0", h0), rule)

    def schedules(self, min_n: int, fixed_n: int, single_steps: int) -> list[Schedule]:
        """Return the looks to try in turn, given the n of the fixed design; see `usual_batch`."""
        if self.looks:
            return [Schedule(Rule(looks=self.looks).schedule(), None, first_is_fixed=True)]
        n_max = self.n_max or MAX_N
        size = min(fixed_n, n_max)
        usual = usual_batch(size, single_steps)
        step = self.step or usual
        if size > step * MAX_BATCHES:
            raise InputError(
                f"This study needs about n = {size:,}, which is more than {MAX_BATCHES:,} batches "
                f"of {step}. Raise `step` to {usual}, or leave it out.",
                "step",
            )
        first = self.n_min or min(usual_first_look(min_n, fixed_n, step), n_max)
        last = min(max(LONGEST * fixed_n + 10, first + step), n_max)
        tries = [np.arange(first, last + 1, step)]
        if tries[0][-1] < last == self.n_max:  # as in a rule, the last batch may be short
            tries = [*([] if self.n_min else tries), np.append(tries[0], last)]
        return [Schedule(looks, step, first_is_fixed=self.n_min is not None) for looks in tries]


def usual_batch(size: int, single_steps: int) -> int:
    """Return 1 for a study up to the size `single_steps`, and a round number for a larger one."""
    rounds = (digit * 10**power for power in range(8) for digit in (1, 2, 5))
    batches = min(single_steps, 100)
    return 1 if size <= single_steps else next(x for x in rounds if size <= x * batches)


def usual_first_look(min_n: int, fixed_n: int, step: int) -> int:
    """Return the first multiple of `step` from 20 on, or from half the fixed n if that is less."""
    return step * math.ceil(max(min(_USUAL_FIRST_LOOK, fixed_n / 2), min_n) / step)
