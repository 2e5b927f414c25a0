"""Reading on every core, with a progress bar."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from harnessdoc.usage.files import PIPE, Piece

Advance = Callable[[int], object]
Result = TypeVar("Result")

_WORTH_PROCESSES = 16 * 2**20
_MOST_PROCESSES = 8


def read_all(
    read: Callable[[Piece, Advance], Result], pieces: Sequence[Piece], meanwhile: Callable[[], object]
) -> Iterator[Result]:
    """Each piece's result, in order. `read` must be one that another process can import.

    `meanwhile` is called if this process would otherwise only wait.
    """
    size = sum(piece.size for piece in pieces)
    has_pipe = any(piece.size == PIPE for piece in pieces)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    processes = min(cores, len(pieces), _MOST_PROCESSES)
    if has_pipe or processes < 2 or size < _WORTH_PROCESSES:
        with _progress(None if has_pipe else size) as advance:
            yield from (read(piece, advance) for piece in pieces)
        return
    from concurrent.futures import ProcessPoolExecutor

    pool = ProcessPoolExecutor(processes, initializer=_follow_parent)
    try:
        together = max(1, len(pieces) // (processes * 32))
        results = pool.map(read, pieces, [_ignore] * len(pieces), chunksize=together)
        meanwhile()
        with _progress(size) as advance:  # After the processes have started: tqdm runs a thread.
            for piece, result in zip(pieces, results, strict=True):
                advance(piece.size)
                yield result
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does: if it is killed, a worker would wait for work forever."""
    from multiprocessing import parent_process

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


@contextlib.contextmanager
def _progress(size: int | None) -> Iterator[Advance]:
    if not sys.stderr.isatty() or (size is not None and size < _WORTH_PROCESSES):
        yield _ignore
        return
    from tqdm import tqdm

    with tqdm(total=size, desc="reading", unit="B", unit_scale=True, leave=False) as bar:
        yield bar.update


def _ignore(_: int) -> None:
    pass
