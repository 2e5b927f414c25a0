"""Whether a loop sends each request soon after the reply to the one before. In doubt, it does not.

A cache entry can be read only once its first reply has begun, and it expires in minutes. So requests that leave
together, or far apart, all pay for a write.
"""

import ast

from harnessdoc.callsite import Loop, Request
from harnessdoc.fixes.document import last_name
from harnessdoc.fixes.draft import Draft
from harnessdoc.results import Place

_FANS_OUT = (
    *("gather", "create_task", "ensure_future", "as_completed", "start_soon", "run_in_executor"),
    *("submit", "Thread", "Process", "apply_async", "imap", "imap_unordered", "starmap", "thread_map", "Parallel"),
    *("spawn", "delay", "add_task"),
)
_LONGEST_PAUSE = 60  # Seconds.


def sends_in_turn(loop: Loop, request: Request, draft: Draft) -> bool:
    if loop.most_rounds == 1:
        return False
    if loop.grows_history or loop.only_model_ends_it:  # Each round needs the last reply.
        return True
    statement = draft.document(loop.place.file).node_at(loop.place)
    if statement is None or isinstance(statement, ast.AsyncFor | ast.While):  # These may wait for hours.
        return False
    # A retry loop mostly runs once.
    may_leave = any(isinstance(node, ast.Return | ast.Break) for node in ast.walk(statement))
    if not loop.one_request_per_item and (may_leave or not isinstance(statement, ast.For)):
        return False
    return _waits_for_each_reply(loop, request, draft)


def _waits_for_each_reply(loop: Loop, request: Request, draft: Draft) -> bool:
    is_coroutine = False
    for place in route_up_to(loop, request):
        document = draft.document(place.file)
        call = document.node_at(place)
        if call is None or (is_coroutine and not isinstance(document.parent(call), ast.Await)):
            return False
        scope = document.scope(call)
        if isinstance(scope, ast.Lambda) or any(map(_breaks_the_pace, ast.walk(scope))):
            return False
        is_coroutine = isinstance(scope, ast.AsyncFunctionDef)
    return True


def route_up_to(loop: Loop, request: Request) -> tuple[Place, ...]:
    """The site and its callers, as far as the function that holds the loop."""
    functions = [(place.file, place.function) for place in request.route]
    holder = loop.place.file, loop.place.function
    return request.route[: functions.index(holder) + 1] if holder in functions else request.route


def _breaks_the_pace(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Attribute(attr="map")):  # A pool's, unlike the built-in one.
            return True
        case ast.Call(func=function, args=[ast.Constant(value=int(seconds) | float(seconds))]) if (
            last_name(function) == "sleep"
        ):
            return seconds > _LONGEST_PAUSE
        case ast.Call(func=function):
            return last_name(function) in (*_FANS_OUT, "sleep", "input")
    return False
