"""Planning, printed, in units of a tenth of the NumPy simulation of the standard curve."""

from harness import seconds

import stopwise as sw


def cases(bench):
    def record(work, call, at_most=None):
        took = seconds(lambda: str(call()), repeats=0)
        bench.in_units(work, took, at_most)

    def plans(name, test, effect, plain, giving_up=None, **given):
        record(f"plan, {name}", lambda: sw.plan(test, effect, **given), plain)
        if giving_up:
            work = f"plan with give_up, {name}"
            record(work, lambda: sw.plan(test, effect, **given, give_up=True), giving_up)

    str(sw.plan(sw.ZTest(), 1))  # imports are no part of any figure
    t, uniform = sw.TwoSampleT(), bench.rng.uniform
    for low, high in ((0.2, 0.25), (0.35, 0.5), (0.6, 0.8)):
        plans(f"two-sample t, d from {low} to {high}", t, uniform(low, high), 3, 6)
    plans("z, thresholds 10", sw.ZTest(), uniform(0.2, 0.8), 3, 6, h1=10, h0=10)
    plans("2 × 2 interaction", sw.Contrast((1, -1, -1, 1)), uniform(0.4, 0.8), 3, 6)
    plans("two-sample t, d = 0.2, a look at every n", t, 0.2, 3, step=1)

    for test in (sw.Correlation(), sw.Binomial(), sw.TwoProportions(), sw.Anova(3)):
        medium = test.null_effect + uniform(2.3, 2.7) * (test.small_effect - test.null_effect)
        plans(test.title, test, medium, 10, 10)
    plans(
        "two proportions, base rate 0.01",
        sw.TwoProportions(base_rate=0.01),
        uniform(0.6, 1),
        10,
        10,
    )
    plans("binomial, null 0.01", sw.Binomial(null=0.01), uniform(0.02, 0.04), 10, 10)
    plans("three predictors (simulated)", sw.Regression(3), uniform(0.3, 0.4), 10)

    one_sided = sw.TwoSampleT(alternative="greater")
    record("sample_size, the published case", lambda: sw.sample_size(one_sided, 0.5, 0.95, h1=6), 1)
    record(
        "sample_size, a study ten times as large", lambda: sw.sample_size(t, uniform(0.15, 0.17))
    )
