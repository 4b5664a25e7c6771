"""Searches along one variable of a costly function."""

import math
from collections.abc import Callable

_FLAT = 0.004
"""A function that differs by less than this on both sides has no better minimum worth finding."""


def smallest(surplus: Callable[[int], float], start: int, low: int, high: int) -> int | None:
    """Return an i in [low, high] with surplus(i) ≥ 0 > surplus(i - 1), or None if `high` fails.

    It doubles or halves from `start` to bracket the crossing, then closes in by false position
    with the Illinois rule, so a smooth function takes about six calls in all.
    """
    below = above = min(max(start, low), high)
    short = spare = surplus(above)
    while spare < 0:
        if above == high:
            return None
        below, short = above, spare
        above = min(2 * above, high)
        spare = surplus(above)
    while short >= 0:
        if below == low:
            return low
        above, spare = below, short
        below = max(below // 2, low)
        short = surplus(below)
    moved = 0
    while above - below > 1:
        share = short / (short - spare) if abs(moved) < 3 else 0.5
        i = min(max(round(below + share * (above - below)), below + 1), above - 1)
        if (value := surplus(i)) >= 0:
            above, spare, moved = i, value, max(moved, 0) + 1
            short /= 2 if moved > 1 else 1
        else:
            below, short, moved = i, value, min(moved, 0) - 1
            spare /= 2 if moved < -1 else 1
    return above


def lowest(
    room: Callable[[float], float],
    start: float,
    ends: tuple[float, float],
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
    """Return a local minimum of f in [low, high], by steps that halve until f is flat."""
    best = min(max(start, low), high)
    while stride:
        sides = {max(best - stride, low), min(best + stride, high)}
        if f(side := min(sides, key=f)) < f(best) - _FLAT / 10:
            best = side
        elif max(map(f, sides)) < f(best) + _FLAT:
            break
        else:
            stride //= 2
    return best
