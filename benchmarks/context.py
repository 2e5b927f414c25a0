"""Bills a 300-turn conversation on the simulated provider, and times pruning beside harness-utils.

    python benchmarks/context.py [cost] [pruning]

`pruning` needs `pip install harness-utils`, on Python 3.12 or later. That counts tokens with tiktoken, which
downloads its vocabulary unless TIKTOKEN_CACHE_DIR holds it.
"""

import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import anthropic

import harnessdoc
from harnessdoc.runtime import context

sys.path.append(str(Path(__file__).parents[1] / "examples"))
from provider_server import ProviderServer, Reply, blocks_of, size_of

TURNS, WINDOW, MODEL, REPEATS = 300, 200_000, "claude-sonnet-5-5", 7
MANAGED = f"{{truncate: true, prune: true, summarise: {{window: {WINDOW}}}}}"


def prose(seed, lines):
    chance = random.Random(seed)
    return "\n".join(" ".join(f"w{chance.randrange(9000)}" for _ in range(10)) for _ in range(lines))


def tool_output(turn):
    """About 1,200 tokens, and at every fiftieth turn about 45,000."""
    return prose(turn, 3000 if turn % 50 == 49 else 80)


def sliding(tokens):
    def newest(messages):
        start, size = len(messages), 0
        while (
            start > 1
            and (size := size + sum(map(size_of, blocks_of({"messages": messages[start - 2 : start]})))) < tokens
        ):
            start -= 2
        return [messages[0], *messages[start:]]

    return newest


def converse(folder, settings="{}", choose=list):
    def respond(request):
        turn = len(messages) // 2
        if "tools" not in request.body:
            return prose("summary", 130)
        return Reply(prose(-turn, 25), [("read", {"page": turn})])

    (folder / "harness.yaml").write_text(f"tasks: {{agent: {{context: {settings}}}}}")
    harness, messages = harnessdoc.load(folder / "harness.yaml"), [{"role": "user", "content": "Read every page."}]
    request = {"model": MODEL, "max_tokens": 1000, "cache_control": {"type": "ephemeral"}}
    request["tools"] = [{"name": "read", "input_schema": {"type": "object"}}]
    with ProviderServer(respond) as server, harness.run("agent"):
        client = harness.instrument(anthropic.Anthropic(base_url=server.url, api_key="none"))
        for turn in range(TURNS):
            content = [
                block.to_dict() for block in client.messages.create(**request, messages=choose(messages)).content
            ]
            result = {"type": "tool_result", "tool_use_id": content[-1]["id"], "content": tool_output(turn)}
            messages += [{"role": "assistant", "content": content}, {"role": "user", "content": [result]}]
            for done in server.requests:
                done.content, done.body = b"", {}  # They would fill the memory.
        return server


def cost(folder):
    print(f"{TURNS} turns on {MODEL} with prompt caching, against a window of {WINDOW:,} tokens")
    for name, options in {
        "no management": {},
        "sliding window of 190,000": {"choose": sliding(190_000)},
        "sliding window of 60,000": {"choose": sliding(60_000)},
        "harnessdoc": {"settings": MANAGED},
    }.items():
        server = converse(folder, **options)
        sizes = [request.tokens.input for request in server.requests]
        cached = sum(request.tokens.cache_read for request in server.requests) / sum(sizes)
        over = next((f"overflows at turn {n}" for n, size in enumerate(sizes, 1) if size > WINDOW), "fits")
        bill = f"${server.cost_usd():6.2f}  {len(sizes)} calls"
        print(f"{name:26} {bill}  peak {max(sizes):7,}  cached {cached:4.0%}  {over}")


def pruning(folder):
    import harnessutils as peer

    outputs, messages = [prose(turn, 80) for turn in range(TURNS)], []
    for turn, output in enumerate(outputs):
        call = {"type": "tool_use", "id": str(turn), "name": "read", "input": {"page": turn}}
        result = {"type": "tool_result", "tool_use_id": str(turn), "content": output}
        messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]

    def ours(store):
        start = time.perf_counter()
        pruned = context.prune(messages, store=store)
        return time.perf_counter() - start, sum(a is not b for a, b in zip(pruned, messages, strict=True))

    def theirs(extras):
        config = peer.HarnessConfig()
        config.pruning.use_importance_scoring = config.pruning.detect_duplicates = extras
        manager = peer.ConversationManager(peer.MemoryStorage(), config, workspace_root=folder)
        conversation = manager.create_conversation().id
        for turn, output in enumerate(outputs):
            state = peer.ToolState(status="completed", input={"page": turn}, output=output)
            call = peer.ToolPart(tool="read", call_id=str(turn), state=state)
            for role, part in ("user", peer.TextPart(text="Go on")), ("assistant", call):
                manager.add_message(conversation, peer.Message(id=peer.generate_id("msg"), role=role, parts=[part]))
        start = time.perf_counter()
        result = manager.prune_before_turn(conversation)
        return time.perf_counter() - start, result["pruned"]

    ways = {
        "harnessdoc": lambda: ours(None),
        "harnessdoc, storing what it cuts": lambda: ours({}),
        "harness-utils": lambda: theirs(True),
        "harness-utils, oldest first only": lambda: theirs(False),
    }
    rounds = [[way() for way in ways.values()] for _ in range(REPEATS)]
    print(f"pruning {TURNS} tool results, median of {REPEATS}")
    for name, runs in zip(ways, zip(*rounds, strict=True), strict=True):
        print(f"{name:33} {statistics.median(took for took, _ in runs) * 1e3:9.2f} ms  {runs[0][1]} pruned")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or ["cost", "pruning"]:
            {"cost": cost, "pruning": pruning}[part](Path(scratch))
