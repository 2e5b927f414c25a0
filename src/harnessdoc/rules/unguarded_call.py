"""## What it does
Finds a call that no test or eval reaches through the call graph.

## Why it matters
A cheaper model or a shorter prompt is a saving only if the answers stay good, and without a test nothing shows that.

It stays silent if the call is itself in a test, eval, example or benchmark. A scaffolded guard counts once its cases
file has a case. A bare `flake8` ignores this rule, and `--select HD` shows it.

## Example
```python
def classify(ticket):
    return client.messages.create(...)
```

Add:
```python
def test_refunds_are_billing():
    assert classify("I want my money back") == "billing"
```
"""

from collections.abc import Iterator

from harnessdoc.callsite import CallSite, Request
from harnessdoc.rules.rule import Context, Problem, Rule

_EXAMPLES = ("example_", "demo_")


def check(site: CallSite, request: Request, context: Context) -> Iterator[Problem]:
    if site.guard is None and site.role == "application" and not site.place.function.startswith(_EXAMPLES):
        yield Problem(
            site.place,
            "No test or eval reaches this call, so nothing would show that a cheaper version is worse",
            "Move the call into a function, and write a test that reaches it"
            if site.place.function == "<module>"
            else f"Write a test that reaches `{site.place.function}`, or start one with `harnessdoc guard scaffold`",
        )


RULE = Rule("HD010", "unguarded-call", "info", __doc__, check)
