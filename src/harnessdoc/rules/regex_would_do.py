"""## What it does
Finds a call whose whole task is to pull out something with a fixed format: an ID, e-mail address, URL, phone number
or ISO date.

## Why it matters
A regular expression does that at once, for nothing, and the same way each time.

It stays silent if other fields need understanding or a response schema may hold some, the input is an image or audio,
or a regex or parser is tried first.

## Example
```python
order = ask("Extract the order ID, such as ORD-12345, from this message.", message)
```

Use instead:
```python
order = re.search(r"ORD-[0-9]+", message)
```
"""

import re
from collections.abc import Iterator

from harnessdoc.callsite import CallSite, Kind, Request
from harnessdoc.rules.rule import Context, Problem, Rule, pairing, sent_from, task_of

_SOUGHT = re.compile(r"(?i)mail|url|link|number|address|id\b|ids\b|code|date|timestamp")


def _fixed_format(request: Request) -> str | None:
    if request.follows_regex or request.has_tools or request.structured:
        return None
    if any(segment.kind is Kind.MEDIA for segment in request.segments):
        return None
    if not any(_SOUGHT.search(segment.text) for segment in request.segments):  # Far quicker than reading the task.
        return None
    task = task_of(request)
    return task.fixed_format if task else None


def check(site: CallSite, request: Request, context: Context) -> Iterator[Problem]:
    if wanted := _fixed_format(request):
        place = pairing(request, lambda inner: _fixed_format(inner) is not None)
        model = "A model" if place == site.place else f"A model at {site.place}"
        yield Problem(
            place,
            f"{model} is paid to find {wanted}, which has a fixed format",
            "Use a regular expression, and call the model only when it finds nothing",
            sent_from(place, request),
        )


RULE = Rule("HD008", "regex-would-do", "medium", __doc__, check)
