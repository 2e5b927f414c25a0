"""Recognises a call as a request, and gathers its options from every call along the way to it."""

import re
from functools import partial

from harnessdoc.analysis import attached, overrides, pipes, routers, sdks
from harnessdoc.analysis.calls import completed
from harnessdoc.analysis.containers import any_item
from harnessdoc.analysis.edges import is_untyped
from harnessdoc.analysis.frames import Arguments
from harnessdoc.analysis.sdks import Sdk
from harnessdoc.analysis.strings import GAP, outline
from harnessdoc.analysis.syntax import written_path
from harnessdoc.analysis.values import (
    ABSENT,
    LOST,
    NONE,
    Choice,
    Const,
    Map,
    Opaque,
    Partial,
    Seq,
    Static,
    Text,
    Value,
    constant,
    force,
    literal,
)
from harnessdoc.analysis.worlds import Pick
from harnessdoc.settings import Wrapper

_NOT_GENERATION = re.compile("embed|image|canvas|stability|rerank|moderation|-tts")
_CONSTRUCTORS = re.compile(r"[A-Z]|init_chat_model|create_|from_|bind|with_")


class Options:
    """A request's arguments by name, in one world."""

    def __init__(self, sdk: Sdk, callee: Opaque, arguments: Arguments, pick: Pick) -> None:
        self._evaluator = arguments.frame.evaluator
        self.call = arguments.node
        self.sdk = sdk
        self.callee = callee
        self.template: Opaque | None = None  # A LangChain prompt template that the input fills.
        self.unknowns: list[Value] = []  # Arguments that could add anything.
        self.paths: list[str] = []
        self.url = ""
        self.replaced = overrides.overridden(callee, arguments, sdk.override) if sdk.override else Map({})
        self._pick = pick
        self._values: dict[str, Value] = {}

    def get(self, *names: str) -> Value | None:
        found = self.find(*names)
        return self._pick(self._values[found]) if found else None

    def find(self, *names: str) -> str | None:
        for name in names:
            if name in self._values and is_given(self._pick(self._values[name])):
                return name
        return None

    def glance(self, *names: str) -> Value | None:
        """For an option that is seldom worth computing: LOST if that would take long."""
        for name in names:
            if name in self._values:
                value = self._evaluator.cheaply(partial(force, self._values[name]), key=(name, self.call))
                if is_given(value := self._pick(value or LOST)):
                    return value
        return None

    def raw(self, name: str) -> Value:
        return self._values[name]

    def set(self, name: str, value: Value) -> None:
        self._values[name] = value

    def add_setup(self, made: Opaque, depth: int = 0) -> None:
        self.paths.append(made.path)
        for link in made.lineage():
            if link.arguments is not None:
                is_client = self.sdk.resources and link.name not in sdks.SETUP_POSITIONAL and link.name != "create"
                self.add_call(link.arguments, sdks.SETUP_POSITIONAL.get(link.name, ""), depth, complete=bool(is_client))
                if self.sdk.is_framework:
                    self._values.update((name, Opaque()) for name in attached.changed_later(link.arguments))
            elif link.parent and link.is_constructed and not self.sdk.resources:  # Through a subclass of the project.
                self.unknowns.append(link)

    def add_call(self, arguments: Arguments, positional: str, depth: int = 0, complete: bool = False) -> None:
        named = dict(zip(positional.split(), arguments.positional, strict=False))
        entries = {**named, **arguments.keywords.entries}
        for name in () if depth else self.replaced.entries:
            entries.pop(name, None)
        self._add_table(Map(entries, None if complete else arguments.keywords.rest), depth)

    def add_overrides(self) -> None:
        self._add_table(self.replaced, 0)

    def add_deployment(self) -> None:
        """A router's entry gives the real model, and defaults for the other arguments."""
        name = literal(self.get(*sdks.MODEL))
        listed = None if routers.are_changed_in(self._evaluator.loader.project) else self.get("model_list")
        found = routers.deployment(listed or Opaque(), name, self._pick)
        if type(found) is Map:
            defaults = {key: value for key, value in found.entries.items() if key == "model" or not self.find(key)}
            self._add_table(Map(defaults, found.rest), 0)
        else:
            self.unknowns.append(found)
            self.set("model", found)

    def _add_table(self, table: Map, depth: int) -> None:
        self.unknowns += filter(None, [table.rest])
        self._values.update(table.entries)
        for name in (*sdks.NESTED, "model"):
            if name in table.entries and depth < 4:
                self._add_nested(name, self._pick(table.entries[name]), depth + 1)

    def _add_nested(self, name: str, value: Value, depth: int) -> None:
        if type(value) is Seq and name == "requests":  # A batch.
            value = self._pick(any_item(value))
        if type(value) is Text and value.encodes is not None:
            value = self._pick(value.encodes)
        if type(value) is Map and name != "model":
            self._add_table(value, depth)
        elif (
            type(value) is Opaque
            and not value.path.startswith("?")
            and any(_CONSTRUCTORS.match(link.name) and link.arguments for link in value.lineage())
        ):
            del self._values[name]
            self.add_setup(value, depth)
        elif type(value) is Opaque and name not in (*sdks.NESTED_IF_KNOWN, *self.sdk.inert_options.split()):
            self.unknowns.append(value)


def is_given(value: Value) -> bool:
    return (
        value is not ABSENT
        and value is not NONE
        and not (type(value) is Opaque and value.path.endswith(sdks.NOT_GIVEN))
    )


def recognise(callee: Value, arguments: Arguments, pick: Pick, wrappers: tuple[Wrapper, ...] = ()) -> Options | None:
    callee = pick(callee)
    if type(callee) is Partial:
        return recognise(callee.callee, completed(callee, arguments), pick, wrappers)
    if type(callee) is not Opaque:
        return None
    if wrapper := next((each for each in wrappers if callee.path.replace("()", "") == each.function), None):
        return declared(wrapper, callee, arguments, pick)
    if callee.path.startswith("?|"):
        return _pipe(callee, arguments, pick)
    if callee.path.startswith("?") and not sdks.candidates(callee.path):  # Its spelling may still tell.
        callee = Opaque("?" + written_path(getattr(arguments.node, "func", None)), sources=(callee,))
    for sdk, settled in sdks.candidates(callee.path):
        if settled or _has_evidence(sdk, arguments):
            options = _gathered(sdk, callee, arguments, pick)
            is_other = _NOT_GENERATION.search(literal(options.get("endpoint", *sdks.MODEL)) or "")
            return None if is_other or _makes_images(options) or literal(options.glance("mock_response")) else options
    return _http(callee, arguments, pick) if callee.name in sdks.HTTP.methods.split() else None


def _makes_images(options: Options) -> bool:
    kinds = map(force, getattr(options.glance("response_modalities"), "items", ()))
    return any((literal(kind) or getattr(kind, "name", "")).upper() == "IMAGE" for kind in kinds)


def _gathered(sdk: Sdk, callee: Opaque, arguments: Arguments, pick: Pick) -> Options:
    options = Options(sdk, callee, arguments, pick)
    options.add_setup(callee)
    options.add_call(arguments, sdk.positional)
    if sdk.override:
        options.add_overrides()
    if sdk.is_routed(callee.path) or options.find("model_list"):
        options.add_deployment()
    if callee.name in sdk.list_methods.split() and options.find("input"):
        options.set("input", any_item(options.raw("input")))
    if sdk.provider == "dspy" and not options.find("model"):
        options.add_call(arguments.replace([attached.configured_model(arguments)], Map({})), "lm")
    return options


def declared(wrapper: Wrapper, callee: Opaque, arguments: Arguments, pick: Pick) -> Options:
    vendor = {"anthropic": "anthropic", "openai": "openai", "gemini": "google"}.get(wrapper.provider)
    options = Options(Sdk(wrapper.provider, "", "", "", vendor), callee, arguments, pick)
    options.unknowns += filter(None, [arguments.keywords.rest])
    parts = {
        "model": wrapper.model,
        "system": wrapper.system,
        "input": wrapper.messages,
        "tools": wrapper.tools,
        "max_tokens": wrapper.output_cap,
    }
    for part, parameter in parts.items():
        if parameter:
            options.set(part, arguments.get(int(parameter) if parameter.isdigit() else None, parameter))
    return options


def _has_evidence(sdk: Sdk, arguments: Arguments) -> bool:
    if any(keyword.arg in sdk.evidence.split() for keyword in getattr(arguments.node, "keywords", ())):
        return True
    keywords = arguments.keywords
    if any(name in keywords.entries for name in sdk.evidence.split()):
        return True
    # With only `**kwargs` to go by, the file must at least speak of the SDK.
    source = arguments.node.root().source
    return (
        keywords.rest is not None
        and keywords.entries.keys() <= {"model", "stream"}
        and sdk.provider in source.text.lower()
    )


def _pipe(callee: Opaque, arguments: Arguments, pick: Pick) -> Options | None:
    """Each of its models is an alternative, and so gets a request of its own."""
    steps = list(pipes.steps_of(callee, callee.name, pick)) or _guessed_steps(callee, pick)
    if not steps:
        return None
    step = steps[constant(pick(Choice((callee, "model"), [Const(index) for index in range(len(steps))])))]
    options = recognise(step.model.child(f".{callee.name}"), arguments, pick)
    if options and step.earlier:
        _feed(options, step)
    if options and step.parser:
        options.set("schema", step.parser)
    return options


def _guessed_steps(callee: Opaque, pick: Pick) -> list[pipes.Step]:
    """The first unknown stage, which counts if the pipe itself is named like a model."""
    stages = tuple(pipes.stages_of(callee, pick))
    unknown = ((index, stage) for index, stage in enumerate(stages) if type(stage) is Opaque and is_untyped(stage))
    return [pipes.step_at(stage, stages, index) for index, stage in unknown][:1]


def _feed(options: Options, step: pipes.Step) -> None:
    """Gives the model what the stages before it make of the input."""
    if step.earlier[-1] is step.template:
        options.template = step.template
    else:  # That stage may change the messages, or answer them itself.
        options.template = Opaque()
        options.unknowns.append(step.earlier[-1])
    if any(type(stage) is Opaque and "History" in stage.name for stage in step.earlier):
        options.set("memory", Opaque())
    options.set("input", pipes.output(step.feeders, options.raw("input") if options.find("input") else Opaque()))


def url_of(value: Value, pick: Pick) -> str:
    """The outline of a URL, which may be put together from pieces."""
    value = pick(value)
    if type(value) is Opaque and value.name == "urljoin" and value.arguments:
        return "/".join(url_of(part, pick).strip("/") for part in value.arguments.positional)
    return "".join(url_of(item, pick) for item in value.items) if type(value) is Seq else outline(value, pick)


def _http(callee: Opaque, arguments: Arguments, pick: Pick) -> Options | None:
    package = callee.path.partition(".")[0]
    if not package.startswith("?") and package not in sdks.HTTP.packages.split():
        return None
    if callee.name == "urlopen":
        made = pick(arguments.get(0, "url"))
        arguments = made.arguments if type(made) is Opaque and made.name == "Request" and made.arguments else arguments
    verb_first = callee.name in ("request", "stream")
    if verb_first and (literal(pick(arguments.get(0, "method"))) or "").upper() != "POST":
        return None
    setups = (link.arguments for link in callee.lineage() if link.arguments)
    base = next((value for setup in setups if (value := setup.get(None, "base_url")) is not ABSENT), ABSENT)
    url = url_of(arguments.get(int(verb_first), "url", "path"), pick)
    if "://" not in url:
        url = url_of(base, pick).rstrip("/") + "/" + url.lstrip("/")
    route = url.partition("?")[0].rstrip("/")
    protocol = next((vendor for end, vendor in sdks.ENDPOINTS.items() if route.endswith(end)), None)
    if protocol is None and not route.endswith(f"{GAP}/messages"):
        return None
    vendor = next((vendor for host, vendor in sdks.VENDOR_HOSTS.items() if host in url), None)
    options = Options(sdks.HTTP._replace(vendor=vendor), callee, arguments, pick)
    options.url = url
    options.add_call(arguments, "method url" if verb_first else "url data")
    if found := re.search(r"/models/([\w.-]+):", url):
        options.set("model", Text([Static(found[1], arguments.node)]))
    # Many services have /messages and /responses.
    is_generic = protocol is None or route.endswith(("/responses", "/messages"))
    if is_generic and not vendor and not (options.find("model") and options.find("messages", "input")):
        return options if "chatgpt.com" in url or "openai" in url else None
    return options
