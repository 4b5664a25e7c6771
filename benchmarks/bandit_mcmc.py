"""The two-parameter hierarchical fit beside NUTS on the same model, in accuracy and CPU time.

    python benchmarks/bandit_mcmc.py FILE [--draws N] [--group COLUMN]

FILE has the columns subject, choice (from 0) and outcome (0 or 1), and one game of equal length for
each person, in order. It needs NumPyro (the `mcmc` extra), and takes some minutes.
"""

import argparse
import time

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
from jax.scipy.stats import norm
from numpyro.diagnostics import effective_sample_size, hpdi

import stopwise as sw

RANGES = {"tau": (0.005, 3.005), "learning_rate": (0.01, 1.0)}
WIDEST_SD = 0.5
WARMUP = 500
EFFECTIVE = 400


def population(name, group):
    """Draw each person's value from a truncated normal, through its quantile function."""
    low, high = RANGES[name]
    centre = numpyro.sample(f"{name} centre", dist.Uniform(low, high).expand([group.max() + 1]))
    sd = numpyro.sample(f"{name} sd", dist.Uniform(0, WIDEST_SD))
    a, b = (low - centre) / sd, (high - centre) / sd
    mass = norm.cdf(b) - norm.cdf(a)
    numpyro.deterministic(f"{name} average", centre + sd * (norm.pdf(a) - norm.pdf(b)) / mass)
    z = numpyro.sample(f"{name} z", dist.Normal().expand([group.size]))
    share = norm.cdf(a)[group] + mass[group] * norm.cdf(z)
    return numpyro.deterministic(name, centre[group] + sd * norm.ppf(share))


def model(chosen, outcome, group):
    tau, rate = (population(name, group)[:, None] for name in RANGES)

    def learn(values, trial):
        arm, reward = trial
        return values + rate * arm * (reward[:, None] - values), values

    values = jax.lax.scan(learn, jnp.zeros(chosen.shape[1:]), (chosen, outcome))[1]
    numpyro.factor("choices", (jax.nn.log_softmax(values / tau) * chosen).sum())


def nuts(frame, group, draws):
    """Return the draws, and the CPU seconds of compiling with warm-up and of sampling."""
    choice, outcome = (frame[k].to_numpy().reshape(group.size, -1).T for k in ("choice", "outcome"))
    data = np.eye(int(choice.max()) + 1)[choice.astype(int)], outcome, group
    kernel = numpyro.infer.NUTS(lambda: model(*data), target_accept_prob=0.9)
    run = numpyro.infer.MCMC(kernel, num_warmup=WARMUP, num_samples=draws, progress_bar=False)
    start = time.process_time()
    run.warmup(jax.random.key(0))
    jax.block_until_ready(run.post_warmup_state)
    warm = time.process_time()
    run.run(jax.random.key(1), extra_fields=["diverging"])
    found = {name: np.asarray(x) for name, x in run.get_samples().items()}
    print(f"Divergent transitions: {run.get_extra_fields()['diverging'].sum()}")
    return found, warm - start, time.process_time() - warm


def compare(found, best):
    """Print both posteriors, and return the fewest effective draws of a population's value."""
    print("| Quantity | NUTS | Effective draws | stopwise |\n|---|---|---|---|")
    fewest = np.inf
    for name, ours in best.groups.items():
        for part, estimate in ("average", ours.averages), ("centre", ours.centres), ("sd", ours.sd):
            columns = found[f"{name} {part}"].reshape(len(found[name]), -1).T
            rows = np.c_[estimate.mean, estimate.lower, estimate.upper]
            for x, row in zip(columns, rows, strict=True):
                effective = effective_sample_size(x[None])
                fewest = min(fewest, effective)
                shown = "{:.3f} [{:.3f}, {:.3f}]".format
                theirs = shown(x.mean(), *hpdi(x, 0.95))
                print(f"| {name} {part} | {theirs} | {effective:.0f} | {shown(*row)} |")
    for name, ours in best.people.items():
        gap = abs(found[name].mean(axis=0) - ours.mean) / found[name].std(axis=0)
        print(f"People's mean {name}: at most {gap.max():.3f} posterior sds apart")
    return fewest


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("file")
    parser.add_argument("--draws", type=int, default=8000)
    parser.add_argument("--group", default="none")
    arguments = parser.parse_args()
    numpyro.enable_x64()
    frame = pd.read_csv(arguments.file)
    people = frame.drop_duplicates("subject")
    group = pd.factorize(people.get(arguments.group, people.subject.isna()))[0]
    found, warming, sampling = nuts(frame, group, arguments.draws)

    start = time.process_time()
    agent = sw.bandit.QLearner(free=list(RANGES))
    best = sw.bandit.fit(arguments.file, agents=agent, group=arguments.group).best
    took = time.process_time() - start
    needed = warming + sampling * EFFECTIVE / compare(found, best)
    print(f"NUTS to {EFFECTIVE} effective draws: {needed:.1f} s; stopwise: {took:.2f} s")
    print(f"{needed / took:.0f}× faster")


if __name__ == "__main__":
    main()
