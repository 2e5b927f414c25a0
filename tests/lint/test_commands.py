import json
import os
import sys
from pathlib import Path

import pytest
import yaml
from pre_commit.clientlib import load_config as load_hooks

from harnessdoc.lint.check import Options, check
from harnessdoc.lint.root import absolute
from harnessdoc.rules import RULES
from harnessdoc.validation import validate
from lint.samples import CLEAN, QUIET, WASTEFUL, module, retry


@pytest.mark.parametrize(
    ("source", "table", "args", "code"),
    [
        (WASTEFUL, "", [], 1),
        (WASTEFUL, "fail-on = 'none'", [], 0),
        (WASTEFUL, "fail-on = 'none'", ["--fail-on", "high"], 1),
        (CLEAN, "", [], 0),
        (CLEAN, "", ["--fail-on", "info"], 1),
        (CLEAN, "", ["--select", "HD999"], 2),
    ],
    ids=range(6),
)
def test_exit_codes(write, harnessdoc, source, table, args, code):
    write({"pyproject.toml": f"[tool.harnessdoc]\n{table}", "app.py": source})
    assert harnessdoc("check", *args).code == code


def test_paths_only_filter(write, harnessdoc, found, monkeypatch):
    write({"pyproject.toml": QUIET, "app/a.py": WASTEFUL, "app2/b.py": WASTEFUL})
    assert found("app") == found("app/a.py", "./app/") == ["app/a.py:7 HD004"]
    monkeypatch.chdir("app")
    assert found() == ["app/a.py:7 HD004"]
    assert harnessdoc("check", "../app2", "--output-format", "concise").out.startswith("../app2/b.py:7:5: HD004 [high]")


def test_bad_paths_are_named_and_the_rest_is_checked(write, harnessdoc):
    write({"app.py": WASTEFUL, "broken.py": "def (:\n"})
    Path("loop").symlink_to("loop")
    code, out, err = harnessdoc("check", "nowhere.py", "loop", "broken.py", "app.py")
    assert code == 2
    assert "app.py:7:5" in out
    assert "error: nowhere.py: No such file" in err
    assert "error: loop: " in err
    assert "error: broken.py: " in err
    assert harnessdoc("check", "nowhere").code == 2


def test_a_path_with_no_python_does_not_pass_in_silence(write, harnessdoc):
    write({"app.py": CLEAN, "notes/demo.ipynb": "{}"})
    assert "notes holds no Python files" in harnessdoc("check", "notes").err
    assert "demo.ipynb is not a Python file" in harnessdoc("check", "notes/demo.ipynb").err


def test_ignored_paths_are_checked_when_named(write, git, found):
    script = "#!/usr/bin/env python3\n" + WASTEFUL
    write({"pyproject.toml": QUIET, ".gitignore": "scratch/\n", "scratch/a.py": WASTEFUL, "tool": script})
    git("init")
    assert found() == []
    assert found("scratch") == found("scratch/a.py") == ["scratch/a.py:7 HD004"]
    assert found("tool") == ["tool:8 HD004"]


def test_tracked_only_leaves_out_scratch_files(write, git, found):
    write({"pyproject.toml": QUIET, "a.py": WASTEFUL, "scratch.py": WASTEFUL + "def broken(:\n"})
    git("init")
    git("add", "a.py")
    assert found("--tracked-only") == ["a.py:7 HD004"]


def test_an_inner_project_keeps_its_own_configuration_and_baseline(write, harnessdoc, found):
    write({"pyproject.toml": "[tool.harnessdoc]\n", "a.py": CLEAN})
    write({f"{name}/{file}": text for name in "xy" for file, text in [("pyproject.toml", QUIET), ("b.py", WASTEFUL)]})
    assert found() == ["a.py:7 HD010", "x/b.py:7 HD004", "y/b.py:7 HD004"]
    assert found("x", "y") == ["x/b.py:7 HD004", "y/b.py:7 HD004"]
    harnessdoc("check", "--write-baseline")
    assert found() == found("x") == []
    write({"y/b.py": CLEAN})
    assert "HD004 y/b.py in ask" in harnessdoc("check").out
    assert "two projects" in harnessdoc("check", "--baseline", "harnessdoc-baseline.json").err


def test_unsaved_text_is_checked_in_place_of_the_file(write):
    write({"pyproject.toml": QUIET, "a.py": WASTEFUL})
    overlays = {absolute("a.py"): module(ask=retry("  # noqa")).encode(), absolute("new.py"): WASTEFUL.encode()}
    outcome = check(["a.py", "new.py"], Options(overlays=overlays))
    assert [str(finding.place) for finding in outcome.findings] == ["new.py:7"]
    assert [str(finding.place) for finding in outcome.suppressed] == ["a.py:7"]


def test_a_warm_check_loads_nothing_heavy(write, run):
    write({"pyproject.toml": QUIET + "exclude = ['x/']", "a.py": module(ask=retry("  # noqa: HD004") + retry())})
    for args in (["--write-baseline"], []):
        assert run("harnessdoc", "check", *args).returncode == 0
    log = run("harnessdoc", "check", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "harnessdoc.lint.check" in loaded
    assert not loaded & {"astroid", "flake8", "jsonschema", "yaml", "jinja2", "genai_prices", "harnessdoc.rules"}


def test_no_cache_leaves_no_trace(write, harnessdoc):
    write({"pyproject.toml": QUIET, "a.py": module(ask=retry("  # noqa: HD004"))})
    assert harnessdoc("check", "--no-cache").code == 0
    assert os.listdir(os.environ["HARNESSDOC_CACHE_DIR"]) == []


def test_scan_lists_everything_whatever_the_baseline_says(write, harnessdoc):
    write({"app.py": WASTEFUL, "tests/test_app.py": "from app import ask\n\n\ndef test_ask():\n    ask('hi')\n"})
    harnessdoc("check", "--write-baseline")
    code, out, _ = harnessdoc("scan", "--json")
    document = json.loads(out)
    validate(document, "results", "scan")
    validate(json.loads(harnessdoc("check", "--no-baseline", "--output-format", "json").out), "results", "check")
    [site], [finding] = document["call_sites"], document["findings"]
    assert code == 0
    assert (site["file"], site["line"], site["function"], site["models"]) == ("app.py", 9, "ask", ["claude-haiku-4-5"])
    assert (finding["rule"], finding["guard"]["function"]) == ("HD004", "test_ask")
    code, out, _ = harnessdoc("scan", "--fail-on", "high")
    assert code == 1
    assert out.splitlines()[1].split()[:3] == ["app.py:9", "anthropic", "claude-haiku-4-5"]
    assert "Guarded by test_ask at tests/test_app.py" in out


def test_explain_a_rule(harnessdoc):
    assert [line.split()[0] for line in harnessdoc("explain").out.splitlines()] == list(RULES)
    page = harnessdoc("explain", "HD001").out
    assert RULES["HD001"].documentation.strip() in page
    assert harnessdoc("explain", "hd001").out == harnessdoc("explain", "volatile-prefix").out == page
    assert "did you mean 'HD001'" in harnessdoc("explain", "HD1").err


def test_explain_a_call(write, harnessdoc):
    write({"app.py": CLEAN})
    assert "claude-haiku-4-5" in harnessdoc("explain", "app.py:7:12:").out
    assert [harnessdoc("explain", subject).code for subject in ("app.py:1", "app.py", "gone.py:7")] == [2, 2, 2]


def test_init_accepts_existing_findings_only_once(write, harnessdoc, git):
    root = write({"api/pyproject.toml": QUIET, "api/app.py": WASTEFUL})
    git("init")
    code, snippet, _ = harnessdoc("init", "api")
    assert code == harnessdoc("check").code == 0
    assert yaml.safe_load(snippet)["repos"][0]["hooks"][0]["args"] == ["api"]
    write({"hooks.yaml": snippet, "api/more.py": WASTEFUL})
    assert load_hooks(root / "hooks.yaml")["repos"][0]["hooks"][0]["id"] == "harnessdoc"
    assert "Kept api/harnessdoc-baseline.json" in harnessdoc("init", "api").err
    assert harnessdoc("check").code == 1


@pytest.mark.parametrize(("no_colour", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_it_is_declined(write, harnessdoc, monkeypatch, no_colour, coloured):
    write({"app.py": WASTEFUL})
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", no_colour)
    assert ("\x1b[" in harnessdoc("check").out) is coloured


@pytest.mark.parametrize("indent", ["", "  ", "    "])
def test_init_prints_an_entry_that_keeps_the_other_hooks(write, harnessdoc, indent):
    other = f"repos:  # all\n\n  # - repo: old\n{indent}- repo: meta\n{indent}  hooks: [{{id: identity}}]\n"
    root = write({"app.py": CLEAN, ".pre-commit-config.yaml": other})
    write({".pre-commit-config.yaml": other + harnessdoc("init").out})
    repositories = load_hooks(root / ".pre-commit-config.yaml")["repos"]
    assert [each["hooks"][0]["id"] for each in repositories] == ["identity", "harnessdoc"]
    _, out, err = harnessdoc("init")
    assert (out, "has the hook already" in err) == ("", True)


def test_init_says_what_the_hook_needs(write, harnessdoc, monkeypatch):
    write({"app.py": CLEAN})
    monkeypatch.setenv("PATH", "")
    _, out, err = harnessdoc("init")
    assert "pip install pre-commit" in err
    assert ("on your PATH" in err) == ("language: system" in out)


@pytest.mark.parametrize("command", ["check", "scan", "init"])
def test_a_clean_result_names_its_blind_spot(write, harnessdoc, command):
    write({"pyproject.toml": QUIET, "app.py": "import crewai\n"})
    assert "tool.harnessdoc.wrappers" in harnessdoc(command).err
    write({"app.py": CLEAN, "hidden.py": CLEAN.replace('"claude-haiku-4-5"', "database.model()")})
    assert "does not show the model at 1 of 2 call sites" in harnessdoc(command).err
    write({"pyproject.toml": QUIET + "models = {'hidden.py:ask' = 'claude-haiku-4-5'}"})
    assert "note:" not in harnessdoc(command).err


def test_a_mistaken_command_line_is_shown_the_way(write, harnessdoc, capsys):
    write({"src/app.py": CLEAN})
    for args, advice in [
        ([], "Start with `harnessdoc check`"),
        (["chek"], "did you mean 'check'"),
        (["src"], "did you mean 'check src'"),
        (["check", "--fixes"], "[--unsafe-fixes]"),
        (["baseline"], "move"),
    ]:
        with pytest.raises(SystemExit, match="2"):
            harnessdoc(*args)
        assert advice in capsys.readouterr().err


def test_formats_are_chosen_alike_in_every_command(write, harnessdoc):
    root = write({"app.py": CLEAN})
    spellings = [["--json"], ["--format", "json"], ["--output-format", "json"]]
    assert len({harnessdoc("check", *spelling).out for spelling in spellings}) == 1
    harnessdoc("report", "-o", "page.htm")
    assert harnessdoc("report", "--output-format", "html", "-o", "-").out == (root / "page.htm").read_text()


def test_explain_does_not_rule_out_a_saving_that_it_cannot_size(write, harnessdoc):
    write({"app.py": CLEAN.replace("max_tokens=500", "system='Be brief.', tools=database.tools()")})
    assert "may save more" in harnessdoc("explain", "app.py:7").out


def test_a_prompt_file_has_no_function(write, harnessdoc):
    source = CLEAN.replace("max_tokens=500", "system=open('policy.md').read()")
    write({"app.py": source, "policy.md": "word " * 9000})
    assert "::: policy.md:1:1\n" in harnessdoc("check").out
