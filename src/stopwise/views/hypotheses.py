"""A test's hypotheses and priors in words.

They follow from a test's layout and the name of its effect, so a new test needs nothing here.
"""

from collections.abc import Sequence

from stopwise.evidence.effect import EffectTest
from stopwise.evidence.groups import CellTest, Contrast, TwoSampleT
from stopwise.evidence.linear import BlockTest, Regression
from stopwise.evidence.means import TTest
from stopwise.evidence.own import OwnTest
from stopwise.evidence.test import Test
from stopwise.evidence.units import UnitsTest
from stopwise.priors import Point

_RELATIONS = {0: "differs from", 1: "is above", -1: "is below"}


def hypothesis(test: Test, names: Sequence[str] = ()) -> str:
    """Spell out H1, with the `names` of the groups or columns if they are known."""
    layout, relation = test.model.layout, _RELATIONS[test.side]
    first, second = names if len(names) == 2 else ("group 1", "group 2")
    adjusted = "adjusted " * is_adjusted(test)
    match test:
        case OwnTest():
            return str(test.model.declared("hypothesis", "as the model defines it"))
        case BlockTest() if layout.groups == 1:
            return _explains(layout.columns - 1 - test.covariates, test.covariates, names)
        case BlockTest():
            groups = f"{', '.join(names[:-1])} and {names[-1]}" if names else ""
            return f"the means of {groups or f'the {layout.groups} groups'} are not all equal"
        case EffectTest(null_interval=(lower, upper)):
            beyond = f"{relation} {upper if test.side > 0 else lower:.4g}"
            where = beyond if test.side else f"is outside {lower:.4g} to {upper:.4g}"
            return f"{effect_of(test, names)} {where}{in_units(test, *sorted(test.null_edges))}"
        case Contrast():
            return f"the {adjusted}{_contrast(test.weights, names)} {relation} 0"
        case TTest(null=null) if layout.groups == 2:
            margin = f" {'plus' if null > 0 else 'minus'} {abs(null):.12g}" if null else ""
            return f"the {adjusted}mean of {first} {relation} that of {second}{margin}"
        case TTest(null=null):
            measured = " − ".join(names or ("x", "y") * (layout.kind == "difference"))
            return f"the mean{measured and ' of '}{measured} {relation} {null:.12g}"
    if layout.groups == 2 and layout.binary:
        return f"the probability of success in {second} {relation} that in {first}"
    if layout.kind == "predictors" and test.model.possible_effects == (-1, 1):
        how = {0: "", 1: "positively ", -1: "negatively "}[test.side]
        return f"{' and '.join(names or ('x', 'y'))} are {how}correlated"
    return f"{effect_of(test, names)} {relation} {test.typical_null:.12g}"


def null_hypothesis(test: Test, names: Sequence[str] = ()) -> str:
    """Spell out H0 if it is a range of effects."""
    if not (isinstance(test, EffectTest) and test.null_interval):
        return ""
    (lower, upper), (least, most) = test.null_interval, test.model.possible_effects
    within = f"is from {lower:.4g} to {upper:.4g}"
    if lower <= least or upper >= most:
        within = f"is at most {upper:.4g}" if lower <= least else f"is at least {lower:.4g}"
    return f"{effect_of(test, names)} {within}{in_units(test, *sorted(test.null_edges))}"


def raw_unit(test: Test) -> str:
    """Name the researcher's own units, if they stated what converts an effect to them."""
    if not (isinstance(test, UnitsTest) and test.has_units):
        return ""
    return "difference of rates" if test.model.layout.binary else "raw units"


def raw_difference(test: Test, effect: object) -> float | None:
    """Return an effect in the researcher's units, if it is a number and the test has any."""
    if not (isinstance(test, UnitsTest) and isinstance(effect, float | int)):
        return None
    return None if (raw := test.difference_at(effect)) is None else float(raw)


def in_units(test: Test, *effects: float, brackets: bool = True) -> str:
    """Return " (…)" or ", or …" with an effect or a range in the researcher's units, if any."""
    differences = [raw for x in effects if (raw := raw_difference(test, x)) is not None]
    if not differences:
        return ""
    text = f"{' to '.join(f'{x:.4g}' for x in differences)} in raw units"
    if (base := getattr(test, "base_rate", None)) is not None:
        rates = " to ".join(f"{100 * (base + x):.3g}%" for x in differences)
        text = f"{rates} against {100 * base:.3g}%"
    return f" ({text})" if brackets else f", or {text}"


def effect_of(test: Test, names: Sequence[str] = ()) -> str:
    """Name the effect, with what it compares and which way round."""
    layout, effect = test.model.layout, parameter_name(test)
    if isinstance(test, Contrast) or layout.groups > 2:
        return effect
    if layout.groups == 2:
        first, second = names or ("group 1", "group 2")
        if layout.binary:
            return f"{effect} of {second} to {first}"
        return f"{effect} ({first} {'−' if isinstance(test, TTest) else 'against'} {second})"
    joint = " and " if layout.kind == "predictors" else " − "
    return f"{effect} of {joint.join(names)}" if names and not layout.binary else effect


def has_margin(test: Test) -> bool:
    """Whether H0 is something other than no difference between two groups, or no effect."""
    return test.structure.interval_null or (isinstance(test, CellTest) and test.null != 0)


def parameter_name(test: Test) -> str:
    """Name what priors, margins and estimates are about. Covariates set it apart from a truth."""
    if not is_adjusted(test):
        return test.model.effect_name
    return "the adjusted " + test.model.effect_name.removeprefix("the ").removeprefix("Cohen's ")


def is_adjusted(test: Test) -> bool:
    """Whether a test of means has covariates."""
    return isinstance(test, CellTest) and test.covariates > 0


def _contrast(weights: Sequence[float], names: Sequence[str]) -> str:
    """Return "contrast of the means [a] − 2 [b] + [c]"."""
    if len(weights) == 1:
        times = f" times {weights[0]:g}" * (weights[0] != 1)
        return f"mean of {names[-1] if names else 'the scores'}{times}"
    cells = names or [f"cell {j}" for j in range(1, len(weights) + 1)]
    terms = [
        f"{'+' if weight > 0 else '−'} {f'{abs(weight):.4g} ' * (abs(weight) != 1)}[{cell}]"
        for weight, cell in zip(weights, cells, strict=True)
        if weight
    ]
    return f"contrast of the means {' '.join(terms).removeprefix('+ ')}"


def _explains(p: int, q: int, names: Sequence[str]) -> str:
    """Say that `p` predictors explain the outcome beyond `q` covariates."""
    tested = ", ".join(names[q:-1]) or (f"the {p} predictors" if p > 1 else "the predictor")
    held = ", ".join(names[:q]) or (f"the {q} covariates" if q > 1 else "the covariate")
    claim = f"{tested} explain{'s' * (p == 1)} some of {names[-1] if names else 'the outcome'}"
    return f"{claim}, beyond {held}" if q else claim


def short_prior(test: Test) -> str:
    """Return the prior without the name of its parameter."""
    if isinstance(test, EffectTest):
        return str(test.stated_prior) + ", updated" * bool(test.original)
    if isinstance(test, BlockTest):
        return f"JZS with scale {test.scale:.4g}"
    own = "the model's own"
    return str(test.model.declared("prior_name", own)) if isinstance(test, OwnTest) else own


def describe_prior(test: Test) -> str:
    """Return the prior, and what it is a prior on."""
    if isinstance(test, BlockTest):
        what = "group effects" if test.model.layout.groups > 1 else "coefficients"
        if isinstance(test, Regression) and test.covariates and test.covariate_prior == "flat":
            what += " of the tested predictors, and flat on the covariates'"
        return f"{short_prior(test)} on the standardised {what}"
    if not isinstance(test, EffectTest):
        return short_prior(test)
    text = f"{test.stated_prior} on {parameter_name(test)}"
    if is_adjusted(test):
        text += " (in residual SDs; the covariates have flat priors)"
    if isinstance(test, TwoSampleT) and test.variances == "unequal":
        text += " (over the root mean variance; the SD ratio is half-Cauchy)"
    if test.original:
        study = ", ".join(f"{key} = {value:.6g}" for key, value in test.original.items())
        text += f", updated by the original study ({study})"
    return text


def truncation(test: Test) -> str:
    """Say how the hypotheses share the prior, if H1 does not have all of it."""
    if not isinstance(test, EffectTest) or isinstance(test.prior, Point):
        return ""
    if test.null_interval:
        return ", restricted to each hypothesis's range"
    return ", truncated to H1's side" if test.side else ""
