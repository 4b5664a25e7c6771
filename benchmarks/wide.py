"""Every command for every test, on a random input and on one ten times as large.

A cell holds the library's time for the small and the large input, then the whole command's time
for the small one (all in units), then that command's peak memory.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import STOPWISE, process

from stopwise import catalog, notation
from stopwise.cli import embedded

COLUMNS = (
    "Test",
    *["bf", "design", "sample-size", "plan", "monitor", "audit", "catch-up", "calibrate"],
)
SETTINGS = {"regression": {"predictors": 3}, "anova": {"groups": 3}}


def options(**values):
    return [part for key, value in values.items() for part in (notation.option(key), str(value))]


def data_file(test, rng, effect, rows, folder):
    """Write simulated data, and return the arguments that name it and its columns."""
    group = rng.integers(test.model.layout.groups, size=rows)
    frame = pd.DataFrame(test.model.draw(rng, np.array([effect]), group)[0]).add_prefix("c")
    *x, y = frame.columns
    path = Path(folder, f"{rows}.csv")
    frame.assign(arm=group).to_csv(path, index=False)
    columns = options(x=",".join(x), y=y) if x else options(value=y)
    return [str(path), *columns, *(options(group="arm") if test.model.layout.groups > 1 else [])]


def arguments(command, test, size, seed, folder):
    """Return a command's arguments for an input of this relative `size`."""
    rng = np.random.default_rng(seed)
    first, step = int(rng.integers(10, 30)), int(rng.integers(4, 7))
    shift = (test.small_effect - test.null_effect) * rng.uniform(2, 3)
    effect = test.null_effect + shift / np.sqrt(size)  # which takes `size` times the sample
    rule = options(n_min=first, n_max=first + 15 * size * step, step=step, h0=6)
    if command == "monitor":
        return data_file(test, rng, effect, 1000 * size, folder)
    if command == "bf":
        _, drawn = test.model.advance(rng, np.array([effect]), None, 0, 5 * first * size)
        return options(**{k: np.ravel(v)[0] for k, v in drawn.items() if k in test.statistics})
    return {
        "design": rule,
        "sample-size": options(effect=effect),
        "plan": options(effect=effect, step=step * size),
        "audit": rule,
        "catch-up": options(effect=effect),
        "calibrate": [*options(looks="20,40,60"), *options(studies=2000 * size, workers=1)],
    }[command]


def in_library(line):
    start = time.perf_counter()
    embedded.run(line).result.summary()
    return time.perf_counter() - start


def cases(bench):
    for name in catalog.TESTS:
        settings, cells = SETTINGS.get(name, {}), []
        test, seed = catalog.build_test(name, **settings), bench.rng.integers(2**32)
        for command in COLUMNS[1:]:
            with tempfile.TemporaryDirectory() as folder:
                small, large = (
                    [
                        command,
                        name,
                        *arguments(command, test, k, seed, folder),
                        *options(**settings),
                    ]
                    for k in (1, 10)
                )
                whole, memory = process(STOPWISE, *small, repeats=1)
                times = np.array([in_library(small), in_library(large), whole]) / bench.unit
            shown = [np.format_float_positional(t, 2, fractional=False, trim="-") for t in times]
            cells.append("{} → {}; {}, {:.0f} MB".format(*shown, memory))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
