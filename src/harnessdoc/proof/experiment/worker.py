"""The process in which one variant of the application runs.

It takes its orders and reports its events as JSON Lines over the pipes that it starts with. The application's own
output goes nowhere, because it may hold prompts and replies.
"""

import asyncio
import atexit
import copy
import inspect
import json
import os
import pkgutil
import queue
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import wrapt

from harnessdoc.log import UsageLogger, calling_site
from harnessdoc.pricing.prices import Prices
from harnessdoc.proof.experiment import processes
from harnessdoc.proof.experiment.budget import Budget
from harnessdoc.proof.experiment.checks import CHECKS
from harnessdoc.runtime import clients
from harnessdoc.runtime.calls import Call, Listener, Stop, api_at

_WORKER_PID = "HARNESSDOC_WORKER_PID"


class Worker:
    def __init__(self) -> None:
        self._orders: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._take_orders, args=[os.dup(0)], daemon=True).start()
        self._events = os.fdopen(os.dup(1), "wb")
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(nowhere, stream)
        self._lock = threading.Lock()
        self._setup = self._orders.get() or sys.exit()
        self._budget = Budget(self._setup, Prices(Path(self._setup["root"])), self._tell)
        self._runner = asyncio.Runner()  # One loop for all cases, as an application's clients are bound to it.

    def serve(self) -> None:
        os.environ[_WORKER_PID] = str(os.getpid())
        atexit.register(processes.end_offspring)
        _listen(self._budget)
        _spare_threads_for_calls(self._budget)
        sys.path[:0] = self._setup["import_paths"]
        self._take_turn(self._setup["left"], self._load)
        for order in iter(self._orders.get, None):
            _, given, expected = copy.deepcopy(self._setup["cases"][order["case"]])
            self._take_turn(order["left"], self._run, given, expected)

    def _take_orders(self, pipe: int) -> None:
        """The pipe also closes if the runner is killed, and the application may be in the middle of anything."""
        with os.fdopen(pipe, "rb") as lines, suppress(ValueError):
            for line in lines:
                self._orders.put(json.loads(line))
        self._orders.put(None)
        time.sleep(processes.GRACE_SECONDS)
        processes.kill_worker(os.getpid())

    def _take_turn(self, left: float, work: Callable[..., dict[str, object]], *args: object) -> None:
        self._budget.begin_turn(left)
        result = work(*args)
        while not self._budget.end_turn():
            self._runner.run(asyncio.sleep(0.005))
        self._tell("end", **result)

    def _load(self) -> dict[str, object]:
        call, check = self._setup["call"], self._setup["check"]
        try:
            self._check = CHECKS.get(check) or pkgutil.resolve_name(check)
            check_signature = inspect.signature(self._check, follow_wrapped=False)
            self._function = _maker_of(call)
            signature = inspect.signature(self._function(), follow_wrapped=False)
        except BaseException as error:
            detail = f": {error}" if isinstance(error, ImportError | AttributeError | SyntaxError) else ""
            self._budget.stop("error", f"the code could not be loaded: {_described(error)}{detail}")
            return {}
        try:
            check_signature.bind("output", "expected")
        except TypeError:
            self._budget.stop("error", f"the check {check} must take two arguments: the output and `expected`")
        for line, given, _ in self._setup["cases"]:
            args, kwargs = self._arguments(given)
            try:
                signature.bind(*args, **kwargs)
            except TypeError as error:
                self._budget.stop("error", f"the case on line {line} does not fit {call}: {error}")
                break
        return {}

    def _run(self, given: Any, expected: Any) -> dict[str, object]:
        args, kwargs = self._arguments(given)
        try:
            output = self._finished(self._function()(*args, **kwargs))
            self._budget.checking = True
            success = self._finished(self._check(output, expected))
        except BaseException as error:  # The application may exit, or be stopped by a control of its own.
            return {"success": False, "error": _described(error)}
        finally:
            self._budget.checking = False
        if success is None or isinstance(success, str | tuple | list | dict | float):
            self._budget.stop("error", f"{self._setup['check']} returned {type(success).__name__}, not True or False")
        return {"success": bool(success), "error": None}

    def _arguments(self, given: Any) -> tuple[list[Any], dict[str, Any]]:
        extra = copy.deepcopy(self._setup["kwargs"])
        return ([], given | extra) if isinstance(given, dict) else ([given], extra)

    def _finished(self, result: Any) -> Any:
        """What a coroutine returns, or all that a generator yields."""
        if inspect.isawaitable(result) or inspect.isasyncgen(result):
            result = self._runner.run(_awaited(result))
        if inspect.isgenerator(result):
            pieces: list[Any] = list(result)
            return "".join(pieces) if all(isinstance(piece, str) for piece in pieces) else pieces
        return result

    def _tell(self, event: str, **fields: object) -> None:
        try:
            with self._lock:
                self._events.write(json.dumps({"event": event, **fields}, default=str).encode() + b"\n")
                self._events.flush()
        except OSError:
            processes.kill_worker(int(os.environ[_WORKER_PID]))  # The runner is gone, and would not count the spend.


class _Elsewhere(Listener):
    """For a process that multiprocessing spawned, which imports this module anew."""

    def before(self, call: Call) -> None:
        self.unseen(call.path)

    def unseen(self, description: str) -> None:
        os.kill(int(os.environ[_WORKER_PID]), processes.ELSEWHERE_SIGNAL)
        raise Stop(processes.ELSEWHERE)


def _listen(listener: Listener) -> None:
    def audit(event: str, args: tuple[Any, ...]) -> None:
        """requests, boto3 and urllib go through http.client, where a call can be noticed but not priced."""
        if event == "http.client.send" and isinstance(args[1], bytes) and args[1].startswith(b"POST "):
            path = args[1].split(b" ", 2)[1].partition(b"?")[0].decode("latin-1")
            if api_at(path):
                listener.unseen("a call that does not go through httpx or a supported SDK")

    UsageLogger.muted = True
    clients.attach_to_process(listener)
    for name in clients.INTERCEPTED_MODULES:
        wrapt.register_post_import_hook(clients.intercept_module, name)
    sys.addaudithook(audit)


def _spare_threads_for_calls(budget: Budget) -> None:
    """An async call looks its host up on the loop's threads, and blocking calls that wait for it may hold them all."""
    spare, run_in_executor = ThreadPoolExecutor(), asyncio.BaseEventLoop.run_in_executor

    def run(loop: asyncio.BaseEventLoop, executor: Any, *job: Any, **options: Any) -> Any:
        return run_in_executor(loop, executor or (spare if budget.is_sending() else None), *job, **options)

    asyncio.BaseEventLoop.run_in_executor = run  # type: ignore[method-assign, assignment]


def _maker_of(name: str) -> Callable[[], Any]:
    """What gives the function to call. A method gets a new instance for each run."""
    function = pkgutil.resolve_name(name)
    owner_name, _, attribute = name.rpartition(".")
    owner = pkgutil.resolve_name(owner_name) if ":" in owner_name else None
    if isinstance(owner, type) and inspect.isfunction(inspect.getattr_static(owner, attribute)):
        return lambda: getattr(owner(), attribute)
    return lambda: function


async def _awaited(result: Any) -> Any:
    if inspect.isawaitable(result):
        result = await result
    if inspect.isasyncgen(result):
        pieces = [piece async for piece in result]
        return (piece for piece in pieces)
    return result


def _described(error: BaseException) -> str:
    """Its type and place. Its message may quote a prompt, a reply or a key."""
    trace = error.__traceback__
    site = None
    while trace:
        site = calling_site(trace.tb_frame) or site
        trace = trace.tb_next
    return f"{type(error).__name__} in {site}" if site else type(error).__name__


if __name__ == "__main__":
    Worker().serve()
elif __name__ == "__mp_main__":
    _listen(_Elsewhere())
