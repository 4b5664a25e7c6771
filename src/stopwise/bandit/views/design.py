"""A bandit design analysis in words."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from stopwise.bandit.behaviour.agents import Parameter, usual_values
from stopwise.bandit.inference.analyses import FEWEST
from stopwise.bandit.inference.summaries import prior_scales
from stopwise.bandit.planning.experiment import Experiment, averages
from stopwise.bandit.planning.result import BanditDesign
from stopwise.bandit.planning.simulation import MonteCarloMean
from stopwise.bandit.views import design_tables as tables
from stopwise.bandit.views import words as bandit
from stopwise.bandit.views.design_plot import draw
from stopwise.rule import Range
from stopwise.views import words
from stopwise.views.summary import Json, Summary, pick, records

__all__ = ["draw", "summarise"]
TRUNCATED = 0.15
"""The share of delta that truncation may take before it is pointed out."""


def summarise(result: BanditDesign) -> Summary:
    experiment, rule, sentences = result.experiment, result.rule, list(_sentences(result))
    analysis, kept = (
        bandit.ANALYSIS_WORDS[experiment.analysis],
        bandit.LIKELIHOOD_WORDS[experiment.likelihood],
    )
    studies = words.counted(result.studies, "study", "studies")
    facts = {
        "Task": bandit.describe_task(experiment.task),
        "Agent": bandit.describe_agent(experiment.agent),
        "Analysis": f"{analysis}, of {kept}",
        "Priors": bandit.describe_priors(experiment.agent, experiment.analysis),
        "Truth": "; ".join(_truth(result.experiment)),
        "Decides": bandit.describe_rule(rule) if result.sequential else words.describe_stops(rule),
        "Simulated": f"{studies} for each design, seed {result.seed}",
    }
    return Summary(
        "Design analysis of a bandit experiment (simulated)",
        list(facts.items()),
        sentences,
        tables.every(result),
        list(_cautions(result)),
        f"The task has {facts['Task']}. The fitted agent is {facts['Agent']} from {kept}. The "
        f"groups are compared on {experiment.compare} by an analysis that is {analysis}, with "
        "group means that are independent under H1 and equal under H0. The priors are "
        f"{facts['Priors']}. The study decides {facts['Decides']}. Following Schreiber, Hewitt, "
        f"Seymour and Yoshida (2026), the design was analysed with {words.software()} by "
        f"simulation ({facts['Simulated']}), where {facts['Truth']}. {' '.join(sentences)}",
        lambda: _data(result),
    )


def _truth(experiment: Experiment) -> Iterator[str]:
    name, truth, true = experiment.compare, experiment.truth, experiment.true_parameter
    if (baseline := experiment.baseline) is None:
        low, high = true.usual
        yield f"the groups' means of {name} lie anywhere from {low:g} to {high:g}, delta apart"
    else:
        average = _truncated(true, (baseline, baseline), experiment.sds)
        yield f"mean {name} is {baseline:g} in group 1{average} and delta more in group 2"
    yield f"people vary with an sd {_span(experiment.sds)}"
    for other, (centre, sd) in experiment.others.items():
        average = _truncated(truth.parameters[other], centre, sd)
        yield f"{other} has a mean {_span(centre)}{average} and an sd {_span(sd)} in both groups"
    for other, value in usual_values(truth).items():
        if other not in (name, *experiment.others):
            yield f"{other} is {value:g}"
    if truth != experiment.agent:
        yield f"people really follow {bandit.agent_name(truth)}"


def _truncated(parameter: Parameter, centre: Range, sd: Range) -> str:
    """Say what people average, if their centre and sd are fixed and it is not that centre."""
    average = averages(parameter, np.array(centre[0]), np.array(sd[0]))
    if np.ptp(centre) or np.ptp(sd) or abs(average - centre[0]) < parameter.step:
        return ""
    return f" (people average {average:.3g} after truncation)"


def _span(ends: Range) -> str:
    low, high = ends
    return f"of {low:.3g}" if low == high else f"drawn from {low:.3g} to {high:.3g}"


def _percent(share: MonteCarloMean) -> str:
    return words.percent(float(share.value), share.error)


def _sentences(result: BanditDesign) -> Iterator[str]:
    focus, measures = result.focus, result.focus.measures
    design, target = tables.design_name(result), f"{100 * result.targets.power:g}% power"
    truth = f"a difference of {focus.delta:g}" if focus.delta else "no difference"
    opening = f"With {truth}, {design} give"
    if not result.best[focus.index[2]]:
        opening = f"No design here has {target}. {opening}"
    elif result.n.size * result.games.size > 1:
        kind = "cheapest" if result.targets.priced else "smallest"
        opening = f"With {truth}, the {kind} design here with {target} is {design}. It gives"
    cost = f", at a cost of {words.number(focus.cost)}" if focus.cost else ""
    yield (
        f"{opening} compelling evidence (for {'H1' if focus.delta else 'H0'}) in "
        f"{_percent(measures['p_compelling'])} of studies and misleading evidence in "
        f"{_percent(measures['p_misleading'])}{cost}."
    )
    if result.sequential:
        yield f"On average it stops at {measures['expected_n'].value:.1f} per group."
    if null := result.null:
        h0, h1 = (_percent(null.measures[name]) for name in ("p_h0", "p_h1"))
        shares = f"for H0 in {h0} of studies, and for H1 in {h1}"
        yield f"With no difference, it gives evidence {shares}."
    for drawn in filter(result.matters, result.drawn):
        power, bands = measures[f"compelling_by_{drawn}"], tables.band_names(result, drawn)
        ends = int(power.value.argmax()), int(power.value.argmin())
        best, worst = (f"{_percent(power[k])} when it is {bands[k]}" for k in ends)
        name = tables.drawn_name(result, drawn)
        yield f"Much depends on {name}: evidence is compelling in {best}, but in {worst}."


def _cautions(result: BanditDesign) -> Iterator[str]:
    experiment, delta, measures = result.experiment, result.focus.delta, result.focus.measures
    if experiment.analysis == "pooled":
        yield bandit.POOLED
    if delta and measures["p_h0"].value > 0.05:
        yield (
            "Evidence for H0 does not show that the groups are the same: with a real difference of "
            f"{delta:g}, this design gives it in {_percent(measures['p_h0'])} of studies, because "
            "the prior under H1 allows far larger differences."
        )
    if result.rule.first < FEWEST:
        passed_over = not result.sequential and result.n[-1] >= FEWEST
        yield bandit.SMALL_GROUP_CAUTION + (
            " So no such design is recommended." if passed_over else ""
        )
    if result.outside_prior:
        yield bandit.outside_prior("means", experiment.compare)
    if experiment.analysis == "hierarchical" and experiment.sds[1] > experiment.parameter.widest_sd:
        problem = "People differ more than the prior on their sd allows, which inflates evidence"
        yield f"{problem} for H1. {bandit.widen_sd(experiment.compare, experiment.parameter)}"
    average = measures["average_difference"].value
    if abs(average - delta) > TRUNCATED * abs(delta) + 1e-9:
        yield (
            "Means and delta are those of normal distributions, which the limits of "
            f"{experiment.compare} then truncate: a delta of {delta:g} puts people's averages "
            f"{average:.2g} apart."
        )
    drawn = [f"`{name}`" for name in result.drawn]
    drawn += [name for name in experiment.others if name not in experiment.population]
    if drawn:
        problem = f"These results average over the values of {words.listing(drawn)}"
        yield f"{problem}, which you did not state. Real choices in `pilot` settle them."


def _data(result: BanditDesign) -> Json:
    experiment, columns = result.experiment, tables.columns(result)
    for drawn in ("baseline", "sd"):
        edges = [result.edges(drawn, delta) for delta in result.delta]
        columns[f"{drawn}_edges"] = np.repeat(edges, result.n.size * result.games.size, axis=0)
    return bandit.simulated_data(experiment.task, experiment.agent, experiment.truth) | {
        **pick(experiment, "compare", "sd", "baseline", "population", "analysis", "likelihood"),
        **pick(result.rule, "h1", "h0"),
        "looks": result.rule.schedule() if result.sequential else None,
        "targets": asdict(result.targets),
        "method": "simulation",
        **pick(result, "studies", "seed"),
        "category_names": tables.CATEGORIES,
        "prior_scales": prior_scales(experiment.parameter),
        "results": records(columns),
        "smallest_n": records(tables.smallest(result)),
        "best": [pick(x, "n", "games", "delta", "p_compelling", "cost") for x in result.best if x],
    }
