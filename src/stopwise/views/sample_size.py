"""A fixed sample size in words, a table and a power curve."""

from typing import TYPE_CHECKING, Any

from stopwise import catalog
from stopwise.engines.truth import is_design_prior
from stopwise.planning.sample_size import FixedDesign
from stopwise.views import figures, units, words
from stopwise.views.design import describe_method
from stopwise.views.hypotheses import has_margin
from stopwise.views.summary import Column, Summary, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def summarise(fixed: FixedDesign) -> Summary:
    result, wrong = fixed.result, fixed.if_wrong
    test, effect, evidence = result.test, result.effect, _evidence(fixed)
    truth = words.describe_truth(test, effect)
    finding = (
        f"With n = {words.size(test, fixed.n)}, the probability of {evidence} is "
        f"{words.share(fixed.power, result)} if {truth}."
    )
    sawtooth = test.model.layout.binary and fixed.power_lasts
    lasting = "from which it stays at or above" if sawtooth else "that reaches"
    sentences = [f"{finding} This is the smallest n {lasting} {100 * fixed.target:g}%."]
    cautions = []
    if fixed.rule.h1:
        chance = words.share(wrong.p_h1, wrong)
        null = "there is no effect"
        if has_margin(test):
            null = f"{words.describe_truth(test, wrong.effect)}, the worst point of H0"
        sentences.append(f"If {null}, the probability of {evidence} is {chance}.")
    else:
        cautions.append(words.small_effect_caution(wrong))
    if not fixed.power_lasts:
        cautions.append("This effect is real, so a much larger study may no longer favour H0.")
    sizes, power = fixed.curve
    columns = [
        Column("n", words.n_label(test), sizes, "{:,}".format),
        Column("power", f"P({evidence})", power, lambda p: words.probability(p, result.error, 4)),
    ]
    shown = words.spaced(len(sizes), 7, keep=[sizes.tolist().index(fixed.n)])
    return Summary(
        title="Sample size for one look",
        facts=[*words.facts(test), ("Method", describe_method(result))],
        sentences=sentences,
        tables=[Table("Other sample sizes", columns, shown)],
        cautions=cautions,
        methods=f"{words.methods(test, fixed.rule)} {finding} ({words.software()})",
        data=lambda: {
            **catalog.record(test),
            "effect": words.describe_effect(effect) if is_design_prior(effect) else effect,
            **units.difference(test, effect),
            "n": fixed.n,
            "power": fixed.power,
            "target": fixed.target,
            "h1": fixed.rule.h1,
            "h0": fixed.rule.h0,
            "error": result.error,
            "method": result.method,
            "if_wrong": {"effect": wrong.effect, "p_h1": wrong.p_h1, "p_h0": wrong.p_h0},
            "curve": [{"n": n, "power": p} for n, p in zip(sizes, power, strict=True)],
        },
    )


def draw(fixed: FixedDesign, figure: "Figure") -> Any:
    (axes,) = figures.panels(figure, 1)
    test, colour = fixed.result.test, figures.H1 if fixed.rule.h1 else figures.H0
    axes.plot(*fixed.curve, color=colour)
    axes.axhline(fixed.target, color=figures.UNDECIDED, linestyle="--", linewidth=1, label="target")
    axes.plot(fixed.n, fixed.power, "o", color=colour, label=f"n = {words.size(test, fixed.n)}")
    axes.set(xlabel=words.n_label(test), ylabel=f"P({_evidence(fixed)})", ylim=(0, 1.02))
    axes.set_title(f"Compelling evidence if {words.describe_truth(test, fixed.result.effect)}")
    axes.legend(loc="lower right")
    return axes


def _evidence(fixed: FixedDesign) -> str:
    rule = fixed.rule
    return f"BF10 ≥ {rule.h1:g}" if rule.h1 else f"BF01 ≥ {rule.h0:g}"
