"""## What it does
Finds a single-turn Claude request in which every cache marker sits at or behind content that differs on each call.

## Why it matters
A cache write costs more than plain input, and this one is never read, so the marker raises the bill.

It stays silent if an earlier marker closes a stable prefix, the conversation goes on, the content is reused, or HD001
already fires.

## Example
```python
system = POLICY
content = [{"type": "text", "text": question, "cache_control": {"type": "ephemeral"}}]
```

Use instead:
```python
system = [{"type": "text", "text": POLICY, "cache_control": {"type": "ephemeral"}}]
content = question
```
"""

from collections.abc import Iterator

from harnessdoc.callsite import CallSite, Kind, Request
from harnessdoc.results import Related
from harnessdoc.rules.rule import Context, Problem, Rule, sent_from
from harnessdoc.rules.volatile_prefix import breaker


def check(site: CallSite, request: Request, context: Context) -> Iterator[Problem]:
    segments = request.segments
    if (
        not request.claude
        or not request.marked
        or request.may_hide_marker
        or request.has_tools
        or breaker(request) is not None
    ):
        return
    if any(segment.kind is Kind.HISTORY or segment.role in ("assistant", "tool") for segment in segments):
        return
    first = next(index for index, segment in enumerate(segments) if segment.kind is Kind.MARKER)
    varying = [segment for segment in segments[:first] if segment.kind is Kind.PER_REQUEST]
    # A document that is followed by a question, or sent from a loop that does not change it, may be sent again.
    may_be_reused = (
        any(segment.kind not in (Kind.STATIC, Kind.MARKER) for segment in segments[first:])
        or bool(request.loops)
        or request.has_twin
    )
    # Each item of a loop may be asked several questions.
    is_nested = len(request.loops) > 1 or any(loop.is_nested for loop in request.loops)
    cached, rest = {segment.text for segment in varying}, segments[first + 1 :]
    question = () if any(segment.text in cached for segment in rest) else rest
    if (question and request.has_twin) or (is_nested and any(segment.per_item for segment in question)):
        return
    value = next((segment for segment in varying if segment.per_item or not may_be_reused), None)
    if value is None or (request.loops and not request.loops[0].one_request_per_item):
        return
    place = segments[first].origin
    yield Problem(
        place,
        f"Every cache marker sits behind {value.text} ({value.origin}), which differs on each call, so each write is "
        "billed above the input price and never read",
        "Move the marker to the end of the fixed text, or remove it",
        [Related(value.origin, "this differs on each call"), *sent_from(place, request)],
    )


RULE = Rule("HD015", "write-only-breakpoint", "high", __doc__, check)
