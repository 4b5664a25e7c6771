"""Exact outcomes of a scalar test: integrate the survival function s against each density f.

    P(stop at look k in a region) = ∫ s_k(x) f_k(x | effect) dx over that region.

The outcomes are integrated apart. What they miss of 1 estimates the error, and decides whether to
try again at a finer resolution.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, TypeVar, cast

import numpy as np

from stopwise import progress
from stopwise.arrays import Array, blocks
from stopwise.engines.base import LOOKS_AT_ONCE, TOLERANCE, ExactEngine, out_of_reach
from stopwise.engines.boundaries import Boundaries, levels_reached, undecided_bins
from stopwise.engines.condition import Condition
from stopwise.engines.outcomes import BINS, STOP_INDEX, STOPS, Outcomes
from stopwise.engines.survival import Resolution, Stage, Survival, TooWideError, carried, certain
from stopwise.models.scalar import MarkovModel
from stopwise.numerics.chebyshev import along
from stopwise.numerics.piecewise import Piecewise
from stopwise.rule import CONTINUE, SETTLED

RESOLUTIONS = (Resolution(15, 14, 2e-6, shortcuts=True), Resolution(17, 20, 2e-8))
_NEGLIGIBLE = 1e-9
"""An effect is followed until this little is undecided."""
_EFFECTS_AT_ONCE, _PANELS_AT_ONCE = 200, 200

T = TypeVar("T")


class _Look(NamedTuple):
    n: int
    s: Piecewise
    stop: Array
    """The `STOP_INDEX` of each panel."""


Part = tuple[int, Piecewise, Array]
"""A look's n, s there, and the slot in which to add up each panel; -1 leaves it out."""


@dataclass(frozen=True, eq=False)
class Recursion(ExactEngine):
    """The engine of tests with one statistic. More than one look takes a `MarkovModel`."""

    resolutions: Sequence[Resolution] = RESOLUTIONS

    def __call__(self, effects: Array) -> Outcomes:
        nearer, place = np.unique(self._clip_saturated(effects), return_inverse=True)
        try:
            found = self._refined(partial(self._outcomes, nearer))
        except TooWideError:
            if not np.ptp(nearer):
                raise
            found = self.in_halves(nearer)
        found = found[place]
        return replace(found, observed=np.where(nearer[place] == effects, found.observed, np.nan))

    def exceeding(self, effects: Array, observed: float) -> Array:
        """Return P(the study ends with an observed effect ≥ `observed`), and the same for >.

        The `effects` must rise.
        """
        return np.tile(self._refined(partial(self._exceeding, effects, observed)), (2, 1))

    @property
    def _model(self) -> MarkovModel:
        return cast(MarkovModel, self.measure.model)

    @cached_property
    def _condition(self) -> Condition | None:
        if self.start is None:
            return None
        return Condition(self._model, self.start, self.origin, int(self.looks[0]))

    def _refined(self, run: Callable[[Resolution], tuple[T, Array]]) -> T:
        for resolution in self.resolutions:
            found, error = run(resolution)
            if error.max() <= TOLERANCE:
                return found
        raise out_of_reach("Use fewer looks or a later first look")

    def _outcomes(self, effects: Array, resolution: Resolution) -> tuple[Outcomes, Array]:
        stops = np.zeros((effects.size, self.looks.size, len(STOPS)))
        left, error = np.ones(effects.size), np.full(effects.size, 1e-8)
        alive, observed, done = np.ones(effects.size, dtype=bool), np.zeros(effects.size), 0
        for block in self._blocks(effects, alive, resolution):
            size, last = len(STOPS) * len(block), block[-1]
            parts = [
                (n, s, np.where(stop < 0, -1, len(STOPS) * k + stop))
                for k, (n, s, stop) in enumerate(block)
            ]
            parts.append((last.n, last.s, np.where(last.stop < 0, size, -1)))
            masses, moment = self._integrate(effects[alive], parts, size + 1, range(0, size, 3))
            stops[alive, done : done + len(block)] = masses[:, :-1].reshape(-1, len(block), 3)
            observed[alive] += moment
            error[alive] += 3 * np.abs(left[alive] - masses.sum(axis=1))
            left[alive], done = masses[:, -1], done + len(block)
            alive &= left > _NEGLIGIBLE
            if not alive.any() or self.is_settled(effects, left, done):
                break
        undecided = np.zeros((effects.size, BINS))
        if alive.any():
            undecided[alive] = self._by_evidence(last, effects[alive])
        stops = np.maximum(stops[:, :done], 0)
        return Outcomes(stops, np.maximum(undecided, 0), observed, error), error

    def _by_evidence(self, last: _Look, effects: Array) -> Array:
        """Return the probability of ending undecided, by bin of the Bayes factor."""
        lower, upper = undecided_bins(self.measure, self.rule, last.n)
        s, stop = _cut(last, np.concatenate([lower, upper]).ravel())
        bins = np.where(stop < 0, levels_reached(s.middles(), lower, upper), -1)
        return self._integrate(effects, [(last.n, s, bins)], BINS)[0]

    def _exceeding(
        self, effects: Array, observed: float, resolution: Resolution
    ) -> tuple[Array, Array]:
        model, alive = self._model, np.ones(effects.size, dtype=bool)
        ended, going = np.zeros((2, effects.size, 2))  # below `observed`, and above
        for block in self._blocks(effects, alive, resolution):
            n = np.array([look.n for look in block])
            pivots, parts = model.transformed(model.observed(observed, n)) + 0.0 * n, []
            for look, pivot in zip(block, pivots, strict=True):
                s, stop = _cut(look, pivot)
                above = s.middles() > pivot
                parts.append((look.n, s, np.where(stop < 0, -1, above)))
            parts.append((look.n, s, np.where(stop < 0, 2 + above, -1)))
            masses = self._integrate(effects[alive], parts, 4)[0]
            ended[alive] += masses[:, :2]
            going[alive] = masses[:, 2:]
            # Once an effect's estimates all lie on one side, later looks cannot change that.
            lower, upper = model.window(effects[alive], look.n)
            open_ = (lower < pivot) & (pivot < upper) & (going[alive].sum(axis=1) > SETTLED / 10)
            alive[alive] = open_
            if not alive.any():
                break
        return (ended + going)[:, 1], np.abs(1 - (ended + going).sum(axis=1))

    def _blocks(self, every: Array, alive: Array, resolution: Resolution) -> Iterator[list[_Look]]:
        """Yield s at runs of looks, for those of `every` effect that the caller keeps `alive`."""
        model, condition = self._model, self._condition
        before, then = (condition.survival(resolution), self.origin) if condition else (None, 0)
        one_way = condition is not None or self.rule.uses_effect
        mirrored = self.test.mirrored and (model.folded or not one_way)
        try:
            for boundaries, span in self._spans():
                effects, looks, block = every[alive], boundaries.n[span], []
                lower, upper = model.window(effects[[0, -1], None], looks)
                windows = zip(lower[0].tolist(), upper[1].tolist(), strict=True)
                cuts, spreads = boundaries.transformed[:, span].T.tolist(), model.spread(looks)
                for k, (n, window) in enumerate(zip(looks.tolist(), windows, strict=True)):
                    stage = Stage(window, cuts[k], float(spreads[k]), mirrored)
                    if before is None:
                        s = certain(stage, resolution)
                    elif condition:
                        s = condition.carried(before, then, n, stage, resolution, effects)
                    else:
                        s = carried(before, model.kernels(then, n), stage, resolution)
                    first, last = s.edges[0], s.edges[-1]
                    middles = np.concatenate([[first], s.middles(), [last]])
                    verdict = boundaries.verdict(middles, span.start + k)
                    going, jumps = verdict == CONTINUE, [x for x in cuts[k] if first < x < last]
                    if condition:
                        going[0] = going[-1] = False
                    before, then = Survival(s, going, jumps, stage.spread), n
                    block.append(_Look(n, s, STOP_INDEX[verdict[1:-1]]))
                    if not going.any():
                        yield block
                        return
                yield block
                progress.report("Following the looks", self.looks.searchsorted(n), self.looks.size)
        finally:
            progress.report("Following the looks", self.looks.size, self.looks.size)

    def _spans(self) -> Iterator[tuple[Boundaries, slice]]:
        """Yield runs of looks, short at first, when errors and stops are largest."""
        size = 1
        for first in range(0, self.looks.size, LOOKS_AT_ONCE):
            boundaries, start = self.boundaries_from(first), 0
            while start < boundaries.n.size:
                yield boundaries, slice(start, start + size)
                start, size = start + size, min(4 * size, 32)

    def _integrate(
        self, effects: Array, parts: list[Part], size: int, weighted_slots: Sequence[int] = ()
    ) -> tuple[Array, Array]:
        """Return ∫ s·f over the panels of each slot, and the mean observed effect over some."""
        model, nodes = self._model, parts[0][1].nodes
        slot = np.concatenate([slots for _, _, slots in parts])
        n = np.repeat([float(n) for n, _, _ in parts], [slots.size for _, _, slots in parts])
        lower = np.concatenate([s.edges[:-1] for _, s, _ in parts])
        upper = np.concatenate([s.edges[1:] for _, s, _ in parts])
        weights = np.hstack([s.values for _, s, _ in parts]) * nodes.weights[:, None]
        weights *= (upper - lower) / 2
        least = 0 if self.start else 1e-14 * model.spread(n)
        wanted = (slot >= 0) & (np.abs(weights).sum(axis=0) > least)
        wanted &= (upper > 0) | (not model.folded)
        slot, n, lower, upper, weights = (v[..., wanted] for v in (slot, n, lower, upper, weights))
        x = nodes.on(lower, upper) + 1e-100  # at 0 the log density of F may be infinite
        marked = np.zeros(size)
        marked[list(weighted_slots)] = 1
        moments = weights * marked[slot] * model.observed_effect(model.statistics_at(x, n))
        both = np.stack([weights.T, moments.T], axis=-1)
        masses, moment = np.zeros((effects.size, size)), np.zeros(effects.size)
        for rows in blocks(effects.size, _EFFECTS_AT_ONCE):
            some, near = effects[rows], np.arange(n.size)
            if n.size > _PANELS_AT_ONCE and not self.start:
                least, most = model.window(some[[0, -1], None], n)
                near = np.flatnonzero((upper > least[0]) & (lower < most[1]))
            for part in (near[block] for block in blocks(near.size, _PANELS_AT_ONCE)):
                log_f = along(partial(_log_density, model, x.T[part], n[part, None]), some)
                if self._condition:
                    log_f -= self._condition.log_probability(some)[:, None, None]
                by_panel = np.exp(log_f, out=log_f).swapaxes(0, 1) @ both[part]
                masses[rows] += by_panel[..., 0].T @ np.eye(size)[slot[part]]
                moment[rows] += by_panel[..., 1].sum(axis=0)
        return masses, moment

    def _clip_saturated(self, effects: Array) -> Array:
        """Replace effects far past every boundary by nearer ones, which have the same outcomes.

        The work grows with the range of statistics, and the tails of a design prior reach very far.
        """
        model, looks = self._model, self.looks
        lower, upper = model.window(np.array([effects.min(), effects.max()]), looks[-1])
        if self.start or upper[1] - lower[0] < 150 * model.spread(looks[-1]):
            return effects
        boundaries = self.boundaries(looks.size)
        assert boundaries
        cuts = np.vstack([boundaries.transformed, np.zeros(looks.size)])
        cuts[~np.isfinite(cuts)] = 0
        least, most = cuts.min(axis=0), cuts.max(axis=0)
        bins = np.ravel(undecided_bins(self.measure, self.rule, looks[-1]))
        least[-1] = bins.min(where=np.isfinite(bins), initial=least[-1])
        most[-1] = bins.max(where=np.isfinite(bins), initial=most[-1])
        sizes = abs(self.test.small_effect - self.test.null_effect) * 1.5 ** np.arange(-20, 40)
        candidates = np.clip(np.concatenate([-sizes, sizes]), effects.min(), effects.max())
        lower, upper = model.window(candidates[:, None], looks)
        return np.clip(
            effects,
            candidates.max(where=(upper < least).all(axis=1), initial=-np.inf),
            candidates.min(where=(lower > most).all(axis=1), initial=np.inf),
        )


def _log_density(model: MarkovModel, x: Array, n: Array, effects: Array) -> Array:
    return model.log_density(x, n, effects[:, None, None])


def _cut(look: _Look, points: Array) -> tuple[Piecewise, Array]:
    """Return s and the stops of a look, on panels that also end at `points`."""
    if not np.any((look.s.edges[0] < points) & (points < look.s.edges[-1])):
        return look.s, look.stop
    s = look.s.cut(points)
    return s, look.stop[look.s.edges.searchsorted(s.edges[:-1], side="right") - 1]
