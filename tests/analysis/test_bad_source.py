"""Source and prompt files as people really save them, and files that could stall or subvert a linter."""

import codecs
import json
import os
import subprocess

import pytest

resource = pytest.importorskip("resource")

MEMORY_LIMIT = 2**30
FILE_LIMIT = 2_000_000
PATIENCE_SECONDS = 15

POLICY = "Refunds for the café's orders are paid within thirty days of the request.\n" * 500
PROMPTS = """\
from pathlib import Path

POLICY = (Path(__file__).parent / "policy.md").read_text()
"""
APP = """\
from anthropic import Anthropic
from prompts import POLICY


def answer(question):
    return Anthropic().messages.create(
        model="claude-sonnet-4-5", max_tokens=500, system=POLICY, messages=[{"role": "user", "content": question}]
    )
"""
# Has a finding that rests on nothing else in the project.
RETRY = """
from openai import OpenAI


def retry(messages):
    while True:
        try:
            return OpenAI().chat.completions.create(model="gpt-4o", messages=messages)
        except Exception:
            continue
"""
PROJECT = {"pyproject.toml": "", "app.py": APP, "prompts.py": PROMPTS, "policy.md": POLICY, "other.py": RETRY}
BOTH = ["app.py HD002", "other.py HD004"]
ONLY_THE_OTHER = ["other.py HD004"]


def limit_memory():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))


@pytest.fixture
def project(write):
    return write(PROJECT)


@pytest.fixture
def check(run, project):
    """Run `check` under the memory limit. The JSON document gains the exit code and a list of "file rule"."""

    def run_check(*args, cwd=project):
        command = ["harnessdoc", "check", "--ignore", "HD010", "--output-format", "json", *args]
        result = run(*command, cwd=cwd, preexec_fn=limit_memory, timeout=PATIENCE_SECONDS)
        assert "Traceback" not in result.stderr, result.stderr[-2000:]
        assert result.stdout, result.stderr
        document = json.loads(result.stdout)
        found = [f"{finding['file']} {finding['rule']}" for finding in document["findings"]]
        return document | {"code": result.returncode, "found": found}

    return run_check


def assert_finds(result, expected):
    assert (result["found"], result["errors"], result["code"]) == (expected, [], 1)


def assert_fails_on(result, file, cause):
    assert (result["found"], result["code"]) == (ONLY_THE_OTHER, 2)
    [error] = result["errors"]
    assert error["file"] == file
    assert cause in error["message"]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: codecs.BOM_UTF8 + text.rstrip("\n").replace("\n", "\r\n").encode() + b"\r\n",
    ],
    ids=["bom", "crlf", "both"],
)
def test_a_bom_or_crlf_changes_nothing(check, write, save):
    clean = check()
    assert_finds(clean, BOTH)
    write({name: save(text) for name, text in PROJECT.items() if text})
    assert check() == clean


@pytest.mark.parametrize("encoding", ["latin-1", "cp1252"])
def test_a_coding_cookie_changes_nothing(check, write, encoding):
    files = {"prompts.py": f'RÈGLES = """{POLICY}"""\n', "app.py": APP.replace("POLICY", "RÈGLES")}
    files["app.py"] = files["app.py"].replace("answer", "répondre")
    files["main.py"] = "from app import répondre\n\nrépondre(input())\n"
    write({name: f"# A comment\n{text}" for name, text in files.items()})
    clean = check()
    assert_finds(clean, BOTH)
    write({name: f"# -*- coding: {encoding} -*-\n{text}".encode(encoding) for name, text in files.items()})
    assert check() == clean


@pytest.mark.parametrize("in_git", [False, True])
def test_names_need_not_be_ascii(check, write, project, in_git):
    root = project / "проект 1"
    write(
        {
            "проект 1/pyproject.toml": "",
            "проект 1/réponse.py": APP.replace("prompts", "提示").replace("POLICY", "规则").replace("answer", "ответ"),
            "проект 1/提示.py": PROMPTS.replace("POLICY", "规则").replace("policy.md", "règles générales.md"),
            "проект 1/règles générales.md": POLICY,
        }
    )
    if in_git:
        subprocess.run(["git", "init", "-q"], cwd=root, env={"PATH": os.environ["PATH"]}, check=True)
    result = check(cwd=root)
    assert_finds(result, ["réponse.py HD002"])
    assert result["findings"][0]["function"] == "ответ"


def test_a_name_need_not_be_utf8(check, write):
    name = os.fsdecode(b"caf\xe9.py")
    write({name: RETRY})
    assert_finds(check(), sorted([*BOTH, f"{name} HD004"]))


def test_columns_count_characters(check, write):
    write({"app.py": APP.replace("return Anthropic", "réponse_日本 = Anthropic")})
    assert check()["findings"][0]["column"] == len("    réponse_日本 = ") + 1


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("app.py", APP + "def broken(:\n", "cannot be parsed"),
        ("prompts.py", PROMPTS + "<<<<<<< HEAD\n", "(line 4)"),
        ("prompts.py", PROMPTS.encode() + b"\0", "null bytes"),
        ("prompts.py", PROMPTS.encode() + b"NAME = 'caf\xe9'\n", "cannot be decoded"),
        ("prompts.py", "# coding: no-such-codec\n" + PROMPTS, "no-such-codec"),
        ("prompts.py", PROMPTS + "DEEP = " + "[" * 5000 + "]" * 5000, "cannot be parsed"),
        ("app.py", APP.encode("utf-16"), "cannot be decoded"),
        ("policy.md", POLICY.encode("utf-16"), "not UTF-8"),
    ],
    ids=["site", "conflict", "null", "latin-1", "cookie", "nested", "utf-16-source", "utf-16-prompt"],
)
def test_a_needed_file_that_cannot_be_parsed_is_named(check, write, file, content, cause):
    write({file: content})
    for _ in ("cold", "cached"):
        assert_fails_on(check(), file, cause)


@pytest.mark.parametrize(
    ("file", "content", "parser"),
    [
        ("policy.yaml", "text: [unclosed\n", "yaml.safe_load"),
        ("policy.json", '{"text": ', "json.loads"),
        ("policy.toml", "text = = 1\n", "tomllib.loads"),
    ],
)
def test_a_damaged_data_file_is_named(check, write, file, content, parser):
    reader = f"import {parser.partition('.')[0]}\nPOLICY = {parser}(open('{file}').read())['text']\n"
    write({file: content, "prompts.py": reader})
    assert_fails_on(check(), file, "cannot be parsed")


def test_the_default_output_has_both_the_error_and_the_findings(run, project, write):
    write({"prompts.py": "POLICY = (\n"})
    result = run("harnessdoc", "check")
    assert result.returncode == 2
    assert "HD004" in result.stdout
    assert "prompts.py" in result.stderr
    assert "never closed" in result.stderr


def test_a_broken_file_that_nothing_needs_matters_only_when_named(check, write):
    write({"legacy.py": "print 'hello'\n"})
    assert_finds(check(), BOTH)
    assert_fails_on(check("legacy.py", "other.py"), "legacy.py", "cannot be parsed")


def test_a_missing_path_is_named(check):
    assert_fails_on(check("missing.py", "other.py"), "missing.py", "")


def test_a_pipe_is_not_waited_for(check, project):
    (project / "policy.md").unlink()
    os.mkfifo(project / "policy.md")
    assert_fails_on(check(), "policy.md", "not a regular file")


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read every file")
@pytest.mark.parametrize("file", ["app.py", "policy.md"])
def test_a_file_without_permission_is_named(check, project, file):
    (project / file).chmod(0)
    assert_fails_on(check(), file, "Permission denied")


@pytest.mark.parametrize("file", ["prompts.py", "policy.md"])
def test_the_size_limit(check, write, file):
    content = PROJECT[file].encode().ljust(FILE_LIMIT, b"#")
    write({file: content})
    assert_finds(check(), BOTH)
    write({file: content + b"#"})
    assert_fails_on(check(), file, "2 MB")


def test_an_excluded_file_may_be_of_any_size(check, write):
    write({"data.py": b"#" * (FILE_LIMIT + 1), "pyproject.toml": '[tool.harnessdoc]\nexclude = ["data.py"]\n'})
    assert_finds(check(), BOTH)


def test_a_value_is_found_through_an_import_cycle(check, write):
    write({"prompts.py": "from app import *\nfrom texts import *\n", "texts.py": "from prompts import *\n" + PROMPTS})
    assert_finds(check(), BOTH)


def test_symlink_loops_end(check, project):
    (project / "again").symlink_to(".")
    (project / "ping.py").symlink_to("pong.py")
    (project / "pong.py").symlink_to("ping.py")
    assert_finds(check(), BOTH)
    (project / "policy.md").unlink()
    (project / "policy.md").symlink_to("policy.md")
    assert_fails_on(check(), "policy.md", "symbolic links")


def test_a_link_within_the_project_is_read(check, project):
    (project / "policy.md").rename(project / "real.md")
    (project / "policy.md").symlink_to("real.md")
    assert_finds(check(), BOTH)


@pytest.mark.parametrize("path", ["../policy.md", "{outside}/policy.md", "link.md", "linked/policy.md"])
def test_nothing_outside_the_project_is_read_as_a_prompt(check, write, project, path):
    reader = f"POLICY = open({path.format(outside=project)!r}).read()\n"
    write({"inner/pyproject.toml": "", "inner/app.py": APP, "inner/other.py": RETRY, "inner/prompts.py": reader})
    (project / "inner/link.md").symlink_to(project / "policy.md")
    (project / "inner/linked").symlink_to(project)
    assert_finds(check(cwd=project / "inner"), ONLY_THE_OTHER)


def test_a_module_outside_the_project_is_not_read(check, write, project):
    write({"inner/pyproject.toml": "", "inner/app.py": APP, "inner/other.py": RETRY})
    write({"prompts.py": f"POLICY = {POLICY!r}\n"})
    (project / "inner/prompts.py").symlink_to(project / "prompts.py")
    assert_finds(check(cwd=project / "inner"), ONLY_THE_OTHER)


def doubled(first, step, last="POLICY = v"):
    return "\n".join([f"v = {first}", *[step] * 60, last])


def nested_aliases(level):
    return "a0: &a0 {x: laugh}\n" + "".join(
        f"a{n}: &a{n} {level.format(', '.join([f'*a{n - 1}'] * 9))}\n" for n in range(1, 30)
    )


RUNAWAY_FILES = {
    "aliases.yaml": nested_aliases("[{}]"),
    "merges.yaml": nested_aliases("{{<<: [{}]}}"),
    "itself.yaml": "a29: &a [*a, *a]\n",
    "deep.j2": "{% include 'deep.j2' %}{% include 'deep.j2' %}",
    "ring.py": "from app import POLICY\nfrom app import Second\nclass First(Second): pass\n",
}
RUNAWAY_VALUES = {
    "import-cycle": "from ring import POLICY",
    "class-cycle": "from ring import First\nclass Second(First): pass\nPOLICY = Second().text",
    "own-base": "class Own(Own):\n    def text(self): return super().text()\nPOLICY = Own().text()",
    "recursion": "def grow(v): return grow(v + v) + grow(v)\nPOLICY = grow('a')",
    "900-terms": "POLICY = " + " + ".join(["'a'"] * 900),
    "900-names": "v0 = 'a'\n" + "".join(f"v{n + 1} = v{n} + 'a'\n" for n in range(900)) + "POLICY = v900",
    "plus": doubled("'ab'", "v = v + v"),
    "plus-equals": doubled("'ab'", "v += v"),
    "f-string": doubled("'ab'", "v = f'{v}{v}'"),
    "unknown-part": doubled("input()", "v = f'{v} {v}'"),
    "percent": doubled("'ab'", "v = '%s%s' % (v, v)"),
    "format": doubled("'ab'", "v = '{0}{0}'.format(v)"),
    "replace": doubled("'aa'", "v = v.replace('a', v)"),
    "join": doubled("'ab'", "v = v.join([v, v, v])"),
    "branches": doubled("'ab'", "v = v + 'a' if input() else 'b' + v"),
    "calls": "def twice(v): return v + v\nPOLICY = " + "twice(" * 60 + "'ab'" + ")" * 60,
    "loop": "POLICY = 'ab'\nfor _ in range(60):\n    POLICY += POLICY",
    "list-plus": doubled("['ab']", "v = v + v", "POLICY = ''.join(v)"),
    "list-extend": doubled("['ab']", "v.extend(v)", "POLICY = ''.join(v)"),
    "list-star": doubled("['ab']", "v = [*v, *v]", "POLICY = ''.join(v)"),
    "list-nested": doubled("['ab']", "v = [v, v]", "POLICY = json.dumps(v)"),
    "dict-nested": doubled("'ab'", "v = {'a': v, 'b': v}", "POLICY = f'{v}'"),
    "comprehension": doubled("['a', 'b']", "v = [x for x in v for y in v]", "POLICY = ''.join(v)"),
    "repeat": "POLICY = 'a' * 10**10 + ''.join(['a'] * 10**10)",
    "numbers": doubled("99", "v = v * v", "POLICY = f'{v} {10**10**10} {1 << 10**12}'"),
    "widths": "POLICY = f'{1:>9999999999}' + '%9999999999d' % 1 + 'a'.ljust(10**10) + '{:9999999999}'.format('a')",
    "jinja": "POLICY = jinja2.Template('{% for a in range(99999) %}{{ \"a\" * 10**10 }}{% endfor %}').render()",
    "jinja-include": "folder = jinja2.FileSystemLoader('.')\n"
    "POLICY = jinja2.Environment(loader=folder).get_template('deep.j2').render()",
    **{
        f"yaml-{name}": f"POLICY = json.dumps(yaml.safe_load(open('{name}.yaml'))['a29'])"
        for name in ("aliases", "merges", "itself")
    },
}


@pytest.mark.parametrize("definition", RUNAWAY_VALUES.values(), ids=RUNAWAY_VALUES)
def test_a_runaway_value_ends_and_its_file_is_still_checked(check, write, definition):
    # OpenAI's models need no cache marker, so whatever part of the value is worked out has no finding.
    call = "OpenAI().responses.create(model='gpt-4o', instructions=POLICY, input='Hello').output_text"
    write(RUNAWAY_FILES | {"app.py": f"import jinja2, json, yaml\n{definition}\n{RETRY}\nprint({call})\n"})
    assert_finds(check(), ["app.py HD004", "other.py HD004"])


@pytest.mark.parametrize(
    "command",
    [("harnessdoc", "check"), ("python", "-m", "harnessdoc", "check"), ("flake8", "--isolated", "--select", "HD")],
    ids=" ".join,
)
def test_project_code_never_runs(run, write, project, command):
    marker = project / "ran"
    trap = f"open({str(marker)!r}, 'a').write(__name__ + ' ')\n"
    packages = ["wave", "multiprocessing", "gi", "random", "json", "yaml", "astroid", "argparse"]
    imports = "".join(f"import {name}.missing\nfrom {name} import VALUE as {name}_value\n" for name in packages)
    uses = " + ".join(["POLICY", *(f"{name}_value + {name}.missing.VALUE" for name in packages)])
    write({f"{name}/__init__.py": f"{trap}VALUE = 'a'\n" for name in packages})
    write({"prompts.py": f"{trap}{PROMPTS}{imports}gi.require_version('Gtk', '3.0')\nPOLICY = {uses}\n"})
    write(dict.fromkeys(("sitecustomize.py", "conftest.py", "setup.py"), trap))
    result = run(*command)
    assert "HD004" in result.stdout, result.stderr
    assert not marker.exists(), marker.read_text()


@pytest.mark.parametrize(
    "definition",
    [
        "import yaml\nPOLICY = yaml.unsafe_load(open('tag.yaml'))\nPOLICY += yaml.safe_load(open('tag.yaml'))",
        "import jinja2\nPOLICY = jinja2.Template(open('call.j2').read()).render()",
        'POLICY = eval(\'open("ran", "w").name\')',
    ],
    ids=["yaml", "jinja", "eval"],
)
def test_code_in_a_prompt_never_runs(check, write, project, definition):
    write(
        {
            "prompts.py": definition,
            "tag.yaml": "!!python/object/apply:os.mkdir [ran]\n",
            "call.j2": "{{ cycler.__init__.__globals__.os.mkdir('ran') }}",
        }
    )
    assert_finds(check(), ONLY_THE_OTHER)
    assert not (project / "ran").exists()
