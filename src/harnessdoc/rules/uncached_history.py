"""## What it does
Finds a Claude call in a loop that re-sends a growing history, with no cache marker at top level or on a message.

## Why it matters
Each round pays again for all the earlier ones, so the cost grows with the square of the conversation's length.

It stays silent if a helper or unknown arguments could add a marker, the list is reset or trimmed, there are at most
two rounds, the system prompt changes each round, or HD002 already fires.

## Example
```python
for _ in range(MAX_TURNS):
    reply = client.messages.create(model=MODEL, max_tokens=1024, messages=messages)
    messages += turns_after(reply)
```

Use instead:
```python
reply = client.messages.create(model=MODEL, max_tokens=1024, messages=messages, cache_control={"type": "ephemeral"})
```
"""

from collections.abc import Iterator
from itertools import takewhile

from harnessdoc.callsite import CallSite, Kind, Request
from harnessdoc.results import Related
from harnessdoc.rules import uncached_prefix
from harnessdoc.rules.rule import Context, Problem, Rule


def check(site: CallSite, request: Request, context: Context) -> Iterator[Problem]:
    loop = next((loop for loop in request.loops if loop.grows_history and (loop.most_rounds or 3) > 2), None)
    if loop is None or not request.claude or _opening_changes(request):
        return
    siblings = [other for other in site.requests if other.route == request.route]
    marks_history = any(
        segment.kind is Kind.MARKER and segment.section == "messages"
        for other in siblings
        for segment in other.segments
    )
    if (
        marks_history
        or any(other.may_hide_marker for other in siblings)
        or any(uncached_prefix.applies(site, other) for other in site.requests)
    ):
        return
    yield Problem(
        site.place,
        f"The {loop.form} at {loop.place} re-sends a growing history to Claude with no cache marker on it, "
        "so each round pays in full for all the earlier ones",
        'Pass `cache_control={"type": "ephemeral"}` with the request, or mark the last message',
        [Related(loop.place, "the history grows in this loop")],
    )


def _opening_changes(request: Request) -> bool:
    """Then a marker on the history would be written each round and never read."""
    opening = takewhile(lambda segment: segment.kind is not Kind.HISTORY, request.segments)
    return any(segment.section != "messages" and (segment.per_item or segment.per_turn) for segment in opening)


RULE = Rule("HD012", "uncached-history", "high", __doc__, check)
