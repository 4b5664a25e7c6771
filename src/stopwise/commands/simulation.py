"""The settings of a simulation."""

from dataclasses import dataclass

from stopwise.settings.fields import setting


@dataclass(frozen=True)
class SimulationOptions:
    """How much is simulated, and where."""

    studies: int | None = setting(
        "How many studies to simulate for each truth.", None, label="Simulated studies"
    )
    seed: int | None = setting("Makes a simulation repeatable.", None, automatic="drawn, and shown")
    workers: int | None = setting(
        "How many processes simulate.", None, automatic="all cores, if that pays", page=False
    )
    scheduler: str | None = setting(
        "Simulate on this Dask cluster.", None, metavar="ADDRESS", page=False
    )
