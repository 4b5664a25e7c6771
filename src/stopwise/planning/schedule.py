"""The looks that a planned rule may use."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stopwise.arrays import Array
from stopwise.errors import InputError, whole
from stopwise.evidence.test import Test
from stopwise.rule import MAX_N, Rule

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


class GivenLooks(NamedTuple):
    """What the user fixed about the looks."""

    n_min: int | None
    step: int | None
    n_max: int | None
    looks: Sequence[int] | None

    def checked(self, test: Test) -> "GivenLooks":
        """Return these settings as whole numbers, or refuse them."""
        n_min, step, n_max, looks = self
        step = None if step is None else whole("step", step, 1, MAX_N)
        if looks is None and n_min is None:
            n_max = None if n_max is None else whole("n_max", n_max, test.model.min_n, MAX_N)
            return GivenLooks(None, step, n_max, None)
        rule = Rule(n_min, n_max, step or 1, looks=looks)
        test.check_rule(rule)
        return GivenLooks(rule.n_min, step, rule.n_max, rule.looks)

    def schedules(self, test: Test, fixed_n: int, single_steps: int) -> list[Schedule]:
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
        earliest = max(min(_USUAL_FIRST_LOOK, fixed_n / 2), test.model.min_n)
        first = self.n_min or min(step * math.ceil(earliest / step), n_max)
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


def thinned(looks: Array, most: int) -> Array:
    """Return up to `most` of the looks, closer at first, when most studies end."""
    if looks.size <= most:
        return looks
    wanted = np.linspace(looks[0] ** 0.25, looks[-1] ** 0.25, most) ** 4
    return looks[np.unique(looks[:-1].searchsorted(wanted * (1 - 1e-9)))]
