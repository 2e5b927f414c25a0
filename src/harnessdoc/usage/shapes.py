"""The fields of every known log format, as msgspec decodes them. Prompts and replies are never decoded.

Counts are typed strictly, so a negative or non-numeric one fails its line. Everything else is loose, because other
programs' lines may use the same names for other things.
"""

from typing import TYPE_CHECKING, Annotated, Any, TypeVar, get_type_hints

import msgspec
from msgspec import Struct

from harnessdoc.usage.records import Unreadable

Shape = TypeVar("Shape")
Count = Annotated[int, msgspec.Meta(ge=0, le=10**11)]


class Lifetimes(Struct, gc=False):
    ephemeral_5m_input_tokens: Count | None = None
    ephemeral_1h_input_tokens: Count | None = None
    ephemeral_12h_input_tokens: Count | None = None
    ttl_12h_tokens: Count | None = None


class Details(Struct, gc=False):
    cached_tokens: Count | None = None
    audio_tokens: Count | None = None
    reasoning_tokens: Count | None = None
    image_tokens: Count | None = None
    video_tokens: Count | None = None
    cached_tokens_details: "Details | None" = None
    initial_prompt_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    cache_creation_tokens: Count | None = None
    cache_write_tokens_details: Lifetimes | None = None
    cache_creation_token_details: Lifetimes | None = None


class ServerTools(Struct, gc=False):
    web_search_requests: Count | None = None


class BedrockWrite(Struct, gc=False):
    ttl: str = ""
    inputTokens: Count = 0


class Modality(Struct, gc=False):
    modality: str | None = None
    tokenCount: Count | None = None
    token_count: Count | None = None
    tokens: Count | None = None


class Usage(Struct, gc=False):
    # Anthropic Messages
    input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation: Lifetimes | None = None
    output_tokens: Count | None = None
    service_tier: str | None = None
    inference_geo: str | None = None
    speed: str | None = None
    server_tool_use: ServerTools | None = None
    iterations: "list[Iteration] | None" = None
    # OpenAI Chat and Responses, LiteLLM and OpenRouter
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    total_tokens: Count | None = None
    prompt_tokens_details: Details | None = None
    completion_tokens_details: Details | None = None
    input_tokens_details: Details | None = None
    output_tokens_details: Details | None = None
    is_byok: Any = None
    prompt_cache_hit_tokens: Count | None = None  # DeepSeek
    # OpenAI Realtime and transcriptions
    input_token_details: Details | None = None
    output_token_details: Details | None = None
    # Codex
    cached_input_tokens: Count | None = None
    cache_write_input_tokens: Count | None = None
    # Bedrock Converse
    inputTokens: Count | None = None
    outputTokens: Count | None = None
    cacheReadInputTokens: Count | None = None
    cacheWriteInputTokens: Count | None = None
    cacheDetails: list[BedrockWrite] | None = None
    # Gemini Interactions
    total_input_tokens: Count | None = None
    total_tool_use_tokens: Count | None = None
    total_cached_tokens: Count | None = None
    total_output_tokens: Count | None = None
    total_thought_tokens: Count | None = None
    initial_input_tokens: Count | None = None
    input_tokens_by_modality: list[Modality] | None = None
    tool_use_tokens_by_modality: list[Modality] | None = None
    cached_tokens_by_modality: list[Modality] | None = None
    output_tokens_by_modality: list[Modality] | None = None


class Iteration(Usage, gc=False):
    type: str = "message"
    model: str | None = None


class WebSearches(Struct, gc=False):
    num_requests: Count | None = None


class HostedTools(Struct, gc=False):
    """What OpenAI's Responses bill beside their usage."""

    web_search: WebSearches | None = None
    image_gen: Usage | None = None


class GeminiUsage(Struct, gc=False):
    """As the SDK dumps it."""

    prompt_token_count: Count | None = None
    candidates_token_count: Count | None = None
    cached_content_token_count: Count | None = None
    thoughts_token_count: Count | None = None
    tool_use_prompt_token_count: Count | None = None
    prompt_tokens_details: list[Modality] | None = None
    cache_tokens_details: list[Modality] | None = None
    candidates_tokens_details: list[Modality] | None = None
    tool_use_prompt_tokens_details: list[Modality] | None = None
    response_token_count: Count | None = None  # The Live API's name for the candidates' count.
    response_tokens_details: list[Modality] | None = None
    service_tier: str | None = None
    traffic_type: str | None = None


if TYPE_CHECKING:
    GeminiWireUsage = GeminiUsage
else:  # The same fields as the API sends them. A subclass would rename only the fields that it declares.
    _fields = [(name, kind, None) for name, kind in get_type_hints(GeminiUsage, include_extras=True).items()]
    GeminiWireUsage = msgspec.defstruct("GeminiWireUsage", _fields, rename="camel", gc=False)


class ModelTotals(Struct, gc=False, rename="camel"):
    input_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    output_tokens: Count = 0
    web_search_requests: Count = 0


class Metadata(Struct, gc=False):
    usage: Usage | None = None  # The last event of a Bedrock stream.
    serviceTier: Any = None
    performanceConfig: Any = None
    usage_object: Usage | None = None  # LiteLLM's log payload.


class Line(Struct, gc=False):
    """A log line, or any envelope or response inside one."""

    # Our own wrapper, and outcomes
    log_version: Any = None
    ts: Any = None
    task_id: Any = None
    site: Any = None
    response: "Line | list[Line] | str | None" = None
    workflow_id: Any = None  # With `event_id`, it marks an event of a trace.
    event_id: Any = None
    input_tokens: Any = None  # Outside a response, counts do not say whether they include the cache's.
    prompt_tokens: Any = None
    # Responses
    id: Any = None
    type: Any = None
    object: Any = None
    created: Any = None
    model: Any = None
    usage: Usage | None = None
    tool_usage: HostedTools | list[Any] | str | float | bool | None = None
    service_tier: Any = None
    success: Any = None
    timestamp: Any = None
    created_at: Any = None
    error: Any = None
    usageMetadata: GeminiWireUsage | None = None
    modelVersion: Any = None
    responseId: Any = None
    createTime: Any = None
    usage_metadata: GeminiUsage | None = None
    model_version: Any = None
    response_id: Any = None
    create_time: Any = None
    ResponseMetadata: Any = None
    serviceTier: Any = None
    performanceConfig: Any = None
    # Stream events and batch results
    message: "Line | list[Any] | str | None" = None
    custom_id: Any = None
    key: Any = None
    processed_time: Any = None  # Vertex AI's.
    result: "Line | list[Any] | str | float | bool | None" = None
    body: "Line | list[Any] | str | None" = None
    interaction: "Line | list[Any] | str | float | bool | None" = None
    messageStart: Any = None
    contentBlockStart: Any = None
    contentBlockDelta: Any = None
    contentBlockStop: Any = None
    messageStop: Any = None
    # LiteLLM
    metadata: Metadata | list[Any] | str | None = None
    cache_hit: Any = None
    custom_llm_provider: Any = None
    startTime: Any = None
    # The Claude Agent SDK
    session_id: Any = None
    uuid: Any = None
    message_id: Any = None
    num_turns: Any = None
    modelUsage: dict[str, ModelTotals] | None = None
    model_usage: dict[str, ModelTotals] | None = None
    # OpenTelemetry
    resourceSpans: Any = None
    attributes: Any = None
    context: Any = None
    parent_id: Any = None
    start_time: Any = None


def convert(record: object, shape: type[Shape]) -> Shape:
    """Raises Unreadable, with the place of the field that does not fit."""
    try:
        return msgspec.convert(record, shape)
    except msgspec.ValidationError as error:
        raise Unreadable(str(error).replace("`", "").replace("$.", "")) from None
    except RecursionError:
        raise Unreadable("nested too deeply") from None
