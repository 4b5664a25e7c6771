"""From the Bayes factors of stopped studies to the three checks of a calibration."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy import special

from stopwise.arrays import Array
from stopwise.engines.outcomes import BF_EDGES, LOG_BF_CUTS
from stopwise.engines.simulation import standard_error
from stopwise.errors import AccuracyError

FALSE_ALARM = 0.001
"""How often a check may call a guarantee broken when it holds."""
_Z = -special.ndtri(FALSE_ALARM)
_LOG_BF_CAP = 100.0


@dataclass(frozen=True)
class OddsTally:
    """Sums over the studies simulated under one truth; tallies of chunks add up."""

    count: Array
    """By bin of the Bayes factor at the stop, like the next two."""
    claimed_h1: Array
    """The sum of the posterior probabilities of H1, from even odds."""
    claimed_h0: Array
    capped: Array
    """The sums of min(BF, cap) and of its square."""
    excess: Array
    """The same for max(0, 1 − cap / BF)."""
    total_bf: float
    crossed: int

    @classmethod
    def of(cls, log_bf: Array, cap: float, crossed: int) -> Self:
        log_bf = np.clip(log_bf, -_LOG_BF_CAP, _LOG_BF_CAP)
        bins, bf = np.digitize(log_bf, LOG_BF_CUTS), np.exp(log_bf)
        count, h1, h0 = (
            np.bincount(bins, weights, len(BF_EDGES) - 1)
            for weights in (None, bf / (1 + bf), 1 / (1 + bf))
        )
        capped, excess = (
            np.array([x.sum(), x @ x]) for x in (np.minimum(bf, cap), np.maximum(0, 1 - cap / bf))
        )
        return cls(count, h1, h0, capped, excess, bf.sum(), crossed)

    def __add__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    @property
    def studies(self) -> int:
        return int(self.count.sum())

    def estimate(self, sums: Array) -> Array:
        """Return the mean of `capped` or `excess`, and its variance, which is never 0."""
        mean, square = sums / self.studies
        return np.array([mean, (square - mean**2 + 1 / self.studies) / self.studies])


@dataclass(frozen=True, eq=False)
class Odds:
    """The odds of H1 to H0, claimed and seen, in each bin of BF10 in which a study stopped."""

    bf_from: Array
    bf_to: Array
    under_h1: Array
    """How many of the studies simulated under H1 ended in the bin."""
    under_h0: Array
    log_nominal: Array
    """The log odds of the bin's mean posterior probability, which are exact for any bin width."""
    log_observed: Array
    """Infinite where only one hypothesis gave studies."""
    log_band: tuple[Array, Array]
    """The 95% Clopper–Pearson interval of the observed log odds."""
    p_values: Array
    """Each bin's test of its nominal odds, corrected for the number of tests."""
    p_value: float
    """The least of those, and of two tests that pool the bins on either side of BF10 = 1."""

    @classmethod
    def of(cls, h0: OddsTally, h1: OddsTally) -> Self:
        both = h0 + h1
        seen = both.count > 0
        start, hits, misses = BF_EDGES[:-1][seen], h1.count[seen], h0.count[seen]
        log_nominal = np.log(both.claimed_h1[seen] / both.claimed_h0[seen])
        sides = [side for side in (start < 1, start >= 1) if side.any()]
        pools = np.vstack([np.eye(start.size, dtype=int), *sides])
        p = np.minimum(_binomial_tests(pools, hits, misses, log_nominal) * (start.size + 2), 1)
        end, log_observed = BF_EDGES[1:][seen], special.logit(hits / (hits + misses))
        band = _lower_log_odds(hits, misses), -_lower_log_odds(misses, hits)
        tests = p[: start.size], float(p.min())
        return cls(start, end, hits, misses, log_nominal, log_observed, band, *tests)

    @property
    def calibrated(self) -> bool:
        """Whether the observed odds agree with the nominal ones, within simulation error."""
        return self.p_value >= FALSE_ALARM


def _lower_log_odds(hits: Array, misses: Array) -> Array:
    share = special.betaincinv(np.maximum(hits, 1), misses + 1, 0.025)
    return special.logit(np.where(hits > 0, share, 0))


def _binomial_tests(pools: Array, hits: Array, misses: Array, log_odds: Array) -> Array:
    """Return a two-sided p-value for each pool of bins; unequal odds only make it cautious."""
    sizes = hits + misses
    total = pools @ sizes
    tails = [
        special.bdtr(pools @ seen, total, pools @ (sizes * special.expit(claimed)) / total)
        for seen, claimed in [(hits, log_odds), (misses, -log_odds)]
    ]
    return 2 * np.minimum(*tails)


@dataclass(frozen=True, eq=False)
class Case:
    """The three checks at one setting of the nuisance parameters."""

    nuisance: Mapping[str, float]
    """The values held fixed; others are drawn from their prior if it is proper."""
    odds: Odds
    mean_bf: float
    """The mean of BF10 at the stop under H0."""
    mean_bf_error: float
    mean_is_lower_bound: bool
    plain_mean: float
    """The plain average of the same, which usually falls well short."""
    threshold: float
    crossing_rate: float
    """How often under H0 BF10 reaches `threshold` at some look, had the study never stopped."""
    crossings: int
    studies: int
    """The number of studies under H0 behind these figures."""

    @classmethod
    def of(
        cls,
        nuisance: Mapping[str, float],
        threshold: float,
        h0: OddsTally,
        prior: OddsTally,
        h1: OddsTally,
    ) -> Self:
        """Compare studies under H0 with those under H1: from the `prior`, and as asked for.

        The mean is E0[min(BF, cap)] + E1[max(0, 1 − cap / BF)]: the second term stands for the
        rare, huge Bayes factors under H0 that a plain average misses. It equals their share only
        if the odds are calibrated. If they are not, it is left out, which leaves a lower bound.
        """
        if not min(h0.studies, prior.studies, h1.studies):
            raise AccuracyError(
                "No starting sample was plausible under both hypotheses. Lower `start` or raise "
                "`studies`."
            )
        calibrated = Odds.of(h0, prior).calibrated
        mean, variance = h0.estimate(h0.capped) + calibrated * prior.estimate(prior.excess)
        return cls(
            nuisance,
            Odds.of(h0, h1),
            mean_bf=float(mean),
            mean_bf_error=float(np.sqrt(variance)),
            mean_is_lower_bound=not calibrated and bool((h0 + prior).excess.any()),
            plain_mean=float(h0.total_bf / h0.studies),
            threshold=threshold,
            crossing_rate=h0.crossed / h0.studies,
            crossings=h0.crossed,
            studies=h0.studies,
        )

    @property
    def crossing_error(self) -> float:
        return float(standard_error(self.crossings, self.studies))

    @property
    def calibrated(self) -> bool:
        return self.odds.calibrated

    @property
    def mean_holds(self) -> bool | None:
        """Whether the mean is at most 1; None if only a lower bound under 1 is known."""
        if self.mean_bf - _Z * self.mean_bf_error > 1:
            return False
        return None if self.mean_is_lower_bound else True

    @property
    def crossing_holds(self) -> bool:
        """Whether the crossing rate is at most 1 / `threshold`, by a binomial test."""
        misses = self.studies - self.crossings
        return bool(special.bdtr(misses, self.studies, 1 - 1 / self.threshold) >= FALSE_ALARM)
