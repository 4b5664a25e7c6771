"""Long rules, forecasts and adjusted estimates, each with its result printed; and R's rpact."""

import time

import numpy as np
from harness import seconds
from rpact import probabilities

import stopwise as sw
from stopwise.engines.design import design_each


def once(work):
    """Return the time of one call and of printing its result, with nothing remembered."""
    start = time.perf_counter()
    str(work())
    return time.perf_counter() - start


def drawn(rng, test, rule, n, ended):
    """Return simulated statistics at `n` at which `rule` has `ended`, or goes on."""
    while True:
        effect = np.array([2.0 * test.small_effect - test.null_effect])
        found = {
            k: np.ravel(x)[0] for k, x in test.model.advance(rng, effect, None, 0, n)[1].items()
        }
        if bool(rule.verdict(test.log_bf(**found), n)) == ended:
            return found


def cases(bench):
    rng, rare = bench.rng, sw.TwoProportions(base_rate=0.1)
    str(sw.design(rare, sw.Rule(20, 20), 0))  # loads the modules
    took = once(lambda: sw.design(rare, sw.Rule(1, 5000), [0, rng.uniform(0.2, 0.5)]))
    work = "Two proportions, 5,000 looks at a base rate of 0.1"
    bench.in_units(work, took, at_most=15)

    tests = (sw.TwoSampleT(), sw.PairedT(alternative="greater"), sw.Correlation(), sw.Anova(3))
    for test in (*tests, sw.Binomial(), sw.TwoProportions()):
        for step in (10, 1):
            rule = sw.Rule(20, 10 * int(rng.integers(15, 31)), step)
            n, looks = 10 * int(rng.integers(5, 10)), f"{test.title}, {rule.schedule().size} looks"
            going, ended = (drawn(rng, test, rule, n, ended) for ended in (False, True))
            for work, call in (
                ("Forecast", lambda: sw.forecast(test, rule, test.small_effect, **going)),  # noqa: B023
                ("Adjusted estimate", lambda: sw.adjusted_estimate(test, rule, **ended)),  # noqa: B023
            ):
                took = once(call)
                bench.in_units(f"{work}, {looks}", took, at_most=1)

    test, rule, effects = sw.ZTest(alternative="greater"), sw.Rule(10, 200, 10), [0, 0.2, 0.5]
    peer = probabilities(sw.design(test, rule, effects), times=50)
    for work, call in (
        ("with its boundaries, curves and overstatement", lambda: sw.design(test, rule, effects)),
        ("the outcomes alone", lambda: design_each(test, rule, [effects])),
    ):
        took, faster = seconds(call), "× faster than rpact, given the boundaries"
        work = f"z-test, 20 looks and three effects: {work}"
        bench.record(work, peer and peer[-1] / took, faster, took=took)
