"""Coverage of the 95% intervals of `bandit.fit`, and its false positives, in simulated studies.

    python benchmarks/accuracy/bandit_calibration.py [STUDIES]

Each study draws the centre and sd of tau and of the learning rate from their typical ranges. Tau
never differs between the groups or sessions and never goes with the covariate; the learning rate
does, to tempt the analysis.
"""

import sys

import numpy as np

from stopwise.bandit import QLearner, Task
from stopwise.bandit.behaviour.games import play
from stopwise.bandit.inference.estimates import Association, Hierarchical
from stopwise.bandit.inference.likelihoods import Fitter
from stopwise.bandit.inference.populations import Population, TwoSessions, WithCovariate
from stopwise.bandit.planning.experiment import averages, draw_people

TASK, GAMES, N = Task((0.8, 0.2), outcome="reward", forced=(), horizons=25), 4, 20
AGENT, FINENESS = QLearner(), 0.7
FITTER = Fitter("trials", TASK, AGENT, GAMES, 2 * N)


def holds(estimate, truth):
    return np.mean((estimate.lower <= truth) & (truth <= estimate.upper))


def study(kind, rng):
    """Return whether each interval holds the truth, and whether BF10 for tau reaches 10."""
    z = rng.standard_normal(2 * N)
    z = (z - z.mean()) / z.std()
    side = z / 2 if kind == "covariate" else np.tile([-0.5, 0.5], N)
    people, means = {}, {}
    for name, parameter in AGENT.parameters.items():
        centre, sd = rng.uniform(*parameter.usual), rng.uniform(*parameter.usual_sd)
        centres = (centre + side * 0.2 * (name != "tau")).clip(parameter.low, parameter.high)
        if kind == "sessions":
            centres, sd = draw_people(parameter, np.array(centre), sd, N, rng).repeat(2), sd / 3
            centres = centres + side * 0.2 * (name != "tau")
        people[name] = draw_people(parameter, centres, sd, 1, rng)
        means[name] = averages(parameter, centres[:2], sd)
    fitted = FITTER.of_games(play(TASK, AGENT, people, GAMES, rng))
    if kind == "covariate":
        related = Association.of(WithCovariate(fitted, "tau", z=z), FINENESS)
        return {"BF10 ≥ 10": related.log_bf >= np.log(10), "effect on tau": holds(related.slope, 0)}

    def analysed(name):
        if kind == "sessions":
            return Hierarchical(TwoSessions(fitted, name), FINENESS)
        groups = list(np.arange(2 * N).reshape(N, 2).T)
        return Hierarchical(Population(fitted, name, groups), FINENESS)

    tau = analysed("tau")
    found = {
        "BF10 ≥ 10": tau.log_bf >= np.log(10),
        "effect on tau": holds(tau.groups().difference, 0),
    }
    if kind == "groups":
        for name, each in (("tau", tau), ("learning_rate", analysed("learning_rate"))):
            found[f"average {name}"] = holds(each.groups().averages, means[name])
            found[f"people's {name}"] = holds(each.people(), people[name].clip(0.011, 0.999))
    return found


def main(studies=500):
    print("| Analysis | Quantity | Share | Standard error |\n|---|---|---|---|")
    for kind, count in (("groups", studies), ("covariate", studies), ("sessions", studies // 2)):
        rows = [study(kind, np.random.default_rng(seed)) for seed in range(count)]
        for name in rows[0]:
            x = np.array([row[name] for row in rows], float)
            print(f"| {kind} | {name} | {x.mean():.3f} | {x.std() / count**0.5:.3f} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
