"""Turns a recognised call into a Request record."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from astroid import nodes

from harnessdoc.analysis import attached, langchain, message_parts, sdks
from harnessdoc.analysis.options import Options, url_of
from harnessdoc.analysis.prefix import Prefix
from harnessdoc.analysis.source import place_of
from harnessdoc.analysis.strings import outline
from harnessdoc.analysis.syntax import Node, words
from harnessdoc.analysis.values import (
    ABSENT,
    FALSE,
    Class,
    Const,
    Function,
    Map,
    Member,
    Opaque,
    Seq,
    Static,
    Text,
    Value,
    constant,
    literal,
)
from harnessdoc.analysis.worlds import Pick
from harnessdoc.callsite import Kind, Loop, Request
from harnessdoc.results import Place

_VENDOR_BY_MODEL = {
    "claude": "anthropic",
    "gpt-": "openai",
    "o1": "openai",
    "o3": "openai",
    "o4": "openai",
    "gemini": "google",
}
_VENDOR_BY_CLASS = {"Anthropic": "anthropic", "OpenAI": "openai", "GoogleGen": "google"}
_REASONING = {"reasoning", "rationale", "analysis", "explanation", "thinking", "thought", "thoughts"}
_MODEL_ID = re.compile(r"[!-~]{1,200}")
_NO_CACHE_ON_BEDROCK = re.compile(r"anthropic\.claude-(?:v2|instant|3-(?:haiku|sonnet|opus)|3-5-sonnet-20240620)")
_DIRECT_PREFIX = r"^(?:anthropic|openai|gemini|models|google-gla|google_genai)[/:]"


class Sent(NamedTuple):
    request: Request
    grown_by: frozenset[Node]  # The loops that add to its history.


def normalise(options: Options, pick: Pick, prefix: Prefix, project_marks: bool) -> Sent:
    """`project_marks`: cache markers appear somewhere in the project."""
    _lay_out(options, pick, prefix)
    prefix.unknowns += filter(None, [options.get(*sdks.MODEL), options.glance(*sdks.OUTPUT_CAP), *options.unknowns])
    model, model_origin = _model(options.get(*sdks.MODEL), pick)
    cap = options.glance(*sdks.OUTPUT_CAP)
    cap = cap if type(cap) is Const and type(cap.value) is int else None
    base_url = options.glance(*sdks.BASE_URL) if options.sdk.provider != "http" else None
    address = options.url or (url_of(base_url, pick) if base_url else "")
    if options.sdk.provider == "anthropic" and not address and _vendor_of(model) not in (None, "anthropic"):
        model = model_origin = None  # A default for another provider, which whoever chooses this one overrides.
    vendor = _vendor(options, model, address)
    method = options.callee.name
    is_equipped = options.callee.path.partition(".")[0] in options.sdk.equipped_packages.split()
    has_tools = (
        is_equipped
        or _is_on(options.get(*sdks.TOOLS), pick)
        or _is_on(options.glance(*sdks.OTHER_TOOLS), pick)
        or any(segment.section == "tools" and segment.kind is Kind.STATIC for segment in prefix.segments[:1])
    )
    has_unseen_parts = bool(options.unknowns) or prefix.foreign_blocks or (prefix.unknown_blocks and project_marks)
    placers = (*sdks.REWRITERS, *sdks.PLACED_MARKERS, *options.sdk.marker_options.split())
    schema = options.glance(*sdks.STRUCTURE, *options.sdk.structure_options.split())
    keeps_the_turn = "send_message" in method or options.glance(*sdks.KEEPERS) is not None
    request = Request(
        route=(),
        model=model,
        vendor=vendor,
        claude=_is_claude(options, model, vendor),
        local=bool(sdks.LOCAL.search(" ".join([address, model or "", *options.paths]))),
        output_cap=cap.value if cap else None,
        segments=tuple(prefix.segments),
        may_hide_marker=has_unseen_parts or is_equipped or bool(options.find(*placers)),
        may_hide_options=bool(options.unknowns),
        streams="stream" in method.lower() + options.url or _is_on(options.glance("stream", "streaming"), pick),
        batched=any(part in options.callee.path for part in sdks.BATCHES)
        or literal(options.glance("service_tier")) == "flex",
        thinks=_is_on(options.glance(*sdks.THINKING), pick) or _asks_for_reasoning(schema),
        has_tools=has_tools,
        structured=schema is not None,
        model_origin=model_origin,
        has_effects=keeps_the_turn or (has_tools and options.sdk.is_framework),
        loops=_own_loop(options),
        cap_origin=place_of(cap.node) if cap and cap.node else None,
    )
    return Sent(request, frozenset(() if prefix.slides else prefix.grown_by))


def _lay_out(options: Options, pick: Pick, prefix: Prefix) -> None:
    if tools := options.find(*sdks.TOOLS):
        prefix.tools(options.raw(tools))
    for tool in _decorated(options, sdks.TOOL_DECORATORS):
        prefix.tools(tool)
    template, given = options.template, options.find(*sdks.MESSAGES)
    prompt = options.get("prompt") if given != "prompt" else None
    if type(prompt) is Opaque and "PromptTemplate" in prompt.path:
        template = prompt
    for name in (*sdks.SYSTEM, *(["prompt"] if prompt and prompt is not template else [])):
        if options.find(name):
            prefix.system(options.raw(name))
    for function in _decorated(options, sdks.SYSTEM_DECORATORS):
        prefix.system(function)
    if _is_on(options.glance(*sdks.HISTORY), pick) or "send_message" in options.callee.name:
        prefix.history()
    if given:
        messages = options.raw(given)
        if template is not None:
            messages = langchain.fill(template, messages)
        elif options.sdk.has_message_parts:
            messages = message_parts.as_turns(messages, pick)
        elif type(state := pick(messages)) is Map and "messages" in state.entries:  # A LangGraph agent's input.
            messages, given = state.entries["messages"], "messages"
        prefix.messages(messages, is_list=given == "messages")
    if options.find(*sdks.MARKER_WORDS):
        prefix.marker(options.call)


def _decorated(options: Options, decorators: dict[str, str]) -> Iterable[Function]:
    agent = next((link.arguments for link in options.callee.lineage() if link.name == "Agent" and link.arguments), None)
    if agent is None:
        return ()
    in_force = (name for name, option in decorators.items() if option not in options.replaced.entries)
    return attached.decorated_by(agent, *in_force)


def _model(value: Value | None, pick: Pick) -> tuple[str | None, Place | None]:
    if type(value) is Member:
        value = pick(value.value)
    if type(value) is not Text or not (name := outline(value, pick)) or not _MODEL_ID.fullmatch(name):
        return None, None
    origin = next((part.origin for part in reversed(value.parts) if type(part) is Static), None)
    return name, place_of(origin) if origin else None


def _is_on(value: Value | None, pick: Pick) -> bool:
    if type(value) is Map:
        return bool(value.entries) and literal(pick(value.entries.get("type", ABSENT))) != "disabled"
    if type(value) is Seq:
        return bool(value.items)
    return value is not None and value is not FALSE and constant(value) not in (0, "none")


def _asks_for_reasoning(schema: Value | None) -> bool:
    fields = schema.closure.evaluator.objects.fields(schema) if type(schema) is Class else ()
    return any(words(field) & _REASONING for field in fields)


def _own_loop(options: Options) -> tuple[Loop, ...]:
    limit = sdks.LOOPING_METHODS.get(options.callee.name)
    if limit is None or options.unknowns or options.find(limit) or not isinstance(options.call.parent, nodes.Attribute):
        return ()  # A runner that is kept or iterated may be stopped by the code that holds it.
    return (Loop(place_of(options.call), "tool runner", only_model_ends_it=True, hint=f"it has no `{limit}`"),)


def _vendor_of(model: str | None) -> str | None:
    bare = re.sub(_DIRECT_PREFIX, "", model or "")
    return next((vendor for start, vendor in _VENDOR_BY_MODEL.items() if bare.startswith(start)), None)


def _vendor(options: Options, model: str | None, address: str) -> str | None:
    if address:
        return next((vendor for host, vendor in sdks.VENDOR_HOSTS.items() if host in address), None)
    paths = " ".join(options.paths)
    if (
        any(reseller in paths for reseller in ("Bedrock", "Vertex", "Azure", "Foundry", "AWS"))
        or options.sdk.provider == "bedrock"
    ):
        return None
    if model:
        named = _vendor_of(model)
        return named if options.sdk.vendor in (None, named) else None
    is_foreign = not options.callee.path.startswith(("?", *options.sdk.packages.split()))
    by_class = next((vendor for word, vendor in _VENDOR_BY_CLASS.items() if word in paths), None)
    return None if is_foreign else options.sdk.vendor or by_class


def _is_claude(options: Options, model: str | None, vendor: str | None) -> bool:
    if model is None:
        return vendor == "anthropic" or (options.sdk.provider == "anthropic" and not options.glance(*sdks.BASE_URL))
    if _NO_CACHE_ON_BEDROCK.search(model):
        return False
    # Anthropic's OpenAI-compatible endpoint does not cache. Routers that name "anthropic/..." pass markers on.
    speaks_openai = options.sdk.provider == "openai" or "OpenAI" in " ".join(options.paths) or "/chat/" in options.url
    return "claude" in model.lower() and (not speaks_openai or model.startswith("anthropic/"))
