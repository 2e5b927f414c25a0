"""The built-in controls for routes, tools, context and scripted replies."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import partial
from typing import TYPE_CHECKING, Any

from harnessdoc.runtime import context
from harnessdoc.runtime.calls import Call
from harnessdoc.runtime.context.messages import Messages, answered_last, is_from_model
from harnessdoc.runtime.context.summaries import estimated_tokens
from harnessdoc.runtime.harness.config import REQUIRED_ASK, Settings
from harnessdoc.runtime.harness.hooks import Blocked, DoomLoop, ToolCall, ToolRefused
from harnessdoc.runtime.harness.questions import Question, asking, current_question, summary_by
from harnessdoc.runtime.harness.texts import MESSAGES_KEY
from harnessdoc.runtime.replies import Reply
from harnessdoc.runtime.waiting import settled

if TYPE_CHECKING:
    from harnessdoc.runtime.harness.runs import Run

CLIENT = object()  # In a call's state, the key of the client that was instrumented.


class Route:
    def __init__(self, model: str | None, aliases: dict[str, str]) -> None:
        self._model, self._aliases = model, aliases

    def route(self, run: "Run", model: str) -> str:
        question = current_question.get()
        if question and question.is_summary:
            return model
        chosen = (question and question.model) or self._model or model
        return self._aliases.get(chosen, chosen)


class ToolPolicy:
    is_guard = True

    def __init__(self, lists: Settings) -> None:
        self._lists = lists

    def before_tool(self, run: "Run", tool: ToolCall) -> None:
        verdict = self._verdict(tool.name)
        if verdict == "deny":
            raise ToolRefused("this tool is not allowed")
        tool.needs_approval |= verdict == "ask"

    def refuse_bypass(self, run: "Run", messages: Messages) -> None:
        """A policy that the application never consults would otherwise seem to be in force."""
        if any(name not in run.tools_asked and self._verdict(name) != "allow" for name in answered_last(messages)):
            raise Blocked("a tool that the policy restricts was answered without run.tool()")

    def _verdict(self, name: str) -> str:
        lists = {key for key, patterns in self._lists.items() if any(fnmatchcase(name, each) for each in patterns)}
        if "deny" in lists or ("allow" in self._lists and not lists & {"allow", "ask"}):
            return "deny"
        return "ask" if lists & {"ask", REQUIRED_ASK} else "allow"


class Approval:
    def __init__(self, approve: Callable[[ToolCall], Any]) -> None:
        self._approve = approve

    async def approval(self, run: "Run", tool: ToolCall) -> None:
        tool.approved = await settled(self._approve(tool)) is True


class Script:
    def __init__(self, replies: list[Any]) -> None:
        self._replies = iter(replies)

    def before_model(self, run: "Run", call: Call) -> None:
        if (reply := next(self._replies, None)) is None:
            raise Blocked(f"the scripted replies of {run.task!r} have run out")
        reply = {"text": reply} if isinstance(reply, str) else reply
        calls = [(reply["tool"], reply.get("arguments", {}))] if "tool" in reply else []
        call.reply = Reply(reply.get("text", ""), calls)


class Context:
    """Changes only what is sent. The application's own list stays whole."""

    def __init__(self, settings: Settings, aliases: dict[str, str], store: context.Store) -> None:
        self._on: Settings = {
            name: {} if value is True else value for name, value in settings.items() if value is not False
        }
        self._aliases, self._store = aliases, store

    async def before_model(self, run: "Run", call: Call) -> None:
        messages, question = messages_of(call), current_question.get()
        if not messages or (question and question.is_summary):
            return
        on, store, whole = self._on, self._store, messages
        if "doom_loop" in on and not is_from_model(messages[-1]):
            repeats = int(on["doom_loop"].get("repeats", 3))
            if context.doom_loop(messages, repeats) is not None:
                loop = DoomLoop(f"the model made the same tool call {repeats} times in a row")
                if on["doom_loop"].get("then") != "hook":
                    raise loop
                await run.fire("error", loop)
        if "truncate" in on:
            limits = {name: int(limit) for name, limit in on["truncate"].items()}
            messages = context.truncate_results(messages, **limits, store=store)
        shrink: Callable[[Messages], list[Any]] = list
        if "prune" in on:
            shrink = partial(context.prune, **on["prune"], store=store)
        key = MESSAGES_KEY[call.api]
        if "summarise" in on:
            window = on["summarise"]["window"]
            room = window - estimated_tokens(call.request | {key: []}) - (call.max_tokens or 0)
            if room < window / 10:
                raise Blocked("the system prompt, tools and output cap leave no room in context.summarise.window")
            ask = partial(self._summary, call, min(int(room) // 10, 8_000))
            call.request[key] = await context.summarise_async(messages, ask, room, store=store, shrink=shrink)
        else:
            call.request[key] = shrink(messages)
        untouched = len({*map(id, whole)} & {*map(id, call.request[key])})
        if untouched < len(whole):
            run.trace.write("context", "step.completed", source="Context", messages=len(whole), untouched=untouched)

    async def _summary(self, call: Call, cap: int, prompt: str) -> str:
        model = self._on["summarise"].get("model", "")
        with asking(Question(is_summary=True)) as question:
            await settled(summary_by(call.state[CLIENT], call, self._aliases.get(model, model), cap, prompt))
        return question.answer or ""


def messages_of(call: Call) -> list[Any]:
    messages = call.request.get(MESSAGES_KEY.get(call.api, ""))
    return messages if isinstance(messages, list) else []
