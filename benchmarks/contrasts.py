"""Contrasts, covariates and unequal variances."""

import numpy as np
from harness import STANDARD_EFFECTS, STANDARD_RULE, r_seconds, seconds

import stopwise as sw


def cases(bench):
    rng = bench.rng
    for name, weights in {"2 × 2 interaction": (1, -1, -1, 1), "trend": (-2, -1, 0, 1, 2)}.items():
        took = seconds(lambda w=weights: sw.design(sw.Contrast(w), STANDARD_RULE, STANDARD_EFFECTS))
        bench.in_units(f"Standard curve, {name}", took, at_most=1.5)

    rule, r_call = sw.Rule(20, 200, 5), r_seconds("ttest.tstat(i / 40, 20 + i, 20 + i)")
    for name, settings in {
        "unequal variances": {"ratio": 3, "variances": "unequal", "sd_ratio": 0.5},
        "two covariates": {"covariates": 2, "covariate_r2": 0.4},
    }.items():
        found = []

        def fresh(settings=settings, found=found):  # another prior, so that no table is reused
            test = sw.TwoSampleT(sw.Cauchy(0, rng.uniform(0.6, 0.8)), "greater", **settings)
            found.append(sw.design(test, rule, 0.3, studies=100_000, workers=1))

        took = seconds(fresh, repeats=1)
        ratio = r_call and r_call * 100_000 * (found[0].expected_n - 15) / 5 / took
        faster = "× faster than an R loop of plain t-tests (extrapolated)"
        bench.record(f"100,000 studies, {name}", ratio, faster, at_least=100, took=took)

    rows = 100_000
    data = {"y": rng.normal(size=rows), "age": rng.normal(size=rows), "arm": np.arange(rows) % 2}
    data["site"] = rng.choice(list("abcde"), rows)
    columns = {"value": "y", "group": "arm", "rule": sw.Rule(500, 50_000, 500, h0=None)}
    plain = seconds(lambda: sw.monitor(sw.TwoSampleT(), data, **columns))
    took = seconds(lambda: sw.monitor(sw.TwoSampleT(), data, adjust=["age", "site"], **columns))
    work = "Monitoring 100,000 rows with five columns of covariates"
    bench.record(work, took / plain, "× the time without them", took=took)
