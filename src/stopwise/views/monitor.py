"""A monitored study: its decision, its looks and the path of its Bayes factor."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from stopwise import catalog
from stopwise.monitoring.evidence import Evidence
from stopwise.monitoring.result import Followed, MonitorResult
from stopwise.monitoring.risk import EVERY_LOOK
from stopwise.rule import Rule
from stopwise.views import accounts, adjusted, contrasts, evidence, figures, forecast, words
from stopwise.views.departures import with_departures
from stopwise.views.registered import with_first_group
from stopwise.views.summary import Column, Summary, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LOOK = np.dtype([("n", int), ("row", int), ("log_bf10", float)])
_STEPS = ["continue", "stop for H1", "stop for H0", "inconclusive", "past the stop"]
_ENDINGS = {"h1": 1, "h0": 2, "inconclusive": 3}


def summarise(result: MonitorResult) -> Summary:
    test, sample, looks = result.test, result.sample, result.looks
    risk, risk_data = _risk(result)
    cautions = [*order_cautions(result, result.rule), *result.notes, *risk]
    facts = [*words.facts(test, result.rule, sample.names, observed=True), ("Data", _data(result))]
    tables = [_looks_table(result), evidence.descriptives_table(result.evidence, "All data")]
    if not accounts.is_plain(sample.account):
        facts.append(("Read", accounts.read_and_used(sample)))
        tables.append(accounts.table(sample))
    if len(result.evidence.sensitivity) > 1:
        widths = evidence.sensitivity_table(result.evidence)
        tables.append(replace(widths, caption=f"{widths.caption}, from all data"))
    answer = list(_answer(result))
    outlook = [*forecast.sentences(result.forecast)] if result.forecast else []
    if result.forecast:
        tables.insert(1, forecast.table(result.forecast))
        cautions[:0] = forecast.cautions(result.forecast)
    summary = Summary(
        title="Monitoring",
        facts=facts,
        sentences=[*answer, *outlook, *_p_value(result)],
        tables=tables,
        cautions=cautions,
        methods=" ".join(
            [
                words.methods(test, result.rule, sample.names, observed=True),
                *accounts.methods(sample, result.study.data),
                f"The data were {_data(result)}.",
                *answer,
                *risk,
                f"The analysis used {words.software()}.",
            ]
        ),
        data=lambda: {
            **catalog.record(test),
            **followed_data(result),
            "stopped_at": result.stopped_at,
            "stopped_at_row": None if result.stop is None else looks.row[result.stop],
            "next_look": result.next_look,
            "forecast": result.forecast and forecast.data(result.forecast),
            "adjusted": result.adjusted and adjusted.data(result.adjusted),
            "small_effect": risk_data,
            "notes": cautions,
        },
    )
    return with_departures(with_first_group(summary, sample.groups), result.departures)


def followed_data(found: Followed) -> dict[str, Any]:
    """Return what JSON states of any monitored hypothesis."""
    sample, looks = found.sample, found.looks
    return {
        **evidence.evidence_data(found.evidence),
        "decision": found.decision,
        "at_end": found.evidence_at_end and evidence.evidence_data(found.evidence_at_end),
        "always_valid_p": found.p_value,
        "groups": sample.groups,
        "sizes": sample.sizes,
        "success": sample.success,
        "rows_left_out": sample.left_out,
        "account": accounts.data(sample),
        "sorted_by": found.sorted_by,
        "looks": np.rec.fromarrays([looks.n, looks.row, looks.log_bf], dtype=_LOOK),
    }


def _data(result: MonitorResult) -> str:
    sample = result.sample
    if sample.groups:
        counts = [f"{n:,} in {name}" for n, name in zip(sample.sizes, sample.groups, strict=True)]
        adjusted = (
            f", adjusted for {contrasts.covariate_names(sample)}" if sample.covariates else ""
        )
        measured = words.listing(sample.columns[-1:] if sample.covariates else sample.columns)
        what = f"{measured} by {sample.group_column}{adjusted}: "
        cells = "; ".join(counts) if ", " in "".join(sample.groups) else words.listing(counts)
        text = (what if sample.group_column else "") + cells
    elif sample.subjects:
        text = f"{words.listing(sample.columns)} in {len(sample.rows):,} participants"
    else:
        unit = words.unit(result.test) or "observations"
        text = (
            f"{len(sample.rows):,} {unit} of {words.listing(sample.part_names or sample.columns)}"
        )
    if sample.success is not None:
        text += f"; {sample.values.sum():,.0f} with the outcome {sample.success!r} (a success)"
    if sample.order_column:
        text += f"; in the order of {sample.order_column}"
    return text


def _answer(result: MonitorResult) -> Iterator[str]:
    """Say what the rule decides, then what the data show at the end of the study or so far."""
    whole, end = result.evidence, result.evidence_at_end
    allowing = [adjusted.sentence(result.adjusted)] if result.adjusted else []
    yield from _outcome(result)
    if end is None or end is whole:
        yield from evidence.opposite_sentences(whole)
        yield from _findings(whole, "With all data, ")
        yield from allowing
        return
    if whole.opposes_h1 and not end.opposes_h1:
        yield from evidence.opposite_sentences(whole, "All data, with those that came later,")
    yield from evidence.opposite_sentences(end)
    yield from _findings(end, "At that look, ")
    yield from allowing
    used = result.looks.used[-1 if result.stop is None else result.stop]
    past = "last look" if result.stop is None else "stop"
    yield (
        f"The data go on past the {past} ({len(result.sample.rows) - used:,} more), which "
        f"does not change the decision. With all data, {words.bayes_factor(result.log_bf)}."
    )


def _findings(found: Evidence, opening: str) -> Iterator[str]:
    yield opening + words.evidence_sentence(found.log_bf)
    yield from evidence.findings(found)


def _p_value(result: MonitorResult) -> Iterator[str]:
    if (p := result.p_value) is not None:
        shown = f"is {words.number(p, 3)}" if p > 1e-300 else "is below 1e-300"
        yield f"The always-valid p-value, which allows for stopping at any time, {shown}."


def _outcome(result: MonitorResult) -> Iterator[str]:
    """Say what the rule decides."""
    test, looks, sample = result.test, result.looks, result.sample
    if result.rule and (stop := result.stop) is not None:
        place = f"data row {looks.row[stop]:,}"
        if sample.subjects:
            place = f"participant {sample.subjects[looks.used[stop] - 1]}"
        at = f"at n = {words.size(test, looks.n[stop])} ({place})"
        if result.decision == "inconclusive":
            why = words.why_gave_up(result.rule, looks.n[stop], looks.log_bf[stop])
            yield f"Inconclusive: the rule gave up {at}, as {why}. Giving up is no evidence for H0."
        else:
            hypothesis = str(result.decision).upper()
            yield f"Stop for {hypothesis}: the Bayes factor first crossed a boundary {at}."
    elif result.decision == "inconclusive":
        yield (
            f"Inconclusive: no boundary was crossed by the last look, at n = "
            f"{words.size(test, looks.n[-1])}."
        )
    elif n := result.next_look:
        yield continuing(result, n, "no look has crossed a boundary")
    elif result.rule:
        yield "No decision: the rows are not in the order of collection."


def continuing(found: Followed, n: int, so_far: str) -> str:
    """Say how many more participants the next look, at `n`, needs."""
    test, sample = found.evidence.test, found.sample
    lacking = np.subtract(test.model.sizes(n), sample.sizes).astype(int)
    places = [f" in {name}" for name in sample.groups] or [""]
    more = [f"{k:,} more{place}" for k, place in zip(lacking, places, strict=True) if k > 0]
    look = f"{so_far}. The next" if found.looks.n.size else "the first look"
    return f"Continue: {look} is at n = {words.size(test, n)}, after {words.listing(more)}."


def order_cautions(result: Followed, rule: Rule | None) -> Iterator[str]:
    """Say where the rows may not be in the order of collection."""
    sample, sorted_by = result.sample, result.sorted_by
    if sample.batch_ends is not None:
        if rule and not result.in_order:
            yield (
                "Rows of counts do not show when each observation came, so no sequential decision "
                "is made. Name a column of days or batches as `order`: looks then fall at the end "
                "of each."
            )
    elif sorted_by and not result.in_order:
        yield (
            f"The rows are sorted by {sorted_by}, so they are not in the order of collection. The "
            "Bayes factor of all rows stands, but its path means nothing and no sequential "
            "decision is made. Name a column of times or running numbers as `order`."
        )
    elif sorted_by and sample.order_column:
        yield (
            f"In the order of {sample.order_column!r} the rows are sorted by {sorted_by}. Check "
            "that this is the order of collection."
        )
    elif sorted_by:
        yield f"The rows are sorted by {sorted_by}. Check that this is the order of collection."
    elif rule and len(sample.account.files) > 1 and not sample.order_column:
        yield (
            "The files count in the order of their names. If that is not the order of collection, "
            "name a column of dates or running numbers as `order`: otherwise a new file can come "
            "before the others and change earlier looks."
        )


def _risk(result: MonitorResult) -> tuple[list[str], dict[str, Any] | None]:
    """Return the caution on stopping for H0, and its figures."""
    risk = result.risk
    if risk is None:
        return [], None
    if isinstance(risk, str):
        caution = "Evidence for H0 does not show that there is no effect. How often this rule "
        return [f"{caution}misses a small real one could not be computed: {risk}"], None
    thinned = risk.stop_h0[EVERY_LOOK:].sum() > 1e-3
    caution = words.small_effect_caution(risk)
    if risk.method == "simulation":
        caution += f" That is from {risk.studies:,} simulated studies."
    if thinned:
        caution += " It is approximate: late looks were thinned to one per 1% of n."
    return [caution], {
        "effect": risk.effect,
        "p_h0": risk.p_h0,
        "error": risk.error,
        "method": risk.method,
        "thinned": thinned,
    }


def _looks_table(result: MonitorResult) -> Table:
    looks, sample, stop = result.looks, result.sample, result.stop
    count, whole = len(looks.n), "{:,}".format
    rows = Column("row", "Data row", looks.row, whole)
    columns = [rows]
    if sample.subjects:
        last = np.array(sample.subjects, dtype=object)[looks.used - 1]
        columns = [Column("subject", "Participant", last)]
    if result.rule or not sample.groups:
        heading = words.n_label(result.test)
        if sample.groups:
            heading = f"Planned {heading}".replace("group 1", sample.groups[0])
        columns.append(Column("n", heading, looks.n, whole))
    for j, name in enumerate(sample.groups):
        columns.append(Column(f"n{j + 1}", name, looks.sizes[j], whole))
    columns.append(Column("log_bf10", "Bayes factor", looks.log_bf, words.bayes_factor))
    if result.decision:
        steps = np.zeros(count, dtype=int)
        if result.decision in _ENDINGS:
            end = count - 1 if stop is None else stop
            steps[end], steps[end + 1 :] = _ENDINGS[result.decision], -1
        columns.append(Column("decision", "Decision", np.array(_STEPS, dtype=object)[steps]))
    around_stop = [] if stop is None else [max(stop - 1, 0), stop]
    shown = words.spaced(count, 25 if count <= 25 else 12, around_stop)
    if not result.in_order:
        shown = [look for look in shown if looks.used[look] == len(sample.rows)]
    each = "look" if result.rule else "participant" if sample.subjects else "row"
    extra = [rows] if sample.subjects else []
    return Table(f"The Bayes factor at each {each}", columns, shown, extra)


def draw(result: MonitorResult, figure: "Figure") -> Any:
    varied = len(result.evidence.sensitivity) > 1
    axes = figures.panels(figure, 1 + varied, height=4.3)
    _draw_path(result, axes[0])
    if varied:
        evidence.draw_sensitivity(result.evidence, axes[1])
        axes[1].set_title("Sensitivity to the prior (all data)")
    return axes


def _draw_path(result: MonitorResult, axes: "Axes") -> None:
    """Draw the Bayes factor against the planned n or, without a rule, the n that the data match."""
    test, rule, looks, stop = result.test, result.rule, result.looks, result.stop
    shares = np.divide(test.model.sizes(10**6), 10**6)
    if rule:
        n, reached = looks.n, max([*looks.n[-1:], (result.sample.sizes / shares).min()])
    else:
        n, reached = looks.used / shares.sum(), len(result.sample.rows) / shares.sum()
    path = slice(None if stop is None else stop + 1)
    marker = "." if len(n) <= 60 else ""
    colour, style = (figures.INK, "-") if result.in_order else (figures.UNDECIDED, ":")
    axes.plot(n[path], looks.log_bf[path], color=colour, ls=style, marker=marker)
    if stop is not None:
        if stop < len(n) - 1:
            later = n[stop:], looks.log_bf[stop:]
            axes.plot(*later, color=figures.UNDECIDED, linewidth=1, label="past the stop")
        colour = {"h1": figures.H1, "h0": figures.H0}.get(str(result.decision), figures.UNDECIDED)
        label = f"stopped at n = {words.size(test, n[stop])}"
        axes.plot(n[stop], looks.log_bf[stop], "o", color=colour, ms=8, label=label)
    label = f"all data: {words.bayes_factor(result.log_bf)}"
    axes.plot(reached, result.log_bf, "D", color=figures.INK, ms=5, label=label)
    figures.thresholds(axes, rule)
    if rule and rule.last and rule.last <= 10 * max(reached, rule.first):
        label = f"last look: n = {rule.last:,}"
        axes.axvline(rule.last, color=figures.UNDECIDED, ls=":", lw=1, label=label)
    sorted_title = "Rows out of order: this is not the study's history"
    axes.set_title("The Bayes factor as the data came in" if result.in_order else sorted_title)
    averaged = " (on average)" if result.sample.groups and not rule else ""
    axes.set_xlabel(words.n_label(test) + averaged)
    axes.locator_params(axis="x", integer=True, nbins=6)
    axes.margins(y=0.12)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2)
    figures.bf_axis(axes)
