"""What the evaluator knows about a value. Values never change, and parts are worked out only when asked for."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

from harnessdoc.analysis.syntax import Node

if TYPE_CHECKING:
    from harnessdoc.analysis.frames import Arguments, Frame

MAX_ALTERNATIVES = 48
MAX_TEXT_LENGTH = 1_000_000
MAX_PARTS = 2_000


class TooCostly(Exception):
    """A test is not worth deciding. Whatever was half worked out for it must be forgotten."""


class Value:
    __slots__ = ()


class Const(Value):
    """None, a truth value or a number."""

    __slots__ = ("node", "value")

    def __init__(self, value: Any, node: Node = None) -> None:
        self.value = value
        self.node = node


NONE, TRUE, FALSE = Const(None), Const(True), Const(False)
ABSENT = Const(None)  # A key or argument that is there on some paths only.


class Static(Value):
    """Known characters, and the node or data file that holds them."""

    __slots__ = ("origin", "text")

    def __init__(self, text: str, origin: Node | str) -> None:
        self.text = text
        self.origin = origin


class Hole(Value):
    """A run-time value inside text, and the node that renders it there."""

    __slots__ = ("node", "placeholder", "spec", "value")

    def __init__(self, value: Value, node: Node, spec: str = "", placeholder: str = "") -> None:
        self.placeholder = placeholder  # Its name in a template.
        self.value = value
        self.node = node
        self.spec = spec


class Text(Value):
    """A string. Each part is Static, a Hole, or a Choice of Texts."""

    __slots__ = ("encodes", "length", "literal", "parts", "weight")

    def __init__(self, parts: Iterable[Value], encodes: Value | None = None) -> None:
        self.parts = tuple(parts)
        self.encodes = encodes  # The data that it is the JSON of.
        known: list[str] = []
        self.weight = 0
        for part in self.parts:
            if type(part) is Static:
                known.append(part.text)
            else:
                self.weight += weight(part)
        self.literal = "".join(known) if len(known) == len(self.parts) else None
        self.length = sum(map(len, known))
        self.weight += len(known) + self.length * MAX_PARTS // MAX_TEXT_LENGTH


class Splice(Value):
    """Stands in a Seq or Text for a run of unknown length."""

    __slots__ = ("loop", "shuffled_at", "value")

    def __init__(self, value: Value, loop: Node = None, shuffled_at: Node = None) -> None:
        self.value = value  # A sequence or text: all of it, or one round's worth if `loop` is set.
        self.loop = loop
        self.shuffled_at = shuffled_at  # Where a set's order got into it.


class Seq(Value):
    """A list, tuple or set."""

    __slots__ = ("is_set", "items", "weight")

    def __init__(self, items: Iterable[Value], is_set: bool = False) -> None:
        self.items = tuple(items)
        self.is_set = is_set
        self.weight: int = sum(map(weight, self.items))

    @property
    def exact(self) -> bool:
        return not any(type(item) is Splice for item in self.items)


class Map(Value):
    """A dict. `rest` may hold any key that is not among the entries."""

    __slots__ = ("entries", "rest")

    def __init__(self, entries: dict[Any, Value], rest: Value | None = None) -> None:
        self.entries = entries
        self.rest = rest


class Choice(Value):
    """One of several values. Choices with the same key go the same way, so alternatives never mix."""

    __slots__ = ("key", "options", "size", "weight")

    def __init__(self, key: Hashable, options: Sequence[Value]) -> None:
        self.key = key
        self.options = tuple(options)
        size = heaviest = 0
        for option in options:
            size += option.size if type(option) is Choice else 1
            if (own := weight(option)) > heaviest:
                heaviest = own
        self.size: int = size
        self.weight: int = heaviest


class Lazy(Value):
    __slots__ = ("_compute", "_value", "node")

    def __init__(self, compute: Callable[[], Value], node: Node = None) -> None:
        self._compute: Callable[[], Value] | None = compute
        self._value: Value = LOST
        self.node = node

    def get(self) -> Value:
        if self._compute is not None:
            compute, self._compute = self._compute, None  # A value that needs itself sees LOST.
            try:
                value = compute()
                self._value = value.get() if type(value) is Lazy else value
            except TooCostly:
                self._compute = compute
                raise
        return self._value


class Root(Enum):
    """Why a value that derives from no other is not known."""

    UNKNOWN = auto()
    LOST = auto()  # The project builds it, but a budget or an unmodelled change lost track of it.
    PARAMETER = auto()  # It comes from a caller that is not in view.
    ITEM = auto()  # The variable of the loop in `node`.


class Opaque(Value):
    """A run-time value, known by how it was reached: "openai.OpenAI().chat", or "?client.chat" from an unknown."""

    __slots__ = ("arguments", "children", "node", "parent", "path", "root", "roots", "sources")

    def __init__(
        self,
        path: str = "?",
        *,
        root: Root = Root.UNKNOWN,
        parent: Opaque | None = None,
        arguments: Arguments | None = None,
        sources: tuple[Value, ...] = (),
        node: Node = None,
    ) -> None:
        self.path = path
        self.root = root
        self.parent = parent
        self.arguments = arguments
        self.sources = sources
        self.node = node
        self.children: dict[str, Opaque] = {}
        self.roots: frozenset[Opaque] | None = None

    def child(self, suffix: str) -> Opaque:
        """The same object each time, so that two tests of `options.debug` agree."""
        if self is LOST:
            return self
        if suffix not in self.children:
            self.children[suffix] = Opaque(self.path + suffix, parent=self, root=self._inherited)
        return self.children[suffix]

    def called(self, arguments: Arguments) -> Opaque:
        return Opaque(self.path + "()", parent=self, arguments=arguments, node=arguments.node, root=self._inherited)

    @property
    def _inherited(self) -> Root:
        return Root.LOST if self.root is Root.LOST else Root.UNKNOWN

    @property
    def name(self) -> str:
        """The last name in the path."""
        return self.path.removesuffix("()").rpartition(".")[2].lstrip("?")

    @property
    def is_constructed(self) -> bool:
        return self.path.endswith("()") and self.name[:1].isupper()

    def lineage(self) -> list[Opaque]:
        """From the start of the path to this value."""
        links = [self]
        while (parent := links[-1].parent) is not None:
            links.append(parent)
        return links[::-1]


LOST = Opaque(root=Root.LOST)


class Function(Value):
    """A project function or lambda."""

    __slots__ = ("closure", "node", "receiver")

    def __init__(self, node: Node, closure: Frame, receiver: Value | None = None) -> None:
        self.node = node
        self.closure = closure
        self.receiver = receiver


class Method(Value):
    """A method of a string, container or path."""

    __slots__ = ("name", "receiver")

    def __init__(self, receiver: Value, name: str) -> None:
        self.receiver = receiver
        self.name = name


class Partial(Value):
    __slots__ = ("arguments", "callee")

    def __init__(self, callee: Value, arguments: Arguments) -> None:
        self.callee = callee
        self.arguments = arguments


class Class(Value):
    __slots__ = ("closure", "node", "order")

    def __init__(self, node: Node, closure: Frame) -> None:
        self.node = node
        self.closure = closure
        self.order: list[Class | Opaque] | None = None


class Instance(Value):
    """An object of a project class. `state` gives a data attribute's value, or ABSENT."""

    __slots__ = ("after", "cls", "exact", "state")

    def __init__(self, cls: Class, state: Callable[[str], Value], exact: bool = True, after: Node = None) -> None:
        self.cls = cls
        self.state = state
        self.exact = exact  # Otherwise it may be of a subclass.
        self.after = after  # For super(): the class that look-ups start behind.


class Member(Value):
    """A member of an Enum."""

    __slots__ = ("is_text", "name", "value")

    def __init__(self, name: str, value: Value, is_text: bool) -> None:
        self.name = name
        self.value = value
        self.is_text = is_text


class Module(Value):
    __slots__ = ("stem",)

    def __init__(self, stem: str) -> None:
        self.stem = stem  # Its path without ".py".


class FilePath(Value):
    """A pathlib path or an open file."""

    __slots__ = ("path",)

    def __init__(self, path: str) -> None:
        self.path = path


def force(value: Value) -> Value:
    return value.get() if type(value) is Lazy else value


def settle(table: dict[Any, Value], key: Hashable, compute: Callable[[], Value]) -> Value:
    """`table[key]`, computed once. A value that needs itself sees LOST."""
    if key not in table:
        table[key] = LOST
        try:
            table[key] = compute()
        except TooCostly:
            del table[key]
            raise
    return table[key]


def weight(value: Value) -> int:
    """How many parts it has when written out. Nesting can double that without doubling the memory."""
    if type(value) is Splice or type(value) is Hole:
        return weight(value.value)
    return value.weight if type(value) is Text or type(value) is Seq or type(value) is Choice else 1


def text(characters: str, origin: Node | str) -> Text:
    return Text([Static(characters, origin)] if characters else [])


def sequence(items: Iterable[Value], is_set: bool = False) -> Value:
    built = Seq(items, is_set)
    return built if built.weight <= MAX_PARTS else LOST


def derived(*sources: Value) -> Opaque:
    """Something unknown that is computed from `sources`."""
    return LOST if LOST in sources else Opaque(sources=sources)


def literal(value: Value | None) -> str | None:
    value = None if value is None else force(value)
    if type(value) is Member and value.is_text:
        return literal(value.value)
    return value.literal if type(value) is Text else None


def constant(value: Value) -> Any:
    """The Python value of a Const or of literal Text, else NotImplemented."""
    value = force(value)
    if type(value) is Const:
        return value.value
    if type(value) is Member and not value.is_text:
        return f"<{value.name}>"
    known = literal(value)
    return NotImplemented if known is None else known


def leaves(value: Value) -> list[Value]:
    if type(value) is Lazy:
        value = value.get()
    if type(value) is not Choice:
        return [value]
    found: list[Value] = []
    for option in value.options:
        found += leaves(option) if type(option) is Choice or type(option) is Lazy else (option,)
    return found
