"""Log lines for the tests."""

import json

OPUS = "claude-opus-5-5"  # $4 in, $0.20 read, $5 write, $8 for an hour, $20 out.
SOL = "gpt-6.1-sol"  # $2 in, $0.10 read, $2.50 write, $10 out.
WHEN = "2026-12-15T12:00:00Z"


def jsonl(*lines):
    return "".join((line if isinstance(line, str) else json.dumps(line)) + "\n" for line in lines).encode()


def usage(uncached=1000, output=100, read=0, write=0, **more):
    return {
        "input_tokens": uncached,
        "output_tokens": output,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": write,
        **more,
    }


def message(*counts, id=None, model=OPUS, **more):
    return {"id": id, "type": "message", "model": model, "usage": usage(*counts, **more)}


def chat(prompt=1000, completion=100, id="chatcmpl-1", **details):
    counts = {"prompt_tokens": prompt, "completion_tokens": completion, "prompt_tokens_details": details}
    return {"id": id, "object": "chat.completion", "model": SOL, "usage": counts}


def wrapped(response, task=None, site=None, ts=WHEN, **more):
    return {"ts": ts, "task_id": task, "site": site, "response": response, **more}


def outcome(task, success):
    return {"type": "outcome", "task_id": task, "success": success}


def start(*counts, **more):
    return {"type": "message_start", "message": message(*counts, **more)}


def delta(**counts):
    return {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": counts}


def span(id, parent=None, model=SOL, attributes=(), **counts):
    used = {f"gen_ai.usage.{name.replace('__', '.')}": count for name, count in counts.items()}
    return {
        "context": {"trace_id": "0x" + "ab" * 16, "span_id": f"0x{id:016x}"},
        "parent_id": parent and f"0x{parent:016x}",
        "start_time": WHEN,
        "attributes": {"gen_ai.request.model": model, **used, **dict(attributes)},
    }


def assistant(id, *counts, stop="end_turn", session="s1", cwd="/code/shop", ts=WHEN, entry=(), **more):
    """A line of Claude Code's."""
    reply = {**message(*counts, id=id, **more), "stop_reason": stop, "content": [{"type": "text", "text": "SECRET"}]}
    return {"type": "assistant", "sessionId": session, "cwd": cwd, "timestamp": ts, "message": reply, **dict(entry)}


def codex(type, second=0, /, **payload):
    return {"timestamp": f"2026-12-15T12:00:{second:06.3f}Z", "type": type, "payload": payload}


def codex_opening(id, second=0, **meta):
    return [codex("session_meta", second, id=id, cwd="/code/api", **meta), codex("turn_context", second, model=SOL)]


def codex_usage(input, cached, output):
    return {"input_tokens": input, "cached_input_tokens": cached, "output_tokens": output}


def token_count(second, total, last=None):
    info = {"total_token_usage": codex_usage(*total), "last_token_usage": last and codex_usage(*last)}
    return codex("event_msg", second, type="token_count", info=info)
