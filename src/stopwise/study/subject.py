"""What the public jobs take as their first argument: a test, several, or a whole study."""

from typing import ParamSpec, Protocol, TypeVar, cast, overload

from stopwise.errors import InputError
from stopwise.evidence.joint import Joint
from stopwise.evidence.test import Test
from stopwise.models.own import Model
from stopwise.numerics.threads import one_blas_thread
from stopwise.rule import Rule
from stopwise.study.study import Study

Subject = Test | Model | Joint | Study

P = ParamSpec("P")
One_co = TypeVar("One_co", covariant=True)
Several_co = TypeVar("Several_co", covariant=True)


class Job(Protocol[P, One_co, Several_co]):
    """A function with one type of result for a test, and another for several hypotheses."""

    @overload
    def __call__(self, test: Joint, *args: P.args, **kwargs: P.kwargs) -> Several_co: ...
    @overload
    def __call__(self, test: Test | Model | Study, *args: P.args, **kwargs: P.kwargs) -> One_co: ...


class _Function(Protocol[P]):
    def __call__(self, test: Subject, *args: P.args, **kwargs: P.kwargs) -> object: ...


class _Decorator(Protocol[One_co, Several_co]):
    def __call__(self, function: _Function[P]) -> Job[P, One_co, Several_co]: ...


def job(one: type[One_co], several: type[Several_co]) -> _Decorator[One_co, Several_co]:
    """Run a function on one BLAS thread, and tell type checkers which result it gives."""
    return cast(_Decorator[One_co, Several_co], one_blas_thread)


def unpacked(
    test: Subject, rule: Rule | None, effect: object = None, smallest_effect: object = None
) -> tuple[Test | Model | Joint, Rule, object, object]:
    """Return these four, with a study's own in place of the study and of any None."""
    if isinstance(test, Study):
        if (rule := rule or test.rule) is None:
            raise InputError("The study has no rule. Give a `rule`, or plan one.", "rule")
        effect = test.effect if effect is None else effect
        smallest_effect = test.smallest_effect if smallest_effect is None else smallest_effect
        test = test.test
    if rule is None:
        raise InputError("`rule` is missing. Give one, such as Rule(n_min=20, n_max=300).", "rule")
    return test, rule, effect, smallest_effect
