"""Which files make up a project, and what each is for."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import pathspec

# Never a project's own code, even where nothing ignores them.
_FOREIGN = re.compile(r"(?:^|/)(?:site-packages|dist-packages|node_modules|__pycache__|\.git|\.venv|\.tox|\.nox)/")
_TEST = re.compile(r"(?:^|/)(?:tests?/|test_[^/]*$|tests?\.py$|conftest\.py$)|_tests?\.py$")
_EVAL = re.compile(
    r"(?:^|/)(?:evals?/|evaluations?/|(?:evals?|(?:evals?|evaluate|evaluation)_(?!util|helper|service)[^/]*)\.py$)"
    r"|_evals?\.py$|^[Ee]valuate\.py$|(?:^|/)run_(?:\w+_)?(?:evaluation|bench|benchmark)s?\.py$|-bench/"
)
# A folder with a hyphen in its name is no package, unlike `few_shot_examples/`.
_EXAMPLE = re.compile(
    r"(?:^|/)(?:examples?|samples?|demos?|benchmarks?|cookbooks?|tutorials?|docs|examples?-[^/]+|[^/]+-examples?)/"
    r"|_benchmarks?\.py$"
)


def list_files(root: Path, exclude: Sequence[str] = (), *, tracked_only: bool = False) -> list[str]:
    listed = _ask_git(root, tracked_only)
    files = [file for file in (_walk(root) if listed is None else listed) if not _FOREIGN.search(file)]
    if exclude:
        files = list(_patterns(exclude).match_files(files, negate=True))
    return sorted(set(files))


@cache
def role_of(file: str) -> Literal["application", "test", "eval", "example"]:
    if _TEST.search(file):
        return "test"
    if _EVAL.search(file):
        return "eval"
    return "example" if _EXAMPLE.search(file) else "application"


def module_name(file: str) -> str:
    """The last part of the name that it is imported by."""
    return file.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]


def _patterns(lines: Sequence[str]) -> "pathspec.GitIgnoreSpec":
    import pathspec

    return pathspec.GitIgnoreSpec.from_lines(lines)


def _ask_git(root: Path, tracked_only: bool) -> list[str] | None:
    """None outside a repository, and in a folder that its repository ignores."""
    if not any((folder / ".git").exists() for folder in (root, *root.parents)):
        return None
    # A repository's configuration can name a program as its file monitor.
    git = ["git", "-c", "core.fsmonitor=false"]
    untracked = [] if tracked_only else ["--others", "--exclude-standard"]
    # Inside a hook, a relative GIT_DIR or GIT_INDEX_FILE is meant from the folder that we were started in.
    environment = os.environ | {
        name: os.path.abspath(os.environ[name]) for name in ("GIT_DIR", "GIT_INDEX_FILE") if name in os.environ
    }
    if "GIT_DIR" in environment:
        environment.setdefault("GIT_WORK_TREE", os.getcwd())
    try:
        listing = subprocess.run(
            [*git, "ls-files", "-z", "--cached", *untracked], cwd=root, env=environment, capture_output=True, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    return os.fsdecode(listing.stdout).split("\0")[:-1] or ([] if tracked_only else None)


def _walk(root: Path) -> Iterator[str]:
    ignored_by: dict[str, list[tuple[int, pathspec.GitIgnoreSpec]]] = {str(root): []}
    for folder, subfolders, names in os.walk(root):
        prefix = "" if folder == str(root) else Path(folder).relative_to(root).as_posix() + "/"
        specs = ignored_by.pop(folder)
        if prefix and "pyvenv.cfg" in names:
            subfolders.clear()
            continue
        if ".gitignore" in names:
            lines = os.fsdecode(Path(folder, ".gitignore").read_bytes()).splitlines()
            specs = [*specs, (len(prefix), _patterns(lines))]
        subfolders[:] = [name for name in subfolders if _kept(f"{prefix}{name}/", specs)]
        ignored_by.update((os.path.join(folder, name), specs) for name in subfolders)
        yield from (prefix + name for name in names if _kept(prefix + name, specs))


def _kept(path: str, specs: "list[tuple[int, pathspec.GitIgnoreSpec]]") -> bool:
    """The innermost .gitignore that has an opinion decides."""
    for start, spec in reversed(specs):
        if (ignored := spec.check_file(path[start:]).include) is not None:
            return not ignored
    return not _FOREIGN.search(path)
