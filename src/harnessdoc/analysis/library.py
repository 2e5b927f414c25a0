"""What builtins, the standard library and a few common packages do to values. Anything else stays opaque."""

import inspect
import posixpath
import re
import textwrap
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from astroid import nodes

from harnessdoc.analysis import buffers, files, langchain, sdks
from harnessdoc.analysis.choices import any_of, each, truth, undecided
from harnessdoc.analysis.containers import any_item, in_order, item_at, items_of, map_items, members, window
from harnessdoc.analysis.flow import variable
from harnessdoc.analysis.frames import Arguments, Frame, overlay
from harnessdoc.analysis.source import source_of
from harnessdoc.analysis.strings import render, reshape, serialise, with_default
from harnessdoc.analysis.syntax import Node, is_called, owner
from harnessdoc.analysis.templates import Jinja, fill_dollars
from harnessdoc.analysis.values import (
    ABSENT,
    FALSE,
    LOST,
    NONE,
    TRUE,
    Class,
    Const,
    FilePath,
    Hole,
    Instance,
    Lazy,
    Map,
    Opaque,
    Partial,
    Seq,
    Splice,
    Text,
    Value,
    constant,
    derived,
    force,
    leaves,
    literal,
    sequence,
)

# None leaves the call opaque.
Handler: TypeAlias = Callable[[Arguments], Value | None]


def _on_first(compute: Callable[[Value, Arguments], Value]) -> Handler:
    return lambda given: each(given.get(0, default=Seq(())), lambda first: compute(first, given))


def _same(given: Arguments) -> Value:
    return given.get(0, "iterable", default=LOST)


def _listed(value: Value, given: Arguments) -> Value:
    return value if type(value) is Opaque else sequence(items_of(value, given.node))


def _deque(value: Value, given: Arguments) -> Value:
    is_bounded = constant(given.get(1, "maxlen")) is not None
    return Seq([window(value)]) if is_bounded else _listed(value, given)


def _dict(given: Arguments) -> Value:
    def as_map(first: Value) -> Value:
        return first if type(first) in (Map, Opaque) else derived(first)

    return overlay(overlay(Map({}), each(given.get(0, default=Map({})), as_map)), given.keywords)


def _fields(value: Value, given: Arguments) -> Value:
    return given.frame.evaluator.objects.as_dict(value)


def _replaced(value: Value, given: Arguments) -> Value:
    changes = given.keywords
    if type(value) is not Instance or changes.rest is not None:
        return derived(value, changes)
    return Instance(value.cls, lambda name: force(changes.entries.get(name) or value.state(name)), value.exact)


def _length(value: Value, _: Arguments) -> Value:
    if type(value) is Seq and value.exact and not value.is_set:
        return Const(len(value.items))
    return Const(len(known)) if (known := literal(value)) is not None else Opaque("?len", sources=(value,))


def _enumerate(value: Value, given: Arguments) -> Value:
    items, start = items_of(value, given.node), constant(given.get(1, "start", default=Const(0)))
    if type(start) is int and not any(type(item) is Splice for item in items):
        return Seq(Seq([Const(index), item]) for index, item in enumerate(items, start))
    return sequence(map_items(items, given.node, lambda item: [Seq([derived(item), item])]))


def _map(given: Arguments) -> Value:
    def apply(item: Value) -> list[Value]:
        return [Lazy(lambda: given.frame.evaluator.call(given.get(0), given.replace([item], Map({}))))]

    return sequence(map_items(items_of(given.get(1), given.node), given.node, apply))


def _getattr(given: Arguments) -> Value:
    holder, names, default = given.get(0), given.get(1), given.get(2)

    def read(name: Value) -> Value:
        if (known := literal(name)) is None:
            return derived(holder, name)
        found = given.frame.evaluator.attribute(holder, known)
        return each(found, lambda value: with_default(value, default) if type(value) is Opaque else value)

    # Reading each alternative is cheap on an SDK's object, and would mean a search of the project on others.
    return each(names, read) if type(holder) is Opaque and sdks.owns(holder.path) else read(names)


def _locals(given: Arguments) -> Value | None:
    body, statement = owner(given.node), given.node.statement()
    if given.positional or given.node.scope() is not body or given.frame.scope.node is not body:
        return None
    names = {name: Lazy(partial(_local, name, statement, given.frame)) for name in body.locals}
    # A module's names may also come from `import *`, or be set by its functions.
    return Map(dict(names), None if isinstance(body, nodes.FunctionDef) else Opaque())


def _local(name: str, statement: Node, frame: Frame) -> Value:
    return variable(frame, (name,)).read(statement)


_BUILTIN_TYPES = {"str": Text, "list": Seq, "tuple": Seq, "dict": Map}


def _isinstance(given: Arguments) -> Value:
    wanted = given.get(1)
    kinds = [force(kind) for kind in wanted.items] if type(wanted) is Seq else [wanted]

    def check(value: Value) -> Value:
        if type(value) is Instance and all(type(kind) is Class for kind in kinds):
            family = {getattr(base, "node", None) for base in given.frame.evaluator.objects.order(value.cls)}
            if any(kind.node in family for kind in kinds):  # type: ignore[attr-defined]
                return TRUE
            if value.exact:
                return FALSE
        names = [kind.name for kind in kinds if type(kind) is Opaque and kind.path.startswith("builtins.")]
        if type(value) in (Text, Seq, Map) and any(_BUILTIN_TYPES.get(name) is type(value) for name in names):
            return TRUE
        if (type(value) in (Text, Seq, Map) and len(names) == len(kinds)) or value is NONE:
            return FALSE
        return undecided((value, *kinds))

    return each(given.get(0), check)


def _getenv(given: Arguments) -> Value:
    default = given.get(1, "default")
    return with_default(Opaque("?environment"), ABSENT if constant(default) in (None, "") else default)


def _number(given: Arguments) -> Value | None:
    def convert(value: Value) -> Value:
        known = constant(value)
        return Const(int(known), given.node) if re.fullmatch(r"\d{1,12}", str(known)) else derived(value)

    first = given.get(0)
    return None if type(first) is Opaque else each(first, convert)


def _extreme(pick: Callable[..., object]) -> Handler:
    def compute(given: Arguments) -> Value | None:
        numbers = [constant(value) for value in given.positional]
        return Const(pick(numbers), given.node) if numbers and all(type(n) is int for n in numbers) else None

    return compute


def _regex_test(name: str) -> Handler:
    """Only plain alternatives and prefixes are tried, since the project's pattern could take for ever."""

    def compute(given: Arguments) -> Value | None:
        pattern = literal(given.get(0))
        if (
            pattern is None
            or len(given.values()) != 2
            or len(re.findall(r"[*+{]", pattern)) > 3
            or re.search(r"\)[*+{]", pattern)
        ):
            return None

        def test(subject: Value) -> Value:
            known = literal(subject)
            try:
                if known is not None and len(known) < 100 and not getattr(re, name)(pattern, known):
                    return NONE
            except re.error:
                known = None
            return Opaque("re.Match()" if known is not None and len(known) < 100 else "?", sources=(subject,))

        return each(given.get(1), test)

    return compute


def _field(given: Arguments) -> Value:
    """The default of a pydantic or dataclass field, or of a typer option."""
    factory = given.get(None, "default_factory", "factory")
    if factory is not ABSENT:
        return given.frame.evaluator.call(factory, given.replace([], Map({})))
    default = given.get(0, "default")
    return Opaque() if default is ABSENT or constant(default) is Ellipsis else default


def _merge(given: Arguments) -> Value:
    merged = Map({})
    for layer in map(force, given.positional):
        if any(type(option) is Map for option in leaves(layer)):
            merged = overlay(merged, each(layer, lambda option: option if type(option) is Map else Map({})))
    return merged if merged.entries else Opaque()


def _path_function(compute: Callable[..., str]) -> Handler:
    return lambda given: (
        files.combine(given.positional, lambda *pieces: FilePath(compute(*pieces))) if given.positional else None
    )


def _open(given: Arguments) -> Value | None:
    path = files.join([given.get(0, "file", default=LOST)])
    return None if type(path) is Opaque else path


def _joined(given: Arguments) -> Value | None:
    path = files.join(given.positional)
    return None if type(path) is Opaque else path


def _package(given: Arguments) -> Value:
    return each(given.get(0, "package", "anchor"), lambda package: files.package_folder(package, given.frame))


def _resource(given: Arguments) -> Value:
    return files.read_from(_package(given), given.get(1, "resource"), given.frame)


def _parser(form: str) -> Handler:
    return lambda given: files.parse(given.get(0, "stream"), form, given.frame)


def _reshaper(change: Callable[[str], str]) -> Handler:
    return lambda given: reshape(given.get(0), change)


def _dumps(given: Arguments) -> Value:
    written = serialise(given.get(0), given.node)
    return Text(written.parts if type(written) is Text else [Hole(written, given.node)], encodes=given.get(0))


def _string(given: Arguments) -> Value:
    first = given.get(0, default=Text(()))
    return each(first, lambda value: value if type(value) is FilePath else render(value, given.node))


_TABLE: dict[str, Handler] = {
    "builtins.str builtins.repr os.fspath": _string,
    "builtins.format": lambda given: render(given.get(0), given.node, literal(given.get(1)) or ""),
    "builtins.list builtins.tuple builtins.iter": _on_first(_listed),
    "collections.deque": _on_first(_deque),
    "builtins.set builtins.frozenset": _on_first(lambda value, given: sequence(members(value, given.node, True), True)),
    "builtins.sorted": _on_first(lambda value, _: in_order(value)),
    "builtins.dict collections.OrderedDict": _dict,
    "types.SimpleNamespace argparse.Namespace": lambda given: given.keywords,
    "dataclasses.asdict attrs.asdict": _on_first(_fields),
    "dataclasses.replace attrs.evolve": _on_first(_replaced),
    "builtins.len": _on_first(_length),
    "builtins.bool": lambda given: truth(given.get(0)),
    "builtins.int": _number,
    "builtins.max": _extreme(max),
    "builtins.min": _extreme(min),
    "builtins.enumerate": _on_first(_enumerate),
    "builtins.map": _map,
    "builtins.getattr": _getattr,
    "builtins.locals builtins.vars": _locals,
    "builtins.isinstance": _isinstance,
    "builtins.type": _on_first(lambda value, _: value.cls if type(value) is Instance else derived(value)),
    "builtins.open io.open codecs.open aiofiles.open": _open,
    "copy.copy copy.deepcopy types.MappingProxyType tqdm.tqdm tqdm.auto.tqdm rich.progress.track": _same,
    "builtins.staticmethod importlib.resources.as_file omegaconf.OmegaConf.to_container": _same,
    "harnessdoc.instrument harnessdoc.load().instrument": lambda given: given.get(0, "client", default=LOST),
    "typing.cast funcy.select_values": lambda given: given.get(1),
    "functools.partial": lambda given: Partial(given.get(0), given.replace(given.positional[1:])),
    "random.choice": _on_first(lambda value, _: any_item(value)),
    "os.getenv os.environ.get decouple.config decouple.Config().get environs.Env().str environ.Env().str": _getenv,
    "asyncio.run asyncio.wait_for": _same,
    "re.match": _regex_test("match"),
    "re.search": _regex_test("search"),
    "textwrap.dedent": _reshaper(textwrap.dedent),
    "inspect.cleandoc": _reshaper(inspect.cleandoc),
    "textwrap.indent": _same,
    "json.dumps yaml.dump yaml.safe_dump": _dumps,
    "json.load json.loads": _parser("json"),
    "yaml.safe_load yaml.load yaml.full_load": _parser("yaml"),
    "tomllib.load tomllib.loads tomli.load tomli.loads toml.loads": _parser("toml"),
    "toml.load": lambda given: files.parse(files.join([given.get(0)]), "toml", given.frame),
    "omegaconf.OmegaConf.load": lambda given: files.parse(files.join([given.get(0)]), "yaml", given.frame),
    "omegaconf.OmegaConf.merge": _merge,
    "pydantic.Field pydantic.v1.Field dataclasses.field attrs.field attr.ib typer.Option typer.Argument": _field,
    "pathlib.Path pathlib.PurePath": _joined,
    "os.path.join": _path_function(posixpath.join),
    "os.path.dirname": _path_function(lambda path, *_: posixpath.dirname(path)),
    "os.path.abspath os.path.realpath os.path.normpath": _path_function(lambda path, *_: posixpath.normpath(path)),
    "importlib.resources.files importlib_resources.files": _package,
    "importlib.resources.read_text pkgutil.get_data": _resource,
}
_HANDLERS = {path: handler for paths, handler in _TABLE.items() for path in paths.split()}
_VALIDATORS = ("?model_validate", "?parse_obj")


def call(callee: Opaque, given: Arguments) -> Value:
    if (handler := _HANDLERS.get(callee.path)) and (result := handler(given)) is not None:
        return result
    if callee.path.startswith(("string.Template().", "jinja2.")) and (filled := _fill_template(callee, given)):
        return filled
    if callee.path == "io.StringIO().getvalue" and callee.parent:
        return buffers.contents(callee.parent, given) or callee.called(given)
    if "PromptTemplate" in callee.path and callee.name in langchain.FILLING_METHODS and callee.parent:
        return langchain.fill(callee.parent, _dict(given))
    if callee.path.endswith(".get") and callee.parent and _is_lookup(given):
        return with_default(item_at(callee.parent, given.get(0)), given.get(1))
    if callee.path.endswith(".pipe") and callee.parent and callee.path.startswith(("langchain", "?|")):
        return Opaque("?|", sources=(callee.parent, *given.positional))
    if callee.path.startswith("langchain") and (held := sdks.CHAIN_HOLDERS.get(callee.name)):
        return Opaque("?|", sources=(callee.called(given), given.get(*held)))
    if callee.path in _VALIDATORS and (made := _validated(callee, given)):
        return made
    if callee.path.endswith(".copy") and callee.parent:
        return callee.parent
    return callee.called(given)


def _validated(method: Opaque, given: Arguments) -> Value | None:
    """`Settings.model_validate(table)`."""
    cls = next(iter(method.sources), None)
    if type(cls) is not Class or type(table := given.get(0)) is not Map:
        return None
    return given.frame.evaluator.objects.construct(cls, given.replace([], table))


def _is_lookup(given: Arguments) -> bool:
    """Whether a `get` with these arguments reads a dict, and is no HTTP request."""
    key = literal(given.get(0)) if len(given.positional) in (1, 2) and not given.keywords.entries else None
    return key is not None and "/" not in key


def _fill_template(callee: Opaque, given: Arguments) -> Value | None:
    maker = callee.parent
    if maker is None or maker.arguments is None:
        return None
    if callee.name in ("substitute", "safe_substitute"):
        return fill_dollars(maker.arguments.get(0, "template"), _dict(given), given.node)
    if callee.name not in ("render", "render_async"):
        return None
    folders = _template_folders(maker)
    template = maker.arguments.get(0, "source", "name")
    if maker.name == "get_template":
        template = files.read_from(folders, template, given.frame)
    jinja = Jinja(given, _dict(given), lambda name: files.read_from(folders, FilePath(name), given.frame))
    return each(template, jinja.fill)


def _template_folders(maker: Opaque) -> Value:
    environment = next((link.arguments for link in maker.lineage() if link.arguments), None)
    loader = environment.get(None, "loader") if environment else ABSENT
    if type(loader) is not Opaque or loader.arguments is None:
        return Opaque()
    if loader.name == "PackageLoader":
        folder = loader.arguments.get(1, "package_path", default=FilePath("templates"))
        return files.join(
            [files.package_folder(loader.arguments.get(0, "package_name"), loader.arguments.frame), folder]
        )
    return loader.arguments.get(0, "searchpath")


def command_line_option(namespace: Opaque, name: str) -> Value:
    """`parser.parse_args().name`, from the `add_argument` calls in the module that makes the parser."""
    given = namespace.child(f".{name}")
    made = next((link.arguments for link in namespace.lineage() if link.arguments), None)
    if made is None:
        return given
    defaults = []
    for scope in source_of(made.node).scopes_with(".add_argument"):
        frame = made.frame if scope is made.frame.scope else made.frame.evaluator.open_frame(scope.node)
        for option in (Arguments(node.parent, frame) for node in scope.references["add_argument"] if is_called(node)):
            if name in option_names(option) and constant(default := option.get(None, "default")) is not None:
                defaults.append(default)
    return with_default(given, any_of(defaults)) if defaults else given


def option_names(option: Arguments) -> set[str]:
    """The variables that an argparse or click option may be stored in."""
    flags = [literal(option.get(None, "dest")), *map(literal, option.positional)]
    return {flag.lstrip("-").replace("-", "_") for flag in flags if flag}
