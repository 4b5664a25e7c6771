"""A monitored study of several hypotheses: its decision, and each one's evidence."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from stopwise.data.selection import Account
from stopwise.joint.monitoring import INCOMPLETE, Followed, JointMonitorResult
from stopwise.joint.views import shared
from stopwise.views import accounts, evidence, figures, words
from stopwise.views.departures import with_departures
from stopwise.views.summary import Column, Summary, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LOOK = np.dtype([("n", int), ("row", int), ("log_bf10", float)])
_VERDICTS = {"h1": "H1", "h0": "H0", "inconclusive": "inconclusive"}


def summarise(result: JointMonitorResult) -> Summary:
    joint, each = result.test, result.each
    names = {name: one.sample.names for name, one in each.items()}
    sample = each[joint.counted].sample
    used = f"{len(sample.rows):,} participants"
    used += f", in the order of {sample.order_column}" if sample.order_column else ""
    found = [_findings(*item) for item in each.items()]
    cautions, outcome = list(_cautions(result)), list(_outcome(result))
    by_account: dict[Account, list[str]] = {}
    for name, one in each.items():
        if not accounts.is_plain(one.sample.account):
            by_account.setdefault(one.sample.account, []).append(name)
    tables, reduced = [_looks_table(result), _estimates_table(result)], []
    for same in by_account.values():
        first, who = each[same[0]].sample, words.listing(same)
        tables.append(replace(accounts.table(first), caption=f"Data for {who}"))
    for name, one in each.items():
        if said := accounts.methods(one.sample, result.study.parts[name].data):
            reduced.append(f"For {name}: {' '.join(said)}")
    summary = Summary(
        title="Monitoring several hypotheses",
        facts=[*shared.facts(joint, result.rule, names), ("Data", used)],
        sentences=[*outcome, *(brief for brief, _ in found)],
        tables=tables,
        cautions=cautions,
        methods=" ".join(
            [
                shared.methods(joint, result.rule, names),
                *reduced,
                f"The data were {used}.",
                *outcome,
                *(full for _, full in found),
                f"The analysis used {words.software()}.",
            ]
        ),
        data=lambda: {
            **shared.record(joint, result.rule),
            "decision": result.decision,
            "stopped_at": result.stopped_at,
            "next_look": result.next_look,
            "participants": len(sample.rows),
            "each": {name: _data(one) for name, one in each.items()},
            "notes": cautions,
        },
    )
    return with_departures(summary, result.departures)


def _outcome(result: JointMonitorResult) -> Iterator[str]:
    joint, looks = result.test, result.looks
    which = "every" if joint.stop_when == "all" else "a"
    sample = result.each[joint.counted].sample
    if n := result.next_look:
        lacking = np.subtract(joint.tests[joint.counted].model.sizes(n), sample.sizes).astype(int)
        places = [f" in {name}" for name in sample.groups] or [""]
        more = [f"{k:,} more{place}" for k, place in zip(lacking, places, strict=True) if k > 0]
        so_far = f"no look has had {which} Bayes factor past a threshold. The next"
        yield (
            f"Continue: {so_far if looks.n.size else 'the first look'} is at n = "
            f"{shared.size(joint, n)}, after {words.listing(more)}."
        )
    elif result.decision:
        end = -1 if result.stop is None else result.stop
        at = f"n = {shared.size(joint, looks.n[end])}"
        verdicts = {one.decision for one in result.each.values()}
        if result.stop is None:
            some = "not every" if which == "every" else "no"
            yield f"Inconclusive: at the last look, {at}, {some} hypothesis had a verdict."
        elif result.decision == "stop" and (which == "a" or "inconclusive" not in verdicts):
            yield f"Stop: {which} Bayes factor was past a threshold at {at}."
        else:
            yield f"{result.decision.capitalize()}: at {at} the rule gave up on what was open."
        if later := len(sample.rows) - looks.used[end]:
            yield f"The data go on past that look ({later:,} more), which changes no verdict."
    elif result.rule:
        yield "No decision: the rows are not in the order of collection."


def _findings(name: str, one: Followed) -> tuple[str, str]:
    """Return the verdict with what was observed, and the same with the estimate too."""
    found = one.evidence_at_end or one.evidence
    verdict = (
        f"ends {'' if one.decision == 'inconclusive' else 'for '}{_VERDICTS[one.decision]},"
        if one.decision in _VERDICTS
        else "so far"
    )
    head = f"{name}: {verdict} {words.bayes_factor(found.log_bf)} ({words.evidence(found.log_bf)})."
    head, details = (
        " ".join([head, *evidence.opposite_sentences(found)]),
        [*evidence.findings(found)],
    )
    return " ".join([head, *details[:1]]), " ".join([head, *details])


def _estimates_table(result: JointMonitorResult) -> Table:
    found = [one.evidence_at_end or one.evidence for one in result.each.values()]
    columns = [
        Column("hypothesis", "Hypothesis", list(result.each)),
        Column("effect", "Effect", [words.effect_label(one.test) for one in found]),
    ]
    for key, heading in (("median", "Median"), ("lower", "95% from"), ("upper", "to")):
        values = [getattr(one.estimate, key, None) for one in found]
        columns.append(Column(key, heading, values, lambda x: words.number(x, 3)))
    ended = result.decision in ("stop", "inconclusive")
    return Table(f"Posterior estimates, {'at the end' if ended else 'from all data'}", columns)


def _cautions(result: JointMonitorResult) -> Iterator[str]:
    notes: dict[str, list[str]] = {}
    for name, one in result.each.items():
        found = list(one.notes)
        if one.sorted_by:
            found.append(
                f"The rows are sorted by {one.sorted_by}. If that is not the order of collection, "
                "name a column of times or running numbers as `order`."
            )
        for note in found:
            notes.setdefault(note, []).append(name)
    for note, names in notes.items():
        yield note if len(names) == len(result.each) else f"For {words.listing(names)}: {note}"
    read = [one.sample.account for one in result.each.values()]
    if any(left.reason == INCOMPLETE for account in read for left in account.exclusions):
        yield "Participants who lack data for one hypothesis were left out of all."
    if result.rule and len(read[0].files) > 1 and not result.study.data.order:
        yield (
            "The files count in the order of their names. If that is not the order of collection, "
            "name a column of dates or running numbers as `order`."
        )
    if any(one.decision == "h0" for one in result.each.values()):
        yield (
            "Evidence for H0 does not show that there is no effect: audit says how often this rule "
            "dismisses a small one."
        )


def _looks_table(result: JointMonitorResult) -> Table:
    looks, stop = result.looks, result.stop
    label = words.n_label(result.test.tests[result.test.counted])
    columns = [
        Column("participants", "Participants", looks.used, "{:,}".format),
        Column("n", label, looks.n, "{:,}".format),
        *(
            Column(f"log_bf10_{name}", name, one.looks.log_bf, words.bayes_factor)
            for name, one in result.each.items()
        ),
    ]
    if result.decision:
        steps = np.full(looks.n.size, "continue", dtype=object)
        if result.decision != "continue":
            end = looks.n.size - 1 if stop is None else stop
            steps[end], steps[end + 1 :] = result.decision, "past the stop"
        columns.append(Column("decision", "Decision", steps))
    shown = words.spaced(looks.n.size, 12, [] if stop is None else [max(stop - 1, 0), stop])
    return Table("The Bayes factors at each look", columns, shown)


def _data(one: Followed) -> dict[str, Any]:
    return {
        **evidence.evidence_data(one.evidence),
        "decision": one.decision,
        "at_end": one.evidence_at_end and evidence.evidence_data(one.evidence_at_end),
        "always_valid_p": one.p_value,
        "groups": one.sample.groups,
        "sizes": one.sample.sizes,
        "account": accounts.data(one.sample),
        "looks": np.rec.fromarrays([one.looks.n, one.looks.row, one.looks.log_bf], dtype=_LOOK),
    }


def draw(result: JointMonitorResult, figure: "Figure") -> Any:
    (axes,) = panels = figures.panels(figure, 1, height=4.3)
    joint, n = result.test, result.looks.n
    for index, (name, one) in enumerate(result.each.items()):
        colour = figures.PALETTE[(index + 2) % len(figures.PALETTE)]
        marker = "os^Dv"[index % 5] if n.size <= 60 else ""
        axes.plot(
            n, one.looks.log_bf, color=colour, marker=marker, ms=4, label=figures.literal(name, 30)
        )
    figures.thresholds(axes, result.rule)
    if result.stop is not None:
        label = f"stopped at n = {shared.size(joint, n[result.stop])}"
        axes.axvline(n[result.stop], color=figures.INK, ls=":", lw=1, label=label)
    axes.set(
        title="The Bayes factors as the data came in",
        xlabel=words.n_label(joint.tests[joint.counted]),
    )
    axes.locator_params(axis="x", integer=True)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    figures.bf_axis(axes)
    return panels
