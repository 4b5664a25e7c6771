"""The array types used throughout, and work on long arrays in blocks."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Numeric = float | Array
"""A number, or an array of them."""
Statistics = dict[str, Any]
"""The keyword arguments of a test's ``log_bf``."""

# glibc returns freed memory to the system, and faults it in again, unless it has seen a larger
# block freed (see M_MMAP_THRESHOLD in mallopt(3)). This 4 MB one saves a design up to a fifth.
np.empty(2**19)


def in_blocks(f: Callable[..., Array], size: int, *arrays: Array) -> Array:
    """Return ``f(*arrays)``, with one value for each entry of their last axis, `size` at a time.

    That bounds the memory of f, and keeps its work in the processor's cache.
    """
    count = arrays[0].shape[-1]
    if count <= size:
        return f(*arrays) if count else np.empty(0)
    return np.concatenate([f(*(x[..., block] for x in arrays)) for block in blocks(count, size)])


def blocks(count: int, size: int) -> list[slice]:
    """Return the slices that cut `count` entries into runs of `size`."""
    return [slice(start, start + size) for start in range(0, count, size)]
