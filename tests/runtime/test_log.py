import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import harnessdoc
from harnessdoc.log import UsageLogger
from harnessdoc.proof.measure import measure
from harnessdoc.validation import validate
from simulated import WAYS

BODY = {"id": "m", "model": "claude-haiku-4-5", "usage": {"input_tokens": 1000, "output_tokens": 200}}


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("as_dict", [False, True])
@pytest.mark.parametrize("way", [way for way in WAYS if not way.is_async and not way.streams], ids=str)
def test_a_response_is_logged_without_its_content(way, as_dict, server, tmp_path):
    server.script.append("MARKER reply")
    response = way.start(way.client(), "MARKER prompt")
    path = tmp_path / "new" / "usage.jsonl"
    log = UsageLogger(path)
    log.record(response.model_dump() if as_dict else response, task_id=7)
    log.outcome(7, success=True)
    assert "MARKER" not in path.read_text()
    for line in lines_of(path):
        validate(line, "usage-line", "log")
    measured = measure([path])
    assert measured.tasks == [(pytest.approx(server.cost_usd()), True)]
    [site] = measured.by_site
    assert site.endswith("test_log:test_a_response_is_logged_without_its_content")


def test_the_events_of_a_stream_are_one_request(server, tmp_path):
    [way] = [way for way in WAYS if str(way) == "anthropic-messages-stream"]
    server.script.append("MARKER and more")
    UsageLogger(tmp_path / "log").record(list(way.start(way.client(), "Hello")))
    assert "MARKER" not in (tmp_path / "log").read_text()
    assert measure([tmp_path / "log"]).total.tokens == server.requests[0].tokens


def test_a_batch_result_keeps_its_discount(tmp_path):
    UsageLogger(tmp_path / "log").record({"custom_id": "a", "result": {"type": "succeeded", "message": BODY}})
    assert measure([tmp_path / "log"]).total.cost_usd == pytest.approx(0.001)


def test_text_under_any_other_name_is_left_out(tmp_path):
    texts = {"message": "MARKER", "result": "MARKER", "metadata": {"id": "MARKER"}, "novel": {"id": "MARKER"}}
    UsageLogger(tmp_path / "log").record(BODY | texts | {"usage": BODY["usage"] | {"note": "MARKER", "x": ["MARKER"]}})
    assert "MARKER" not in (tmp_path / "log").read_text()
    assert measure([tmp_path / "log"]).total.cost_usd == pytest.approx(0.002)


def test_the_task_comes_from_the_block(tmp_path):
    log = UsageLogger(tmp_path / "log")
    with harnessdoc.task("outer"):
        with harnessdoc.task("inner"):
            log.record(BODY)
            log.record(BODY, task_id=0)
        log.record(BODY)
    log.record(BODY)
    assert [line.get("task_id") for line in lines_of(tmp_path / "log")] == ["inner", 0, "outer", None]


def test_text_is_no_outcome(tmp_path):
    with pytest.raises(TypeError):
        UsageLogger(tmp_path / "log").outcome(1, success="false")


def test_lines_stay_whole_under_threads_and_processes(tmp_path):
    program = f"""
from concurrent.futures import ThreadPoolExecutor
from harnessdoc.log import UsageLogger
log = UsageLogger("log")
list(ThreadPoolExecutor(4).map(lambda number: log.record({BODY}, task_id="x" * 9000), range(200)))
"""
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True), range(3)))
    assert [len(line["task_id"]) for line in lines_of(tmp_path / "log")] == [9000] * 600


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files")
def test_a_full_disk_costs_only_the_lines_that_did_not_fit(tmp_path):
    program = f"""
import resource
from harnessdoc.log import UsageLogger
log = UsageLogger("log")
limits = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
for _ in range(3):
    log.record({BODY})
resource.setrlimit(resource.RLIMIT_FSIZE, limits)
log.record({BODY})
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True, capture_output=True, text=True)
    assert done.stderr.count("usage is not being logged") == 1
    measured = measure([tmp_path / "log"])
    assert (measured.total.requests, measured.skipped_lines) == (1, 1)


def test_half_a_line_from_a_killed_process_costs_no_other(tmp_path):
    (tmp_path / "log").write_text(json.dumps(BODY)[:30])
    os.utime(tmp_path / "log", (0, 0))
    UsageLogger(tmp_path / "log").record(BODY)
    measured = measure([tmp_path / "log"])
    assert (measured.total.requests, measured.skipped_lines) == (1, 1)


def test_a_rotated_log_starts_again(tmp_path):
    log = UsageLogger(tmp_path / "logs" / "log")
    log.record(BODY)
    (tmp_path / "logs").rename(tmp_path / "old")
    log.record(BODY)
    assert len(lines_of(tmp_path / "logs" / "log")) == 1


@pytest.mark.parametrize(
    ("statement", "allowed"),
    [
        ("import harnessdoc", {"harnessdoc"}),
        ("import harnessdoc.log", {"harnessdoc", "harnessdoc.log"}),
        ("from harnessdoc import instrument", {"harnessdoc", "harnessdoc.log", "harnessdoc.runtime", "msgspec"}),
    ],
)
def test_what_an_application_pays_to_import(statement, allowed):
    program = f"import sys; before = set(sys.modules); {statement}; print(*set(sys.modules) - before)"
    loaded = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True, text=True).stdout.split()
    packages = {".".join(name.split(".")[: 1 + name.startswith("harnessdoc")]) for name in loaded}
    assert packages - sys.stdlib_module_names - {"typing_extensions"} == allowed
