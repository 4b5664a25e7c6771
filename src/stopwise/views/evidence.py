"""The Bayes factor of one sample. Monitoring reuses its sentences, tables and plots."""

import math
from collections.abc import Iterator
from dataclasses import asdict

from stopwise import catalog
from stopwise.arrays import Array
from stopwise.evidence.groups import TwoSampleT
from stopwise.evidence.means import TTest
from stopwise.evidence.test import Posterior
from stopwise.monitoring.descriptives import Coefficient, Descriptive
from stopwise.monitoring.evidence import WIDTHS, Evidence
from stopwise.views import figures, hypotheses, words
from stopwise.views.figures import Axes, Figure
from stopwise.views.summary import Column, Json, Summary, Table, counts, pick

_BALANCED = (
    "This takes the groups to have the same covariate means, which randomisation makes nearly "
    "true. For the exact value give `information`, or the data to monitor."
)


def summarise(result: Evidence) -> Summary:
    test, given = result.test, result.statistics
    values = {key: words.number(given[key], 6) for key in test.statistics if key in given}
    if "n" in given and "n2" not in given:
        values["n"] = words.size(test, given["n"])
    sample = ", ".join(f"{words.statistic(key)} = {value}" for key, value in values.items())
    digits = 6 if abs(result.log_bf) < 15 else 4
    bf10, bf01 = words.bf_value(result.log_bf, digits), words.bf_value(-result.log_bf, digits)
    headline, opposite = words.evidence_sentence(result.log_bf), list(opposite_sentences(result))
    found = list(findings(result))
    return Summary(
        title="Bayes factor",
        facts=[
            *words.facts(test, None, result.names, observed=True),
            ("Data", sample),
            ("Result", f"BF10 = {bf10}, BF01 = {bf01}"),
        ],
        sentences=[*opposite, headline, *found],
        tables=[sensitivity_table(result)],
        cautions=[_BALANCED] if hypotheses.is_adjusted(test) and "information" not in given else [],
        methods=(
            f"{words.methods(test, None, result.names, observed=True)} The data ({sample}) give "
            f"{' '.join([headline, *opposite, *found])} The analysis used {words.software()}."
        ),
        data=lambda: catalog.record(test) | data(result),
    )


def data(result: Evidence) -> Json:
    """Return the Bayes factor, estimates, descriptives and sensitivity for JSON."""
    raw = result.raw_estimate
    return {
        "statistics": result.statistics if result.test.statistics else None,
        "log_bf10": result.log_bf,
        **pick(result, "bf10", "bf01"),
        "evidence": words.evidence(result.log_bf),
        **pick(result, "posterior", "estimate"),
        "raw_estimate": raw and pick(raw, "median", "lower", "upper"),
        **pick(result, "coefficient"),
        "log_bf10_other_variances": result.other_variances,
        "opposite_effect": result.opposes_h1,
        "descriptives": [asdict(one) for one in result.descriptives],
        "higher": result.higher,
        "sensitivity": [
            {"width": width, "prior": hypotheses.describe_prior(one.test), "log_bf10": one.log_bf}
            for width, one in result.sensitivity.items()
        ],
    }


# Sentences


def opposite_sentences(result: Evidence, data: str = "The data") -> Iterator[str]:
    """Say so if the effect is clearly on the other side of a one-sided H1."""
    if not result.opposes_h1:
        return
    effect, found = hypotheses.parameter_name(result.test), result.estimate
    details = [f"{result.higher} is higher"] if result.higher else []
    details += [f"{effect} is about {words.number(found.median, 2)}"] if found else []
    yield (
        f"{data} show a clear effect in the opposite direction to H1{': ' * bool(details)}"
        f"{', and '.join(details)}. Here, evidence for H0 does not mean that there is no effect."
    )


def findings(result: Evidence) -> Iterator[str]:
    """Say what the data show, how large the effect is, and how far the assumptions matter."""
    if result.descriptives:
        yield "; ".join([_observed(result), *_test_statistic(result)]) + "."
    elif result.higher:
        yield f"The mean is higher for {result.higher}."
    if result.coefficient:
        yield coefficient_sentence(result, result.coefficient)
    if result.lacks_events:
        same = "successes" if result.descriptives[0].mean == 0 else "failures"
        yield (
            f"With no {same} in either group there is no estimate of the effect, and the Bayes "
            "factor rests on the prior for the base rate."
        )
    elif result.estimate:
        yield _estimate_sentence(result, result.estimate) + _in_raw_units(result)
    if (other := result.other_variances) is not None and isinstance(result.test, TwoSampleT):
        which = "allows unequal" if result.test.variances == "equal" else "assumes equal"
        matters = ", so that assumption matters here" * (abs(other - result.log_bf) > math.log(2))
        yield (
            f"The groups differ in size; the test that {which} variances gives "
            f"{words.bayes_factor(other)}{matters}."
        )
    if len(widths := result.sensitivity) > 1:
        low, *_, high = sorted(one.log_bf for one in widths.values())
        ends = (words.bayes_factor(end, 3) for end in ((high, low) if high < 0 else (low, high)))
        flip = ", so the prior decides which hypothesis is favoured"
        yield (
            f"With priors from {min(widths):g} to {max(widths):g} times as wide it ranges from "
            f"{' to '.join(ends)}{flip * (min(-low, high) >= math.log(3))}."
        )


def _observed(result: Evidence) -> str:
    """Say which group or condition is higher, or else what was observed."""
    top, layout = result.higher, result.test.model.layout
    measure = "rate of success" if layout.binary else "mean"
    ranked = sorted((one for one in result.descriptives if one.compared), key=lambda x: -x.mean)
    last = result.descriptives[-2 if layout.columns == 2 else -1 :]
    each = [f"{one.name}, {_moments(one)}" for one in ranked or last]
    if hypotheses.is_adjusted(result.test):
        higher = f"The adjusted mean is higher for {top}. " if top else ""
        return f"{higher}Before adjustment: {'; '.join(each[:6])}"
    if not top:
        return f"Observed: {'; '.join(each[:6])}"
    if len(each) == 2:
        return f"The {measure} is higher for {each[0]}, than for {each[1]}"
    rest = f", then for {'; '.join(each[1:])}" if len(each) <= 6 else ""
    return f"The {measure} is highest for {each[0]}{rest}"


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


def _test_statistic(result: Evidence) -> list[str]:
    """Return "t(58) = 2.31", for a test of raw data that has such a statistic."""
    layout, found = result.test.model.layout, result.statistics if result.test.statistics else {}
    if result.coefficient and "t" in found:  # its own sentence has the statistic
        return []
    rows = sum(one.n for one in result.descriptives[: layout.groups])
    residual = rows - layout.groups - layout.columns + 1
    labels = {
        "t": "Welch's t" if "sd1" in found else f"t({residual})",
        "r": f"r({residual})",
        "f": f"F({layout.groups - 1}, {residual})",
        "r2": "R²",
        **({"r2_covariates": "R² of the covariates alone"} if found.get("r2_covariates") else {}),
    }
    shown = [f"{labels[key]} = {words.number(found[key])}" for key in labels if key in found]
    return [", ".join(shown)] if shown else []


def coefficient_sentence(result: Evidence, fit: Coefficient) -> str:
    """State the least-squares estimate in raw units."""
    test, what = result.test, "contrast of the means"
    if not isinstance(test, TTest):
        what = f"change in {result.names[-1]} {_step(result, fit)}"
    elif isinstance(test, TwoSampleT):
        what = f"difference ({' − '.join(result.names)})"
    t = result.statistics.get("t", fit.estimate / fit.standard_error)
    return (
        f"The {'adjusted ' * bool(test.covariates)}{what} is {words.number(fit.estimate)} "
        f"(SE = {words.number(fit.standard_error, 3)}, "
        f"residual SD = {words.number(fit.residual_sd, 3)}); t({fit.df}) = {words.number(t)}"
        f"{f' against {test.null:g}' if test.null else ''}."
    )


def _step(result: Evidence, fit: Coefficient) -> str:
    """Say how far the one tested predictor of a regression moves."""
    name = result.names[-2]
    return f"from {name} = {fit.step[0]:g} to {fit.step[1]:g}" if fit.step else f"per SD of {name}"


def _estimate_sentence(result: Evidence, found: Posterior) -> str:
    test, fit, whole = result.test, result.coefficient, found == result.posterior
    effect = hypotheses.effect_of(test, result.names if test.model.layout.groups == 2 else ())
    if fit and not isinstance(test, TTest):
        slope, whole = "d" if fit.step else "change, in residual SDs,", True
        effect = f"the {'adjusted ' * bool(test.covariates)}{slope} {_step(result, fit)}"
    median, lower, upper = _rounded(found)
    return (
        f"Under {'H1' if whole else 'the prior without its truncation'}, the posterior median of "
        f"{effect} is {median}, with a {100 * found.level:g}% credible interval from {lower} to "
        f"{upper}."
    )


def _in_raw_units(result: Evidence) -> str:
    test, raw = result.test, result.raw_estimate
    if raw is None:
        return ""
    if test.model.layout.binary:
        median, lower, upper = _rounded(raw, 100)
        basis = f"the {100 * result.descriptives[0].mean:.3g}% observed in {result.names[0]}"
        return f" At {basis}, that is {median} percentage points ({lower} to {upper})."
    median, lower, upper = _rounded(raw)
    opening = "That"
    if isinstance(test, TTest) and test.sd:
        which = ("observed" if result.observed_sd else "assumed") + " residual" * bool(
            test.covariates
        )
        opening = (
            f"At the {which} SD of {result.observed_sd or test.sd * test.design_unit:.3g}, that"
        )
    return f" {opening} is {median} in raw units ({lower} to {upper})."


def _rounded(found: Posterior, scale: float = 1) -> list[str]:
    """Return the median and the interval, with digits enough to tell them apart."""
    span = found.upper - found.lower
    digits = 3 + (math.floor(math.log10(max(1, abs(found.median) / span))) if span > 0 else 0)
    return [words.number(scale * x, digits) for x in (found.median, found.lower, found.upper)]


# Tables and plots


def descriptives_table(result: Evidence, caption: str) -> Table:
    rows = result.descriptives
    means = [one.mean for one in rows]
    columns = [Column("name", "", [x.name for x in rows]), counts("n", "n", [x.n for x in rows])]
    if result.test.model.layout.binary:
        columns.append(counts("events", "Successes", [one.events for one in rows]))
        columns.append(Column("mean", "Rate", means, words.number))
    else:
        columns.append(Column("mean", "Mean", means, {x.mean: _mean(x) for x in rows}.__getitem__))
        columns.append(Column("sd", "SD", [one.sd for one in rows], lambda x: words.number(x, 3)))
    return Table(caption, columns, words.spaced(len(rows), 40))


def sensitivity_table(result: Evidence, source: str = "") -> Table:
    others = result.sensitivity.values()
    columns = [
        Column("width", "Width", list(result.sensitivity), words.width),
        Column("prior", "Prior", [hypotheses.short_prior(one.test) for one in others]),
        Column("log_bf10", "Bayes factor", [one.log_bf for one in others], words.bayes_factor),
        Column("evidence", "Evidence", [words.evidence(one.log_bf) for one in others]),
    ]
    return Table(f"The Bayes factor under narrower and wider priors{source}", columns)


def draw(result: Evidence, figure: Figure) -> Array:
    draws = [draw_sensitivity, _draw_posteriors] if result.estimate else [draw_sensitivity]
    return figures.draw_each(figure, result, draws)


def draw_sensitivity(result: Evidence, axes: Axes) -> None:
    """Draw the Bayes factor against the width of the prior."""
    log_bfs = [other.log_bf for other in result.sensitivity.values()]
    axes.plot(list(result.sensitivity), log_bfs, color=figures.INK, marker=".")
    label = f"chosen prior: {words.bayes_factor(result.log_bf)}"
    axes.plot(1, result.log_bf, "o", color=figures.H1_COLOUR, markersize=7, label=label)
    if abs(result.log_bf) < math.log(1000):  # further out, reaching down to 1 flattens the curve
        figures.thresholds(axes, None)
    axes.margins(y=0.15)
    axes.set(title="Sensitivity to the prior", xscale="log")
    axes.set_xticks(WIDTHS, [f"× {width:g}" for width in WIDTHS])
    axes.minorticks_off()
    axes.set_xlabel("Width of the prior, relative to the chosen one")
    figures.legend_below(axes)  # inside, it passes for a point
    figures.bf_axis(axes)


def _draw_posteriors(result: Evidence, axes: Axes) -> None:
    shown = {"under H1": result.posterior} if result.posterior else {}
    if result.estimate and result.estimate != result.posterior:
        shown = {"without truncation" if shown else "estimate": result.estimate} | shown
    for x, one in enumerate(shown.values()):
        colour = figures.INK if x else figures.H1_COLOUR
        axes.plot([x, x], [one.lower, one.upper], color=colour)
        axes.plot(x, one.median, "o", color=colour)
        label = words.number(one.median, 3)
        axes.annotate(label, (x, one.median), (8, 0), textcoords="offset points", va="center")
    test, unit = result.test_in_observed_units, result.test.design_unit
    for edge in test.null_edges:
        axes.axhline(edge / unit, color=figures.UNDECIDED_COLOUR, linewidth=0.8)
    if isinstance(test, TTest) and (sd := test.sd):
        both_ways = (lambda d: test.null + d * sd * unit, lambda x: (x - test.null) / (sd * unit))
        axes.secondary_yaxis("right", functions=both_ways).set_ylabel("Raw units")
    axes.set_xticks(range(len(shown)), list(shown))
    axes.set_xlim(-0.6, len(shown) - 0.4)
    axes.set_title(f"Posterior median and {100 * result.level:g}% interval")
    axes.set_ylabel(words.capitalised(hypotheses.parameter_name(test).removeprefix("the ")))
