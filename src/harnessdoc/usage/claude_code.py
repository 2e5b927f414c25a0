"""Claude Code's transcripts."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct

from harnessdoc.usage.counts import from_usage, with_iterations
from harnessdoc.usage.records import label, seconds
from harnessdoc.usage.shapes import Usage
from harnessdoc.usage.transcript import Call, Transcript, once_each


class _Message(Struct, gc=False):
    model: Any = None
    id: Any = None
    stop_reason: Any = None
    usage: Usage | None = None


class _Entry(Struct, gc=False):
    isSidechain: Any = None
    cwd: Any = None
    sessionId: Any = None
    message: _Message | str | None = None
    timestamp: Any = None
    data: "_Progress | list[Any] | str | None" = None


class _Progress(Struct, gc=False):
    message: _Entry | str | None = None


def read_claude_code(file: str, blocks: Iterable[bytes]) -> Transcript:
    folders = Path(file).parent.parts[-4:]  # At most SESSION/subagents/workflows/RUN.
    is_subagent = "subagents" in folders[1:]
    session = folders[folders.index("subagents", 1) - 1] if is_subagent else Path(file).stem
    transcript = Transcript("claude-code", session, is_subagent=is_subagent)

    def add(entry: _Entry) -> None:
        # A progress line wraps a copy of a subagent's message.
        inner = entry.data.message if isinstance(entry.data, _Progress) else entry
        message = inner.message if isinstance(inner, _Entry) else None
        if not isinstance(message, _Message) or not message.usage or message.model == "<synthetic>":
            return
        request = from_usage(message.usage)
        request.model, request.id = label(message.model), label(message.id)
        request.time, request.task = seconds(entry.timestamp), label(entry.sessionId) or session
        transcript.project = transcript.project or label(entry.cwd)
        by_subagent = is_subagent or inner is not entry or entry.isSidechain is True
        for charge in with_iterations(request, message.usage) if message.usage.iterations else [request]:
            transcript.calls.append(Call(charge, by_subagent, message.stop_reason is not None))

    transcript.read(blocks, lambda text: b'"usage"' in text, _Entry, add)
    transcript.calls = once_each(transcript.calls)
    return transcript
