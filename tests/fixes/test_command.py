"""`check --fix` and `--diff`, and the function that editors call."""

import os
import resource
import signal
import subprocess

import pytest

from harnessdoc.fixes import edited, fixes_for
from harnessdoc.fixes.verify import FIXABLE
from harnessdoc.lint.check import check
from harnessdoc.lint.edits import FIXABLE_RULES
from harnessdoc.lint.options import Options

APP = """\
import anthropic


def ask(café):  # déjà vu
    system = "Où: " + ", ".join({"a", "b"})
    history = []
    for _ in range(9):
        reply = anthropic.Anthropic().messages.create(
            model="claude-sonnet-4-6",
            system=system,
            messages=history,  # tout
        )
        history.append({"role": "assistant", "content": reply.content})"""
FIXED = APP.replace('{"a", "b"}', 'sorted({"a", "b"})').replace(
    "# tout\n", '# tout\n            cache_control={"type": "ephemeral"},\n'
)
SAVED = {
    "plain": lambda text: f"{text}\n".encode(),
    "no last line end": lambda text: text.encode(),
    "crlf and bom": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 2).encode(),
    "latin-1": lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
    "tabs and form feed": lambda text: f"\f\n# \u2028\n{text}".replace("    ", "\t").encode(),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_a_file_keeps_its_form_and_a_second_run_changes_nothing(write, run, saved):
    file = write({"app.py": saved(APP)}) / "app.py"
    file.chmod(0o754)
    first = run("harnessdoc", "check", "--fix")
    assert (first.returncode, first.stderr.count("Fixed HD")) == (0, 2)
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (saved(FIXED), 0o754)
    assert "No fix applies" in run("harnessdoc", "check", "--fix", "--unsafe-fixes").stderr
    assert file.read_bytes() == saved(FIXED)


@pytest.mark.parametrize("form", ["no last line end", "crlf and bom", "latin-1"])
def test_the_diff_writes_nothing_and_git_applies_it(write, run, tmp_path_factory, form):
    root, patch = write({"my app.py": SAVED[form](APP)}), tmp_path_factory.mktemp("out") / "fixes.patch"
    result = run("harnessdoc", "check", "--diff", errors="surrogateescape")
    assert (result.returncode, (root / "my app.py").read_bytes()) == (1, SAVED[form](APP))
    with patch.open("wb") as out:
        subprocess.run(result.args, cwd=root, stdout=out, stderr=subprocess.DEVNULL, check=False)
    subprocess.run(["git", "apply", patch], cwd=root, capture_output=True, check=True)
    assert (root / "my app.py").read_bytes() == SAVED[form](FIXED)
    assert run("harnessdoc", "check", "--diff").returncode == 0


def test_only_reported_findings_are_fixed(write, run):
    silenced = APP.replace('"b"})', '"b"})  # noqa: HD003')
    root = write({"accepted.py": APP})
    run("harnessdoc", "check", "--write-baseline")
    write({"silenced.py": silenced, "other.py": APP, "named.py": APP})
    run("harnessdoc", "check", "--fix", "--select", "HD003", "accepted.py", "silenced.py", "named.py")
    assert [file.name for file in root.glob("*.py") if "sorted" in file.read_text()] == ["named.py"]


def test_unsafe_fixes_are_counted_and_withheld(write, run):
    code = "import anthropic, tenacity\n@tenacity.retry\ndef ask():\n    anthropic.Anthropic().messages.create()\n"
    root = write({"app.py": code})
    result = run("harnessdoc", "check", "--fix")
    assert (result.returncode, (root / "app.py").read_text()) == (1, code)
    assert "--unsafe-fixes would fix 1 finding." in result.stderr and "HD004" in result.stdout


def test_nothing_is_fixed_while_a_possible_caller_cannot_be_read(write, run):
    root = write({"app.py": APP, "caller.py": "from app import ask\nask(("})
    result = run("harnessdoc", "check", "--fix")
    assert (result.returncode, (root / "app.py").read_text()) == (2, APP)
    assert "caller.py" in result.stderr


def test_a_linked_file_stays_a_link(write, run):
    root = write({"app.py": APP})
    (root / "alias.py").symlink_to("app.py")
    assert run("harnessdoc", "check", "--fix").returncode == 0
    assert (root / "alias.py").is_symlink() and (root / "app.py").read_text() == FIXED


@pytest.mark.skipif(os.geteuid() == 0, reason="root can write anything")
def test_a_read_only_file_is_not_replaced(write, run):
    file = write({"app.py": APP}) / "app.py"
    file.chmod(0o444)
    result = run("harnessdoc", "check", "--fix")
    assert (result.returncode, file.read_text()) == (2, APP)
    assert "read-only" in result.stderr


def test_a_write_that_fails_leaves_every_file_as_it_was(write, run):
    files = {"a.py": APP, "b.py": APP + "\n#" * 5000}
    root = write(files)
    result = run(
        "harnessdoc", "check", "--fix", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000,) * 2)
    )
    assert (result.returncode, "too large" in result.stderr) == (2, True)
    assert {file.name: file.read_text() for file in root.glob("*.py*")} == files


@pytest.mark.parametrize(("number", "expected"), [(signal.SIGINT, APP), (signal.SIGTERM, FIXED)], ids=["INT", "TERM"])
def test_a_signal_between_two_files_leaves_both_alike(write, run, number, expected):
    root = write({"a.py": APP, "b.py": APP})
    program = f"""
import signal, sys
from harnessdoc.cli import main

def interrupt(event, args):
    if event == "os.rename" and str(args[1]).endswith("b.py"):
        signal.raise_signal({number})

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(interrupt)
sys.exit(main(["check", "--fix"]))
"""
    assert run("python", "-c", program).returncode in (130, -signal.SIGTERM)
    assert [file.read_text() for file in root.iterdir()] == [expected, expected]


def test_a_fix_is_verified_on_the_project_that_was_checked(write, run, tmp_path_factory):
    """No file marks this root, and the caller that rules the fix out is in another folder."""
    wrapper = (
        "import anthropic\n\ndef ask(names):\n    anthropic.Anthropic().messages.create(system=', '.join(names))\n"
    )
    root = write(
        {
            "lib/llm.py": wrapper + "\ndef own():\n    ask({'a', 'b'})\n",
            "app.py": "from lib.llm import ask\n\nask(['urgent', 'normal'])\n",
        }
    )
    result = run("harnessdoc", "check", root, "--fix", cwd=tmp_path_factory.mktemp("elsewhere"))
    assert "HD003" in result.stdout and "sorted" not in (root / "lib/llm.py").read_text()


def test_several_projects_are_fixed_in_one_run(write, run):
    root = write({f"{name}/{file}": text for name in "ab" for file, text in [("app.py", APP), ("pyproject.toml", "")]})
    assert run("harnessdoc", "check", "--fix", "a", "b").returncode == 0
    assert [(root / name / "app.py").read_text() for name in "ab"] == [FIXED, FIXED]


def test_unsaved_text_gets_edits_and_the_disk_is_left(write):
    root = write({"pyproject.toml": "[tool.harnessdoc]", "app.py": "pass\n"})
    options = Options(select=("HD003",), overlays={root / "app.py": APP.encode()})
    outcome = check([root], options)
    (fix,) = fixes_for(outcome, outcome.findings).values()
    assert (fix.title, fix.safe) == ("Sort the set", True)
    assert [edit[:3] for edit in fix.edits] == [("app.py", 5, 33), ("app.py", 5, 43)]
    assert b'join(sorted({"a", "b"}))' in edited(APP.encode(), fix.edits)
    assert (root / "app.py").read_text() == "pass\n"


def test_a_check_leads_to_its_fixes(write, run):
    assert set(FIXABLE) == FIXABLE_RULES
    write({"app.py": APP})
    assert "2 findings may be fixable: `harnessdoc check --diff`" in run("harnessdoc", "check").stderr
    run("harnessdoc", "init")
    assert run("harnessdoc", "check").stderr == ""
    assert "hides 2 findings that may be fixable: add --no-baseline" in run("harnessdoc", "check", "--fix").stderr
