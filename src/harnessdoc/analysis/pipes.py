"""The models in a LangChain pipe, and what the stages before each make of the input."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from harnessdoc.analysis import langchain, sdks
from harnessdoc.analysis.choices import each
from harnessdoc.analysis.frames import overlay
from harnessdoc.analysis.values import Function, Lazy, Map, Opaque, Value, force
from harnessdoc.analysis.worlds import Pick

MAX_NESTING = 3
_SCHEMA_PARSER = re.compile("(?:Json|Pydantic|Structured)OutputParser")


class Step(NamedTuple):
    """One model's place in a pipe."""

    model: Opaque
    earlier: tuple[Value, ...]
    template: Opaque | None  # The prompt template since the model before it.
    feeders: tuple[Value, ...]  # The stages that make the template's variables.
    parser: Opaque | None  # It gives the reply a schema.


def stages_of(value: Value, pick: Pick) -> Iterator[Value]:
    value = pick(value)
    start = value.lineage()[0] if type(value) is Opaque else None
    if start is not None and start.path == "?|":
        for source in start.sources:
            yield from stages_of(source, pick)
    else:
        yield value


def steps_of(pipe: Value, method: str, pick: Pick, before: tuple[Value, ...] = (), depth: int = 0) -> Iterator[Step]:
    """Its own models in order, and then those in its parallel branches."""
    stages = (*before, *stages_of(pipe, pick))
    models = {index: model for index in range(len(stages)) if (model := _model_at(stages, index, method))}
    for index, model in models.items():
        if index >= len(before):
            since = max((other + 1 for other in models if other < index), default=0)
            until = min((other for other in models if other > index), default=len(stages))
            yield step_at(model, stages[:until], index, since)
    for index in range(len(before), len(stages)) if depth < MAX_NESTING else ():
        for branch in _branches(stages[index]).entries.values():
            yield from steps_of(branch, method, pick, stages[:index], depth + 1)


def step_at(model: Opaque, stages: tuple[Value, ...], index: int, since: int = 0) -> Step:
    templates = [
        (at, stage) for at in range(since, index) if type(stage := stages[at]) is Opaque and _is_template(stage)
    ]
    at, template = templates[-1] if templates else (index, None)
    parsers = (stage for stage in stages[index:] if type(stage) is Opaque and _SCHEMA_PARSER.search(stage.name))
    return Step(model, stages[:index], template, stages[:at], next(parsers, None))


def _is_template(stage: Value) -> bool:
    return type(stage) is Opaque and "PromptTemplate" in stage.path


def _model_at(stages: Sequence[Value], index: int, method: str) -> Opaque | None:
    """An unknown stage that follows a prompt is taken for a model."""
    stage = stages[index]
    if type(stage) is not Opaque or _is_template(stage):
        return None
    if sdks.candidates(f"{stage.path}.{method}"):
        return stage
    earlier = next((one for one in reversed(stages[:index]) if type(one) is Opaque), None)
    return Opaque("?llm") if stage.path.startswith("?") and earlier and _is_template(earlier) else None


def _branches(stage: Value) -> Map:
    """The runnables that a stage runs side by side."""
    if type(stage) is Opaque and stage.arguments and stage.name in ("assign", "RunnableParallel"):
        first = stage.arguments.get(0)
        return overlay(first, stage.arguments.keywords) if type(first) is Map else stage.arguments.keywords
    return stage if type(stage) is Map else Map({})


def output(stages: Sequence[Value], given: Value) -> Value:
    """What comes out of `stages` when `given` goes in."""
    for stage in stages:
        given = Lazy(partial(_through, stage, given))
    return given


def _through(stage: Value, given: Value) -> Value:
    if type(stage) is Opaque and stage.arguments and stage.name == "RunnableLambda":
        stage = stage.arguments.get(0, "func")
    if type(stage) is Function:
        return langchain.called(stage, given)
    branches = _branches(stage)
    if not branches.entries:
        return Opaque(sources=(given,))
    through = partial(_through, given=given)
    made = Map({name: Lazy(partial(each, one, through)) for name, one in branches.entries.items()}, branches.rest)
    if type(stage) is not Opaque or stage.name != "assign":
        return made
    return overlay(overlay(Map({}), force(given)), made)
