"""Draw the figures of Schreiber, Hewitt, Seymour and Yoshida (2026) from fresh simulations.

    python examples/bandit_article.py [FOLDER] [--studies N]

The article is "Enhancing experimental design through Bayes factor design analysis: insights from
multi-armed bandit tasks", Wellcome Open Research 9:423. Its analysis is pooled, on counts.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import stopwise as sw
from stopwise.bandit.views.design_plot import DELTA_AXIS, GAMES_AXIS, N_AXIS, categories, contours
from stopwise.bandit.views.recovery import scatter

parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
parser.add_argument("folder", nargs="?", type=Path, default=Path("bandit_figures"))
parser.add_argument("--studies", type=int, default=250, help="for each design")
arguments = parser.parse_args()
arguments.folder.mkdir(parents=True, exist_ok=True)

AGENT = sw.bandit.QLearner(learning_rate=0.1)
ARTICLE = {"agent": AGENT, "sd": 0.02, "analysis": "pooled", "likelihood": "counts", "seed": 1}
SIZES = range(10, 59, 2)


def new_figure(rows, columns):
    figure = Figure(figsize=(5.5 * columns, 3.8 * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False).ravel()


def save(figure, name):
    figure.savefig(arguments.folder / name, dpi=120)
    print(f"Wrote {arguments.folder / name}")


# Recovery: counts say little about one person, and much about many with the same tau.
figure, panels = new_figure(1, 2)
for pool, axes in zip((1, 600), panels, strict=True):
    recovery = sw.bandit.recover(100, 150, pool=pool, likelihood="counts", agent=AGENT, seed=1)
    scatter(recovery, axes, "tau")
    axes.set_title(f"Pools of {pool}, {axes.get_title()}")
    print(f"Recovery from pools of {pool}: R² = {recovery.accuracy['tau'].r2:.3f}")
save(figure, "recovery.png")

by_delta = sw.bandit.design(SIZES, 150, np.arange(20) * 0.05, studies=arguments.studies, **ARTICLE)
by_games = sw.bandit.design(
    SIZES, range(90, 331, 30), [0, 0.3], studies=2 * arguments.studies, **ARTICLE
)

figure, panels = new_figure(2, 2)
for k, axes in zip((0, 2, 6, 12), panels, strict=True):
    categories(by_delta, axes, N_AXIS, (0, 0, k))
save(figure, "categories.png")

figure, panels = new_figure(2, 2)
contours(by_delta, panels[0], "p_h1", N_AXIS, DELTA_AXIS, (0, 0, 0))
contours(by_delta, panels[1], "p_h0", N_AXIS, DELTA_AXIS, (0, 0, 0))
contours(by_games, panels[2], "p_h1", N_AXIS, GAMES_AXIS, (0, 0, 1))
contours(by_games, panels[3], "p_h0", N_AXIS, GAMES_AXIS, (0, 0, 0))
save(figure, "evidence.png")

figure, panels = new_figure(1, 2)
contours(by_games, panels[0], "magnitude_error", N_AXIS, GAMES_AXIS, (0, 0, 1))
contours(by_games, panels[1], "hpd_length", N_AXIS, GAMES_AXIS, (0, 0, 1))
save(figure, "errors.png")
