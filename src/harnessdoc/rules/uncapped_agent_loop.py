"""## What it does
Finds a loop or recursion that calls the model again until the model's own output ends it.

## Why it matters
A model that keeps asking for tools, or never gives the expected answer, runs for ever, and each round usually
re-sends a longer history.

It stays silent if a turn counter, budget or deadline ends the loop, if a counter takes the tools away, or if each round
waits for a person or a queue. The cap may be in a callback or in a subclass's hook, and `signal.alarm` is a deadline.
So is a process that its parent ends. A helper's failure flag is not the model's output.

## Example
```python
while response.stop_reason == "tool_use":
    response = next_turn(response)
```

Use instead:
```python
for _ in range(MAX_TURNS):
    if response.stop_reason != "tool_use":
        break
    response = next_turn(response)
```

Or give the task a budget in `harness.yaml`, such as `tasks: {agent: {budget: {max_model_calls: 20, max_usd: 0.50}}}`:
```python
harness = harnessdoc.load("harness.yaml")
client = harness.instrument(client)
with harness.run("agent"):
    while response.stop_reason == "tool_use":
        response = next_turn(response)
```
"""

from collections.abc import Iterator

from harnessdoc.callsite import CallSite, Request
from harnessdoc.rules.rule import Context, Problem, Rule, the_call


def check(site: CallSite, request: Request, context: Context) -> Iterator[Problem]:
    for loop in request.loops:
        if loop.only_model_ends_it:
            yield Problem(
                loop.place,
                f"Only the model's own output ends this {loop.form} around the call at {site.place}"
                + (f": {loop.hint}" if loop.hint else ""),
                "Stop after a fixed number of turns; "
                "or give it a run-time budget with `harness.run(...)`, as `harnessdoc explain HD005` shows",
                [the_call(request)],
            )


RULE = Rule("HD005", "uncapped-agent-loop", "medium", __doc__, check)
