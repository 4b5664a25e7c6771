"""A fixed sample size in words, a table and a power curve."""

from stopwise import catalog
from stopwise.planning.sample_size import FixedDesign
from stopwise.views import figures, outcomes, words
from stopwise.views.hypotheses import has_margin
from stopwise.views.summary import Summary, Table, chances, counts, pick, records


def summarise(fixed: FixedDesign) -> Summary:
    result, wrong, (sizes, power) = fixed.result, fixed.if_wrong, fixed.curve
    test, evidence = result.test, _evidence(fixed)
    finding = (
        f"With n = {words.size(test, fixed.n)}, the probability of {evidence} is "
        f"{words.share(fixed.power, result)} if {words.describe_truth(test, result.effect)}."
    )
    sawtooth = test.model.layout.binary and fixed.power_lasts
    lasting = "from which it stays at or above" if sawtooth else "that reaches"
    margin = ", with a margin for the error of the simulation" if result.studies else ""
    sentences = [f"{finding} This is the smallest n {lasting} {100 * fixed.target:g}%{margin}."]
    cautions = [] if fixed.rule.h1 else [outcomes.small_effect_caution(wrong)]
    if fixed.rule.h1:
        null = words.describe_null(test, wrong.effect) + ", the worst point of H0" * has_margin(
            test
        )
        chance = outcomes.share(wrong, "p_h1")
        sentences.append(f"If {null}, the probability of {evidence} is {chance}.")
    if not fixed.power_lasts:
        cautions.append("This effect is real, so a much larger study may no longer favour H0.")
    columns = [
        counts("n", words.n_label(test), sizes),
        chances("power", f"P({evidence})", power, result.error, 4),
    ]
    shown = words.spaced(len(sizes), 7, keep=[sizes.tolist().index(fixed.n)])
    return Summary(
        title="Sample size for one look",
        facts=[*words.facts(test), ("Method", outcomes.method(result))],
        sentences=sentences,
        tables=[Table("Other sample sizes", columns, shown)],
        cautions=cautions,
        methods=f"{words.methods(test, fixed.rule)} {finding} ({words.software()})",
        data=lambda: {
            **catalog.record(test),
            **outcomes.effect_data(test, result.effect),
            **pick(fixed, "n", "power", "target"),
            **pick(fixed.rule, "h1", "h0"),
            **pick(result, "error", "method"),
            "if_wrong": pick(wrong, "effect", "p_h1", "p_h0"),
            "curve": records({"n": sizes, "power": power}),
        },
    )


def draw(fixed: FixedDesign, figure: figures.Figure) -> figures.Axes:
    (axes,) = figures.panels(figure, 1)
    test, colour = fixed.test, figures.H1_COLOUR if fixed.rule.h1 else figures.H0_COLOUR
    axes.plot(*fixed.curve, color=colour)
    axes.axhline(
        fixed.target, color=figures.UNDECIDED_COLOUR, linestyle="--", linewidth=1, label="target"
    )
    axes.plot(fixed.n, fixed.power, "o", color=colour, label=f"n = {words.size(test, fixed.n)}")
    axes.set(xlabel=words.n_label(test), ylabel=f"P({_evidence(fixed)})", ylim=(0, 1.02))
    axes.set_title(f"Compelling evidence if {words.describe_truth(test, fixed.result.effect)}")
    axes.legend(loc="lower right")
    return axes


def _evidence(fixed: FixedDesign) -> str:
    rule = fixed.rule
    return f"BF10 ≥ {rule.h1:g}" if rule.h1 else f"BF01 ≥ {rule.h0:g}"
