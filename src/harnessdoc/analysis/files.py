"""Paths, and the prompt and configuration files that they lead to. Only the project's own files are read."""

import json
import posixpath
from collections.abc import Callable, Sequence

from harnessdoc.analysis.choices import any_of, each
from harnessdoc.analysis.frames import Arguments, Frame
from harnessdoc.analysis.parsing import Unreadable
from harnessdoc.analysis.source import source_of
from harnessdoc.analysis.strings import from_python
from harnessdoc.analysis.values import (
    FilePath,
    Method,
    Module,
    Opaque,
    Static,
    Text,
    Value,
    constant,
    derived,
    force,
    literal,
    text,
)

# Stands for the project root, so that results do not depend on where the project is. It is deep enough that
# a path which climbs out of it does not come back in.
ROOT = "/\0/\0/\0/\0/project"


def spelled(value: Value) -> str | None:
    value = force(value)
    return value.path if type(value) is FilePath else literal(value)


def combine(values: Sequence[Value], compute: Callable[..., Value], known: tuple[str, ...] = ()) -> Value:
    """`compute` on the strings of `values`, for each of their alternatives."""
    if not values:
        return compute(*known)
    first, *rest = values

    def take(option: Value) -> Value:
        piece = spelled(option)
        return derived(option) if piece is None else combine(rest, compute, (*known, piece))

    return each(first, take)


def join(values: Sequence[Value]) -> Value:
    return combine(values, lambda *pieces: FilePath(posixpath.normpath(posixpath.join("", *pieces))))


def attribute(path: FilePath, name: str) -> Value:
    if name == "parent":
        return FilePath(posixpath.dirname(path.path))
    return Method(path, name)


def call_method(path: FilePath, method: str, arguments: Arguments) -> Value:
    if method in ("read_text", "read_bytes", "read"):
        return read(path.path, arguments.frame)
    if method in ("resolve", "absolute", "open", "expanduser", "as_posix", "__enter__"):
        return path
    if method == "joinpath":
        return join([path, *arguments.positional])
    if method == "with_name":
        return join([attribute(path, "parent"), arguments.get(0)])
    if method == "with_suffix":
        return combine([arguments.get(0)], lambda suffix: FilePath(posixpath.splitext(path.path)[0] + suffix))
    return Opaque()


def ancestor(path: FilePath, index: Value) -> Value:
    """`path.parents[index]`."""
    levels = constant(index)
    return join([path, text("../" * (levels + 1), "")]) if type(levels) is int and levels < 20 else Opaque()


def package_folder(package: Value, frame: Frame) -> Value:
    loader, importer = frame.evaluator.loader, source_of(frame.scope.node).file
    stem = package.stem if type(package) is Module else (name := literal(package)) and loader.locate(name, importer)
    if not stem:
        name = (literal(package) or "").replace(".", "/")
        stem = name if name and f"{name}/" in importer else None
        if not stem:
            return Opaque()
    is_module = loader.project.exists(f"{stem}.py")
    return FilePath(posixpath.normpath(f"{ROOT}/{posixpath.dirname(stem) if is_module else stem}"))


def locate(path: str, frame: Frame) -> str | None:
    """Any folder from the root down to the reader's may be the working one, so a relative path is tried from each."""
    project = frame.evaluator.loader.project
    folders = source_of(frame.scope.node).file.split("/")[:-1]
    tried = (posixpath.normpath(posixpath.join(ROOT, *folders[:depth], path)) for depth in range(len(folders) + 1))
    inside = (candidate.removeprefix(ROOT + "/") for candidate in tried if candidate.startswith(ROOT + "/"))
    return next((file for file in inside if project.exists(file)), None)


def read(path: str, frame: Frame) -> Value:
    project, file = frame.evaluator.loader.project, locate(path, frame)
    if file is None:
        return Opaque()
    try:
        content = project.read(file)
    except Unreadable as error:
        project.journal.errors[file] = str(error)
        return Opaque()
    if not content:  # Empty, or a link out of the project.
        return Opaque()
    try:
        return text(content.decode("utf-8-sig").replace("\r\n", "\n"), file)
    except UnicodeDecodeError:
        if file.endswith(_TEXT_SUFFIXES):
            project.journal.errors[file] = "cannot be decoded: it is not UTF-8"
        return Opaque()


_TEXT_SUFFIXES = (".txt", ".md", ".yaml", ".yml", ".json", ".toml", ".j2", ".jinja", ".jinja2", ".prompt")


def _parse_yaml(content: str) -> object:
    import yaml

    try:
        return yaml.safe_load(content)
    except yaml.constructor.ConstructorError:
        return NotImplemented  # A tag that the application defines.
    except yaml.MarkedYAMLError as error:
        # The full message quotes the file, which may be a prompt.
        raise ValueError(f"invalid YAML (line {error.problem_mark.line + 1 if error.problem_mark else 1})") from error
    except yaml.YAMLError as error:
        raise ValueError("invalid YAML") from error


def _parse_toml(content: str) -> object:
    import tomllib

    return tomllib.loads(content)


PARSERS: dict[str, Callable[[str], object]] = {"json": json.loads, "yaml": _parse_yaml, "toml": _parse_toml}


def parse(given: Value, form: str, frame: Frame) -> Value:
    """The data in a text or an open file."""

    def parse_one(option: Value) -> Value:
        content = read(option.path, frame) if type(option) is FilePath else option
        if type(content) is not Text or not content.literal:
            return derived(content)
        origin = next(part.origin for part in content.parts if type(part) is Static)
        project, characters = frame.evaluator.loader.project, content.literal
        try:
            return from_python(project.remember((form, characters), lambda: PARSERS[form](characters)), origin)
        except (ValueError, RecursionError) as error:
            if isinstance(origin, str) and origin.replace(".yml", ".yaml").endswith(f".{form}"):
                project.journal.errors[origin] = f"cannot be parsed: {error}"
            return Opaque()

    return each(given, parse_one)


def read_from(folders: Value, name: Value, frame: Frame) -> Value:
    """The file `name` in whichever of `folders` has it."""
    candidates = getattr(force(folders), "items", [folders])
    found = [each(join([folder, name]), lambda path: _read_path(path, frame)) for folder in candidates]
    return next((content for content in found if type(content) is not Opaque), None) or any_of(found)


def _read_path(path: Value, frame: Frame) -> Value:
    return read(path.path, frame) if type(path) is FilePath else path
