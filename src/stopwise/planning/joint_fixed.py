"""The smallest single look that gives several hypotheses enough power together."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from stopwise.arrays import Array, Numeric
from stopwise.engines.design import SEED, design_each
from stopwise.engines.joint import Truth, count, default_studies, is_real
from stopwise.engines.joint_design import (
    checked_truth,
)
from stopwise.engines.simulation import standard_error
from stopwise.errors import InputError
from stopwise.evidence.joint import Joint
from stopwise.planning.bracket import smallest
from stopwise.planning.checks import check_power
from stopwise.planning.margins import probit
from stopwise.rule import MAX_N, Rule

STANDARD_ERRORS = 2
"""A simulated rate must meet its target by this much."""


def fixed_rule(
    joint: Joint, effect: Any, power: float, h1: float | None, h0: float | None
) -> tuple[Truth, Rule]:
    """Return the checked effects, and the smallest single look with this `power` under them."""
    if effect is None and h0 is not None:
        effect = joint.typical_null
    truth = checked_truth(joint, effect)
    if not all(is_real(test, truth[name]) for name, test in joint.tests.items()):
        h0 = h0 or h1 or 10
    rule = Rule(looks=[joint.min_n], h1=10 if h1 is None else h1, h0=h0)
    return truth, rule.at_looks([fixed_n(joint, rule, truth, check_power(power))])


def fixed_n(joint: Joint, rule: Rule, truth: Truth, power: float) -> int:
    """Return the smallest n with this power, at the thresholds of `rule`.

    For independent outcomes it follows from each hypothesis's own power. For correlated ones,
    those give bounds (Fréchet's), between which one simulation tries every n.
    """
    real = {name: is_real(test, truth[name]) for name, test in joint.tests.items()}
    every = joint.stop_when == "all"
    wanted = [name for name in real if every or real[name] or not any(real.values())]

    @cache
    def powers(n: int) -> Array:
        found = [
            design_each(
                joint.tests[name],
                joint.own_rule(name, rule, np.array([n])),
                [truth[name]],
            )[0]
            for name in wanted
        ]
        return np.array(
            [r.p_h1 if real[name] else r.p_h0 for name, r in zip(wanted, found, strict=True)]
        )

    def first_with(combined: Callable[[Array], Any]) -> int:
        most = MAX_N // joint.tests[joint.counted].model.layout.groups // 2
        n = smallest(lambda n: probit(combined(powers(n))) - probit(power), 32, joint.min_n, most)
        if n is None:
            raise InputError(
                f"No study up to n = {most:,} has `power` {power:g} for "
                f"{wanted[int(powers(most).argmin())]!r}. Lower `power`, or check its `effect`.",
                "power",
            )
        return n

    if not joint.correlated_pairs:
        return first_with(np.prod if every else lambda p: 1 - np.prod(1 - p))
    low = first_with(np.min if every else np.sum)
    high = first_with((lambda p: 1 - np.sum(1 - p)) if every else np.max)
    looks, studies = (
        np.unique(np.linspace(low, high, 100).round().astype(int)),
        default_studies(100),
    )
    (counts,) = count(joint, rule.at_looks(looks), [truth], studies, SEED, fixed=True)
    return int(looks[bound(counts.success, studies, -1) >= power].min(initial=high))


def bound(counts: Numeric, studies: int, sign: int) -> Array:
    """Return a share with its margin added (`sign` 1) or taken off (-1)."""
    return counts / studies + sign * STANDARD_ERRORS * standard_error(counts, studies)
