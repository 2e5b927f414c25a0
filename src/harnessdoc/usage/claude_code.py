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
    model: str | None = None
    id: str | None = None
    stop_reason: Any = None
    usage: Usage | None = None


class _Entry(Struct, gc=False):
    isSidechain: Any = None
    cwd: Any = None
    sessionId: str | None = None
    message: _Message | list[Any] | str | None = None
    timestamp: Any = None
    data: "_Progress | list[Any] | str | None" = None


class _Progress(Struct, gc=False):
    message: _Entry | list[Any] | str | None = None


def read_claude_code(file: str, blocks: Iterable[bytes]) -> Transcript:
    folders = Path(file).parent.parts[-4:]  # At most SESSION/subagents/workflows/RUN.
    is_subagent = "subagents" in folders[1:]
    session = folders[folders.index("subagents", 1) - 1] if is_subagent else Path(file).stem
    transcript = Transcript("claude-code", session, is_subagent=is_subagent)

    def add(entry: _Entry) -> None:
        message, by_subagent = entry.message, is_subagent or entry.isSidechain is True
        if type(entry.data) is _Progress and type(entry.data.message) is _Entry:  # A copy of a subagent's message.
            message, by_subagent = entry.data.message.message, True
        if type(message) is not _Message or message.usage is None or message.model == "<synthetic>":
            return
        request = from_usage(message.usage)
        request.model, request.id = message.model or "", message.id or ""
        request.time, request.task = seconds(entry.timestamp), entry.sessionId or session
        if not transcript.project:
            transcript.project = label(entry.cwd)
        for charge in with_iterations(request, message.usage) if message.usage.iterations else (request,):
            transcript.calls.append(Call(charge, by_subagent, message.stop_reason is not None))

    transcript.read(blocks, _Entry, add)
    transcript.calls = once_each(transcript.calls)
    return transcript
