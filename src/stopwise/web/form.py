"""The whole form, section by section."""

from collections.abc import Iterator
from functools import cache, partial

from stopwise.bandit.commands import form as bandit_form
from stopwise.models.base import Layout
from stopwise.web import data_form, study_form
from stopwise.web.fields import Field, Section, options, within
from stopwise.web.tasks import VIEWS, State, doing, is_, task_of

VIEW = Field("view", "View", choices={v: v for v in VIEWS}, kind="radio", passed=False)
_TERMS = (
    "H1 says that there is an effect, H0 that there is none. The Bayes factor BF10 is how many "
    "times likelier the data are under H1; BF01 is the reverse."
)


def _has_rule(state: State) -> bool:
    if task_of(state) == "monitor":
        return bool(state("follow") == "yes")
    return task_of(state) in ("design", "audit", "calibrate")


def _questions() -> Iterator[Field]:
    for view, tasks in VIEWS.items():
        text = bandit_form.TERMS if view == "Bandit" else _TERMS
        question = Field("task", "Your question", text, choices=tasks, kind="radio", passed=False)
        yield from within(is_("view", view), [question], view)


def _columns() -> Iterator[Field]:
    """Yield the columns that each layout of data needs."""
    column = partial(Field, kind="column", half=True, guessed=True)

    def where(fields: list[Field], scope: str, wanted: str) -> Iterator[Field]:
        return within(study_form.has_layout(lambda layout: _shape(layout) == wanted), fields, scope)

    shapes = {"long": "A column names the group", "wide": "Each group has its own column"}
    outcome = column("value", "Outcome", "The measurements, or the yes/no outcomes.")
    grouped = [
        Field("shape", "How are the groups stored?", choices=shapes, kind="choice", passed=False),
        *within(
            is_("monitor__grouped__shape", "long"),
            [outcome, column("group", "Group", "The group of each row.")],
        ),
        Field(
            "groups",
            "Columns of the groups",
            "Group 1 first.",
            kind="columns",
            when=is_("monitor__grouped__shape", "wide"),
        ),
    ]
    paired = [
        column("x", "First of the pair", "The difference is first minus second."),
        column("y", "Second of the pair", "Pairs with a missing value are left out."),
    ]
    related = [
        Field("x", "Predictors", "Covariates first; one for a correlation.", kind="columns"),
        Field("y", "Outcome", "The variable to explain or to correlate with.", kind="column"),
    ]
    yield from where([outcome], "single", "value")
    yield from where(grouped, "grouped", "groups")
    yield from where(paired, "paired", "difference")
    yield from where(related, "related", "predictors")
    text = "Times or running numbers, if the rows are not in the order of collection."
    yield Field("order", "Order of collection", text, kind="column", optional=True)


def _shape(layout: Layout) -> str:
    return "groups" if layout.groups > 1 else layout.kind


def _targets() -> Iterator[Field]:
    yield from options(
        "plan",
        power="Power",
        max_false_h1="Limit on wrong stops for H1",
        max_false_h0="Limit on wrong stops for H0",
        step=("Batch size", "5"),
        n_max="Largest affordable n",
        min_threshold="Lowest threshold",
    )
    yield from options(
        "sample-size", power="Power", h1="Threshold for H1", h0="Threshold for H0, instead"
    )
    yield from options("audit", max_false_h0="Limit on wrong stops for H0")
    thresholds = [
        Field("h1", "Threshold for H1", "Find where BF10 is this.", default="10", half=True),
        Field("h0", "Threshold for H0", "Find where BF01 is this.", default="3", half=True),
    ]
    yield from within(doing("catch-up"), thresholds, "catch-up")
    yield from options("bf", level="Credible level")
    yield from options(
        "calibrate",
        effect="Effect under H1",
        start="Starting sample",
        studies=("Simulated studies", "20000"),
        seed=("Seed", "1"),
    )
    text = "Hold what is not tested at these values, such as sigma=0.5,1,2 or mean=0; sigma=2."
    nuisance = Field("nuisance", "Nuisance values", text, kind="several")
    yield from within(doing("calibrate"), [nuisance], "calibrate")


@cache
def sections() -> list[Section]:
    def has_test(state: State) -> bool:
        return bool(state("view") != "Bandit")

    text = "A file saved from this page or with --save. It fills in the test, prior and rule."
    upload = Field("design", "Open a design file", text, kind="file", passed=False)
    choices = {"yes": "Apply the rule below", "no": "Only show the evidence"}
    follow = Field("follow", "Is there a rule?", choices=choices, kind="choice", passed=False)
    departures = options(
        "design",
        skew="Skewness",
        tail_df="Heavy tails",
        sd_ratio="Ratio of standard deviations",
        dropout="Dropout",
        studies="Simulated studies",
        seed="Seed",
    )
    named = doing("design", "plan", "sample-size", "monitor", "audit")
    return [
        Section("", [*_questions(), *within(has_test, [upload, study_form.choice_of_test()])]),
        *data_form.sections("monitor", _columns()),
        Section("Hypothesis and prior", [*within(has_test, study_form.hypotheses())]),
        Section("Effect", [*study_form.effects()]),
        Section("Statistics", [*study_form.statistics()]),
        Section(
            "Stopping rule",
            [*within(doing("monitor"), [follow]), *within(_has_rule, study_form.rule())],
        ),
        Section("Targets and settings", [*_targets()]),
        Section("Names in the data", [*within(named, study_form.labels())], folded=True),
        Section("If the assumptions fail", [*departures], folded=True),
        *bandit_form.sections(),
    ]


@cache
def fields() -> dict[str, Field]:
    """Return every field by its id."""
    return {one.id: one for one in [VIEW, *(f for s in sections() for f in s.fields)]}


def shown(state: State) -> list[Field]:
    return [one for one in fields().values() if one.when(state)]
