"""Finds the calls that send a request to a model."""

from collections.abc import Iterator
from typing import NamedTuple

from astroid import nodes

from harnessdoc.analysis import sdks
from harnessdoc.analysis.callers import CallGraph, Resolver
from harnessdoc.analysis.edges import Edge, Way, is_untyped
from harnessdoc.analysis.evaluator import Evaluator
from harnessdoc.analysis.frames import Frame
from harnessdoc.analysis.options import recognise
from harnessdoc.analysis.prefilter import ANY_CALL, looks_up
from harnessdoc.analysis.references import mentions
from harnessdoc.analysis.source import Source, with_nested
from harnessdoc.analysis.syntax import Node, is_called, last_name, owner
from harnessdoc.analysis.values import Opaque, Partial, Value, leaves
from harnessdoc.analysis.worlds import in_each_world
from harnessdoc.settings import Wrapper


class Site(NamedTuple):
    edge: Edge
    provider: str


def find_sites(
    source: Source, names: list[str], evaluator: Evaluator, graph: CallGraph, wrappers: tuple[Wrapper, ...]
) -> list[Site]:
    """`names` are the method names that the prefilter found in this file."""
    resolver = Resolver(evaluator.loader)
    found: dict[Node, Site] = {}
    for node in _candidates(source, names):
        options = resolver.options(node)
        if not any(type(option) in (Opaque, Partial) for option in options):
            continue
        if not is_called(node) and not any(_is_generation_method(option) for option in options):
            continue
        for edge in graph.uses(node, resolver):
            if edge.way is Way.HANDED or edge.node in found:
                continue
            provider = _provider(edge, resolver.frame(edge.node), wrappers)
            if provider is None and (edge.node.args or edge.node.keywords) and _depends_on_callers(node, options):
                evaluator.renew_budget()
                provider = _provider(edge, evaluator.open_frame(owner(edge.node)), wrappers)
            if provider:
                found[edge.node] = Site(edge, provider)
    return sorted(found.values(), key=lambda site: (site.edge.node.lineno, site.edge.node.col_offset))


def _candidates(source: Source, names: list[str]) -> Iterator[Node]:
    for name in names:
        if name == ANY_CALL:  # Any call may be of a predictor object.
            for scope in with_nested([source.scope(source.module)]):
                yield from (call.func for call in scope.calls if _may_be_an_object(call.func, source))
        else:
            yield from mentions(source, name)
    if any(looks_up(name, source.text) for name in names if name != ANY_CALL):
        yield from (
            node.parent for node in mentions(source, "getattr") if is_called(node) and _may_name(node.parent, names)
        )


def _may_name(lookup: Node, names: list[str]) -> bool:
    return any(not isinstance(name, nodes.Const) or name.value in names for name in lookup.args[1:2])


def _may_be_an_object(callee: Node, source: Source) -> bool:
    return isinstance(callee, nodes.Call | nodes.Subscript) or any(
        f"{last_name(callee)}{sign}" in source.text for sign in (" =", "=", ":")
    )


def _is_generation_method(value: Value) -> bool:
    return type(value) is Opaque and bool(sdks.candidates(value.path)) and not value.path.endswith("()")


def _depends_on_callers(node: Node, options: list[Value]) -> bool:
    return last_name(node) in ("post", "urlopen") or any(map(is_untyped, options))


def _provider(edge: Edge, frame: Frame, wrappers: tuple[Wrapper, ...]) -> str | None:
    callee, arguments = frame.eval(edge.callee), edge.arguments(frame)
    if not any(type(option) in (Opaque, Partial) for option in leaves(callee)):
        return None
    options = next(in_each_world(lambda world: recognise(callee, arguments, world, wrappers)), None)
    return options.sdk.provider if options else None
