"""The prefilter only saves time: searching every file for every name finds nothing more."""

from pathlib import Path

import pytest

from harnessdoc.analysis import prefilter, sdks
from harnessdoc.lint import engine
from harnessdoc.lint.config import load_config

REPOSITORY = Path(__file__).parents[2]
PROJECTS = sorted(
    path.parent
    for pattern in ("fixtures/*", "examples/support_bot*")
    for path in REPOSITORY.glob(f"{pattern}/pyproject.toml")
)


def every_file(project, wrappers):
    methods = {method for sdk in (*sdks.SDKS, sdks.HTTP) for method in sdk.methods.split()}
    names = {*methods, prefilter.ANY_CALL, *(wrapper.function.rpartition(".")[2] for wrapper in wrappers)}
    return {file: sorted(names) for file in project.python_files}


@pytest.mark.parametrize("root", PROJECTS, ids=lambda path: path.name)
def test_the_report_is_the_same_without_it(root, monkeypatch):
    settings = load_config(root).settings
    filtered = engine.analyse(root, settings, use_cache=False)
    monkeypatch.setattr(engine, "candidate_files", every_file)
    assert filtered.call_sites
    assert engine.analyse(root, settings, use_cache=False) == filtered
