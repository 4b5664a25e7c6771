"""Tasks on an existing Dask cluster.

This talks to Dask directly: joblib's Dask backend waits for ever once the scheduler gives up on
a task, and scatters arguments, which are then lost with the worker that held them.
"""

import asyncio
import hashlib
import logging
import pickle
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from stopwise.errors import InputError, StopwiseError

try:
    distributed: Any = import_module("distributed")
except ImportError:
    raise InputError(
        '`scheduler` needs the dask extra. In your clone of stopwise, run: pip install ".[dask]"',
        "scheduler",
    ) from None

Task = TypeVar("Task")
Result = TypeVar("Result")

CONNECT_SECONDS = 3
SILENT_SECONDS = 30.0
"""How long a scheduler may leave a question unanswered during a run."""
IDLE_SECONDS = 60.0
"""How long to wait for a cluster without workers to get one."""
TASKS_PER_THREAD = 4
"""How far submission runs ahead of the results, which bounds the memory they take."""


@cache
def installation() -> str:
    """Name the code that decides what a seed gives. Two clones can share a version number."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py"), key=lambda path: path.parts):
        digest.update(path.read_text("utf-8").encode())
    stopwise, numpy = metadata.version("stopwise"), metadata.version("numpy")
    return f"stopwise {stopwise} (source {digest.hexdigest()[:8]}) with NumPy {numpy}"


def on_cluster(
    work: Callable[[Task], Result], tasks: Sequence[Task], address: str
) -> Generator[Result]:
    """Yield ``work(task)`` in order. The scheduler runs a dead worker's tasks again."""
    _check(address)
    remote = _guarded(cloudpickle.dumps(work), installation())
    pending: deque[Any] = deque()
    try:
        with _connected(address) as client:
            for task in tasks:
                while len(pending) >= TASKS_PER_THREAD * max(client.sync(_threads, client), 1):
                    yield _unpacked(*client.sync(_result, client, pending.popleft()))
                pending.append(client.submit(remote, cloudpickle.dumps(task), pure=False))
            while pending:
                yield _unpacked(*client.sync(_result, client, pending.popleft()))
    except distributed.KilledWorker as error:
        raise StopwiseError(
            "The cluster's workers keep dying, perhaps for lack of memory: see their logs."
        ) from error
    except (CancelledError, distributed.client.ClosedClientError) as error:
        raise _lost() from error
    except ModuleNotFoundError as error:
        raise StopwiseError(
            f"The cluster cannot run this work ({error}). Install the same packages there."
        ) from error


def _guarded(work: bytes, wanted: str) -> Callable[[bytes], tuple[str, object]]:
    """Return a function that names its worker's installation, and works only in the `wanted` one.

    A nested function is sent as code, and the rest as bytes, so a machine without stopwise can
    load them and answer.
    """

    def stopwise(task: bytes) -> tuple[str, object]:
        try:
            found = import_module("stopwise.engines.cluster").installation()
        except ModuleNotFoundError:
            found = "no stopwise"
        except AttributeError:
            found = "an older stopwise"
        return found, pickle.loads(work)(pickle.loads(task)) if found == wanted else None

    return stopwise


def _unpacked(found: str, result: Result) -> Result:
    if found != installation():
        raise StopwiseError(
            f"A worker of the cluster has {found}, and this machine has {installation()}. "
            "Install the same on every worker, and restart them."
        )
    return result


def _check(address: str) -> None:
    """Refuse anything but a scheduler. A Client would wait for ever on a port that stays silent."""

    async def identify() -> str:
        security = distributed.Security().get_connection_args("client")
        async with distributed.rpc(address, connection_args=security) as peer:
            return (await asyncio.wait_for(peer.identity(), CONNECT_SECONDS))["type"]

    message = (
        f"No Dask scheduler answers at {address!r:.100}. Check that it is running, and that "
        "`scheduler` is its address, such as tcp://HOST:8786."
    )
    try:
        with ThreadPoolExecutor(1) as thread:  # a notebook's own thread already runs a loop
            kind = thread.submit(asyncio.run, identify()).result()
    except (OSError, ValueError, TypeError) as error:
        raise InputError(message, "scheduler") from error
    if kind != "Scheduler":
        raise InputError(message, "scheduler")


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    """Yield a client that logs no tracebacks: its failures reach the user as one error."""

    def mute(record: logging.LogRecord) -> bool:
        return False

    log = logging.getLogger("distributed.client")
    log.addFilter(mute)
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        try:
            yield client
        finally:
            with suppress(OSError):  # a frozen scheduler does not answer the goodbye either
                client.close()
    finally:
        log.removeFilter(mute)


def _lost() -> StopwiseError:
    return StopwiseError(
        "The connection to the Dask scheduler was lost. Check that it is running, and try again."
    )


async def _threads(client: Any) -> int:
    try:
        return sum((await asyncio.wait_for(client.nthreads(), SILENT_SECONDS)).values())
    except (OSError, AttributeError) as error:  # a client that is reconnecting has no scheduler
        raise _lost() from error


async def _result(client: Any, future: Any) -> tuple[str, Any]:
    """Wait for a result for as long as the scheduler answers and has workers."""
    result, staffed = asyncio.ensure_future(client.gather(future)), time.monotonic()
    try:
        while not (await asyncio.wait([result], timeout=1))[0]:
            if await _threads(client):
                staffed = time.monotonic()
            elif time.monotonic() - staffed > IDLE_SECONDS:
                raise StopwiseError(
                    f"The cluster has had no workers for {IDLE_SECONDS:g} seconds. "
                    f"Start some with: dask worker {client.scheduler.address}"
                )
        return result.result()
    finally:
        result.cancel()
