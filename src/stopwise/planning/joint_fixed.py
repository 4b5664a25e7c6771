"""The smallest single look that gives several hypotheses enough power together."""

from collections.abc import Callable
from functools import cache

import numpy as np

from stopwise.arrays import Array, Numeric
from stopwise.engines.design import design_each
from stopwise.engines.joint import JointTruth, count, default_joint_studies, is_real
from stopwise.engines.joint_design import checked_truth
from stopwise.engines.simulation import SEED, standard_error
from stopwise.errors import InputError
from stopwise.evidence.joint import Joint
from stopwise.planning.bracket import probit, smallest
from stopwise.planning.checks import check_power
from stopwise.rule import MAX_N, Rule


def upper_bound(errors: Numeric, studies: int) -> Array:
    """Return a simulated rate of errors plus two standard errors, which must meet its limit."""
    return errors / studies + 2 * standard_error(errors, studies)


def fixed_rule(
    joint: Joint, effect: object, power: float, h1: float | None, h0: float | None
) -> tuple[JointTruth, Rule]:
    """Return the checked effects, and their `one_look` with the defaults of `sample_size`."""
    truth = checked_truth(
        joint, joint.typical_null if effect is None and h0 is not None else effect
    )
    if not all(is_real(test, truth[name]) for name, test in joint.tests.items()):
        h0 = h0 or h1 or 10
    return truth, one_look(joint, truth, check_power(power), 10 if h1 is None else h1, h0)


def one_look(joint: Joint, truth: JointTruth, power: float, h1: float, h0: float | None) -> Rule:
    """Return the smallest single look at which real effects reach `h1`, and true nulls `h0`.

    For independent outcomes its n follows from each hypothesis's own power. For correlated ones,
    those give bounds (Fréchet's), between which one simulation tries every n.
    """
    rule, every = Rule(joint.min_n, h1=h1, h0=h0), joint.stop_when == "all"
    real = {name: is_real(test, truth[name]) for name, test in joint.tests.items()}
    wanted = [name for name in real if every or real[name] or not any(real.values())]

    @cache
    def power_of(name: str, n: int) -> float:
        own = joint.own_rule(name, rule, np.array([n]))
        (found,) = design_each(joint.tests[name], own, [truth[name]])
        return float(found.p_h1 if real[name] else found.p_h0)

    def first_with(combined: Callable[[Array], float]) -> int:
        def surplus(n: int) -> float:
            return probit(combined(np.array([power_of(name, n) for name in wanted]))) - probit(
                power
            )

        most = MAX_N // joint.tests[joint.counted].model.layout.groups // 2
        if (n := smallest(surplus, 32, joint.min_n, most)) is None:
            weakest = min(wanted, key=lambda name: power_of(name, most))
            raise InputError(
                f"No study up to n = {most:,} has `power` {power:g} for {weakest!r}. Lower "
                "`power`, or check its `effect`.",
                "power",
            )
        return n

    if not joint.correlated_pairs:
        return rule.at_looks([first_with(np.prod if every else lambda p: 1 - np.prod(1 - p))])
    low = first_with(np.min if every else np.sum)
    high = first_with((lambda p: 1 - np.sum(1 - p)) if every else np.max)
    looks, studies = np.unique(np.linspace(low, high, 100).round()), default_joint_studies(100)
    (counts,) = count(joint, rule.at_looks(looks), [truth], studies, SEED, fixed=True)
    enough = upper_bound(studies - counts.success, studies) <= 1 - power
    return rule.at_looks([looks[enough].min(initial=high)])
