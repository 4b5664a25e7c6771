"""A calibration drawn: observed against nominal odds, and the two bounds under H0."""

import math
from collections.abc import Iterator
from itertools import cycle

import numpy as np

from stopwise.arrays import Array
from stopwise.auditing.calibration import Calibration
from stopwise.auditing.odds import Case
from stopwise.views import figures, words
from stopwise.views.figures import Axes, Figure

ENOUGH = 50
"""Bins with fewer studies stay off the screen and the plot, unless they break calibration."""


def case_label(result: Calibration, case: Case) -> str:
    """Name a case by the values that tell it from the others; a lone case has no name."""
    return ", ".join(
        f"{name} = {words.number(value)}"
        for name, value in case.nuisance.items()
        if any(other.nuisance[name] != value for other in result.cases)
    )


def telling_bins(case: Case) -> Array:
    """Return which bins are worth showing."""
    sizes = case.odds.under_h1 + case.odds.under_h0
    return (sizes >= min(ENOUGH, sizes.max())) | (case.odds.p_values < 0.05)


def draw(result: Calibration, figure: Figure) -> Array:
    return figures.draw_each(figure, result, [_draw_odds, _draw_bounds], height=4.4)


def _styled(result: Calibration) -> Iterator[tuple[Case, str, str]]:
    """Yield each case with its colour and marker."""
    return zip(result.cases, cycle(figures.PALETTE), cycle("os^DvP"))


def _draw_odds(result: Calibration, axes: Axes) -> None:
    reach = math.log(1000)
    for case, colour, marker in _styled(result):
        odds = case.odds
        shown = telling_bins(case) & (abs(odds.log_nominal) < reach)
        nominal, observed = odds.log_nominal[shown], odds.log_observed[shown]
        lower, upper = (np.clip(end[shown], -3 * reach, 3 * reach) for end in odds.log_band)
        label = figures.literal(case_label(result, case) or "observed, with 95% intervals")
        axes.plot(nominal, observed, marker, color=colour, markersize=5, label=label)
        axes.vlines(nominal, lower, upper, colour, linewidth=1.2, alpha=0.7)
    points = np.concatenate([line.get_xydata() for line in axes.lines])
    low, high = np.percentile([-1, 1, *points[np.isfinite(points)]], [0, 100]) + np.array([-1, 1])
    axes.axline(
        (0, 0), slope=1, color=figures.UNDECIDED_COLOUR, linewidth=1, label="calibrated", zorder=0
    )
    axes.set(xlim=(low, high), ylim=(low, high))
    figures.bf_axis(axes, "x")
    figures.bf_axis(axes, "y")
    axes.set(xlabel="Nominal odds: BF10 at the stop", ylabel="Observed odds of H1 to H0")
    axes.set_title(f"Calibration {'holds' if result.calibrated else 'is broken'}")
    axes.legend(loc="upper left")


def _draw_bounds(result: Calibration, axes: Axes) -> None:
    offsets = np.linspace(-0.3, 0.3, len(result.cases) + 2)[1:-1]
    for (case, colour, marker), x in zip(_styled(result), offsets, strict=True):
        shares = [case.mean_bf, case.crossing_rate * case.threshold]
        errors = 1.96 * np.array([case.mean_bf_error, case.crossing_error * case.threshold])
        axes.errorbar([x, 1 + x], shares, errors, fmt=marker, color=colour, lw=1.2, markersize=5)
        if case.mean_is_lower_bound:
            place, above = (x, case.mean_bf), "offset points"
            axes.annotate("↑ at least", place, (0, 12), textcoords=above, ha="center", fontsize=8)
    axes.axhline(
        1, color=figures.UNDECIDED_COLOUR, linestyle="--", linewidth=1.2, label="the bound"
    )
    threshold = words.number(result.cases[0].threshold)
    axes.set_xticks([0, 1], ["Mean BF10 at the stop", f"P(BF10 ever ≥ {threshold}) × {threshold}"])
    axes.set(title="Error control under H0", ylabel="Share of the bound", xlim=(-0.5, 1.5))
    axes.set_ylim(0, max(1.2, axes.get_ylim()[1]))
    axes.legend(loc="lower left")
