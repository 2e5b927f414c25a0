"""## What it does
Finds a response that is overwritten, or dropped by `finally: return`, before anything reads it.

## Why it matters
The request is paid for, and its answer is never used.

It stays silent if anything reads the response, its usage included, if a callback gets it, if the second call is a retry
or fallback, and in a warm-up, health check or test, or at the top level of a script with `# %%` cells.

## Example
```python
reply = client.chat.completions.create(**request)
reply = create_with_fallback(request)
```

Use instead:
```python
reply = create_with_fallback(request)
```
"""

from collections.abc import Iterator

from harnessdoc.callsite import CallSite, Request
from harnessdoc.results import Related
from harnessdoc.rules.rule import Context, Problem, Rule, sent_from


def check(site: CallSite, request: Request, context: Context) -> Iterator[Problem]:
    discard = request.discard
    if discard is None or request.batched or request.has_effects or (request.output_cap or 2) <= 1:
        return
    fate = "overwritten" if discard.overwritten else "dropped by `finally: return`"
    yield Problem(
        discard.call,
        f"This response is paid for, then {fate} at {discard.lost_at} before anything reads it",
        "Use the response, or remove the call",
        [Related(discard.lost_at, "the response is lost here"), *sent_from(discard.call, request)],
    )


RULE = Rule("HD013", "discarded-response", "high", __doc__, check)
