"""An audit in words, tables and plots."""

import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from stopwise import catalog
from stopwise.engines.result import DesignResult
from stopwise.views import figures, words
from stopwise.views.design import describe_method
from stopwise.views.hypotheses import short_prior
from stopwise.views.summary import Column, Summary, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from stopwise.auditing.audit import Audit
    from stopwise.auditing.levers import Lever
    from stopwise.auditing.remedies import Remedy

_ENDS = {"low": "Turned down", "high": "Turned up"}


def summarise(audit: "Audit") -> Summary:
    findings = [_false_positives(audit), _dismissals(audit)]
    guarantees = {name.replace("_", " "): g for name, g in vars(audit.guarantees).items()}
    verdicts = [
        (
            words.capitalised(name),
            f"{words.capitalised(_held(g.strength, name).removeprefix('is '))}. {g.reason}",
        )
        for name, g in guarantees.items()
    ]
    held = words.listing([f"{name} {_held(g.strength, name)}" for name, g in guarantees.items()])
    return Summary(
        title="Audit of a stopping rule",
        facts=[
            *words.facts(audit.test, audit.rule),
            ("Method", describe_method(audit.at_null)),
            *verdicts,
        ],
        sentences=[*findings, *_advice(audit)],
        tables=[_curve(audit), _levers(audit)],
        cautions=_horizon(audit),
        methods=(
            f"{words.methods(audit.test, audit.rule)} Of the guarantees of Hendriksen, de Heide "
            f"and Grünwald (2021), {held}. {' '.join(findings)} The rule was audited with "
            f"{words.software()}."
        ),
        data=lambda: _data(audit),
    )


def _held(strength: str, name: str = "") -> str:
    if name == "independence" and strength == "strong":
        return "holds"
    return {
        "strong": "holds strongly",
        "on average": "holds only on average",
        "unproven": "is unproven",
    }.get(strength, strength)


def _horizon(audit: "Audit") -> list[str]:
    null = audit.at_null
    if not null.expected_n_is_lower_bound:
        return []
    return [
        f"The rule was followed to n = {null.looks[-1]:,}, where "
        f"{words.percent(null.p_inconclusive, null.error)} of studies without an effect were "
        "still running. Rates and costs count only what happens by then."
    ]


def _small_effect(audit: "Audit") -> str:
    return f"{audit.test.model.effect_name.removeprefix('the ')} = {words.number(audit.small_effect, 3)}"


def _dismissals(audit: "Audit") -> str:
    if audit.rule.h0 is None:
        return "The rule never stops for H0, so it cannot dismiss a real effect."
    small, exact = audit.at_small_effect, audit.curve.method == "exact"

    def extent(edge: float | None) -> str:
        if edge is None:
            return "at most half do at any effect"
        if math.isinf(edge):
            return "most do however large the effect"
        return f"most do at effects out to {'' if exact else 'about '}{edge:.{2 + exact}g}"

    reach = extent(audit.misled_up_to)
    if audit.both_ways:
        reach = f"the way H1 leans, {reach}; the other way, {extent(audit.misled_other_way)}"
    elif audit.test.side:
        reach = f"the way H1 points, {reach}"
    chance = words.percent(small.p_h0, small.error)
    return (
        f"At a small real effect ({_small_effect(audit)}), {chance} of studies stop for H0, which "
        f"the three guarantees do not limit. {words.capitalised(reach)}."
    )


def _false_positives(audit: "Audit") -> str:
    rate = words.percent(audit.false_positive_rate, audit.at_null.error)
    text = "The rule never stops for H1."
    if audit.rule.h1:
        strength = audit.guarantees.error_control.strength
        bound = f"1/{audit.rule.h1:g} = {100 * audit.false_positive_bound:.3g}%"
        caveat = "" if strength == "strong" else f", which {_held(strength)} for this test"
        text = f"With no effect, {rate} of studies stop for H1; the bound is {bound}{caveat}."
    if audit.peeking:
        peeking = words.percent(audit.peeking.p_h1, audit.peeking.error)
        text += f" Stopping at p < .05 on the same looks would give {peeking} false positives."
    return text


def _advice(audit: "Audit") -> list[str]:
    target = f"{100 * audit.max_false_h0:g}%"
    if audit.rule.h0 is None:
        return []
    if audit.at_small_effect.p_h0 <= audit.max_false_h0:
        return [f"Wrong H0 decisions at the small effect are already within {target}."]
    if not audit.remedies:
        return [f"No single change brings wrong H0 decisions within {target}. Try plan."]
    now = words.percent(audit.at_null.p_h0, audit.at_null.error)
    return [
        f"Any one of these changes brings wrong H0 decisions at the small effect within {target}:",
        *(
            f"– {_change(remedy)}: mean {words.n_label(audit.test)} {remedy.extra_n:+,.1f}; a true "
            f"H0 is found in {words.percent(remedy.at_null.p_h0, remedy.at_null.error)} (now {now})"
            for remedy in audit.remedies
        ),
    ]


def _change(remedy: "Remedy") -> str:
    rule = remedy.rule
    return {
        "H0 threshold": f"H0 threshold {words.number(rule.h0 or math.inf, 6)}",
        "first look": f"{'one' if rule.first == rule.last else 'first'} look at {rule.first:,}",
        "prior width": f"prior {short_prior(remedy.test)}",
    }[remedy.lever]


def _setting(audit: "Audit", lever: "Lever", end: str) -> str:
    """Return where `lever` stands at its `end`, which is "low" or "high"."""
    result = getattr(lever, end)
    rule = result.rule
    if result is audit.at_small_effect:
        return "unchanged"
    return {
        "thresholds": " and ".join(words.number(h, 3) for h in (rule.h1, rule.h0) if h),
        "first look": f"{rule.first:,}",
        "last look": f"{rule.last or 0:,}",
    }.get(lever.name, "halved" if end == "low" else "doubled")


def _chance(key: str, heading: str, values: Any, audit: "Audit") -> Column:
    return Column(key, heading, values, lambda p: words.probability(p, audit.at_null.error, 3))


def _curve(audit: "Audit") -> Table:
    curve = audit.curve
    columns = [
        Column("effect", words.effect_label(audit.test), curve.effect, words.number),
        _chance("p_h0", "P(H0)", curve.p_h0, audit),
        _chance("p_h1", "P(H1)", curve.p_h1, audit),
        _chance("p_inconclusive", "P(no decision)", curve.p_inconclusive, audit),
        Column(
            "expected_n", f"Mean {words.n_label(audit.test)}", curve.expected_n, "{:,.1f}".format
        ),
    ]
    null = int(np.abs(curve.effect - audit.test.null_effect).argmin())
    ahead = null + (len(curve.effect) - 1 - null) * np.array([0, 1, 2, 4, 8]) // 8
    shown = [null // 2, null, *ahead[2:]] if null else ahead.tolist()
    return Table("How studies end", columns, shown)


def _levers(audit: "Audit") -> Table:
    levers, small = audit.levers, audit.at_small_effect
    verdicts = {f"p_{h}": f"P({h.upper()})" for h in ("h0", "h1") if getattr(audit.rule, h)}
    columns = [Column("lever", "Lever", [lever.name for lever in levers])]
    for end, heading in _ENDS.items():
        columns.append(Column(end, heading, [_setting(audit, lever, end) for lever in levers]))
        for key, name in verdicts.items():
            chances = [float(getattr(getattr(lever, end), key)) for lever in levers]
            columns.append(_chance(f"{key}_{end}", name, chances, audit))
    now = ", ".join(
        f"{name} = {words.probability(getattr(small, key), small.error, 3)}"
        for key, name in verdicts.items()
    )
    return Table(f"The five levers at {_small_effect(audit)} (now {now})", columns)


def _outcome(result: DesignResult) -> dict[str, Any]:
    keys = ("effect", "p_h1", "p_h0", "p_inconclusive", "expected_n", "error")
    return {key: getattr(result, key) for key in keys}


def _design(result: DesignResult) -> dict[str, Any]:
    return catalog.record(result.test) | {"rule": result.rule.settings()}


def _data(audit: "Audit") -> dict[str, Any]:
    curve = _outcome(audit.curve)
    return _design(audit.at_null) | {
        "method": audit.at_null.method,
        "misled_up_to": audit.misled_up_to,
        "misled_other_way": audit.misled_other_way,
        "false_positive_rate": audit.false_positive_rate,
        "false_positive_bound": audit.false_positive_bound,
        "peeking_rate": audit.peeking and audit.peeking.p_h1,
        "small_effect": _outcome(audit.at_small_effect),
        "max_false_h0": audit.max_false_h0,
        "results": [dict(zip(curve, row, strict=True)) for row in np.broadcast(*curve.values())],
        "levers": [
            {"lever": lever.name}
            | {end: _design(getattr(lever, end)) | _outcome(getattr(lever, end)) for end in _ENDS}
            for lever in audit.levers
        ],
        "remedies": [
            {"lever": remedy.lever, "extra_n": remedy.extra_n, **_design(remedy.at_null)}
            | {"small_effect": _outcome(remedy.at_small_effect), "null": _outcome(remedy.at_null)}
            for remedy in audit.remedies
        ],
        "guarantees": asdict(audit.guarantees),
    }


def draw(audit: "Audit", figure: "Figure") -> Any:
    axes = figures.panels(figure, 3)
    _draw_curve(audit, axes[0])
    _draw_false_positives(audit, axes[1])
    _draw_levers(audit, axes[2])
    return axes


def _draw_curve(audit: "Audit", axes: Any) -> None:
    curve = audit.curve
    axes.plot(curve.effect, curve.p_h0, "--", color=figures.H0, label="stop for H0")
    axes.plot(curve.effect, curve.p_h1, color=figures.H1, label="stop for H1")
    axes.plot(curve.effect, curve.p_inconclusive, ":", color=figures.UNDECIDED, label="no decision")
    if (curve.p_h0 > 0.5).any():
        shade = {"color": figures.H0, "alpha": 0.12, "linewidth": 0, "label": "mostly H0"}
        axes.fill_between(
            curve.effect, 0.5, curve.p_h0, curve.p_h0 > 0.5, interpolate=True, **shade
        )
    axes.plot(
        audit.small_effect, audit.at_small_effect.p_h0, "o", c=figures.H0, label="small effect"
    )
    axes.set(title="How studies end", ylabel="Probability", ylim=(-0.02, 1.02))
    axes.set_xlabel(words.effect_label(audit.test, "true"))
    axes.legend()


def _draw_false_positives(audit: "Audit", axes: Any) -> None:
    for result, colour, dashes, label in (
        (audit.peeking, figures.INK, ":", "peeking at p < .05"),
        (audit.at_null, figures.H1, "-", "this rule"),
    ):
        if result:
            marker = "o" if len(result.looks) < 12 else ""
            rate = result.stop_h1.cumsum()
            axes.step(result.looks, rate, dashes + marker, where="post", color=colour, label=label)
    if audit.rule.h1:
        label = f"1/{audit.rule.h1:g}"
        axes.axhline(audit.false_positive_bound, c=figures.UNDECIDED, linestyle="--", label=label)
    axes.set(title="False positives so far", xlabel=words.n_label(audit.test), ylabel="Probability")
    axes.set_ylim(bottom=0)
    axes.legend()


def _draw_levers(audit: "Audit", axes: Any) -> None:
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
    axes.set_title(f"The five levers at {_small_effect(audit)}")
    axes.legend()
