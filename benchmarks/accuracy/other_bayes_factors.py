"""Random Bayes factors of the count and linear tests, against high-precision arithmetic.

    python benchmarks/accuracy/other_bayes_factors.py [cases of each test] [seed]

The references follow the definitions and share no code with stopwise. They use mpmath, but for the
double integral of two proportions, which takes thousands of nodes in NumPy's extended precision.
"""

import mpmath as mp
import numpy as np
from sweep import (
    ALTERNATIVES,
    NODES,
    WEIGHTS,
    log_integral,
    log_uniform,
    main,
    size,
    usual_or_extreme,
)

import stopwise as sw

DROP = 36


def successes(rng, n, p):
    return int(rng.choice([rng.binomial(n, p), 0, n, rng.integers(n + 1)], p=[0.7, 0.1, 0.1, 0.1]))


def log_beta_integral(a, b, null, side):
    """log ∫ p^(a−1) (1−p)^(b−1) dp on one side of `null`, in the log odds."""
    if not side:
        return mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)

    def log_f(x):
        return a * x - (a + b) * mp.log(1 + mp.exp(x))

    cut = mp.log(null / (1 - null))
    peak = side * max(side * mp.log(a / b), side * cut)
    edges, top = {peak}, log_f(peak)
    for way in (-1, 1):
        x, step = peak, 1 / (a + b + 1)
        while log_f(x) > top - DROP and not (way == -side and x == cut):
            while log_f(x + 4 * way * step) > top - 0.1 and step < 0.25:
                step *= 2
            step = min(2 * step, 2 + abs(x) / 2)
            x = side * max(side * (x + way * step), side * cut)
            edges.add(x)
    return log_integral(log_f, sorted(edges))


def binomial(rng):
    n, null = size(rng), usual_or_extreme(rng, (0.05, 0.5), (1e-8, 0.5))
    null = rng.choice([null, 1 - null, 0.5]).item()
    k = successes(rng, n, rng.choice([null, rng.random()]))
    a, b = (usual_or_extreme(rng, (0.3, 30), (1e-3, 1e6)) for _ in range(2))
    test = sw.Binomial(sw.Beta(a, b), str(rng.choice(ALTERNATIVES)), null)
    a, b, null = map(mp.mpf, (a, b, null))
    marginal = log_beta_integral(a + k, b + n - k, null, test.side)
    marginal -= log_beta_integral(a, b, null, test.side)
    return test, {"successes": k, "n": n}, marginal - k * mp.log(null) - (n - k) * mp.log(1 - null)


def log_concave_integral(log_f, lower, upper, panels):
    """log ∫ exp(log_f) for many concave functions: zoom in on grids, then use Gauss's rule."""
    for _ in range(40):
        x = np.linspace(lower, upper, 17)
        values = log_f(x)
        high = values > values.max(axis=0) - DROP
        first, last = np.maximum(high.argmax(0) - 1, 0), np.minimum(17 - high[::-1].argmax(0), 16)
        lower, upper = (np.take_along_axis(x, end[None], 0)[0] for end in (first, last))
        if (last - first >= 10).all():
            break
    edges = panels(lower, upper)
    half = np.diff(edges, axis=0) / 2
    x = edges[:-1] + np.multiply.outer(1 + NODES, half)
    weights = np.multiply.outer(WEIGHTS, half).reshape(-1, *lower.shape)
    values = log_f(x.reshape(weights.shape))
    top = values.max(axis=0)
    return top + np.log((weights * np.exp(values - top)).sum(axis=0))


def proportions(rng):
    n1 = size(rng)
    n2 = int(rng.choice([n1, size(rng)]))
    middle, gap = 3 * rng.normal(), rng.normal() * rng.choice([0, 0.1, 1, 5])
    k1, k2 = (successes(rng, n, 1 / (1 + np.exp(s * gap - middle))) for n, s in ((n1, 1), (n2, -1)))
    location = rng.choice([0, rng.normal(), rng.uniform(-20, 20)], p=[0.5, 0.35, 0.15]).item()
    scale = usual_or_extreme(rng, (0.2, 3), (1e-4, 1000))
    test = sw.TwoProportions(sw.Normal(location, scale), str(rng.choice(ALTERNATIVES)))

    def over_beta(psi):
        def log_f(beta):
            total = -(beta**2) / 2
            for k, n, eta in ((k1, n1, beta - psi / 2), (k2, n2, beta + psi / 2)):
                common = np.log1p(np.exp(-np.minimum(abs(eta), 5000)))
                total += k * np.minimum(eta, 0) - (n - k) * np.maximum(eta, 0) - n * common
            return total

        reach = 30 + abs(psi) / 2
        return log_concave_integral(log_f, -reach, reach, lambda a, b: np.linspace(a, b, 6))

    def outer_panels(lower, upper):  # a wide prior leaves a cliff within 50 of 0
        near = np.clip(np.arange(-50, 51, 4)[:, None], lower, upper)
        return np.unique(np.vstack([np.linspace(lower, upper, 7), near]))[:, None]

    reach = np.array([100 + 10 * scale], dtype=np.longdouble)
    marginal = log_concave_integral(
        lambda psi: over_beta(psi) - ((psi - location) / scale) ** 2 / 2,
        -reach * (test.side <= 0),
        reach * (test.side >= 0),
        outer_panels,
    )
    mass = mp.ncdf(test.side * location / scale) if test.side else 1
    expected = float((marginal - over_beta(0 * reach))[0]) - mp.log(
        scale * mp.sqrt(2 * mp.pi) * mass
    )
    return test, {"successes1": k1, "n1": n1, "successes2": k2, "n2": n2}, expected


def over_g(log_bf, spread, dimensions):
    """log E[exp(log_bf(g))] for g ~ InverseGamma(1/2, spread/2), in log(g / spread)."""

    def log_f(u):
        return log_bf(spread * mp.exp(u)) - (u + mp.exp(-u) + mp.log(2 * mp.pi)) / 2

    step = min(3, 8 / dimensions**0.5)
    grid = [mp.mpf(u) for u in np.arange(-10, 110, step)]
    values = [log_f(u) for u in grid]
    high = [i for i, value in enumerate(values) if value > max(values) - DROP]
    return log_integral(log_f, grid[max(high[0] - 1, 0) : high[-1] + 2])


def jzs(r2, n, p, scale):
    def log_bf(g):
        return ((n - p - 1) * mp.log(1 + g) - (n - 1) * mp.log(1 + g * (1 - mp.mpf(r2)))) / 2

    return over_g(log_bf, n * mp.mpf(scale) ** 2, p) if p else 0


def f_statistic(rng):
    return rng.choice(
        [0, log_uniform(rng, 0.1, 30), log_uniform(rng, 1e-6, 1e10)], p=[0.05, 0.65, 0.3]
    )


def regression(rng):
    p, q = (int(usual_or_extreme(rng, (1, 6), (1, 100))) for _ in range(2))
    q *= int(rng.random() < 0.4)
    n, scale = size(rng, p + q + 2), usual_or_extreme(rng, (0.1, 2), (1e-6, 1e6))
    base = rng.choice([rng.random(), q / n]).item() * bool(q)
    r2 = max(1 - (1 - base) / (1 + f_statistic(rng) * p / (n - p - q - 1)), base)
    statistics = {"r2": r2, "n": n} | ({"r2_covariates": base} if q else {})
    if rng.random() < 0.5:  # flat covariates each take the place of an observation
        partial = (mp.mpf(r2) - base) / (1 - mp.mpf(base))
        expected = jzs(partial, n - q, p, scale * mp.sqrt(mp.mpf(n) / (n - q)))
        return sw.Regression(p, scale, q), statistics, expected
    expected = jzs(r2, n, p + q, scale) - jzs(base, n, q, scale)
    return sw.Regression(p, scale, q, covariate_prior="jzs"), statistics, expected


def anova(rng):
    scale, f = usual_or_extreme(rng, (0.1, 2), (1e-6, 1e6)), f_statistic(rng)
    if rng.random() < 0.5:
        groups, n = int(usual_or_extreme(rng, (2, 7), (2, 100))), size(rng, 2)
        r2 = 1 / (1 + groups * (n - 1) / (mp.mpf(f) * (groups - 1))) if f else 0
        expected = jzs(r2, n * groups, groups - 1, scale / mp.sqrt(groups))
        return sw.Anova(groups, scale), {"f": f, "n": n}, expected
    groups = int(rng.integers(2, 8))
    sizes = [size(rng, 2 if j else 1) for j in range(groups)]
    means = (rng.normal(size=groups) / np.sqrt(sizes) ** rng.integers(2)).tolist()
    statistics = {"f": f, "n": sizes[0]} | {f"n{j + 1}": sizes[j] for j in range(1, groups)}
    statistics |= {f"mean{j + 1}": mean for j, mean in enumerate(means)}
    return sw.Anova(groups, scale), statistics, unequal_groups(f, sizes, means, scale)


def unequal_groups(f, sizes, means, scale):
    """The linear model whose columns are orthonormal sum-to-zero contrasts, centred."""
    p, total = len(sizes) - 1, sum(sizes)
    contrasts = mp.matrix(p + 1, p)
    for j in range(1, p + 1):
        contrasts[:j, j - 1] = 1 / mp.sqrt(j * (j + 1))
        contrasts[j, j - 1] = -j / mp.sqrt(j * (j + 1))
    n, m = mp.matrix(sizes), mp.matrix(means)
    centring = mp.diag(sizes) - n * n.T / total
    roots, vectors = mp.eigsy(contrasts.T * centring * contrasts)
    scores = vectors.T * contrasts.T * centring * m
    share = f * p / (mp.mpf(f) * p + total - p - 1) / (m.T * centring * m)[0]
    parts = list(zip(scores, roots, strict=True))

    def log_bf(g):
        explained = share * sum(score**2 / (root + 1 / g) for score, root in parts)
        determinant = mp.fprod(1 + g * root for _, root in parts)
        return -(mp.log(determinant) + (total - 1) * mp.log(1 - explained)) / 2

    return over_g(log_bf, mp.mpf(scale) ** 2, p)


KINDS = (binomial, proportions, regression, anova)

if __name__ == "__main__":
    main(KINDS, 1000)
