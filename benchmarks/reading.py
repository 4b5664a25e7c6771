"""Raw files to participants, beside the time that pandas takes to read, filter and group them."""

import tempfile
from pathlib import Path

import pandas as pd
from harness import STOPWISE, process, python, seconds

import stopwise as sw

FILES, TRIALS, ROWS = 1000, 1000, 1_000_000
WITH_PANDAS = """
import pathlib, pandas as pd
trials = pd.concat(map(pd.read_csv, sorted(pathlib.Path({folder!r}).iterdir())))
kept = trials[(trials.correct == 1) & (trials.rt >= 0.2)]
means = kept.groupby(["participant", "congruent"]).rt.mean().unstack()
"""
WHERE = ["correct = 1", "rt >= 0.2"]


def simulated_session(rng, participant):
    return pd.DataFrame(
        {
            "trial": range(TRIALS),
            "word": rng.choice(["red", "green", "blue"], TRIALS),
            "position": rng.choice(["[0, 1]", "[0, -1]"], TRIALS),
            "congruent": rng.integers(2, size=TRIALS),
            "correct": (rng.random(TRIALS) < 0.9).astype(int),
            "rt": rng.lognormal(-0.6, 0.4, TRIALS).round(6),
            "participant": f"sub-{participant}",
        }
    )


def cases(bench):
    with tempfile.TemporaryDirectory() as folder:
        for i in range(FILES):
            simulated_session(bench.rng, i).to_csv(Path(folder) / f"sub-{i}.csv", index=False)
        code, work = WITH_PANDAS.format(folder=folder), "1,000 files of 1,000 trials"
        analysis = {"value": "rt", "subject": "participant", "within": "congruent=0,1"}
        took = seconds(lambda: sw.monitor(sw.OneSampleT(), folder, where=WHERE, **analysis), 1)
        ratio = took / seconds(lambda: exec(code, {}), 1)
        bench.record(f"`sw.monitor`, {work}", ratio, "× pandas", at_most=1.5, took=took)

        options = [f"--{name}={value}" for name, value in analysis.items()]
        options += [f"--where={comparison}" for comparison in WHERE]
        took, megabytes = process(STOPWISE, "monitor", "one-sample-t", folder, *options, repeats=2)
        ratio, work = took / python(code, repeats=2)[0], f"`stopwise monitor`, {work}"
        bench.record(work, ratio, "× a pandas script", at_most=1.5, took=took)
        bench.record(f"{work}, memory", megabytes, "MB", at_most=500)

        times, path = [], Path(folder) / "rows.csv"
        for arms in ("control", "treatment"), ("consumer", "total"):
            rows = {"arm": bench.rng.choice(arms, ROWS), "x": bench.rng.normal(size=ROWS).round(4)}
            pd.DataFrame(rows).to_csv(path, index=False)
            times.append(
                seconds(lambda: sw.monitor(sw.TwoSampleT(), path, value="x", group="arm"), 1)
            )
        work = "A million rows, with groups called `consumer` and `total`"
        bench.record(work, times[1] / times[0], "× other names", at_most=1.5, took=times[1])
