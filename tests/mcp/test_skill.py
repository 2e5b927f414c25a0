import os

import yaml

from harnessdoc.mcp_server.tools import Tools
from harnessdoc.validation import validate

SKILL = ".claude/skills/harnessdoc/SKILL.md"


def test_the_skill_goes_in_the_project_root_and_teaches_every_tool(write, run):
    root = write({"pyproject.toml": "[tool.harnessdoc]", "app/main.py": ""})
    assert "claude mcp add harnessdoc" in run("harnessdoc", "skill", "install", cwd=root / "app").stdout
    _, header, body = (root / SKILL).read_text().split("---\n", 2)
    assert yaml.safe_load(header)["name"] == "harnessdoc"
    assert all(f"`{tool}`" in body for tool in vars(Tools) if not tool.startswith("_"))
    validate(yaml.safe_load(body.split("```")[1].removeprefix("yaml")), "experiment", SKILL)


def test_an_edited_skill_is_replaced_only_on_request(run, tmp_path):
    run("harnessdoc", "skill", "install")
    assert "up to date" in run("harnessdoc", "skill", "install").stdout
    (tmp_path / SKILL).write_text("Mine")
    assert (run("harnessdoc", "skill", "install").returncode, (tmp_path / SKILL).read_text()) == (2, "Mine")
    run("harnessdoc", "skill", "install", "--force")
    assert "Guard first" in (tmp_path / SKILL).read_text()


def test_it_can_be_installed_for_all_projects(run, tmp_path):
    run("harnessdoc", "skill", "install", "--user", env=os.environ | {"HOME": str(tmp_path / "home")})
    assert (tmp_path / "home" / SKILL).is_file() and not (tmp_path / SKILL).exists()
