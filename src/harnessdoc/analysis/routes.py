"""Climbs from a call site through its callers, so that each one's arguments and loops are seen apart."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from astroid import nodes

from harnessdoc.analysis import sdks
from harnessdoc.analysis.callers import CallGraph, Resolver
from harnessdoc.analysis.choices import World, in_each_world
from harnessdoc.analysis.discards import discard_of, is_only_returned
from harnessdoc.analysis.edges import Edge, Entry, Way
from harnessdoc.analysis.evaluator import Evaluator
from harnessdoc.analysis.frames import Frame
from harnessdoc.analysis.listing import role_of
from harnessdoc.analysis.loops import Loops
from harnessdoc.analysis.loops.items import (
    FEW_ROUNDS,
    collection_of,
    most_rounds,
    offline_because,
    rounds_are_independent,
)
from harnessdoc.analysis.loops.limits import enforces_limit
from harnessdoc.analysis.options import recognise
from harnessdoc.analysis.requests import normalise
from harnessdoc.analysis.source import place_of, scope_of, source_of
from harnessdoc.analysis.syntax import Node, branches_taken, early_exits, last_name, owner
from harnessdoc.analysis.values import FALSE, TRUE, Value, text
from harnessdoc.callsite import Loop, Request
from harnessdoc.settings import Settings

MAX_CALLERS_DEEP = 8
MAX_IDLE_HOPS = 2  # Callers that add no argument may still add a loop.
MAX_VISITS_PER_CALL = 3
MAX_ROUTES = 400
_REGEX_CALLS = {"search", "match", "fullmatch", "findall", "finditer"}


class Route(NamedTuple):
    edges: tuple[Edge, ...]  # The site, then its callers going outward.
    frames: tuple[Frame, ...]  # The frame that each edge is in.
    requests: tuple[tuple[Request, frozenset[Node]], ...]  # Each with the loops that grow its history.
    idle_hops: int
    confirmed: bool  # No hop rests on a common method name alone.


class Routes:
    def __init__(self, evaluator: Evaluator, graph: CallGraph, settings: Settings) -> None:
        self._evaluator = evaluator
        self._graph = graph
        self._settings = settings
        self._loops = Loops(graph, Resolver(evaluator.loader))
        self._entries: dict[tuple[Frame, Edge, Node], Entry | None] = {}
        self._visits: Counter[tuple[Edge, Node]] = Counter()

    def requests_of(self, site: Edge) -> tuple[Request, ...]:
        self._visits.clear()
        start = self._follow((site,), 0)
        if start is None:
            return ()
        climbs = role_of(source_of(site.node).file) != "test"
        return tuple(self._climb(start, ()) if climbs else self._finished(start, ()))

    def _climb(self, route: Route, inner: tuple[Request, ...]) -> list[Request]:
        here = self._finished(route, inner)
        function = owner(route.edges[-1].node)
        found: list[Request] = []
        if (
            isinstance(function, nodes.FunctionDef)
            and len(route.edges) <= MAX_CALLERS_DEEP
            and route.idle_hops <= MAX_IDLE_HOPS
        ):
            on_route = {owner(edge.node) for edge in route.edges}
            for edge in self._graph.application_callers(function):
                if (
                    owner(edge.node) in on_route
                    or self._visits[edge, function] >= MAX_VISITS_PER_CALL
                    or self._visits.total() >= MAX_ROUTES
                ):
                    continue
                self._visits[edge, function] += 1
                if longer := self._follow((*route.edges, edge), route.idle_hops):
                    found += self._climb(longer, here)
        return found or (list(here) if route.confirmed else [])

    def _follow(self, edges: tuple[Edge, ...], idle_hops: int) -> Route | None:
        """Run the route from its outermost caller in. None if it cannot be taken."""
        self._evaluator.renew_budget()
        top = frame = self._evaluator.open_frame(owner(edges[-1].node), None)
        frames, conditions, confirmed = [frame], [], True
        for edge, inner in zip(edges[:0:-1], edges[-2::-1], strict=True):
            key = (frame, edge, owner(inner.node))
            if key not in self._entries:
                self._entries[key] = edge.enter(frame, owner(inner.node))
            if (entry := self._entries[key]) is None:
                return None
            conditions.append((entry.condition, TRUE))
            confirmed &= entry.certain or edge.distinctive
            frame = entry.frame
            frames.insert(0, frame)
        for edge, holder in zip(edges, frames, strict=True):
            tests = (*branches_taken(edge.node), *early_exits(edge.node))
            conditions += [(self._evaluator.test(test, holder), TRUE if outcome else FALSE) for test, outcome in tests]
        requests = self._requests(edges, frame, conditions)
        if not requests and len(edges) == 1:  # A site is listed even if we think that it cannot be reached.
            requests = self._requests(edges, frame, [])
        is_open = bool(top.parameters_read) or (top.closure is not None and bool(top.closure.parameters_read))
        return Route(edges, tuple(frames), requests, 0 if is_open else idle_hops + 1, confirmed) if requests else None

    def _requests(
        self, edges: Sequence[Edge], frame: Frame, conditions: list[tuple[Value, Value]]
    ) -> tuple[tuple[Request, frozenset[Node]], ...]:
        site = edges[0]
        callee, arguments = frame.eval(site.callee), site.arguments(frame)
        loops = {
            node
            for edge in edges
            for node in (*(loop for loop, _ in self._loops.around(edge)), *edge.node.node_ancestors())
        }
        declared = self._declared_models(edges)

        def request_in(world: World) -> list[tuple[Request, frozenset[Node]]] | None:
            if not all(world.assume(test, outcome) for test, outcome in conditions):
                return None
            options = recognise(callee, arguments, world, self._settings.wrappers)
            if options is None:
                return None
            made = []
            for model in declared or [None]:
                if model:
                    options.set("model", text(model, site.node))
                request, grown_by = normalise(options, world, site.node, loops, self._project_marks)
                made.append((request, frozenset(grown_by)))
            return made

        found = list(dict.fromkeys(request for made in in_each_world(request_in) for request in made))
        # Where a default names the model, the rules go by that one and not by whatever might override it.
        return tuple([pair for pair in found if pair[0].model] or found)

    def _declared_models(self, edges: Sequence[Edge]) -> tuple[str, ...]:
        declared = dict(self._settings.site_models)
        places = (place_of(edge.node) for edge in reversed(edges)) if declared else ()
        return next((declared[key] for place in places if (key := f"{place.file}:{place.function}") in declared), ())

    @cached_property
    def _project_marks(self) -> bool:
        search = self._evaluator.loader.project.search
        return any(role_of(file) != "test" for word in sdks.MARKER_WORDS for file in search("word", word))

    def _finished(self, route: Route, inner: tuple[Request, ...]) -> tuple[Request, ...]:
        edges = route.edges
        loops = list(self._loops_of(route))
        readers = next(
            (
                index
                for index, edge in enumerate(edges)
                if edge.way is not Way.CALLED or not is_only_returned(edge.node)
            ),
            len(edges) - 1,
        )
        discard = next(
            filter(None, (discard_of(edge.node) for edge in edges[: readers + 1] if edge.way is Way.CALLED)), None
        )
        follows_regex = any(
            last_name(call.func) in _REGEX_CALLS and call.lineno <= edge.node.lineno
            for edge in edges
            for call in self._calls_before(edge)
        )
        return tuple(
            request._replace(
                route=tuple(place_of(edge.node) for edge in edges),
                loops=tuple(loop._replace(grows_history=node in grown_by) for node, loop in loops),
                discard=discard,
                follows_regex=follows_regex,
                inner=inner,
            )
            for request, grown_by in route.requests
        )

    def _calls_before(self, edge: Edge) -> list[Node]:
        return scope_of(owner(edge.node)).calls

    def _loops_of(self, route: Route) -> Iterator[tuple[Node, Loop]]:
        holders = [owner(edge.node) for edge in route.edges]
        for index, (edge, frame) in enumerate(zip(route.edges, route.frames, strict=True)):
            if edge.way is Way.HANDED:
                return
            for node, loop in self._loops.around(edge):
                if (loop.retries_forever or loop.only_model_ends_it) and any(map(enforces_limit, holders[:index])):
                    loop = Loop(loop.place, loop.form)
                if owner(node) is holders[index] and (collection := collection_of(node, edge)) is not None:
                    rounds = most_rounds(collection, frame)
                    is_bulk = (rounds is None or rounds > FEW_ROUNDS) and rounds_are_independent(node, edge.node)
                    loop = loop._replace(
                        most_rounds=rounds,
                        one_request_per_item=is_bulk,
                        offline_because=offline_because(holders[index:]) if is_bulk else None,
                    )
                yield node, loop
