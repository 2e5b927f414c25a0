"""What the harness runs around a call do to it: bound its loops, truncate its tool results, replace its model."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from astroid import nodes

from harnessdoc.analysis import sdks
from harnessdoc.analysis.callers import CallGraph, Resolver
from harnessdoc.analysis.edges import Edge
from harnessdoc.analysis.frames import Arguments, Frame
from harnessdoc.analysis.harnesses import UNKNOWN_MODEL, Harnesses, Task
from harnessdoc.analysis.options import Options
from harnessdoc.analysis.requests import Sent
from harnessdoc.analysis.source import scope_of, with_nested
from harnessdoc.analysis.syntax import Node, ancestry, last_name, owner, uncalled
from harnessdoc.analysis.values import Opaque, Value, leaves, literal, text
from harnessdoc.callsite import Loop

Step = tuple[Node, Frame | None]  # A place on the way to a call, and its frame if the route knows that.
Run = list[Task]  # Whichever of these it is.

_ENTERING = ("enter_context", "enter_async_context")


class Controls:
    """Where it cannot be told whether a control applies, it may. So no rule reports what it could have cured."""

    def __init__(self, graph: CallGraph, resolver: Resolver) -> None:
        self._graph = graph
        self._resolver = resolver
        self._harnesses = Harnesses(resolver.evaluator.loader)
        self._runs_at = cache(self._find_runs_at)

    def bounded(self, loop: Loop, node: Node, edges: Sequence[Edge], frames: Sequence[Frame], at: int = 0) -> Loop:
        """`loop` under the budgets around it. It is `node`, and repeats the edge `at` this place on the route."""
        is_own = owner(node) is owner(edges[at].node)  # Otherwise a helper or a decorator holds it.
        outward: list[Step] = [(node, frames[at])] if is_own else [(node, None), (edges[at].node, frames[at])]
        outward += _steps(edges[at + 1 :], frames[at + 1 :])
        if not self._harnesses.are_used or None in self._nearest(outward, _has_budget):
            return loop
        if all(self._harnesses.reach(callee) is False for callee in self._resolver.options(edges[0].callee)):
            return loop._replace(hint="the run's budget has no hold on a client that the harness does not instrument")
        return Loop(loop.place, loop.form)

    def tasks(self, callee: Value, edges: Sequence[Edge], frames: Sequence[Frame]) -> list[Task]:
        """The tasks that a call may be made under."""
        reach = self._harnesses.are_used and self._harnesses.reach(callee)
        if reach is False:
            return []
        nearest = self._nearest(_steps(edges, frames), bool)
        runs = (self._harnesses.outside_runs(callee) if run is None else run for run in nearest)
        tasks = list(dict.fromkeys(task for run in runs for task in run))
        return tasks if reach else list(map(_with_models_unknown, tasks))

    def _nearest(self, outward: Sequence[Step], counts: Callable[[Run], bool]) -> list[Run | None]:
        """The innermost run that counts, on the route or else on each way to it. None for a way that has none."""
        for node, frame in outward:
            if run := next(filter(counts, self._runs_at(node, frame)), None):
                return [run]
        found: list[Run | None] = []
        functions = [(owner(outward[-1][0]), True)]
        for function, is_sure in functions:
            callers = self._graph.application_callers(function) if isinstance(function, nodes.FunctionDef) else []
            if is_sure and not any(edge.distinctive for edge in callers):
                found.append(None)
            for edge in callers:
                runs = (run for node in (*edge.inner_calls, edge.node) for run in self._runs_at(node, None))
                if run := next(filter(counts, runs), None):
                    found.append(run)
                elif (caller := (owner(edge.node), is_sure and edge.distinctive)) not in functions:
                    functions.append(caller)
        return found or [None]

    def _find_runs_at(self, node: Node, frame: Frame | None) -> list[Run]:
        """Innermost first, as far as the decorators of the function that holds `node`."""
        function, runs = owner(node), []
        for child, parent in ancestry(node):
            if isinstance(parent, nodes.With) and child in parent.body:
                calls = (call for call in scope_of(function).calls if last_name(call.func) in _ENTERING)
                stacked = [call.args[0] for call in calls if call.args and parent.lineno < call.lineno < child.lineno]
                for manager in reversed([*(manager for manager, _ in parent.items), *stacked]):
                    runs += [*self._run_made_by(manager, frame), *self._runs_in_helper(manager)]
        for decorator in reversed(scope_of(function).decorators):
            runs += self._runs_in_helper(decorator)
        return runs

    def _runs_in_helper(self, use: Node) -> Iterator[Run]:
        """The project's own context manager or decorator may open a run."""
        for scope in with_nested(map(scope_of, self._resolver.functions(uncalled(use)))):
            for call in scope.calls:
                if last_name(call.func) == "run":
                    yield from self._run_made_by(call, None)

    def _run_made_by(self, manager: Node, frame: Frame | None) -> Iterator[Run]:
        run: Run = []
        for made in self._resolver.options(manager):
            if type(made) is Opaque and made.name == "run" and made.arguments and made.parent:
                given = Arguments(manager, frame) if frame and made.node is manager else made.arguments
                for file in self._harnesses.files_of(made.parent):
                    for name in leaves(given.get(0, "task")):
                        run += self._harnesses.tasks(file, literal(name))
        if run:
            yield run


def models_under(tasks: Sequence[Task], options: Options) -> list[Value | None]:
    """Each model that may be sent. None leaves the one in the code, and so comes first."""
    in_code = options.get(*sdks.MODEL) if tasks else None
    written = literal(in_code) if in_code else None
    chosen: dict[str | None, Value | None] = {}
    for task in tasks:
        name = written if task.model is None else task.model
        model = dict(task.aliases).get(name or "", task.model)
        chosen[model] = None if model is None else Opaque() if model == UNKNOWN_MODEL else text(model, task.file)
    return sorted(chosen.values(), key=lambda model: model is not None) or [None]


def truncated_under(tasks: Sequence[Task], sent: Sent) -> Sent:
    if not any(task.truncates for task in tasks):
        return sent
    segments = tuple(segment._replace(unlimited=None) for segment in sent.request.segments)
    return sent._replace(request=sent.request._replace(segments=segments))


def _steps(edges: Sequence[Edge], frames: Sequence[Frame]) -> list[Step]:
    steps: list[Step] = []
    for edge, frame in zip(edges, frames, strict=True):
        steps += [*((call, None) for call in edge.inner_calls), (edge.node, frame)]
    return steps


def _has_budget(run: Run) -> bool:
    return any(task.has_budget for task in run)


def _with_models_unknown(task: Task) -> Task:
    aliases = tuple((alias, UNKNOWN_MODEL) for alias, _ in task.aliases)
    return task._replace(model=task.model and UNKNOWN_MODEL, aliases=aliases)
