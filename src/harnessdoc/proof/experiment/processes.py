"""What the runner and its workers agree on about ending a worker."""

import os
import signal
import sys
from contextlib import suppress

GRACE_SECONDS = 2  # For the application to tidy up.
ELSEWHERE = "the application calls a model from another process, beyond the budget's reach"

# A process that multiprocessing spawned has no pipe to the runner, so it tells by how it ends its worker.
if sys.platform == "win32":
    ELSEWHERE_SIGNAL = ELSEWHERE_STATUS = 112
else:
    ELSEWHERE_SIGNAL, ELSEWHERE_STATUS = signal.SIGUSR2, -signal.SIGUSR2


def kill_worker(pid: int) -> None:
    """With all that the application started, which Ctrl-C does not reach and which could go on spending."""
    with suppress(OSError):  # They have ended already.
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)


def end_offspring() -> None:
    """Called by a worker as it exits."""
    if sys.platform != "win32":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.killpg(os.getpid(), signal.SIGTERM)
