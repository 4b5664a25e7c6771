"""Effects in the researcher's own units, beside the standardised ones."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from stopwise.evidence.test import Test
from stopwise.evidence.units import UnitsTest
from stopwise.views import words
from stopwise.views.summary import Column

if TYPE_CHECKING:
    from matplotlib.axis import Axis


def difference(test: object, effect: object) -> dict[str, float | None]:
    """Return the JSON entry of a design's `effect` in raw units; none if the test has no units."""
    if not (isinstance(test, UnitsTest) and test.has_units):
        return {}
    raw = test.difference_at(effect) if isinstance(effect, float | int) else None
    return {"difference": None if raw is None else float(raw)}


def with_differences(test: Test, columns: Sequence[Column]) -> list[Column]:
    """Return `columns` with the raw differences after the column of effects."""
    found = list(columns)
    if difference(test, None):
        place = [column.key for column in columns].index("effect")
        raw = [difference(test, effect)["difference"] for effect in columns[place].values]
        found.insert(
            place + 1, Column("difference", words.capitalised(_name(test)), raw, words.number)
        )
    return found


def label_effects(axis: "Axis", test: Test, prefix: str = "") -> None:
    """Label an axis of effects, with each tick's raw difference below it."""
    label = words.effect_label(test, prefix)
    if difference(test, None):
        label += f" ({_name(test)})"

        def tick(x: float, _: float) -> str:
            raw = difference(test, float(x))["difference"]
            shown = f"{raw:.2g}" if test.model.layout.binary else f"{raw:.4g}"
            return f"{x:.4g}\n({shown})".replace("-", "−")

        axis.set_major_formatter(tick)
        axis.get_major_locator().set_params(nbins=5)  # type: ignore[call-arg]
    axis.set_label_text(label)


def _name(test: Test) -> str:
    return "difference of rates" if test.model.layout.binary else "raw units"
