"""Frames for functions that are looked at without a caller, and what can be said of their parameters."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from astroid import nodes

from harnessdoc.analysis import sdks
from harnessdoc.analysis.calls import default_of
from harnessdoc.analysis.choices import any_of, choose
from harnessdoc.analysis.frames import Arguments, Frame
from harnessdoc.analysis.library import option_names
from harnessdoc.analysis.source import scope_of, source_of
from harnessdoc.analysis.strings import with_default
from harnessdoc.analysis.syntax import Node, last_name, owner, written_path
from harnessdoc.analysis.values import Class, Function, Instance, Map, Opaque, Root, Value, settle

if TYPE_CHECKING:
    from harnessdoc.analysis.callers import CallGraph
    from harnessdoc.analysis.evaluator import Evaluator

MAX_CALLERS = 12
MAX_LOOKUP_DEPTH = 5
_GENERIC = {"builtins", "typing", "collections", "pathlib", "datetime", "enum", "pandas"}


class Entries:
    def __init__(self, evaluator: Evaluator, graph: CallGraph | None) -> None:
        self._evaluator = evaluator
        self._graph = graph
        self._frames: dict[tuple[Node, int | None], Frame] = {}
        self._instances: dict[tuple[Node, int], Value] = {}

    def frame(self, node: Node, depth: int | None = 1) -> Frame:
        """With a `depth`, parameters hold whatever the callers pass. With None they stay open, for a route to fill."""
        if isinstance(node, nodes.ClassDef):
            return self._evaluator.objects.body_frame(self.class_of(node))
        if isinstance(node, nodes.Module):
            depth = None
        if (node, depth) not in self._frames:
            if isinstance(node, nodes.Module):
                frame = Frame(self._evaluator, scope_of(node), None, once=True)
            else:
                parameter = partial(self.parameter, node, depth)
                frame = Frame(self._evaluator, scope_of(node), self.frame(owner(node), depth), parameter)
            self._frames[node, depth] = frame
        return self._frames[node, depth]

    def class_of(self, node: Node) -> Class:
        outer = self.frame(owner(node))
        cls: Class = outer.memo.setdefault(node, Class(node, outer))
        return cls

    def handed(self, function: Function, root: Root = Root.PARAMETER) -> Frame:
        """For a function whose closure and receiver are known, and whose caller is not."""
        scope = scope_of(function.node)

        def parameter(name: str) -> Value:
            if function.receiver and name == scope.receiver:
                return function.receiver
            return self.parameter(function.node, None, name, root)

        return Frame(self._evaluator, scope, function.closure, parameter, once=root is not Root.PARAMETER)

    def parameter(self, function: Node, depth: int | None, name: str, root: Root = Root.PARAMETER) -> Value:
        scope = scope_of(function)
        if name == scope.receiver:
            cls = self.class_of(function.parent.frame())
            return cls if "classmethod" in scope.decorator_names else self.any_instance(cls, depth or 0)
        if depth is not None and (passed := self._passed(function, depth, name)) is not None:
            return passed
        is_setup = depth is not None or function.name == "__init__" or scope.decorator_names & {"command", "option"}
        annotation = _annotation(function, name)
        has_few_values = last_name(getattr(annotation, "value", annotation)) in ("bool", "Literal")
        default = default_of(function, name)
        is_setting = isinstance(default, nodes.Const) and bool(default.value)  # Input has no default, or an empty one.
        root = Root.UNKNOWN if is_setup or has_few_values or is_setting else root
        given = Opaque(f"?{name}", root=root, node=function)
        if name == function.args.kwarg:
            return Map({}, given)
        outer = self.frame(owner(function))
        for option in (
            Arguments(node, outer) for node in scope.decorators if last_name(getattr(node, "func", None)) == "option"
        ):
            if name in option_names(option):
                return with_default(given, option.get(None, "default"))
        typed = self._of_type(annotation, outer, given) or given
        return typed if default is None else choose(given, [outer.eval(default), typed])

    def _passed(self, function: Node, depth: int, name: str) -> Value | None:
        if self._graph is None or depth >= MAX_LOOKUP_DEPTH:
            return None
        if (function, depth, "entered") not in (memo := self.frame(function, depth).memo):
            self._evaluator.forgo_in_test()
            edges = self._graph.application_callers(function)[:MAX_CALLERS]
            entered = (edge.enter(self.frame(owner(edge.node), depth + 1), function) for edge in edges)
            memo[function, depth, "entered"] = [
                entry.frame for entry in entered if entry and (entry.certain or entry.edge.distinctive)
            ]
        frames = memo[function, depth, "entered"]
        return choose((function, depth), [frame.parameter(name) for frame in frames]) if frames else None

    def sdk_object(self, annotation: Node, outer: Frame) -> Value | None:
        """An object of the annotated type, if that is imported from an SDK."""
        binders = source_of(annotation).module.locals.get(written_path(annotation).partition(".")[0], ())
        packages = (getattr(binder, "modname", None) or getattr(binder, "names", [[""]])[0][0] for binder in binders)
        return self._of_type(annotation, outer, Opaque()) if any(map(sdks.owns, packages)) else None

    def _of_type(self, annotation: Node, outer: Frame, given: Opaque) -> Value | None:
        if isinstance(annotation, nodes.BinOp):
            return self._of_type(annotation.left, outer, given)
        if isinstance(annotation, nodes.Subscript):
            if last_name(annotation.value) not in ("Optional", "Annotated"):
                return None
            return self._of_type(getattr(annotation.slice, "elts", [annotation.slice])[0], outer, given)
        if isinstance(annotation, nodes.Const) and str(annotation.value).isidentifier() and annotation.value:
            kind = self._evaluator.imports.global_value(annotation.root().source, annotation.value)
        elif isinstance(annotation, nodes.Name | nodes.Attribute):
            kind = outer.eval(annotation)
        else:
            return None
        if type(kind) is Class:
            blank = Arguments(annotation, outer, [], Map({}, given))
            made = self._evaluator.objects.construct(kind, blank, exact=False)
            return self._evaluator.objects.aged(made) if type(made) is Instance else None
        if type(kind) is Opaque and kind.path.partition(".")[0] not in _GENERIC and not kind.path.startswith("?"):
            return Opaque(f"{kind.path}()", root=given.root, node=given.node)
        return None

    def any_instance(self, cls: Class, depth: int = 0) -> Value:
        """`self`: any object that the project makes of the class or of a subclass, at any time in its life."""
        return settle(
            self._instances, (cls.node, depth), lambda: self._evaluator.objects.aged(any_of(self._made(cls, depth)))
        )

    def _made(self, cls: Class, depth: int) -> list[Value]:
        objects, graph = self._evaluator.objects, self._graph if depth < MAX_LOOKUP_DEPTH else None
        made: list[Value] = []
        for edge in graph.application_callers(cls.node)[:MAX_CALLERS] if graph else ():
            arguments = edge.arguments(self.frame(owner(edge.node), depth + 1))
            made.append(objects.construct(cls, arguments, exact=False))
        for subclass in graph.subclasses(cls.node)[:MAX_CALLERS] if graph else ():
            made += self._made(self.class_of(subclass), depth + 1)
        if not made:
            blank = Arguments(cls.node, cls.closure, [], Map({}, Opaque("?settings")))
            made.append(objects.construct(cls, blank, exact=False))
        return made[: 2 * MAX_CALLERS]


def _annotation(function: Node, name: str) -> Node | None:
    signature = function.args
    parameters = (*signature.posonlyargs, *signature.args, *signature.kwonlyargs)
    annotations = (*signature.posonlyargs_annotations, *signature.annotations, *signature.kwonlyargs_annotations)
    return next((kind for parameter, kind in zip(parameters, annotations, strict=True) if parameter.name == name), None)
