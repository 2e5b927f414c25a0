"""Parses a reply into a Pydantic model, checks its rules, and has a failure repaired."""

import json
import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from harnessdoc.errors import HarnessdocError
from harnessdoc.runtime.harness.hooks import Blocked, Escalated
from harnessdoc.runtime.harness.questions import Question, asking
from harnessdoc.runtime.waiting import settled
from harnessdoc.validation import suggestion

if TYPE_CHECKING:
    from harnessdoc.runtime.harness.runs import Run

_FENCED = re.compile(r"^ *```(?:json)?(.*?)```[ \t\r]*$", re.DOTALL | re.MULTILINE | re.IGNORECASE)
_FIELD = re.compile(r"""(?<![\w.'"])output\.(\w+)\b(?!\()""")


def compiled(rule: str, place: str) -> Any:
    try:
        import cel
    except ImportError:
        raise HarnessdocError(f"{place}: rules need the `runtime` extra of flake8-harnessdoc") from None
    try:
        program = cel.compile(rule)
    except ValueError as error:
        raise HarnessdocError(f"{place}: {str(error).splitlines()[0]}") from None
    if "output" not in program.variables():
        raise HarnessdocError(f"{place}: {rule!r} does not mention `output`; a field is written output.name")
    return program


def refuse_unknown_fields(rules: Iterable[str], shape: Any, place: str) -> None:
    """No reply could pass such a rule, so each would be paid for, sent back and escalated."""
    if shape is None or shape.__pydantic_root_model__ or shape.model_config.get("extra") == "allow":
        return
    known = [*shape.model_fields, *shape.model_computed_fields]
    for name in (name for rule in rules for name in _FIELD.findall(rule) if name not in known):
        raise HarnessdocError(f"{place}: {shape.__name__} has no field {name!r}; {suggestion(name, known)}")


class _Invalid(Exception):
    def __init__(self, check: str, reason: str) -> None:
        self.check, self.reason = check, reason  # The check is for the trace. The reason may quote the reply.


async def checked_output(run: "Run", ask: Callable[[], Any], shape: Any) -> Any:
    settings, trace = run.settings.get("output", {}), run.trace
    shape = shape or run.harness.named.get(settings.get("type"))
    rules = {rule: run.harness.rules[rule] for rule in settings.get("rules", ())}
    refuse_unknown_fields(rules, shape, f"{run.harness.path}: {run.task}.output.rules")
    subject, parent = trace.new_id(), None
    turns: tuple[tuple[str, str], ...] = ()
    for model in [None, None, *([settings["escalate_to"]] if "escalate_to" in settings else [])]:
        if turns:
            parent = trace.write("output", "heal.attempted", subject, parent=parent, escalated=bool(model))
        with asking(Question(model=model, turns=turns)) as question:
            try:
                result = await settled(ask())
            except ValueError as error:  # An SDK's parse() has rejected the reply already, and so will the checks.
                if question.answer is None or not hasattr(error, "errors") or shape is None:
                    raise
                result = None
        if not isinstance(result, str) and question.answer is None:
            raise TypeError(
                "run.output() needs a function that calls an instrumented client, or returns a stream's text"
            )
        text = result if isinstance(result, str) else question.answer or ""
        parent = trace.write("output", "write.observed", subject, parent=parent)
        try:
            value = _parsed(text, shape, rules)
        except _Invalid as invalid:
            check, reason = invalid.check, invalid.reason
        else:
            trace.write("output", "verify.passed", subject, parent=parent)
            return await run.fire("output", value)
        parent = trace.write("output", "verify.failed", subject, parent=parent, check=check)
        advice = f"That reply was rejected: {reason}\nReply again with only the corrected JSON."
        turns = ("assistant", text.strip() or "(nothing)"), ("user", advice)
    escalated = Escalated(f"the reply still fails its check ({check}) after it was sent back")
    escalated.text, escalated.reason = text, reason
    raise escalated


def _parsed(text: str, shape: Any, rules: dict[str, Any]) -> Any:
    if fenced := _FENCED.search(text):
        text = fenced[1]
    try:
        value = shape.model_validate_json(text) if shape else json.loads(text)
    except json.JSONDecodeError as error:
        raise _Invalid("type", f"it is not JSON: {error}") from None
    except ValueError as error:
        problems: list[Any] = getattr(error, "errors", list)()
        reason = "; ".join(f"{'.'.join(map(str, each['loc'])) or 'reply'}: {each['msg']}" for each in problems)
        raise _Invalid("type", reason or str(error)) from None
    variables = {"output": value.model_dump(mode="json", by_alias=False) if shape else value}
    for rule, program in rules.items():
        try:
            holds = program.execute(variables)
        except Exception as error:  # The library raises whichever built-in error fits.
            raise _Invalid(rule, f"the rule `{rule}` cannot be applied to it: {error!r}") from None
        if not isinstance(holds, bool):
            raise Blocked(f"the rule `{rule}` is neither true nor false")
        if not holds:
            raise _Invalid(rule, f"it breaks the rule `{rule}`")
    return value
