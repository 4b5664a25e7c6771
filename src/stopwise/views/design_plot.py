"""A design analysis drawn: curves over the effect, boundaries, and the stopping distribution."""

import numpy as np

from stopwise.arrays import Array, Numeric
from stopwise.engines.result import DesignResult
from stopwise.engines.truth import plain_effects
from stopwise.models.scalar import ScalarModel
from stopwise.views import figures, hypotheses, words
from stopwise.views.figures import Axes, Figure
from stopwise.views.outcomes import effects_of, joined, share


def per_effect(values: Array) -> Array:
    return values.reshape(-1, values.shape[-1])


def focus(result: DesignResult) -> int:
    """Return the effect whose stopping distribution is shown: the last of a few, or the middle."""
    count = len(effects_of(result))
    return count - 1 if count <= 4 else count // 2


def truth_in_focus(result: DesignResult) -> str:
    return words.describe_truth(result.test, effects_of(result)[focus(result)])


def busy_looks(result: DesignResult) -> int:
    """Return how many looks to show in detail: until 99% of studies have ended, at every effect."""
    needed = np.searchsorted(result.looks, np.max(result.n_quantile(0.99))) + 1
    return min(result.looks.size, max(int(needed), 8))


def draw(result: DesignResult, figure: Figure) -> Array:
    curves, sequential = len(effects_of(result.curve or result)) > 1, result.looks.size > 1
    bounded = result.boundaries and np.isfinite(result.boundaries.values).any()
    wanted = {
        draw_probabilities: curves,
        _sample_size: curves and sequential,
        _boundaries: sequential and bounded,
        _stopping if sequential else _one_look: True,
    }
    draws = [one for one in wanted if wanted[one]]
    axes = figures.draw_each(figure, result, draws, height=3.9)
    for one, panel in zip(draws, axes, strict=True):
        two_scales = one in (draw_probabilities, _sample_size) and hypotheses.raw_unit(result.test)
        figures.legend_below(panel, drop=0.25 if two_scales else 0.16)
    return axes


def _endings(result: DesignResult) -> dict[str, tuple[str, str, str]]:
    """Return the label, colour and dashes of each outcome."""
    if result.stops_on_p:
        return {"p_h1": ("significant", figures.H1_COLOUR, "-")}
    return {k: x for k, x in figures.ENDINGS.items() if k != "p_gave_up" or result.rule.gives_up}


def _sorted(curve: DesignResult, values: Numeric) -> tuple[Array, Array]:
    effects = np.ravel(curve.effect)
    order = effects.argsort()
    return effects[order], np.ravel(values)[order]


def draw_probabilities(result: DesignResult, axes: Axes) -> None:
    """Draw how studies end against the effect, and mark the effects that were asked for."""
    curve = result.curve or result
    for key, (label, colour, dashes) in _endings(result).items():
        if key == "p_inconclusive" and np.any(curve.expected_n_is_lower_bound):
            label = f"running at n = {curve.looks[-1]:,}"
        axes.plot(*_sorted(curve, joined(key, curve)), dashes, color=colour, label=label)
        if 0 < plain_effects(result.effect).size <= 12:
            axes.plot(*_sorted(result, joined(key, result)), "o", color=colour, markersize=4.5)
    axes.set(title="How studies end", ylabel="Probability", ylim=(-0.02, 1.02))
    figures.effect_axis(axes, result.test, "true")


def _sample_size(result: DesignResult, axes: Axes) -> None:
    curve = result.curve or result
    (effects, low), (_, high) = (_sorted(curve, curve.n_quantile(q)) for q in (0.1, 0.9))
    axes.fill_between(effects, low, high, color=figures.INK, alpha=0.1, lw=0, label="middle 80%")
    bound = " (lower bound)" if np.any(curve.expected_n_is_lower_bound) else ""
    axes.plot(*_sorted(curve, curve.expected_n), color=figures.INK, label=f"mean{bound}")
    axes.set(title="How long studies take", ylabel=words.n_label(curve.test), ylim=(0, None))
    figures.effect_axis(axes, curve.test, "true")


def _boundaries(result: DesignResult, axes: Axes) -> None:
    found = result.boundaries
    assert found is not None
    count = result.looks.size if result.rule.last else busy_looks(result)
    n, edges = found.n[:count], found.values[:4, :count]
    settled = found.values[:, count // 20 : count]  # the first boundaries can be far out
    finite = np.append(settled[np.isfinite(settled)], 0)
    margin = 0.2 * (np.ptp(finite) or 1)
    folded = isinstance(model := result.test.model, ScalarModel) and model.folded
    low, high = 0 if folded else finite.min() - margin, finite.max() + margin
    reach = 2 * np.abs([low, high, *edges[np.isfinite(edges)]]).max()
    far = np.clip(edges, -reach, reach)
    for lower, upper, colour, label in (
        (-reach, far[0], figures.H1_COLOUR, "stop for H1"),
        (far[3], reach, figures.H1_COLOUR, "stop for H1"),
        (far[1], far[2], figures.H0_COLOUR, "stop for H0"),
    ):
        if (there := lower < upper).any():
            axes.fill_between(n, lower, upper, there, color=colour, alpha=0.2, lw=0, label=label)
    if (ranges := found.give_up) is not None:
        for lower, upper in np.clip(ranges[..., :count], low, high):
            figures.ranges(
                axes, n, lower, upper, figures.GAVE_UP_COLOUR, "give up", min(5, 150 / count)
            )
    for edge, key in zip(edges, ("p_h1", "p_h0", "p_h0", "p_h1"), strict=True):
        _, colour, dashes = figures.ENDINGS[key]
        shown = np.where(np.isfinite(edge), edge, np.nan)
        axes.plot(n, shown, dashes + "o" * (count <= 30), color=colour, markersize=3, lw=1.4)
    statistic = words.boundary_statistic(result.test, found.statistic)
    axes.set(title="Where sampling stops", ylabel=statistic, ylim=(low, high))
    axes.set(xlabel=words.n_label(result.test), xlim=(n[0], n[-1]))


def _stopping(result: DesignResult, axes: Axes) -> None:
    stops = result.stop_h1, result.stop_h0, result.gave_up
    ended = np.cumsum([per_effect(one)[focus(result)] for one in stops], axis=1)
    count = max(1, int(np.searchsorted(ended.sum(axis=0), 0.9995))) + 1
    n = result.looks[:count]
    n = np.append(n, n[-1] + 0.04 * (n[-1] - n[0]))  # give the last look some width
    h1, h0, gone = np.pad(ended[:, :count], [(0, 0), (0, 1)], "edge")
    for lower, upper, colour, alpha, label in (
        (0, h1, figures.H1_COLOUR, 0.75, "stopped for H1"),
        (h1, 1 - h0 - gone, figures.UNDECIDED_COLOUR, 0.15, "undecided"),
        (1 - h0 - gone, 1 - h0, figures.GAVE_UP_COLOUR, 0.6, "gave up"),
        (1 - h0, 1, figures.H0_COLOUR, 0.75, "stopped for H0"),
    ):
        if np.any(upper - lower > 1e-9):
            axes.fill_between(n, lower, upper, step="post", fc=colour, alpha=alpha, label=label)
    axes.set(xlabel=words.n_label(result.test), ylabel="Share of studies", xlim=(n[0], n[-1]))
    axes.set(ylim=(0, 1), title=figures.wrapped(f"Stopping if {truth_in_focus(result)}"))


def _one_look(result: DesignResult, axes: Axes) -> None:
    for key, (label, colour, _) in _endings(result).items():
        bar = axes.bar(label, joined(key, result)[focus(result)], color=colour, width=0.6)
        axes.bar_label(bar, [share(result, key, focus(result))], padding=2)
    title = figures.wrapped(f"Outcomes if {truth_in_focus(result)}")
    axes.set(title=title, ylabel="Probability", ylim=(0, 1.08))
