"""What to know before trusting a fit."""

from collections.abc import Iterator

import numpy as np

from stopwise.bandit.fitting.fit import Fit
from stopwise.bandit.inference.analyses import FEWEST
from stopwise.bandit.views import words as bandit
from stopwise.bandit.views.fit_plot import behaviours
from stopwise.views import words

INEXACT = 0.05


def cautions(result: Fit) -> list[str]:
    priors = [text for name in result.best.groups for text in _on_prior(result, name)]
    return [*result.trials.notes, *_on_comparison(result), *_on_behaviour(result), *priors]


def _on_comparison(result: Fit) -> Iterator[str]:
    trials = result.trials
    if result.analysis == "pooled":
        yield bandit.POOLED
    if len(trials.groups) == 1:
        yield f"Everyone is in group {trials.groups[0]!r}, so no groups are compared."
    elif trials.groups and np.bincount(trials.group).min() < FEWEST:
        yield bandit.FEW
    if (error := result.best.log_bf_error[result.compare]) > INEXACT:
        yield f"The numerical error of log BF10 is about {error:.2g}."


def _on_behaviour(result: Fit) -> Iterator[str]:
    if result.check.backwards:
        fix = "better, leave out" if result.trials.losses else "worse, as when 1 marks a shock, set"
        yield (
            "People stay with an arm more often after a poor outcome than after a good one. "
            f"If a higher outcome is {fix} `losses`."
        )
    if result.guessers:
        people = bandit.count(len(result.trials.subjects), "person", "people")
        yield f"Guessing beats the best agent for {result.guessers:,} of {people}."
    names, shares = behaviours(result)
    if missed := [name for name, misfit in zip(names, shares.misfit, strict=True) if misfit]:
        yield f"The best agent misjudges how often people {words.listing(missed)}."
    if result.check.favourite.misfit.any():
        yield "The best agent misjudges how choices change in the course of a game."


def _on_prior(result: Fit, name: str) -> Iterator[str]:
    parameter, found = result.best.agent.parameters[name], result.best.groups[name]
    people = bandit.count(len(result.trials.subjects), "person", "people")
    compared = result.log_bf is not None
    for edge, count in result.best.piles(name).items():
        natural = min(abs(edge - end) for end in parameter.support) <= parameter.step * 1.001
        yield (
            f"Estimates of {name} pile up at the edge of its prior: the likelihood peaks at "
            f"{edge:g} for {count:,} of {people}. "
            + ("The agent may not suit them." if natural else "Try wider `ranges`.")
        )
    if found.truncated:
        centres = [bandit.interval(parameter, found.centres, k) for k in range(len(found.centre))]
        yield (
            f"The limits of {name} cut off much of its normal distribution, whose centre, "
            f"{words.listing(centres)}, is therefore not the average."
            + (" Bayes factors and differences concern the centres." if compared else "")
        )
    if found.sd_at_edge:
        yield (
            f"The sd of {name} between people is at the top of its prior, so people differ more "
            "than the model allows"
            + (", and evidence for a group difference is overstated. " if compared else ". ")
            + bandit.widen_sd(name, parameter)
        )
