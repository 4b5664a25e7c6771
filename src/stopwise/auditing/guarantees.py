"""Which of the three meanings of "Bayes factors can handle optional stopping" hold for a test.

See Hendriksen, de Heide and Grünwald (2021), Bayesian Analysis. All follows from the test's
`structure`: a `Rule` reads only n and the Bayes factor, so it is invariant whenever the test is.
"""

from dataclasses import dataclass
from typing import Literal

from stopwise.evidence.own import as_test
from stopwise.evidence.test import Structure, Test
from stopwise.models.own import Model

Strength = Literal["strong", "on average", "unproven", "fails"]


@dataclass(frozen=True)
class Guarantee:
    """How firmly one guarantee holds, and why."""

    strength: Strength
    """"strong" is at every value of the nuisance parameters; "on average" is over a prior."""
    reason: str


@dataclass(frozen=True)
class Guarantees:
    """The three meanings of "Bayes factors can handle optional stopping"."""

    independence: Guarantee
    """The same data give the same Bayes factor, whatever the stopping rule."""
    calibration: Guarantee
    """Among studies that stop at BF10 = b, with effects from the prior, H1 is b times as common."""
    error_control: Guarantee
    """Under H0, P(BF10 ever reaches k) ≤ 1/k."""

    @property
    def always_valid_p(self) -> bool:
        """Whether 1 / max BF10 is a p-value at any stopping time, whatever the nuisance values."""
        return self.error_control.strength == "strong"


def guarantees(test: Test | Model) -> Guarantees:
    """Return what a test guarantees under any rule that stops on its Bayes factor, and why.

    Parameters
    ----------
    test : Test or Model
        A test, or a model of your own that declares its `structure`.

    Returns
    -------
    Guarantees
        `independence`, `calibration` and `error_control`, each with a `strength` and a `reason`.

    Examples
    --------
    >>> import stopwise as sw
    >>> guarantees(sw.TwoSampleT()).error_control.strength
    'strong'
    >>> guarantees(sw.TwoSampleT(null_interval=(-0.1, 0.1))).error_control.strength
    'on average'
    """
    structure = as_test(test).structure
    if structure.plan_dependent_prior:
        changes = "The prior depends on the sampling plan, so another plan gives the same data "
        moving = Guarantee("unproven", "The proof needs one prior for every sampling plan.")
        return Guarantees(Guarantee("fails", changes + "another Bayes factor."), moving, moving)
    independence = Guarantee("strong", "The prior does not depend on the sampling plan.")
    return Guarantees(independence, *_frequency_guarantees(structure))


def _frequency_guarantees(structure: Structure) -> tuple[Guarantee, Guarantee]:
    free = structure.nuisance
    strength: Strength
    if structure.data_dependent_prior:
        strength = "unproven"
        calibration = "The predictors seen so far rescale the prior. Measure it with calibrate."
        control = "With a prior that changes, BF10 need not be a martingale under H0."
    elif free is None:
        strength = "strong"
        calibration = "H0 is a single distribution, and the prior under H1 is proper."
        control = "H0 is a single distribution, so BF10 is a martingale under it."
    elif structure.group:
        strength = "strong"
        calibration = f"Test and rule are invariant under {structure.group}."
        control = "Invariance and right Haar priors make BF10 a martingale under H0."
    elif structure.proper_nuisance_prior:
        strength = "on average"
        calibration = f"It holds over the proper prior on {free}, not at each fixed value."
        control = f"A fixed value of {free} can break the bound."
    else:
        strength = "unproven"
        calibration = f"The prior on {free} is neither proper nor the right Haar prior of a group."
        control = "Without either, BF10 need not be a martingale under H0."
    if structure.interval_null and strength != "unproven":
        strength = "on average"
        calibration = "It holds over the prior on the effects within H0, not at each of them."
        control = "An effect near an end of the null interval can break the bound."
    return Guarantee(strength, calibration), Guarantee(strength, control)
