"""What every plot shares: colours, panels, the Bayes factor axis and saving.

Matplotlib is imported inside the functions, so that a view that only prints does not load it.
"""

import base64
import io
import math
import textwrap
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

import numpy as np

from stopwise.arrays import Array, Numeric
from stopwise.evidence.test import Test
from stopwise.presentable import Presentable
from stopwise.rule import Rule
from stopwise.views import hypotheses, words

if TYPE_CHECKING:
    import matplotlib.axes
    import matplotlib.figure

Axes: TypeAlias = "matplotlib.axes.Axes"
Figure: TypeAlias = "matplotlib.figure.Figure"
R = TypeVar("R")

# Okabe and Ito's palette, which stays distinct under colour blindness.
H1_COLOUR, H0_COLOUR, UNDECIDED_COLOUR, INK = "#0072B2", "#D55E00", "#8C8C8C", "#222222"
PALETTE = (H1_COLOUR, H0_COLOUR, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", INK)
GAVE_UP_COLOUR = PALETTE[4]
ENDINGS = {
    "p_h1": ("H1", H1_COLOUR, "-"),
    "p_h0": ("H0", H0_COLOUR, "--"),
    "p_inconclusive": ("inconclusive", UNDECIDED_COLOUR, ":"),
    "p_gave_up": ("gave up", GAVE_UP_COLOUR, "-."),
}
"""The label, colour and dashes of each way in which studies end."""
FORMATS = ("png", "svg", "pdf")
WIDTH = 10.0
_OURS = "stopwise"
_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#666666",
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "font.size": 10,
    "image.cmap": "cividis",
    "legend.columnspacing": 1,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.linewidth": 1.8,
}


def plot(draw: Callable[[R, Figure], Array], result: R, figure: "Figure | None") -> Array:
    """Call ``draw(result, figure)`` in our style, on a new pyplot figure unless given one."""
    import matplotlib

    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(WIDTH, 4.2), layout="constrained", gid=_OURS)
    with matplotlib.rc_context(_STYLE):
        axes = draw(result, figure)
    test = getattr(result, "measure", getattr(result, "test", None))  # a p-value has no prior
    if figure.get_gid() == _OURS and isinstance(test, Test):
        _caption(figure, test, getattr(result, "rule", None))
    return axes


def _caption(figure: Figure, test: Test, rule: Rule | None) -> None:
    """Name the test, the prior and the rule, so that a plot can stand alone."""
    facts = dict(words.facts(test, rule, observed=True))
    facts["Test"] += f" ({test.alternative})" * bool(test.side)
    hidden = "" if test.null and "H0" not in facts else "H1"  # which names a null other than 0
    text = " ".join(f"{label}: {text}." for label, text in facts.items() if label != hidden)
    lines = textwrap.fill(literal(text, 500), int(16 * figure.get_figwidth()))
    figure.supxlabel(lines, x=0.01, ha="left", fontsize=8, color="#555555")


def image(result: Presentable, kind: str = "png", width: float = WIDTH, dpi: int = 150) -> bytes:
    """Return the plot of `result` as the bytes of a file, without pyplot or a display."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, 4.2), layout="constrained", gid=_OURS)
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # in a user's label; shown as a box
        result.plot(figure)
        if engine := figure.get_layout_engine():  # left to savefig, this would draw it all twice
            engine.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(file, format=kind, dpi=dpi)
    return file.getvalue()


def address(png: bytes) -> str:
    """Return a picture as an address that holds the picture itself."""
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def panels(figure: Figure, count: int, height: float = 3.7) -> Array:
    """Return an array of `count` axes: two abreast, or stacked in a narrow figure.

    A figure of our own grows to give each row `height` inches; a user's, or a
    subfigure, keeps its size.
    """
    columns = 1 if figure.bbox.width / figure.dpi < 7 else min(count, 2)
    rows = math.ceil(count / columns)
    if figure.get_gid() == _OURS:
        figure.set_figheight(rows * height)
    grid = figure.add_gridspec(rows, columns, wspace=0.06, hspace=0.07)
    places = [grid[index] for index in range(count - 1)]
    last = grid[rows - 1, (count - 1) % columns :]  # an odd one out fills its row
    return np.array([figure.add_subplot(place) for place in [*places, last]])


def draw_each(
    figure: Figure, result: R, draws: Sequence[Callable[[R, Axes], None]], height: float = 3.7
) -> Array:
    """Give each of `draws` a panel on which to draw `result`, and return the panels."""
    axes = panels(figure, len(draws), height)
    for draw, panel in zip(draws, axes, strict=True):
        draw(result, panel)
    return axes


def legend_below(axes: Axes, columns: int = 3, drop: float = 0.16) -> None:
    """Put the legend under the axes, with each label once."""
    handles, labels = axes.get_legend_handles_labels()
    if once := dict(zip(labels, handles, strict=True)):
        place = (0.5, -drop)
        axes.legend(once.values(), once, ncols=columns, loc="upper center", bbox_to_anchor=place)


def literal(text: object, most: int = 60) -> str:
    """Return a user's text so that Matplotlib draws it as it is, shortened to `most`."""
    shown = words.shortened(words.printable(text), most)
    # Dollars would start mathematics, and a legend skips a label that starts with an underscore.
    return (" " if shown.startswith("_") else "") + shown.replace("$", r"\$")


def wrapped(title: str) -> str:
    """Return a long title on lines that fit one of two panels."""
    return textwrap.fill(literal(title, 120), 42)


def effect_axis(axes: Axes, test: Test, prefix: str = "") -> None:
    """Label a horizontal axis of effects, with each tick's raw difference below it."""
    label, unit = words.effect_label(test, prefix), hypotheses.raw_unit(test)
    digits = 2 if test.model.layout.binary else 4

    def tick(x: float, _: float) -> str:
        return f"{x:.4g}\n({hypotheses.raw_difference(test, x):.{digits}g})".replace("-", "−")

    if unit:
        axes.xaxis.set_major_formatter(tick)
    axes.locator_params("x", nbins=5 if unit else 6)
    axes.set_xlabel(f"{label} ({unit})" if unit else label)


def ending_bars(axes: Axes, labels: Sequence[str], shares: Callable[[str], Array]) -> None:
    """Draw a bar for each of `labels`, divided by the `shares` of each ending such as "p_h1"."""
    rows, left = np.arange(len(labels)), np.zeros(len(labels))
    for key, hatch in {"p_h1": "", "p_inconclusive": "", "p_h0": "//"}.items():
        label, colour, _ = ENDINGS[key]
        axes.barh(rows, shares(key), left=left, color=colour, hatch=hatch, label=label)
        left = left + shares(key)
    axes.set_yticks(rows, labels)
    axes.invert_yaxis()
    axes.set(xlabel="Probability", xlim=(0, 1))


def ranges(
    axes: Axes, n: Array, lower: Numeric, upper: Numeric, colour: str, label: str, width: float
) -> None:
    """Draw a vertical bar at each `n` where the range from `lower` to `upper` is not empty."""
    lower, upper, n = np.broadcast_arrays(lower, upper, n)
    if (there := lower < upper).any():
        axes.vlines(n[there], lower[there], upper[there], colour, lw=width, label=label)


def bf_axis(axes: Axes, which: Literal["x", "y"] = "y") -> None:
    """Label an axis that holds log BF10 with Bayes factors. Call it after drawing."""
    axis = axes.yaxis if which == "y" else axes.xaxis
    low, high = axis.get_view_interval()
    ticks = [tick for tick in _bf_ticks(low, high) if low <= tick <= high]
    axis.set_ticks(ticks, [_bf_tick_label(tick) for tick in ticks])
    axis.set_label_text("BF10 (log scale)")


def _bf_ticks(low: float, high: float) -> list[float]:
    from matplotlib.ticker import MaxNLocator

    decade = math.log(10)
    if high - low > 4.2 * decade:
        exponents = MaxNLocator(7, integer=True).tick_values(low / decade, high / decade)
        return [exponent * decade for exponent in exponents]
    reach = np.array([max(low, -high, 0), max(-low, high)])
    first = math.floor(reach[0] / decade)
    if high - low < 1.2:
        even = MaxNLocator(8, steps=[1, 2, 5]).tick_values(*np.exp(reach - first * decade))
        sizes = [math.log(step) + first * decade for step in even if step > 0.999]
    else:
        steps = (1, 3) if high - low > 3 else (1, 1.5, 2, 3, 5)
        sizes = [math.log(step) + k * decade for k in range(first, first + 6) for step in steps]
    return sorted({sign * size for size in sizes for sign in (1, -1)})


def _bf_tick_label(log_bf: float) -> str:
    size = words.bf_value(abs(log_bf), 3).replace("0e+", "e").replace(".0e", "e").replace("e+", "e")
    return size if log_bf > -1e-9 else f"1/{size}"


def thresholds(axes: Axes, rule: Rule | None) -> None:
    """Mark BF10 = 1, and the bounds of `rule`, on a vertical axis of log BF10 against n."""
    axes.axhline(0, color=UNDECIDED_COLOUR, linewidth=0.8)
    if rule is None:
        return
    looks = rule.schedule() if rule.by_look else np.array([rule.first])
    h0, h1, lower, upper = rule.bounds(looks)
    lines = (h1, H1_COLOUR, "--", "H1", "BF10"), (h0, H0_COLOUR, "-.", "H0", "BF01")
    for level, colour, dashes, name, ratio in lines:
        if np.isfinite(level).all() and not np.ptp(level):
            label = f"stop for {name}: {ratio} ≥ {words.bf_value(abs(level[0]))}"
            axes.axhline(level[0], c=colour, ls=dashes, lw=1.2, label=label)
        elif np.isfinite(level).any():
            shown = np.where(np.isfinite(level), level, np.nan)
            axes.plot(
                looks, shown, c=colour, ls=dashes, lw=1.2, marker="_", label=f"stop for {name}"
            )
    lower, upper = np.clip([lower, upper], np.maximum(h0, -4), np.minimum(h1, 4))
    ranges(axes, looks, lower, upper, GAVE_UP_COLOUR, "give up", 4)
