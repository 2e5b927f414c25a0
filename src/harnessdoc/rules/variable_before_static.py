"""## What it does
Finds per-request input that comes ahead of fixed text which is large enough to cache.

## Why it matters
A cache matches from the start of the request, so fixed text behind the input is billed in full each time. In the other
order it is cached.

It stays silent if the fixed text is short, unknown or a follow-up to the model's reply, the input is the same on every
call, or HD001 already fires.

## Example
```python
prompt = f"Ticket: {ticket} {RUBRIC}"
```

Use instead:
```python
prompt = f"{RUBRIC} Ticket: {ticket}"
```
"""

from collections.abc import Iterator
from itertools import takewhile

from harnessdoc.callsite import CallSite, Kind, Request, Segment, static_tokens
from harnessdoc.results import Related
from harnessdoc.rules.rule import Context, Problem, Rule, cacheable_minimum, cached_share, largest, the_call
from harnessdoc.rules.volatile_prefix import breaker


def _precedes_any_reply(segment: Segment) -> bool:
    """What follows a reply answers it, and cannot be moved ahead of it."""
    is_reply = segment.role in ("assistant", "tool") and segment.kind not in (Kind.STATIC, Kind.MARKER)
    return segment.kind is not Kind.HISTORY and not is_reply


def check(site: CallSite, request: Request, context: Context) -> Iterator[Problem]:
    opening = list(takewhile(_precedes_any_reply, request.segments))
    index = next((index for index, segment in enumerate(opening) if segment.kind is Kind.PER_REQUEST), None)
    if index is None or breaker(request) is not None:
        return
    value, behind = opening[index], opening[index + 1 :]
    tokens = static_tokens(behind)
    if tokens < cacheable_minimum(request):
        return
    fixed = largest(behind).origin
    yield Problem(
        value.origin,
        f"Per-request input ({value.text}) comes ahead of about {tokens:,} fixed tokens from {fixed}, which the call "
        f"at {site.place} then cannot cache{cached_share(request, context)}",
        "Put the fixed text first and the input last"
        + (", with a cache marker between them" if request.claude else ""),
        [Related(fixed, "most of the fixed text is here"), the_call(request)],
        avoidable_tokens=tokens,
    )


RULE = Rule("HD011", "variable-before-static", "medium", __doc__, check)
