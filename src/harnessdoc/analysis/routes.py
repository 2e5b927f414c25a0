"""Climbs from a call site through its callers, so that each one's arguments and loops are seen apart."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from astroid import nodes

from harnessdoc.analysis import sdks
from harnessdoc.analysis.callers import CallGraph, Resolver
from harnessdoc.analysis.discards import discard_of, is_only_returned
from harnessdoc.analysis.edges import Edge, Entry, Way
from harnessdoc.analysis.evaluator import Evaluator
from harnessdoc.analysis.frames import Frame
from harnessdoc.analysis.listing import role_of
from harnessdoc.analysis.loops import Loops
from harnessdoc.analysis.loops.budgets import is_under_budget
from harnessdoc.analysis.loops.items import (
    FEW_ROUNDS,
    collection_of,
    most_rounds,
    offline_because,
    rounds_are_independent,
)
from harnessdoc.analysis.loops.limits import enforces_limit
from harnessdoc.analysis.options import recognise
from harnessdoc.analysis.prefix import Prefix
from harnessdoc.analysis.provenance import awaits_caller
from harnessdoc.analysis.requests import Sent, normalise
from harnessdoc.analysis.source import place_of, scope_of, source_of, spelling
from harnessdoc.analysis.syntax import Node, branches_taken, early_exits, last_name, owner
from harnessdoc.analysis.values import FALSE, TRUE, Value, text
from harnessdoc.analysis.worlds import World, in_each_world
from harnessdoc.callsite import Kind, Loop, Request
from harnessdoc.settings import Settings

MAX_CALLERS_DEEP = 8
MAX_IDLE_HOPS = 2  # Callers that add no argument may still add a loop.
MAX_VISITS_PER_CALL = 3
MAX_ROUTES = 400
SHORTEST_NEWS = 5  # Characters. Less is punctuation.
MAX_BARREN_STEPS = 2_500
_REGEX_CALLS = {"search", "match", "fullmatch", "findall", "finditer"}


class Route(NamedTuple):
    edges: tuple[Edge, ...]  # The site, then its callers going outward.
    frames: tuple[Frame, ...]  # The frame that each edge is in.
    sent: tuple[Sent, ...]
    idle_hops: int  # How many of its outermost functions have left no part of the request to their callers.
    confirmed: bool  # No hop rests on a common method name alone.


class Routes:
    def __init__(self, evaluator: Evaluator, graph: CallGraph, settings: Settings) -> None:
        self._evaluator = evaluator
        self._graph = graph
        self._settings = settings
        self._resolver = Resolver(evaluator.loader)
        self._loops = Loops(graph, self._resolver)
        self._entries: dict[tuple[Frame, Edge, Node], Entry | None] = {}
        self._conditions: dict[tuple[Frame, Edge], list[tuple[Value, Value]]] = {}
        self._own_text: set[str] = set()
        self._barren_steps = 0
        self._visits: Counter[tuple[Edge, Node]] = Counter()
        self._climbed: set[tuple[Node, tuple[Sent, ...]]] = set()

    def requests_of(self, site: Edge) -> tuple[Request, ...]:
        self._visits.clear()
        self._climbed.clear()
        start = self._follow((site,), None)
        if start is None:
            return ()
        climbs = role_of(source_of(site.node).file) != "test"
        return tuple(self._climb(start, ()) if climbs else self._finished(start, ()))

    def _climb(self, route: Route, inner: tuple[Request, ...]) -> list[Request]:
        here = self._finished(route, inner)
        function = owner(route.edges[-1].node)
        if (function, route.sent) in self._climbed and route.confirmed:
            # The callers have been seen with these very requests, so only this route's own loops are news.
            return [request._replace(model=None, segments=(), inner=()) for request in here[:1]]
        if route.confirmed:
            self._climbed.add((function, route.sent))
        found: list[Request] = []
        for edge in self._callers_worth_seeing(route, function):
            if longer := self._follow((*route.edges, edge), route):
                found += self._climb(longer, here)
        return found or (list(here) if route.confirmed else [])

    def _callers_worth_seeing(self, route: Route, function: Node) -> Iterator[Edge]:
        if (
            not isinstance(function, nodes.FunctionDef)
            or len(route.edges) > MAX_CALLERS_DEEP
            or route.idle_hops > MAX_IDLE_HOPS
        ):
            return
        on_route = {owner(edge.node) for edge in route.edges}
        for edge in self._graph.application_callers(function):
            is_spent = self._visits[edge, function] >= MAX_VISITS_PER_CALL or self._visits.total() >= MAX_ROUTES
            if owner(edge.node) not in on_route and not is_spent:
                self._visits[edge, function] += 1
                yield edge

    def _follow(self, edges: tuple[Edge, ...], shorter: Route | None) -> Route | None:
        """Run the route from its outermost caller in. None if it cannot be taken."""
        self._evaluator.renew_budget()
        top = self._evaluator.open_frame(owner(edges[-1].node), None)
        is_settled = shorter and shorter.idle_hops and not self._takes_hints(shorter)
        if shorter and shorter.confirmed and (is_settled or self._barren_steps > MAX_BARREN_STEPS):
            return Route(edges, (*shorter.frames, top), shorter.sent, shorter.idle_hops + 1, edges[-1].distinctive)
        frames, conditions, confirmed = [top], [], True
        for edge, inner in zip(edges[:0:-1], edges[-2::-1], strict=True):
            key = (frames[0], edge, owner(inner.node))
            if key not in self._entries:
                self._entries[key] = edge.enter(frames[0], owner(inner.node))
            if (entry := self._entries[key]) is None:
                return None
            conditions.append((entry.condition, TRUE))
            confirmed &= entry.certain or edge.distinctive
            frames.insert(0, entry.frame)
        conditions += [
            condition for edge, frame in zip(edges, frames, strict=True) for condition in self._to_reach(edge, frame)
        ]
        sent, unknowns = self._sent(edges, frames[0], conditions)
        if not sent and shorter is None:  # A site is listed even if we think that it cannot be reached.
            sent, unknowns = self._sent(edges, frames[0], [])
        if not sent and not (shorter and shorter.sent) and top.parameters_read:  # Only callers show the URL or client.
            self._note_yield(sent, is_start=shorter is None)
            return Route(edges, tuple(frames), sent, 0, confirmed)
        self._note_yield(sent, is_start=shorter is None)
        functions = {top.scope.node, *top.scope.node.node_ancestors()}
        is_open = (
            not confirmed
            or top.scope.receiver in top.parameters_read
            or any(awaits_caller(value, functions) for value in unknowns)
        )
        idle_hops = 0 if is_open else 1 + (shorter.idle_hops if shorter else 0)
        return Route(edges, tuple(frames), sent, idle_hops, confirmed) if sent else None

    def _note_yield(self, sent: tuple[Sent, ...], is_start: bool) -> None:
        """If caller after caller shows no model or text of its own, the wrapper hides them, and only loops are left."""
        shown = {each.text for request, _ in sent for each in request.segments if each.kind is Kind.STATIC}
        shown.update(request.model for request, _ in sent if request.model)
        if is_start:
            self._own_text, self._barren_steps = shown, 0
        elif any(len(characters) > SHORTEST_NEWS for characters in shown - self._own_text):
            self._barren_steps = 0
        else:
            self._barren_steps += self._evaluator.steps_taken

    def _takes_hints(self, route: Route) -> bool:
        """Whether this caller's arguments could settle a branch, or say that a derived value is the same each time."""
        return route.idle_hops == 1 and bool(route.frames[-1].parameters_read)

    def _to_reach(self, edge: Edge, frame: Frame) -> list[tuple[Value, Value]]:
        if (frame, edge) not in self._conditions:
            tests = (*branches_taken(edge.node), *early_exits(edge.node, nodes.Return, nodes.Continue, nodes.Break))
            self._conditions[frame, edge] = [
                (self._evaluator.test(test, frame), TRUE if outcome else FALSE) for test, outcome in tests
            ]
        return self._conditions[frame, edge]

    def _sent(
        self, edges: Sequence[Edge], frame: Frame, conditions: list[tuple[Value, Value]]
    ) -> tuple[tuple[Sent, ...], set[Value]]:
        site = edges[0]
        callee, arguments = frame.eval(site.callee), site.arguments(frame)
        loops = {
            node
            for edge in edges
            for node in (*(loop for loop, _ in self._loops.around(edge)), *edge.node.node_ancestors())
        }
        declared = self._declared_models(edges)
        unknowns: set[Value] = set()

        def sent_in(world: World) -> list[Sent] | None:
            if not all(world.assume(test, outcome) for test, outcome in conditions):
                return None
            options = recognise(callee, arguments, world, self._settings.wrappers)
            if options is None:
                return None
            made = []
            for model in declared or [None]:
                if model:
                    options.set("model", text(model, site.node))
                prefix = Prefix(world, self._evaluator, site.node, loops)
                made.append(normalise(options, world, prefix, self._project_marks))
                unknowns.update(prefix.unknowns, [] if options.sdk.resources else [options.callee])
            return made

        found = list(dict.fromkeys(sent for made in in_each_world(sent_in) for sent in made))
        # Where a default names the model, the rules go by that one and not by whatever might override it.
        return tuple([sent for sent in found if sent.request.model] or found), unknowns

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
        follows_regex = any(map(self._follows_regex, edges))
        has_twin = any(
            call is not edge.node and spelling(call.func) == spelling(edge.node.func)
            for edge in edges
            for call in scope_of(owner(edge.node)).calls
            if last_name(call.func) == last_name(edge.node.func)
        )
        return tuple(
            request._replace(
                route=tuple(place_of(edge.node) for edge in edges),
                loops=(*request.loops, *(loop._replace(grows_history=node in grown_by) for node, loop in loops)),
                has_twin=has_twin,
                discard=discard,
                follows_regex=follows_regex,
                inner=inner,
            )
            for request, grown_by in route.sent
        )

    def _follows_regex(self, edge: Edge) -> bool:
        module = source_of(edge.node).module
        earlier = [
            call
            for call in scope_of(owner(edge.node)).calls
            if call.lineno <= edge.node.lineno and call is not edge.node
        ]
        helpers = (node for call in earlier for node in module.locals.get(last_name(call.func), ()))
        inside = (call for node in helpers if isinstance(node, nodes.FunctionDef) for call in scope_of(node).calls)
        return len(earlier) < 20 and any(last_name(call.func) in _REGEX_CALLS for call in (*earlier, *inside))

    def _loops_of(self, route: Route) -> Iterator[tuple[Node, Loop]]:
        holders = [owner(edge.node) for edge in route.edges]
        for index, (edge, frame) in enumerate(zip(route.edges, route.frames, strict=True)):
            if edge.way is Way.HANDED:
                return
            for node, loop in self._loops.around(edge):
                if (loop.retries_forever or loop.only_model_ends_it) and (
                    any(map(enforces_limit, holders[:index]))
                    or any(
                        is_under_budget(outer, self._resolver)
                        for outer in (node, *(later.node for later in route.edges[index + 1 :]))
                    )
                ):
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
