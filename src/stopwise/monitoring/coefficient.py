"""The least-squares estimate, in raw units, of a contrast or of one tested predictor."""

from dataclasses import dataclass

import numpy as np

from stopwise.arrays import Array
from stopwise.evidence.groups import CellTest, Contrast
from stopwise.evidence.linear import Regression
from stopwise.evidence.test import Posterior, Test
from stopwise.numerics.least_squares import running_contrast
from stopwise.priors import Cauchy


@dataclass(frozen=True)
class Coefficient:
    """A contrast of means, or the change in the outcome over a step in a predictor."""

    estimate: float
    standard_error: float
    residual_sd: float
    df: int
    step: tuple[float, float] | None = None
    """The two values of a predictor that has only two. Any other steps by its own SD."""

    def standardised(self, test: Regression, n: int, level: float) -> Posterior | None:
        """Return the posterior of `estimate` / σ under the JZS prior of `test`.

        For one predictor that is a Cauchy prior with the scale `test.scale` · √(n / information).
        """
        information = (self.residual_sd / self.standard_error) ** 2
        prior = Cauchy(0, float(np.clip(test.scale * np.sqrt(n / information), 1e-9, 1e9)))
        t = self.estimate / self.standard_error
        fit = {"t": t, "n": n, "information": information, "residual_df": self.df}
        return Contrast((1,), prior).estimate(level=level, **fit)


def coefficient(test: Test, values: Array, group: Array) -> Coefficient | None:
    """Return the tested coefficient, where two means do not show it. The data must give a fit."""
    if isinstance(test, Regression) and test.predictors == 1:
        return _slope(values)
    if isinstance(test, CellTest) and (isinstance(test, Contrast) or test.covariates):
        fit = running_contrast(values, group, np.array(test.cell_weights), np.array([len(group)]))
        estimate, variance, information, df = (part.item() for part in fit)
        return Coefficient(estimate, (variance / information) ** 0.5, variance**0.5, int(df))
    return None


def _slope(values: Array) -> Coefficient:
    """In the QR factors of the centred columns, the last two rows hold the last slope."""
    low, high = values.min(axis=0), values.max(axis=0)
    scaled = (values - low) / (high - low)
    x, unit = scaled[:, -2], float(high[-1] - low[-1])
    step = (float(low[-2]), float(high[-2])) if np.isin(x, (0, 1)).all() else None
    if step is None:
        x /= x.std(ddof=1)
    triangle = np.asarray(np.linalg.qr(scaled - scaled.mean(axis=0), mode="r"))
    (own, shared), (_, left) = triangle[-2:, -2:]
    df = len(values) - values.shape[1]
    sd = unit * abs(float(left)) / df**0.5
    return Coefficient(unit * float(shared / own), sd / abs(float(own)), sd, df, step)
