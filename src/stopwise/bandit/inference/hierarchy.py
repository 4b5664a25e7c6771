"""The posterior of a population's hyperparameters, and its marginal likelihood.

On the grids, a runs over the hyperparameters that the groups share, and b over a group's own. On
the lattices, u is shared and v a group's own. Given u and a the groups are independent, so with
Gₖ = Πᵢ mᵢ over the people of group k, and the priors and cell sizes left out,

    p(data | H1) = Σᵤ Σₐ Πₖ Σᵥ Σ_b Gₖ(u, v, a, b),
    p(data | H0) = Σᵤ Σₐ Σ_b Πₖ Σᵥ Gₖ(u, v, a, b)   if the groups share b.

Grids and lattices start on the whole prior and follow the posterior, pass by pass, until they fit.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.inference.axes import floored, log_floor, normalised
from stopwise.bandit.inference.mesh import Mesh, grid, lattice
from stopwise.bandit.inference.populations import Mixture, Population
from stopwise.errors import AccuracyError

ROUGH = 0.55
"""The detail of the passes that only look for the posterior."""
ROUGH_PASSES, MAX_PASSES = 8, 20
HIERARCHY_BLOCK = 1_000_000


def integrate(
    population: Population, counted: Sequence[Array], mesh: Mesh, detail: float = 1
) -> "MeshPosterior":
    """Return the posterior on a mesh that fits it, searching from `mesh`."""
    ends = [x[[0, -1]] if len(x) > 2 else x for x in counted]
    for _ in range(ROUGH_PASSES if population.others else 0):  # else no pass costs much
        if (mesh := MeshPosterior(population, mesh, ends, ROUGH).next_mesh).settled:
            break
    for failures in range(MAX_PASSES):
        posterior = MeshPosterior(population, mesh, counted, detail * 1.25 ** (failures // 4))
        if (mesh := posterior.next_mesh).settled:
            return posterior
    raise AccuracyError(
        "The posterior of the population cannot be resolved. Estimate fewer parameters, or look "
        "for people who chose at random."
    )


class MeshPosterior:
    """One pass over a mesh, at every look: `counted` marks each group's people, (looks, people).

    Arrays have the looks on their first axis.
    """

    def __init__(
        self, population: Population, mesh: Mesh, counted: Sequence[Array], detail: float
    ) -> None:
        self.population, self.mesh = population, mesh
        self._a, *self._b = (grid(windows, detail) for windows in mesh.windows)
        self._u, *self._v = mesh.samples(detail)
        self._of_v, log_g = zip(*(self._over_v(k, x) for k, x in enumerate(counted)), strict=True)
        sums = [sum(log_g)] if mesh.tied else log_g
        own = [normalised(x + b.log_prior) for x, b in zip(sums, self._b, strict=False)]
        log_shared = sum(x for _, x in own) + self._u.log_weight[:, None] + self._a.log_prior
        shared, self.log_marginal = normalised(log_shared.reshape(len(log_shared), -1))
        self.shared = shared.reshape(log_shared.shape)
        """The posterior of (u, a)."""
        self.own = [given for given, _ in own] * (len(counted) if mesh.tied else 1)
        """Each group's posterior of b, given u and a."""
        self.next_mesh = self._following()
        """The mesh that suits this posterior best."""

    def _over_v(self, k: int, counted: Array) -> tuple[Array, Array]:
        """Return group k's posterior of v given (u, a, b), and log Σᵥ Gₖ."""
        log_v, precision = self._v[k].log_weight, self.population.precision
        total = np.zeros((len(counted), *log_v.shape, self._a.size, self._b[k].size))
        for block, (m, _) in self._blocks(k, counted.shape[1]):
            log_m = np.log(m, out=m).reshape(len(m), -1)
            total += (counted[:, block].astype(precision) @ log_m).reshape(total.shape)
        total += log_v[..., None, None]
        peak = total.max(axis=(1, 2, 3, 4), keepdims=True)
        of_v, log_sum = normalised((total - peak).astype(precision), axis=2)
        peaks = counted @ self.population.log_peak[self.population.groups[k][: counted.shape[1]]]
        return of_v, log_sum + peak[:, 0] + peaks[:, None, None, None]

    def _others(self, k: int) -> Array:
        """Return a row for each hyperparameter of the other parameters, over group k's (u, v)."""
        u, v, size = self._u.values, self._v[k].values, self._v[k].log_weight.size
        return np.concatenate([u.repeat(v.shape[-1], axis=1), v.reshape(len(v), size)])

    def _blocks(self, k: int, count: int) -> Iterator[tuple[slice, Mixture]]:
        """Yield mᵢ for the first `count` people of group k, as many at once as suit the cache."""
        population, others, a, b = self.population, self._others(k), self._a, self._b[k]
        levels = population.axis.unit.size if population.sessions > 1 else 0
        step = max(1, HIERARCHY_BLOCK // (others.shape[1] * a.size * max(b.size, levels)))
        for begin in range(0, count, step):
            block = slice(begin, min(begin + step, count))
            yield block, population.probabilities(population.groups[k][block], others, a, b)

    def _joint(self, k: int) -> Array:
        """Return the posterior of group k's (u, v, a, b), averaged over the looks."""
        joint = floored((self.shared[..., None] * self.own[k]).astype(self.population.precision))
        return (joint[:, :, None] * self._of_v[k]).mean(axis=0)

    def _following(self) -> Mesh:
        shared = self.shared.sum(axis=0) / len(self.shared)
        windows, proposals = [self._a.following(shared.sum(axis=0))], self.mesh.proposals
        for b, given in zip(self._b, self.own, strict=True):
            windows.append(b.following(self.shared.ravel() @ given.reshape(-1, b.size)))
        if self.population.others:
            own = (v.following(self._joint(k).sum(axis=(2, 3))) for k, v in enumerate(self._v))
            proposals = [self._u.following(shared.sum(axis=1)), *own]
        return Mesh(windows, proposals, self.mesh.tied)

    def difference(self) -> tuple[Array, Array]:
        """Return every difference of the second centre from the first, and its posterior."""
        first, second = (x.reshape(len(x), -1, x.shape[-1]) for x in self.own)
        joint = (first * self.shared.reshape(len(first), -1, 1)).swapaxes(1, 2) @ second
        return self._b[1].values[0] - self._b[0].values[0, :, None], joint

    def people(self) -> Array:
        """Return the posterior of each row of the likelihoods, at the tested parameter's points."""
        found = []
        for k, group in enumerate(self.population.groups):
            joint = self._joint(k).reshape(-1, self._a.size * self._b[k].size)
            joint[joint < 1e-15] = 0
            found += [posteriors(joint) for _, (_, posteriors) in self._blocks(k, len(group))]
        place = np.concatenate(self.population.groups).argsort()
        by_person = np.concatenate(found).reshape(place.size, -1)[place]
        return by_person.reshape(-1, found[0].shape[1]).astype(float)

    def underflows(self) -> bool:
        """Return whether someone's mᵢ at the posterior's mode is too small for its precision."""
        for k, group in enumerate(self.population.groups):
            joint = self._joint(k).reshape(-1, self._a.size, self._b[k].size)
            uv, a, b = np.unravel_index(joint.argmax(), joint.shape)
            mode = self._others(k)[:, [uv]], self._a.at(a), self._b[k].at(b)
            m, _ = self.population.probabilities(group, *mode)
            if m.min() < math.exp(log_floor(m) + 8):
                return True
        return False

    def draws(self, count: int) -> list[Array]:
        """Return draws of the shared hyperparameters on the grid, and then of each group's own.

        They are stratified, spread evenly within their cells, and shaped (hyperparameters, count).
        """
        (first, *units), rng = lattice(count, 1 + len(self._b)), np.random.default_rng(0)
        shared = self.shared[-1].ravel()
        at = np.searchsorted(shared.cumsum(), first).clip(max=shared.size - 1)
        draws = [self._a.within(at % self._a.size, rng)]
        for b, given, unit in zip(self._b, self.own, units, strict=True):
            # Adding a row's number makes the rows' cdfs one rising sequence.
            below = given[-1].reshape(-1, b.size).cumsum(axis=1) + np.arange(shared.size)[:, None]
            cells = np.searchsorted(below.ravel(), at + unit) - at * b.size
            draws.append(b.within(cells.clip(0, b.size - 1), rng))
        return draws
