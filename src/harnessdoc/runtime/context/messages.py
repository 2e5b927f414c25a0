"""Tool calls and results in the lists of Messages, Chat Completions, Responses and Gemini, as dicts or SDK objects."""

import base64
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby, islice
from typing import Any

Messages = Sequence[Any]
Path = tuple[str | int, ...]  # From the list to a value in it. The first step is the message's index.

_OUTPUTS = ("function_call_output", "custom_tool_call_output")


def fields(item: Any) -> dict[str, Any]:
    return item if type(item) is dict else dict(item) if hasattr(item, "model_dump") or isinstance(item, dict) else {}


def as_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, default=_plain, indent=indent)


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):  # Gemini's files and signatures, which its SDK takes back in this form.
        return base64.urlsafe_b64encode(value).decode()
    if hasattr(value, "to_dict"):  # Anthropic's and OpenAI's objects: just what the provider sent, under its names.
        return value.to_dict()
    return value.model_dump(mode="json", exclude_none=True) if hasattr(value, "model_dump") else str(value)


def utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def tool_results(messages: Messages) -> Iterator[tuple[Path, Any]]:
    """Where each result's content is, and that content: text, a list of blocks, or Gemini's dict."""
    for index, item in enumerate(messages):
        message = item if type(item) is dict else fields(item)
        role = message.get("role")
        if role == "assistant":
            continue
        if isinstance(content := message.get("content"), list) and role == "user":
            for place, block in enumerate(content):
                if isinstance(block, dict) and block.get("type") == "tool_result":
                    yield (index, "content", place, "content"), block.get("content") or ""
        elif role == "tool" and content:
            yield (index, "content"), content
        elif message.get("type") in _OUTPUTS:
            yield (index, "output"), message.get("output") or ""
        else:
            for place, part in enumerate(message.get("parts") or ()):
                for name in ("functionResponse", "function_response"):
                    if answer := fields(part).get(name):
                        yield (index, "parts", place, name, "response"), fields(answer).get("response") or {}


def tool_calls(item: Any) -> Iterator[tuple[str, Any]]:
    """The name and arguments of each call in one message."""
    message = fields(item)
    blocks = message.get("tool_calls") or message.get("parts") or message.get("content")
    for block in map(fields, blocks if isinstance(blocks, list) else [message]):
        inner = block.get("function") or block.get("custom") or block.get("functionCall") or block.get("function_call")
        if inner or block.get("type") in ("tool_use", "function_call", "custom_tool_call"):
            call = fields(inner or block)
            arguments: Any = call.get("arguments") or call.get("input") or call.get("args") or {}
            with suppress(TypeError, ValueError):
                arguments = json.loads(arguments)
            yield call.get("name", ""), arguments


def is_from_model(item: Any) -> bool:
    message = fields(item)
    if role := message.get("role"):
        return role in ("assistant", "model")
    return not message.get("type", "_output").endswith(("_output", "_response"))


def _latest_turns(messages: Messages) -> Iterator[list[tuple[str, Any]]]:
    """The tool calls of each of the model's turns since the user last spoke, newest first."""
    for by_model, turn in groupby(reversed(messages), is_from_model):
        if by_model:
            yield [call for message in turn for call in reversed(list(tool_calls(message)))]
        elif any(fields(message).get("role") == "user" and not any(tool_results([message])) for message in turn):
            return


def answered_last(messages: Messages) -> list[str]:
    """The tools whose results end the conversation."""
    return [name for name, _ in next(_latest_turns(messages), ())]


def doom_loop(messages: Messages, repeats: int = 3) -> str | None:
    """The tool's name, if the last `repeats` calls since the user spoke are of one tool with the same arguments."""
    calls = list(islice(chain.from_iterable(_latest_turns(messages)), repeats))
    return calls[0][0] if calls and calls.count(calls[0]) == repeats else None


def text_of(content: Any) -> str:
    """A result's content without its images and files."""
    if isinstance(content, list):
        return "\n".join(block["text"] for block in map(fields, content) if block.get("text"))
    return content if isinstance(content, str) else as_json(content, indent=1)


def replaced(messages: Messages, changes: Iterable[tuple[Path, Any]]) -> list[Any]:
    """A copy that shares everything that is not on the way to a change."""
    copy = list(messages)
    for path, value in changes:
        index: Any = path[0]
        copy[index] = _with(copy[index], path, 1, value)
    return copy


def _with(holder: Any, path: Path, depth: int, value: Any) -> Any:
    step: Any = path[depth]
    is_plain = isinstance(holder, (dict, list))
    if depth + 1 < len(path):
        value = _with(holder[step] if is_plain else getattr(holder, step), path, depth + 1, value)
    if not is_plain:
        return holder.model_copy(update={step: value})
    copy = holder.copy()
    copy[step] = value
    return copy
