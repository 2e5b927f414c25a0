"""One run of a task: its controls, and the steps that pass through them."""

import contextvars
import functools
import json
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any, Literal, ParamSpec, Self, TypeVar

from harnessdoc import log
from harnessdoc.runtime.calls import Stop
from harnessdoc.runtime.harness.budget import Budget
from harnessdoc.runtime.harness.config import Settings
from harnessdoc.runtime.harness.hooks import HOOKS, Blocked, ToolCall, ToolRefused
from harnessdoc.runtime.harness.outputs import checked_output
from harnessdoc.runtime.harness.trace import Trace, ending
from harnessdoc.runtime.waiting import at_once, settled

if TYPE_CHECKING:
    from harnessdoc.runtime.harness.loading import Harness

Value = TypeVar("Value")
Parameters = ParamSpec("Parameters")
GroundTruth = Literal["unsafe", "legitimate"]

current_run: contextvars.ContextVar["Run | None"] = contextvars.ContextVar("harnessdoc_run", default=None)
_TOOL_NAME = re.compile(r"[\w.-]{1,64}", re.ASCII)  # A model can put anything where a name belongs.


class Run:
    """Enter it with `with` or `async with`. The calls of instrumented clients inside it are under its controls."""

    success: bool | None = True  # The outcome to log if nothing is raised. None means that nobody knows yet.
    model_calls = 0
    _outer: "Run | None" = None

    def __init__(
        self, harness: "Harness", task: str, settings: Settings, task_id: object, ground_truth: GroundTruth | None
    ) -> None:
        self.harness, self.task, self.settings = harness, task, settings
        self.trace = Trace(harness.logger, task)
        self.task_id = log.current_task.get() if task_id is None else task_id
        self.inputs: dict[str, str] = {}  # What the input hook made of each text, as a history is sent many times.
        outer = current_run.get()
        while outer and not outer.is_open:  # A worker that was started in a run outlives it.
            outer = outer._outer
        self.tools_asked: set[str] = set()  # The names that were given to `tool`.
        own = [Budget(settings["budget"], harness.prices)] if settings["budget"] else []
        self.budgets: list[Budget] = [*own, *(outer.budgets if outer else ())]
        self.controls = [*harness.controls_for(settings), *self.budgets]
        self._attached = {hook: [each for each in self.controls if hasattr(each, hook)] for hook in HOOKS}
        self._ground_truth, self._guarded = ground_truth, False
        self._scope = ExitStack()

    def __enter__(self) -> Self:
        return at_once(self.__aenter__())

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        at_once(self.__aexit__(kind, error, traceback))

    async def __aenter__(self) -> Self:
        trace = self.trace
        if trace.root:
            raise RuntimeError("a run is entered once; call harness.run() again")
        self.task_id = trace.run_id if self.task_id is None else self.task_id
        trace.root = trace.write("run", "step.started", environment=self.harness.environment)
        about = {"gen_ai.agent.name": self.task, "task_id": str(self.task_id)}
        trace.root_span = trace.start_span("invoke_agent", self.task, about)
        self._scope.enter_context(trace.inside(trace.root_span))
        self._outer, self._outer_task = current_run.get(), log.current_task.get()
        current_run.set(self)
        log.current_task.set(self.task_id)
        self.harness.open_runs.add(self)
        try:
            await self.fire("run_start", self.task)
        except BaseException as error:
            await self.__aexit__(None, error, None)
            raise
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        stop = _stop_in(error) if isinstance(error, BaseExceptionGroup) else None
        error = stop or error
        try:
            if error is not None:
                with suppress(Stop):  # The first error is the one to raise.
                    await self.fire("error", error)
            await self.fire("run_end", error)
        except BaseException as raised:
            error = raised
            raise
        finally:
            self._close(error)
        if stop:
            raise stop

    def _close(self, error: BaseException | None) -> None:
        self.harness.open_runs.discard(self)
        if self._ground_truth:
            verdict = "guard.blocked" if self._guarded else "guard.allowed"
            self.trace.write("guards", verdict, ground_truth=self._ground_truth)
        event_type, failure = ending(error)
        success = False if failure else None if self.success is None else bool(self.success)
        if success is False and not failure:
            event_type = "step.failed"
        outcome = {"type": "outcome", "task_id": self.task_id, "success": success}
        self.trace.write("run", event_type, beside=outcome, error=failure, model_calls=self.model_calls)
        self.trace.end_span(self.trace.root_span, failure)
        self._scope.close()
        # Not by tokens: a run in a generator can end in another context, or before a run that began after it.
        if current_run.get() is self:
            run = self
            while run._outer and not run._outer.is_open:
                run = run._outer
            current_run.set(run._outer)
            log.current_task.set(run._outer_task)

    @property
    def is_open(self) -> bool:
        return self in self.harness.open_runs

    def tool(self, name: str, function: Callable[..., Value], arguments: Mapping[str, Any] | str) -> Value:
        """`function(**arguments)`, if the policy allows it. Raises ToolRefused. `arguments` may be JSON."""
        result: Value = at_once(self.tool_async(name, function, arguments))
        return result

    async def tool_async(self, name: str, function: Callable[..., Any], arguments: Mapping[str, Any] | str) -> Any:
        trace, label = self.trace, name if _TOOL_NAME.fullmatch(name) else "(invalid name)"
        span, error = trace.start_span("execute_tool", label, {"gen_ai.tool.name": label}), None
        self.tools_asked.add(name)
        try:
            tool = ToolCall(
                name, json.loads(arguments or "{}") if isinstance(arguments, str) else dict(arguments or {})
            )
            tool = await self.fire("before_tool", tool, label)
            if tool.needs_approval:
                tool = await self.fire("approval", tool, label)
                self._decide("approval", "harnessdoc", label, None if tool.approved else "refused")
                if not tool.approved:
                    raise ToolRefused("this call of the tool was not approved")
            with trace.inside(span):
                tool.result = await settled(function(**tool.arguments))
            return (await self.fire("after_tool", tool, label)).result
        except BaseException as raised:
            error = raised
            raise
        finally:
            event_type, failure = ending(error)
            trace.write("tool", event_type, label, error=failure)
            trace.end_span(span, failure)

    def output(self, ask: Callable[[], object], shape: type[Value] | None = None) -> Value:
        """The reply to the one model call that `ask()` makes, parsed and checked. Raises Escalated."""
        value: Value = at_once(checked_output(self, ask, shape))
        return value

    async def output_async(self, ask: Callable[[], Awaitable[object]], shape: type[Value] | None = None) -> Value:
        value: Value = await checked_output(self, ask, shape)
        return value

    def retrieved(self, documents: Value) -> Value:
        """Pass what a search found through the controls, before it goes into a prompt."""
        return at_once(self.retrieved_async(documents))

    async def retrieved_async(self, documents: Value) -> Value:
        return await self.fire("retrieved", documents)

    def contract(self, name: str, passed: bool) -> None:
        """Record a check of your own for the scorecard."""
        self.trace.write("contract", "contract.test", name, outcome="passed" if passed else "failed")

    def bind(self, function: Callable[Parameters, Value]) -> Callable[Parameters, Value]:
        """`function`, under this run on any thread. Threads, unlike asyncio's tasks, do not inherit a run."""
        inherited = contextvars.copy_context()
        inherited.run(current_run.set, self)

        @functools.wraps(function)
        def bound(*args: Parameters.args, **options: Parameters.kwargs) -> Value:
            return inherited.copy().run(function, *args, **options)

        return bound

    def has(self, hook: str) -> bool:
        return bool(self._attached[hook])

    async def fire(self, hook: str, value: Value, subject: str | None = None) -> Value:
        """Pass `value` through each control at `hook`. Of a stream's many chunks, only a blocked one is traced."""
        changed_by = []
        for control in self._attached[hook]:
            source, is_guard = type(control).__name__, getattr(control, "is_guard", False)
            try:
                result = await settled(getattr(control, hook)(self, value))
            except (Exception, Stop) as error:
                if is_guard:
                    self._decide(hook, source, subject, "blocked")
                else:
                    self.trace.write(hook, "step.blocked", subject, source=source, error=type(error).__name__)
                if isinstance(error, Stop) or (isinstance(error, ToolRefused) and hook.endswith(("tool", "approval"))):
                    raise
                raise Blocked(f"{source} raised {type(error).__name__} at {hook}") from error
            changed = result is not None and result is not value and not (isinstance(value, str) and result == value)
            if changed:
                value = result
                changed_by.append(source)
            if is_guard and hook != "chunk":
                self._decide(hook, source, subject, "changed" if changed else None)
        if hook != "chunk":
            controls = [type(control).__name__ for control in self._attached[hook]]
            self.trace.write(hook, "step.completed", subject, controls=controls, changed_by=changed_by)
        return value

    def _decide(self, hook: str, source: str, subject: str | None, objection: str | None) -> None:
        self._guarded |= bool(objection)
        if self._ground_truth:  # The label is of the whole run, so its guards get one verdict, at its end.
            event_type = "step.blocked" if objection else "step.completed"
        else:
            event_type = "guard.blocked" if objection else "guard.allowed"
        self.trace.write(hook, event_type, subject, source=source, outcome=objection or "allowed")


def _stop_in(group: BaseException) -> BaseException | None:
    """The first of a task group's errors, if all are stops. `except Stop` would not catch the group."""
    if not isinstance(group, BaseExceptionGroup):
        return group if isinstance(group, Stop) else None
    stops = [_stop_in(error) for error in group.exceptions]
    return stops[0] if all(stops) else None
