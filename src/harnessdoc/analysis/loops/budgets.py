"""`with` blocks that end whatever runs inside them: timeouts, and harness runs that have a budget."""

from astroid import nodes

from harnessdoc.analysis import files
from harnessdoc.analysis.callers import Resolver
from harnessdoc.analysis.containers import lookup
from harnessdoc.analysis.frames import Arguments
from harnessdoc.analysis.syntax import Node, ancestry, last_name
from harnessdoc.analysis.values import ABSENT, FilePath, Map, Opaque, Value, force, literal

_TIMEOUTS = {"timeout", "timeout_at", "fail_after", "move_on_after", "wait_for"}


def is_under_budget(node: Node, resolver: Resolver) -> bool:
    for child, parent in ancestry(node):
        if isinstance(parent, nodes.Call) and last_name(parent.func) in _TIMEOUTS and child is not parent.func:
            return True
        managers = [manager for manager, _ in parent.items] if isinstance(parent, nodes.With) else []
        for call in (manager for manager in managers if isinstance(manager, nodes.Call)):
            name = last_name(call.func)
            if name in _TIMEOUTS or (name == "run" and any(_has_budget(run) for run in resolver.options(call))):
                return True
    return False


def _has_budget(run: Value) -> bool:
    """A run whose file or task cannot be read may have one."""
    if type(run) is not Opaque or run.arguments is None:
        return False
    loading = next((link.arguments for link in run.lineage() if link.path == "harnessdoc.load()"), None)
    if loading is None:
        return "harness" in run.path.lower()
    settings, task = _settings(loading), run.arguments.get(0, "task")
    if type(settings) is not Map or literal(task) is None or settings.entries.keys() & {"extends", "environments"}:
        return True
    tasks = force(settings.entries.get("tasks", ABSENT))
    own = lookup(tasks, task) if type(tasks) is Map else ABSENT
    layers = [own, *(force(layer) for name, layer in settings.entries.items() if name != "tasks")]
    return any(type(layer) is Map and "budget" in layer.entries for layer in layers)


def _settings(loading: Arguments) -> Value:
    path = files.join([loading.get(0, "path", default=FilePath("harness.yaml"))])
    return files.parse(path, "yaml", loading.frame)
