"""Picks, from the files' bytes alone, the few that can hold a call site, and the names to look for in each."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from harnessdoc.analysis import sdks
from harnessdoc.analysis.listing import module_name
from harnessdoc.analysis.project import Project
from harnessdoc.analysis.searching import Use
from harnessdoc.settings import Wrapper

ANY_CALL = "()"
# What stands before a resource that is given a name, as in `api = client.messages`, or between it and its method.
_BEFORE_RESOURCE = ("client", "chat", "beta", ")")
_AFTER_RESOURCE = ("with_raw_response", "with_streaming_response", "batches", "runs", ")")


def candidate_files(project: Project, wrappers: tuple[Wrapper, ...]) -> dict[str, list[str]]:
    names: dict[str, set[str]] = defaultdict(set)
    wrapper_names = [_last_name(wrapper.function) for wrapper in wrappers]
    declared = [(name, _using(project, "word", [name])) for name in wrapper_names]
    for name, files in (*_sdk_calls(project), *_http_calls(project), *declared):
        for file in files:
            names[file].add(name)
    return {file: sorted(found) for file, found in sorted(names.items())}


def _last_name(dotted: str) -> str:
    return dotted.rpartition(".")[2]


def _using(project: Project, use: Use, names: Iterable[str]) -> set[str]:
    return {file for name in names for file in project.search(use, name)}


def _sdk_calls(project: Project) -> Iterator[tuple[str, set[str]]]:
    for sdk in sdks.SDKS:
        importers, resources = _using(project, "module", sdk.packages.split()), sdk.resources.split()
        with_resource = _using(project, "word", map(_last_name, resources))
        if not (with_resource if resources else importers):
            continue
        renaming = _using(project, "attribute", [f"{owner}.{name}" for owner in _BEFORE_RESOURCE for name in resources])
        for method in sdk.methods.split():
            files = _using(project, "attribute", [method])
            if not resources:
                yield method, files | _using(project, "import", [method])
            elif method in resources or (sdk.keeps_object and _using(project, "attribute", resources)):
                yield method, files
            else:
                chains = [f"{owner}.{method}" for owner in (*resources, *_AFTER_RESOURCE)]
                yield method, files & with_resource & (renaming | _using(project, "attribute", chains))
        for name in sdks.CALLED_DIRECTLY.get(sdk.provider, ()):
            yield name, importers
        yield from _looked_up(project, sdk, with_resource if resources else importers)


def _looked_up(project: Project, sdk: sdks.Sdk, near: set[str]) -> Iterator[tuple[str, set[str]]]:
    """As in `getattr(client.messages, "create")`."""
    near = near & _using(project, "word", ["getattr"])
    for method in sdk.methods.split() if near else ():
        files = sorted(near & _using(project, "word", [method]))
        yield method, {file for file in files if looks_up(method, project.read(file).decode(errors="replace"))}


def looks_up(method: str, code: str) -> bool:
    """Whether its name is an argument of `getattr`, or the last of the names that a branch chooses from."""
    quoted = rf"""["']{re.escape(method)}["']"""
    return any(re.search(before + quoted, code) for before in (r"getattr\(\s*.*?,\s*", "else "))


def _http_calls(project: Project) -> Iterator[tuple[str, set[str]]]:
    with_url = _using(project, "text", [*(end.removeprefix("/chat") for end in sdks.ENDPOINTS), "api.anthropic.com"])
    with_body = _using(project, "word", ["model"]) & _using(project, "word", ["messages", "contents"])
    with_client = _using(project, "module", sdks.HTTP.packages.split())
    if not with_url:  # It may be in a configuration file.
        with_body &= with_client
    near = with_url | with_body | _using(project, "module", map(module_name, with_url))
    sending = with_client | with_url
    yield "post", near & (_using(project, "attribute", ["post"]) | (sending & _using(project, "import", ["post"])))
    with_verb = near & sending & _using(project, "word", ["POST"])
    yield "request", with_verb & _using(project, "attribute", ["request"])
    yield "stream", with_verb & _using(project, "attribute", ["stream"])
    yield "urlopen", (with_url | (near & with_body)) & _using(project, "word", ["urlopen"])
