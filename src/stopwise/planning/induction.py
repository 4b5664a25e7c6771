"""The best moments to give up, by backward induction.

Give each error rate a price, in participants. The rule that minimises

    mean n + Σ price · rate

is found from the last look backwards: a study that has crossed no threshold gives up wherever that
costs less than going on. For any prices, that minimum less Σ price · limit is a lower bound on the
mean n of every rule with these looks and thresholds that keeps the limits (weak duality). At the
prices that make the rates meet their limits, the rule attains it.
"""

import math
from typing import NamedTuple

import numpy as np

from stopwise.arrays import Array
from stopwise.planning.chain import Chain, Scale, carried, height_of
from stopwise.planning.targets import EDGE, EFFECT, NULL, SMALL
from stopwise.rule import TIE, Range

_LEAST_GAIN = 3e-4
"""A rule that gives up ends once later looks would lower its priced cost by under this share."""


class GiveUp(NamedTuple):
    """When a study gives up at one look, as a `Rule` states it."""

    within: Range | None = None
    """A range of BF10."""
    effect_limit: float | None = None
    """The observed effect past which the study points the wrong way too far."""


class Induced(NamedTuple):
    """The best rule at some `prices`, which follow the rows of `figures`."""

    prices: Array
    figures: Array
    cost: float
    """The mean n plus the priced rates."""
    give_ups: dict[int, GiveUp]
    """By the n of the look, if the rule is stated."""


def induce(
    chain: Chain, first: int, h1: float, h0: float, prices: Array, kept: dict[int, GiveUp] | None
) -> Induced:
    """Return the best rule with these thresholds, on the looks of `chain` from the `first` on.

    If `kept` is None, it may give up in any cell, which is quick to find and has the least cost of
    any rule. Otherwise it is *stated*: it gives up only in ways that a `Rule` can hold, and as in
    `kept` at those looks. So is any rule for two groups of counts, where the best of all would
    exploit knowing the base rate.
    """
    mass, looks, last = chain.mass, chain.looks, chain.looks.size - 1
    stop_h1, stop_h0, giving_up, going = shares = chain.shares(last, h1, h0).copy()
    bounds = chain.thresholds.bounds(h1, h0, looks).T
    # Costs are weighted by the cells' masses, so the transposed transitions carry them back.
    _, missed_h1, false_h1, false_h0, false_h0_small, missed_h0 = prices
    at_h1 = false_h1 * mass[EDGE] + missed_h0 * mass[NULL]
    at_h0 = (missed_h1 + false_h0) * mass[EFFECT] + false_h0_small * mass[SMALL]
    undecided = missed_h1 * mass[EFFECT] + missed_h0 * mass[NULL]
    cost = stop_h1 * at_h1 + stop_h0 * at_h0 + going * undecided
    batches = np.diff(looks, append=looks[-1]).repeat(chain.sizes)
    # What giving up saves in each cell, once the cost of the later looks has been added.
    gain = batches / 2 * (mass[EFFECT] + mass[NULL]) - undecided

    stated, give_ups = kept is not None or not chain.has_one_statistic, dict(kept or {})
    # Going on at the lowest BF10 pays two groups of counts only by knowing their base rate.
    from_zero = not (chain.has_one_statistic or missed_h0)
    for look in reversed(range(first, last)):
        here, n = chain.cells[look], int(looks[look])
        backwards = [matrix.T for matrix in chain.transitions[look + 1]]
        gain[here] += carried(backwards, cost[chain.cells[look + 1]])
        if not stated:
            cost[here] += going[here] * np.minimum(gain[here], 0)
            continue
        if n not in give_ups:
            give_ups[n] = _best(chain, look, gain[here], going[here] > 0.1, bounds[look], from_zero)
        going[here] = _going(chain, look, give_ups[n], shares[:, here], bounds[look, 1])
        cost[here] += going[here] * gain[here]
    if not stated and chain.height.continuous:
        gain /= mass.sum(axis=0) + 1e-300  # nearly linear across a cell
        going *= np.clip(0.5 - gain / (np.abs(np.gradient(gain)) + 1e-300), 0, 1)
    elif not stated:
        going *= gain < 0
    giving_up[:] = 1 - stop_h1 - stop_h0 - going

    figures = chain.figures(first, last, shares)
    priced = prices @ figures
    end = np.argmax(priced <= (1 + _LEAST_GAIN) * priced[-1])
    least = float(looks[first] + cost[chain.cells[first]].sum())
    return Induced(prices, figures[:, : end + 1], least, give_ups)


def _best(
    chain: Chain, look: int, gain: Array, open_: Array, bounds: Array, from_zero: bool
) -> GiveUp:
    """Return the way to give up in which the `open_` cells of a look gain most."""
    cells, (least, most), limit = chain.cells[look], np.exp(bounds), None
    if chain.lead and (found := _best_range(chain.lead, cells, gain, open_, True)):
        lead = float(f"{min(found[1], 0):.3g}")
        limit = round(chain.null + chain.direction * lead, 12) + 0.0
        open_ = open_ & (chain.lead.values[cells] >= lead)
    if found := _best_range(chain.height, cells, gain, open_, from_zero):
        low, high = (math.exp(min(x * x + chain.floor[look], 99)) * (x >= 0) for x in found)
        # BF10 changes slowly near its minimum, so a lower end takes one more digit.
        low, high = float(f"{low:.4g}"), min(float(f"{high:.3g}"), float(f"{most:.12g}"))
        if high > max(low, least):
            return GiveUp((low if low > least else 0, high), limit)
    return GiveUp(None, limit)


def _best_range(
    scale: Scale, cells: slice, gain: Array, open_: Array, from_lowest: bool
) -> Range | None:
    """Return the range of a `scale` in which the `open_` cells of a look gain most in all."""
    values = scale.values[cells]
    order = open_.nonzero()[0][values[open_].argsort()]
    if scale.continuous and open_[: (turn := int(values.argmin()))].any():
        # A two-sided BF10 takes each value twice, and a range holds both places or neither.
        own = gain * open_ * scale.steepness[cells]
        left, right = slice(turn - 1, None, -1), slice(turn, None)
        gain = own.copy()
        for side, other in ((left, right), (right, left)):
            gain[side] += np.interp(values[side], values[other], own[other], right=0)
    # A range cannot part cells with the same value, which counts often have.
    ranked = np.concatenate([[-np.inf], values[order], [np.inf]])
    cuts = (ranked[1:] - ranked[:-1] > TIE).nonzero()[0]
    total = np.concatenate([[0], gain[order].cumsum()])[cuts]
    end = int((total if from_lowest else total - np.minimum.accumulate(total)).argmax())
    if not end:
        return None

    def edge(index: int) -> float:
        """Return where the gain changes sign, between this sorted cell and the one before."""
        if not 0 < index < order.size:
            return math.inf if index else -math.inf
        a, b = order[index - 1], order[index]
        share = gain[a] / (gain[a] - gain[b]) if scale.continuous and gain[a] * gain[b] < 0 else 0.5
        return float(values[a] + share * (values[b] - values[a]))

    start = 0 if from_lowest else cuts[total[:end].argmin()]
    return edge(start), edge(cuts[end])


def _going(chain: Chain, look: int, give_up: GiveUp, shares: Array, log_h1: float) -> Array:
    """Return the share of each cell of a look that neither stops nor gives up."""
    cells, (stop_h1, stop_h0, _, going) = chain.cells[look], shares

    def below(log_bf: float) -> Array:
        return chain.height.share_below(height_of(log_bf - chain.floor[look]), cells)

    if give_up.within:
        low, high = give_up.within
        going = (1 - stop_h1 - below(math.log(high) + TIE)) * (math.log(high) + TIE < log_h1)
        if low:
            going += below(math.log(low) - TIE) - stop_h0
    if chain.lead and give_up.effect_limit is not None:
        lead = chain.direction * (give_up.effect_limit - chain.null)
        going = going * (1 - chain.lead.share_below(lead - TIE, cells))
    return going
