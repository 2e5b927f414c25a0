"""Each provider's way of counting, to four counts that do not overlap."""

from harnessdoc.pricing.tokens import Parts
from harnessdoc.usage.records import Request, Unreadable
from harnessdoc.usage.shapes import Details, GeminiUsage, HostedTools, Lifetimes, Modality, Usage

_NO_DETAILS = Details()
_IMAGE_TOOL = "image_generation"  # Stands for the tool's model, which its usage does not name.
_STANDARD_NAMES = frozenset({"default", "auto", "standard", "on_demand", "unspecified", "not_available"})


def tier_named(name: object) -> str:
    """Our name for a provider's service tier or traffic type."""
    if not name or not isinstance(name, str):
        return "standard"
    if name not in _STANDARD_NAMES:
        name = name.lower().removeprefix("service_tier_").removeprefix("traffic_type_").removeprefix("on_demand_")
    return "standard" if name in _STANDARD_NAMES else name


def set_tier(request: Request, name: object) -> None:
    """Apply the tier that stands beside the usage. The usage's region stays, and a default tier changes nothing."""
    if (tier := tier_named(name)) != "standard":
        request.tier = f"{tier}+us" if request.tier == "us" or request.tier.endswith("+us") else tier


def from_usage(usage: Usage) -> Request:
    """Raises Unreadable."""
    # LiteLLM repeats its cache counts under Anthropic's names, so Chat's names are tested first.
    if usage.prompt_tokens is not None:
        return _openai(
            usage,
            usage.prompt_tokens,
            usage.completion_tokens or 0,
            usage.prompt_tokens_details or _NO_DETAILS,
            usage.completion_tokens_details or _NO_DETAILS,
        )
    if usage.input_tokens is not None:
        read = usage.input_tokens_details or usage.input_token_details
        if read is None and usage.cached_input_tokens is None:
            return _anthropic(usage)
        return _openai(
            usage,
            usage.input_tokens,
            usage.output_tokens or 0,
            read or _NO_DETAILS,
            usage.output_tokens_details or usage.output_token_details or _NO_DETAILS,
        )
    if usage.inputTokens is not None:
        return _bedrock(usage)
    if usage.total_input_tokens is not None:
        return _interaction(usage)
    if usage.output_tokens is not None and (usage.cache_read_input_tokens or usage.cache_creation_input_tokens):
        return _anthropic(usage)
    raise Unreadable("its usage has no input count that is known")


def from_gemini(usage: GeminiUsage) -> Request:
    if usage.prompt_token_count is None:
        raise Unreadable("its usage has no input count that is known")
    request = _without_cached(
        usage.prompt_token_count + (usage.tool_use_prompt_token_count or 0),
        usage.cached_content_token_count or 0,
        0,
        (usage.candidates_token_count or usage.response_token_count or 0) + (usage.thoughts_token_count or 0),
    )
    if usage.service_tier or usage.traffic_type:
        tier = tier_named(usage.traffic_type)
        request.tier = tier_named(usage.service_tier) if tier == "standard" else tier
    prompt = _media(usage.prompt_tokens_details, usage.tool_use_prompt_tokens_details)
    written = _media(usage.candidates_tokens_details or usage.response_tokens_details)
    if prompt or written:
        request.parts = _media_parts(request, prompt, _media(usage.cache_tokens_details), written)
    return request


def with_hosted_tools(request: Request, tools: HostedTools) -> list[Request]:
    """OpenAI leaves searches and generated images out of a response's usage."""
    if tools.web_search and tools.web_search.num_requests:
        request.parts += (("web_search", tools.web_search.num_requests),)
    if not (tools.image_gen and tools.image_gen.output_tokens):
        return [request]
    charge = from_usage(tools.image_gen)
    _charge_beside(request, charge, _IMAGE_TOOL, _IMAGE_TOOL)
    return [request, charge]


def with_iterations(request: Request, usage: Usage) -> list[Request]:
    """Anthropic's top-level counts leave out compaction and advisors, and hide which model took over a request."""
    iterations = usage.iterations or []
    fell_back = any(step.type == "fallback_message" for step in iterations)
    charges = []
    sizes = []
    for number, step in enumerate(iterations):
        charge = _anthropic(step)
        if step.type == "message" and not fell_back:
            sizes.append(charge.tokens.input)
            continue
        _charge_beside(request, charge, step.model or request.model, str(number))
        # Whether a declined attempt is billed is unconfirmed, so it gets a tier that has no price.
        charge.tier = "declined" if step.type == "message" else request.tier
        if step.type == "fallback_message":
            charge.id, charge.requests = request.id, 1
            charge.parts += tuple(part for part in request.parts if part[0] == "web_search")
            request = charge
        else:
            charges.append(charge)
    if len(sizes) > 1:
        request.context = min(sizes)
    return [request, *charges]


def _charge_beside(request: Request, charge: Request, model: str, name: str) -> None:
    charge.model, charge.requests = model, 0
    charge.id = request.id and f"{request.id}#{name}"
    charge.time, charge.task, charge.site = request.time, request.task, request.site


def _anthropic(usage: Usage) -> Request:
    request = Request(
        usage.input_tokens or 0,
        usage.cache_read_input_tokens or 0,
        usage.cache_creation_input_tokens or 0,
        usage.output_tokens or 0,
    )
    if split := usage.cache_creation:
        if usage.cache_creation_input_tokens is None:
            request.cache_write = (split.ephemeral_5m_input_tokens or 0) + (split.ephemeral_1h_input_tokens or 0)
        if split.ephemeral_1h_input_tokens:
            request.parts = _parts(request, cache_write=_long_lived(split))
    if usage.service_tier and usage.service_tier != "standard":
        request.tier = tier_named(usage.service_tier)
    if usage.server_tool_use or usage.speed or usage.inference_geo:
        _add_surcharges(request, usage)
    return request


def _add_surcharges(request: Request, usage: Usage) -> None:
    """Anthropic's, which LiteLLM passes on."""
    if usage.server_tool_use and usage.server_tool_use.web_search_requests:
        request.parts += (("web_search", usage.server_tool_use.web_search_requests),)
    if usage.speed == "fast":
        request.tier = "fast"
    if usage.inference_geo == "us":
        request.tier = f"{request.tier}+us".removeprefix("standard+")


def _openai(usage: Usage, total_input: int, output: int, read: Details, written: Details) -> Request:
    if written.reasoning_tokens and usage.total_tokens == total_input + output + written.reasoning_tokens:
        output += written.reasoning_tokens  # Some compatible vendors count reasoning beside the output.
    request = _without_cached(
        total_input,
        read.cached_tokens
        or usage.cache_read_input_tokens
        or usage.cached_input_tokens
        or usage.prompt_cache_hit_tokens
        or 0,
        read.cache_write_tokens
        or read.cache_creation_tokens
        or usage.cache_creation_input_tokens
        or usage.cache_write_input_tokens
        or 0,
        output,
    )
    if split := read.cache_write_tokens_details or read.cache_creation_token_details:
        request.parts = _parts(request, cache_write=_long_lived(split))
    if _has_media(read) or _has_media(written):
        cached = _media_in(read.cached_tokens_details or _NO_DETAILS)
        prompt, room = _media_in(read), request.uncached_input
        for kind, count in prompt.items():  # Most providers do not say how much of each medium was cached.
            uncached = min(max(count - cached.get(kind, 0), 0), room)
            prompt[kind], room = uncached + cached.get(kind, 0), room - uncached
        request.parts += _media_parts(request, prompt, cached, _media_in(written))
    if read.initial_prompt_tokens:
        request.context = read.initial_prompt_tokens
    if usage.server_tool_use or usage.speed or usage.inference_geo:
        _add_surcharges(request, usage)
    return request


def _interaction(usage: Usage) -> Request:
    request = _without_cached(
        (usage.total_input_tokens or 0) + (usage.total_tool_use_tokens or 0),
        usage.total_cached_tokens or 0,
        0,
        (usage.total_output_tokens or 0) + (usage.total_thought_tokens or 0),
    )
    request.parts = _media_parts(
        request,
        _media(usage.input_tokens_by_modality, usage.tool_use_tokens_by_modality),
        _media(usage.cached_tokens_by_modality),
        _media(usage.output_tokens_by_modality),
    )
    if usage.initial_input_tokens:
        request.context = usage.initial_input_tokens
    return request


def _bedrock(usage: Usage) -> Request:
    request = Request(
        usage.inputTokens or 0,
        usage.cacheReadInputTokens or 0,
        usage.cacheWriteInputTokens or 0,
        usage.outputTokens or 0,
    )
    if usage.cacheDetails:
        hour = sum(write.inputTokens for write in usage.cacheDetails if write.ttl == "1h")
        request.parts = _parts(request, cache_write={"cache_write_1h": hour})
    return request


def _without_cached(total_input: int, cache_read: int, cache_write: int, output: int) -> Request:
    uncached = total_input - cache_read - cache_write
    if uncached < 0:
        raise Unreadable("it has more cached tokens than input tokens")
    return Request(uncached, cache_read, cache_write, output)


def _long_lived(split: Lifetimes) -> dict[str, int]:
    return {
        "cache_write_1h": split.ephemeral_1h_input_tokens or 0,
        "cache_write_12h": split.ephemeral_12h_input_tokens or split.ttl_12h_tokens or 0,
    }


def _has_media(details: Details) -> bool:
    return bool(details.audio_tokens or details.image_tokens or details.video_tokens)


def _media_in(details: Details) -> dict[str, int]:
    counts = {"audio": details.audio_tokens, "image": details.image_tokens, "video": details.video_tokens}
    return {kind: count for kind, count in counts.items() if count}


def _media(*lists: list[Modality] | None) -> dict[str, int]:
    counts: dict[str, int] = {}
    for details in lists:
        for detail in details or ():
            if (kind := (detail.modality or "").lower()) in ("audio", "image", "video"):
                counts[kind] = counts.get(kind, 0) + (detail.tokenCount or detail.token_count or detail.tokens or 0)
    return counts


def _media_parts(request: Request, prompt: dict[str, int], cached: dict[str, int], written: dict[str, int]) -> Parts:
    """Each count is by medium, and those of the prompt include the cached ones."""
    return _parts(
        request,
        uncached_input={f"input_{kind}": max(count - cached.get(kind, 0), 0) for kind, count in prompt.items()},
        cache_read={f"cache_{kind}_read": count for kind, count in cached.items() if kind != "video"},
        output={f"output_{kind}": count for kind, count in written.items()},
    )


def _parts(request: Request, **parts_of_kind: dict[str, int]) -> Parts:
    for kind, parts in parts_of_kind.items():
        if sum(parts.values()) > getattr(request, kind):
            raise Unreadable(f"the parts of its {kind} count add up to more than the whole")
    return tuple(part for parts in parts_of_kind.values() for part in parts.items() if part[1])
