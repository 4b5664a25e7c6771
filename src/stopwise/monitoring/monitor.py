"""Follow a study's Bayes factor through its data, and apply its rule."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from stopwise.auditing.guarantees import guarantees
from stopwise.data.reader import as_names
from stopwise.engines.result import DesignResult
from stopwise.errors import InputError
from stopwise.evidence.own import as_test
from stopwise.evidence.test import Posterior, Test
from stopwise.models.own import Model
from stopwise.monitoring.cautions import cautions
from stopwise.monitoring.columns import read_columns
from stopwise.monitoring.evidence import Evidence
from stopwise.monitoring.looks import Looks, every_row, planned_looks
from stopwise.monitoring.risk import small_effect_risk
from stopwise.monitoring.sample import Sample, sample_of
from stopwise.monitoring.sorting import sorted_by
from stopwise.presentable import Presentable
from stopwise.rule import H1, Rule
from stopwise.study.study import Study

Decision = Literal["h1", "h0", "continue", "inconclusive"]


@dataclass(frozen=True, eq=False)
class MonitorResult(Presentable):
    """What a study's data say so far, and what its rule decides."""

    view = "monitor"

    study: Study
    sample: Sample = field(repr=False)
    evidence: Evidence
    """The evidence in all rows, including any past the stop."""
    looks: Looks = field(repr=False)
    sorted_by: str | None
    """What the rows are sorted by, if they seem to be."""

    @property
    def test(self) -> Test:
        return self.study.test

    @property
    def rule(self) -> Rule | None:
        return self.study.rule

    @property
    def log_bf(self) -> float:
        """Log BF10 from all rows."""
        return self.evidence.log_bf

    @property
    def posterior(self) -> Posterior | None:
        """The posterior of the effect under H1, from all rows."""
        return self.evidence.posterior

    @property
    def in_order(self) -> bool:
        """Whether the looks are the study's history. A look at all rows needs no order."""
        whole = self.rule is not None and (self.looks.used == len(self.sample.rows)).all()
        return bool(self.sorted_by is None or self.sample.order_column or whole)

    @cached_property
    def stop(self) -> int | None:
        """The index of the first look that crosses a boundary."""
        if self.rule is None or not self.in_order:
            return None
        crossings = np.flatnonzero(self.rule.verdict(self.looks.log_bf))
        return int(crossings[0]) if crossings.size else None

    @property
    def stopped_at(self) -> int | None:
        """The planned n of the first look that crosses a boundary."""
        return None if self.stop is None else int(self.looks.n[self.stop])

    @property
    def decision(self) -> Decision | None:
        """None without a rule, and for sorted rows."""
        if self.rule is None or not self.in_order:
            return None
        if self.stop is not None:
            return "h1" if self.rule.verdict(self.looks.log_bf[self.stop]) == H1 else "h0"
        return "inconclusive" if self.rule.last in self.looks.n[-1:] else "continue"

    @property
    def next_look(self) -> int | None:
        """The planned n of the next look, if the study continues."""
        if self.rule is None or self.decision != "continue":
            return None
        done = len(self.looks.n)
        if self.rule.looks:
            return self.rule.looks[done]
        n = self.rule.first + done * self.rule.step
        return min(n, self.rule.last or n)

    @cached_property
    def evidence_at_end(self) -> Evidence | None:
        """The evidence at the look that ended the study, if one did."""
        if self.decision in (None, "continue"):
            return None
        used = self.looks.used[-1 if self.stop is None else self.stop]
        if used == len(self.sample.rows):
            return self.evidence
        return _evidence(self.test, self.sample, used)

    @property
    def p_value(self) -> float | None:
        """The always-valid p-value, 1 / max BF10 over the looks up to the stop, where justified.

        Under H0 it falls to α with probability at most α, whenever the study stops (Hendriksen,
        de Heide and Grünwald, 2021).
        """
        seen = self.looks.log_bf[: None if self.stop is None else self.stop + 1]
        if not (seen.size and self.in_order and guarantees(self.test).always_valid_p):
            return None
        return float(np.exp(-np.fmax.reduce(seen, initial=0)))

    @cached_property
    def at_small_effect(self) -> DesignResult | None:
        """How often the rule stops for H0 (`p_h0`) at a small real effect, if it can."""
        smallest = self.study.smallest_effect
        effect = self.test.small_effect if smallest is None else smallest
        if self.rule is None or self.rule.h0 is None or effect is None:
            return None
        return small_effect_risk(self.test, self.rule, effect)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Which rows were set aside or left out, and what else in the data deserves a look."""
        return (*self.sample.notes, *cautions(self.sample, self.test.model.layout))


def monitor(
    test: Test | Model | Study,
    data: Any = None,
    rule: Rule | None = None,
    *,
    value: Any = None,
    group: Any = None,
    x: Any = None,
    y: Any = None,
    order: Any = None,
    groups: Sequence[Any] | None = None,
    success: Any = None,
    smallest_effect: float | None = None,
    **reading: Any,
) -> MonitorResult:
    """Return the Bayes factor at each look at `data`, and what `rule` decides.

    `data` is anything that `read_table` takes, with its keywords. Then `value`, `group`, `x`, `y`
    and `order` name columns; without a table they hold the values. Pairs are x - y, and `y` is
    the outcome of a regression. `groups` lists the groups, group 1 first, and `success` names the
    outcome that counts. A `Study` supplies whatever is not given.

    A look falls on the first row at which every group has its planned size, and uses all rows so
    far. Without a rule, every row is a look and nothing is decided.

    >>> import stopwise as sw
    >>> gains = [1.2, 0.4, 2.1, 1.7, 0.9, 1.5, 2.2, 0.3]
    >>> result = sw.monitor(sw.OneSampleT(), gains, sw.Rule(n_min=4, n_max=20, step=2))
    >>> result.decision, result.stopped_at
    ('h1', 6)
    """
    if isinstance(data, Rule) or not isinstance(rule, Rule | None):
        raise InputError("Pass the test, then the data, then a `rule` such as Rule(n_min=20).")
    if isinstance(groups, set | frozenset):
        raise InputError("`groups` must be a list, group 1 first: a set has no order.", "groups")
    study = test if isinstance(test, Study) else Study(as_test(test))
    given: dict[str, Any] = {
        "rule": rule,
        "groups": as_names(groups) or None,
        "success": next(iter(as_names(success)), None),
        "smallest_effect": smallest_effect,
    }
    study = replace(study, **{key: part for key, part in given.items() if part is not None})
    parts = {"value": value, "group": group, "x": x, "y": y, "order": order}
    table, columns = read_columns(data, parts, study.groups, **reading)
    sample = sample_of(study, table, columns)
    test, rule = study.test, study.rule
    evidence = _evidence(test, sample, len(sample.rows))
    if evidence is None:
        raise InputError(" ".join([_why_no_bayes_factor(test, sample), *table.notes]), "data")
    looks = planned_looks(test, sample, rule) if rule else every_row(test, sample)
    return MonitorResult(study, sample, evidence, looks, sorted_by(sample, test.model.layout))


def _evidence(test: Test, sample: Sample, count: int) -> Evidence | None:
    """Return the evidence in the first `count` observations, if they have a Bayes factor."""
    if not count:
        return None
    found = test.model.summarise(sample.values[:count], sample.group[:count], np.array([count]))
    statistics = {key: np.ravel(x).tolist()[0] for key, x in found.items()}
    # A built-in test has NaN where there is none, and a user's model has no statistics.
    if not statistics or (test.statistics and not np.isfinite(list(statistics.values())).all()):
        return None
    return Evidence(test, statistics, float(test.log_bf(**statistics)))


def _why_no_bayes_factor(test: Test, sample: Sample) -> str:
    sizes, needed = sample.sizes, test.model.sizes(test.model.min_n)
    if not sizes.size or (sizes < needed).any():
        have = ", ".join(f"{n} in {name!r}" for n, name in zip(sizes, sample.groups, strict=False))
        missing = f" ({sample.left_out:,} more had missing values)" if sample.left_out else ""
        return (
            f"Too few rows: the {test.title} needs {test.model.min_n}{' per group' * bool(have)}, and "
            f"the data have {have or len(sample.rows)}{missing}. Check the columns, or wait for "
            "more data."
        )
    constant = np.flatnonzero(np.ptp(sample.measured, axis=0) == 0)
    if not test.statistics:
        cause = "the model's summarise returns None for these data"
    elif constant.size:
        cause = f"column {sample.columns[constant[0]]!r} is constant"
    elif test.model.layout.kind == "predictors":
        cause = f"the columns {', '.join(map(repr, sample.columns))} are collinear"
    elif test.model.layout.kind == "difference":
        cause = "the difference is constant"
    else:
        cause = "the values are constant within each group"
    return f"There is no Bayes factor, because {cause}. Check the columns, or wait for more data."
