"""How a caller ends a loop from outside: with a timeout or an alarm, or by taking only so much from a generator."""

from collections.abc import Iterator, Sequence

from astroid import nodes

from harnessdoc.analysis.callers import Resolver
from harnessdoc.analysis.loops.limits import may_be_own
from harnessdoc.analysis.source import scope_of, source_of, with_nested
from harnessdoc.analysis.syntax import JUMPS, Node, ancestry, block_of, is_ordering, last_name, owner, uncalled, walk
from harnessdoc.analysis.values import Function, Instance

_TIMEOUTS = {"timeout", "timeout_at", "fail_after", "move_on_after", "wait_for"}
_KILLS = ("terminate", "kill")  # Of the process that runs it.
_ALARMS = {"signal.alarm": 0, "signal.setitimer": 1}  # Each with the position of its delay.


def is_under_timeout(node: Node) -> bool:
    uses = _with_later_uses(node)
    is_killed = any(last_name(use.parent) in _KILLS for use in uses)
    return is_killed or any(map(_is_timed, uses)) or any(map(_sets_time_limit, scope_of(owner(node)).decorators))


def _sets_time_limit(decorator: Node) -> bool:
    options = (keyword.arg or "" for keyword in getattr(decorator, "keywords", ()))
    return last_name(getattr(decorator, "func", None)) in _TIMEOUTS or any("time_limit" in name for name in options)


def is_under_alarm(node: Node, resolver: Resolver) -> bool:
    """Whether a timer signal is pending when `node` starts. One that is set inside a loop limits only a round."""
    search = resolver.evaluator.loader.project.search
    if not any(search("word", name.partition(".")[2]) for name in _ALARMS):
        return False
    holder = owner(node)
    managers = [item for _, parent in ancestry(node) if isinstance(parent, nodes.With) for item, _ in parent.items]
    decorators = scope_of(holder).decorators
    wrappers = [
        *(function for manager in managers for function in _entered(manager, resolver)),
        *(maker for each in decorators for maker in resolver.functions_in(uncalled(each), resolver.frame(holder))),
    ]
    calls = (call for scope in with_nested(map(scope_of, wrappers)) for call in scope.calls)
    if any(_arms(call, resolver) for call in calls):
        return True
    earlier = [*source_of(node).module.body] if isinstance(holder, nodes.FunctionDef) else []
    for child, _ in reversed(list(ancestry(node))):
        earlier += block_of(child)[: block_of(child).index(child)] if child.is_statement else ()
    settings = [arms for call in _with_helpers(earlier, resolver) if (arms := _arms(call, resolver)) is not None]
    return bool(settings) and settings[-1]


def _entered(manager: Node, resolver: Resolver) -> list[Node]:
    """The generator or the `__enter__` that `with manager:` runs."""
    made = resolver.options(manager)
    methods = (resolver.evaluator.attribute(one, "__enter__") for one in made if type(one) is Instance)
    entering = [method.node for method in methods if type(method) is Function]
    return entering or resolver.functions(uncalled(manager))


def _with_helpers(statements: Sequence[Node], resolver: Resolver) -> Iterator[Node]:
    """The calls that are made for their effect, each followed by those of the function that it calls."""
    for node in walk(*statements):
        if isinstance(node, nodes.Call) and isinstance(node.parent, nodes.Expr) and may_be_own(node.func):
            yield node
            yield from (call for helper in resolver.functions(node.func) for call in scope_of(helper).calls)


def _arms(call: Node, resolver: Resolver) -> bool | None:
    """True if it sets an alarm, False if it cancels one, and None if it does neither."""
    position = _ALARMS.get(f"signal.{last_name(call.func)}")
    if position is None or not any(getattr(one, "path", "") in _ALARMS for one in resolver.options(call.func)):
        return None
    return not any(isinstance(delay, nodes.Const) and not delay.value for delay in call.args[position : position + 1])


def is_cut_short(loop: Node, call: Node) -> bool:
    """Whether `loop` yields, and the code around `call` stops taking from its generator after some count."""
    return any(map(loop.parent_of, scope_of(owner(loop)).yields)) and any(map(_takes_few, _with_later_uses(call)))


def _with_later_uses(node: Node) -> list[Node]:
    """`node`, and the reads of the variable that holds its task, process or generator."""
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
