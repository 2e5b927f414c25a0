"""## What it does
Finds a clock time, UUID or random value that is rendered into a request ahead of text that would otherwise repeat.

## Why it matters
Providers cache a request by its exact prefix. A value that differs on each request makes everything behind it new,
so that text is billed in full each time. The finding is low if what follows is known to be too small to cache.

It stays silent if the value has day resolution or coarser, is computed once at import, stands behind the last cache
marker, or has nothing fixed behind it. A value that is made once, before an agent's loop, does not spoil the history
that the loop builds. In a message, text that is too small to cache counts only up to the next unknown value.

## Example
```python
system = f"The time is {datetime.now()}. {POLICY}"
```

Use instead:
```python
system = POLICY
question = f"{question} (asked at {datetime.now()})"
```
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from harnessdoc.callsite import CallSite, Kind, Request, Segment, static_tokens
from harnessdoc.results import Related
from harnessdoc.rules.rule import Context, Problem, Rule, before_marker, cacheable_minimum, cached_share, the_call

# Less than this is a label or punctuation, not text worth moving.
_LEAST_IN_SYSTEM, _LEAST_IN_A_TURN = 3, 16


def breaker(request: Request) -> int | None:
    """The index of the volatile segment that keeps later text out of the cache."""
    for index, segment in enumerate(request.segments):
        if segment.kind in (Kind.PER_REQUEST, Kind.HISTORY) and not segment.repeated:
            return None  # What follows was not going to repeat anyway.
        if segment.kind is Kind.VOLATILE and not (segment.repeated and segment.section == "messages"):
            return index if before_marker(request.segments, index) and _spoils(request, index) else None
    return None


def _behind(request: Request, index: int) -> Sequence[Segment]:
    """What would repeat. Short text behind the user's input is only its frame."""
    behind = request.segments[index + 1 :]
    near = list(
        takewhile(lambda segment: segment.kind is not Kind.PER_REQUEST or segment.section != "messages", behind)
    )
    if static_tokens(behind[len(near) :]) >= cacheable_minimum(request):
        return behind
    if request.segments[index].section == "messages" and static_tokens(near) < cacheable_minimum(request):
        return list(takewhile(lambda segment: segment.kind is not Kind.UNKNOWN, near))  # That may be the input.
    return near


def _spoils(request: Request, index: int) -> bool:
    behind = _behind(request, index)
    if request.segments[index].section == "messages":
        return static_tokens(behind) >= _LEAST_IN_A_TURN
    return (
        static_tokens(behind) >= _LEAST_IN_SYSTEM
        or any(segment.kind is Kind.MARKER for segment in behind)
        or _spoils_history(request.segments[index], behind)
    )


def _spoils_history(value: Segment, behind: Sequence[Segment]) -> bool:
    """A value that is made once for a whole conversation is the same on each of its turns."""
    return value.per_turn and value.section != "messages" and any(segment.kind is Kind.HISTORY for segment in behind)


def check(site: CallSite, request: Request, context: Context) -> Iterator[Problem]:
    index = breaker(request)
    if index is None:
        return
    value, behind = request.segments[index], _behind(request, index)
    # A marker caches its whole prefix or nothing, so the text in front of the value is lost too.
    ahead = request.segments[:index]
    is_lost = request.marked and not any(segment.kind is Kind.MARKER for segment in ahead)
    tokens = static_tokens([*(ahead if is_lost else ()), *behind])
    has_history = _spoils_history(value, behind)
    may_be_more = any(segment.kind is Kind.UNKNOWN and segment.section != "messages" for segment in behind)
    is_small = tokens < cacheable_minimum(request) and not has_history and not may_be_more
    losses = {f"about {tokens:,} fixed tokens": tokens, "the conversation history": has_history}
    spoiled = " and ".join(loss for loss, applies in losses.items() if applies)
    where = {"tools": "the tools", "system": "the system prompt", "messages": "a message"}[value.section]
    ending = ", though that is still too little to cache" if is_small else cached_share(request, context)
    related = (
        [Related(value.source, "the value is made here")]
        if value.source and value.source[:2] != value.origin[:2]
        else []
    )
    yield Problem(
        value.origin,
        f"{value.text[0].upper()}{value.text[1:]} is rendered into {where}, which keeps {spoiled or 'its prefix'} "
        f"out of the cache for the call at {site.place}{ending}",
        "Move the value behind the fixed text, to the end of the last user turn, or round it to the day"
        + (", then add a cache marker" if request.claude and not request.marked else ""),
        [the_call(request), *related],
        "low" if is_small else None,
        None if is_small else tokens or None,
    )


RULE = Rule("HD001", "volatile-prefix", "high", __doc__, check)
