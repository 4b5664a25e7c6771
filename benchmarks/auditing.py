"""Audits and joint designs, printed, in units of a tenth of the NumPy simulation."""

from harness import STANDARD_RULE, seconds

import stopwise as sw


def cases(bench):
    def record(work, job, at_most=None):
        took = seconds(lambda: str(job()), repeats=0)  # a second call would find tables cached
        bench.in_units(work, took, at_most)

    def fresh():
        return sw.TwoSampleT(sw.Cauchy(0, bench.rng.uniform(0.6, 0.8)))

    str(sw.audit(sw.ZTest(), sw.Rule(looks=[5])))  # imports
    for work, rule, at_most in (
        ("the standard rule", STANDARD_RULE, 3),
        ("280 looks that need remedies", sw.Rule(20, 300, h1=3, h0=3), 3),
        ("2,500 looks", sw.Rule(20, 2519), 15),
        ("an open-ended rule", sw.Rule(20, h1=6, h0=6), 15),
    ):
        record(f"audit of {work}", lambda rule=rule: sw.audit(fresh(), rule), at_most)
    for test in (
        sw.Correlation(),
        sw.Binomial(),
        sw.TwoProportions(),
        sw.Regression(3),
        sw.Anova(3),
    ):
        record(f"audit, {test.title}", lambda test=test: sw.audit(test, STANDARD_RULE))
    three, looks = (
        dict.fromkeys("abc", sw.PairedT(alternative="greater")),
        sw.Rule(24, 136, 8, 6, 6),
    )
    effects = dict(zip(three, bench.rng.uniform(0.3, 0.5, 3), strict=True))
    for correlation in (0, 0.4):
        joint = sw.Joint(three, correlation=correlation)
        work = f"three hypotheses, 15 looks, correlation {correlation}"
        record(f"design of {work}", lambda j=joint: sw.design(j, looks, effects, studies=10_000), 3)
        record(f"plan of {work}", lambda j=joint: sw.plan(j, effects, 0.8, h1=6, h0=6, step=8))
    record("catch_up, two-sample t", lambda: sw.catch_up(fresh(), bench.rng.uniform(0.1, 0.2)))
