"""Fitted agents in words and tables."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from itertools import compress, zip_longest

import numpy as np

from stopwise.bandit.fitting.fit import Fit, FittedAgent
from stopwise.bandit.inference.analyses import FEWEST
from stopwise.bandit.inference.summaries import Estimate, prior_scales
from stopwise.bandit.views import words as bandit
from stopwise.bandit.views.fit_plot import behaviours, draw, draw_groups, group_names
from stopwise.views import words
from stopwise.views.summary import Column, Json, Summary, Table, pick, records

__all__ = ["draw", "draw_groups", "summarise"]
INEXACT = 0.1
SD_AT_EDGE = 0.9
_MODELS = {
    "hierarchical": "Every free parameter has a truncated normal distribution between people, "
    "whose centre and sd are estimated jointly with those of the others.",
    "pooled": "The other parameters are integrated out person by person.",
}
_bayes_factor = partial(words.bayes_factor, digits=3)


def summarise(result: Fit) -> Summary:
    facts, sentences = dict(_facts(result)), list(_sentences(result))
    cautions = [*result.trials.notes, *_on_comparison(result), *_on_behaviour(result)]
    cautions += [text for name in result.best.groups for text in _on_prior(result, name)]
    tables = _people, _groups, _associations, _agents, _behaviour, _by_prior
    return Summary(
        "Agents fitted to bandit choices",
        list(facts.items()),
        sentences,
        [found for table in tables if (found := table(result))],
        cautions,
        f"The choices of {facts['Data']} were fitted with {words.software()}. The agent is "
        f"{facts['Agent']}. The priors are {facts['Priors']}. The analysis is {facts['Analysis']}. "
        f"{_MODELS[result.analysis]} {' '.join(sentences)}",
        lambda: _data(result) | {"cautions": cautions},
    )


def _facts(result: Fit) -> Iterator[tuple[str, str]]:
    trials, agent = result.trials, result.best.agent
    people = words.counted(len(trials.subjects) // (1 + trials.paired), "person", "people")
    sizes = trials.games.first[-1], trials.choices.sum(), trials.missed.sum()
    counts = map(words.counted, sizes, ("game", "free choice", "missed response"))
    yield "Data", f"{people}{' in two sessions' * trials.paired} ({', '.join(counts)})"
    yield "Columns", ", ".join(k if k == x else f"{k}: {x}" for k, x in trials.columns.items())
    yield "Arms", f"{', '.join(trials.arms)}; values start each game at {trials.start:g}"
    changes = ["counted as losses"] * trials.losses
    changes += [f"divided by {abs(trials.unit):g}, the largest in size"] * (abs(trials.unit) != 1)
    if changes:
        yield "Outcomes", words.listing(changes)
    yield "Agent", bandit.describe_agent(agent)
    yield "Priors", bandit.describe_priors(agent, result.analysis)
    yield "Analysis", bandit.ANALYSIS_WORDS[result.analysis]


def _interval(result: Fit, name: str, estimate: Estimate, *at: int) -> str:
    """Return "mean [lower, upper]", on the scale of the parameter `name`."""
    show = bandit.decimals(result.best.agent.parameters[name])
    mean, lower, upper = (show(x[at]) for x in (estimate.mean, estimate.lower, estimate.upper))
    return f"{mean} [{lower}, {upper}]"


def _correlation(r: Estimate) -> str:
    return f"{r.mean:.2f} [{r.lower:.2f}, {r.upper:.2f}]"


def _sentences(result: Fit) -> Iterator[str]:
    name, groups, each = result.compare, result.trials.groups, result.best.groups
    if result.log_lead is not None:
        lead = f"{words.bf_value(result.log_lead, 3)} times as well as the next"
        yield f"Of {len(result.models)} agents, this one explains the choices best: {lead}."
    if result.log_bf is None:
        means = [f"{k} {_interval(result, k, x.averages, 0)}" for k, x in each.items()]
        yield f"The averages, with 95% HPD intervals, are {words.listing(means)}."
    else:
        h1 = f"H1 is that {words.listing(groups)} differ in average {name}"
        within = ", within people" * result.trials.paired
        yield f"{h1}{within}. {words.evidence_sentence(result.log_bf)}"
    if difference := each[name].difference:
        yield (
            f"Under H1 the difference of the averages, {groups[1]} minus {groups[0]}, is "
            f"{_interval(result, name, difference)} (posterior mean and 95% HPD interval)."
        )
    if association := result.associations.get(name):
        yield (
            f"The correlation of {name} with {result.trials.columns['covariate']}"
            f"{', within groups,' * (len(groups) > 1)} is {_correlation(association.correlation)}: "
            f"{_bayes_factor(association.log_bf)}, {words.evidence(association.log_bf)}."
        )


# Tables


def _people(result: Fit) -> Table:
    trials, best = result.trials, result.best
    columns, extra = [Column("subject", "subject", trials.subjects)], []
    if trials.groups:
        columns.append(Column("group", "group", [trials.groups[k] for k in trials.group]))
    columns += [
        Column("choices", "choices", trials.choices),
        Column("missed", "missed", trials.missed),
    ]
    for name, estimate in best.people.items():
        show = bandit.decimals(best.agent.parameters[name])
        columns.append(Column(name, name, estimate.median, show))
        extra += [Column(f"{name}_{k}", k, x) for k, x in asdict(estimate).items() if k != "median"]
    extra.append(Column("log_evidence", "log evidence", best.log_evidence))
    shrunk = ", shrunk towards their group" * (result.analysis == "hierarchical")
    shown = words.spaced(len(trials.subjects), 10)
    return Table(f"Each person's posterior medians{shrunk}", columns, shown, extra)


def _groups(result: Fit) -> Table:
    rows, groups = [], group_names(result)
    for name, found in result.best.groups.items():
        averages = [_interval(result, name, found.averages, k) for k in range(len(groups))]
        spreads = (found.sd, ""), (found.sd_within, " within people")
        sds = [_interval(result, name, sd) + label for sd, label in spreads if sd]
        verdict = [] if found.log_bf is None else [_bayes_factor(found.log_bf)]
        rows += [(name, *row) for row in zip_longest(groups, averages, sds, verdict, fillvalue="")]
    headings = {key: key for key in ("parameter", "group", "average")}
    headings["sd"] = "sd before truncation"
    if result.log_bf is not None:
        headings["evidence"] = "they differ?"
    columns = map(Column, headings, headings.values(), zip(*rows, strict=True))
    return Table("Groups: posterior means and 95% HPD intervals", list(columns))


def _associations(result: Fit) -> Table | None:
    if not (found := result.associations):
        return None
    columns = [
        Column("parameter", "parameter", list(found)),
        Column("slope", "change for one sd", [_interval(result, k, found[k].slope) for k in found]),
        Column("r", "correlation", [_correlation(x.correlation) for x in found.values()]),
        Column("log_bf10", "related?", [x.log_bf for x in found.values()], _bayes_factor),
    ]
    covariate = result.trials.columns["covariate"]
    return Table(f"With {covariate}: posterior means and 95% HPD intervals", columns)


def _agents(result: Fit) -> Table:
    models, name, guessing = result.models, result.compare, result.log_evidence_of_guessing.sum()
    agents = [*(bandit.short_name(x.agent) for x in models), "guessing"]
    evidence = [*(x.log_marginal for x in models), guessing]
    columns = [
        Column("agent", "free parameters", agents),
        Column("log_evidence", "log marginal likelihood", evidence, "{:,.1f}".format),
        Column("error", "numerical error", [*(x.error for x in models), 0], "{:.2f}".format),
        Column("best_for", "best for (people)", result.best_for),
    ]
    if result.log_bf is not None:
        log_bfs = [*(x.groups[name].log_bf for x in models), None]
        columns.append(Column("log_bf10", f"a difference in {name}?", log_bfs, _bayes_factor))
    return Table("Agents", columns)


def _behaviour(result: Fit) -> Table:
    names, shares = behaviours(result)
    columns = [
        Column("behaviour", "behaviour", names),
        bandit.fixed("observed", "observed", shares.observed),
        bandit.fixed("fitted", "fitted", shares.fitted),
        bandit.fixed("error", "standard error", shares.error),
    ]
    return Table("Observed behaviour, and the best agent's predictions one trial ahead", columns)


def _by_prior(result: Fit) -> Table | None:
    best, name = result.best, result.compare
    if (others := best.groups[name].log_bf_by_prior) is None:
        return None
    priors = Column("prior", "prior", bandit.prior_names(best.agent.parameters[name]))
    log_bfs = Column("log_bf10", "Bayes factor", [*others, result.log_bf], _bayes_factor)
    return Table(f"Prior sensitivity of the difference in {name}", [priors, log_bfs])


# Cautions


def _players(result: Fit) -> str:
    unit = ("session", "sessions") if result.trials.paired else ("person", "people")
    return words.counted(len(result.trials.subjects), *unit)


def _on_comparison(result: Fit) -> Iterator[str]:
    trials = result.trials
    if result.analysis == "pooled":
        yield bandit.POOLED
    if trials.paired and "group" in trials.columns:
        yield (
            f"Everyone is in both groups of column {trials.columns['group']!r}, so these are "
            "compared as two sessions of the same people. If they are different people, give them "
            "different names."
        )
    if len(trials.groups) == 1:
        yield f"Everyone is in group {trials.groups[0]!r}, so no groups are compared."
    elif trials.groups and np.bincount(trials.group).min() < FEWEST:
        yield bandit.SMALL_GROUP_CAUTION
    if (error := result.best.log_bf_error[result.compare]) > INEXACT:
        yield f"The numerical error of log BF10 is about {error:.2g}."
    error = sum(model.error for model in result.models[:2])
    if result.log_lead is not None and error > max(INEXACT, result.log_lead / 2):
        lead = f"lead over the next, {result.log_lead:.2g} in log marginal likelihood,"
        yield f"The best agent's {lead} is uncertain: its numerical error is about {error:.2g}."


def _on_behaviour(result: Fit) -> Iterator[str]:
    if result.check.backwards:
        fix = "better, leave out" if result.trials.losses else "worse, as when 1 marks a shock, set"
        problem = "People stay with an arm more often after a poor outcome than after a good one."
        yield f"{problem} If a higher outcome is {fix} `losses`."
    if result.guessers:
        yield f"Guessing beats the best agent for {result.guessers:,} of {_players(result)}."
    names, shares = behaviours(result)
    if missed := list(compress(names, shares.misfit)):
        yield f"The best agent misjudges how often people {words.listing(missed)}."
    if result.check.favourite.misfit.any():
        yield "The best agent misjudges how choices change in the course of a game."


def _on_prior(result: Fit, name: str) -> Iterator[str]:
    parameter, sd = result.best.agent.parameters[name], result.best.groups[name].sd
    for edge, count in result.best.piles(name).items():
        natural = min(abs(edge - end) for end in parameter.support) <= parameter.step * 1.001
        fix = "The agent may not suit them." if natural else "Try wider `ranges`."
        peaks = f"the likelihood peaks at {edge:g} for {count:,} of {_players(result)}"
        yield f"Estimates of {name} pile up at the edge of its prior: {peaks}. {fix}"
    if sd and sd.median > SD_AT_EDGE * parameter.widest_sd:
        risk = "" if result.log_bf is None else ", and evidence for a difference may be overstated"
        yield (
            f"The sd of {name} between people is near the top of its prior, so people may differ "
            f"more than the model allows{risk}. {bandit.widen_sd(name, parameter)}"
        )


# JSON


def _parameter_data(result: Fit, model: FittedAgent, name: str) -> Json:
    found, groups = model.groups[name], {"group": group_names(result)}
    values = asdict(found)
    return {
        **{key: records(groups | values[key]) for key in ("centres", "averages")},
        **{key: values[key] for key in ("sd", "sd_within", "difference")},
        "log_bf10": found.log_bf,
        "error": None if found.log_bf is None else model.log_bf_error[name],
        "prior_scales": prior_scales(model.agent.parameters[name]),
        "log_bf10_by_prior": found.log_bf_by_prior,
        "at_edge": dict(zip(("low", "high"), model.at_edge[name], strict=True)),
    }


def _data(result: Fit) -> Json:
    trials, check, (names, shares) = result.trials, result.check, behaviours(result)
    agents = [
        {
            "agent": bandit.agent_data(model.agent),
            "log_evidence": model.log_marginal,
            "error": model.error,
            "parameters": {name: _parameter_data(result, model, name) for name in model.groups},
            "best_for": count,
        }
        for model, count in zip(result.models, result.best_for, strict=False)
    ]
    return {
        "log_bf10": result.log_bf,
        **pick(result, "compare", "analysis"),
        **pick(trials, "arms", "groups"),
        "within": trials.paired,
        "covariate": {name: asdict(x) for name, x in result.associations.items()} or None,
        "losses": trials.losses,
        "outcome_scale": abs(trials.unit),
        "choices": trials.choices.sum(),
        "missed": trials.missed.sum(),
        "agents": agents,
        "log_evidence_of_guessing": result.log_evidence_of_guessing.sum(),
        "people": records(_people(result).exported),
        "check": records({"behaviour": names, **asdict(shares)}),
        "check_by_trial": records({"trial": check.trials, **asdict(check.favourite)}),
    }
