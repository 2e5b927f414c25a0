import contextlib
import json
import os
import shutil
import traceback

import pydantic
import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from harnessdoc import Stop
from harnessdoc.validation import validate
from simulated import EXAMPLES, Failure, Reply

MARKER = "zebra crossing"


@pytest.fixture
def spans(monkeypatch):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    # Anthropic's SDK makes spans too.
    return lambda *scopes: [
        span.to_json(indent=None)
        for span in exporter.get_finished_spans()
        if not scopes or span.instrumentation_scope.name in scopes
    ]


def test_content_is_in_no_trace_span_or_error(load, asker, server, events, spans, caplog):
    class Strict(pydantic.BaseModel, extra="forbid"):
        pass

    def fail(**arguments):
        raise ValueError(MARKER)

    harness = load("{guards: {redact: [email], block: [secrets]}, tools: {ask: [pay]}, context: {truncate: true}}")
    ask, errors = asker(harness), []
    server.script += [Reply([MARKER] * 2), f"{MARKER} AKIA{'Q7' * 8}", *[json.dumps({MARKER: MARKER})] * 2]
    server.script.append(Failure(400, MARKER))
    for step, is_ours in [
        (lambda run: list(ask(f"{MARKER} a@b.org", system=MARKER, stream=True)), True),
        (lambda run: ask(MARKER), True),
        (lambda run: run.output(ask, Strict), True),
        (lambda run: run.tool("pay", dict, {MARKER: MARKER}), True),
        (lambda run: run.retrieved(MARKER), True),
        (lambda run: ask(MARKER), False),
        (lambda run: run.tool(MARKER, fail, {MARKER: MARKER}), False),
    ]:
        try:
            with harness.run("t") as run:
                step(run)
        except (Exception, Stop) as error:
            errors += ["".join(traceback.format_exception(error)) + repr(error)] * is_ours
    assert len(errors) == 3 and len(spans("harnessdoc")) == 14
    assert "zebra" not in str([errors, events(), spans("harnessdoc"), caplog.text])
    for event in events():
        validate(event, "trace-event", "trace")


def test_measure_reads_the_trace_and_the_spans(load, asker, server, spans, run, tmp_path):
    harness = load("{budget: {max_model_calls: 2}}")
    ask = asker(harness)
    for calls in (1, 3):
        with contextlib.suppress(Stop), harness.run("t", task_id=calls):
            for _ in range(calls):
                ask("Hello " * 9000, cache_control={"type": "ephemeral", "ttl": "1h"})
    (tmp_path / "spans.jsonl").write_text("\n".join(spans()))
    for log in ("spans.jsonl", "harness-trace.jsonl"):
        result = json.loads(run("harnessdoc", "measure", log, "--json").stdout)
        assert (result["requests"], result["skipped_lines"]) == (3, 0)
        assert result["cost_usd"] == pytest.approx(server.cost_usd(), abs=1e-6)
    assert result["success_rate"]["value"] == 0.5
    assert result["other_lines"] == 0


def test_the_example_runs_offline_and_scores(run, server, tmp_path):
    folder = shutil.copytree(EXAMPLES / "controlled_agent", tmp_path / "app", ignore=shutil.ignore_patterns("*.jsonl"))
    offline = os.environ | {"HARNESSDOC_ENV": "offline"}
    done = run("python", "agent.py", cwd=folder, env=offline)
    assert (done.returncode, server.requests) == (0, []), done.stderr
    assert all(words in done.stdout for words in ("priority=2", "refunded", "holds a secret", "3 times in a row"))
    card = json.loads(run("harnessdoc", "scorecard", "--json", cwd=folder).stdout)
    assert (card["scored_weight"], card["envelope"]["readiness"]) == (1, "READY")
    assert card["components"]["measurement_integrity"]["stability"]["score"] == 100


def test_the_runtime_loads_neither_the_linter_nor_unused_libraries(run, write):
    write({"harness.yaml": "tasks: {t: {budget: {max_usd: 1}}}"})
    loaded = run("python", "-c", "import harnessdoc, sys; harnessdoc.load(); print(*sys.modules)").stdout.split()
    assert "harnessdoc.runtime.harness" in loaded
    assert not {"astroid", "harnessdoc.lint", "harnessdoc.analysis", "cel", "opentelemetry", "numpy"} & {*loaded}
