"""Models of several statistics that still have exact designs of one look."""

from abc import abstractmethod
from collections.abc import Callable

from stopwise.arrays import Array
from stopwise.models.base import SufficientModel


class OneLookModel(SufficientModel):
    """A model that can integrate for the distribution of the evidence at a fixed n."""

    @abstractmethod
    def chance_below(
        self, log_evidence: Callable[..., Array], levels: Array, n: int, effects: Array, order: int
    ) -> Array:
        """Return P(`log_evidence` ≤ level), shaped (effects, levels), by quadrature of `order`."""
