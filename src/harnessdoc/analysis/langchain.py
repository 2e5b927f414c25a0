"""Turns LangChain prompt templates into the messages that they make."""

from functools import partial

from harnessdoc.analysis.choices import each
from harnessdoc.analysis.containers import item_at
from harnessdoc.analysis.frames import Arguments, overlay
from harnessdoc.analysis.syntax import words
from harnessdoc.analysis.templates import fill_braces
from harnessdoc.analysis.values import (
    LOST,
    Function,
    Lazy,
    Map,
    Opaque,
    Seq,
    Splice,
    Value,
    derived,
    force,
    literal,
    text,
)

FILLING_METHODS = ("format", "format_messages", "format_prompt", "invoke")


def fill(template: Opaque, variables: Value) -> Value:
    calls = [link for link in template.lineage() if link.arguments]
    if not calls or "FewShot" in template.path:
        return LOST
    maker, names = calls[0], Map({})
    made = maker.arguments
    assert made is not None
    names = overlay(names, made.get(None, "partial_variables", default=Map({})))
    for link in calls[1:]:
        if link.name != "partial" or link.arguments is None:
            return LOST
        names = overlay(names, link.arguments.keywords)
    names = Map({name: Lazy(partial(each, value, called)) for name, value in names.entries.items()}, names.rest)
    if made.get(None, "template_format") is not made.get(None):
        return LOST
    names = overlay(names, each(variables, lambda given: given if type(given) in (Map, Opaque) else derived(given)))
    return each(made.get(0, "template", "messages"), lambda body: _body(body, made, names))


def called(value: Value, *given: Value) -> Value:
    """A function among a template's variables or a pipe's stages is called for each request."""
    return value.closure.evaluator.calls.at_run_time(value, list(given)) if type(value) is Function else value


def _body(body: Value, made: Arguments, names: Map) -> Value:
    if type(body) is not Seq:
        return fill_braces(body, made, names)
    return Seq(_turn(force(item), made, names) for item in body.items)


def _turn(item: Value, made: Arguments, names: Map) -> Value:
    if type(item) is Seq and len(item.items) == 2:
        if literal(item.items[0]) == "placeholder":
            return Splice(Opaque("?history"))
        return Map(
            {
                "role": item.items[0],
                "content": each(
                    item.items[1],
                    lambda content: content if type(content) is Seq else fill_braces(content, made, names),
                ),
            }
        )
    if type(item) is Opaque and item.arguments and item.name == "MessagesPlaceholder":
        return Splice(item_at(names, item.arguments.get(0, "variable_name")))
    if type(item) is Opaque and "MessagePromptTemplate" in item.path:
        role = min(words(item.path) & {"system", "human", "ai"}, default="human")
        return Map({"role": text(role, item.node), "content": fill(item, names)})
    return item
