"""The test of a Poisson rate."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from stopwise.arrays import Array, Numeric, Statistics
from stopwise.errors import InputError, broadcast_checked, numbers, positive_number
from stopwise.evidence.effect import EffectTest, p_of_tails
from stopwise.models.base import MAX_SAMPLE, Layout, SufficientModel
from stopwise.numerics.repeats import once_each
from stopwise.priors import Gamma, Point
from stopwise.priors.integrals import Likelihood
from stopwise.priors.links import LOG

_CANCELS = 1e6
"""With more events than this, the closed form loses digits."""


@dataclass(frozen=True)
class PoissonModel(SufficientModel):
    """Each row counts the events of one participant, or of one unit of exposure."""

    effect_name = "the rate"
    possible_effects = (0, np.inf)
    effect_range = (0, 1e7)
    counts = ("events",)
    min_n = 1
    layout = Layout(events=True)

    def draw(self, rng: np.random.Generator, effect: Array, group: Array, **_: Numeric) -> Array:
        return rng.poisson(effect[:, None, None], (effect.size, group.size, 1)).astype(float)

    def summarise(self, values: Array, group: Array, ends: Array) -> Statistics:
        events = values[..., 0]
        if (other := (events < 0) | (events % 1 != 0)).any():
            raise InputError(
                f"The values must count events (0, 1, 2, …), got {events[other][0]:g}.", "value"
            )
        return {"events": events.cumsum(axis=-1)[..., ends - 1], "n": ends}

    def cautions(self, values: Array, group: Array) -> Iterator[str]:
        """Test the variance over the mean: above 1.2, and p < 0.01 by Fisher's χ²."""
        if (df := values.size - 1) and values.any():
            ratio = values.var(ddof=1) / values.mean()
            if ratio > 1.2 and special.chdtrc(df, df * ratio) < 0.01:
                yield (
                    f"The variance of the counts is {ratio:.3g} times their mean. The test assumes "
                    "that the two are equal, so here it overstates the evidence for H1. A "
                    "one-sample t-test allows any variance."
                )

    def advance(
        self, rng: np.random.Generator, effect: Array, state: Array | None, start: int, n: int
    ) -> tuple[Array, Statistics]:
        events = rng.poisson(effect * (n - start)) + (0 if state is None else state)
        return events, {"events": events, "n": n}

    def resume(self, rng: np.random.Generator, effect: Array, statistics: Statistics) -> Array:
        return np.full(effect.size, statistics["events"])

    def observed(self, effect: Numeric, n: Numeric) -> Statistics:
        return {"events": effect * n, "n": n}

    def observed_effect(self, statistics: Statistics) -> Numeric:
        return statistics["events"] / statistics["n"]

    def checked(self, events: ArrayLike, n: ArrayLike) -> tuple[Array, ...]:
        """Return the statistics as floats of one shape, refusing impossible ones."""
        events, n = numbers("events", events, 0, 1e16), numbers("n", n, 1e-9, MAX_SAMPLE)
        return tuple(broadcast_checked(events=events, n=n))

    def likelihood(self, events: ArrayLike, n: ArrayLike) -> Likelihood:
        """Return rate^events · exp(−n · rate), over its value near the peak."""
        events, n = self.checked(events, n)
        peak, width = np.log((events + 0.5) / n), (events + 0.5) ** -0.5

        def log_ratio(theta: Array, row: Array) -> Array:
            k, excess = events.flat[row], np.minimum(theta - peak.flat[row], 300)
            return k * excess - (k + 0.5) * np.expm1(excess)

        # Towards a rate of 0 it falls only as rate^events, and the prior as rate^0.01 at worst.
        reach = 12 * width + 40 / np.maximum(events, 0.01)
        return Likelihood(log_ratio, peak, width, LOG, reach, relative_to_zero=False)


@dataclass(frozen=True)
class PoissonRate(EffectTest):
    """Test whether the mean number of events per participant, or unit of exposure, is `null`.

    The default prior and the small effect (a rate ratio of 1.2) scale with `null`, so the unit of
    exposure does not change the result.

    Parameters
    ----------
    prior : Prior, optional
        The rates that H1 expects; by default the Gamma with a = 2 whose median is `null`.
    alternative : {"two-sided", "greater", "less"}
        Which way H1 points.
    null : float
        The rate under H0.
    null_interval : (float, float), optional
        Makes H0 this range of rates.
    original : mapping, optional
        The statistics of an earlier study, whose posterior becomes the prior.

    Examples
    --------
    >>> round(float(PoissonRate(null=0.02).log_bf(events=35, n=1000)), 3)
    2.932
    """

    name = "poisson"
    title = "Poisson rate test"
    statistics: ClassVar[Mapping[str, str]] = {
        "events": "The total number of events.",
        "n": "The number of participants, or of units of exposure.",
    }
    priors = (Gamma, Point)
    model = PoissonModel()

    null: float = field(default=1, metadata={"help": "The rate under H0, in events per unit of n."})

    def __post_init__(self) -> None:
        vars(self)["null"] = positive_number("null", self.null, 1e-9, 1e6)
        super().__post_init__()

    @property
    def default_prior(self) -> Gamma:
        return Gamma(2, special.gammaincinv(2, 0.5) / self.null)

    @property
    def no_effect(self) -> float:
        return self.null

    @property
    def small_distance(self) -> float:
        return self.null_effect * abs(1.2**self.direction - 1)

    def log_bf(self, events: ArrayLike, n: ArrayLike) -> Array:
        """Return log BF10 for `events` in `n` participants or units of exposure."""
        k, n = self.model.checked(events, n)
        prior, is_simple = self.prior, not (self.side or self.null_interval)
        if is_simple and isinstance(prior, Gamma) and prior.a + k.max(initial=0) < _CANCELS:
            # The negative binomial probability over the Poisson one.
            log_rising = special.gammaln(prior.a + k) - special.gammaln(prior.a)
            log_mean = log_rising - prior.a * np.log1p(n / prior.b) - k * np.log(prior.b + n)
            return log_mean - k * np.log(self.null) + n * self.null
        return once_each(lambda *counts: self.log_bf_from(self.model.likelihood(*counts)), (k, n))

    def p_against_point(self, events: ArrayLike, n: ArrayLike) -> Array:
        """Return the exact p-value."""
        k, n = self.model.checked(events, n)
        above, below = special.gammainc(k, n * self.null), special.gammaincc(k + 1, n * self.null)
        return p_of_tails(below, above, self.side)
