"""Random designs of every test, exact against simulated and against a finer resolution.

python benchmarks/accuracy/designs.py [designs] [first seed]
"""

import sys
import time
import warnings
from dataclasses import replace

import numpy as np
from scipy import stats

import stopwise as sw
from stopwise.engines.choice import exact_engine
from stopwise.engines.recursion import Recursion
from stopwise.engines.survival import Resolution
from stopwise.engines.truth import check_effect
from stopwise.evidence.measure import is_markov

STUDIES = 20_000
FINE = (Resolution(19, 22, 3e-8),)


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def pick(rng, *options):
    return options[rng.integers(len(options))]


def random_test(rng):
    alternative = pick(rng, "two-sided", "two-sided", "greater", "less")
    scale = log_uniform(rng, *pick(rng, (0.1, 2), (0.1, 2), (0.003, 100)))
    location = pick(rng, 0, rng.normal(0, 0.5))
    prior = pick(
        rng,
        sw.Cauchy(location, scale),
        sw.Normal(location, scale),
        sw.StudentT(location, scale, log_uniform(rng, 1, 50)),
        sw.NormalMoment(scale),
        sw.Point(rng.normal(0, 0.7)),
    )
    ratio = pick(rng, 1, log_uniform(rng, 0.2, 5))
    shapes = log_uniform(rng, 0.2, 100), log_uniform(rng, 0.2, 100)
    return pick(
        rng,
        lambda: sw.ZTest(prior, alternative, log_uniform(rng, 0.5, 2)),
        lambda: sw.OneSampleT(prior, alternative),
        lambda: sw.PairedT(prior, alternative),
        lambda: sw.TwoSampleT(prior, alternative, ratio),
        lambda: sw.TwoSampleT(prior, alternative, ratio),
        lambda: sw.Correlation(sw.StretchedBeta(min(scale, 5)), alternative),
        lambda: sw.Binomial(sw.Beta(*shapes), alternative, rng.uniform(0.02, 0.98)),
        lambda: sw.TwoProportions(sw.Normal(location, min(scale, 10)), alternative, ratio),
        lambda: sw.Contrast(tuple(rng.normal(size=rng.integers(1, 7))), prior, alternative),
        lambda: sw.Regression(
            int(rng.integers(1, 5)),
            scale,
            pick(rng, 0, 2),
            covariate_prior=pick(rng, "flat", "jzs"),
        ),
        lambda: sw.Anova(int(rng.integers(2, 7)), scale),
    )()


def with_other_hypotheses(rng, test):
    """Give a third of the tests of one effect an interval null, an earlier study, or both."""
    if not hasattr(test, "null_interval"):
        return test
    lower, upper = test.no_effect + test.small_distance * np.array([-1, 1]) * rng.uniform(0.1, 2, 2)
    if rng.random() < 0.2:
        ends = pick(rng, (lower, upper), (-np.inf, lower), (upper, np.inf), (-upper, upper))
        test = replace(test, null_interval=ends)
    if rng.random() < 0.2:
        n = test.model.min_n + int(log_uniform(rng, 5, 300))
        _, drawn = test.model.advance(rng, np.array([test.small_effect]), None, 0, n)
        test = test.updated(**{key: np.ravel(x)[0] for key, x in drawn.items()})
    return test


def random_rule(rng, test):
    first = test.model.min_n + pick(
        rng, 0, int(log_uniform(rng, 1, 100)), int(log_uniform(rng, 1, 1e5))
    )
    h1, h0 = (log_uniform(rng, 1.5, pick(rng, 10, 100, 1e6)) for _ in range(2))
    h1, h0 = pick(rng, (h1, h0), (h1, h0), (h1, None), (None, h0))
    count, step = int(log_uniform(rng, 2, 150)), pick(rng, 1, int(log_uniform(rng, 1, first + 20)))
    gaps = [int(log_uniform(rng, 1, pick(rng, 10, 20_000))) for _ in range(rng.integers(1, 7))]
    return pick(
        rng,
        sw.Rule(first, first + count * step + int(rng.integers(step)), step, h1, h0),
        sw.Rule(first, first + count * step, step, h1, h0),
        sw.Rule(looks=np.cumsum([first, *gaps]), h1=h1, h0=h0),
        sw.Rule(first, first, 1, h1, h0),
        sw.Rule(first, None, step, min(h1 or 3, 3), min(h0 or 3, 3)) if count < 3 else None,
    ) or random_rule(rng, test)


def with_bounds_by_look(rng, rule):
    """Give a quarter of the rules that end thresholds by look, and ranges in which to give up."""
    if not rule.last or rng.random() > 0.25:
        return rule
    looks = range(rule.schedule().size)
    h1, h0 = (
        h and [pick(rng, h, 2 * h, None) for _ in looks[1:]] + [h] for h in (rule.h1, rule.h0)
    )
    ranges = [(pick(rng, 0, rng.uniform(0.05, 0.5)), rng.uniform(0.5, 2)) for _ in looks]
    return replace(rule, h1=h1, h0=h0, give_up=[pick(rng, None, each) for each in ranges])


def random_truth(rng, test, rule):
    """Effects that the design can just detect, large ones, and ones that oppose the prior."""
    small = abs(test.small_effect - test.null_effect)
    near = 10 * small / np.sqrt(rule.last or rule.first)
    low, high = np.clip(test.model.effect_range, -50, 50)
    effects = test.null_effect + np.array([0, near, near, 5 * small]) * rng.normal(0, 1, 4)
    effects = np.clip(effects, low + 1e-3 * (low < 0), high - 1e-3)
    if rng.random() < 0.15:
        family = pick(rng, sw.Normal, sw.Normal, sw.Cauchy)
        return family(effects[1], log_uniform(rng, 0.1, 2) * small)
    return effects


def random_design(seed):
    """Return the first test, rule and truth from this seed that have an exact engine."""
    rng = np.random.default_rng(seed)
    while True:
        try:
            test = with_other_hypotheses(rng, random_test(rng))
            rule = random_rule(rng, test)
            truth = check_effect(test, random_truth(rng, test, rule))
        except sw.InputError:  # a prior with no mass on its side, or outside the effect's range
            continue
        if exact_engine(test, rule):
            return test, with_bounds_by_look(rng, rule), truth


def totals(result):
    return np.stack([result.p_h1, result.p_h0, result.p_inconclusive])


def check(seed):
    """Return the error reported, the error found as a share of it, and the least p-value."""
    test, rule, truth = random_design(seed)
    exact = sw.design(test, rule, truth)
    found = np.abs(totals(exact).sum(axis=0) - 1)
    if is_markov(test) and isinstance(truth, np.ndarray) and rule.last:
        fine = Recursion(test, rule, resolutions=FINE)(truth)
        for_h1, for_h0, gave_up = fine.stops.sum(axis=1).T
        fine = np.stack([for_h1, for_h0, gave_up + fine.undecided.sum(axis=1)])
        found = np.maximum(found, np.abs(totals(exact) - fine).max(axis=0))
    simulated = sw.simulate(test, rule, truth, studies=STUDIES, seed=seed, workers=1)
    half = exact.looks[exact.looks.size // 2]
    p, count = (
        np.append(totals(r), (r.stop_h1 + r.stop_h0)[..., r.looks <= half].sum(axis=-1))
        for r in (exact, simulated)
    )
    count, slack = np.round(count * STUDIES), np.max(exact.error) + 1e-6 * (rule.last is None)
    low = stats.binom.cdf(count, STUDIES, np.clip(p - slack, 0, 1))
    high = stats.binom.sf(count - 1, STUDIES, np.clip(p + slack, 0, 1))
    return np.max(exact.error), np.max(found / exact.error), 2 * np.minimum(low, high).min()


def passes(error, share, p_value):
    return error <= 1e-5 and share <= 1 and p_value > 1e-7


if __name__ == "__main__":
    warnings.simplefilter("error")
    given = [int(word) for word in sys.argv[1:]]
    count, first = given + [2000, 0][len(given) :]
    rows = []
    for seed in range(first, first + count):
        start = time.process_time()
        try:
            row = check(seed)
        except (sw.StopwiseError, Warning) as error:
            row = np.inf, 0, 1
            print(repr(error))
        rows.append((*row, time.process_time() - start))
        if not passes(*row) or rows[-1][-1] > 10:
            print(seed, np.array(rows[-1]), *random_design(seed), flush=True)
    error, share, p_value, seconds = np.transpose(rows)
    failures = sum(not passes(*row[:3]) for row in rows)
    print(
        f"{count:,} designs, {failures} failed. Largest reported error {error.max():.1e}; error "
        f"found at most {share.max():.2f} of that reported; least p-value against simulation "
        f"{p_value.min():.1e}; slowest {seconds.max():.1f} s, in all {seconds.sum():.0f} s."
    )
    sys.exit(failures > 0)
