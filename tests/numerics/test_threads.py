import numpy  # noqa: F401 (loads BLAS)
from threadpoolctl import threadpool_info, threadpool_limits

from stopwise.numerics.threads import one_blas_thread


def threads():
    return min(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


def test_a_job_runs_on_one_thread_and_restores_the_setting():
    with threadpool_limits(2, "blas"):
        before = threads()
        assert (one_blas_thread(threads)(), threads()) == (1, before)
