"""A plan or a sample size for several hypotheses."""

from dataclasses import replace

from stopwise.arrays import Array
from stopwise.planning.joint import JointPlan
from stopwise.views import words
from stopwise.views.figures import Figure
from stopwise.views.joint import design, shared
from stopwise.views.registered import with_data_plan
from stopwise.views.summary import Summary


def summarise(plan: JointPlan) -> Summary:
    summary, n = design.summarise(plan.at_effect), words.size(shared.counted(plan.test), plan.n)
    target = f"a power of {100 * plan.power:g}%"
    title = "Sample size"
    answer = f"A fixed n of {n} has {target} for the hypotheses together."
    if plan.rule != plan.fixed:
        title = "Plan"
        answer = (
            f"The rule reaches {target} by n = {n}. One look with the same thresholds and power "
            f"would need {plan.fixed.first:,}."
        )
    found = {"n": plan.n, "fixed_n": plan.fixed.first, "mean_n": plan.mean_n}
    summary = replace(
        summary,
        title=f"{title} for several hypotheses (simulated)",
        sentences=[answer, *summary.sentences],
        methods=f"{summary.methods} {answer}",
        data=lambda: {**found, "target_power": plan.power, **design.data(plan.at_effect)},
    )
    return with_data_plan(summary, plan.study) if plan.study else summary


def draw(plan: JointPlan, figure: Figure) -> Array:
    return design.draw(plan.at_effect, figure)
