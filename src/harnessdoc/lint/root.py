"""Which project a path belongs to."""

import os
from pathlib import Path

from harnessdoc.lint.config import DEFAULT_BASELINE, PYPROJECT, is_configured


def absolute(path: str | Path) -> Path:
    """Resolve the links in a path's folders. A linked file belongs to the project that holds the link."""
    if os.path.isdir(path):
        return Path(os.path.realpath(path))
    folder, name = os.path.split(path)
    return Path(os.path.realpath(folder), name)


def find_root(path: Path, working_folder: Path | None = None) -> Path:
    """The root of the project that holds `path`, which is absolute and need not exist."""
    folder = path if os.path.isdir(path) else path.parent
    if root := declared_root(folder):
        return root
    for candidate in (folder, *folder.parents):
        if os.path.isfile(candidate / PYPROJECT):
            return candidate
    working_folder = working_folder or Path.cwd()
    return working_folder if folder.is_relative_to(working_folder) else folder


def declared_root(folder: Path, below: Path | None = None) -> Path | None:
    """The nearest folder with a baseline, a configuration or a git repository, stopping short of `below`."""
    for candidate in (folder, *folder.parents):
        if candidate == below:
            break
        if any(os.path.lexists(candidate / name) for name in (".git", DEFAULT_BASELINE)) or is_configured(candidate):
            return candidate
    return None
