import json
import os
import sys

import pytest
from flake8.api import legacy

from lint.samples import CLEAN, QUIET, WASTEFUL, module, retry

BROKEN = WASTEFUL + "def broken(:\n"


@pytest.fixture
def flake8(run):
    def reported(*args, **options):
        finished = run("flake8", "--format=%(path)s:%(row)d %(code)s", *args, **options)
        assert finished.stderr == ""
        assert finished.returncode == bool(finished.stdout)
        return [line.removeprefix("./") for line in finished.stdout.splitlines()]

    return reported


def test_it_agrees_with_the_command(write, flake8, found, harnessdoc):
    write({"pyproject.toml": QUIET + "per-file-ignores = { 'd.py' = ['HD004'] }", "a.py": WASTEFUL})
    harnessdoc("check", "--write-baseline")
    write(
        {
            "a.py": module(ask=retry("  # noqa: HD004") + retry() + retry()),
            "b.py": "# flake8: noqa\n" + WASTEFUL,
            "c/é.py": WASTEFUL.replace("\n", "\r\n").encode("utf-8-sig"),
            "d.py": WASTEFUL,
            "inner/pyproject.toml": "[tool.harnessdoc]\n",
            "inner/e.py": CLEAN,
        }
    )
    expected = ["a.py:19 HD004", "c/é.py:7 HD004", "inner/e.py:7 HD010"]
    assert flake8("--select=HD", "-j2") == found() == expected
    assert flake8("--select=HD", "--per-file-ignores=c/*:HD004", "c") == []
    assert flake8("--select=HD", "--disable-noqa", "a.py") == ["a.py:7 HD004", "a.py:19 HD004"]


def test_a_line_has_the_commands_position_and_words(write, run, harnessdoc):
    write({"pyproject.toml": QUIET, "a.py": WASTEFUL})
    concise = harnessdoc("check", "--output-format", "concise").out
    assert run("flake8", "--select=HD", "a.py").stdout == concise.replace(" [high]", "")


@pytest.mark.parametrize(
    ("args", "expected"),
    [(["--extend-ignore=E501"], []), (["--ignore=E501"], []), (["--select=HD"], ["a.py:7 HD010"])],
)
def test_unguarded_calls_show_only_on_request(write, flake8, args, expected):
    write({"a.py": CLEAN})
    assert flake8(*args) == expected


def test_stdin_is_checked_in_place_of_the_file(write, flake8):
    write({"pyproject.toml": QUIET, "a.py": CLEAN})
    assert flake8("--select=HD", "--stdin-display-name=a.py", "-", input=WASTEFUL) == ["a.py:7 HD004"]
    assert flake8("--select=HD", "-", input=WASTEFUL) == ["stdin:7 HD004"]
    assert flake8("--select=HD") == []


def test_a_named_file_is_checked_if_git_ignores_it_but_not_if_it_is_excluded(write, git, flake8):
    write({"pyproject.toml": QUIET + "exclude = ['b.py']", ".gitignore": "a.py", "a.py": WASTEFUL, "b.py": WASTEFUL})
    git("init")
    assert flake8("--select=HD", "a.py", "b.py") == ["a.py:7 HD004"]


def test_files_that_cannot_be_used_do_not_pass(write, flake8):
    write({"pyproject.toml": QUIET, "a.py": BROKEN, "b.py": WASTEFUL})
    assert flake8("--select=HD", ".", "gone.py") == ["a.py:13 E999", "b.py:7 HD004", "gone.py:0 E902"]
    assert flake8("--select=HD004", "b.py") == ["b.py:1 HD000", "b.py:7 HD004"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [("pyproject.toml", "[tool.harnessdoc]\nselct = []", "'select'"), ("harnessdoc-baseline.json", "{", "baseline")],
)
def test_a_damaged_setting_is_reported_once(write, run, name, content, cause):
    write({name: content, "a.py": "# flake8: noqa\n", "b.py": "", "c.py": "", "d.py": ""})
    finished = run("flake8", "-j2")
    [line] = finished.stdout.splitlines()
    assert (finished.returncode, finished.stderr) == (1, "")
    assert line.startswith("./b.py:1:1: HD000 ")
    assert name in line
    assert cause in line


def test_nothing_is_analysed_when_the_codes_are_deselected(write, flake8):
    write({"a.py": WASTEFUL})
    assert flake8("--select=F") == []
    assert os.listdir(os.environ["HARNESSDOC_CACHE_DIR"]) == []


def test_spawned_workers_give_the_same_findings(write, run):
    write({"pyproject.toml": QUIET, "a.py": WASTEFUL, "b.py": WASTEFUL})
    program = "import multiprocessing as m, flake8.main.cli as c; m.set_start_method('spawn'); c.main()"
    assert run("python", "-c", program, "--select=HD", "-j2").stdout.count(": HD004 ") == 2


def test_a_program_that_embeds_flake8_sees_edits(write, capsys):
    write({"pyproject.toml": QUIET, "a.py": WASTEFUL})
    guide = legacy.get_style_guide(select=["HD"])
    assert guide.check_files(["a.py"]).total_errors == 1
    write({"a.py": CLEAN})
    assert guide.check_files(["a.py"]).total_errors == 0


def test_project_modules_do_not_stand_in_for_the_standard_library(write, run):
    write({"pyproject.toml": QUIET, "a.py": WASTEFUL})
    # What flake8 imports before it loads a plugin is beyond the plugin's reach.
    program = (
        "import json, sys, flake8.main.cli as c; c.main(['--select=F', 'a.py']); print(json.dumps([*sys.modules]))"
    )
    windows_only = {"nt", "winreg", "msvcrt", "_winapi", "_wmi"}  # Tried, and so not listed.
    flake8s_own = set(json.loads(run("python", "-c", program).stdout)) | {"runpy"} | windows_only
    names = (sys.stdlib_module_names | {"astroid", "jsonschema", "platformdirs"}) - flake8s_own
    write({f"{name}.py": f"open('ran-{name}', 'w')\n" for name in names})
    finished = run("python", "-m", "flake8", "--select=HD", "a.py")
    assert [name for name in os.listdir() if name.startswith("ran-")] == []
    assert finished.stdout.startswith("a.py:7:5: HD004")


def test_workers_that_are_not_forked_run_no_project_code(write, run, tmp_path_factory):
    """As on macOS, and everywhere from Python 3.14."""
    site = tmp_path_factory.mktemp("site")
    (site / "sitecustomize.py").write_text(
        "import sys\nif '-c' not in sys.orig_argv:\n    __import__('multiprocessing').set_start_method('spawn')\n"
    )
    write({"pyproject.toml": QUIET, "a.py": WASTEFUL, "multiprocessing/__init__.py": "open('ran', 'w')\n"})
    finished = run("flake8", "--select=HD", "-j2", env=os.environ | {"PYTHONPATH": str(site)}, timeout=60)
    assert not os.path.exists("ran")
    assert finished.stdout.startswith("./a.py:7:5: HD004")
