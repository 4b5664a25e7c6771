"""A process that works for one visit, so that ending its job can harm no other."""

import _thread
import asyncio
import multiprocessing
import os
import signal
import threading
import time
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from stopwise import messages, progress
from stopwise.engines import parallel
from stopwise.errors import InputError, StopwiseError
from stopwise.web.job import Desk

P = ParamSpec("P")
T = TypeVar("T")

PROGRESS_SECONDS = 0.4
GRACE_SECONDS = 4
"""How long a dismissed worker has to end its own processes."""

_dismissed = threading.Event()
_CAN_FORK = "forkserver" in multiprocessing.get_all_start_methods()
_CONTEXT: Any = multiprocessing.get_context("forkserver" if _CAN_FORK else "spawn")
_CONTEXT.set_forkserver_preload(["stopwise.web.warm"])


class _Progress(NamedTuple):
    label: str
    share: float


class Worker:
    """Runs the methods of a `Desk`. It ends when it is closed, or when the server dies."""

    def __init__(self, report: Callable[[str, float], Awaitable[None]] | None = None) -> None:
        self.report, self.busy = report, False
        self._pipe, pipe = _CONTEXT.Pipe()
        lifeline, self._lifeline = _CONTEXT.Pipe(duplex=False)
        with pipe, lifeline:
            _CONTEXT.Process(target=_work, args=(pipe, lifeline)).start()

    async def call(
        self, method: Callable[Concatenate[Desk, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Return what the `method` returns. If this is cancelled, the worker stays `busy`."""
        self.busy = True
        try:
            self._pipe.send((method, args, kwargs, messages.kept()))
            while isinstance(reply := await self._receive(), _Progress):
                if self.report:
                    await self.report(*reply)
        except (EOFError, OSError):
            raise StopwiseError("The work ended early, perhaps for lack of memory.") from None
        self.busy = False
        result, users_words = reply
        messages.keep(users_words)
        if isinstance(result, StopwiseError):
            raise result
        return result

    async def _receive(self) -> Any:
        while not self._pipe.poll():
            await asyncio.sleep(0.004)
        return self._pipe.recv()

    def close(self) -> None:
        self._lifeline.close()
        self._pipe.close()


def _work(pipe: Connection, lifeline: Connection) -> None:
    if _CAN_FORK:
        os.setsid()  # its own processes can then be ended together
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # where a pool that is ended early complains
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a starting pool ignores SIGINT
    with suppress(KeyboardInterrupt):
        threading.Thread(target=_watch, args=(lifeline,), daemon=True).start()
        desk = Desk()
        with suppress(EOFError, OSError):
            while True:
                method, args, kwargs, users_words = pipe.recv()
                messages.begin(users_words)
                with progress.listening(_Reporter(pipe)):
                    result = _attempt(method, desk, *args, **kwargs)
                pipe.send((result, messages.kept()))
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    parallel.release_workers()


def _attempt(method: Callable[..., object], *args: object, **kwargs: object) -> object:
    """Return the method's result, or the error to show."""
    try:
        return method(*args, **kwargs)
    except StopwiseError as error:
        return InputError(str(error), getattr(error, "argument", None))
    except MemoryError:
        return StopwiseError("Out of memory. Ask for less at once.")
    except Exception as error:
        if not _dismissed.is_set():  # compiled code can turn an interrupt into any error
            traceback.print_exc()
        return StopwiseError(failure(error))


def failure(error: Exception) -> str:
    """Return the message for an error that is stopwise's own fault."""
    return f"stopwise failed with {error!r}. Please report this."


def _watch(lifeline: Connection) -> None:
    """Interrupt the work once the other end is closed, and end it by force if need be."""
    with suppress(EOFError, OSError):
        lifeline.recv()
    _dismissed.set()
    _thread.interrupt_main(signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    if _CAN_FORK:
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


class _Reporter:
    """Sends the progress of the outermost piece of work, now and then."""

    def __init__(self, pipe: Connection) -> None:
        self.pipe, self.due = pipe, time.monotonic() + PROGRESS_SECONDS
        self.shares: dict[str, float] = {}

    def __call__(self, label: str, done: float, total: float) -> None:
        if done < total:
            self.shares[label] = done / total
        else:
            self.shares.pop(label, None)
        if self.shares and time.monotonic() > self.due:
            self.due = time.monotonic() + PROGRESS_SECONDS
            with suppress(OSError):  # nobody listens to a dismissed worker
                self.pipe.send(_Progress(*next(iter(self.shares.items()))))
