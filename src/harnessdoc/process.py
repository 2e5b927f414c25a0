"""What a process may do only if it ends with its one job: skip garbage collection, and fork."""

import contextlib
import gc
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from io import BufferedReader, FileIO
from typing import TypeVar

T = TypeVar("T")
# Each process builds its own copy of the modules that they all need, so only many items are worth more than two.
MOST_PROCESSES, ITEMS_FOR_ONE_MORE = 4, 40
_TICKET_BYTES = 4
_is_brief = False


@contextlib.contextmanager
def brief() -> Iterator[None]:
    """Nothing that exists by the end is ever collected: going over the syntax trees would add a third to the time."""
    global _is_brief
    _is_brief = True
    gc.disable()
    try:
        yield
    finally:
        _is_brief = False
        gc.freeze()
        gc.enable()


def on_every_core(work: Callable[[str], T], items: Sequence[str]) -> dict[str, T]:
    """The results that several processes could get. The caller does the rest, and so meets any error itself.

    A process pool would not do: its workers outlive a parent that is killed, and would hold the cache's lock.
    """
    if not _is_brief or sys.platform != "linux" or (processes := _processes_for(items)) < 2:
        return {}
    import pickle

    with _tickets(len(items)) as tickets:

        def share() -> dict[str, T]:
            taken = (items[int.from_bytes(ticket)] for ticket in iter(lambda: tickets.read(_TICKET_BYTES), b""))
            return {item: work(item) for item in taken}

        with contextlib.ExitStack() as stack:
            replies = []
            for _ in range(processes - 1):
                with contextlib.suppress(OSError):
                    replies.append(stack.enter_context(_forked(lambda: pickle.dumps(share()))))
            results = share()
            for reply in replies:
                with contextlib.suppress(EOFError, pickle.UnpicklingError):
                    results |= pickle.load(reply)
    return results


def _tickets(count: int) -> FileIO:
    """A pipe of as many numbers as it holds. Each is read once, by whichever process is free."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with open(writing, "wb", buffering=0) as stream:
        stream.write(b"".join(index.to_bytes(_TICKET_BYTES) for index in range(count)))
    return FileIO(reading)


def _processes_for(items: Sequence[str]) -> int:
    return min(len(os.sched_getaffinity(0)), len(items), 2 + len(items) // ITEMS_FOR_ONE_MORE, MOST_PROCESSES)


@contextlib.contextmanager
def _forked(compute: Callable[[], bytes]) -> Iterator[BufferedReader]:
    import signal

    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            os.close(reading)
            with open(writing, "wb") as stream:
                stream.write(compute())
        finally:
            os._exit(0)
    os.close(writing)
    try:
        with open(reading, "rb") as reply:
            yield reply
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
