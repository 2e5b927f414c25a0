"""How a test client or a command runner names a handler: by its URL path, its command name or its file."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from astroid import nodes

from harnessdoc.analysis.listing import module_name
from harnessdoc.analysis.project import Project
from harnessdoc.analysis.searching import Use
from harnessdoc.analysis.source import scope_of, source_of
from harnessdoc.analysis.syntax import Node, ancestry, last_name, owner

Drivers = tuple[tuple[Use, str], ...]

_VERBS = ("get", "post", "put", "patch", "delete")
_CLIENTS: Drivers = tuple(("attribute", name) for name in (*_VERBS, "websocket_connect"))
_RUNNERS: Drivers = (("attribute", "invoke"),)
_DJANGO_RUNNERS: Drivers = (("word", "call_command"),)
_URL_BUILDERS: Drivers = (("word", "url_for"), ("word", "url_path_for"))
_PROCESSES: Drivers = (("word", "subprocess"), ("word", "pexpect"), ("word", "script_runner"))
_SCRIPT_RUNNERS: Drivers = (("word", "AppTest"), ("word", "run_path"), *_PROCESSES)
_GRAPH_CLIENTS: Drivers = (("word", "RemoteGraph"), ("word", "langgraph_sdk"))
_DJANGO_COMMAND = re.compile(r"management/commands/(\w+)\.py$")
_MODULE_FLAGS = ('-m", "%s"', "-m', '%s'", "-m %s ", '-m %s"')
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_ENTRY_POINT = re.compile(r"""([\w-]+)["']? *= *["']?([\w.]+):(\w+)""")
_SERVED_GRAPH = re.compile(r'"([\w-]+)"\s*:\s*"([^":]+\.py):(\w+)"')
_URL_TABLES = ("path", "re_path", "add_url_rule", "add_api_route", "add_route", "Route", "register")


class Route(NamedTuple):
    spelling: str  # What the test's text holds.
    drivers: Drivers  # The test uses one of these to send it.


def routes_to(function: Node) -> Iterator[Route]:
    """From its decorators, or from the file that it is in."""
    if function.name == "handle" and (command := _DJANGO_COMMAND.search(source_of(function).file)):
        yield from _quoted(command[1], _DJANGO_RUNNERS)
    for decorator in (node for node in scope_of(function).decorators if isinstance(node, nodes.Call)):
        given, name = _first_text(decorator), last_name(decorator.func)
        if name == "command":
            yield from _quoted(given or _name_option(decorator) or function.name.replace("_", "-"), _RUNNERS)
        elif given is not None and (given.startswith("/") or (not given and name in _VERBS)):
            yield from _ending(function.name, _URL_BUILDERS)
            path = _fixed_start(given)
            # A bare "/" may stand behind any prefix.
            yield Route(path if path.strip("/") else f".{name.replace('route', 'get')}(", _CLIENTS)


def routes_at(handler: Node) -> Iterator[Route]:
    """For a handler that is named in a table of URLs, as in `path("ask/", views.ask, name="ask")`, or a script."""
    file = source_of(handler).file
    if isinstance(owner(handler), nodes.Module) and not file.endswith("__init__.py"):
        yield from _ending(posixpath.basename(file), _SCRIPT_RUNNERS)
        yield from _run_as_module(file.removesuffix(".py").removesuffix("/__main__").split("/"))
    for _, call in ancestry(handler):
        if isinstance(call, nodes.Call) and last_name(call.func) in _URL_TABLES:
            if path := _fixed_start(_first_text(call) or "").strip("^$/"):
                yield Route(f"/{path}", _CLIENTS)
            if name := _name_option(call):
                yield from _ending(name, _CLIENTS)


def commands_of(project: Project) -> dict[tuple[str, str], list[Route]]:
    """The commands and graphs that the project publishes, by the module and the name of what each one runs."""
    commands: dict[tuple[str, str], list[Route]] = {}
    for manifest in _manifests(project, *_MANIFESTS):
        for command, module, name in _ENTRY_POINT.findall(manifest):
            commands.setdefault((module.rpartition(".")[2], name), []).extend(_quoted(command, _PROCESSES))
    for manifest in _manifests(project, "langgraph.json"):
        for graph, file, name in _SERVED_GRAPH.findall(manifest):
            commands.setdefault((module_name(file), name), []).extend(_quoted(graph, _GRAPH_CLIENTS))
    return commands


def _manifests(project: Project, *names: str) -> Iterator[str]:
    files = (file for name in names for file in project.named(name) if project.readable(file))
    return (project.read(file).decode(errors="replace") for file in files)


def _run_as_module(path: list[str]) -> Iterator[Route]:
    """As in `python -m package.module`, from any of the folders above it."""
    for name in (".".join(path[start:]) for start in range(len(path))):
        yield from (Route(form % name, _PROCESSES) for form in _MODULE_FLAGS)


def _name_option(call: Node) -> str | None:
    given = (keyword.value for keyword in call.keywords if keyword.arg == "name")
    return next((node.value for node in given if isinstance(getattr(node, "value", None), str)), None)


def _ending(name: str, drivers: Drivers) -> Iterator[Route]:
    return (Route(f"{name}{quote}", drivers) for quote in "\"'")


def _first_text(call: Node) -> str | None:
    return next((node.value for node in call.args[:1] if isinstance(getattr(node, "value", None), str)), None)


def _fixed_start(path: str) -> str:
    return re.split(r"[{<(]", path)[0]


def _quoted(name: str, drivers: Drivers) -> Iterator[Route]:
    return (Route(f"{quote}{name}{quote}", drivers) for quote in "\"'")
