"""Where the words are in a request, a response and a stream's event."""

from collections.abc import Iterator
from typing import Any

from harnessdoc.runtime.context.messages import as_json, tool_calls
from harnessdoc.runtime.replies import Json

MESSAGES_KEY = {"messages": "messages", "chat": "messages", "responses": "input", "gemini": "contents"}

_TEXT = {
    *("text", "content", "input", "system", "instructions", "prompt", "refusal"),
    *("title", "context", "source", "cited_text"),  # Of documents.
    *("arguments", "output", "error", "stdout", "stderr", "command", "commands", "code", "query", "diff"),  # Of tools.
}
_TEXT_OF_TYPE = {"data": "text", "description": "user.define_outcome"}
_NOT_CONVERSATION = {"tools", "response_format", "generationConfig", "output_config", "output_format", "format"}
_SIGNED = ("thinking", "redacted_thinking", "reasoning")
_FREE_FORM = {"input", "args", "response", "variables"}  # As a dict, each holds the application's own keys.
_OPAQUE = {"signature", "thoughtSignature", "encrypted_content", "data", "obfuscation", "b64_json", "result"}


def request_texts(node: Any, is_text: bool = False, free: bool = False) -> Iterator[tuple[Any, Any]]:
    """The container and key of each text. Ids, files, schemas and signed thinking are not texts."""
    is_dict = isinstance(node, dict)
    if is_dict and not free and (node.get("type") in _SIGNED or node.get("thought")):
        return
    for key, value in node.items() if is_dict else enumerate(node):
        if is_dict:
            is_text = key in _TEXT or (key in _TEXT_OF_TYPE and node.get("type") == _TEXT_OF_TYPE[key])
        if isinstance(value, str):
            if value and (is_text or free):
                yield node, key
        elif isinstance(value, (dict, list)) and (free or key not in _NOT_CONVERSATION):
            yield from request_texts(value, is_text, free or (key in _FREE_FORM and isinstance(value, dict)))


def reply_texts(node: Any, place: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], str]]:
    """Each string, with a place that is the same for all the pieces of one streamed text."""
    if isinstance(node, str):
        yield place, node
    elif isinstance(node, list):
        for item in node:
            yield from reply_texts(item, (*place, item.get("index")) if isinstance(item, dict) else place)
    elif isinstance(node, dict):
        for key, value in node.items():
            if key not in _OPAQUE or not _FREE_FORM.isdisjoint({*place} - {"response"}):
                yield from reply_texts(value, (*place, key))


def answer_in(response: Json) -> str:
    """The reply's text, or the arguments of its tool call, which is another way to ask for JSON."""
    first = (response.get("choices") or response.get("candidates") or [{}])[0]
    messages = response.get("output") or [first.get("message") or first.get("content") or response]
    pieces = []
    for message in messages:
        for _, arguments in tool_calls(message):
            return as_json(arguments)
        content = message.get("content") or message.get("parts") or ""
        if message.get("type") != "reasoning":
            blocks = [{"text": content}] if isinstance(content, str) else content
            pieces += [block.get("text") or "" for block in blocks if not block.get("thought")]
    return "".join(pieces)


def add_turn(request: Json, api: str, role: str, text: str) -> None:
    messages = request.setdefault(MESSAGES_KEY[api], [])
    if isinstance(messages, str):
        messages = request["input"] = [{"role": "user", "content": messages}]
    if api == "gemini":
        messages.append({"role": "model" if role == "assistant" else role, "parts": [{"text": text}]})
    else:
        messages.append({"role": role, "content": text})
