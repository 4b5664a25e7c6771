"""Plots of a bandit design analysis: contours or curves, evidence categories and baselines."""

from collections.abc import Callable
from functools import partial

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.planning.result import BanditDesign
from stopwise.bandit.planning.simulation import CATEGORY_EDGES
from stopwise.bandit.views.design_tables import drawn_name
from stopwise.views import figures, words
from stopwise.views.figures import Axes, Figure

N_AXIS, GAMES_AXIS, DELTA_AXIS = range(3)
TITLES = {
    "p_h1": "P(evidence for H1)",
    "p_h0": "P(evidence for H0)",
    "p_compelling": "P(compelling evidence)",
    "hpd_length": "Mean HPD length",
    "magnitude_error": "Magnitude error",
    "expected_n": "Mean n at the stop",
}
MOST_CURVES = 4
"""Up to this many differences get a curve each; more get contours."""
Index = tuple[int, int, int]


def draw(result: BanditDesign, figure: Figure) -> Array:
    at, sequential = result.focus.index, result.sequential
    varying = [axis for axis in (N_AXIS, GAMES_AXIS, DELTA_AXIS) if _values(result, axis).size > 1]
    x, plane = min(varying, default=N_AXIS), varying[:2] == [N_AXIS, GAMES_AXIS]
    plots: list[Callable[[BanditDesign, Axes], None]] = []
    if x != DELTA_AXIS and result.delta.size > MOST_CURVES:
        names = ["p_h1", "p_h0", *["expected_n"] * sequential]
        plots += [partial(contours, name=name, x=x, y=DELTA_AXIS, at=at) for name in names]
    elif varying and not plane:
        names = ["p_compelling", "expected_n" if sequential else "hpd_length"]
        plots += [partial(_curves, name=name, x=x) for name in names]
    if plane:
        names = ["p_compelling", "hpd_length", *["magnitude_error"] * bool(result.focus.delta)]
        plots += [partial(contours, name=name, x=N_AXIS, y=GAMES_AXIS, at=at) for name in names]
        if result.null:
            plots.append(
                partial(contours, name="p_h0", x=N_AXIS, y=GAMES_AXIS, at=result.null.index)
            )
    plots += [partial(categories, x=x, at=at), *(partial(_bands, drawn=d) for d in result.drawn)]
    return figures.draw_each(figure, result, plots)


def _values(result: BanditDesign, axis: int) -> Array:
    return (result.n, result.games, result.delta)[axis]


def _label(result: BanditDesign, axis: int) -> str:
    difference = f"true difference δ in {figures.literal(result.experiment.compare)}"
    return ("n_max per group" if result.sequential else "n per group", "games", difference)[axis]


def _slice(values: Array, at: Index, *kept: int) -> Array:
    return values[tuple(slice(None) if axis in kept else at[axis] for axis in range(3))]


def _title(result: BanditDesign, title: str, at: Index, *kept: int) -> str:
    n, games, delta = (_values(result, axis)[k] for axis, k in enumerate(at))
    texts = f"n {'≤' if result.sequential else '='} {n}", f"{games} games", f"δ = {delta:g}"
    return f"{title}: {', '.join(text for axis, text in enumerate(texts) if axis not in kept)}"


def _target(result: BanditDesign, name: str) -> float | None:
    powers = dict.fromkeys(("p_h1", "p_h0", "p_compelling"), result.targets.power)
    return (powers | {"hpd_length": result.targets.length}).get(name)


def contours(result: BanditDesign, axes: Axes, name: str, x: int, y: int, at: Index) -> None:
    """Draw a measure over two axes of the grid, with the third held as in `at`."""
    from matplotlib.ticker import MaxNLocator

    values = np.ma.masked_invalid(_slice(result.measures[name].value, at, x, y).T)
    if not values.count():
        axes.set_axis_off()
        axes.set_title(f"{TITLES[name]}: undefined, as no study found H1")
        return
    # Colours span the values, but never so narrow a range that they show mere noise.
    grid, low, high = (_values(result, x), _values(result, y)), values.min(), values.max()
    span = max(0, min(low, 0.8 * high)), max(high, 0.01)
    levels = MaxNLocator(12, steps=[1, 2, 5, 10]).tick_values(*span)
    within = values.clip(levels[0], levels[-1])  # a rounding error past them would stay blank
    axes.figure.colorbar(axes.contourf(*grid, within, levels), ax=axes)
    if (target := _target(result, name)) and low < target < high:
        axes.contour(*grid, values, [target], colors=figures.H0_COLOUR, linewidths=2)
        axes.plot([], [], color=figures.H0_COLOUR, lw=2, label=f"target, {target:g}")
    if name == "p_compelling" and (best := result.best[at[DELTA_AXIS]]):
        label = "cheapest" if result.targets.priced else "smallest"
        axes.plot(best.n, best.games, "w*", ms=12, mec=figures.INK, clip_on=False, label=label)
    if axes.lines:
        axes.legend(loc="upper right", frameon=True, framealpha=0.9)
    axes.locator_params("x", integer=True)
    axes.set(xlabel=_label(result, x), ylabel=_label(result, y))
    axes.set_title(_title(result, TITLES[name], at, x, y))


def _curves(result: BanditDesign, axes: Axes, name: str, x: int) -> None:
    measure, along, at = result.measures[name], _values(result, x), result.focus.index
    for k in [at[DELTA_AXIS]] if x == DELTA_AXIS else range(result.delta.size):
        value, error = (_slice(a, (*at[:2], k), x) for a in (measure.value, measure.error))
        label = None if x == DELTA_AXIS else f"δ = {result.delta[k]:g}"
        (line,) = axes.plot(along, value, marker="os^D"[k % MOST_CURVES], ms=3.5, label=label)
        band = value - error, value + error
        axes.fill_between(along, *band, color=line.get_color(), alpha=0.2, lw=0)
    if target := _target(result, name):
        axes.axhline(target, color=figures.UNDECIDED_COLOUR, ls="--", lw=1, label="target")
    axes.set_ylim(0, 1.02 if name == "p_compelling" else None)
    axes.locator_params("x", integer=x != DELTA_AXIS)
    axes.set(xlabel=_label(result, x), ylabel=f"{TITLES[name]} ± 1 se")
    axes.set_title(_title(result, TITLES[name], at, x, DELTA_AXIS))
    if axes.get_legend_handles_labels()[0]:
        axes.legend()


def categories(result: BanditDesign, axes: Axes, x: int, at: Index) -> None:
    """Stack the shares of the evidence categories along one axis of the grid."""
    from matplotlib import cm, colormaps, colors

    shown = words.spaced(_values(result, x).size, 25)
    shares = _slice(result.measures["categories"].value, at, x)[shown]
    colours = colormaps["RdBu"](np.linspace(0.05, 0.95, shares.shape[1]))
    for share, top, colour in zip(shares.T, shares.cumsum(axis=1).T, colours, strict=True):
        axes.bar(range(len(shown)), share, bottom=top - share, color=colour, width=0.9)
    ticks = range(0, len(shown), -(-len(shown) // 7))
    axes.set_xticks(ticks, [f"{_values(result, x)[shown[tick]]:g}" for tick in ticks])
    axes.set(xlabel=_label(result, x), ylabel="share of studies", ylim=(0, 1))
    axes.set_title(_title(result, "Evidence", at, x))
    key = cm.ScalarMappable(colors.Normalize(0, len(colours)), colors.ListedColormap(colours))
    edges = [f"{bf:g}" if bf >= 1 else f"1/{1 / bf:g}" for bf in CATEGORY_EDGES]
    axes.figure.colorbar(key, ax=axes, label="BF10").set_ticks(range(1, len(colours)), labels=edges)


def _bands(result: BanditDesign, axes: Axes, drawn: str) -> None:
    power, edges = (
        result.focus.measures[f"compelling_by_{drawn}"],
        result.edges(drawn, result.focus.delta),
    )
    centres, width = (edges[1:] + edges[:-1]) / 2, 0.9 * (edges[1] - edges[0])
    axes.bar(centres, power.value, width, yerr=power.error, color=figures.H1_COLOUR)
    axes.axhline(result.targets.power, color=figures.UNDECIDED_COLOUR, ls="--", lw=1)
    name = figures.literal(drawn_name(result, drawn))
    axes.set(xlabel=name, ylabel=TITLES["p_compelling"], ylim=(0, 1.02))
    axes.set_title(_title(result, f"By {drawn}", result.focus.index))
