"""Whether rows were sorted after collection, so that their order is not the study's history.

If the order of the rows is random, n values that fall into sets of t1, t2, … equal ones are in
rising order with probability t1!·t2!·…/n!. Only an order that is *perfectly* sorted, and too
improbable for chance, counts: drift, streaks and alternating batches do not.
"""

import math

import numpy as np
from scipy import special

from stopwise.arrays import Array
from stopwise.data.sample import Sample
from stopwise.monitoring.result import Followed

_WHOLE = math.log(1e-3)
"""The log chance below which a wholly sorted column is no accident."""
_CERTAIN = math.log(1e-8)
"""The same for a sorted opening, which can come about in more ways, and to withdraw a decision."""


def sorted_by(sample: Sample, count: int | None = None, limit: float = _WHOLE) -> str | None:
    """Return what the first `count` observations are sorted by, in words, or None."""
    if sample.batch_ends is not None:  # the observations of a batch have no order
        return None
    if sample.group_column and _in_groups(sample.group[:count], limit):
        return f"group ({sample.group_column!r})"
    return _sorted_column(sample, count, limit)


def is_history(one: Followed, last: int | None, ended: bool) -> bool:
    """Return whether the looks of a rule stand, up to the `last`; without a rule that is None.

    A study that has `ended` is judged on the data that it had then, so that later participants
    cannot withdraw its decision unless chance could not have produced their order.
    """
    test, sample, looks = one.evidence.test, one.sample, one.looks
    if sample.order_column or (one.sorted_by is None and sample.batch_ends is None):
        return True
    if last is None or sample.batch_ends is not None:
        return False
    total, taken = len(sample.rows), slice(last + 1)
    if (looks.used[taken] == total).all():  # one look at all data needs no order
        return True
    as_planned = (looks.sizes[:, taken] == test.model.sizes(looks.n[taken])).all()
    if as_planned and not _sorted_column(sample, total, _WHOLE):  # only the groups are sorted
        return True
    if not ended or sorted_by(sample, total, _CERTAIN):
        return False
    return bool(looks.used[0] == looks.used[last]) or not sorted_by(sample, looks.used[last])


def _sorted_column(sample: Sample, count: int | None, limit: float) -> str | None:
    group, (*predictors, outcome) = sample.group[:count], sample.values[:count].T
    for name, x in zip(sample.columns, predictors, strict=False):
        # A covariate may follow the order of collection, as when a second site opens.
        if not sample.covariates and _log_chance(x) < limit and not _is_counter(x):
            return repr(name)
    columns = dict(zip(map(repr, sample.part_names), sample.parts[:count].T, strict=True))
    if columns:
        columns["the difference"] = np.round(outcome / (np.abs(outcome).max() or 1), 9)
    else:
        columns[repr(sample.columns[-1])] = outcome
    for name, x in columns.items():
        if _log_chance(x) < limit or _opens_sorted(x):
            return name
        parts = [x[group == j] for j in range(len(sample.groups))]
        if sum(map(_log_chance, parts)) < limit or any(map(_opens_sorted, parts)):
            return f"{name} within groups"
    return None


def _is_counter(x: Array) -> bool:
    """Whether sorted values rise by themselves, as 1, 2, 3, 5, 6 does with one row left out."""
    steps = np.abs(np.diff(x))
    return bool(steps.all() and np.isclose(steps[:6], steps[:6].min(), atol=0).sum() > 2)


def _in_groups(group: Array, limit: float) -> bool:
    """Whether each group comes in one piece, but perhaps for some mixed rows added later."""
    starts = np.flatnonzero(np.diff(group, prepend=-1))
    count = len(np.unique(group[starts]))
    runs = np.diff(starts, append=len(group))[:count]
    if len(np.unique(group[starts[:count]])) < count:
        return False
    chance = math.lgamma(count + 1) + _log_share(runs)
    if len(starts) == count:
        return chance < limit
    return chance < _CERTAIN and runs.sum() > 2 / 3 * len(group) and len(starts) > 2 * count


def _opens_sorted(x: Array) -> bool:
    """Whether a good part is sorted, as when rows were added later or sites sorted apart."""
    length = _sorted_length(x)
    return length >= len(x) / 10 and _log_chance(x[:length]) < _CERTAIN


def _sorted_length(x: Array) -> int:
    """Return the length of the longest opening that only rises or only falls."""
    steps = np.diff(x)
    return 1 + max(int(np.append(turns, True).argmax()) for turns in (steps < 0, steps > 0))


def _log_chance(x: Array) -> float:
    """Return the log chance that a random order of `x` is sorted; infinite if `x` is not."""
    if _sorted_length(x) < len(x):
        return math.inf
    ties = np.diff(np.flatnonzero(np.diff(x, prepend=np.nan, append=np.nan)))
    return min(0, math.log(2) + _log_share(ties))


def _log_share(ties: Array) -> float:
    """Return log t1!·t2!·…/n!, or 0 if just one value stands out.

    People look at their data right after a rare event, so it often is the last row.
    """
    if ties.sum() - ties.max(initial=0) < 2:
        return 0
    return float(special.gammaln(ties + 1).sum() - special.gammaln(ties.sum() + 1))
