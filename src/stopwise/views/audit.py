"""An audit in words, tables and plots."""

import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from stopwise import catalog
from stopwise.auditing.audit import Audit
from stopwise.auditing.guarantees import Guarantees
from stopwise.auditing.levers import Lever
from stopwise.auditing.remedies import Remedy
from stopwise.auditing.variances import SD_RATIO
from stopwise.engines.result import DesignResult
from stopwise.rule import Rule
from stopwise.views import figures, units, words
from stopwise.views.design import describe_method
from stopwise.views.hypotheses import has_margin, in_units, short_prior
from stopwise.views.summary import Column, Summary, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_HELD = {
    "strong": ("holds", "hold strongly"),
    "on average": ("holds only on average", "hold only on average"),
    "unproven": ("is unproven", "are unproven"),
    "fails": ("fails", "fail"),
}
_ENDS = {"low": "Turned down", "high": "Turned up"}


def summarise(audit: Audit) -> Summary:
    findings = [
        _false_positives(audit),
        *_variances(audit),
        *_overstatement(audit),
        _dismissals(audit),
        *_giving_up(audit),
    ]
    return Summary(
        title="Audit of a stopping rule",
        facts=[
            *words.facts(audit.test, audit.rule),
            ("Method", _method(audit)),
            ("Guarantees", guaranteed(audit.guarantees)),
        ],
        sentences=[*findings, *_advice(audit)],
        tables=[_curve(audit), _levers(audit)],
        cautions=_horizon(audit),
        methods=(
            f"{words.methods(audit.test, audit.rule)} Of the guarantees of Hendriksen, de Heide "
            f"and Grünwald (2021), {guaranteed(audit.guarantees)}. {' '.join(findings)} The rule "
            f"was audited with {words.software()}."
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
    error = max(result.error for result in variants)
    rougher = (
        f"; levers and remedies, {error:.1g}" if error > max(2 * audit.at_null.error, 1e-4) else ""
    )
    return describe_method(audit.at_null) + rougher


def _horizon(audit: Audit) -> list[str]:
    null = audit.at_null
    if not null.expected_n_is_lower_bound:
        return []
    return [
        f"Figures end at n = {null.looks[-1]:,}, where "
        f"{words.share(null.p_inconclusive, null)} of studies without an effect "
        "were still running."
    ]


def _effect(audit: Audit, effect: float) -> str:
    name = audit.test.model.effect_name.removeprefix("the ")
    return f"{name} = {words.number(effect, 3)}{in_units(audit.test, effect, brackets=False)}"


def _variances(audit: Audit) -> list[str]:
    if not (found := audit.unequal_variances) or not audit.rule.h1:
        return []
    tests = {"pools the variances": found.pooled, "allows unequal variances": found.unequal}
    rates = [
        f"{words.share(result.p_h1, result)} with the test that {name}"
        for name, result in tests.items()
        if result
    ]
    advice = " Set variances to unequal, or keep the groups equal."
    if audit.test.covariates:
        advice = " That is without the covariates, which need equal variances: keep groups equal."
    return [
        f"The groups differ in size. If the smaller has {SD_RATIO} times the SD of the larger, "
        f"false positives are {', and '.join(rates)}."
        + advice
        * (getattr(audit.test, "variances", "") == "equal")
    ]


def _overstatement(audit: Audit) -> list[str]:
    small = audit.at_small_effect
    if not small.overstatement > 1.05:
        return []
    return [
        f"Studies that stop for H1 overstate a small effect {small.overstatement:.1f}-fold: "
        f"{words.number(audit.small_effect, 3)} is seen as "
        f"{words.number(float(small.observed_at_h1), 2)}."
    ]


def _dismissals(audit: Audit) -> str:
    if audit.rule.h0 is None:
        return "The rule never stops for H0, so it cannot dismiss a real effect."
    small, exact = audit.at_small_effect, audit.curve.method == "exact"

    def extent(edge: float | None) -> str:
        if edge is None:
            return "at most half stop for H0, whatever the effect"
        if math.isinf(edge):
            return "most do however large the effect"
        return f"most do at effects out to {'' if exact else 'about '}{edge:.{2 + exact}g}"

    reach = extent(audit.misled_up_to)
    if audit.both_ways and audit.misled_up_to != audit.misled_other_way:
        reach = f"the way H1 leans, {reach}; the other way, {extent(audit.misled_other_way)}"
    elif audit.test.side:
        reach = f"in the direction of H1, {reach}"
    chance = words.share(small.p_h0, small)
    return (
        f"At a small real effect ({_effect(audit, audit.small_effect)}), {chance} of studies stop "
        f"for H0, which the guarantees do not limit. {words.capitalised(reach)}."
    )


def _giving_up(audit: Audit) -> list[str]:
    small, null = audit.at_small_effect, audit.at_null
    if not audit.rule.gives_up:
        return []
    return [
        f"The rule gives up in {words.share(small.p_gave_up, small)} of studies at the small "
        f"effect, and in {words.share(null.p_gave_up, null)} under H0."
    ]


def _false_positives(audit: Audit) -> str:
    rate = words.share(audit.false_positive_rate, audit.at_worst_null)
    text = "The rule never stops for H1."
    if audit.rule.h1:
        strength = audit.guarantees.error_control.strength
        bound = f"1/{audit.rule.lowest_h1:g} = {100 * audit.false_positive_bound:.3g}%"
        caveat = "" if strength == "strong" else f", which {_HELD[strength][0]} for this test"
        where = "With no effect"
        if has_margin(audit.test):
            where = f"At the worst point of H0 ({_effect(audit, audit.at_worst_null.effect)})"
        text = f"{where}, {rate} of studies stop for H1; the bound is {bound}{caveat}."
    if audit.peeking:
        peeking = words.percent(float(audit.peeking.p_h1), 4 * audit.peeking.error)
        text += f" Stopping at p < .05 on the same looks would give {peeking} false positives."
    return text


def _advice(audit: Audit) -> list[str]:
    target = f"{100 * audit.max_false_h0:g}%"
    if audit.rule.h0 is None:
        return []
    if audit.at_small_effect.p_h0 <= audit.max_false_h0:
        return [f"Wrong H0 decisions at the small effect are already within {target}."]
    if not audit.remedies:
        return [f"No single change brings wrong H0 decisions within {target}. Try plan."]
    now = words.share(audit.at_null.p_h0, audit.at_null)
    return [
        f"Any one of these brings that within {target}. A true H0 is now found in {now}:",
        *(_remedy(audit, remedy) for remedy in audit.remedies),
    ]


def _remedy(audit: Audit, remedy: Remedy) -> str:
    change = moved(remedy.lever, remedy.rule)
    if remedy.lever == "prior width":
        change = f"prior {short_prior(remedy.test)}"
    elif remedy.lever == "interval null":
        lower, upper = (words.number(end, 3) for end in getattr(remedy.test, "null_interval", ()))
        change = f"interval null {lower} to {upper}, {change}"
    found = "but " * (not remedy.finds_h0) + "H0 is found in "
    found += words.share(remedy.at_null.p_h0, remedy.at_null)
    return f"– {change}: mean {words.n_label(audit.test)} {remedy.extra_n:+,.0f}; {found}"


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


def _chance(key: str, heading: str, values: Any, error: Any) -> Column:
    return Column(key, heading, values, lambda p: words.probability(p, 4 * np.max(error), 3))


def _curve(audit: Audit) -> Table:
    curve = audit.curve
    columns = [
        Column("effect", words.effect_label(audit.test), curve.effect, words.number),
        _chance("p_h0", "P(H0)", curve.p_h0, curve.error),
        _chance("p_h1", "P(H1)", curve.p_h1, curve.error),
        _chance("p_inconclusive", "P(no decision)", curve.p_inconclusive, curve.error),
        Column(
            "expected_n", f"Mean {words.n_label(audit.test)}", curve.expected_n, "{:,.1f}".format
        ),
    ]
    null = int(np.abs(curve.effect - audit.test.typical_null).argmin())
    ahead = null + (len(curve.effect) - 1 - null) * np.array([0, 1, 2, 4]) // 8
    mirror = np.abs(curve.effect + curve.effect[ahead[-1]] - 2 * curve.effect[null])[: null or 1]
    shown = [int(mirror.argmin()), null, *ahead[2:]] if null else ahead.tolist()
    return Table("How studies end", units.with_differences(audit.test, columns), shown)


def _levers(audit: Audit) -> Table:
    levers, small = audit.levers, audit.at_small_effect
    verdicts = {f"p_{h}": f"P({h.upper()})" for h in ("h0", "h1") if getattr(audit.rule, h)}
    columns = [Column("lever", "Lever", [lever.name for lever in levers])]
    for end, heading in _ENDS.items():
        columns.append(Column(end, heading, [_setting(audit, lever, end) for lever in levers]))
        for key, name in verdicts.items():
            chances = [float(getattr(getattr(lever, end), key)) for lever in levers]
            columns.append(
                _chance(
                    f"{key}_{end}", name, chances, [getattr(lever, end).error for lever in levers]
                )
            )
    now = ", ".join(
        f"{name} = {words.probability(getattr(small, key), small.error, 3)}"
        for key, name in verdicts.items()
    )
    return Table(f"The five levers at {_effect(audit, audit.small_effect)} (now {now})", columns)


def _outcome(result: DesignResult) -> dict[str, Any]:
    keys = ("effect", "p_h1", "p_h0", "p_inconclusive", "expected_n", "error", "overstatement")
    return {key: getattr(result, key) for key in keys}


def _design(result: DesignResult) -> dict[str, Any]:
    return catalog.record(result.test) | {"rule": result.rule.settings()}


def _data(audit: Audit) -> dict[str, Any]:
    curve = _outcome(audit.curve)
    return _design(audit.at_null) | {
        "method": audit.at_null.method,
        "misled_up_to": audit.misled_up_to,
        "misled_other_way": audit.misled_other_way,
        "false_positive_rate": audit.false_positive_rate,
        "worst_null": audit.at_worst_null.effect,
        "false_positive_bound": audit.false_positive_bound,
        "peeking_rate": audit.peeking and audit.peeking.p_h1,
        "unequal_variances": audit.unequal_variances
        and {"sd_ratio": SD_RATIO}
        | {
            name: result and {"p_h1": result.p_h1, "error": result.error}
            for name, result in vars(audit.unequal_variances).items()
        },
        "small_effect": _outcome(audit.at_small_effect)
        | units.difference(audit.test, audit.small_effect),
        "max_false_h0": audit.max_false_h0,
        "results": [
            dict(zip(curve, row, strict=True)) | units.difference(audit.test, row[0])
            for row in np.broadcast(*curve.values())
        ],
        "levers": [
            {"lever": lever.name}
            | {end: _design(getattr(lever, end)) | _outcome(getattr(lever, end)) for end in _ENDS}
            for lever in audit.levers
        ],
        "remedies": [
            {
                "lever": remedy.lever,
                "extra_n": remedy.extra_n,
                "finds_h0": remedy.finds_h0,
                **_design(remedy.at_null),
            }
            | {"small_effect": _outcome(remedy.at_small_effect), "null": _outcome(remedy.at_null)}
            for remedy in audit.remedies
        ],
        "guarantees": asdict(audit.guarantees),
    }


def draw(audit: Audit, figure: "Figure") -> Any:
    axes = figures.panels(figure, 3)
    _draw_curve(audit, axes[0])
    _draw_false_positives(audit, axes[1])
    _draw_levers(audit, axes[2])
    return axes


def _draw_curve(audit: Audit, axes: Any) -> None:
    curve = audit.curve
    axes.plot(curve.effect, curve.p_h0, "--", color=figures.H0, label="stop for H0")
    axes.plot(curve.effect, curve.p_h1, color=figures.H1, label="stop for H1")
    axes.plot(curve.effect, curve.p_inconclusive, ":", color=figures.UNDECIDED, label="no decision")
    if np.any(curve.p_h0 > 0.5):
        shade = {"color": figures.H0, "alpha": 0.12, "linewidth": 0, "label": "mostly H0"}
        axes.fill_between(
            curve.effect, 0.5, curve.p_h0, curve.p_h0 > 0.5, interpolate=True, **shade
        )
    axes.plot(
        audit.small_effect, audit.at_small_effect.p_h0, "o", c=figures.H0, label="small effect"
    )
    axes.set(title="How studies end", ylabel="Probability", ylim=(-0.02, 1.02))
    units.label_effects(axes.xaxis, audit.test, "true")
    axes.legend()


def _draw_false_positives(audit: Audit, axes: Any) -> None:
    for result, colour, dashes, label in (
        (audit.peeking, figures.INK, ":", "peeking at p < .05"),
        (audit.at_worst_null, figures.H1, "-", "this rule"),
    ):
        if result:
            marker = "o" if len(result.looks) < 12 else ""
            rate = result.stop_h1.cumsum()
            axes.step(result.looks, rate, dashes + marker, where="post", color=colour, label=label)
    if audit.rule.h1:
        label = f"1/{audit.rule.lowest_h1:g}"
        axes.axhline(audit.false_positive_bound, c=figures.UNDECIDED, linestyle="--", label=label)
    axes.set(title="False positives so far", xlabel=words.n_label(audit.test), ylabel="Probability")
    axes.set_ylim(0, 1.35 * axes.get_ylim()[1])
    axes.legend(loc="upper left", ncols=3, columnspacing=1)


def _draw_levers(audit: Audit, axes: Any) -> None:
    key, verdict, colour = (
        ("p_h0", "H0", figures.H0) if audit.rule.h0 else ("p_h1", "H1", figures.H1)
    )
    for row, lever in enumerate(audit.levers):
        chances = getattr(lever.low, key), getattr(lever.high, key)
        axes.plot(chances, [row, row], color=colour, linewidth=4, alpha=0.35)
        for chance, marker, label in zip(chances, "v^", ("turned down", "turned up"), strict=True):
            axes.plot(chance, row, marker, color=colour, markersize=9, label=None if row else label)
    axes.axvline(getattr(audit.at_small_effect, key), color=figures.INK, lw=1, label="as designed")
    ends = [" / ".join(_setting(audit, lever, end) for end in _ENDS) for lever in audit.levers]
    labels = [f"{lever.name}\n{text}" for lever, text in zip(audit.levers, ends, strict=True)]
    axes.set_yticks(range(len(labels)), labels, fontsize=8)
    axes.set(xlim=(-0.02, 1.02), ylim=(len(labels) - 0.5, -0.5), xlabel=f"P(stop for {verdict})")
    axes.set_title(f"The five levers at {_effect(audit, audit.small_effect).partition(', or')[0]}")
    axes.legend()
