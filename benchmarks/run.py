"""Run the benchmarks and print Markdown: python benchmarks/run.py [area ...]"""

import sys
from importlib import import_module

from harness import Bench

AREAS = {
    "designs": "Bayes factors and exact designs of z- and t-tests",
    "engines": "Long rules, forecasts, adjusted estimates and rpact",
    "other_tests": "The other tests",
    "contrasts": "Contrasts, covariates and unequal variances",
    "hypotheses": "Interval nulls and replications",
    "planning": "Planning",
    "auditing": "Auditing, and several hypotheses",
    "simulation": "Simulation",
    "monitoring": "Monitoring",
    "reading": "Raw files",
    "bandit": "Bandit experiments",
    "interfaces": "The command line and the page",
    "wide": "Each kind of study through each interface",
}

if __name__ == "__main__":
    bench = Bench()
    print(f"One unit is {bench.unit:.3f} s in this run.")
    for area in sys.argv[1:] or AREAS:
        module = import_module(area)
        columns = getattr(module, "COLUMNS", ("Work", "Time", "Measured", "Target"))
        print(f"\n### {AREAS[area]}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
        module.cases(bench)
    print(f"\nTargets missed: {'; '.join(bench.missed) or 'none'}.")
