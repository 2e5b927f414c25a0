"""The choices of one run of the linter."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from harnessdoc.lint.cache import Twins


class Options(NamedTuple):
    """What a run overrides. None leaves the choice to `[tool.harnessdoc]`."""

    select: tuple[str, ...] | None = None  # Replaces both `select` and `ignore`.
    ignore: tuple[str, ...] = ()  # Adds to `ignore`.
    fail_on: str | None = None
    baseline: Path | None = None
    use_baseline: bool = True
    may_create_baseline: bool = False  # A named baseline that is missing is then no error.
    tracked_only: bool = False
    use_cache: bool = True
    overlays: Mapping[Path, bytes] = {}  # Unsaved content, by the path that `root.absolute` gives.
    logged_models: Mapping[tuple[Path, str], tuple[str, ...]] = {}  # By absolute file and function. Adds to `models`.
    # Checks of two versions of one project share this, so that the second analyses only what differs.
    twins: Twins | None = None
