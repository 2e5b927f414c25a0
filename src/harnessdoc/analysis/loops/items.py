"""Loops over collections: how many rounds there are, whether they are independent, and whether anyone waits."""

import re
from collections.abc import Iterator, Sequence

from astroid import nodes

from harnessdoc.analysis.containers import items_of
from harnessdoc.analysis.edges import MAPS, mapped_over
from harnessdoc.analysis.frames import Frame
from harnessdoc.analysis.listing import role_of
from harnessdoc.analysis.loops.taint import Flows, overlaps
from harnessdoc.analysis.provenance import is_reply
from harnessdoc.analysis.source import scope_of, source_of, spelling
from harnessdoc.analysis.syntax import (
    COMPREHENSIONS,
    Node,
    Path,
    access,
    ancestry,
    branches_taken,
    contains,
    is_called,
    jumps_of,
    last_name,
    owner,
    per_node,
    variables,
    walk,
    word_set,
    words,
    written_path,
)
from harnessdoc.analysis.values import Class, Opaque, Seq, Splice, Value, constant, leaves

FEW_ROUNDS = 20
_OFFLINE_PATHS = word_set(
    "job jobs backfill backfills etl cron nightly scheduled dataset datasets eval evals dags offline"
)
_SCRIPTS_FOLDER = re.compile(r"(?<![a-z])(scripts?)/")  # In a file's name, a script is as often a screenplay.
_OFFLINE_FUNCTIONS = frozenset(["backfill", "etl", "cron", "nightly", "offline"])
_SCHEDULERS = frozenset(["shared_task", "periodic_task", "scheduled_job", "dag", "flow", "asset", "cron"])
_SERVERS = word_set("get post put patch delete route websocket api_view tool function_tool on_message message_handler")
_DATASETS = frozenset(["read_csv", "read_parquet", "read_json", "read_excel", "read_sql", "DictReader", "load_dataset"])
_PROGRESS_BARS = word_set("tqdm track")
_ARRIVALS = word_set("receive consume listen poll subscribe watch")
_SAME_SIZE = word_set("enumerate reversed zip")
_CUTS = word_set("head tail sample limit take islice nlargest nsmallest most_common")
_LIMITS = ("limit", "max_count", "max_results", "max_items", "nrows", "top_k")
_LISTINGS = word_set("listdir iterdir glob rglob readlines")
_AGENT_RUNS = ("invoke", "ainvoke", "stream", "astream")
_RECORD_FILES = word_set("json.load jsonlines.open pickle.load")


def collection_of(loop: Node) -> Node | None:
    if isinstance(loop, nodes.For):
        return loop.iter
    if isinstance(loop, COMPREHENSIONS):
        return loop.generators[0].iter
    return mapped_over(loop) if isinstance(loop, nodes.Call) and last_name(loop.func) in MAPS else None


def most_rounds(collection: Node, frame: Frame) -> int | None:
    while isinstance(collection, nodes.Call) and last_name(collection.func) in _SAME_SIZE and collection.args:
        collection = collection.args[0]
    counts = [_size(option, frame) for option in leaves(frame.eval(collection))]
    return None if None in counts else max(filter(None, counts), default=0)


def _size(value: Value, frame: Frame) -> int | None:
    if type(value) is Opaque and value.path == "builtins.range()" and value.arguments:
        bounds = [constant(leaves(bound)[0]) for bound in value.arguments.positional]
        return (
            len(range(*bounds))
            if all(type(bound) is int for bound in bounds) and 0 < len(bounds) < 4 and bounds[2:] != [0]
            else None
        )
    if type(value) is Class:  # An Enum.
        return sum(isinstance(statement, nodes.Assign) for statement in value.node.body)
    if type(value) is Opaque and (sizes := [size for link in value.lineage() if (size := _cut_to(link))]):
        return min(sizes)
    if type(value) is Opaque and any(map(is_reply, value.lineage())):
        return 1  # Too few to count on more: a reply seldom holds several blocks or tool calls.
    total = 0
    for item in items_of(value, None):
        runs = leaves(item.value) if type(item) is Splice else [Seq([item])]
        sizes = [len(run.items) for run in runs if type(run) is Seq and run.exact]
        repeats = _repeats(item.loop, frame) if type(item) is Splice and item.loop else 1
        if len(sizes) < len(runs) or repeats is None:
            return None
        total += max(sizes) * repeats
    return total


def _cut_to(link: Opaque) -> int | None:
    if found := re.fullmatch(r"\?\[:(\d+)\]", link.path):
        return int(found[1])
    if link.arguments is None:
        return None
    if link.name in _CUTS:
        size = constant(link.arguments.get(max(len(link.arguments.positional) - 1, 0), "n", "k"))
    else:
        size = constant(leaves(link.arguments.get(None, *_LIMITS))[0])
    return size if type(size) is int else None


def rounds_counted_to(loop: Node, frame: Frame) -> int | None:
    """For `while attempts < 2`, where the loop counts `attempts` up."""
    test = loop.test
    if not isinstance(test, nodes.Compare) or test.ops[0][0] not in ("<", "<="):
        return None
    counted = (node.target for node in walk(*loop.body) if isinstance(node, nodes.AugAssign) and node.op == "+=")
    bound = constant(frame.eval(test.ops[0][1])) if access(test.left)[0] in variables(*counted) else None
    return bound + (test.ops[0][0] == "<=") if type(bound) is int else None


def _repeats(maker: Node, frame: Frame) -> int | None:
    """How many items a comprehension over a `range` makes."""
    if not isinstance(maker, COMPREHENSIONS) or len(maker.generators) > 1 or owner(maker) is not frame.scope.node:
        return None
    source = maker.generators[0].iter
    return most_rounds(source, frame) if last_name(getattr(source, "func", None)) == "range" else None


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
    if overlaps(flows.from_reply, variables(loop.target, loop.iter)) and _reads_other_items(loop, flows):
        return False
    return overlaps(flows.inputs, variables(loop.target)) and not overlaps(
        variables(*call.args, *call.keywords), _carried_over(flows, variables(loop.target, loop.iter))
    )


@per_node
def sends_earlier_replies(call: Node) -> bool:
    """Whether a method keeps something of the reply on its object, and builds the next request from that."""
    scope = scope_of(owner(call))
    if scope.receiver is None:
        return False
    flows = Flows(scope.node.body, call)
    kept = {path for path in _carried_over(flows, set()) if path[0] == scope.receiver and len(path) > 1}
    has_only_state = not call.args and not call.keywords and access(call.func)[0][:-1] == (scope.receiver,)
    return overlaps(flows.inputs, kept) or (has_only_state and bool(kept))


@per_node
def twins_of(call: Node) -> list[Node]:
    """The other mentions, in the same body, of what `call` calls."""
    namesakes = scope_of(owner(call)).references.get(last_name(call.func), ())
    return [other for other in namesakes if other is not call.func and spelling(other) == spelling(call.func)]


@per_node
def is_turn_of_conversation(call: Node) -> bool:
    """Whether its function sends this call's reply in another request, or another's reply in this one."""
    loop = _innermost(nodes.While, call)
    if loop and overlaps(variables(*call.args, *call.keywords), _carried_over(Flows(loop.body, call), set())):
        return True
    return any(_feeds(*sorted((call, other), key=lambda each: each.lineno)) for other in _other_requests(call))


def _other_requests(call: Node) -> Iterator[Node]:
    """The calls in the same body that are written like it, or that run an agent."""
    twins, options = twins_of(call), {keyword.arg for keyword in call.keywords}
    for other in (other for other in scope_of(owner(call)).calls if other is not call):
        name, receiver = last_name(other.func), last_name(getattr(other.func, "expr", None))
        is_alike = name == last_name(call.func) and options and options == {keyword.arg for keyword in other.keywords}
        if is_alike or other.func in twins or (name in _AGENT_RUNS and words(receiver) & {"agent", "graph"}):
            yield other


def _feeds(first: Node, second: Node) -> bool:
    flows = Flows(owner(first).body, first)
    sent_first, sent_second = (variables(*call.args, *call.keywords) for call in (first, second))
    if any(
        isinstance(value, nodes.Call)
        and last_name(value.func) in ("append", "extend")
        and targets & sent_first & sent_second
        and any(map(flows.follows_reply, value.args))
        for targets, value in flows.moves
    ):
        return True
    # Loops one after another are stages, each of which can be a batch.
    if _innermost(nodes.For, first) is not _innermost(nodes.For, second):
        return False
    between = Flows(owner(first).body, first)
    between.moves = [move for move in flows.moves if first.lineno <= move[1].end_lineno < second.lineno]
    # A row that both are made from may merely store the first reply.
    return overlaps(sent_second, between.from_reply - sent_first)


def _innermost(kind: type, call: Node) -> Node | None:
    return next((parent for child, parent in ancestry(call) if isinstance(parent, kind) and child.is_statement), None)


def _reads_other_items(loop: Node, flows: Flows) -> bool:
    """As with `rows[:index]` or `rows[index - 1]`."""
    return any(
        isinstance(node, nodes.Subscript)
        and isinstance(node.slice, nodes.Slice | nodes.BinOp)
        and overlaps(variables(node.value), variables(loop.iter))
        for node in flows.nodes
    )


def _carried_over(flows: Flows, items: set[Path]) -> set[Path]:
    """The variables that hold something of an earlier round's reply when the call is made."""
    before = [move for move in flows.moves if move[1].end_lineno < flows.call.lineno]
    held: set[Path] = set()
    while True:
        known = set(held)
        for targets, value in flows.moves:
            if value.end_lineno >= flows.call.lineno and (
                contains(value, flows.call) or overlaps(variables(value), held)
            ):
                held |= targets
        held = {path for path in held if not overlaps([path], items)}  # The next round has another item.
        for targets, value in before:
            if overlaps(variables(value), held):
                held |= targets
            elif _sets_afresh(value, flows.call):
                held -= targets
        held |= known
        if held == known:
            return held


def _sets_afresh(value: Node, call: Node) -> bool:
    """Whether `value` replaces a variable on every way to `call`."""
    statement = value.parent
    return isinstance(statement, nodes.Assign) and all(
        branch in branches_taken(call) for branch in branches_taken(statement)
    )


def offline_because(collection: Node, holders: Sequence[Node]) -> str | None:
    """`holders` are the function with the loop over `collection`, and its callers."""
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
    if isinstance(collection, nodes.Call) and words(last_name(collection.func)) & _ARRIVALS:
        return None
    if any(source.lines_holding(f"import {toolkit}") for source in sources for toolkit in ("streamlit", "gradio")):
        return None
    for scope in functions:
        if scope.decorator_names & _SCHEDULERS or words(scope.node.name) & _OFFLINE_FUNCTIONS:
            return f"`{scope.node.name}` is a job"
    for source in sources:
        if found := (words(source.file) & _OFFLINE_PATHS).union(_SCRIPTS_FOLDER.findall(source.file.lower())):
            return f'its path says "{min(found)}"'
    is_script = isinstance(holders[-1], nodes.Module)
    # An application can have a package or module named for evaluation, but does not run it as a script.
    if any(role_of(source.file) == "eval" and (is_script or source.lines_holding("__main__")) for source in sources):
        return "it is an eval"
    if is_script and (calls & _DATASETS or _is_long_run_over_records(collection, holders)):
        return "it is a script over a data set"
    return None


def _is_long_run_over_records(collection: Node, holders: Sequence[Node]) -> bool:
    """A progress bar over stored records, in the script itself. Deeper in, the bar may be for a user who waits."""
    has_bar = isinstance(collection, nodes.Call) and last_name(collection.func) in _PROGRESS_BARS
    if not has_bar or any(source_of(holder) is not source_of(collection) for holder in holders):
        return False
    flows = Flows(holders[0].body, collection)
    records: set[Path] = set()
    for targets, value in flows.moves:
        # Only a filter or a slice is followed. One field of a document is seldom as long as a data set.
        is_selection = isinstance(value, nodes.ListComp) or isinstance(getattr(value, "slice", None), nodes.Slice)
        if _reads_records(value) or (is_selection and overlaps(variables(value), records)):
            records |= targets
    return _reads_records(collection) or overlaps(variables(*collection.args[:1]), records)


def _reads_records(value: Node) -> bool:
    calls = (node for node in walk(value) if isinstance(node, nodes.Call))
    return any(last_name(call.func) in _LISTINGS or written_path(call.func) in _RECORD_FILES for call in calls)
