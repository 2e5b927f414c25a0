"""Cache markers that are written through a name which the evaluator does not tie to the request."""

from astroid import nodes

from harnessdoc.analysis.scope import Event, Scope, changes_in_place
from harnessdoc.analysis.source import source_of
from harnessdoc.analysis.syntax import Node, last_name, per_node

_MARKER = "cache_control"


@per_node
def marks_through_alias(holder: Node) -> bool:
    """As a nested function or a comprehension can, or a statement whose block is in a list already."""
    return any(
        not scope.binds(name) or _is_contained_before(name, event, scope)
        for scope in source_of(holder).scopes_with(_MARKER, holder)
        for name, events in scope.events.items()
        for event in events
        if changes_in_place(event) and _MARKER in event.node.statement().as_string()
    )


def _is_contained_before(name: str, change: Event, scope: Scope) -> bool:
    earlier = (use.parent for use in scope.references.get(name, ()) if use.lineno < change.node.lineno)
    return any(
        isinstance(parent, nodes.List | nodes.Tuple | nodes.Dict)
        or last_name(getattr(parent, "func", None)) in ("append", "insert")
        for parent in earlier
    )
