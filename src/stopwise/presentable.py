"""What lets every result print, plot and display itself."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, ClassVar

from stopwise.arrays import Array

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

    from stopwise.views.summary import Summary


class Presentable:
    """A result that a module in `stopwise.views` knows how to show.

    That module has ``summarise(result) -> Summary`` and ``draw(result, figure)``. It is imported
    on first use, which is the only way in which the statistics reach up to the views.
    """

    view: ClassVar[str]

    def __init_subclass__(cls) -> None:
        # A prompt, in Python or in R, shows the repr. Set here, a dataclass does not replace it.
        cls.__repr__ = Presentable.__str__  # type: ignore[method-assign,assignment]

    def summary(self) -> "Summary":
        """Return the result in words and tables."""
        return _view(self.view).summarise(self)

    def plot(self, figure: "Figure | None" = None) -> Array:
        """Draw the result, on a new pyplot figure unless given one, and return the axes."""
        return _view("figures").plot(_view(self.view).draw, self, figure)

    def to_frame(self) -> "pandas.DataFrame":
        """Return the main table as a pandas data frame, at full precision."""
        import pandas

        return pandas.DataFrame(self.summary().tables[0].exported)

    def to_csv(self) -> str:
        """Return the main table as the text of a CSV file, at full precision."""
        return _view("exports").as_csv(self.summary().tables[0])

    def __str__(self) -> str:
        return _view("terminal").as_text(self.summary())

    def _repr_html_(self) -> str:
        return _view("html").fragment(self.summary())


def _view(name: str) -> ModuleType:
    return import_module(f"stopwise.{name}" if "views." in name else f"stopwise.views.{name}")
