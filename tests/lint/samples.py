"""Small sources whose findings are plain to see."""

HEADER = "import anthropic\n\nclient = anthropic.Anthropic()\n"
CALL = 'client.messages.create(model="claude-haiku-4-5", max_tokens=500, messages=[{"role": "user", "content": text}])'
QUIET = "[tool.harnessdoc]\nignore = ['HD010']\n"


def retry(comment=""):
    """One HD004, on its first line."""
    return (
        f"    while True:{comment}\n        try:\n            print({CALL})\n            break\n"
        "        except Exception:\n            continue\n"
    )


def module(**functions):
    """The first function's body starts on line 7."""
    return HEADER + "".join(f"\n\ndef {name}(text):\n{body}" for name, body in functions.items())


WASTEFUL = module(ask=retry())
CLEAN = module(ask=f"    return {CALL}\n")
