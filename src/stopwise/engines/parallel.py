"""Seeded work in chunks: in this process, on every core, or on a Dask cluster.

A chunk's random numbers depend only on the seed and its index, and results come back in order.
So a seed gives the same answer wherever the chunks run, and a lost chunk can be run again.
"""

import atexit
import pickle
import secrets
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from stopwise import progress
from stopwise.errors import InputError, StopwiseError, whole

Task = TypeVar("Task")
Result = TypeVar("Result")

MAX_SEED = 2**53 - 1
"""The largest whole number that every JSON reader keeps exactly."""
MAX_WORKERS = 256
MAX_TASKS = 500_000
WORTH_SHARING = 3.0
"""Seconds of remaining work above which starting worker processes pays."""
ATTEMPTS = 3
"""How often in a row workers may die on the same task before the run is given up."""
TASKS_PER_WORKER = 2
"""How far submission runs ahead of the results: as many as loky's queue holds."""
SPARE_SECONDS = 60
"""How long the processes of a finished run wait for another."""

_spare_pools: dict[int, Executor] = {}
atexit.register(_spare_pools.clear)


@dataclass(frozen=True)
class Chunk:
    """`size` studies with a random stream of their own."""

    seed: int
    index: int
    size: int

    def rng(self, *key: int) -> np.random.Generator:
        """Return the stream from its start. Each `key` names another, independent one."""
        sequence = np.random.SeedSequence(self.seed, spawn_key=(self.index, *key))
        return np.random.default_rng(sequence)


def release_workers() -> None:
    """End the processes that wait for another run."""
    while _spare_pools:
        _spare_pools.popitem()[1].shutdown()


def settle_seed(seed: int | None) -> int:
    """Return `seed`, checked, or a fresh one for the result to record."""
    return secrets.randbits(32) if seed is None else whole("seed", seed, 0, MAX_SEED)


def split(studies: int, size: int, seed: int, *, uses: int = 1) -> list[Chunk]:
    """Split `studies` evenly into the fewest chunks of at most `size`, to run `uses` times each."""
    count = -(-studies // size)
    if count * uses > MAX_TASKS:
        most = MAX_TASKS // uses * size
        raise InputError(f"`studies` can be at most {most:,} for a job of this size.", "studies")
    return [Chunk(seed, index, (studies + index) // count) for index in range(count)]


def run(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    label: str = "Simulating",
) -> Iterator[Result]:
    """Yield ``work(task)`` for each task in order, and report progress under `label`.

    By default the work starts in this process, and moves to all cores once enough is seen to
    remain. `workers` fixes the number of processes; `scheduler` is a Dask cluster's address.
    Memory stays flat if the caller reduces the results as they come.
    """
    if workers is not None and scheduler is not None:
        raise InputError("Give `workers` or `scheduler`: a cluster has its own workers.", "workers")
    if scheduler is not None:
        from stopwise.engines.cluster import on_cluster

        results = on_cluster(_portable(work, "scheduler"), tasks, scheduler)
    elif workers is None:
        results = _where_it_pays(work, tasks)
    elif (workers := min(whole("workers", workers, 1, MAX_WORKERS), len(tasks))) > 1:
        results = _on_cores(_portable(work, "workers"), tasks, workers)
    else:
        results = (work(task) for task in tasks)
    with closing(results):
        progress.report(label, 0, len(tasks))
        for done, result in enumerate(results, 1):
            progress.report(label, done, len(tasks))
            yield result


def _where_it_pays(work: Callable[[Task], Result], tasks: Sequence[Task]) -> Generator[Result]:
    spent = 0.0
    for done, task in enumerate(tasks, 1):
        began = time.perf_counter()
        result = work(task)
        spent += time.perf_counter() - began
        yield result
        if len(tasks) - done > 1 and spent / done * (len(tasks) - done) > WORTH_SHARING:
            break
    else:
        return
    from joblib import cpu_count

    rest = tasks[done:]
    if cpu_count() > 1 and _travels(work):
        yield from _on_cores(work, rest, min(cpu_count(), len(rest)))
    else:
        yield from map(work, rest)


def _on_cores(
    work: Callable[[Task], Result], tasks: Sequence[Task], workers: int
) -> Generator[Result]:
    done = failures = 0
    while done < len(tasks):
        pending: deque[Future[Result]] = deque()
        try:
            with _pool(workers, pending) as pool:
                while done < len(tasks):
                    for task in tasks[done + len(pending) : done + TASKS_PER_WORKER * workers]:
                        with _ignoring_ctrl_c() if not pending else nullcontext():
                            pending.append(pool.submit(work, task))
                    result = pending.popleft().result()
                    done, failures = done + 1, 0
                    yield result
        except BrokenExecutor as error:
            if (failures := failures + 1) == ATTEMPTS:
                raise StopwiseError(
                    "The worker processes keep dying, perhaps for lack of memory. "
                    "Set `workers` to 1 to run in this process."
                ) from error


@contextmanager
def _pool(workers: int, pending: deque[Future[Result]]) -> Iterator[Executor]:
    """Lend a pool to one run, so that abandoning it harms no other. A finished one is kept."""
    from joblib.externals.loky import ProcessPoolExecutor

    pool: Any = _spare_pools.pop(workers, None) or ProcessPoolExecutor(
        workers,
        timeout=SPARE_SECONDS,
        initializer=signal.signal,  # Ctrl-C is for the parent, which ends its workers
        initargs=(signal.SIGINT, signal.SIG_IGN),
        env=dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    )
    try:
        yield pool
    except BaseException:
        while not all(future.running() or future.done() for future in pending):
            time.sleep(0.001)  # loky prints a traceback if it is killed before it queues a task
        pool.shutdown(kill_workers=True)
        raise
    if _spare_pools.setdefault(workers, pool) is not pool:
        pool.shutdown()


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """Processes started in this brief block inherit it, which covers them until the initializer."""
    handler = signal.getsignal(signal.SIGINT)
    if handler is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _travels(work: object) -> bool:
    import cloudpickle

    try:
        cloudpickle.dumps(work)
    except (TypeError, pickle.PicklingError):
        return False
    return True


def _portable(work: Callable[[Task], Result], argument: str) -> Callable[[Task], Result]:
    if _travels(work):
        return work
    raise InputError(
        "Your model or function holds something that cannot be sent to another process, such as "
        f"an open file or a lock. Remove that, or leave out `{argument}`.",
        argument,
    )
