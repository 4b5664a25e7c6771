"""The error for targets that no rule meets, with what to change."""

import math
from dataclasses import replace

import numpy as np

from stopwise.errors import InputError
from stopwise.planning.planner import Planner, Solution
from stopwise.planning.schedule import LONGEST, GivenLooks, Schedule, usual_batch
from stopwise.planning.targets import shortfall
from stopwise.rule import MAX_N


def unreachable(planner: Planner, nearest: Solution, given: GivenLooks) -> InputError:
    """Say which target fails, by how much, and which of the fixed settings stands in its way."""
    schedule, rule = planner.schedule, nearest.rule
    name, words = shortfall(planner.problem.targets.limits, nearest.figures)
    relax = f"{'raise' if name.startswith('max') else 'lower'} `{name}`"
    best = f"at best {words}, with looks from {rule.first:,} to {rule.last:,}"
    if not name.startswith("max") and (enough := _enough(planner, given)):
        longer = "Extend `looks`" if given.looks else "Raise `n_max`"
        return InputError(
            f"No rule that ends by n = {schedule.looks[-1]:,} meets the targets: {best}. "
            f"{longer} to {enough:,}, or {relax}.",
            "looks" if given.looks else "n_max",
        )
    # A threshold that was searched is already as high as helps.
    ends = {"h1": planner.thresholds.h1, "h0": planner.thresholds.h0}
    sides = ("h1", "h0") if name == "max_false_h1" else ("h0", "h1")
    fixed = [side for side in sides if ends[side][0] == ends[side][1] < math.inf]
    remedies = [f"raise `{side}`" for side in fixed[:1]]
    if name == "power_h0":
        remedies = ["lower `h0`"] * ("h0" in fixed)
    remedies.append("put the first look later" if schedule.first_is_fixed else "raise `n_max`")
    return InputError(
        f"No rule with these settings meets the targets: {best}. "
        f"{', '.join(remedies).capitalize()}, or {relax}.",
        name,
    )


def _enough(planner: Planner, given: GivenLooks) -> int | None:
    """Return a later last look with which the targets can be met, if there is one."""
    looks, fixed_n = planner.schedule.looks, planner.fixed.first
    step = given.step or usual_batch(fixed_n, planner.problem.most_looks.single_steps)
    if not planner.schedule.first_is_fixed:  # one late look will do
        return step * math.ceil(fixed_n / step) if looks[-1] < fixed_n else None
    later = np.arange(looks[-1], min(LONGEST * fixed_n, MAX_N), max(step, fixed_n // 100))
    if given.looks:
        later = np.append(looks[-1], max(fixed_n, looks[-1]))
    longer = Schedule(np.union1d(looks, later), None, first_is_fixed=True)
    found = replace(planner, schedule=longer).plain()
    return found.rule.last if planner.keeps_limits(found) else None
