"""Plots of fitted agents: people, groups, and fitted against observed behaviour."""

import textwrap
from dataclasses import astuple
from functools import partial

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.fitting.checks import Shares
from stopwise.bandit.fitting.fit import Fit
from stopwise.views import figures, words
from stopwise.views.figures import Axes, Figure


def group_names(result: Fit) -> tuple[str, ...]:
    return result.trials.groups or ("everyone",)


def behaviours(result: Fit) -> tuple[list[str], Shares]:
    """Return the names of the checked behaviours, and their shares."""
    names = ["stay after a good outcome", "stay after a poor outcome"]
    names += [f"choose {arm}" for arm in result.trials.arms]
    return names, Shares(*map(np.append, astuple(result.check.stay), astuple(result.check.arms)))


def draw(result: Fit, figure: Figure) -> Array:
    each = [partial(plot, name=x) for x in result.best.people for plot in (_people, draw_groups)]
    return figures.draw_each(figure, result, [*each, _behaviour, _course], height=3)


def _colour(group: int) -> str:
    return figures.PALETTE[group % len(figures.PALETTE)]


def _people(result: Fit, axes: Axes, name: str) -> None:
    estimate, group, place = result.best.people[name], result.trials.group, result.trials.covariate
    if place is None:
        place = np.lexsort((estimate.median, group)).argsort() + 1
    for k, own in enumerate(result.trials.members):
        axes.vlines(
            place[own], estimate.lower[own], estimate.upper[own], color=_colour(k), alpha=0.3
        )
        axes.plot(place[own], estimate.median[own], "o", ms=3, color=_colour(k))
    axes.locator_params("x", integer=True)
    along = figures.literal(result.trials.columns.get("covariate", "people, in order"))
    axes.set(xlabel=along, ylabel="median and 95% HPD")
    axes.set_title(f"{figures.literal(name)}: people")


def draw_groups(result: Fit, axes: Axes, name: str) -> None:
    """Draw the posterior of each group's average."""
    found = result.best.groups[name]
    x, densities = found.density
    for k, (label, density) in enumerate(zip(group_names(result), densities, strict=True)):
        axes.plot(x, density, color=_colour(k), label=figures.literal(label, 24))
        axes.fill_between(x, density, color=_colour(k), alpha=0.15)
    evidence = "" if found.log_bf is None else f", {words.bayes_factor(found.log_bf, 3)}"
    axes.set(xlabel=f"average {figures.literal(name)}", ylabel="posterior density", ylim=(0, None))
    axes.set_title(f"{figures.literal(name)}: groups{evidence}")
    axes.locator_params("x", nbins=6)
    axes.legend()


def _behaviour(result: Fit, axes: Axes) -> None:
    names, shares = behaviours(result)
    rows = np.arange(len(names))
    axes.barh(rows, shares.observed, color=figures.UNDECIDED_COLOUR, alpha=0.5, label="observed")
    axes.errorbar(shares.fitted, rows, xerr=2 * shares.error, fmt="o", ms=4, label="fitted ± 2 se")
    labels = [textwrap.fill(figures.literal(x, 26), 13, break_long_words=False) for x in names]
    axes.set_yticks(rows, labels, fontsize=8)
    axes.set(xlabel="share of choices", xlim=(0, 1), ylim=(len(names) - 0.5, -1.3))
    axes.set_title("Behaviour")
    axes.legend(loc="upper right", ncols=2, borderaxespad=0)


def _course(result: Fit, axes: Axes) -> None:
    trials, shares = result.check.trials, result.check.favourite
    band = shares.fitted - 2 * shares.error, shares.fitted + 2 * shares.error
    axes.fill_between(trials, *band, color=figures.H1_COLOUR, alpha=0.2, lw=0)
    axes.plot(trials, shares.fitted, color=figures.H1_COLOUR, label="fitted ± 2 se")
    axes.plot(trials, shares.observed, "o", ms=4, color=figures.INK, label="observed")
    axes.locator_params("x", integer=True)
    axes.set(xlabel="trial in the game", ylabel="share of choices")
    axes.set_title("Choosing the agent's likeliest arm")
    axes.legend()
