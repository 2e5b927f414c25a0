import asyncio
import json
import random
import re
from pathlib import Path

import pytest
from lsprotocol import types
from pygls.uris import to_fs_path

from lint.samples import CLEAN, HEADER, QUIET, WASTEFUL, module, retry

pytestmark = pytest.mark.asyncio

POLICY = "Answer questions about orders. " * 200  # 1,550 tokens.
APP = f"""{HEADER}from prompts import system


def send(model, messages):
    return client.messages.create(model=model, max_tokens=500, system=system(), messages=messages)


def dear(messages):
    return send("claude-sonnet-4-5", messages)


def odd(messages):
    return send("in-house-7b", messages)
"""
FROM_FILE = (
    'from pathlib import Path\n\n\ndef system():\n    return (Path(__file__).parent / "policy.md").read_text()\n'
)
UNORDERED = f'def system():\n    return "🙂é\u2028" + ", ".join({{"a", "b"}}) + {POLICY!r}\n'


@pytest.fixture(autouse=True)
def project(write):
    write({"pyproject.toml": QUIET, "a.py": CLEAN, "app.py": APP, "prompts.py": FROM_FILE, "policy.md": "Be brief."})


async def test_unsaved_text_gets_findings_with_their_other_end_and_manual(start):
    editor = await start()
    editor.open("a.py")
    assert await editor.shown("a.py") == []
    editor.type("a.py", WASTEFUL)
    [found] = await editor.diagnostics("a.py")
    assert (found.code, str(found.range)) == ("HD004", "6:4-6:14")
    assert (editor.uri("a.py"), 8) in [(e.location.uri, e.location.range.start.line) for e in found.related_information]
    assert Path(to_fs_path(found.code_description.href)).read_text().startswith("# HD004 unbounded-retry")
    editor.open("never saved.py", WASTEFUL)
    editor.close("a.py")
    assert (await editor.shown("a.py"), await editor.shown("never saved.py")) == ([], ["7 HD004"])


async def test_a_prompt_changes_the_findings_of_a_file_that_is_not_open(start):
    editor = await start()
    editor.open("policy.md")
    editor.type("policy.md", POLICY)
    assert await editor.shown("app.py") == ["8 HD002"]
    editor.open("prompts.py")
    editor.type("prompts.py", 'def system():\n    return "Be brief."\n')
    assert await editor.shown("app.py") == []


@pytest.mark.parametrize(("encoding", "codec", "width"), [("utf-16", "utf-16-le", 2), ("utf-8", "utf-8", 1)])
async def test_columns_count_in_the_clients_units(start, encoding, codec, width):
    editor = await start(encoding=encoding)
    editor.open("prompts.py", "\x0c\r\n" + UNORDERED.replace("\n", "\r\n"))
    [found] = await editor.diagnostics("prompts.py")
    line = UNORDERED.split("\n")[1].encode(codec)
    assert (found.code, found.range.start.line) == ("HD003", 2)
    marked = line[found.range.start.character * width : found.range.end.character * width].decode(codec)
    assert marked in ('", ".join({"a", "b"})', '{"a", "b"}')


async def test_the_configuration_and_baseline_are_reloaded(start, write):
    editor = await start()
    editor.open("a.py", WASTEFUL)
    assert await editor.shown("a.py") == ["7 HD004"]
    assert [each.method for each in editor.registrations] == [types.WORKSPACE_DID_CHANGE_WATCHED_FILES]
    accepted = [{"file": "a.py", "function": "ask", "rule": "HD004", "count": 1}]
    for file, text, in_source, in_settings in [
        ("harnessdoc-baseline.json", json.dumps({"version": 1, "accepted": accepted}), [], []),
        ("pyproject.toml", "[tool.harnessdoc]\nselcet = []", [], ["1 HD000"]),
        ("pyproject.toml", "[tool.harnessdoc]", ["9 HD010"], []),
        ("pyproject.toml", "[tool.harnessdoc]\nexclude = ['a.py']", [], []),
    ]:
        write({file: text})
        editor.changed_on_disk(file)
        assert (await editor.shown("a.py"), await editor.shown("pyproject.toml")) == (in_source, in_settings)


async def test_hover_shows_what_each_call_sends(start):
    editor = await start()
    editor.open("app.py")
    editor.open("policy.md", POLICY)
    dear = await editor.hover("app.py", 12, 12)
    for fact in ("claude-sonnet-4-5", "1,550 tokens", "no cache marker", "$0.00465"):
        assert fact in dear
    odd = await editor.hover("app.py", 16, 12)
    assert ("unpriced" in odd, "sonnet" in odd) == (True, False)
    both = await editor.hover("app.py", 8, 30)
    assert re.findall(r"Called from: (.*)", both) == ["app.py:12", "app.py:16"]
    assert re.sub(r"- Called from: .*\n", "", both) == f"{dear}\n{odd}"
    assert await editor.hover("app.py", 8, 5) is None


async def test_hover_has_one_row_for_the_branches_of_a_caller(start):
    editor = await start()
    callers = "".join(f"\n\ndef by{size}():\n    return middle({'word' * size!r})\n" for size in (100, 300, 200))
    editor.open("b.py", f"{CLEAN}\n\ndef middle(text):\n    return ask(text)\n{callers}")
    assert re.findall(r"about (\d+) tokens", await editor.hover("b.py", 7, 30)) == ["300"]


async def test_an_action_applies_the_fix(start):
    editor = await start()
    editor.open("prompts.py", UNORDERED)
    fix, _ = await editor.actions("prompts.py", 2)
    assert fix.is_preferred
    editor.apply("prompts.py", fix)
    assert editor.texts["prompts.py"] == UNORDERED.replace('{"a", "b"}', 'sorted({"a", "b"})')
    assert await editor.shown("prompts.py") == []


async def test_an_action_adds_a_noqa_unless_the_rule_is_required(start, write):
    editor = await start()
    editor.open("a.py")
    for before, after in [
        (retry("  # é🙂"), retry("  # é🙂  # noqa: HD004")),
        (retry("  # noqa: E501 - why"), retry("  # noqa: E501, HD004 - why")),
        (retry().replace("while", "while \\\n"), retry("  # noqa: HD004").replace("while", "while \\\n")),
    ]:
        editor.type("a.py", module(ask=before))
        editor.apply("a.py", (await editor.actions("a.py", 7))[-1])
        assert (editor.texts["a.py"], await editor.shown("a.py")) == (module(ask=after), [])
    write({"pyproject.toml": QUIET + "required = ['HD004']"})
    editor.type("a.py", WASTEFUL)
    assert [action for action in await editor.actions("a.py", 7) if "noqa" in action.title] == []


async def test_findings_hold_still_while_code_is_half_typed(start):
    editor = await start()
    editor.open("policy.md", POLICY)
    editor.open("prompts.py", FROM_FILE + "def more(")
    editor.open("a.py", WASTEFUL)
    assert await editor.shown("app.py") == ["8 HD002"]
    editor.type("a.py", "def new(\n\n" + WASTEFUL)
    assert await editor.shown("a.py") == ["9 HD004"]
    assert not await editor.actions("a.py", 9)


async def test_no_text_stops_the_server(start):
    editor, rng = await start(), random.Random(1)
    editor.open("app.py")
    editor.client.text_document_did_open(
        types.DidOpenTextDocumentParams(types.TextDocumentItem("untitled:1", "python", 1, WASTEFUL))
    )
    cuts = (sorted(rng.sample(range(len(APP)), 2)) for _ in range(40))
    odd = ["", "\0", "(" * 5000, "# coding: nope\n" + APP, "\ufeff" + APP, "'\ud83d'\n" + APP, APP.replace("\n", "\r")]
    for text in [*(APP[:start] + APP[end:] for start, end in cuts), *odd]:
        editor.type("app.py", text)
        await editor.hover("app.py", 8, 30)
        await editor.actions("app.py", 8)
    editor.type("app.py", WASTEFUL)
    assert await editor.shown("app.py") == ["7 HD004"]


async def test_a_workspace_behind_a_link_keeps_its_spelling(start, tmp_path, tmp_path_factory):
    link = tmp_path_factory.mktemp("links") / "project"
    link.symlink_to(tmp_path)
    editor = await start(root=link)
    editor.open("policy.md", POLICY)
    assert await editor.shown("app.py") == ["8 HD002"]


async def test_python_lsp_server_shows_the_findings_through_flake8(start):
    editor = await start("pylsp")
    settings = json.loads((Path(__file__).parents[2] / "examples/editors/pylsp.json").read_bytes())
    editor.client.workspace_did_change_configuration(types.DidChangeConfigurationParams(settings))
    editor.open("a.py", WASTEFUL)
    await asyncio.wait_for(editor.client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS), 60)
    shown = editor.client.diagnostics[editor.uri("a.py")]
    assert [(each.range.start.line, each.code) for each in shown if each.code.startswith("HD")] == [(6, "HD004")]
