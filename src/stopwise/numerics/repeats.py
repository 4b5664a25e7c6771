"""Evaluate a function of whole numbers once for each distinct set of them."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from stopwise.arrays import Array


def once_each(f: Callable[..., Array], counts: Sequence[Array]) -> Array:
    """Return ``f(*counts)``, evaluating repeated whole numbers once: simulations have many."""
    if max(x.size for x in counts) < 100 or any((x != np.floor(x)).any() for x in counts):
        return f(*counts)
    lows = [x.min() for x in counts]
    spans = [int(x.max() - low) + 1 for x, low in zip(counts, lows, strict=True)]
    if math.prod(spans) >= 2**62:
        return f(*counts)
    offsets = [(x - low).astype(int) for x, low in zip(counts, lows, strict=True)]
    keys, where = np.unique(np.ravel_multi_index(offsets, spans), return_inverse=True)
    return f(*(i + low for i, low in zip(np.unravel_index(keys, spans), lows, strict=True)))[where]
