"""OpenTelemetry GenAI spans, flat or OTLP."""

import base64
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from harnessdoc.usage.counts import from_usage, tier_named
from harnessdoc.usage.records import Request, Unreadable, label, seconds, served_model
from harnessdoc.usage.shapes import Line, Usage, convert

# For each of Anthropic's counts, the attributes under gen_ai.usage that carry it, the current name first.
_COUNTS = {
    "input_tokens": ("input_tokens", "prompt_tokens"),
    "output_tokens": ("output_tokens", "completion_tokens"),
    "cache_read_input_tokens": ("cache_read.input_tokens", "cache_read_input_tokens"),
    "cache_creation_input_tokens": (
        "cache_write.input_tokens",
        "cache_creation.input_tokens",
        "cache_creation_input_tokens",
    ),
}
_HOUR_WRITES = "anthropic.usage.cache_creation.ephemeral_1h_input_tokens"
_TIERS = ("openai.response.service_tier", "gen_ai.openai.response.service_tier", "anthropic.usage.service_tier")


class Span(NamedTuple):
    id: str  # With its trace's id, as is the parent's.
    parent: str
    task: str
    site: str
    request: Request | None


def flat_span(line: Line, task_key: str) -> Span:
    ids = line.context.get("trace_id"), line.context.get("span_id"), line.parent_id
    return _span(ids, line.attributes, line.start_time, task_key)


def otlp_spans(resources: Any, task_key: str) -> Iterator[Span | Unreadable]:
    """A bad span does not take the others of its export with it."""
    try:
        for resource in resources:
            for scope in resource.get("scopeSpans", ()):
                for span in scope.get("spans", ()):
                    attributes = {pair["key"]: _value(pair.get("value", {})) for pair in span.get("attributes", ())}
                    ids = span.get("traceId"), span.get("spanId"), span.get("parentSpanId")
                    try:
                        yield _span(ids, attributes, span.get("startTimeUnixNano"), task_key)
                    except Unreadable as error:
                        yield error
    except (AttributeError, KeyError, TypeError):
        yield Unreadable("its resourceSpans are not OTLP")


def innermost_requests(spans: list[Span]) -> Iterator[Request]:
    """Parents repeat their children's totals, so only spans with no usage below them count."""
    by_id = {span.id: span for span in spans if span.id}
    repeating: set[str] = set()
    for span in spans:
        if span.request:
            repeating.update(ancestor.id for ancestor in _ancestors(span, by_id))
    for span in spans:
        if span.request and span.id not in repeating:
            request = span.request
            lineage = [span, *_ancestors(span, by_id)]
            request.id = request.id or span.id
            request.task = request.task or next((each.task for each in lineage if each.task), "")
            request.site = request.site or next((each.site for each in lineage if each.site), "")
            yield request


def _ancestors(span: Span, by_id: dict[str, Span]) -> Iterator[Span]:
    seen = {span.id}
    while span.parent in by_id and span.parent not in seen:
        span = by_id[span.parent]
        seen.add(span.id)
        yield span


def _span(ids: tuple[Any, Any, Any], attributes: dict[str, Any], start: object, task_key: str) -> Span:
    trace, own, parent = map(_hex, ids)
    request = _request(attributes)
    if request:
        request.time = seconds(start)
    task, site = label(attributes.get(task_key)), label(attributes.get("site"))
    return Span(own and f"{trace}/{own}", parent and f"{trace}/{parent}", task, site, request)


def _request(attributes: dict[str, Any]) -> Request | None:
    counts = {count: _first(attributes, [f"gen_ai.usage.{name}" for name in names]) for count, names in _COUNTS.items()}
    if counts["input_tokens"] is None and counts["output_tokens"] is None:
        return None
    hour = {"ephemeral_1h_input_tokens": _first(attributes, [_HOUR_WRITES])}
    request = from_usage(convert({**counts, "cache_creation": hour}, Usage))
    # The conventions put cached tokens inside the input. Some emitters do not, which shows when they would not fit.
    cached = request.cache_read + request.cache_write
    if request.uncached_input >= cached:
        request.uncached_input -= cached
    request.model = served_model(*(label(attributes.get(f"gen_ai.{side}.model")) for side in ("response", "request")))
    request.id = label(attributes.get("gen_ai.response.id"))
    request.tier = tier_named(_first(attributes, _TIERS))
    return request


def _first(attributes: dict[str, Any], names: Sequence[str]) -> Any:
    value = next((attributes[name] for name in names if attributes.get(name) is not None), None)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _value(typed: dict[str, Any]) -> Any:
    value = next(iter(typed.values()), None)
    is_digits = "intValue" in typed and isinstance(value, str) and value.isdecimal() and len(value) < 20
    return int(str(value)) if is_digits else value


def _hex(identifier: object) -> str:
    text = label(identifier)
    if text.endswith("="):  # Base64 of 8 or 16 bytes always does.
        try:
            return base64.b64decode(text).hex()
        except ValueError:
            return text
    return text.lower().removeprefix("0x")
