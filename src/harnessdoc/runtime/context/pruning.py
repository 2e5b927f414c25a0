"""Drops old tool results, in steps so rare that the prompt cache survives."""

from typing import Any

from harnessdoc.runtime.context.messages import Messages, replaced, text_of, tool_results
from harnessdoc.runtime.context.stores import Store, put_away

CHARACTERS_PER_TOKEN = 4
MEDIA_TOKENS = 1_600  # About the most that an image costs.
_NOTE = "[old tool result removed"
_TOO_SHORT = 100  # Characters. No note is longer, so a note is never pruned.


def prune(messages: Messages, protect: int = 40_000, minimum: int = 20_000, *, store: Store | None = None) -> list[Any]:
    """Replace the tool results that are older than the newest `protect` tokens of them, `minimum` tokens at a time.

    The steps are found by replaying the conversation, so they are the same whether you keep the pruned list or pass
    the whole one each time. The results of the last turn are always kept.
    """
    protect, minimum = protect * CHARACTERS_PER_TOKEN, minimum * CHARACTERS_PER_TOKEN
    results = list(tool_results(messages))
    sizes = [len(content) if type(content) is str else _size(content) for _, content in results]
    turns: list[Any] = [path[0] for path, _ in results]
    pruned = unprotected = turn_start = newer = saving = 0
    for number, size in enumerate(sizes):
        if number and turns[number] > turns[number - 1] + 1:
            turn_start = number
        newer += size
        while unprotected < turn_start and newer - sizes[unprotected] >= protect:
            newer -= sizes[unprotected]
            saving += max(sizes[unprotected] - _TOO_SHORT, 0)
            unprotected += 1
        if saving >= minimum:
            pruned, saving = unprotected, 0
    changes = []
    for (path, content), size in zip(results[:pruned], sizes, strict=False):
        if size > _TOO_SHORT:
            note = _NOTE + put_away(content, store)
            changes.append((path, {"output": note} if isinstance(content, dict) else note))
    return replaced(messages, changes)


def _size(content: Any) -> int:
    media = sum("text" not in block for block in content) if isinstance(content, list) else 0
    return len(text_of(content)) + media * MEDIA_TOKENS * CHARACTERS_PER_TOKEN
