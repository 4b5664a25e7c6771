"""Every format of the design file that was ever written, brought up to the current one."""

from collections.abc import Callable
from typing import Any

Document = dict[str, Any]
"""A design file as TOML gives it."""


def _from_format_1(document: Document, kind: str) -> None:
    data = document.get("data", {})
    groups = data.get("groups")
    if kind == "proportions" and isinstance(groups, list) and len(groups) == 2:
        data["control"], data["treatment"] = data.pop("groups")  # greater meant group 2 above 1
    if kind == "regression" and document["test"].get("covariates"):
        document["test"].setdefault("covariate_prior", "jzs")


_STEPS: list[Callable[[Document, str], None]] = [_from_format_1]
FORMAT = len(_STEPS) + 1


def migrate(document: Document, version: int, kind: str) -> None:
    """Rewrite a `document` of the format `version`, so that it gives the same Bayes factors."""
    for step in _STEPS[version - 1 :]:
        step(document, kind)
