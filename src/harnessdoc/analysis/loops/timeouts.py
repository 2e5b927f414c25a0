"""How a caller ends a loop from outside: with a timeout, or by taking only so much from a generator."""

from astroid import nodes

from harnessdoc.analysis.source import scope_of
from harnessdoc.analysis.syntax import JUMPS, Node, ancestry, is_ordering, last_name, owner, walk

_TIMEOUTS = {"timeout", "timeout_at", "fail_after", "move_on_after", "wait_for"}


def is_under_timeout(node: Node) -> bool:
    return any(map(_is_timed, _with_later_uses(node))) or any(map(_sets_time_limit, scope_of(owner(node)).decorators))


def _sets_time_limit(decorator: Node) -> bool:
    options = (keyword.arg or "" for keyword in getattr(decorator, "keywords", ()))
    return last_name(getattr(decorator, "func", None)) in _TIMEOUTS or any("time_limit" in name for name in options)


def is_cut_short(loop: Node, call: Node) -> bool:
    """Whether `loop` yields, and the code around `call` stops taking from its generator after some count."""
    return any(map(loop.parent_of, scope_of(owner(loop)).yields)) and any(map(_takes_few, _with_later_uses(call)))


def _with_later_uses(node: Node) -> list[Node]:
    """`node`, and the reads of the variable that holds its task or generator."""
    is_started = last_name(getattr(node.parent, "func", None)) in ("create_task", "ensure_future")
    statement = node.parent.parent if is_started else node.parent
    name = last_name(statement.targets[0]) if isinstance(statement, nodes.Assign) else ""
    return [node, *(scope_of(owner(node)).references.get(name, ()) if name else ())]


def _takes_few(generator: Node) -> bool:
    for child, parent in ancestry(generator):
        if isinstance(parent, nodes.Call) and last_name(parent.func) in ("islice", "zip"):
            return True
        if isinstance(parent, nodes.For) and child is parent.iter:
            exits = (
                node for node in walk(*parent.body) if isinstance(node, nodes.If) and isinstance(node.body[-1], JUMPS)
            )
            return any(map(is_ordering, walk(*(branch.test for branch in exits))))
    return False


def _is_timed(node: Node) -> bool:
    for child, parent in ancestry(node):
        if isinstance(parent, nodes.Call) and last_name(parent.func) in _TIMEOUTS and child is not parent.func:
            return True
        managers = [manager for manager, _ in parent.items] if isinstance(parent, nodes.With) else []
        if any(isinstance(manager, nodes.Call) and last_name(manager.func) in _TIMEOUTS for manager in managers):
            return True
    return False
