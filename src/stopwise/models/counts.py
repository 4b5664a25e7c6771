"""Yes/no outcomes, summarised by the successes in each group."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from stopwise.arrays import Array, Numeric, Statistics
from stopwise.errors import InputError, broadcast_checked, numbers
from stopwise.models.base import MAX_SAMPLE, Layout, SufficientModel, TwoGroupModel
from stopwise.models.sums import positive, running_sum
from stopwise.priors.integrals import Likelihood
from stopwise.priors.links import LOGIT


class CountModel(SufficientModel):
    """A model with exact designs over counts, for one group or two.

    Its evidence must be defined for fractional counts, since `observed` gives them.
    """

    counts: ClassVar[tuple[str, ...]]
    """The statistics: successes and then trials, for each group in turn."""
    min_n = 1

    @abstractmethod
    def rates(self, effect: Numeric) -> tuple[Any, ...]:
        """Return each group's chance of success. Only the last may depend on `effect`."""

    def statistics_of(self, successes: Sequence[Numeric], trials: Sequence[Numeric]) -> Statistics:
        """Return the statistics for each group's `successes` and `trials`."""
        values = (value for pair in zip(successes, trials, strict=True) for value in pair)
        return dict(zip(self.counts, values, strict=True))

    @property
    def layout(self) -> Layout:
        return Layout(groups=len(self.counts) // 2, binary=True)

    def observed(self, effect: Numeric, n: Numeric) -> Statistics:
        sizes = self.sizes(n)
        expected = [rate * size for rate, size in zip(self.rates(effect), sizes, strict=True)]
        return self.statistics_of(expected, sizes)

    def draw(
        self, rng: np.random.Generator, effect: Array, group: Array, **nuisance: Numeric
    ) -> Array:
        rates = np.stack(np.broadcast_arrays(*self.rates(effect, **nuisance)), axis=-1)
        return (rng.random((len(effect), len(group))) < rates[:, group])[..., None].astype(float)

    def summarise(self, values: Array, group: Array, ends: Array) -> Statistics:
        outcome = values[..., 0]
        if (other := (outcome != 0) & (outcome != 1)).any():
            raise InputError(f"The outcomes must be 0 or 1, got {outcome[other][0]:g}.", "value")
        members = [group == index for index in range(self.layout.groups)]
        successes = [running_sum(outcome * member, ends) for member in members]
        return self.statistics_of(successes, [positive(running_sum(m, ends)) for m in members])

    def sizes_of(self, statistics: Statistics) -> tuple[int, ...]:
        return tuple(statistics[name] for name in self.counts[1::2])

    def resume(self, rng: np.random.Generator, effect: Array, statistics: Statistics) -> Array:
        return np.array([np.full(effect.size, int(statistics[name])) for name in self.counts[::2]])

    def advance(
        self, rng: np.random.Generator, effect: Array, state: Array | None, start: int, n: int
    ) -> tuple[Array, Statistics]:
        groups = zip(self.sizes(start), self.sizes(n), self.rates(effect), strict=True)
        new = [rng.binomial(int(now - then), rate, effect.shape) for then, now, rate in groups]
        successes = np.array(new) + (0 if state is None else state)
        return successes, self.statistics_of(list(successes), self.sizes(n))

    def checked(self, *counts: ArrayLike) -> list[Array]:
        """Return the statistics as floats, refusing impossible ones."""
        named = zip(self.counts, counts, cycle((0, 1)))
        checked = {name: numbers(name, x, least, MAX_SAMPLE) for name, x, least in named}
        broadcast_checked(**checked)
        for name, total in zip(self.counts[::2], self.counts[1::2], strict=True):
            if np.count_nonzero(over := checked[name] > checked[total]):
                k, n = (np.broadcast_to(checked[x], over.shape)[over][0] for x in (name, total))
                raise InputError(
                    f"`{name}` ({k:,.10g}) is more than `{total}` ({n:,.10g}). "
                    f"`{total}` counts all trials, successes and failures together.",
                    name,
                )
        return list(checked.values())


@dataclass(frozen=True)
class BinomialModel(CountModel):
    """One group, whose probability of success is the effect."""

    effect_name = "the probability of success"
    possible_effects = (0, 1)
    counts = ("successes", "n")

    def rates(self, effect: Numeric) -> tuple[Numeric, ...]:
        return (effect,)

    def observed_effect(self, statistics: Statistics) -> Numeric:
        return statistics["successes"] / statistics["n"]

    def likelihood(self, successes: ArrayLike, n: ArrayLike) -> Likelihood:
        """Return p^successes · (1 − p)^failures."""
        hits, n = np.broadcast_arrays(*self.checked(successes, n))
        misses = n - hits

        def log_ratio(theta: Array, row: Array) -> Array:
            win, lose = special.log_expit(theta), special.log_expit(-theta)
            return hits.flat[row] * win + misses.flat[row] * lose

        width = np.sqrt(1 / (hits + 0.5) + 1 / (misses + 0.5))
        # Without a success, or a failure, only the prior ends the tail: its shapes are ≥ 0.001.
        reach = 12 * width + 40 / np.maximum(np.minimum(hits, misses), 0.001)
        peak = np.log((hits + 0.5) / (misses + 0.5))
        return Likelihood(log_ratio, peak, width, LOGIT, reach, relative_to_zero=False)


@dataclass(frozen=True)
class ProportionsModel(TwoGroupModel, CountModel):
    """Two groups, of which the first has `base_rate`. The effect is group 2's log odds ratio."""

    effect_name = "the log odds ratio"
    effect_range = (-1e4, 1e4)
    counts = ("successes1", "n1", "successes2", "n2")
    nuisance = MappingProxyType({"mean_log_odds": 0})

    base_rate: float = 0.5

    def observed(self, effect: Numeric, n: Numeric) -> Statistics:
        n2 = np.maximum(self.ratio * n, 1)  # not rounded, so that curves over n are smooth
        first, second = self.rates(effect)
        return self.statistics_of((first * n, second * n2), (n, n2))

    def observed_effect(self, statistics: Statistics) -> Numeric:
        """Half is added to each cell (Haldane, 1956), so that an empty one does no harm."""
        k1, n1, k2, n2 = (statistics[name] for name in self.counts)
        return np.log((k2 + 0.5) * (n1 - k1 + 0.5) / ((k1 + 0.5) * (n2 - k2 + 0.5)))

    def rates(self, effect: Numeric, mean_log_odds: Numeric | None = None) -> tuple[Numeric, ...]:
        """`mean_log_odds` is β, and replaces `base_rate` if it is given."""
        if mean_log_odds is None:
            return self.base_rate, special.expit(special.logit(self.base_rate) + effect)
        middle = numbers("mean_log_odds", mean_log_odds)
        return special.expit(middle - effect / 2), special.expit(middle + effect / 2)
