"""What participants are asked to do."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

import numpy as np

from stopwise.arrays import Array
from stopwise.errors import InputError, choice, number, numbers, whole
from stopwise.settings.fields import setting
from stopwise.settings.syntax import Items, OrNone, Whole

OUTCOMES = {"loss": (0, -1), "reward": (0, 1), "both": (-1, 1)}
"""What an arm gives otherwise, and what it gives with its probability."""
GAMES = 150
MAX_ARMS = 10
MAX_CONDITIONS = 1_000
MAX_TRIALS = 20_000
"""The most trials of one person, over all games."""


@dataclass(frozen=True)
class Task:
    """A series of games, each with its own arms. The defaults are Schreiber et al.'s.

    Parameters
    ----------
    probabilities, arms
        Every way to deal the probabilities to the arms is played equally often.
    outcome
        With its probability an arm gives a "loss" (−1) or a "reward" (+1), and otherwise 0. With
        "both" it gives +1, and otherwise −1.
    forced
        The arms, counted from 0, that open each game.
    horizons
        The numbers of free choices in a game, each played equally often.
    start
        Each arm's value when a game begins.
    reversals
        How often, evenly spaced among a game's free choices, each arm passes its probability on
        to the next.
    drift
        The sd of each probability's random walk, per trial. It is reflected at 0 and 1.

    Examples
    --------
    >>> Task().conditions, Task(probabilities=(0.8, 0.2, 0.2), arms=3).conditions
    (6, 3)
    """

    probabilities: Sequence[float] = setting(
        "The arms' outcome probabilities, dealt to them in every distinct way.", (0.1, 0.3, 0.9)
    )
    arms: int = setting("The number of arms.", 2)
    outcome: Literal["loss", "reward", "both"] = setting(
        "What an arm gives: -1 or 0, +1 or 0, or with both +1 or -1.", "loss"
    )
    forced: Annotated[Sequence[int], OrNone(Items(Whole()))] = setting(
        "The arms, counted from 0, that open each game; or none.", (0, 1, 1, 1)
    )
    horizons: Sequence[int] = setting("Free choices in a game.", (6,))
    start: float = setting("Each arm's value when a game begins.", 0)
    reversals: int = setting("How many times in a game, evenly spaced, the arms swap places.", 0)
    drift: float = setting("The sd of each probability's random step on each trial.", 0)

    def __post_init__(self) -> None:
        arms = whole("arms", self.arms, 2, MAX_ARMS)
        probabilities = np.ravel(numbers("probabilities", self.probabilities, 0, 1))
        if not arms <= probabilities.size <= 2 * MAX_ARMS:
            raise InputError(
                f"{arms} arms need from {arms} to {2 * MAX_ARMS} `probabilities`, got "
                f"{probabilities.size}. Repeat a value if arms share it.",
                "probabilities",
            )
        forced = np.ravel(numbers("forced", () if self.forced is None else self.forced))
        if (unknown := forced[~np.isin(forced, range(arms))]).size:
            problem = f"the unknown arm {unknown[0]:g}: the arms are 0 to {arms - 1}"
            raise InputError(f"`forced` names {problem}.", "forced")
        checked = {
            "arms": arms,
            "probabilities": tuple(probabilities.tolist()),
            "outcome": choice("outcome", self.outcome, OUTCOMES),
            "forced": tuple(forced.astype(int).tolist()),
            "horizons": tuple(sizes("horizons", self.horizons, 1, MAX_TRIALS).tolist()),
            "start": number("start", self.start, -10, 10),
            "reversals": whole("reversals", self.reversals),
            "drift": number("drift", self.drift, 0, 1),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        self.check_games(self.conditions)
        if self.reversals >= self.horizons[0]:
            raise InputError(
                f"`reversals` counts the swaps in a game, and {self.horizons[0]} free choices have "
                f"room for {self.horizons[0] - 1}. Lower it, or raise `horizons`.",
                "reversals",
            )

    @cached_property
    def deals(self) -> Array:
        """Each distinct way to deal the probabilities, shaped (deals, arms)."""
        deck = Counter(self.probabilities)
        deals: list[tuple[float, ...]] = [()]
        for _ in range(self.arms):
            deals = [(*deal, p) for deal in deals for p in deck if deal.count(p) < deck[p]]
            if len(deals) * len(self.horizons) > MAX_CONDITIONS:
                raise InputError(
                    f"This task has over {MAX_CONDITIONS:,} kinds of game. "
                    "Use fewer distinct `probabilities`, or fewer `horizons`.",
                    "probabilities",
                )
        return np.array(deals)

    @property
    def conditions(self) -> int:
        """How many kinds of game there are: deals times horizons."""
        return len(self.deals) * len(self.horizons)

    @property
    def longest(self) -> int:
        """The number of trials in the longest game."""
        return len(self.forced) + max(self.horizons)

    def trials(self, games: int) -> int:
        """Return the number of trials in `games` games."""
        return self.choices(games) + games * len(self.forced)

    def choices(self, games: int) -> int:
        """Return the number of free choices in `games` games."""
        return games * sum(self.horizons) // len(self.horizons)

    def check_games(self, games: object) -> Array:
        """Return the distinct numbers of `games`, if each divides among the kinds of game.

        None stands for the number nearest to the article's 150 that does.
        """
        if games is None:
            games = self.conditions * max(1, round(GAMES / self.conditions))
        checked = sizes("games", games, 1, MAX_TRIALS)
        if (uneven := checked[checked % self.conditions > 0]).size:
            below = uneven[0] - uneven[0] % self.conditions
            near = " or ".join(str(k) for k in (below, below + self.conditions) if k)
            raise InputError(
                f"`games` must divide evenly among the task's {self.conditions} kinds of game, "
                f"and {uneven[0]} does not. Try {near}.",
                "games",
            )
        if (trials := checked[-1] * self.longest) > MAX_TRIALS:
            raise InputError(
                f"{checked[-1]:,} games are up to {trials:,} trials a person, and the limit is "
                f"{MAX_TRIALS:,}. Lower `games` or `horizons`.",
                "games",
            )
        return checked

    def one_count(self, games: int | None) -> int:
        """Like `check_games`, for exactly one number."""
        return int(self.check_games(None if games is None else whole("games", games, 1))[0])


def sizes(name: str, values: object, low: int, high: int) -> Array:
    """Return one or more whole numbers within [low, high], distinct and rising."""
    checked = np.unique(numbers(name, values, low, high))
    if not checked.size or (checked % 1).any():
        raise InputError(f"`{name}` must be one or more whole numbers, got {values!r:.60}.", name)
    return checked.astype(int)
