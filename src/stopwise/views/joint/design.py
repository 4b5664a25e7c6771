"""A design of several hypotheses in words, tables and plots."""

from typing import TYPE_CHECKING, Any

import numpy as np

from stopwise.engines.joint_design import JointDesign
from stopwise.views import figures, words
from stopwise.views.joint import shared
from stopwise.views.summary import Column, Summary, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def summarise(result: JointDesign) -> Summary:
    joint, rule = result.test, result.rule
    sentences = [*outcome_sentences(result), false_positives(result)]
    cautions = [dismissals(result)] if rule.h0 else []
    if rule.last is None and result.p_stopped < 1:
        cautions.append(
            f"Studies were followed to n = {result.looks[-1]:,}. Rates and costs count only what "
            "happens by then."
        )
    return Summary(
        title="Design analysis of several hypotheses (simulated)",
        facts=[*shared.facts(joint, rule), ("Method", method(result))],
        sentences=sentences,
        tables=[by_hypothesis(result), by_truth(result)],
        cautions=cautions,
        methods=(
            f"{shared.methods(joint, rule)} The planned effects are {_effects(result)}. "
            f"{' '.join([*sentences, *cautions])} These figures are from {words.software()}: "
            f"{method(result)}."
        ),
        data=lambda: data(result),
    )


def method(result: JointDesign) -> str:
    return (
        f"{result.studies:,} simulated studies, seed {result.seed}, standard error up to "
        f"{0.5 / result.studies**0.5:.2g}"
    )


def _effects(result: JointDesign) -> str:
    return words.listing([f"{words.describe_effect(x)} for {k}" for k, x in result.effect.items()])


def outcome_sentences(result: JointDesign) -> list[str]:
    joint = result.test
    right = "every verdict is right" if joint.stop_when == "all" else "a right verdict is reached"
    text = (
        f"Under these effects {right} in {words.share(result.power, result)} of studies, "
        f"and the mean n is {shared.size(joint, round(result.expected_n, 1))}."
    )
    alone = result.expected_n_alone
    if len(alone) == len(joint.tests) and result.looks.size > 1:
        least, most = (f"{f(alone.values()):,.1f}" for f in (min, max))
        span = least if least == most else f"{least} to {most}"
        text += f" Watching one hypothesis alone would take {span}."
    return [text]


def false_positives(result: JointDesign) -> str:
    if result.rule.h1 is None:
        return "The rule never stops for H1."
    return (
        "The chance of any false positive is up to "
        f"{words.share(result.familywise_rate, result)}, and of one for a given hypothesis "
        f"up to {words.share(max(result.false_positive_rates.values()), result)}."
    )


def dismissals(result: JointDesign) -> str:
    small = result.at_small_effect
    name = max(small.each, key=lambda name: small.each[name].p_h0)
    return (
        "Evidence for H0 does not show that there is no effect: if every effect is small, "
        f"{name} (at {words.number(small.effect[name], 3)}) ends for H0 in "
        f"{words.share(small.each[name].p_h0, small)} of studies."
    )


def chance(key: str, heading: str, values: list[float], error: float) -> Column:
    return Column(key, heading, values, lambda p: words.probability(p, error, 3))


def by_hypothesis(result: JointDesign) -> Table:
    each, error = result.each.values(), result.error
    effects = [shared.plain(effect) for effect in result.effect.values()]
    false_h1 = [*result.false_positive_rates.values()]
    found_h0 = [one.p_h0 for one in result.at_null.each.values()]
    return Table(
        "Each hypothesis when the study ends",
        [
            Column("hypothesis", "Hypothesis", list(result.each)),
            Column("effect", "Effect", effects, words.describe_effect),
            chance("p_h1", "P(H1)", [one.p_h1 for one in each], error),
            chance("p_h0", "P(H0)", [one.p_h0 for one in each], error),
            chance("p_inconclusive", "P(no decision)", [one.p_inconclusive for one in each], error),
            chance("false_positive_rate", "False positives", false_h1, error),
            chance("p_h0_if_all_null", "P(H0) if all null", found_h0, error),
        ],
    )


def by_truth(result: JointDesign) -> Table:
    rows = {"as given": result, "all null": result.at_null, "all small": result.at_small_effect}
    if result.effect == result.at_small_effect.effect:
        del rows["as given"]
    found, label = rows.values(), shared.n_label(result.test)
    headings = {
        "p_stopped": "P(stop)",
        "power": "Power",
        "p_any_false_positive": "Any false H1",
        "p_any_false_h0": "Any false H0",
    }
    return Table(
        "The study as a whole",
        [
            Column("effects", "Effects", list(rows)),
            *(
                chance(key, heading, [getattr(one, key) for one in found], result.error)
                for key, heading in headings.items()
            ),
            Column("expected_n", f"Mean {label}", [x.expected_n for x in found], "{:,.1f}".format),
            Column("n_90", "90% end by", [x.n_quantile(0.9) for x in found], "{:,}".format),
        ],
    )


def data(result: JointDesign) -> dict[str, Any]:
    return {
        **shared.record(result.test, result.rule),
        **shared.outcome_data(result),
        "false_positive_rates": dict(result.false_positive_rates),
        "familywise_rate": result.familywise_rate,
        "expected_n_alone": dict(result.expected_n_alone),
        "null": shared.outcome_data(result.at_null),
        "small_effect": shared.outcome_data(result.at_small_effect),
        "looks": result.looks,
        "n_distribution": result.n_distribution,
        "method": result.method,
        "studies": result.studies,
        "seed": result.seed,
    }


def draw(result: JointDesign, figure: "Figure") -> Any:
    axes = verdicts, sizes = figures.panels(figure, 2, height=4.3)
    labels = [
        figures.literal(f"{k} ({words.describe_effect(x)})", 32) for k, x in result.effect.items()
    ]
    rows, left = np.arange(len(labels)), np.zeros(len(labels))
    for key, label, colour, hatch in (
        ("p_h1", "H1", figures.H1, ""),
        ("p_inconclusive", "no decision", figures.UNDECIDED, ""),
        ("p_h0", "H0", figures.H0, "//"),
    ):
        shares = np.array([getattr(one, key) for one in result.each.values()])
        verdicts.barh(rows, shares, left=left, color=colour, hatch=hatch, label=label)
        left = left + shares
    verdicts.set_yticks(rows, labels)
    verdicts.invert_yaxis()
    verdicts.set(title="How each hypothesis ends, at its effect", xlabel="Probability", xlim=(0, 1))
    for found, label, colour, dashes in (
        (result, "these effects", figures.H1, "-"),
        (result.at_null, "all null", figures.H0, "--"),
    ):
        ended, marker = found.n_distribution.cumsum(), "o" if found.looks.size < 20 else ""
        style = {"color": colour, "ls": dashes, "marker": marker, "ms": 4, "where": "post"}
        sizes.step(found.looks, ended, **style, label=f"{label}: mean {found.expected_n:,.0f}")
    sizes.set(title="Studies that have ended", ylabel="Probability", ylim=(0, 1.03))
    sizes.set_xlabel(shared.n_label(result.test))
    for panel in axes:
        panel.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=3)
    return axes
