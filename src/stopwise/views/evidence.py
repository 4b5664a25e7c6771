"""The Bayes factor of one sample. Monitoring reuses its sentences, tables and plots."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from stopwise import catalog
from stopwise.evidence.means import TTest
from stopwise.evidence.units import UnitsTest
from stopwise.monitoring.descriptives import Descriptive
from stopwise.monitoring.evidence import WIDTHS, Evidence
from stopwise.views import contrasts, figures, words
from stopwise.views.hypotheses import (
    describe_prior,
    effect_of,
    is_adjusted,
    parameter_name,
    short_prior,
)
from stopwise.views.summary import Column, Summary, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_WIDTH_LABEL = "Width of the prior, relative to the chosen one"
_MODERATE = math.log(3)


def summarise(result: Evidence) -> Summary:
    test = result.test
    sample = ", ".join(
        f"{words.statistic(key)} = "
        + (words.size(test, value) if _is_sole_n(result, key) else words.number(value, 6))
        for key in test.statistics
        if (value := result.statistics.get(key)) is not None
    )
    found = [words.evidence_sentence(result.log_bf), *findings(result)]
    opposite = list(opposite_sentences(result))
    both = f"BF10 = {_precise(result.log_bf)}, BF01 = {_precise(-result.log_bf)}"
    return Summary(
        title="Bayes factor",
        facts=[
            *words.facts(test, None, result.names, observed=True),
            ("Data", sample),
            ("Result", both),
        ],
        cautions=list(_assumed_balance(result)),
        sentences=[*opposite, *found],
        tables=[sensitivity_table(result)],
        methods=" ".join(
            [
                words.methods(test, None, result.names, observed=True),
                f"The data ({sample}) give {found[0]}",
                *opposite,
                *found[1:],
                f"The analysis used {words.software()}.",
            ]
        ),
        data=lambda: {**catalog.record(test), **evidence_data(result)},
    )


def _assumed_balance(result: Evidence) -> Iterator[str]:
    if is_adjusted(result.test) and "information" not in result.statistics:
        yield (
            "This takes the groups to have the same covariate means, which randomisation makes "
            "nearly true. For the exact value give `information`, or the data to monitor."
        )


def _is_sole_n(result: Evidence, key: str) -> bool:
    return key == "n" and "n2" not in result.statistics


def _precise(log_bf: float) -> str:
    return words.bf_value(log_bf, 6 if abs(log_bf) < 15 else 4)


def evidence_data(result: Evidence) -> dict[str, Any]:
    """Return the Bayes factor, estimates, descriptives and sensitivity for JSON."""
    return {
        "statistics": result.statistics if result.test.statistics else None,
        "log_bf10": result.log_bf,
        "bf10": result.bf10,
        "bf01": result.bf01,
        "evidence": words.evidence(result.log_bf),
        "posterior": result.posterior and asdict(result.posterior),
        "estimate": result.estimate and asdict(result.estimate),
        "raw_estimate": _raw_estimate(result),
        "coefficient": result.coefficient and asdict(result.coefficient),
        "log_bf10_other_variances": result.other_variances,
        "opposite_effect": result.opposes_h1,
        "descriptives": [asdict(one) for one in result.descriptives],
        "higher": result.higher,
        "sensitivity": [
            {"width": width, "prior": describe_prior(other.test), "log_bf10": other.log_bf}
            for width, other in result.sensitivity.items()
        ],
    }


def _raw_estimate(result: Evidence) -> dict[str, float] | None:
    """Return the estimate in raw units, if the user stated what converts it."""
    test, found = result.test_in_observed_units, result.estimate
    if not (found and isinstance(test, UnitsTest) and test.has_units):
        return None
    if test.model.layout.binary:  # the rate that was planned for says nothing about these data
        if not 1e-6 < (rate := result.descriptives[0].mean) < 1 - 1e-6:
            return None
        test = type(test)(base_rate=rate)  # type: ignore[call-arg]
    ends = {key: getattr(found, key) * test.design_unit for key in ("median", "lower", "upper")}
    return {key: float(np.asarray(test.difference_at(x))) for key, x in ends.items()}


def opposite_sentences(result: Evidence, data: str = "The data") -> Iterator[str]:
    """Say so if the effect is clearly on the other side of a one-sided H1."""
    if not result.opposes_h1:
        return
    test, found = result.test, result.estimate
    which = f"{result.higher} is higher" if result.higher else ""
    size = f"{parameter_name(test)} is about {words.number(found.median, 2)}" if found else ""
    detail = ", and ".join(filter(None, [which, size]))
    yield (
        f"{data} show a clear effect in the opposite direction to H1{': ' * bool(detail)}{detail}. "
        "Here, evidence for H0 does not mean that there is no effect."
    )


def findings(result: Evidence) -> Iterator[str]:
    """Say what the data show, how large the effect is, and how far the prior matters."""
    if described := _described(result):
        yield described
    if fitted := contrasts.coefficient_sentence(result):
        yield fitted
    if result.lacks_events:
        same = "successes" if result.descriptives[0].mean == 0 else "failures"
        yield (
            f"With no {same} in either group there is no estimate of the effect, and the Bayes "
            "factor rests on the prior for the base rate."
        )
    elif result.estimate:
        yield _estimate_sentence(result)
    yield from contrasts.variance_sentences(result)
    yield from _sensitivity_sentences(result)


def _described(result: Evidence) -> str:
    """Say which group or condition is higher, or else what was observed, with the statistic."""
    top, compared = result.higher, [one for one in result.descriptives if one.compared]
    if not result.descriptives:
        return f"The mean is higher for {top}." if top else ""
    measure = "rate of success" if result.test.model.layout.binary else "mean"
    ranked = sorted(compared, key=lambda one: -one.mean) or result.descriptives[-1:]
    if not compared and result.test.model.layout.columns == 2:
        ranked = result.descriptives[-2:]
    each = [f"{one.name}, {_moments(one)}" for one in ranked]
    if is_adjusted(result.test):
        text = f"The adjusted mean is higher for {top}. " if top else ""
        text += f"Before adjustment: {'; '.join(each[:6])}"
    elif top and len(each) == 2:
        text = f"The {measure} is higher for {each[0]}, than for {each[1]}"
    elif top:
        rest = f", then for {'; '.join(each[1:])}" if len(each) <= 6 else ""
        text = f"The {measure} is highest for {each[0]}{rest}"
    else:
        text = f"Observed: {'; '.join(each[:6])}"
    return "; ".join(filter(None, [text, _test_statistic(result)])) + "."


def _moments(one: Descriptive) -> str:
    if one.events is not None:
        return f"{one.events:,} of {one.n:,} ({words.number(100 * one.mean, 3)}%)"
    sd = "" if one.sd is None else f"SD = {words.number(one.sd, 3)}, "
    return f"M = {_mean(one)} ({sd}n = {one.n:,})"


def _mean(one: Descriptive) -> str:
    """Return the mean to as many decimals as its standard deviation is shown with."""
    if not one.sd:
        return words.number(one.mean, 6)
    return words.number(round(one.mean, 2 - math.floor(math.log10(one.sd))), 15)


def _test_statistic(result: Evidence) -> str:
    """Return "t(58) = 2.31", for a test of raw data that has such a statistic."""
    if result.coefficient and "t" in result.statistics:  # its own sentence has the statistic
        return ""
    layout, found = result.test.model.layout, result.statistics if result.test.statistics else {}
    counted = result.descriptives[: layout.groups] if layout.groups > 1 else result.descriptives[:1]
    residual = sum(one.n for one in counted) - layout.groups - layout.columns + 1
    labels = {
        "t": "Welch's t" if "sd1" in found else f"t({residual})",
        "r": f"r({residual})",
        "f": f"F({layout.groups - 1}, {residual})",
        "r2": "R²",
        "r2_covariates": "R² of the covariates alone",
    }
    shown = (key for key in labels if key in found and (found[key] or key != "r2_covariates"))
    return ", ".join(f"{labels[key]} = {words.number(found[key])}" for key in shown)


def _estimate_sentence(result: Evidence) -> str:
    test, found = result.test, result.estimate
    assert found is not None
    digits = 3
    if (span := found.upper - found.lower) > 0:
        digits += math.floor(math.log10(max(1, abs(found.median) / span)))
    median, lower, upper = (
        words.number(x, digits) for x in (found.median, found.lower, found.upper)
    )
    effect = effect_of(test, result.names if test.model.layout.groups == 2 else ())
    whole = found == result.posterior
    if result.test.name == "regression":
        effect, whole = contrasts.slope_name(result), True
    prior = "Under H1" if whole else "Under the prior without its truncation"
    return (
        f"{prior}, the posterior median of {effect} is {median}, with a "
        f"{100 * found.level:g}% credible interval from {lower} to {upper}."
    ) + _in_raw_units(result)


def _in_raw_units(result: Evidence) -> str:
    if (raw := _raw_estimate(result)) is None:
        return ""
    settings, unit, scale = vars(result.test), " in raw units", 1
    if "base_rate" in settings:
        basis = f"the {100 * result.descriptives[0].mean:.3g}% observed in {result.names[0]}"
        unit, scale = " percentage points", 100
    else:
        sd = result.observed_sd or settings["sd"] * result.test.design_unit
        which = "observed" if result.observed_sd else "assumed"
        basis = f"the {which} {'residual ' * bool(result.test.covariates)}SD of {sd:.3g}"
    digits = 3 + math.floor(math.log10(max(1, abs(raw["median"]) / (raw["upper"] - raw["lower"]))))
    median, lower, upper = (words.number(scale * x, digits) for x in raw.values())
    return f" At {basis}, that is {median}{unit} ({lower} to {upper})."


def descriptives_table(result: Evidence, caption: str) -> Table:
    rows = result.descriptives
    columns = [
        Column("name", "", [one.name for one in rows]),
        Column("n", "n", [one.n for one in rows], "{:,}".format),
    ]
    if result.test.model.layout.binary:
        columns.append(Column("events", "Successes", [one.events for one in rows], "{:,}".format))
        columns.append(Column("mean", "Rate", [one.mean for one in rows], words.number))
    else:
        shown = {one.mean: _mean(one) for one in rows}
        columns.append(Column("mean", "Mean", [one.mean for one in rows], shown.__getitem__))
        columns.append(Column("sd", "SD", [one.sd for one in rows], lambda x: words.number(x, 3)))
    return Table(caption, columns, words.spaced(len(rows), 40))


def sensitivity_table(result: Evidence) -> Table:
    others = result.sensitivity.values()
    log_bfs = [other.log_bf for other in others]
    return Table(
        "The Bayes factor under narrower and wider priors",
        [
            Column("width", "Width", list(result.sensitivity), words.width),
            Column("prior", "Prior", [short_prior(other.test) for other in others]),
            Column("log_bf10", "Bayes factor", log_bfs, words.bayes_factor),
            Column("evidence", "Evidence", [words.evidence(log_bf) for log_bf in log_bfs]),
        ],
    )


def _sensitivity_sentences(result: Evidence) -> list[str]:
    """Return a sentence on how far the prior's width moves the evidence, if it can be varied."""
    if len(result.sensitivity) < 2:
        return []
    low, *_, high = sorted(other.log_bf for other in result.sensitivity.values())
    ends = (high, low) if high < 0 else (low, high)
    decides = low <= -_MODERATE and high >= _MODERATE
    flip = ", so the prior decides which hypothesis is favoured" if decides else ""
    return [
        f"With priors from {min(result.sensitivity):g} to {max(result.sensitivity):g} times as "
        f"wide it ranges from {' to '.join(words.bayes_factor(end, 3) for end in ends)}{flip}."
    ]


def draw(result: Evidence, figure: "Figure") -> Any:
    axes = figures.panels(figure, 2 if result.estimate else 1)
    draw_sensitivity(result, axes[0])
    if result.estimate:
        _draw_posteriors(result, axes[1])
    return axes


def draw_sensitivity(result: Evidence, axes: "Axes") -> None:
    """Draw the Bayes factor against the width of the prior."""
    log_bfs = [other.log_bf for other in result.sensitivity.values()]
    axes.plot(list(result.sensitivity), log_bfs, color=figures.INK, marker=".")
    label = f"chosen prior: {words.bayes_factor(result.log_bf)}"
    axes.plot(1, result.log_bf, "o", color=figures.H1, markersize=7, label=label)
    if abs(result.log_bf) < np.log(1000):  # further out, reaching down to 1 flattens the curve
        figures.thresholds(axes, None)
    axes.margins(y=0.15)
    axes.set_title("Sensitivity to the prior")
    _width_axis(axes)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16))  # inside, it passes for a point
    figures.bf_axis(axes)


def _draw_posteriors(result: Evidence, axes: "Axes") -> None:
    shown = {"under H1": result.posterior}
    if result.estimate != result.posterior:
        shown = {"without truncation" if result.posterior else "estimate": result.estimate} | shown
    found = {label: one for label, one in shown.items() if one}
    for x, one in enumerate(found.values()):
        colour = figures.INK if x else figures.H1
        axes.plot([x, x], [one.lower, one.upper], color=colour)
        axes.plot(x, one.median, "o", color=colour)
        label = words.number(one.median, 3)
        axes.annotate(label, (x, one.median), (8, 0), textcoords="offset points", va="center")
    test, unit = result.test_in_observed_units, result.test.design_unit
    for edge in test.null_edges:
        axes.axhline(edge / unit, color=figures.UNDECIDED, linewidth=0.8)
    if isinstance(test, TTest) and (sd := test.sd):
        both_ways = (lambda d: test.null + d * sd * unit, lambda x: (x - test.null) / (sd * unit))
        axes.secondary_yaxis("right", functions=both_ways).set_ylabel("Raw units")
    axes.set_xticks(range(len(found)), list(found))
    axes.set_xlim(-0.6, len(found) - 0.4)
    axes.set_title(f"Posterior median and {100 * result.level:g}% interval")
    axes.set_ylabel(words.capitalised(parameter_name(test).removeprefix("the ")))


def _width_axis(axes: "Axes") -> None:
    axes.set_xscale("log")
    axes.set_xticks(WIDTHS, [f"× {width:g}" for width in WIDTHS])
    axes.minorticks_off()
    axes.set_xlabel(_WIDTH_LABEL)
