import json
from datetime import date

import pytest

from harnessdoc.errors import HarnessdocError
from harnessdoc.pricing.listed import list_price
from harnessdoc.pricing.prices import Prices
from harnessdoc.pricing.tokens import Unpriced

DAY = date(2026, 12, 15)


@pytest.fixture
def prices_with(write):
    return lambda models, **keys: Prices(write({"harnessdoc.pricing.json": json.dumps({"models": models, **keys})}))


def test_a_change_keeps_the_other_rates_and_reaches_every_spelling(prices_with):
    prices = prices_with({"Claude-Haiku-4-5": {"input": 0.8}})
    for model in ("claude-haiku-4-5", "claude-haiku-4-5-20251001", "anthropic/claude-haiku-4-5"):
        assert (prices.rates(model, DAY)["input"], prices.rates(model, DAY)["output"]) == (0.8, 5)
    assert prices.rates("claude-haiku-4-5@20251001", DAY)["input"] == 1


def test_the_most_exact_id_wins(prices_with):
    prices = prices_with({"gpt-4o-2024-08-06": {"input": 1}, "gpt-4o": {"input": 2}})
    rates = [prices.rates(f"gpt-4o-2024-{day}", DAY)["input"] for day in ("08-06", "11-20", "05-13")]
    assert rates == [1, 2, 5]


def test_a_new_model_with_dated_rows_tiers_and_long_context(prices_with):
    prices = prices_with(
        {
            "ours": {
                "input": 1,
                "output": 2,
                "long_context": {"above": 1000, "input": 5},
                "tiers": {"batch": 0.5, "flex": {"output": 1.5}},
                "dated": [{"from": "2027-03-01", "input": 4}, {"from": "2027-02-01", "input": 3}],
            }
        }
    )
    assert [prices.rates("ours", date(2027, month, 1))["input"] for month in (1, 2, 3)] == [1, 3, 4]
    assert prices.rates("ours", DAY, tier="batch", input_tokens=1001) == {"input": 2.5, "output": 1}
    assert prices.rates("ours", DAY, tier="flex") == {"input": 1, "output": 1.5}
    assert prices.thresholds("ours") == [1000]


def test_a_deployment_can_be_the_same_as_a_model(prices_with, tmp_path):
    prices_with({"azure/prod": {"same_as": "gpt-4o", "output": 9}})
    assert list_price("azure/prod", tmp_path)[:3] == (2.5, 9, 1.25)


def test_same_as_follows_a_chain_and_survives_a_circle(prices_with):
    prices = prices_with(
        {
            "alias": {"same_as": "azure/prod", "input": 2},
            "azure/prod": {"same_as": "gpt-4o", "output": 9},
            "hen": {"same_as": "egg"},
            "egg": {"same_as": "hen"},
        }
    )
    assert [prices.rates("alias", DAY)[name] for name in ("input", "output", "cache_read")] == [2, 9, 1.25]
    with pytest.raises(Unpriced):
        prices.rates("hen", DAY)


def test_the_file_has_a_check_by_date_of_its_own(prices_with):
    prices = prices_with({"ours": {"input": 1}}, source="contract", check_by="2026-12-01")
    assert "harnessdoc.pricing.json was due" in prices.age_note(DAY)
    assert prices.provenance()["overrides"]["source"] == "contract"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"models": {"a": {"inptu": 1}}}', "did you mean 'input'"),
        ('{"models": {"a": {"input": -1}}}', "models.a.input"),
        ('{"models": {"a": {"input": "1"}}}', "models.a.input"),
        ('{"models": {"a": {"input": NaN}}}', "NaN is not a price"),
        ('{"models": {"a": {"input": 1}, "A": {"input": 2}}}', "given twice"),
        ('{"models": {"a": {"dated": [{"from": "2027-02-30"}]}}}', "2027-02-30"),
        ('{"models": {"a": {"same_as": "gpt-44"}}}', "gpt-44"),
        ('{"models": {', "line 1"),
    ],
)
def test_a_bad_file_is_an_error_that_names_the_cause(write, content, message):
    with pytest.raises(HarnessdocError, match=r"harnessdoc\.pricing\.json") as caught:
        Prices(write({"harnessdoc.pricing.json": content}))
    assert message in str(caught.value)
