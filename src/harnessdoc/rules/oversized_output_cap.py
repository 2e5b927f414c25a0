"""## What it does
Finds an output cap of 1,024 tokens or more on a prompt that asks for one word, label, number or yes/no.

## Why it matters
The cap is all that limits the bill when a reply runs on, and some providers count it against your rate limit.

It stays silent if the model thinks, or may think, since those tokens count against the cap and a tight one breaks the
answer. It also stays silent if the prompt asks for an explanation.

## Example
```python
ask("Is this spam? Answer yes or no.", mail, max_tokens=4096)
```

Use instead:
```python
ask("Is this spam? Answer yes or no.", mail, max_tokens=16)
```
"""

import re
from collections.abc import Iterator

from harnessdoc.callsite import CallSite, Request
from harnessdoc.results import Related
from harnessdoc.rules.rule import Context, Problem, Rule, pairing, sent_from, task_of

LARGE_CAP = 1024
# Models that are known not to think unless the request asks for it.
_ANSWERS_AT_ONCE = re.compile(
    r"claude-(?:[23]|instant|(?:haiku|sonnet|opus)-4|4)|gpt-(?:3\.5|35|4)|gemini-(?:1\.|2\.0)|llama-?3|mistral-(?:small|large)|deepseek-chat"
)


def _short_answer(request: Request) -> str | None:
    if (request.output_cap or 0) < LARGE_CAP or not _ANSWERS_AT_ONCE.search(request.model or ""):
        return None
    if (
        request.thinks
        or request.has_tools
        or request.structured
        or request.may_hide_options
        or "think" in str(request.model)
    ):
        return None
    task = task_of(request)
    return task.short_answer if task else None


def check(site: CallSite, request: Request, context: Context) -> Iterator[Problem]:
    answer = _short_answer(request)
    if answer is None:
        return
    place, origin = pairing(request, lambda inner: _short_answer(inner) is not None), request.cap_origin
    cap = f"the output cap at {origin}" if origin and origin[:2] != place[:2] else "the output cap"
    yield Problem(
        place,
        f"The prompt asks for {answer}, but {cap} allows {request.output_cap:,} tokens",
        "Lower the cap to a few times the longest right answer, such as 16",
        [*([Related(origin, "the cap is set here")] if origin else []), *sent_from(place, request)],
    )


RULE = Rule("HD007", "oversized-output-cap", "low", __doc__, check)
