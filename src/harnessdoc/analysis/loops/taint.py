"""Which variables of a body follow from the model's reply, from an exception, or from each other."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from astroid import nodes

from harnessdoc.analysis.scope import MUTATORS
from harnessdoc.analysis.syntax import Node, Path, access, contains, variables, walk


def overlaps(paths: Iterable[Path], known: set[Path]) -> bool:
    """Whether any of `paths` is a known variable or lies inside one."""
    return any(path[:size] in known for path in paths for size in range(1, len(path) + 1))


class Flows:
    def __init__(self, body: Sequence[Node], call: Node, answered: Iterable[Path] = ()) -> None:
        self.call = call
        self._answered = set(answered)
        self.nodes = list(walk(*body))
        self.moves: list[tuple[set[Path], Node]] = []  # What is written, and the expression that it comes from.
        for node in self.nodes:
            if isinstance(node, nodes.Assign):
                self._move(node.targets, node.value)
            elif isinstance(node, nodes.AnnAssign | nodes.AugAssign | nodes.NamedExpr) and node.value:
                self._move([node.target], node.value)
            elif isinstance(node, nodes.For | nodes.Comprehension):
                self._move([node.target], node.iter)
            elif isinstance(node, nodes.With):
                for manager, name in node.items:
                    self._move([name] if name else [], manager)
            elif (
                isinstance(node, nodes.Call)
                and isinstance(node.func, nodes.Attribute)
                and node.func.attrname in MUTATORS
            ):
                self._move([node.func.expr], node)

    def _move(self, targets: Sequence[Node], value: Node) -> None:
        spread = (inner for target in targets for inner in getattr(target, "elts", [target]))
        paths = (access(target.value if isinstance(target, nodes.Starred) else target)[0] for target in spread)
        self.moves.append((set(filter(None, paths)), value))

    @cached_property
    def changed(self) -> set[Path]:
        return {path for targets, _ in self.moves for path in targets}

    @cached_property
    def from_reply(self) -> set[Path]:
        given = (targets for targets, value in self.moves if contains(value, self.call))
        return self.spread(self._answered.union(*given))

    @cached_property
    def from_error(self) -> set[Path]:
        return self.spread(
            {(node.name.name,) for node in self.nodes if isinstance(node, nodes.ExceptHandler) and node.name}
        )

    @cached_property
    def inputs(self) -> set[Path]:
        """The variables that the call's arguments are made from."""
        return self.origins(variables(*self.call.args, *self.call.keywords))

    def origins(self, known: set[Path]) -> set[Path]:
        """`known`, and the variables that they are made from without going through the call."""
        backward = [(targets, variables(value)) for targets, value in self.moves if not contains(value, self.call)]
        while more := {path for targets, read in backward if overlaps(known, targets) for path in read} - known:
            known = known | more
        return known

    def spread(self, known: set[Path]) -> set[Path]:
        forward = [(targets, variables(value)) for targets, value in self.moves]
        while more := {path for targets, read in forward if overlaps(read, known) for path in targets} - known:
            known = known | more
        return known

    def follows_reply(self, node: Node) -> bool:
        return contains(node, self.call) or overlaps(variables(node), self.from_reply)
