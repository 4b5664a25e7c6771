"""The group-level posteriors of one parameter, for any number of groups of any sizes."""

import math
from dataclasses import dataclass, replace

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import Parameter
from stopwise.bandit.inference import summaries
from stopwise.bandit.inference.analyses import ANALYSES, differences
from stopwise.bandit.inference.hierarchy import SPREADS, Hierarchy, Posterior, members, normalised
from stopwise.bandit.inference.summaries import Estimate


@dataclass(frozen=True)
class Groups:
    """People's values are normal around their group's centre, truncated to the prior's range."""

    grid: Array
    centre: Array
    """The posterior of each group's centre, shaped (groups, grid)."""
    average: Array
    """The posterior of each group's average, which truncation moves away from the centre."""
    sd: Estimate | None
    """None under the pooled analysis."""
    sd_at_edge: bool = False
    log_bf: float | None = None
    """For centres that all differ, against one for all; None with one group."""
    difference: Estimate | None = None
    """The second of two centres minus the first."""
    log_bf_by_prior: Array | None = None
    """Under Cauchy priors on that difference."""

    @property
    def centres(self) -> Estimate:
        return Estimate.of(self.centre, self.grid)

    @property
    def averages(self) -> Estimate:
        return Estimate.of(self.average, self.grid)

    @property
    def truncated(self) -> bool:
        """Whether some group's average lies outside the interval of its centre."""
        centres, average = self.centres, self.averages.median
        slack = self.grid[1] - self.grid[0]
        return bool(((average < centres.lower - slack) | (average > centres.upper + slack)).any())


def analyse_groups(
    parameter: Parameter, log_likelihood: Array, group: Array, analysis: str
) -> Groups:
    """Take each person's log likelihood on the grid, and the index of their group."""
    grid, sizes = parameter.grid, np.bincount(group)[:, None]
    people = np.zeros((len(sizes), sizes.max(), grid.size))
    people[members(sizes[:, 0], sizes.max()) > 0] = log_likelihood[group.argsort(kind="stable")]
    if analysis == "pooled":
        centre, log_sums = normalised(people.sum(axis=1))
        found = Groups(grid, centre, centre, None)
        log_ratio = log_sums.sum() - normalised(people.sum(axis=(0, 1)))[1]
    else:
        apart, together = Hierarchy.of(parameter, people).posteriors(sizes)
        found = _on_full_grids(parameter, apart)
        log_ratio = (apart.log_sum - together.log_sum).item()
    if len(sizes) > 1:
        found = replace(found, log_bf=float(log_ratio) - (len(sizes) - 1) * math.log(grid.size))
    if len(sizes) != 2:
        return found
    pair = ANALYSES[analysis](parameter, people[None], sizes)
    return replace(
        found,
        difference=Estimate.of(pair.difference[0, 0], differences(parameter)),
        log_bf_by_prior=summaries.under_other_priors(parameter, pair.log_bf, pair.difference)[0, 0],
    )


def _on_full_grids(parameter: Parameter, posterior: Posterior) -> Groups:
    steps, spreads = np.arange(parameter.grid.size), slice(*posterior.window[0])
    spread = np.zeros(SPREADS.size)
    spread[spreads] = posterior.spread[0]
    centre, average = np.zeros((2, len(posterior.given_spread), steps.size))
    for k, (given, window) in enumerate(
        zip(posterior.given_spread, posterior.window[1:], strict=True)
    ):
        joint = spread[spreads, None] * given[0]
        centre[k, slice(*window)] = joint.sum(axis=0)
        z = (steps - steps[slice(*window), None]) / SPREADS[spreads, None, None]
        below, past = np.divmod((normalised(-z * z / 2)[0] @ steps).clip(max=steps[-1] - 1e-9), 1)
        for shift, share in enumerate((1 - past, past)):  # share out among the nearest two points
            np.add.at(average[k], below.astype(int) + shift, joint * share)
    sd = Estimate.of(spread, SPREADS * parameter.step)
    return Groups(parameter.grid, centre, average, sd, bool(spread.argmax() == spread.size - 1))
