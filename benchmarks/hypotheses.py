"""Interval nulls and replications."""

import numpy as np
from harness import STANDARD_EFFECTS, STANDARD_RULE, r_seconds, seconds

import stopwise as sw


def cases(bench):
    rng = bench.rng
    margin, original = rng.uniform(0.05, 0.3), {"t": rng.uniform(2, 3.5), "n": rng.integers(20, 60)}
    equivalence = sw.TwoSampleT(null_interval=(-margin, margin))
    for name, test in {
        "equivalence": equivalence,
        "non-inferiority": sw.TwoSampleT(alternative="greater", null_interval=(-np.inf, -margin)),
        "replication": sw.TwoSampleT().updated(**original),
        "one-sided replication": sw.TwoSampleT(alternative="greater").updated(**original),
    }.items():
        took = seconds(lambda test=test: sw.design(test, STANDARD_RULE, STANDARD_EFFECTS))
        bench.in_units(f"Standard curve, {name}", took, at_most=1.5)

    some = list(
        zip(rng.normal(0, 2, 100).tolist(), rng.integers(10, 500, 100).tolist(), strict=True)
    )
    took = seconds(lambda: [equivalence.log_bf(t, n) for t, n in some]) / len(some)
    # BayesFactor takes a call for the interval, and another for its complement.
    call = f"ttest.tstat(i / 40, 20 + i, 20 + i, nullInterval = c(-1, 1) * {margin}"
    peer = r_seconds(f"c({call}), {call}, complement = TRUE))")
    faster = "× faster than BayesFactor"
    bench.record("One interval null", peer and peer / took, faster, at_least=2, took=took)
