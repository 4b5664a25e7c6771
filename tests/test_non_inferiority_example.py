"""The non-inferiority trial of examples/, from plan to report."""

import runpy

import numpy as np
import pytest
from support import ROOT

from stopwise.rule import H1

EXAMPLE = runpy.run_path(str(ROOT / "examples" / "non_inferiority.py"))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trial")
    return folder, *EXAMPLE["main"](folder)


def test_the_trial_finds_non_inferiority_and_reports_it(run):
    folder, plan, result = run
    assert (result.decision, result.departures, result.rule) == ("h1", (), plan.rule)
    fit = result.evidence_at_end.coefficient
    assert fit.estimate - 2 * fit.standard_error > -3
    report = (folder / "simulated_trial.html").read_text()
    assert "adjusted for baseline" in report
    assert "minus 3" in report


@pytest.mark.parametrize(("difference", "least", "most"), [(0, 0.88, 0.95), (-3, 0.005, 0.025)])
def test_simulated_trials_bear_out_the_plan(run, difference, least, most):
    _, plan, result = run
    patients = EXAMPLE["simulated_trial"](2000 * plan.rule.last, difference)
    values = patients.sort_values("arm", kind="stable")[["baseline", "outcome"]].to_numpy()
    values = values.reshape(2, 2000, -1, 2).transpose(1, 2, 0, 3).reshape(2000, -1, 2)
    looks = plan.rule.schedule()
    path = result.test.trajectory(values, np.arange(values.shape[1]) % 2, 2 * looks)
    verdicts = plan.rule.verdict(path, looks)
    first = verdicts[np.arange(2000), (verdicts != 0).argmax(axis=1)]
    assert least < np.mean(first == H1) < most
