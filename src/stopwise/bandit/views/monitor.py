"""A monitored bandit study: its decision, and the path of its Bayes factor."""

from collections.abc import Iterator

from stopwise.arrays import Array
from stopwise.bandit.fitting.monitoring import BanditMonitor
from stopwise.bandit.views import fit
from stopwise.bandit.views import words as bandit
from stopwise.views import figures, words
from stopwise.views.registered import with_departures
from stopwise.views.summary import Column, Summary, Table, decisions, records

_STOPS = {"h1": "stop for H1", "h0": "stop for H0"}


def summarise(result: BanditMonitor) -> Summary:
    looks, answer = result.looks, list(_answer(result))
    found = fit.summarise(result.fit) if result.fit else Summary("")
    facts = {
        "Agent": bandit.describe_agent(result.agent),
        "Analysis": bandit.ANALYSIS_WORDS[result.study.analysis],
        "Decides": bandit.describe_rule(result.rule),
        "Finished": words.listing([f"{n:,} in {name}" for name, n in result.sizes.items()]),
    }
    columns = [
        Column("n", "n per group", looks),
        Column("log_bf10", "Bayes factor", result.log_bfs, words.bayes_factor),
        decisions(looks.size, None, _STOPS.get(result.decision, result.decision)),
    ]
    path = Table("The Bayes factor at each look", columns, words.spaced(looks.size, 25))
    cautions = list(dict.fromkeys([*result.notes, *found.cautions]))
    summary = Summary(
        "Monitoring a bandit experiment",
        list(facts.items()),
        [*answer, *found.sentences],
        [path, *found.tables[1:2]],
        cautions,
        " ".join([f"The study decides {facts['Decides']}.", *answer, found.methods]),
        lambda: {
            "decision": result.decision,
            "stopped_at": looks[-1] if result.decision in _STOPS or result.gave_up else None,
            "next_look": result.next_look,
            "log_bf10": result.log_bf,
            "groups": list(result.sizes),
            "sizes": list(result.sizes.values()),
            "looks": records({"n": looks, "log_bf10": result.log_bfs}),
            "fit": found.data() or None,
            "notes": cautions,
        },
    )
    return with_departures(summary, result.study.departures)


def _answer(result: BanditMonitor) -> Iterator[str]:
    at = f"at n = {result.looks[-1]:,} per group" if result.looks.size else ""
    if result.decision in _STOPS:
        yield f"Stop for {result.decision.upper()}: the Bayes factor first crossed a boundary {at}."
    elif result.gave_up:
        yield f"Inconclusive: the Bayes factor made the rule give up {at}."
    elif result.decision == "inconclusive":
        yield f"Inconclusive: no boundary was crossed by the last look, {at}."
    else:
        so_far = "no look has crossed a boundary. The next" if at else "the first look"
        yield f"Continue: {so_far} is at n = {result.next_look:,} per group."
    if at and (later := sum(result.sizes.values()) - 2 * result.looks[-1]):
        yield f"What follows is from the look {at}, without the {later:,} who came after it."


def draw(result: BanditMonitor, figure: figures.Figure) -> Array:
    panels = figures.panels(figure, 1 + bool(result.fit))
    axes, last = panels[0], result.rule.last or 0
    axes.plot(result.looks, result.log_bfs, "o-", color=figures.INK, ms=4)
    axes.set(xlabel="n per group", xlim=(0, 1.03 * last))
    axes.set_title("The Bayes factor as the data came in")
    axes.locator_params("x", integer=True)
    figures.thresholds(axes, result.rule)
    figures.legend_below(axes)
    figures.bf_axis(axes)
    if result.fit:
        fit.draw_groups(result.fit, panels[1], result.fit.compare)
    return panels
