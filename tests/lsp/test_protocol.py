"""What the specification asks for, from a client that has no capabilities and does not keep to the rules."""

import json

import pytest

from lint.samples import QUIET, WASTEFUL

HOVER = {"textDocument": {"uri": "file:///a.py"}, "position": {"line": 0, "character": 0}}
INITIALIZE = ("initialize", {"capabilities": {}})
EXIT = ("exit", None)
NOT_INITIALIZED, INVALID_REQUEST, NO_SUCH_METHOD, INVALID_PARAMS = -32002, -32600, -32601, -32602


def framed(number, method, params):
    message = {"jsonrpc": "2.0", "method": method} | ({} if method == "exit" else {"id": number})
    message |= {} if params is None else {"params": params}
    return f"Content-Length: {len(json.dumps(message))}\r\n\r\n{json.dumps(message)}"


@pytest.fixture
def session(run):
    def finished(*requests):
        result = run("harnessdoc", "lsp", input="".join(framed(n, *each) for n, each in enumerate(requests)))
        messages = (json.loads(part.split("\n\n")[1]) for part in result.stdout.split("Content-Length")[1:])
        return result, {each["id"]: each.get("error", {}).get("code") for each in messages if "id" in each}

    return finished


@pytest.mark.parametrize(
    ("requests", "code"), [([INITIALIZE, ("shutdown", None), EXIT], 0), ([INITIALIZE, EXIT], 1), ([INITIALIZE], 1)]
)
def test_the_exit_code_says_whether_it_was_shut_down(session, requests, code):
    result, _ = session(*requests)
    assert (result.returncode, result.stderr) == (code, "")


def test_every_request_is_answered(session):
    hover = ("textDocument/hover", HOVER)
    _, errors = session(hover, INITIALIZE, INITIALIZE, ("textDocument/hover", {}), ("shutdown", None), hover, EXIT)
    assert errors == {0: NOT_INITIALIZED, 1: None, 2: INVALID_REQUEST, 3: INVALID_PARAMS, 4: None, 5: INVALID_REQUEST}


def test_a_request_may_leave_out_its_parameters(session):
    _, errors = session(INITIALIZE, ("$/unknown", None), ("textDocument/hover", None), EXIT)
    assert errors == {0: None, 1: NO_SUCH_METHOD, 2: INVALID_PARAMS}


def test_text_that_is_not_json_is_refused_and_the_session_goes_on(run):
    result = run("harnessdoc", "lsp", input="Content-Length: 2\r\n\r\n{]" + framed(1, *INITIALIZE))
    refusal = json.loads(result.stdout.split("Content-Length")[1].split("\n\n")[1])
    assert (refusal["id"], refusal["error"]["code"]) == (None, -32700)
    assert "hoverProvider" in result.stdout


def test_a_client_that_knows_only_commands_is_offered_no_actions(session):
    result, _ = session(INITIALIZE, EXIT)
    assert "hoverProvider" in result.stdout
    assert "codeActionProvider" not in result.stdout


@pytest.mark.asyncio
async def test_a_plain_client_gets_plain_text_and_plain_edits(start, write):
    write({"pyproject.toml": QUIET, "a.py": WASTEFUL})
    editor = await start(plain=True)
    editor.open("a.py")
    assert (await editor.hover("a.py", 9, 20)).startswith("claude-haiku-4-5\n")
    [action] = await editor.actions("a.py", 7)
    assert list(action.edit.changes) == [editor.uri("a.py")]


@pytest.mark.asyncio
async def test_the_folder_that_the_editor_was_started_in_is_not_a_project(start, write, monkeypatch):
    home = write({"other/b.py": WASTEFUL, "scripts/a.py": WASTEFUL})
    monkeypatch.chdir(home)
    editor = await start(root=home / "scripts")
    editor.open("a.py")
    assert "7 HD004" in await editor.shown("a.py")
    assert list(editor.client.diagnostics) == [editor.uri("a.py")]
