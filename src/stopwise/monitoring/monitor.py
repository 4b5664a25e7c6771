"""Follow a study's Bayes factor through its data, and apply its rule."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from stopwise.data import columns
from stopwise.data.factors import Levels
from stopwise.data.reader import is_table
from stopwise.data.reduction import fitted, sample_of
from stopwise.data.sample import Sample
from stopwise.errors import InputError, whole
from stopwise.evidence.joint import Joint, refuse_for_several
from stopwise.evidence.own import as_test
from stopwise.monitoring.followed import decided, followed
from stopwise.monitoring.joint import JointMonitorResult, joint_monitor
from stopwise.monitoring.looks import looks_of
from stopwise.monitoring.outlook import adjusted_of, forecast_of
from stopwise.monitoring.result import MonitorResult
from stopwise.monitoring.risk import small_effect_risk
from stopwise.monitoring.sample_evidence import whole_evidence
from stopwise.rule import CONTINUE, MAX_N, Rule
from stopwise.study.joint import JointStudy
from stopwise.study.study import Study
from stopwise.study.subject import Subject, job


@job(MonitorResult, JointMonitorResult)
def monitor(
    test: Subject,
    data: object = None,
    rule: Rule | None = None,
    *,
    value: object = None,
    group: object = None,
    x: object = None,
    y: object = None,
    subject: object = None,
    where: str | Sequence[str] | None = None,
    within: str | Sequence[str] | Mapping[str, Levels] | None = None,
    between: str | Sequence[str] | Mapping[str, Levels] | None = None,
    adjust: str | Sequence[str] | None = None,
    order: object = None,
    treatment: object = None,
    control: object = None,
    groups: Sequence[object] | None = None,
    success: object = None,
    smallest_effect: float | None = None,
    more: int | None = None,
    infer: Collection[str] = (),
    **options: Any,
) -> MonitorResult | JointMonitorResult:
    """Return the Bayes factor at each look at `data`, and what `rule` decides.

    A look falls on the first observation at which every group has its planned size, and uses all
    observations so far.

    Parameters
    ----------
    test : Test, Model, Joint or Study
        A `Study` supplies whatever is not given, and the result names any departure from it.
    data : path, list of paths, data frame, mapping of columns or array
        Anything that `read_table` takes, including a folder.
    rule : Rule, optional
        Without one, every observation is a look and nothing is decided.
    value, group, x, y : str or array
        The columns to analyse; without a table, the values themselves. Pairs are x - y, and `y`
        is the outcome of a regression.
    subject : str or array, optional
        The participant of each row, "file" if each file is one, or "none" if each row is.
    where : str or list of str, optional
        Comparisons that keep rows ("rt >= 0.2") or participants ("mean(correct) >= 0.8").
    within : mapping, optional
        ``{"congruent": [0, 1]}`` scores each participant as level 0 minus level 1.
    between : mapping, optional
        ``{"drug": ["on", "off"]}`` names the cells of a contrast; two factors are crossed.
    adjust : list of str, optional
        Columns of covariates, numbers or text, for a two-sample t-test or a contrast.
    order : str or array, optional
        Times or running numbers, if the rows are not in the order of collection.
    treatment, control : str, optional
        The two groups. "greater" means treatment above control.
    groups : list of str, optional
        The groups, group 1 first.
    success : str, optional
        The outcome that counts as a success.
    smallest_effect : float, optional
        The effect at which to say how often the rule stops for H0.
    more : int, optional
        Forecast the study as if its last look were this much past the present n.
    infer : collection of {"groups", "predictors"}
        Settings of the test to take from the data.
    **options
        The other fields of `DataSpec`, such as `summary`, `count`, `missing` and `sheet`.

    Returns
    -------
    MonitorResult

    Examples
    --------
    >>> import stopwise as sw
    >>> gains = [1.2, 0.4, 2.1, 1.7, 0.9, 1.5, 2.2, 0.3]
    >>> result = sw.monitor(sw.OneSampleT(), gains, sw.Rule(n_min=4, n_max=20, step=2))
    >>> result.decision, result.stopped_at
    ('h1', 6)
    """
    if isinstance(data, Rule) or not isinstance(rule, Rule | None):
        raise InputError("Pass the test, then the data, then a `rule` such as Rule(n_min=20).")
    given = {"value": value, "group": group, "x": x, "y": y, "subject": subject, "order": order}
    given |= {"where": where, "within": within, "between": between, "adjust": adjust, "rule": rule}
    given |= {"treatment": treatment, "control": control, "groups": groups, "success": success}
    given |= {"smallest_effect": smallest_effect, **options}
    if not (is_table(data) or isinstance(test, Joint | JointStudy)):
        data, given = columns.from_arrays(data, given)
    changes: dict[str, Any] = {key: each for key, each in given.items() if each is not None}
    if isinstance(test, Joint | JointStudy):
        refuse_for_several(infer=bool(infer))
        return joint_monitor(test, data, changes, more)
    study = test.amended(**changes) if isinstance(test, Study) else Study(as_test(test), **changes)
    if "groups" in infer and study.rule:
        raise InputError(
            "A rule needs the number of groups, as a group that turns up later would change its "
            "earlier looks. Give `groups`: their number, or their names.",
            "groups",
        )
    table = columns.read_columns(data, study.data)
    spec = columns.completed(study.data, table)
    if infer:
        study = replace(study, test=fitted(study.test, spec, table, infer))
    first_look = study.rule.first if study.rule else None
    read_as = study.test
    if study.rule and study.rule.uses_effect and read_as.symmetric:
        # Such a rule has a direction, so the groups must be named as for a one-sided test.
        read_as = replace(read_as, alternative="greater")  # type: ignore[type-var]
        spec.check(read_as)
    return _monitored(study, sample_of(read_as, spec, table, first_look), more)


def _monitored(study: Study, sample: Sample, more: int | None) -> MonitorResult:
    """Return what the rule of `study` decides on observations that are ready for its test."""
    test, rule = study.test, study.rule
    if more is not None and (whole("more", more, 1, MAX_N // 2) and rule is None):
        raise InputError("`more` needs a rule. Give `n_min`, `looks` or a design file.", "more")
    found = followed(sample, whole_evidence(test, sample), looks_of(test, sample, rule))
    (found,) = decided([found], rule, found.looks.n, lambda verdicts: verdicts[0] != CONTINUE)
    forecast, forecast_notes = forecast_of(study, found, more)
    adjusted, adjusted_notes = adjusted_of(study, found)
    return MonitorResult(
        **vars(replace(found, notes=(*found.notes, *forecast_notes, *adjusted_notes))),
        study=study,
        risk=small_effect_risk(test, rule, study.smallest_effect),
        forecast=forecast,
        adjusted=adjusted,
    )
