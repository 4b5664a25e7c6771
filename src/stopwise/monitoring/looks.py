"""Where in the data the looks fall, and the Bayes factor at each."""

from dataclasses import dataclass

import numpy as np

from stopwise.arrays import Array
from stopwise.data.sample import Sample
from stopwise.errors import InputError
from stopwise.evidence.test import Test
from stopwise.monitoring.trajectory import trajectory
from stopwise.rule import Rule

MAX_LOOKS_BY_GROUPS = 20_000_000


@dataclass(frozen=True, eq=False)
class Looks:
    """One entry per look."""

    n: Array
    """The planned size of group 1; without a rule, its actual size."""
    sizes: Array
    """The actual size of each group, shaped (groups, looks)."""
    row: Array
    """The data row on which the look falls, counted from 1 below the header."""
    used: Array
    """How many observations it uses."""
    log_bf: Array
    """Log BF10; NaN while there is none, as when all values so far are equal."""


def planned_looks(test: Test, sample: Sample, rule: Rule) -> Looks:
    """Look at the first observation, or batch, at which every group has its planned size."""
    members = [np.flatnonzero(sample.group == j) for j in range(test.model.layout.groups)]
    n = rule.looks_up_to(len(members[0]))
    # Planned sizes never fall, so the looks that the data reach come first.
    needed = [np.asarray(size, dtype=int) for size in test.model.sizes(n)]
    count = min(np.sum(size <= len(rows)) for size, rows in zip(needed, members, strict=True))
    arrivals = [rows[size[:count] - 1] for size, rows in zip(needed, members, strict=True)]
    used = np.max(arrivals, axis=0) + 1
    if sample.batch_ends is not None:
        used = sample.batch_ends[sample.batch_ends.searchsorted(used)]
    return looks_at(test, sample, n[:count], used)


def looks_at(test: Test, sample: Sample, n: Array, used: Array) -> Looks:
    """Look at the first `used` observations, for each planned `n`."""
    _check_count(test, len(used))
    log_bf = trajectory(test, sample.values, sample.group, used) if len(used) else np.empty(0)
    return Looks(n, _sizes(test, sample, used), sample.rows[used - 1], used, log_bf)


def every_row(test: Test, sample: Sample) -> Looks:
    """Look at every observation, or batch, from the first that has a Bayes factor."""
    used = np.arange(1, len(sample.rows) + 1) if sample.batch_ends is None else sample.batch_ends
    _check_count(test, len(used))
    log_bf = trajectory(test, sample.values, sample.group, used)
    first = np.isfinite(log_bf).argmax()
    sizes = _sizes(test, sample, used[first:])
    return Looks(sizes[0], sizes, sample.rows[used[first:] - 1], used[first:], log_bf[first:])


def _check_count(test: Test, looks: int) -> None:
    if looks > (most := MAX_LOOKS_BY_GROUPS // test.model.layout.groups):
        raise InputError(
            f"That makes {looks:,} looks, and the limit for {test.model.layout.groups} groups is "
            f"{most:,}. Give a rule with `n_min` and a larger `step`.",
            "step",
        )


def _sizes(test: Test, sample: Sample, used: Array) -> Array:
    return np.array(
        [np.cumsum(sample.group == j)[used - 1] for j in range(test.model.layout.groups)]
    )
