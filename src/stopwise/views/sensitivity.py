"""A design under narrower and wider priors."""

from typing import TYPE_CHECKING, Any

import numpy as np

from stopwise.planning.variations import PriorSensitivity
from stopwise.views import figures, units, words
from stopwise.views.design import describe_method, outcome_columns
from stopwise.views.design_plot import OUTCOMES, effects_of
from stopwise.views.hypotheses import short_prior
from stopwise.views.summary import Column, Summary, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def summarise(result: PriorSensitivity) -> Summary:
    chosen = result.designs[1]
    rows = [(w, d, effect) for w, d in result.designs.items() for effect in effects_of(d)]
    columns = [
        Column("width", "Width", [width for width, _, _ in rows], words.width),
        Column("prior", "Prior", [short_prior(design.test) for _, design, _ in rows]),
        Column(
            "effect",
            words.effect_label(chosen.test),
            [effect for _, _, effect in rows],
            words.describe_effect,
        ),
        *outcome_columns(*result.designs.values()),
    ]
    columns = units.with_differences(chosen.test, columns)
    return Summary(
        title="Sensitivity of the design to the prior",
        facts=[("Method", f"{describe_method(chosen)}; data as the test assumes")],
        tables=[Table("The same rule with the analysis prior half and twice as wide", columns)],
    )


def draw(result: PriorSensitivity, figure: "Figure") -> Any:
    axes = figures.panels(figure, 2, height=3)
    chosen = result.designs[1]
    widths = [words.width(width) for width in result.designs]
    for (name, label, _, _), panel in zip(OUTCOMES, axes, strict=False):
        panel.set_prop_cycle(color=figures.PALETTE[2:])  # the first two mean H1 and H0
        shares = np.array([np.ravel(getattr(design, name)) for design in result.designs.values()])
        for effect, line, marker in zip(effects_of(chosen), shares.T, "osD^", strict=False):
            panel.plot(widths, line, marker=marker, label=words.describe_effect(effect))
        panel.set(title=f"P({label})", xlabel="Width of the prior", ylim=(-0.03, 1.03))
    axes[1].legend(
        title=words.effect_label(chosen.test, "true"), bbox_to_anchor=(1, 1), loc="upper left"
    )
    return axes
