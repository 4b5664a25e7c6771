"""The commands, as typed requests that the command line and the page both build and run.

A command is a line here and a subclass of `stopwise.commands.base.Request`, which is imported
when it is used.
"""

import pkgutil
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from stopwise.commands.base import Request


class Entry(NamedTuple):
    target: str
    question: str


COMMANDS = {
    "design": Entry(
        "commands.planning:Design", "How often does a rule stop for H1 or H0, and how soon?"
    ),
    "plan": Entry("commands.planning:Plan", "Find the cheapest rule that meets your targets."),
    "sample-size": Entry(
        "commands.planning:SampleSize", "The smallest fixed n for compelling evidence."
    ),
    "bf": Entry("commands.evidence:BayesFactor", "A Bayes factor from summary statistics."),
    "monitor": Entry("commands.evidence:Monitor", "What do the data say so far, and may you stop?"),
    "adjusted-estimate": Entry(
        "commands.evidence:Adjusted", "How large is the effect, allowing for the stop?"
    ),
    "audit": Entry(
        "commands.auditing:Audit", "How can a rule mislead, and what does it guarantee?"
    ),
    "catch-up": Entry(
        "commands.auditing:CatchUp", "How long does a real effect look like evidence for H0?"
    ),
    "calibrate": Entry("commands.auditing:Calibrate", "Demonstrate the guarantees by simulation."),
    "bandit design": Entry(
        "bandit.commands.requests:Design", "How many people, and how many games?"
    ),
    "bandit recover": Entry(
        "bandit.commands.requests:Recover", "Can the parameters be recovered, and told apart?"
    ),
    "bandit fit": Entry(
        "bandit.commands.requests:Fit", "Fit agents to real choices, and compare groups."
    ),
    "bandit monitor": Entry(
        "bandit.commands.requests:Monitor", "What do the trials say so far, and may you stop?"
    ),
}
"""Given a design file of another family, ``stopwise monitor`` runs ``stopwise FAMILY monitor``."""

GROUPS = {"bandit": "Plan and fit experiments on learning from rewards."}


def find(command: str) -> type["Request"]:
    """Return the class of a command's requests."""
    return pkgutil.resolve_name(f"stopwise.{COMMANDS[command].target}")
