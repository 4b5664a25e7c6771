"""A planned rule in words, a table, a preregistration paragraph and plots."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from stopwise import catalog
from stopwise.engines.result import DesignResult
from stopwise.engines.truth import is_design_prior
from stopwise.views import figures, words
from stopwise.views.design import describe_method
from stopwise.views.summary import Column, Summary, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from stopwise.planning.plan import Plan


def summarise(plan: "Plan") -> Summary:
    test, rule, goal = plan.test, plan.rule, plan.goal
    results = _results(plan)
    cautions = [words.small_effect_caution(plan.at_small_effect)]
    if goal.smallest_effect is None and plan.at_small_effect.p_h0 > goal.max_false_h0:
        cautions[0] += " If such an effect matters, give it as `smallest_effect`."
    if (undecided := plan.at_null.p_inconclusive) > 0.5:
        cautions.append(
            f"Without an effect, {words.percent(undecided, plan.at_null.error)} of studies end "
            "undecided: the targets do not ask that a true H0 be found. If you need that, use "
            "sample-size to see what it takes."
        )
    looks = f"{words.describe_looks(test, rule)}, and stop {words.describe_stops(rule)}"
    return Summary(
        title="The cheapest rule that meets your targets",
        facts=[
            *words.facts(test),
            ("Targets", _targets(plan)),
            ("Method", describe_method(plan.at_effect)),
        ],
        sentences=[f"Look {looks}.", _rates(plan), _saving(plan)],
        tables=[_table(results)],
        cautions=cautions,
        methods=_preregistration(plan),
        data=lambda: {
            **catalog.record(test),
            "rule": rule.settings(),
            "targets": {
                "power": goal.power,
                "max_false_h1": goal.max_false_h1,
                "max_false_h0": goal.max_false_h0,
                "smallest_effect": goal.smallest_effect,
            },
            "results": [_record(truth, result) for truth, result in results.items()],
            "mean_n": plan.mean_n,
            "fixed": {"n": plan.fixed.first, "h1": plan.fixed.h1, "h0": plan.fixed.h0},
            "saving": plan.saving,
            "method": plan.at_effect.method,
            "preregistration": _preregistration(plan),
        },
    )


def draw(plan: "Plan", figure: "Figure") -> Any:
    axes = figures.panels(figure, 4, height=3.2)
    for panel, result in zip(axes, _results(plan).values(), strict=False):
        _draw_course(panel, plan, result)
    axes[0].legend(loc="upper left")
    sizes = [plan.fixed.first, *(result.expected_n for result in _results(plan).values())]
    labels = ["fixed n", *_results(plan)]
    bars = axes[3].barh(labels, sizes, color=[figures.UNDECIDED, *[figures.PALETTE[2]] * 3])
    axes[3].bar_label(bars, fmt="{:,.0f}", padding=3)
    axes[3].invert_yaxis()
    axes[3].margins(x=0.12)
    axes[3].set(title="Expected size of the study", xlabel=words.n_label(plan.test))
    return axes


def _draw_course(axes: Any, plan: "Plan", result: DesignResult) -> None:
    """Draw the share of studies that has stopped each way, against n."""
    end = 1.05 * plan.rule.schedule()[-1]
    for stops, colour, dashes, name in (
        (result.stop_h1, figures.H1, "-", "H1"),
        (result.stop_h0, figures.H0, "--", "H0"),
    ):
        shares = np.cumsum([0, *stops, 0])
        axes.step(
            [0, *result.looks, end],
            shares,
            dashes,
            where="post",
            c=colour,
            label=f"stopped for {name}",
        )
    axes.set(xlim=(0, end), ylim=(0, 1), xlabel=words.n_label(plan.test), ylabel="Share of studies")
    title = textwrap.fill(f"If {words.describe_truth(plan.test, result.effect)}", 48)
    axes.set_title(figures.literal(title))


def _results(plan: "Plan") -> dict[str, DesignResult]:
    return {
        "planned effect": plan.at_effect,
        "no effect": plan.at_null,
        "small effect": plan.at_small_effect,
    }


def _record(truth: str, result: DesignResult) -> dict[str, Any]:
    is_prior = is_design_prior(result.effect)
    return {
        "truth": truth,
        "effect": words.describe_effect(result.effect) if is_prior else float(result.effect),
        **{
            key: float(getattr(result, key))
            for key in ("p_h1", "p_h0", "p_inconclusive", "expected_n", "error")
        },
        "median_n": int(result.n_quantile(0.5)),
    }


def _table(results: dict[str, DesignResult]) -> Table:
    records = [_record(truth, result) for truth, result in results.items()]
    error = max(record["error"] for record in records)
    test = results["no effect"].test

    def chance(p: float) -> str:
        return words.probability(p, error, 4)

    layout: dict[str, tuple[str, Any]] = {
        "truth": ("Truth", str),
        "effect": (words.effect_label(test), words.describe_effect),
        "p_h1": ("P(H1)", chance),
        "p_h0": ("P(H0)", chance),
        "p_inconclusive": ("P(no decision)", chance),
        "expected_n": (f"Mean {words.n_label(test)}", "{:,.1f}".format),
        "median_n": ("Median n", "{:,}".format),
    }
    columns = [Column(k, head, [r[k] for r in records], show) for k, (head, show) in layout.items()]
    return Table("How studies end", columns)


def _targets(plan: "Plan") -> str:
    goal = plan.goal
    smallest = "" if goal.smallest_effect is None else f" (also at {goal.smallest_effect:g})"
    return (
        f"power {100 * goal.power:g}% if {words.describe_truth(plan.test, goal.effect)}; "
        f"false H1 at most {100 * goal.max_false_h1:g}%; "
        f"false H0 at most {100 * goal.max_false_h0:g}%{smallest}"
    )


def _rates(plan: "Plan") -> str:
    real, null = plan.at_effect, plan.at_null
    return (
        f"If {words.describe_truth(plan.test, plan.goal.effect)}, this rule stops for H1 in "
        f"{words.percent(real.p_h1, real.error)} of studies and wrongly for H0 in "
        f"{words.percent(real.p_h0, real.error)}. If there is no effect, it stops for H0 in "
        f"{words.percent(null.p_h0, null.error)} and wrongly for H1 in "
        f"{words.percent(null.p_h1, null.error)}."
    )


def _saving(plan: "Plan") -> str:
    mean = words.size(plan.test, round(plan.mean_n, 1))
    return (
        f"On average over those two cases it needs n = {mean}, {abs(plan.saving):.0%} "
        f"{'fewer' if plan.saving >= 0 else 'more'} than the {plan.fixed.first:,} of a fixed-n "
        "design with the same guarantees."
    )


def _preregistration(plan: "Plan") -> str:
    test, small = plan.test, plan.at_small_effect
    studies = plan.at_effect.studies
    how = f"estimated from {studies:,} simulated studies each" if studies else "computed exactly"
    return (
        f"{words.methods(test, plan.rule)} The rule was chosen to minimise the expected sample "
        f"size under these targets: {_targets(plan)}. {_rates(plan)} The expected sample size is "
        f"{plan.at_effect.expected_n:,.1f} in the first case and "
        f"{words.size(test, round(float(plan.at_null.expected_n), 1))} in the second. If "
        f"{words.describe_truth(test, plan.small_effect)}, a small effect, the rule stops for H0 "
        f"in {words.percent(small.p_h0, small.error)} of studies. These figures were {how} with "
        f"{words.software()}."
    )
