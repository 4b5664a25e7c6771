"""A design analysis drawn: curves over the effect, boundaries, and the stopping distribution."""

import textwrap
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from stopwise.arrays import Array
from stopwise.engines.result import DesignResult
from stopwise.engines.truth import is_design_prior
from stopwise.views import figures, units, words

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

OUTCOMES = (
    ("p_h1", "H1", figures.H1, "-"),
    ("p_h0", "H0", figures.H0, "--"),
    ("p_inconclusive", "inconclusive", figures.UNDECIDED, ":"),
)
GAVE_UP = figures.PALETTE[4]


def effects_of(result: DesignResult) -> list[Any]:
    """Return the truths as a flat list: numbers, or one design prior."""
    if is_design_prior(result.effect):
        return [result.effect]
    return np.ravel(result.effect).astype(float).tolist()


def per_effect(values: Array) -> Array:
    return values.reshape(-1, values.shape[-1])


def focus(result: DesignResult) -> int:
    """Return the effect whose stopping distribution is shown: the last of a few, or the middle."""
    count = len(effects_of(result))
    return count - 1 if count <= 4 else count // 2


def busy_looks(result: DesignResult) -> int:
    """Return how many looks to show in detail: until 99% of studies have ended, at every effect."""
    needed = np.searchsorted(result.looks, np.max(result.n_quantile(0.99))) + 1
    return min(result.looks.size, max(int(needed), 8))


def draw(result: DesignResult, figure: "Figure") -> Any:
    curve, sequential = result.curve or result, result.looks.size > 1
    wanted: list[Callable[[Axes], None]] = []
    if len(effects_of(curve)) > 1:
        wanted.append(partial(_probabilities, result, curve))
        if sequential:
            wanted.append(partial(_sample_size, curve))
    if sequential and result.boundaries and np.isfinite(result.boundaries.values).any():
        wanted.append(partial(_boundaries, result))
    wanted.append(partial(_stopping if sequential else _one_look, result))
    axes = figures.panels(figure, len(wanted), height=3.9)
    for panel, one in zip(wanted, axes, strict=True):
        panel(one)
        _legend(one)
    return axes


def _legend(axes: "Axes") -> None:
    handles, labels = axes.get_legend_handles_labels()
    if once := dict(zip(labels, handles, strict=True)):
        two_scales = any("\n" in tick.get_text() for tick in axes.get_xticklabels())
        drop = 0.25 if two_scales else 0.16
        below: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -drop)}
        axes.legend(once.values(), once, ncols=3, columnspacing=1, **below)


def _outcomes(result: DesignResult) -> list[tuple[str, str, str, str]]:
    if result.stops_on_p:
        return [("p_h1", "significant", figures.H1, "-")]
    return [*OUTCOMES, *([("p_gave_up", "gave up", GAVE_UP, "-.")] if result.rule.gives_up else [])]


def _sorted(curve: DesignResult, values: Any) -> tuple[Array, Array]:
    effects = np.ravel(curve.effect)
    order = effects.argsort()
    return effects[order], np.ravel(values)[order]


def _probabilities(result: DesignResult, curve: DesignResult, axes: "Axes") -> None:
    marked = not is_design_prior(result.effect) and len(effects_of(result)) <= 12
    for name, label, colour, dashes in _outcomes(result):
        axes.plot(*_sorted(curve, getattr(curve, name)), dashes, color=colour, label=label)
        if marked:
            axes.plot(*_sorted(result, getattr(result, name)), "o", color=colour, markersize=4.5)
    axes.set(title="How studies end", ylabel="Probability", ylim=(-0.02, 1.02))
    axes.locator_params("x", nbins=6)
    units.label_effects(axes.xaxis, result.test, "true")


def _sample_size(curve: DesignResult, axes: "Axes") -> None:
    effects, low = _sorted(curve, curve.n_quantile(0.1))
    _, high = _sorted(curve, curve.n_quantile(0.9))
    axes.fill_between(effects, low, high, color=figures.INK, alpha=0.1, lw=0, label="middle 80%")
    bound = " (lower bound)" if np.any(curve.expected_n_is_lower_bound) else ""
    axes.plot(*_sorted(curve, curve.expected_n), color=figures.INK, label=f"mean{bound}")
    axes.set(title="How long studies take", ylabel=words.n_label(curve.test), ylim=(0, None))
    axes.locator_params("x", nbins=6)
    units.label_effects(axes.xaxis, curve.test, "true")


def _boundaries(result: DesignResult, axes: "Axes") -> None:
    found = result.boundaries
    assert found is not None
    count = result.looks.size if result.rule.last else busy_looks(result)
    n = found.n[:count]
    edges = found.values[:4, :count]
    settled = found.values[:, :count][:, count // 20 :]  # the first boundaries can be far out
    finite = np.append(settled[np.isfinite(settled)], 0)
    margin = 0.2 * (np.ptp(finite) or 1)
    low = finite.min() - margin if not getattr(result.test.model, "folded", False) else 0
    high = finite.max() + margin
    reach = 2 * np.abs([low, high, *edges[np.isfinite(edges)]]).max()
    far = np.clip(edges, -reach, reach)
    regions = (
        (-reach, far[0], figures.H1, "stop for H1"),
        (far[3], reach, figures.H1, "stop for H1"),
        (far[1], far[2], figures.H0, "stop for H0"),
    )
    for lower, upper, colour, label in regions:
        if np.any(lower < upper):
            style: dict[str, Any] = {"color": colour, "alpha": 0.2, "lw": 0, "label": label}
            axes.fill_between(n, lower, upper, where=lower < upper, **style)
    for lower, upper in (
        [] if found.give_up is None else np.clip(found.give_up[..., :count], low, high)
    ):
        if (used := lower < upper).any():
            style = {"color": GAVE_UP, "lw": min(5, 150 / count), "label": "give up"}
            axes.vlines(n[used], lower[used], upper[used], **style)
    marker = "o" if count <= 30 else ""
    for edge, (_, _, colour, dashes) in zip(
        edges, [OUTCOMES[k] for k in (0, 1, 1, 0)], strict=True
    ):
        shown = np.where(np.isfinite(edge), edge, np.nan)
        axes.plot(n, shown, ls=dashes, color=colour, marker=marker, markersize=3, lw=1.4)
    axes.set(
        title="Where sampling stops",
        ylabel=words.boundary_statistic(result.test, found.statistic),
        ylim=(low, high),
    )
    axes.set(xlabel=words.n_label(result.test), xlim=(n[0], n[-1]))


def _stopping(result: DesignResult, axes: "Axes") -> None:
    index = focus(result)
    h1, h0 = (per_effect(stops)[index].cumsum() for stops in (result.stop_h1, result.stop_h0))
    gone = per_effect(result.gave_up)[index].cumsum()
    last = max(1, int(np.searchsorted(h1 + h0 + gone, 0.9995)))
    n, h1, h0, gone = (values[: last + 1] for values in (result.looks, h1, h0, gone))
    n = np.append(n, n[-1] + 0.04 * (n[-1] - n[0]))  # give the last look some width
    h1, h0, gone = (np.append(share, share[-1]) for share in (h1, h0, gone))
    bands = (
        (0, h1, figures.H1, 0.75, "stopped for H1"),
        (h1, 1 - h0 - gone, figures.UNDECIDED, 0.15, "undecided"),
        (1 - h0 - gone, 1 - h0, GAVE_UP, 0.6, "gave up"),
        (1 - h0, 1, figures.H0, 0.75, "stopped for H0"),
    )
    for lower, upper, colour, alpha, label in bands:
        if np.any(upper - lower > 1e-9):
            axes.fill_between(n, lower, upper, step="post", fc=colour, alpha=alpha, label=label)
    axes.set(xlabel=words.n_label(result.test), ylabel="Share of studies")
    axes.set(xlim=(n[0], n[-1]), ylim=(0, 1), title=_title("Stopping", result))


def _one_look(result: DesignResult, axes: "Axes") -> None:
    index = focus(result)
    _, labels, colours, _ = zip(*_outcomes(result), strict=True)
    shares = [np.ravel(getattr(result, name))[index] for name, *_ in _outcomes(result)]
    bars = axes.bar(labels, shares, color=colours, width=0.6)
    axes.bar_label(bars, [words.share(share, result) for share in shares], padding=2)
    axes.set(title=_title("Outcomes", result), ylabel="Probability", ylim=(0, 1.08))


def _title(subject: str, result: DesignResult) -> str:
    truth = words.describe_truth(result.test, effects_of(result)[focus(result)])
    return textwrap.fill(f"{subject} if {truth}", 42)
