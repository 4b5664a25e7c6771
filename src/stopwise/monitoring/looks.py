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


def looks_of(test: Test, sample: Sample, rule: Rule | None) -> Looks:
    """Look at the first observation, or batch, at which every group has its planned size.

    Without a rule, look at each from the first that has a Bayes factor.
    """
    if rule is None:
        used = np.arange(len(sample.rows)) + 1 if sample.batch_ends is None else sample.batch_ends
        looks = looks_at(test, sample, None, used)
        first = np.isfinite(looks.log_bf).argmax()
        return Looks(*(part[..., first:] for part in vars(looks).values()))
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


def looks_at(test: Test, sample: Sample, n: Array | None, used: Array) -> Looks:
    """Look at the first `used` observations, for each planned `n` if there is a plan."""
    groups = test.model.layout.groups
    if used.size > (most := MAX_LOOKS_BY_GROUPS // groups):
        raise InputError(
            f"That makes {used.size:,} looks, and the limit for {groups} groups is {most:,}. Give "
            "a rule with `n_min` and a larger `step`.",
            "step",
        )
    log_bf = trajectory(test, sample.values, sample.group, used) if used.size else np.empty(0)
    sizes = np.array([np.cumsum(sample.group == j)[used - 1] for j in range(groups)])
    return Looks(sizes[0] if n is None else n, sizes, sample.rows[used - 1], used, log_bf)
