"""Climbs from a call site through its callers, so that each one's arguments and loops are seen apart."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from astroid import nodes

from harnessdoc.analysis.callers import CallGraph, Resolver
from harnessdoc.analysis.controls import Controls
from harnessdoc.analysis.edges import Edge
from harnessdoc.analysis.evaluator import Evaluator
from harnessdoc.analysis.frames import Frame
from harnessdoc.analysis.listing import role_of
from harnessdoc.analysis.requests import Sent
from harnessdoc.analysis.runs import Run, Runner
from harnessdoc.analysis.source import source_of
from harnessdoc.analysis.surroundings import Surroundings
from harnessdoc.analysis.syntax import Node, owner
from harnessdoc.callsite import Kind, Request
from harnessdoc.settings import Settings

MAX_CALLERS_DEEP = 8
MAX_IDLE_HOPS = 2  # Callers that add no argument may still add a loop.
MAX_UNCONFIRMED_HOPS = 3
MAX_VISITS_PER_CALL = 3
MAX_ROUTES = 400
MAX_BARREN_STEPS = 2_000
MAX_STALE_STEPS = 300
SHORTEST_NEWS = 5  # Characters. Less is punctuation.


class Route(NamedTuple):
    edges: tuple[Edge, ...]  # The site, then its callers going outward.
    frames: tuple[Frame, ...]  # The frame that each edge is in.
    sent: tuple[Sent, ...]
    idle_hops: int = 0  # How many of its outermost functions leave no part of the request to their callers.
    unconfirmed_hops: int = 0  # How far it has gone on a common method name alone.
    stale_steps: int = 0  # Spent since a caller last changed the request.


class Routes:
    def __init__(self, evaluator: Evaluator, graph: CallGraph, settings: Settings) -> None:
        self._evaluator = evaluator
        self._graph = graph
        resolver = Resolver(evaluator.loader)
        controls = Controls(graph, resolver)
        self._surroundings = Surroundings(graph, resolver, controls)
        self._runner = Runner(evaluator, settings, controls)
        self._visits: Counter[tuple[Edge, Node]] = Counter()
        self._climbed: set[tuple[Node, tuple[Sent, ...]]] = set()
        self._own_text: set[str] = set()
        self._barren_steps = 0  # Spent since a caller last showed a model or text of its own.

    def requests_of(self, site: Edge) -> tuple[Request, ...]:
        self._visits.clear()
        self._climbed.clear()
        run = self._run((site,))
        assert run is not None  # Only a hop can fail.
        self._own_text, self._barren_steps = _shown(run.sent), 0
        start = Route((site,), run.frames, run.sent, idle_hops=int(not run.awaits_caller and not run.reads_receiver))
        if role_of(source_of(site.node).file) == "test":
            return self._surroundings.requests(start.sent, start.edges, start.frames, ())
        return tuple(self._climb(start, ()))

    def _run(self, edges: tuple[Edge, ...]) -> Run | None:
        return self._runner.run(edges, self._surroundings.repeaters(edges))

    def _climb(self, route: Route, inner: tuple[Request, ...]) -> list[Request]:
        """The requests of the longest routes that start with this one."""
        here = self._surroundings.requests(route.sent, route.edges, route.frames, inner)
        function = owner(route.edges[-1].node)
        if not route.unconfirmed_hops:
            if (function, route.sent) in self._climbed:
                # Its callers have been seen with these very requests, so only this route's own loops are news.
                return [request._replace(model=None, segments=(), inner=()) for request in here[:1]]
            self._climbed.add((function, route.sent))
        found: list[Request] = []
        for edge in self._callers_worth_seeing(route, function):
            if longer := self._follow(route, edge):
                found += self._climb(longer, here)
        return found or ([] if route.unconfirmed_hops else list(here))

    def _callers_worth_seeing(self, route: Route, function: Node) -> Iterator[Edge]:
        is_far = len(route.edges) > MAX_CALLERS_DEEP or route.idle_hops > MAX_IDLE_HOPS
        if not isinstance(function, nodes.FunctionDef) or is_far or route.unconfirmed_hops >= MAX_UNCONFIRMED_HOPS:
            return
        on_route = {owner(edge.node) for edge in route.edges}
        for edge in self._graph.application_callers(function):
            is_spent = self._visits[edge, function] >= MAX_VISITS_PER_CALL or self._visits.total() >= MAX_ROUTES
            if owner(edge.node) not in on_route and not is_spent:
                self._visits[edge, function] += 1
                yield edge

    def _follow(self, route: Route, edge: Edge) -> Route | None:
        """`route` with one more caller. None if that caller cannot reach the site."""
        edges = (*route.edges, edge)
        if not route.unconfirmed_hops and self._is_settled(route):
            frames = (*route.frames, self._evaluator.open_frame(owner(edge.node), None))
            return (
                route._replace(edges=edges, frames=frames, idle_hops=route.idle_hops + 1) if edge.distinctive else None
            )
        run = self._run(edges)
        if run is None or not (run.sent or (run.awaits_caller and not route.sent)):
            return None
        steps, is_same = self._evaluator.steps_taken, run.sent == route.sent
        is_news = any(len(shown) > SHORTEST_NEWS for shown in _shown(run.sent) - self._own_text)
        self._barren_steps = 0 if is_news else self._barren_steps + steps
        is_open = run.awaits_caller or not run.confirmed or (run.reads_receiver and not is_same)
        return Route(
            edges,
            run.frames,
            run.sent,
            idle_hops=0 if is_open else route.idle_hops + 1,
            unconfirmed_hops=0 if run.confirmed else route.unconfirmed_hops + 1,
            stale_steps=route.stale_steps + steps if is_same else 0,
        )

    def _is_settled(self, route: Route) -> bool:
        """Whether further callers can add only loops. The first past the last open argument may settle a branch."""
        is_closed = route.idle_hops > 1 or (route.idle_hops == 1 and not route.frames[-1].parameters_read)
        return is_closed or route.stale_steps > MAX_STALE_STEPS or self._barren_steps > MAX_BARREN_STEPS


def _shown(sent: Sequence[Sent]) -> set[str]:
    texts = {segment.text for request, _ in sent for segment in request.segments if segment.kind is Kind.STATIC}
    return texts | {request.model for request, _ in sent if request.model}
