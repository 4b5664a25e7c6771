"""Arithmetic on raw data that survives a huge common offset."""

from collections.abc import Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from stopwise.arrays import Array, Numeric
from stopwise.errors import numbers


def rescaled(standard: Array, nuisance: Mapping[str, Numeric]) -> Array:
    """Move data shaped (studies, rows), in place, to each study's `mean` and `sigma`, if given."""
    if "sigma" in nuisance:
        standard *= np.reshape(numbers("sigma", nuisance["sigma"], 1e-100, 1e100), (-1, 1))
    if "mean" in nuisance:
        standard += np.reshape(numbers("mean", nuisance["mean"]), (-1, 1))
    return standard


class Moments(NamedTuple):
    """Those of one group at each look. Before its first value, the mean and squares are NaN."""

    n: Array
    mean: Array
    squares: Array
    """The sum of squared deviations."""
    magnitude: Array
    """About how large the values are, which sets their rounding."""

    @classmethod
    def of(cls, x: Array, ends: Array, origin: Numeric = 0) -> "Moments":
        """Summarise the first `ends` values of `x`, skipping any NaN; the mean is from `origin`."""
        first, missing, n = first_value(x), np.isnan(x), ends
        centred = x - first
        if np.count_nonzero(missing):
            centred[missing], n = 0, running_sum(~missing, ends)
        total = running_sum(centred, ends)
        shift = total / positive(n)
        squares = running_sum(np.square(centred, out=centred), ends) - total * shift
        return cls(n, first - origin + shift, squares, np.abs(first))


def by_group(values: Array, group: Array, ends: Array, groups: int) -> list[Moments]:
    """Return each group's moments in one column of `values`, with means from its `first_value`."""
    x, origin = values[..., 0], first_value(values[..., 0])
    if groups == 1:
        return [Moments.of(x, ends, origin)]
    members = (group == index for index in range(groups))
    return [Moments.of(x.compress(m, -1), running_sum(m, ends), origin) for m in members]


def first_value(x: Array) -> Array:
    """Return the first value along the last axis that is not NaN."""
    if not x.shape[-1]:
        return np.zeros((*x.shape[:-1], 1))
    if not np.count_nonzero(np.isnan(x[..., 0])):
        return x[..., :1]
    return np.take_along_axis(x, np.isnan(x).argmin(axis=-1, keepdims=True), axis=-1)


def error_squares(*groups: Moments) -> Array:
    """Return the squares within `groups`, or NaN where rounding could explain them.

    Differences such as 0.3 - 0.2 and 0.2 - 0.1 disagree in their last bits, which is no variance.
    """
    rounding = (1e-15 * reduce(np.maximum, (g.magnitude for g in groups))) ** 2
    squares = sum(g.squares for g in groups)
    return np.where(squares > sum(g.n for g in groups) * rounding, squares, np.nan)


def running_sum(x: Array, ends: Array) -> Array:
    """Return the sum of the first `ends` values along the last axis of `x`."""
    start = ends.min(initial=x.shape[-1])
    terms = np.concatenate([x[..., :start].sum(axis=-1, keepdims=True), x[..., start:]], axis=-1)
    return terms.cumsum(axis=-1, out=terms).take(ends - start, axis=-1)


def positive(x: Numeric) -> Array:
    """Return `x` with NaN wherever it is not above 0, so that it is safe to divide by."""
    return np.where(x > 0, x, np.nan)
