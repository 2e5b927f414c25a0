"""A scripted reply, in each provider's wire format."""

import json
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

Json = dict[str, Any]


class Reply(NamedTuple):
    text: str | Sequence[str] = ""  # Several pieces are streamed one by one.
    tool_calls: Sequence[tuple[str, Json]] = ()  # Each tool's name and arguments.
    cut_off: bool = False

    @property
    def pieces(self) -> list[str]:
        return [piece for piece in ([self.text] if isinstance(self.text, str) else self.text) if piece]


def body_of(reply: Reply, api: str, model: str, usage: Json | None = None) -> Json:
    """`usage` is in the API's own form. Without it, every count is zero."""
    if api not in _FORMATS:
        raise ValueError("only Messages, Chat Completions, Responses and generateContent replies can be scripted")
    return _FORMATS[api][0](reply, model, usage)


def events_of(reply: Reply, api: str, model: str, usage: Json | None = None) -> list[Json]:
    body = body_of(reply, api, model, usage)
    return list(_FORMATS[api][1](body, reply.pieces))


def _new_id(prefix: str) -> str:
    return prefix + os.urandom(12).hex()


def _message(reply: Reply, model: str, usage: Json | None) -> Json:
    content: list[Json] = [{"type": "text", "text": "".join(reply.pieces)}] if reply.pieces else []
    content += ({"type": "tool_use", "id": _new_id("toolu_"), "name": n, "input": a} for n, a in reply.tool_calls)
    return {
        "id": _new_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": "max_tokens" if reply.cut_off else "tool_use" if reply.tool_calls else "end_turn",
        "stop_sequence": None,
        "usage": usage or {"input_tokens": 0, "output_tokens": 0},
    }


def _message_events(body: Json, pieces: list[str]) -> Iterator[Json]:
    written = body["usage"]["output_tokens"]
    usage = body["usage"] | {"output_tokens": min(written, 1)}
    yield {"type": "message_start", "message": body | {"content": [], "stop_reason": None, "usage": usage}}
    for index, block in enumerate(body["content"]):
        if block["type"] == "text":
            empty, deltas = block | {"text": ""}, [{"type": "text_delta", "text": piece} for piece in pieces]
        else:
            empty = block | {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": body["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": written}}
    yield {"type": "message_stop"}


def _completion(reply: Reply, model: str, usage: Json | None) -> Json:
    message: Json = {"role": "assistant", "content": "".join(reply.pieces)}
    if reply.tool_calls:
        message["content"] = message["content"] or None
        message["tool_calls"] = [
            {"id": _new_id("call_"), "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
            for name, arguments in reply.tool_calls
        ]
    reason = "length" if reply.cut_off else "tool_calls" if reply.tool_calls else "stop"
    return {
        "id": _new_id("chatcmpl-"),
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": usage or {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
    }


def _completion_events(body: Json, pieces: list[str]) -> Iterator[Json]:
    [choice] = body["choices"]
    chunk = body | {"object": "chat.completion.chunk", "usage": None}
    deltas: list[Json] = [{"role": "assistant", "content": ""}, *({"content": piece} for piece in pieces)]
    deltas += ({"tool_calls": [{"index": i, **c}]} for i, c in enumerate(choice["message"].get("tool_calls", ())))
    for delta in deltas:
        yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    yield chunk | {"choices": [], "usage": body["usage"]}


def _response(reply: Reply, model: str, usage: Json | None) -> Json:
    part = {"type": "output_text", "text": "".join(reply.pieces), "annotations": []}
    items: list[Json] = [{"type": "message", "role": "assistant", "content": [part]}] if reply.pieces else []
    items += (
        {"type": "function_call", "call_id": _new_id("call_"), "name": name, "arguments": json.dumps(arguments)}
        for name, arguments in reply.tool_calls
    )
    return {
        "id": _new_id("resp_"),
        "object": "response",
        "created_at": 0,
        "model": model,
        "status": "incomplete" if reply.cut_off else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if reply.cut_off else None,
        "output": [item | {"id": _new_id("item_"), "status": "completed"} for item in items],
        "usage": usage or {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0},
    }


def _response_events(body: Json, pieces: list[str]) -> Iterator[Json]:
    start: Json = body | {"status": "in_progress", "incomplete_details": None, "output": [], "usage": None}
    events: list[tuple[str, Json]] = [("created", {"response": start})]
    for index, item in enumerate(body["output"]):
        at = {"output_index": index, "item_id": item["id"]}
        if item["type"] == "message":
            [part], in_part = item["content"], at | {"content_index": 0, "logprobs": []}
            events.append(("output_item.added", at | {"item": item | {"content": []}}))
            events.append(("content_part.added", in_part | {"part": part | {"text": ""}}))
            events += (("output_text.delta", in_part | {"delta": piece}) for piece in pieces)
            events.append(("output_text.done", in_part | {"text": part["text"]}))
            events.append(("content_part.done", in_part | {"part": part}))
        else:
            events.append(("output_item.added", at | {"item": item | {"arguments": ""}}))
            events.append(("function_call_arguments.delta", at | {"delta": item["arguments"]}))
        events.append(("output_item.done", at | {"item": item}))
    events.append((body["status"], {"response": body}))
    for number, (kind, fields) in enumerate(events):
        yield {"type": f"response.{kind}", "sequence_number": number, **fields}


def _generated(reply: Reply, model: str, usage: Json | None) -> Json:
    parts: list[Json] = [{"text": "".join(reply.pieces)}] if reply.pieces else []
    parts += ({"functionCall": {"name": name, "args": arguments}} for name, arguments in reply.tool_calls)
    reason = "MAX_TOKENS" if reply.cut_off else "STOP"
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason, "index": 0}],
        "usageMetadata": usage or {"promptTokenCount": 0, "candidatesTokenCount": 0, "totalTokenCount": 0},
        "modelVersion": model,
        "responseId": _new_id(""),
    }


def _generated_events(body: Json, pieces: list[str]) -> Iterator[Json]:
    [candidate] = body["candidates"]
    so_far = {name: count for name, count in body["usageMetadata"].items() if name.startswith(("prompt", "cached"))}
    for piece in pieces[:-1]:
        content = {"role": "model", "parts": [{"text": piece}]}
        yield body | {"candidates": [{"content": content, "index": 0}], "usageMetadata": so_far}
    parts = [{"text": pieces[-1]} if "text" in part else part for part in candidate["content"]["parts"]]
    yield body | {"candidates": [candidate | {"content": {"role": "model", "parts": parts}}]}


_FORMATS = {
    "messages": (_message, _message_events),
    "chat": (_completion, _completion_events),
    "responses": (_response, _response_events),
    "gemini": (_generated, _generated_events),
}
