"""Correlation, counts, regression and ANOVA, against pingouin and R's BayesFactor.

Each R call is the package's cheapest route to that test. For counts its priors differ from ours,
so those rows compare the job and not the same integral.
"""

from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec

import numpy as np
from harness import python, r_seconds, seconds

import stopwise as sw

VALUES, CALLS, R_STUDIES = 100_000, 200, 10_000
RULE = sw.Rule(n_min=20, n_max=220)
MILLION_ROWS = """
import numpy as np, stopwise as sw
test, rng, rows = sw.{}, np.random.default_rng(), 1_000_000
group = rng.integers(test.model.layout.groups, size=rows)
values = test.model.draw(rng, np.array([test.null_effect]), group)[0]
test.model.summarise(values, group, np.arange(1, rows + 1))
"""


@dataclass
class Case:
    name: str
    test: sw.Test
    r_call: str
    pingouin: object = None
    closed_form: bool = False


CASES = [
    Case(
        "Correlation",
        sw.Correlation(),
        "BayesFactor:::.bf10Exact(20 + i, 0.2, 1)",
        lambda pg, s: pg.bayesfactor_pearson(s["r"], int(s["n"])),
        closed_form=True,
    ),
    Case(
        "Correlation, one-sided",
        sw.Correlation(alternative="greater"),
        "correlationBF(rnorm(20 + i), rnorm(20 + i), 1, nullInterval = c(0, 1))",
        lambda pg, s: pg.bayesfactor_pearson(s["r"], int(s["n"]), "greater"),
    ),
    Case(
        "Binomial",
        sw.Binomial(),
        "proportionBF(10 + i %/% 2, 20 + i, 0.5)",
        lambda pg, s: pg.bayesfactor_binom(int(s["successes"]), int(s["n"])),
        closed_form=True,
    ),
    Case(
        "Two proportions",
        sw.TwoProportions(),
        "contingencyTableBF(matrix(c(9, 11, 12, 8) + i, 2), 'indepMulti', fixedMargin = 'rows')",
    ),
    Case("Regression", sw.Regression(3), "linearReg.R2stat(20 + i, 3, 0.1, simple = TRUE)"),
    Case(
        "Regression against covariates",
        sw.Regression(2, covariates=2, base_r2=0.2, covariate_prior="jzs"),
        "linearReg.R2stat(20 + i, 4, 0.3)$bf - linearReg.R2stat(20 + i, 2, 0.2)$bf",
    ),
    Case("ANOVA", sw.Anova(3), "oneWayAOV.Fstat(2, 20 + i, 3, simple = TRUE)"),
]


def random_statistics(test, rng):
    """Return the statistics of simulated studies of many sizes, shuffled."""
    parts = []
    for n in rng.integers(RULE.first, RULE.last, 100).tolist():
        _, statistics = test.model.advance(
            rng, random_effects(test, rng, VALUES // 100), None, 0, n
        )
        parts.append(np.broadcast_arrays(*statistics.values()))
    columns = np.hstack(parts)[:, rng.permutation(VALUES)]
    return dict(zip(statistics, columns, strict=True))


def random_effects(test, rng, size):
    return test.null_effect + (test.small_effect - test.null_effect) * rng.uniform(0, 3, size)


def per_call(function, rows):
    return seconds(lambda: [function(row) for row in rows]) / len(rows)


def measure(bench, case):
    test, name = case.test, case.name
    many = random_statistics(test, bench.rng)
    rows = [{key: float(values[i]) for key, values in many.items()} for i in range(CALLS)]
    peers = {"R": r_seconds(case.r_call, CALLS)}
    if case.pingouin and find_spec("pingouin"):
        peers["pingouin"] = per_call(partial(case.pingouin, import_module("pingouin")), rows)
    peer = min(peers, key=lambda key: peers[key] or np.inf)
    for work, took, target in (
        ("one call", per_call(lambda row: test.log_bf(**row), rows), 1 if case.closed_form else 2),
        (f"each of {VALUES:,}", seconds(lambda: test.log_bf(**many)) / VALUES, 10),
    ):
        ratio = peers[peer] and peers[peer] / took
        bench.record(f"{name}: {work}", ratio, f"× faster than {peer}", at_least=target, took=took)

    run = partial(sw.design, test, RULE, random_effects(test, bench.rng, 10), workers=1)
    result, took = run(), seconds(run, repeats=1)
    work = f"{name}: 201 looks, 10 effects, {result.method}, error {result.error.max():.0e}"
    bench.in_units(work, took, at_most=10)
    calls = R_STUDIES * (result.expected_n - RULE.first + 1).sum()
    ratio = peers["R"] and peers["R"] * calls / took
    bench.record(
        f"{name}: the same", ratio, "× faster than the R loop (extrapolated)", at_least=1000
    )


def cases(bench):
    for case in CASES:
        measure(bench, case)
    for work, (test, rule, effect) in {
        "Binomial, open-ended": (sw.Binomial(), sw.Rule(10), [0.5, 0.6]),
        "Two proportions at a rate of 5%, 50 looks up to 50,000 per group": (
            sw.TwoProportions(base_rate=0.05),
            sw.Rule(1000, 50_000, 1000),
            [0, 0.1],
        ),
    }.items():
        took = seconds(partial(sw.design, test, rule, effect), repeats=1)
        bench.in_units(work, took)
    for test in ("Anova(5)", "Regression(3, covariates=2)"):
        took, memory = python(MILLION_ROWS.format(test), repeats=1)
        bench.record(f"{test}: statistics after each of a million rows", memory, "MB", took=took)
