from datetime import UTC, datetime
from pathlib import Path

from ..config import SHOP

POLICY = (Path(__file__).parent / "policy.md").read_text(encoding="utf-8")
ROLE = f"You work in customer support at {SHOP}, an online shop for outdoor equipment."

QUEUES = ("refund", "order", "general")
TRIAGE = f"Classify the customer's message as one of: {', '.join(QUEUES)}. Reply with the category only."
URGENCY = "Does this message need a person's attention within the hour? Answer only yes or no."
ORDER_ID = "Extract the order ID from the message. It looks like ORD-123456. Return only the ID, or NONE."

REFUND_REVIEW = (
    f"{ROLE} Weigh the refund request against the policy, and write to the customer to explain the outcome.\n\n{POLICY}"
)
AGENT = f"{ROLE} Use the tools to sort out the customer's order, then tell them what you did.\n\n{POLICY}"
HANDOVER = f"{ROLE} Write a thorough handover note for the next shift: what each customer needs and what to try first."
ARTICLE = f"{ROLE} Draft a help centre article that would have answered this ticket. Leave out personal details."


def reply_instructions():
    now = datetime.now(UTC)
    header = f"{ROLE} The time is {now:%Y-%m-%d %H:%M:%S} UTC."
    return f"{header}\nWrite a reply to the customer that follows this policy.\n\n{POLICY}"


def translation(language):
    return f"Translate this support reply into {language}. Keep its tone, and leave product names as they are."
