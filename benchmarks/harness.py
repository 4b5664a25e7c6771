"""Time stopwise beside its baselines, so that every figure is a ratio from one run.

A benchmark module has ``cases(bench)``, which measures with the helpers here and hands each
figure to ``bench.record``. Draw inputs from ``bench.rng``, so that none is tuned to.
"""

import os
import shutil
import subprocess
import sys
import time
from functools import cached_property
from pathlib import Path

import numpy as np

import stopwise as sw

STOPWISE = str(Path(sys.executable).with_name("stopwise"))
_AS_INSTALLED = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # an install has compiled modules
STANDARD_RULE = sw.Rule(n_min=20, n_max=300)
STANDARD_EFFECTS = np.linspace(0, 1, 101)


def seconds(work, repeats=3):
    """Return the least wall time of a call, looping over quick ones."""
    start = time.perf_counter()
    work()
    first = time.perf_counter() - start
    loops = max(1, int(0.05 / first))
    best = first
    for _ in range(repeats if first < 3 else 0):
        start = time.perf_counter()
        for _ in range(loops):
            work()
        best = min(best, (time.perf_counter() - start) / loops)
    return best


def process(*command, repeats=3):
    """Return the least wall time of a whole process, and its peak memory in MB."""
    # A fresh parent measures, because a child inherits the peak memory of the one that forks it.
    measure = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start,"
        "resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    runs = []
    while len(runs) < repeats and sum(run[0] for run in runs) < 5:
        arguments = [sys.executable, "-c", measure, *map(str, command)]
        printed = subprocess.check_output(arguments, env=_AS_INSTALLED)
        runs.append(tuple(map(float, printed.split())))
    return min(runs)


def python(code, repeats=3):
    """Return the wall time and peak memory of a fresh interpreter that runs `code`."""
    return process(sys.executable, "-c", code, repeats=repeats)


def r_seconds(call, times=100):
    """Return the mean time of a call of R's BayesFactor, in which `i` counts; None without R."""
    if not shutil.which("Rscript"):
        return None
    script = (
        f"suppressMessages(library(BayesFactor)); f <- function(i) suppressMessages({call}); "
        f"invisible(f(1)); cat(system.time(for (i in 1:{times}) f(i))[['elapsed']] / {times})"
    )
    return float(subprocess.check_output(["Rscript", "-e", script]))


def numpy_simulation(boundaries, effects, studies=10_000):
    """The baseline: two-sample t, vectorised, boundaries given, finished studies dropped."""
    rng = np.random.default_rng(0)
    shares = []
    for effect in effects:
        sum1, sum2, squares = np.zeros((3, studies))
        seen = for_h1 = for_h0 = 0
        for n, h1, h0 in zip(boundaries.n, boundaries.h1_upper, boundaries.h0_upper, strict=True):
            x, y = rng.standard_normal((2, n - seen, sum1.size))
            x += effect
            sum1, sum2, seen = sum1 + x.sum(axis=0), sum2 + y.sum(axis=0), n
            squares = squares + (x * x + y * y).sum(axis=0)
            variance = (squares - (sum1 * sum1 + sum2 * sum2) / n) / (2 * n - 2)
            t = np.abs(sum1 - sum2) / np.sqrt(2 * n * variance)
            for_h1, for_h0 = for_h1 + (t >= h1).sum(), for_h0 + (t <= h0).sum()
            going = (t < h1) & (t > h0)
            sum1, sum2, squares = sum1[going], sum2[going], squares[going]
            if not sum1.size:
                break
        shares.append((for_h1 / studies, for_h0 / studies))
    return np.array(shares)


class Bench:
    def __init__(self, seed=None):
        self.rng = np.random.default_rng(seed)
        self.missed = []

    @cached_property
    def unit(self):
        """A tenth of the time that the NumPy simulation takes for the standard curve."""
        boundaries = sw.design(sw.TwoSampleT(), STANDARD_RULE, 0).boundaries
        return seconds(lambda: numpy_simulation(boundaries, STANDARD_EFFECTS), repeats=1) / 10

    def record(self, work, figure, measure, *, at_least=None, at_most=None, took=None):
        """Print one row of a Markdown table: `figure` in `measure`, such as "× faster than R"."""
        if figure is None:
            print(f"| {work} | | not run: its baseline is absent | |", flush=True)
            return
        target = f"≥ {at_least:,}" if at_least else f"≤ {at_most:,}" if at_most else ""
        if figure < (at_least or 0) or figure > (at_most or np.inf):
            self.missed.append(work)
            target += " (missed)"
        shown = f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"
        gap = "" if measure.startswith("×") else " "
        print(f"| {work} | {_duration(took)} | {shown}{gap}{measure} | {target} |", flush=True)

    def in_units(self, work, took, at_most=None):
        """Record a time of `took` seconds as a multiple of `unit`."""
        self.record(work, took / self.unit, "units", at_most=at_most, took=took)


def _duration(took):
    if took is None:
        return ""
    scale, name = (1, "s") if took >= 1 else (1e3, "ms") if took >= 1e-3 else (1e6, "µs")
    return f"{took * scale:.3g} {name}"
