"""A design under narrower and wider priors."""

import numpy as np

from stopwise.arrays import Array
from stopwise.planning.variations import PriorSensitivity
from stopwise.views import figures, outcomes, words
from stopwise.views.hypotheses import short_prior
from stopwise.views.summary import Column, Summary, Table


def summarise(result: PriorSensitivity) -> Summary:
    chosen, designs = result.designs[1], result.designs.items()
    rows = [(w, short_prior(one.test), x) for w, one in designs for x in outcomes.effects_of(one)]
    widths, priors, effects = zip(*rows, strict=True)
    columns = [
        Column("width", "Width", widths, words.width),
        Column("prior", "Prior", priors),
        *outcomes.effect_columns(chosen.test, effects),
        *outcomes.columns(*result.designs.values()),
    ]
    return Summary(
        title="Sensitivity of the design to the prior",
        facts=[("Method", f"{outcomes.method(chosen)}; data as the test assumes")],
        tables=[Table("The same rule with the analysis prior half and twice as wide", columns)],
    )


def draw(result: PriorSensitivity, figure: figures.Figure) -> Array:
    axes, chosen = figures.panels(figure, 2, height=3), result.designs[1]
    widths = [words.width(width) for width in result.designs]
    for (key, (label, *_)), panel in zip(figures.ENDINGS.items(), axes, strict=False):
        panel.set_prop_cycle(color=figures.PALETTE[2:])  # the first two mean H1 and H0
        lines = np.transpose([outcomes.joined(key, one) for one in result.designs.values()])
        for effect, line, marker in zip(outcomes.effects_of(chosen), lines, "osD^", strict=False):
            panel.plot(widths, line, marker=marker, label=words.describe_effect(effect))
        panel.set(title=f"P({label})", xlabel="Width of the prior", ylim=(-0.03, 1.03))
    title = words.effect_label(chosen.test, "true")
    axes[1].legend(title=title, bbox_to_anchor=(1, 1), loc="upper left")
    return axes
