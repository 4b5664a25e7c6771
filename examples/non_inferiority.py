"""A non-inferiority trial with a baseline covariate, from plan to report, on simulated data.

    python examples/non_inferiority.py [folder]

A brief therapy is compared with the standard one on a well-being score with an SD of 10. It is
good enough unless it is 3 or more points worse. The baseline score explains about half of the
variance. The script writes the design file, the simulated data and the report to the folder.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import stopwise as sw

MARGIN, SD, BASELINE_R2 = 3, 10, 0.5


def plan():
    """Return the study with 90% power if the therapies are equally good, and its plan."""
    # H0 is the margin itself, in points, so the decision does not depend on the assumed SD.
    test = sw.TwoSampleT(
        alternative="greater",
        null=-MARGIN,
        covariates=1,
        covariate_r2=BASELINE_R2,
        sd=SD,
        difference=0,
    )
    found = sw.plan(test, test.stated_effect, 0.9, h1=10, h0=10, step=25, max_false_h1=0.025)
    columns = {"value": "outcome", "adjust": "baseline", "group": "arm"}
    return sw.Study(test, found.rule, treatment="brief", control="standard", **columns), found


def simulated_trial(n, difference=0, seed=2):
    """Return `n` simulated patients in each arm, randomised in pairs."""
    rng = np.random.default_rng(seed)
    arm = rng.permuted(np.tile(["brief", "standard"], (n, 1)), axis=1).ravel()
    baseline, noise = SD * rng.standard_normal((2, 2 * n))
    outcome = np.sqrt(BASELINE_R2) * baseline + np.sqrt(1 - BASELINE_R2) * noise
    outcome += difference * (arm == "brief")
    return pd.DataFrame({"arm": arm, "baseline": 45 + baseline, "outcome": 55 + outcome}).round(1)


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    study, found = plan()
    print(found)
    without = replace(study.test, covariates=0, covariate_r2=0)
    power = sw.design(without, study.rule, without.stated_effect).p_h1
    print(f"\nWithout the baseline, the same rule would have {power:.0%} power.\n")
    design_file = sw.save(study, folder / "non_inferiority.toml", force=True)

    simulated_trial(study.rule.last).to_csv(folder / "simulated_trial.csv", index=False)
    result = sw.monitor(sw.load(design_file), folder / "simulated_trial.csv")
    print(result)
    sw.report(result, folder / "simulated_trial.html", force=True)
    return found, result


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "non_inferiority"))
