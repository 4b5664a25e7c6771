"""The t likelihood ratio's mean over a prior, and its mixture over a variance ratio.

A simulation asks for these at many values of two statistics and one sample size. Those come from
tables, which are kept for the next effect and the next rule.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from stopwise.arrays import Array
from stopwise.models.t import t_likelihood
from stopwise.numerics.chebyshev import Surface
from stopwise.numerics.mixture import log_g_mixture
from stopwise.numerics.variance_ratio import GivenRatio, TwoSamples
from stopwise.priors import Cauchy, Point, Restricted
from stopwise.priors.base import WHOLE_LINE
from stopwise.priors.integrals import log_integrals

Hypothesis = Point | Restricted
"""The prior on δ under H0 or H1."""

_WORTH_A_TABLE = 16
"""How many of the values in an array of sample sizes must be equal."""
_TABLES_KEPT = 8192
_NO_EFFECT = Point(0)


def log_marginal(prior: Hypothesis, t: Array, information: Array, nu: Array) -> Array:
    """Return log ∫ p(t | δ) π(δ) dδ / p(t | 0). A centred Cauchy prior is a mixture of g-priors."""
    if isinstance(prior, Point):
        return t_likelihood(t, information, nu).at(prior.location)
    base = prior.base
    if isinstance(base, Cauchy) and not base.location and prior.support == (WHOLE_LINE,):
        return log_g_mixture(t * t / nu, 1, nu, information * base.scale**2)
    likelihood = t_likelihood(t, information, nu)
    parts = log_integrals(base.standardised(likelihood.link), likelihood, prior.support)
    return np.logaddexp.reduce(parts) - prior.log_share


def adjusted_log_bf(
    h1: Hypothesis, h0: Hypothesis, t: Array, information: Array, nu: Array, unit: float
) -> Array:
    """Return log BF10 for a t statistic whose information is random, about `unit` · ν."""

    def exact(t: Array, information: Array, nu: Array) -> Array:
        return log_marginal(h1, t, information, nu) - log_marginal(h0, t, information, nu)

    def tabulated(t: Array, information: Array, nu: float) -> Array:
        under_h1, under_h0 = (_marginals(prior, nu, unit * nu, 0.5) for prior in (h1, h0))
        return under_h1(t, information) - under_h0(t, information)

    return _by_size(exact, tabulated, t, information, nu)


def unequal_log_bf(
    h1: Hypothesis, h0: Hypothesis, t: Array, n: Array, n2: Array, log_ratio: Array, usual: float
) -> Array:
    """Return log BF10 for Welch's t and log(s₁²/s₂²), which is about `usual` in simulations."""

    def exact(t: Array, log_ratio: Array, n: Array, n2: Array) -> Array:
        nu = n + n2 - 2

        def given(prior: Hypothesis) -> GivenRatio:
            return lambda t, information, entry: log_marginal(prior, t, information, nu[entry])

        return _mixed(TwoSamples(t, n, n2, log_ratio), h1, h0, given)

    def tabulated(t: Array, log_ratio: Array, n: float, n2: float) -> Array:
        table = _unequal_table(h1, h0, n, n2, usual)
        return table(_from_t(t), (log_ratio - usual) / _ratio_range(n, n2))

    return _by_size(exact, tabulated, t, log_ratio, n, n2)


def _mixed(
    samples: TwoSamples, h1: Hypothesis, h0: Hypothesis, given: Callable[[Hypothesis], GivenRatio]
) -> Array:
    under_h1, under_h0 = (
        samples.log_integral(None if prior == _NO_EFFECT else given(prior), _typical_effect(prior))
        for prior in (h1, h0)
    )
    return under_h1 - under_h0


@lru_cache(maxsize=64)
def _typical_effect(prior: Hypothesis) -> float:
    """Return a size of effect within which the prior has mass."""
    if isinstance(prior, Point):
        return prior.location
    centre = float(prior.base.ppf(0.5))
    return min(abs(np.clip(centre, *interval)) for interval in prior.support)


def _by_size(
    exact: Callable[..., Array], tabulated: Callable[..., Array], x: Array, y: Array, *sizes: Array
) -> Array:
    """Return a function of two statistics and some sizes, by a table where many share the sizes."""
    if np.ndim(x) and np.size(x) and not any(np.ndim(size) for size in sizes):
        return tabulated(x, y, *map(float, sizes))
    arrays = np.broadcast_arrays(x, y, *sizes)
    x, y, *columns = map(np.ravel, arrays)
    key = columns[0] + 1j * columns[-1]
    order = np.argsort(key)
    starts = np.flatnonzero(np.diff(key[order], prepend=-1, append=-1))
    found = np.full(x.size, np.nan)
    for j in np.flatnonzero(np.diff(starts) >= _WORTH_A_TABLE):
        same = order[starts[j] : starts[j + 1]]
        found[same] = tabulated(x[same], y[same], *(float(size[same[0]]) for size in columns))
    if (rest := np.isnan(found)).any():
        found[rest] = exact(x[rest], y[rest], *(size[rest] for size in columns))
    return found.reshape(arrays[0].shape)[()]


def _from_t(t: Array) -> Array:
    return np.arcsinh(t / 4) / 1.6


def _to_t(x: Array) -> Array:
    return 4 * np.sinh(1.6 * x)


@lru_cache(maxsize=_TABLES_KEPT)
def _marginals(
    prior: Hypothesis, nu: float, centre: float, reach: float
) -> Callable[[Array, Array], Array]:
    """Return `log_marginal` by t and I, for I mostly within a factor exp(`reach`) of `centre`."""
    if prior == _NO_EFFECT:
        return lambda t, _: 0 * t
    table = Surface(
        lambda x, y: log_marginal(prior, _to_t(x), centre * np.exp(reach * y), np.array(nu)),
        nodes=(30, 10 if reach else 1),
    )
    return lambda t, information: table(_from_t(t), reach and np.log(information / centre) / reach)


def _ratio_range(n: float, n2: float) -> float:
    """Return six standard deviations of log(s₁²/s₂²)."""
    return 6 * np.sqrt(2 / (n - 1) + 2 / (n2 - 1))


@lru_cache(maxsize=_TABLES_KEPT)
def _unequal_table(h1: Hypothesis, h0: Hypothesis, n: float, n2: float, usual: float) -> Surface:
    def given(prior: Hypothesis) -> GivenRatio:  # I lies between n/2 and n2/2
        table = _marginals(prior, n + n2 - 2, np.sqrt(n * n2) / 2, abs(np.log(n / n2)) / 1.99)
        return lambda t, information, _: table(t, information)

    def log_bf(x: Array, y: Array) -> Array:
        columns = np.broadcast_arrays(_to_t(x), n, n2, usual + _ratio_range(n, n2) * y)
        return _mixed(TwoSamples(*map(np.ravel, columns)), h1, h0, given).reshape(x.shape)

    return Surface(log_bf, nodes=(28, 16))
