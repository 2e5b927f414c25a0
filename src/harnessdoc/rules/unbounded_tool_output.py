"""## What it does
Finds the output of a command, file or URL that the model chose going into a tool result with no size limit.

## Why it matters
One `cat` of a log file can add a hundred thousand tokens, and every later round sends them again.

It stays silent if a slice, a length check, a bounded read or an unknown helper is on the way, or if the call's task
in `harness.yaml` has `context: {truncate: true}`.

## Example
```python
output = subprocess.run(block.input["command"], shell=True, capture_output=True, text=True).stdout
results.append({"type": "tool_result", "tool_use_id": block.id, "content": output})
```

Use instead, to keep the start, the end and the errors between them:
```python
from harnessdoc.runtime.context import truncate

results.append({"type": "tool_result", "tool_use_id": block.id, "content": truncate(output)})
```
"""

from collections.abc import Iterator

from harnessdoc.callsite import CallSite, Request
from harnessdoc.results import Related
from harnessdoc.rules.rule import Context, Problem, Rule, the_call


def check(site: CallSite, request: Request, context: Context) -> Iterator[Problem]:
    for segment in request.segments:
        if segment.unlimited and segment.source and segment.repeated:
            yield Problem(
                segment.source,
                f"The output of a {segment.unlimited} that the model chose goes into a tool result with no size limit, "
                f"and the call at {site.place} re-sends it each round",
                "Cut it to a fixed size with `harnessdoc.runtime.context.truncate(output)`, "
                "or with `context: {truncate: true}` in harness.yaml",
                [Related(segment.origin, "it becomes a tool result here"), the_call(request)],
            )


RULE = Rule("HD014", "unbounded-tool-output", "medium", __doc__, check)
