"""The posterior of a population's hyperparameters, and its marginal likelihood.

Those of the tested parameter lie on a grid: a runs over the ones that the groups share, and b over
a group's own. Those of the other parameters are integrated by importance sampling on lattices, with
u shared and v a group's own. Given u and a the groups are independent, so with Gₖ = Πᵢ mᵢ over the
people of group k, and the priors and cell sizes left out,

    p(data | H1) = Σᵤ Σₐ Πₖ Σᵥ Σ_b Gₖ(u, v, a, b),
    p(data | H0) = Σᵤ Σₐ Σ_b Πₖ Σᵥ Gₖ(u, v, a, b)   if the groups share b.

Grids and lattices start on the whole prior and follow the posterior, pass by pass, until they fit.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.inference.populations import Hyperparameter, Population, Posteriors
from stopwise.bandit.inference.space import log_floor, normalised
from stopwise.errors import AccuracyError

REACH = 4.0
"""How many posterior sds a grid extends to each side."""
CUT = 3.2
"""A grid that ends sooner than this, short of the prior's end, is widened."""
ROUGH = 0.55
"""The detail of the passes that only look for the posterior."""
ROUGH_PASSES, MAX_PASSES = 8, 20
SHARED_POINTS, OWN_POINTS = (6, 16, 24), (6, 12, 20, 32, 40, 56)
"""The size of a lattice, for one dimension and up."""
BLOCK = 1_000_000


@dataclass(frozen=True)
class Window:
    """Where the grid of a hyperparameter lies. One without width holds it fixed."""

    prior: Hyperparameter
    low: float
    high: float

    def cells(self, detail: float) -> tuple[Array, Array]:
        """Return the midpoints, and the log of their prior probabilities."""
        if self.low == self.high:
            return np.array([self.low]), np.zeros(1)
        count = max(5, round(self.prior.cells * detail))
        width = (self.high - self.low) / count
        x = self.low + (np.arange(count) + 0.5) * width
        return x, self.prior.log_prior(x) + math.log(width)

    def following(self, mass: Array) -> tuple["Window", bool]:
        """Return the window that suits this posterior, and whether the present one will do."""
        if self.low == self.high:
            return self, True
        # Under a normal posterior this is the distance from the peak in sds, which is linear.
        far = np.sqrt(-2 * np.log(np.maximum(mass / mass.max(), 1e-12))).tolist()
        width, fits, ends = (self.high - self.low) / len(far), True, []
        for side, end, limit, inward in (
            (far, self.low, self.prior.low, 1),
            (far[::-1], self.high, self.prior.high, -1),
        ):
            if k := next(k for k, x in enumerate(side) if x < REACH):
                cells = k - 0.5 + (side[k - 1] - REACH) / (side[k - 1] - side[k]) - 0.25
            else:
                slope = max(side[0] - side[1], REACH / len(far))
                cells = min(0, 0.5 - (REACH - side[0]) / slope)
                fits &= end == limit or side[0] + slope / 2 > CUT
            ends.append(min(max(end + inward * cells * width, self.prior.low), self.prior.high))
        fits &= ends[1] - ends[0] > 0.6 * (self.high - self.low)
        return Window(self.prior, *ends), fits


@dataclass(frozen=True)
class Proposal:
    """A logistic distribution, truncated to a hyperparameter's range, to sample it from."""

    prior: Hyperparameter
    mean: float
    sd: float
    """Of the posterior. The proposal's own is 1.4 times this."""

    def points(self, unit: Array) -> tuple[Array, Array]:
        """Return the quantiles at `unit`, and the log of prior over proposal density."""
        scale = 0.77 * self.sd
        low, high = (
            (1 + math.tanh((end - self.mean) / scale / 2)) / 2
            for end in (self.prior.low, self.prior.high)
        )
        p = low + (high - low) * unit
        x = self.mean + scale * np.log(p / (1 - p))
        return x, self.prior.log_prior(x) - np.log(p * (1 - p) / (scale * (high - low)))

    def following(self, x: Array, mass: Array) -> tuple["Proposal", bool]:
        """Return the proposal that suits this posterior, and whether the present one will do."""
        x, mass = x.ravel(), mass.ravel()
        mean = float(x @ mass)
        moved, sd = abs(mean - self.mean), math.sqrt((x - mean) ** 2 @ mass)
        fits = moved < self.sd and 0.5 * self.sd < sd < 1.5 * self.sd
        # Weight that gathers on the outermost points shows a tail that they do not reach.
        for side, end in ((-1, self.prior.low), (1, self.prior.high)):
            outer = side * (x - self.mean) > self.sd
            if abs(end - self.mean) > 3 * self.sd and mass[outer].sum() > 1.5 * outer.mean():
                fits, sd = False, max(sd, 1.4 * self.sd)
        return Proposal(self.prior, mean, max(sd, self.sd / 2.2, moved / 2)), fits


@dataclass(frozen=True)
class Mesh:
    """Where the hyperparameters are evaluated. Each list is the shared ones, then each group's."""

    windows: Sequence[Sequence[Window]]
    proposals: Sequence[Sequence[Proposal]]
    tied: bool = False
    """Whether the groups share b."""

    @classmethod
    def on_priors(cls, population: Population) -> "Mesh":
        count = len(population.groups)
        tested = [population.shared, *[population.own] * count]
        others = [population.shared_by_others, *[population.own_of_others] * count]
        return cls(
            [[Window(x, x.low, x.high) for x in part] for part in tested],
            [
                [Proposal(x, (x.low + x.high) / 2, (x.high - x.low) / 3) for x in part]
                for part in others
            ],
        )

    def under_h0(self, population: Population) -> "Mesh":
        shared, *own = self.windows
        if (k := population.zero_under_h0) is not None:
            fixed = [*shared[:k], replace(shared[k], low=0, high=0), *shared[k + 1 :]]
            return replace(self, windows=[fixed, *own])
        common = [
            Window(each[0].prior, min(x.low for x in each), max(x.high for x in each))
            for each in zip(*own, strict=True)
        ]
        return replace(self, windows=[shared, *[common] * len(own)], tied=True)


@cache
def lattice(count: int, dimensions: int) -> Array:
    """Return evenly spread points in the unit cube, shaped (dimensions, count).

    The first coordinate is a midpoint rule, and the rest are Roberts's (2018) Kronecker sequence.
    """
    root = 2.0
    for _ in range(30):
        root = (1 + root) ** (1 / max(dimensions, 2))
    k = np.arange(count) + 0.5
    return np.array([k / count, *(k / root**j % 1 for j in range(1, dimensions))])[:dimensions]


def _grid(windows: Sequence[Window], detail: float) -> tuple[Array, Array]:
    """Return a row of values for each window over all combinations, and their log priors."""
    values, log_priors = zip(*(window.cells(detail) for window in windows), strict=True)
    if len(windows) == 1:
        return values[0][None], log_priors[0]
    combinations = np.array(np.meshgrid(*values, indexing="ij"))
    return combinations.reshape(len(windows), -1), np.asarray(sum(np.ix_(*log_priors)))


def _sample(proposals: Sequence[Proposal], unit: Array) -> tuple[Array, Array]:
    """Return a row of values for each proposal, and the log weights of their last axis."""
    values, log_weight = np.empty(unit.shape), np.full(unit.shape[1:], -math.log(unit.shape[-1]))
    for k, proposal in enumerate(proposals):
        values[k], log_ratio = proposal.points(unit[k])
        log_weight += log_ratio
    return values, log_weight


class Posterior:
    """One pass over a mesh, at every look: `counted` marks each group's people, (looks, people).

    Attributes have the looks on their first axis.
    """

    def __init__(
        self, population: Population, mesh: Mesh, counted: Sequence[Array], detail: float
    ) -> None:
        self.population, self.mesh, self.detail = population, mesh, detail
        self._grids = [_grid(windows, detail) for windows in mesh.windows]
        self._samples = self._sample_others()
        log_a, log_u = self._grids[0][1].ravel(), self._samples[0][1]

        log_g, self._of_v = [], []
        for k, inside in enumerate(counted):
            log_v = self._samples[k + 1][1]
            total = np.zeros((len(inside), log_v.size * log_a.size * self._grids[k + 1][1].size))
            for block, probability, _ in self._blocks(k, inside.shape[1]):
                log_m = np.log(probability, out=probability).reshape(len(probability), -1)
                total += inside[:, block].astype(log_m.dtype) @ log_m
            total = total.reshape(len(inside), *log_v.shape, log_a.size, -1)
            total += log_v[..., None, None]
            peak = total.max(axis=(1, 2, 3, 4), keepdims=True)
            of_v, log_sum = normalised((total - peak).astype(log_m.dtype), axis=2)
            peaks = inside @ population.log_peak[population.groups[k][: inside.shape[1]]]
            log_g.append(log_sum + peak[:, 0] + peaks[:, None, None, None])
            self._of_v.append(of_v)

        own = [
            normalised(x + grid[1].ravel())
            for x, grid in zip([sum(log_g)] if mesh.tied else log_g, self._grids[1:], strict=False)
        ]
        log_shared = sum(log_sum for _, log_sum in own) + log_u[:, None] + log_a
        shared, self.log_marginal = normalised(log_shared.reshape(len(log_shared), -1))
        self.shared = shared.reshape(log_shared.shape)
        """The posterior of (u, a)."""
        self.own = [given for given, _ in own] * (len(counted) if mesh.tied else 1)
        """Each group's posterior of b, given u and a."""

    def _sample_others(self) -> list[tuple[Array, Array]]:
        shared, *own = self.mesh.proposals
        if not shared:
            return [_sample([], np.empty((0, 1)))] + [_sample([], np.empty((0, 1, 1)))] * len(own)
        sizes = [
            max(4, round(table[len(x) - 1] * self.detail))
            for table, x in ((SHARED_POINTS, shared), (OWN_POINTS, own[0]))
        ]
        # Each u shifts the lattice of v differently, so that together they fill its range.
        shifts = lattice(sizes[0], 1 + len(own[0]))[1:, :, None] - 0.5
        shifts[:1] /= sizes[1]
        unit = ((lattice(sizes[1], len(own[0]))[:, None] + shifts) % 1).clip(1e-6, 1 - 1e-6)
        return [_sample(shared, lattice(sizes[0], len(shared))), *(_sample(x, unit) for x in own)]

    def _others(self, k: int) -> Array:
        """Return a row for each hyperparameter of the other parameters, over group k's (u, v)."""
        (u, _), (v, log_v) = self._samples[0], self._samples[k + 1]
        return np.concatenate([u.repeat(log_v.shape[1], axis=1), v.reshape(len(v), log_v.size)])

    def _blocks(self, k: int, count: int) -> Iterator[tuple[slice, Array, Posteriors]]:
        """Yield mᵢ for the first `count` people of group k, as many at once as suit the cache."""
        others, shared, own = self._others(k), self._grids[0][0], self._grids[k + 1][0]
        each = others.shape[1] * shared.shape[1] * max(own.shape[1], self.population.inner)
        step = max(1, BLOCK // each)
        for begin in range(0, count, step):
            block = slice(begin, min(begin + step, count))
            people = self.population.groups[k][block]
            yield block, *self.population.probabilities(people, others, shared, own)

    def _joint(self, k: int) -> Array:
        """Return the posterior of group k's (u, v, a, b), averaged over the looks."""
        joint = (self.shared[..., None] * self.own[k]).astype(self._of_v[k].dtype)
        np.maximum(joint, math.exp(log_floor(joint)), out=joint)
        return (joint[:, :, None] * self._of_v[k]).mean(axis=0)

    def following(self) -> tuple[Mesh, bool]:
        """Return the mesh that suits this posterior, and whether the present one will do."""
        shared = self.shared.mean(axis=0)
        own = [(self.shared[..., None] * x).sum(axis=(0, 1, 2)) for x in self.own]
        on_grids = [shared.sum(axis=0), *own]
        on_lattices = [shared.sum(axis=1)] + [
            self._joint(k).sum(axis=(2, 3)) if part else shared
            for k, part in enumerate(self.mesh.proposals[1:])
        ]
        windows = [
            [x.following(_margin(mass.reshape(grid[1].shape), j)) for j, x in enumerate(part)]
            for part, mass, grid in zip(self.mesh.windows, on_grids, self._grids, strict=True)
        ]
        proposals = [
            [x.following(values, mass) for x, values in zip(part, sample[0], strict=True)]
            for part, mass, sample in zip(
                self.mesh.proposals, on_lattices, self._samples, strict=True
            )
        ]
        mesh = Mesh(
            [[x for x, _ in part] for part in windows],
            [[x for x, _ in part] for part in proposals],
            self.mesh.tied,
        )
        fit = [fits for part in windows for _, fits in part]
        return mesh, all(fit) and all(fits for part in proposals for _, fits in part)

    def difference(self) -> tuple[Array, Array]:
        """Return every difference of the second centre from the first, and its posterior."""
        first, second = (x.reshape(len(x), -1, x.shape[-1]) for x in self.own)
        joint = (first * self.shared.reshape(len(first), -1, 1)).swapaxes(1, 2) @ second
        return self._grids[2][0][0] - self._grids[1][0][0][:, None], joint

    def people(self) -> Array:
        """Return the posterior of each row of the likelihoods, at the tested parameter's points."""
        found = []
        for k, group in enumerate(self.population.groups):
            joint = self._joint(k)
            joint = joint.reshape(joint.shape[0] * joint.shape[1], -1)
            joint[joint < 1e-15] = 0
            found += [posteriors(joint) for _, _, posteriors in self._blocks(k, len(group))]
        place = np.concatenate(self.population.groups).argsort()
        by_person = np.concatenate(found).reshape(place.size, -1)[place]
        return by_person.reshape(-1, found[0].shape[1]).astype(float)

    def underflows(self) -> bool:
        """Return whether someone's mᵢ at the posterior's mode is too small for its precision."""
        for k, group in enumerate(self.population.groups):
            joint = self._joint(k)
            u, v, a, b = np.unravel_index(joint.argmax(), joint.shape)
            mode = self._others(k)[:, [u * joint.shape[1] + v]], self._grids[0][0][:, [a]]
            found = self.population.probabilities(group, *mode, self._grids[k + 1][0][:, [b]])[0]
            if found.min() < math.exp(log_floor(found) + 8):
                return True
        return False

    def draws(self, count: int) -> list[Array]:
        """Return draws of the shared hyperparameters on the grid, and then of each group's own.

        They are stratified, spread evenly within their cells, and shaped (hyperparameters, count).
        """
        unit, rng = iter(lattice(count, len(self.mesh.windows))), np.random.default_rng(0)
        shared = self.shared[-1].ravel()
        at = np.searchsorted(shared.cumsum(), next(unit)).clip(max=shared.size - 1)
        cells = [at % self.shared.shape[2]]
        for given in self.own:  # adding a row's number makes the rows' cdfs one rising sequence
            below = given[-1].reshape(shared.size, -1).cumsum(axis=1)
            found = np.searchsorted(
                (below + np.arange(shared.size)[:, None]).ravel(), at + next(unit)
            )
            cells.append((found - at * below.shape[1]).clip(0, below.shape[1] - 1))
        draws = []
        for part, cell, (values, cube) in zip(self.mesh.windows, cells, self._grids, strict=True):
            widths = np.array([x.high - x.low for x in part]) / cube.shape
            draws.append(values[:, cell] + [(rng.random(count) - 0.5) * width for width in widths])
        return draws


def _margin(mass: Array, axis: int) -> Array:
    return mass.sum(axis=tuple(k for k in range(mass.ndim) if k != axis))


def integrate(
    population: Population, counted: Sequence[Array], mesh: Mesh, detail: float = 1
) -> tuple[Posterior, Mesh]:
    """Return the posterior on a mesh that fits it, and the best mesh, searching from `mesh`."""
    ends = [x[[0, -1]] if len(x) > 2 else x for x in counted]
    for _ in range(ROUGH_PASSES if population.others else 0):  # else no pass costs much
        mesh, fits = Posterior(population, mesh, ends, ROUGH).following()
        if fits:
            break
    for failures in range(MAX_PASSES):
        posterior = Posterior(population, mesh, counted, detail * 1.25 ** (failures // 4))
        mesh, fits = posterior.following()
        if fits:
            return posterior, mesh
    raise AccuracyError(
        "The posterior of the population cannot be resolved. Estimate fewer parameters, or look "
        "for people who chose at random."
    )
