"""What the page asks, in which words and in which order.

Any setting that is not named here still gets an input, in the section that it comes from.
"""

from stopwise.commands.base import NAMES
from stopwise.evidence.variants import RAW_EFFECTS

VIEWS = {
    "Plan": {
        "plan": "Which rule is cheapest?",
        "design": "How does my rule behave?",
        "sample-size": "What fixed n do I need?",
    },
    "Monitor": {
        "monitor": "What do my data say so far?",
        "bf": "What does a reported statistic say?",
        "adjusted-estimate": "How large was the effect, given the stop?",
    },
    "Audit": {
        "audit": "How can this rule mislead?",
        "catch-up": "How long does an effect look like none?",
        "calibrate": "Do the guarantees hold in simulation?",
    },
    "Bandit": {
        "bandit design": "How many people and games?",
        "bandit recover": "Can the parameters be recovered?",
        "bandit fit": "What do the choices say?",
        "bandit monitor": "May I stop?",
    },
}
"""The questions of each view, by command."""


LABELS = {
    "alternative": "Direction of H1",
    "null": "Value under H0",
    "null_interval": "Interval under H0",
    "original": "Earlier study",
    "predictors": "Number of predictors",
    "covariates": "Number of covariates",
    "ratio": "Ratio of group sizes",
    "df": "Degrees of freedom",
    "a": "Shape a",
    "b": "Shape b",
    "base_rate": "Rate in control",
    "treatment_rate": "Rate in treatment",
    "base_r2": "R² of the covariates",
    "sigma": "Standard deviation",
    "null_difference": "Interval, in raw units",
    "difference": "True effect, in raw units",
    "n_min": "First look",
    "n_max": "Last look",
    "looks": "Or looks at",
    "h1": "Threshold for H1",
    "h0": "Threshold for H0",
    "give_up": "Give up at these BF10",
    "give_up_below": "Give up below this effect",
    "give_up_above": "Give up above this effect",
    "free": "Free parameters",
    "ranges": "Ranges of the priors",
    "effect": "True effect",
    "smallest_effect": "Smallest effect of interest",
    "value": "Outcome",
    "subject": "Participant",
    "where": "Keep only",
    "within": "Within participants",
    "between": "Between participants",
    "adjust": "Adjust for",
    "order": "Order of collection",
    "groups": "Group names",
    "header": "Header row",
    "decimal": "Decimal mark",
    "missing": "Missing codes",
    "skew": "Skewness",
    "tail_df": "Heavy tails",
    "sd_ratio": "Ratio of SDs",
}
"""For settings that have no ``metadata["label"]``."""

COLUMN_LABELS = {
    "difference": {
        "value": "Outcome or difference",
        "x": "Or first of a pair",
        "y": "Second of a pair",
    },
    "predictors": {"x": "Predictors", "y": "Outcome"},
}
"""By the kind of a test's layout."""

HINTS = {
    "null_interval": "-0.1, 0.1",
    "original": "t=2.4, n=30",
    "looks": "30, 60, 90",
    "give_up": "none, 0.2:0.8, none",
    "start": "t=2.2, n=60",
    "where": "rt >= 0.2",
    "within": "congruent=0,1",
    "between": "drug=on,off",
    "missing": "-99",
    "nuisance": "sigma=0.5,1,2",
}
"""What an empty input suggests, where its notation is not a plain number."""

FIRST, DATA, RULE, PRIOR_SECTION = "", "Data", "Stopping rule", "Prior"
MODEL, MORE = "Margins, units and model", "More settings"
FILTERS, READING = "Participants and filters", "Reading the files"
GIVING_UP_SECTION = "Giving up"
_DESIGN = (RULE, GIVING_UP_SECTION, PRIOR_SECTION, MODEL, "Task", "Agent", "Analysis", MORE)
WITH_DATA = (FIRST, DATA, FILTERS, READING, *_DESIGN)
WITHOUT_DATA = (FIRST, *_DESIGN, DATA, FILTERS, READING)
"""The order of the sections, in a question that reads data and in one that does not."""
BY_ORIGIN = {
    "test": MODEL,
    "prior": PRIOR_SECTION,
    "rule": RULE,
    "data": FILTERS,
    "planning": MORE,
    "bandit": "Analysis",
    "": MORE,
}
"""Where the settings of each section of the design, and a command's own, go."""

COLUMNS = ("value", "x", "y", "group", "between", *NAMES, "subject")
"""The settings of the data that come first."""

DEFINING = ("weights", "stop_when", "correlation")
"""The settings of a test that come first in every question."""

_TRUTH = ("base_rate", "treatment_rate", "effect")
FIRST_SETTINGS = {
    "plan": (*_TRUTH, "n_max", "power", "step", "h1", "h0", "alternative", "give_up"),
    "design": (*_TRUTH, "alternative"),
    "sample-size": (*_TRUTH, "power", "h1", "h0", "alternative"),
    "monitor": ("alternative",),
    "bf": ("n2", "r2_covariates", "alternative"),
    "adjusted-estimate": ("n2", "alternative"),
    "audit": ("smallest_effect", "max_false_h0", "alternative"),
    "catch-up": ("effect", "h1", "h0", "alternative"),
    "calibrate": ("effect", "studies", "nuisance", "alternative"),
}
"""What a researcher knows. Required settings and those with ``metadata["main"]`` come first too."""

RIVALS = (
    (("looks",), ("n_min", "n_max", "step")),
    (("n",), ("looks", "n_min", "n_max", "step")),
    (("effect",), RAW_EFFECTS),
    (("null_interval",), ("null_difference",)),
    (("groups",), ("treatment", "control", "n_groups")),
    (("weights",), ("between",)),
    (("prior",), ("location", "scale", "df", "a", "b", "kappa")),
)
"""Filling in a setting on the left empties those on the right; and the reverse, but for priors."""
