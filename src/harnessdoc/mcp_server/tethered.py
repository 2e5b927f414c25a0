"""A harnessdoc command that ends when its input closes, so that no experiment spends on after its server is killed."""

import os
import signal
import threading

from harnessdoc.cli import script


def _end_with(tether: int) -> None:
    os.read(tether, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_end_with, args=[os.dup(0)], daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    raise SystemExit(script())
