"""Variants of a rule with many looks, run on few of them.

A random walk that is checked every Δ steps crosses a boundary about as often as a continuous one
crosses the boundary moved outward by 0.5826 standard deviations of those Δ steps (Broadie,
Glasserman and Kou, 1997, Mathematical Finance). So a rule keeps its outcomes on fewer looks if its
boundaries move inward by the difference. That fails where stops begin or end abruptly, so looks
stay dense near the first one, the last one, and the first that can stop for H0.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial

import numpy as np

from stopwise.arrays import Array, Numeric
from stopwise.engines.design import design_each
from stopwise.engines.result import DesignResult
from stopwise.engines.simulation import SEED
from stopwise.evidence.measure import AnyMeasure, is_scalar
from stopwise.evidence.p_value import AnyTest
from stopwise.models.base import SufficientModel
from stopwise.models.counts import CountModel
from stopwise.models.scalar import ScalarModel
from stopwise.numerics.polynomials import lagrange
from stopwise.rule import MAX_THRESHOLD, Rule

SPACINGS = (0.2, 0.05)
"""The gaps between looks to try, as shares of n."""
LEAST_ERROR, MOST_ERROR = 0.003, 0.01
THINNED_STUDIES, THINNED_RAW_STUDIES = 10_000, 2_000
"""For each variant of a design that has to be simulated, from statistics or from raw data."""
_OVERSHOOT = 0.5826
_DENSE_UP_TO, _FEWEST_EVENTS = 16, 20
"""No look is skipped before this n, or before a group expects this many of each outcome."""
_RARE = 0.199
"""Below this rate a count moves in jumps, which overshoot more than the correction assumes."""
_Z, _FINE_Z = np.linspace(-5, 7, 25), np.linspace(-5, 7, 601)


@dataclass(frozen=True)
class Thinning:
    """Runs designs on looks `spacing` · n apart (0 keeps all), which may cost `error`."""

    spacing: float = 0
    error: float = 0

    @classmethod
    def checked_on(cls, exact: DesignResult) -> "Thinning":
        """Return the widest spacing that reproduces `exact`, a design at many effects.

        Its error is three times the largest difference, since variants may fare worse.
        """
        if exact.method != "exact":
            return cls(SPACINGS[0], LEAST_ERROR)  # less than the noise of a simulation
        least = MOST_ERROR if isinstance(exact.test.model, CountModel) else LEAST_ERROR
        for spacing in SPACINGS:
            (rough,) = cls(spacing).run(exact.test, exact.rule, [exact.effect])
            worst = np.abs(np.r_[rough.p_h1 - exact.p_h1, rough.p_h0 - exact.p_h0]).max()
            if 3 * worst <= MOST_ERROR:
                return cls(spacing, max(3 * float(worst), least))
        return cls()

    def run(
        self, test: AnyTest, rule: Rule, truths: Sequence[Numeric], studies: int | None = None
    ) -> list[DesignResult]:
        """Return the design under each truth, with the stops spread over the rule's own looks."""
        studies = studies or (
            THINNED_STUDIES if isinstance(test.model, SufficientModel) else THINNED_RAW_STUDIES
        )
        thin = thinned(test, rule, self.spacing)
        found = design_each(test, thin or rule, truths, studies=studies, workers=1)
        return [self._spread(result, rule) for result in found] if thin else found

    def _spread(self, result: DesignResult, rule: Rule) -> DesignResult:
        """A check every Δ steps sees a crossing Δ/4 later than one at every step, on average."""
        looks, kept = rule.schedule(), result.looks
        own_gaps = np.diff(looks, append=looks[-1])[looks.searchsorted(kept)]
        times = kept + (np.diff(kept, append=kept[-1]) - own_gaps) / 4
        totals = np.cumsum([result.stop_h1, result.stop_h0, result.gave_up], axis=-1)
        totals = np.apply_along_axis(partial(np.interp, looks, times), -1, totals)
        h1, h0, gave_up = np.diff(totals, prepend=0)
        stops = replace(result, stop_h1=h1, stop_h0=h0, gave_up=gave_up)
        return replace(stops, rule=rule, looks=looks, error=result.error + self.error)


def thinned(test: AnyMeasure, rule: Rule, spacing: float) -> Rule | None:
    """Return a rule on at most half the looks that behaves like `rule`, if there is one."""
    looks = rule.schedule()
    if not (spacing and isinstance(test.model, SufficientModel)) or rule.by_look or looks.size < 50:
        return None
    if not is_scalar(test) and test.model.layout.groups == test.model.layout.columns == 1:
        return None  # one count moves on a lattice, where the correction is off by up to 0.02
    dense = max(_DENSE_UP_TO, 2 * test.model.min_n)
    if isinstance(test.model, CountModel):
        rates = np.array(test.model.rates(test.null_effect))
        if (rarer := np.minimum(rates, 1 - rates).min()) < _RARE:
            return None
        dense = max(dense, round(_FEWEST_EVENTS / rarer))
    first, last = np.log2(np.maximum(looks[[0, -1]], dense) / dense)
    sizes = dense * 2 ** np.arange(int(first), int(last) + 2)
    table = np.array([_log_bf_by_z(test, int(n)) for n in sizes])
    h0, h1 = map(float, rule.bounds(0)[:2])
    can_stop = np.interp(np.log(looks), np.log(sizes), (table @ _refinement()).min(axis=1)) <= h0
    index = _kept(looks, [0, int(can_stop.argmax()), looks.size - 1], spacing, dense)
    if 2 * index.size > looks.size:
        return None

    n = looks[index]
    shifts = _OVERSHOOT * (_root_gaps(n) - _root_gaps(looks)[index]) / np.sqrt(n)
    rows = np.transpose([np.interp(np.log(n), np.log(sizes), column) for column in table.T])
    rows = rows @ _refinement()
    log_h1, log_h0 = np.transpose(
        [(_moved(h1, row, -x), -_moved(h0, row, x)) for row, x in zip(rows, shifts, strict=True)]
    )
    if min(log_h1.min(), log_h0.min()) <= 0:
        return None
    for_h1, for_h0 = np.minimum(np.exp([log_h1, log_h0]), MAX_THRESHOLD).tolist()
    return Rule(looks=n.tolist(), h1=rule.h1 and for_h1, h0=rule.h0 and for_h0)


def thinned_after(looks: Array, count: int) -> Array:
    """Return the first `count` looks, and then one for each 1% of growth in n.

    That is cruder than `thinned`, but serves any rule, however long.
    """
    grows = np.diff(np.log(looks) // np.log(1.01), append=np.inf) > 0
    return looks[grows | (np.arange(looks.size) < count)]


def _kept(looks: Array, anchors: list[int], spacing: float, dense: int) -> Array:
    """Return the indices of the looks to keep: no gap passes half the way to an anchor."""
    index = [0]
    while (here := index[-1]) < looks.size - 1:
        n = looks[here]
        gap = min(spacing * n * (n >= dense), np.abs(looks[anchors] - n).min() / 2)
        index.append(max(int(looks.searchsorted(n + gap, "right")) - 1, here + 1))
    return np.array(index)


def _root_gaps(looks: Array) -> Array:
    """Return the mean square root of the gaps on either side of each look."""
    roots = np.pad(np.sqrt(np.diff(looks)), 1, "edge")
    return (roots[1:] + roots[:-1]) / 2


def _moved(level: float, log_bf: Array, shift: float) -> float:
    """Return log BF10 at `shift` standard errors from where it rises through `level`."""
    lowest = int(log_bf.argmin())
    if not log_bf[lowest] < level < log_bf[-1]:
        return level
    z = np.interp(level, log_bf[lowest:], _FINE_Z[lowest:])
    return float(np.interp(z + shift, _FINE_Z, log_bf))


@cache
def _refinement() -> Array:
    """Return the matrix that takes values at `_Z` to `_FINE_Z`, by local cubics."""
    matrix = np.zeros((_Z.size, _FINE_Z.size))
    first = np.clip(_Z.searchsorted(_FINE_Z) - 2, 0, _Z.size - 4)
    for i in np.unique(first):
        matrix[i : i + 4, first == i] = lagrange(_Z[i : i + 4], _FINE_Z[first == i])
    return matrix


@lru_cache(maxsize=1024)
def _log_bf_by_z(test: AnyMeasure, n: int) -> Array:
    """Return log BF10 at each of `_Z` standard errors from the null, the way H1 points."""
    model, null = test.model, test.null_effect
    assert isinstance(model, SufficientModel)
    steps = np.sign(test.small_effect - null) * _Z * _diffusion(model, null, n)
    if is_scalar(test):
        centre = test.model.transformed(model.observed(null, n))
        return test.log_evidence_at(centre + steps, np.full(_Z.size, float(n)))
    least, most = model.effect_range
    effects = np.clip(null + (np.abs(steps) if least == null else steps), least, most)
    return test.log_evidence(**model.observed(effects, n))


@lru_cache(maxsize=256)
def _diffusion(model: SufficientModel, null: float, n: int) -> float:
    """Return the SD of a short step from `n`, over √(Δn / n); for a mean, its standard error.

    The step is that of the transformed statistic, or else of the observed effect. It is measured,
    which serves every model alike.
    """
    rng, effect, later = np.random.default_rng(SEED), np.full(20_000, null), n + 1 + n // 50
    position = model.transformed if isinstance(model, ScalarModel) else model.observed_effect
    state, before = model.advance(rng, effect, None, 0, n)
    start = position(before)
    _, after = model.advance(rng, effect, state, n, later)
    return float(np.std(position(after) - start) / np.sqrt(1 - n / later))
