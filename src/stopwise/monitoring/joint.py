"""Follow several Bayes factors through the same participants, and apply their rule."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from stopwise.arrays import Array
from stopwise.data import columns
from stopwise.data.reader import is_table
from stopwise.data.reduction import sample_of
from stopwise.data.sample import Sample
from stopwise.errors import InputError
from stopwise.evidence.joint import Joint, about
from stopwise.monitoring.followed import decided, followed
from stopwise.monitoring.looks import Looks, looks_at, looks_of
from stopwise.monitoring.result import Followed
from stopwise.monitoring.sample_evidence import whole_evidence
from stopwise.presentable import Presentable
from stopwise.rule import Rule
from stopwise.study.design import Departure
from stopwise.study.joint import JointStudy

if TYPE_CHECKING:
    import pandas as pd

INCOMPLETE = "no data for another hypothesis"
"""The reason for leaving out a participant whom only some hypotheses could use."""


@dataclass(frozen=True, eq=False)
class JointMonitorResult(Presentable):
    """What the data say so far about several hypotheses, and what their rule decides.

    Attributes
    ----------
    decision : {"stop", "continue", "inconclusive"} or None
        "inconclusive" if the last look passed without the rule's condition being met; single
        hypotheses may still have a verdict. None without a rule, or if the rows are out of order.
    stop, next_look : int or None
        The index of the look at which the rule stops, and the n of the next look if it does not.
    each : mapping of str to Followed
        The `decision`, `log_bf`, `evidence` and `looks` of each hypothesis, as in `MonitorResult`.
        Until the study ends, every decision is "continue".

    Examples
    --------
    >>> import stopwise as sw
    >>> data = {"a": [1.2, 0.4, 2.1, 1.7, 0.9, 1.5], "b": [2.0, 1.1, 1.6, 2.4, 1.3, 1.9]}
    >>> joint = sw.Joint({"first": sw.OneSampleT(), "second": sw.OneSampleT()})
    >>> found = sw.monitor(joint, data, sw.Rule(looks=[4, 6]), value={"first": "a", "second": "b"})
    >>> found.decision, found.stopped_at, found.each["first"].decision
    ('stop', 6, 'h1')
    """

    view = "joint.monitor"

    study: JointStudy
    each: Mapping[str, Followed]

    @property
    def decision(self) -> Literal["stop", "continue", "inconclusive"] | None:
        decisions = {one.decision for one in self.each.values()}
        if decisions & {None, "continue"}:
            return "continue" if "continue" in decisions else None
        return "inconclusive" if self.stop is None or decisions == {"inconclusive"} else "stop"

    @property
    def stop(self) -> int | None:
        return self.each[self.test.counted].stop

    @property
    def next_look(self) -> int | None:
        return self.each[self.test.counted].next_look

    @property
    def test(self) -> Joint:
        return self.study.test

    @property
    def rule(self) -> Rule | None:
        return self.study.rule

    @property
    def looks(self) -> Looks:
        """The looks, as the rule counts them."""
        return self.each[self.test.counted].looks

    @property
    def stopped_at(self) -> int | None:
        """The planned n of the look at which the rule stops."""
        return None if self.stop is None else int(self.looks.n[self.stop])

    @property
    def departures(self) -> tuple[Departure, ...]:
        """How this analysis differs from its design file."""
        return self.study.departures

    def scores(self) -> "pd.DataFrame":
        """Return what each test saw, one row per participant, in order."""
        import pandas as pd

        scores: dict[str, Array] = {}
        for name, one in self.each.items():
            for key, column in one.sample.scores().items():
                scores[key if key in ("subject", "data_row") else f"{name}: {key}"] = column
        return pd.DataFrame(scores)


def joint_monitor(
    test: Joint | JointStudy, data: object, changes: Mapping[str, Any], more: int | None
) -> JointMonitorResult:
    """Return `stopwise.monitor` for several hypotheses. Columns may be given by hypothesis."""
    if more is not None:
        raise InputError("There is no forecast for several hypotheses. Leave out `more`.", "more")
    if not is_table(data):
        raise InputError(
            "Pass the hypotheses, then a table with the columns of each, then a `rule`.", "data"
        )
    study = test.amended(**changes) if isinstance(test, JointStudy) else JointStudy(test, **changes)
    joint, samples, evidence, each = study.test, _samples(study, data), {}, []
    for name, one in joint.tests.items():
        with about(name):
            evidence[name] = whole_evidence(one, samples[name])
    counted = looks_of(joint.tests[joint.counted], samples[joint.counted], study.rule)
    for name, one in joint.tests.items():
        looks = looks_at(one, samples[name], joint.own_n(name, counted.n), counted.used)
        each.append(followed(samples[name], evidence[name], looks))
    each = decided(each, study.rule, counted.n, joint.stops)
    return JointMonitorResult(study, dict(zip(joint.tests, each, strict=True)))


def _samples(study: JointStudy, data: object) -> dict[str, Sample]:
    """Read the data once, and return each hypothesis's sample of the participants whom all have."""
    if study.data.count and not study.data.has_participants:
        raise InputError(
            "Several hypotheses need a row for each participant, not `count`.", "count"
        )
    for name, part in study.parts.items():
        with about(name):
            if not part.data.measured:
                raise InputError(
                    "Name its columns: `value` (and `group`), or `x` and `y`.", "value"
                )
            if columns.is_side_by_side(part.test, part.data):
                raise InputError("Name the column of each participant's `group`.", "group")
    table = columns.read_columns(data, *(part.data for part in study.parts.values()))
    samples, first_look = {}, study.rule.first if study.rule else None
    for name, part in study.parts.items():
        with about(name):
            samples[name] = sample_of(part.test, part.data, table, first_look)
    common = reduce(np.intersect1d, (sample.rows for sample in samples.values()))
    if not common.size:
        raise InputError(
            "No participant has data for every hypothesis. If a participant has several rows, "
            "name the column of their IDs as `subject`.",
            "subject",
        )
    return {
        name: one.without(~np.isin(one.rows, common), INCOMPLETE) for name, one in samples.items()
    }
