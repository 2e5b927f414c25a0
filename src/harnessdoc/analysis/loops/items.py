"""Loops over collections: how many rounds there are, whether they are independent, and whether anyone waits."""

import re
from collections.abc import Sequence

from astroid import nodes

from harnessdoc.analysis.containers import items_of
from harnessdoc.analysis.edges import MAPS, mapped_over
from harnessdoc.analysis.frames import Frame
from harnessdoc.analysis.listing import role_of
from harnessdoc.analysis.loops.taint import Flows, overlaps
from harnessdoc.analysis.provenance import is_reply
from harnessdoc.analysis.source import scope_of, source_of
from harnessdoc.analysis.syntax import (
    COMPREHENSIONS,
    Node,
    branches_taken,
    is_called,
    jumps_of,
    last_name,
    variables,
    word_set,
    words,
)
from harnessdoc.analysis.values import Opaque, Seq, Splice, Value, constant, leaves

FEW_ROUNDS = 20
_OFFLINE_PATHS = word_set(
    "job jobs backfill backfills etl cron nightly scheduled script scripts dataset datasets eval evals dags offline"
)
_OFFLINE_FUNCTIONS = frozenset(["backfill", "etl", "cron", "nightly", "offline"])
_SCHEDULERS = frozenset(["shared_task", "periodic_task", "scheduled_job", "dag", "flow", "asset", "cron"])
_SERVERS = word_set("get post put patch delete route websocket api_view tool function_tool on_message message_handler")
_DATASETS = frozenset(["read_csv", "read_parquet", "read_json", "read_excel", "read_sql", "DictReader", "load_dataset"])


def collection_of(loop: Node) -> Node | None:
    if isinstance(loop, nodes.For):
        return loop.iter
    if isinstance(loop, COMPREHENSIONS):
        return loop.generators[0].iter
    return mapped_over(loop) if isinstance(loop, nodes.Call) and last_name(loop.func) in MAPS else None


def most_rounds(collection: Node, frame: Frame) -> int | None:
    counts = [_size(option) for option in leaves(frame.eval(collection))]
    return None if None in counts else max(filter(None, counts), default=0)


def _size(value: Value) -> int | None:
    if type(value) is Opaque and value.path == "builtins.range()" and value.arguments:
        bounds = [constant(leaves(bound)[0]) for bound in value.arguments.positional]
        return (
            len(range(*bounds))
            if all(type(bound) is int for bound in bounds) and 0 < len(bounds) < 4 and bounds[2:] != [0]
            else None
        )
    if type(value) is Opaque and (found := re.fullmatch(r"\?\[:(\d+)\]", value.path)):
        return int(found[1])
    if type(value) is Opaque and any(map(is_reply, value.lineage())):
        return 1  # Too few to count on more: a reply seldom holds several blocks or tool calls.
    total = 0
    for item in items_of(value, None):
        runs = leaves(item.value) if type(item) is Splice else [Seq([item])]
        sizes = [len(run.items) for run in runs if type(run) is Seq and run.exact]
        if len(sizes) < len(runs) or getattr(item, "loop", None):
            return None
        total += max(sizes)
    return total


def rounds_are_independent(loop: Node, call: Node) -> bool:
    """Each round's request is made from its item, and from no earlier reply."""
    if not isinstance(loop, nodes.For):
        return not isinstance(loop, COMPREHENSIONS) or overlaps(
            variables(call), variables(*(each.target for each in loop.generators))
        )
    flows = Flows(loop.body, call)
    stops = [*jumps_of(loop, nodes.Break), *(node for node in flows.nodes if isinstance(node, nodes.Return))]
    if isinstance(call.statement(), nodes.Return):
        return False
    # Leaving after a reply makes it a retry or a search.
    if any(
        stop.lineno >= call.statement().lineno
        and all(map(flows.follows_reply, (test for test, _ in branches_taken(stop, loop))))
        for stop in stops
    ):
        return False
    return overlaps(flows.inputs, variables(loop.target)) and not overlaps(
        flows.inputs, flows.from_reply - _rebound_before(flows, call)
    )


def _rebound_before(flows: Flows, call: Node) -> set[tuple[str, ...]]:
    """Variables that each round sets afresh before it calls, such as the item itself."""
    fresh = (
        targets
        for targets, value in flows.moves
        if value.end_lineno < call.lineno and isinstance(value.parent, nodes.Assign) and not flows.follows_reply(value)
    )
    loop = next(
        node for node in call.node_ancestors() if isinstance(node, nodes.For) and node.body[0] in flows.nodes[:1]
    )
    return {path for targets in fresh for path in targets} | variables(loop.target, loop.iter)


def offline_because(holders: Sequence[Node]) -> str | None:
    """`holders` are the function with the loop and its callers."""
    functions = [scope_of(node) for node in holders if isinstance(node, nodes.FunctionDef)]
    calls = {
        name
        for holder in holders
        for name in (*_DATASETS, "input")
        if name in scope_of(holder).references and any(map(is_called, scope_of(holder).references[name]))
    }
    sources = [source_of(holder) for holder in holders]
    if (
        any(scope.decorator_names & _SERVERS or "request" in scope.parameters for scope in functions)
        or "input" in calls
    ):
        return None
    if any(source.lines_holding(f"import {toolkit}") for source in sources for toolkit in ("streamlit", "gradio")):
        return None
    for scope in functions:
        if scope.decorator_names & _SCHEDULERS or words(scope.node.name) & _OFFLINE_FUNCTIONS:
            return f"`{scope.node.name}` is a job"
    for source in sources:
        if found := words(source.file) & _OFFLINE_PATHS:
            return f'its path says "{min(found)}"'
    is_script = isinstance(holders[-1], nodes.Module)
    # An application can have a package or module named for evaluation, but does not run it as a script.
    if any(role_of(source.file) == "eval" and (is_script or source.lines_holding("__main__")) for source in sources):
        return "it is an eval"
    if calls & _DATASETS and is_script:
        return "it is a script over a data set"
    return None
