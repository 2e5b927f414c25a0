"""A quick way through the commonest lines: a whole response with a model and a time, or an outcome.

It takes half of the time of `lines.Collector`, which gets every other line and would give the same for these.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec

from harnessdoc.usage.counts import from_gemini, from_usage, set_tier, with_hosted_tools
from harnessdoc.usage.lines import Collector
from harnessdoc.usage.records import EARLIEST, LATEST, Unreadable, seconds
from harnessdoc.usage.shapes import GeminiWireUsage, HostedTools, Usage

NumberedLine = tuple[bytes, int]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = _EPOCH.replace(tzinfo=None)


class _Plain(msgspec.Struct, gc=False):
    """A line fails to decode if a field is of another type, so one typed None must be absent."""

    log_version: Literal[1] = 1
    ts: datetime | float | None = None
    task_id: str | int | None = None
    site: str | None = None
    response: "_Plain | None" = None
    id: str | None = None
    type: str = ""
    model: str | None = None
    usage: Usage | None = None
    tool_usage: HostedTools | None = None
    service_tier: str | None = None
    success: Any = None
    usageMetadata: GeminiWireUsage | None = None
    modelVersion: str = ""
    responseId: str = ""
    key: None = None
    custom_llm_provider: None = None
    startTime: None = None
    session_id: None = None
    serviceTier: None = None
    performanceConfig: None = None
    processed_time: None = None
    ResponseMetadata: None = None


def take_plain(lines: Iterator[NumberedLine], found: Collector) -> Iterator[NumberedLine]:
    """Add the plain lines to `found`, and yield the others."""
    decode, requests = msgspec.json.Decoder(_Plain).decode, found.requests
    for numbered in lines:
        try:
            line = decode(numbered[0])
            body = line.response or line
            usage = body.usage
            if body.tool_usage and body.tool_usage.image_gen and body.tool_usage.image_gen.output_tokens:
                model = None
            elif usage is not None:
                request, model = from_usage(usage), body.model
                request.id = body.id or ""
                if usage.iterations or usage.is_byok is not None or body.type == "message_delta":
                    model = None
            elif body.usageMetadata is not None:
                request, model = from_gemini(body.usageMetadata), body.modelVersion
                request.id = body.responseId
            elif line.type == "outcome" and line.task_id and type(line.success) is bool:
                (found.succeeded if line.success else found.failed).append(f"{line.task_id}")
                continue
            else:
                model = None
        except (ValueError, RecursionError, Unreadable):
            model = None
        if model and (line.model is None or line.model == model) and line.type != "outcome":
            stamp = line.ts
            if type(stamp) is datetime:
                since = stamp - (_NAIVE_EPOCH if stamp.tzinfo is None else _EPOCH)
                time = since.days * 86_400.0 + since.seconds
            else:
                time = seconds(stamp)
            if EARLIEST <= time < LATEST:
                request.model = model
                request.time = time
                if line.task_id is not None:
                    request.task = f"{line.task_id}"
                if line.site:
                    request.site = line.site
                if body.service_tier:
                    set_tier(request, body.service_tier)
                if body.tool_usage:
                    requests += with_hosted_tools(request, body.tool_usage)
                else:
                    requests.append(request)
                continue
        yield numbered
