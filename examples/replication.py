"""A replication, from plan to report, on simulated data.

    python examples/replication.py [folder]

The original found t = 2.6 in groups of 28 and 30. The simulated replication has no effect.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import stopwise as sw


def main(folder: Path):
    test = sw.TwoSampleT(alternative="greater").updated(t=2.6, n=28, n2=30)

    # Published effects tend to be overstated, so plan for two thirds of the original's.
    effect = round(2 / 3 * float(test.prior.ppf(0.5)), 2)
    plan = sw.plan(test, effect, power=0.8, h1=10, h0=10, step=20, max_false_h0=0.1)
    print(plan)
    print("Power if the effect follows the original's posterior:")
    print(f"{sw.design(test, plan.rule, effect=test.prior).p_h1:.3f}")
    study = sw.Study(
        test,
        plan.rule,
        effect=effect,
        value="score",
        group="condition",
        treatment="primed",
        control="neutral",
    )
    design_file = sw.save(study, folder / "replication.toml", force=True)

    n = plan.rule.last
    simulated = pd.DataFrame(
        {
            "condition": ["primed", "neutral"] * n,
            "score": np.random.default_rng(7).normal(50, 10, 2 * n).round(1),
        }
    )
    simulated.to_csv(folder / "simulated_replication.csv", index=False)

    result = sw.monitor(sw.load(design_file), folder / "simulated_replication.csv")
    print(result)
    sw.report(result, folder / "replication.html", force=True)
    return result


if __name__ == "__main__":
    folder = Path(sys.argv[1] if sys.argv[1:] else "replication")
    folder.mkdir(exist_ok=True)
    main(folder)
