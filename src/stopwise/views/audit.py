"""An audit in words, tables and plots."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stopwise.arrays import Array
from stopwise.auditing.audit import Audit
from stopwise.auditing.guarantees import Guarantees
from stopwise.auditing.levers import Lever
from stopwise.auditing.remedies import Remedy
from stopwise.auditing.variances import SD_RATIO
from stopwise.engines.result import DesignResult
from stopwise.evidence.groups import TwoSampleT
from stopwise.rule import Rule
from stopwise.views import figures, outcomes, words
from stopwise.views.design_plot import draw_probabilities
from stopwise.views.figures import Axes, Figure
from stopwise.views.hypotheses import has_margin, short_prior
from stopwise.views.outcomes import joined, share
from stopwise.views.summary import Column, Json, Summary, Table, chances, pick, records

_HELD = {
    "strong": ("holds", "hold strongly"),
    "on average": ("holds only on average", "hold only on average"),
    "unproven": ("is unproven", "are unproven"),
    "fails": ("fails", "fail"),
}
_ENDS = {"low": "Turned down", "high": "Turned up"}


def summarise(audit: Audit) -> Summary:
    findings, held, null = [*_findings(audit)], guaranteed(audit.guarantees), audit.at_null
    horizon = (
        f"Figures end at n = {null.looks[-1]:,}, where {share(null, 'p_inconclusive')} of studies "
        "without an effect were still running."
    )
    facts = words.facts(audit.test, audit.rule)
    return Summary(
        title="Audit of a stopping rule",
        facts=[*facts, ("Method", _method(audit)), ("Guarantees", held)],
        sentences=[*findings, *_advice(audit)],
        tables=[_curve(audit), _levers(audit)],
        cautions=[horizon] if null.expected_n_is_lower_bound else [],
        methods=(
            f"{words.methods(audit.test, audit.rule)} Of the guarantees of Hendriksen, de Heide "
            f"and Grünwald (2021), {held}. {' '.join(findings)} The rule was audited with "
            f"{words.software()}."
        ),
        data=lambda: _data(audit),
    )


def guaranteed(guarantees: Guarantees) -> str:
    """Say which guarantees hold, with the reason for the last that falls short."""
    groups: dict[str, list[str]] = {}
    for name, one in vars(guarantees).items():
        groups.setdefault(one.strength, []).append(name.replace("_", " "))
    text = "; ".join(
        f"{words.listing(names)} {_HELD[strength][len(names) > 1]}"
        for strength, names in groups.items()
    )
    weak = [one.reason for one in vars(guarantees).values() if one.strength != "strong"]
    return f"{text}. {weak[-1].removesuffix('.')}" if weak else text


def _method(audit: Audit) -> str:
    variants = [lever.high for lever in audit.levers] + [r.at_null for r in audit.remedies]
    error = joined("error", *variants).max()
    rougher = f"; levers and remedies, {error:.1g}"
    return outcomes.method(audit.at_null) + rougher * bool(
        error > max(2 * audit.at_null.error, 1e-4)
    )


def _findings(audit: Audit) -> Iterator[str]:
    test, small, unequal = audit.test, audit.at_small_effect, audit.unequal_variances
    yield _false_positives(audit)
    if unequal and audit.rule.h1 and isinstance(test, TwoSampleT):
        tests = {"pools the variances": unequal.pooled, "allows unequal variances": unequal.unequal}
        rates = [f"{share(x, 'p_h1')} with the test that {name}" for name, x in tests.items() if x]
        advice = " Set variances to unequal, or keep the groups equal."
        if test.covariates:
            advice = (
                " That is without the covariates, which need equal variances: keep groups equal."
            )
        yield (
            f"The groups differ in size. If the smaller has {SD_RATIO} times the SD of the larger, "
            f"false positives are {', and '.join(rates)}.{advice * (test.variances == 'equal')}"
        )
    if small.overstatement > 1.05:
        size = f"'s distance from {none:g}" if (none := audit.test.no_effect) else ""
        yield (
            f"Studies that stop for H1 overstate a small effect{size} "
            f"{small.overstatement:.1f}-fold: "
            f"{words.number(audit.small_effect, 3)} is seen as "
            f"{words.number(float(small.observed_at_h1), 2)}."
        )
    yield _dismissals(audit)
    if audit.rule.gives_up:
        yield (
            f"The rule gives up in {share(small, 'p_gave_up')} of studies at the small effect, "
            f"and in {share(audit.at_null, 'p_gave_up')} under H0."
        )


def _false_positives(audit: Audit) -> str:
    text, worst = "The rule never stops for H1.", audit.at_worst_null
    if audit.rule.h1:
        strength = audit.guarantees.error_control.strength
        bound = f"1/{audit.rule.lowest_h1:g} = {100 * audit.false_positive_bound:.3g}%"
        bound += "" if strength == "strong" else f", which {_HELD[strength][0]} for this test"
        where = "Under H0" if audit.test.no_effect else "With no effect"
        if has_margin(audit.test):
            where = f"At the worst point of H0 ({words.effect_equals(audit.test, worst.effect)})"
        text = f"{where}, {share(worst, 'p_h1')} of studies stop for H1; the bound is {bound}."
    if audit.peeking:
        peeking = words.percent(float(audit.peeking.p_h1), 4 * audit.peeking.error)
        text += f" Stopping at p < .05 on the same looks would give {peeking} false positives."
    return text


def _dismissals(audit: Audit) -> str:
    if audit.rule.h0 is None:
        return "The rule never stops for H0, so it cannot dismiss a real effect."

    def extent(edge: float | None) -> str:
        if edge is None:
            return "at most half stop for H0, whatever the effect"
        if math.isinf(edge):
            return "most do however large the effect"
        shown = f"{edge:.3g}" if audit.curve.method == "exact" else f"about {edge:.2g}"
        return f"most do at effects out to {shown}"

    reach = extent(audit.misled_up_to)
    if audit.both_ways and audit.misled_up_to != audit.misled_other_way:
        reach = f"the way H1 leans, {reach}; the other way, {extent(audit.misled_other_way)}"
    elif audit.test.side:
        reach = f"in the direction of H1, {reach}"
    return (
        f"At a small real effect ({words.effect_equals(audit.test, audit.small_effect)}), "
        f"{share(audit.at_small_effect, 'p_h0')} of studies stop for H0, which the guarantees do "
        f"not limit. {words.capitalised(reach)}."
    )


def _advice(audit: Audit) -> Iterator[str]:
    target, now = f"{100 * audit.max_false_h0:g}%", share(audit.at_null, "p_h0")
    if audit.rule.h0 is None:
        return
    if audit.at_small_effect.p_h0 <= audit.max_false_h0:
        yield f"Wrong H0 decisions at the small effect are already within {target}."
    elif not audit.remedies:
        yield f"No single change brings wrong H0 decisions within {target}. Try plan."
    else:
        yield f"Any one of these brings that within {target}. A true H0 is now found in {now}:"
        yield from map(_remedy, audit.remedies)


def _remedy(remedy: Remedy) -> str:
    test, change = remedy.test, moved(remedy.lever, remedy.rule)
    if remedy.lever == "prior width":
        change = f"prior {short_prior(test)}"
    elif remedy.lever == "interval null":
        lower, upper = (words.number(end, 3) for end in getattr(test, "null_interval", ()))
        change = f"interval null {lower} to {upper}, {change}"
    found = f"{'but ' * (not remedy.finds_h0)}H0 is found in {share(remedy.at_null, 'p_h0')}"
    return f"– {change}: mean {words.n_label(test)} {remedy.extra_n:+,.0f}; {found}"


def moved(lever: str, rule: Rule) -> str:
    """Say where a remedy puts the first look, or else the H0 threshold."""
    if lever == "first look":
        return f"{'one' if rule.first == rule.last else 'first'} look at {rule.first:,}"
    lowest = words.number(rule.lowest_h0 or math.inf, 6)
    return f"H0 threshold {'from ' * isinstance(rule.h0, tuple)}{lowest}"


def _setting(audit: Audit, lever: Lever, end: str) -> str:
    """Return where `lever` stands at its `end`, which is "low" or "high"."""
    result = getattr(lever, end)
    rule = result.rule
    if result is audit.at_small_effect:
        return "unchanged"
    lowest = " and ".join(words.number(h, 3) for h in (rule.lowest_h1, rule.lowest_h0) if h)
    varying = isinstance(rule.h1, tuple) or isinstance(rule.h0, tuple)
    return {
        "thresholds": "from " * varying + lowest,
        "first look": f"{rule.first:,}",
        "last look": f"{rule.last or 0:,}",
    }.get(lever.name, "halved" if end == "low" else "doubled")


def _curve(audit: Audit) -> Table:
    effects = audit.curve.effect
    rough = replace(audit.curve, error=4 * audit.curve.error)
    first, *raw = outcomes.effect_columns(audit.test, effects)
    h1, h0, *rest = outcomes.columns(rough, decimals=3)
    columns = [replace(first, show=words.number), *raw, h0, h1, *rest]
    null = int(np.abs(effects - audit.test.typical_null).argmin())
    ahead = null + (len(effects) - 1 - null) * np.array([0, 1, 2, 4]) // 8
    mirror = np.abs(effects + effects[ahead[-1]] - 2 * effects[null])[: null or 1]
    shown = [int(mirror.argmin()), null, *ahead[2:]] if null else ahead.tolist()
    return Table("How studies end", columns, shown)


def _levers(audit: Audit) -> Table:
    levers, small = audit.levers, audit.at_small_effect
    verdicts = {f"p_{h}": f"P({h.upper()})" for h in ("h0", "h1") if getattr(audit.rule, h)}
    columns = [Column("lever", "Lever", [lever.name for lever in levers])]
    for end, heading in _ENDS.items():
        columns.append(Column(end, heading, [_setting(audit, lever, end) for lever in levers]))
        results = [getattr(lever, end) for lever in levers]
        error = 4 * joined("error", *results)
        for key, name in verdicts.items():
            columns.append(chances(f"{key}_{end}", name, joined(key, *results), error))
    now = ", ".join(
        f"{name} = {words.probability(getattr(small, key), small.error, 3)}"
        for key, name in verdicts.items()
    )
    effect = words.effect_equals(audit.test, audit.small_effect)
    return Table(f"The five levers at {effect} (now {now})", columns)


def _outcome(result: DesignResult) -> Json:
    return outcomes.data(result, "overstatement")


def _data(audit: Audit) -> Json:
    curve = {key: joined(key, audit.curve) for key in (*outcomes.KEYS, "overstatement")}
    unequal = vars(audit.unequal_variances) if audit.unequal_variances else {}
    rates = {name: result and pick(result, "p_h1", "error") for name, result in unequal.items()}
    return outcomes.design_data(audit.at_null) | {
        "method": audit.at_null.method,
        **pick(audit, "misled_up_to", "misled_other_way", "max_false_h0", "guarantees"),
        **pick(audit, "false_positive_rate", "false_positive_bound"),
        "worst_null": audit.at_worst_null.effect,
        "peeking_rate": audit.peeking and audit.peeking.p_h1,
        "unequal_variances": {"sd_ratio": SD_RATIO, **rates} if rates else None,
        "small_effect": _outcome(audit.at_small_effect),
        "results": [
            outcomes.effect_data(audit.test, effect) | row
            for effect, row in zip(audit.curve.effect, records(curve), strict=True)
        ],
        "levers": [
            {
                "lever": lever.name,
                "low": outcomes.design_data(lever.low) | _outcome(lever.low),
                "high": outcomes.design_data(lever.high) | _outcome(lever.high),
            }
            for lever in audit.levers
        ],
        "remedies": [
            pick(remedy, "lever", "extra_n", "finds_h0")
            | outcomes.design_data(remedy.at_null)
            | {"small_effect": _outcome(remedy.at_small_effect), "null": _outcome(remedy.at_null)}
            for remedy in audit.remedies
        ],
    }


def draw(audit: Audit, figure: Figure) -> Array:
    return figures.draw_each(figure, audit, [_draw_curve, _draw_false_positives, _draw_levers])


def _draw_curve(audit: Audit, axes: Axes) -> None:
    draw_probabilities(audit.curve, axes)
    effects, p_h0 = audit.curve.effect, joined("p_h0", audit.curve)
    if (most := p_h0 > 0.5).any():
        shade = axes.fill_between(effects, 0.5, p_h0, most, interpolate=True, label="mostly H0")
        shade.set(color=figures.H0_COLOUR, alpha=0.12, linewidth=0)
    small = audit.small_effect, audit.at_small_effect.p_h0
    axes.plot(*small, "o", color=figures.H0_COLOUR, label="small effect")
    axes.legend()


def _draw_false_positives(audit: Audit, axes: Axes) -> None:
    for result, colour, dashes, label in (
        (audit.peeking, figures.INK, ":", "peeking at p < .05"),
        (audit.at_worst_null, figures.H1_COLOUR, "-", "this rule"),
    ):
        if result:
            marker = "o" if len(result.looks) < 12 else ""
            rate = result.stop_h1.cumsum()
            axes.step(result.looks, rate, dashes + marker, where="post", color=colour, label=label)
    if audit.rule.h1:
        label = f"1/{audit.rule.lowest_h1:g}"
        axes.axhline(
            audit.false_positive_bound, c=figures.UNDECIDED_COLOUR, linestyle="--", label=label
        )
    axes.set(title="False positives so far", xlabel=words.n_label(audit.test), ylabel="Probability")
    axes.set_ylim(0, 1.35 * axes.get_ylim()[1])
    axes.legend(loc="upper left", ncols=3)


def _draw_levers(audit: Audit, axes: Axes) -> None:
    key = "p_h0" if audit.rule.h0 else "p_h1"
    verdict, colour, _ = figures.ENDINGS[key]
    for row, lever in enumerate(audit.levers):
        low, high = joined(key, lever.low, lever.high)
        axes.plot([low, high], [row, row], color=colour, linewidth=4, alpha=0.35)
        axes.plot(low, row, "v", color=colour, markersize=9, label=None if row else "turned down")
        axes.plot(high, row, "^", color=colour, markersize=9, label=None if row else "turned up")
    axes.axvline(getattr(audit.at_small_effect, key), color=figures.INK, lw=1, label="as designed")
    ends = [" / ".join(_setting(audit, lever, end) for end in _ENDS) for lever in audit.levers]
    labels = [f"{lever.name}\n{text}" for lever, text in zip(audit.levers, ends, strict=True)]
    axes.set_yticks(range(len(labels)), labels, fontsize=8)
    axes.set(xlim=(-0.02, 1.02), ylim=(len(labels) - 0.5, -0.5), xlabel=f"P(stop for {verdict})")
    effect, *_ = words.effect_equals(audit.test, audit.small_effect).partition(", or")
    axes.set_title(f"The five levers at {effect}")
    axes.legend()
