"""Takes each model call of an instrumented client through its run's hooks."""

import sys
from collections.abc import Awaitable, Coroutine, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from harnessdoc.log import calling_site
from harnessdoc.runtime.calls import Call, Listener
from harnessdoc.runtime.harness.controls import CLIENT, ToolPolicy, messages_of
from harnessdoc.runtime.harness.hooks import Blocked, Chunk
from harnessdoc.runtime.harness.questions import Question, current_question
from harnessdoc.runtime.harness.runs import Run, current_run
from harnessdoc.runtime.harness.texts import add_turn, answer_in, request_texts
from harnessdoc.runtime.harness.trace import ending
from harnessdoc.runtime.recording import usage_line
from harnessdoc.runtime.replies import Json
from harnessdoc.runtime.waiting import at_once
from harnessdoc.usage.records import Unreadable
from harnessdoc.usage.responses import PricedResponse, price_response

if TYPE_CHECKING:
    from harnessdoc.runtime.harness.loading import Harness

_HOUR = "ephemeral_1h_input_tokens"
_PROVIDERS = {"messages": "anthropic", "chat": "openai", "responses": "openai", "gemini": "gcp.gemini"}


@dataclass
class _Step:
    run: Run
    id: str
    site: str | None
    question: Question | None
    span: Any = None


class Controlled(Listener):
    def __init__(self, harness: "Harness", client: object, wrappers: frozenset[str]) -> None:
        self._harness, self._client, self._wrappers = harness, client, wrappers

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Controlled)  # A second one would take each call through the same run again.

    def before(self, call: Call) -> Awaitable[None] | None:
        run = current_run.get() or self._harness.stray_run()
        site = calling_site(sys._getframe(), self._wrappers)
        step = call.state[_Step] = _Step(run, run.trace.new_id(), site, current_question.get())
        call.state[CLIENT] = self._client
        return _carry_out(call, _prepare(step, call))

    def chunk(self, call: Call, event: Json) -> Iterable[Json]:
        step: _Step = call.state[_Step]
        return at_once(step.run.fire("chunk", Chunk(call, [event], False), step.id)).events

    def flush(self, call: Call) -> Iterable[Json]:
        step: _Step = call.state[_Step]
        events = at_once(step.run.fire("chunk", Chunk(call, [], True), step.id)).events
        at_once(step.run.fire("after_model", call, step.id))
        return events

    def after(self, call: Call) -> Awaitable[None] | None:
        return _carry_out(call, _receive(call.state[_Step], call))

    def aside(self, call: Call) -> Awaitable[None] | None:
        return _carry_out(call, _prepare_aside(current_run.get() or self._harness.stray_run(), call))

    def unseen(self, description: str) -> None:
        run = current_run.get() or self._harness.stray_run()
        if run.budgets or any(run.settings["guards"].values()) or "replies" in run.settings:
            raise Blocked(f"{description} would escape the task's budget, guards or scripted replies")
        super().unseen(description)

    def done(self, call: Call) -> None:
        if (step := call.state.get(_Step)) is None:
            return
        run, line, priced = step.run, usage_line(call, step.site), None
        try:
            if line and call.complete and (step.span or run.budgets):
                priced = _priced(line, run)
        finally:
            for budget in run.budgets:
                budget.settle(call, priced.cost.total if priced and priced.cost else None)
        event_type, failure = ending(call.error)
        if not failure and (call.status or 0) >= 300:
            event_type, failure = "step.failed", str(call.status)
        scripted = call.reply is not None
        run.trace.write("model", event_type, step.id, beside=line, error=failure, scripted=scripted)
        if step.span and priced:
            step.span.set_attributes(_usage_attributes(priced, call.response or {}))
        run.trace.end_span(step.span, failure)


def _carry_out(call: Call, work: Coroutine[Any, Any, None]) -> Awaitable[None] | None:
    return work if call.is_async else at_once(work)


async def _prepare(step: _Step, call: Call) -> None:
    run = step.run
    if step.question and call.api != "other":
        for role, text in step.question.turns:
            add_turn(call.request, call.api, role, text)
    await _pass_inputs(run, call, step.id)
    if call.api == "other":  # The task's model is for conversations, and would not serve an embedding.
        model = run.harness.config.models.get(call.model, call.model)
    else:
        model = await run.fire("route", call.model, step.id)
    if model != call.model:
        call.model = model
    for control in run.controls:
        if isinstance(control, ToolPolicy) and run.model_calls:
            control.refuse_bypass(run, messages_of(call))
    await run.fire("before_model", call, step.id)
    run.model_calls += 1
    about = {"gen_ai.request.model": call.model, "site": step.site or ""}
    if call.api in _PROVIDERS:
        about["gen_ai.provider.name"] = _PROVIDERS[call.api]
    operation = {"gemini": "generate_content", "other": call.path.rpartition("/")[2]}.get(call.api, "chat")
    step.span = run.trace.start_span(operation, call.model, about)


async def _prepare_aside(run: Run, call: Call) -> None:
    if "replies" in run.settings:
        raise Blocked(f"the task's replies are scripted, so nothing is sent to {call.path}")
    await _pass_inputs(run, call, run.trace.new_id())
    if model := run.harness.config.models.get(call.model):
        call.model = model


async def _pass_inputs(run: Run, call: Call, subject: str) -> None:
    if run.has("input"):
        for holder, key in request_texts(call.request):
            text = holder[key]
            if text not in run.inputs:
                run.inputs[text] = await run.fire("input", text, subject)
            holder[key] = run.inputs[text]


async def _receive(step: _Step, call: Call) -> None:
    await step.run.fire("after_model", call, step.id)
    if step.question and call.api != "other":
        step.question.answer = answer_in(call.response or {})


def _priced(line: dict[str, Any], run: Run) -> PricedResponse | None:
    try:
        return price_response(line["response"], run.harness.prices(), datetime.now(UTC), model=line.get("model"))
    except Unreadable:
        return None


def _usage_attributes(priced: PricedResponse, response: Json) -> dict[str, object]:
    usage = response.get("usage") or {}
    # The conventions have no names for these, which change the price.
    own = {
        "openai.response.service_tier": response.get("service_tier"),
        "anthropic.usage.service_tier": usage.get("service_tier"),
        f"anthropic.usage.cache_creation.{_HOUR}": (usage.get("cache_creation") or {}).get(_HOUR),
    }
    return {name: value for name, value in own.items() if value} | {
        "gen_ai.response.id": response.get("id") or response.get("responseId") or "",
        "gen_ai.response.model": priced.model,
        "gen_ai.usage.input_tokens": priced.tokens.input,
        "gen_ai.usage.output_tokens": priced.tokens.output,
        "gen_ai.usage.cache_read.input_tokens": priced.tokens.cache_read,
        "gen_ai.usage.cache_write.input_tokens": priced.tokens.cache_write,
    }
