"""Tells what each decoded line is, and collects what it holds."""

from harnessdoc.log import LOG_VERSION
from harnessdoc.usage.agent_results import SUMMED, AgentEvent
from harnessdoc.usage.counts import from_gemini, from_usage, set_tier, with_hosted_tools, with_iterations
from harnessdoc.usage.outcomes import outcome_of
from harnessdoc.usage.records import Request, Unreadable, label, seconds, served_model
from harnessdoc.usage.shapes import HostedTools, Line, Metadata
from harnessdoc.usage.spans import Span, flat_span, otlp_spans
from harnessdoc.usage.streams import StreamEvent

_RESPONSE_OBJECTS = ("chat.completion", "chat.completion.chunk", "response", "text_completion")


class Collector:
    """Lines that stand alone become requests at once. The rest wait until every line has been seen."""

    def __init__(self, task_key: str = "task_id") -> None:
        self.task_key = task_key
        self.requests: list[Request] = []
        self.succeeded: list[str] = []
        self.failed: list[str] = []
        self.stream_events: list[StreamEvent] = []
        self.agent_events: list[AgentEvent] = []
        self.spans: list[Span] = []
        self.awaiting_usage: dict[str, int] = {}  # The line at which each response was first seen without it.

    def add(self, line: Line, number: int) -> bool:
        """Whether the line was of a known kind. Raises Unreadable."""
        if isinstance(line.log_version, int) and line.log_version > LOG_VERSION:
            raise Unreadable(f"it has format version {line.log_version}; upgrade harnessdoc to read it")
        if line.type == "outcome":
            return self._outcome(line)
        if line.resourceSpans is not None or _is_flat_span(line):
            return self._spans(line)
        return self._unwrap(line, line, number) or bool(line.event_id and line.workflow_id)

    def _unwrap(self, line: Line, body: Line, number: int, batch: bool = False) -> bool:
        metadata = body.metadata if isinstance(body.metadata, Metadata) else None
        if body.cache_hit is True and (body.custom_llm_provider or (metadata and metadata.usage_object)):
            return True  # LiteLLM answered from its own cache, and no provider was called.
        if metadata and metadata.usage_object:
            return self._litellm(line, body, metadata, number)
        if isinstance(body.response, Line) and _has_usage(body.response):
            return self._unwrap(line, body.response, number, batch or _is_batch_result(body, body.response))
        if metadata and metadata.usage and not body.usage:
            last = Line(
                usage=metadata.usage, serviceTier=metadata.serviceTier, performanceConfig=metadata.performanceConfig
            )
            return self._response(line, last, number)
        if body.modelUsage is not None or body.model_usage is not None:
            return self._agent_result(line, body)
        if _has_usage(body):
            return self._response(line, body, number, batch)
        inner = body.response or body.body or body.result or body.message or body.interaction
        if isinstance(inner, Line):
            if body.type == "message_start" and inner.usage:
                self.stream_events.append(StreamEvent(number, True, inner.usage, _about(line, inner)))
                return True
            if body.type == "assistant" and body.session_id:
                inner.session_id, inner.message_id = body.session_id, inner.id
            if self._unwrap(line, inner, number, batch or _is_batch_result(body, inner)):
                return True
            if body is line and line.response and (line.site or line.task_id) and _is_answer(inner):
                raise Unreadable("its response has no usage")
            return False
        if isinstance(body.response, list):
            known = [self._unwrap(line, event, number, batch) for event in body.response]
            return any(known)
        if body.object in _RESPONSE_OBJECTS or body.type == "message":
            if body.id and not body.error:
                self.awaiting_usage.setdefault(label(body.id), number)
            elif not body.error and body.object != "chat.completion.chunk" and body.type != "message":
                raise Unreadable("the response has no usage")
            return bool(body.id)
        if isinstance(body.response, str) and (line.site or line.task_id):
            raise Unreadable("its response is text, not an object with usage")
        if line.model and (body.input_tokens or body.prompt_tokens) and (line.site or line.task_id):
            raise Unreadable("its token counts are not in a response's usage")
        return False

    def _response(self, line: Line, body: Line, number: int, batch: bool = False) -> bool:
        usage = body.usage
        if usage is None:
            gemini = body.usageMetadata or body.usage_metadata
            assert gemini
            response_id = body.responseId or body.response_id
            if gemini.prompt_token_count is None and response_id:  # An early chunk of a stream from Vertex.
                self.awaiting_usage.setdefault(label(response_id), number)
                return True
            request = from_gemini(gemini)
            body.id, body.model = response_id, body.modelVersion or body.model_version or body.model
            body.created = body.createTime or body.create_time
        elif body.type == "message_delta":
            self.stream_events.append(StreamEvent(number, False, usage, _about(line, body)))
            return True
        elif body.session_id and (body.type == "result" or body.num_turns is not None):
            return self._agent_result(line, body)
        else:
            request = from_usage(usage)
        _describe(request, line, body)
        if request.model == "<synthetic>":
            return True
        if batch:
            set_tier(request, "batch")
        elif body.service_tier:
            set_tier(request, body.service_tier)
        elif isinstance(body.serviceTier, dict):
            set_tier(request, body.serviceTier.get("type"))
        if isinstance(body.performanceConfig, dict):
            set_tier(request, body.performanceConfig.get("latency"))
        if usage and usage.is_byok is not None and not request.model.startswith("openrouter/"):
            request.model = f"openrouter/{request.model}"
        if body.message_id and body.session_id:
            request.id = label(body.message_id)
            self.agent_events.append(AgentEvent(label(body.session_id), request, {}))
        elif usage and usage.iterations:
            self.requests += with_iterations(request, usage)
        elif isinstance(body.tool_usage, HostedTools):
            self.requests += with_hosted_tools(request, body.tool_usage)
        else:
            self.requests.append(request)
        return True

    def _litellm(self, line: Line, payload: Line, metadata: Metadata, number: int) -> bool:
        model, provider = label(payload.model), label(payload.custom_llm_provider)
        if provider and not model.startswith(f"{provider}/"):
            model = f"{provider}/{model}"
        tier = payload.response.service_tier if isinstance(payload.response, Line) else None
        body = Line(
            id=payload.id, model=model, usage=metadata.usage_object, created=payload.startTime, service_tier=tier
        )
        return self._response(line, body, number)

    def _agent_result(self, line: Line, result: Line) -> bool:
        counted = result.usage and result.usage.input_tokens is not None
        turn = from_usage(result.usage) if result.usage and counted else Request(0, 0, 0, 0)
        _describe(turn, line, result)
        turn.id, turn.context = label(result.uuid), SUMMED
        totals = {
            model: (
                used.input_tokens,
                used.cache_read_input_tokens,
                used.cache_creation_input_tokens,
                used.output_tokens,
                used.web_search_requests,
            )
            for model, used in (result.modelUsage or result.model_usage or {}).items()
        }
        spent = {model: tuple(counts) for model, counts in totals.items() if any(counts)}
        self.agent_events.append(AgentEvent(label(result.session_id), turn, spent))
        return True

    def _outcome(self, line: Line) -> bool:
        task = label(line.task_id)
        if not task:
            raise Unreadable(f"an outcome has no {self.task_key}")
        if line.success is not None:
            success = line.success if isinstance(line.success, bool) else outcome_of(label(line.success))
            if success is None:
                raise Unreadable("an outcome's success is neither true nor false")
            (self.succeeded if success else self.failed).append(task)
        return True

    def _spans(self, line: Line) -> bool:
        if line.resourceSpans is None:
            found: list[Span | Unreadable] = [flat_span(line, self.task_key)]
        else:
            found = list(otlp_spans(line.resourceSpans, self.task_key))
        task, site = label(line.task_id), label(line.site)
        self.spans += (
            span._replace(task=span.task or task, site=span.site or site) for span in found if isinstance(span, Span)
        )
        for span in found:
            if isinstance(span, Unreadable):
                raise span
        return True


def _is_flat_span(line: Line) -> bool:
    """A structured logger may put a context and attributes beside a response, too."""
    has_keys = isinstance(line.attributes, dict) and isinstance(line.context, dict)
    return has_keys and not (isinstance(line.response, (Line, list)) or _has_usage(line))


def _has_usage(body: Line) -> bool:
    return bool(body.usage or body.usageMetadata or body.usage_metadata)


def _is_batch_result(envelope: Line, inner: Line) -> bool:
    """A batch result may report the default tier, so only its envelope shows the discount."""
    if envelope.custom_id is not None:
        return inner is envelope.result or isinstance(inner.body, Line)
    has_key = envelope.key is not None and not (envelope.ts or envelope.site)
    return bool((has_key or envelope.processed_time) and (inner.usageMetadata or inner.usage_metadata))


def _is_answer(body: Line) -> bool:
    """Whether a wrapped response should have had usage. Stream events and errors have none to give."""
    is_bedrock_event = body.messageStart or body.contentBlockStart or body.contentBlockDelta or body.contentBlockStop
    return not (body.error or body.type or body.body or body.result or is_bedrock_event or body.messageStop)


def _about(line: Line, body: Line) -> Request:
    request = Request(0, 0, 0, 0)
    _describe(request, line, body)
    return request


def _describe(request: Request, line: Line, body: Line) -> None:
    """Fill in all but the counts."""
    model, identifier = served_model(label(body.model), label(line.model)), body.id
    if identifier is None and isinstance(body.ResponseMetadata, dict):
        identifier = body.ResponseMetadata.get("RequestId")
    request.model, request.id = model, label(identifier)
    request.task, request.site = label(line.task_id), label(line.site)
    request.time = seconds(line.ts or line.timestamp) or seconds(body.created or body.created_at or line.processed_time)
