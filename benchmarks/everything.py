"""Times each feature through each interface, on a small input and a large one, beside a floor. Prints one table.

    python benchmarks/everything.py [--rounds N] [NAME ...]

The small project is the example bot. The large one is the `llms` package of the installed LiteLLM, which is only
read. Logs are generated, and the only traffic goes to the simulated provider, on loopback.

A job and its floor take turns, for N rounds or until they have used two seconds, and their medians are compared.
Memory is the peak of the summed proportional set sizes of the job's processes. The cache is warm unless a row says
otherwise. For peers, see lint.py, sessions.py and context.py.
"""

import argparse
import asyncio
import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

import measure
import sessions
import timing
import yaml
from anyio.from_thread import start_blocking_portal
from timing import FINDINGS_OR_NONE, HARNESSDOC, Job, Timing, timed, timed_with_empty_cache

import context
import lsp
from mcp import Client, StdioServerParameters, stdio_client

REPOSITORY = Path(__file__).resolve().parents[1]
EXAMPLES = REPOSITORY / "examples"
sys.path.append(str(EXAMPLES))
import synthetic_weeks  # noqa: E402
import whole_loop  # noqa: E402
from provider_server import ProviderServer  # noqa: E402

SECONDS_PER_ROW = 2
BASELINE = "harnessdoc-baseline.json"
GOALS = "harnessdoc.goals.yaml"
MODEL = "claude-haiku-4-5"
COMPARE = "compare --before before.jsonl --after after.jsonl"
RUN_EXPERIMENT = "experiment run --budget 5 --yes"

PARSE_LOOP = """
import ast, pathlib
for file in pathlib.Path().rglob("*.py"):
    ast.parse(file.read_bytes())
"""
JSON_LOOP = """
import json, sys
for file in sys.argv[1:]:
    for line in open(file, "rb"):
        json.loads(line)
"""
CASE_LOOP = """
import json, sys
from support_bot.triage import choose_queue
for line in list(open(sys.argv[1])) * int(sys.argv[2]):
    choose_queue(json.loads(line)["input"])
"""
# Prints the median wall and CPU time of a statement, without the start-up of the application that holds it.
STATEMENT_LOOP = """
import statistics, sys, time
setup, statement, repeats = sys.argv[1], compile(sys.argv[2], "app.py", "exec"), int(sys.argv[3])
exec(setup)
times = []
for _ in range(repeats):
    wall, cpu = time.perf_counter(), time.process_time()
    exec(statement)
    times.append((time.perf_counter() - wall, time.process_time() - cpu))
print(*map(statistics.median, zip(*times)))
"""
PLAIN_CLIENT = "import anthropic, json; client = anthropic.Anthropic(); request = json.load(open('request.json'))"
CALL = "client.messages.create(**request)"


class Size(NamedTuple):
    name: str
    package: Path
    copied_to: str
    responses: int
    tickets: int
    messages: int
    drills: int
    cases: int
    turns: int


SMALL = Size(
    "small", EXAMPLES / "support_bot/support_bot", "support_bot",
    responses=2000, tickets=300, messages=1500, drills=30, cases=9, turns=2,
)  # fmt: skip
LARGE = Size(
    "large", distribution("litellm").locate_file("litellm/llms"), "litellm/llms",
    responses=200_000, tickets=20_000, messages=30_000, drills=1500, cases=96, turns=40,
)  # fmt: skip


class Floor(NamedTuple):
    name: str
    job: Job


class Row(NamedTuple):
    feature: str
    input: str
    job: Job
    floor: Floor


def python(*arguments: object, **options) -> Job:
    return partial(timed, sys.executable, "-c", *arguments, **options)


def command(line: str, cwd: Path, timer: Callable[..., Timing] = timed) -> Job:
    return partial(timer, HARNESSDOC, *line.split(), cwd=cwd, statuses=FINDINGS_OR_NONE)


def statement(setup: str, code: str, repeats: int, cwd: Path) -> Job:
    loop = [sys.executable, "-c", STATEMENT_LOOP, setup, code, repeats]
    return lambda: Timing(*map(float, timing.output_of(*loop, cwd=cwd).split()))


def after(prepare: Callable[[], object], job: Job) -> Job:
    def prepared() -> Timing:
        prepare()
        return job()

    return prepared


def tidied(job: Job, *files: Path) -> Job:
    """Removes what the job wrote, so that every run finds the same project."""

    def tidy() -> Timing:
        took = job()
        for file in files:
            file.unlink()
        return took

    return tidy


def write_lines(file: Path, lines: Iterable[object]) -> Path:
    with file.open("w", encoding="utf-8") as stream:
        stream.writelines(json.dumps(line) + "\n" for line in lines)
    return file


BARE_START = Floor("bare Python start", python("pass"))


class Inputs:
    """Each is made when a feature first needs it."""

    def __init__(self, size: Size, folder: Path) -> None:
        self.size, self.folder = size, folder
        folder.mkdir()

    @cached_property
    def project(self) -> Path:
        return timing.git_copy(self.folder / "project", {self.size.copied_to: self.size.package})

    @cached_property
    def site(self) -> dict:
        return timing.call_sites(self.project)[0]

    @property
    def place(self) -> str:
        return f"{self.site['file']}:{self.site['line']}"

    def edit(self) -> None:
        timing.edit(self.project / self.site["file"])

    def on_code(self, feature: str, job: Job, floor: Floor | None = None) -> Row:
        command("check", self.project)()  # Brings the cache up to date.
        floor = floor or Floor("`ast.parse` of the files", python(PARSE_LOOP, cwd=self.project))
        return Row(feature, timing.size_of_code(self.project), job, floor)

    def on_logs(self, feature: str, job: Job, files: list[Path], floor: Floor | None = None) -> Row:
        lines = sum(file.read_bytes().count(b"\n") for file in files)
        megabytes = sum(file.stat().st_size for file in files) / 1e6
        floor = floor or Floor("`json.loads` loop", python(JSON_LOOP, *files))
        return Row(feature, f"{lines:,} lines, {megabytes:.1f} MB", job, floor)

    @cached_property
    def bot(self) -> Path:
        """The whole example, with its experiment cut to size."""
        bot = timing.git_copy(self.folder / "bot", {".": EXAMPLES / "support_bot"})
        cases = bot / whole_loop.CASES
        cases.write_bytes(b"".join(cases.read_bytes().splitlines(keepends=True)[: self.size.cases]))
        return bot

    @cached_property
    def weeks(self) -> list[Path]:
        """The bot's logs, before its fixes and after."""
        timing.output_of(sys.executable, synthetic_weeks.__file__, self.bot, "--tickets", self.size.tickets)
        return [self.bot / "before.jsonl", self.bot / "after.jsonl"]

    @cached_property
    def agent(self) -> Path:
        """The controlled agent, with a request whose history holds the results of tools."""
        agent = timing.git_copy(self.folder / "agent", {".": EXAMPLES / "controlled_agent"})
        messages = [{"role": "user", "content": "Read every page."}]
        for turn in range(self.size.turns):
            call = {"type": "tool_use", "id": f"t{turn}", "name": "read", "input": {"page": turn}}
            result = {"type": "tool_result", "tool_use_id": f"t{turn}", "content": context.tool_output(turn)}
            messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
        write_lines(
            agent / "request.json", [{"model": MODEL, "max_tokens": 100, "system": "Sum up.", "messages": messages}]
        )
        return agent

    def on_calls(self, feature: str, setup: str, code: str) -> Row:
        floor = Floor("the same call, plain", statement(PLAIN_CLIENT, CALL, 60, self.agent))
        job = statement(f"{PLAIN_CLIENT}; import harnessdoc; {setup}", code, 60, self.agent)
        return Row(feature, f"{self.size.turns} turns of history", job, floor)


Feature = Callable[[Inputs], Iterator[Row]]
FEATURES: dict[str, Feature] = {}


def feature(name: str) -> Callable[[Feature], Feature]:
    return lambda rows: FEATURES.setdefault(name, rows)


@feature("start-up")
def start_up(given: Inputs) -> Iterator[Row]:
    """These have no input that grows."""
    if given.size is LARGE:
        return
    folder = given.project
    yield Row("`--help` (target: 8)", "none", command("--help", folder), BARE_START)
    yield Row("`import harnessdoc.log`", "none", python("import harnessdoc.log"), BARE_START)
    for line in f"cost {MODEL} --in 1000 --out 100", "models", "models --all", "explain HD001":
        yield Row(f"`{line}`", "none", command(line, folder), BARE_START)
    yield Row(
        "`cost`, empty cache", "none", command(f"cost {MODEL} --in 1", folder, timed_with_empty_cache), BARE_START
    )
    for line, file in ("goals init", GOALS), ("skill install", ".claude/skills/harnessdoc/SKILL.md"):
        yield Row(f"`{line}`", "none", tidied(command(line, folder), folder / file), BARE_START)


@feature("check")
def check(given: Inputs) -> Iterator[Row]:
    yield given.on_code("`check`, empty cache", command("check", given.project, timed_with_empty_cache))
    yield given.on_code("`check`, nothing changed", command("check", given.project))
    yield given.on_code("`check`, a call site's file edited", after(given.edit, command("check", given.project)))
    for line in "check --output-format sarif", "check --diff --unsafe-fixes":
        yield given.on_code(f"`{line}`", command(line, given.project))


@feature("scan")
def scan(given: Inputs) -> Iterator[Row]:
    yield given.on_code("`scan`", command("scan", given.project))


@feature("explain")
def explain(given: Inputs) -> Iterator[Row]:
    yield given.on_code("`explain FILE:LINE`", command(f"explain {given.place}", given.project))


@feature("init")
def init(given: Inputs) -> Iterator[Row]:
    job = tidied(command("init", given.project, timed_with_empty_cache), given.project / BASELINE)
    yield given.on_code("`init`, empty cache", job)


@feature("baseline")
def baseline(given: Inputs) -> Iterator[Row]:
    entry = {"file": "old.py", "function": given.site["function"], "rule": "HD010", "count": 1}
    write = partial(write_lines, given.project / BASELINE, [{"version": 1, "accepted": [entry]}])
    move = command(f"baseline move old.py {given.site['file']}", given.project)
    yield given.on_code("`baseline move`", tidied(after(write, move), given.project / BASELINE))


@feature("diff")
def diff(given: Inputs) -> Iterator[Row]:
    yield given.on_code(
        "`diff HEAD`, a call site's file edited", after(given.edit, command("diff HEAD", given.project))
    )


def without_guard(job: Job, project: Path) -> Job:
    return tidied(job, project / "evals/test_guard_timed.py", project / "evals/timed.cases.jsonl")


@feature("guard")
def guard(given: Inputs) -> Iterator[Row]:
    job = command(f"guard scaffold {given.place} --name timed", given.project)
    yield given.on_code("`guard scaffold`", without_guard(job, given.project))


@feature("flake8")
def flake8(given: Inputs) -> Iterator[Row]:
    floor = Floor("flake8 without the plugin", timing.flake8_alone(given.project))
    job = timing.flake8_with_plugin(given.project, timed_with_empty_cache)
    yield given.on_code("flake8, empty cache", job, floor)


@feature("pre-commit")
def pre_commit(given: Inputs) -> Iterator[Row]:
    """The published hooks, run from this environment so that nothing is downloaded."""
    published = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_bytes())
    hooks = [hook | {"language": "system"} for hook in [*published, {"id": "idle", "name": "idle", "entry": "true"}]]
    config = write_lines(given.folder / "hooks.yaml", [{"repos": [{"repo": "local", "hooks": hooks}]}])
    variables = {
        "PRE_COMMIT_HOME": str(given.folder / "pre-commit"),
        "PATH": f"{Path(HARNESSDOC).parent}{os.pathsep}{os.environ['PATH']}",
    }

    def run(hook: str) -> Job:
        words = [sys.executable, "-m", "pre_commit", "run", hook, "--config", config, "--files", given.site["file"]]
        return after(given.edit, partial(timed, *words, cwd=given.project, **variables))

    timing.output_of(HARNESSDOC, "init", cwd=given.project)  # So a hook that does not pass has gone wrong.
    floor = Floor("a hook that does nothing", run("idle"))
    for hook in published:
        run(hook["id"])()  # Tracked files alone have a cache of their own.
        yield given.on_code(f"Hook `{hook['id']}`, a call site's file edited", run(hook["id"]), floor)
    (given.project / BASELINE).unlink()


@feature("lsp")
def language_server(given: Inputs) -> Iterator[Row]:
    def edits(count: int) -> list[float]:
        return asyncio.run(lsp.edit(given.project, given.site["file"], count, pause=0.25))[0]

    yield given.on_code("LSP: start, first diagnostics, exit", partial(wall_time, edits, 0))
    yield given.on_code("LSP: an edit to its diagnostics", lambda: Timing(statistics.median(edits(3))))


def wall_time(function: Callable[..., object], *arguments: object) -> Timing:
    start = time.perf_counter()
    function(*arguments)
    return Timing(time.perf_counter() - start)


@feature("measure")
def measure_logs(given: Inputs) -> Iterator[Row]:
    log = write_lines(given.folder / "usage.jsonl", measure.lines(given.size.responses))
    yield given.on_logs("`measure`", command(f"measure {log.name}", given.folder), [log])
    yield given.on_logs("`measure --scan`", command("measure before.jsonl --scan .", given.bot), given.weeks[:1])


@feature("compare")
def compare(given: Inputs) -> Iterator[Row]:
    yield given.on_logs("`compare`", command(COMPARE, given.bot), given.weeks)


@feature("report")
def report(given: Inputs) -> Iterator[Row]:
    job = command("report --logs before.jsonl --format html -o -", given.bot)
    yield given.on_logs("`report --logs`", job, given.weeks[:1])
    yield given.on_code("`report`", command("report -o -", given.project))


@feature("sessions")
def coding_sessions(given: Inputs) -> Iterator[Row]:
    folder = given.folder / "transcripts"
    sessions.generate(folder, given.size.messages)
    timing.settle()
    files, repeat = list(folder.rglob("*.jsonl")), command("sessions .", folder)
    yield given.on_logs("`sessions`, empty cache", command("sessions .", folder, timed_with_empty_cache), files)
    repeat()
    yield given.on_logs("`sessions`, nothing changed", repeat, files)


@feature("scorecard")
def scorecard(given: Inputs) -> Iterator[Row]:
    """The example's drill is run once, and its trace is repeated under new ids."""
    timing.output_of(sys.executable, "agent.py", cwd=given.agent, HARNESSDOC_ENV="offline")
    events = list(map(json.loads, (given.agent / "harness-trace.jsonl").read_bytes().splitlines()))
    copies = (
        event | {key: f"{event[key]}-{drill}" for key in ("event_id", "run_id", "parent_id") if event.get(key)}
        for drill in range(given.size.drills)
        for event in events
    )
    trace = write_lines(given.folder / "trace.jsonl", copies)
    yield given.on_logs("`scorecard`", command(f"scorecard {trace.name}", given.folder), [trace])


@feature("experiment")
def experiment(given: Inputs) -> Iterator[Row]:
    sides = 1 + len(yaml.safe_load((given.bot / "harnessdoc.experiment.yaml").read_bytes())["variants"])
    cases = f"{given.size.cases} cases, {sides} sides"
    yield Row("`experiment plan`", cases, command("experiment plan", given.bot), BARE_START)
    floor = Floor("the same calls in a loop", python(CASE_LOOP, whole_loop.CASES, sides, cwd=given.bot))
    yield Row("`experiment run`", cases, command(RUN_EXPERIMENT, given.bot), floor)


@contextmanager
def mcp_server(root: Path) -> Iterator[Callable[..., Job]]:
    """Gives the job that calls a tool. The server's memory counts in each."""
    server = StdioServerParameters(command=HARNESSDOC, args=["mcp"], cwd=root, env=dict(os.environ))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(stdio_client(server))) as client:

        def call(tool: str, arguments: dict) -> None:
            if (result := portal.call(client.call_tool, tool, arguments)).is_error:
                sys.exit(f"{tool} failed: {result.content}")

        yield lambda tool, **arguments: partial(wall_time, call, tool, arguments)


def same(line: str, cwd: Path) -> Floor:
    return Floor("the same command", command(line, cwd))


@feature("mcp")
def mcp(given: Inputs) -> Iterator[Row]:
    if given.size is SMALL:
        yield from mcp_without_input(given.project)
    yield from mcp_on_code(given)
    yield from mcp_on_bot(given)


def mcp_without_input(project: Path) -> Iterator[Row]:
    def start() -> None:
        with mcp_server(project):
            pass

    yield Row("MCP: start and exit", "none", partial(wall_time, start), BARE_START)
    with mcp_server(project) as tool:
        price = tool("price", model=MODEL, input_tokens=1000)
        yield Row("MCP `price`", "none", price, same(f"cost {MODEL} --in 1000", project))
        yield Row("MCP `explain_rule`", "none", tool("explain_rule", rule="HD001"), same("explain HD001", project))
        yield Row("MCP `write_goals`", "none", tool("write_goals", goals={"app": "Support"}), BARE_START)
        yield Row("MCP `read_goals`", "none", tool("read_goals"), BARE_START)
    (project / GOALS).unlink()


def mcp_on_code(given: Inputs) -> Iterator[Row]:
    project = given.project
    with mcp_server(project) as tool:
        yield given.on_code("MCP `scan`", tool("scan"), same("scan --json", project))
        yield given.on_code("MCP `check`", tool("check"), same("check --output-format json", project))
        job = without_guard(tool("scaffold_guard", function=given.place, name="timed"), project)
        floor = same(f"guard scaffold {given.place} --name timed", project)
        yield given.on_code("MCP `scaffold_guard`", job, floor._replace(job=without_guard(floor.job, project)))


def mcp_on_bot(given: Inputs) -> Iterator[Row]:
    bot, weeks, logs, cases = given.bot, given.weeks, ["before.jsonl"], f"{given.size.cases} cases"
    with mcp_server(bot) as tool:
        for name, line in ("measure", "measure before.jsonl --json"), ("write_report", "report --logs before.jsonl"):
            yield given.on_logs(f"MCP `{name}`", tool(name, logs=logs), weeks[:1], same(line, bot))
        compared = tool("compare", before=logs, after=["after.jsonl"])
        yield given.on_logs("MCP `compare`", compared, weeks, same(COMPARE, bot))
        yield Row("MCP `plan_experiment`", cases, tool("plan_experiment"), same("experiment plan", bot))
        run = tool("run_experiment", budget_usd=5.0, user_approved=True)
        yield Row("MCP `run_experiment`", cases, run, same(RUN_EXPERIMENT, bot))


@feature("logger")
def logger(given: Inputs) -> Iterator[Row]:
    blocks = given.size.turns
    setup = f"{PLAIN_CLIENT}; response = {CALL}; response.content *= {blocks}"
    ours = f"{setup}; import harnessdoc; log = harnessdoc.UsageLogger('usage.jsonl')"
    dump = "with open('dump.jsonl', 'a') as log: print(response.model_dump_json(), file=log)"
    floor = Floor("appending the response's JSON", statement(setup, dump, 1000, given.agent))
    job = statement(ours, "log.record(response)", 1000, given.agent)
    yield Row("`UsageLogger.record`", f"{blocks} blocks in the reply", job, floor)


@feature("instrument")
def instrument(given: Inputs) -> Iterator[Row]:
    yield given.on_calls("A call under `instrument`", "harnessdoc.instrument(client, log='usage.jsonl')", CALL)


@feature("harness")
def harness(given: Inputs) -> Iterator[Row]:
    setup = "harness = harnessdoc.load('harness.yaml'); harness.instrument(client)"
    yield given.on_calls("A harness run of one call", setup, f"with harness.run('reply'): {CALL}")


def print_timed(row: Row, rounds: int) -> None:
    pairs, start = [], time.perf_counter()
    while len(pairs) < rounds and time.perf_counter() - start < SECONDS_PER_ROW:
        pairs.append((row.job(), row.floor.job()))
    ours, floor = map(timing.median, zip(*pairs, strict=True))
    times = timing.duration(ours.wall), row.floor.name, timing.duration(floor.wall)
    memory = f"{timing.peak_megabytes(row.job):.0f} MB"
    timing.print_row(row.feature, row.input, *times, *timing.ratios(ours, floor), str(len(pairs)), memory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(FEATURES)}")
    parser.add_argument("--rounds", type=int, default=3, help="at most (default: %(default)s)")
    args = parser.parse_intermixed_args()
    if unknown := set(args.names) - set(FEATURES):
        parser.error(f"no feature is named {min(unknown)}; choose from {', '.join(FEATURES)}")
    # No setting of the real providers' may lead a request away from the simulated one.
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_", "SUPPORT_"))]:
        del os.environ[name]
    with timing.scratch_folder() as scratch, ProviderServer(whole_loop.respond) as server:
        os.environ |= server.environment
        small, large = (Inputs(size, scratch / size.name) for size in (SMALL, LARGE))
        print(f"LiteLLM {distribution('litellm').version}. Cores: {len(os.sched_getaffinity(0))}.")
        timing.print_head(
            "Feature", "Input", "Time", "Floor", "Its time", "Ratio", "In CPU time", "Rounds", "Peak memory"
        )
        for name in args.names or FEATURES:
            for row in FEATURES[name](small):
                row.job(), row.floor.job()  # Compiles what they import.
                print_timed(row, args.rounds)
            for row in FEATURES[name](large):
                print_timed(row, args.rounds)


if __name__ == "__main__":
    main()
