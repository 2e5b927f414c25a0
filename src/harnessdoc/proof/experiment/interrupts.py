"""Lets Ctrl-C end an experiment's spending, but not the saving of what was paid for."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Interrupts:
    """Holds back each signal that would raise KeyboardInterrupt. They come in bursts, from people and from parents."""

    def __init__(self) -> None:
        is_main = threading.current_thread() is threading.main_thread()
        self._signals = [
            each for each in signal.Signals if is_main and signal.getsignal(each) is signal.default_int_handler
        ]
        self._allowed = self._came = False

    def __enter__(self) -> "Interrupts":
        for number in self._signals:
            signal.signal(number, self._handle)
        return self

    def __exit__(self, *raised: object) -> None:
        for number in self._signals:
            signal.signal(number, signal.default_int_handler)

    @contextmanager
    def one_allowed(self) -> Iterator[None]:
        """The first signal raises KeyboardInterrupt in the block, even if it came before it."""
        self._allowed = True
        try:
            if self._came:
                self._handle()
            yield
        finally:
            self._allowed = False

    def _handle(self, *_: object) -> None:
        self._came = True
        if self._allowed:
            self._allowed = False
            raise KeyboardInterrupt
