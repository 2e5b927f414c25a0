"""Turns Pydantic AI's messages, each of which holds parts of several roles, into turns of one role."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from harnessdoc.analysis.frames import Arguments
from harnessdoc.analysis.values import ABSENT, LOST, NONE, Map, Opaque, Seq, Splice, Value, literal, text
from harnessdoc.analysis.worlds import Pick

_ROLES = {"SystemPromptPart": "system", "UserPromptPart": "user", "TextPart": "assistant"}


def as_turns(messages: Value, pick: Pick) -> Value:
    listed = pick(messages)
    if type(listed) is not Seq or not listed.items:
        return messages
    turns = list(_turns(listed.items, pick))
    last = pick(listed.items[-1])
    made = last.arguments if type(last) is Opaque else None
    # Only the last request's instructions are sent, and they follow the opening system prompts.
    if made and (instructions := pick(made.get(None, "instructions"))) not in (ABSENT, NONE):
        opening = takewhile(lambda turn: type(turn) is Map and literal(turn.entries["role"]) == "system", turns)
        turns.insert(len(list(opening)), _turn("system", instructions, made))
    return Seq(turns)


def _turns(items: Sequence[Value], pick: Pick) -> Iterator[Value]:
    for item in map(pick, items):
        if type(item) is Splice:
            run = pick(item.value)
            yield Splice(Seq(_turns(run.items, pick)) if type(run) is Seq else run, item.loop, item.shuffled_at)
        elif type(item) is not Opaque or item.arguments is None:
            yield Splice(item)
        elif item.name in ("ModelRequest", "ModelResponse"):
            parts = pick(item.arguments.get(0, "parts", default=LOST))
            yield from _turns(parts.items, pick) if type(parts) is Seq else [Splice(parts)]
        elif item.name == "user_text_prompt":
            yield _turn("user", item.arguments.get(0, "user_prompt"), item.arguments)
        elif item.name in _ROLES:
            yield _turn(_ROLES[item.name], item.arguments.get(0, "content"), item.arguments)
        else:
            yield Splice(item)


def _turn(role: str, content: Value, made: Arguments) -> Map:
    return Map({"role": text(role, made.node), "content": content})
