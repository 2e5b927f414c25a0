"""Take one customer message from arrival to reply."""

from . import agent, orders, refunds, replies, triage


def answer(message, language=None):
    queue = triage.choose_queue(message)
    if queue == "refund":
        order = orders.look_up_order(orders.find_order_id(message))
        reply = refunds.review_refund(message, order)
    elif queue == "order":
        reply = agent.resolve(message)
    else:
        reply = replies.draft_reply(message)
    if language:
        reply = replies.translate(reply, language)
    return {"queue": queue, "urgent": triage.is_urgent(message), "reply": reply}
