"""What `with agent.override(...)` puts in place of an agent's options."""

from collections.abc import Iterator
from typing import NamedTuple

from astroid import nodes

from harnessdoc.analysis import sdks
from harnessdoc.analysis.callers import Resolver
from harnessdoc.analysis.edges import is_untyped
from harnessdoc.analysis.frames import Arguments, overlay
from harnessdoc.analysis.listing import role_of
from harnessdoc.analysis.loader import Loader
from harnessdoc.analysis.references import mentions
from harnessdoc.analysis.source import source_of
from harnessdoc.analysis.syntax import Node, ancestry, is_called, walk, written_path
from harnessdoc.analysis.values import Map, Method, Opaque, Value


class Override(NamedTuple):
    call: Node
    makers: frozenset[Node | None]  # The calls that may have made its agent. None stands for any.
    reaches_out: bool  # It may be in force in code that is not written in its block.


def overridden(callee: Opaque, given: Arguments, method: str) -> Map:
    """The options that are replaced during this call. Where it cannot be told whether one is, that one is unknown."""
    loader, maker = given.frame.evaluator.loader, _maker(callee)
    roles = frozenset(("application", role_of(source_of(given.node).file)))  # A test's stand-in changes only tests.
    known = loader.project.remember((method, roles), lambda: list(_overrides(loader, method, roles)))
    possible = {each.call: each for each in known if maker is None or each.makers & {maker, None}}
    around = [manager for manager in _managers(given.node) if manager in possible]
    replaced = Map({})
    for call, override in possible.items():
        if override.reaches_out and call not in around:
            replaced = overlay(replaced, _unknown(call))
    for call in around:
        is_sure = written_path(call.func.expr) == written_path(getattr(given.node.func, "expr", None))
        is_spelled_out = all(keyword.arg not in (None, *sdks.OVERRIDES_ANYTHING) for keyword in call.keywords)
        replaced = overlay(
            replaced, Arguments(call, given.frame).keywords if is_sure and is_spelled_out else _unknown(call)
        )
    return replaced


def _unknown(call: Node) -> Map:
    names = [keyword.arg for keyword in call.keywords]
    if any(name in (None, *sdks.OVERRIDES_ANYTHING) for name in names):
        return Map({"model": Opaque(), "instructions": Opaque()}, Opaque())
    return Map({name: Opaque() for name in names})


def _managers(node: Node) -> list[Node]:
    """Outermost first."""
    blocks = [(child, parent) for child, parent in ancestry(node) if isinstance(parent, nodes.With)]
    return [
        manager for child, block in reversed(blocks) for manager, _ in block.items if child in _in_force_for(manager)
    ]


def _in_force_for(manager: Node) -> list[Node]:
    """The later managers of its `with`, and the body."""
    managers = [each for each, _ in manager.parent.items]
    return [*managers[managers.index(manager) + 1 :], *manager.parent.body]


def _maker(value: Value) -> Node | None:
    links = value.lineage() if type(value) is Opaque and not is_untyped(value) else ()
    return next((link.node for link in links if link.arguments), None)


def _overrides(loader: Loader, method: str, roles: frozenset[str]) -> Iterator[Override]:
    resolver = Resolver(loader)
    files = (file for file in loader.project.search("attribute", method) if role_of(file) in roles)
    for source in filter(None, map(loader.source, files)):
        for node in mentions(source, method):
            if isinstance(node, nodes.Attribute) and is_called(node) and not node.parent.args:
                agents = [option for option in resolver.options(node) if _may_be_an_agents(option)]
                if agents:
                    yield Override(node.parent, frozenset(map(_maker, agents)), _reaches_out(node.parent, resolver))


def _may_be_an_agents(method: Value) -> bool:
    return type(method) is Opaque and (is_untyped(method) or sdks.owns(method.path))


def _reaches_out(call: Node, resolver: Resolver) -> bool:
    if not isinstance(call.parent, nodes.With):
        return True
    inside = walk(*_in_force_for(call))
    agent = f"{written_path(call.func.expr)}."
    others = [node for node in inside if isinstance(node, nodes.Call) and not written_path(node.func).startswith(agent)]
    callees = (option for node in others for option in resolver.options(node.func))
    handed = (node for other in others for node in (*other.args, *(keyword.value for keyword in other.keywords)))
    return (
        any(isinstance(node, nodes.Yield) for node in inside)
        or not all(map(_runs_no_project_code, callees))
        or any(resolver.functions(node) for node in handed if isinstance(node, nodes.Name | nodes.Attribute))
    )


def _runs_no_project_code(callee: Value) -> bool:
    """A library may call back into the project, as another agent does with its tools."""
    return type(callee) is Method or (type(callee) is Opaque and callee.path.startswith("builtins."))
