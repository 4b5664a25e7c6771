"""A monitored study of several hypotheses: its decision, and each one's evidence."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle

from stopwise.arrays import Array
from stopwise.data.selection import Account
from stopwise.monitoring.joint import INCOMPLETE, JointMonitorResult
from stopwise.monitoring.result import Followed
from stopwise.views import accounts, evidence, figures, words
from stopwise.views.figures import Figure
from stopwise.views.hypotheses import parameter_name
from stopwise.views.joint import shared
from stopwise.views.monitor import OUT_OF_ORDER, continuing, followed_data, order_cautions
from stopwise.views.registered import with_departures
from stopwise.views.summary import Column, Summary, Table, counts, decisions, pick

_VERDICTS = {"h1": "ends for H1,", "h0": "ends for H0,", "inconclusive": "ends inconclusive,"}


def summarise(result: JointMonitorResult) -> Summary:
    joint, each = result.test, result.each
    names = {name: one.sample.names for name, one in each.items()}
    sample = each[joint.counted].sample
    used = f"{len(sample.rows):,} participants"
    used += f", in the order of {sample.order_column}" if sample.order_column else ""
    found = [_findings(*item) for item in each.items()]
    cautions, outcome = list(_cautions(result)), list(_outcome(result))
    by_account: dict[Account, list[str]] = {}
    methods = [shared.methods(joint, result.rule, names)]
    for name, one in each.items():
        if said := accounts.methods(one.sample, result.study.parts[name].data):
            by_account.setdefault(one.account, []).append(name)
            methods.append(f"For {name}: {' '.join(said)}")
    methods += [f"The data were {used}.", *outcome, *(full for _, full in found)]
    tables = [_looks_table(result), _estimates_table(result)]
    for same in by_account.values():
        table = accounts.table(each[same[0]].sample)
        tables.append(replace(table, caption=f"Data for {words.listing(same)}"))
    summary = Summary(
        title="Monitoring several hypotheses",
        facts=[*shared.facts(joint, result.rule, names), ("Data", used)],
        sentences=[*outcome, *(brief for brief, _ in found)],
        tables=tables,
        cautions=cautions,
        methods=f"{' '.join(methods)} The analysis used {words.software()}.",
        data=lambda: {
            **shared.record(joint, result.rule),
            **pick(result, "decision", "stopped_at", "next_look"),
            "participants": len(sample.rows),
            "each": {name: followed_data(one) for name, one in each.items()},
            "notes": cautions,
        },
    )
    return with_departures(summary, result.departures)


def _outcome(result: JointMonitorResult) -> Iterator[str]:
    joint, looks = result.test, result.looks
    which = "every" if joint.stop_when == "all" else "a"
    counted = result.each[joint.counted]
    if n := result.next_look:
        yield continuing(counted, n, f"no look has had {which} Bayes factor past a threshold")
    elif result.decision:
        end = -1 if result.stop is None else result.stop
        at = f"n = {words.size(shared.counted(joint), looks.n[end])}"
        verdicts = {one.decision for one in result.each.values()}
        if result.stop is None:
            some = "not every" if which == "every" else "no"
            yield f"Inconclusive: at the last look, {at}, {some} hypothesis had a verdict."
        elif result.decision == "stop" and (which == "a" or "inconclusive" not in verdicts):
            yield f"Stop: {which} Bayes factor was past a threshold at {at}."
        else:
            yield f"{result.decision.capitalize()}: at {at} the rule gave up on what was open."
        if later := len(counted.sample.rows) - looks.used[end]:
            yield f"The data go on past that look ({later:,} more), which changes no verdict."
    elif result.rule:
        yield "No decision: the rows are not in the order of collection."


def _findings(name: str, one: Followed) -> tuple[str, str]:
    """Return the verdict with what was observed, and the same with the estimate too."""
    found = one.evidence_at_end or one.evidence
    verdict = _VERDICTS.get(one.decision or "", "so far")
    head = f"{name}: {verdict} {words.bayes_factor(found.log_bf)} ({words.evidence(found.log_bf)})."
    head = " ".join([head, *evidence.opposite_sentences(found)])
    details = [*evidence.findings(found)]
    brief = (
        [evidence.coefficient_sentence(found, fit)] if (fit := found.coefficient) else details[:1]
    )
    return " ".join([head, *brief]), " ".join([head, *details])


def _estimates_table(result: JointMonitorResult) -> Table:
    found = [one.evidence_at_end or one.evidence for one in result.each.values()]
    effects = [parameter_name(one.test).removeprefix("the ") for one in found]
    columns = [
        Column("hypothesis", "Hypothesis", list(result.each)),
        Column("effect", "Effect", [words.capitalised(name) for name in effects]),
    ]
    for key, heading in (("median", "Median"), ("lower", "95% from"), ("upper", "to")):
        values = [getattr(one.estimate, key, None) for one in found]
        columns.append(Column(key, heading, values, lambda x: words.number(x, 3)))
    ended = result.decision in ("stop", "inconclusive")
    return Table(f"Posterior estimates, {'at the end' if ended else 'from all data'}", columns)


def _cautions(result: JointMonitorResult) -> Iterator[str]:
    notes: dict[str, list[str]] = {}
    for name, one in result.each.items():
        for note in (*order_cautions(one, result.rule), *one.notes):
            notes.setdefault(note, []).append(name)
    for note, names in notes.items():
        yield note if len(names) == len(result.each) else f"For {words.listing(names)}: {note}"
    if any(x.reason == INCOMPLETE for one in result.each.values() for x in one.account.exclusions):
        yield "Participants who lack data for one hypothesis were left out of all."
    if any(one.decision == "h0" for one in result.each.values()):
        yield (
            "Evidence for H0 does not show that there is no effect: audit says how often this rule "
            "dismisses a small one."
        )


def _looks_table(result: JointMonitorResult) -> Table:
    looks, stop = result.looks, result.stop
    columns = [
        counts("participants", "Participants", looks.used),
        counts("n", words.n_label(shared.counted(result.test)), looks.n),
        *(
            Column(f"log_bf10_{name}", name, one.looks.log_bf, words.bayes_factor)
            for name, one in result.each.items()
        ),
    ]
    if result.decision:
        columns.append(decisions(looks.n.size, stop, result.decision))
    shown = words.spaced(looks.n.size, 12, [] if stop is None else [max(stop - 1, 0), stop])
    return Table("The Bayes factors at each look", columns, shown if _in_order(result) else [])


def _in_order(result: JointMonitorResult) -> bool:
    return all(one.in_order for one in result.each.values())


def draw(result: JointMonitorResult, figure: Figure) -> Array:
    (axes,) = panels = figures.panels(figure, 1, height=4.3)
    joint, n = result.test, result.looks.n
    colours = cycle(figures.PALETTE[2:])  # the first two mean H1 and H0
    for (name, one), colour, marker in zip(
        result.each.items(), colours, cycle("os^Dv"), strict=False
    ):
        style = ("-" if one.in_order else ":") + marker * (n.size <= 60)
        axes.plot(n, one.looks.log_bf, style, color=colour, ms=4, label=figures.literal(name, 30))
    figures.thresholds(axes, result.rule)
    if result.stop is not None:
        label = f"stopped at n = {words.size(shared.counted(joint), n[result.stop])}"
        axes.axvline(n[result.stop], color=figures.INK, ls=":", lw=1, label=label)
    axes.set_title("The Bayes factors as the data came in" if _in_order(result) else OUT_OF_ORDER)
    axes.set_xlabel(words.n_label(shared.counted(joint)))
    axes.locator_params(axis="x", integer=True)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    figures.bf_axis(axes)
    return panels
