"""The matrices here are small, and on a busy machine BLAS threads make them many times slower."""

from collections.abc import Callable
from functools import cache, wraps
from typing import ParamSpec, TypeVar

from threadpoolctl import ThreadpoolController

P = ParamSpec("P")
Result = TypeVar("Result")

_controller = cache(ThreadpoolController)


def one_blas_thread(job: Callable[P, Result]) -> Callable[P, Result]:
    """Run `job` on one BLAS thread, and then restore the caller's setting."""

    @wraps(job)
    def limited(*args: P.args, **kwargs: P.kwargs) -> Result:
        with _controller().limit(limits=1, user_api="blas"):
            return job(*args, **kwargs)

    return limited
