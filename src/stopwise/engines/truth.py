"""How data really arise: an effect, many effects, or a design prior."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Protocol, TypeGuard

import numpy as np
from scipy import special

from stopwise.arrays import Array
from stopwise.engines.outcomes import Outcomes, Run
from stopwise.errors import AccuracyError, InputError, number, numbers
from stopwise.evidence.measure import AnyMeasure
from stopwise.evidence.p_value import AnyTest
from stopwise.numerics.polynomials import gauss
from stopwise.priors import Point

MAX_EFFECTS = 2_001
MAX_EFFECTS_BY_LOOKS = 10_000_000
_MOST_OUTSIDE = 0.1
"""A design prior is truncated to the possible effects, if it loses at most this."""
_REACH = 5.9
"""Design priors are integrated over normal scores up to this, which leaves out 4e-9."""
_ROUGHNESS = 3e-6
_MAX_ROUNDS = 12
_CURVE_POINTS = 41


class DesignPrior(Protocol):
    """A distribution of the true effect: one of stopwise's priors, or one of SciPy's."""

    def cdf(self, x: Any, /) -> Any: ...


Truth = float | Array | DesignPrior


def is_design_prior(effect: object) -> TypeGuard[DesignPrior]:
    """Tell a stopwise prior or a SciPy distribution from numbers."""
    return hasattr(effect, "cdf")


def plain_effects(truth: Truth) -> Array:
    """Return the effects of `truth` in a flat array, which is empty for a design prior."""
    return np.empty(0) if is_design_prior(truth) else np.ravel(np.asarray(truth, dtype=float))


def check_effect(test: AnyTest, effect: object) -> Truth:
    """Return `effect` as an array of floats (of no dimensions for a number), or a design prior."""
    if is_design_prior(effect):
        TruncatedPrior(test, effect)
        return effect
    effects = np.array(numbers("effect", effect, *test.model.effect_range))
    if not 0 < effects.size <= MAX_EFFECTS:
        raise InputError(
            f"Give from 1 to {MAX_EFFECTS:,} effects at a time, not {effects.size:,}.", "effect"
        )
    return effects


def check_truth(test: AnyTest, effect: object, looks: Array) -> Truth:
    """Like `check_effect`, and refuse a result with more cells than memory should hold."""
    truth = check_effect(test, effect)
    if (count := plain_effects(truth).size) * looks.size > MAX_EFFECTS_BY_LOOKS:
        raise InputError(
            f"{count:,} effects at {looks.size:,} looks pass the limit of {MAX_EFFECTS_BY_LOOKS:,} "
            "in all. Give fewer effects, or raise `step`.",
            "effect",
        )
    return truth


def check_smallest_effect(test: AnyTest, effect: object) -> float | None:
    """Check a smallest effect of interest, which must be a real one that H1 allows."""
    if effect is None:
        return None
    effect = number("smallest_effect", effect, *test.model.effect_range)
    if not test.in_h1(effect):
        raise InputError(
            f"`smallest_effect` must be a real effect on the side of H1, such as "
            f"{test.small_effect or 0.2:.3g}; got {effect:g}.",
            "smallest_effect",
        )
    return effect


def usual_effects(test: AnyTest, multiples: Iterable[float] = (0, 1, 2.5)) -> list[float]:
    """Return `multiples` of the small effect, from the null, that are possible effects."""
    null, (low, high) = test.null_effect, test.model.effect_range
    step = 0 if test.small_effect is None else test.small_effect - null
    effects = (float(f"{null + k * step:.12g}") if k else null for k in multiples)
    return [x for x in dict.fromkeys(effects) if x == null or low < x < high]


def curve_effects(test: AnyTest, truth: Truth, *, near: bool) -> Array | None:
    """Return enough effects to draw curves through `truth`, or None if it has enough itself.

    They reach from the null to a large effect, or if `near` to a small one.
    """
    prior = is_design_prior(truth)
    given = (
        TruncatedPrior(test, truth).ppf(np.array([0.05, 0.95])) if prior else plain_effects(truth)
    )
    if given.size >= _CURVE_POINTS / 2:
        return None
    low, high = test.model.effect_range
    usual = usual_effects(test, range(2 if near else 5))
    ends = np.append(given[(low < given) & (given < high)], usual)
    grid = np.linspace(ends.min(), ends.max(), _CURVE_POINTS)
    return grid if prior else np.union1d(grid, given)


def draw_effects(test: AnyMeasure, truth: Truth, rng: np.random.Generator, size: int) -> Array:
    """Return the effects of `size` studies: draws from a design prior, or else one effect."""
    if not is_design_prior(truth):
        return np.full(size, truth, dtype=float)
    return TruncatedPrior(test, truth).ppf(np.clip(rng.random(size), 1e-16, 1))


class TruncatedPrior:
    """A design prior within the possible effects. Those past the engines' range are moved in."""

    def __init__(self, test: AnyMeasure, prior: Any) -> None:
        self.prior, self.range = prior, test.model.effect_range
        least, most = test.model.possible_effects
        least = math.nextafter(least, -math.inf)  # an atom at the end is inside
        try:
            self.quantile = prior.ppf if hasattr(prior, "ppf") else prior.icdf
            with np.errstate(all="ignore"):
                median = float(self.quantile(0.5))
                self.below = float(prior.cdf(least)) if least > -np.inf else 0
                self.mass = (float(prior.cdf(most)) if most < np.inf else 1) - self.below
        except (AttributeError, TypeError):
            median = np.nan
        if np.isnan(median):
            raise InputError(
                "A design prior must be one distribution with valid parameters, such as "
                "Normal(0.5, 0.1).",
                "effect",
            )
        # SciPy's continuous distributions may have a `pmf` too, and some of those fail.
        flat = median in self.quantile(np.array([0.5 - 1e-7, 0.5 + 1e-7]))
        self.discrete = flat and hasattr(prior, "pmf") and bool(prior.pmf(median) > 0)
        if self.mass < 1 - _MOST_OUTSIDE or not self.range[0] <= median <= self.range[1]:
            raise InputError(
                f"Too much of the design prior lies outside the range of {test.model.effect_name}, "
                f"{self.range[0]:.6g} to {self.range[1]:.6g}. Narrow it or move it.",
                "effect",
            )

    def ppf(self, p: Array) -> Array:
        return np.clip(self.quantile(self.below + self.mass * p), *self.range)

    def cdf(self, x: Array) -> Array:
        return np.clip((self.prior.cdf(x) - self.below) / self.mass, 0, 1)

    def beyond(self) -> tuple[Array, Array]:
        """Return the ends of the range to which effects are moved, and how often."""
        ends = np.array(self.range, dtype=float)
        moved = np.abs(self.cdf(np.nextafter(ends, [-np.inf, np.inf])) - [0, 1])
        return ends[moved > 1e-9], moved[moved > 1e-9]

    def atoms(self) -> tuple[Array, Array]:
        """Return the effects of a discrete prior and their weights, by filling the gaps in it."""
        values, gaps = np.empty(0), np.array([0.5])
        while gaps.size:
            found = np.union1d(values, self.quantile(self.below + self.mass * gaps))
            if not values.size < found.size <= MAX_EFFECTS:
                raise InputError(
                    f"A discrete design prior may have up to {MAX_EFFECTS:,} values.", "effect"
                )
            values, weights = found, self.prior.pmf(found) / self.mass
            start, end = np.append(0, self.cdf(values)), np.append(self.cdf(values) - weights, 1)
            gaps = ((start + end) / 2)[end - start > 1e-11]
        return np.clip(values, *self.range), weights


def averaged(engine: Run, test: AnyTest, prior: DesignPrior, last_n: int, also: Array) -> Outcomes:
    """Return the outcomes under a design prior, followed by those at the effects `also`."""
    truth = TruncatedPrior(test, prior)
    ends, moved = truth.beyond()
    also = np.concatenate([ends, 0.75 * ends, also])
    if isinstance(prior, Point) or truth.discrete:
        atoms, weights = truth.atoms() if truth.discrete else (truth.ppf(np.ones(1)), np.ones(1))
        found = engine(np.concatenate([atoms, also]))
        mean, others = found.mixed(weights, abs(1 - weights.sum())), found[atoms.size :]
    else:
        mean, others = _integrated(engine, test, truth, last_n, also)
    # An effect that was moved in is no error if studies at the end of the range all do the same,
    # or if their outcomes have stopped changing on the way there.
    edge = others[: 2 * ends.size]
    at_end, before = np.split(np.hstack([*np.moveaxis(edge.stops, -1, 0), edge.undecided]), 2)
    doubt = moved @ np.minimum(abs(1 - at_end.max(axis=1)), 10 * abs(at_end - before).sum(axis=1))
    mean = replace(mean, error=mean.error + doubt)
    if doubt and mean.error[0] > 1e-5:
        raise AccuracyError(
            f"The design prior reaches past the range of {test.model.effect_name}, where this "
            "rule's outcome still varies. Narrow the design prior, or put the first look later."
        )
    return Outcomes.joined([mean, others[2 * ends.size :]])


def _integrated(
    engine: Run, test: AnyTest, truth: TruncatedPrior, last_n: int, also: Array
) -> tuple[Outcomes, Outcomes]:
    """Return the outcomes under a continuous prior, and those at the effects `also`.

    The integral runs over the prior's normal score, and splits the panels on which an outcome
    is rough. Large studies tell apart effects close to the null, so the first panels crowd there.
    """
    unit = 10 * abs(test.small_effect - test.null_effect) / np.sqrt(last_n)
    near_null = test.null_effect + unit * np.outer([-1, 1], [0, *4.0 ** np.arange(6)])
    scores = special.ndtri(truth.cdf(near_null.ravel()))
    edges = np.union1d([-_REACH, -2.5, 0, 2.5, _REACH], scores[np.abs(scores) < 5])
    lower, upper, nodes = edges[:-1], edges[1:], gauss(16)
    allowed, sums, others = _ROUGHNESS, [], None
    for _ in range(_MAX_ROUNDS):
        score = nodes.on(lower, upper)
        found = engine(np.concatenate([truth.ppf(special.ndtr(score.ravel())), also]))
        others, also = found[score.size :] if others is None else others, also[:0]
        density = np.exp(-(score**2) / 2) * (upper - lower) / np.sqrt(8 * np.pi)
        # These stand for the rest: each decision's probability, and that at the first look.
        stops = found.stops[: score.size]
        marks = np.hstack([stops.sum(axis=1), stops[:, 0]]).T.reshape(-1, *score.shape)
        roughness = np.max([nodes.roughness(mark * density) for mark in marks], axis=0)
        rough = roughness > (allowed / lower.size if roughness.sum() > allowed else np.inf)
        weights = density * nodes.weights[:, None] * ~rough
        sums.append(found.mixed(weights.ravel(), roughness[~rough].sum()))
        if not rough.any():
            return Outcomes.joined(sums).mixed(np.ones(len(sums)), 1e-8), others
        allowed -= roughness[~rough].sum()
        cuts = np.linspace(lower[rough], upper[rough], 4)
        lower, upper = cuts[:-1].ravel(), cuts[1:].ravel()
        if lower.size * 16 > MAX_EFFECTS:
            break
    raise AccuracyError(
        "The integral over the design prior did not converge. Use a smoother one, or simulate."
    )
