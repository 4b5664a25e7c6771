"""A rule's outcomes across effects, and the effect up to which it mostly stops for H0."""

import math

import numpy as np

from stopwise.arrays import Array
from stopwise.auditing.thinning import SPACINGS, Thinning
from stopwise.engines.design import design_each
from stopwise.engines.result import DesignResult
from stopwise.evidence.test import Test
from stopwise.models.base import SufficientModel
from stopwise.numerics.polynomials import lagrange
from stopwise.planning.checks import within_range
from stopwise.rule import Rule

_SETTLED = 0.01
"""The curve ends where its probabilities are this near their limit."""
_HALVINGS = 6
"""How far below the small effect the survey begins."""


def sides(test: Test, rule: Rule, small: float) -> tuple[int, ...]:
    """Return the sides of the null to audit: the way H1 points, and the other if it differs.

    It does for a shifted prior, a null or base rate other than one half, or a rule that gives up
    by direction. It is also covered if the `small` effect lies there.
    """
    way, model = test.direction, test.model
    distance = small - test.null_effect
    if distance * way < 0 or (rule.uses_effect and not test.side):
        return way, -way
    one_sided = test.side or model.effect_range[0] >= test.null_effect
    if one_sided or not isinstance(model, SufficientModel):
        return (way,)
    mirrored = within_range(test, np.array([small, _edge(test, -way) - distance]))
    log_bf = test.log_bf(**model.observed(mirrored, rule.first))
    return (way, -way) if np.ptp(log_bf) > 1e-6 else (way,)


def _edge(test: Test, way: int) -> float:
    """Return where H0 ends on side `way`."""
    return test.null_edges[0 if way == test.direction else -1]


def survey(test: Test, rule: Rule, small: float, way: int) -> tuple[float, Array]:
    """Run the rule roughly, at doubling distances on side `way` of the null.

    Return an effect past which the verdict hardly changes, and effects that lie densely where
    P(stop for H0) falls through a half.
    """
    null = _edge(test, way)
    unit = abs((small if test.small_effect is None else test.small_effect) - test.null_effect)
    distances = unit * 2.0 ** np.arange(-_HALVINGS, 22)
    effects, wrong = within_range(test, null + way * distances), np.empty(0)
    # Far effects are costly and seldom needed, and a user's model may not allow them.
    batches = [11, 19] if isinstance(test.model, SufficientModel) else range(7, effects.size)
    for some in np.split(effects, batches):
        (rough,) = Thinning(SPACINGS[0]).run(test, rule, [some], studies=500)
        wrong = np.append(wrong, rough.p_h0 + rough.p_gave_up if rule.h0 else 1 - rough.p_h1)
        if wrong[-1] <= _SETTLED:
            break
    tolerance = _SETTLED + 3 * np.max(rough.error)
    settled = np.flatnonzero(np.abs(wrong - wrong[-1]) > tolerance).max(initial=-1) + 1
    reach = max(distances[settled], unit, 1.25 * way * (small - null))
    last = np.flatnonzero(wrong[:-1] > 0.5).max(initial=-1)
    dense = np.empty(0)
    if rule.h0 and last >= 0 and rough.method == "exact":
        dense = null + way * distances[last] * np.linspace(0.9, 2.1, 13)
    return float(within_range(test, null + way * reach)), within_range(test, dense)


def half_point(way: int, *results: DesignResult) -> float | None:
    """Return the last effect, on side `way` of the null, at which half the studies stop for H0.

    It is None if they never do, and infinite if they always do. Two polynomials through the
    nearest effects of `results` must agree on it, or more effects are run.
    """
    test, rule = results[0].test, results[0].rule
    null = _edge(test, way)
    for _ in range(5):
        effects = np.concatenate([result.effect for result in results])
        outward, index = np.unique((way * (effects - null)).round(12), return_index=True)
        chance = np.concatenate([result.p_h0 for result in results])[index]
        last = np.flatnonzero((chance > 0.5) & (outward >= 0)).max(initial=-1)
        if last < 0:
            return None
        if last == outward.size - 1:
            return way * math.inf
        cell = np.linspace(outward[last], outward[last + 1], 257)
        near = np.argsort(np.abs(outward - cell[128]))
        counts = (8, 6) if results[0].method == "exact" else (2, 2)
        fine, coarse = (chance[near[:k]] @ lagrange(outward[near[:k]], cell) for k in counts)
        if np.abs(fine - coarse).max() < 1e-5:
            break
        more = null + way * cell[16:-1:16]
        results += tuple(design_each(test, rule, [more]))
    return float(null + way * np.interp(-0.5, -fine, cell))
