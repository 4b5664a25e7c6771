"""Searches along one variable of a costly probability."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from scipy import special

from stopwise.arrays import Array
from stopwise.engines.result import DesignResult

Real = TypeVar("Real", float, Array)
FLAT = 0.004
"""A share of the mean n that is not worth a further search."""
STANDARD_ERRORS = 3.5
"""The margin of a simulated probability. It allows for picking the luckiest of many trials."""


def margin(result: DesignResult, probability: Real) -> Real:
    """Return how far the truth may lie from `probability`, which `result` gave."""
    if result.studies is None:
        return 2 * np.max(result.error)
    variance = np.abs(probability * (1 - probability)) + 1 / result.studies
    return STANDARD_ERRORS * np.sqrt(variance / result.studies)


def probit(probability: Real) -> Real:
    """Return the normal quantile, on which scale power is nearly linear in √n."""
    return special.ndtri(np.clip(probability, 1e-9, 1 - 1e-9))


def smallest(surplus: Callable[[int], float], start: int, low: int, high: int) -> int | None:
    """Return where a rising `surplus` is 0, or first above it; None if it is still below at `high`.

    The steps are secants in the log of the setting, on which scale a probit is nearly straight.
    They move fourfold at most, and bisect the bracket if they leave it or gain too little.
    """
    short, enough, setting = low - 1, high + 1, min(max(start, low), high)
    before: tuple[int, float] | None = None
    while enough - short > 1:
        if (value := surplus(setting)) == 0:
            return setting
        short, enough = (setting, enough) if value < 0 else (short, setting)
        guess = setting * (2 if value < 0 else 0.7)
        if before and (slope := (value - before[1]) / math.log(setting / before[0])) > 0:
            guess = setting * math.exp(min(max(-value / slope, -1.4), 1.4))
        stalled = before is not None and abs(value) > abs(before[1]) / 2
        if low <= short and enough <= high and (stalled or not short < guess < enough):
            guess = math.sqrt(short * enough)
        before, setting = (setting, value), min(max(round(guess), short + 1), enough - 1)
    return enough if enough <= high else None


def lowest(
    room: Callable[[float], float],
    start: float,
    ends: Sequence[float],
    tolerance: float,
    slope: float = 1,
) -> tuple[float, float]:
    """Return an x within `ends` at which a rising `room` is at least 0, or else the upper end.

    The x is the lower end, or has at most `tolerance` of room, or lies within `tolerance` of a
    failure. The steps are secants that begin with `slope`. The last slope is returned too, with
    which a nearby problem takes about two calls.
    """
    (low, high), last = ends, None
    x, below, above, stride = min(max(start, low), high), -math.inf, math.inf, 0.4
    while True:
        value = room(x)
        below, above = (below, x) if value >= 0 else (x, above)
        if last:
            slope = max((value - last[1]) / (x - last[0]), 1e-9)
        if 0 <= value <= tolerance or above == low or below == high or above - below <= tolerance:
            return min(above, high), min(max(slope, 0.2), 20)
        stalled = last is not None and abs(value) > abs(last[1]) / 2 and value * last[1] > 0
        last, step = (x, value), (tolerance / 2 - value) / slope
        step = math.copysign(max(abs(step), tolerance / 2), step)
        if math.isinf(above - below):
            x, stride = min(max(x + min(max(step, -stride), stride), low), high), 3 * stride
        else:
            x = x + step if below < x + step < above and not stalled else (below + above) / 2


def descend(f: Callable[[int], float], start: int, stride: int, low: int, high: int) -> int:
    """Return a local minimum of f in [low, high], by steps that halve until f is `FLAT`."""
    best = min(max(start, low), high)
    while stride:
        sides = {max(best - stride, low), min(best + stride, high)}
        if f(side := min(sides, key=f)) < f(best) - FLAT / 10:
            best = side
        elif max(map(f, sides)) < f(best) + FLAT:
            break
        else:
            stride //= 2
    return best
