"""What lets a job take a `Joint` or a `Study` in place of a test."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from inspect import signature
from typing import Any, ParamSpec, TypeVar

from stopwise.errors import InputError

P = ParamSpec("P")
Result = TypeVar("Result")


def or_study(job: Callable[P, Result]) -> Callable[P, Result]:
    """Take a `Study` for the test. It supplies the rule and the effects that are not given."""

    @wraps(job)
    def unpacked(*args: Any, **kwargs: Any) -> Result:
        if args and hasattr(study := args[0], "registration"):
            args = (study.test, *args[1:])
            given = signature(job).bind_partial(*args, **kwargs).arguments
            for name in {"rule", "effect", "smallest_effect"} & {*signature(job).parameters}:
                if name not in given:
                    kwargs[name] = getattr(study, name)
            if kwargs.get("rule", given) is None:
                raise InputError("The study has no rule. Give a `rule`, or plan one.", "rule")
        return job(*args, **kwargs)

    return unpacked


def or_joint(job: Callable[P, Result]) -> Callable[P, Result]:
    """Hand the call to the function of the same name in the package that its test names as `jobs`.

    That version gets the same arguments. One that it does not take must be left at its default.
    """

    @wraps(job)
    def chosen(*args: P.args, **kwargs: P.kwargs) -> Any:
        first = args[0] if args else kwargs.get("test")
        test = getattr(first, "test", first)  # a study stands for its test
        if not isinstance(package := getattr(test, "jobs", None), str):
            return job(*args, **kwargs)
        version = getattr(import_module(package), job.__name__)
        ours, theirs = signature(job).parameters, signature(version).parameters
        if not isinstance(first, theirs["test"].annotation):  # this job takes no study
            return job(*args, **kwargs)
        given = signature(job).bind(*args, **kwargs)
        given.apply_defaults()
        passed = dict(given.arguments)
        for name in [name for name in ours if ours[name].kind is ours[name].VAR_KEYWORD]:
            passed |= passed.pop(name)
        takes_any = any(one.kind is one.VAR_KEYWORD for one in theirs.values())
        for name in passed.keys() - theirs.keys():
            default = ours[name].default if name in ours else None
            if passed[name] is default or (default is not None and passed[name] == default):
                del passed[name]
            elif not takes_any:
                raise InputError(f"`{name}` does not apply to several hypotheses at once.", name)
        return version(**passed)

    return chosen


def refuse_joint(test: object) -> None:
    """Refuse several hypotheses where one is needed."""
    if isinstance(getattr(test, "jobs", None), str):
        raise InputError(
            "This takes one hypothesis at a time: pass one of the Joint's, as joint.tests[name].",
            "test",
        )
