"""Names for the array types used throughout."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Numeric = float | Array
"""A number, or an array of them."""
Statistics = dict[str, Any]
"""The keyword arguments of a test's ``log_bf``."""
