"""Bandit design analysis beside two plain baselines: one study at a time, in NumPy."""

import numpy as np
from harness import python, seconds

import stopwise as sw

TAU = np.arange(1, 301) / 100
DIFFERENCES = np.arange(-299, 300) / 100
PAIRS = sw.bandit.Task().deals
KNOWN = sw.bandit.QLearner(learning_rate=0.1)
SIZES, DELTAS = np.arange(10, 59, 2), np.arange(20) * 0.05
ARTICLE = {"sd": 0.02, "analysis": "pooled", "likelihood": "counts", "studies": 250}


def draw_taus(rng, n, delta, sd):
    means = rng.uniform(0, 1 - delta) + np.repeat([0, delta], n)
    taus = rng.normal(means, sd)
    while (bad := taus <= 0).any():
        taus[bad] = rng.normal(means[bad], sd)
    return taus


def estimates(posterior):
    """Return the posterior mean and the HPD interval of the difference."""
    posterior = posterior / posterior.sum()
    order = np.argsort(-posterior)
    inside = DIFFERENCES[order[: np.searchsorted(posterior[order].cumsum(), 0.95) + 1]]
    return posterior @ DIFFERENCES, inside.min(), inside.max()


class PlainPooled:
    """The article's analysis, with its tables computed beforehand."""

    def __init__(self):
        self.log_table = np.log(sw.bandit.count_probabilities(tau=TAU)).reshape(300, 42).T
        self.fine = np.geomspace(1e-4, 1.5, 1000)
        self.fine_table = sw.bandit.count_probabilities(tau=self.fine)

    def study(self, rng, n, delta):
        taus = draw_taus(rng, n, delta, ARTICLE["sd"])
        tallies = rng.multinomial(25, self.fine_table[np.searchsorted(self.fine, taus)])
        log_l = tallies.reshape(2, n, 42).sum(axis=1) @ self.log_table
        first, second = np.exp(log_l - log_l.max(axis=1, keepdims=True))
        log_bf = np.log(first.sum() * second.sum() / 300) - np.log(max(first @ second, 1e-300))
        return log_bf, estimates(np.correlate(second, first, "full"))


class PlainHierarchical:
    """The default analysis on full grids, with its tables computed beforehand."""

    def __init__(self):
        spreads = (np.arange(50) + 0.5) / 100
        z = (TAU - TAU[:, None]) / spreads[:, None, None]
        weights = np.exp(np.maximum(-(z**2) / 2, -300)).reshape(-1, 300)  # no slow denormals
        self.weights = weights / weights.sum(axis=1, keepdims=True)
        # Q(chosen) − Q(other) is rounded to the nearest of 2,001 values, and tallied.
        self.gaps = np.linspace(-0.7, 0.7, 2001)
        self.log_table = -np.logaddexp(0, -self.gaps[:, None] / TAU)

    def log_likelihoods(self, rng, taus):
        chances = np.tile(PAIRS, (25, 1)).T
        q0, q1 = np.zeros((2, taus.size, 150))
        cells = []
        for forced in (0, 1, 1, 1, *[None] * 6):
            second = forced == 1
            if forced is None:
                second = rng.random(q0.shape) < (1 + np.tanh((q1 - q0) / (2 * taus[:, None]))) / 2
                cells.append(np.rint((np.where(second, q1 - q0, q0 - q1) + 0.7) / 0.0007))
            outcome = -1.0 * (rng.random(q0.shape) < np.where(second, chances[1], chances[0]))
            q0 = np.where(second, q0, q0 + 0.1 * (outcome - q0))
            q1 = np.where(second, q1 + 0.1 * (outcome - q1), q1)
        cells = np.array(cells, int) + 2001 * np.arange(taus.size)[:, None]
        return (
            np.bincount(cells.ravel(), minlength=2001 * taus.size).reshape(-1, 2001)
            @ self.log_table
        )

    def analyse(self, log_l):
        likelihood = np.exp(np.maximum(log_l - log_l.max(axis=1, keepdims=True), -300))
        log_g = np.log(likelihood @ self.weights.T).reshape(2, -1, 50, 300).sum(axis=1)
        log_g -= log_g.max(axis=(1, 2), keepdims=True)
        first, second = np.exp(log_g)
        null = log_g.sum(axis=0)
        log_null = null.max() + np.log(np.exp(null - null.max()).sum())
        log_bf = np.log(first.sum(axis=1) @ second.sum(axis=1) / 300) - log_null
        return log_bf, estimates(sum(map(np.correlate, second, first, ["full"] * 50)))

    def study(self, rng, n, delta):
        return self.analyse(self.log_likelihoods(rng, draw_taus(rng, n, delta, 0.1)))


def cases(bench):
    rng, seed = bench.rng, int(bench.rng.integers(2**32))

    work = "Bandit: the article's grid of 125,000 studies, one core"
    plain, sample = PlainPooled(), 25
    cells = [(n, delta) for n in SIZES for delta in DELTAS] * sample
    slow = seconds(lambda: [plain.study(rng, *cell) for cell in cells], 1) * 250 / sample
    took = seconds(lambda: sw.bandit.design(SIZES, 150, DELTAS, seed=seed, workers=1, **ARTICLE), 1)
    bench.record(work, slow / took, "× faster than plain NumPy", at_least=5, took=took)
    grid = f"{SIZES.tolist()}, 150, {DELTAS.tolist()}, workers=1, **{ARTICLE}"
    _, peak = python(f"import stopwise as sw; sw.bandit.design({grid})", repeats=1)
    bench.record(work, peak, "MB", at_most=1000)

    work = "Bandit: 1,000 hierarchical studies of 40 per group, learning rate known, one core"
    plain, sample = PlainHierarchical(), 100
    slow = seconds(lambda: [plain.study(rng, 40, 0.1) for _ in range(sample)], 1) * 1000 / sample
    took = seconds(
        lambda: sw.bandit.design(40, 150, 0.1, sd=0.1, agent=KNOWN, seed=seed, workers=1), 1
    )
    bench.record(work, slow / took, "× faster than plain NumPy", at_least=5, took=took)

    work = "Bandit: the default design, 1,000 studies of 40 per group and 150 games, one core"
    took, peak = python("import stopwise as sw; sw.bandit.design(40, 150, 0.2, workers=1)", 1)
    bench.in_units(work, took, at_most=60)
    bench.record(work, peak, "MB", at_most=1000)
