"""What to know before trusting a fit."""

from collections.abc import Iterator

import numpy as np

from stopwise.bandit.fitting.fit import Fit
from stopwise.bandit.inference.analyses import FEWEST
from stopwise.bandit.views import words as bandit
from stopwise.bandit.views.fit_plot import behaviours
from stopwise.views import words

INEXACT = 0.1
SD_AT_EDGE = 0.9


def cautions(result: Fit) -> list[str]:
    priors = [text for name in result.best.groups for text in _on_prior(result, name)]
    return [*result.trials.notes, *_on_comparison(result), *_on_behaviour(result), *priors]


def _players(result: Fit) -> str:
    unit = ("session", "") if result.trials.paired else ("person", "people")
    return bandit.count(len(result.trials.subjects), *unit)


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
        yield bandit.FEW
    if (error := result.best.log_bf_error[result.compare]) > INEXACT:
        yield f"The numerical error of log BF10 is about {error:.2g}."
    if result.log_lead is not None:
        error = result.best.error + result.models[1].error
        if error > max(INEXACT, result.log_lead / 2):
            yield (
                f"The best agent's lead over the next, {result.log_lead:.2g} in log marginal "
                f"likelihood, is uncertain: its numerical error is about {error:.2g}."
            )


def _on_behaviour(result: Fit) -> Iterator[str]:
    if result.check.backwards:
        fix = "better, leave out" if result.trials.losses else "worse, as when 1 marks a shock, set"
        yield (
            "People stay with an arm more often after a poor outcome than after a good one. "
            f"If a higher outcome is {fix} `losses`."
        )
    if result.guessers:
        yield f"Guessing beats the best agent for {result.guessers:,} of {_players(result)}."
    names, shares = behaviours(result)
    if missed := [name for name, misfit in zip(names, shares.misfit, strict=True) if misfit]:
        yield f"The best agent misjudges how often people {words.listing(missed)}."
    if result.check.favourite.misfit.any():
        yield "The best agent misjudges how choices change in the course of a game."


def _on_prior(result: Fit, name: str) -> Iterator[str]:
    parameter, found = result.best.agent.parameters[name], result.best.groups[name]
    people = _players(result)
    compared = result.log_bf is not None
    for edge, count in result.best.piles(name).items():
        natural = min(abs(edge - end) for end in parameter.support) <= parameter.step * 1.001
        yield (
            f"Estimates of {name} pile up at the edge of its prior: the likelihood peaks at "
            f"{edge:g} for {count:,} of {people}. "
            + ("The agent may not suit them." if natural else "Try wider `ranges`.")
        )
    if found.sd and found.sd.median > SD_AT_EDGE * parameter.widest_sd:
        yield (
            f"The sd of {name} between people is near the top of its prior, so people may differ "
            "more than the model allows"
            + (", and evidence for a difference may be overstated. " if compared else ". ")
            + bandit.widen_sd(name, parameter)
        )
