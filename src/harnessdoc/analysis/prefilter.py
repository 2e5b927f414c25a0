"""Picks, from the files' bytes alone, the few that can hold a call site, and the names to look for in each."""

from collections import defaultdict

from harnessdoc.analysis import sdks
from harnessdoc.analysis.project import Project, Use
from harnessdoc.settings import Wrapper

ANY_CALL = "()"


def candidate_files(project: Project, wrappers: tuple[Wrapper, ...]) -> dict[str, list[str]]:
    names: dict[str, set[str]] = defaultdict(set)

    def note(name: str, files: set[str]) -> None:
        for file in files:
            names[file].add(name)

    def using(use: Use, words: str) -> set[str]:
        return {file for word in words.split() for file in project.search(use, word)}

    for sdk in sdks.SDKS:
        importers = using("import", sdk.packages)
        if not sdk.resources and not importers:
            continue
        with_resource = using("word" if sdk.resources == "Runner" else "attribute", sdk.resources)
        for method in sdk.methods.split():
            files = using("attribute", method)
            if not sdk.resources:
                note(
                    method,
                    files
                    | (
                        using("import", method)
                        & (importers if sdk.provider != "litellm" else files | using("import", method))
                    ),
                )
            else:
                note(
                    method,
                    files & (with_resource if sdk.resources != "chats start_chat" or not with_resource else files),
                )
        for name in (sdks.CALLED_DIRECTLY[sdk.provider] or [ANY_CALL]) if sdk.provider in sdks.CALLED_DIRECTLY else ():
            note(name, importers)
    if with_endpoint := {
        file
        for end in (*sdks.ENDPOINTS, "api.anthropic.com")
        for file in project.search("text", end.lstrip("/") if "chat" in end else end)
    }:
        near = (
            with_endpoint
            | using("word", "model") & using("word", "messages input contents")
            | using("import", " ".join(file.removesuffix(".py").rpartition("/")[2] for file in with_endpoint))
        )
        note("post", using("word", "post") & near & (using("attribute", "post") | using("import", "post")))
        note("Request", using("import", "urllib") & using("word", "Request") & near)
        for method in ("request", "stream"):
            note(method, using("attribute", method) & using("word", "POST") & near)
    for wrapper in wrappers:
        name = wrapper.function.rpartition(".")[2]
        note(name, using("word", name))
    return {file: sorted(found) for file, found in sorted(names.items())}


def every_name(wrappers: tuple[Wrapper, ...]) -> list[str]:
    """What a file is searched for when the prefilter is off."""
    methods = {method for sdk in (*sdks.SDKS, sdks.HTTP) for method in sdk.methods.split()}
    return sorted({*methods, ANY_CALL, "llm", *(wrapper.function.rpartition(".")[2] for wrapper in wrappers)})
