"""What `monitor` adds to a decision: a forecast while a study runs, an estimate once it ends.

A failure here never stops the monitoring: it becomes a note.
"""

from dataclasses import replace

import numpy as np

from stopwise.data.sample import Sample
from stopwise.engines.state import State
from stopwise.errors import AccuracyError, InputError, StopwiseError
from stopwise.evidence.test import Test
from stopwise.models.base import SufficientModel
from stopwise.monitoring.adjusted import AdjustedEstimate, adjusted_at
from stopwise.monitoring.evidence import Evidence
from stopwise.monitoring.forecast import Forecast, forecast_from
from stopwise.monitoring.result import Followed
from stopwise.study.study import Study

_MOST_LOOKS = 1_000
"""A later stop gets its adjusted estimate only on request, as the time grows with the looks."""


def forecast_of(
    study: Study, found: Followed, more: int | None
) -> tuple[Forecast | None, list[str]]:
    """Return the forecast over the looks still to come, if any are, and notes on it."""
    test, rule = study.test, study.rule
    if found.decision != "continue" and not (more and found.decision == "inconclusive"):
        idle = "There is no forecast with `more`, as the study is not waiting for data."
        return None, [idle] if more else []
    if rule is None or not isinstance(test.model, SufficientModel):
        return None, []
    try:
        state, notes = _state(test, found.sample, found.evidence)
        state = replace(state, n=int(found.looks.n.max(initial=0)))
        return forecast_from(test, rule, state, study.planned_effect, more), notes
    except StopwiseError as error:
        return None, [f"There is no forecast. {error}"]


def _state(test: Test, sample: Sample, evidence: Evidence) -> tuple[State, list[str]]:
    """Return the state of all data or, if the test cannot go on from that, of equal groups."""
    try:
        state = State.of(test, evidence.statistics)
        state.continuing(test)
    except InputError:
        n, counts = int(sample.sizes.min()), np.cumsum(np.eye(sample.sizes.size)[sample.group], 0)
        kept = counts[np.arange(sample.group.size), sample.group] <= n
        statistics = test.model.statistics_of_sample(sample.values[kept], sample.group[kept])
        if statistics is None or kept.all():
            raise
        return State.of(test, statistics), [f"The forecast uses the first {n:,} of each group."]
    return state, []


def adjusted_of(study: Study, found: Followed) -> tuple[AdjustedEstimate | None, list[str]]:
    """Return the adjusted estimate of a study that has ended, and notes on it."""
    if not (study.rule and (at_end := found.evidence_at_end)):
        return None, []
    last = found.looks.n.size - 1 if found.stop is None else found.stop
    if last >= _MOST_LOOKS:
        return None, ["For an estimate that allows for so many looks, run adjusted-estimate."]
    try:
        test, n = at_end.test_in_observed_units, int(found.looks.n[last])
        return adjusted_at(test, study.rule, State.of(test, at_end.statistics), n), []
    except InputError:  # this design has none
        return None, []
    except AccuracyError as error:
        return None, [f"There is no adjusted estimate. {error}"]
