"""Runs one route from its outermost caller in, and gives the requests that reach the site."""

from collections.abc import Collection, Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple, TypeAlias

from astroid import nodes

from harnessdoc.analysis import sdks
from harnessdoc.analysis.choices import each
from harnessdoc.analysis.controls import Controls, models_under, truncated_under
from harnessdoc.analysis.edges import Edge
from harnessdoc.analysis.evaluator import Evaluator
from harnessdoc.analysis.frames import Frame
from harnessdoc.analysis.listing import role_of
from harnessdoc.analysis.options import recognise
from harnessdoc.analysis.prefix import Prefix
from harnessdoc.analysis.provenance import awaits_caller, unlimited_output
from harnessdoc.analysis.requests import Sent, normalise
from harnessdoc.analysis.source import place_of
from harnessdoc.analysis.syntax import Node, branches_taken, early_exits, owner, variables
from harnessdoc.analysis.values import FALSE, TRUE, Value, force, leaves, literal, text
from harnessdoc.analysis.worlds import World, in_each_world
from harnessdoc.results import Place
from harnessdoc.settings import Settings

Condition: TypeAlias = tuple[Value, Value]  # A test, and the outcome that it must have.

MAX_SECOND_LOOKS = 3


class Run(NamedTuple):
    frames: tuple[Frame, ...]
    sent: tuple[Sent, ...]
    confirmed: bool  # No hop rests on a common method name alone.
    awaits_caller: bool  # Part of the request is a parameter of the outermost function.
    reads_receiver: bool  # A caller could say which object `self` is.


class Runner:
    def __init__(self, evaluator: Evaluator, settings: Settings, controls: Controls) -> None:
        self._controls = controls
        self._evaluator = evaluator
        self._settings = settings
        # Sites in one function share their callers' frames, and with them all that was worked out there.
        self._enter = cache(Edge.enter)
        self._to_reach = cache(self._conditions_of)

    def run(self, edges: Sequence[Edge], repeaters: Collection[Node]) -> Run | None:
        """None if one of the callers turns out to call something else."""
        self._evaluator.renew_budget()
        top = self._evaluator.open_frame(owner(edges[-1].node), None)
        frames, confirmed = [top], True
        conditions: list[Condition] = []
        for edge, inner in zip(edges[:0:-1], edges[-2::-1], strict=True):
            if (entry := self._enter(edge, frames[0], owner(inner.node))) is None:
                return None
            conditions.append((entry.condition, TRUE))
            confirmed &= entry.certain or edge.distinctive
            frames.insert(0, entry.frame)
        for edge, frame in zip(edges, frames, strict=True):
            conditions += self._to_reach(edge, frame)
        sent, unknowns = self._sent(edges, frames, conditions, repeaters)
        if not sent and len(edges) == 1:  # A site is listed even if we think that it cannot be reached.
            sent, unknowns = self._sent(edges, frames, [], repeaters)
        functions = {top.scope.node, *top.scope.node.node_ancestors()}
        # With nothing sent, it may be the URL or the client that only a caller shows.
        is_open = any(awaits_caller(value, functions) for value in unknowns) if sent else bool(top.parameters_read)
        return Run(tuple(frames), sent, confirmed, is_open, top.scope.receiver in top.parameters_read)

    def _conditions_of(self, edge: Edge, frame: Frame) -> list[Condition]:
        model = next((keyword.value for keyword in edge.node.keywords if keyword.arg == "model"), None)
        # A test that only raises is validation, which a working program passes.
        tests = (*branches_taken(edge.node), *early_exits(edge.node, nodes.Return, nodes.Continue, nodes.Break))
        if model and not variables(model).isdisjoint(variables(*(test for test, _ in tests))):
            frame.eval(model)  # It is needed anyway, and then a test of it is cheap enough to decide.
        return [(self._evaluator.test(test, frame), TRUE if outcome else FALSE) for test, outcome in tests]

    def _sent(
        self, edges: Sequence[Edge], frames: Sequence[Frame], conditions: list[Condition], repeaters: Collection[Node]
    ) -> tuple[tuple[Sent, ...], set[Value]]:
        site, frame = edges[0], frames[0]
        callee, arguments = frame.eval(site.callee), site.arguments(frame)
        declared = self._declared_models(edges)
        unknowns: set[Value] = set()

        models_met: dict[Value, None] = {}
        results_met: dict[Value, None] = {}

        def sent_in(world: World, more: Sequence[Condition] = ()) -> list[Sent] | None:
            if not all(world.assume(test, outcome) for test, outcome in (*more, *conditions)):
                return None
            options = recognise(callee, arguments, world, self._settings.wrappers)
            if options is None:
                return None
            if (name := options.find(*sdks.MODEL)) and literal(options.get(name)) is None:
                models_met[force(options.raw(name))] = None
            made, tasks = [], self._controls.tasks(options.callee, edges, frames)
            for model in [text(name, site.node) for name in declared] or models_under(tasks, options):
                if model:
                    options.set("model", model)
                prefix = Prefix(world, frames[-1], site.node, repeaters)
                made.append(truncated_under(tasks, normalise(options, world, prefix, self._project_marks)))
                unknowns.update(prefix.unknowns, [] if options.sdk.resources else [options.callee])
                results_met.update(dict.fromkeys(prefix.tool_results))
            return made

        found = [sent for made in in_each_world(sent_in) for sent in made]
        for is_chosen in _overlooked(list(models_met), {sent.request.model for sent in found}):
            again = in_each_world(partial(sent_in, more=[(is_chosen, TRUE)]), MAX_SECOND_LOOKS)
            found += next((made for made in again if made[0].request.model), [])
        for is_returned in _unseen_outputs(list(results_met), found):
            again = in_each_world(partial(sent_in, more=[(is_returned, TRUE)]), MAX_SECOND_LOOKS)
            found += [sent for made in again for sent in made if _readers([sent])][:1]
        found = list(dict.fromkeys(found))
        # Where a default names the model, the rules go by that one and not by whatever might override it.
        return tuple([sent for sent in found if sent.request.model] or found), unknowns

    def _declared_models(self, edges: Sequence[Edge]) -> tuple[str, ...]:
        declared = dict(self._settings.site_models)
        keys = (f"{place.file}:{place.function}" for place in (place_of(edge.node) for edge in reversed(edges)))
        return next((declared[key] for key in keys if key in declared), ())

    @cached_property
    def _project_marks(self) -> bool:
        search = self._evaluator.loader.project.search
        return any(role_of(file) != "test" for word in sdks.MARKER_WORDS for file in search("word", word))


def _overlooked(models: Sequence[Value], seen: set[str | None]) -> list[Value]:
    """For each model id that no world came to, the test that it is the one. A long factory can hide a default."""
    missing = {name: model for model in models for name in map(literal, leaves(model)) if name and name not in seen}
    return [_is_named(model, name) for name, model in missing.items()][:MAX_SECOND_LOOKS]


def _unseen_outputs(results: Sequence[Value], found: Sequence[Sent]) -> list[Value]:
    """For each unlimited tool output that no world came to, the test that it is the one. Error texts can hide it."""
    seen = _readers(found) if results else set()
    outputs = ((result, leaf, unlimited_output(leaf)) for result in results for leaf in leaves(result))
    missing = {output[1]: (result, leaf) for result, leaf, output in outputs if output}
    return [_is_option(*where) for reader, where in missing.items() if place_of(reader) not in seen][:MAX_SECOND_LOOKS]


def _readers(found: Sequence[Sent]) -> set[Place | None]:
    return {segment.source for sent in found for segment in sent.request.segments if segment.unlimited}


def _is_option(choice: Value, wanted: Value) -> Value:
    return each(choice, lambda option: TRUE if option is wanted else FALSE)


def _is_named(model: Value, name: str) -> Value:
    return each(model, lambda option: TRUE if literal(option) == name else FALSE)
