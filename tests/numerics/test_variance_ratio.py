import numpy as np
import pytest
from scipy import special

from stopwise.numerics.special import log_t_ratio
from stopwise.numerics.variance_ratio import TwoSamples


def on_a_grid(t, n, n2, sd1, sd2, effect):
    """The normal likelihood, summed over the log of the variance ratio and of σ."""
    ratio, log_sigma = np.arange(-45, 45, 0.15)[:, None], np.arange(-6, 16, 0.04)
    v1, v2 = (2 * special.expit(way * ratio) * np.exp(2 * log_sigma) for way in (1, -1))
    error = t * np.sqrt(sd1**2 / n + sd2**2 / n2) - effect * np.exp(log_sigma)
    deviance = error**2 / (v1 / n + v2 / n2) + np.log(v1 / n + v2 / n2)
    for size, sd, v in ((n, sd1, v1), (n2, sd2, v2)):
        deviance += (size - 1) * (np.log(v) + sd**2 / v)
    return special.logsumexp(-deviance / 2 - np.log(np.cosh(ratio / 2)))


@pytest.mark.parametrize(
    ("t", "n", "n2", "sd1", "sd2", "effect"),
    [(2.5, 20, 60, 2, 1, 0.5), (9, 5, 30, 1, 3, 2), (-3, 2, 3, 1, 10, 0.5), (15, 40, 40, 1, 1, -1)],
)
def test_the_likelihood_ratio_matches_the_normal_model(t, n, n2, sd1, sd2, effect):
    samples = TwoSamples(*np.array([[t], [n], [n2], [2 * np.log(sd1 / sd2)]]))
    nu = n + n2 - 2

    def given(t, information, _):
        return log_t_ratio(effect * np.sqrt(information), t / np.sqrt(nu), nu)

    found = samples.log_integral(given, effect) - samples.log_integral()
    expected = on_a_grid(t, n, n2, sd1, sd2, effect) - on_a_grid(t, n, n2, sd1, sd2, 0)
    assert found == pytest.approx(expected, abs=1e-7)
