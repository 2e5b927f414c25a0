import base64
import json
from datetime import UTC, datetime
from itertools import product

import pytest

from harnessdoc.log import without_content
from harnessdoc.pricing.prices import Prices
from harnessdoc.usage import reader
from harnessdoc.usage.records import Unreadable
from harnessdoc.usage.responses import price_response
from usage.logged import OPUS, SOL, WHEN, chat, delta, message, outcome, span, start, usage, wrapped

FLASH = "gemini-3.8-flash"  # In 2026: $0.75 in, $0.075 read, $3.75 out.
HAIKU = "claude-haiku-4-5"
BEDROCK_OPUS = "global.anthropic.claude-opus-5-5"
RESPONSE = {
    "id": "resp_1",
    "object": "response",
    "model": SOL,
    "usage": {
        "input_tokens": 1000,
        "input_tokens_details": {
            "cached_tokens": 200,
            "cache_write_tokens": 300,
            "cache_write_tokens_details": {"ttl_30m_tokens": 200, "ttl_12h_tokens": 100},
        },
        "output_tokens": 100,
        "output_tokens_details": {"reasoning_tokens": 60},
    },
}
GEMINI = {
    "responseId": "g1",
    "modelVersion": FLASH,
    "usageMetadata": {
        "promptTokenCount": 900,
        "toolUsePromptTokenCount": 100,
        "cachedContentTokenCount": 200,
        "candidatesTokenCount": 40,
        "thoughtsTokenCount": 60,
    },
}
GEMINI_DUMP = {
    "model_version": FLASH,
    "usage_metadata": {"prompt_token_count": 1000, "candidates_token_count": 100, "thoughts_token_count": None},
}
INTERACTION = {"total_input_tokens": 900, "total_tool_use_tokens": 100, "total_cached_tokens": 200}
CONVERSE = {
    "inputTokens": 10,
    "outputTokens": 100,
    "cacheReadInputTokens": 200,
    "cacheReadInputTokenCount": 200,
    "cacheWriteInputTokens": 300,
    "cacheDetails": [{"ttl": "1h", "inputTokens": 100}, {"ttl": "5m", "inputTokens": 200}],
}
LITELLM_USAGE = {
    "prompt_tokens": 1000,
    "completion_tokens": 100,
    "prompt_tokens_details": {
        "cached_tokens": 200,
        "cache_creation_tokens": 300,
        "cache_creation_token_details": {"ephemeral_1h_input_tokens": 300},
    },
    "cache_read_input_tokens": 200,
    "cache_creation_input_tokens": 300,
}
LITELLM = {
    "id": "chatcmpl-9",
    "model": OPUS,
    "custom_llm_provider": "anthropic",
    "response_cost": 99,
    "metadata": {"usage_object": LITELLM_USAGE},
    "response": {"id": "chatcmpl-9", "usage": LITELLM_USAGE},
}
STEPS = [
    {"type": "compaction", **usage(5000, 500)},
    {"type": "advisor_message", "model": "claude-haiku-4-5", **usage(2000, 200)},
    {"type": "message", **usage()},
]
AUDIO = [{"modality": "AUDIO", "tokenCount": 600}, {"modality": "TEXT", "tokenCount": 400}]
NO_IMAGES = {"input_tokens": 0, "input_tokens_details": {"image_tokens": 0}, "output_tokens": 0}
SEARCHED = {**RESPONSE, "tool_usage": {"web_search": {"num_requests": 2}, "image_gen": NO_IMAGES}}
REALTIME = {
    "input_tokens": 1000,
    "input_token_details": {"audio_tokens": 600, "cached_tokens": 300, "cached_tokens_details": {"audio_tokens": 200}},
    "output_tokens": 100,
    "output_token_details": {"audio_tokens": 80},
}
LIVE = {
    "promptTokenCount": 1000,
    "responseTokenCount": 100,
    "responseTokensDetails": [{"modality": "AUDIO", "tokenCount": 80}],
}
DRAWN = {
    "id": "i1",
    "model": "gemini-2.5-flash-image",
    "usage": {
        "total_input_tokens": 1000,
        "total_output_tokens": 100,
        "output_tokens_by_modality": [{"modality": "image", "tokens": 80}, {"modality": "text", "tokens": 20}],
    },
}

# Each case: the lines, then the tokens, then the cost in millionths of a dollar.
CASES = {
    "messages": ([message(10, 100, 200, 300)], (10, 200, 300, 100), 3580),
    "null counts": ([message(10, 100, None, None)], (10, 0, 0, 100), 2040),
    "fast, in the US": ([message(speed="fast", inference_geo="us")], (1000, 0, 0, 100), 13_200),
    "web search": ([message(server_tool_use={"web_search_requests": 2})], (1000, 0, 0, 100), 26_000),
    "iterations": ([message(id="m", iterations=STEPS)], (8000, 0, 0, 800), 39_000),
    "messages batch": (
        [{"custom_id": "a", "result": {"type": "succeeded", "message": message()}}],
        (1000, 0, 0, 100),
        3000,
    ),
    "messages stream": (
        [
            start(10, 1, 0, 300, id="m", cache_creation={"ephemeral_1h_input_tokens": 300}),
            {"type": "content_block_delta", "delta": {"text": "hi"}},
            delta(output_tokens=50, input_tokens=None),
            delta(output_tokens=100),
            {"type": "message_stop"},
        ],
        (10, 0, 300, 100),
        4440,
    ),
    "chat": ([chat(cached_tokens=200, cache_write_tokens=300)], (500, 200, 300, 100), 2770),
    "chat flex": ([{**chat(), "service_tier": "flex"}], (1000, 0, 0, 100), 1500),
    "chat stream": (
        [{**chat(), "object": "chat.completion.chunk", "usage": None}, {**chat(), "object": "chat.completion.chunk"}],
        (1000, 0, 0, 100),
        3000,
    ),
    "chat batch": (
        [
            {
                "id": "b",
                "custom_id": "a",
                "response": {"status_code": 200, "body": {**chat(), "service_tier": "default"}},
            }
        ],
        (1000, 0, 0, 100),
        1500,
    ),
    "responses": ([RESPONSE], (500, 200, 300, 100), 3020),
    "responses stream": (
        [
            {"type": "response.created", "response": {**RESPONSE, "usage": None}},
            {"type": "response.output_text.delta", "delta": "hi"},
            {"type": "response.completed", "response": RESPONSE},
        ],
        (500, 200, 300, 100),
        3020,
    ),
    "responses with searches": ([SEARCHED], (500, 200, 300, 100), 23_020),
    "realtime": (
        [{"type": "response.done", "response": {"model": "gpt-realtime", "usage": REALTIME}}],
        (700, 300, 0, 100),
        19_560,
    ),
    "transcription": (
        [{"model": "gpt-4o-transcribe", "usage": {**usage(), "input_token_details": {"audio_tokens": 600}}}],
        (1000, 0, 0, 100),
        5600,
    ),
    "gemini live": ([{"modelVersion": "gemini-live-2.5-flash", "usageMetadata": LIVE}], (1000, 0, 0, 100), 1500),
    "gemini audio from a tool": (
        [
            {
                "modelVersion": "gemini-3-flash-preview",
                "usageMetadata": {
                    "promptTokenCount": 0,
                    "toolUsePromptTokenCount": 1000,
                    "toolUsePromptTokensDetails": AUDIO,
                },
            }
        ],
        (1000, 0, 0, 0),
        800,
    ),
    "gemini interaction with an image": ([DRAWN], (1000, 0, 0, 100), 2750),
    "gemini interaction stream": (
        [{"event_type": "interaction.completed", "interaction": DRAWN}],
        (1000, 0, 0, 100),
        2750,
    ),
    "litellm video": (
        [
            {
                "model": "gemini-live-2.5-flash",
                "usage": {"prompt_tokens": 1000, "prompt_tokens_details": {"video_tokens": 600}},
            }
        ],
        (1000, 0, 0, 0),
        2000,
    ),
    "litellm, several short hops": (
        [
            {
                "model": SOL,
                "usage": {"prompt_tokens": 300_000, "prompt_tokens_details": {"initial_prompt_tokens": 100_000}},
            }
        ],
        (300_000, 0, 0, 0),
        600_000,
    ),
    "interaction of several short turns": (
        [{"model": SOL, "usage": {"total_input_tokens": 300_000, "initial_input_tokens": 100_000}}],
        (300_000, 0, 0, 0),
        600_000,
    ),
    "gemini": ([GEMINI], (800, 200, 0, 100), 990),
    "gemini dump": ([GEMINI_DUMP], (1000, 0, 0, 100), 1125),
    "gemini stream": ([{**GEMINI, "usageMetadata": {"promptTokenCount": 900}}, GEMINI], (800, 200, 0, 100), 990),
    "gemini flex": (
        [{**GEMINI, "usageMetadata": {**GEMINI["usageMetadata"], "trafficType": "ON_DEMAND_FLEX"}}],
        (800, 200, 0, 100),
        495,
    ),
    "gemini batch": ([{"key": "a", "response": GEMINI}], (800, 200, 0, 100), 495),
    "vertex batch": ([{"processed_time": WHEN, "response": GEMINI_DUMP}], (1000, 0, 0, 100), 562.5),
    "deepseek's cache count": (
        [{"model": SOL, "usage": {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_cache_hit_tokens": 200}}],
        (800, 200, 0, 100),
        2620,
    ),
    "a default tier beside the usage": (
        [{**message(speed="fast", inference_geo="us"), "service_tier": "default"}],
        (1000, 0, 0, 100),
        13_200,
    ),
    "a batch in the US": (
        [{"custom_id": "a", "result": {"type": "succeeded", "message": message(inference_geo="us")}}],
        (1000, 0, 0, 100),
        3300,
    ),
    "gemini audio": (
        [
            {
                "modelVersion": "gemini-3-flash-preview",
                "usageMetadata": {"promptTokenCount": 1000, "promptTokensDetails": AUDIO},
            }
        ],
        (1000, 0, 0, 0),
        800,
    ),
    "gemini interaction": (
        [{"model": FLASH, "usage": {**INTERACTION, "total_output_tokens": 40, "total_thought_tokens": 60}}],
        (800, 200, 0, 100),
        990,
    ),
    "converse": ([{"usage": CONVERSE}], (10, 200, 300, 100), 3880),
    "converse stream": (
        [{"contentBlockDelta": {"delta": {"text": "hi"}}}, {"metadata": {"usage": CONVERSE}}],
        (10, 200, 300, 100),
        3880,
    ),
    "litellm": ([{"model": OPUS, "usage": LITELLM_USAGE}], (500, 200, 300, 100), 6440),
    "litellm, fast": ([{"model": OPUS, "usage": {**LITELLM_USAGE, "speed": "fast"}}], (500, 200, 300, 100), 12_880),
    "usage beside a response": ([{"usage": usage(), "response": message()}], (1000, 0, 0, 100), 6000),
    "litellm payload": ([LITELLM, {**LITELLM, "id": "hit", "cache_hit": True}], (500, 200, 300, 100), 6440),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("form", ["wrapped", "keys beside its own"])
def test_measure_reads(measured, case, form):
    lines, tokens, cost = CASES[case]
    model = {"model": BEDROCK_OPUS} if "converse" in case else {}
    if form == "wrapped" or case == "gemini batch":  # With our keys beside it, "key" could be anything.
        result = measured(*(wrapped(line, "t", "app.py:ask", **model) for line in lines))
    else:
        result = measured(*({**line, "ts": WHEN, "task_id": "t", "site": "app.py:ask", **model} for line in lines))
    assert (result.total.requests, result.total.tokens, result.skipped) == (1, tokens, [])
    assert result.by_site["app.py:ask"].cost_usd == pytest.approx(cost / 1e6)
    assert result.cost_without_outcome == pytest.approx(cost / 1e6)
    assert list(result.by_day) == ["2026-12-15"]


def test_the_quick_way_through_plain_lines_changes_nothing(measured, monkeypatch):
    bodies = [line for lines, _, _ in CASES.values() for line in lines]
    stamps = [WHEN, "2026-12-31T23:30:00", "2026-12-31T23:30:00-01:00", 1797336000.5, "1970-01-02T00:00:00Z", None]
    lines = [
        json.loads(json.dumps(line).replace('d": "', f'd": "{number}'))  # Ids of their own.
        for number, (ts, model, task) in enumerate(product(stamps, [None, SOL, f"azure/{SOL}"], [0, "t", None]))
        for body in bodies
        for line in (wrapped(body, task, task, ts, model=model), {**body, "ts": ts, "task_id": task})
    ]
    lines += [outcome(task, True) for task in (0, "1t")]

    def summary():
        result = measured(*lines)
        return result.by_site_and_model, result.by_day, sorted(result.tasks), result.skipped, result.window

    quick = summary()
    monkeypatch.setattr(reader, "take_plain", lambda lines, found: lines)
    assert summary() == quick


@pytest.mark.parametrize("case", CASES)
def test_one_response_has_the_same_price(tmp_path, case):
    lines, tokens, cost = CASES[case]
    response, when = lines if len(lines) > 1 else lines[0], datetime(2026, 12, 15, tzinfo=UTC)
    priced = price_response(response, Prices(tmp_path), when, model=BEDROCK_OPUS if "converse" in case else None)
    assert (priced.tokens, priced.cost.total) == (tokens, pytest.approx(cost / 1e6))


@pytest.mark.parametrize("case", ["responses with searches", "realtime", "gemini interaction stream", "gemini live"])
def test_the_logger_keeps_every_count_that_has_a_price(measured, case):
    [line], _, cost = CASES[case]
    assert measured(wrapped(without_content(line))).total.cost_usd == pytest.approx(cost / 1e6)


def test_the_image_tool_is_a_charge_of_its_own(measured, tmp_path):
    drawn = {"input_tokens": 100, "input_tokens_details": {"image_tokens": 40}, "output_tokens": 1000}
    response = without_content({**RESPONSE, "tool_usage": {"image_gen": drawn}})
    total = measured(wrapped(response), wrapped(response)).total
    assert (total.requests, total.cost_usd) == (1, pytest.approx(3020 / 1e6))
    when = datetime(2026, 12, 15, tzinfo=UTC)
    assert price_response(response, Prices(tmp_path), when).cost is None
    (tmp_path / "harnessdoc.pricing.json").write_text('{"models": {"image_generation": {"same_as": "gpt-image-1"}}}')
    assert price_response(response, Prices(tmp_path), when).cost.total == pytest.approx((3020 + 40_700) / 1e6)


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize(("latency", "reason"), [("standard", None), ("optimized", "no price for the optimized tier")])
def test_bedrocks_optimized_latency_is_a_tier(tmp_path, streams, latency, reason):
    body = {"usage": CONVERSE, "performanceConfig": {"latency": latency}}
    response, when = without_content([{"metadata": body}] if streams else body), datetime(2026, 12, 15, tzinfo=UTC)
    assert price_response(response, Prices(tmp_path), when, model=BEDROCK_OPUS).unpriced_reason == reason


def test_a_bedrock_stream_is_logged_with_its_tier():
    last = {"metadata": {"usage": CONVERSE, "serviceTier": {"type": "flex"}}}
    assert without_content(last)["metadata"]["serviceTier"] == {"type": "flex"}
    assert without_content({"metadata": {"serviceTier": "the caller's own words"}}) == {}


def test_one_response_may_be_unpriced_or_unreadable(tmp_path):
    prices, when = Prices(tmp_path), datetime(2026, 12, 15, tzinfo=UTC)
    assert price_response(message(model="mine"), prices, when) == ("mine", (1000, 0, 0, 100), None, "unknown model")
    for response in ({"text": "hi"}, message(-1)):
        with pytest.raises(Unreadable):
            price_response(response, prices, when)


def test_a_body_without_a_model_is_unpriced(measured):
    assert measured({"usage": CONVERSE}).unpriced == [("", "the log names no model", 1)]


@pytest.mark.parametrize(
    ("asked", "answered", "priced"),
    [
        ("smart", OPUS, OPUS),
        (OPUS, None, OPUS),
        (f"us.anthropic.{OPUS}", OPUS, f"us.anthropic.{OPUS}"),
        (f"eu.anthropic.{HAIKU}-20251001-v1:0", f"{HAIKU}-20251001", f"eu.anthropic.{HAIKU}-20251001-v1:0"),
        (f"{HAIKU}@20251001", f"{HAIKU}-20251001", f"{HAIKU}@20251001"),
        ("azure/gpt-4o", "gpt-4o-2024-08-06", "azure/gpt-4o-2024-08-06"),
        ("gpt-4o", "gpt-4o-2024-05-13", "gpt-4o-2024-05-13"),
        ("gpt-4o-2024-08-06", "gpt-4o-2024-05-13", "gpt-4o-2024-05-13"),
        ("gpt-4o-mini", "gpt-4o", "gpt-4o"),
        ("my-gpt-4o", "gpt-4o", "gpt-4o"),
    ],
)
def test_the_requests_model_only_fills_in_or_names_the_provider(measured, asked, answered, priced):
    traced = span(1, model=asked, attributes={"gen_ai.response.model": answered}, input_tokens=5)
    result = measured(wrapped(message(model=answered), model=asked), traced)
    assert {model: spend.requests for model, spend in result.by_model.items()} == {priced: 2}


def test_a_converse_response_logged_twice_counts_once(measured):
    body = {"model": BEDROCK_OPUS, "usage": CONVERSE, "ResponseMetadata": {"RequestId": "r1"}}
    assert measured(wrapped(body), wrapped(body)).total.requests == 1


def test_a_vertex_batch_result_has_its_own_time(measured):
    assert list(measured({"processed_time": WHEN, "response": GEMINI}).by_day) == ["2026-12-15"]


@pytest.mark.parametrize(
    "stamp", ["2027-01-27 00:53:32.345 UTC", "2027-01-26T19:53:32-05:00", "1801011212", "1801011212345", 1801011212345]
)
def test_times(measured, stamp):
    assert measured(wrapped(message(), ts=stamp)).window.first == datetime(2027, 1, 27, 0, 53, 32, tzinfo=UTC)


def server_sent(case):
    events = (f"event: {line.get('type', 'chunk')}\r\ndata: {json.dumps(line)}\r\n\r\n" for line in CASES[case][0])
    return "".join(events) + "data: [DONE]"


@pytest.mark.parametrize(
    ("case", "text"),
    [
        *((case, server_sent(case)) for case in ("messages stream", "chat stream", "responses stream")),
        ("gemini stream", "[" + "\n,\r\n".join(json.dumps(x, indent=2) for x in CASES["gemini stream"][0]) + "\n]"),
    ],
    ids=range(4),
)
def test_a_stream_saved_as_it_was_sent(measured, case, text):
    result = measured(text)
    assert (result.total.requests, result.total.tokens, result.skipped) == (1, CASES[case][1], [])


def test_a_declined_attempt_is_unpriced(measured):
    steps = [{"type": "message", "model": "claude-fable-5", **usage(1000, 3)}, {"type": "fallback_message", **usage()}]
    result = measured(message(iterations=steps))
    assert (result.total.requests, result.total.cost_usd) == (1, pytest.approx(0.006))
    assert [each.model for each in result.unpriced] == ["claude-fable-5"]


def test_overlapping_streams_keep_their_own_counts(measured):
    result = measured(
        wrapped(start(10, 1, id="a"), site="one"),
        wrapped(start(20, 1, id="b"), site="two"),
        wrapped(delta(output_tokens=111), site="one"),
        wrapped(delta(output_tokens=222), site="two"),
        wrapped(message(10, 111, id="a"), site="one"),
    )
    tokens = {site: spend.tokens for site, spend in result.by_site.items()}
    assert tokens == {"one": (10, 0, 0, 111), "two": (20, 0, 0, 222)}


def test_indented_spans_take_their_task_from_an_ancestor(measured):
    spans = [
        span(3, 2, prompt_tokens=50, completion_tokens=5),
        span(2, 1),
        span(1, input_tokens=50, output_tokens=5, attributes={"task_id": 7, "site": "agent"}),
    ]
    result = measured(*(json.dumps(each, indent=4) for each in spans))
    assert (result.by_site["agent"].tokens, result.total.requests, result.skipped) == ((50, 0, 0, 5), 1, [])


def test_a_response_with_a_loggers_context_is_no_span(measured):
    beside = {"context": {"user": 1}, "attributes": {"region": "eu"}}
    assert measured({"response": message(), **beside}, {**message(), **beside}).total.requests == 2


def test_a_span_that_leaves_cache_out_of_its_input(measured):
    assert measured(span(1, input_tokens=5, cache_read__input_tokens=900)).total.tokens == (5, 900, 0, 0)


def test_a_spans_counts_may_be_whole_floats(measured):
    pairs = [{"key": "gen_ai.usage.input_tokens", "value": {"doubleValue": 30.0}}]
    export = {"resourceSpans": [{"scopeSpans": [{"spans": [{"attributes": pairs}]}]}]}
    result = measured(span(1, input_tokens=5.0), export, span(2, input_tokens=5.5))
    assert (result.total.tokens.input, result.skipped_lines) == (35, 1)


def test_otlp(measured):
    def otlp_span(id, parent, count, /, **text):
        attributes = [{"key": "gen_ai.usage.input_tokens", "value": {"intValue": count}}]
        attributes += [{"key": f"gen_ai.response.{key}", "value": {"stringValue": text[key]}} for key in text]
        when = "1797336000000000000"
        return {
            "traceId": "ab",
            "spanId": id,
            "parentSpanId": parent,
            "startTimeUnixNano": when,
            "attributes": attributes,
        }

    parent = base64.b64encode(bytes.fromhex("00000000000000ff")).decode()
    spans = [
        otlp_span("00000000000000ff", "", "1030"),
        otlp_span("01", parent, "1000", model=SOL, id="chatcmpl-1"),
        otlp_span("02", parent, 30, model=SOL),
        otlp_span("03", parent, "-5", model=SOL),
    ]
    export = {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}
    result = measured(export, export, chat(1000, 100))
    assert (result.total.requests, result.total.tokens, result.skipped_lines) == (2, (1030, 0, 0, 100), 2)
    assert list(result.by_day) == ["2026-12-15"]
