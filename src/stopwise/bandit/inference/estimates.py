"""What one data set says about one parameter: its groups, sessions, covariate and people."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.inference import summaries
from stopwise.bandit.inference.hierarchy import Mesh, Posterior, integrate, lattice
from stopwise.bandit.inference.populations import Population, TwoSessions, WithCovariate
from stopwise.bandit.inference.space import Axis, Likelihoods, Space, normalised
from stopwise.bandit.inference.summaries import Estimate, truncated_moments
from stopwise.errors import AccuracyError

DETAIL = (3, 2, 1.5, 1.2)
"""The detail of a mesh, for one to four parameters."""
DRAWS = 2**15
FINE = 800
"""The cells in which a person's posterior is summarised."""


@dataclass(frozen=True)
class Groups:
    """The population of one parameter in each group, or in each of two sessions."""

    centres: Estimate
    """Of the normal distributions, before they are truncated to the parameter's range."""
    averages: Estimate
    """Of people's values."""
    density: tuple[Array, Array] = field(repr=False)
    """Points, and each average's posterior density there."""
    sd: Estimate | None = None
    """Between people, before truncation; None under the pooled analysis."""
    sd_within: Estimate | None = None
    """Between the sessions of one person."""
    log_bf: float | None = None
    """For centres that all differ, against one for all; None with one group."""
    difference: Estimate | None = None
    """The second of two averages minus the first."""
    log_bf_by_prior: Array | None = None
    """Under Cauchy priors on the difference of the centres."""


@dataclass(frozen=True)
class Association:
    """How a parameter goes with a covariate, within groups."""

    slope: Estimate
    """The change in the average for one sd of the covariate."""
    correlation: Estimate
    """With people's true values, so that noise in their estimates does not weaken it."""
    log_bf: float


@dataclass(frozen=True)
class Marginals:
    """The posteriors under H1 and, if something is tested, under H0."""

    h1: Posterior
    h0: Posterior | None

    @classmethod
    def of(
        cls,
        space: Space,
        log_likelihood: Array,
        populate: Callable[[Likelihoods], Population],
        near: "Marginals | None" = None,
        fineness: float = 1,
    ) -> "Marginals":
        """Integrate, starting from the meshes of `near`. An outlier needs double precision."""
        for precision in (np.float32, np.float64):
            population = populate(space.likelihoods(log_likelihood, precision))
            counted = [np.ones((1, len(group))) for group in population.groups]
            detail = fineness * _detail(population)
            start = near.h1.mesh if near else Mesh.on_priors(population)
            h1, mesh = integrate(population, counted, start, detail)
            h0 = None
            if len(counted) > 1 or population.zero_under_h0 is not None:
                start = near.h0.mesh if near and near.h0 else mesh.under_h0(population)
                h0, _ = integrate(population, counted, start, detail)
            if not h1.underflows() and not (h0 and h0.underflows()):
                return cls(h1, h0)
        raise AccuracyError(
            "Someone is so far from the rest of their group that the hierarchical model gives "
            "their choices no probability to speak of. Look for people who chose at random."
        )

    @property
    def log_bf(self) -> float | None:
        return (self.h1.log_marginal - self.h0.log_marginal).item() if self.h0 else None

    def people(self) -> Estimate:
        """Return each row's estimate, shrunk towards its population."""
        axis = self.h1.population.axis
        return _of_people(axis, np.log(np.maximum(self.h1.people() / axis.widths, 1e-300)))

    def groups(self) -> Groups:
        population = self.h1.population
        axis, ends = population.axis, population.axis.parameter.ends
        if isinstance(population, TwoSessions):
            (within, difference), (centre, sd) = self.h1.draws(DRAWS // 8)
            shifts = np.array([-difference, difference]) / 2
            by_level, _ = truncated_moments(axis.points + shifts[..., None], within[:, None], ends)
            averages = np.sum(axis.normal(centre, sd) * by_level, axis=-1)
            found = _summary(axis, centre + shifts, averages, self.log_bf)
            return replace(found, sd=Estimate.of(sd), sd_within=Estimate.of(within))
        (sd,), *own = self.h1.draws(DRAWS)
        centres = np.concatenate(own)
        averages = truncated_moments(centres, sd, ends)[0]
        return replace(_summary(axis, centres, averages, self.log_bf), sd=Estimate.of(sd))

    def association(self) -> Association:
        population = self.h1.population
        assert isinstance(population, WithCovariate) and self.log_bf is not None
        (sd, slope), *centres = self.h1.draws(DRAWS // 8)
        sums, ends = np.zeros((3, sd.size)), population.axis.parameter.ends
        for group, (centre,) in zip(population.groups, centres, strict=True):
            rising = np.sort(population.z[group])
            z = np.array([x.mean() for x in np.array_split(rising, min(rising.size, 40))])[:, None]
            mean, variance = truncated_moments(centre + slope * z, sd, ends)
            mean, z = mean - mean.mean(axis=0), z - z.mean()
            products = np.broadcast_arrays(mean * z, z * z, mean * mean + variance)
            sums += len(group) * np.mean(products, axis=1)
        together, of_z, of_parameter = sums
        correlation = together / np.sqrt(of_z * of_parameter)
        return Association(Estimate.of(together / of_z), Estimate.of(correlation), self.log_bf)


def _detail(population: Population) -> float:
    """Return the detail of a mesh. Few people leave long tails, and time to resolve them."""
    if population.zero_under_h0 is None:
        return DETAIL[len(population.others)]
    return 1.2 * max(1, 20 / population.log_peak.size / max(1, len(population.others))) ** 0.2


def pooled(axis: Axis, on_grid: Array, groups: Sequence[Array]) -> Groups:
    """Give everyone in a group the same value. Takes log likelihoods on the parameter's grid."""
    parameter, grid = axis.parameter, axis.parameter.grid
    mass, log_sums = normalised(np.array([on_grid[group].sum(axis=0) for group in groups]))
    log_bf = log_sums.sum() - normalised(on_grid.sum(axis=0))[1]
    log_bf -= (len(groups) - 1) * math.log(grid.size)
    rising = summaries.quantiles(mass, np.append(grid, grid[-1] + parameter.step), DRAWS)
    draws = np.take_along_axis(rising, (lattice(DRAWS, len(groups)) * DRAWS).astype(int), axis=1)
    draws = (draws - parameter.step / 2).clip(*parameter.support)
    return _summary(axis, draws, draws, float(log_bf) if len(groups) > 1 else None)


def unshrunk(space: Space, log_likelihood: Array, name: str) -> Estimate:
    """Return each person's estimate from their own choices alone."""
    axis = space.axes[name]
    return _of_people(axis, space.profiles(log_likelihood, name, axis.points))


def _of_people(axis: Axis, log_density: Array) -> Estimate:
    parameter = axis.parameter
    low, high = map(parameter.warp, parameter.ends)
    edges = parameter.unwarp(np.linspace(low, high, FINE + 1))
    relative = np.maximum(log_density - log_density.max(axis=1, keepdims=True), -30)
    fine = axis.between_points(relative, (edges[1:] + edges[:-1]) / 2)
    return Estimate.of(summaries.quantiles(np.exp(fine) * np.diff(edges), edges))


def _summary(axis: Axis, centres: Array, averages: Array, log_bf: float | None) -> Groups:
    """Summarise draws, shaped (groups, draws)."""
    edges = np.histogram_bin_edges(averages, 60)
    heights = np.array([np.histogram(x, edges, density=True)[0] for x in averages])
    smooth = np.array([np.convolve(x, [1 / 4, 1 / 2, 1 / 4], "same") for x in heights])
    density = (edges[1:] + edges[:-1]) / 2, smooth
    found = Groups(Estimate.of(centres), Estimate.of(averages), density, log_bf=log_bf)
    if len(centres) != 2:
        return found
    parameter, grid = axis.parameter, summaries.differences(axis.parameter)
    nearest = np.rint((centres[1] - centres[0] - grid[0]) / parameter.step).clip(0, grid.size - 1)
    mass = np.bincount(nearest.astype(int), minlength=grid.size) / nearest.size
    return replace(
        found,
        difference=Estimate.of(averages[1] - averages[0]),
        log_bf_by_prior=summaries.under_other_priors(parameter, np.array(log_bf), mass),
    )
