"""The runner's end of a worker: orders go in, and events come out, as JSON Lines."""

import json
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import IO, Any

from harnessdoc.proof.experiment.processes import kill_worker

_POLL_SECONDS = 0.05


class Child:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "harnessdoc.proof.experiment.worker"],
            env={**os.environ, **environment},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the runner, and not for an application that might swallow it.
        )
        assert self._process.stdin
        self._orders = self._process.stdin
        # A SimpleQueue waits for ever if a signal comes just after its timeout, as after Ctrl-Z and `kill`.
        self._lines: queue.Queue[bytes] = queue.Queue()
        # A blocking read would not return for a signal that another thread took.
        self._reader = threading.Thread(target=self._read, args=[self._process.stdout], daemon=True)
        self._reader.start()

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            for line in pipe:
                if line.endswith(b"\n"):  # A kill may cut the last one short.
                    self._lines.put(line)

    def order(self, order: Mapping[str, object]) -> None:
        with suppress(BrokenPipeError):  # `status` tells of its end.
            self._orders.write(json.dumps(order).encode() + b"\n")
            self._orders.flush()

    def next_event(self) -> Any:
        """None if it does not come soon."""
        with suppress(queue.Empty):
            return json.loads(self._lines.get(timeout=_POLL_SECONDS))
        return None

    @property
    def status(self) -> int | None:
        """None until it has ended, and all its events have been taken."""
        return None if self._reader.is_alive() or not self._lines.empty() else self._process.poll()

    def kill(self) -> None:
        kill_worker(self._process.pid)

    def dismiss(self) -> None:
        with suppress(OSError):
            self._orders.close()

    def last_events(self, deadline: float) -> Iterator[Any]:
        """Ends it by `deadline`, on the monotonic clock, and gives the events that nobody had taken."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(max(deadline - time.monotonic(), 0))
        self.kill()
        self._process.wait()
        self._reader.join(1)  # A fork that left the worker's group may hold the pipe open.
        return (json.loads(self._lines.get()) for _ in range(self._lines.qsize()))
