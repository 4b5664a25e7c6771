"""A design of several hypotheses in words, tables and plots."""

from stopwise.arrays import Array
from stopwise.engines.joint_design import JointDesign
from stopwise.views import figures, words
from stopwise.views.figures import Figure
from stopwise.views.joint import shared
from stopwise.views.outcomes import joined
from stopwise.views.summary import Column, Json, Summary, Table, chances, counts, pick

_WHOLE = {
    "p_stopped": "P(stop)",
    "power": "Power",
    "p_any_false_positive": "Any false H1",
    "p_any_false_h0": "Any false H0",
}


def summarise(result: JointDesign) -> Summary:
    joint, rule = result.test, result.rule
    sentences = [_outcome(result), false_positives(result)]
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


def _outcome(result: JointDesign) -> str:
    joint = result.test
    right = "every verdict is right" if joint.stop_when == "all" else "a right verdict is reached"
    text = (
        f"Under these effects {right} in {words.share(result.power, result)} of studies, "
        f"and the mean n is {words.size(shared.counted(joint), round(result.expected_n, 1))}."
    )
    alone = result.expected_n_alone
    if len(alone) == len(joint.tests) and result.looks.size > 1:
        least, most = (f"{f(alone.values()):,.1f}" for f in (min, max))
        span = least if least == most else f"{least} to {most}"
        text += f" Watching one hypothesis alone would take {span}."
    return text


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


def by_hypothesis(result: JointDesign, when: str = " when the study ends") -> Table:
    each, error = result.each.values(), result.error
    effects = [words.plain_effect(effect) for effect in result.effect.values()]
    false_h1 = [*result.false_positive_rates.values()]
    found_h0 = [one.p_h0 for one in result.at_null.each.values()]
    columns = [
        Column("hypothesis", "Hypothesis", list(result.each)),
        Column("effect", "Effect", effects, words.describe_effect),
        chances("p_h1", "P(H1)", joined("p_h1", *each), error),
        chances("p_h0", "P(H0)", joined("p_h0", *each), error),
        chances("p_inconclusive", "P(inconclusive)", joined("p_inconclusive", *each), error),
        chances("false_positive_rate", "False positives", false_h1, error),
        chances("p_h0_if_all_null", "P(H0) if all null", found_h0, error),
    ]
    return Table(f"Each hypothesis{when}", columns)


def by_truth(result: JointDesign) -> Table:
    rows = {"as given": result, "all null": result.at_null, "all small": result.at_small_effect}
    if result.effect == result.at_small_effect.effect:
        del rows["as given"]
    found, label = rows.values(), words.n_label(shared.counted(result.test))
    columns = [
        Column("effects", "Effects", list(rows)),
        *(chances(key, name, joined(key, *found), result.error) for key, name in _WHOLE.items()),
        Column("expected_n", f"Mean {label}", joined("expected_n", *found), "{:,.1f}".format),
        counts("n_90", "90% end by", [one.n_quantile(0.9) for one in found]),
    ]
    return Table("The study as a whole", columns)


def data(result: JointDesign) -> Json:
    return {
        **shared.record(result.test, result.rule),
        **shared.outcome_data(result),
        **pick(result, "false_positive_rates", "familywise_rate", "expected_n_alone"),
        "null": shared.outcome_data(result.at_null),
        "small_effect": shared.outcome_data(result.at_small_effect),
        **pick(result, "looks", "n_distribution", "method", "studies", "seed"),
    }


def draw(result: JointDesign, figure: Figure) -> Array:
    axes = verdicts, sizes = figures.panels(figure, 2, height=4.3)
    labels = [f"{name} ({words.describe_effect(x)})" for name, x in result.effect.items()]
    labels, each = [figures.literal(label, 32) for label in labels], result.each.values()
    figures.ending_bars(verdicts, labels, lambda key: joined(key, *each))
    verdicts.set_title("How each hypothesis ends, at its effect")
    for found, label, colour, dashes in (
        (result, "these effects", figures.H1_COLOUR, "-"),
        (result.at_null, "all null", figures.H0_COLOUR, "--"),
    ):
        ended, marker = found.n_distribution.cumsum(), "o" if found.looks.size < 20 else ""
        style = {"color": colour, "ls": dashes, "marker": marker, "ms": 4, "where": "post"}
        sizes.step(found.looks, ended, **style, label=f"{label}: mean {found.expected_n:,.0f}")
    sizes.set(title="Studies that have ended", ylabel="Probability", ylim=(0, 1.03))
    sizes.set_xlabel(words.n_label(shared.counted(result.test)))
    for panel in axes:
        figures.legend_below(panel)
    return axes
