"""What one data set says about one parameter: its groups, sessions, covariate and people."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import Parameter
from stopwise.bandit.inference import summaries
from stopwise.bandit.inference.axes import Axis, normalised
from stopwise.bandit.inference.hierarchy import MeshPosterior, integrate
from stopwise.bandit.inference.likelihoods import Likelihoods
from stopwise.bandit.inference.mesh import lattice
from stopwise.bandit.inference.populations import Population, WithCovariate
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

    @classmethod
    def of(cls, population: WithCovariate, fineness: float = 1) -> "Association":
        found = Hierarchical(population, fineness)
        (sd, slope), *centres = found.h1.draws(DRAWS // 8)
        sums, ends = np.zeros((3, sd.size)), population.axis.parameter.ends
        for group, (centre,) in zip(population.groups, centres, strict=True):
            parts = np.array_split(np.sort(population.z[group]), min(group.size, 40))
            z = np.array([[part.mean()] for part in parts])
            mean, variance = truncated_moments(centre + slope * z, sd, ends)
            mean, z = mean - mean.mean(axis=0), z - z.mean()
            products = np.broadcast_arrays(mean * z, z * z, mean * mean + variance)
            sums += len(group) * np.mean(products, axis=1)
        together, of_z, of_parameter = sums
        correlation = together / np.sqrt(of_z * of_parameter)
        return cls(Estimate.of(together / of_z), Estimate.of(correlation), found.log_bf or 0.0)


class Hierarchical:
    """The posteriors of a population under H1 and, if something is tested, under H0."""

    h1: MeshPosterior
    h0: MeshPosterior | None

    def __init__(
        self, population: Population, fineness: float = 1, near: "Hierarchical | None" = None
    ) -> None:
        """Integrate, starting from the meshes of `near`. An outlier needs double precision."""
        counted = [np.ones((1, len(group))) for group in population.groups]
        start = near.h1.mesh if near else population.on_priors()
        detail = DETAIL[len(population.others)]
        if start.has_shift:  # few people leave long tails, and time to resolve them
            few = 20 / population.log_peak.size / max(1, len(population.others))
            detail = 1.2 * max(1, few) ** 0.2
        while True:
            self.h1, self.h0 = integrate(population, counted, start, fineness * detail), None
            if len(counted) > 1 or start.has_shift:
                null = near.h0.mesh if near and near.h0 else self.h1.next_mesh.under_h0()
                self.h0 = integrate(population, counted, null, fineness * detail)
            if not any(x and x.underflows() for x in (self.h1, self.h0)):
                break
            if population.precision == "float64":
                raise AccuracyError(
                    "Someone is so far from the rest of their group that the hierarchical model "
                    "gives their choices no probability to speak of. Look for people who chose at "
                    "random."
                )
            population = replace(population, precision="float64")
        self.log_marginal: float = self.h1.log_marginal.item()
        self.log_bf = self.log_marginal - self.h0.log_marginal.item() if self.h0 else None

    def again(self, likelihoods: Likelihoods, fineness: float) -> "Hierarchical":
        """Repeat the work on coarser `likelihoods`, to see its numerical error."""
        population = replace(self.h1.population, likelihoods=likelihoods, precision="float32")
        return Hierarchical(population, fineness, self)

    def people(self) -> Estimate:
        """Return each row's estimate, shrunk towards its population."""
        axis = self.h1.population.axis
        return _of_people(axis, np.log(np.maximum(self.h1.people() / axis.widths, 1e-300)))

    def groups(self) -> Groups:
        axis = self.h1.population.axis
        ends, sd_within = axis.parameter.ends, None
        if self.h1.population.sessions == 2:
            (within, difference), (centre, sd) = self.h1.draws(DRAWS // 8)
            shifts = np.array([-difference, difference]) / 2
            by_level, _ = truncated_moments(axis.points + shifts[..., None], within[:, None], ends)
            centres, averages = centre + shifts, np.sum(axis.normal(centre, sd) * by_level, axis=-1)
            sd_within = Estimate.of(within)
        else:
            (sd,), *own = self.h1.draws(DRAWS)
            centres = np.concatenate(own)
            averages, _ = truncated_moments(centres, sd, ends)
        found = _groups(axis.parameter, centres, averages, self.log_bf)
        return replace(found, sd=Estimate.of(sd), sd_within=sd_within)


def pooled_evidence(log_l: Array) -> tuple[Array, Array]:
    """Return each group's posterior, and log BF10, from joint likelihoods L (groups, …, grid).

    For G groups and a grid of K points, BF10 = Π ΣL / (K^(G − 1) · Σ ΠL).
    """
    each, log_each = normalised(log_l)
    log_bf = log_each.sum(axis=0) - normalised(log_l.sum(axis=0))[1]
    return each, log_bf - (len(log_l) - 1) * math.log(log_l.shape[-1])


class Pooled:
    """Like `Hierarchical`, if everyone in a group has the same value on the parameter's grid."""

    def __init__(self, likelihoods: Likelihoods, name: str, members: Sequence[Array]) -> None:
        self.likelihoods, self.name, self.members = likelihoods, name, members
        self.parameter = likelihoods.axes[name].parameter
        on_grid = likelihoods.profiles(name, self.parameter.grid)
        self.mass, log_bf = pooled_evidence(np.array([on_grid[x].sum(axis=0) for x in members]))
        self.log_marginal = float(likelihoods.log_evidence.sum())
        self.log_bf = float(log_bf) if len(members) > 1 else None

    def again(self, likelihoods: Likelihoods, fineness: float) -> "Pooled":
        return Pooled(likelihoods, self.name, self.members)

    def people(self) -> Estimate:
        return unshrunk(self.likelihoods, self.name)

    def groups(self) -> Groups:
        grid, step = self.parameter.grid, self.parameter.step
        rising = summaries.quantiles(self.mass, np.append(grid, grid[-1] + step) - step / 2, DRAWS)
        draws = np.take_along_axis(rising, (lattice(DRAWS, len(rising)) * DRAWS).astype(int), 1)
        draws = draws.clip(*self.parameter.support)
        return _groups(self.parameter, draws, draws, self.log_bf)


def unshrunk(likelihoods: Likelihoods, name: str) -> Estimate:
    """Return each person's estimate from their own choices alone."""
    axis = likelihoods.axes[name]
    return _of_people(axis, likelihoods.profiles(name, axis.points))


def _of_people(axis: Axis, log_density: Array) -> Estimate:
    edges = axis.parameter.from_unit(np.linspace(-1, 1, FINE + 1))
    relative = np.maximum(log_density - log_density.max(axis=1, keepdims=True), -30)
    fine = axis.between_points(relative, (edges[1:] + edges[:-1]) / 2)
    return Estimate.of(summaries.quantiles(np.exp(fine) * np.diff(edges), edges))


def _groups(parameter: Parameter, centres: Array, averages: Array, log_bf: float | None) -> Groups:
    """Summarise draws, shaped (groups, draws)."""
    edges = np.histogram_bin_edges(averages, 60)
    heights = (np.histogram(x, edges, density=True)[0] for x in averages)
    smooth = np.array([np.convolve(x, [1 / 4, 1 / 2, 1 / 4], "same") for x in heights])
    density = (edges[1:] + edges[:-1]) / 2, smooth
    found = Groups(Estimate.of(centres), Estimate.of(averages), density, log_bf=log_bf)
    if len(centres) != 2:
        return found
    grid = summaries.differences(parameter)
    nearest = np.rint((centres[1] - centres[0] - grid[0]) / parameter.step).clip(0, grid.size - 1)
    mass = np.bincount(nearest.astype(int), minlength=grid.size) / nearest.size
    others = summaries.under_other_priors(parameter, np.array(log_bf), mass)
    return replace(found, difference=Estimate.of(averages[1] - averages[0]), log_bf_by_prior=others)
