"""Timeouts, which end whatever runs inside them."""

from astroid import nodes

from harnessdoc.analysis.syntax import Node, ancestry, last_name

_TIMEOUTS = {"timeout", "timeout_at", "fail_after", "move_on_after", "wait_for"}


def is_under_timeout(node: Node) -> bool:
    for child, parent in ancestry(node):
        if isinstance(parent, nodes.Call) and last_name(parent.func) in _TIMEOUTS and child is not parent.func:
            return True
        managers = [manager for manager, _ in parent.items] if isinstance(parent, nodes.With) else []
        if any(isinstance(manager, nodes.Call) and last_name(manager.func) in _TIMEOUTS for manager in managers):
            return True
    return False
