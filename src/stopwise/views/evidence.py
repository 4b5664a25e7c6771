"""The Bayes factor of one sample. Monitoring reuses the parts on prior sensitivity."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from stopwise import catalog
from stopwise.monitoring.evidence import WIDTHS, Evidence
from stopwise.views import figures, words
from stopwise.views.hypotheses import describe_prior, short_prior
from stopwise.views.summary import Column, Summary, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_WIDTH_LABEL = "Width of the prior, relative to the chosen one"


def summarise(result: Evidence) -> Summary:
    test = result.test
    sample = ", ".join(
        f"{words.statistic(key)} = "
        + (words.size(test, value) if _is_sole_n(result, key) else words.number(value, 6))
        for key in test.statistics
        if (value := result.statistics.get(key)) is not None
    )
    posterior = [words.posterior_sentence(test, result.posterior)] if result.posterior else []
    found = [words.evidence_sentence(result.log_bf), *posterior, *sensitivity_sentences(result)]
    both = f"BF10 = {_precise(result.log_bf)}, BF01 = {_precise(-result.log_bf)}"
    return Summary(
        title="Bayes factor",
        facts=[*words.facts(test, observed=True), ("Data", sample), ("Result", both)],
        sentences=found,
        tables=[sensitivity_table(result)],
        methods=" ".join(
            [
                words.methods(test, observed=True),
                f"The data ({sample}) give {found[0]}",
                *found[1:],
                f"The analysis used {words.software()}.",
            ]
        ),
        data=lambda: {
            **catalog.record(test),
            "statistics": result.statistics,
            **evidence_data(result),
        },
    )


def _is_sole_n(result: Evidence, key: str) -> bool:
    return key == "n" and "n2" not in result.statistics


def _precise(log_bf: float) -> str:
    return words.bf_value(log_bf, 6 if abs(log_bf) < 15 else 4)


def evidence_data(result: Evidence) -> dict[str, Any]:
    """Return the Bayes factor, posterior and sensitivity for JSON."""
    return {
        "log_bf10": result.log_bf,
        "bf10": result.bf10,
        "bf01": result.bf01,
        "evidence": words.evidence(result.log_bf),
        "posterior": result.posterior and asdict(result.posterior),
        "sensitivity": [
            {"width": width, "prior": describe_prior(other.test), "log_bf10": other.log_bf}
            for width, other in result.sensitivity.items()
        ],
    }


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


def sensitivity_sentences(result: Evidence) -> list[str]:
    """Return a sentence on how far the prior's width moves the evidence, if it can be varied."""
    if len(result.sensitivity) < 2:
        return []
    low, *_, high = sorted(other.log_bf for other in result.sensitivity.values())
    ends = (high, low) if high < 0 else (low, high)
    flip = ", so the prior decides which hypothesis is favoured" if low < 0 < high else ""
    return [
        f"With priors from {min(result.sensitivity):g} to {max(result.sensitivity):g} times as "
        f"wide it ranges from {' to '.join(words.bayes_factor(end, 3) for end in ends)}{flip}."
    ]


def draw(result: Evidence, figure: "Figure") -> Any:
    axes = figures.panels(figure, 2 if result.posterior else 1)
    draw_sensitivity(result, axes[0])
    if result.posterior:
        _draw_posteriors(result, axes[1])
    return axes


def draw_sensitivity(result: Evidence, axes: "Axes") -> None:
    """Draw the Bayes factor against the width of the prior."""
    curve = result.under_widths(2.0 ** np.linspace(-2, 2, 33))
    axes.plot(list(curve), [other.log_bf for other in curve.values()], color=figures.INK)
    label = f"chosen prior: {words.bayes_factor(result.log_bf)}"
    axes.plot(1, result.log_bf, "o", color=figures.H1, markersize=7, label=label)
    if abs(result.log_bf) < np.log(1000):  # further out, reaching down to 1 flattens the curve
        figures.thresholds(axes, None)
    axes.margins(y=0.15)
    axes.set_title("Sensitivity to the prior")
    _width_axis(axes)
    axes.legend()
    figures.bf_axis(axes)


def _draw_posteriors(result: Evidence, axes: "Axes") -> None:
    for width, other in result.sensitivity.items():
        if posterior := other.posterior:
            colour = figures.H1 if width == 1 else figures.INK
            axes.plot([width, width], [posterior.lower, posterior.upper], color=colour)
            axes.plot(width, posterior.median, "o", color=colour)
    axes.axhline(result.test.null_effect, color=figures.UNDECIDED, linewidth=0.8)
    axes.set_title(f"Posterior median and {100 * result.level:g}% interval")
    axes.set_ylabel(words.effect_label(result.test))
    _width_axis(axes)


def _width_axis(axes: "Axes") -> None:
    axes.set_xscale("log")
    axes.set_xticks(WIDTHS, [f"× {width:g}" for width in WIDTHS])
    axes.minorticks_off()
    axes.set_xlabel(_WIDTH_LABEL)
