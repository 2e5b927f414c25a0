"""Lays a request's tools, system prompt and messages out as segments."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

from astroid import nodes

from harnessdoc.analysis import provenance, sdks
from harnessdoc.analysis.frames import Frame
from harnessdoc.analysis.source import place_of, scope_of, source_of
from harnessdoc.analysis.strings import render
from harnessdoc.analysis.syntax import LOOPS, Node, owner, variable_shown, words
from harnessdoc.analysis.values import (
    ABSENT,
    LOST,
    NONE,
    Class,
    Const,
    Function,
    Hole,
    Instance,
    Lazy,
    Map,
    Opaque,
    Root,
    Seq,
    Splice,
    Static,
    Text,
    Value,
    literal,
    text,
)
from harnessdoc.analysis.worlds import Pick
from harnessdoc.callsite import Kind, Section, Segment

MAX_SEGMENTS = 5_000
MAX_NESTING = 16
_ROLES = {"developer": "system", "human": "user", "ai": "assistant", "model": "assistant", "function": "tool"}
_CONTENT = ("content", "parts", "text", "output")
_MEDIA = {"image", "audio", "file", "document", "video", "inline", "bytes", "uri", "upload"}
_HANDLERS = ("func", "function", "coroutine", "fn", "on_invoke_tool")  # Run by the framework, not sent.
_TURNS = {"messages", "history", "conversation"}
_TOOL_RESULTS = ("tool_result", "function_call_output")
_LENGTH_CHECK = re.compile(r"\b(?:len|getsize)\([^\n]*\) *[<>]|st_size")


class Prefix:
    def __init__(self, pick: Pick, top: Frame, at: Node, loops: Collection[Node]) -> None:
        self.segments: list[Segment] = []
        self.grown_by: set[Node] = set()  # The loops that add turns.
        self.slides = False  # Old turns drop out as new ones come.
        self.unknowns: list[Value] = []
        self.tool_results: list[Value] = []  # Each with all its alternatives.
        self.unknown_blocks = False  # Some part is not text, and cannot be seen.
        self.foreign_blocks = False  # Such a part was made by code outside the project.
        self._pick = pick
        self._cheaply = top.evaluator.cheaply
        self._top = top
        self._at = at
        self._loops = loops
        self._section: Section = "tools"
        self._role = "tools"
        self._turn = 0
        self._nesting = 0
        self._repeated = False
        self._has_history = False
        self._volatile: dict[int, provenance.Volatile] = {}  # By the index of its segment.

    def tools(self, value: Value) -> None:
        self._data(value, 0)

    def system(self, value: Value) -> None:
        self._start_turn("system")
        if type(function := self._pick(value)) is Function:  # The framework calls it for each request.
            value = function.closure.evaluator.calls.at_run_time(function, [Splice(Opaque())])
        self._content(value, blocks_expected=True)

    def marker(self, at: Node) -> None:
        self._add(Kind.MARKER, "", at)

    def history(self, loop: Node | None = None) -> None:
        """`loop` adds the turns. Without one around the call, they come from earlier runs of all the code in view."""
        for index, value in () if self._repeated and loop not in self._loops else self._volatile.items():
            if not (isinstance(loop, LOOPS) and loop in self._loops) or value.may_change_within(loop):
                self.segments[index] = self.segments[index]._replace(per_turn=True)
        self._section = "messages"
        self._has_history = True
        self._add(Kind.HISTORY, "earlier turns", self._at)

    def messages(self, value: Value, is_list: bool) -> None:
        """`is_list`: an unknown value is a list of turns, not one turn's text."""
        resolved = self._resolve(value)
        if type(resolved) is Seq and (is_list or any(map(self._is_turn, resolved.items))):
            self._run(resolved.items, self._message)
        elif type(resolved) is Opaque and not resolved.is_constructed and (is_list or words(resolved.name) & _TURNS):
            self._unknown_turns(resolved)
        else:
            self._message(value)

    def _is_turn(self, item: Value) -> bool:
        value = self._pick(item)
        if type(value) is Splice:
            return True
        table = self._as_table(value)
        return type(value) is Seq or (table is not None and ("role" in table.entries or "type" in table.entries))

    def _resolve(self, value: Value) -> Value:
        if type(value) is Lazy and value.node:
            self._at = value.node
        return self._pick(value)

    def _run(self, items: Sequence[Value], add_one: Callable[[Value], None]) -> None:
        for item in items:
            if type(item) is not Splice:
                add_one(item)
                continue
            inner, was_repeated = self._pick(item.value), self._repeated
            adds_turns = add_one == self._message
            if item.loop is not None and item.shuffled_at is None and adds_turns:
                self.history(item.loop)
                if type(inner) is not Seq or inner.items:
                    self.grown_by.add(item.loop)
            else:
                self._start_of_run(item)
            self._repeated |= item.loop is not None or item.shuffled_at is not None
            if type(inner) is Seq:
                self._run(inner.items, add_one)
            elif adds_turns:
                self._unknown_turns(inner)
            else:
                self._unknown_block(inner)
            self._repeated = was_repeated

    def _start_of_run(self, run: Splice) -> None:
        if run.shuffled_at is not None:
            self._add(Kind.UNORDERED, "a set's order", run.shuffled_at)
        elif run.loop is not None:
            self._add(Kind.UNKNOWN, "a run of unknown length", run.loop)

    def _unknown_turns(self, value: Value) -> None:
        self._note_unknown(value)
        self.slides |= type(value) is Opaque and value.path == "?window"
        if type(value) is Opaque and value.root is Root.LOST:
            self._section = "messages"
            self._add(Kind.UNKNOWN, "messages", self._at)
        else:
            self.history()

    def _note_unknown(self, value: Value) -> None:
        self.unknown_blocks = True
        self.unknowns.append(value)
        is_library = (
            type(value) is Opaque
            and not value.path.startswith(("?", "builtins.", "json.", "os."))
            and value.path.endswith("()")
        )
        self.foreign_blocks |= is_library or (type(value) is Opaque and "cache" in words(value.name))

    def _unknown_block(self, value: Value) -> None:
        self._note_unknown(value)
        self._hole(Hole(value, self._at))

    def _start_turn(self, role: str) -> None:
        self._role = _ROLES.get(role, role)
        self._section = "system" if self._role == "system" and self._section != "messages" else "messages"
        self._turn += 1

    def _message(self, value: Value) -> None:
        message = self._resolve(value)
        if type(message) is Seq and len(message.items) == 2 and (role := literal(self._pick(message.items[0]))):
            message = Map({"role": text(role, self._at), "content": message.items[1]})
        table = self._as_table(message)
        if table is None or not (table.entries.keys() & {"role", *_CONTENT}):
            self._start_turn("user")
            self._content(message, blocks_expected=type(message) is Instance or table is not None)
            return
        is_result = literal(self._entry(table, "type")) in _TOOL_RESULTS
        self._start_turn("tool" if is_result else literal(self._entry(table, "role")) or "user")
        self._block(table)

    def _as_table(self, value: Value) -> Map | None:
        """A dict, or an SDK's or a framework's object made from keywords."""
        if type(value) is Map:
            return value
        if type(value) is not Opaque or value.arguments is None or value.path.startswith("?"):
            return None
        if not value.is_constructed and not value.name.startswith("from_"):
            return None
        entries = dict(value.arguments.keywords.entries)
        if value.arguments.positional:
            entries["content"] = value.arguments.positional[0]
        name = words(value.name)
        if role := name & {"system", "human", "user", "ai", "assistant", "tool"} if "message" in name else None:
            entries["role"] = text(min(role), value.node)
        elif name & _MEDIA or (value.name.startswith("from_") and words("_".join(value.path.split(".")[-2:])) & _MEDIA):
            entries["type"] = text("image", value.node)
        return Map(entries, value.arguments.keywords.rest)

    def _entry(self, table: Map, name: str) -> Value | None:
        value = self._pick(table.entries.get(name, ABSENT))
        return None if value is ABSENT or value is NONE else value

    def _content(self, value: Value, blocks_expected: bool = False) -> None:
        self._nesting += 1
        is_too_much = self._nesting > MAX_NESTING or len(self.segments) > MAX_SEGMENTS
        self._content_of(LOST if is_too_much else self._resolve(value), blocks_expected)
        self._nesting -= 1

    def _content_of(self, content: Value, blocks_expected: bool) -> None:
        if type(content) is Seq and not content.is_set:
            self._run(content.items, self._list_item)
        elif type(content) is Opaque and content.is_constructed and content.name in sdks.MARKER_WORDS:
            self.marker(content.node or self._at)
        elif (table := self._as_table(content)) is not None:
            self._block(table)
        elif type(content) is Opaque and (blocks_expected or content.root is Root.LOST):
            self._unknown_block(content)
        elif content is not NONE and content is not ABSENT:
            self._text(render(content, self._at))

    def _list_item(self, value: Value) -> None:
        self._content(value, blocks_expected=True)

    def _block(self, table: Map) -> None:
        kind = literal(self._entry(table, "type")) or ""
        if words(kind) & _MEDIA or any(words(str(key)) & _MEDIA for key in table.entries):
            self._add(Kind.MEDIA, kind or "media", self._at)
        else:
            role = self._role
            self._role = "tool" if kind in _TOOL_RESULTS or "toolResult" in table.entries else role
            for name in (*_CONTENT, "toolResult"):
                if name in table.entries:
                    self._content(table.entries[name])
                    self.tool_results += [table.entries[name]] if self._role == "tool" else []
            self._role = role
        if table.rest is not None:
            self._note_unknown(table.rest)
        self._markers(table)

    def _markers(self, table: Map) -> None:
        extra = self._entry(table, "additional_kwargs")
        if name := next(
            (name for name in sdks.MARKER_WORDS if name in table.entries and self._entry(table, name)), None
        ):
            self.marker(getattr(table.entries[name], "node", None) or self._at)
        elif type(extra) is Map:
            self._markers(extra)

    def _data(self, value: Value, depth: int) -> None:
        """A tool's schema, which is sent as JSON."""
        data = self._resolve(value)
        table = self._as_table(data)
        if depth > MAX_NESTING or len(self.segments) > MAX_SEGMENTS:
            self._add(Kind.UNKNOWN, "tools", self._at)
        elif table is not None:
            for name, entry in table.entries.items():
                if name not in sdks.MARKER_WORDS and not (
                    name in _HANDLERS and "description" in table.entries and type(self._pick(entry)) is not Map
                ):
                    self._add(Kind.STATIC, f'"{name}":', self._at)
                    self._data(entry, depth + 1)
            if table.rest is not None:
                self._unknown_block(table.rest)
            self._markers(table)
        elif type(data) is Seq:
            self._run(data.items, lambda item: self._data(item, depth + 1))
        elif type(data) is Function or type(data) is Class:
            self._add(Kind.STATIC, _signature(data.node), data.node)
        elif type(data) is Opaque and (start := data.lineage()[0]).sources and type(start.sources[0]) is Class:
            self._data(start.sources[0], depth + 1)  # Model.model_json_schema()
        elif type(data) in (Text, Const):
            self._text(render(data, self._at))
        else:
            self._unknown_block(data)

    def _text(self, value: Value) -> None:
        resolved = self._pick(value)
        for part in resolved.parts if type(resolved) is Text else [Hole(resolved, self._at)]:
            if type(part) is Static:
                self._add(Kind.STATIC, part.text, part.origin or self._at)
            elif type(part) is not Hole:
                self._text(part)
            elif type(part.value) is Splice:
                run, was_repeated = part.value, self._repeated
                self._start_of_run(run)
                self._repeated = True
                self._text(run.value)
                self._repeated = was_repeated
            else:
                self._hole(part)

    def _hole(self, hole: Hole) -> None:
        value = self._pick(hole.value)
        if type(value) is Text:
            return self._text(value)
        if found := provenance.volatile(value, hole.spec):
            self._volatile[len(self.segments)] = found
            return self._add(Kind.VOLATILE, found.what, hole.node, source=place_of(found.node))
        self.unknowns.append(value)
        own_name = value.name if type(value) is Opaque else ""
        name = hole.placeholder or variable_shown(hole.node) or (own_name if own_name.isidentifier() else "")
        is_old_turn = self._repeated and self._section == "messages" and self._has_history
        roots = () if is_old_turn else self._cheaply(lambda: provenance.roots(value), hole.node) or ()
        per_item = any(root.root is Root.ITEM and root.node in self._loops for root in roots)
        differs = any(provenance.differs_per_request(root, hole.node, self._top) for root in roots)
        is_input = differs and not provenance.is_setting(f"{name} {own_name}")
        if (per_item or is_input) and provenance.is_pinned(hole.node):
            per_item = is_input = False
        is_cut = "." in hole.spec
        what, reader = (not is_cut and self._unlimited_output(value)) or (None, None)
        return self._add(
            Kind.PER_REQUEST if per_item or is_input else Kind.UNKNOWN,
            f"`{name}`" if name else "a value",
            hole.node,
            per_item=per_item,
            unlimited=what,
            source=reader and place_of(reader),
        )

    def _unlimited_output(self, value: Value) -> tuple[str, Node] | None:
        found = provenance.unlimited_output(value) if self._role == "tool" else None
        on_its_way = (source_of(node).text_of(owner(node)) for node in ((found[1], self._at) if found else ()))
        return None if any(map(_LENGTH_CHECK.search, on_its_way)) else found

    def _add(self, kind: Kind, characters: str, origin: Node | str, **more: Any) -> None:
        last = self.segments[-1] if self.segments else None
        goes_on = last is not None and last.kind is kind is Kind.STATIC and last.repeated == self._repeated
        if last and goes_on and self._section == "tools":
            self.segments[-1] = Segment(kind, last.text + characters, *last[2:])  # A schema has hundreds of pieces.
            return
        place = place_of(origin)
        self.segments.append(
            Segment(kind, characters, place, self._section, self._role, self._turn, repeated=self._repeated, **more)
        )


def _signature(definition: Node) -> str:
    """About what a framework sends for a function or a model class that is used as a tool."""
    if type(definition) is nodes.Lambda:
        return ""
    node = scope_of(definition).node
    annotated = [statement for statement in node.body if isinstance(statement, nodes.AnnAssign)]
    fields = annotated if isinstance(node, nodes.ClassDef) else [node.args]
    return " ".join([node.name, node.doc_node.value if node.doc_node else "", *(field.as_string() for field in fields)])
