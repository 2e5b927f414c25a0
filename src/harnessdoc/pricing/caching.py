"""The shortest prefix that each Claude model will cache. A shorter one goes uncached without an error."""

import re

_MODELS_BY_MINIMUM = {
    512: "opus-5 opus-5.5 sonnet-5.5 haiku-5.5 fable-5 fable-5.1 fable-5.2 mythos-5 mythos-5.1 mythos-5.2",
    1024: "opus-3 opus-4 opus-4.1 opus-4.8 sonnet-3.5 sonnet-3.7 sonnet-4 sonnet-4.5 sonnet-4.6 sonnet-5",
    2048: "opus-4.7 haiku-3 haiku-3.5",
    4096: "opus-4.5 opus-4.6 haiku-4.5",
}
_MINIMUM = {model: minimum for minimum, models in _MODELS_BY_MINIMUM.items() for model in models.split()}
_FAMILY = r"(?P<family>opus|sonnet|haiku|fable|mythos)"
_VERSION = r"(?P<major>\d)(?:[-.](?P<minor>\d\d?))?(?![\d.])"
_SPELLINGS = re.compile(rf"claude-{_FAMILY}-{_VERSION}"), re.compile(rf"claude-{_VERSION}-{_FAMILY}")


def minimum_cacheable_tokens(model: str) -> int | None:
    """None if the model is not Claude, or if its minimum is unconfirmed."""
    for spelling in _SPELLINGS:
        if found := spelling.search(model.lower()):
            minor = "" if found["minor"] in (None, "0") else f".{found['minor']}"
            return _MINIMUM.get(f"{found['family']}-{found['major']}{minor}")
    return None
