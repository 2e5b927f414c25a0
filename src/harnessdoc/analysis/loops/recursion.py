"""A function that calls itself after the model has failed or answered."""

from collections.abc import Iterator, Sequence
from functools import partial

from astroid import nodes

from harnessdoc.analysis.loops.limits import waits, withdraws_tools
from harnessdoc.analysis.loops.taint import Flows, overlaps
from harnessdoc.analysis.source import place_of, scope_of
from harnessdoc.analysis.syntax import (
    Node,
    Path,
    ancestry,
    contains,
    deciding_tests,
    handler_around,
    is_called,
    is_ordering,
    last_name,
    variables,
    walk,
)
from harnessdoc.callsite import Loop


def recursion_around(call: Node, function: Node) -> Iterator[tuple[Node, Loop]]:
    scope = scope_of(function)
    for name in scope.references.get(function.name, ()):
        is_self = (
            last_name(getattr(name, "expr", None)) == scope.receiver if scope.receiver else isinstance(name, nodes.Name)
        )
        again = name.parent
        if not is_self or not is_called(name) or again is call or again.lineno < call.lineno:
            continue
        flows = Flows(function.body, call)
        tests = deciding_tests(again)
        asserted = (node.test for node in flows.nodes if isinstance(node, nodes.Assert))
        tests += [test for test in asserted if _reads_a_count(again, test)]
        if any(_may_limit(test, again, flows) for test in tests) or any(map(waits, scope.calls)):
            continue
        if handler := handler_around(again):
            is_retry = any(
                contains(statement, call) or flows.follows_reply(statement) for statement in handler.parent.body
            )
            if is_retry and not _changes_request(again, flows):
                yield again, Loop(place_of(again), "recursion", retries_forever=True, hint=_idle_counter(tests, again))
        elif (
            any(map(flows.follows_reply, tests))
            and not _divides_its_input(again, flows)
            and not withdraws_tools(flows.nodes, partial(_reads_a_count, again))
        ):
            yield again, Loop(place_of(again), "recursion", only_model_ends_it=True)


def _divides_its_input(again: Node, flows: Flows) -> bool:
    """Recursion ends with the data if it is on a slice, on an argument's parts, or on what the model did not make."""
    loops = (parent for _, parent in ancestry(again) if isinstance(parent, nodes.For))
    generators = (each for _, parent in ancestry(again) for each in getattr(parent, "generators", ()))
    parameters: set[Path] = {(name,) for name in scope_of(again.frame()).parameters}
    return any(isinstance(node, nodes.Slice) for node in walk(again)) or any(
        not flows.follows_reply(loop.iter)
        or (overlaps(variables(loop.iter), parameters) and variables(loop.target) <= variables(*again.args))
        for loop in (*loops, *generators)
    )


def _counted(again: Node) -> set[Path]:
    return variables(*(node.left for node in walk(again) if isinstance(node, nodes.BinOp)))


def _reads_a_count(again: Node, test: Node) -> bool:
    return bool(variables(test) & _counted(again))


def _idle_counter(tests: Sequence[Node], again: Node) -> str | None:
    """Among tests that limit nothing, one that was meant to."""
    compared = variables(*filter(is_ordering, tests))
    names = sorted(".".join(path) for path in compared & _counted(again))
    return f"the new value of `{names[0]}` goes to another parameter" if names else None


def _altered(again: Node, flows: Flows) -> set[Path]:
    """The parameters that are not passed on as they came, and whatever else the body changes."""
    scope = scope_of(again.frame())
    names = scope.parameters[1 if scope.receiver else 0 :]
    given = {**dict(zip(names, again.args, strict=False)), **{keyword.arg: keyword.value for keyword in again.keywords}}
    return {(name,) for name, value in given.items() if name and getattr(value, "name", None) != name} | (
        flows.changed - flows.from_reply - flows.from_error
    )


def _may_limit(test: Node, again: Node, flows: Flows) -> bool:
    if isinstance(test, nodes.BoolOp):
        return any(_may_limit(value, again, flows) for value in test.values)
    if overlaps(variables(test), flows.from_error):
        return False
    if flows.follows_reply(test):
        return is_ordering(test) and not (isinstance(test.ops[0][1], nodes.Const) and test.ops[0][1].value == 0)
    own = again.frame().locals
    is_stored = any(len(path) > 1 or (path[0] not in own and not path[0].isupper()) for path in variables(test))
    return (
        (is_ordering(test) and is_stored)
        or overlaps(variables(test), _altered(again, flows))
        or any(isinstance(node, nodes.Call) for node in walk(test))
    )


def _changes_request(again: Node, flows: Flows) -> bool:
    """A shorter input or another model is a fallback, which need not fail again."""
    return overlaps(
        flows.inputs,
        _altered(again, flows)
        - {path for targets, value in flows.moves if not contains(again.statement().parent, value) for path in targets},
    )
