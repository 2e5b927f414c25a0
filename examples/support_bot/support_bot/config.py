import os

SHOP = "Example Outfitters"

REPLY_MODEL = os.getenv("SUPPORT_REPLY_MODEL", "claude-sonnet-5-5")
TRIAGE_MODEL = "claude-opus-5-5"
FAST_MODEL = "claude-haiku-4-5"
WRITING_MODEL = "gpt-6.1-terra"
