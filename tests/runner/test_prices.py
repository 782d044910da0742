"""What a reply costs, by genai-prices' list."""

import pytest

from agentbench.runner.live.prices import listed_cost
from agentbench.wire import Response, anthropic, chat, responses

LOCAL = "http://127.0.0.1:1/v1"
MILLION = 1_000_000


def chat_cost(model, url=LOCAL, tier=None, **usage):
    usage = {"prompt_tokens": 100_000, "completion_tokens": 0} | usage
    body = {"model": model, "choices": [{"message": {}}], "usage": usage, "service_tier": tier}
    return listed_cost(None, None, url, chat.read_reply(Response(body=body)))


def claude_cost(**usage):
    usage = {"input_tokens": 1000, "output_tokens": 0} | usage
    body = {"model": "claude-haiku-4-5", "content": [], "usage": usage}
    return listed_cost(None, None, LOCAL, anthropic.read_reply(Response(body=body)))


def items_cost(*output):
    body = {"model": "gpt-4o", "output": list(output), "usage": {"input_tokens": 1000, "output_tokens": 0}}
    return listed_cost(None, None, LOCAL, responses.read_reply(Response(body=body)))


def test_cached_tokens_and_cache_writes_have_their_own_prices():
    assert chat_cost("gpt-4o", prompt_tokens_details={"cached_tokens": 90_000}) == pytest.approx(0.1375)
    cost = claude_cost(cache_read_input_tokens=10_000, cache_creation_input_tokens=10_000)
    assert cost == pytest.approx((1000 + 10_000 * 0.1 + 10_000 * 1.25) / MILLION)


def test_searches_have_a_fee():
    assert claude_cost(server_tool_use={"web_search_requests": 2}) == pytest.approx(0.021)
    search, page = ({"type": "web_search_call", "action": {"type": kind}} for kind in ("search", "open_page"))
    assert items_cost(search, page) == pytest.approx(0.0125)


def test_a_fee_that_is_not_listed_makes_the_cost_unknown():
    assert items_cost({"type": "image_generation_call"}) is None


def test_each_round_is_priced_by_its_model():
    own = {"type": "message", "input_tokens": 1000, "output_tokens": 0}
    advice = own | {"type": "advisor_message", "model": "claude-opus-4-5"}
    assert claude_cost(iterations=[own, advice, own | {"type": "compaction"}]) == pytest.approx(0.007)


def test_the_address_names_the_provider_and_its_own_fields_are_read():
    assert chat_cost("llama-3.3-70b-versatile") is None
    assert chat_cost("llama-3.3-70b-versatile", "https://api.groq.com/openai/v1") > 0
    assert chat_cost("claude-haiku-4-5", cached_tokens=90_000) == pytest.approx(0.019)


def test_the_service_tier_sets_the_price():
    assert chat_cost("gpt-5", tier="priority") > chat_cost("gpt-5", tier="default") == chat_cost("gpt-5")
