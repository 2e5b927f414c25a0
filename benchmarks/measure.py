"""`harnessdoc measure` against a bare json.loads loop, on generated wrapped responses.

Usage: python benchmarks/measure.py [--responses 1000000] [--file LOG]
Memory is the peak of the summed proportional set sizes of all processes, so it needs Linux.
"""

import argparse
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

BARE_LOOP = "import json, sys\nwith open(sys.argv[1], 'rb') as log:\n    for line in log:\n        json.loads(line)"
REQUESTS_PER_TASK = 4
REPLY = "Your order left our warehouse on Monday and should reach you within two days."


def response(number: int, rng: random.Random) -> dict[str, object]:
    uncached, cached, output = rng.randrange(20, 4000), rng.randrange(20_000), rng.randrange(5, 900)
    if number % 2:
        return {
            "id": f"msg_{rng.getrandbits(96):024x}",
            "type": "message",
            "role": "assistant",
            "model": rng.choice(["claude-opus-5-5", "claude-haiku-4-5-20251001"]),
            "content": [{"type": "text", "text": REPLY}],
            "stop_reason": "end_turn",
            "usage": {
                "input_tokens": uncached,
                "cache_creation_input_tokens": rng.randrange(500),
                "cache_read_input_tokens": cached,
                "output_tokens": output,
                "service_tier": "standard",
            },
        }
    return {
        "id": f"chatcmpl-{rng.getrandbits(96):024x}",
        "object": "chat.completion",
        "model": "gpt-6.1-sol",
        "choices": [{"index": 0, "message": {"role": "assistant", "content": REPLY}, "finish_reason": "stop"}],
        "usage": {
            "prompt_tokens": uncached + cached,
            "completion_tokens": output,
            "total_tokens": uncached + cached + output,
            "prompt_tokens_details": {"cached_tokens": cached},
        },
    }


def lines(responses: int) -> Iterator[dict[str, object]]:
    rng, start = random.Random(1), datetime(2026, 12, 1, tzinfo=UTC)
    for number in range(responses):
        task = f"task-{number // REQUESTS_PER_TASK}"
        stamp = start + timedelta(days=30 * number / responses)
        site = f"app/step{rng.randrange(20)}.py:run"
        yield {"ts": stamp.isoformat(), "task_id": task, "site": site, "response": response(number, rng)}
        if number % REQUESTS_PER_TASK == REQUESTS_PER_TASK - 1:
            yield {"type": "outcome", "task_id": task, "success": rng.random() < 0.9}


def timed(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def peak_megabytes(command: list[str]) -> float:
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True) as process:
        while process.poll() is None:
            peak = max(peak, sum(kilobytes(pid, process.pid) for pid in os.listdir("/proc") if pid.isdigit()))
            time.sleep(0.02)
    return peak * 1024 / 1e6


def kilobytes(pid: str, group: int) -> int:
    try:
        found = os.getpgid(int(pid)) == group and re.search(
            r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text()
        )
    except OSError:  # It has ended.
        return 0
    return int(found[1]) if found else 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--responses", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--file", type=Path, help="keep the log here, and reuse it")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        log = args.file or Path(scratch, "usage.jsonl")
        if not log.exists():
            with log.open("w") as stream:
                stream.writelines(json.dumps(line) + "\n" for line in lines(args.responses))
        ours = [str(Path(sys.executable).with_name("harnessdoc")), "measure", str(log), "--json"]
        result = json.loads(subprocess.run(ours, capture_output=True, check=True).stdout)
        print(f"{result['requests']:,} requests in {log.stat().st_size / 1e6:.0f} MB, on {os.cpu_count()} cores")
        rounds = [(timed([sys.executable, "-c", BARE_LOOP, str(log)]), timed(ours)) for _ in range(args.rounds)]
        for bare, measured in rounds:
            print(f"json.loads {bare:.2f} s  measure {measured:.2f} s  {measured / bare:.2f}x")
        ratio = statistics.median(measured / bare for bare, measured in rounds)
        print(f"median {ratio:.2f}x, peak {peak_megabytes(ours):.0f} MB")


if __name__ == "__main__":
    main()
