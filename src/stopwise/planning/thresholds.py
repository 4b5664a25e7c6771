"""The thresholds that a planned rule may have."""

import math
from typing import Any, NamedTuple

import numpy as np

from stopwise.arrays import Array
from stopwise.errors import InputError, number
from stopwise.planning.schedule import GivenLooks
from stopwise.rule import MAX_THRESHOLD, Rule, Threshold, threshold


class Thresholds(NamedTuple):
    """The least and the most that each threshold may be; the same if it is fixed."""

    h1: tuple[float, float]
    h0: tuple[float, float]
    by_look: Rule | None = None
    """A rule with the thresholds that were given look by look. The pairs then hold the last."""

    @property
    def highest_h1(self) -> float:
        """The highest BF10 at which a study may go on."""
        listed = self.by_look.h1 if self.by_look else None
        return max(h or MAX_THRESHOLD for h in listed) if isinstance(listed, tuple) else self.h1[1]

    def settings(self, h1: float, h0: float, looks: list[int]) -> dict[str, Threshold]:
        """Return the thresholds of a rule on `looks`, as `Rule` takes them."""
        found: dict[str, Threshold] = {"h1": h1, "h0": h0 if math.isfinite(h0) else None}
        given = self.by_look.at_looks(looks).settings() if self.by_look else {}
        return found | {name: given[name] for name in found if isinstance(given.get(name), tuple)}

    def bounds(self, h1: float, h0: float, looks: Array) -> Array:
        """Return the values of log BF10 that stop for H0 and for H1, shaped (2, looks)."""
        found = np.outer([-math.log(h0), math.log(h1)], np.ones(looks.size))
        if rule := self.by_look:
            listed = [isinstance(rule.h0, tuple), isinstance(rule.h1, tuple)]
            found[listed] = np.array(rule.bounds(looks)[:2])[listed]
        return found


def allowed(h1: Threshold, h0: Threshold, least: float, given: GivenLooks) -> Thresholds:
    """Return the thresholds that were given, and the others from `least` on."""
    free = number("min_threshold", least, 1, 1e6, strict=True), MAX_THRESHOLD
    never_h0, by_look = isinstance(h0, float) and h0 == math.inf, None
    h0 = None if never_h0 else h0
    if any(isinstance(h, list | tuple | np.ndarray) for h in (h1, h0)):
        if given.looks is None and None in (given.n_min, given.n_max):
            raise InputError("Thresholds by look need `looks`, or `n_min` and `n_max`.", "looks")
        by_look = Rule(given.n_min, given.n_max, given.step or 1, h1, h0, given.looks)
        h1, h0 = by_look.h1, by_look.h0

    def ends(name: str, value: Any) -> tuple[float, float]:
        last = threshold(name, [h for h in value if h][-1] if isinstance(value, tuple) else value)
        return (last, last) if last else free

    return Thresholds(ends("h1", h1), (math.inf, math.inf) if never_h0 else ends("h0", h0), by_look)
