"""What `instrument` adds to a call of a server on loopback that answers at once.

    python benchmarks/instrument.py [--calls N] [--words N]

Plain and instrumented clients take turns call by call, and their median times are compared. The server has its own
process. The target is at most 5%.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anthropic
import openai
from google import genai

import harnessdoc

SERVER = Path(__file__).parents[1] / "examples" / "provider_server.py"
PROMPT = "Where is my tent? " * 100
MESSAGES = [{"role": "user", "content": PROMPT}]
WARM_UP = 50


def messages(client, **options):
    return client.messages.create(model="claude-haiku-4-5", max_tokens=100, messages=MESSAGES, **options)


def chat(client, **options):
    return client.chat.completions.create(model="gpt-5-mini", messages=MESSAGES, **options)


CALLS = {
    "Anthropic Messages": (anthropic.Anthropic, messages),
    "Anthropic Messages, streamed": (anthropic.Anthropic, lambda client: list(messages(client, stream=True))),
    "OpenAI Chat": (openai.OpenAI, chat),
    "OpenAI Chat, streamed": (
        openai.OpenAI,
        lambda client: list(chat(client, stream=True, stream_options={"include_usage": True})),
    ),
    "OpenAI Chat, streamed, usage not asked for": (openai.OpenAI, lambda client: list(chat(client, stream=True))),
    "OpenAI Responses": (openai.OpenAI, lambda client: client.responses.create(model="gpt-5-mini", input=PROMPT)),
    "Gemini": (genai.Client, lambda client: client.models.generate_content(model="gemini-2.5-flash", contents=PROMPT)),
}


def medians(make_client, call, calls: int, log: Path) -> list[float]:
    clients = make_client(), harnessdoc.instrument(make_client(), log=log)
    times = [], []
    for number in range(WARM_UP + calls):
        for side in (number % 2, 1 - number % 2):
            start = time.perf_counter()
            call(clients[side])
            times[side].append(time.perf_counter() - start)
    assert len(log.read_bytes().splitlines()) == WARM_UP + calls
    return [statistics.median(each[WARM_UP:]) for each in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--calls", type=int, default=1000, help="for each client (default: %(default)s)")
    parser.add_argument("--words", type=int, default=50, help="in a reply, one to a chunk (default: %(default)s)")
    args = parser.parse_args()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, SERVER, str(args.words)], **pipes) as server,
        tempfile.TemporaryDirectory() as scratch,
    ):
        os.environ |= json.loads(server.stdout.readline())
        print("| Call | Plain | Instrumented | Added |\n|---|---|---|---|")
        for name, (make_client, call) in CALLS.items():
            plain, instrumented = medians(make_client, call, args.calls, Path(scratch, name))
            print(
                f"| {name} | {plain * 1e6:,.0f} µs | {instrumented * 1e6:,.0f} µs | {instrumented / plain - 1:+.1%} |"
            )


if __name__ == "__main__":
    main()
