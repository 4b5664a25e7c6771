"""Exact outcomes of a scalar test: integrate the survival function against each effect's density.

The three outcomes are integrated apart. What they miss of 1 estimates the error, and decides
whether to try again at a finer resolution.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from stopwise import progress
from stopwise.arrays import Array
from stopwise.engines.boundaries import Boundaries, level_sets, levels_reached
from stopwise.engines.result import LOG_BF_CUTS, Outcomes, in_halves
from stopwise.engines.survival import Resolution, Survival, TooWideError, survival
from stopwise.errors import AccuracyError
from stopwise.evidence.measure import ScalarMeasure
from stopwise.numerics.piecewise import Piecewise
from stopwise.rule import CONTINUE, H1, SETTLED, Rule

TOLERANCE = 5e-6
"""Half of the promised error; the other half is left for integrating over a design prior."""
RESOLUTIONS = (Resolution(15, 14, 1e-6), Resolution(17, 20, 2e-8))
_NEGLIGIBLE = 1e-9
"""An effect is followed until this little is undecided."""
_BOUNDARIES_AT_ONCE = 512
_EFFECTS_AT_ONCE = 16

Part = tuple[int, Piecewise, Array]
"""A look's n, s there, and the slot in which to add up each panel; -1 leaves it out."""


def outcomes(
    test: ScalarMeasure, rule: Rule, effects: Array, resolutions: Sequence[Resolution] = RESOLUTIONS
) -> Outcomes:
    """Return the outcomes at each of `effects`. More than one look takes a `MarkovMeasure`."""
    effects = _reined_in(test, rule, effects)
    for resolution in resolutions:
        try:
            found = _follow(test, rule, effects, resolution)
        except TooWideError:
            if not np.ptp(effects):
                raise
            return in_halves(lambda some: outcomes(test, rule, some, resolutions), effects)
        if found.error.max() <= TOLERANCE:
            return found
    raise AccuracyError(
        f"The exact engine could not get its error under {2 * TOLERANCE:g} for this design. "
        "Use fewer looks or a later first look, or simulate it."
    )


def _reined_in(test: ScalarMeasure, rule: Rule, effects: Array) -> Array:
    """Replace effects far past every boundary by nearer ones, which have the same outcomes.

    The work grows with the range of positions, and the tails of a design prior reach very far.
    """
    looks = rule.schedule()
    lower, upper = test.model.window(np.array([effects.min(), effects.max()]), looks[-1])
    if upper[1] - lower[0] < 150 * test.model.spread(looks[-1]):
        return effects
    sets = level_sets(test, looks, rule.log_bounds)
    cuts = np.vstack([*sets, np.zeros(looks.size)])
    cuts[~np.isfinite(cuts)] = 0
    least, most = cuts.min(axis=0), cuts.max(axis=0)
    bins = np.ravel(level_sets(test, looks[-1], LOG_BF_CUTS))
    least[-1] = bins.min(where=np.isfinite(bins), initial=least[-1])
    most[-1] = bins.max(where=np.isfinite(bins), initial=most[-1])
    sizes = abs(test.small_effect) * 1.5 ** np.arange(-20, 40)
    candidates = np.clip(np.concatenate([-sizes, sizes]), effects.min(), effects.max())
    lower, upper = test.model.window(candidates[:, None], looks)
    return np.clip(
        effects,
        candidates.max(where=(upper < least).all(axis=1), initial=-np.inf),
        candidates.min(where=(lower > most).all(axis=1), initial=np.inf),
    )


def _follow(test: ScalarMeasure, rule: Rule, effects: Array, resolution: Resolution) -> Outcomes:
    looks = rule.schedule()
    stops = np.zeros((effects.size, looks.size, 2))
    undecided, error = np.ones(effects.size), np.full(effects.size, 1e-8)
    alive, latest, done = np.argsort(effects), None, 0
    for boundaries, block in _blocks(test, rule, looks):
        lower, upper = test.model.window(effects[alive[[0, -1]], None], boundaries.n[block])
        parts = []
        for slot, window in enumerate(zip(lower[0].tolist(), upper[1].tolist(), strict=True)):
            if latest and CONTINUE not in latest.verdicts:
                break
            latest = survival(latest, boundaries, block.start + slot, window, resolution)
            verdicts = latest.verdicts[1:-1]
            slots = np.where(verdicts == CONTINUE, -1, 2 * slot + (verdicts != H1))
            parts.append((latest.n, latest.s, slots))
        assert latest
        count = len(parts)
        parts.append((latest.n, latest.s, np.where(slots < 0, 2 * count, -1)))
        masses = _integrate(test, effects[alive], parts, 2 * count + 1)
        stops[alive, done : done + count] = masses[:, :-1].reshape(-1, count, 2)
        error[alive] += 3 * np.abs(undecided[alive] - masses.sum(axis=1))
        undecided[alive] = masses[:, -1]
        done += count
        progress.report("Following the looks", done, looks.size)
        alive = alive[undecided[alive] > _NEGLIGIBLE]
        if not alive.size or (rule.last is None and undecided.max() < SETTLED):
            break
    progress.report("Following the looks", looks.size, looks.size)
    by_evidence = np.zeros((effects.size, LOG_BF_CUTS.size + 1))
    if latest and alive.size:
        by_evidence[alive] = _by_evidence(test, latest, effects[alive])
    stops = np.maximum(stops[:, :done], 0)
    return Outcomes(stops[..., 0], stops[..., 1], np.maximum(by_evidence, 0), error)


def _blocks(test: ScalarMeasure, rule: Rule, looks: Array) -> Iterator[tuple[Boundaries, slice]]:
    """Yield runs of looks, short at first, when errors and stops are largest."""
    size = 1
    for first in range(0, looks.size, _BOUNDARIES_AT_ONCE):
        boundaries = Boundaries.of(test, rule, looks[first : first + _BOUNDARIES_AT_ONCE])
        start = 0
        while start < boundaries.n.size:
            yield boundaries, slice(start, start + size)
            start, size = start + size, min(2 * size, 32)


def _by_evidence(test: ScalarMeasure, last: Survival, effects: Array) -> Array:
    """Return the probability of ending undecided, by bin of the Bayes factor."""
    lower, upper = level_sets(test, last.n, LOG_BF_CUTS)
    s = last.s.cut(np.concatenate([lower, upper]).ravel())
    x = s.middles()
    bins = levels_reached(x, lower, upper)
    going = last.verdicts[last.s.edges.searchsorted(x)] == CONTINUE
    return _integrate(test, effects, [(last.n, s, np.where(going, bins, -1))], len(lower) + 1)


def _integrate(test: ScalarMeasure, effects: Array, parts: list[Part], size: int) -> Array:
    """Return ∫ s · density over the panels of each slot, for rising `effects`."""
    slot = np.concatenate([slots for _, _, slots in parts])
    n = np.repeat([n for n, _, _ in parts], [slots.size for _, _, slots in parts]).astype(float)
    lower = np.concatenate([s.edges[:-1] for _, s, _ in parts])
    upper = np.concatenate([s.edges[1:] for _, s, _ in parts])
    nodes = parts[0][1].nodes
    weighted = np.hstack([s.values for _, s, _ in parts]) * nodes.weights[:, None]
    weighted *= (upper - lower) / 2
    wanted = (slot >= 0) & (np.abs(weighted).sum(axis=0) > 1e-14 * test.model.spread(n))
    slot, n, lower, upper, weighted = (v[..., wanted] for v in (slot, n, lower, upper, weighted))
    masses = np.zeros((effects.size, size))
    for start in range(0, effects.size, _EFFECTS_AT_ONCE):
        some = effects[start : start + _EFFECTS_AT_ONCE]
        least, most = test.model.window(some[[0, -1], None], n)
        near = np.flatnonzero((upper > least[0]) & (lower < most[1]))
        if near.size:
            x = nodes.on(lower[near], upper[near])
            density = np.exp(test.model.log_density(x, n[near], some[:, None, None]))
            by_panel = np.einsum("enp,np->pe", density, weighted[:, near])
            np.add.at(masses[start : start + _EFFECTS_AT_ONCE].T, slot[near], by_panel)
    return masses
