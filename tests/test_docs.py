"""The docs' commands run, their links lead somewhere, and the rule pages are current."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
OURS = re.compile(r"(?:harnessdoc|flake8|git|python examples/)")
# These need a provider, and tests/experiment/ runs them against the simulated one.
RUN_ELSEWHERE = ("harnessdoc experiment run", "python examples/whole_loop.py")
CALL_AT_LINE_42 = (
    "\n" * 40 + "from openai import OpenAI\nprint(OpenAI().responses.create(model='gpt-4o', input='Hi'))\n"
)
TRANSCRIPT = (
    '{"type": "assistant", "timestamp": "2027-01-02T09:00:00Z", "cwd": "%s", "sessionId": "s", "requestId": "r", '
    '"message": {"id": "m", "model": "claude-opus-5-5", "usage": {"input_tokens": 9, "output_tokens": 9}}}\n'
)


def commands_in(page):
    for kind, block in re.findall(r"^```(sh|console)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S):
        for line in block.splitlines():
            command = line.removeprefix("$ ").replace(" [FILE]", "").replace("kubectl logs deploy/bot", "cat logs/*")
            is_typed = kind == "sh" or line.startswith("$ ")
            if is_typed and OURS.match(command.rpartition("| ")[2]) and not command.startswith(RUN_ELSEWHERE):
                yield command


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """The example as a repository, with a file at each path that the docs use for illustration."""
    project = shutil.copytree(ROOT / "examples/support_bot", tmp_path_factory.mktemp("docs") / "project")
    shutil.rmtree(project / "evals")
    examples = shutil.copytree(ROOT / "examples", project / "examples", ignore=shutil.ignore_patterns("*-trace.jsonl"))
    files = {"app/llm.py": CALL_AT_LINE_42, "jobs/etl.py": "", ".gitignore": "/examples/\n"}
    for name, text in (files | {"outcomes.csv": "task_id,success\nextra,yes\n"}).items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text)
    for command in (
        "python examples/synthetic_weeks.py logs && rm logs/after.jsonl",
        f"cd {examples}/controlled_agent && HARNESSDOC_ENV=offline python agent.py",
        "mkdir traces && cp examples/controlled_agent/harness-trace.jsonl traces && cp traces/* .",
        "cp examples/controlled_agent/*.yaml .",
        "git init -qb main && git add . && git -c user.name=docs -c user.email=docs@example.invalid commit -qm Start",
    ):
        shell(command, project).check_returncode()
    return project


def shell(command, folder):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    homes = dict.fromkeys(("HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"), str(folder.parent / "home"))
    environment = inherited | homes | {"PATH": path}
    return subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("page", [page for page in PAGES if any(commands_in(page))], ids=lambda page: page.name)
def test_the_commands_run(page, template, tmp_path):
    project = shutil.copytree(template, tmp_path / "project")
    (tmp_path / "home/projects/app").mkdir(parents=True)
    (tmp_path / "home/projects/app/s.jsonl").write_text(TRANSCRIPT % project)
    for command in commands_in(page):
        if command.startswith("harnessdoc experiment"):  # By now the reader has written the guard's cases.
            shutil.copytree(ROOT / "examples/support_bot/evals", project / "evals", dirs_exist_ok=True)
        result = shell(command, project)
        assert result.returncode in (0, 1), f"{command}\n{result.stderr}"
        assert "Traceback" not in result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_shows_a_real_finding(run):
    shown = re.search(r"(?s)```text\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"))[1]
    printed = run("harnessdoc", "check", "examples/support_bot", cwd=ROOT).stdout
    assert all(line in printed for line in shown.splitlines())


def test_the_rule_pages_are_current():
    pages = runpy.run_path(str(ROOT / "scripts/rule_pages.py"))["pages"]()
    assert {path.name: path.read_text(encoding="utf-8") for path in (ROOT / "docs/rules").iterdir()} == pages
