"""## What it does
Finds a set of strings whose iteration order reaches the tools or the system prompt.

## Why it matters
Python orders a set of strings differently in each process. Every worker and every restart then sends its own prefix,
and none of them reads what another has cached.

It stays silent if the set passes through `sorted` or `.sort()`, is only tested for membership, or gives the same text
in any order.

## Example
```python
tools = [SCHEMAS[name] for name in enabled_names]  # a set
```

Use instead:
```python
tools = [SCHEMAS[name] for name in sorted(enabled_names)]
```
"""

from collections.abc import Iterator

from harnessdoc.callsite import CallSite, Kind, Request, static_tokens
from harnessdoc.rules.rule import Context, Problem, Rule, before_marker, the_call


def check(site: CallSite, request: Request, context: Context) -> Iterator[Problem]:
    for index, segment in enumerate(request.segments):
        if segment.kind is Kind.UNORDERED and segment.section != "messages" and before_marker(request.segments, index):
            where = "tools" if segment.section == "tools" else "system prompt"
            yield Problem(
                segment.origin,
                f"A set's order, which differs in each process, reaches the {where} of the call at {site.place}, "
                "so processes cannot share a cached prefix",
                "Iterate over `sorted(...)` of the set",
                [the_call(request)],
                avoidable_tokens=static_tokens(request.segments[index:]) or None,
            )


RULE = Rule("HD003", "unordered-prefix", "high", __doc__, check)
