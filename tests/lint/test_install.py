"""The ways in which people get harnessdoc, each from a fresh repository of this working tree's files."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest
import yaml

from lint.samples import WASTEFUL

REPOSITORY = Path(__file__).parents[2]
PUBLISHED = ["pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml", "src"]
APP = """\
from datetime import datetime
from pathlib import Path

import anthropic

client = anthropic.Anthropic()
PROMPT = (Path(__file__).parent / "prompt.md").read_text()


def answer(text):
    return client.messages.create(
        model="claude-sonnet-4-5",
        max_tokens=500,
        system=PROMPT.format(now=datetime.now()),
        messages=[{"role": "user", "content": text}],
    )
"""
PROMPT = "You answer questions about our shop, politely and with care.\n"


@pytest.fixture
def published(tmp_path_factory, git):
    copy = tmp_path_factory.mktemp("published")
    for name in PUBLISHED:
        if (REPOSITORY / name).is_dir():
            shutil.copytree(REPOSITORY / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(REPOSITORY / name, copy)
    for args in (["init"], ["add", "."], ["commit", "-m", "Publish"]):
        git(*args, cwd=copy)
    return copy


def test_commits_through_pre_commit(published, write, git, run, tmp_path_factory, monkeypatch):
    def commit(*files):
        git("add", *files)
        finished = git("commit", "-m", "Change", check=False)
        return finished.returncode == 0, finished.stdout + finished.stderr

    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path_factory.mktemp("pre-commit")))
    revision = git("rev-parse", "HEAD", cwd=published).stdout.strip()
    hooks = [{"id": "harnessdoc"}, {"id": "harnessdoc-flake8"}]
    config = yaml.safe_dump({"repos": [{"repo": str(published), "rev": revision, "hooks": hooks}]})
    write({".pre-commit-config.yaml": config, "app.py": APP, "prompt.md": PROMPT, "retry.py": WASTEFUL})
    git("init")
    assert run("pre-commit", "install").returncode == 0

    passed, output = commit(".")
    assert not passed
    assert "--> retry.py:7:5" in output, output
    assert "retry.py:7:5: HD004" in output

    assert run("harnessdoc", "init").returncode == 0
    write({"scratch.py": WASTEFUL, "half_written.py": WASTEFUL + "def broken(:\n"})
    passed, output = commit("harnessdoc-baseline.json")
    assert passed, output
    assert output.count("Passed") == 2

    write({"prompt.md": "The time is {now}.\n" + PROMPT * 200})
    passed, output = commit("prompt.md")
    assert not passed
    assert "HD001" in output
    assert "retry.py" not in output


@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_an_installed_copy_lints_the_example(published, tmp_path, run, git, source):
    requirement = f"git+{published.as_uri()}"
    if source == "wheel":
        built = run("python", "-m", "build", "--wheel", cwd=published)
        assert built.returncode == 0, built.stderr
        [requirement] = (published / "dist").glob("*.whl")
    venv.create(tmp_path / "env")
    programs = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "env"]
    subprocess.run([*pip, "install", "--quiet", "--no-compile", requirement], check=True)
    example = shutil.copytree(REPOSITORY / "examples/support_bot", tmp_path / "bot")

    def installed(program, *args):
        return subprocess.run([programs / program, *args], cwd=example, capture_output=True, text=True, check=False)

    checked = installed("harnessdoc", "check", "--output-format", "json")
    assert checked.returncode == 1, checked.stderr
    findings = json.loads(checked.stdout)["findings"]
    assert {finding["rule"] for finding in findings} >= {f"HD{number:03}" for number in range(1, 11)}
    assert len(installed("flake8", "--select=HD").stdout.splitlines()) == len(findings)
    [entry] = yaml.safe_load(installed("harnessdoc", "init").stdout)["repos"]
    revision = git("rev-parse", "HEAD", cwd=published).stdout.strip()
    assert (entry["repo"], entry.get("rev")) == (
        ("local", None) if source == "wheel" else (published.as_uri(), revision)
    )
