"""Random Bayes factors of the z-, t- and correlation tests, against high-precision arithmetic.

    python benchmarks/accuracy/scalar_bayes_factors.py [cases of each test] [seed]

The references share no code with stopwise. Each integrates prior × likelihood ratio over the effect
in mpmath. The ratios of t and r hold an integral of their own, of which mpmath takes the peak's
height, and NumPy the shape around it, which is of order 1.
"""

import heapq
from itertools import pairwise

import mpmath as mp
import numpy as np
from sweep import ALTERNATIVES, log_integral, log_uniform, main, size, usual_or_extreme

import stopwise as sw

DIGITS = 70  # t² reaches 1e50
DROP = 25
NODES, WEIGHTS = np.polynomial.legendre.leggauss(96)


def area(f, lower, upper):
    return float(WEIGHTS @ f(lower + (upper - lower) * (1 + NODES) / 2)) * (upper - lower) / 2


def panels(log_f, features, limits):
    """Yield panels that hold all the mass, on each of which log_f is nearly a low parabola.

    They start as geometric ladders around each (centre, width) of `features`. The one that could
    hold most, were log_f concave there, is kept or halved, until none could matter.
    """
    features = [*features, *((x, min(w for _, w in features)) for x in limits if mp.isfinite(x))]
    reach = max(abs(centre) + 30 * width for centre, width in features)
    points = {mp.mpf(0), -reach, reach}
    for centre, width in features:
        steps = [width * mp.mpf(5) ** k for k in range(int(mp.log(reach / width, 5)) + 1)]
        points |= {centre + way * step for way in (-1, 0, 1) for step in steps}

    def entry(left, right):
        (a, fa), (b, fb) = left, right
        middle = _, f = (a + b) / 2, log_f((a + b) / 2)
        return -max(fa, fb, 2 * f - min(fa, fb)) - mp.log(b - a), left, middle, right

    ladder = [(x, log_f(x)) for x in sorted(points) if limits[0] <= x <= limits[1]]
    heap, most = sorted(entry(*pair) for pair in pairwise(ladder)), -mp.inf
    while heap and -heap[0][0] > most - DROP:
        _, *three = heapq.heappop(heap)
        (a, fa), (_, f), (b, fb) = three
        if abs(fa - fb) < 25 and abs(fa + fb - 2 * f) < 9:
            most = max(most, f + mp.log(b - a))
            yield a, b
        else:
            for pair in pairwise(three):
                heapq.heappush(heap, entry(*pair))


def log_area(log_f, features, side, power=0):
    """log ∫ x^power exp(log_f) on one side of 0, on both, or between a pair of limits."""
    sides = {0: (-mp.inf, mp.inf), 1: (0, mp.inf), -1: (-mp.inf, 0)}
    limits = [mp.mpf(x) for x in sides.get(side, side)]

    def weighted(x):
        return log_f(x) + power * mp.log(abs(x)) if power else log_f(x)

    return mp.log(
        mp.fsum(mp.exp(log_integral(weighted, p)) for p in panels(log_f, features, limits))
    )


def log_t_tail(z, df):
    """log P(T > z), by quadrature in asinh(t / √df), where the density is ∝ sech^df."""
    start = mp.asinh(abs(z) / mp.sqrt(df))
    width = max(1 / mp.sqrt(df), 3 / df)
    tail = log_area(lambda y: -df * mp.log(mp.cosh(start + y)), [(0, width), (0, min(width, 1))], 1)
    tail -= mp.log(mp.beta(df / 2, 0.5))
    return tail if z > 0 else mp.log(1 - mp.exp(tail))


def over_prior(test, log_ratio, *features):
    """The log of the likelihood ratio's mean over a location test's prior."""
    prior, side, location = test.prior, test.side, mp.mpf(test.prior.location)
    if isinstance(prior, sw.Point):
        return log_ratio(location)
    scale, df = mp.mpf(prior.scale), mp.mpf(getattr(prior, "df", 0))
    power = 2 * isinstance(prior, sw.NormalMoment)

    def log_f(x):
        square = ((x - location) / scale) ** 2
        return log_ratio(x) - ((df + 1) * mp.log(1 + square / df) if df else square) / 2

    total = scale ** (power + 1) * (
        mp.sqrt(df) * mp.beta(df / 2, 0.5) if df else mp.sqrt(2 * mp.pi)
    )
    if side:
        cut = -side * location / scale
        total *= mp.exp(log_t_tail(cut, df)) if df else mp.ncdf(-cut)
    return log_area(log_f, [(location, scale), *features], side, power) - mp.log(total)


def signed(rng, x):
    return int(rng.choice([-1, 1])) * x


def prior_and_alternative(rng):
    location = signed(rng, usual_or_extreme(rng, (0.05, 2), (1e-9, 1e9)))
    centre, scale = location * (rng.random() < 0.6), usual_or_extreme(rng, (0.05, 3), (1e-9, 1e9))
    priors = [
        sw.Cauchy(centre, scale),
        sw.Normal(centre, scale),
        sw.StudentT(centre, scale, usual_or_extreme(rng, (0.5, 30), (0.5, 1e6))),
        sw.NormalMoment(scale),
        sw.Point(location),
    ]
    return priors[rng.choice(5, p=[0.3, 0.25, 0.25, 0.1, 0.1])], str(rng.choice(ALTERNATIVES))


def score(rng, prior, error, limit):
    """A statistic in standard errors: near 0, what the prior expects or its opposite, or huge."""
    expected = signed(rng, prior.location + getattr(prior, "scale", 0) * rng.normal()) / error
    huge = signed(rng, log_uniform(rng, 3, rng.choice([100, 1e4, limit])))
    z = rng.choice([0, 2 * rng.normal(), expected + rng.normal(), huge], p=[0.03, 0.42, 0.3, 0.25])
    return float(np.clip(z, -limit, limit))


@mp.workdps(DIGITS)
def z_test(rng):
    sigma, n = usual_or_extreme(rng, (0.2, 5), (1e-9, 1e9)), size(rng)
    test = sw.ZTest(*prior_and_alternative(rng), sigma)
    mean = score(rng, test.prior, sigma / n**0.5, 9.9e7 * n**0.5) * sigma / n**0.5
    m, variance = mp.mpf(mean), mp.mpf(sigma) ** 2 / n
    expected = over_prior(test, lambda x: (m**2 - (m - x) ** 2) / 2 / variance, (m, variance**0.5))
    return test, {"mean": mean, "n": n}, expected


def t_likelihood(t, information, nu):
    """The ratio is exp(−λ²/2) · E[exp(λuR)], for u = t / √(ν + t²) and R chi with ν + 1."""
    root = mp.sqrt(information)
    u = t / mp.sqrt(nu + mp.mpf(t) ** 2)
    constant = (nu - 1) * mp.log(2) / 2 + mp.loggamma(mp.mpf(nu + 1) / 2)

    def log_ratio(delta):
        shift = delta * root
        tilt = shift * u
        mode = (tilt + mp.sqrt(tilt**2 + 4 * nu)) / 2
        square = float(mode) ** 2
        width = (nu + square) ** -0.5
        shape = area(  # in R / mode − 1
            lambda e: np.exp(nu * (np.log1p(e) - e) - square * e * e / 2),
            max(-1, -8 * width),
            8 * width + 25 * width**3,
        )
        return mp.log(mode ** (nu + 1) * shape) + mode * (tilt - mode / 2) - shift**2 / 2 - constant

    width = mp.sqrt(1 + mp.mpf(t) ** 2 / (2 * nu))
    return log_ratio, (t / root, width / root), (0, 1 / root)


def t_test(rng, test, sizes, information, nu):
    t = score(rng, test.prior, float(1 / mp.sqrt(information)), 1e25)
    return test, {"t": t} | sizes, over_prior(test, *t_likelihood(t, information, nu))


@mp.workdps(DIGITS)
def one_sample_t(rng):
    n = size(rng, 2)
    return t_test(rng, sw.OneSampleT(*prior_and_alternative(rng)), {"n": n}, n, n - 1)


@mp.workdps(DIGITS)
def two_sample_t(rng):
    n2 = size(rng, 2)
    n = int(rng.choice([n2, size(rng)]))
    test = sw.TwoSampleT(*prior_and_alternative(rng))
    return t_test(rng, test, {"n": n, "n2": n2}, mp.mpf(n * n2) / (n + n2), n + n2 - 2)


def r_likelihood(r, n):
    """Fisher's density of r is ∝ (1 − ρ²)^((n − 1)/2) · ∫ (cosh w − ρr)^(1 − n) dw; ρ = tanh ζ."""
    m = mp.mpf(n)

    def log_fisher(gap):
        def shape(angle):  # cosh w − 1 = gap · tan² angle
            square = np.sin(angle) ** 2
            return np.exp((n - 1.5) * np.log1p(-square)) / np.sqrt(1 + (half - 1) * square)

        half = float(gap) / 2
        return (1.5 - m) * mp.log(gap) + np.log(area(shape, 0, min(np.pi / 2, 6 / (n - 2) ** 0.5)))

    def log_ratio(zeta):
        return log_fisher(1 - r * mp.tanh(zeta)) - (m - 1) * mp.log(mp.cosh(zeta)) - at_zero

    at_zero = log_fisher(1)
    return log_ratio, (mp.atanh(r), 1 / mp.sqrt(m))


@mp.workdps(DIGITS)
def correlation(rng):
    n = size(rng, 3) + rng.choice([0, 0.5, rng.random()], p=[0.8, 0.1, 0.1]).item()
    kappa = usual_or_extreme(rng, (0.1, 2), (1e-4, 10))
    options = [0, np.tanh(2 * rng.normal() / n**0.5), rng.random(), 1 - log_uniform(rng, 1e-16, 1)]
    r = signed(rng, rng.choice(options, p=[0.02, 0.4, 0.28, 0.3]).item())
    test = sw.Correlation(sw.StretchedBeta(kappa), str(rng.choice(ALTERNATIVES)))
    a, (log_ratio, peak) = 1 / mp.mpf(kappa), r_likelihood(r, n)

    def log_f(zeta):
        return log_ratio(zeta) - 2 * a * mp.log(mp.cosh(zeta))

    features = [(0, 1 / mp.sqrt(a + n)), peak]
    total = mp.beta(a, 0.5) / (1 + abs(test.side))
    expected = log_area(log_f, features, test.side) - mp.log(total)
    return test, {"r": r, "n": n}, expected


KINDS = (z_test, one_sample_t, two_sample_t, correlation)

if __name__ == "__main__":
    main(KINDS, 1500)
