"""## What it does
Finds a Claude request that starts with enough fixed text to cache, and has no cache marker.

## Why it matters
Claude caches only up to a `cache_control` marker. Without one, the tools and system prompt are billed in full on every
call. The size that counts is the model's own minimum, or 1,024 tokens if the model is unknown.

It stays silent if a marker is present anywhere, a LiteLLM Router's model list included, if unknown arguments could
carry one, and for providers that cache by themselves.

## Example
```python
client.messages.create(model=MODEL, max_tokens=500, system=POLICY, messages=messages)
```

Use instead:
```python
system = [{"type": "text", "text": POLICY, "cache_control": {"type": "ephemeral"}}]
client.messages.create(model=MODEL, max_tokens=500, system=system, messages=messages)
```
"""

from collections.abc import Iterator

from harnessdoc.callsite import CallSite, Request, static_tokens
from harnessdoc.results import Related
from harnessdoc.rules.rule import Context, Problem, Rule, cacheable_minimum, cached_share, largest, pairing

_CURES = {
    "bedrock": 'Add a `{"cachePoint": {"type": "default"}}` block behind the fixed text',
    "langchain": 'Give the system message a content block with `"cache_control": {"type": "ephemeral"}`',
    "pydantic-ai": "Set `anthropic_cache_instructions` and `anthropic_cache_tool_definitions` in the model settings",
}


def is_unmarked(site: CallSite, request: Request) -> bool:
    """A marker on another branch of the same route is the application's own switch for caching."""
    siblings = (other for other in site.requests if other.route == request.route)
    return request.claude and not any(other.marked or other.may_hide_marker for other in siblings)


def applies(site: CallSite, request: Request) -> bool:
    return (
        request.claude
        and static_tokens(request.static_prefix) >= cacheable_minimum(request)
        and is_unmarked(site, request)
    )


def check(site: CallSite, request: Request, context: Context) -> Iterator[Problem]:
    if not applies(site, request):
        return
    tokens, origin = static_tokens(request.static_prefix), largest(request.static_prefix).origin
    caller = pairing(request, lambda inner: static_tokens(inner.static_prefix) >= cacheable_minimum(request))
    is_shared = caller != site.place and any(caller not in other.route for other in site.requests)
    calls = f"every call from {caller}" if is_shared else "every call"
    yield Problem(
        site.place,
        f"This Claude request has no cache marker, so about {tokens:,} fixed tokens (see {origin}) are billed in full "
        f"on {calls}{cached_share(request, context)}",
        _CURES.get(site.provider, 'Add `"cache_control": {"type": "ephemeral"}` to the last fixed block'),
        [Related(origin, "the longest fixed part is here")],
        avoidable_tokens=tokens,
    )


RULE = Rule("HD002", "uncached-prefix", "high", __doc__, check)
