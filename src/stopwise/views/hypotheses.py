"""A test's hypotheses and priors in words."""

from collections.abc import Sequence

from stopwise.evidence.effect import EffectTest
from stopwise.evidence.groups import CellTest, Contrast, TwoSampleT
from stopwise.evidence.linear import Regression
from stopwise.evidence.own import OwnTest
from stopwise.evidence.test import Test
from stopwise.evidence.units import UnitsTest
from stopwise.priors import Point

_RELATIONS = {0: "differs from", 1: "is above", -1: "is below"}


def hypothesis(test: Test, names: Sequence[str] = ()) -> str:
    """Spell out H1, with the `names` of the groups or columns if they are known."""
    if isinstance(test, OwnTest):
        return str(test.model.declared("hypothesis", "as the model defines it"))
    if not isinstance(test, EffectTest):
        return (
            _explains(test, names) if isinstance(test, Regression) else _groups_differ(test, names)
        )
    if test.null_interval:
        lower, upper = test.null_interval
        outside = f"is outside {lower:.4g} to {upper:.4g}"
        beyond = f"{_RELATIONS[test.side]} {upper if test.side > 0 else lower:.4g}"
        raw = in_units(test, *sorted(test.null_edges))
        return f"{effect_of(test, names)} {beyond if test.side else outside}{raw}"
    relation, null = _RELATIONS[test.side], test.null
    first, second = names if len(names) == 2 else ("group 1", "group 2")
    adjusted = "adjusted " * is_adjusted(test)
    if isinstance(test, Contrast):
        return f"the {adjusted}{_contrast(test.weights, names)} {relation} 0"
    match test.name:
        case "two-sample-t":
            margin = f" {'plus' if null > 0 else 'minus'} {abs(null):.12g}" if null else ""
            return f"the {adjusted}mean of {first} {relation} that of {second}{margin}"
        case "proportions":
            return f"the probability of success in {second} {relation} that in {first}"
        case "correlation":
            how = {0: "", 1: "positively ", -1: "negatively "}[test.side]
            return f"{' and '.join(names or ('x', 'y'))} are {how}correlated"
        case "z" | "one-sample-t" | "paired-t":
            names = names or (("x", "y") if test.name == "paired-t" else ())
            return f"the mean{' of ' * bool(names)}{' − '.join(names)} {relation} {null:.12g}"
    return f"{test.model.effect_name} {relation} {test.no_effect:.12g}"


def null_hypothesis(test: Test, names: Sequence[str] = ()) -> str | None:
    """Spell out H0 if it is a range of effects."""
    if not (isinstance(test, EffectTest) and test.null_interval):
        return None
    (lower, upper), (least, most) = test.null_interval, test.model.possible_effects
    within = f"is from {lower:.4g} to {upper:.4g}"
    if lower <= least or upper >= most:
        within = f"is at most {upper:.4g}" if lower <= least else f"is at least {lower:.4g}"
    return f"{effect_of(test, names)} {within}{in_units(test, *sorted(test.null_edges))}"


def in_units(test: object, *effects: float, brackets: bool = True) -> str:
    """Return " (…)" or ", or …" with an effect or a range in the researcher's units, if any."""
    found = [test.difference_at(x) for x in effects] if isinstance(test, UnitsTest) else [None]
    differences = [float(x) for x in found if x is not None]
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
    if test.name == "contrast":
        return effect
    if layout.groups == 2:
        first, second = names or ("group 1", "group 2")
        return (
            f"{effect} of {second} to {first}"
            if layout.binary
            else f"{effect} ({first} − {second})"
        )
    joint = " and " if layout.kind == "predictors" else " − "
    return f"{effect} of {joint.join(names)}" if names and not layout.binary else effect


def has_margin(test: Test) -> bool:
    """Whether H0 is something other than no difference between two groups, or no effect."""
    return test.structure.interval_null or (test.name == "two-sample-t" and test.null != 0)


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


def _groups_differ(test: Test, names: Sequence[str]) -> str:
    listed = f"{', '.join(names[:-1])} and {names[-1]}" if names else None
    return f"the means of {listed or f'the {test.model.layout.groups} groups'} are not all equal"


def _explains(test: Regression, names: Sequence[str]) -> str:
    p, q = test.predictors, test.covariates
    tested = ", ".join(names[q:-1]) or (f"the {p} predictors" if p > 1 else "the predictor")
    held = ", ".join(names[:q]) or (f"the {q} covariates" if q > 1 else "the covariate")
    claim = f"{tested} explain{'s' * (p == 1)} some of {names[-1] if names else 'the outcome'}"
    return f"{claim}, beyond {held}" if q else claim


def short_prior(test: Test) -> str:
    """Return the prior without the name of its parameter."""
    if isinstance(test, OwnTest):
        return str(test.model.declared("prior_name", "the model's own"))
    if isinstance(test, EffectTest):
        return str(test.stated_prior) + ", updated" * bool(test.original)
    return f"JZS with scale {vars(test)['scale']:.4g}"


def describe_prior(test: Test) -> str:
    """Return the prior, and what it is a prior on."""
    if isinstance(test, OwnTest):
        return short_prior(test)
    if not isinstance(test, EffectTest):
        what = "group effects" if test.name == "anova" else "coefficients"
        flat = isinstance(test, Regression) and test.covariates and test.covariate_prior == "flat"
        what += " of the tested predictors, and flat on the covariates'" * bool(flat)
        return f"{short_prior(test)} on the standardised {what}"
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
