"""## What it does
Finds a failed call that is retried without limit: a loop that swallows the exception and goes round, recursion from
the handler, `tenacity` with no `stop`, or `backoff` with no `max_tries` or `max_time`.

## Why it matters
A request that times out, or whose reply never parses, is billed on each attempt, and nothing ends the attempts.

It stays silent if a counter, deadline or re-raise bounds the retries, or if each round waits for new input. The limit
may be in a callback or in a subclass's hook, or come from `signal.alarm` or tenacity's `retry_with(stop=...)`.

## Example
```python
@retry(wait=wait_exponential())
def translate(text): ...
```

Use instead:
```python
@retry(wait=wait_exponential(), stop=stop_after_attempt(5))
def translate(text): ...
```

Or give the task a budget in `harness.yaml`, such as `tasks: {translate: {budget: {max_model_calls: 5}}}`:
```python
harness = harnessdoc.load("harness.yaml")
client = harness.instrument(client)
with harness.run("translate"):
    translate(text)
```
"""

from collections.abc import Iterator

from harnessdoc.callsite import CallSite, Request
from harnessdoc.rules.rule import Context, Problem, Rule, the_call

_CURES = {
    "tenacity": "Add `stop=stop_after_attempt(5)`",
    "backoff": "Add `max_tries=5` or `max_time=60`",
    "retrying": "Add `stop_max_attempt_number=5`",
    "retry": "Add `tries=5`",
}


def check(site: CallSite, request: Request, context: Context) -> Iterator[Problem]:
    for loop in request.loops:
        is_uncaught = loop.catches and site.provider in {"anthropic", "openai", "gemini"} - loop.catches
        if loop.retries_forever and not is_uncaught:
            yield Problem(
                loop.place,
                f"This {loop.form} retries the call at {site.place} without limit"
                + (f": {loop.hint}" if loop.hint else ""),
                _CURES.get(loop.form.split()[0], "Count the attempts on every path, and raise after the last one")
                + "; or give it a run-time budget with `harness.run(...)`, as `harnessdoc explain HD004` shows",
                [the_call(request)],
            )


RULE = Rule("HD004", "unbounded-retry", "high", __doc__, check)
