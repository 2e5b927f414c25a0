import json
import os
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from harnessdoc.validation import validate
from lint.samples import HEADER, QUIET, WASTEFUL, module, retry

SONNET, HAIKU = "claude-sonnet-4-5", "claude-haiku-4-5"  # $3 and $1 a million, and a tenth of that from the cache.
MARKED = '[{"type": "text", "text": %s, "cache_control": {"type": "ephemeral"}}]'


def app(model=SONNET, system="POLICY", name="answer"):
    return f"""{HEADER}from datetime import datetime
from pathlib import Path

POLICY = (Path(__file__).parent / "policy.md").read_text()


def {name}(messages):
    return client.messages.create(model={model!r}, max_tokens=500, system={system}, messages=messages)
"""


def wrapper(**tokens):
    callers = "".join(f"\n\ndef {name}(m):\n    return send({'word' * size!r}, m)\n" for name, size in tokens.items())
    return app(system="system", name="send").replace("(messages)", "(system, messages)") + callers


@pytest.fixture
def commit(write, git):
    def committed(files):
        write(files)
        git("add", "--force", ".")
        git("commit", "--allow-empty", "-m", "change")

    git("init", "--initial-branch=main")
    committed({"pyproject.toml": QUIET, "app.py": app(), "policy.md": "word" * 2000})
    return committed


@pytest.fixture
def diff(harnessdoc, commit):
    def document(*args):
        result = json.loads(harnessdoc("diff", "--json", *(args or ["HEAD"])).out)
        validate(result, "diff", "output")
        return result

    return document


def rules(findings):
    return [f"{each['rule']} {each['function']}" for each in findings]


def test_prompt_growth_is_priced_and_gated(write, diff, harnessdoc):
    write({"policy.md": "word" * 3000})
    [change] = diff()["changes"]
    assert (change["after"]["prompt_tokens"], change["change_usd_per_call"]) == (3000, 0.003)
    assert harnessdoc("diff", "HEAD", "--fail-on-increase", "50%").code == 0
    code, out, _ = harnessdoc("diff", "HEAD", "--fail-on-increase", "49")
    assert code == 1
    assert "Prompt: 2,000 to 3,000 tokens (+1,000)\n    Input per call: $0.00600 to $0.00900 (+$0.00300, +50.0%)" in out


def test_caching_gained_and_lost(write, commit, diff, harnessdoc):
    write({"app.py": app(system=MARKED % "POLICY")})
    assert (diff()["changes"][0]["change_percent"], rules(diff()["fixed_findings"])) == (-90, ["HD002 answer"])
    assert "Caching: gained" in harnessdoc("diff", "HEAD").out
    commit({})
    write({"app.py": app(system=MARKED % 'f"{datetime.now()} {POLICY}"')})
    assert (diff()["changes"][0]["change_percent"], rules(diff()["new_findings"])) == (900, ["HD001 answer"])
    assert "Caching: lost; the fixed prefix ends at app.py:11" in harnessdoc("diff", "HEAD").out


def test_a_dearer_model_fails_even_if_the_prompt_is_unknown(write, commit, harnessdoc):
    commit({"app.py": app(HAIKU, "database.prompt()")})
    write({"app.py": app(SONNET, "database.prompt()")})
    code, out, _ = harnessdoc("diff", "HEAD", "--fail-on-increase", "100")
    assert code == 1
    assert f"Model: {HAIKU} to {SONNET}\n    Input per call: +200.0%" in out


def test_what_is_unknown_is_neither_a_saving_nor_a_pass(write, diff, harnessdoc):
    write({"app.py": app(system="database.prompt()")})
    assert diff()["changes"][0]["change_usd_per_call"] is None
    write({"app.py": app("in-house-7b")})
    assert harnessdoc("diff", "HEAD", "--fail-on-increase", "10").code == 2
    write({"app.py": app() + "def broken(:"})
    code, out, _ = harnessdoc("diff", "HEAD")
    assert (code, "Incomplete" in out) == (2, True)


def test_sites_and_findings_that_come_and_go(write, commit, diff):
    commit({"old.py": WASTEFUL, "kept.py": module(keep=retry())})
    write({"old.py": "def ask(text):\n    pass\n", "new.py": app(HAIKU, name="summarise")})
    write({"kept.py": module(keep=retry("  # noqa: HD004"))})
    result = diff()
    assert [site["file"] for site in result["added_call_sites"] + result["removed_call_sites"]] == ["new.py", "old.py"]
    assert (rules(result["fixed_findings"]), rules(result["silenced_findings"])) == (["HD004 ask"], ["HD004 keep"])


@pytest.mark.parametrize(("file", "name"), [("app.py", "reply"), ("moved.py", "answer"), ("moved.py", "reply")])
def test_moving_and_renaming_change_nothing(write, commit, harnessdoc, file, name):
    Path("app.py").unlink()
    write({file: "\n\n" + app(name=name)})
    assert harnessdoc("diff", "HEAD", "--fail-on-increase", "0").out.splitlines()[1] == "No change."


def test_each_caller_of_a_wrapper_is_compared_with_itself(write, commit, diff):
    commit({"app.py": wrapper(small=100, large=900)})
    write({"app.py": wrapper(extra=50, small=200, renamed=900)})
    changes = [(each["caller"]["function"], each["change_percent"]) for each in diff()["changes"]]
    assert changes == [("small", 100), ("extra", None)]


def test_logs_give_the_change_per_month(write, diff, harnessdoc):
    def log(site, tokens):
        response = {"model": f"{SONNET}-20250929", "usage": {"input_tokens": tokens, "output_tokens": 10}}
        lines = ({"ts": 1_796_083_200 + 3600 * hour, "site": site, "response": response} for hour in range(240))
        return "".join(json.dumps(line) + "\n" for line in lines)

    write({"usage.jsonl": log("app.py:answer", 5000) + log("elsewhere", 5000), "policy.md": "word" * 3000})
    # 720 calls a month, each with 1,000 more tokens, on 1,440 calls of 5,000.
    result = diff("HEAD", "--logs", "usage.jsonl", "--fail-on-increase", "11")
    assert result["change_usd_per_month"] == pytest.approx(2.16)
    assert result["gate"] == {"limit_percent": 11, "monthly_percent": pytest.approx(10), "verdict": "passed"}
    assert harnessdoc("diff", "HEAD", "--logs", "usage.jsonl", "--fail-on-increase", "9").code == 1
    # A new model reprices the whole logged input, not only the text in the code.
    write({"app.py": app(HAIKU), "policy.md": "word" * 2000})
    assert diff("HEAD", "--logs", "usage.jsonl")["change_usd_per_month"] == pytest.approx(-7.2)


def test_the_repository_is_left_as_it_was(write, git, commit, diff, tmp_path):
    def snapshot():
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in tmp_path.rglob("*") if path.is_file()}

    write({"policy.md": "staged"})
    git("add", ".")
    write({"policy.md": "word" * 2500, "untracked.py": WASTEFUL})
    before = snapshot()
    assert diff("HEAD", "--tracked-only")["changes"][0]["after"]["prompt_tokens"] == 2500
    assert snapshot() == before


def test_the_revision_is_read_as_the_work_tree_would_be(commit, diff):
    Path("prompts.md").symlink_to("policy.md")
    commit(
        {
            ".gitignore": "ignored.py\n",
            ".gitattributes": "*.md export-ignore\n",
            "big.bin": b"\n" * 5_000_000,
            "ignored.py": app().replace("policy.md", "prompts.md"),
            "inner/pyproject.toml": "[tool.harnessdoc]",
            "inner/é.py": WASTEFUL,
        }
    )
    assert not any(value for value in diff().values() if isinstance(value, list))


def test_a_project_in_a_subfolder_and_a_merge_base(write, git, commit, diff):
    git("switch", "--create", "topic")
    commit({"svc/pyproject.toml": QUIET, "svc/a.py": WASTEFUL})
    assert rules(diff("main", "svc")["new_findings"]) == rules(diff("main")["new_findings"]) == ["HD004 ask"]
    git("switch", "main")
    commit({"policy.md": "word" * 9000})
    git("switch", "topic")
    assert (len(diff("main")["changes"]), len(diff("main", "--merge-base")["changes"])) == (2, 1)


def test_markdown_keeps_users_text_as_text(write, commit, harnessdoc):
    file = "<img src=x> _x_ [a](b) `c` **d**\n# e.py"
    write({file: app("@cf/meta#12")})
    tokens = MarkdownIt().parse(harnessdoc("diff", "HEAD", "--format", "markdown").out)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type.split("_")[0] for child in inline} == {"text", "strong", "em", "code"}
    assert any(file.replace("\n", "\\n") in child.content for child in inline)
    assert [child.type for child in inline if "@cf/meta#12" in child.content] == ["code_inline"]


def test_markdown_fits_in_a_comment(write, commit, harnessdoc):
    callers = {f"{'long_' * 60}{number}": number + 1 for number in range(25)}
    write({f"wrapper{number}.py": wrapper(**callers) for number in range(12)})
    out = harnessdoc("diff", "HEAD", "--format", "markdown").out
    assert len(out) < 65_536 / 3 and "\n  - and " in out and "\n- and " in out


def test_what_git_cannot_give_is_an_error(commit, harnessdoc):
    assert "no commit is named nope" in harnessdoc("diff", "nope").err
    assert "is a range" in harnessdoc("diff", "main...HEAD").err
    shutil.rmtree(".git")
    code, _, err = harnessdoc("diff", "HEAD")
    assert (code, "not in a git repository" in err) == (2, True)


def test_a_repeat_analyses_nothing(write, commit, run):
    commit({"inner/pyproject.toml": QUIET, "inner/a.py": module(a=retry(), b=retry("  # noqa: HD004"))})
    write({"policy.md": "word" * 3000, "inner/a.py": module(a=retry("  # noqa: HD004"), b=retry())})
    fresh = run("harnessdoc", "diff", "HEAD", "--json", "--no-cache").stdout
    assert not Path(os.environ["HARNESSDOC_CACHE_DIR"], "memo").exists()
    assert run("harnessdoc", "diff", "HEAD", "--json").stdout == fresh
    repeat = run("harnessdoc", "diff", "HEAD", "--json", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    assert (repeat.stdout, "astroid" in repeat.stderr) == (fresh, False)


def test_a_repeat_follows_each_kind_of_change(write, commit, diff):
    prices = {"version": 1, "models": {SONNET: {"input": 30, "output": 150}}}
    write({"app.py": app(HAIKU)})
    results = [diff()]
    for change in [
        lambda: write({"policy.md": "word" * 3000}),
        lambda: write({"harnessdoc.pricing.json": json.dumps(prices)}),
        lambda: write({"pyproject.toml": "[tool.harnessdoc]\nexclude = ['policy.md']"}),
        lambda: write({"app.py": app("claude-opus-4-5", name="renamed")}),
        lambda: commit({}),
    ]:
        change()
        results.append(diff())
        assert results[-2] != results[-1] == diff("HEAD", "--no-cache")


def test_text_that_is_not_unicode_survives_the_cache(write, commit, diff):
    commit({"odd.py": app("\ud800")})
    write({"policy.md": "word"})
    assert diff() == diff() == diff("HEAD", "--no-cache")


def test_routes_that_share_every_caller_are_told_apart(write, commit, harnessdoc):
    def source(model):
        return app(model, "system", "send").replace("(messages)", "(system, messages)") + (
            f"\n\ndef both(text, m):\n    send(text + 'word', m)\n    send(text + {'word' * 5!r}, m)\n"
            f"\n\ndef short(m):\n    both({'word' * 10!r}, m)\n\n\ndef long(m):\n    both({'word' * 90!r}, m)\n"
        )

    commit({"app.py": source(HAIKU)})
    write({"app.py": source(SONNET)})
    labels = [line for line in harnessdoc("diff", "HEAD").out.splitlines() if line.startswith("  app.py")]
    assert len(set(labels)) == len(labels) == 4
    assert labels[0] == "  app.py:24 in long, through app.py:16 in both, through app.py:11"


def test_changes_that_read_alike_are_listed_once(write, commit, harnessdoc):
    def source(model):
        return app(model, "database.prompt() + system").replace("(messages)", "(system, messages)") + (
            "\n\ndef both(m):\n    answer('word', m), answer('a longer text', m)\n"
        )

    commit({"app.py": source("in-house-1")})
    write({"app.py": source("in-house-2")})
    assert "in both, through app.py:11 (2 requests)\n    Model:" in harnessdoc("diff", "HEAD").out


@pytest.mark.parametrize("hidden", [app(system="database.prompt()"), app().replace(repr(SONNET), "database.model()")])
def test_no_change_says_what_it_cannot_see(commit, harnessdoc, hidden):
    assert "unseen" not in harnessdoc("diff", "HEAD").out
    commit({"hidden.py": hidden})
    assert "at 1 of 2 call sites, so a change there can go unseen" in harnessdoc("diff", "HEAD").out
