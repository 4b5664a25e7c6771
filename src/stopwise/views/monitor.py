"""A monitored study: its decision, its looks and the path of its Bayes factor."""

from collections.abc import Iterator

import numpy as np

from stopwise import catalog
from stopwise.arrays import Array
from stopwise.monitoring.result import Followed, MonitorResult
from stopwise.monitoring.risk import EVERY_LOOK
from stopwise.rule import Rule
from stopwise.views import accounts, adjusted, evidence, figures, forecast, outcomes, words
from stopwise.views.figures import Axes, Figure
from stopwise.views.registered import with_departures, with_first_group
from stopwise.views.summary import Column, Json, Summary, Table, counts, decisions, pick

OUT_OF_ORDER = "Rows out of order: this is not the study's history"
_LOOK = np.dtype([("n", int), ("row", int), ("log_bf10", float)])
_ENDINGS = {"h1": "stop for H1", "h0": "stop for H0"}


def summarise(result: MonitorResult) -> Summary:
    test, sample, ahead = result.test, result.sample, result.forecast
    used = accounts.describe(sample, words.unit(test) or "observations")
    answer, (risk, risk_data) = list(_answer(result)), _risk(result)
    outlook = [*forecast.sentences(ahead)] if ahead else []
    cautions = [*order_cautions(result, result.rule), *result.notes, *risk]
    facts = [*words.facts(test, result.rule, sample.names, observed=True), ("Data", used)]
    tables = [_looks_table(result), evidence.descriptives_table(result.evidence, "All data")]
    if not accounts.is_plain(sample.account):
        facts.append(("Read", accounts.read_and_used(sample)))
        tables.append(accounts.table(sample))
    if len(result.evidence.sensitivity) > 1:
        tables.append(evidence.sensitivity_table(result.evidence, ", from all data"))
    if ahead:
        tables.insert(1, forecast.table(ahead))
        cautions[:0] = forecast.cautions(ahead)
    if (p := result.p_value) is not None:
        shown = words.number(p, 3) if p > 1e-300 else "below 1e-300"
        outlook.append(
            f"The always-valid p-value, which allows for stopping at any time, is {shown}."
        )
    opening = words.methods(test, result.rule, sample.names, observed=True)
    methods = [opening, *accounts.methods(sample, result.study.data), f"The data were {used}."]
    summary = Summary(
        title="Monitoring",
        facts=facts,
        sentences=answer + outlook,
        tables=tables,
        cautions=cautions,
        methods=" ".join([*methods, *answer, *risk, f"The analysis used {words.software()}."]),
        data=lambda: {
            **catalog.record(test),
            **followed_data(result),
            **pick(result, "stopped_at", "next_look"),
            "stopped_at_row": None if result.stop is None else result.looks.row[result.stop],
            "forecast": ahead and forecast.data(ahead),
            "adjusted": result.adjusted and adjusted.data(result.adjusted),
            "small_effect": risk_data,
            "notes": cautions,
        },
    )
    return with_departures(with_first_group(summary, sample.groups), result.departures)


def followed_data(found: Followed) -> Json:
    """Return what JSON states of any monitored hypothesis."""
    sample, looks = found.sample, found.looks
    return {
        **evidence.data(found.evidence),
        **pick(found, "decision", "sorted_by"),
        "at_end": found.evidence_at_end and evidence.data(found.evidence_at_end),
        "always_valid_p": found.p_value,
        **pick(sample, "groups", "sizes", "success"),
        "rows_left_out": sample.left_out,
        "account": accounts.data(sample),
        "looks": np.rec.fromarrays([looks.n, looks.row, looks.log_bf], dtype=_LOOK),
    }


def _answer(result: MonitorResult) -> Iterator[str]:
    """Say what the rule decides, then what the data show at the end of the study or so far."""
    whole, end = result.evidence, result.evidence_at_end or result.evidence
    yield from _outcome(result)
    if whole.opposes_h1 and not end.opposes_h1:
        yield from evidence.opposite_sentences(whole, "All data, with those that came later,")
    yield from evidence.opposite_sentences(end)
    when = "With all data" if end is whole else "At that look"
    yield f"{when}, {words.evidence_sentence(end.log_bf)}"
    yield from evidence.findings(end)
    if result.adjusted:
        yield adjusted.sentence(result.adjusted)
    if end is not whole:
        past, look = ("last look", -1) if result.stop is None else ("stop", result.stop)
        later = len(result.sample.rows) - result.looks.used[look]
        yield (
            f"The data go on past the {past} ({later:,} more), which does not change the "
            f"decision. With all data, {words.bayes_factor(result.log_bf)}."
        )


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
        last = words.size(test, looks.n[-1])
        yield f"Inconclusive: no boundary was crossed by the last look, at n = {last}."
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


def _risk(result: MonitorResult) -> tuple[list[str], Json | None]:
    """Return the caution on stopping for H0, and its figures."""
    risk = result.risk
    if risk is None:
        return [], None
    if isinstance(risk, str):
        caution = "Evidence for H0 does not show that there is no effect. How often this rule "
        return [f"{caution}misses a small real one could not be computed: {risk}"], None
    thinned = risk.stop_h0[EVERY_LOOK:].sum() > 1e-3
    caution = outcomes.small_effect_caution(risk)
    if risk.method == "simulation":
        caution += f" That is from {risk.studies:,} simulated studies."
    if thinned:
        caution += " It is approximate: late looks were thinned to one per 1% of n."
    return [caution], pick(risk, "effect", "p_h0", "error", "method") | {"thinned": thinned}


def _looks_table(result: MonitorResult) -> Table:
    looks, sample, stop, count = result.looks, result.sample, result.stop, len(result.looks.n)
    columns, extra = [counts("row", "Data row", looks.row)], []
    if sample.subjects:
        last = np.array(sample.subjects, dtype=object)[looks.used - 1]
        columns, extra = [Column("subject", "Participant", last)], columns
    if not sample.groups:
        columns.append(counts("n", words.n_label(result.test), looks.n))
    elif result.rule:
        heading = f"Planned {words.n_label(result.test)}".replace("group 1", sample.groups[0])
        columns.append(counts("n", heading, looks.n))
    columns += [counts(f"n{j + 1}", name, looks.sizes[j]) for j, name in enumerate(sample.groups)]
    columns.append(Column("log_bf10", "Bayes factor", looks.log_bf, words.bayes_factor))
    if result.decision:
        columns.append(decisions(count, stop, _ENDINGS.get(result.decision, result.decision)))
    around_stop = [] if stop is None else [max(stop - 1, 0), stop]
    shown = words.spaced(count, 25 if count <= 25 else 12, around_stop)
    if not result.in_order:
        shown = [look for look in shown if looks.used[look] == len(sample.rows)]
    each = "look" if result.rule else "participant" if sample.subjects else "row"
    return Table(f"The Bayes factor at each {each}", columns, shown, extra)


def draw(result: MonitorResult, figure: Figure) -> Array:
    varied = len(result.evidence.sensitivity) > 1
    axes = figures.panels(figure, 1 + varied, height=4.3)
    _draw_path(result, axes[0])
    if varied:
        evidence.draw_sensitivity(result.evidence, axes[1])
        axes[1].set_title("Sensitivity to the prior (all data)")
    return axes


def _draw_path(result: MonitorResult, axes: Axes) -> None:
    """Draw the Bayes factor against the planned n or, without a rule, the n that the data match."""
    test, rule, looks, stop = result.test, result.rule, result.looks, result.stop
    shares = np.divide(test.model.sizes(10**6), 10**6)
    if rule:
        n, reached = looks.n, max([*looks.n[-1:], (result.sample.sizes / shares).min()])
    else:
        n, reached = looks.used / shares.sum(), len(result.sample.rows) / shares.sum()
    path = slice(None if stop is None else stop + 1)
    marker = "." if len(n) <= 60 else ""
    colour, style = (figures.INK, "-") if result.in_order else (figures.UNDECIDED_COLOUR, ":")
    axes.plot(n[path], looks.log_bf[path], color=colour, ls=style, marker=marker)
    if stop is not None:
        if stop < len(n) - 1:
            later = n[stop:], looks.log_bf[stop:]
            axes.plot(*later, color=figures.UNDECIDED_COLOUR, linewidth=1, label="past the stop")
        colour = {"h1": figures.H1_COLOUR, "h0": figures.H0_COLOUR}.get(
            str(result.decision), figures.UNDECIDED_COLOUR
        )
        label = f"stopped at n = {words.size(test, n[stop])}"
        axes.plot(n[stop], looks.log_bf[stop], "o", color=colour, ms=8, label=label)
    label = f"all data: {words.bayes_factor(result.log_bf)}"
    axes.plot(reached, result.log_bf, "D", color=figures.INK, ms=5, label=label)
    figures.thresholds(axes, rule)
    if rule and rule.last and rule.last <= 10 * max(reached, rule.first):
        label = f"last look: n = {rule.last:,}"
        axes.axvline(rule.last, color=figures.UNDECIDED_COLOUR, ls=":", lw=1, label=label)
    axes.set_title("The Bayes factor as the data came in" if result.in_order else OUT_OF_ORDER)
    averaged = " (on average)" if result.sample.groups and not rule else ""
    axes.set_xlabel(words.n_label(test) + averaged)
    axes.locator_params(axis="x", integer=True, nbins=6)
    axes.margins(y=0.12)
    figures.legend_below(axes, 2)
    figures.bf_axis(axes)
