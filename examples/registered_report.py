"""A Registered Report with three hypotheses, from plan to report, on simulated data.

People are assigned to a drug or a placebo, and to a night of sleep or none. The journal asks for
Bayes factors of 6 or more, for or against each hypothesis. Run: python registered_report.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import stopwise as sw

CELLS = {"drug": ["drug", "placebo"], "sleep": ["rested", "deprived"]}
HYPOTHESES = sw.Joint(
    {
        "drug": sw.Contrast((0.5, 0.5, -0.5, -0.5), alternative="greater"),
        "interaction": sw.Contrast((1, -1, -1, 1), alternative="less"),
        "practice": sw.PairedT(alternative="greater"),
    },
    correlation=[1, 0.3, 0.3],  # the first two are contrasts of one outcome
)
EFFECTS = {"drug": 0.5, "interaction": -0.8, "practice": 0.3}
COLUMNS = {
    "subject": "id",
    "where": "attentive = 1",
    "value": {"drug": "recall", "interaction": "recall"},
    "between": {
        "drug": ["drug=drug:1,placebo:-1", "sleep=rested:0.5,deprived:0.5"],
        "interaction": CELLS,
    },
    "x": {"practice": "speed_after"},
    "y": {"practice": "speed_before"},
}


def stage_one(folder):
    """Find the rule, and write the design file and the plan to submit."""
    study = sw.Study(HYPOTHESES, effect=EFFECTS, **COLUMNS)
    plan = sw.plan(study, power=0.9, h1=6, h0=6, n_min=15, step=5)
    sw.save(plan.study, folder / "study.toml", force=True)
    sw.report(plan, folder / "stage_1.html", force=True)
    return plan


def simulated_participants(count, seed):
    """Return a row for each participant, randomised in blocks of four."""
    rng = np.random.default_rng(seed)
    cell = rng.permuted(np.tile(np.arange(4), (count // 4, 1)), axis=1).ravel()
    recall, gain = rng.multivariate_normal([0, 0], [[1, 0.3], [0.3, 1]], cell.size).T
    before = rng.normal(100, 15, cell.size)
    return pd.DataFrame(
        {
            "id": [f"P{i + 1:03}" for i in range(cell.size)],
            "drug": np.array(CELLS["drug"])[cell // 2],
            "sleep": np.array(CELLS["sleep"])[cell % 2],
            "attentive": (rng.random(cell.size) > 0.04).astype(int),
            "recall": (20 + 4 * (np.array([0.6, 0.4, 0.5, -0.5])[cell] + recall)).round(1),
            "speed_before": before.round(1),
            "speed_after": (before + 10 * (EFFECTS["practice"] + gain)).round(1),
        }
    )


def stage_two(folder, seed=1):
    """Collect in batches until the registered rule ends the study, and write the report."""
    study, file = sw.load(folder / "study.toml"), folder / "simulated_data.csv"
    everyone = simulated_participants(8 * study.rule.last, seed)
    for count in range(40, len(everyone), 20):
        everyone[:count].to_csv(file, index=False)
        result = sw.monitor(study, file)
        if result.decision != "continue":
            break
    sw.report(result, folder / "stage_2.html", force=True)
    return result


if __name__ == "__main__":
    folder = Path(sys.argv[1] if sys.argv[1:] else "registered_report")
    folder.mkdir(exist_ok=True)
    print(stage_one(folder), "", stage_two(folder), sep="\n")
