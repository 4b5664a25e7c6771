"""A planned rule in plots: how studies end, what they cost, and where the rule stops."""

import numpy as np

from stopwise.arrays import Array
from stopwise.engines.result import DesignResult
from stopwise.planning.result import Performance, Plan
from stopwise.views import figures, words
from stopwise.views.figures import Axes, Figure
from stopwise.views.hypotheses import has_margin


def by_truth(found: Performance) -> dict[str, DesignResult]:
    """Return the design analyses by the name of their truth."""
    named = {
        "planned effect": found.at_effect,
        "H0" if has_margin(found.at_null.test) else "no effect": found.at_null,
        "small effect": found.at_small_effect,
    }
    edge = {} if found.at_worst_null is found.at_null else {"edge of H0": found.at_worst_null}
    return named | edge


def draw(plan: Plan, figure: Figure) -> Array:
    axes, results = figures.panels(figure, 5 + plan.rule.uses_effect, height=3), by_truth(plan)
    for panel, result in zip(axes[:3], results.values(), strict=False):
        _draw_course(panel, plan, result)
    axes[0].legend(loc="upper left")
    sizes = [plan.fixed.first, *(result.expected_n for result in results.values())]
    colours = [figures.UNDECIDED_COLOUR, *[figures.PALETTE[2]] * len(results)]
    bars = axes[3].barh(["one look", *results], sizes, color=colours)
    axes[3].bar_label(bars, fmt="{:,.0f}", padding=3)
    axes[3].invert_yaxis()
    axes[3].margins(x=0.12)
    axes[3].set(title="Expected size of the study", xlabel=words.n_label(plan.test))
    _draw_rule(axes[4], plan)
    if plan.rule.uses_effect:
        _draw_effect_limits(axes[5], plan)
    return axes


def _draw_course(axes: Axes, plan: Plan, result: DesignResult) -> None:
    """Draw the share of studies that has ended each way, against n."""
    end = 1.05 * result.looks[-1]
    endings = [
        (result.stop_h1, figures.H1_COLOUR, "-", "stopped for H1"),
        (result.stop_h0, figures.H0_COLOUR, "--", "stopped for H0"),
    ]
    if plan.rule.gives_up:
        endings.append((result.gave_up, figures.GAVE_UP_COLOUR, ":", "gave up"))
    for stops, colour, dashes, label in endings:
        shares = np.cumsum([0, *stops, 0])
        axes.step([0, *result.looks, end], shares, dashes, where="post", c=colour, label=label)
    axes.set(xlim=(0, end), ylim=(0, 1), xlabel=words.n_label(plan.test), ylabel="Share of studies")
    axes.set_title(figures.wrapped(f"If {words.describe_truth(plan.test, result.effect)}"))


def _draw_rule(axes: Axes, plan: Plan) -> None:
    """Draw the Bayes factors at which each look ends the study."""
    looks = plan.at_effect.looks
    h0, h1, lower, upper = np.broadcast_arrays(*plan.rule.bounds(looks), looks)[:4]
    levels = np.concatenate([h0, h1, upper, [0]])
    bottom, top = (end(levels[np.isfinite(levels)]) for end in (np.min, np.max))
    bottom, top = bottom - 0.15 * (top - bottom), top + 0.15 * (top - bottom)
    for low, high, colour, label in (
        (h1, top, figures.H1_COLOUR, "stop for H1"),
        (np.maximum(lower, h0), np.minimum(upper, h1), figures.GAVE_UP_COLOUR, "give up"),
        (bottom, h0, figures.H0_COLOUR, "stop for H0"),
    ):
        low, high = np.clip(low, bottom, top), np.clip(high, bottom, top)
        figures.ranges(axes, looks, low, high, colour, label, min(200 / looks.size, 8))
    axes.axhline(0, color=figures.UNDECIDED_COLOUR, linewidth=0.8)
    axes.set(xlim=(0, 1.05 * looks[-1]), ylim=(bottom, top), xlabel=words.n_label(plan.test))
    axes.set_title("Bayes factors that end the study")
    figures.legend_below(axes, drop=0.2)
    figures.bf_axis(axes)


def _draw_effect_limits(axes: Axes, plan: Plan) -> None:
    """Draw the observed effects at which each look gives up."""
    looks, null = plan.at_effect.looks, plan.test.typical_null
    limits = plan.rule.effect_limits(looks)[0 if plan.rule.give_up_below else 1]
    there = np.isfinite(limits)
    reach = 1.5 * max(*np.abs(limits[there] - null), abs(plan.test.small_effect - null))
    end = null - reach if plan.rule.give_up_below else null + reach
    axes.vlines(
        looks[there], limits[there], end, figures.GAVE_UP_COLOUR, lw=min(200 / looks.size, 8)
    )
    axes.axhline(null, color=figures.UNDECIDED_COLOUR, linewidth=0.8)
    axes.set(xlim=(0, 1.05 * looks[-1]), ylim=(null - reach, null + reach))
    axes.set(xlabel=words.n_label(plan.test), ylabel=words.effect_label(plan.test, "observed"))
    axes.set_title("It gives up on reversed effects too")
