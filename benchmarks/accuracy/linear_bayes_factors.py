"""Random Bayes factors of contrasts, covariates and unequal variances, by independent routes.

    python benchmarks/accuracy/linear_bayes_factors.py [cases of each kind] [seed]

Contrasts start from raw data, which mpmath fits by least squares. Unequal variances sum the normal
likelihood over both variances on a lattice, with a normal or point prior averaged in closed form.
"""

import mpmath as mp
import numpy as np
from scalar_bayes_factors import DIGITS, over_prior, prior_and_alternative, signed, t_likelihood
from scipy import special
from sweep import ALTERNATIVES, log_uniform, main, usual_or_extreme

import stopwise as sw


@mp.workdps(DIGITS)
def contrast(rng):
    cells, covariates = int(rng.integers(2, 7)), int(rng.integers(0, 4))
    weights = rng.integers(-3, 4, cells).astype(float)
    weights[-1] -= weights.sum() * (covariates > 0)
    test = sw.Contrast(tuple(weights), *prior_and_alternative(rng), covariates)
    cell = np.r_[np.arange(cells), rng.integers(cells, size=covariates + rng.integers(1, 40))]
    values = rng.normal(size=(cell.size, covariates + 1)).cumsum(axis=1)
    values += np.outer(
        cell, rng.normal(0, usual_or_extreme(rng, (0.1, 1), (1, 100)), covariates + 1)
    )
    x, y = mp.matrix(np.c_[np.eye(cells)[cell], values[:, :-1]].tolist()), mp.matrix(values[:, -1])
    inverse, c = (x.T * x) ** -1, mp.matrix([*weights, *[0] * covariates])
    fitted, nu = inverse * x.T * y, cell.size - cells - covariates
    information = 1 / (c.T * inverse * c)[0]
    t = (c.T * fitted)[0] * mp.sqrt(information * nu) / mp.norm(y - x * fitted)
    expected = over_prior(test, *t_likelihood(t, information, nu))
    return test, test.model.statistics_of_sample(values, cell), expected


def log_lattice_sum(log_f, widths):
    """log ∬ exp(log_f), halving a lattice only where it may hold mass. `widths` are a peak's."""
    steps, before = widths / widths.min() / 4, np.inf
    reach = (90 / steps).astype(int) + 2
    points = np.indices(2 * reach).reshape(2, -1).T - reach
    around = np.indices((4, 4)).reshape(2, -1).T - 1
    while True:
        values = log_f(*(points * steps).T)
        total, coarseness = special.logsumexp(values) + np.log(steps.prod()), steps[0] / widths[0]
        if coarseness < 0.5 and abs(total - before) < 1e-9 + 1e-13 * abs(total):
            return total
        kept = points[values > values.max() - 30 - 10 * coarseness**2]
        finer = (2 * kept[:, None] + around).reshape(-1, 2)
        codes = np.unique(finer[:, 0] + 1j * finer[:, 1])
        points, steps, before = np.c_[codes.real, codes.imag], steps / 2, total


def unequal_variances(rng):
    n, n2 = (int(usual_or_extreme(rng, (5, 200), (2, 1e5))) for _ in range(2))
    sd1 = usual_or_extreme(rng, (0.3, 3), (1e-4, 1e4))
    t = rng.choice([2 * rng.normal(), signed(rng, log_uniform(rng, 3, 300))], p=[0.7, 0.3]).item()
    location = signed(rng, log_uniform(rng, 0.05, 2))
    normal = sw.Normal(location * (rng.random() < 0.5), log_uniform(rng, 0.02, 10))
    prior = sw.Point(location) if rng.random() < 0.2 else normal
    test = sw.TwoSampleT(prior, str(rng.choice(ALTERNATIVES)), variances="unequal")
    difference = t * np.sqrt(sd1**2 / n + 1 / n2)

    def log_likelihood(centre, scale):
        def log_f(a, b):  # the logs of each variance over its estimate
            v1, v2 = sd1**2 * np.exp(a), np.exp(b)
            sigma, error = np.sqrt((v1 + v2) / 2), v1 / n + v2 / n2
            spread = error + (scale * sigma) ** 2
            deviance = (n - 1) * (a + np.expm1(-a)) + (n2 - 1) * (b + np.expm1(-b))
            deviance += np.log(spread) + (difference - centre * sigma) ** 2 / spread
            value = np.log(np.sqrt(v1 * v2) / (v1 + v2)) - deviance / 2
            if not (test.side and scale):
                return value
            precision = 1 / scale**2 + sigma**2 / error
            score = (centre / scale**2 + difference * sigma / error) / np.sqrt(precision)
            kept = special.log_ndtr(test.side * score)
            return value + kept - special.log_ndtr(test.side * centre / scale)

        return log_lattice_sum(log_f, np.sqrt(2 / np.array([n + 20, n2 + 20])))

    expected = log_likelihood(prior.location, getattr(prior, "scale", 0)) - log_likelihood(0, 0)
    return test, {"t": t, "n": n, "n2": n2, "sd1": sd1, "sd2": 1}, expected


KINDS = (contrast, unequal_variances)

if __name__ == "__main__":
    main(KINDS, 500)
