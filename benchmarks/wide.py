"""Each kind of study through each interface, on a random input and on one ten times as large.

A cell holds the seconds of the library, the command and the page, as small → large. Ten times as
large is 150 looks for `design` and `audit`, ten times the sample for `plan`, and 2,000 participants
for `monitor`. The page's time runs from opening the file to the numbers.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import STOPWISE, process
from interfaces import opened_page

import stopwise as sw
from stopwise import commands

JOBS = ("design", "plan", "audit", "monitor")
COLUMNS = ("Study", *JOBS)
GROUPS = {"value": "y", "group": "arm", "treatment": "a", "control": "b"}
TRIALS = {"value": "y", "subject": "id", "within": {"side": [0, 1]}, "where": ["x > -3"]}
STUDIES = {
    "two-sample t": (sw.TwoSampleT(), GROUPS),
    "trials": (sw.PairedT(), TRIALS),
    "interaction": (sw.Contrast((1, -1, -1, 1)), {"value": "y", "between": ["arm=a,b", "z=0,1"]}),
    "covariate": (sw.TwoSampleT(covariates=1, covariate_r2=0.4), GROUPS | {"adjust": ["x"]}),
    "unequal variances": (sw.TwoSampleT(variances="unequal"), GROUPS),
    "equivalence": (sw.TwoSampleT(null_interval=(-0.1, 0.1)), GROUPS),
    "replication": (sw.TwoSampleT().updated(t=2.8, n=30), GROUPS),
    "correlation": (sw.Correlation(), {"x": "x", "y": "y"}),
    "binomial": (sw.Binomial(), {"value": "hit"}),
    "proportions": (sw.TwoProportions(base_rate=0.3), GROUPS | {"value": "hit"}),
    "Poisson": (sw.PoissonRate(), {"value": "hit"}),
    "ANOVA": (sw.Anova(2), {"value": "y", "group": "arm"}),
    "three hypotheses": (
        sw.Joint(dict.fromkeys("xyw", sw.OneSampleT())),
        {"value": {k: k for k in "xyw"}},
    ),
}


def simulated(rng, people, trials):
    rows = np.arange(people * trials)
    person = rows // trials
    x, y, w = rng.normal(size=(3, rows.size))
    cells = {"arm": np.where(person % 2, "a", "b"), "z": person // 2 % 2, "side": rows % 2}
    return pd.DataFrame({"id": person, "x": x, "y": y, "w": w, "hit": 1 * (w > 0), **cells})


def files(job, test, columns, size, rng, folder):
    """Write a design file, and for `monitor` simulated data."""
    one = next(iter(test.tests.values())) if isinstance(test, sw.Joint) else test
    shift = (one.small_effect - one.null_effect) * rng.uniform(2.2, 2.8)
    effect = one.null_effect + shift / np.sqrt(size if job == "plan" else 1)
    effect = dict.fromkeys(test.tests, effect) if isinstance(test, sw.Joint) else effect
    first, step = int(rng.integers(15, 25)), 10 // size
    rule = sw.Rule(first, first + 150, step, h0=6) if job != "plan" else None
    paths = [sw.save(sw.Study(test, rule, effect=effect, **columns), folder / "s.toml", force=True)]
    if job == "monitor":
        paths.append(folder / "data.csv")
        simulated(rng, 200 * size, 40 if "subject" in columns else 1).to_csv(paths[1], index=False)
    return paths


def in_library(job, design, *data):
    start = time.perf_counter()
    str(commands.find(job).from_texts(sw.load(design), {}, map(str, data)).run().result)
    return time.perf_counter() - start


def on_page(page, job, design, *data):
    def settled():
        frame = "await new Promise(requestAnimationFrame)"
        page.evaluate(f"async () => {{ while (result.ariaBusy !== 'false') {frame} }}")

    page.evaluate(f"sessionStorage.draft = JSON.stringify({{command: '{job}'}})")
    page.reload()
    settled()
    start = time.perf_counter()
    for box, paths in zip(("#design", "#data"), (design, *data), strict=False):
        page.set_input_files(box, paths)
        settled()
    assert not page.is_visible("#problem"), page.inner_text("#problem")
    return time.perf_counter() - start


def cases(bench):
    with opened_page() as page, tempfile.TemporaryDirectory() as folder:
        for name, (test, columns) in STUDIES.items():
            cells = []
            for job in JOBS:
                times = []
                for size in 1, 10:
                    paths = files(job, test, columns, size, bench.rng, Path(folder))
                    whole, _ = process(STOPWISE, job, *paths, repeats=1)
                    browsed = on_page(page, job, *paths) if page else np.nan
                    times.append((in_library(job, *paths), whole, browsed))
                cells.append("; ".join(f"{a:.2g} → {b:.2g}" for a, b in zip(*times, strict=True)))
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
