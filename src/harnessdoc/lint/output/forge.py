"""What the formats for GitHub, GitLab and other code hosts share."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from harnessdoc.lint.baseline import Key, key_of
from harnessdoc.lint.config import repository_root
from harnessdoc.lint.outcome import Outcome, in_order
from harnessdoc.results import Finding


def repository_paths(outcome: Outcome) -> Callable[[str], str]:
    """A host knows files by their path from the top of the repository, wherever the project or the run is."""
    top = repository_root(outcome.root)
    return lambda file: Path(os.path.relpath(outcome.root / file, top)).as_posix()


def fingerprints(outcome: Outcome) -> dict[Finding, str]:
    """An identity for each finding that outlasts moved lines, a reworded message and a sibling's noqa."""
    path_of = repository_paths(outcome)
    seen: Counter[Key] = Counter()
    result = {}
    for finding in in_order(outcome.findings + outcome.baselined + outcome.suppressed):
        key = key_of(finding)
        seen[key] += 1
        identity = f"{path_of(key.file)}\0{key.function}\0{key.rule}\0{seen[key]}"
        result[finding] = hashlib.sha256(identity.encode(errors="surrogatepass")).hexdigest()[:32]
    return result
