"""## What it does
Finds per-request input that comes ahead of fixed text which is large enough to cache.

## Why it matters
A cache matches from the start of the request, so fixed text behind the input is billed in full each time. In the other
order it is cached.

It stays silent if the fixed text is short, unknown or a follow-up to the model's reply, the input is the same on every
call, or HD001 already fires. An earlier reply counts as input only if it is asked for anew on the way to the call.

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
from itertools import dropwhile, takewhile

from harnessdoc.callsite import CallSite, Kind, Request, Segment, static_tokens
from harnessdoc.results import Place, Related
from harnessdoc.rules.rule import Context, Problem, Rule, cacheable_minimum, cached_share, largest, the_call
from harnessdoc.rules.volatile_prefix import breaker


def _precedes_any_reply(segment: Segment) -> bool:
    """What follows a reply answers it, and cannot be moved ahead of it."""
    is_reply = segment.role in ("assistant", "tool") and segment.kind not in (Kind.STATIC, Kind.MARKER)
    return segment.kind is not Kind.HISTORY and not is_reply


def _misplaced(request: Request) -> list[Segment]:
    """The first input and what follows it, if that is worth caching."""
    opening = takewhile(_precedes_any_reply, request.segments)
    rest = list(dropwhile(lambda segment: segment.kind is not Kind.PER_REQUEST, opening))
    return rest if rest and static_tokens(rest) >= cacheable_minimum(request) and breaker(request) is None else []


def _follows_another_input(value: Segment, site: CallSite, request: Request) -> bool:
    """Whether another branch fills the same prompt from an earlier input, where it is reported."""
    others = (_misplaced(other) for other in site.requests if other.route == request.route)
    places = ([segment.origin for segment in rest if segment.kind is Kind.PER_REQUEST] for rest in others)
    # Comparing places keeps two branches with opposite orders from silencing each other.
    return any(value.origin in found and found[0] < value.origin for found in places)


def _is_inside_template(value: Segment, fixed: Place, request: Request) -> bool:
    """Whether the fixed text is written around the input. Routes that see different inputs then agree on the place."""
    around = (segment.origin for segment in takewhile(lambda segment: segment is not value, request.segments))
    on_route = {(place.file, place.function) for place in request.route}
    return (fixed.file, fixed.function) in on_route and fixed in around


def check(site: CallSite, request: Request, context: Context) -> Iterator[Problem]:
    rest = _misplaced(request)
    if not rest or _follows_another_input(rest[0], site, request):
        return
    value, tokens, fixed = rest[0], static_tokens(rest), largest(rest).origin
    place = fixed if _is_inside_template(value, fixed, request) else value.origin
    name = value.text if str(place) == str(value.origin) else f"{value.text}, from {value.origin}"
    yield Problem(
        place,
        f"Per-request input ({name}) comes ahead of about {tokens:,} fixed tokens from {fixed}, which the call "
        f"at {site.place} then cannot cache{cached_share(request, context)}",
        "Put the fixed text first and the input last"
        + (", with a cache marker between them" if request.claude else ""),
        [Related(fixed, "most of the fixed text is here"), the_call(request)],
        avoidable_tokens=tokens,
    )


RULE = Rule("HD011", "variable-before-static", "medium", __doc__, check)
