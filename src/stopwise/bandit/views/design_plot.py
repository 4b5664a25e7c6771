"""Plots of a bandit design analysis: contours or curves, evidence categories and baselines."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.planning.experiment import CATEGORY_EDGES
from stopwise.bandit.planning.result import BanditDesign
from stopwise.bandit.views import tables
from stopwise.views import figures, words

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

N, GAMES, DELTA = range(3)
_AXES = ("n", "games", "delta")
TITLES = {
    "p_h1": "P(evidence for H1)",
    "p_h0": "P(evidence for H0)",
    "p_compelling": "P(compelling evidence)",
    "hpd_length": "Mean HPD length",
    "magnitude_error": "Magnitude error",
    "expected_n": "Mean n at the stop",
}
FEW = 4
"""Up to this many differences get a curve each; more get contours."""
Index = tuple[int, int, int]


def draw(result: BanditDesign, figure: "Figure") -> Any:
    at = result.focus.index
    varying = [axis for axis in (N, GAMES, DELTA) if _values(result, axis).size > 1]
    x = varying[0] if varying else N
    plots: list[Callable[[Axes], None]] = []
    second = "expected_n" if result.sequential else "hpd_length"
    if x != DELTA and varying and result.delta.size > FEW:
        names = ["p_h1", "p_h0", "expected_n"] if result.sequential else ["p_h1", "p_h0"]
        plots += [partial(contours, result, name, x, DELTA, at) for name in names]
    elif varying and varying[:2] != [N, GAMES]:
        plots += [partial(_curves, result, name, x, at) for name in ("p_compelling", second)]
    if varying[:2] == [N, GAMES]:
        names = ["p_compelling", "hpd_length"]
        plots += [partial(contours, result, name, N, GAMES, at) for name in names]
        if result.focus.delta:
            plots.append(partial(contours, result, "magnitude_error", N, GAMES, at))
        if result.focus.delta and 0 in result.delta:
            null = (*at[:2], int(np.argmax(result.delta == 0)))
            plots.append(partial(contours, result, "p_h0", N, GAMES, null))
    plots.append(partial(categories, result, x, at))
    plots += [partial(_bands, result, drawn) for drawn in result.drawn]
    panels = figures.panels(figure, len(plots))
    for plot, axes in zip(plots, panels, strict=True):
        plot(axes)
    return panels


def _values(result: BanditDesign, axis: int) -> Array:
    return getattr(result, _AXES[axis])


def _label(result: BanditDesign, axis: int) -> str:
    difference = f"true difference δ in {figures.literal(result.experiment.compare)}"
    return ("n_max per group" if result.sequential else "n per group", "games", difference)[axis]


def _slice(values: Array, at: Index, *kept: int) -> Array:
    return values[tuple(slice(None) if axis in kept else at[axis] for axis in range(3))]


def _title(result: BanditDesign, title: str, at: Index, *kept: int) -> str:
    texts = (
        f"n {'≤' if result.sequential else '='} {result.n[at[N]]}",
        f"{result.games[at[GAMES]]} games",
        f"δ = {result.delta[at[DELTA]]:g}",
    )
    held = [text for axis, text in enumerate(texts) if axis not in kept]
    return f"{title}: {', '.join(held)}"


def _target(result: BanditDesign, name: str) -> float | None:
    powers = dict.fromkeys(("p_h1", "p_h0", "p_compelling"), result.targets.power)
    return (powers | {"hpd_length": result.targets.length}).get(name)


def contours(result: BanditDesign, name: str, x: int, y: int, at: Index, axes: "Axes") -> None:
    """Draw a measure over two axes of the grid, with the third held as in `at`."""
    from matplotlib.ticker import MaxNLocator

    values = np.ma.masked_invalid(_slice(result.measures[name].value, at, x, y).T)
    grid = _values(result, x), _values(result, y)
    known = values.compressed()
    if not known.size:
        axes.set_axis_off()
        axes.set_title(f"{TITLES[name]}: undefined, as no study found H1")
        return
    # Colours span the values, but never so narrow a range that they show mere noise.
    low, high = known.min(), known.max()
    lowest = max(0, min(low, 0.8 * high))
    levels = MaxNLocator(12, steps=[1, 2, 5, 10]).tick_values(lowest, max(high, 0.01))
    axes.figure.colorbar(axes.contourf(*grid, values, levels), ax=axes)
    if (target := _target(result, name)) and low < target < high:
        axes.contour(*grid, values, [target], colors=figures.H0, linewidths=2)
        axes.plot([], [], color=figures.H0, lw=2, label=f"target, {target:g}")
    if name == "p_compelling" and (best := result.best[at[DELTA]]):
        label = "cheapest" if result.targets.priced else "smallest"
        axes.plot(best.n, best.games, "w*", ms=12, mec=figures.INK, clip_on=False, label=label)
    if axes.lines:
        axes.legend(loc="upper right", frameon=True, framealpha=0.9)
    axes.locator_params("x", integer=True)
    axes.set(xlabel=_label(result, x), ylabel=_label(result, y))
    axes.set_title(_title(result, TITLES[name], at, x, y))


def _curves(result: BanditDesign, name: str, x: int, at: Index, axes: "Axes") -> None:
    measure, along = result.measures[name], _values(result, x)
    for k in [at[DELTA]] if x == DELTA else range(result.delta.size):
        value, error = (_slice(a, (*at[:2], k), x) for a in (measure.value, measure.error))
        label = None if x == DELTA else f"δ = {result.delta[k]:g}"
        (line,) = axes.plot(along, value, marker="os^D"[k % FEW], ms=3.5, label=label)
        axes.fill_between(
            along, value - error, value + error, color=line.get_color(), alpha=0.2, lw=0
        )
    if target := _target(result, name):
        axes.axhline(target, color=figures.UNDECIDED, ls="--", lw=1, label="target")
    axes.set_ylim(0, 1.02 if name == "p_compelling" else None)
    axes.locator_params("x", integer=x != DELTA)
    axes.set(xlabel=_label(result, x), ylabel=f"{TITLES[name]} ± 1 se")
    axes.set_title(_title(result, TITLES[name], at, x, DELTA))
    if axes.get_legend_handles_labels()[0]:
        axes.legend()


def categories(result: BanditDesign, x: int, at: Index, axes: "Axes") -> None:
    """Stack the shares of the evidence categories along one axis of the grid."""
    from matplotlib import cm, colormaps, colors

    shown = words.spaced(_values(result, x).size, 25)
    shares = _slice(result.measures["categories"].value, at, x)[shown]
    colours = colormaps["RdBu"](np.linspace(0.05, 0.95, len(tables.CATEGORIES)))
    bottom = np.zeros(len(shown))
    for share, colour in zip(shares.T, colours, strict=True):
        axes.bar(range(len(shown)), share, bottom=bottom, color=colour, width=0.9)
        bottom += share
    ticks = range(0, len(shown), -(-len(shown) // 7))
    axes.set_xticks(ticks, [f"{_values(result, x)[shown[tick]]:g}" for tick in ticks])
    axes.set(xlabel=_label(result, x), ylabel="share of studies", ylim=(0, 1))
    axes.set_title(_title(result, "Evidence", at, x))
    key = cm.ScalarMappable(colors.Normalize(0, len(colours)), colors.ListedColormap(colours))
    edges = [f"{bf:g}" if bf >= 1 else f"1/{1 / bf:g}" for bf in CATEGORY_EDGES]
    axes.figure.colorbar(key, ax=axes, label="BF10").set_ticks(range(1, len(colours)), labels=edges)


def _bands(result: BanditDesign, drawn: str, axes: "Axes") -> None:
    measure, at = result.measures[f"compelling_by_{drawn}"], result.focus.index
    edges = result.edges(drawn, result.focus.delta)
    centres, width = (edges[1:] + edges[:-1]) / 2, 0.9 * (edges[1] - edges[0])
    axes.bar(centres, measure.value[at], width, yerr=measure.error[at], color=figures.H1)
    axes.axhline(result.targets.power, color=figures.UNDECIDED, ls="--", lw=1)
    name = figures.literal(tables.drawn_name(result, drawn))
    axes.set(xlabel=name, ylabel=TITLES["p_compelling"], ylim=(0, 1.02))
    axes.set_title(_title(result, f"By {drawn}", at))
