"""An estimate that allows for the stopping rule, in words."""

import numpy as np

from stopwise import catalog
from stopwise.arrays import Array
from stopwise.monitoring.adjusted import AdjustedEstimate
from stopwise.views import figures, words
from stopwise.views.figures import Figure
from stopwise.views.hypotheses import in_units, raw_difference, raw_unit
from stopwise.views.summary import Column, Json, Summary, Table, pick

_HEADINGS = {"observed": "Observed", "median": "Adjusted", "lower": "From", "upper": "To"}


def summarise(found: AdjustedEstimate) -> Summary:
    test, end = found.test, found.end
    columns = [Column(key, name, [getattr(found, key)], _show) for key, name in _HEADINGS.items()]
    caption = f"{words.effect_label(test)}, with a {100 * found.level:g}% confidence interval"
    return Summary(
        title="Adjusted estimate",
        facts=[*words.facts(test, found.rule, observed=True), ("Ended", words.describe_state(end))],
        sentences=[sentence(found)],
        tables=[Table(caption, columns)],
        methods=(
            f"{words.methods(test, found.rule, observed=True)} The study ended at "
            f"{words.describe_state(end)}. {sentence(found)} Outcomes were ordered by their "
            f"observed effect (Emerson and Fleming, 1990), with {words.software()}."
        ),
        data=lambda: {
            **catalog.record(test),
            "rule": found.rule.settings(),
            "statistics": dict(end.statistics),
            **data(found),
        },
    )


def _show(x: float) -> str:
    return words.number(x, 3).replace("inf", "∞")


def sentence(found: AdjustedEstimate) -> str:
    text = (
        f"Allowing for the stopping rule, the median-unbiased estimate of "
        f"{found.test.model.effect_name} is {_show(found.median)}"
        f"{in_units(found.test, found.median, brackets=False)} (observed: "
        f"{_show(found.observed)}), with a {100 * found.level:g}% confidence interval from "
        f"{_show(found.lower)} to {_show(found.upper)}"
        f"{in_units(found.test, found.lower, found.upper)}."
    )
    if found.end.sizes != found.test.model.sizes(found.n):
        text += " That is approximate, as it takes the groups to have had their planned sizes."
    return text


def data(found: AdjustedEstimate) -> Json:
    raw = {f"raw_{key}": raw_difference(found.test, getattr(found, key)) for key in _HEADINGS}
    return pick(found, *_HEADINGS, "level", "n") | (raw if raw_unit(found.test) else {})


def draw(found: AdjustedEstimate, figure: Figure) -> Array:
    (axes,) = panels = figures.panels(figure, 1, height=2.4)
    far = 4 * (1 + abs(found.observed))
    ends = np.nan_to_num([found.lower, found.upper], neginf=-far, posinf=far)
    axes.axvline(found.test.null_effect, color=figures.UNDECIDED_COLOUR, lw=0.8)
    axes.plot(ends, [0, 0], color=figures.H1_COLOUR, lw=2)
    axes.plot([found.median], [0], "o", color=figures.H1_COLOUR)
    axes.plot([found.observed], [1], "o", color=figures.INK)
    axes.set_yticks([0, 1], [f"adjusted, {100 * found.level:g}%", "observed"])
    axes.set(title="The effect, allowing for the stopping rule", ylim=(-0.7, 1.7))
    figures.effect_axis(axes, found.test)
    return panels
