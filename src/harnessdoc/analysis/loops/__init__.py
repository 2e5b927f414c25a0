"""What repeats a call, and what stops it."""

from collections.abc import Iterator, Sequence

from astroid import nodes

from harnessdoc.analysis.callers import CallGraph, Resolver, calls_of_parameter
from harnessdoc.analysis.edges import Edge, Way
from harnessdoc.analysis.loops.flags import flag_set_by_reply
from harnessdoc.analysis.loops.limits import is_given_a_stop, retries_without_stop, sdks_caught
from harnessdoc.analysis.loops.recursion import recursion_around
from harnessdoc.analysis.loops.rounds import judge_rounds
from harnessdoc.analysis.source import place_of, scope_of
from harnessdoc.analysis.syntax import COMPREHENSIONS, Node, ancestry, last_name, owner, uncalled
from harnessdoc.callsite import Loop


class Loops:
    """The facts that hold whatever the arguments are."""

    def __init__(self, graph: CallGraph, resolver: Resolver) -> None:
        self._graph = graph
        self._resolver = resolver
        self._around: dict[Edge, list[tuple[Node, Loop]]] = {}

    def around(self, edge: Edge) -> list[tuple[Node, Loop]]:
        """Innermost first, up to and including the decorators of the function that holds the call."""
        if edge not in self._around:
            self._around[edge] = [] if edge.way is Way.HANDED else list(self._around_edge(edge))
        return self._around[edge]

    def ended_by_step(self, loop: Node, calls: Sequence[Node]) -> Loop | None:
        """`loop` judged again, if its flag is set from the reply by the method that it calls, the last of `calls`."""
        flag = flag_set_by_reply(loop, calls, self._resolver)
        return judge_rounds(loop, calls[-1], self._resolver, [flag]) if flag else None

    def _around_edge(self, edge: Edge) -> Iterator[tuple[Node, Loop]]:
        yield from self._of_use(edge)
        yield from self._around_call(edge.node)

    def _of_use(self, edge: Edge) -> Iterator[tuple[Node, Loop]]:
        for call in edge.inner_calls:
            yield from self._around_call(call, follow=False)
        if edge.way is Way.MAPPED:
            yield edge.node, Loop(place_of(edge.node), f"`{last_name(edge.node.func)}`")

    def _around_call(self, call: Node, follow: bool = True) -> Iterator[tuple[Node, Loop]]:
        for child, parent in ancestry(call):
            if isinstance(parent, nodes.While) and child not in parent.orelse:
                yield parent, judge_rounds(parent, call, self._resolver)
            elif isinstance(parent, nodes.For) and child in parent.body:
                yield parent, self._for(parent, call)
            elif isinstance(parent, COMPREHENSIONS) and child is not parent.generators[0]:
                is_nested = len(parent.generators) > 1
                form = "nested comprehension" if is_nested else "comprehension"
                yield parent, Loop(place_of(parent), form, is_nested=is_nested)
            elif isinstance(parent, nodes.Lambda) and not isinstance(parent, nodes.FunctionDef) and follow:
                for use in self._graph.uses(parent, self._resolver, hops=0):
                    yield from self._of_use(use)
        function = owner(call)
        if isinstance(function, nodes.FunctionDef):
            yield from recursion_around(call, function)
            yield from self._decorators(function, call, follow)

    def _for(self, loop: Node, call: Node) -> Loop:
        name = last_name(getattr(loop.iter, "func", None))
        if name == "count":
            return judge_rounds(loop, call, self._resolver)
        library = (
            retries_without_stop(self._resolver.frame(loop).eval(loop.iter), call)
            if name.endswith("Retrying")
            else None
        )
        return Loop(place_of(loop), f"{library} loop" if library else "loop", retries_forever=bool(library))

    def _is_given_a_stop(self, function: Node) -> bool:
        named = self._graph.references(function)
        if not any(last_name(node.parent) in ("retry", "retry_with") for node in named):
            return False
        uses = [node for node in named if self._graph.may_mean(node, function, self._resolver)]
        return is_given_a_stop(uses, self._resolver)

    def _decorators(self, function: Node, call: Node, follow: bool) -> Iterator[tuple[Node, Loop]]:
        for decorator in reversed(scope_of(function).decorators):
            named = uncalled(decorator)
            frame = self._resolver.frame(function)
            own = self._resolver.functions_in(named, frame)
            if not own and (library := retries_without_stop(frame.eval(decorator), call)):
                if self._is_given_a_stop(function):
                    continue
                form, catches = f"{library} decorator", sdks_caught(decorator, frame)
                yield decorator, Loop(place_of(decorator), form, retries_forever=True, catches=catches)
            for maker in own if follow else ():
                wrappers = [maker] if named is decorator else scope_of(maker).definitions
                for wrapper in wrappers:
                    parameters = scope_of(wrapper).parameters if isinstance(wrapper, nodes.FunctionDef) else []
                    for inner in calls_of_parameter(wrapper, parameters[0]) if parameters else ():
                        yield from self._around_call(inner, follow=False)
