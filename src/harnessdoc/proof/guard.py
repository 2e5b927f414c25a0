"""Writes a pytest eval, and its empty cases file, for a function that calls a model."""

import ast
import difflib
import json
import keyword
import os
import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from harnessdoc.atomic import write_atomically
from harnessdoc.errors import HarnessdocError
from harnessdoc.lint.outcome import Outcome
from harnessdoc.proof.sites import SiteIndex
from harnessdoc.results import Place

FOLDER = "evals"
Function = ast.FunctionDef | ast.AsyncFunctionDef

_TEST = '''\
"""Guards the quality of {function}. Each line of the cases file is a test that calls the real model:

    {example}

An object as `input` gives keyword arguments, and anything else is the only argument.
"""

{asyncio}import json
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1]{import_root}))

from {module} import {imported}

LINES = Path(__file__).with_name("{cases}").read_text(encoding="utf-8-sig").split("\\n")
CASES = {{f"line-{{number}}": json.loads(line) for number, line in enumerate(LINES, 1) if line.strip()}}
{loop}

@pytest.mark.parametrize("name", CASES)
def test_{name}({fixtures}):
    given, expected = CASES[name]["input"], CASES[name]["expected"]
    args, kwargs = ([], given) if isinstance(given, dict) else ([given], {{}})
{body}
    assert output == expected  # For free text, try `expected in output`.
'''
_LOOP = '''

@pytest.fixture(scope="session")
def loop(pytestconfig):
    """All guards share one event loop, because an SDK's client is bound to the first that it runs on."""
    own = asyncio.new_event_loop()
    yield vars(pytestconfig).setdefault("guard_loop", own)
    own.close()
'''
_NAMES_IN_TEST = {
    *("args", "asyncio", "CASES", "expected", "given", "instance", "json", "kwargs", "LINES", "loop", "name"),
    *("output", "Path", "pieces", "pytest"),
}


class Guard(NamedTuple):
    test: Path
    cases: Path
    call: str  # "pkg.mod:func", as an experiment names it.
    example: str  # A line for the cases file.


def scaffold(scan: Outcome, label: str, name: str | None = None) -> Guard:
    """`label` is "func", "pkg/mod.py:Class.func", "pkg.mod:func" or "pkg/mod.py:LINE". Nothing is overwritten."""
    place = _find(scan, label)
    tree = ast.parse((scan.root / place.file).read_bytes())
    owners, function = _definition(tree, place)
    import_root, module = _module_name(scan.root, PurePosixPath(place.file), tree)
    name = name or re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[._]+", "_", place.function).strip("_").lower()
    if not f"test_{name}".isidentifier():
        raise HarnessdocError(f"{name!r} cannot be part of a test's name; use letters, digits and underscores")
    folder = scan.root / FOLDER
    test, cases = folder / f"test_guard_{name}.py", folder / f"{name}.cases.jsonl"
    if os.path.lexists(test):
        raise HarnessdocError(f"{FOLDER}/{test.name} already exists; edit it, or choose another --name")

    first, *rest = place.function.split(".")
    clashes = first in _NAMES_IN_TEST or first.startswith("test")  # pytest would collect the latter.
    local = f"guarded_{first}" if clashes else first
    example = json.dumps({"input": dict.fromkeys(_parameters(function, bool(owners)), "..."), "expected": "..."})
    is_async = isinstance(function, ast.AsyncFunctionDef)
    source = _TEST.format(
        function=place.function,
        example=example,
        asyncio="import asyncio\n" * is_async,
        loop=_LOOP * is_async,
        fixtures="name, loop" if is_async else "name",
        import_root=f" / {json.dumps(str(import_root), ensure_ascii=False)}" if import_root.parts else "",
        module=module,
        imported=f"{first} as {local}" if clashes else first,
        cases=cases.name,
        name=name,
        body="\n".join(f"    {line}".rstrip() for line in _body([local, *rest], function)),
    )
    folder.mkdir(exist_ok=True)
    if not os.path.lexists(cases):
        cases.touch()
    write_atomically(test, source.encode())  # Last and whole, because a test that exists is never written again.
    return Guard(test, cases, f"{module}:{place.function}", example)


def _find(scan: Outcome, label: str) -> Place:
    if calls := SiteIndex(scan).calls(label):
        return min(calls)
    places = (place for site in scan.call_sites for place in (site.place, *site.callers))
    known = sorted({f"{place.file}:{place.function}" for place in places})
    wanted = re.split(r"[:.]", label)[-1]
    if len(same := [each for each in known if each.endswith((f":{wanted}", f".{wanted}"))]) > 1:
        raise HarnessdocError(f"{label} could be {' or '.join(same[:5])}")
    by_function = {each.rpartition(":")[2]: each for each in known}
    close = same or [by_function[each] for each in difflib.get_close_matches(wanted, by_function, n=1)]
    hint = f"did you mean {close[0]}?" if close else "`harnessdoc scan` lists those that do"
    raise HarnessdocError(f"no function named {label} calls a model; {hint}")


def _definition(tree: ast.Module, place: Place) -> tuple[list[ast.ClassDef], Function]:
    """The function at `place`, and the classes that hold it."""
    around = [
        node
        for node in ast.walk(tree)
        if isinstance(node, Function | ast.ClassDef) and node.lineno <= place.line <= (node.end_lineno or 0)
    ]
    functions = [node for node in around if not isinstance(node, ast.ClassDef)]
    if not functions:
        raise HarnessdocError(f"the call at {place} is in no function, so a test cannot call it; move it into one")
    if functions[0] is not around[-1] or functions[0].name != place.function.rpartition(".")[2]:
        raise HarnessdocError(f"a test cannot import {place.function}; guard {functions[0].name}, which holds it")
    return [node for node in around if isinstance(node, ast.ClassDef)], functions[0]


def _module_name(root: Path, file: PurePosixPath, tree: ast.Module) -> tuple[PurePosixPath, str]:
    """The folder to import from, and the module's name there."""
    folder = file.parent
    while folder.parts and (root / folder / "__init__.py").exists():
        folder = folder.parent
    # A package with no __init__.py shows in how the module imports its neighbours.
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and 0 < node.level < len(file.parents):
            folder = min(folder, file.parents[node.level], key=lambda each: len(each.parts))
        elif isinstance(node, ast.ImportFrom | ast.Import):
            imported = (node.module or "" if isinstance(node, ast.ImportFrom) else node.names[0].name).split(".")
            for package in (folder, *folder.parents):
                inner = root.joinpath(package, *imported[1:2])
                if (
                    imported[1:]
                    and package.name == imported[0]
                    and (inner.is_dir() or inner.with_suffix(".py").exists())
                ):
                    folder = package.parent
    parts = [part for part in file.relative_to(folder).with_suffix("").parts if part != "__init__"]
    if not parts or not all(part.isidentifier() and not keyword.iskeyword(part) for part in parts):
        raise HarnessdocError(f"a test cannot import {file}; give it a name that Python can import")
    if parts == ["__main__"]:
        raise HarnessdocError(f"a test cannot import {file}; move the function to another module")
    return folder, ".".join(parts)


def _decorators(function: Function) -> set[str]:
    return {ast.unparse(decorator) for decorator in function.decorator_list}


def _parameters(function: Function, is_method: bool) -> list[str]:
    """Those that have no default."""
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    first = int(is_method and "staticmethod" not in _decorators(function))
    required = positional[first : len(positional) - len(arguments.defaults)]
    required += (each for each, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if not default)
    return [each.arg for each in required]


def _body(names: list[str], function: Function) -> list[str]:
    lines, callee = [], ".".join(names)
    if len(names) > 1 and not _decorators(function) & {"staticmethod", "classmethod"}:
        lines.append(f"instance = {'.'.join(names[:-1])}()  # Give it what it needs.")
        callee = f"instance.{names[-1]}"
    call = f"{callee}(*args, **kwargs)"
    if not _yields(function):
        finished = f"loop.run_until_complete({call})" if isinstance(function, ast.AsyncFunctionDef) else call
        return [*lines, f"output = {finished}"]
    if isinstance(function, ast.FunctionDef):
        return [*lines, f'output = "".join({call})']
    collect = ["", "async def pieces():", f"    return [piece async for piece in {call}]", ""]
    return [*lines, *collect, 'output = "".join(loop.run_until_complete(pieces()))']


def _yields(node: ast.AST) -> bool:
    own = (child for child in ast.iter_child_nodes(node) if not isinstance(child, Function | ast.Lambda))
    return any(isinstance(child, ast.Yield | ast.YieldFrom) or _yields(child) for child in own)
