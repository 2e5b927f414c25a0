"""Model ids as they appear in code and logs, to entries of the catalog. A near match is no match."""

import functools
import re
from collections.abc import Iterator

from harnessdoc.pricing.catalog import Clause, Entry, catalog

# How LiteLLM, LangChain and Pydantic AI spell the providers that the catalog spells otherwise.
_PROVIDER_PREFIXES = {
    "aws": "bedrock bedrock_converse bedrock_mantle",
    "azure": "azure_ai azure_openai azure_text",
    "cohere": "cohere_chat",
    "fireworks": "fireworks_ai",
    "google": "gemini vertex_ai vertex_ai_beta google_genai google_vertexai google-gla google-vertex",
    "mistral": "mistralai",
    "moonshotai": "moonshot",
    "openai": "openai-chat openai-responses text-completion-openai",
    "together": "together_ai",
    "voyageai": "voyage",
    "x-ai": "xai grok",
}
_PROVIDER_OF_PREFIX = {prefix: name for name, prefixes in _PROVIDER_PREFIXES.items() for prefix in prefixes.split()}
_PREFIX = re.compile(r"([\w-]+)[/:](.+)")
_ROUTE = re.compile(
    r"^(?:litellm_proxy/|litellm/|converse/|invoke/|responses/|models/|(?:projects/.*/)?publishers/[^/]+/models/"
    r"|arn:aws[\w-]*:bedrock:[^/]*/)+"
)
_BEDROCK = re.compile(r"(?:[a-z][a-z-]*\.|ai21\.)+(?=[a-z])")
_SNAPSHOT = r"[-@]20\d{6}|-20\d\d-\d\d-\d\d"
# Endings that name a release of a model, not another model.
_RELEASE = re.compile(
    rf"(?:{_SNAPSHOT}|-\d\d-\d\d(?:\d\d)?|-\d{{3,4}}|[-@](?:latest|preview|exp|default)|-v\d|:\d+k?|[-@:])+$"
)


def split(model: str) -> tuple[str | None, str]:
    """The provider that the id's prefix names, if any, and the rest."""
    name = _ROUTE.sub("", model.strip().lower().removesuffix("[1m]"))
    if prefixed := _PREFIX.fullmatch(name):
        provider = _PROVIDER_OF_PREFIX.get(prefixed[1], prefixed[1])
        if provider in catalog()["providers"]:
            return provider, _ROUTE.sub("", prefixed[2])
    return None, name


def undated(name: str) -> str:
    return re.sub(rf"(?:{_SNAPSHOT}|-latest)$", "", name)


@functools.lru_cache(maxsize=4096)
def find(model: str) -> Entry | None:
    if len(model) > 300:  # No real id is this long, and the patterns are not linear.
        return None
    providers = catalog()["providers"]
    for seller, name in _candidates(model):
        dashed_date = re.sub(r"-(20\d\d)(\d\d)(\d\d)$", r"-\1-\2-\3", name)
        for spelling in dict.fromkeys([name, name.removesuffix("-latest"), dashed_date]):
            for provider in (seller, *providers[seller]["resells"]):
                for entry in providers[provider]["models"]:
                    if _matches(entry["match"], spelling) and _is_same_model(entry, spelling):
                        # A reseller charges the maker's standard prices, but has tiers of its own.
                        return entry if provider == seller else {**entry, "provider": seller, "tiers": {}}
    return None


def _candidates(model: str) -> Iterator[tuple[str, str]]:
    provider, name = split(model)
    if provider:
        yield provider, name
        if provider == "anthropic":  # OpenRouter has spellings of its own for these.
            yield "openrouter", f"anthropic/{name}"
    elif _BEDROCK.match(name) and not name.startswith("system.ai."):
        yield "aws", name
    elif "@" in name[1:]:
        yield "google", name
    else:
        makers = catalog()["providers"].items()
        yield from ((maker, name) for maker, about in makers if about["match"] and _matches(about["match"], name))
        yield "openai", name  # Its embedding, fine-tuned and chatgpt ids are not in its pattern.


def _matches(clause: Clause, name: str) -> bool:
    kind, value = clause
    match kind:
        case "equals":
            return bool(name == value)
        case "starts_with":
            return name.startswith(value)
        case "ends_with":
            return name.endswith(value)
        case "contains":
            return value in name
        case "regex":
            return re.search(value, name) is not None
    return (all if kind == "and_" else any)(_matches(part, name) for part in value)


def _is_same_model(entry: Entry, name: str) -> bool:
    """The catalog's patterns are loose: they take gemini-3.8-flash-ultra for Flash, and claude-opus-4-55 for 4.5."""
    stem = _stem(name)
    return any(
        (value.endswith("$") and re.match(value, name)) if kind == "regex" else _stem(value) == stem
        for kind, value in [["equals", entry["id"].lower()], *_leaves(entry["match"])]
    )


def _leaves(clause: Clause) -> list[Clause]:
    return [leaf for part in clause[1] for leaf in _leaves(part)] if isinstance(clause[1], list) else [clause]


def _stem(name: str) -> str:
    if name.startswith("ft:"):  # ft:BASE:ORGANISATION:SUFFIX:ID
        name = name.split(":")[1]
    name = name.rpartition("/")[2]
    if vendor := _BEDROCK.match(name):
        name = name[vendor.end() :]
    return _RELEASE.sub("", name).replace(".", "-")
