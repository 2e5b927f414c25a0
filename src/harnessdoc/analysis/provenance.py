"""Where a run-time value comes from: the clock, a request, the model, a command."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from astroid import nodes

from harnessdoc.analysis import sdks
from harnessdoc.analysis.frames import Frame
from harnessdoc.analysis.source import scope_of
from harnessdoc.analysis.strings import GAP, outline
from harnessdoc.analysis.syntax import (
    COMPREHENSIONS,
    LOOPS,
    Node,
    ancestry,
    branches_taken,
    contains,
    owner,
    variables,
    word_set,
    words,
    written_path,
)
from harnessdoc.analysis.values import (
    ABSENT,
    Choice,
    Hole,
    Map,
    Opaque,
    Root,
    Seq,
    Splice,
    Text,
    Value,
    force,
    literal,
)

_VOLATILE = {
    "the clock time": "datetime.datetime.now datetime.datetime.utcnow datetime.datetime.today time.time time.time_ns "
    "time.ctime time.asctime time.strftime time.monotonic time.perf_counter django.utils.timezone.now pendulum.now "
    "arrow.now arrow.utcnow pandas.Timestamp.now",
    "a UUID": "uuid.uuid1 uuid.uuid4 uuid.uuid7 shortuuid.uuid",
    "a random value": "random.random random.randint random.randrange random.uniform random.getrandbits random.sample "
    "random.choices random.shuffle secrets.token_hex secrets.token_urlsafe secrets.randbelow os.urandom",
}
_WHAT = {f"{path}()": what for what, paths in _VOLATILE.items() for path in paths.split()}
_KEEPS_RESOLUTION = word_set(
    "isoformat astimezone timestamp hex int time ctime strftime upper lower [] hour minute second"
)
_CONVERSIONS = {"builtins.int()", "builtins.round()", "builtins.float()"}
_FINER_THAN_A_DAY = re.compile(r"%[-#]?[HIMSTXRrcfsklp+]")
_PERSON_OR_CLIENT = ("builtins.input()", "flask.request", "sys.stdin", "streamlit.chat_input()", "streamlit.text_")
# Parameters with these words in their names configure a call. They may be the same each time.
_SETTINGS = word_set(
    "system instructions instruction config cfg settings options opts args kwargs lang language locale model persona "
    "template schema tools style tone role prefix preamble policy rules guidelines examples format company brand "
    "product tenant env labels categories mode max limit self cls"
)
_OUTPUTS = {
    "command": re.compile(
        r"subprocess\.(?:run\(\)\.std|check_output\(\)|getoutput\(\)|Popen\(\)\.(?:communicate|stdout))|os\.popen\(\)"
    ),
    "file": re.compile(
        r"(?:builtins\.open\(\)\.(?:read|readlines)|pathlib\.Path\(\).*\.read_text)\(\)|\?.*\.read_text\(\)"
    ),
    "URL": re.compile(
        r"(?:requests|httpx)(?:\.\w+\(\))?\.get\(\)\.(?:text|content)|urllib\.request\.urlopen\(\)\.read\(\)"
    ),
}
_KEEPS_SIZE = word_set("stdout stderr out output strip rstrip decode read readlines communicate [0] text")
_FIXED_HOST = re.compile(r"https?://[\w.:-]+\w(?:/|$)")
_SHORTENER = re.compile(r"(?:^|\| *)(?:head|tail|wc)\b")
MAX_ROOTS_DEPTH = 36
CONTAINER_DEPTH = 4  # Containers' roots are not kept, so nested ones must use the depth up sooner.
MAX_OPERATIONS = 8  # Between a value and the call that made it.


class Volatile(NamedTuple):
    what: str
    node: Node
    frame: Frame

    def may_change_within(self, loop: Node) -> bool:
        """Whether it is made in `loop`, or by a function that is called there."""
        node, frame = self.node, self.frame
        while not contains(loop, node):
            if frame.caller is None:
                return False
            node, frame = frame.called_at, frame.caller
            if not isinstance(node, nodes.Call):  # A property, which is read we do not know where.
                break
        return True


def volatile(value: Value, spec: str = "", depth: int = MAX_OPERATIONS) -> Volatile | None:
    value = force(value)
    if not depth:
        return None
    if type(value) is Text:
        holes = (part for part in value.parts if type(part) is Hole)
        return next(filter(None, (volatile(hole.value, hole.spec, depth - 1) for hole in holes)), None)
    if type(value) is not Opaque or ("%" in spec and not _FINER_THAN_A_DAY.search(spec)):
        return None
    links = value.lineage()
    for index, link in enumerate(links):
        if found := _volatile_link(link, depth - 1):
            formatting = links[index:] if link.name == "strftime" else links[index + 1 :]
            return found if all(map(_keeps_resolution, formatting)) else None
    return None


def _volatile_link(link: Opaque, depth: int) -> Volatile | None:
    if link.arguments is not None and link.path in _WHAT:
        in_loop = any(isinstance(parent, LOOPS) for _, parent in ancestry(link.node))
        at_import = link.arguments.frame.once and not (in_loop and link.arguments.frame.closure is None)
        # These three format the time that they are given, if they are given one.
        formats = {"strftime": 1, "ctime": 0, "asctime": 0}
        reads_clock = link.name not in formats or len(link.arguments.positional) <= formats[link.name]
        found = Volatile(_WHAT[link.path], link.node, link.arguments.frame)
        return found if reads_clock and not (at_import or _is_seeded(link) or _is_made_once(found)) else None
    if link.arguments is not None and link.path in _CONVERSIONS:
        return volatile(link.arguments.get(0), depth=depth)
    if link.path in ("?+", "?-", "?*") or link.path.startswith("?[:"):
        inner = next(filter(None, (volatile(source, depth=depth) for source in link.sources)), None)
        drops_the_hour = link.path.startswith("?[:") and not re.fullmatch(r"\?\[:(?:1[3-9]|2\d)\]", link.path)
        is_cut_to_date = inner and inner.what == "the clock time" and drops_the_hour
        return None if is_cut_to_date else inner
    return None


def _is_seeded(draw: Opaque) -> bool:
    earlier = (call for call in scope_of(owner(draw.node)).calls if call.lineno < draw.node.lineno)
    return draw.path.startswith("random.") and any(written_path(call.func) == "random.seed" for call in earlier)


def _is_made_once(made: Volatile) -> bool:
    """As under `if _prompt is None:`, where `_prompt` is a global that the function sets."""
    node, frame = made.node, made.frame
    while isinstance(node, nodes.Call):
        tested = variables(*(test for test, _ in branches_taken(node)))
        if any((name,) in tested for name in scope_of(owner(node)).outer_names):
            return True
        if frame.caller is None or frame.on_route:
            break
        node, frame = frame.called_at, frame.caller
    return False


def _keeps_resolution(link: Opaque) -> bool:
    if link.name == "strftime" and link.arguments:
        return bool(_FINER_THAN_A_DAY.search(literal(link.arguments.get(0, "format")) or ""))
    return link.name in _KEEPS_RESOLUTION or link.path.endswith("()[]")


def is_reply(link: Opaque) -> bool:
    return (
        link.arguments is not None
        and link.parent is not None
        and (link.path.startswith("?|") or bool(sdks.candidates(link.parent.path)))
    )


def roots(value: Value, depth: int = 0) -> frozenset[Opaque]:
    """The parameters, loop items, replies and typed input that `value` is computed from."""
    value = force(value)
    if depth > MAX_ROOTS_DEPTH:
        return frozenset()
    if type(value) is not Opaque:
        return frozenset().union(*(roots(part, depth + CONTAINER_DEPTH) for part in _parts(value)))
    if value.roots is None:
        if value.root is Root.PARAMETER or is_reply(value) or value.path.startswith(_PERSON_OR_CLIENT):
            value.roots = frozenset([value])
        else:
            inputs = [
                *value.sources,
                *filter(None, [value.parent]),
                *(value.arguments.values() if value.arguments else ()),
            ]
            own = [value] if value.root is Root.ITEM else []
            value.roots = frozenset(own).union(*(roots(part, depth + 1) for part in inputs))
    return value.roots


def _parts(value: Value) -> Iterator[Value]:
    if type(value) is Text:
        yield from value.parts
    elif type(value) is Hole or type(value) is Splice:
        yield value.value
    elif type(value) is Choice:
        yield from value.options
    elif type(value) is Seq:
        yield from value.items[:8]
    elif type(value) is Map:
        yield from list(value.entries.values())[:8]


def awaits_caller(value: Value, functions: Collection[Node], depth: int = 3) -> bool:
    """Whether `value` is a parameter of one of `functions`, or a part of one, which a caller could make known."""
    if type(value) is Text:
        return any(awaits_caller(part.value, functions, depth) for part in value.parts if type(part) is Hole)
    if type(value) is not Opaque:
        return False
    start = value.lineage()[0]
    return start.node in functions or (
        depth > 0 and any(awaits_caller(source, functions, depth - 1) for source in start.sources)
    )


def is_setting(name: str) -> bool:
    return bool(words(name) & _SETTINGS)


def is_pinned(shown: Node) -> bool:
    """As `mode` is, under `if mode == "review":`."""
    tests = (test for test, outcome in branches_taken(shown) if outcome and isinstance(test, nodes.Compare))
    equal = (test.left for test in tests if test.ops[0][0] == "==" and isinstance(test.ops[0][1], nodes.Const))
    return any(isinstance(name, nodes.Name | nodes.Attribute) and variables(name) == variables(shown) for name in equal)


def differs_per_request(root: Opaque, shown: Node, top: Frame) -> bool:
    """`shown` is where it is rendered, and `top` is the frame of the outermost caller."""
    if root.arguments is not None and is_reply(root):
        # What an object keeps may serve many requests.
        is_stored = any(path[0] == "self" and len(path) > 1 for path in variables(shown))
        return not is_stored and _is_asked_anew(root.node, root.arguments.frame, top)
    return root.root is not Root.ITEM and not (root.root is Root.PARAMETER and is_setting(root.path))


def _is_asked_anew(call: Node, frame: Frame, top: Frame) -> bool:
    """Not if other code asked for the reply, or if a script asks for it once."""
    is_repeated = False
    while True:
        if frame.on_route or frame.is_part_of(top):
            is_repeated |= any(isinstance(parent, (*LOOPS, *COMPREHENSIONS)) for _, parent in ancestry(call))
        if frame.caller is None:
            return frame.is_part_of(top) and (is_repeated or not top.once)
        call, frame = frame.called_at or call, frame.caller


def unlimited_output(value: Value, depth: int = MAX_OPERATIONS) -> tuple[str, Node] | None:
    """For the whole output of a command, file or URL that the model chose: which it is, and the call that gets it."""
    if type(value) is not Opaque or not depth:
        return None
    if value.path == "?+":
        return next(filter(None, (unlimited_output(force(source), depth - 1) for source in value.sources)), None)
    for what, pattern in _OUTPUTS.items():
        if found := pattern.match(value.path):
            links = value.lineage()
            later = [link for link in links if len(link.path) > found.end()]
            calls = [link for link in links if link.arguments]
            if (
                not any(map(_limits_output, calls))
                and all(link.name in _KEEPS_SIZE or link.path.endswith("[0]") for link in later)
                and any(map(is_reply, roots(value)))
            ):
                # Not the first call of all, since a path may be made far from where it is read.
                reader = owner([call for call in calls if call not in later][-1].node)
                return what, next(call.node for call in calls if owner(call.node) is reader)
    return None


def _limits_output(call: Opaque) -> bool:
    """A read of a given size, a command that ends in `head`, or a request to a service that the code chose."""
    first = call.arguments.get(0, "url", "args") if call.arguments else ABSENT
    if call.name == "read":
        return first is not ABSENT
    if call.name in ("get", "urlopen"):
        return bool(_FIXED_HOST.match(outline(first)))
    if not call.path.startswith(("subprocess.", "os.")):
        return False
    command = " ".join(literal(word) or GAP for word in first.items) if type(first) is Seq else outline(first)
    return bool(_SHORTENER.search(command))
