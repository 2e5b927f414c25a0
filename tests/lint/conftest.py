import json
import os
import subprocess
from typing import NamedTuple

import pytest

from harnessdoc import cli


class Finished(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch, tmp_path):
    """Colour and git settings from outside, such as those of a hook that runs these tests, must not leak in."""
    for name in [name for name in os.environ if name.startswith("GIT_") or name in ("NO_COLOR", "FORCE_COLOR")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def harnessdoc(capsys):
    """Run the command in this process."""

    def run_command(*args):
        code = cli.main([str(arg) for arg in args])
        return Finished(code, *capsys.readouterr())

    return run_command


@pytest.fixture
def found(harnessdoc):
    """What `check` reports, as "file:line rule"."""

    def findings(*args):
        document = json.loads(harnessdoc("check", "--output-format", "json", *args).out)
        assert document["errors"] == []
        return [f"{finding['file']}:{finding['line']} {finding['rule']}" for finding in document["findings"]]

    return findings


@pytest.fixture
def git(tmp_path):
    def run_git(*args, cwd=tmp_path, check=True):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *args]
        return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", check=check)

    return run_git
