"""Tests of one effect. Each hypothesis is a prior on it, and BF10 a ratio of mean likelihoods."""

import math
from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from inspect import signature
from typing import Any, ClassVar, Self, cast

import numpy as np

from stopwise.arrays import Array
from stopwise.errors import InputError, check_keywords, choice, inside, number, whole
from stopwise.evidence.test import Alternative, Posterior, Structure, Test
from stopwise.priors import ParametricPrior, Point, Prior, Restricted, Updated
from stopwise.priors.base import WHOLE_LINE, Interval, Region
from stopwise.priors.derived import FrozenStatistics, LikelihoodModel, overlap
from stopwise.priors.integrals import Likelihood, log_integrals, posterior_quantiles

SIDES = {"two-sided": 0, "greater": 1, "less": -1}
PRIOR = {"help": "Which effects H1 expects."}
_LEAST_LOG_MASS = math.log(1e-100)


@dataclass(frozen=True)
class EffectTest(Test):
    """A test of one effect, whose model gives its `likelihood`.

    H0 is the point `no_effect`, or the prior restricted to `null_interval` (Morey and Rouder,
    2011). H1 is the prior restricted to the rest, on the side of `alternative`. With `original`,
    `prior` becomes the posterior from that study (Verhagen and Wagenmakers, 2014).
    """

    nuisance_structure: ClassVar[Structure] = Structure()
    """What H0 leaves free besides the effect."""

    prior: Prior = field(default=cast(Prior, None), metadata=PRIOR)
    """None stands for `default_prior`."""
    alternative: Alternative = field(default="two-sided", metadata={"help": "Which way H1 points."})
    null_interval: tuple[float, float] | None = field(
        default=None,
        kw_only=True,
        metadata={
            "help": "Make H0 a range of effects: -0.1,0.1 for equivalence or a minimum effect, or "
            "-inf,-0.2 with greater for non-inferiority."
        },
    )
    original: Mapping[str, float] | None = field(
        default=None,
        kw_only=True,
        metadata={
            "help": "The statistics of a study to replicate, such as t=2.4,n=30,n2=32. Its "
            "posterior becomes the prior."
        },
    )

    def __post_init__(self) -> None:
        choice("alternative", self.alternative, SIDES)
        vars(self)["prior"] = self.default_prior if self.prior is None else self.prior
        prior = self.stated_prior
        if not isinstance(prior, Prior) or (
            isinstance(prior, ParametricPrior) and not isinstance(prior, self.priors)
        ):
            families = ", ".join(family.name for family in self.priors)
            raise InputError(
                f"The {self.title} cannot take the prior {prior}. Choose from: {families}.", "prior"
            )
        if self.null_interval is not None:
            vars(self)["null_interval"] = self._checked_interval()
        if self.original is not None:
            self._take_posterior(prior, self.original)
        self._check_centre()
        self._check_masses()
        if self.original is not None and self.null_interval:
            _ = self.direction  # it takes an integral, which must not wait until a result is shown

    # The hypotheses

    @property
    def default_prior(self) -> ParametricPrior:
        """The prior that stands for None. Override it to follow other settings."""
        return cast(ParametricPrior, self.__dataclass_fields__["prior"].default)

    @property
    def no_effect(self) -> float:
        """The effect that means no difference, and is H0 unless there is a `null_interval`."""
        return 0.0

    @property
    @abstractmethod
    def small_distance(self) -> float:
        """How far a small real effect lies from H0."""

    @property
    def stated_prior(self) -> Prior:
        """The prior as it was before the `original` study."""
        from_original = isinstance(self.prior, Updated) and self.prior.statistics is self.original
        return cast(Updated, self.prior).base if from_original else self.prior

    @cached_property
    def h0_prior(self) -> Point | Restricted:
        """The prior on the effect under H0."""
        if not self.null_interval:
            return Point(self.no_effect)
        return Restricted(self.prior, overlap((self.null_interval,), self._possible))

    @property
    def h1_prior(self) -> Point | Restricted:
        """The prior on the effect under H1."""
        return self.prior if isinstance(self.prior, Point) else self._h1

    @cached_property
    def _h1(self) -> Restricted:
        return Restricted(self.prior, self._h1_region)

    @property
    def _possible(self) -> Region:
        return (self.model.possible_effects,)

    @property
    def _null_ends(self) -> Interval:
        return self.null_interval or (self.no_effect, self.no_effect)

    @property
    def _design_ends(self) -> Interval:
        lower, upper = self._null_ends
        return lower * self.design_unit, upper * self.design_unit

    @cached_property
    def _h1_region(self) -> Region:
        lower, upper = self._null_ends
        below, above = (-math.inf, lower), (upper, math.inf)
        both = (below, above) if self.null_interval else (WHOLE_LINE,)
        sides = {"two-sided": both, "greater": (above,), "less": (below,)}
        return overlap(sides[self.alternative], self._possible)

    @cached_property
    def side(self) -> int:
        if self.null_interval and len(self._h1_region) == 1:
            return 1 if self._h1_region[0][0] >= self.null_interval[1] else -1
        return SIDES[self.alternative]

    @cached_property
    def direction(self) -> int:
        middle = sum(self._null_ends) / 2
        return self.side or (-1 if middle - self.prior.ppf(0.5) > 1e-12 * (1 + abs(middle)) else 1)

    @property
    def mirrored(self) -> bool:
        centred = abs(sum(self._null_ends) / 2 - self.no_effect) < 1e-15
        return not self.side and centred and self.prior.symmetric_about(self.no_effect)

    @property
    def symmetric(self) -> bool:
        return self.mirrored

    @property
    def null_effect(self) -> float:
        # A replication's `direction` takes an integral, which a point null does not need.
        return self._design_ends[self.direction > 0 if self.null_interval else 0]

    @property
    def null_edges(self) -> tuple[float, ...]:
        if self.side or not self.null_interval:
            return (self.null_effect,)
        return self._design_ends[:: -self.direction]

    @property
    def typical_null(self) -> float:
        lower, upper = self._null_ends
        return self.no_effect if lower <= self.no_effect <= upper else self.null_effect

    @property
    def small_effect(self) -> float:
        effect = float(f"{self.null_effect + self.direction * self.small_distance:.15g}")
        return float(np.clip(effect, *self.model.effect_range))

    def in_h1(self, effect: float) -> bool:
        lower, upper = self._design_ends
        return (effect > upper and self.side >= 0) or (effect < lower and self.side <= 0)

    @property
    def structure(self) -> Structure:
        return replace(self.nuisance_structure, interval_null=bool(self.null_interval))

    def widened(self, factor: float) -> Self:
        if isinstance(prior := self.stated_prior, Point):  # it moves away from H0
            away = factor * (prior.location - self.no_effect)
            return replace(self, prior=Point(self.no_effect + away))
        return replace(self, prior=prior.widened(factor))

    def updated(self, **statistics: float) -> Self:
        """Return the test whose prior is the posterior from an earlier study.

        Parameters
        ----------
        **statistics : float
            That study's statistics, as `log_bf` takes them.

        Returns
        -------
        Test
            The test of a replication. Its `prior` also serves as a design prior.

        Examples
        --------
        >>> import stopwise as sw
        >>> replication = sw.TwoSampleT().updated(t=2.4, n=30, n2=32)
        >>> round(float(replication.prior.ppf(0.5)), 2)
        0.53
        """
        return replace(self, original=statistics)

    def draw_effects(self, rng: np.random.Generator, studies: int) -> Array:
        return self._draw(self.h1_prior, rng, studies)

    def draw_null_effects(self, rng: np.random.Generator, studies: int) -> Array:
        if not self.null_interval:
            return super().draw_null_effects(rng, studies)
        return self._draw(self.h0_prior, rng, studies)

    def _draw(self, prior: Prior, rng: np.random.Generator, studies: int) -> Array:
        effects = prior.ppf(1 - rng.random(studies)) * self.design_unit
        return np.clip(effects, *self.model.effect_range)

    # What one sample says

    @property
    def _likelihood_model(self) -> LikelihoodModel:
        return cast(LikelihoodModel, self.model)

    def log_bf_from(self, likelihood: Likelihood) -> Array:
        """Return the log of the likelihood's mean under H1 over that under H0."""
        return reduce(np.logaddexp, self._log_terms_of(likelihood))

    def _log_terms_of(self, likelihood: Likelihood) -> list[Array]:
        """Return the logs of the parts of BF10 that each interval of H1 gives."""
        h0, h1 = self.h0_prior, self.h1_prior
        if isinstance(h1, Point):
            return [(likelihood.at(h1.location) - likelihood.at(self.no_effect))[()]]
        region = h1.support + (h0.support if isinstance(h0, Restricted) else ())
        parts = log_integrals(self.prior.standardised(likelihood.link), likelihood, region)
        if isinstance(h0, Point):
            under_h0 = likelihood.at(h0.location)
        else:
            under_h0 = reduce(np.logaddexp, parts[len(h1.support) :]) - h0.log_share
        return list(parts[: len(h1.support)] - h1.log_share - under_h0)

    def posterior(self, *, level: float = 0.95, **statistics: float) -> Posterior | None:
        return self._posterior(self.prior, self._h1_region, level, statistics)

    def estimate(self, *, level: float = 0.95, **statistics: float) -> Posterior | None:
        return self._posterior(
            _untruncated(self.prior, *self._possible), self._possible, level, statistics
        )

    @property
    def is_truncated(self) -> bool:
        return self._h1_region != self._possible or isinstance(self.prior, Updated)

    def _posterior(
        self, prior: Prior, region: Region, level: float, statistics: Mapping[str, float]
    ) -> Posterior | None:
        tail = (1 - number("level", level, 0, 1, strict=True)) / 2
        if isinstance(prior, Point):
            return None
        _check_names(self, statistics)
        likelihood = self._likelihood_model.likelihood(**statistics)
        if likelihood.peak.size != 1:
            raise InputError(
                "A posterior belongs to one study. Give one number for each statistic."
            )
        standardised, region = prior.standardised(likelihood.link), overlap(prior.support, region)
        found = posterior_quantiles(
            standardised, likelihood, region, np.array([tail, 0.5, 1 - tail])
        )
        lower, median, upper = sorted(found.tolist())
        is_zero = lower < 0 < upper and abs(median) < 1e-9 * (upper - lower)  # but for rounding
        return Posterior(0.0 if is_zero else median, lower, upper, level)

    def p_value(self, *args: Any, **statistics: Any) -> Array | None:
        return None if self.null_interval else self.p_against_point(*args, **statistics)

    def p_against_point(self, *args: Any, **statistics: Any) -> Array | None:
        """Return the classical p-value against `no_effect`, if there is one."""
        return None

    # Checks

    def _checked_interval(self) -> Interval:
        interval = checked_interval("null_interval", self.null_interval)
        least, most = self.model.effect_range
        for end in interval:
            if math.isfinite(end) and end not in self.model.possible_effects:
                number("null_interval", end, least, most)
        return interval

    def _take_posterior(self, prior: Prior, original: Mapping[str, float]) -> None:
        """Make `prior` the posterior from `original`, over the effects that a hypothesis allows."""
        if isinstance(prior, Point) or not isinstance(original, Mapping):
            raise InputError(
                "`original` needs a study's statistics, such as t=2.4,n=30, and a prior that data "
                "can change, which a point is not.",
                "original",
            )
        ends = np.clip(np.append(self._h1_region, self._null_ends), *self.model.possible_effects)
        try:
            study = FrozenStatistics(checked_statistics(self, original))
            replace(self, prior=prior, original=None).log_bf(**study)
        except InputError as error:
            raise inside("original", error) from None
        posterior = Updated(prior, self._likelihood_model, study, (ends.min(), ends.max()))
        vars(self).update(original=study, prior=posterior)

    def _check_centre(self) -> None:
        """Refuse a default prior that follows a `null` far from both ends of `null_interval`."""
        if not self.null_interval or self.__dataclass_fields__["prior"].default is not None:
            return
        in_tail = abs(self.stated_prior.cdf(np.array(self.null_interval)) - 0.5) > 0.475
        if in_tail.all() and self.stated_prior == self.default_prior:
            raise InputError(
                f"The default prior is centred on `null`, {self.null:g}, which is far from this "
                "`null_interval`. Set `null` to the usual value, or state a prior.",
                "null",
            )

    def _check_masses(self) -> None:
        if isinstance(self.prior, Point):
            if self.null_interval:
                raise InputError("A `null_interval` needs a prior with a width.", "null_interval")
            if self.prior.location == self.no_effect:
                raise InputError(
                    f"A point prior at {self.no_effect:g} is H0 itself. Move its `location`.",
                    "location",
                )
            number("location", self.prior.location, *self.model.possible_effects, strict=True)
        if isinstance(self.h0_prior, Restricted):
            for name, prior in ("H1", self._h1), ("H0", self.h0_prior):
                if prior.log_share < _LEAST_LOG_MASS:
                    raise InputError(
                        f"This `null_interval` leaves {name} next to no mass of the prior "
                        f"{self.prior}. Change it, the prior or `alternative`.",
                        "null_interval",
                    )
        elif (
            not self.in_h1(self.prior.location)
            if isinstance(self.prior, Point)
            else self._h1.log_share < _LEAST_LOG_MASS
        ):
            raise InputError(
                f"The prior {self.prior} has next to no mass on the effects that `alternative` "
                f"{self.alternative!r} keeps. Change one of them.",
                "alternative",
            )


def checked_interval(name: str, given: object) -> Interval:
    """Check the ends of an interval, of which one may be infinite."""
    example = "such as -0.1,0.1, or -inf,-0.2 for non-inferiority"
    try:
        lower, upper = np.asarray(given, dtype=float).reshape(2).tolist()
    except (TypeError, ValueError):
        raise InputError(f"`{name}` must be two numbers, {example}.", name) from None
    if not upper - lower >= 1e-6:
        raise InputError(
            f"`{name}` must rise by at least 1e-6, {example}; got {lower:g},{upper:g}. For a point "
            "null, leave it out.",
            name,
        )
    is_checked = isinstance(given, tuple) and all(type(end) is float for end in given)
    return cast(Interval, given) if is_checked else (lower, upper)


def _untruncated(prior: Prior, within: Interval) -> Prior:
    if not isinstance(prior, Updated):
        return prior
    return replace(prior, base=_untruncated(prior.base, within), within=within)


def checked_statistics(test: Test, given: Mapping[str, float | None]) -> dict[str, float]:
    """Return one study's statistics, refusing any that `test.log_bf` does not take or lacks."""
    stated = {key: value for key, value in given.items() if value is not None}
    _check_names(test, stated)
    counts = test.model.counts
    return {key: (whole if key in counts else number)(key, x) for key, x in stated.items()}


def _check_names(test: Test, names: Collection[str]) -> None:
    parameters = signature(test.log_bf).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    required = [key for key in test.statistics if parameters[key].default is parameters[key].empty]
    named = [key for key in names if key in test.statistics or not takes_any]
    check_keywords(f"the {test.title}", named, list(test.statistics), required)


def tail_area(cdf: Callable[[Array], Array], statistic: Array, side: int) -> Array:
    """Return the p-value of a statistic whose null distribution is symmetric about 0."""
    return cdf(-side * statistic) if side else 2 * cdf(-abs(statistic))


def p_of_tails(below: Array, above: Array, side: int) -> Array:
    """Return the p-value of a count from its two tails; a two-sided one doubles the smaller."""
    if side:
        return above if side > 0 else below
    return np.minimum(2 * np.minimum(above, below), 1)
