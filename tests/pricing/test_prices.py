import json
import subprocess
import sys
from datetime import UTC, date, datetime

import genai_prices
import pytest
from genai_prices.data import providers

from harnessdoc.pricing import ids
from harnessdoc.pricing.caching import minimum_cacheable_tokens
from harnessdoc.pricing.catalog import CHECK_BY, catalog
from harnessdoc.pricing.listed import ListPrice, list_price
from harnessdoc.pricing.prices import Prices
from harnessdoc.pricing.tokens import Tokens, Unpriced

DAY = date(2026, 12, 15)
MILLION = 1_000_000


@pytest.fixture
def prices(tmp_path):
    return Prices(tmp_path)


@pytest.mark.parametrize(
    ("model", "input_rate"),
    [
        ("claude-opus-5-5", 4),
        ("Claude-Opus-5-5[1m]", 4),
        ("claude-opus-5-5-latest", 4),
        ("claude-haiku-4-5-20251001", 1),
        ("anthropic/claude-opus-5-5", 4),
        ("anthropic:claude-opus-5-5", 4),
        ("anthropic/claude-4.6-sonnet-20260217", 3),
        ("global.anthropic.claude-opus-5-5-v1:0", 4),
        ("us.anthropic.claude-opus-5-5", 4.4),
        ("anthropic.claude-opus-5-5", 4.4),
        ("bedrock/converse/us.anthropic.claude-sonnet-4-5-20250929-v1:0", 3.3),
        ("arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-opus-4-6-v1", 5.5),
        ("claude-opus-4-1@20250805", 15),
        ("vertex_ai/claude-3-5-sonnet-v2@20241022", 3),
        ("models/gemini-3.8-flash", 0.75),
        ("gemini/gemini-3.8-flash", 0.75),
        ("projects/p/locations/l/publishers/google/models/gemini-3.8-flash", 0.75),
        ("gemini-1.5-pro-002", 1.25),
        ("gpt-4o-2024-05-13", 5),
        ("azure/gpt-4o-2024-08-06", 2.5),
        ("gpt-5.2-20251211", 1.75),
        ("ft:gpt-4o-mini-2024-07-18:acme::abc", 0.3),
        ("text-embedding-3-small", 0.02),
        ("MiniMax-M3", 0.3),
    ],
)
def test_ids_resolve_as_code_spells_them(prices, model, input_rate):
    assert prices.rates(model, DAY)["input"] == input_rate


@pytest.mark.parametrize(
    "model",
    [
        "gemini-3.8-flash-lite",
        "gemini-3.8-flash-image",
        "gemini-3.8-flash-ultra",
        "gemini-1.5-flash-8b",
        "claude-opus-4-55",
        "claude-opus-4-9",
        "us.anthropic.claude-opus-4-65",
        "deepseek-r1:8b",
        "ollama/gpt-oss-20b",
        "gemma-4-31b-it",
        "",
        "-preview" * 5000 + "x",
    ],
    ids=lambda model: model[:30],
)
def test_a_near_match_is_unpriced(tmp_path, model):
    assert list_price(model, tmp_path) is None


@pytest.mark.parametrize("provider", [p for p in providers if p.id in {"anthropic", "openai", "google", "deepseek"}])
def test_standard_prices_agree_with_genai_prices(prices, provider):
    compared = 0
    for model in provider.models:
        for when in (datetime(2026, 3, 1, 2, tzinfo=UTC), datetime(2027, 1, 1, 20, tzinfo=UTC)):
            for tokens in (Tokens(900, 500, 200, 70), Tokens(200_000, 150_000, 9_000, 700)):
                try:
                    ours = prices.price(f"{provider.id}/{model.id}", tokens, when.date(), time=f"{when:%H:%M}")
                except Unpriced:
                    continue
                usage = genai_prices.Usage(
                    input_tokens=tokens.input,
                    cache_read_tokens=tokens.cache_read,
                    cache_write_tokens=tokens.cache_write,
                    output_tokens=tokens.output,
                )
                theirs = genai_prices.calc_price(usage, model.id, provider_id=provider.id, genai_request_timestamp=when)
                assert ours.total == pytest.approx(float(theirs.total_price)), model.id
                compared += 1
    assert compared > 2 * len(provider.models)


def test_each_day_has_its_own_price(prices):
    tokens = Tokens(uncached_input=MILLION, output=MILLION)
    assert prices.price("gemini-3.8-flash", tokens, date(2026, 12, 31)).total == 4.5
    assert prices.price("gemini-3.8-flash", tokens, date(2027, 1, 1)).total == 9


def test_long_context_rates_cover_the_whole_request(prices):
    assert prices.price("gpt-6.1-sol", Tokens(2000, 270_000, 0, 0), DAY).total == pytest.approx(0.004 + 0.027)
    assert prices.price("gpt-6.1-sol", Tokens(2000, 280_000, 0, 1000), DAY).total == pytest.approx(
        0.008 + 0.056 + 0.015
    )


@pytest.mark.parametrize(
    ("model", "tier", "day", "rate", "dollars"),
    [
        ("claude-opus-5-5", "batch", DAY, "output", 10),
        ("claude-opus-5-5", "batch", date(2026, 10, 1), "output", 10),
        ("claude-opus-5-5", "batch", DAY, "cache_write_1h", 4),
        ("claude-opus-5-5", "fast", DAY, "output", 40),
        ("claude-opus-5-5", "us", DAY, "output", 22),
        ("claude-opus-5-5", "batch+us", DAY, "output", 11),
        ("claude-opus-5-5", "us", DAY, "web_search", 10),
        ("anthropic.claude-3-5-sonnet-20241022-v2:0", "standard", DAY, "cache_write_1h", 6),
        ("gemini-3.8-flash", "flex", DAY, "output", 1.875),
        ("gemini-3.8-flash", "priority", date(2027, 1, 1), "output", 13.5),
        ("gemini-3.8-flash", "batch", date(2027, 1, 1), "output", 3.75),
        ("gpt-6.1-sol", "flex", DAY, "output", 5),
        ("gpt-6.1-sol", "ultrafast", DAY, "output", 60),
        ("gpt-6.1-sol", "standard", DAY, "cache_write_12h", 5),
    ],
)
def test_tiers_and_lifetimes(prices, model, tier, day, rate, dollars):
    assert prices.rates(model, day, tier=tier)[rate] == dollars


@pytest.mark.parametrize(
    ("model", "tier", "day", "parts"),
    [
        ("us.anthropic.claude-opus-5-5", "batch", DAY, ()),
        ("azure/gpt-4o", "batch", DAY, ()),
        ("vertex_ai/claude-sonnet-5", "batch", DAY, ()),
        ("gpt-6.1-sol", "flex", date(2026, 10, 1), ()),
        ("gpt-6.1-sol", "scale", DAY, ()),
        ("gpt-6.1-sol", "flex", DAY, (("cache_write_12h", 5),)),
        ("gpt-4o", "standard", DAY, (("cache_write_1h", 5),)),
        ("text-embedding-3-small", "standard", DAY, ()),
    ],
)
def test_a_missing_rate_is_never_the_standard_one(prices, model, tier, day, parts):
    with pytest.raises(Unpriced):
        prices.price(model, Tokens(5, 0, 5, 5), day, tier=tier, parts=parts)


def test_old_prices_are_named_only_past_their_date(prices):
    assert prices.age_note(CHECK_BY) is None
    assert str(CHECK_BY) in prices.age_note(date(2030, 1, 1))


def test_list_price(tmp_path):
    assert list_price("claude-opus-5-5", tmp_path) == ListPrice(4, 20, 0.2, 5, 2)
    assert list_price("azure/gpt-4o", tmp_path) == ListPrice(2.5, 10, 1.25, None, None)


def test_only_the_first_look_up_imports_genai_prices(tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESSDOC_CACHE_DIR", str(tmp_path / "cache"))
    code = (
        "import json, pathlib, sys; from harnessdoc.pricing.listed import list_price\n"
        "print(json.dumps([list_price('gpt-4o', pathlib.Path()).input, 'genai_prices' in sys.modules]))"
    )

    def look_up():
        return json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path))

    assert [look_up(), look_up()] == [[2.5, True], [2.5, False]]
    [copy] = (tmp_path / "cache").iterdir()
    copy.write_bytes(copy.read_bytes().replace(b"2.5", b"9.5"))
    assert look_up() == [2.5, True]


def test_every_exact_name_in_the_data_resolves():
    names = [
        f"{provider}/{entry['match'][1]}"
        for provider, about in catalog()["providers"].items()
        for entry in about["models"][:40]
        if entry["match"][0] == "equals"
    ]
    assert names
    assert [name for name in names if ids.find(name) is None] == []


@pytest.mark.parametrize(
    ("model", "minimum"),
    [
        ("claude-opus-5-5", 512),
        ("claude-fable-5-1", 512),
        ("claude-sonnet-5", 1024),
        ("claude-sonnet-4-20250514", 1024),
        ("claude-opus-4-0", 1024),
        ("claude-3-5-sonnet-v2@20241022", 1024),
        ("anthropic.claude-3-haiku-20240307-v1:0", 2048),
        ("claude-opus-4-7[1m]", 2048),
        ("us.anthropic.claude-opus-4-6-v1", 4096),
        ("openrouter/anthropic/claude-haiku-4.5", 4096),
        ("claude-opus-5-6", None),
        ("claude-opus-4-55", None),
        ("claude-2.1", None),
        ("gpt-4o", None),
    ],
)
def test_minimum_cacheable_tokens(model, minimum):
    assert minimum_cacheable_tokens(model) == minimum


def test_only_the_region_combines_with_another_tier(prices):
    def input_rate(tier):
        return prices.rates("claude-opus-5-5", DAY, tier=tier)["input"]

    assert (input_rate("batch+us"), input_rate("us+batch"), input_rate("standard+us")) == (2.2, 2.2, 4.4)
    with pytest.raises(Unpriced, match=r"batch\+fast"):
        input_rate("batch+fast")
