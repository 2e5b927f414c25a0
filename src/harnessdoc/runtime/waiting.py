"""Lets logic that is written once, as a coroutine, serve callers with and without asyncio."""

import inspect
from collections.abc import Coroutine
from typing import Any, TypeVar

Result = TypeVar("Result")


def at_once(work: Coroutine[Any, Any, Result]) -> Result:
    """The result of a coroutine that has nothing to wait for."""
    try:
        work.send(None)
    except StopIteration as finished:
        result: Result = finished.value
        return result
    work.close()
    raise TypeError("an async function was given to a step that cannot wait for it")


async def settled(value: Any) -> Any:
    """What a function that may or may not be async came to."""
    return await value if inspect.isawaitable(value) else value
