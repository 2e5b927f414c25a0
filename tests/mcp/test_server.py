"""The server, through the SDK's own client over stdio."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal

from mcp import Client, MCPError, StdioServerParameters, stdio_client
from simulated import EXAMPLES, ProviderServer

TOOLS = (
    "scan measure price explain_rule read_goals write_goals write_report scaffold_guard compare check "
    "plan_experiment run_experiment"
)
APP = """
import anthropic

def label(text):
    reply = anthropic.Anthropic().messages.create(
        model="claude-haiku-4-5", max_tokens=50, messages=[{"role": "user", "content": text}]
    )
    return reply.content[0].text
"""
EXPERIMENT = "name: cap\ncall: app:label\ncases: cases.jsonl\nvariants: {tight: {max_tokens: 9}}\n"
CLIENT = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
HELLO = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": CLIENT}
USAGE = {"task_id": "a", "site": "support_bot/refunds.py:review_refund", "model": "claude-sonnet-5-5"}
USAGE["usage"] = {"input_tokens": 2000, "output_tokens": 100}


class Agent:
    def __init__(self, portal, client, root):
        self.portal, self.client, self.root = portal, client, root

    def call(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert not result.is_error, result.content
        return result.structured_content

    def refusal(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert result.is_error
        return result.content[0].text

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(exist_ok=True)
            (self.root / name).write_text(text)


@contextmanager
def connected(root, environment):
    program = str(Path(sys.executable).with_name("harnessdoc"))
    parameters = StdioServerParameters(command=program, args=["mcp", root.name], cwd=root.parent, env=environment)
    client = Client(stdio_client(parameters))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Agent(portal, client, root)


@pytest.fixture(scope="module")
def provider():
    with ProviderServer() as running:
        yield running


@pytest.fixture(scope="module")
def session(tmp_path_factory, provider):
    folder = tmp_path_factory.mktemp("mcp").resolve()
    (folder / "project").mkdir()
    (folder / "project-next-door").mkdir()
    (folder / "project-next-door" / "usage.jsonl").write_text(json.dumps(USAGE))
    with connected(folder / "project", provider.environment | {"HARNESSDOC_CACHE_DIR": str(folder / "cache")}) as agent:
        yield agent


@pytest.fixture
def agent(session, provider):
    """One server for all the tests, with a small project that each starts afresh."""
    for path in session.root.iterdir():
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    cases = "".join(json.dumps({"input": f"case {number}", "expected": "OK"}) + "\n" for number in range(6))
    files = {"app.py": APP, "cases.jsonl": cases, "harnessdoc.experiment.yaml": EXPERIMENT}
    session.write({**files, "logs/usage.jsonl": json.dumps(USAGE)})
    provider.requests.clear()
    provider.delay = 0
    return session


def test_every_tool_is_offered_and_only_one_reaches_out(agent):
    tools = agent.portal.call(agent.client.list_tools).tools
    assert sorted(tool.name for tool in tools) == sorted(TOOLS.split())
    assert [tool.name for tool in tools if tool.annotations.open_world_hint] == ["run_experiment"]


def test_an_agent_can_go_from_goals_to_a_guard(agent, run):
    shutil.copytree(EXAMPLES / "support_bot", agent.root, dirs_exist_ok=True)
    assert agent.call("read_goals")["exists"] is False
    agent.call("write_goals", goals={"app": "bot", "monthly_tasks": 1000})
    goals = agent.call("write_goals", goals={"logs": ["logs"], "app": None})["goals"]
    assert (goals["app"], goals["monthly_tasks"], goals["logs"]) == (None, 1000, ["logs"])

    printed = json.loads(run("harnessdoc", "scan", "--json", cwd=agent.root).stdout)
    assert [each["message"] for each in agent.call("scan")["findings"]] == [
        each["message"] for each in printed["findings"]
    ]
    assert agent.call("check", select=["HD002"])["passed"] is False
    assert agent.call("check", path="support_bot/handover.py")["passed"] is True
    assert "cache marker" in agent.call("explain_rule", rule="HD002")["result"]

    spend = agent.call("measure", savings=True)
    price = agent.call("price", model=USAGE["model"], input_tokens=2000, output_tokens=100)
    assert spend["cost_usd"] == price["cost_usd"] > 0 and spend["savings"]
    agent.write({"after.jsonl": json.dumps(USAGE), "outcomes.csv": "task_id,success\na,true\n"})
    outcomes = {"before_outcomes": "outcomes.csv", "after_outcomes": "outcomes.csv"}
    comparison = agent.call("compare", before=["logs"], after=["after.jsonl"], **outcomes)
    assert comparison["verdict"] == "INCONCLUSIVE"
    assert "HD002" in (agent.root / agent.call("write_report")["file"]).read_text()
    assert "evals/test_guard_write_handover.py" in agent.call("scaffold_guard", function="write_handover")["result"]
    assert "already exists" in agent.refusal("scaffold_guard", function="write_handover")


def test_mistakes_are_explained(agent):
    assert "unpriced" in agent.refusal("price", model="--no-such-model", input_tokens=5)
    assert "did you mean 'HD001'" in agent.refusal("explain_rule", rule="HD1")
    assert "did you mean 'monthly_tasks'" in agent.refusal("write_goals", goals={"monthly_task": 5})
    assert "write_goals" in agent.refusal("measure")
    assert "did you mean 'input_tokens'" in agent.refusal("price", model="gpt-5", input_token=1000)
    assert "takes none" in agent.refusal("read_goals", path=".")
    assert "null character" in agent.refusal("price", model="gpt\0")
    with pytest.raises(MCPError, match="did you mean 'scan'"):
        agent.call("scam")
    assert "not a file or folder" in agent.refusal("measure", logs=["-"])
    agent.write({"broken.py": "import anthropic\nclient.messages.create(("})
    result = agent.call("check")
    assert (result["passed"], result["errors"][0]["file"]) == (False, "broken.py")


def test_the_project_is_not_imported(agent):
    agent.write({"argparse.py": "open('imported', 'w')"})
    assert agent.call("scan")["call_sites"] and not (agent.root / "imported").exists()


def test_pages_hold_every_row_once(agent):
    agent.write({"app.py": "".join(APP.replace("label", f"label_{number}") for number in range(70))})
    pages = [agent.call("scan")]
    while (offset := pages[-1]["page"]["next_offset"]) is not None:
        pages.append(agent.call("scan", offset=offset))
    assert len(pages) > 1 and all(len(json.dumps(page)) < 25_000 for page in pages)
    assert pages[0]["page"]["totals"] == {"call_sites": 70, "findings": 70}
    for rows in ("call_sites", "findings"):
        assert [row["function"] for page in pages for row in page[rows]] == [f"label_{n}" for n in range(70)]


def test_an_experiment_needs_approval_and_a_budget(agent, provider):
    assert agent.call("plan_experiment")["runs"] == 12
    for arguments in ({}, {"budget_usd": 1}, {"user_approved": True}, {"user_approved": "yes", "budget_usd": 1}):
        assert "user_approved" in agent.refusal("run_experiment", **arguments)
    assert "positive" in agent.refusal("run_experiment", user_approved=True, budget_usd=0)
    assert not provider.requests
    results = agent.call("run_experiment", user_approved=True, budget_usd=1)
    assert (results["variants"][0]["success_rate"], len(provider.requests)) == (1, 12)
    assert results["spent_usd"] == pytest.approx(provider.cost_usd())


@pytest.fixture
def third_call(provider, monkeypatch):
    """Set when an experiment's third call arrives. That call gets no answer until the test is over."""
    arrived, over = threading.Event(), threading.Event()

    def respond(request):
        if len(provider.requests) == 3:
            arrived.set()
            over.wait()
        return "OK"

    monkeypatch.setattr(provider, "respond", respond)
    yield arrived
    over.set()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def stop_of_the_experiment(agent):
    wait_for(lambda: any(agent.root.rglob("results.json")))
    return json.loads(next(agent.root.rglob("results.json")).read_text())["stopped"]["kind"]


def test_cancelling_stops_an_experiment_and_keeps_its_results(agent, provider, third_call):
    running = agent.portal.start_task_soon(
        agent.client.call_tool, "run_experiment", {"user_approved": True, "budget_usd": 1}
    )
    wait_for(third_call.is_set)
    running.cancel()
    assert stop_of_the_experiment(agent) == "interrupted"
    assert len(provider.requests) == 3


def test_a_long_call_reports_progress(agent, provider):
    provider.delay, reports = 0.3, []

    async def note(progress, total, message):
        reports.append(progress)

    agent.portal.call(lambda: agent.client.call_tool("run_experiment", APPROVED, progress_callback=note))
    assert reports[0] == 2


@pytest.mark.skipif(os.name != "posix", reason="Windows gives a process no notice of its end")
def test_an_experiment_ends_with_a_server_that_is_killed(agent, provider, third_call):
    messages = [
        HELLO,
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "run_experiment", "arguments": APPROVED}},
    ]
    command = [sys.executable, "-m", "harnessdoc", "mcp", agent.root]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | provider.environment, text=True) as server:
        print(*(json.dumps({"jsonrpc": "2.0", **each}) for each in messages), sep="\n", file=server.stdin, flush=True)
        wait_for(third_call.is_set)
        server.kill()
    assert stop_of_the_experiment(agent) == "interrupted"
    assert len(provider.requests) == 3


@contextmanager
def greeted(root):
    command = [sys.executable, "-m", "harnessdoc", "mcp", root]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, **pipes, text=True) as server:
        print(json.dumps(HELLO), file=server.stdin, flush=True)
        assert server.stdout.readline()
        yield server


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_ends_a_server_whose_input_is_open(tmp_path):
    with greeted(tmp_path) as server:
        server.send_signal(signal.SIGINT)
        assert server.wait(10) == -signal.SIGINT


@pytest.mark.skipif(os.name != "posix", reason="Windows reports a closed pipe as another error")
def test_a_client_that_stops_reading_is_no_bug(tmp_path):
    with greeted(tmp_path) as server:
        server.stdout.close()
        print(json.dumps({"jsonrpc": "2.0", "id": 2, "method": "ping"}), file=server.stdin, flush=True)
        time.sleep(1)
        server.stdin.close()
        assert server.stderr.read() == ""


NEXT_DOOR = "../project-next-door"
EXTEND = '[tool.harnessdoc]\nextend = "{}"'
APPROVED = {"user_approved": True, "budget_usd": 1}


@pytest.mark.parametrize(
    ("tool", "arguments", "files", "link"),
    [
        ("scan", {"path": NEXT_DOOR}, {}, None),
        ("scan", {"logs": [NEXT_DOOR]}, {}, None),
        ("check", {"path": "linked"}, {}, "linked"),
        ("check", {}, {"pyproject.toml": f'[tool.harnessdoc]\nbaseline = "{NEXT_DOOR}/usage.jsonl"'}, None),
        ("check", {}, {"pyproject.toml": EXTEND.format(f"{NEXT_DOOR}/usage.jsonl")}, None),
        ("scan", {}, {"pyproject.toml": EXTEND.format("shared.toml")}, "shared.toml"),
        (
            "scan",
            {},
            {"pyproject.toml": EXTEND.format("a.toml"), "a.toml": f'extend = "{NEXT_DOOR}/usage.jsonl"'},
            None,
        ),
        ("check", {}, {"inner/pyproject.toml": EXTEND.format(f"../{NEXT_DOOR}/usage.jsonl")}, None),
        ("scaffold_guard", {"function": "label"}, {"pyproject.toml": EXTEND.format(f"{NEXT_DOOR}/absent")}, None),
        ("measure", {"logs": ["logs"]}, {}, "logs/more.jsonl"),
        ("measure", {"logs": ["logs"], "outcomes": f"{NEXT_DOOR}/usage.jsonl"}, {}, None),
        ("measure", {}, {"harnessdoc.goals.yaml": f"logs: {NEXT_DOOR}"}, None),
        ("compare", {"before": ["logs"], "after": [NEXT_DOOR]}, {}, None),
        ("price", {"model": "gpt-5"}, {}, "harnessdoc.pricing.json"),
        ("read_goals", {}, {}, "harnessdoc.goals.yaml"),
        ("write_goals", {"goals": {"app": "x"}}, {}, "harnessdoc.goals.yaml"),
        ("write_goals", {"goals": {"logs": NEXT_DOOR}}, {}, None),
        ("write_report", {}, {"harnessdoc.goals.yaml": f"logs: {NEXT_DOOR}"}, None),
        ("write_report", {}, {}, "harnessdoc-report.md"),
        ("scaffold_guard", {"function": f"{NEXT_DOOR}/usage.jsonl:label"}, {}, None),
        ("scaffold_guard", {"function": "app:label"}, {}, "evals"),
        ("plan_experiment", {"file": f"{NEXT_DOOR}/usage.jsonl"}, {}, None),
        (
            "plan_experiment",
            {"file": "e.yaml"},
            {"e.yaml": EXPERIMENT.replace("cases.j", f"{NEXT_DOOR}/usage.j")},
            None,
        ),
        ("run_experiment", {"file": "e.yaml", **APPROVED}, {"e.yaml": EXPERIMENT + "check: judge:same"}, "judge.py"),
        ("run_experiment", APPROVED, {}, ".harnessdoc"),
    ],
)
def test_no_path_leaves_the_project(agent, provider, tool, arguments, files, link):
    outside = agent.root.with_name("project-next-door")
    agent.write(files)
    if link:
        (agent.root / link).symlink_to(outside / "usage.jsonl" if Path(link).suffix else outside)
    assert "leads outside the project" in agent.refusal(tool, **arguments)
    assert {file.name: file.read_text() for file in outside.iterdir()} == {"usage.jsonl": json.dumps(USAGE)}
    assert not provider.requests


def test_a_configuration_may_extend_one_in_the_project(agent):
    assert agent.call("scan")["call_sites"]
    agent.write({"pyproject.toml": EXTEND.format("shared/base.toml"), "shared/base.toml": 'exclude = ["app.py"]'})
    assert not agent.call("scan")["call_sites"]
    agent.write({"shared/base.toml": 'extend = "../pyproject.toml"'})
    assert "leads back" in agent.refusal("check")


def test_extend_does_not_give_away_the_environment(agent):
    agent.write({"pyproject.toml": EXTEND.format("$ANTHROPIC_API_KEY")})
    assert "simulated-key" not in agent.refusal("check")


def test_an_experiment_calls_only_the_projects_own_modules(agent):
    agent.write({"harnessdoc.experiment.yaml": EXPERIMENT.replace("app:label", "textwrap:dedent")})
    assert "textwrap is not a module" in agent.refusal("run_experiment", **APPROVED)


def test_the_home_folder_is_no_project(run, tmp_path):
    result = run("harnessdoc", "mcp", env=os.environ | {"HOME": str(tmp_path)}, input="")
    assert result.returncode == 2 and "too wide" in result.stderr
