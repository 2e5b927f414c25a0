import gzip
import json
import os
import signal
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harnessdoc.errors import HarnessdocError
from harnessdoc.proof.measure import measure
from harnessdoc.usage import files, parallel
from harnessdoc.usage.lines import Collector
from harnessdoc.usage.records import Unreadable
from harnessdoc.usage.shapes import Line, Usage, convert
from usage.logged import chat, delta, jsonl, message, outcome, start, wrapped

TWO = [wrapped(message(id="a")), wrapped(message(id="b"))]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (json.dumps(message())[:-9], "cut off"),
        ('{"response":', "cut off"),
        ("{", "cut off"),
        ("Traceback (most recent call last):", "not JSON"),
        ("42", "not a JSON object"),
        ("[" * 100_000, "not JSON"),
        (message(-5), "input_tokens"),
        (message(5, "many"), "output_tokens"),
        (message(True), "input_tokens"),
        (message(1.5), "input_tokens"),
        (message(float("nan")), "input_tokens"),
        (message(10**30), "input_tokens"),
        (chat(cached_tokens=1001), "more cached tokens"),
        (message(1, 1, 0, 5, cache_creation={"ephemeral_1h_input_tokens": 6}), "more than the whole"),
        ({"usage": {"tokens": 5}}, "no input count"),
        (wrapped(message(), log_version=2), "format version 2; upgrade harnessdoc"),
        ({**chat(), "usage": None}, "never gives"),
        ({**chat(id=None), "usage": None}, "no usage"),
        (wrapped({"text": "hi"}, "t"), "no usage"),
        (wrapped("ChatCompletion(id=1)", "t"), "is text"),
        ({"task_id": "t", "model": "gpt-4o", "input_tokens": 5}, "not in a response's usage"),
        (delta(output_tokens=5), "no message_start"),
        (outcome("t", "maybe"), "neither true nor false"),
        (outcome(None, True), "no task_id"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_line_is_counted_and_the_rest_is_read(measured, line, reason):
    result = measured(TWO[0], line, TWO[1])
    assert (result.total.requests, result.total.tokens, result.skipped_lines) == (2, (2000, 0, 0, 200), 1)
    assert (result.skipped[0].line, os.path.basename(result.skipped[0].file)) == (2, "log.jsonl")
    assert reason in result.skipped[0].reason


def test_lines_without_spend_are_not_damage(measured):
    failed = {"custom_id": "a", "result": {"type": "errored", "error": {"type": "overloaded_error"}}}
    refused = {"custom_id": "b", "response": {"status_code": 429, "body": {"error": {"message": "slow down"}}}}
    others = [failed, refused, wrapped({"error": {"code": 500}}, "t"), wrapped(None, "t"), {"message": "started"}]
    result = measured(*TWO, *others, "", "  ")
    assert (result.total.requests, result.skipped_lines, result.other_lines) == (2, 0, 5)


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + jsonl(*TWO),
        jsonl(*TWO).replace(b"\n", b"\r\n\r\n"),
        jsonl(*TWO).rstrip(),
        jsonl(*TWO).replace(b"1000", b"1000.0"),
        gzip.compress(jsonl(TWO[0])) + gzip.compress(jsonl(TWO[1])),
        json.dumps(TWO).encode(),
        json.dumps(TWO, indent=2).encode(),
        json.dumps(TWO, indent=0).encode().replace(b'\n"', b'"').replace(b"\n}", b"}"),
        jsonl(*(json.dumps(line, indent=2) for line in TWO)),
        jsonl(*({**line, "score": float("nan"), "site": "half \ud83d"} for line in TWO)),
        jsonl(*({**line, "site": "caf?"} for line in TWO)).replace(b"?", b"\xe9"),
    ],
    ids=range(11),
)
def test_logs_as_programs_save_them(write, content):
    result = measure([write({"log.jsonl": content}) / "log.jsonl"])
    assert (result.total.cost_usd, result.skipped) == (pytest.approx(0.012), [])


def test_an_oversized_line(measured, monkeypatch):
    monkeypatch.setattr(files, "LONGEST_LINE", 2**19)
    result = measured(TWO[0], {**message(), "text": "x" * 2**21}, TWO[1], "torn")
    assert (result.total.requests, [place.line for place in result.skipped]) == (2, [2, 4])
    assert "longer than" in result.skipped[0].reason


def test_gzip_that_is_cut_off_keeps_its_whole_lines(write):
    packed = gzip.compress(jsonl(*(message(id=os.urandom(20).hex()) for _ in range(1000))))
    result = measure([write({"log.gz": packed[: len(packed) // 2]}) / "log.gz"])
    assert 400 < result.total.requests < 600
    assert (result.skipped_lines, result.skipped[0].line) == (1, result.total.requests + 1)


def test_a_folder_and_a_file_given_twice(write):
    logs = {"a.jsonl": jsonl(message()), "old/a.jsonl.1.gz": gzip.compress(jsonl(message())), "notes.txt": "hello"}
    root = write({**logs, "outcomes.jsonl": jsonl(outcome("t", True))})
    result = measure([root, root / "a.jsonl", root / "outcomes.jsonl"])
    assert (result.total.requests, result.other_files) == (2, [str(root / "notes.txt")])


def test_linked_folders_are_read_once(write):
    root = write(
        {"logs/week1/a.jsonl": jsonl(message()), "disk/b.jsonl": jsonl(message()), "c.jsonl": jsonl(message())}
    )
    for name, target in {"current": "week1", "week2": "../disk", "week1/up": "..", "project": ".."}.items():
        (root / "logs" / name).symlink_to(target)
    assert measure([root / "logs"]).total.requests == 2


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_stdin(tmp_path, pack):
    command = [sys.executable, "-m", "harnessdoc", "measure", "-", "--json"]
    output = subprocess.check_output(command, input=pack(jsonl(*TWO, "torn")), cwd=tmp_path)
    assert json.loads(output)["skipped"] == [{"file": "<stdin>", "line": 3, "reason": "not JSON, or cut off"}]


@pytest.mark.parametrize(
    ("content", "seen"),
    [
        (b"", "0 lines"),
        (b"a,b\n1,2\n", "2 unreadable lines"),
        (jsonl({"level": "info", "text": "SECRET"}), "keys: level, text"),
        (jsonl({**chat(), "usage": None}), "include_usage"),
        (jsonl(*TWO).decode().encode("utf-16"), "not UTF-8"),
        (None, "no .jsonl"),
    ],
    ids=range(6),
)
def test_a_path_with_no_usage_says_what_was_seen(write, content, seen):
    root = write(
        {"good.jsonl": jsonl(*TWO), "bad/x": ""} if content is None else {"good.jsonl": jsonl(*TWO), "bad": content}
    )
    with pytest.raises(HarnessdocError, match=r"no usage in .*bad") as caught:
        measure([root / "good.jsonl", root / "bad"])
    assert seen in str(caught.value)
    assert "SECRET" not in str(caught.value)


def test_pieces_read_in_parallel_give_the_same_result(measured, monkeypatch):
    lines = []
    for n in range(200):
        lines += [wrapped(start(n, 1, id=f"s{n}"), n), wrapped(message(n, n, id=f"m{n % 150}"), n), outcome(n, n % 2)]
        lines += [wrapped(delta(output_tokens=n), n), json.dumps(message(), indent=1), "{torn" if n % 50 == 0 else ""]
    whole = measured(*lines)
    monkeypatch.setattr(files, "PIECE_SIZE", 3000)
    monkeypatch.setattr(parallel, "_WORTH_PROCESSES", 0)
    split = measured(*lines)
    assert (split.total, sorted(split.tasks), split.skipped) == (whole.total, sorted(whole.tasks), whole.skipped)
    assert (whole.total.requests, whole.skipped_lines) == (550, 4)


def test_workers_end_when_their_parent_is_killed():
    script = f"""
import os, signal
from harnessdoc.usage import files, parallel, reader
from functools import partial
os.sched_getaffinity = lambda _: (0, 1)
pieces = [files.Piece({os.devnull!r}, 2**30)] * 2
list(parallel.read_all(partial(reader.read_piece, "task_id"), pieces, lambda: os.kill(os.getpid(), signal.SIGKILL)))
"""
    # A worker that lived on would hold the output open.
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60, check=False)
    assert done.returncode == -signal.SIGKILL


KEYS = st.sampled_from([*Line.__struct_fields__, *Usage.__struct_fields__, "scopeSpans", "spans"])
WORDS = st.sampled_from(["outcome", "result", "message_start", "message_delta", "assistant", "response", ""])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS | st.sampled_from([message()["usage"], message()]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@settings(max_examples=400, suppress_health_check=list(HealthCheck))
@given(st.dictionaries(KEYS, VALUES, max_size=5))
def test_any_json_is_counted_or_refused(record):
    found = Collector()
    try:
        found.add(convert(record, Line), 1)
    except Unreadable as error:
        assert str(error)
    assert all(min(request.tokens) >= 0 for request in found.requests)
