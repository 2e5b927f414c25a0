"""What the code around a route adds to its requests: loops, a response that is thrown away, a regex tried first."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

from astroid import nodes

from harnessdoc.analysis.aliases import marks_through_alias
from harnessdoc.analysis.callers import CallGraph, Resolver
from harnessdoc.analysis.controls import Controls
from harnessdoc.analysis.discards import discard_of, is_only_returned
from harnessdoc.analysis.edges import Edge, Way
from harnessdoc.analysis.frames import Frame
from harnessdoc.analysis.loops import Loops
from harnessdoc.analysis.loops.hooks import Hooks
from harnessdoc.analysis.loops.items import (
    FEW_ROUNDS,
    collection_of,
    is_turn_of_conversation,
    most_rounds,
    offline_because,
    rounds_are_independent,
    rounds_counted_to,
    sends_earlier_replies,
    twins_of,
)
from harnessdoc.analysis.loops.limits import decorator_enforces_limit, enforces_limit
from harnessdoc.analysis.loops.listeners import has_global_listener, is_in_callback_block, listeners_of
from harnessdoc.analysis.loops.timeouts import is_cut_short, is_under_alarm, is_under_timeout
from harnessdoc.analysis.loops.verdicts import reply_reaches_test
from harnessdoc.analysis.requests import Sent
from harnessdoc.analysis.source import place_of, scope_of, source_of
from harnessdoc.analysis.syntax import Node, contains, handler_around, last_name, owner
from harnessdoc.callsite import Discard, Loop, Request

_REGEX_CALLS = {"search", "match", "fullmatch", "findall", "finditer"}
_MOST_EARLIER_CALLS = 20  # In a longer function, a regex is probably about something else.


class Surroundings:
    def __init__(self, graph: CallGraph, resolver: Resolver, controls: Controls) -> None:
        self._controls = controls
        self._loops = Loops(graph, resolver)
        self._hooks = Hooks(graph, resolver)
        # Routes share most of their edges. These caches last as long as this object.
        self._follows_regex = cache(_follows_regex)
        self._discard_of = cache(discard_of)
        self._enforces_limit = cache(
            lambda callee: enforces_limit(callee) or decorator_enforces_limit(callee, resolver)
        )
        self._is_under_alarm = cache(partial(is_under_alarm, resolver=resolver))
        self._ended_by_step = cache(self._loops.ended_by_step)
        self._reply_reaches_test = cache(reply_reaches_test)
        self._independent = cache(rounds_are_independent)

    def repeaters(self, edges: Sequence[Edge]) -> set[Node]:
        """Every node whose variable may change between two calls on this route."""
        return {node for edge in edges for node in (*dict(self._loops.around(edge)), *edge.node.node_ancestors())}

    def requests(
        self, sent: Sequence[Sent], edges: Sequence[Edge], frames: Sequence[Frame], inner: tuple[Request, ...]
    ) -> tuple[Request, ...]:
        loops = list(self._loops_of(edges, frames))
        route, discard = tuple(place_of(edge.node) for edge in edges), self._discard(edges)
        if discard and _is_overheard(edges, frames[0]):
            discard = None
        follows_regex = any(self._follows_regex(edge.node) for edge in edges)
        has_twin = any(twins_of(edge.node) for edge in edges)
        marks_unseen = any(marks_through_alias(owner(edge.node)) for edge in edges)
        return tuple(
            request._replace(
                route=route,
                may_hide_marker=request.may_hide_marker or marks_unseen,
                loops=(
                    *(self._controls.bounded(loop, edges[0].node, edges, frames) for loop in request.loops),
                    *(loop._replace(grows_history=node in grown_by) for node, loop in loops),
                ),
                discard=discard,
                follows_regex=follows_regex,
                has_twin=has_twin,
                inner=inner,
            )
            for request, grown_by in sent
        )

    def _discard(self, edges: Sequence[Edge]) -> Discard | None:
        for edge in edges:
            if edge.way is not Way.CALLED:
                return None
            if (discard := self._discard_of(edge.node)) or not is_only_returned(edge.node):
                return discard
        return None

    def _loops_of(self, edges: Sequence[Edge], frames: Sequence[Frame]) -> Iterator[tuple[Node, Loop]]:
        holders = [owner(edge.node) for edge in edges]
        for index, (edge, frame) in enumerate(zip(edges, frames, strict=True)):
            if edge.way is Way.HANDED:
                return
            for node, loop in self._loops.around(edge):
                if index and isinstance(node, nodes.While) and loop.only_model_ends_it and contains(node, edge.node):
                    is_models = self._reply_reaches_test(node, edge.node, edges[index - 1].node)
                    loop = loop._replace(only_model_ends_it=is_models)
                if index and isinstance(node, nodes.While) and not loop.retries_forever:
                    loop = self._ended_by_step(node, tuple(inner.node for inner in edges[: index + 1])) or loop
                is_unlimited = loop.retries_forever or loop.only_model_ends_it
                if is_unlimited and self._is_limited_elsewhere(node, edges[: index + 1], edges[index + 1 :]):
                    loop = Loop(loop.place, loop.form)
                elif is_unlimited:
                    loop = self._controls.bounded(loop, node, edges, frames, index)
                if owner(node) is holders[index] and (collection := collection_of(node)) is not None:
                    rounds = most_rounds(collection, frame)
                    loop = loop._replace(most_rounds=rounds)
                    if (
                        (rounds is None or rounds > FEW_ROUNDS)
                        and self._independent(node, edge.node)
                        and not any(sends_earlier_replies(inner.node) for inner in edges[:index])
                        and not any(is_turn_of_conversation(inner.node) for inner in edges[: index + 1])
                    ):
                        loop = loop._replace(
                            one_request_per_item=True, offline_because=offline_because(collection, holders[index:])
                        )
                elif owner(node) is holders[index] and isinstance(node, nodes.While):
                    loop = loop._replace(most_rounds=rounds_counted_to(node, frame))
                yield node, loop

    def _is_limited_elsewhere(self, loop: Node, inner: Sequence[Edge], callers: Sequence[Edge]) -> bool:
        outer = (loop, *(edge.node for edge in callers))
        return (
            any(self._enforces_limit(owner(edge.node)) for edge in inner[:-1])
            or any(map(is_under_timeout, outer))
            or any(is_cut_short(loop, edge.node) for edge in callers[:1])
            or any(map(self._is_under_alarm, outer))
            or self._hooks.may_end(loop, inner)
        )


def _is_overheard(edges: Sequence[Edge], frame: Frame) -> bool:
    """Whether a callback gets the response, whatever becomes of the value that is returned."""
    return (
        any(is_in_callback_block(edge.node) for edge in edges)
        or bool(listeners_of(edges[0], frame))
        or has_global_listener(edges[0], frame)
    )


def _follows_regex(call: Node) -> bool:
    if handler_around(call):  # A parser may have failed.
        return True
    earlier = [other for other in scope_of(owner(call)).calls if other.lineno <= call.lineno and other is not call]
    if len(earlier) > _MOST_EARLIER_CALLS:
        return False
    helpers = (node for other in earlier for node in source_of(call).module.locals.get(last_name(other.func), ()))
    inside = (other for node in helpers if isinstance(node, nodes.FunctionDef) for other in scope_of(node).calls)
    return any(last_name(other.func) in _REGEX_CALLS for other in (*earlier, *inside))
