import json

from support_bot.desk import answer
from support_bot.jobs.nightly_articles import draft_articles


def claude_says(text):
    return {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}


def gpt_says(text):
    return {"choices": [{"message": {"role": "assistant", "content": text}}]}


def test_a_refund_is_reviewed_with_its_order(provider):
    provider.script += map(claude_says, ["refund", "ORD-104233", "We will refund the tent.", "no"])
    result = answer("ORD-104233 arrived with a bent pole.")
    assert result == {"queue": "refund", "urgent": False, "reply": "We will refund the tent."}
    assert "Two-person tent" in provider.requests[-2]


def test_the_agent_sees_what_its_tools_return(provider):
    call = {"type": "tool_use", "id": "call_1", "name": "look_up_order", "input": {"order_id": "ORD-104871"}}
    provider.script += [claude_says("order"), {"content": [call], "stop_reason": "tool_use"}]
    provider.script += [claude_says("It is on its way."), claude_says("Yes")]
    assert answer("Where is ORD-104871?") == {"queue": "order", "urgent": True, "reply": "It is on its way."}
    assert "Camping stove" in provider.requests[-2]


def test_a_reply_is_translated(provider):
    provider.script += [claude_says("general"), claude_says("We do not."), gpt_says("Nein."), claude_says("no")]
    assert answer("Do you ship fuel to islands?", language="German")["reply"] == "Nein."


def test_each_ticket_gets_an_article(provider, tmp_path):
    path = tmp_path / "tickets.jsonl"
    path.write_text(json.dumps({"id": "T-1", "text": "How do I return boots?"}))
    provider.script.append(gpt_says("Returning footwear"))
    assert draft_articles(path) == {"T-1": "Returning footwear"}
