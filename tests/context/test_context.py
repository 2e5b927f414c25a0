import copy
import json

import pytest
from anthropic.types import ThinkingBlock, ToolUseBlock
from google.genai import types as gemini
from hypothesis import given
from hypothesis import strategies as st

from harnessdoc.errors import HarnessdocError
from harnessdoc.runtime import context
from harnessdoc.runtime.context.messages import is_from_model, text_of, tool_calls, tool_results


def messages_turn(n, output, arguments):
    thinking = {"type": "thinking", "thinking": f"step {n}", "signature": "s"}
    return [
        {"role": "assistant", "content": [thinking, {"type": "tool_use", "id": n, "name": "f", "input": arguments}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": n, "content": output}]},
    ]


def chat_turn(n, output, arguments):
    call = {"id": n, "type": "function", "function": {"name": "f", "arguments": json.dumps(arguments)}}
    return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": n, "content": output}]


def responses_turn(n, output, arguments):
    return [
        {"type": "reasoning", "id": n, "summary": []},
        {"type": "function_call", "call_id": n, "name": "f", "arguments": json.dumps(arguments)},
        {"type": "function_call_output", "call_id": n, "output": output},
    ]


def gemini_turn(n, output, arguments):
    return [
        {"role": "model", "parts": [{"functionCall": {"name": "f", "args": arguments}, "thoughtSignature": "s"}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "f", "response": {"text": output}}}]},
    ]


def conversation(turn, outputs, arguments=None):
    turns = (turn(str(n), output, arguments or {"n": n}) for n, output in enumerate(outputs))
    return [{"role": "user", "content": "Go"}, *(message for each in turns for message in each)]


every_format = pytest.mark.parametrize("turn", [messages_turn, chat_turn, responses_turn, gemini_turn])


def removed(messages):
    return sum("removed" in text_of(content) for _, content in tool_results(messages))


def test_truncation_keeps_head_tail_and_errors():
    lines, store = [f"line {n}" for n in range(9000)], {}
    lines[4500] = "ValueError: no such tent"
    short = context.truncate("\n".join(lines), store=store).splitlines()
    assert (short[0], short[-1]) == ("line 0", "line 8999")
    assert "ValueError: no such tent" in short and "line 4000" not in short
    assert list(store.values()) == ["\n".join(lines)]


@given(st.lists(st.tuples(st.sampled_from(["\n", "é", "🙂", "error ", "a\r\n", "\ud800"]), st.integers(1, 400))))
def test_truncation_is_within_its_limits_and_leaves_the_rest_alone(runs):
    text = "".join(piece * times + str(times) for piece, times in runs)
    short = context.truncate(text, 10, 500, store={})
    assert len(short.encode(errors="surrogatepass")) <= 500 and short.rstrip("\n").count("\n") < 10
    assert context.truncate(short, 10, 500) == short


def test_truncation_keeps_images():
    image = {"type": "image", "source": {"data": "A" * 90_000}}
    messages = conversation(messages_turn, [[{"type": "text", "text": "x" * 40_000}] * 2 + [image]])
    [(_, [text, kept])] = tool_results(context.truncate_results(messages))
    assert len(text["text"]) <= 50_000 and kept == image


@every_format
def test_pruning_is_rare_and_the_same_whichever_list_is_kept(turn):
    whole, kept, counts = conversation(turn, []), conversation(turn, []), []
    for n in range(130):
        new = turn(str(n), "x" * 4000, {})
        whole += new
        kept = context.prune(kept + new)
        assert kept == context.prune(whole)
        counts.append(removed(kept))
    assert sorted(set(counts)) == [0, 21, 42, 63, 84]
    assert counts.index(21) == 60
    assert [*filter(is_from_model, kept)] == [*filter(is_from_model, whole)]


def test_results_that_the_model_has_not_seen_are_never_pruned():
    results = [{"role": "tool", "tool_call_id": str(n), "content": "x" * 200_000} for n in range(4)]
    assert removed(context.prune([{"role": "assistant"}, *results])) == 0


@every_format
def test_a_conversation_is_cut_in_pairs_resumed_and_restored(turn, tmp_path):
    store, whole, kept = context.FileStore(tmp_path / "cut"), conversation(turn, []), conversation(turn, [])
    for n in range(60):
        new = turn(str(n), f"{n} " * 900, {"n": n})
        whole += copy.deepcopy(new)
        kept = context.prune(context.truncate_results(kept + new, 10, 600, store=store), 300, 300, store=store)
        kept = context.summarise(kept, lambda prompt: "gist", 2000, store=store)
        assert sum(len([*tool_calls(each)]) for each in kept) == len([*tool_results(kept)])
        assert kept[1]["type"] == "reasoning" if turn is responses_turn else is_from_model(kept[1])
    assert "gist" in str(kept[0]) and len(json.dumps(kept)) < 6000
    context.save("../a name", kept, store)
    assert context.restore(context.resume("../a name", context.FileStore(tmp_path / "cut")), store) == whole


def test_a_stored_summary_is_reused_only_for_the_same_turns():
    prompts, store = [], {}
    system = {"role": "system", "content": "Be brief"}
    for fill, marker in [("a", {}), ("a", {"cache_control": {"type": "ephemeral"}}), ("b", {})]:
        messages = [system, *conversation(chat_turn, [f"{fill} " * 300] * 12)]
        messages[1] |= marker
        short = context.summarise(messages, lambda prompt: prompts.append(prompt) or "gist", 3200, store=store)
        assert short[0] == system
    assert "a a" in prompts[0] and "b b" in prompts[-1]
    assert sum("a a" in prompt for prompt in prompts) == sum("b b" in prompt for prompt in prompts)


def test_an_empty_summary_loses_nothing():
    with pytest.raises(HarnessdocError, match="empty"):
        context.summarise(conversation(chat_turn, ["a " * 900] * 9), lambda prompt: "", 2000)


@every_format
def test_doom_loop(turn):
    stuck = conversation(turn, "abc", {"q": 1})
    assert context.doom_loop(stuck) == "f"
    assert context.doom_loop(conversation(turn, "abc")) is None
    assert context.doom_loop(conversation(turn, "ab", {"q": 1}) * 2) is None


def test_sdk_objects():
    blocks = [ThinkingBlock(type="thinking", thinking="t", signature="s")]
    blocks.append(ToolUseBlock(type="tool_use", id="1", name="f", input={}))
    messages, store = [{"role": "assistant", "content": blocks}, messages_turn("1", "x", {})[1]] * 3, {}
    assert context.doom_loop(messages) == "f"
    context.save("a", messages, store)
    assert context.resume("a", store)[0]["content"][1] == {"type": "tool_use", "id": "1", "name": "f", "input": {}}
    part = gemini.Part.from_function_response(name="f", response={"text": "x" * 90_000})
    [short] = context.truncate_results([gemini.Content(role="user", parts=[part])])
    assert len(short.parts[0].function_response.response["output"]) <= 50_000
    assert len(part.function_response.response["text"]) == 90_000


def test_the_memory_store_forgets_the_least_recently_used():
    store = context.MemoryStore(4)
    store["a"], store["b"] = "aa", "bb"
    store.get("a")
    store["c"] = "cc"
    assert [store.get(key) for key in "abc"] == ["aa", None, "cc"]


def test_a_commands_bytes_are_truncated_as_text():
    assert context.truncate(b"caf\xc3\xa9\n" * 5000) == context.truncate("café\n" * 5000)


def test_a_file_in_a_gemini_conversation_survives_a_save():
    store, image = {}, {"mime_type": "image/png", "data": b"\x89PNG\xff\xfe"}
    context.save("chat", [{"role": "user", "parts": [{"inline_data": image}]}], store)
    [resumed] = context.resume("chat", store)
    assert gemini.Content.model_validate(resumed).parts[0].inline_data.data == image["data"]
