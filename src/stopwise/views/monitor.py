"""A monitored study: its decision, its looks and the path of its Bayes factor."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from stopwise import catalog
from stopwise.errors import StopwiseError
from stopwise.monitoring.evidence import Evidence
from stopwise.monitoring.monitor import MonitorResult
from stopwise.monitoring.risk import EVERY_LOOK
from stopwise.views import evidence, figures, words
from stopwise.views.summary import Column, Summary, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LOOK = np.dtype([("n", int), ("row", int), ("log_bf10", float)])
_STEPS = np.array(["continue", "stop for H1", "stop for H0", "inconclusive", "past the stop"], "O")


def summarise(result: MonitorResult) -> Summary:
    test, sample, looks = result.test, result.sample, result.looks
    names = sample.groups or sample.columns
    risk, risk_data = _risk(result)
    cautions = [*_order_cautions(result), *result.notes, *risk]
    tables = [_looks_table(result)]
    if len(result.evidence.sensitivity) > 1:
        widths = evidence.sensitivity_table(result.evidence)
        tables.append(replace(widths, caption=f"{widths.caption}, from all rows"))
    final = result.evidence_at_end or result.evidence
    return Summary(
        title="Monitoring",
        facts=[*words.facts(test, result.rule, names, observed=True), ("Data", _data(result))],
        sentences=list(_sentences(result)),
        tables=tables,
        cautions=cautions,
        methods=" ".join(
            [
                words.methods(test, result.rule, names, observed=True),
                f"The data were {_data(result)}.",
                *_outcome(result),
                *_findings(
                    final, "At that look, " if result.evidence_at_end else "With all data, "
                ),
                *risk,
                f"The analysis used {words.software()}.",
            ]
        ),
        data=lambda: {
            **catalog.record(test),
            **evidence.evidence_data(result.evidence),
            "decision": result.decision,
            "stopped_at": result.stopped_at,
            "stopped_at_row": None if result.stop is None else looks.row[result.stop],
            "next_look": result.next_look,
            "at_end": result.evidence_at_end and evidence.evidence_data(result.evidence_at_end),
            "always_valid_p": result.p_value,
            "small_effect": risk_data,
            "groups": sample.groups,
            "sizes": sample.sizes,
            "success": sample.success,
            "rows_left_out": sample.left_out,
            "sorted_by": result.sorted_by,
            "notes": cautions,
            "looks": np.rec.fromarrays([looks.n, looks.row, looks.log_bf], dtype=_LOOK),
        },
    )


def _data(result: MonitorResult) -> str:
    sample = result.sample
    if sample.groups:
        counts = [f"{n:,} in {name}" for n, name in zip(sample.sizes, sample.groups, strict=True)]
        what = f"{words.listing(sample.columns)} by {sample.group_column}: "
        text = (what if sample.group_column else "") + words.listing(counts)
    else:
        unit = words.unit(result.test) or "rows"
        text = f"{len(sample.rows):,} {unit} of {words.listing(sample.columns)}"
    if sample.success is not None:
        text += f"; {sample.values.sum():,.0f} with the outcome {sample.success!r} (a success)"
    if sample.order_column:
        text += f"; in the order of {sample.order_column}"
    if sample.left_out:
        text += f"; {sample.left_out:,} left out for missing values"
    return text


def _sentences(result: MonitorResult) -> Iterator[str]:
    yield from _outcome(result)
    end = result.evidence_at_end
    if end is None or end is result.evidence:
        yield from _findings(result.evidence, "With all rows, ")
    else:
        yield from _findings(end, "At that look, ")
        used = result.looks.used[-1 if result.stop is None else result.stop]
        past = "last look" if result.stop is None else "stop"
        yield (
            f"The data go on past the {past} ({len(result.sample.rows) - used:,} more), which "
            f"does not change the decision. With all rows, {words.bayes_factor(result.log_bf)}."
        )
    if (p := result.p_value) is not None:
        shown = f"is {words.number(p, 3)}" if p > 1e-300 else "is below 1e-300"
        yield f"The always-valid p-value, which allows for stopping at any time, {shown}."


def _findings(found: Evidence, opening: str) -> Iterator[str]:
    yield opening + words.evidence_sentence(found.log_bf)
    yield from evidence.sensitivity_sentences(found)
    if found.posterior:
        yield words.posterior_sentence(found.test, found.posterior)


def _outcome(result: MonitorResult) -> Iterator[str]:
    """Say what the rule decides."""
    test, looks = result.test, result.looks
    if result.stop is not None:
        yield (
            f"Stop for {str(result.decision).upper()}: the Bayes factor first crossed a boundary "
            f"at n = {words.size(test, looks.n[result.stop])} "
            f"(data row {looks.row[result.stop]:,})."
        )
    elif result.decision == "inconclusive":
        yield (
            f"Inconclusive: no boundary was crossed by the last look, at n = "
            f"{words.size(test, looks.n[-1])}."
        )
    elif n := result.next_look:
        lacking = np.subtract(test.model.sizes(n), result.sample.sizes).astype(int)
        places = [f" in {name}" for name in result.sample.groups] or [""]
        more = [f"{k:,} more{place}" for k, place in zip(lacking, places, strict=True) if k > 0]
        so_far = "no look has crossed a boundary. The next" if looks.n.size else "the first look"
        yield (f"Continue: {so_far} is at n = {words.size(test, n)}, after {words.listing(more)}.")
    elif result.rule:
        yield "No decision: the rows are not in the order of collection."


def _order_cautions(result: MonitorResult) -> Iterator[str]:
    if not result.in_order:
        yield (
            f"The rows are sorted by {result.sorted_by}, so they are not in the order of "
            "collection. The Bayes factor of all rows stands, but its path means nothing and no "
            "sequential decision is made. Name a column of times or running numbers as `order`."
        )
    elif result.sorted_by and result.sample.order_column:
        yield (
            f"In the order of {result.sample.order_column!r} the rows are sorted by "
            f"{result.sorted_by}. Check that this is the order of collection."
        )
    elif result.sorted_by:
        yield f"The rows are sorted by {result.sorted_by}, but no look so far depends on that."


def _risk(result: MonitorResult) -> tuple[list[str], dict[str, Any] | None]:
    """Return the caution on stopping for H0, and its figures. It never stops the monitoring."""
    try:
        risk = result.at_small_effect
    except StopwiseError as error:
        caution = "Evidence for H0 does not show that there is no effect. How often this rule "
        return [f"{caution}misses a small real one could not be computed: {error}"], None
    if risk is None:
        return [], None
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
    looks, count, stop = result.looks, len(result.looks.n), result.stop
    whole = "{:,}".format
    columns = [Column("row", "Data row", looks.row, whole)]
    groups = result.sample.groups
    if result.rule or not groups:
        heading = ("Planned " if groups else "") + words.n_label(result.test)
        columns.append(Column("n", heading, looks.n, whole))
    columns += [Column(f"n{j + 1}", name, looks.sizes[j], whole) for j, name in enumerate(groups)]
    columns.append(Column("log_bf10", "Bayes factor", looks.log_bf, words.bayes_factor))
    if result.decision:
        steps = np.zeros(count, dtype=int)
        if stop is not None:
            steps[stop], steps[stop + 1 :] = 1 if result.decision == "h1" else 2, 4
        elif result.decision == "inconclusive":
            steps[-1] = 3
        columns.append(Column("decision", "Decision", _STEPS[steps]))
    around_stop = [] if stop is None else [max(stop - 1, 0), stop]
    shown = words.spaced(count, 25 if count <= 25 else 12, around_stop)
    if not result.in_order:
        shown = [look for look in shown if looks.used[look] == len(result.sample.rows)]
    return Table(f"The Bayes factor at each {'look' if result.rule else 'row'}", columns, shown)


def draw(result: MonitorResult, figure: "Figure") -> Any:
    varied = len(result.evidence.sensitivity) > 1
    axes = figures.panels(figure, 1 + varied, height=4.3)
    _draw_path(result, axes[0])
    if varied:
        evidence.draw_sensitivity(result.evidence, axes[1])
        axes[1].set_title("Sensitivity to the prior (all rows)")
    return axes


def _draw_path(result: MonitorResult, axes: "Axes") -> None:
    looks, stop, total = result.looks, result.stop, len(result.sample.rows)
    path = slice(None if stop is None else stop + 1)
    marker = "." if len(looks.n) <= 60 else ""
    colour, style = (figures.INK, "-") if result.in_order else (figures.UNDECIDED, ":")
    axes.plot(looks.used[path], looks.log_bf[path], color=colour, ls=style, marker=marker)
    if stop is not None:
        if stop < len(looks.n) - 1:
            later = looks.used[stop:], looks.log_bf[stop:]
            axes.plot(*later, color=figures.UNDECIDED, linewidth=1, label="past the stop")
        colour = figures.H1 if result.decision == "h1" else figures.H0
        label = f"stopped at n = {words.size(result.test, looks.n[stop])}"
        axes.plot(looks.used[stop], looks.log_bf[stop], "o", color=colour, ms=8, label=label)
    label = f"all rows: {words.bayes_factor(result.log_bf)}"
    axes.plot(total, result.log_bf, "D", color=figures.INK, ms=5, label=label)
    figures.thresholds(axes, result.rule)
    sorted_title = "Sorted rows: this is not the study's history"
    axes.set_title("The Bayes factor as the data came in" if result.in_order else sorted_title)
    grouped = "Observations, all groups together" if result.sample.groups else None
    axes.set_xlabel(grouped or words.n_label(result.test))
    axes.locator_params(axis="x", integer=True, nbins=6)
    axes.margins(y=0.12)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2)
    figures.bf_axis(axes)
