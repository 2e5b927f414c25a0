"""Parts of a request that a framework takes from elsewhere in the module, and not from the call's arguments."""

from collections.abc import Iterator

from astroid import nodes

from harnessdoc.analysis.frames import Arguments
from harnessdoc.analysis.references import mentions
from harnessdoc.analysis.scope import Action, changes_in_place
from harnessdoc.analysis.source import scope_of, source_of
from harnessdoc.analysis.syntax import access, is_called, last_name, owner
from harnessdoc.analysis.values import ABSENT, Function, Value


def decorated_by(agent: Arguments, *decorators: str) -> Iterator[Function]:
    """The functions under `@agent.tool` and the like, where `agent = Agent(...)` is the call that `agent` is of."""
    targets = getattr(agent.node.parent, "targets", None) or [getattr(agent.node.parent, "target", None)]
    name, source = last_name(targets[0]), source_of(agent.node)
    for function in agent.frame.scope.definitions if name else ():
        is_attached = isinstance(function, nodes.FunctionDef) and f"@{name}." in source.lines[function.lineno - 1]
        if is_attached and scope_of(function).decorator_names.intersection(decorators):
            yield Function(function, agent.frame)


def changed_later(made: Arguments) -> Iterator[str]:
    """The attributes that are set or added to after `agent = Agent(...)`, in the same body."""
    statement = made.node.parent
    held = access(statement.targets[0])[0] if isinstance(statement, nodes.Assign) else ()
    for event in scope_of(owner(made.node)).events.get(held[0], ()) if held else ():
        if event.path[:-1] == held and (event.action is Action.BIND or changes_in_place(event)):
            yield event.path[-1]


def configured_model(call: Arguments) -> Value:
    """What `dspy.configure(lm=...)` sets, if this module does so once and never overrides it."""
    source = source_of(call.node)
    setups = [node.parent for node in mentions(source, "configure") if is_called(node)]
    if len(setups) != 1 or ".context(" in source.text:
        return ABSENT
    return Arguments(setups[0], call.frame.evaluator.open_frame(owner(setups[0]))).get(None, "lm")
