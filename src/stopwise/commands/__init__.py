"""The commands, as typed requests that the command line and the page both build and run.

A command is a line here and a subclass of `stopwise.commands.base.Request`, which is imported
when it is used.
"""

import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stopwise.commands.base import Request

COMMANDS = {
    "design": ("planning:DesignRequest", "How often does a rule stop for H1 or H0, and how soon?"),
    "plan": ("planning:PlanRequest", "Find the cheapest rule that meets your targets."),
    "sample-size": ("planning:SampleSizeRequest", "The smallest fixed n for compelling evidence."),
    "bf": ("evidence:BayesFactorRequest", "A Bayes factor from summary statistics."),
    "monitor": ("evidence:MonitorRequest", "What do the data say so far, and may you stop?"),
    "adjusted-estimate": (
        "evidence:AdjustedRequest",
        "How large is the effect, allowing for the stop?",
    ),
    "audit": ("auditing:AuditRequest", "How can a rule mislead, and what does it guarantee?"),
    "catch-up": (
        "auditing:CatchUpRequest",
        "How long does a real effect look like evidence for H0?",
    ),
    "calibrate": ("auditing:CalibrateRequest", "Demonstrate the guarantees by simulation."),
    "bandit design": ("requests:BanditDesignRequest", "How many people, and how many games?"),
    "bandit recover": (
        "requests:RecoverRequest",
        "Can the parameters be recovered, and told apart?",
    ),
    "bandit fit": ("requests:FitRequest", "Fit agents to real choices, and compare groups."),
    "bandit monitor": (
        "requests:BanditMonitorRequest",
        "What do the trials say so far, and may you stop?",
    ),
}
"""Each command's class, within the ``commands`` package of its family, and its question.

Given a design file of another family, ``stopwise monitor`` runs ``stopwise FAMILY monitor``.
"""

GROUPS = {"bandit": "Plan and fit experiments on learning from rewards."}


def find(command: str) -> type["Request"]:
    """Return the class of a command's requests."""
    (*family, _), (place, _) = command.split(), COMMANDS[command]
    return pkgutil.resolve_name(".".join(["stopwise", *family, "commands", place]))


def of_family(family: str) -> dict[str, str]:
    """Return the question of each command that follows the word `family`, or no word."""
    parts = ((*name.rpartition(" "), question) for name, (_, question) in COMMANDS.items())
    return {name: question for first, _, name, question in parts if first == family}
