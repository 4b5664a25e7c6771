"""Bayes factors and exact designs of the z- and t-tests."""

import subprocess
import sys

import numpy as np
import pingouin
from harness import STANDARD_EFFECTS, STANDARD_RULE, python, r_seconds, seconds

import stopwise as sw


def first_standard_curve():
    """Return the least time of the first call in a fresh process, once its modules are loaded."""
    code = (
        "import time, numpy, stopwise as sw; design, test = sw.design, sw.TwoSampleT();"
        "start = time.perf_counter(); design(test, sw.Rule(20, 300), numpy.linspace(0, 1, 101));"
        "print(time.perf_counter() - start)"
    )
    return min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5))


def cases(bench):
    rng, default = bench.rng, sw.TwoSampleT()

    def curve(test, rule=STANDARD_RULE):
        return seconds(lambda: sw.design(test, rule, STANDARD_EFFECTS))

    took, faster = first_standard_curve(), "× faster than the NumPy simulation"
    work = "Standard curve, first call"
    bench.record(work, 10 * bench.unit / took, faster, at_least=30, took=took)
    r_call = r_seconds("ttest.tstat(t = i / 40, n1 = 20 + i, n2 = 20 + i)")
    looks = (sw.design(default, STANDARD_RULE, STANDARD_EFFECTS).expected_n - 19).sum()
    ratio = r_call and r_call * 10_000 * looks / took
    faster = "× faster than the R loop (extrapolated)"
    bench.record("Standard curve", ratio, faster, at_least=10_000, took=took)
    for name, test in {
        "one-sided": sw.TwoSampleT(alternative="greater"),
        "informed, one-sided": sw.TwoSampleT(sw.StudentT(0.35, 0.102, 3), "greater"),
        "informed, two-sided": sw.TwoSampleT(sw.StudentT(0.35, 0.102, 3)),
        "one-sample t": sw.OneSampleT(),
        "z-test": sw.ZTest(),
    }.items():
        took = curve(test)
        bench.in_units(f"Standard curve, {name}", took, at_most=3)

    for looks in (100, 1_000):
        first = int(rng.integers(10, 40))
        short, long = (curve(default, sw.Rule(first, first + k - 1)) for k in (looks, 10 * looks))
        work = f"{10 * looks:,} looks against {looks:,}"
        bench.record(work, long / short, "× the time", at_most=12, took=long)
    _, memory = python(
        "import numpy, stopwise as sw;"
        "sw.design(sw.TwoSampleT(), sw.Rule(20, 10_019), numpy.linspace(0, 1, 101))",
        repeats=1,
    )
    bench.record("10,000 looks, peak memory", memory, "MB", at_most=500)

    t, n = rng.normal(0, 2, 100_000), rng.integers(10, 500, 100_000)
    some = list(zip(t[:100].tolist(), n[:100].tolist(), strict=True))
    peer = seconds(lambda: [pingouin.bayesfactor_ttest(t, n, n) for t, n in some]) / len(some)
    for name, test, baseline, who in (
        ("Default t", default, peer, "pingouin"),
        (
            "One-sided t",
            sw.TwoSampleT(alternative="greater"),
            r_seconds("ttest.tstat(i / 40, 20 + i, 20 + i, nullInterval = c(0, Inf))"),
            "BayesFactor",
        ),
    ):
        one = seconds(lambda test=test: [test.log_bf(t, n) for t, n in some]) / len(some)
        bulk = seconds(lambda test=test: test.log_bf(t, n)) / np.size(t)
        for work, took, target in (("one call", one, 2), ("each of 100,000", bulk, 10)):
            ratio, faster = baseline and baseline / took, f"× faster than {who}"
            bench.record(f"{name} Bayes factor, {work}", ratio, faster, at_least=target, took=took)
