"""Calls that the harness has the application's own client make, and whose answers it reads off the wire."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from harnessdoc.runtime.calls import Call
from harnessdoc.runtime.harness.hooks import Blocked


@dataclass
class Question:
    is_summary: bool = False
    model: str | None = None  # In place of the task's.
    turns: tuple[tuple[str, str], ...] = ()  # Roles and texts to add to the request.
    answer: str | None = None


current_question: ContextVar[Question | None] = ContextVar("harnessdoc_question", default=None)


@contextmanager
def asking(question: Question) -> Iterator[Question]:
    token = current_question.set(question)
    try:
        yield question
    finally:
        current_question.reset(token)


def summary_by(client: Any, call: Call, model: str, cap: int, prompt: str) -> object:
    """Ask in the way that `call` was made. The result is to be awaited if that was async."""
    messages = [{"role": "user", "content": prompt}]
    if getattr(client, "__name__", None) == "litellm":
        if not model:  # The wire does not say which of LiteLLM's providers was meant.
            raise Blocked("with LiteLLM, set context.summarise.model to an id such as anthropic/claude-haiku-4-5")
        return (client.acompletion if call.is_async else client.completion)(model=model, messages=messages)
    model = model or call.model
    if call.api == "messages":
        return client.messages.create(model=model, messages=messages, max_tokens=cap)
    # Elsewhere reasoning counts towards a cap, and could use all of it.
    if call.api == "chat":
        return client.chat.completions.create(model=model, messages=messages)
    if call.api == "responses":
        return client.responses.create(model=model, input=messages, store=False)
    return (client.aio if call.is_async else client).models.generate_content(model=model, contents=prompt)
