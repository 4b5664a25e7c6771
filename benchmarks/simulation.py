"""Simulation: its speed, two workers against one, and the memory of ten million studies."""

import numpy as np
from harness import STANDARD_RULE, STOPWISE, numpy_simulation, process, seconds

import stopwise as sw

TEN_MILLION = "design two-sample-t --n-min 20 --n-max 300 --effect 0.5 --h0 none --studies 1e7"


def cases(bench):
    test, effects = sw.TwoSampleT(), np.sort(bench.rng.uniform(0, 1, 5))
    boundaries = sw.design(test, STANDARD_RULE, 0).boundaries
    baseline = seconds(lambda: numpy_simulation(boundaries, effects, 100_000))
    took = seconds(lambda: sw.simulate(test, STANDARD_RULE, effects, workers=1))
    work = "Simulation, 100,000 studies at 5 effects, one core"
    bench.record(work, baseline / took, "× faster than the NumPy simulation", took=took)

    # Whole processes, so that starting the workers counts.
    one, memory = process(STOPWISE, *TEN_MILLION.split(), "--workers", 1)
    two, _ = process(STOPWISE, *TEN_MILLION.split(), "--workers", 2)
    work = "Ten million simulated studies"
    bench.record(f"{work}, one worker", memory, "MB", at_most=500, took=one)
    bench.record(f"{work}, two workers", one / two, "× faster than one", at_least=1.6, took=two)

    for work, run in {
        "Skewed raw data": lambda: sw.simulate(test, STANDARD_RULE, 0.3, data=sw.RawData(skew=2)),
        "Dropout": lambda: sw.simulate(test, STANDARD_RULE, 0.3, data=sw.RawData(dropout=0.2)),
        "Calibration": lambda: sw.calibrate(test, STANDARD_RULE),
    }.items():
        took = seconds(run, repeats=1)
        bench.in_units(f"{work}, standard rule, 10,000 studies", took)
