"""Things outside a loop's own tests that end or pace it: waits, helpers that raise, retry libraries."""

import re
from collections.abc import Callable, Sequence

from astroid import nodes

from harnessdoc.analysis import sdks
from harnessdoc.analysis.callers import Resolver
from harnessdoc.analysis.frames import Frame
from harnessdoc.analysis.loops.taint import Flows
from harnessdoc.analysis.source import scope_of, source_of, spelling, with_nested
from harnessdoc.analysis.syntax import (
    TRIES,
    Node,
    access,
    ancestry,
    branches_taken,
    contains,
    ends_process,
    handler_around,
    is_called,
    is_ordering,
    last_name,
    uncalled,
    variables,
    walk,
    word_set,
    words,
)
from harnessdoc.analysis.values import ABSENT, NONE, Function, Instance, Opaque, Value, constant, leaves

_WAITS = word_set(
    "input getpass readline recv receive accept listen consume poll dequeue blpop brpop brpoplpush xread xreadgroup "
    "confirm ainput select"
)
# A browser driver's waits that end by themselves, and bring no new input.
_PAUSES = word_set("wait_for_load_state wait_for_navigation wait_for_timeout")
_PROMPTS = frozenset(["ask", "prompt", "prompt_async", "ask_async", "wait", "get_message", "read"])
MAX_HELPER_DEPTH = 2
_QUESTIONS = word_set("should can may within check exceeded continue allow done stop finished exhausted reached limit")
_QUEUES = {"queue", "q", "inbox", "channel", "jobs", "mailbox"}
_BUDGETS = {"budget", "deadline", "quota", "charge", "spend", "tick", "enforce"}
_SHRINKERS = {"pop", "popleft", "popitem", "remove"}
_CONTEXT_METHODS = ("__enter__", "__aenter__", "__exit__", "__aexit__")
_EMPTINESS = re.compile(r"len\(.*\) (?:> 0|>= 1|< 1)")
_COUNTS = re.compile(r"\.(attempt_number|seconds_since_start)\b")  # Of tenacity's state.
# Where each library's retry takes its limit.
_RETRY_LIMITS = {
    "tenacity.retry": ("stop",),
    "tenacity.Retrying": ("stop",),
    "tenacity.AsyncRetrying": ("stop",),
    "backoff.on_exception": ("max_tries", "max_time"),
    "backoff.on_predicate": ("max_tries", "max_time"),
    "retrying.retry": ("stop_max_attempt_number", "stop_max_delay", "stop_func", "stop"),
    "retry.retry": ("tries",),
}


def is_paced_or_limited(body: Sequence[Node], call: Node, resolver: Resolver, depth: int = 0) -> bool:
    """Whether a round waits for something outside, or asks a helper that keeps count."""
    for node in walk(*body):
        if isinstance(node, nodes.Yield) and not isinstance(node.parent, nodes.Expr):
            return True
        if node is call and any(_returns_a_persons_word(own, resolver) for own in resolver.functions(call.func)):
            return True
        if not depth and _consults_limit(node, resolver):
            return True
        # A helper that only sometimes waits does not pace the loop.
        if not isinstance(node, nodes.Call) or node is call or (depth and branches_taken(node)):
            continue
        if waits(node) or words(spelling(node.func)) & _BUDGETS or (not depth and _drains_iterator(node)):
            return True
        own = resolver.functions(node.func) if depth < MAX_HELPER_DEPTH and may_be_own(node.func) else []
        if not own and last_name(node.func) in _PROMPTS and not _is_model_like(node):
            return True
        if any(
            _keeps_count(function, node) or is_paced_or_limited(scope_of(function).node.body, call, resolver, depth + 1)
            for function in own
        ):
            return True
    return False


def _consults_limit(node: Node, resolver: Resolver) -> bool:
    """As `with budget:` and `while not state.exhausted:` do, with no call in view."""
    if isinstance(node, nodes.With):
        held = (manager for manager, _ in node.items if not isinstance(manager, nodes.Call))
        return any(enforces_limit(method) for one in held for method in _methods(one, _CONTEXT_METHODS, resolver))
    if isinstance(node, nodes.Attribute) and isinstance(node.statement(), nodes.While | nodes.If):
        found = _methods(node.expr, [node.attrname], resolver)
        return any("property" in scope_of(method).decorator_names and compares_amount(method) for method in found)
    return False


def _methods(receiver: Node, names: Sequence[str], resolver: Resolver) -> list[Node]:
    classes = (option.cls for option in resolver.options(receiver) if type(option) is Instance)
    members = (resolver.evaluator.objects.class_member(cls, name) for cls in classes for name in names)
    return [member.node for member in members if type(member) is Function and member.node.is_statement]


def _orderings(function: Node) -> list[Node]:
    body = scope_of(function).node.body if isinstance(function, nodes.FunctionDef) else [function.body]
    return list(filter(is_ordering, walk(*body)))


def compares_amount(function: Node) -> bool:
    return any(not _EMPTINESS.fullmatch(node.as_string()) for node in _orderings(function))


def decorator_enforces_limit(function: Node, resolver: Resolver) -> bool:
    named = map(uncalled, scope_of(function).decorators)
    makers = [maker for node in named for maker in resolver.functions_in(node, resolver.frame(function))]
    return any(enforces_limit(scope.node) for scope in with_nested(map(scope_of, makers)) if scope.outer_names)


def withdraws_tools(body: Sequence[Node], is_limit: Callable[[Node], bool]) -> bool:
    """Whether a limit decides if the model gets tools. Once it has none, it cannot ask for another round."""
    passed = (node.value for node in body if isinstance(node, nodes.Keyword) and node.arg in sdks.TOOL_SWITCHES)
    switches = {*sdks.TOOL_SWITCHES, *(value.name for value in passed if isinstance(value, nodes.Name))}
    for branch in body:
        if isinstance(branch, nodes.If | nodes.IfExp) and is_limit(branch.test):
            decided = walk(*branch.body, *branch.orelse) if isinstance(branch, nodes.If) else _given_to(branch)
            if any(_option_named(node) in switches for node in decided):
                return True
    return False


def _given_to(value: Node) -> list[Node]:
    """The keyword, key or variable that gets `value`."""
    parent = value.parent
    if isinstance(parent, nodes.Dict):
        return [key for key, entry in parent.items if entry is value]
    return walk(*parent.targets) if isinstance(parent, nodes.Assign) else [parent]


def _option_named(node: Node) -> object:
    if isinstance(node, nodes.Keyword | nodes.Const):
        return node.arg if isinstance(node, nodes.Keyword) else node.value
    return last_name(node) if isinstance(node, nodes.AssignName | nodes.AssignAttr) else None


def _returns_a_persons_word(function: Node, resolver: Resolver) -> bool:
    def asks(call: Node) -> bool:
        helpers = resolver.functions(call.func) if may_be_own(call.func) else []
        calls = (call, *(inner for helper in helpers for inner in scope_of(helper).calls))
        return any(last_name(each.func) == "input" for each in calls)

    scope = scope_of(function)
    answers = (Flows(function.body, call) for call in scope.calls if asks(call))
    return any(flows.follows_reply(jump) for flows in answers for jump in scope.returns)


def waits(call: Node) -> bool:
    name = last_name(call.func)
    if name == "get" and isinstance(call.func, nodes.Attribute):
        return not call.args or bool(words(last_name(call.func.expr)) & _QUEUES)
    return (
        name in _WAITS
        or (name.startswith(("recv_", "receive_", "wait_for_")) and name not in _PAUSES)
        or (name.endswith("_input") and not call.args)
        or (name == "interrupt" and bool(call.args))  # LangGraph's, which puts its argument to a person.
    )


def shrinks(node: Node) -> bool:
    return isinstance(node, nodes.Delete) or (last_name(node) in _SHRINKERS and is_called(node))


def _drains_iterator(call: Node) -> bool:
    """`next` with no default raises when the iterator runs out."""
    return last_name(call.func) in ("next", "anext") and len(call.args) == 1 and isinstance(call.args[0], nodes.Name)


def _keeps_count(helper: Node, call: Node) -> bool:
    if isinstance(call.parent.parent if isinstance(call.parent, nodes.Await) else call.parent, nodes.Expr | nodes.With):
        return enforces_limit(helper)
    return bool(words(helper.name) & _QUESTIONS and _orderings(helper))


def _is_model_like(call: Node) -> bool:
    """`ask` and `prompt` name wrappers as often as they name waits, and `read` is a wait only on a stream."""
    receiver = words(last_name(getattr(call.func, "expr", None)))
    if last_name(call.func) == "read":
        return not receiver & {"stdin", "reader", "sock", "socket", "stream", "serial"}
    return bool(receiver & {"llm", "model", "agent", "client"})


def may_be_own(callee: Node) -> bool:
    return isinstance(callee, nodes.Name) or (
        isinstance(callee, nodes.Attribute) and callee.attrname not in _PLAIN_METHODS
    )


_PLAIN_METHODS = frozenset((*dir(str), *dir(list), *dir(dict), "info", "debug", "warning", "error", "sleep"))


def enforces_limit(function: Node) -> bool:
    """It raises when a stored count or amount passes a bound, or it keeps a count and compares it with one."""
    body = walk(*scope_of(function).node.body)
    steps = (node.target for node in body if isinstance(node, nodes.AugAssign) and isinstance(node.value, nodes.Const))
    counts = {access(target)[0] for target in steps if isinstance(target, nodes.AssignAttr)}
    for node in body:
        if counts and is_ordering(node) and variables(node) & counts:
            return True
        last = node.body[-1] if isinstance(node, nodes.If) else None
        if _asserts_of_self(node) or (last and (isinstance(last, nodes.Raise) or ends_process(last))):
            compared = filter(is_ordering, walk(node.test))
            if not handler_around(node) and any("status" not in words(inner.as_string()) for inner in compared):
                return True
    return False


def _asserts_of_self(statement: Node) -> bool:
    """Other assertions check the arguments."""
    return isinstance(statement, nodes.Assert) and any(path[0] == "self" for path in variables(statement.test))


def retries_without_stop(decorator: Value, call: Node) -> str | None:
    """The library's name, if `decorator` is its retry with no limit and a failure of `call` can reach it."""
    value = leaves(decorator)[0]
    if type(value) is not Opaque or (limits := _RETRY_LIMITS.get(value.path.removesuffix("()"))) is None:
        return None
    if value.arguments is not None and (
        value.arguments.keywords.rest is not None or any(_limits(value.arguments.get(None, name)) for name in limits)
    ):
        return None
    condition = value.arguments.get(None, "retry") if value.arguments else None
    if type(condition) is Function and _COUNTS.search(source_of(condition.node).text_of(condition.node)):
        return None
    if value.name != "on_predicate" and _is_swallowed(call):
        return None
    return value.path.partition(".")[0]


def is_given_a_stop(uses: Sequence[Node], resolver: Resolver) -> bool:
    """Whether tenacity's `f.retry_with(stop=...)` is every use of `f`, or `f.retry.stop = ...` is one of them."""

    def limits(value: Node) -> bool:
        return _limits(resolver.frame(value).eval(value))

    def is_copy_with_stop(use: Node) -> bool:
        is_copy = last_name(use.parent) == "retry_with" and is_called(use.parent)
        return is_copy and any(word.arg in ("stop", None) and limits(word.value) for word in use.parent.parent.keywords)

    stops = (use.parent.parent for use in uses if last_name(use.parent) == "retry")
    assigned = (stop.parent for stop in stops if isinstance(stop, nodes.AssignAttr) and stop.attrname == "stop")
    is_set = any(isinstance(statement, nodes.Assign) and limits(statement.value) for statement in assigned)
    return is_set or (bool(uses) and all(map(is_copy_with_stop, uses)))


def sdks_caught(decorator: Node, frame: Frame) -> frozenset[str]:
    """The SDKs whose exceptions a retry decorator names. Empty if it may catch any other."""
    named = (node for node in walk(decorator) if last_name(node).endswith(("Error", "Exception", "Timeout")))
    packages = {getattr(frame.eval(node), "path", "").partition(".")[0] for node in named}
    return frozenset(packages if packages <= {"anthropic", "openai"} else ())


def _limits(given: Value) -> bool:
    return any(
        option is not ABSENT
        and option is not NONE
        and constant(option) != -1
        and getattr(option, "name", "") != "stop_never"
        for option in leaves(given)
    )


def _is_swallowed(call: Node) -> bool:
    for _, parent in ancestry(call):
        if isinstance(parent, TRIES) and any(contains(statement, call) for statement in parent.body):
            catches_all = any(
                handler.type is None or last_name(handler.type) == "Exception" for handler in parent.handlers
            )
            if catches_all and not any(isinstance(node, nodes.Raise) for node in walk(*parent.handlers)):
                return True
    return False
