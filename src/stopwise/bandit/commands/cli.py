"""`stopwise bandit design`, `recover` and `fit`."""

from typing import Any

import click

import stopwise as sw
from stopwise.bandit.behaviour.agents import PARAMETERS, QLearner, parameter_name
from stopwise.bandit.behaviour.task import GAMES
from stopwise.bandit.commands import options as shared
from stopwise.bandit.commands.options import option, take
from stopwise.cli.data_options import DATA, data_options
from stopwise.cli.options import NAMES, NUMBER, NUMBER_OR_NONE, NUMBERS, Parsed
from stopwise.cli.output import Output, output_options
from stopwise.cli.simulation_options import run_options
from stopwise.errors import InputError

_GAMES = "Games for each person. The default is rounded to divide among the task's kinds of game."
_ANALYSIS = option(
    "analysis",
    click.Choice(["hierarchical", "pooled"]),
    "Pooled, as in Schreiber et al. (2026), mistakes people's differences for the groups'.",
    "hierarchical",
)
_LIKELIHOOD = option(
    "likelihood",
    click.Choice(["trials", "counts"]),
    "Fit every choice, or only each game's count of outcomes as in Schreiber et al. (2026).",
    "trials",
)
_COMPARE = click.option(
    "--compare",
    default="tau",
    show_default=True,
    type=Parsed("name", lambda name, text: parameter_name(name, text, PARAMETERS)),
    help=f"The parameter in which the groups may differ: {', '.join(PARAMETERS)}.",
)


@click.group("bandit")
def command() -> None:
    """Plan and fit experiments in which two groups learn from rewards or losses.

    \b
      stopwise bandit design --n 10:60:5 --games 150 --delta 0,0.2
      stopwise bandit recover --free tau,learning_rate
      stopwise bandit fit trials.csv --subject id --group condition
    """


@command.command(short_help="How many people, and how many games?")
@option("n", NUMBERS, "People per group, such as 40 or 10:58:2.")
@option("games", NUMBERS, _GAMES, GAMES)
@option("delta", NUMBERS, "True differences: group 2's mean minus group 1's.", required=True)
@option("sd", NUMBER, "How much people vary within a group.", 0.1)
@option("baseline", NUMBER, "Group 1's true mean.", "drawn for each study")
@_ANALYSIS
@_LIKELIHOOD
@click.option(
    "--h1",
    type=NUMBER_OR_NONE,
    default="10",
    show_default=True,
    help="The BF10 that decides for H1.",
)
@click.option(
    "--h0",
    type=NUMBER_OR_NONE,
    default="3",
    show_default=True,
    help="The BF01 that decides for H0.",
)
@option("n_min", NUMBER, "A sequential design's first look, instead of --n.", metavar="N")
@option("n_max", NUMBER, "A sequential design's last look.", metavar="N")
@option("step", NUMBER, "People added to each group between looks.", 1, metavar="N")
@option("looks", NUMBERS, "A sequential design's looks, one by one.")
@option("power", NUMBER, "The target probability of compelling evidence.", 0.8)
@option("length", NUMBER, "The target length of the 95% interval.", "0.2 for tau")
@option("assurance", NUMBER, "The share of studies that the worst outcome criterion covers.", 0.9)
@option("participant_cost", NUMBER, "The price of one participant, apart from their games.")
@option("game_cost", NUMBER, "The price of one person playing one game.")
@shared.task_options
@_COMPARE
@option("free", NAMES, "Further parameters to estimate; the others are known.", "tau")
@shared.agent_options
@shared.truth_option
@run_options
@output_options()
def design(output: Output, compare: str, **options: Any) -> None:
    """Simulate two-group studies: how often is the evidence compelling, and how often misleading?

    The defaults are the task and agent of Schreiber et al. (2026), and 1,000 studies a design. For
    their analysis too, add --analysis pooled --likelihood counts --sd 0.02.

    \b
      stopwise bandit design --n 10:60:5 --games 150 --delta 0,0.2
      stopwise bandit design --n 10:60:2 --games 60:240:60 --delta 0.2 --baseline 0.4 \\
          --participant-cost 10 --game-cost 0.05 --plot contours.png
      stopwise bandit design --n-min 10 --n-max 60 --step 5 --h0 10 --delta 0,0.2
    """
    thresholds = {name: options.pop(name) for name in ("h1", "h0")}
    n, sequential = options.pop("n"), take(options, ("n_min", "n_max", "step", "looks"))
    if bool(n) == bool(sequential):
        raise InputError("Give either `n`, or `n_min` and `n_max` for a sequential design.", "n")
    free = (*(options.pop("free") or ["tau"]), compare)
    agent = QLearner(free=free, **shared.agent_settings(options, [compare]))
    if compare in (options["truth"] or ()):
        raise InputError(f"`truth` cannot fix {compare}: set it with `baseline`.", "truth")
    result = sw.bandit.design(
        n or sw.Rule(**sequential, **thresholds),
        options.pop("games"),
        task=shared.task_from(options),
        agent=agent,
        truth=shared.truth_from(options, agent),
        compare=compare,
        **thresholds,
        **take(options, options),
    )
    output.show(result)


@command.command(short_help="Can the parameters be recovered, and told apart?")
@option("n", NUMBER, "How many people to simulate.", 200, metavar="N")
@option("games", NUMBER, _GAMES, GAMES, metavar="N")
@option("pool", NUMBER, "Fit this many like people together for each estimate.", 1, metavar="N")
@_LIKELIHOOD
@shared.task_options
@option("free", NAMES, f"The parameters to estimate, among {', '.join(PARAMETERS)}.", "tau")
@shared.agent_options
@shared.truth_option
@option("seed", NUMBER, "Makes the simulation repeatable.", "drawn, and shown", metavar="N")
@output_options()
def recover(output: Output, **options: Any) -> None:
    """Simulate people with known parameters, fit them, and compare the estimates with the truth.

    \b
      stopwise bandit recover --plot recovery.png
      stopwise bandit recover --free tau,learning_rate,perseveration
    """
    free = QLearner(free=options.pop("free") or "tau").free
    agent = QLearner(free=free, **shared.agent_settings(options, free))
    task, truth = shared.task_from(options), shared.truth_from(options, agent)
    output.show(sw.bandit.recover(task=task, agent=agent, truth=truth, **take(options, options)))


def _column(name: str, text: str, optional: bool = False) -> shared.Decorator:
    default = f"{name}, if there is one" if optional else name
    return option(name, str, text, default, metavar="COLUMN")


@command.command(short_help="Fit agents to real choices, and compare groups.")
@click.argument("data", type=DATA)
@_column("subject", "Who played.")
@_column("choice", "The arm chosen; empty for a missed response.")
@_column("outcome", "What the arm gave, as a number: higher is better, unless --losses is set.")
@click.option("--losses", is_flag=True, help="A higher outcome is worse, as when 1 marks a shock.")
@_column("trial", "The order of the trials, if it is not that of the rows.", optional=True)
@_column("game", "Learned values start afresh with each game.", optional=True)
@_column("forced", "Marks trials that teach, but were no free choice.", optional=True)
@_column("group", "The groups to compare.", optional=True)
@option("groups", NAMES, "The order of the groups: the difference is the second minus the first.")
@option("arms", NAMES, "Every valid choice; anything else is refused.", "those in the data")
@shared.start_option
@_COMPARE
@_ANALYSIS
@option(
    "free",
    NAMES,
    "One agent's free parameters, such as tau,learning_rate. Repeat it to compare agents.",
    "four agents",
    multiple=True,
)
@shared.agent_options
@data_options
@output_options()
def fit(output: Output, compare: str, free: tuple[tuple[str, ...]], **options: Any) -> None:
    """Fit agents to a file with a row for each trial, and weigh the evidence that groups differ.

    To ignore a column that would be picked up by its name, pass none, as in --group none.

    \b
      stopwise bandit fit trials.csv
      stopwise bandit fit trials.xlsx --subject id --choice key --outcome points --game block \\
          --group condition --compare learning_rate --plot fit.png
    """
    from stopwise.bandit.fitting.fit import CANDIDATES, candidates

    always = [k for k in PARAMETERS if all(k in (*each, compare) for each in free or CANDIDATES)]
    agents = candidates(compare, free or CANDIDATES, **shared.agent_settings(options, always))
    output.show(sw.bandit.fit(agents=agents, compare=compare, **take(options, options)))
