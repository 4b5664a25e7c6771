"""Random interval nulls and replications, against high-precision arithmetic.

    python benchmarks/accuracy/hypotheses.py [cases of each test] [seed]

A case has an interval null, an earlier study, or both. With L the new study's likelihood and π the
prior times the earlier study's likelihood, BF10 = (∫ πL / ∫ π over H1) / (the same over H0).
"""

from dataclasses import replace

import mpmath as mp
import numpy as np
from scalar_bayes_factors import log_area, r_likelihood, t_likelihood
from sweep import ALTERNATIVES, log_uniform, main, size, usual_or_extreme

import stopwise as sw


def case(rng, test, log_prior, of_prior, study, link=mp.mpf):
    """`study()` gives statistics, their log likelihood and its features, on `link`'s scale."""
    null, kind = test.no_effect, rng.integers(3)
    lower, upper = (
        null + way * usual_or_extreme(rng, (0.02, 0.4), (1e-5, 0.45)) for way in (-1, 1)
    )
    interval = (
        [(lower, upper), (-np.inf, lower), (upper, np.inf)][rng.integers(3)] if kind else None
    )
    test = replace(test, alternative=str(rng.choice(ALTERNATIVES)), null_interval=interval)
    statistics, log_ratio, *features = study()
    earlier, log_earlier, *more = study() if kind < 2 else (None, lambda x: 0)
    test = replace(test, original=earlier)

    def log_mean(*parts):
        def total(log_f):
            areas = (
                log_area(log_f, [*of_prior, *features, *more], p) for p in parts if p[0] < p[1]
            )
            return mp.log(mp.fsum(map(mp.exp, areas)))

        weighted = total(lambda x: log_prior(x) + log_earlier(x) + log_ratio(x))
        return weighted - total(lambda x: log_prior(x) + log_earlier(x))

    a, b = (x if np.isinf(x) else link(x) for x in interval or (null, null))
    sides = {"less": [(-mp.inf, a)], "greater": [(b, mp.inf)]}
    h1 = log_mean(*sides.get(test.alternative, [(-mp.inf, a), (b, mp.inf)]))
    return test, statistics, h1 - (log_mean((a, b)) if interval else log_ratio(a))


def shift_prior(rng):
    location, scale = (
        rng.normal(0, 0.5) * rng.integers(2),
        usual_or_extreme(rng, (0.1, 2), (1e-3, 1e3)),
    )
    df = [0, 1, 3][rng.integers(3)]

    def log_prior(x):
        square = ((x - location) / scale) ** 2
        return -((df + 1) * mp.log(1 + square / df) if df else square) / 2

    prior = sw.StudentT(location, scale, df) if df else sw.Normal(location, scale)
    return prior, log_prior, [(mp.mpf(location), scale * mp.mpf(10) ** k) for k in (0, 10)]


def observed(rng, n):
    """An effect as a sample of `n` might show it, now and then a huge one."""
    return float(
        rng.normal(0, 0.4) * rng.choice([0, 1, 10], p=[0.3, 0.6, 0.1]) + rng.normal() / n**0.5
    )


def z_test(rng):
    def study():
        mean = observed(rng, n := size(rng))
        return (
            {"mean": mean, "n": n},
            lambda x: n * x * (mean - x / 2),
            (mp.mpf(mean), 1 / mp.sqrt(n)),
        )

    prior, *density = shift_prior(rng)
    return case(rng, sw.ZTest(prior), *density, study)


def t_test(rng):
    def study():
        n, n2 = size(rng, 2), size(rng, 2)
        information = mp.mpf(n * n2) / (n + n2)
        t = observed(rng, float(information)) * float(information) ** 0.5
        return {"t": t, "n": n, "n2": n2}, *t_likelihood(t, information, n + n2 - 2)

    prior, *density = shift_prior(rng)
    return case(rng, sw.TwoSampleT(prior), *density, study)


def correlation(rng):
    def study():
        r = float(np.tanh(np.clip(observed(rng, n := size(rng, 3)), -15, 15)))
        return {"r": r, "n": n}, *r_likelihood(r, n)

    prior, log_prior, ((location, scale), _) = shift_prior(rng)
    feature = mp.atanh(np.clip(location, -0.99, 0.99)), min(scale, 1)

    def on_link(zeta):
        return log_prior(mp.tanh(zeta)) - 2 * mp.log(mp.cosh(zeta))

    return case(rng, sw.Correlation(prior), on_link, [feature, (0, 1)], study, mp.atanh)


def binomial(rng):
    def log_likelihood(hits, misses):
        return lambda x: -hits * mp.log1p(mp.exp(-x)) - misses * mp.log1p(mp.exp(x))

    def peak(hits, misses):
        return mp.log(mp.mpf(hits) / misses), mp.sqrt(1 / mp.mpf(hits) + 1 / mp.mpf(misses))

    def study():
        k = int(rng.binomial(n := size(rng), rng.beta(3, 3)))
        return {"successes": k, "n": n}, log_likelihood(k, n - k), peak(k + 0.5, n - k + 0.5)

    a, b = log_uniform(rng, 0.5, 300), log_uniform(rng, 0.5, 300)
    test = sw.Binomial(sw.Beta(a, b))
    return case(
        rng,
        test,
        log_likelihood(a, b),
        [peak(a, b), (0, 3)],
        study,
        lambda p: mp.log(p / (1 - mp.mpf(p))),
    )


KINDS = (z_test, t_test, correlation, binomial)

if __name__ == "__main__":
    main(KINDS, 300)
