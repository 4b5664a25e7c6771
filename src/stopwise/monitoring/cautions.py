"""Signs in the data that a Bayes factor should not be taken at face value."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from stopwise.data.sample import Sample
from stopwise.evidence.groups import TwoSampleT
from stopwise.evidence.test import Test


def cautions(sample: Sample, test: Test) -> Iterator[str]:
    """Yield a sentence for each assumption of `test` that `sample` plainly breaks."""
    model = test.model
    pools = "sigma" in model.nuisance and "sd_ratio" not in model.nuisance
    if pools and sample.groups and len(sample.columns) == 1:
        yield from _unequal_variances(sample, isinstance(test, TwoSampleT))
    yield from model.cautions(sample.values, sample.group)


def _unequal_variances(sample: Sample, two_samples: bool) -> Iterator[str]:
    """Compare the extreme variances of unequal groups: twice as large, and p < 0.01 by F."""
    sizes = sample.sizes
    if sizes.min() < 2:
        return
    variances = [sample.values[sample.group == j, 0].var(ddof=1) for j in range(len(sizes))]
    low, high = np.argmin(variances), np.argmax(variances)
    if sizes.max() < 1.2 * sizes.min() or variances[high] <= 2 * variances[low]:
        return
    tail = special.fdtr(sizes[low] - 1, sizes[high] - 1, variances[low] / variances[high])
    if len(sizes) * (len(sizes) - 1) * tail < 0.01:
        spreads = " against ".join(
            f"{np.sqrt(variances[j]):.3g} in {sample.groups[j]!r} (n = {sizes[j]:,})"
            for j in (high, low)
        )
        overstates = np.mean(variances) > np.average(variances, weights=sizes)
        yield (
            f"The groups have unequal sizes and clearly unequal variances: a standard deviation "
            f"of {spreads}. The test assumes equal variances, so here it tends to "
            f"{'overstate' if overstates else 'understate'} the evidence for H1."
            + " Set `variances` to unequal."
            * two_samples
        )
